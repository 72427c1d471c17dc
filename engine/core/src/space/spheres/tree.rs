//! Bounding volume hierarchies that stay tight however their spheres move.
//!
//! Each is a crit-bit tree over the interleaved bits of the centres, with some dozens of spheres in each leaf. So it
//! needs no balancing, and it is as fine far from zero as near it. A sphere changes leaf only when its centre
//! crosses a plane of the tree. Leaves split and merge, and bounds are worked out, once for a whole batch of changes.

use std::collections::BTreeMap;

use glam::Vec3A;

use super::leaf::{Leaf, Sphere};
use super::steps::StepRange;
use crate::math::Position;
use crate::sim::Id;
use crate::space::Bounds;

/// A leaf with more spheres than this is split.
const MOST_IN_LEAF: usize = 96;
/// Two leaves with no more than this between them are merged.
const MOST_TO_MERGE: usize = MOST_IN_LEAF / 2;
const NO_PARENT: u32 = u32::MAX;

/// A place in the interleaved bits of a position, from 3 for the lowest bit of x. 0 is no bit.
type Bit = u32;

/// The highest bit in which two positions differ.
#[inline]
fn first_difference(one: Position, other: Position) -> Bit {
    let axis = |one: i128, other: i128, axis: u32| match one ^ other {
        0 => 0,
        differing => 3 * (128 - differing.leading_zeros()) + axis,
    };
    let one = one.to_bits();
    let other = other.to_bits();
    axis(one[0], other[0], 0).max(axis(one[1], other[1], 1)).max(axis(one[2], other[2], 2))
}

/// Which child of a branch at `bit` holds `centre`.
#[inline]
fn side(centre: Position, bit: Bit) -> usize {
    (centre.to_bits()[bit as usize % 3] >> (bit / 3 - 1)) as usize & 1
}

/// Names a tree: a space, and a class of sizes. With a tree for each class, a planet does not widen the bounds
/// of the pebbles around it.
pub(super) type TreeKey = (Option<Id>, u32);

/// The tree of `sphere`. The radii of a class differ by up to 16 times.
pub(super) fn tree_key(space: Option<Id>, sphere: &Sphere) -> TreeKey {
    (space, (127 - sphere.radius.to_bits().leading_zeros().min(127)) / 4)
}

pub(super) enum Content {
    Leaf(Leaf),
    Branch {
        /// The centres below agree with `sample` in all higher bits, and are divided by this one.
        bit: Bit,
        sample: Position,
        children: [u32; 2],
    },
}

pub(super) struct Node {
    pub(super) bounds: Bounds,
    /// It holds the step of every sphere below.
    pub(super) steps: StepRange,
    /// How often a leaf has gained, lost or changed a step since `steps` was last made tight.
    step_edits: usize,
    pub(super) content: Content,
}

/// What a move has to know of a node. It is apart from the rest, so that all of it stays in the cache.
#[derive(Clone, Copy)]
struct Link {
    parent: u32,
    /// The parent's bit. A centre that changes only in lower bits stays below this node.
    limit: Bit,
    /// Whether it, or anything below, has changed since the last refit.
    is_dirty: bool,
}

/// Where a sphere is listed.
#[derive(Clone, Copy, Default)]
struct Listing {
    leaf: u32,
    rank: u32,
}

/// All trees of an index, and their spheres by slot.
#[derive(Default)]
pub(super) struct Forest {
    pub(super) roots: BTreeMap<TreeKey, u32>,
    nodes: Vec<Node>,
    links: Vec<Link>,
    free_nodes: Vec<u32>,
    pub(super) spheres: Vec<Sphere>,
    steps: Vec<Vec3A>,
    listings: Vec<Listing>,
    /// Whether any root is dirty.
    is_dirty: bool,
}

impl Forest {
    #[inline]
    pub(super) fn node(&self, node: u32) -> &Node {
        &self.nodes[node as usize]
    }

    /// The roots of the trees of one space.
    pub(super) fn roots_in(&self, space: Option<Id>) -> impl Iterator<Item = u32> {
        self.roots.range((space, 0)..=(space, u32::MAX)).map(|(_, root)| *root)
    }

    /// Adds a sphere in a `slot` that is free, and at most one past the last.
    pub(super) fn insert(&mut self, slot: u32, tree: TreeKey, sphere: Sphere, step: Vec3A) {
        if slot as usize == self.spheres.len() {
            self.spheres.push(sphere);
            self.steps.push(step);
            self.listings.push(Listing::default());
        }
        self.spheres[slot as usize] = sphere;
        self.steps[slot as usize] = step;
        let leaf = self.leaf_for(tree, sphere.centre);
        self.list(slot, leaf);
        self.mark_dirty(leaf);
    }

