//! Rays and swept spheres.

use ethnum::I256;
use glam::DVec3;

use super::SphereIndex;
use super::leaf::{Leaf, SLACK, Sphere};
use super::steps::{StepRange, rounded};
use super::sync::RootRoutes;
use super::tree::Content;
use crate::math::{Fixed, Position, Vector, Velocity, WHOLE_PATH, first_touch};
use crate::sim::Id;
use crate::space::{Bounds, Place};

/// A bound on the rounding of the f64 tests and of [`first_touch`], as a share of the lengths in them.
const WIDE_SLACK: f64 = 1.0 / (1_u64 << 40) as f64;

/// A point or a sphere that moves along a straight line, for [`SphereIndex::contacts`].
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    place: Place,
    path: Path,
    radius: Fixed,
}

#[derive(Clone, Copy, Debug)]
enum Path {
    /// From the place, among spheres that stand still.
    Along(Vector),
    /// Up to the place in one tick, among spheres that have moved too.
    Arriving(Velocity),
}

impl Sweep {
    /// A ray from `start` to the end of `path`, which is in the same axes. The spheres stand where they are.
    pub fn ray(start: impl Into<Place>, path: Vector) -> Self {
        Self { place: start.into(), path: Path::Along(path), radius: Fixed::ZERO }
    }

    /// The move that has brought a point to `end` at `velocity` during this tick. Each sphere is taken to have
    /// come straight to where it is, by its own velocity and the motion of what carries it.
    ///
    /// In [`AfterMotion`](crate::sim::Phase::AfterMotion), this finds what a bullet has hit, however fast it and
    /// its target are.
    pub fn latest_move(end: impl Into<Place>, velocity: Velocity) -> Self {
        Self { place: end.into(), path: Path::Arriving(velocity), radius: Fixed::ZERO }
    }

    /// The same path, for a sphere in place of a point. A negative radius counts as zero.
    #[must_use]
    pub fn with_radius(self, radius: impl Into<Fixed>) -> Self {
        Self { radius: radius.into().max(Fixed::ZERO), ..self }
    }
}

/// Where a [`Sweep`] first touches one sphere. One that starts in the sphere touches it at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contact {
    /// Whose sphere it is.
    pub entity: Id,
    /// How much of the path lies before, from 0 to 1.
    pub fraction: Fixed,
    /// Where the swept point or centre is then, in the root of its space.
    pub position: Position,
}

impl SphereIndex {
    /// Every sphere that `sweep` touches, in the order in which it does, and then by id.
    ///
    /// Whether it touches is exact while the path and the radii are under 10⁸ units. Beyond that it is good to
    /// 10⁻¹⁷ of the distance to the sphere's far side, however long the path.
    pub fn contacts(&self, sweep: Sweep) -> Vec<Contact> {
        let Some(cast) = Cast::new(self, sweep) else { return Vec::new() };
        let mut touches = Vec::new();
        cast.run_with_copies(|touch| {
            touches.push(touch);
            WHOLE_PATH
        });
        touches.sort_unstable();
        touches.into_iter().map(|touch| cast.contact(touch)).collect()
    }

    /// The first of the [contacts](Self::contacts) whose entity `accepts` takes. It looks no further than that.
    pub fn first_contact(&self, sweep: Sweep, accepts: impl Fn(Id) -> bool) -> Option<Contact> {
        let cast = Cast::new(self, sweep)?;
        let mut first = None::<Touch>;
        cast.run_with_copies(|touch| {
            if first.is_none_or(|first| touch < first) && accepts(touch.entity) {
                first = Some(touch);
            }
            first.map_or(WHOLE_PATH, |first| first.time)
        });
        first.map(|touch| cast.contact(touch))
    }
}

/// A contact with its exact time, by which it is ordered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Touch {
    time: i128,
    entity: Id,
}

/// A sweep in the root of its space.
struct Cast<'a> {
    index: &'a SphereIndex,
    space: Option<Id>,
    start: Position,
    end: Position,
    radius: Fixed,
    do_spheres_move: bool,
    /// From the start to the end.
    path: DVec3,
}

impl<'a> Cast<'a> {
    /// `None` if its frame has gone, or if it is out of range in the root.
    fn new(index: &'a SphereIndex, Sweep { place, path, radius }: Sweep) -> Option<Self> {
        let (space, start, end) = match path {
            Path::Along(path) => {
                let start = index.frames.in_root(place)?;
                let end = index
                    .frames
                    .in_root(Place::new(place.frame, place.position.saturating_add(path)))?;
                (start.frame, start.position, end.position)
            }
            Path::Arriving(velocity) => {
                let (end, step) = RootRoutes::default().carry(place, velocity, index)?;
                (end.frame, end.position.saturating_add(-step), end.position)
            }
        };
        let do_spheres_move = matches!(path, Path::Arriving(_));
        Some(Self {
            index,
            space,
            start,
            end,
            radius,
            do_spheres_move,
            path: (end - start).to_f64(),
        })
    }

