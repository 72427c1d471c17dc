//! One tick of the volume: finish, decide, start.

use std::cmp::Reverse;
use std::sync::LazyLock;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;

use super::interest::{Cube, Interest};
use super::{Volume, VolumeChanged};
use crate::profile;
use crate::sim::{Blobs, Clock, Events, Files, Notice, Report, Workers};
use crate::stream::{LoadState, Lookouts};
use crate::voxel::held::{ALL_FACES, Held};
use crate::voxel::settings::Settings;
use crate::voxel::view::made;
use crate::voxel::{Piece, Scale, VoxelGrid};

/// Pieces in one job.
const BATCH: usize = 8;

/// All of it follows from the state.
#[derive(Resource, Default)]
pub(super) struct Backlog {
    interest: Interest,
    /// The wanted pieces that have not begun to load. The most urgent is last.
    queue: Vec<Piece>,
    jobs: crate::stream::DueJobs<()>,
    has_run: bool,
    has_warned: bool,
}

pub(super) fn is_late(world: &World) -> bool {
    world.resource::<Backlog>().jobs.is_late(world)
}

pub(super) fn start_over(
    (mut held, mut backlog): (If<ResMut<Held>>, ResMut<Backlog>),
    (volume, blobs, files): (Res<Volume>, Res<Blobs>, Res<Files>),
) {
    *backlog = Backlog { has_warned: backlog.has_warned, ..Backlog::default() };
    held.refresh(volume.iter().map(|(piece, _)| piece), &blobs, &files);
}

#[derive(SystemParam)]
pub(super) struct Streaming<'w> {
    settings: If<Res<'w, Settings>>,
    held: If<ResMut<'w, Held>>,
    clock: Res<'w, Clock>,
    volume: ResMut<'w, Volume>,
    backlog: ResMut<'w, Backlog>,
    blobs: Res<'w, Blobs>,
    files: Res<'w, Files>,
    workers: Res<'w, Workers>,
    events: ResMut<'w, Events<VolumeChanged>>,
    report: ResMut<'w, Report>,
}

pub(super) fn stream_voxels(
    grid: If<Res<VoxelGrid>>,
    lookouts: Lookouts,
    mut streaming: Streaming,
) -> Result {
    let (mut changed, mut cubes) = (streaming.finish(), Vec::new());
    for (position, observer) in lookouts.iter() {
        let cell = grid.cell_at(position);
        cubes.extend([Scale::Chunk, Scale::Region].map(|scale| {
            let radii = streaming.settings.radii(&observer, scale);
            Cube { scale, middle: grid.numbers(scale, cell), radii }
        }));
    }
    streaming.backlog.interest.update(cubes, &grid, &mut changed)?;
    if !std::mem::replace(&mut streaming.backlog.has_run, true) {
        changed.extend(streaming.volume.iter().map(|(piece, _)| piece));
    }
    if !changed.is_empty() {
        streaming.decide(changed);
    }
    streaming.start();
    profile::plot!("loaded voxel pieces", streaming.volume.active());
    profile::plot!("voxel queue", streaming.backlog.queue.len());
    Ok(())
}

impl Streaming<'_> {
    fn announce(&mut self, piece: Piece, state: LoadState) {
        match state {
            LoadState::Active | LoadState::Unloading => self.held.note(piece, ALL_FACES),
            LoadState::Unloaded => self.held.release(piece),
            _ => {}
        }
        self.events.emit(VolumeChanged { scale: piece.scale, at: piece.at, state });
    }

    fn warn(&mut self, warning: std::fmt::Arguments) {
        self.report.notice(Notice::Warning(format!("tick {}: {warning}", self.clock.tick())));
    }

    /// Returns the pieces that have changed.
    fn finish(&mut self) -> Vec<Piece> {
        let (tick, mut failures) = (self.clock.tick(), Vec::new());
        // Asking first leaves the resource unchanged, and so unhashed, on a quiet tick.
        if !self.volume.0.is_due(tick) {
            return Vec::new();
        }
        let (_, stalls) = self.backlog.jobs.finish(tick);
        self.report.add("stalls", stalls);
        let changes = self.volume.0.finish(tick, |piece, state| {
            let cells = self.held.get(*piece).filter(|_| state == LoadState::Loading);
            let failure = cells.and_then(|cells| made(cells).err());
            failure.map(|error| failures.push((*piece, error))).is_none()
        });
        for (piece, error) in failures {
            self.warn(format_args!("the {piece} failed: {error}"));
        }
        self.report.peak("peak loaded voxel bytes", self.held.bytes() as u64);
        changes.iter().for_each(|(piece, state)| self.announce(*piece, *state));
        changes.into_iter().map(|(piece, _)| piece).collect()
    }

    fn decide(&mut self, mut pieces: Vec<Piece>) {
        pieces.append(&mut self.backlog.queue);
        pieces.sort_unstable();
        pieces.dedup();
        let mut queue = Vec::new();
        for piece in pieces {
            match self.volume.state(piece) {
                LoadState::Unloaded => {
                    queue.extend(
                        self.backlog.interest.urgency(piece).map(|away| (piece.scale, away, piece)),
                    );
                }
                LoadState::Active | LoadState::Failed if !self.backlog.interest.keeps(piece) => {
                    let state = self.volume.0.release(&piece);
                    state.into_iter().for_each(|state| self.announce(piece, state));
                }
                _ => {}
            }
        }
        queue.sort_unstable_by_key(|entry| Reverse(*entry));
        self.backlog.queue = queue.into_iter().map(|(.., piece)| piece).collect();
    }

    fn start(&mut self) {
        let Settings { load_ticks, max_concurrent_loads, max_loaded, .. } = **self.settings;
        let (due, mut begun) = (self.clock.tick().saturating_add(load_ticks.into()), Vec::new());
        while self.volume.0.in_flight() < max_concurrent_loads
            && self.volume.0.committed() < max_loaded
            && let Some(piece) = self.backlog.queue.pop()
        {
            self.volume.0.start_loading(piece, due);
            self.announce(piece, LoadState::Loading);
            begun.push(self.held.hold(piece, &self.blobs, &self.files));
        }
        for batch in begun.chunks(BATCH).map(<[_]>::to_vec) {
            self.report.add("voxel loads", batch.len() as u64);
            let job = self.workers.start(move || {
                let _zone = profile::zone(profile::Work::Job, "generate voxels");
                batch.iter().for_each(|cells| _ = LazyLock::force(cells));
            });
            self.backlog.jobs.add(due, job);
        }
        let is_full = self.volume.0.committed() >= max_loaded && !self.backlog.queue.is_empty();
        if is_full && !std::mem::replace(&mut self.backlog.has_warned, true) {
            self.warn(format_args!(
                "the limit of {max_loaded} voxel chunks and regions is reached; others wait until some are no longer kept"
            ));
        }
    }
}