    pub(super) fn remove(&mut self, slot: u32) {
        let Listing { leaf, rank } = self.listings[slot as usize];
        let slots = self.slots_mut(leaf);
        slots.swap_remove(rank as usize);
        if let Some(&moved) = slots.get(rank as usize) {
            self.listings[moved as usize].rank = rank;
        }
        self.nodes[leaf as usize].step_edits += 1;
        self.mark_dirty(leaf);
    }

    /// Moves a sphere within its tree, which `tree` gives if it is needed.
    #[inline]
    pub(super) fn move_to(&mut self, slot: u32, centre: Position, tree: impl FnOnce() -> TreeKey) {
        let old = std::mem::replace(&mut self.spheres[slot as usize].centre, centre);
        let leaf = self.listings[slot as usize].leaf;
        if first_difference(old, centre) < self.links[leaf as usize].limit {
            self.mark_dirty(leaf);
        } else {
            self.remove(slot);
            self.insert(slot, tree(), self.spheres[slot as usize], self.steps[slot as usize]);
        }
    }

    /// Gives a sphere another place, radius and step within its tree.
    pub(super) fn change(&mut self, slot: u32, tree: TreeKey, sphere: Sphere, step: Vec3A) {
        self.spheres[slot as usize].radius = sphere.radius;
        self.steps[slot as usize] = step;
        self.note_step(slot, self.listings[slot as usize].leaf);
        self.move_to(slot, sphere.centre, || tree);
    }

    /// The leaf in which `centre` belongs. It is added if the tree does not reach there yet.
    fn leaf_for(&mut self, tree: TreeKey, centre: Position) -> u32 {
        let Some(mut node) = self.roots.get(&tree).copied() else {
            let root = self.add_node(Content::Leaf(Leaf::default()));
            self.roots.insert(tree, root);
            return root;
        };
        while let Content::Branch { bit, sample, children } = self.node(node).content {
            let difference = first_difference(sample, centre);
            if difference > bit {
                return self.branch_off(tree, node, centre, difference);
            }
            node = children[side(centre, bit)];
        }
        node
    }

    /// Puts a branch at `bit` in the place of `node`, with that and a new leaf below. Returns the leaf.
    fn branch_off(&mut self, tree: TreeKey, node: u32, centre: Position, bit: Bit) -> u32 {
        let Link { parent, limit, .. } = self.links[node as usize];
        self.mark_dirty(node);
        let leaf = self.add_node(Content::Leaf(Leaf::default()));
        let mut children = [node; 2];
        children[side(centre, bit)] = leaf;
        let branch = self.add_node(Content::Branch { bit, sample: centre, children });
        children.into_iter().for_each(|child| self.attach(child, branch, bit));
        self.attach(branch, parent, limit);
        match self.nodes.get_mut(parent as usize).map(|parent| &mut parent.content) {
            Some(Content::Branch { children, .. }) => children[side(centre, limit)] = branch,
            _ => _ = self.roots.insert(tree, branch),
        }
        leaf
    }

    /// A new node is dirty, and has no parent.
    fn add_node(&mut self, content: Content) -> u32 {
        self.is_dirty = true;
        let node = Node { bounds: Bounds::ALL, steps: StepRange::EMPTY, step_edits: 0, content };
        let link = Link { parent: NO_PARENT, limit: Bit::MAX, is_dirty: true };
        let Some(free) = self.free_nodes.pop() else {
            self.nodes.push(node);
            self.links.push(link);
            return self.nodes.len() as u32 - 1;
        };
        self.nodes[free as usize] = node;
        self.links[free as usize] = link;
        free
    }

    /// Frees a node, and returns the slots that it had.
    fn free_node(&mut self, node: u32) -> Vec<u32> {
        self.free_nodes.push(node);
        match std::mem::replace(
            &mut self.nodes[node as usize].content,
            Content::Leaf(Leaf::default()),
        ) {
            Content::Leaf(leaf) => leaf.slots,
            Content::Branch { .. } => Vec::new(),
        }
    }

    fn attach(&mut self, node: u32, parent: u32, limit: Bit) {
        let link = &mut self.links[node as usize];
        link.parent = parent;
        link.limit = limit;
    }

    fn slots_mut(&mut self, leaf: u32) -> &mut Vec<u32> {
        match &mut self.nodes[leaf as usize].content {
            Content::Leaf(leaf) => &mut leaf.slots,
            Content::Branch { .. } => unreachable!("spheres are listed only in leaves"),
        }
    }

