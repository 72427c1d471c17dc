//! Streaming the chunks and regions of the voxel grid.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use farwater_core::sim::{ArchiveReader, ArchiveView, Clock, Events, Notice, Report, Workers};
use farwater_core::stream::{
    DirtyKeys, DueJobs, LoadLimits, LoadState, Streamed, Streamer, StreamingSources,
};
use farwater_core::{Error, profile};

use super::interest::{Interest, InterestBox};
use super::{Volume, VolumeChanged};
use crate::voxel::cache::{ALL_FACES, ChunkCache};
use crate::voxel::load::LoadedPiece;
use crate::voxel::settings::Settings;
use crate::voxel::view::made;
use crate::voxel::{Piece, Scale, VoxelGrid};

/// Pieces in one job.
const BATCH: usize = 8;

/// A resource with the pieces that are wanted, queued or being loaded. It is a cache: all of it
/// follows from the state.
#[derive(Resource, Default)]
pub(super) struct Backlog {
    interest: Interest,
    streamer: Streamer<Piece, (Scale, u32)>,
    jobs: DueJobs<Vec<LoadedPiece>>,
}

pub(super) fn is_late(world: &World) -> bool {
    world.resource::<Backlog>().jobs.is_late(world)
}

/// Starts the jobs that load `pieces` by the tick `due`.
fn start_jobs(
    jobs: &mut DueJobs<Vec<LoadedPiece>>,
    due: u64,
    pieces: &[Piece],
    cache: &ChunkCache,
    archive: ArchiveView,
    workers: &Workers,
) {
    for batch in pieces.chunks(BATCH).map(<[_]>::to_vec) {
        let builder = cache.builder().clone();
        let snapshot = archive.snapshot();
        let job = workers.start(move || {
            let _zone = profile::zone(profile::Work::Job, "generate voxels");
            batch.into_iter().map(|piece| LoadedPiece::new(piece, &builder, &snapshot)).collect()
        });
        jobs.add(due, job);
    }
}

pub(super) fn start_over(
    mut cache: If<ResMut<ChunkCache>>,
    mut backlog: ResMut<Backlog>,
    volume: Res<Volume>,
    archive: ArchiveReader,
    workers: Res<Workers>,
) {
    backlog.interest = Interest::default();
    backlog.jobs = DueJobs::default();
    backlog.streamer.start_over();
    cache.refresh(volume.iter(), archive.view());
    let missing =
        Vec::from_iter(volume.0.loads().filter(|(_, piece)| cache.get(**piece).is_none()));
    for loads in missing.chunk_by(|a, b| a.0 == b.0) {
        let due = loads[0].0;
        let pieces = Vec::from_iter(loads.iter().map(|(_, piece)| **piece));
        start_jobs(&mut backlog.jobs, due, &pieces, &cache, archive.view(), &workers);
    }
}

/// What a tick of streaming reads and writes, beside the volume and the backlog.
#[derive(SystemParam)]
pub(super) struct Resources<'w, 's> {
    settings: If<Res<'w, Settings>>,
    grid: If<Res<'w, VoxelGrid>>,
    cache: If<ResMut<'w, ChunkCache>>,
    sources: StreamingSources<'w, 's>,
    clock: Res<'w, Clock>,
    archive: ArchiveReader<'w>,
    events: ResMut<'w, Events<VolumeChanged>>,
    report: ResMut<'w, Report>,
}

/// The voxels as the [`Streamer`] sees them during one tick.
struct VoxelTick<'a, 'w, 's> {
    resources: Resources<'w, 's>,
    interest: &'a mut Interest,
    /// The pieces that begin to load.
    begun: Vec<Piece>,
}

impl Resources<'_, '_> {
    fn warn(&mut self, warning: std::fmt::Arguments) {
        self.report.notice(Notice::Warning(format!("tick {}: {warning}", self.clock.tick())));
    }
}

impl Streamed for VoxelTick<'_, '_, '_> {
    type Key = Piece;
    /// Chunks come before regions, and then the nearest by the square of its distance.
    type Urgency = (Scale, u32);

    fn limits(&self) -> LoadLimits {
        let settings = &self.resources.settings;
        LoadLimits::new(
            settings.load_ticks.into(),
            settings.max_concurrent_loads,
            settings.max_loaded,
        )
    }

    fn follow_sources(&mut self, dirty: &mut DirtyKeys<Piece>) -> Result<(), Error> {
        let Resources { settings, grid, sources, .. } = &self.resources;
        let mut boxes = Vec::new();
        for (position, observer) in sources.iter() {
            let cell = grid.cell_at(position);
            boxes.extend([Scale::Chunk, Scale::Region].map(|scale| InterestBox {
                scale,
                middle: grid.numbers(scale, cell),
                radii: settings.radii(&observer, scale),
            }));
        }
        let mut changed = Vec::new();
        self.interest.update(boxes, grid, &mut changed)?;
        dirty.has_moved = !changed.is_empty();
        dirty.gained.extend(&changed);
        dirty.lost.extend(changed);
        Ok(())
    }

    fn urgency(&self, piece: Piece) -> Option<(Scale, u32)> {
        self.interest.urgency(piece).map(|away| (piece.scale, away))
    }

    fn keeps(&self, piece: Piece) -> bool {
        self.interest.keeps(piece)
    }

    fn finish_load(&mut self, piece: Piece) -> bool {
        let failure = self.resources.cache.get(piece).and_then(|cells| made(cells).err());
        if let Some(error) = &failure {
            self.resources.warn(format_args!("the {piece} failed: {error}"));
        }
        failure.is_none()
    }

    fn changed(&mut self, piece: Piece, state: LoadState) {
        let Resources { cache, events, .. } = &mut self.resources;
        match state {
            LoadState::Loading => self.begun.push(piece),
            LoadState::Active | LoadState::Unloading => cache.note(piece, ALL_FACES),
            LoadState::Unloaded => cache.release(piece),
            _ => {}
        }
        events.emit(VolumeChanged { scale: piece.scale, at: piece.at, state });
    }

    fn reached_limit(&mut self) {
        let limit = self.resources.settings.max_loaded;
        self.resources.warn(format_args!(
            "the limit of {limit} voxel chunks and regions is reached; others wait until some are no longer kept"
        ));
    }
}

pub(super) fn stream_voxels(
    mut resources: Resources,
    mut volume: ResMut<Volume>,
    mut backlog: ResMut<Backlog>,
    workers: Res<Workers>,
) -> Result {
    let Backlog { interest, streamer, jobs } = &mut *backlog;
    let tick = resources.clock.tick();
    if volume.0.is_due(tick) {
        let (batches, stalls) = jobs.finish(tick);
        for loaded in batches.into_iter().flatten() {
            resources.cache.finish_load(loaded, resources.archive.view());
        }
        resources.report.add("stalls", stalls);
        resources.report.peak("peak loaded voxel bytes", resources.cache.bytes() as u64);
    }
    let mut content = VoxelTick { resources, interest, begun: Vec::new() };
    streamer.tick(tick, volume.reborrow().map_unchanged(|volume| &mut volume.0), &mut content)?;

    let due = tick.saturating_add(content.limits().load_ticks);
    let VoxelTick { mut resources, mut begun, .. } = content;
    if !begun.is_empty() {
        resources.report.add("voxel loads", begun.len() as u64);
        let archive = resources.archive.view();
        begun.retain(|piece| !resources.cache.load_from_cache(*piece, archive));
        start_jobs(jobs, due, &begun, &resources.cache, archive, &workers);
    }
    profile::plot("loaded voxel pieces", volume.active());
    profile::plot("voxel queue", streamer.queued());
    Ok(())
}
