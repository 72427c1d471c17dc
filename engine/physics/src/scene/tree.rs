//! A bounding volume hierarchy of boxes that move in straight lines.
//!
//! Each box is given at two times. Two that fly side by side then stay apart however fast they are, where the
//! boxes around their whole paths would overlap.

use farwater_core::glam::DVec3;

/// The most leaves under a node that has no children.
const BUCKET: usize = 4;

/// A box at the start and at the end of some time. Its faces move evenly between.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MovingBox {
    low: [DVec3; 2],
    high: [DVec3; 2],
}

impl MovingBox {
    pub(crate) fn new(centre: DVec3, half: DVec3, travel: DVec3) -> Self {
        let end = centre + travel;
        Self { low: [centre - half, end - half], high: [centre + half, end + half] }
    }

    pub(crate) fn shifted(&self, by: DVec3) -> Self {
        Self { low: self.low.map(|low| low + by), high: self.high.map(|high| high + by) }
    }

    /// The lowest and the highest corner of all that it sweeps.
    pub(crate) fn extent(&self) -> [DVec3; 2] {
        [self.low[0].min(self.low[1]), self.high[0].max(self.high[1])]
    }

    fn merged(&self, other: &Self) -> Self {
        Self {
            low: [self.low[0].min(other.low[0]), self.low[1].min(other.low[1])],
            high: [self.high[0].max(other.high[0]), self.high[1].max(other.high[1])],
        }
    }

    /// The box between two fractions of its time.
    fn during(&self, fractions: [f64; 2]) -> Self {
        let at = |[start, end]: [DVec3; 2]| fractions.map(|part| start + (end - start) * part);
        Self { low: at(self.low), high: at(self.high) }
    }

    /// Whether one stays wholly on one side of the other. It is quicker than [`meeting`](Self::meeting).
    #[inline]
    fn stays_apart(&self, other: &Self) -> bool {
        let is_before =
            |a: &Self, b: &Self| (a.high[0].cmplt(b.low[0]) & a.high[1].cmplt(b.low[1])).any();
        is_before(self, other) | is_before(other, self)
    }

    /// The first and the last fraction of the time at which the two overlap.
    #[inline]
    pub(crate) fn meeting(&self, other: &Self) -> Option<[f64; 2]> {
        if self.stays_apart(other) {
            return None;
        }
        let mut first = 0.0_f64;
        let mut last = 1.0_f64;
        for (a, b) in [(self, other), (other, self)] {
            let at_start = (a.high[0] - b.low[0]).to_array();
            let at_end = (a.high[1] - b.low[1]).to_array();
            for (start, end) in at_start.into_iter().zip(at_end) {
                if start < 0.0 {
                    first = first.max(start / (start - end));
                } else if end < 0.0 {
                    last = last.min(start / (start - end));
                }
            }
        }
        (first <= last).then_some([first, last])
    }
}

struct Node {
    bounds: MovingBox,
    /// The range of the leaves under it.
    start: u32,
    end: u32,
    /// Its second child. The first is the next node.
    second: u32,
}

impl Node {
    fn count(&self) -> usize {
        (self.end - self.start) as usize
    }

    fn is_bucket(&self) -> bool {
        self.count() <= BUCKET
    }
}

/// A tree that is built once from all its leaves.
pub(crate) struct Tree<T> {
    nodes: Vec<Node>,
    leaves: Vec<(MovingBox, T)>,
}

/// A leaf's centre at both times, and its number.
type Centres = ([f64; 6], u32);

impl<T: Copy> Tree<T> {
    pub(crate) fn new(leaves: &[(MovingBox, T)]) -> Self {
        let centres = leaves.iter().zip(0..).map(|((bounds, _), number)| {
            let [start, end] = [0, 1].map(|time| bounds.low[time] + bounds.high[time]);
            ([start.x, start.y, start.z, end.x, end.y, end.z], number)
        });
        let mut tree = Self { nodes: Vec::new(), leaves: Vec::with_capacity(leaves.len()) };
        if !leaves.is_empty() {
            tree.add(&mut Vec::from_iter(centres), leaves);
        }
        tree
    }

