//! Moving a whole world, and what is sent to it, far from where it was.

use ethnum::I256;

use crate::Error;
use crate::format::Value;
use crate::math::{Fixed, Position, Vector};
use crate::sim::{EVENT, Id, Order, Saved, Simulation};
use crate::space::{CellSizes, Origin, Parent};
use crate::stream::{ChunkSettings, Chunks};
use crate::sync::Players;

/// 1e24, in steps of 2⁻³².
const DISTANCE: i128 = 1_000_000_000_000_000_000_000_000 << 32;

#[derive(Clone, Copy)]
pub(super) struct WorldShift(Vector);

impl WorldShift {
    /// About 1e24 along each axis, in whole units, chunks, tiles and cells.
    pub(super) fn for_world(simulation: &Simulation) -> Result<Self, Error> {
        let world = simulation.world();
        let chunks =
            world.get_resource::<ChunkSettings>().map(|chunks| [chunks.size(), chunks.tile_size()]);
        let cells = world.get_resource::<CellSizes>().into_iter().flat_map(|sizes| sizes.0.clone());
        let common_multiple = |grain: I256, size: Fixed| {
            let a = I256::from(crate::math::gcd(grain.as_u128(), size.to_bits().unsigned_abs()));
            (grain / a * size.to_bits()).min(I256::new(DISTANCE) + 1)
        };
        let grain =
            chunks.into_iter().flatten().chain(cells).fold(I256::ONE << 32_u32, common_multiple);
        let length = Fixed::from_bits_unchecked((I256::new(DISTANCE) / grain * grain).as_i128());
        if length == Fixed::ZERO {
            return Err(Error::input("chunks, tiles and cells line up less often than every 1e24"));
        }
        Ok(Self(Vector { x: length, y: -length, z: length }))
    }

    pub(super) fn back(self) -> Self {
        Self(-self.0)
    }

    /// The terrain, the voxels, the map and the tracks move too, so a game that reads them sees the same.
    pub(super) fn apply(self, simulation: &mut Simulation) -> Result<(), Error> {
        let world = simulation.world_mut();
        Chunks::move_by(world, self.0);
        crate::terrain::move_by(world, self.0);
        crate::voxel::move_by(world, self.0);
        crate::sailing::move_map_by(world, self.0);
        crate::replay::tracks::move_by(world, self.0).ok_or_else(out_of_range)?;
        self.players(simulation)?;
        simulation.edit_data(&|value| self.value(value))?;
        let mut state = simulation.dump(|name| !name.starts_with(EVENT))?;
        self.state(&mut state, simulation)?;
        simulation.load(&state.to_save()?)
    }

    fn players(self, simulation: &mut Simulation) -> Result<(), Error> {
        let Some(mut players) = simulation.world().get_resource::<Players>().cloned() else {
            return Ok(());
        };
        let table = players.move_by(self.0);
        let mut spawn = Order::new("spawn", std::mem::take(table));
        self.order(&mut spawn, simulation)?;
        *table = spawn.value;
        simulation.world_mut().insert_resource(players);
        Ok(())
    }

    /// `state` is a dump of `simulation`.
    pub(super) fn state(self, state: &mut Saved, simulation: &Simulation) -> Result<(), Error> {
        state.parts.iter_mut().try_for_each(|part| {
            let mut rows =
                part.rows.iter_mut().filter(|(id, _)| !is_local(&part.name, *id, simulation));
            rows.try_for_each(|(_, value)| self.value(value))
        })
    }

    fn value(self, value: &mut Value) -> Result<(), Error> {
        value.move_positions(self.0).ok_or_else(out_of_range)
    }

