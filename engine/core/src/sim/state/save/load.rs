//! From a save to a world.
//!
//! Every value is read once before the world is touched, so that a refusal changes nothing. The
//! entities then get their components a group at a time, which keeps the memory near the world's.

use std::any::Any;
use std::collections::BTreeSet;

use bevy_ecs::archetype::ArchetypeId;
use bevy_ecs::prelude::*;
use foldhash::{HashMap, HashSet};

use super::read::{Group, Save, StoredPart};
use super::shared_name;
use crate::Error;
use crate::format::columns::MAX_ROWS;
use crate::sim::state::archive::{ARCHIVE, Blobs};
use crate::sim::state::column::{Column, Part, Stored};
use crate::sim::state::column_snapshot::{ColumnSnapshot, Rows};
use crate::sim::state::registry::Registry;
use crate::sim::state::restore::despawn_others;
use crate::sim::{CompatibilityKeys, Ids, Kind, Name, Simulation, StructuralChanges, Workers};

/// Groups are decoded on the workers, this many at a time.
const GROUPS_AT_ONCE: usize = 16;
/// The values of this many groups are kept from their first reading. Others are read twice.
const GROUPS_KEPT: usize = 64;

/// The values of each part of a group, in the order of [`Plan::parts`].
type Values = Vec<Box<dyn ColumnSnapshot>>;

/// A group of saved entities, with each stored part matched to the index of its registered component.
struct Plan<'a> {
    group: &'a Group<'a>,
    /// Last registered first, as in a restore: a hook may write to components that were registered before
    /// its own, and writing those afterwards undoes that.
    parts: Vec<(usize, &'a StoredPart<'a>)>,
}

/// The parts that the game still has, each with its number among the names `registered`.
fn match_parts<'a>(
    parts: impl IntoIterator<Item = &'a StoredPart<'a>>,
    kind: Kind,
    registered: &[&str],
    registry: &Registry,
) -> Result<Vec<(usize, &'a StoredPart<'a>)>, Error> {
    let mut matched = Vec::new();
    for part in parts {
        let name = registry.stored_name(kind, part.name)?;
        let number = registered.iter().position(|known| Some(*known) == name);
        if matched.iter().any(|(known, _)| Some(*known) == number) {
            return Err(Error::input("the save has this twice").under(part.name));
        }
        if let Some(number) = number {
            matched.push((number, part));
        }
    }
    matched.sort_by_key(|(number, _)| std::cmp::Reverse(*number));
    Ok(matched)
}

fn decode(stored: &StoredPart, part: &Part) -> Result<Box<dyn ColumnSnapshot>, Error> {
    let column = Stored::Column { bytes: stored.column, rows: stored.len() };
    part.load(column, stored.version).map_err(|error| error.under(stored.name))
}

impl<'a> Plan<'a> {
    fn all(save: &'a Save<'a>, registry: &Registry) -> Result<Vec<Self>, Error> {
        let names = Vec::from_iter(registry.components().iter().map(|column| column.name));
        let plan = |group: &'a Group<'a>| {
            Ok(Self { group, parts: match_parts(&group.parts, Kind::Component, &names, registry)? })
        };
        save.groups.iter().map(plan).collect()
    }

    fn part(&self, number: usize) -> Option<&StoredPart<'a>> {
        self.parts.iter().find(|(known, _)| *known == number).map(|(_, part)| *part)
    }

    fn entities(&self, world: &World) -> Vec<Entity> {
        let ids = world.resource::<Ids>();
        self.group.ids().map(|id| ids.entity(id).unwrap_or(Entity::PLACEHOLDER)).collect()
    }
}

fn decode_all(plans: &[Plan], columns: &[Column], workers: &Workers) -> Result<Vec<Values>, Error> {
    let decoded = workers.map(plans.len() * MAX_ROWS, plans.iter(), |plan| {
        plan.parts.iter().map(|(number, stored)| decode(stored, &columns[*number].part)).collect()
    });
    decoded.into_iter().collect()
}

/// Reads every value, and returns those of the first groups.
fn check_values(
    plans: &[Plan],
    columns: &[Column],
    workers: &Workers,
) -> Result<Vec<Values>, Error> {
    let mut kept = Vec::new();
    let mut names = HashSet::<Box<str>>::default();
    for batch in plans.chunks(GROUPS_AT_ONCE) {
        let decoded = decode_all(batch, columns, workers)?;
        let parts = decoded.iter().flatten().map(|values| &**values as &dyn Any);
        let mut given =
            parts.filter_map(<dyn Any>::downcast_ref::<Rows<Name>>).flat_map(|it| &it.0);
        if !given.all(|name| names.insert(name.as_str().into())) {
            return Err(shared_name());
        }
        if kept.len() < GROUPS_KEPT {
            kept.extend(decoded);
        }
    }
    Ok(kept)
}