    fn contact(&self, Touch { time, entity }: Touch) -> Contact {
        let fraction = Fixed::ONE.mul_ratio(time, WHOLE_PATH).unwrap_or_default();
        Contact { entity, fraction, position: self.start.interpolate(self.end, time, WHOLE_PATH) }
    }

    /// Like [`run`](Self::run), and then among the spheres of other areas.
    fn run_with_copies(&self, mut found: impl FnMut(Touch) -> i128) {
        self.run(&mut found);
        if let Some(copies) = &self.index.copies {
            let index =
                if self.do_spheres_move { &copies.after_motion } else { &copies.before_motion };
            Cast { index, ..*self }.run(found);
        }
    }

    /// Gives `found` the touches, the earlier ones first as a rule. It returns the latest time that still
    /// matters.
    fn run(&self, mut found: impl FnMut(Touch) -> i128) {
        let forest = &self.index.forest;
        let enter = |node: u32| {
            let node = forest.node(node);
            Some((self.crossing(&node.bounds, node.steps)?, node))
        };
        let mut latest = WHOLE_PATH;
        let mut waiting = Vec::from_iter(forest.roots_in(self.space).filter_map(enter));
        while let Some((crossing, node)) = waiting.pop() {
            if crossing.enters > (latest + 1) as f64 / WHOLE_PATH as f64 {
                continue;
            }
            match &node.content {
                Content::Leaf(leaf) => {
                    self.visit_leaf(leaf, &crossing, |touch| latest = found(touch))
                }
                Content::Branch { children, .. } => {
                    let mut children = children.map(enter);
                    if let [Some((first, _)), Some((second, _))] = &children
                        && first.enters < second.enters
                    {
                        children.reverse();
                    }
                    waiting.extend(children.into_iter().flatten());
                }
            }
        }
    }

    fn visit_leaf(&self, leaf: &Leaf, crossing: &Crossing, mut found: impl FnMut(Touch)) {
        let path = self.path - crossing.drift;
        // A ball around the stretch of the path that is in the leaf's bounds.
        let middle = (self.start - leaf.anchor).to_f64()
            + crossing.drift
            + path * 0.5 * (crossing.enters + crossing.leaves);
        let half_length = path.length() * 0.5 * (crossing.leaves - crossing.enters);
        let reach = (half_length + 2.0 * crossing.margin) as f32;
        let reach = reach + 4.0 * SLACK * (reach + leaf.size.max_element());
        leaf.visit_near(middle.as_vec3a(), reach, 0, |rank| {
            let slot = leaf.slots[rank];
            let sphere = self.index.sphere(slot);
            let member = self.index.member(slot);
            if self.crossing(&sphere.bounds(), StepRange::of(rounded(member.step))).is_some()
                && let Some(time) = self.time_of_touch(sphere, member.step)
            {
                found(Touch { time, entity: member.id });
            }
        });
    }

    fn time_of_touch(&self, sphere: &Sphere, step: Vector) -> Option<i128> {
        // Seen from the sphere, the sweep starts where the sphere was, and loses the sphere's own move.
        let step = if self.do_spheres_move { step.to_bits() } else { [0; 3] };
        let start = (self.start - sphere.centre).to_bits();
        let path = (self.end - self.start).to_bits();
        first_touch(
            [0, 1, 2].map(|axis| start[axis] + step[axis]),
            [0, 1, 2].map(|axis| path[axis] - step[axis]),
            I256::new(sphere.radius.to_bits()) + self.radius.to_bits(),
        )
    }

    /// The slab test. It finds at least the stretch of the path on which the sweep can touch what is in `bounds`,
    /// and has come there by one of `steps`.
    fn crossing(&self, bounds: &Bounds, steps: StepRange) -> Option<Crossing> {
        let steps = if self.do_spheres_move { steps } else { StepRange::AT_REST };
        let (drift, spread) = steps.middle_and_spread();
        let [low, high] = bounds.corners().map(|corner| (corner - self.start).to_f64() - drift);
        let path = self.path - drift;
        let margin = self.radius.to_f64() + spread;
        let longest = low.abs().max(high.abs()).max_element();
        let margin = margin + WIDE_SLACK * (margin + longest) + Fixed::STEP.to_f64();
        let mut crossing = Crossing { enters: 0.0, leaves: 1.0, margin, drift };
        for axis in 0..3 {
            let faces = [low[axis] - margin, high[axis] + margin];
            if path[axis] != 0.0 {
                let [one, other] = faces.map(|face| face / path[axis]);
                crossing.enters = crossing.enters.max(one.min(other));
                crossing.leaves = crossing.leaves.min(one.max(other));
            } else if faces[0] > 0.0 || faces[1] < 0.0 {
                return None;
            }
        }
        (crossing.enters <= crossing.leaves).then_some(crossing)
    }
}

/// A stretch of a path, as fractions of it.
struct Crossing {
    enters: f64,
    leaves: f64,
    /// By how much the bounds were grown on each side.
    margin: f64,
    /// The step that the spheres have in common. The path is relative to it.
    drift: DVec3,
}
