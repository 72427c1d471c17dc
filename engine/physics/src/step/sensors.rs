//! What overlaps each sensor. No solver is involved, so a body keeps its exact path through one.

use std::sync::Arc;

use farwater_core::glam::Quat;
use foldhash::HashMap;
use parry3d::math::Pose;
use parry3d::query::intersection_test;

use super::activity::Activity;
use super::events::TouchChanges;
use super::trail::Trail;
use crate::BodyKind;
use crate::convert::offset;
use crate::island::{Pair, first_hit, pair};
use crate::scene::{Scene, Slot, Solid};

/// A pair that turns is tested in at most this many poses in a tick.
const MOST_POSES: f32 = 64.0;

fn senses(a: &Solid, b: &Solid) -> bool {
    (a.properties.is_sensor || b.properties.is_sensor)
        && (a.kind != BodyKind::Fixed || b.kind != BodyKind::Fixed)
        && a.frame == b.frame
        && a.properties.shares_group(&b.properties)
}

/// The sensors of one tick.
#[derive(Default)]
pub(super) struct Sensing {
    /// The pairs whose overlap may begin or end.
    pub(super) candidates: Vec<Pair>,
    /// The trails of the bodies that the solver has moved.
    pub(super) trails: HashMap<Slot, Trail>,
}

impl Sensing {
    pub(super) fn new(scene: &Scene, overlaps: &[Pair]) -> Self {
        let has_changed = |id| scene.slot_of(id).is_none_or(|slot| scene.changed.contains(slot));
        let changed = overlaps.iter().copied().filter(|&[a, b]| has_changed(a) || has_changed(b));
        let mut candidates = Vec::from_iter(changed);
        if !scene.sensors.is_clear() {
            for slot in scene.changed.intersection(scene.broad_phase.paired()) {
                let has_sensor =
                    |other| scene.sensors.contains(slot) || scene.sensors.contains(other);
                let others =
                    scene.broad_phase.neighbours(slot, has_sensor).map(|other| &scene[other]);
                let solid = &scene[slot];
                let near = others.filter(|other| senses(solid, other) && solid.may_touch(other));
                candidates.extend(near.map(|other| pair(solid.id, other.id)));
            }
        }
        Self { candidates, trails: HashMap::default() }
    }

    /// Tests the candidates along their trails, and brings `overlaps` up to date.
    pub(super) fn finish(
        mut self,
        scene: &Scene,
        activity: &Activity,
        overlaps: &mut Arc<Vec<Pair>>,
        changes: &mut TouchChanges,
    ) {
        self.candidates.sort_unstable();
        self.candidates.dedup();
        let mut entered = Vec::new();
        let mut left = Vec::new();
        for &candidate in &self.candidates {
            let did_overlap = overlaps.binary_search(&candidate).is_ok();
            let (has_met, does_overlap) = self.test(candidate, scene, activity).unwrap_or_default();
            match (did_overlap, does_overlap) {
                (false, true) => entered.push(candidate),
                (true, false) => left.push(candidate),
                (false, false) if has_met => changes.begun.push(candidate),
                _ => {}
            }
        }
        if !entered.is_empty() || !left.is_empty() {
            let overlaps = Arc::make_mut(overlaps);
            overlaps.retain(|pair| left.binary_search(pair).is_err());
            overlaps.extend(&entered);
            overlaps.sort();
        }
        changes.current.extend(entered);
        changes.former.extend(left);
    }

    /// Whether two solids meet during the tick, and whether they overlap at its end.
    fn test(&self, [a, b]: Pair, scene: &Scene, activity: &Activity) -> Option<(bool, bool)> {
        let slots = [scene.slot_of(a)?, scene.slot_of(b)?];
        let [a, b] = slots.map(|slot| &scene[slot]);
        if !senses(a, b) {
            return None;
        }
        let seconds = scene.seconds();
        let unsolved = slots.map(|slot| {
            if activity.is_asleep(slot) {
                Trail::still()
            } else {
                Trail::free(&scene[slot], seconds)
            }
        });
        let trails = [0, 1].map(|side| self.trails.get(&slots[side]).unwrap_or(&unsolved[side]));
        let apart = |time| offset(a.position, b.position) + trails[1].at(time) - trails[0].at(time);
        let poses = |time: f64| {
            let turned = |it: &Solid| {
                Quat::from_scaled_axis(it.turn * (time * seconds) as f32) * it.rotation
            };
            (Pose::from_rotation(turned(a)), Pose::from_parts(apart(time).as_vec3(), turned(b)))
        };
        let [shape, other_shape] = [a, b].map(|solid| &solid.geometry().query_shape);
        let overlaps_at = |time| {
            let (pose, other_pose) = poses(time);
            intersection_test(&pose, &**shape, &other_pose, &**other_shape)
                .is_ok_and(|it| it.intersecting)
        };
        if overlaps_at(1.0) {
            return Some((true, true));
        }

        let swing =
            |it: &Solid| it.turn.length() * (it.geometry().radius - it.geometry().thickness);
        let width = a.geometry().thickness + b.geometry().thickness;
        let turns = ((swing(a) + swing(b)) * seconds as f32 / width).ceil().min(MOST_POSES) as u32;
        let mut times = Vec::from_iter((1..turns).map(|turn| f64::from(turn) / f64::from(turns)));
        times.extend(
            trails.iter().flat_map(|trail| trail.waypoints()).map(|waypoint| waypoint.time),
        );
        times.sort_by(f64::total_cmp);
        times.dedup();
        let has_met = times.array_windows().any(|&[from, to]| {
            let (pose, other_pose) = poses(from);
            let travel = (apart(from) - apart(to)).as_vec3();
            first_hit(shape, &pose, travel, other_shape, &other_pose).is_some()
                || to < 1.0 && overlaps_at(to)
        });
        Some((has_met, false))
    }
}
