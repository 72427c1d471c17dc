//! Reading a recording, and running it again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufReader, Read};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::assets::{AssetIndex, RecordingFile};
use super::blocks::{BlockKind, BlockReader};
use super::files::RecordedFiles;
use super::frame::{Ending, Fingerprint, Frame, Header, Keyframe, START, part_mark, total_mark};
use super::{blocks, version_1};
use crate::Error;
use crate::format::binary::Reader;
use crate::replay::commands::Appender;
use crate::replay::scenario::in_recording;
use crate::replay::script::Recorded;
use crate::replay::{CommandList, Scenario, Script};
use crate::sim::{
    ARCHIVE, Builder, FileRead, Memory, Order, Save, Simulation, Upgrade, Versions, recorded_path,
    total_hash,
};

/// The most bytes of commands that one tick may bring.
const MAX_COMMAND_BYTES: u64 = 2 << 30;
/// The most bytes of files that one tick may bring. One of them may be a save.
const MAX_FILE_BYTES: u64 = 2 * Simulation::MAX_SAVE_BYTES;

/// Feeds a simulation what a recording holds, and checks the hash of every tick.
///
/// It reads as it goes, so a recording of any length takes little memory. What an earlier
/// [version](crate::sim::Game::version) of the game recorded is migrated.
pub struct Replay<R> {
    pub(super) blocks: BlockReader<R>,
    block: Vec<u8>,
    used: usize,
    /// A frame that has been read ahead, with its size.
    peeked: Option<Result<(Frame, usize), Error>>,
    header: Header,
    scenario: Scenario,
    /// The latest tick that has been read. `total` and `marks` are its hashes.
    tick: Option<u64>,
    total: u64,
    marks: Vec<u16>,
    ending: Option<Ending>,
    has_failed_tick: bool,
    /// Inputs that have been read and not yet given to the simulation.
    pub(super) files: Vec<FileRead>,
    orders: Vec<Order>,
    pub(super) assets: AssetIndex,
    /// The paths that have been read as assets.
    asset_paths: BTreeSet<String>,
    /// The sum of the archive that the run began with.
    base: u128,
    /// The key of each blob that was read from that archive, by its path in `files`.
    blob_keys: BTreeMap<String, String>,
    notes: BTreeMap<String, String>,
    pub(super) versions: Versions,
    /// Migrates recorded data to the game that has been started.
    upgrade: Arc<Upgrade>,
    /// The parts whose hashes the migration changes, by their old names and their new.
    rehashed: Vec<String>,
    /// The latest keyframe that has been passed, with its tick. It is kept only if `rehashed` is not empty.
    passed_keyframe: Option<(u64, Vec<u8>)>,
}

impl Replay<()> {
    /// Whether a file that starts with these 8 bytes or more is a recording.
    pub fn is_recording(start: &[u8]) -> bool {
        blocks::is_recording(start)
    }
}

impl Replay<BufReader<RecordingFile>> {
    /// Like [`open`](Self::open), but leaves each asset in the file until a system reads it.
    pub fn open_file(file: File) -> Result<Self, Error> {
        let file = RecordingFile::new(file);
        Self::open_with(BufReader::new(file.clone()), AssetIndex::of_file(file))
    }
}

impl<R: Read> Replay<R> {
    /// Reads the start of a recording. As `input` is read only once, the assets of areas stay in memory,
    /// compressed. [`open_file`](Self::open_file) avoids that.
    pub fn open(input: R) -> Result<Self, Error> {
        Self::open_with(input, AssetIndex::default())
    }

