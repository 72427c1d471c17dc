//! A tick in which 100,000 spheres of mixed size move and all touching pairs are found, beside `parry`'s BVH.

use std::hint::black_box;

use farwater::bevy_ecs;
use farwater::math::Rng;
use farwater::prelude::*;
use farwater::space::spheres::{self, Radius, Spheres};
use parry3d::bounding_volume::Aabb;
use parry3d::math::Vector as Point;
use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhWorkspace};

use super::race::check_close;
use crate::{Comparison, in_turns};

const COUNT: usize = 100_000;
/// The edge of the cube that they start in. It gives about one touching pair to every two or three spheres.
const EDGE: i64 = 800;
/// In units a second.
const TOP_SPEED: i64 = 30;
const RATE: u64 = 60;
const ROUNDS: usize = 60;

struct Body {
    start: Vector,
    velocity: Vector,
    radius: Fixed,
}

/// Nine in ten have radii of 0.5 to 2, and most of the rest up to 10. One in a hundred has up to 50.
fn bodies() -> impl Iterator<Item = Body> {
    let mut rng = Rng::from_key(1);
    (0..COUNT).map(move |number| {
        let [least, most] = match number % 100 {
            0 => ["10", "50"],
            1..10 => ["2", "10"],
            _ => ["0.5", "2"],
        }
        .map(Fixed::lit);
        Body {
            start: Vector::new(rng.unit(), rng.unit(), rng.unit()) * Fixed::from_int(EDGE),
            velocity: rng.in_ball(Fixed::from_int(TOP_SPEED)),
            radius: least + (most - least) * rng.unit(),
        }
    })
}

/// How many pairs the latest tick has found.
#[derive(Resource, Default)]
struct Found(usize);

fn find_pairs(spheres: Res<Spheres>, mut found: ResMut<Found>) {
    found.0 = black_box(spheres.pairs()).len();
}

fn build_ours() -> Result<Simulation, farwater::Error> {
    let game = |game: &mut Game| {
        game.add(spheres::feature).cache::<Found>().system(Phase::AfterMotion, find_pairs);
    };
    let builder = Simulation::builder(game).tick_length(format!("{RATE}Hz").parse()?);
    builder
        .populate(|setup| {
            for Body { start, velocity, radius } in bodies() {
                setup.spawn((
                    Position::ZERO + start,
                    Velocity::per_second(velocity),
                    Radius(radius),
                ));
            }
            Ok(())
        })
        .build()
}

/// The spheres as plain f32 arrays, in a tree that is refitted and improved on each tick, as Rapier's is.
struct Parry {
    starts: Vec<Point>,
    steps: Vec<Point>,
    spheres: Vec<(Point, f32)>,
    ticks: f32,
    /// By how much a leaf is larger than its sphere, so that it need not change on every tick.
    margin: f32,
    tree: Bvh,
    workspace: BvhWorkspace,
    pairs: Vec<[u32; 2]>,
}

fn bounds(&(centre, radius): &(Point, f32)) -> Aabb {
    Aabb::from_half_extents(centre, Point::splat(radius))
}

impl Parry {
    fn new(margin: f32) -> Self {
        let point =
            |vector: Vector| Point::new(vector.x.to_f32(), vector.y.to_f32(), vector.z.to_f32());
        let spheres =
            Vec::from_iter(bodies().map(|body| (point(body.start), body.radius.to_f32())));
        Self {
            starts: spheres.iter().map(|(centre, _)| *centre).collect(),
            steps: bodies().map(|body| point(body.velocity) / RATE as f32).collect(),
            tree: Bvh::from_leaves(
                BvhBuildStrategy::Binned,
                &Vec::from_iter(spheres.iter().map(bounds)),
            ),
            spheres,
            ticks: 0.0,
            margin,
            workspace: BvhWorkspace::default(),
            pairs: Vec::new(),
        }
    }

    fn tick(&mut self) {
        let Self { starts, steps, spheres, ticks, margin, tree, workspace, pairs } = self;
        *ticks += 1.0;
        for (number, sphere) in spheres.iter_mut().enumerate() {
            // Adding each step would let rounding build up, and the two sides would find other pairs.
            sphere.0 = starts[number] + steps[number] * *ticks;
            tree.insert_or_update_partially(bounds(sphere), number as u32, *margin);
        }
        tree.optimize_incremental(workspace);
        tree.refit(workspace);
        pairs.clear();
        tree.traverse_bvtt_single_tree::<false>(workspace, &mut |one, other| {
            let [(centre, radius), (other_centre, other_radius)] =
                [one, other].map(|it| spheres[it as usize]);
            if centre.distance_squared(other_centre) <= (radius + other_radius).powi(2) {
                pairs.push([one, other]);
            }
        });
        black_box(pairs);
    }
}

pub(crate) fn compare() -> Result<Comparison, String> {
    let mut ours = build_ours().map_err(|error| error.to_string())?;
    let [mut tight, mut loose] = [0.0, 1.0].map(Parry::new);
    let mut hashed_step = || {
        ours.step().expect("nothing here can fail");
        black_box(ours.hash());
    };
    let times = in_turns(ROUNDS, [&mut hashed_step, &mut || tight.tick(), &mut || loose.tick()]);
    let pairs = ours.world().resource::<Found>().0;
    [tight, loose].iter().try_for_each(|peer| check_close("pairs", pairs, peer.pairs.len()))?;
    let [ours, tight, loose] = times.map(|time| time.millis());
    Ok(Comparison {
        ratio: tight.min(loose) / ours,
        detail: format!(
            "farwater {ours:.1} ms, parry {tight:.1} without a margin and {loose:.1} with; {pairs} pairs"
        ),
    })
}