    /// Adds a node over `centres`, which it halves where they are most spread out.
    fn add(&mut self, centres: &mut [Centres], leaves: &[(MovingBox, T)]) -> MovingBox {
        let node = self.nodes.len();
        let start = self.leaves.len() as u32;
        let mut bounds = leaves[centres[0].1 as usize].0;
        self.nodes.push(Node { bounds, start, end: start + centres.len() as u32, second: 0 });
        if centres.len() <= BUCKET {
            for (_, number) in centres {
                let leaf = leaves[*number as usize];
                bounds = bounds.merged(&leaf.0);
                self.leaves.push(leaf);
            }
        } else {
            let axis = widest_axis(centres);
            let middle = centres.len() / 2;
            centres.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]));
            let (lower, upper) = centres.split_at_mut(middle);
            bounds = self.add(lower, leaves);
            self.nodes[node].second = self.nodes.len() as u32;
            bounds = bounds.merged(&self.add(upper, leaves));
        }
        self.nodes[node].bounds = bounds;
        bounds
    }

    pub(crate) fn leaves(&self) -> &[(MovingBox, T)] {
        &self.leaves
    }

    fn under(&self, node: &Node) -> &[(MovingBox, T)] {
        &self.leaves[node.start as usize..node.end as usize]
    }

    /// Visits the leaves that `query` meets, while they go from the first of the `fractions` to the second.
    pub(crate) fn query(&self, query: &MovingBox, fractions: [f64; 2], visit: &mut impl FnMut(T)) {
        if !self.nodes.is_empty() {
            self.query_node(0, &|bounds| bounds.during(fractions).meeting(query).is_some(), visit);
        }
    }

    fn query_node(
        &self,
        at: usize,
        meets: &impl Fn(&MovingBox) -> bool,
        visit: &mut impl FnMut(T),
    ) {
        let node = &self.nodes[at];
        if !meets(&node.bounds) {
            return;
        }
        if node.is_bucket() {
            self.under(node).iter().filter(|leaf| meets(&leaf.0)).for_each(|leaf| visit(leaf.1));
        } else {
            self.query_node(at + 1, meets, visit);
            self.query_node(node.second as usize, meets, visit);
        }
    }

    /// Visits each two leaves of this tree that meet, until `visit` returns `false`. Returns how many it compared.
    pub(crate) fn pairs(&self, visit: impl FnMut(T, T) -> bool) -> usize {
        let mut search = PairSearch { trees: [self, self], visit, compared: 0, goes_on: true };
        for (at, node) in self.nodes.iter().enumerate() {
            if node.is_bucket() {
                let leaves = self.under(node);
                (1..leaves.len())
                    .for_each(|last| search.compare(&leaves[..last], &leaves[last..=last]));
            } else {
                search.descend(at + 1, node.second as usize);
            }
        }
        search.compared
    }

    /// Like [`pairs`](Self::pairs), for a leaf of this tree and one of `other`.
    pub(crate) fn pairs_with(&self, other: &Self, visit: impl FnMut(T, T) -> bool) -> usize {
        let mut search = PairSearch { trees: [self, other], visit, compared: 0, goes_on: true };
        if !self.nodes.is_empty() && !other.nodes.is_empty() {
            search.descend(0, 0);
        }
        search.compared
    }
}

fn widest_axis(centres: &[Centres]) -> usize {
    const SAMPLES: usize = 32;
    let mut low = [f64::MAX; 6];
    let mut high = [f64::MIN; 6];
    for (centre, _) in centres.iter().step_by(centres.len().div_ceil(SAMPLES) | 1) {
        for axis in 0..6 {
            low[axis] = low[axis].min(centre[axis]);
            high[axis] = high[axis].max(centre[axis]);
        }
    }
    (0..6).max_by(|&a, &b| (high[a] - low[a]).total_cmp(&(high[b] - low[b]))).unwrap_or(0)
}

struct PairSearch<'a, T, F> {
    trees: [&'a Tree<T>; 2],
    visit: F,
    compared: usize,
    goes_on: bool,
}

impl<T: Copy, F: FnMut(T, T) -> bool> PairSearch<'_, T, F> {
    fn descend(&mut self, at: usize, other_at: usize) {
        let [tree, other_tree] = self.trees;
        let node = &tree.nodes[at];
        let other = &other_tree.nodes[other_at];
        if !self.goes_on || node.bounds.stays_apart(&other.bounds) {
            return;
        }
        if node.is_bucket() && other.is_bucket() {
            self.compare(tree.under(node), other_tree.under(other));
        } else if node.count() >= other.count() {
            self.descend(at + 1, other_at);
            self.descend(node.second as usize, other_at);
        } else {
            self.descend(at, other_at + 1);
            self.descend(at, other.second as usize);
        }
    }

    fn compare(&mut self, leaves: &[(MovingBox, T)], others: &[(MovingBox, T)]) {
        self.compared += leaves.len() * others.len();
        for (bounds, leaf) in leaves {
            for (other_bounds, other) in others {
                if self.goes_on && bounds.meeting(other_bounds).is_some() {
                    self.goes_on = (self.visit)(*leaf, *other);
                }
            }
        }
    }
}
