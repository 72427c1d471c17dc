//! Continuous collision detection: it steps the solver so that no body passes through another.
//!
//! A step is split at each fast impact, which makes a bounce exact. There is a limit to the splits of a tick. So after
//! each step, a body that has gone deep into another or through it is also moved back along its path.

use farwater_core::glam::Vec3;
use parry3d::math::Pose;
use parry3d::query::{ShapeCastHit, ShapeCastOptions, cast_shapes};
use parry3d::shape::SharedShape;
use rapier3d::dynamics::RigidBodyHandle;

use super::Contents;
use super::contacts::ContactLog;
use super::solver::Solver;
use crate::scene::{MovingBox, Solid, Tree};

/// Stacks are stable in steps of at most this many seconds.
const LONGEST_STEP: f64 = 0.020_001;
const MOST_SPLITS: usize = 32;
/// A split costs a step of the whole island, so the splits of a tick times the members are at most this.
const SPLIT_BUDGET: usize = 2048;
/// The solver's passes in a step whose contacts start from no impulse, or from that of a shorter step.
const COLD_PASSES: usize = 8;
/// Rapier makes a contact of a gap under this.
const CONTACT_GAP: f32 = 0.02;
/// A split leaves two bodies this deep in each other. Rapier then takes them as touching, and does not push them apart.
const IMPACT_DEPTH: f32 = 0.001;

/// Where the members are between two steps of a tick.
pub(super) struct Stage {
    /// As a fraction of the tick.
    pub(super) time: f64,
    pub(super) positions: Vec<Vec3>,
}

/// A part's straight move through one step.
struct Move<'a> {
    solid: &'a Solid,
    handle: RigidBodyHandle,
    pose: Pose,
    travel: Vec3,
    /// How far its outermost point goes by turning.
    swing: f32,
}

impl Move<'_> {
    fn thickness(&self) -> f32 {
        self.solid.geometry().thickness
    }

    /// When `shape`, moving as this does, meets `other`, as a fraction of the step.
    fn cast(&self, shape: &SharedShape, other: &Self) -> Option<ShapeCastHit> {
        let target = &other.solid.geometry().query_shape;
        first_hit(shape, &self.pose, self.travel - other.travel, target, &other.pose)
    }
}

/// When `shape` meets `target` as it travels, as a fraction of the way. It may start in the target if it is leaving.
pub(crate) fn first_hit(
    shape: &SharedShape,
    pose: &Pose,
    travel: Vec3,
    target: &SharedShape,
    target_pose: &Pose,
) -> Option<ShapeCastHit> {
    // Parry's tolerances are in time, so it is given a speed of one.
    let length = travel.length();
    let options = ShapeCastOptions {
        stop_at_penetration: false,
        ..ShapeCastOptions::with_max_time_of_impact(length)
    };
    let direction = travel.try_normalize()?;
    let hit = cast_shapes(pose, direction, &**shape, target_pose, Vec3::ZERO, &**target, options)
        .ok()??;
    Some(ShapeCastHit { time_of_impact: hit.time_of_impact / length, ..hit })
}

/// The fraction of a step at which to split it, for a dynamic body and another that is no thinner or is not dynamic.
fn split_for(thin: &Move, other: &Move) -> Option<f32> {
    let travel = thin.travel - other.travel;
    let length = travel.length();
    let deep = thin.thickness() / 2.0;
    let by_turning = (thin.thickness() + other.thickness()) / (thin.swing + other.swing);
    let mut fraction = by_turning.min(1.0);
    if length > deep {
        let geometry = thin.solid.geometry();
        let approach = |hit: &ShapeCastHit| travel.dot(thin.pose.rotation * hit.normal1).abs();
        let goes_deep = |hit: &ShapeCastHit| approach(hit) * (1.0 - hit.time_of_impact) > deep;
        if let Some(hit) = thin.cast(&geometry.query_shape, other).filter(goes_deep) {
            let gap = hit.time_of_impact * approach(&hit);
            // Either the step ends at the impact, or it is a short one in which the solver deals with it.
            let beyond = if gap > CONTACT_GAP { IMPACT_DEPTH } else { CONTACT_GAP.min(deep) };
            // A long cast is good to a few steps of f32, and one that stops short is followed by another.
            fraction = fraction.min(hit.time_of_impact * (1.0 - 2e-6) + beyond / approach(&hit));
        } else if let Some(hit) = thin.cast(&geometry.core, other) {
            // It slides along one part of a compound, towards another.
            fraction = fraction.min((hit.time_of_impact - deep / length).max(deep / length));
        }
    }
    (fraction < 1.0).then_some(fraction)
}

impl Solver {
    /// Runs the solver for `seconds`. It `is_cold` if bodies that touch have just come into it.
    pub(super) fn advance(
        &mut self,
        contents: &Contents,
        seconds: f64,
        mut is_cold: bool,
        log: &ContactLog,
    ) -> Vec<Stage> {
        let steps = (seconds / LONGEST_STEP).ceil().max(1.0);
        let whole_step = (seconds / steps) as f32;
        if is_cold {
            self.world.integration_parameters.dt = whole_step;
        }
        let mut splits = (SPLIT_BUDGET / self.members.len()).min(MOST_SPLITS);
        let mut stages = Vec::new();
        let mut elapsed = 0.0;
        for _ in 0..steps as u32 {
            let mut left = whole_step;
            while left > 0.0 {
                let mut moves = self.moves(contents, left);
                if elapsed > 0.0 {
                    let positions =
                        moves[..self.members.len()].iter().map(|it| it.pose.translation);
                    stages.push(Stage {
                        time: f64::min(elapsed / seconds, 1.0),
                        positions: positions.collect(),
                    });
                }
                let pairs = if splits > 0 { self.fast_pairs(&moves) } else { Vec::new() };
                let fractions = pairs.iter().filter_map(|&[a, b]| split_for(&moves[a], &moves[b]));
                let split =
                    fractions.min_by(f32::total_cmp).map(|it| it * left).filter(|it| *it > 0.0);
                splits -= usize::from(split.is_some());
                let step = split.unwrap_or(left);
                self.step_once(step, std::mem::take(&mut is_cold), log);
                left -= step;
                elapsed += f64::from(step);

                for part in &mut moves {
                    part.travel =
                        self.world.bodies[part.handle].translation() - part.pose.translation;
                    part.swing = 0.0;
                }
                self.undo_tunnelling(&moves, log);
            }
        }
        stages
    }