    fn open_with(input: R, assets: AssetIndex) -> Result<Self, Error> {
        let mut replay = Self {
            blocks: BlockReader::open(input)?,
            block: Vec::new(),
            used: 0,
            peeked: None,
            header: Header::default(),
            scenario: Scenario::default(),
            tick: None,
            total: 0,
            marks: Vec::new(),
            ending: None,
            has_failed_tick: false,
            files: Vec::new(),
            orders: Vec::new(),
            assets,
            asset_paths: BTreeSet::new(),
            base: 0,
            blob_keys: BTreeMap::new(),
            notes: BTreeMap::new(),
            versions: Versions::default(),
            upgrade: Arc::default(),
            rehashed: Vec::new(),
            passed_keyframe: None,
        };
        let (Frame::Header(header), _) = replay.next_frame()? else {
            return Err(Error::input("the recording ends before its scenario"));
        };
        replay.scenario = Scenario::parse(&header.file, &header.text).map_err(in_recording)?;
        header.overrides.iter().try_for_each(|assignment| replay.scenario.set(assignment))?;
        replay.marks = vec![0; header.parts.len()];
        replay.header = header;
        if replay.read_tick()?.is_none() {
            return Err(Error::input("the recording ends before its first tick"));
        }
        Ok(replay)
    }

    /// The scenario that the run was built from.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// The program that made the recording.
    pub fn build(&self) -> &str {
        &self.header.build
    }

    /// How long the run was meant to be.
    pub fn planned_ticks(&self) -> Option<u64> {
        self.header.planned_ticks
    }

    /// The tick that it has read up to.
    pub fn tick(&self) -> u64 {
        self.tick.unwrap_or_default()
    }

    /// The host's [notes](super::Recorder::set_note) by key, as far as it has read.
    pub fn notes(&self) -> &BTreeMap<String, String> {
        &self.notes
    }

    /// How the run ended, once reading has got there.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// Once reading has got to the end: the commands of a tick that is known to have begun after
    /// the last whole one.
    pub fn unfinished_tick(&self) -> Option<&[Order]> {
        let has_begun = self.has_failed_tick || !self.orders.is_empty();
        (self.ending.is_some() && has_begun).then_some(&self.orders)
    }

    /// Builds the world and checks it. Files come from the recording alone.
    pub fn start(&mut self, builder: Builder) -> Result<Simulation, Error> {
        let mut simulation = self.start_unchecked(builder)?;
        self.check(&mut simulation)?;
        Ok(simulation)
    }

    /// Builds the world, whether or not it comes out as it did.
    pub fn start_unchecked(&mut self, builder: Builder) -> Result<Simulation, Error> {
        self.build_world(builder, true)
    }

    /// Without `keeps_save`, the caller is about to load another state.
    pub(super) fn build_world(
        &mut self,
        builder: Builder,
        keeps_save: bool,
    ) -> Result<Simulation, Error> {
        self.upgrade_to(&builder);
        let scenario = self.scenario.upgraded(&self.upgrade, keeps_save)?;
        let files = std::mem::take(&mut self.files);
        let builder = builder.content(Memory::default()).earlier_reads(files);
        scenario.build_recorded(builder, self.upgrade.clone())
    }

    fn upgrade_to(&mut self, game: &Builder) {
        self.upgrade = Arc::new(game.upgrade_from(&self.versions));
        self.rehashed.clear();
        for (old, new) in self.upgrade.rehashed() {
            if self.header.parts.iter().any(|part| part == old) {
                self.rehashed.extend(std::iter::once(old).chain(new).map(str::to_owned));
            }
        }
        self.rehashed.dedup();
    }

    /// Once it has been started: the components and resources that have been migrated, renamed or
    /// removed since the recording. Their hashes have changed, so they are compared at keyframes only.
    pub fn migrated_parts(&self) -> &[String] {
        &self.rehashed
    }

    /// Runs and checks the next tick. It returns `false` when the recording has no more.
    pub fn step(&mut self, simulation: &mut Simulation) -> Result<bool, Error> {
        Ok(self.step_unchecked(simulation)? && self.check(simulation).map(|()| true)?)
    }

    /// Runs the next tick with its recorded inputs, whatever comes of it.
    pub fn step_unchecked(&mut self, simulation: &mut Simulation) -> Result<bool, Error> {
        Ok(self.send_next(simulation)? && simulation.step().map(|()| true)?)
    }

