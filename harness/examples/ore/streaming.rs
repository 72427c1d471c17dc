//! Loading the cells around observers, on the workers.

use std::collections::{BTreeMap, BTreeSet};

use farwater::Error;
use farwater::bevy_ecs::system::SystemParam;
use farwater::prelude::*;
use farwater::sim::{ArchiveReader, ArchiveView, Workers};
use farwater::stream::{
    DirtyKeys, DueJobs, Lifecycle, LoadLimits, LoadState, Streamed, Streamer, StreamingSources,
};
use serde::{Deserialize, Serialize};

use crate::field::{Cell, Field, generate, mined};

const LOAD_TICKS: u64 = 2;

/// The resource `ore_cells`: which cells are loaded. It is state.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
pub(crate) struct OreCells(pub(crate) Lifecycle<Cell>);

/// The event `ore_cell`.
#[derive(Clone, Serialize, Deserialize)]
struct CellChanged {
    cell: Cell,
    state: LoadState,
}

/// The tons left in each loaded cell. It follows from the generator and the archive.
#[derive(Resource, Default)]
pub(crate) struct Deposits(pub(crate) BTreeMap<Cell, u32>);

/// What is wanted, waiting or being generated. It follows from the state.
#[derive(Resource, Default)]
struct Backlog {
    streamer: Streamer<Cell, ()>,
    /// The cells that have an observer in them, and those above and below these.
    wanted: BTreeSet<Cell>,
    jobs: DueJobs<(Cell, u32)>,
}

#[derive(SystemParam)]
struct Resources<'w, 's> {
    sources: StreamingSources<'w, 's>,
    field: Res<'w, Field>,
    clock: Res<'w, Clock>,
    workers: Res<'w, Workers>,
    archive: ArchiveReader<'w>,
    deposits: ResMut<'w, Deposits>,
    events: ResMut<'w, Events<CellChanged>>,
}

/// The field as the streamer sees it during one tick.
struct OreTick<'a, 'w, 's> {
    resources: Resources<'w, 's>,
    wanted: &'a mut BTreeSet<Cell>,
    jobs: &'a mut DueJobs<(Cell, u32)>,
    /// What the workers have generated for this tick.
    generated: BTreeMap<Cell, u32>,
}

impl Streamed for OreTick<'_, '_, '_> {
    type Key = Cell;
    type Urgency = ();

    fn limits(&self) -> LoadLimits {
        LoadLimits::new(LOAD_TICKS, u64::MAX, 10_000)
    }

    fn follow_sources(&mut self, dirty: &mut DirtyKeys<Cell>) -> Result<(), Error> {
        let Resources { sources, field, .. } = &self.resources;
        let centres = sources.iter().map(|(position, _)| field.cell_at(position));
        let wanted =
            BTreeSet::from_iter(centres.flat_map(|[x, y, z]| [z - 1, z, z + 1].map(|z| [x, y, z])));
        dirty.gained.extend(wanted.difference(self.wanted));
        dirty.lost.extend(self.wanted.difference(&wanted));
        dirty.has_moved = wanted != *self.wanted;
        *self.wanted = wanted;
        Ok(())
    }

    fn urgency(&self, cell: Cell) -> Option<()> {
        self.keeps(cell).then_some(())
    }

    fn keeps(&self, cell: Cell) -> bool {
        self.wanted.contains(&cell)
    }

    fn finish_load(&mut self, cell: Cell) -> bool {
        let Resources { archive, clock, deposits, .. } = &mut self.resources;
        // A load that a restore has brought back has no job.
        let tons = self.generated.remove(&cell).unwrap_or_else(|| generate(clock.seed(), cell));
        let left = mined(archive.view(), cell).map(|mined| tons.saturating_sub(mined));
        left.map(|left| deposits.0.insert(cell, left)).is_ok()
    }

    fn changed(&mut self, cell: Cell, state: LoadState) {
        let Resources { clock, workers, deposits, events, .. } = &mut self.resources;
        if state == LoadState::Loading {
            let seed = clock.seed();
            self.jobs.add(
                clock.tick() + LOAD_TICKS,
                workers.start(move || (cell, generate(seed, cell))),
            );
        } else if state == LoadState::Unloading {
            deposits.0.remove(&cell);
        }
        events.emit(CellChanged { cell, state });
    }
}

fn stream_ore(
    resources: Resources,
    cells: ResMut<OreCells>,
    mut backlog: ResMut<Backlog>,
) -> Result {
    let Backlog { streamer, wanted, jobs } = &mut *backlog;
    let tick = resources.clock.tick();
    let generated = jobs.finish(tick).0.into_iter().collect();
    let mut content = OreTick { resources, wanted, jobs, generated };
    Ok(streamer.tick(tick, cells.map_unchanged(|cells| &mut cells.0), &mut content)?)
}

fn rebuild(
    cells: Res<OreCells>,
    clock: Res<Clock>,
    archive: ArchiveReader,
    mut deposits: ResMut<Deposits>,
    mut backlog: ResMut<Backlog>,
) -> Result {
    *backlog = Backlog::default();
    deposits.0.clear();
    for (&cell, _) in cells.0.iter().filter(|(_, state)| state.is_loaded()) {
        let left = generate(clock.seed(), cell).saturating_sub(mined(archive.view(), cell)?);
        deposits.0.insert(cell, left);
    }
    Ok(())
}

pub(crate) fn feature(game: &mut Game) {
    game.internal_resource::<OreCells>("ore_cells").event::<CellChanged>("ore_cell");
    game.cache::<Deposits>().cache::<Backlog>();
    game.system(Phase::Streaming, stream_ore).on_restore(rebuild);
    game.waits_while(|world| world.resource::<Backlog>().jobs.is_late(world));
    game.archive_cache(|world| {
        for cell in world.resource::<Deposits>().0.keys() {
            _ = mined(ArchiveView::of(world), *cell);
        }
    });
    let changes = |world: &World| {
        let events = world.resource::<Events<CellChanged>>().all().iter();
        events.map(|change| (change.cell, change.state)).collect()
    };
    game.streamed_kind("legal ore steps", |world| &world.resource::<OreCells>().0, changes);
}
