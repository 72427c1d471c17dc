//! Routes between frames, each composed into one f64 transform.

use bevy_ecs::world::World;
use glam::{DMat3, DQuat, DVec3};

use crate::math::{Fixed, Position, Rotation};
use crate::sim::Id;
use crate::space::frames::Route;
use crate::space::{CachedPoses, LocalFrame};

/// The matrix serves positions within this many steps (1.3e8 units) of the anchor along each axis. Its
/// rounding there stays below 0.2 millionths of a unit.
const REACH: i128 = 1 << 59;

/// The columns of a matrix with four rows, each of which fills a vector register.
type Columns = [[f64; 4]; 4];

/// The columns, each times its weight, summed in a fixed order.
#[inline(always)]
fn combine(columns: &Columns, weights: [f64; 4]) -> [f64; 4] {
    let mut sum = [0.0; 4];
    for lane in 0..4 {
        sum[lane] = columns[3][lane] * weights[3]
            + columns[0][lane] * weights[0]
            + columns[1][lane] * weights[1]
            + columns[2][lane] * weights[2];
    }
    sum
}

/// One frame's route to the frame that is drawn in, as the matrices that its entities are multiplied by.
///
/// A position enters as its exact offset from an *anchor* that moves with the world, so the result does
/// not depend on the distance from zero.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct ComposedRoute {
    /// The anchor, less [`REACH`] on each axis.
    corner: [i128; 3],
    /// Not zero if the matrix serves no position at all. As a word, it joins the test of the reach.
    unusable: u64,
    /// Takes an offset from the anchor, in steps, to a translation.
    translation: Columns,
    /// Takes the bits of a rotation to a quaternion.
    rotation: Columns,
}

impl ComposedRoute {
    /// For a frame without a route.
    const NONE: Self =
        Self { corner: [0; 3], unusable: 1, translation: [[0.0; 4]; 4], rotation: [[0.0; 4]; 4] };

    fn new(route: &Route, frame: LocalFrame) -> Self {
        let rotation = route.carry_rotation(Rotation::IDENTITY);
        let unit = Rotation::IDENTITY.to_bits()[3] as f64;
        let column = |part: usize| {
            let basis = DQuat::from_array(std::array::from_fn(|at| f64::from(at == part) / unit));
            frame.turn_wide_rotation(rotation.to_dquat() * basis).to_array()
        };
        let mut composed = Self { rotation: [0, 1, 2, 3].map(column), ..Self::NONE };
        // With this margin, an offset cannot wrap round the range to seem short.
        let has_margin =
            |at: &Position| at.to_bits().iter().all(|at| at.abs() < i128::MAX - 2 * REACH);
        if let Some(anchor) = route.anchor(frame.origin()).filter(has_margin)
            && let Some(image) = route.carry_position(anchor)
        {
            let DMat3 { x_axis, y_axis, z_axis } =
                rotation.matrix().to_f64() * Fixed::STEP.to_f64();
            let columns = [x_axis, y_axis, z_axis, (image - frame.origin()).to_f64()];
            composed.translation =
                columns.map(|column| frame.turn_wide(column).extend(0.0).to_array());
            composed.corner = anchor.to_bits().map(|at| at - REACH);
            composed.unusable = 0;
        }
        composed
    }

    /// The translation of `position`, unless that is beyond the matrix's reach.
    #[inline(always)]
    pub(super) fn translation(&self, position: &Position) -> Option<DVec3> {
        let x = position.x.to_bits().wrapping_sub(self.corner[0]);
        let y = position.y.to_bits().wrapping_sub(self.corner[1]);
        let z = position.z.to_bits().wrapping_sub(self.corner[2]);
        let any_bits = (x | y | z) as u128;
        if (any_bits >> 64) as u64 | (any_bits as u64 / (2 * REACH as u64)) | self.unusable != 0 {
            return None;
        }
        let offset = |steps: i128| (steps as i64 - REACH as i64) as f64;
        let [x, y, z, _] = combine(&self.translation, [offset(x), offset(y), offset(z), 1.0]);
        Some(DVec3::new(x, y, z))
    }

    #[inline(always)]
    pub(super) fn rotation(&self, rotation: &Rotation) -> DQuat {
        let [x, y, z, w] = rotation.to_bits();
        DQuat::from_array(combine(&self.rotation, [x as f64, y as f64, z as f64, w as f64]))
    }
}

/// The routes from some frames to the frame that is drawn in, by their [slots](super::FrameSlots).
#[derive(Default)]
pub(in crate::space) struct ComposedRoutes {
    pub(in crate::space) frame: LocalFrame,
    pub(super) composed: Vec<ComposedRoute>,
    /// Each frame with its exact route, which is `None` for one in another space.
    exact: Vec<(Option<Id>, Option<Route>)>,
}

/// Which routes an [update](ComposedRoutes::update) has left as they were.
pub(in crate::space) struct Unchanged {
    pub(in crate::space) root: bool,
    /// Those of all frames.
    pub(in crate::space) frames: bool,
}

impl ComposedRoutes {
    /// Works out the route from each of `frames` again. Every frame on the way is read only once.
    pub(in crate::space) fn update(
        &mut self,
        world: &World,
        frame: LocalFrame,
        frames: &[Option<Id>],
    ) -> Unchanged {
        let poses = CachedPoses::new(world);
        let is_same_frame = std::mem::replace(&mut self.frame, frame) == frame;
        let mut unchanged = Unchanged { root: is_same_frame, frames: is_same_frame };
        self.composed.resize(frames.len(), ComposedRoute::NONE);
        self.exact.resize_with(frames.len(), || (None, None));
        for (slot, from) in frames.iter().enumerate() {
            let exact = (*from, poses.find_route(*from, frame.carrier()));
            if is_same_frame && exact == self.exact[slot] {
                continue;
            }
            unchanged.root &= from.is_some();
            unchanged.frames &= from.is_none();
            self.composed[slot] =
                exact.1.as_ref().map_or(ComposedRoute::NONE, |it| ComposedRoute::new(it, frame));
            self.exact[slot] = exact;
        }
        unchanged
    }

    /// The translation of `position` by the exact route. `None` if there is none, or it leads out of range.
    #[cold]
    #[inline(never)]
    pub(super) fn exact_translation(&self, slot: usize, position: &Position) -> Option<DVec3> {
        let position = self.exact[slot].1.as_ref()?.carry_position(*position)?;
        Some(self.frame.turn_wide((position - self.frame.origin()).to_f64()))
    }

    /// Whether `position` is at most `range` from `centre`, by the exact route.
    pub(in crate::space) fn is_within(
        &self,
        slot: u32,
        position: Position,
        centre: Position,
        range: Fixed,
    ) -> bool {
        let carried =
            self.exact[slot as usize].1.as_ref().and_then(|route| route.carry_position(position));
        carried.is_some_and(|carried| carried.is_within(centre, range))
    }
}
