//! The loop that gives rows their transforms.

use bevy_ecs::world::World;
use glam::{DQuat, DVec3};

use super::{ComposedRoutes, Rows};
use crate::math::{Rotation, read_ahead, vectorised};
use crate::sim::Id;
use crate::space::Poses;

/// How many rows are worked on at a time, so that their rotations with spin stay in the cache.
const BATCH: usize = 32;

/// Measures rows in the frame of some [`ComposedRoutes`].
#[derive(Clone, Copy)]
pub(in crate::space) struct Measure<'a> {
    pub(in crate::space) world: &'a World,
    pub(in crate::space) routes: &'a ComposedRoutes,
}

impl Measure<'_> {
    /// Fills the two lists, each through its conversion. A row that has no pose in the frame gets a
    /// translation of NaN. `slots` has each row's frame, unless all are in the root.
    ///
    /// Returns whether every row has a pose.
    pub(in crate::space) fn rows<T, R>(
        self,
        rows: Rows,
        slots: Option<&[u32]>,
        (translations, to_translation): (&mut [T], impl Fn(DVec3) -> T),
        (rotations, to_rotation): (&mut [R], impl Fn(DQuat) -> R),
    ) -> bool {
        let mut is_complete = true;
        let composed = &self.routes.composed[..];
        let mut spun = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                let outputs = translations.chunks_mut(BATCH).zip(rotations.chunks_mut(BATCH));
                for (first, (translations, rotations)) in (0..).step_by(BATCH).zip(outputs) {
                    let batch = first..first + translations.len();
                    let slots = slots.map_or(&[0; BATCH][..], |slots| &slots[batch.clone()]);
                    let own = match rows.rotations {
                        _ if rows.spins.is_some() => {
                            rows.rotations_with_spin(batch.clone(), &mut spun)
                        }
                        Some(all) => &all[batch.clone()],
                        None => &[Rotation::IDENTITY; BATCH],
                    };
                    let inputs = rows.positions[batch].iter().zip(own).zip(slots);
                    let outputs = translations.iter_mut().zip(rotations);
                    for (((position, own), &slot), (translation, rotation)) in inputs.zip(outputs) {
                        read_ahead(position);
                        read_ahead(own);
                        let route = &composed[slot as usize];
                        *rotation = to_rotation(route.rotation(own));
                        if let Some(near) = route.translation(position) {
                            *translation = to_translation(near);
                        } else if let Some(far) =
                            self.routes.exact_translation(slot as usize, position)
                        {
                            *translation = to_translation(far);
                        } else {
                            *translation = to_translation(DVec3::NAN);
                            *rotation = to_rotation(DQuat::IDENTITY);
                            is_complete = false;
                        }
                    }
                }
            },
        );
        // Two kinds of entity are measured from their own pivot, and not from their parent.
        let carrier = self.routes.frame.carrier();
        let is_special = |id: &Id| rows.is_independent || Some(*id) == carrier;
        if rows.is_independent || carrier.is_some() {
            for (row, id) in rows.ids.iter().enumerate().filter(|(_, id)| is_special(id)) {
                let exact = self.exactly(*id);
                is_complete &= exact.is_some();
                let (translation, rotation) = exact.unwrap_or((DVec3::NAN, DQuat::IDENTITY));
                translations[row] = to_translation(translation);
                rotations[row] = to_rotation(rotation);
            }
        }
        is_complete
    }

    fn exactly(self, entity: Id) -> Option<(DVec3, DQuat)> {
        let frame = self.routes.frame;
        let pose = self.world.pose_in(entity, frame.carrier())?;
        let translation = frame.turn_wide((pose.position - frame.origin()).to_f64());
        Some((translation, frame.turn_wide_rotation(pose.rotation.to_dquat())))
    }
}
