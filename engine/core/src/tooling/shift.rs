//! Moving a whole world, and what is sent to it, far from where it was.

use ethnum::I256;

use super::access::EVENT;
use crate::Error;
use crate::format::Value;
use crate::math::{Fixed, Position, Vector};
use crate::net::PlayerSettings;
use crate::sim::{Id, Order, Saved, Simulation};
use crate::space::{CellSizes, Parent, PositionFrames, ShiftHooks};

/// 1e24, in steps of 2⁻³².
const DISTANCE: i128 = 1_000_000_000_000_000_000_000_000 << 32;

/// The offset by which the check `shift` moves a world, to show that nothing depends on the distance from
/// zero.
#[derive(Clone, Copy)]
pub(super) struct WorldShift(Vector);

impl WorldShift {
    /// About 1e24 along each axis, in whole units, cells of the index and
    /// [grains](crate::sim::Game::shift_grain).
    pub(super) fn for_world(simulation: &Simulation) -> Result<Self, Error> {
        let world = simulation.world();
        let grains = world.get_resource::<ShiftHooks>().into_iter().flat_map(|hooks| &hooks.grains);
        let grains = grains.filter_map(|grain| grain(world));
        let cells = world.get_resource::<CellSizes>().into_iter().flat_map(|sizes| sizes.0.clone());
        let common_multiple = |grain: I256, size: Fixed| {
            let a = I256::from(crate::math::gcd(grain.as_u128(), size.to_bits().unsigned_abs()));
            (grain / a * size.to_bits()).min(I256::new(DISTANCE) + 1)
        };
        let grain = grains.chain(cells).fold(I256::ONE << 32_u32, common_multiple);
        let length = Fixed::from_bits_unchecked((I256::new(DISTANCE) / grain * grain).as_i128());
        if length == Fixed::ZERO {
            return Err(Error::input("the grids of this world line up less often than every 1e24"));
        }
        Ok(Self(Vector { x: length, y: -length, z: length }))
    }

    pub(super) fn back(self) -> Self {
        Self(-self.0)
    }

    /// `None` if the result is out of range.
    pub(super) fn position(self, position: Position) -> Option<Position> {
        position.checked_add(self.0)
    }

    /// Moves the whole world. Generated content moves too, so a game that reads it sees the same.
    pub(super) fn apply(self, simulation: &mut Simulation) -> Result<(), Error> {
        let world = simulation.world_mut();
        let moves = world.get_resource::<ShiftHooks>().map(|hooks| hooks.moves.clone());
        for move_by in moves.unwrap_or_default() {
            move_by(world, self.0)?;
        }
        self.players(simulation)?;
        simulation.edit_data(&|value| self.value(value))?;
        let mut state = simulation.dump(|name| !name.starts_with(EVENT))?;
        self.state(&mut state, simulation)?;
        simulation.load(&state.to_save()?)
    }

    fn players(self, simulation: &mut Simulation) -> Result<(), Error> {
        let Some(mut players) = simulation.world().get_resource::<PlayerSettings>().cloned() else {
            return Ok(());
        };
        let table = players.move_by(self.0);
        let mut spawn = Order::new("spawn", std::mem::take(table));
        self.order(&mut spawn, simulation)?;
        *table = spawn.value;
        simulation.world_mut().insert_resource(players);
        Ok(())
    }

    /// Moves the positions in `state`, which is a dump of `simulation`.
    pub(super) fn state(self, state: &mut Saved, simulation: &Simulation) -> Result<(), Error> {
        for part in &mut state.parts {
            for (id, value) in &mut part.rows {
                if !is_local(&part.name, value, has_parent(*id, simulation), simulation) {
                    self.value(value)?;
                }
            }
        }
        Ok(())
    }

    fn value(self, value: &mut Value) -> Result<(), Error> {
        value.move_positions(self.0).ok_or_else(out_of_range)
    }

    pub(super) fn order(self, order: &mut Order, simulation: &Simulation) -> Result<(), Error> {
        let world = simulation.world();
        let frames = world.get_resource::<PositionFrames>();
        if frames.is_some_and(|frames| frames.is_command_local(&order.name, &order.value, world)) {
            return Ok(());
        }
        let entity = order.value.get("entity").and_then(|entity| match entity {
            Value::Text(name) => simulation.find(name),
            other => other.decode().ok(),
        });
        // A part that is new starts from its default, whose positions have not been moved.
        let is_spawn = order.name == "spawn";
        let is_new =
            |part: &str| is_spawn || entity.is_some_and(|id| simulation.read(id, part) == Ok(None));
        let is_carried = order.value.get("parent").is_some()
            || entity.is_some_and(|id| has_parent(id, simulation));
        // The frame may be in what is written, or in the fields that a `set` leaves as they are.
        let is_local = |part: &str, written: &Value| {
            let current = entity.and_then(|id| simulation.read(id, part).ok().flatten());
            let mut values = current.iter().chain([written]);
            values.any(|value| is_local(part, value, is_carried, simulation))
        };
        match &mut order.value {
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

    /// Moves the positions in `written`. Text does not say which lists are positions, but `typed` does.
    /// With `fill`, positions that were left to their defaults are moved as well.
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
                    if fill && moved != *typed {
                        fields.push((key.clone(), moved));
                    }
                    Ok(())
                })
            }
            _ => Ok(()),
        }
    }
}

fn has_parent(entity: Id, simulation: &Simulation) -> bool {
    simulation.get::<Parent>(entity).is_some()
}

/// Whether a part's positions are in a frame, and so move with it.
fn is_local(part: &str, value: &Value, has_parent: bool, simulation: &Simulation) -> bool {
    let frames = simulation.world().get_resource::<PositionFrames>();
    frames.is_some_and(|frames| frames.is_local(part, value, has_parent))
}

fn out_of_range() -> Error {
    Error::input("a position is too near the end of the range to move")
}
