//! Deciding which sectors load, and preparing their entities on workers.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;

use super::interest::Interest;
use super::record::{self, Record};
use super::strays::PreparedStrays;
use super::transfer::{Arrival, Stored, Transfers};
use super::{SectorChanged, SectorContents, SectorCoord, SectorGrid, Sectors};
use crate::format::Value;
use crate::math::Position;
use crate::sim::{ArchiveReader, Clock, Events, Notice, ReadAhead, Report, Workers};
use crate::space::EntityUnpacker;
use crate::stream::{
    DirtyKeys, DueJobs, LoadLimits, LoadState, Streamed, Streamer, StreamingSources,
};
use crate::{Error, profile};

/// What a worker has prepared for one sector.
struct Prepared {
    contents: SectorContents,
    stored: ReadAhead<Stored>,
    strays: PreparedStrays,
}

/// A cache with what is wanted, waiting or being prepared.
#[derive(Resource, Default)]
pub(super) struct Backlog {
    streamer: Streamer<SectorCoord, i128>,
    interest: Interest,
    jobs: DueJobs<Prepared>,
}

pub(super) fn is_late(world: &World) -> bool {
    world.resource::<Backlog>().jobs.is_late(world)
}

pub(super) fn start_over(mut backlog: ResMut<Backlog>, mut transfers: ResMut<Transfers>) {
    *backlog = Backlog::default();
    *transfers = Transfers::default();
}

/// The unpacker of the world, which never changes.
struct Unpacker(EntityUnpacker);

impl FromWorld for Unpacker {
    fn from_world(world: &mut World) -> Self {
        Self(EntityUnpacker::of(world))
    }
}

#[derive(SystemParam)]
pub(super) struct Resources<'w, 's> {
    sources: StreamingSources<'w, 's>,
    grid: Res<'w, SectorGrid>,
    clock: Res<'w, Clock>,
    workers: Res<'w, Workers>,
    archive: ArchiveReader<'w>,
    unpacker: Local<'s, Unpacker>,
    transfers: ResMut<'w, Transfers>,
    events: ResMut<'w, Events<SectorChanged>>,
    report: ResMut<'w, Report>,
}

fn decode(
    stored: Option<Value>,
    corner: Position,
    unpacker: &EntityUnpacker,
) -> Result<Stored, Error> {
    let Record { changed, put_away } = Record::decode(stored)?;
    let put_away = put_away.iter().map(|packed| unpacker.unpack(packed, corner));
    Ok(Stored { changed, put_away: put_away.collect::<Result<_, _>>()? })
}

impl Resources<'_, '_> {
    /// The work of loading the sector `at`, for any thread.
    fn preparation(&self, at: SectorCoord) -> impl FnOnce() -> Prepared + Send + use<> {
        // Only a sector that is in range begins to load.
        let corner = self.grid.corner(at).unwrap_or_default();
        let mut contents = SectorContents::new(at, corner, self.grid.size, self.clock.seed());
        let generators = self.grid.generators.clone();
        let archive = self.archive.view().snapshot();
        let unpacker = self.unpacker.0.clone();
        move || {
            let _zone = profile::zone(profile::Work::Job, "generate sector");
            generators.fill(&mut contents);
            let stored = archive.read(&record::key(at), |stored| decode(stored, corner, &unpacker));
            let strays = PreparedStrays::read(&archive, at, corner, &unpacker);
            Prepared { contents, stored, strays }
        }
    }

    fn arrival(&self, Prepared { contents, stored, strays }: Prepared) -> Result<Arrival, Error> {
        let archive = self.archive.view();
        let read_again = || {
            decode(archive.value(&record::key(contents.at()))?, contents.corner(), &self.unpacker.0)
        };
        let stored = stored.take(archive).unwrap_or_else(read_again)?;
        Ok(Arrival { contents, stored, strays: strays.take(archive, &self.unpacker.0)? })
    }
}

/// The sectors as the streamer sees them during one tick.
struct SectorTick<'a, 'w, 's> {
    resources: Resources<'w, 's>,
    interest: &'a mut Interest,
    jobs: &'a mut DueJobs<Prepared>,
    /// What the workers have prepared for this tick.
    prepared: BTreeMap<SectorCoord, Prepared>,
}

impl Streamed for SectorTick<'_, '_, '_> {
    type Key = SectorCoord;
    type Urgency = i128;

    fn limits(&self) -> LoadLimits {
        self.resources.grid.limits
    }

    fn follow_sources(&mut self, dirty: &mut DirtyKeys<SectorCoord>) -> Result<(), Error> {
        let Resources { sources, grid, .. } = &self.resources;
        let centres = sources.observers_in_root().map(|position| grid.sector_at(position));
        self.interest.follow(centres.collect(), grid, dirty);
        Ok(())
    }

    fn urgency(&self, at: SectorCoord) -> Option<i128> {
        self.interest.urgency(at, &self.resources.grid)
    }

    fn keeps(&self, at: SectorCoord) -> bool {
        self.interest.keeps(at)
    }

    fn finish_load(&mut self, at: SectorCoord) -> bool {
        let resources = &mut self.resources;
        // A load that a restore has brought back has no job.
        let prepared = self.prepared.remove(&at).unwrap_or_else(|| resources.preparation(at)());
        match resources.arrival(prepared) {
            Ok(arrival) => _ = resources.transfers.arriving.insert(at, arrival),
            Err(error) => resources
                .report
                .notice(Notice::Warning(format!("the sector {at:?} failed to load: {error}"))),
        }
        resources.transfers.arriving.contains_key(&at)
    }

    fn changed(&mut self, at: SectorCoord, state: LoadState) {
        let resources = &mut self.resources;
        if state == LoadState::Loading {
            let due = resources.clock.tick().saturating_add(resources.grid.limits.load_ticks);
            self.jobs.add(due, resources.workers.start(resources.preparation(at)));
        }
        resources.events.emit(SectorChanged { at, state });
    }

    fn reached_limit(&mut self) {
        let warning =
            "`sectors.max_loaded` is reached, so some sectors that are wanted do not load";
        self.resources.report.notice(Notice::Warning(warning.to_owned()));
    }
}

pub(super) fn stream_sectors(
    mut resources: Resources,
    sectors: ResMut<Sectors>,
    mut backlog: ResMut<Backlog>,
) -> Result {
    let Backlog { streamer, interest, jobs } = &mut *backlog;
    let tick = resources.clock.tick();
    let (prepared, stalls) = jobs.finish(tick);
    resources.report.add("stalls", stalls);
    let prepared =
        prepared.into_iter().map(|prepared| (prepared.contents.at(), prepared)).collect();
    let mut content = SectorTick { resources, interest, jobs, prepared };
    Ok(streamer.tick(
        tick,
        sectors.map_unchanged(|sectors| &mut sectors.lifecycle),
        &mut content,
    )?)
}
