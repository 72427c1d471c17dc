//! The entities of a page.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use farwater::Error;
use farwater::bevy_ecs::world::EntityRef;
use farwater::glam::DVec3;
use farwater::look::{Facing, Floor, Look};
use farwater::math::{Position, Vector, Velocity};
use farwater::sim::{Id, Simulation, Trace};
use farwater::space::{Frame, Origin, Parent, Pose, Poses};
use farwater::tooling::{Inspect, StateWatch, own_state};
use xxhash_rust::xxh3::xxh3_64;

use super::notes::Notes;
use super::tracks::{Owner, Tracks, shortened};
use super::written;

/// The most entities that are shown at once.
const MOST: usize = 3000;
/// A sample of the others fills only so many places, to leave room for notable entities that come later.
const MOST_SAMPLED: usize = MOST * 2 / 3;

/// An entity that a page shows.
struct Shown {
    /// Its key is its name, so that two runs agree on who is who even if their ids do not.
    owner: Owner,
    /// Its look without the label and the facing, as it was last written.
    look: Option<Look>,
}

/// Chooses which entities a page shows, and writes what changes in them.
#[derive(Default)]
pub(super) struct ShownEntities {
    /// The name or id of an entity that is always shown.
    pub(super) pinned: Option<String>,
    shown: BTreeMap<Id, Shown>,
    keys: HashSet<String>,
    /// Those whose picture can change while their components do not: riders, and looks that read the world.
    dependent: BTreeSet<Id>,
    watch: StateWatch,
    /// The keys of the floors that have been written, by address. The `Arc` keeps that from being used again.
    floors: HashMap<usize, (Arc<Floor>, String)>,
    /// The most entities in any frame.
    peak_count: usize,
}

fn entity_of(simulation: &Simulation, id: Id) -> Option<EntityRef<'_>> {
    simulation.ids().entity(id).map(|entity| simulation.world().entity(entity))
}

/// The direction of a look in the axes of its entity's space, if that is not its entity's own x.
fn heading(look: &Look, entity: EntityRef, pose: Pose, simulation: &Simulation) -> Option<String> {
    let direction = match look.facing? {
        Facing::Towards(direction) => direction,
        _ => entity.get::<Velocity>()?.to_vector(),
    };
    let (local, _) = simulation.world().local_pose(*entity.get()?)?;
    let to_space = pose.rotation.to_dquat() * local.rotation.to_dquat().inverse();
    let DVec3 { x, y, z } =
        (to_space * DVec3::from(written::numbers(direction))).try_normalize()?;
    Some(format!("{x:.4},{y:.4},{z:.4}"))
}

impl ShownEntities {
    fn show(&mut self, id: Id, simulation: &Simulation) {
        if !self.shown.contains_key(&id) {
            let key = Some(simulation.ids().label(id)).filter(|name| !self.keys.contains(name));
            let key = key.unwrap_or_else(|| id.to_string());
            self.keys.insert(key.clone());
            self.shown.insert(id, Shown { owner: ("entity", key), look: None });
            self.watch.add(id);
        }
    }

    /// Entities that are already shown stay. Free places go to notable and named entities, and then to a sample.
    fn choose(&mut self, simulation: &Simulation) {
        let ids = simulation.ids();
        let count = ids.count();
        self.peak_count = self.peak_count.max(count);
        if let Some(id) = self.pinned.as_ref().and_then(|name| simulation.find(name)) {
            self.show(id, simulation);
        }
        if self.shown.len() >= count.min(MOST) {
            return;
        }
        let mut candidates = self.watch.arrivals(simulation);
        let wanted = if count <= MOST { count } else { MOST_SAMPLED / 2 };
        if self.shown.len() + candidates.len() < wanted {
            candidates = ids.all();
        }
        let is_notable = |id: &Id| {
            let look = || Look::of(entity_of(simulation, *id)?, simulation.world()).ok();
            count <= MOST || ids.name(*id).is_some() || look().is_some_and(|look| look.is_notable)
        };
        let notable = Vec::from_iter(candidates.iter().copied().filter(is_notable).take(MOST));
        let sample = candidates.iter().step_by(candidates.len() / MOST_SAMPLED + 1);
        for (id, most) in
            notable.into_iter().map(|id| (id, MOST)).chain(sample.map(|id| (*id, MOST_SAMPLED)))
        {
            if self.shown.len() < most {
                self.show(id, simulation);
            }
        }
    }