    fn step_once(&mut self, seconds: f32, is_cold: bool, log: &ContactLog) {
        let parameters = &mut self.world.integration_parameters;
        // The impulses that hold a stack up are in proportion to the step.
        parameters.warmstart_coefficient = (seconds / parameters.dt).min(1.0);
        let is_cold = is_cold || seconds != parameters.dt;
        parameters.num_internal_pgs_iterations = if is_cold { COLD_PASSES } else { 1 };
        parameters.dt = seconds;
        self.step(log);
    }

    /// The moves that the parts' velocities would make in `seconds`.
    fn moves<'a>(&self, contents: &Contents<'a>, seconds: f32) -> Vec<Move<'a>> {
        let solids = contents.members.iter().chain(&contents.obstacles);
        let moves = self.parts().zip(solids).map(|(part, &solid)| {
            let body = &self.world.bodies[part.handle];
            let arm = solid.geometry().radius - solid.geometry().thickness;
            Move {
                solid,
                handle: part.handle,
                pose: *body.position(),
                travel: body.linvel() * seconds,
                swing: body.angvel().length() * seconds * arm,
            }
        });
        moves.collect()
    }

    /// The pairs of moves that can collide, and that are fast enough for one step to miss it. The first of each is
    /// dynamic, and is the thinner if both are.
    fn fast_pairs(&self, moves: &[Move]) -> Vec<[usize; 2]> {
        let members = &moves[..self.members.len()];
        let slow = members.iter().map(Move::thickness).fold(f32::MAX, f32::min) / 4.0;
        let mut pairs = Vec::new();
        if moves
            .iter()
            .all(|it| it.travel.length_squared() <= slow * slow && it.swing <= it.thickness())
        {
            return pairs;
        }
        let boxes = moves.iter().enumerate().map(|(place, it)| {
            let bounds = it.solid.geometry().bounds.transform_by(&it.pose);
            let half =
                bounds.half_extents() + it.swing.min(it.solid.geometry().radius) + CONTACT_GAP;
            (
                MovingBox::new(bounds.center().as_dvec3(), half.as_dvec3(), it.travel.as_dvec3()),
                place,
            )
        });
        Tree::new(&Vec::from_iter(boxes)).pairs(|a, b| {
            let [a, b] = [a.min(b), a.max(b)];
            let is_second_thinner =
                b < members.len() && moves[b].thickness() < moves[a].thickness();
            if a < members.len() && self.can_collide(&moves[a], &moves[b]) {
                pairs.push(if is_second_thinner { [b, a] } else { [a, b] });
            }
            true
        });
        // The order in which a tree gives pairs is up to the standard library's sorting.
        pairs.sort_unstable();
        pairs
    }

    fn can_collide(&self, a: &Move, b: &Move) -> bool {
        let mut joints = self.world.impulse_joints.joints_between(a.handle, b.handle);
        a.solid.properties.collides(&b.solid.properties)
            && joints.all(|(_, it)| it.data.contacts_enabled)
    }

    /// Takes back the end of each move that has brought a body's core to another body. Velocities stay, so the next
    /// step finds the impact.
    fn undo_tunnelling(&mut self, moves: &[Move], log: &ContactLog) {
        let hit = |[thin, other]: [usize; 2]| {
            let [a, b] = [&moves[thin], &moves[other]];
            let is_fast = a.travel.distance(b.travel) > a.thickness() / 2.0;
            let hit = is_fast.then(|| a.cast(&a.solid.geometry().core, b))??;
            Some((hit.time_of_impact, [thin, other]))
        };
        let mut hits = Vec::from_iter(self.fast_pairs(moves).into_iter().filter_map(hit));
        hits.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut is_stopped = vec![false; if hits.is_empty() { 0 } else { moves.len() }];
        for (fraction, places) in hits {
            if places.iter().any(|place| is_stopped[*place]) {
                continue;
            }
            let [a, b] = places.map(|place| &moves[place]);
            let excess = (a.travel - b.travel) * (1.0 - fraction);
            // The lighter goes back further, so that their centre of mass stays where it is.
            let lightness = |it: &Move| {
                if it.solid.is_dynamic() { it.solid.properties.inertia.inv_mass } else { 0.0 }
            };
            let share = lightness(a) / (lightness(a) + lightness(b));
            for (place, back) in places.into_iter().zip([-share, 1.0 - share]) {
                if moves[place].solid.is_dynamic() {
                    let body = &mut self.world.bodies[moves[place].handle];
                    body.set_translation(body.translation() + excess * back, false);
                    is_stopped[place] = true;
                    log.note_stopped(moves[place].handle);
                }
            }
        }
    }
}