    fn list(&mut self, slot: u32, leaf: u32) {
        let slots = self.slots_mut(leaf);
        slots.push(slot);
        self.listings[slot as usize] = Listing { leaf, rank: slots.len() as u32 - 1 };
        self.note_step(slot, leaf);
    }

    fn note_step(&mut self, slot: u32, leaf: u32) {
        let node = &mut self.nodes[leaf as usize];
        node.steps = node.steps.union(StepRange::of(self.steps[slot as usize]));
        node.step_edits += 1;
    }

    fn add_leaf(&mut self, slots: impl IntoIterator<Item = u32>) -> u32 {
        let leaf = self.add_node(Content::Leaf(Leaf::default()));
        slots.into_iter().for_each(|slot| self.list(slot, leaf));
        leaf
    }

    #[inline]
    fn mark_dirty(&mut self, mut node: u32) {
        while let Some(link) = self.links.get_mut(node as usize).filter(|link| !link.is_dirty) {
            link.is_dirty = true;
            node = link.parent;
            self.is_dirty = true;
        }
    }

    /// Finishes a batch of changes, so that the trees can be queried.
    pub(super) fn settle(&mut self) {
        if !self.is_dirty {
            return;
        }
        let mut roots = std::mem::take(&mut self.roots);
        roots.retain(|_, root| {
            let Some(kept) = self.refit(*root) else { return false };
            self.attach(kept, NO_PARENT, Bit::MAX);
            *root = kept;
            true
        });
        self.roots = roots;
        self.is_dirty = false;
    }

    /// Mends all that is dirty from `node` down. Returns the node that takes its place, unless it is empty.
    fn refit(&mut self, node: u32) -> Option<u32> {
        if !std::mem::take(&mut self.links[node as usize].is_dirty) {
            return Some(node);
        }
        match self.node(node).content {
            Content::Leaf(_) => self.refit_leaf(node),
            Content::Branch { bit, sample, children } => {
                self.refit_branch(node, bit, sample, children)
            }
        }
    }

    fn refit_leaf(&mut self, node: u32) -> Option<u32> {
        let Self { nodes, spheres, steps: all_steps, .. } = self;
        let Node { bounds, steps, step_edits, content: Content::Leaf(leaf) } =
            &mut nodes[node as usize]
        else {
            return Some(node);
        };
        let centre = |slot: &u32| spheres[*slot as usize].centre;
        let Some(sample) = leaf.slots.first().map(centre) else {
            self.free_node(node);
            return None;
        };
        let differences = leaf.slots.iter().map(|slot| first_difference(sample, centre(slot)));
        let bit = if leaf.slots.len() > MOST_IN_LEAF { differences.fold(0, Bit::max) } else { 0 };
        // Spheres with one centre cannot be divided, however many they are.
        if bit == 0 {
            *bounds = leaf.refit(spheres);
            // A range that is too wide is still right, so one pass is shared between many edits.
            if 2 * *step_edits >= leaf.slots.len() {
                let each = leaf.slots.iter().map(|slot| StepRange::of(all_steps[*slot as usize]));
                *steps = each.fold(StepRange::EMPTY, StepRange::union);
                *step_edits = 0;
            }
            return Some(node);
        }
        let (low, high): (Vec<u32>, Vec<u32>) =
            leaf.slots.iter().partition(|slot| side(centre(slot), bit) == 0);
        let children = [self.add_leaf(low), self.add_leaf(high)];
        self.refit_branch(node, bit, sample, children)
    }

    fn refit_branch(
        &mut self,
        node: u32,
        bit: Bit,
        sample: Position,
        children: [u32; 2],
    ) -> Option<u32> {
        for child in children.into_iter().filter(|child| self.links[*child as usize].is_dirty) {
            if let Content::Leaf(leaf) = &self.node(child).content {
                leaf.prefetch(&self.spheres);
            }
        }
        let children = match children.map(|child| self.refit(child)) {
            [Some(low), Some(high)] => [low, high],
            [low, high] => {
                self.free_node(node);
                return low.or(high);
            }
        };
        let [low, high] = children.map(|child| self.node(child));
        if let (Content::Leaf(low), Content::Leaf(high)) = (&low.content, &high.content)
            && low.slots.len() + high.slots.len() <= MOST_TO_MERGE
        {
            let slots = [node, children[0], children[1]].map(|node| self.free_node(node));
            let merged = self.add_leaf(slots.into_iter().flatten());
            return self.refit(merged);
        }
        self.nodes[node as usize] = Node {
            bounds: low.bounds.union(&high.bounds),
            steps: low.steps.union(high.steps),
            step_edits: 0,
            content: Content::Branch { bit, sample, children },
        };
        children.into_iter().for_each(|child| self.attach(child, node, bit));
        Some(node)
    }
}