    /// Queues the next tick's inputs, for a caller that steps the simulation itself. It returns `false` when
    /// the recording has no more.
    pub fn send_next(&mut self, simulation: &mut Simulation) -> Result<bool, Error> {
        Ok(self.read_tick()?.is_some() && self.send_inputs(simulation).map(|()| true)?)
    }

    /// After the last whole tick, runs the one on which the run failed or was killed, with the
    /// commands that it had. There is no hash to check.
    pub fn step_unfinished(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.send_inputs(simulation)?;
        simulation.step()
    }

    fn send_inputs(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.files.drain(..).for_each(|read| simulation.settle_file(read));
        let mut orders = self.orders.drain(..).filter_map(|order| self.upgrade.order(order));
        orders.try_for_each(|order| simulation.send_order(order))
    }

    /// Reads the next tick without running it, and returns its commands.
    pub fn skip(&mut self) -> Result<Option<Vec<Order>>, Error> {
        Ok(self.read_tick()?.map(|()| std::mem::take(&mut self.orders)))
    }

    /// `None` if `simulation` has the hash of the tick that was read last; otherwise the
    /// components and resources that differ. A part keeps few bits, so one can go unnamed.
    pub fn differing(&self, simulation: &mut Simulation) -> Option<Vec<String>> {
        let parts = simulation.part_hashes();
        let marks = parts.iter().map(|(name, hash)| (*name, part_mark(*hash)));
        let mut parts = self.differing_marks(total_mark(total_hash(parts)), marks)?;
        if self.rehashed.is_empty() {
            return Some(parts);
        }
        // The archive holds entities as bytes, with the names of their fields.
        parts.retain(|part| part != ARCHIVE && !self.rehashed.contains(part));
        parts.extend(self.differing_from_keyframe(simulation));
        Some(parts).filter(|parts| !parts.is_empty())
    }

    /// The migrated parts in which `simulation` differs from the keyframe of its tick, if there is one.
    fn differing_from_keyframe(&self, simulation: &Simulation) -> Vec<String> {
        let keyframe = self.passed_keyframe.as_ref().filter(|(tick, _)| *tick == self.tick());
        let Some((_, save)) = keyframe else { return Vec::new() };
        let differing = || {
            let bytes = Save::current(save)?;
            let save = Save::read(&bytes)?;
            let differs = |part: &&String| {
                *part != ARCHIVE && simulation.agrees_with(&save, part) != Ok(true)
            };
            Ok(self.rehashed.iter().filter(differs).cloned().collect())
        };
        differing().unwrap_or_else(|_: Error| self.rehashed.clone())
    }

    /// Like [`differing`](Self::differing), but compares with the tick that another recording read last.
    pub fn differing_from<S>(&self, other: &Replay<S>) -> Option<Vec<String>> {
        let names = other.header.parts.iter().map(String::as_str);
        self.differing_marks(other.total, names.zip(other.marks.iter().copied()))
    }

    fn differing_marks<'a>(
        &'a self,
        total: u64,
        theirs: impl Iterator<Item = (&'a str, u16)>,
    ) -> Option<Vec<String>> {
        if total == self.total {
            return None;
        }
        // A part that one side lacks counts as empty there.
        let mut both = BTreeMap::<&str, [u16; 2]>::new();
        for (name, mark) in self.header.parts.iter().zip(&self.marks) {
            both.entry(name).or_default()[0] = *mark;
        }
        theirs.for_each(|(name, mark)| both.entry(name).or_default()[1] = mark);
        Some(
            both.into_iter()
                .filter(|(_, [a, b])| a != b)
                .map(|(name, _)| name.to_owned())
                .collect(),
        )
    }

