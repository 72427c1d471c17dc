//! A save as a database holds it: compressed, and with the archive's blobs kept apart.

use std::io::Read;
use std::sync::Arc;

use super::frame::{self, Fingerprint, Frame, Header, START};
use crate::Error;
use crate::format::binary::{Reader, Writer};
use crate::replay::Scenario;
use crate::sim::{BlobSource, Blobs, Extent, FileData, FileRead, Id, Save, Simulation, in_memory};

/// The first frames of a recording that starts on some tick: its header, and a save without the
/// [archive](crate::sim::Archive)'s blobs. A database keeps those one by one, so that a save costs only what has
/// changed, and none has to stay in memory.
pub struct Opening {
    /// The frames before the save. They start with the header, unless this is a [`share`](Self::share).
    pub(super) header: Vec<u8>,
    pub(super) first_tick: u64,
    pub(super) save: Arc<[u8]>,
    /// The archive's sum. It is `None` in version 1, whose saves hold their blobs.
    pub(super) archive_sum: Option<u128>,
    /// The frames of the versions and of the tick's hash.
    pub(super) rest: Vec<u8>,
}

fn damaged() -> Error {
    Error::input("a save is damaged")
}

/// Ends `frames` with a save of the entities `ids`, and compresses them.
fn pack(mut frames: Writer, simulation: &Simulation, ids: &[Id]) -> Result<Vec<u8>, Error> {
    frame::write_start(&mut frames, simulation.world().resource::<Blobs>().sum());
    let frames = in_memory(|sink| {
        sink(&frames.bytes)?;
        simulation.save_entities(ids, Extent::Nothing, sink)
    })?;
    zstd::bulk::compress(&frames, 1).map_err(Error::failure)
}

impl Opening {
    /// The bytes of an opening on the tick that `simulation` is on. Store its
    /// [changed blobs](Self::changed_blobs) first, and [`rebase`](Self::rebase) it afterwards.
    pub fn write(
        scenario: &Scenario,
        simulation: &mut Simulation,
        build: &str,
    ) -> Result<Vec<u8>, Error> {
        let mut header = Header::of(scenario, simulation, build);
        let mut frames = Writer::default();
        header.overrides.push(format!("save={START}"));
        header.write(&mut frames);
        frame::write_versions(&mut frames, simulation);
        Fingerprint::next(&mut Vec::new(), simulation).write(&mut frames);
        pack(frames, simulation, &simulation.ids().all())
    }

    /// The bytes from which an area starts that has only the entities `ids`, which are in order. They can be
    /// [loaded](Self::load), but start no recording. Store [every blob](Self::all_blobs) with them.
    pub fn share(simulation: &Simulation, ids: &[Id]) -> Result<Vec<u8>, Error> {
        pack(Writer::default(), simulation, ids)
    }

    /// Reads what [`write`](Self::write) or [`share`](Self::share) has given, or a plain save.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let mut opening = Self {
            header: Vec::new(),
            first_tick: 0,
            save: Arc::default(),
            archive_sum: None,
            rest: Vec::new(),
        };
        if Simulation::is_save(bytes) {
            return Ok(Self { save: bytes.into(), ..opening });
        }
        let mut frames = Vec::new();
        let decoder = zstd::Decoder::with_buffer(bytes).map_err(Error::failure)?;
        decoder.take(Simulation::MAX_SAVE_BYTES).read_to_end(&mut frames).map_err(|_| damaged())?;
        let mut from = Reader::new(&frames);
        while let start @ 1.. = from.remaining() {
            let frame = Frame::read(&mut from)?;
            let bytes = &frames[frames.len() - start..frames.len() - from.remaining()];
            match frame {
                Frame::Header(header) => {
                    opening.header = bytes.to_vec();
                    opening.first_tick = header.first_tick;
                }
                Frame::File(FileRead { outcome: Ok(FileData::Kept(save)), .. }) => {
                    opening.save = save
                }
                Frame::Start { base, save } => {
                    opening.archive_sum = Some(base);
                    opening.save = save;
                }
                Frame::Versions(_) | Frame::Tick(_) => opening.rest.extend(bytes),
                _ => return Err(damaged()),
            }
        }
        Ok(opening)
    }

    /// Takes `simulation` to this state. `blobs` are the stored ones, as they were on its tick.
    pub fn load(
        &self,
        simulation: &mut Simulation,
        blobs: Arc<dyn BlobSource>,
    ) -> Result<(), Error> {
        let bytes = Save::current(&self.save)?;
        let save = Save::read(&bytes)?;
        let archive = match self.archive_sum {
            Some(sum) => Blobs::on_source(blobs, sum),
            None => save.archive().over_empty(blobs),
        };
        simulation.load_with(&save, archive)
    }

    /// The blobs that have been written since the latest load or rebase. One that has been removed is `None`.
    pub fn changed_blobs(
        simulation: &Simulation,
    ) -> impl Iterator<Item = (&str, Option<&Arc<[u8]>>)> {
        simulation.world().resource::<Blobs>().changes()
    }

    /// Every blob of the archive by its key, each read when its turn comes.
    pub fn all_blobs(
        simulation: &Simulation,
    ) -> Result<impl Iterator<Item = Result<(String, Arc<[u8]>), Error>>, Error> {
        if !simulation.has_whole_archive() {
            return Err(Error::input(
                "this world comes from a recording, which holds only a part of its archive",
            ));
        }
        let archive = simulation.world().resource::<Blobs>();
        let read = |key: String| Ok(archive.peek(&key)?.map(|bytes| (key, bytes)));
        Ok(archive.keys()?.into_iter().map(read).filter_map(Result::transpose))
    }

    /// Drops the [changed blobs](Self::changed_blobs) from memory, as `blobs` now has them.
    pub fn rebase(simulation: &mut Simulation, blobs: Arc<dyn BlobSource>) {
        let mut archive = simulation.world.resource_mut::<Blobs>();
        let committed = archive.clone();
        archive.rebase(&committed, blobs);
    }
}
