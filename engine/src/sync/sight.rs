//! Who sees what.

use smallvec::SmallVec;

use super::feed::carrier_of;
use super::grid::{ALL_LEVELS, Ranked};
use super::table::Table;
use super::{Bulletin, Seen, ZoneUpdate};
use crate::math::Position;
use crate::sailing::{Actor, Level};
use crate::sim::{Id, Ids};
use crate::space::Poses;
use crate::stream::CameraOn;

/// Indexes, in order. Most decks hold few.
pub(super) type Indexes = SmallVec<[u32; 4]>;

/// What is seen in one world.
#[derive(Clone, Debug, Default)]
pub(super) struct Contents {
    pub(super) players: Indexes,
    pub(super) npcs: Indexes,
    pub(super) zones: Indexes,
}

/// All that one viewer sees.
#[derive(Clone, Debug, Default)]
pub(super) struct Sight {
    pub(super) camera: Option<Id>,
    pub(super) root: Contents,
    pub(super) entities: Indexes,
    pub(super) vessels: Indexes,
    /// For each of the vessels.
    pub(super) aboard: Vec<Contents>,
    pub(super) components: Indexes,
    pub(super) own_components: Indexes,
}

/// The index of a vessel, or `None` for the root.
type WorldIndex = Option<u32>;

struct Look<'a> {
    bulletin: &'a Bulletin<'a>,
    viewer: Id,
    /// The viewer, or what its camera is on.
    eye: Id,
    space: Option<Id>,
    /// In the root of that space.
    position: Position,
    /// The eye's level in its own world and in each that carries that. The last is the root.
    levels: SmallVec<[(WorldIndex, Level); 3]>,
    found: Vec<Ranked>,
}

impl Bulletin<'_> {
    /// A viewer that has gone, or has no position, sees only what it owns.
    pub(super) fn sight(&self, viewer: Id) -> Sight {
        let own_components = self.sheets.by_owner.get(&viewer).cloned().unwrap_or_default();
        let Some(mut look) = Look::new(self, viewer) else {
            return Sight { own_components, ..Sight::default() };
        };
        let vessels = look.vessels();
        let mut sight = Sight {
            camera: Some(look.eye).filter(|on| *on != viewer),
            root: look.contents(None),
            entities: look.pick(
                &self.tables.entities,
                (None, ALL_LEVELS),
                self.settings.most_entities,
                |_| true,
            ),
            aboard: vessels.iter().map(|index| look.contents(Some(*index))).collect(),
            vessels,
            components: Indexes::new(),
            own_components,
        };
        sight.components = self.sheets.in_view.gather(&sight);
        sight
    }
}

impl<'a> Look<'a> {
    fn new(bulletin: &'a Bulletin<'a>, viewer: Id) -> Option<Self> {
        let (world, tables) = (bulletin.world, bulletin.tables);
        let ids = world.get_resource::<Ids>()?;
        let eye = CameraOn::eye_of(world.entity(ids.entity(viewer)?), world)?;
        let own = tables
            .vessels
            .index_of(eye)
            .or_else(|| tables.vessels.index_of(carrier_of(world, eye)?));
        let level = world.get::<Actor>(ids.entity(eye)?).map(Actor::level);
        let level =
            level.or(own.map(|index| tables.berths[index as usize].main_level)).unwrap_or_default();
        let outer = |(vessel, _): &(WorldIndex, Level)| {
            vessel
                .map(|index| &tables.berths[index as usize])
                .map(|berth| (berth.world, berth.level))
        };
        let levels = std::iter::successors(Some((own, level)), outer).take(3).collect();
        let space = world.space_of(eye);
        let position = world.pose_in(eye, space)?.position;
        Some(Self { bulletin, viewer, eye, space, position, levels, found: Vec::with_capacity(64) })
    }

    /// Those underfoot, however far their pivots are, and then the nearest. A vessel that rides
    /// counts as just behind its carrier.
    fn vessels(&mut self) -> Indexes {
        let (tables, most) = (self.bulletin.tables, self.bulletin.settings.most_vessels as usize);
        let mut chosen = Indexes::from_iter(self.levels.iter().filter_map(|(vessel, _)| *vessel));
        let (underfoot, own_carrier) = (chosen.len(), chosen.last().copied());
        let is_other = |index| Some(index) != own_carrier;
        tables.vessels.grid.near(
            (self.space, ALL_LEVELS),
            self.position,
            most,
            is_other,
            &mut self.found,
        );
        let berth = |index: u32| &tables.berths[index as usize];
        self.found
            .sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| berth(a.1).id.cmp(&berth(b.1).id)));
        let carriers = own_carrier.into_iter().chain(self.found.drain(..).map(|(_, index)| index));
        for index in carriers
            .flat_map(|index| std::iter::once(index).chain(berth(index).riders.iter().copied()))
        {
            if chosen.len() >= most {
                break;
            } else if !chosen[..underfoot].contains(&index) {
                chosen.push(index);
            }
        }
        chosen.sort_unstable();
        chosen
    }

    /// The level that is seen of a world: none of a vessel that is on another level.
    fn level_in(&self, world: WorldIndex) -> Option<Level> {
        if let Some((_, level)) = self.levels.iter().find(|(known, _)| *known == world) {
            return Some(*level);
        }
        let berth = &self.bulletin.tables.berths[world? as usize];
        (self.level_in(berth.world)? == berth.level).then_some(berth.main_level)
    }

    fn contents(&mut self, world: WorldIndex) -> Contents {
        let (tables, settings, viewer) =
            (self.bulletin.tables, &self.bulletin.settings, self.viewer);
        let mut zones =
            self.pick(&tables.zones, (world, ALL_LEVELS), settings.most_zones, |_| true);
        let Some(level) = self.level_in(world) else {
            return Contents { zones, ..Contents::default() };
        };
        let is_for_viewer = |index| match tables.zones.get(index).what {
            ZoneUpdate::GroundItem(item) => item.owner.is_none_or(|owner| owner == viewer),
            _ => true,
        };
        let layer = (world, level.number());
        let on_level = self.pick(&tables.zones, layer, settings.most_zones, is_for_viewer);
        if !on_level.is_empty() {
            zones.extend(on_level);
            zones.sort_unstable();
        }
        let players = self.pick(&tables.players, layer, settings.most_actors, |_| true);
        Contents {
            players,
            npcs: self.pick(&tables.npcs, layer, settings.most_actors, |_| true),
            zones,
        }
    }

    #[inline]
    fn pick<T: Seen>(
        &mut self,
        table: &Table<T>,
        (world, layer): (WorldIndex, u8),
        most: u32,
        is_wanted: impl Fn(u32) -> bool,
    ) -> Indexes {
        let most = most as usize;
        match world {
            _ if table.grid.is_empty() => {}
            Some(index) => {
                let vessel = || Some(self.bulletin.tables.berths[index as usize].id);
                let eye =
                    || self.bulletin.world.pose_in(self.eye, vessel()).unwrap_or_default().position;
                table.grid.aboard((index, layer), most, eye, &mut self.found);
                self.found.retain(|(_, index)| is_wanted(*index));
            }
            None => table.grid.near(
                (self.space, layer),
                self.position,
                most,
                is_wanted,
                &mut self.found,
            ),
        }
        if self.found.is_empty() {
            return Indexes::new();
        } else if self.found.len() > most {
            table.keep_nearest(&mut self.found, most, self.eye);
        }
        let mut indexes = Indexes::from_iter(self.found.drain(..).map(|(_, index)| index));
        indexes.sort_unstable();
        indexes
    }
}