    /// Fails unless `simulation` has the hash of the tick that was read last.
    pub fn check(&self, simulation: &mut Simulation) -> Result<(), Error> {
        let Some(parts) = self.differing(simulation) else { return Ok(()) };
        let place =
            if parts.is_empty() { String::new() } else { format!(" in `{}`", parts.join("`, `")) };
        let tick = self.tick();
        Err(Error::failure(format_args!(
            "tick {tick}: the state differs from the recording{place}"
        )))
    }

    /// Reads a recording that has just been opened, for the game of `builder`. The script has the
    /// commands of `ticks`, and ends with those or with the recording. The tick on which its run
    /// failed is the recording's last.
    pub fn into_script(
        mut self,
        builder: &Builder,
        ticks: RangeInclusive<u64>,
    ) -> Result<Script, Error> {
        self.upgrade_to(builder);
        let mut commands = Appender::default();
        let mut count = 0;
        let mut last = self.tick();
        while last < *ticks.end() && self.ending.is_none() {
            if self.read_tick()?.is_some() || self.unfinished_tick().is_some() {
                last += 1;
            }
            let wanted = self.orders.drain(..).filter(|_| ticks.contains(&last));
            for order in wanted.filter_map(|order| self.upgrade.order(order)) {
                commands.push((last, order));
                count += 1;
            }
            CommandList::check_len(count)?;
        }
        let scenario = self.scenario.upgraded(&self.upgrade, true)?;
        let files = RecordedFiles::new(self.files)?;
        let recorded = Recorded { upgrade: self.upgrade, blob_keys: self.blob_keys };
        Ok(Script::of_recording(scenario, Arc::new(files), recorded, commands.finish(), last))
    }

    /// The next frame and its size.
    fn next_frame(&mut self) -> Result<(Frame, usize), Error> {
        if let Some(peeked) = self.peeked.take() {
            return peeked;
        }
        while self.used == self.block.len() {
            let Some(block) = self.next_block()? else {
                return Ok((Frame::End(Ending::CutShort), 0));
            };
            self.block = block;
            self.used = 0;
        }
        let mut reader = Reader::new(&self.block[self.used..]);
        let frame = Frame::read(&mut reader)?;
        let size = self.block.len() - self.used - reader.remaining();
        self.used += size;
        Ok((frame, size))
    }

    /// The frames of the next block, which may have none.
    fn next_block(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let Some(head) = self.blocks.head()? else { return Ok(None) };
        match head.holds {
            BlockKind::Ticks | BlockKind::Files => self.blocks.content(head),
            BlockKind::Keyframe if !self.rehashed.is_empty() => {
                let Some(content) = self.blocks.content(head)? else { return Ok(None) };
                if !content.is_empty() {
                    let keyframe = Keyframe::read(content, self.blocks.version)?;
                    self.passed_keyframe = Some((head.tick, keyframe.save));
                }
                Ok(Some(Vec::new()))
            }
            BlockKind::Asset => {
                let Some(stored) = self.blocks.stored(head)? else { return Ok(None) };
                self.assets.add(head, || Ok(stored))?;
                Ok(Some(Vec::new()))
            }
            _ => Ok(self.blocks.stored(head)?.map(|_| Vec::new())),
        }
    }

    /// Keeps a frame of versions, a file, an asset, the start, a blob or a note. Any other frame is given back.
    pub(super) fn take_input(&mut self, frame: Frame) -> Result<Option<Frame>, Error> {
        match frame {
            Frame::Versions(versions) => self.versions = versions,
            Frame::File(read) if self.blocks.version == 1 => {
                self.files.push(version_1::upgrade_file(read));
            }
            Frame::File(read) => self.files.push(read),
            Frame::Asset { path, number, digest } => {
                self.asset_paths.insert(path.clone());
                self.files.push(FileRead { path, outcome: Ok(self.assets.get(number, digest)?) });
            }
            Frame::Start { base, save } => {
                self.base = base;
                self.files.push(FileRead::kept(START, Ok(save)));
                if base != 0 {
                    let path = recorded_path(base, "");
                    self.files.push(FileRead::kept(path, Ok(Arc::default())));
                }
            }
            Frame::Inherited((key, outcome)) => {
                let path = recorded_path(self.base, &key);
                self.blob_keys.insert(path.clone(), key);
                self.files.push(FileRead::kept(path, outcome));
            }
            Frame::Note(key, Some(text)) => _ = self.notes.insert(key, text),
            Frame::Note(key, None) => _ = self.notes.remove(&key),
            other => return Ok(Some(other)),
        }
        Ok(None)
    }

