//! Floating origins.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{CachedPoses, Frames, LocalFrame, Parent, RootPosition};
use crate::error::not_negative;
use crate::math::{Distance, Fixed, Position, Shift, Square};
use crate::sim::{ById, Events, Game, Id, Ids, Phase, Refusal, Report, Sent, Trace};

/// The component `origin`: a point that follows its entity in jumps, to measure f32 values from.
///
/// A rebase changes this component and nothing else, so it costs the same in any world and
/// cannot change what happens in it.
#[derive(Component, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Position)]
#[non_exhaustive]
pub struct Origin {
    /// The origin jumps to its entity when that is more than this far away. The default is 5000.
    pub threshold: Fixed,
    /// Whether it jumps by itself.
    pub enabled: bool,
    /// The entity in whose axes it is measured, in place of the root's. If that goes, or is in
    /// another space, this becomes the root of the entity's own space.
    pub frame: Option<Id>,
    /// Where the origin is.
    pub offset: Position,
    /// How many times it has jumped.
    pub rebases: u64,
    /// The length of its latest jump.
    pub last_distance: Distance,
    /// The furthest that the entity has been from it.
    pub max_distance: Distance,
}

impl Default for Origin {
    fn default() -> Self {
        Self::new(5000)
    }
}

impl Origin {
    /// An origin at zero that jumps at `threshold`.
    pub fn new(threshold: impl Into<Fixed>) -> Self {
        Self {
            threshold: threshold.into(),
            enabled: true,
            frame: None,
            offset: Position::ZERO,
            rebases: 0,
            last_distance: Distance::ZERO,
            max_distance: Distance::ZERO,
        }
    }

    /// The frame that measures from this origin.
    pub fn local_frame(&self) -> LocalFrame {
        LocalFrame::new(self.offset).within(self.frame)
    }

    fn jump(&mut self, entity: Id, to: Position) -> Rebased {
        let shift = to - self.offset;
        self.offset = to;
        self.rebases = self.rebases.saturating_add(1);
        self.last_distance = shift.length();
        self.max_distance = self.max_distance.max(self.last_distance);
        Rebased { entity, shift, offset: to }
    }
}

/// The event `rebased`: an origin jumped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rebased {
    /// Whose origin.
    pub entity: Id,
    /// The new offset less the old. Subtract it from local values to keep them in place.
    pub shift: Shift,
    /// The new offset.
    pub offset: Position,
}

/// The command `rebase`: the origin jumps to its entity now.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rebase {
    /// Whose origin.
    pub entity: Id,
}

impl Rebase {
    /// Rebases the origin of `entity`.
    pub fn new(entity: Id) -> Self {
        Self { entity }
    }
}

/// The command `reset_origin`: the offset and the statistics return to zero.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ResetOrigin {
    /// Whose origin.
    pub entity: Id,
}

impl ResetOrigin {
    /// Resets the origin of `entity`.
    pub fn new(entity: Id) -> Self {
        Self { entity }
    }
}

/// A [listener](crate::sim::Simulation::listen) that calls `callback` with the shift and the
/// new offset whenever the origin of `entity` has moved, by a rebase, a reset or a restore.
///
/// The shifts always add up to the offset, so the first call may come at once.
pub fn on_rebase<F>(entity: Id, mut callback: F) -> impl FnMut(&World) + Send + 'static
where
    F: FnMut(Shift, Position) + Send + 'static,
{
    let mut told = Position::ZERO;
    move |world| {
        let origin = world.resource::<Ids>().entity(entity).and_then(|e| world.get::<Origin>(e));
        if let Some(&Origin { offset, .. }) = origin.filter(|origin| origin.offset != told) {
            callback(offset - told, offset);
            told = offset;
        }
    }
}

pub(super) fn feature(game: &mut Game) {
    game.component::<Origin>("origin").trace("origin.max_distance", Trace::Alongside);
    game.command("rebase", rebase).command("reset_origin", reset_origin);
    game.event::<Rebased>("rebased").system(Phase::Origins, follow_entities);
    game.on_start(|mut report: ResMut<Report>| report.add("rebases", 0));
    game.validate(|origin: &Origin, _| {
        not_negative(origin.threshold, "threshold")?;
        Ok(())
    });
}

fn rebase(
    In(sent): In<Sent<Rebase>>,
    mut origins: ById<(RootPosition, &mut Origin)>,
    mut events: ResMut<Events<Rebased>>,
    mut report: ResMut<Report>,
    frames: Frames,
) -> Result<(), Refusal> {
    let (position, mut origin) = origins.get_mut(sent.entity)?;
    let (position, frame) = position.get_or_own(origin.frame, &frames);
    origin.frame = frame;
    events.emit(origin.jump(sent.entity, position));
    report.add("rebases", 1);
    Ok(())
}

fn reset_origin(
    In(sent): In<Sent<ResetOrigin>>,
    mut origins: ById<&mut Origin>,
) -> Result<(), Refusal> {
    let mut origin = origins.get_mut(sent.entity)?;
    *origin =
        Origin { enabled: origin.enabled, frame: origin.frame, ..Origin::new(origin.threshold) };
    Ok(())
}

/// Query data for an origin and the position of the entity that it follows.
type OriginRow =
    (&'static Id, RootPosition, Ref<'static, Position>, Has<Parent>, &'static mut Origin);

fn follow_entities(
    mut origins: Query<OriginRow>,
    mut events: ResMut<Events<Rebased>>,
    mut report: ResMut<Report>,
    mut jumps: Local<Vec<Rebased>>,
    frames: Frames,
) {
    let frames = CachedPoses::new(&frames);
    for (&id, position, own, is_carried, mut origin) in &mut origins {
        if !(is_carried || own.is_changed() || origin.is_changed() || origin.frame.is_some()) {
            continue;
        }
        let (position, frame) = position.get_or_own(origin.frame, &frames);
        if origin.frame != frame {
            origin.frame = frame;
        }
        let away = (position - origin.offset).length_squared();
        if origin.enabled && away > Square::of(origin.threshold) {
            jumps.push(origin.jump(id, position));
        } else if away > origin.max_distance.squared() {
            origin.max_distance = away.root();
        }
    }
    if !jumps.is_empty() {
        report.add("rebases", jumps.len() as u64);
        jumps.sort_unstable_by_key(|jump| jump.entity);
        jumps.drain(..).for_each(|jump| events.emit(jump));
    }
}
