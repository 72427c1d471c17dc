//! Interest management: which vessels, actors and scenery each viewer sees.

use farwater_core::net::{IndexTable, Indexes, Ranked, Seen, Table, Viewer};
use farwater_core::sim::WorldById;
use farwater_core::space::Poses;
use smallvec::SmallVec;

use super::ZoneUpdate;
use super::map_locs::MapLocsInView;
use super::tables::{ALL_LEVELS, Tables, carrier_of, deck_group};
use crate::{Actor, Level};

/// What a viewer sees in one world, as indexes into the [`Tables`] and numbers of the map's locs.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) players: Indexes,
    pub(super) npcs: Indexes,
    pub(super) zones: Indexes,
    pub(super) map_locs: MapLocsInView,
}

/// All that one viewer sees: the contents of the root, the vessels in view, and the contents of each.
#[derive(Default)]
pub(super) struct InterestSet {
    pub(super) root: Contents,
    pub(super) vessels: Indexes,
    /// What is seen aboard each of `vessels`, in the same order.
    pub(super) aboard: Vec<Contents>,
}

/// The index of a vessel, or `None` for the root.
type WorldIndex = Option<u32>;

/// The search for one viewer's [`InterestSet`].
struct InterestQuery<'a> {
    tables: &'a Tables,
    viewer: &'a Viewer<'a>,
    /// The viewer's level in its own world, and then in each enclosing world. The last is the root.
    levels: SmallVec<[(WorldIndex, Level); 3]>,
    /// A reused buffer for the results of one grid search.
    found: Vec<Ranked>,
}

impl InterestSet {
    pub(super) fn of(viewer: &Viewer, tables: &Tables) -> Self {
        let mut query = InterestQuery::new(viewer, tables);
        let vessels = query.vessels();
        let aboard = vessels.iter().map(|index| query.contents(Some(*index))).collect();
        Self { root: query.contents(None), vessels, aboard }
    }
}

impl<'a> InterestQuery<'a> {
    fn new(viewer: &'a Viewer<'a>, tables: &'a Tables) -> Self {
        let Viewer { world, eye, .. } = *viewer;
        let own = tables
            .vessels
            .index_of(eye)
            .or_else(|| tables.vessels.index_of(carrier_of(world, eye)?));
        let level = world.find_component::<Actor>(eye).map(Actor::level);
        let level = level.or(own.map(|index| tables.nodes[index as usize].main_level));
        let outer = |(vessel, _): &(WorldIndex, Level)| {
            let node = &tables.nodes[(*vessel)? as usize];
            Some((node.carrier, node.level))
        };
        let levels =
            std::iter::successors(Some((own, level.unwrap_or_default())), outer).take(3).collect();
        Self { tables, viewer, levels, found: Vec::with_capacity(64) }
    }

    /// Chooses the vessels in view: first the ones that carry the viewer, however far their pivots are,
    /// and then the nearest. A vessel that rides on another ranks just behind its carrier.
    fn vessels(&mut self) -> Indexes {
        let tables = self.tables;
        let most = tables.settings.most_vessels as usize;
        let mut chosen = Indexes::from_iter(self.levels.iter().filter_map(|(vessel, _)| *vessel));
        let underfoot = chosen.len();
        let own_carrier = chosen.last().copied();
        let is_other = |index| Some(index) != own_carrier;
        tables.vessels.grid.near(
            (self.viewer.space, ALL_LEVELS),
            self.viewer.position,
            most,
            is_other,
            &mut self.found,
        );
        let node = |index: u32| &tables.nodes[index as usize];
        self.found
            .sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| node(a.1).id.cmp(&node(b.1).id)));
        let carriers = own_carrier.into_iter().chain(self.found.drain(..).map(|(_, index)| index));
        for index in carriers
            .flat_map(|index| std::iter::once(index).chain(node(index).riders.iter().copied()))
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

    /// The level of `world` that the viewer sees. `None` for a vessel that is on another level.
    fn level_in(&self, world: WorldIndex) -> Option<Level> {
        if let Some((_, level)) = self.levels.iter().find(|(known, _)| *known == world) {
            return Some(*level);
        }
        let node = &self.tables.nodes[world? as usize];
        (self.level_in(node.carrier)? == node.level).then_some(node.main_level)
    }

    fn contents(&mut self, world: WorldIndex) -> Contents {
        let Tables { settings, players, npcs, zones: all_zones, .. } = self.tables;
        let mut zones = self.pick(all_zones, (world, ALL_LEVELS), settings.most_zones, |_| true);
        let map_locs = self.map_locs(world);
        let Some(level) = self.level_in(world) else {
            return Contents { zones, map_locs, ..Contents::default() };
        };
        let viewer = self.viewer.id;
        let is_for_viewer = |index| match all_zones.get(index).what {
            ZoneUpdate::GroundItem(item) => item.owner.is_none_or(|owner| owner == viewer),
            _ => true,
        };
        let layer = (world, level.number());
        let on_level = self.pick(all_zones, layer, settings.most_zones, is_for_viewer);
        if !on_level.is_empty() {
            zones.extend(on_level);
            zones.sort_unstable();
        }
        Contents {
            players: self.pick(players, layer, settings.most_actors, |_| true),
            npcs: self.pick(npcs, layer, settings.most_actors, |_| true),
            zones,
            map_locs,
        }
    }

    /// The map's locs in view, on all levels of one world.
    fn map_locs(&self, index: WorldIndex) -> MapLocsInView {
        let Tables { settings, map_locs, nodes, .. } = self.tables;
        let Viewer { world, eye, space, position, .. } = *self.viewer;
        let most = settings.most_zones as usize;
        match index {
            Some(index) => {
                let vessel = nodes[index as usize].id;
                let eye_aboard = || world.pose_in(eye, Some(vessel)).unwrap_or_default().position;
                map_locs.aboard(world, vessel, most, eye_aboard)
            }
            None if space.is_none() => map_locs.in_root(world, position, settings.zones, most),
            // An independent frame has no map.
            None => MapLocsInView::default(),
        }
    }

    /// The nearest `most` things of one layer of one world.
    #[inline]
    fn pick<T: Seen>(
        &mut self,
        table: &Table<T>,
        (world, layer): (WorldIndex, u8),
        most: u32,
        is_wanted: impl Fn(u32) -> bool,
    ) -> Indexes {
        if table.grid.is_empty() {
            return Indexes::new();
        }
        let Viewer { eye, space, position, .. } = *self.viewer;
        let most = most as usize;
        if let Some(index) = world {
            let eye_aboard = || {
                let vessel = self.tables.nodes[index as usize].id;
                self.viewer.world.pose_in(eye, Some(vessel)).unwrap_or_default().position
            };
            table.grid.in_group(deck_group(index, layer), most, eye_aboard, &mut self.found);
            self.found.retain(|(_, index)| is_wanted(*index));
        } else {
            table.grid.near((space, layer), position, most, is_wanted, &mut self.found);
        }
        table.take_nearest(&mut self.found, most, eye)
    }
}
