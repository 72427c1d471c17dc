//! Which spheres overlap a place, an entity or each other.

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

    /// Every two entities whose spheres overlap. Each pair has the lower id first, and the pairs are in order.
    pub fn pairs(&self) -> Vec<[Id; 2]> {
        let forest = &self.forest;
        let mut candidates = Vec::new();
        let mut note = |one: u32, other: u32| candidates.push([one, other]);
        for (&(space, class), &root) in &forest.roots {
            forest.visit_own_pairs(forest.node(root), &mut note);
            for (_, &larger) in forest.roots.range((space, class + 1)..=(space, u32::MAX)) {
                forest.visit_pairs(forest.node(root), forest.node(larger), &mut note);
            }
        }
        // In a loop of their own, these reads of scattered memory overlap.
        candidates.retain(|[one, other]| self.sphere(*one).touches(self.sphere(*other)));
        let mut pairs = Vec::from_iter(candidates.into_iter().map(|slots| {
            let [one, other] = slots.map(|slot| self.member(slot).id);
            [one.min(other), one.max(other)]
        }));
        pairs.sort_unstable();
        pairs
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

    /// Visits the slots of at least the overlapping pairs below `node`, once each.
    fn visit_own_pairs(&self, node: &Node, visit: &mut impl FnMut(u32, u32)) {
        match &node.content {
            Content::Leaf(leaf) => leaf.visit_own_pairs(visit),
            Content::Branch { children, .. } => {
                let [low, high] = children.map(|child| self.node(child));
                self.visit_own_pairs(low, visit);
                self.visit_own_pairs(high, visit);
                self.visit_pairs(low, high, visit);
            }
        }
    }

    /// The same for the pairs of a sphere below `one` and a sphere below `other`.
    fn visit_pairs(&self, one: &Node, other: &Node, visit: &mut impl FnMut(u32, u32)) {
        if !one.bounds.touches(&other.bounds) {
            return;
        }
        let (children, kept) = match (&one.content, &other.content) {
            (Content::Leaf(one), Content::Leaf(other)) => {
                return if one.size.element_sum() >= other.size.element_sum() {
                    one.visit_pairs_with(other, visit)
                } else {
                    other.visit_pairs_with(one, visit)
                };
            }
            // The branch with the higher bit is the wider, so it is divided first.
            (Content::Branch { bit, children, .. }, Content::Branch { bit: lower, .. })
                if bit >= lower =>
            {
                (children, other)
            }
            (_, Content::Branch { children, .. }) => (children, one),
            (Content::Branch { children, .. }, _) => (children, other),
        };
        children.iter().for_each(|child| self.visit_pairs(kept, self.node(*child), visit));
    }
}
