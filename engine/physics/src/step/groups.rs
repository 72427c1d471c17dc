//! Groups the bodies that must be solved together, and gives each group the island that had most of it.

use std::cmp::Reverse;
use std::sync::Arc;

use farwater_core::Error;

use super::activity::Activity;
use crate::island::{Contents, Island};
use crate::scene::{Link, Scene, Slot, Solid};
use crate::terrain::Terrain;

/// Testing every pair of a large pile costs a tenth of solving it. So its members that are in contact stay together
/// untested, except on one tick in this many.
const SPLIT_EVERY: u64 = 16;
const LEAST_LARGE_ISLAND: usize = 8;

/// Dynamic bodies that may touch, with the other solids that they may touch. Each list is in the order of its ids.
pub(super) struct Group {
    pub(super) members: Vec<Slot>,
    pub(super) obstacles: Vec<Link>,
    pub(super) island: Arc<Island>,
}

pub(super) fn contents<'a>(
    members: &[Slot],
    obstacles: &'a [Link],
    scene: &'a Scene,
) -> Contents<'a> {
    Contents {
        members: members.iter().map(|slot| &scene[*slot]).collect(),
        obstacles: obstacles.iter().map(|link| scene.solid(link)).collect(),
    }
}

/// Where a body was before this tick.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// The first label of the search in which the next two fields were set.
    search: u64,
    /// The awake island that had it.
    island: u32,
    /// Whether it stays with the other such members of that island.
    is_bound: bool,
    /// The latest search in which all its neighbours were members of its group.
    inner_in: u64,
}

/// An awake island of the last tick.
struct Former {
    /// Its bound members, until a group takes them.
    bound: Vec<Slot>,
    /// Whether those are all that it had. No member that had only them as neighbours then needs a look at those.
    is_whole: bool,
}

/// Working space. It is kept between ticks so that no search has to clear a mark for every solid.
#[derive(Default)]
pub(crate) struct Grouping {
    marks: Vec<Mark>,
    /// For each slot, the label of the latest group that has had it. It is current if it is above `search`.
    /// Labels are even, and an obstacle has the next number.
    labels: Vec<u64>,
    /// The latest label that has been given out, and what it was when this search began.
    label: u64,
    search: u64,
    previous_search: u64,
    formers: Vec<Former>,
    links: Vec<Link>,
    /// It stands in until a group is given an island, and is copied when first solved.
    empty: Option<Arc<Island>>,
}

impl Grouping {
    /// The groups, in the order of their lowest ids.
    pub(super) fn find(
        &mut self,
        scene: &Scene,
        awake: &[Arc<Island>],
        activity: &Activity,
        terrain: Terrain,
        tick: u64,
    ) -> Result<Vec<Group>, Error> {
        self.marks.resize(scene.slots(), Mark::default());
        self.labels.resize(scene.slots(), 0);
        // A search that has failed may have left some.
        self.links.clear();
        self.label += 2;
        self.previous_search = std::mem::replace(&mut self.search, self.label);
        let mut seeds = self.mark_members(scene, awake, tick);
        let has_other_links = scene.links_beyond_neighbours(terrain);
        let linked = if has_other_links { &scene.changed } else { scene.broad_phase.paired() };
        for slot in scene.changed.intersection(linked) {
            match scene.get(slot) {
                Some(solid) if solid.is_dynamic() => seeds.push(slot),
                Some(_) => {
                    let is_dynamic = |other| scene.get(other).is_some_and(Solid::is_dynamic);
                    scene.neighbour_links(slot, is_dynamic, &mut self.links);
                    scene.joint_links(slot, is_dynamic, &mut self.links);
                    seeds.extend(self.links.drain(..).filter_map(|link| link.slot()));
                }
                None => {}
            }
        }
        let mut groups = Vec::new();
        for seed in seeds {
            if self.labels[seed] <= self.search && !activity.is_asleep(seed) {
                groups.extend(self.grow(seed, scene, activity, terrain)?);
            }
        }
        groups.sort_unstable_by_key(|group: &Group| scene[group.members[0]].id);
        Ok(groups)
    }

