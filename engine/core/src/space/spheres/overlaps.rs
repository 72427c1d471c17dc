//! Which spheres overlap a place or an entity.

use super::SphereIndex;
use super::leaf::{SLACK, Sphere};
use super::tree::{Content, Forest, Node};
use crate::math::Fixed;
use crate::sim::Id;
use crate::space::{Bounds, Place};

impl SphereIndex {
    /// The entities whose spheres overlap the one with this `centre` and `radius`, in id order. With a radius
    /// of zero, those that hold the point.
    pub fn overlapping(&self, centre: impl Into<Place>, radius: impl Into<Fixed>) -> Vec<Id> {
        let radius = radius.into();
        match self.frames.in_root(centre.into()) {
            Some(Place { frame, position }) if radius >= Fixed::ZERO => {
                self.overlapping_in(frame, &Sphere { centre: position, radius })
            }
            _ => Vec::new(),
        }
    }

    /// The others whose spheres overlap that of `entity`, in id order. None if it is not in this index.
    pub fn touching(&self, entity: Id) -> Vec<Id> {
        let Some(&slot) = self.by_id.get(&entity) else { return Vec::new() };
        let (space, _) = self.member(slot).tree;
        let mut found = self.overlapping_in(space, self.sphere(slot));
        found.retain(|other| *other != entity);
        found
    }

    fn overlapping_in(&self, space: Option<Id>, sphere: &Sphere) -> Vec<Id> {
        let mut found = Vec::new();
        let mut test = |slot: u32| {
            if self.sphere(slot).touches(sphere) {
                found.push(self.member(slot).id);
            }
        };
        for root in self.forest.roots_in(space) {
            self.forest.visit_near(self.forest.node(root), sphere, &sphere.bounds(), &mut test);
        }
        found.sort_unstable();
        found
    }
}

impl Forest {
    /// Visits the slots of at least the spheres below `node` that overlap `sphere`, which has these `bounds`.
    fn visit_near(
        &self,
        node: &Node,
        sphere: &Sphere,
        bounds: &Bounds,
        visit: &mut impl FnMut(u32),
    ) {
        if !node.bounds.touches(bounds) {
            return;
        }
        match &node.content {
            Content::Branch { children, .. } => {
                children
                    .iter()
                    .for_each(|child| self.visit_near(self.node(*child), sphere, bounds, visit));
            }
            Content::Leaf(leaf) => {
                let radius = sphere.radius.to_f32();
                let reach = radius + SLACK * (radius + leaf.size.max_element());
                leaf.visit_near(leaf.localise(sphere.centre), reach, 0, |rank| {
                    visit(leaf.slots[rank])
                });
            }
        }
    }
}
