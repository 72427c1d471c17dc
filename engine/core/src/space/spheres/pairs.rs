//! All pairs of spheres that overlap.

use super::SphereIndex;
use super::leaf::Leaf;
use super::tree::{Content, Forest, Node};
use crate::math::{prefetch, vectorised};
use crate::sim::Id;

/// How many candidate pairs ahead their spheres are prefetched, as they lie scattered.
const AHEAD: usize = 8;

/// A leaf, and the smaller one that its spheres are tested against, or `None` for itself.
type LeafPair<'a> = (&'a Leaf, Option<&'a Leaf>);

impl SphereIndex {
    /// Every two entities whose spheres overlap. Each pair has the lower id first, and the pairs are in order.
    pub fn pairs(&self) -> Vec<[Id; 2]> {
        let candidates = self.forest.candidate_pairs();
        let mut pairs = Vec::with_capacity(candidates.len());
        for (number, &[one, other]) in candidates.iter().enumerate() {
            for &later in candidates.get(number + AHEAD).into_iter().flatten() {
                prefetch(self.sphere(later));
                prefetch(&self.member(later).id);
            }
            if self.sphere(one).touches(self.sphere(other)) {
                let [one, other] = [one, other].map(|slot| self.member(slot).id);
                pairs.push([one.min(other), one.max(other)]);
            }
        }
        pairs.sort_unstable();
        pairs
    }
}

impl Forest {
    /// The slots of at least every two spheres that overlap, once each.
    fn candidate_pairs(&self) -> Vec<[u32; 2]> {
        let mut leaves = Vec::new();
        for (&(space, class), &root) in &self.roots {
            self.list_leaves_within(self.node(root), &mut leaves);
            for (_, &larger) in self.roots.range((space, class + 1)..=(space, u32::MAX)) {
                self.list_leaves_between(self.node(root), self.node(larger), &mut leaves);
            }
        }
        let mut candidates = Vec::new();
        let mut note = |one: u32, other: u32| candidates.push([one, other]);
        vectorised(
            #[inline(always)]
            || {
                for (one, other) in leaves {
                    match other {
                        None => one.visit_own_pairs(&mut note),
                        Some(other) => one.visit_pairs_with(other, &mut note),
                    }
                }
            },
        );
        candidates
    }

    /// Lists each leaf below `node` alone, and each two of them whose bounds touch.
    fn list_leaves_within<'a>(&'a self, node: &'a Node, leaves: &mut Vec<LeafPair<'a>>) {
        match &node.content {
            Content::Leaf(leaf) => leaves.push((leaf, None)),
            Content::Branch { children, .. } => {
                let [low, high] = children.map(|child| self.node(child));
                self.list_leaves_within(low, leaves);
                self.list_leaves_within(high, leaves);
                self.list_leaves_between(low, high, leaves);
            }
        }
    }

    /// Lists each leaf below `one` with each below `other` whose bounds touch its own.
    #[inline(always)]
    fn list_leaves_between<'a>(
        &'a self,
        one: &'a Node,
        other: &'a Node,
        leaves: &mut Vec<LeafPair<'a>>,
    ) {
        if one.bounds.touches(&other.bounds) {
            self.descend(one, other, leaves);
        }
    }

    fn descend<'a>(&'a self, one: &'a Node, other: &'a Node, leaves: &mut Vec<LeafPair<'a>>) {
        let (children, kept) = match (&one.content, &other.content) {
            (Content::Leaf(one), Content::Leaf(other)) => {
                let is_larger = one.size.element_sum() >= other.size.element_sum();
                return leaves.push(if is_larger {
                    (one, Some(other))
                } else {
                    (other, Some(one))
                });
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
        for &child in children {
            self.list_leaves_between(kept, self.node(child), leaves);
        }
    }
}
