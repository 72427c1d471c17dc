//! Drifting plates on the unit sphere, and what happens at their edges.

use farwater_core::math::Rng;
use farwater_core::sim::Seed;
use smallvec::SmallVec;

use super::fractal::Fractal;
use super::{PlanetSettings, bump, ramp};

/// A point or a direction in three dimensions, usually on the unit sphere.
type Point = [f64; 3];

/// How far inside a plate its neighbours are felt, in radians.
const REACH: f64 = 0.16;

fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn minus(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

fn cross(a: Point, b: Point) -> Point {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn unit(a: Point) -> Point {
    let scale = 1.0 / dot(a, a).sqrt().max(1e-9);
    [a[0] * scale, a[1] * scale, a[2] * scale]
}

fn any_direction(rng: &mut Rng) -> Point {
    let point = rng.in_ball(farwater_core::math::Fixed::ONE);
    unit([point.x.to_f64(), point.y.to_f64(), point.z.to_f64()])
}

/// One tectonic plate: the part of the sphere that is nearer to its centre than to any other plate's.
struct Plate {
    centre: Point,
    /// The axis that the plate rotates about.
    pole: Point,
    is_continental: bool,
}

/// All the tectonic plates of a planet: a Voronoi diagram on the sphere, with edges warped by noise.
pub(super) struct Plates {
    plates: Vec<Plate>,
    /// Bends the edges, along each axis.
    warp: [Fractal; 3],
}

/// What plate tectonics gives one place: its plate, and the landforms of any plate edges nearby.
#[derive(Default)]
pub(super) struct Crust {
    pub(super) plate: u8,
    pub(super) is_continental: bool,
    /// From −1 deep in an oceanic plate to 1 deep in a continental one.
    pub(super) buoyancy: f64,
    pub(super) convergence: f64,
    /// The strength of a mountain range here, up to about 1.
    pub(super) range: f64,
    /// The strength of a trench. `spreading` is the strength of a rift or a mid-ocean ridge.
    pub(super) trench: f64,
    pub(super) spreading: f64,
}

impl Plates {
    pub(super) fn new(seed: Seed, settings: &PlanetSettings) -> Self {
        let mut rng = Rng::from_key(seed.derive("planet plates").into());
        let continents = (f64::from(settings.plates) * (settings.land.to_f64() + 0.08)) as u8;
        let mut plates = Vec::<Plate>::new();
        for number in 0..settings.plates {
            // Taking the less crowded of two random centres gives plates of many sizes, but no slivers.
            let crowding =
                |at: &Point| plates.iter().map(|plate| dot(plate.centre, *at)).fold(-1.0, f64::max);
            let [first, second, pole] = [(); 3].map(|()| any_direction(&mut rng));
            let centre = if crowding(&first) < crowding(&second) { first } else { second };
            plates.push(Plate { centre, pole, is_continental: number < continents });
        }
        let warp =
            ["warp x", "warp y", "warp z"].map(|axis| Fractal::round(seed, axis, 0.9, 5, 0.5));
        Self { plates, warp }
    }

    pub(super) fn crust(&self, place: Point) -> Crust {
        let bent = |axis: usize| place[axis] + 0.1 * self.warp[axis].on_sphere(place);
        let place = unit([bent(0), bent(1), bent(2)]);
        let away = self.plates.iter().map(|plate| {
            let chord = minus(place, plate.centre);
            dot(chord, chord).sqrt()
        });
        let away = SmallVec::<[f64; 64]>::from_iter(away);
        let own = (0..away.len()).min_by(|a, b| away[*a].total_cmp(&away[*b])).unwrap_or(0);
        let is_continental = self.plates[own].is_continental;
        let mut crust = Crust { plate: own as u8, is_continental, ..Crust::default() };
        // Every plate that is nearly the nearest contributes, so there is no discontinuity where three
        // meet.
        let say = |(index, plate)| {
            let depth: f64 = (away[index] - away[own]) / 2.0;
            (depth < REACH).then(|| (plate, depth, ramp(depth, REACH, 0.0)))
        };
        let near = SmallVec::<[(&Plate, f64, f64); 8]>::from_iter(
            self.plates.iter().enumerate().filter_map(say),
        );
        let total: f64 = near.iter().map(|(.., say)| say).sum();
        for (index, &(plate, depth, say)) in near.iter().enumerate() {
            crust.buoyancy += if plate.is_continental { say / total } else { -say / total };
            for &(other, other_depth, other_say) in &near[index + 1..] {
                let is_edge = ramp(depth.min(other_depth), REACH / 3.0, 0.0);
                let weight = is_edge * (3.0 * say.min(other_say)).min(1.0);
                crust.add_edge([plate, other], place, other_depth - depth, weight);
            }
        }
        crust
    }
}

impl Crust {
    /// Adds the effect of the edge between two plates. `inside` is how far `place` is from the edge, into
    /// `upper`. Continental plates are numbered first, so `lower` is the one that sinks.
    fn add_edge(&mut self, [upper, lower]: [&Plate; 2], place: Point, inside: f64, weight: f64) {
        let across =
            unit(minus(unit(minus(lower.centre, place)), unit(minus(upper.centre, place))));
        let closing = dot(cross(minus(upper.pole, lower.pole), place), across);
        let meeting = weight * ramp(closing, 0.0, 0.7);
        let parting = weight * ramp(closing, 0.0, -0.7);
        self.convergence += (meeting - parting) * bump(inside, 0.0, REACH);
        self.spreading += parting * bump(inside, 0.0, 0.05);
        let (range, trench) = match (upper.is_continental, lower.is_continental) {
            (true, true) => (0.75 * bump(inside, 0.0, 0.07) + 0.4 * bump(inside, 0.05, 0.11), 0.0),
            (true, false) => (0.85 * bump(inside, 0.05, 0.06), bump(inside, -0.03, 0.03)),
            _ => (0.36 * bump(inside, 0.025, 0.03), bump(inside, -0.015, 0.025)),
        };
        self.range += meeting * range;
        self.trench += meeting * trench;
    }
}