    pub(super) fn order(self, order: &mut Order, simulation: &Simulation) -> Result<(), Error> {
        let named = |key: &str| match order.value.get(key)? {
            Value::Text(name) => simulation.find(name),
            other => other.decode().ok(),
        };
        let parent_of = |id: Option<Id>| Some(simulation.get::<Parent>(id?)?.0);
        let entity = named("entity");
        // The frame that the positions of one of the engine's commands are in.
        let frame = match order.name.as_str() {
            _ if !simulation.is_built_in(&order.name) => None,
            "teleport" => parent_of(entity),
            "walk" => parent_of(named("actor")),
            "disembark" => parent_of(parent_of(named("actor"))),
            "sail_to" => parent_of(named("vessel")),
            "board" => named("vessel"),
            "set_loc" => named("parent"),
            _ => None,
        };
        // A part that is new starts from its default, whose positions have not been moved.
        let is_spawn = order.name == "spawn";
        let is_new =
            |part: &str| is_spawn || entity.is_some_and(|id| simulation.read(id, part) == Ok(None));
        let is_carried = order.value.get("parent").is_some()
            || entity.is_some_and(|id| is_local("position", id, simulation));
        let is_local = |part: &str, written: &Value| match part {
            "position" => is_carried,
            _ => {
                written.get("frame").is_some()
                    || entity.is_some_and(|id| is_local(part, id, simulation))
            }
        };
        match &mut order.value {
            _ if frame.is_some() => Ok(()),
            Value::Table(parts) if is_spawn || order.name == "set" => {
                let has = |part: &str| parts.iter().any(|(name, _)| name == part);
                let is_placed =
                    is_spawn || parts.iter().any(|(name, _)| simulation.requires(name, "position"));
                if is_placed && is_new("position") && !has("position") {
                    parts.push(("position".to_owned(), Value::of(&Position::ZERO)?));
                }
                let mut absolute =
                    parts.iter_mut().filter(|(name, written)| !is_local(name, written));
                absolute.try_for_each(|(name, written)| {
                    let typed = simulation.retype_part(name, written);
                    typed.map_or(Ok(()), |typed| self.written(written, &typed, is_new(name)))
                })
            }
            written => {
                let typed = simulation.retype_command(&order.name, written);
                typed.map_or(Ok(()), |typed| self.written(written, &typed, true))
            }
        }
    }

    /// Text does not say which lists are positions, but `typed` does. With `fill`, those that
    /// were left to their defaults are moved as well.
    fn written(self, written: &mut Value, typed: &Value, fill: bool) -> Result<(), Error> {
        match (written, typed) {
            (written, Value::Position(_)) => {
                written.clone_from(typed);
                self.value(written)
            }
            (Value::List(items), Value::List(typed)) => items
                .iter_mut()
                .zip(typed)
                .try_for_each(|(item, typed)| self.written(item, typed, fill)),
            (Value::Table(fields), Value::Map(typed)) => {
                fields.iter_mut().try_for_each(|(key, field)| {
                    let entry =
                        typed.iter().find(|(known, _)| known.to_string().trim_matches('"') == key);
                    entry.map_or(Ok(()), |(_, typed)| self.written(field, typed, fill))
                })
            }
            (Value::Map(entries), Value::Map(_)) => entries
                .iter_mut()
                .try_for_each(|(key, value)| self.value(key).and(self.value(value))),
            (Value::Table(fields), Value::Table(typed)) => {
                typed.iter().try_for_each(|(key, typed)| {
                    if let Some((_, field)) = fields.iter_mut().find(|(known, _)| known == key) {
                        return self.written(field, typed, fill);
                    }
                    let mut moved = typed.clone();
                    self.value(&mut moved)?;
                    fields.extend((fill && moved != *typed).then(|| (key.clone(), moved)));
                    Ok(())
                })
            }
            _ => Ok(()),
        }
    }
}

/// Whether a part's positions are in a frame, and so move with it.
fn is_local(part: &str, entity: Id, simulation: &Simulation) -> bool {
    match part {
        "position" => simulation.get::<Parent>(entity).is_some(),
        "origin" => simulation.get::<Origin>(entity).is_some_and(|origin| origin.frame.is_some()),
        _ => false,
    }
}

fn out_of_range() -> Error {
    Error::input("a position is too near the end of the range to move")
}
