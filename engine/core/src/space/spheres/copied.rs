//! The system that indexes the spheres of other areas, so that a shot across a border hits.

use bevy_ecs::prelude::*;

use super::leaf::Sphere;
use super::store::CopiedSpheres;
use super::{Radius, Spheres};
use crate::math::Fixed;
use crate::shard::{AdvancedCopies, Copies};
use crate::sim::Clock;
use crate::space::{Independent, Poses};

pub(super) fn update_copied_spheres(
    mut spheres: ResMut<Spheres>,
    copies: Option<Res<Copies>>,
    clock: Res<Clock>,
) {
    let Some(copies) = copies.filter(|copies| copies.is_changed() || clock.is_changed()) else {
        return;
    };
    let advanced = AdvancedCopies::new(&copies, &clock);
    let mut copied = None::<Box<CopiedSpheres>>;
    for (number, (&id, radius)) in (0..).zip(copies.iter::<Radius>()) {
        let poses = copies.pose_in(id, None).zip(advanced.pose_in(id, None));
        let poses = poses.filter(|_| copies.get::<Independent>(id).is_none());
        // An index finds its members by entity, and these have none.
        let (Some((before, after)), Some(key)) = (poses, Entity::from_raw_u32(number)) else {
            continue;
        };
        let radius = radius.0.max(Fixed::ZERO);
        let step = (after.position - before.position).to_vector().unwrap_or_default();
        let CopiedSpheres { before_motion, after_motion } = &mut **copied.get_or_insert_default();
        before_motion.put(key, id, None, Sphere { centre: before.position, radius }, step);
        after_motion.put(key, id, None, Sphere { centre: after.position, radius }, step);
    }
    if let Some(copied) = &mut copied {
        copied.before_motion.forest.settle();
        copied.after_motion.forest.settle();
    }
    spheres.index.copies = copied;
}