    fn read_tick(&mut self) -> Result<Option<()>, Error> {
        let last = self.tick;
        self.read_frames().map_err(|error| match last {
            Some(tick) => Error::input(format_args!("after tick {tick}: {error}")),
            None => error,
        })
    }

    fn read_frames(&mut self) -> Result<Option<()>, Error> {
        let mut sizes = InputSizes::default();
        while self.ending.is_none() {
            let (frame, size) = self.next_frame()?;
            sizes.add(&frame, size)?;
            match self.take_input(frame)? {
                None => {}
                Some(Frame::Order(order)) => self.orders.push(order),
                Some(Frame::Tick(fingerprint)) => {
                    let tick = self.tick.map_or(self.header.first_tick, |t| t.saturating_add(1));
                    return self.arrive(tick, &fingerprint).map(Some);
                }
                Some(Frame::Unfinished) => self.has_failed_tick = true,
                Some(Frame::End(ending)) => self.ending = Some(ending),
                Some(_) => return Err(Error::input("the recording has a second header")),
            }
        }
        Ok(None)
    }

    /// Carries on from the keyframe that the blocks have just been read to.
    pub(super) fn go_on_from(&mut self, tick: u64, fingerprint: &Fingerprint) -> Result<(), Error> {
        self.block = Vec::new();
        self.used = 0;
        self.peeked = None;
        self.arrive(tick, fingerprint)
    }

    fn arrive(&mut self, tick: u64, fingerprint: &Fingerprint) -> Result<(), Error> {
        self.tick = Some(tick);
        self.total = fingerprint.total;
        for &(part, mark) in &fingerprint.changed {
            *self.marks.get_mut(part).ok_or_else(|| Error::input("a part is unknown"))? = mark;
        }
        self.read_ahead();
        Ok(())
    }

    /// Takes the files that follow a tick's hash: its invariants may have been the first to read
    /// them. The next frame of another kind, or an error, waits for the next tick.
    fn read_ahead(&mut self) {
        let mut sizes = InputSizes::default();
        while self.peeked.is_none() {
            let next = self.next_frame().and_then(|(frame, size)| {
                // A new version of an asset belongs to the next tick. This one must still see the old.
                if let Frame::Asset { path, .. } | Frame::File(FileRead { path, .. }) = &frame
                    && self.asset_paths.contains(path)
                {
                    return Ok(Some((frame, size)));
                }
                sizes.add(&frame, size)?;
                Ok(self.take_input(frame)?.map(|frame| (frame, size)))
            });
            self.peeked = next.transpose();
        }
    }
}

/// Counts the bytes of one tick's inputs, so that a damaged or crafted recording cannot exhaust memory.
#[derive(Default)]
struct InputSizes {
    commands: u64,
    files: u64,
}

impl InputSizes {
    fn add(&mut self, frame: &Frame, size: usize) -> Result<(), Error> {
        match frame {
            Frame::File(_) | Frame::Start { .. } | Frame::Inherited(_) => self.files += size as u64,
            _ => self.commands += size as u64,
        }
        // Each frame also takes some memory of its own, however short it is.
        self.commands += size_of::<Order>() as u64;
        if self.commands > MAX_COMMAND_BYTES || self.files > MAX_FILE_BYTES {
            let [commands, files] = [MAX_COMMAND_BYTES, MAX_FILE_BYTES].map(|bytes| bytes >> 30);
            let cause = format!("one tick has over {commands} GiB of commands or {files} of files");
            return Err(Error::input(cause));
        }
        Ok(())
    }
}
