//! Which area and which borders each observer is in.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use bevy_ecs::prelude::*;

use super::index::AreaIndex;
use super::prediction::{Observers, PredictedObserver};
use super::state::AreaName;
use super::{Area, Areas, Crossed};
use crate::math::Position;
use crate::sim::{Events, Id, Report};
use crate::space::Bounds;
use crate::stream::Observer;

/// Which area and which borders each observer is in on this tick.
#[derive(Default)]
pub(super) struct AreaMembership {
    /// The areas on either side of each border that holds an observer. A border is the strip between two
    /// neighbouring areas.
    pub(super) bordering: BTreeSet<AreaName>,
    /// Every observer. Those that load areas come first, in id order.
    placed: Vec<Placed>,
}

/// One observer, with the area that it is in and whether it is in a border.
struct Placed {
    id: Id,
    entity: Entity,
    position: Position,
    area: Option<AreaName>,
    in_border: bool,
}

impl AreaMembership {
    pub(super) fn of(
        world: &World,
        sources: &[PredictedObserver],
        observers: &mut QueryState<Observers>,
    ) -> Self {
        let areas = world.resource();
        let index = world.resource();
        let mut found = Self::default();
        for &PredictedObserver { observer, position, .. } in sources {
            let Some((id, entity)) = observer else { continue };
            let in_border = find_borders(areas, index, position, &mut found.bordering);
            let was_in = world.get::<Observer>(entity).and_then(|observer| observer.area.as_ref());
            let area = current_area(areas, index, position, was_in);
            found.placed.push(Placed { id, entity, position, area, in_border });
        }
        if found.placed.len() < observers.iter(world).len() {
            // Observers in another space are in no area.
            let is_placed = |id| found.placed.binary_search_by_key(id, |one| one.id).is_ok();
            let nowhere = |(&id, entity, _): (&Id, EntityRef, _)| Placed {
                id,
                entity: entity.id(),
                position: Position::ZERO,
                area: None,
                in_border: false,
            };
            let others = Vec::from_iter(
                observers.iter(world).filter(|(id, ..)| !is_placed(id)).map(nowhere),
            );
            found.placed.extend(others);
        }
        found
    }

    /// Updates each [`Observer`] and emits [`Crossed`]. Call it once the areas are as the tick leaves them.
    pub(super) fn announce(self, world: &mut World) {
        let mut stranded = 0;
        for Placed { id, entity, position, area, in_border } in self.placed {
            let is_loaded =
                area.as_ref().map(|name| world.resource::<Areas>().state(name).is_loaded());
            stranded += u64::from(is_loaded == Some(false));
            let Some(mut observer) = world.get_mut::<Observer>(entity) else { continue };
            if observer.in_border != in_border {
                observer.in_border = in_border;
            }
            if observer.area != area {
                let from = std::mem::replace(&mut observer.area, area.clone());
                if let (Some(to), Some(seamless)) = (area, is_loaded) {
                    let crossed = Crossed { entity: id, from, to, position, seamless };
                    world.resource_mut::<Events<Crossed>>().emit(crossed);
                }
            }
        }
        world.resource_mut::<Report>().add("ticks in unloaded areas", stranded);
    }
}

/// Adds the areas of the borders that `position` is in, and says whether there are any.
fn find_borders(
    areas: &Areas,
    index: &AreaIndex,
    position: Position,
    found: &mut BTreeSet<AreaName>,
) -> bool {
    let mut is_in_one = false;
    index.borders.visit(Bounds::between(position, position), |border| {
        if Bounds::is_in_border(border.boxes, border.overlap, position)
            && !border.names.iter().any(|name| areas.leaving.contains(name))
        {
            found.extend(border.names.clone());
            is_in_one = true;
        }
    });
    is_in_one
}

fn current_area(
    areas: &Areas,
    index: &AreaIndex,
    position: Position,
    was_in: Option<&AreaName>,
) -> Option<AreaName> {
    let holds = |area: &&Area| area.contains(position) && !areas.leaving.contains(&area.name);
    let mut best =
        was_in.and_then(|name| areas.defined.get(name)).map(|area| &**area).filter(holds);
    if best.is_none() {
        index.areas.visit(Bounds::between(position, position), |area| {
            let rivals = best.into_iter().chain(Some(&**area).filter(holds));
            best = rivals.min_by_key(|area| (Reverse(area.priority), &area.name));
        });
    }
    best.map(|area| area.name.clone())
}