    /// Notes which island each body was in, and returns those bodies.
    fn mark_members(&mut self, scene: &Scene, awake: &[Arc<Island>], tick: u64) -> Vec<Slot> {
        let mut members = Vec::new();
        self.formers.clear();
        for (island, number) in awake.iter().zip(0..) {
            // Islands take their turns on different ticks.
            let is_its_turn =
                tick.wrapping_add(island.key().to_bits() as u64).is_multiple_of(SPLIT_EVERY);
            let is_tested = is_its_turn || island.members().len() < LEAST_LARGE_ISLAND;
            let mut bound = Vec::new();
            for (place, id) in island.members().enumerate() {
                let Some(slot) = scene.slot_of(id).filter(|it| scene[*it].is_dynamic()) else {
                    continue;
                };
                let is_bound = !is_tested && island.still_holds(place, &scene[slot]);
                self.marks[slot] =
                    Mark { search: self.search, island: number, is_bound, ..self.marks[slot] };
                bound.extend(is_bound.then_some(slot));
                members.push(slot);
            }
            self.formers.push(Former { is_whole: bound.len() == island.members().len(), bound });
        }
        members
    }

    /// The group of a dynamic body, unless it can touch nothing.
    fn grow(
        &mut self,
        seed: Slot,
        scene: &Scene,
        activity: &Activity,
        terrain: Terrain,
    ) -> Result<Option<Group>, Error> {
        self.label += 2;
        let Self { marks, labels, label, search, previous_search, formers, links, empty } = self;
        labels[seed] = *label;
        let mut others = Vec::new();
        let mut obstacles = Vec::new();
        let mut next = Some(seed);
        for place in 0.. {
            let Some(slot) = next else { break };
            let mark = marks[slot];
            let mut is_inner = false;
            if mark.search == *search && mark.is_bound {
                let former = &mut formers[mark.island as usize];
                links.extend(former.bound.drain(..).map(Link::Slot));
                add_links(links, labels, *label, scene, &mut others, &mut obstacles);
                is_inner = former.is_whole
                    && mark.inner_in == *previous_search
                    && !scene.broad_phase.relinked.contains(slot);
            }
            let is_wanted =
                |other: Slot| labels[other] & !1 != *label && !activity.is_asleep(other);
            if !is_inner {
                scene.neighbour_links(slot, is_wanted, links);
                is_inner = scene
                    .broad_phase
                    .neighbours(slot, |other| labels[other] != *label)
                    .next()
                    .is_none();
            }
            if is_inner {
                marks[slot].inner_in = *search;
            }
            scene.joint_links(slot, is_wanted, links);
            scene.links_beyond_scene(slot, terrain, links)?;
            add_links(links, labels, *label, scene, &mut others, &mut obstacles);
            next = others.get(place).copied();
        }
        if others.is_empty() && obstacles.is_empty() {
            return Ok(None);
        }
        let mut members = others;
        members.insert(0, seed);
        members.sort_by_key(|slot| scene[*slot].id);
        obstacles.sort_by_key(|link| scene.solid(link).id);
        obstacles.dedup_by_key(|link| scene.solid(link).id);
        Ok(Some(Group { members, obstacles, island: empty.get_or_insert_default().clone() }))
    }

    /// Gives each of the `awake` islands to the group that has most of it, unless that group has more of another.
    /// Returns those that are left.
    pub(super) fn hand_over(
        &self,
        awake: Vec<Arc<Island>>,
        groups: &mut [Group],
    ) -> Vec<Arc<Island>> {
        let mut claims = Vec::new();
        let mut homes = Vec::new();
        for (number, group) in groups.iter().enumerate() {
            let marks = group.members.iter().map(|slot| self.marks[*slot]);
            homes.clear();
            homes.extend(
                marks.filter(|mark| mark.search == self.search).map(|mark| mark.island as usize),
            );
            homes.sort_unstable();
            claims
                .extend(homes.chunk_by(usize::eq).map(|run| (Reverse(run.len()), number, run[0])));
        }
        claims.sort_unstable();
        let mut awake = Vec::from_iter(awake.into_iter().map(Some));
        let mut has_island = vec![false; groups.len()];
        for (_, group, island) in claims {
            if let Some(island) = awake[island].take_if(|_| !has_island[group]) {
                groups[group].island = island;
                has_island[group] = true;
            }
        }
        awake.into_iter().flatten().collect()
    }
}

/// Moves the `links` that are new to the group with this `label` to its members or its obstacles.
fn add_links(
    links: &mut Vec<Link>,
    labels: &mut [u64],
    label: u64,
    scene: &Scene,
    members: &mut Vec<Slot>,
    obstacles: &mut Vec<Link>,
) {
    for link in links.drain(..) {
        match link.slot() {
            Some(slot) if labels[slot] & !1 == label => {}
            Some(slot) if scene[slot].is_dynamic() => {
                labels[slot] = label;
                members.push(slot);
            }
            Some(slot) => {
                labels[slot] = label + 1;
                obstacles.push(link);
            }
            None => obstacles.push(link),
        }
    }
}