    pub(super) fn read(
        &mut self,
        simulation: &Simulation,
        tracks: &mut Tracks,
        notes: &mut Notes,
    ) -> Result<(), Error> {
        for id in self.watch.take_gone(simulation) {
            self.dependent.remove(&id);
            if let Some(Shown { owner, .. }) = self.shown.remove(&id) {
                tracks.remove(&owner);
                self.keys.remove(&owner.1);
            }
        }
        self.choose(simulation);
        let changes = self.watch.take_changes(simulation);
        let mut stale = std::mem::take(&mut self.dependent);
        for (id, parts) in changes.entities {
            let owner = &self.shown[&id].owner;
            tracks.set(owner, "@id", Some(id.to_string()));
            tracks.set(owner, "@name", simulation.ids().name(id).map(str::to_owned));
            // The position of an entity in the root is its place.
            let is_carried = simulation.get::<Parent>(id).is_some();
            let position = parts.contains(&"parent").then_some("position");
            for part in parts.into_iter().chain(position).filter(|part| *part != "name") {
                let value = if part != "position" || is_carried {
                    simulation.read(id, part)?
                } else {
                    None
                };
                tracks.set(owner, part, value.map(|value| shortened(value.to_string())));
            }
            stale.insert(id);
        }
        for id in stale {
            self.draw(id, simulation, tracks, notes);
        }
        let world = ("world", String::new());
        for part in
            changes.resources.into_iter().filter(|it| simulation.trace(it, None) != Trace::Never)
        {
            tracks.set(&world, part, Some(shortened(simulation.read_world(part)?.to_string())));
        }
        tracks.set(&world, "entities", Some(simulation.ids().count().to_string()));
        if self.peak_count > MOST {
            let count = self.peak_count;
            notes.set("entities", format!(
                "Of up to {count} entities, at most {MOST} are shown: the notable, the named, and a sample."
            ));
        }
        Ok(())
    }

    /// Writes where an entity is and how it looks.
    fn draw(&mut self, id: Id, simulation: &Simulation, tracks: &mut Tracks, notes: &mut Notes) {
        let Some(entity) = entity_of(simulation, id) else { return };
        let world = simulation.world();
        if entity.contains::<Parent>() || Look::reads_world(entity, world) {
            self.dependent.insert(id);
        }
        let look = Look::of(entity, world)
            .inspect_err(|error| notes.set("look", format!("In {id}, {error}.")));
        let mut look = look.unwrap_or_default();
        let pose = world.root_pose(id);
        let is_frame = entity.contains::<Frame>();
        let space = world.space_of(id);
        let space = space
            .map(|id| self.shown.get(&id).map_or_else(|| id.to_string(), |it| it.owner.1.clone()));
        let pivot = is_frame.then(|| world.pose_in(id, Some(id))).flatten();
        let origin = entity.get::<Origin>().filter(|origin| origin.frame.is_none());
        let owner = &self.shown[&id].owner;
        let mut set = |part, text| tracks.set(owner, part, text);
        set("@place", pose.map(|pose| written::place(pose.position)));
        set("@turn", pose.and_then(|pose| written::quaternion(pose.rotation.to_dquat(), is_frame)));
        set("@heading", pose.and_then(|pose| heading(&look, entity, pose, simulation)));
        set("@space", space);
        set("@pivot", pivot.map(|pose| written::place(pose.position)));
        set(
            "@origin",
            origin.map(|it| format!("{},{}", written::place(it.offset), it.threshold.to_bits())),
        );
        set("@label", look.label.take().map(shortened));
        look.facing = None;
        if self.shown[&id].look.as_ref() == Some(&look) {
            return;
        }
        let floor = look.floor.as_ref().and_then(|floor| self.write_floor(floor, tracks, notes));
        // With no look to say what it is, it goes by the first of the game's own components that it has.
        let has = |part: &&&str| simulation.read(id, part).is_ok_and(|value| value.is_some());
        let kind = look.kind.or_else(|| own_state(simulation).iter().find(has).copied());
        if let Some(shown) = self.shown.get_mut(&id) {
            let text = written::look(&look, kind.unwrap_or("entity"), floor.as_deref());
            tracks.set(&shown.owner, "@look", Some(text));
            shown.look = Some(look);
        }
    }

    /// Writes the picture of a floor, and returns its key. Equal floors share one.
    fn write_floor(
        &mut self,
        floor: &Arc<Floor>,
        tracks: &mut Tracks,
        notes: &mut Notes,
    ) -> Option<String> {
        let Floor { corner, columns, cells } = &**floor;
        if cells.is_empty()
            || cells.len() > written::MOST_CELLS
            || !cells.len().is_multiple_of(*columns)
        {
            let most = written::MOST_CELLS;
            notes.set(
                "floor",
                format!("A floor is left out: one has whole rows, and at most {most} cells."),
            );
            return None;
        }
        if self.floors.len() > MOST {
            self.floors.clear();
        }
        let (_, key) = self.floors.entry(Arc::as_ptr(floor).addr()).or_insert_with(|| {
            let edges = Vector::new(*columns as i64, (cells.len() / columns) as i64, 0);
            let bounds = written::cuboid(Position::ZERO.saturating_add(*corner), edges);
            let text = written::picture(&bounds, *columns, cells.iter().map(|cell| (*cell, "")));
            let owner = ("floor", format!("{:x}", xxh3_64(text.as_bytes())));
            tracks.set(&owner, "picture", Some(text));
            (floor.clone(), owner.1)
        });
        Some(key.clone())
    }
}