/// Puts a save's entities into a world.
struct Loader<'a> {
    plans: &'a [Plan<'a>],
    columns: &'a [Column],
    /// For each component, those that it requires, unless the save says that some went without.
    required: Vec<Vec<usize>>,
    /// For each component, whether a hook or an observer may want to see it inserted.
    is_hooked: Vec<bool>,
}

impl<'a> Loader<'a> {
    fn new(save: &Save, plans: &'a [Plan<'a>], registry: &'a Registry, world: &World) -> Self {
        let now = |name: &str| registry.stored_name(Kind::Component, name).ok().flatten();
        let lacking = BTreeSet::from_iter(save.lacking.iter().map(|pair| pair.map(now)));
        let columns = registry.components();
        let required_by = |column: &Column| {
            let is_required = |other: &Column| {
                column.requires(other, world)
                    && !lacking.contains(&[Some(column.name), Some(other.name)])
            };
            (0..columns.len()).filter(|number| is_required(&columns[*number])).collect()
        };
        let required = columns.iter().map(required_by).collect();
        let is_hooked = columns.iter().map(|column| column.is_hooked(world)).collect();
        Self { plans, columns, required, is_hooked }
    }

    /// The rows and components that the save lacks, and that have become required since.
    fn gained(&self, plan: &Plan) -> BTreeSet<(usize, usize)> {
        let mut gained = BTreeSet::new();
        for (number, stored) in &plan.parts {
            for &required in &self.required[*number] {
                let held = plan.part(required);
                if held.is_some_and(|held| held.len() == plan.group.len()) {
                    continue;
                }
                let held = Vec::from_iter(held.into_iter().flat_map(StoredPart::rows));
                let lacking = stored.rows().filter(|row| held.binary_search(row).is_err());
                gained.extend(lacking.map(|row| (row, required)));
            }
        }
        gained
    }

    fn write(&self, kept: Vec<Values>, world: &mut World) -> Result<(), Error> {
        let workers = world.resource::<Workers>().clone();
        let (first, later) = self.plans.split_at(kept.len());
        self.write_groups(first, kept, world);
        for batch in later.chunks(GROUPS_AT_ONCE) {
            self.write_groups(batch, decode_all(batch, self.columns, &workers)?, world);
        }
        if self.plans.len() > 1 {
            self.undo_hooks(world)?;
        }
        world.flush();
        let mut registered = HashMap::default();
        self.plans.iter().for_each(|plan| self.prune(plan, &mut registered, world));
        Ok(())
    }

    fn write_groups(&self, plans: &[Plan], values: Vec<Values>, world: &mut World) {
        for (plan, values) in plans.iter().zip(values) {
            let entities = plan.entities(world);
            // Bevy gives a required component its starting value only where there is none.
            let gained = self.gained(plan);
            for &(row, number) in &gained {
                if let Ok(mut entity) = world.get_entity_mut(entities[row]) {
                    entity.remove_by_id(self.columns[number].component);
                }
            }
            for ((number, stored), values) in plan.parts.iter().zip(values) {
                let holders = stored.holders(&entities);
                if gained.is_empty() && !self.is_hooked[*number] {
                    values.assign(&holders, world);
                } else {
                    values.insert(&holders, world);
                }
            }
        }
    }

    /// A hook may write to a component that was registered before its own, in a group that is
    /// done. Those components are written again, each in all groups before the next.
    fn undo_hooks(&self, world: &mut World) -> Result<(), Error> {
        let stored = self.plans.iter().flat_map(|plan| &plan.parts).map(|(number, _)| *number);
        let last_hooked = stored.filter(|number| self.columns[*number].has_insert_hook()).max();
        for number in (0..last_hooked.unwrap_or(0)).rev() {
            for plan in self.plans {
                let Some(stored) = plan.part(number) else { continue };
                let entities = plan.entities(world);
                let values = decode(stored, &self.columns[number].part)?;
                values.insert(&stored.holders(&entities), world);
            }
        }
        Ok(())
    }

    /// Removes the registered components that the save does not give. `registered` remembers
    /// which of them each archetype has.
    fn prune(
        &self,
        plan: &Plan,
        registered: &mut HashMap<ArchetypeId, Vec<usize>>,
        world: &mut World,
    ) {
        let mut counts = vec![0; plan.group.len()];
        let (full, partial): (Vec<_>, Vec<_>) =
            plan.parts.iter().map(|(_, stored)| *stored).partition(|it| it.len() == counts.len());
        counts.fill(full.len());
        partial.iter().flat_map(|stored| stored.rows()).for_each(|row| counts[row] += 1);
        let mut allowed = None;
        for (row, entity) in plan.entities(world).into_iter().enumerate() {
            let Ok(at) = world.entities().get_spawned(entity) else { continue };
            let present = registered.entry(at.archetype_id).or_insert_with(|| {
                let archetype = &world.archetypes()[at.archetype_id];
                let is_present =
                    |number: &usize| archetype.contains(self.columns[*number].component);
                (0..self.columns.len()).filter(is_present).collect()
            });
            if present.len() == counts[row] {
                continue;
            }
            let allowed: &BTreeSet<_> = allowed.get_or_insert_with(|| {
                let parts = plan.parts.iter();
                let held = parts.flat_map(|(number, it)| it.rows().map(|row| (row, *number)));
                held.chain(self.gained(plan)).collect()
            });
            for number in present.iter().filter(|number| !allowed.contains(&(row, **number))) {
                world.entity_mut(entity).remove_by_id(self.columns[*number].component);
            }
        }
    }
}

/// The value of each registered resource. One that the save lacks has its default.
fn decode_resources(save: &Save, registry: &Registry) -> Result<Values, Error> {
    let names = Vec::from_iter(registry.resources.iter().map(|resource| resource.name));
    // A resource at its default holds nothing to lose, so a game without it may open the save.
    let is_needed = |part: &&StoredPart| {
        !save.is_at_default(part.name) || registry.stored_name(Kind::Resource, part.name).is_ok()
    };
    let stored =
        match_parts(save.resources.iter().filter(is_needed), Kind::Resource, &names, registry)?;
    let values = registry.resources.iter().enumerate().map(|(number, resource)| {
        let part = &resource.part;
        match stored.iter().find(|(known, _)| *known == number && resource.name != ARCHIVE) {
            Some((_, stored)) => decode(stored, part),
            None => part.load(Stored::Values(Vec::new()), part.history.version),
        }
    });
    values.collect()
}

impl Simulation {
    /// Loads `save` with another archive than its own.
    pub(crate) fn load_with(&mut self, save: &Save, archive: Blobs) -> Result<(), Error> {
        let registry = self.registry.clone();
        let plans = Plan::all(save, &registry)?;
        self.check_clock(&save.clock()?)?;
        self.world.resource::<CompatibilityKeys>().check("save", save.stamps.iter().copied())?;
        let resources = decode_resources(save, &registry)?;
        let kept = check_values(&plans, registry.components(), self.world.resource())?;

        self.abandon_tick();
        let world = &mut self.world;
        world.resource_mut::<StructuralChanges>().is_rebuilding = true;
        let absent = despawn_others(world, &Vec::from_iter(save.ids()));
        let written = StructuralChanges::in_bulk(world, |world| {
            world.spawn_batch(absent);
            Loader::new(save, &plans, &registry, world).write(kept, world)
        });
        world.resource_mut::<StructuralChanges>().is_rebuilding = false;
        resources.iter().for_each(|resource| resource.write(&[], world));
        world.insert_resource(archive);
        // A fault here is left from the failed tick that is being undone.
        drop(registry.audit(world));
        // Only a migration that gives two answers for one value fails on its second reading.
        written.inspect_err(|error| self.fail(error.clone()))?;
        self.resume()
    }

    /// Whether the component or resource `name` has the same values in this world as in `save`, once
    /// migrated.
    #[cfg(feature = "recording")]
    pub(crate) fn agrees_with(&self, save: &Save, name: &str) -> Result<bool, Error> {
        let is_same = |a: Result<_, Error>, b: Result<_, Error>| Ok(crate::sim::is_same(&a?, &b?));
        let registry = &self.registry;
        if let Some(number) = registry.resources.iter().position(|it| it.name == name) {
            let saved = decode_resources(save, registry)?[number].value(0);
            return is_same(saved, (registry.resources[number].read)(&self.world));
        }
        let Some(number) = registry.components().iter().position(|it| it.name == name) else {
            return Ok(true);
        };
        let column = &registry.components()[number];
        let mut unmatched = (column.part.holders)(&self.world).len();
        for plan in Plan::all(save, registry)? {
            let Some(stored) = plan.part(number) else { continue };
            let values = decode(stored, &column.part)?;
            let entities = plan.entities(&self.world);
            for (index, row) in stored.rows().enumerate() {
                let here = self.world.get_entity(entities[row]).ok().and_then(column.read);
                if !here.map_or(Ok(false), |here| is_same(values.value(index), here))? {
                    return Ok(false);
                }
                unmatched -= 1;
            }
        }
        Ok(unmatched == 0)
    }
}
