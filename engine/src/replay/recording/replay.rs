//! Reading a recording, and running it again.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::sync::Arc;

use super::blocks::{self, BlockReader, Head, Holds};
use super::frame::{Ending, Fingerprint, Frame, Header, Keyframe, part_mark, total_mark};
use crate::Error;
use crate::format::binary::Reader;
use crate::replay::{Scenario, Script};
use crate::sim::{
    Builder, Content, FileRead, Memory, NO_SUCH_FILE, Order, Simulation, refusal_path, total_hash,
};

/// The most bytes of files and commands that one tick may bring.
const MAX_INPUT_BYTES: usize = 2 << 30;
/// The most commands that a recording may have to become a [`Script`].
const MAX_SCRIPT_COMMANDS: usize = 20_000_000;

/// Feeds a simulation what a recording holds, and checks the hash of every tick.
///
/// It reads as it goes, so a recording of any length takes little memory.
pub struct Replay<R> {
    blocks: BlockReader<R>,
    block: Vec<u8>,
    used: usize,
    header: Header,
    scenario: Scenario,
    /// The latest that has been read, with its hashes.
    tick: Option<u64>,
    total: u64,
    marks: Vec<u16>,
    ending: Option<Ending>,
    has_failed_tick: bool,
    /// Inputs that have been read and not yet given.
    files: Vec<FileRead>,
    orders: Vec<Order>,
}

impl Replay<()> {
    /// Whether a file that starts with these 8 bytes or more is a recording.
    pub fn is_recording(start: &[u8]) -> bool {
        blocks::is_recording(start)
    }
}

impl<R: Read> Replay<R> {
    /// Reads the start of a recording.
    pub fn open(input: R) -> Result<Self, Error> {
        let mut replay = Self {
            blocks: BlockReader::open(input)?,
            block: Vec::new(),
            used: 0,
            header: Header::default(),
            scenario: Scenario::default(),
            tick: None,
            total: 0,
            marks: Vec::new(),
            ending: None,
            has_failed_tick: false,
            files: Vec::new(),
            orders: Vec::new(),
        };
        let (Frame::Header(header), _) = replay.next_frame()? else {
            return Err(Error::input("the recording ends before its scenario"));
        };
        replay.scenario = Scenario::parse(&header.file, &header.text)?;
        header.overrides.iter().try_for_each(|assignment| replay.scenario.set(assignment))?;
        (replay.marks, replay.header) = (vec![0; header.parts.len()], header);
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
    #[doc(hidden)]
    pub fn planned_ticks(&self) -> Option<u64> {
        self.header.planned_ticks
    }

    /// The tick that it has read up to.
    pub fn tick(&self) -> u64 {
        self.tick.unwrap_or_default()
    }

    /// How the run ended, once reading has got there.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// Once reading has got to the end: the commands of a tick that is known to have begun after
    /// the last whole one.
    #[doc(hidden)]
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
    #[doc(hidden)]
    pub fn start_unchecked(&mut self, builder: Builder) -> Result<Simulation, Error> {
        let files = std::mem::take(&mut self.files);
        let simulation =
            self.scenario.build(builder.content(Memory::default()).earlier_reads(files), true);
        simulation.map_err(|error| self.scenario.locate(error))
    }

    /// Runs and checks the next tick. It returns `false` when the recording has no more.
    pub fn step(&mut self, simulation: &mut Simulation) -> Result<bool, Error> {
        Ok(self.step_unchecked(simulation)? && self.check(simulation).map(|()| true)?)
    }

    /// Runs the next tick with its recorded inputs, whatever comes of it.
    #[doc(hidden)]
    pub fn step_unchecked(&mut self, simulation: &mut Simulation) -> Result<bool, Error> {
        Ok(self.read_tick()?.is_some() && self.step_unfinished(simulation).map(|()| true)?)
    }

    /// After the last whole tick, runs the one on which the run failed or was killed, with the
    /// commands that it had. There is no hash to check.
    #[doc(hidden)]
    pub fn step_unfinished(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.files.drain(..).for_each(|read| simulation.settle_file(read));
        self.orders.drain(..).try_for_each(|order| simulation.send_order(order))?;
        simulation.step()
    }

    /// Reads the next tick without running it, and returns its commands.
    pub fn skip(&mut self) -> Result<Option<Vec<Order>>, Error> {
        Ok(self.read_tick()?.map(|()| std::mem::take(&mut self.orders)))
    }

    /// `None` if `simulation` has the hash of the tick that was read last; otherwise the
    /// components and resources that differ. A part keeps few bits, so one can go unnamed.
    #[doc(hidden)]
    pub fn differing(&self, simulation: &mut Simulation) -> Option<Vec<String>> {
        let parts = simulation.part_hashes();
        let marks = parts.iter().map(|(name, hash)| (*name, part_mark(*hash)));
        self.differing_marks(total_mark(total_hash(parts)), marks)
    }

    /// The same against the tick that another recording read last.
    #[doc(hidden)]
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

    /// Reads all of a recording that has just been opened. The tick on which its run failed is
    /// the script's last.
    #[doc(hidden)]
    pub fn into_script(mut self) -> Result<Script, Error> {
        let mut commands = Vec::new();
        while let Some(orders) = self.skip()? {
            commands.extend(orders.into_iter().map(|order| (self.tick(), order)));
            if commands.len() > MAX_SCRIPT_COMMANDS {
                let cause =
                    format!("it has over {MAX_SCRIPT_COMMANDS} commands; extract a stretch");
                return Err(Error::input(cause));
            }
        }
        let ticks = self.tick().saturating_add(self.unfinished_tick().is_some().into());
        commands.extend(self.orders.into_iter().map(|order| (ticks, order)));
        let files =
            Arc::new(RecordedFiles(self.files.into_iter().map(|r| (r.path, r.outcome)).collect()));
        Ok(Script::of_parts(self.scenario, files, commands.into(), ticks))
    }

    /// The next frame and its size.
    fn next_frame(&mut self) -> Result<(Frame, usize), Error> {
        while self.used == self.block.len() {
            let block = match self.blocks.head()? {
                Some(head) if head.holds == Holds::Keyframe => {
                    self.blocks.stored(head)?.map(|_| Vec::new())
                }
                Some(head) => self.blocks.content(head)?,
                None => None,
            };
            let Some(block) = block else { return Ok((Frame::End(Ending::CutShort), 0)) };
            (self.block, self.used) = (block, 0);
        }
        let mut reader = Reader::new(&self.block[self.used..]);
        let frame = Frame::read(&mut reader)?;
        let size = self.block.len() - self.used - reader.remaining();
        self.used += size;
        Ok((frame, size))
    }

    fn read_tick(&mut self) -> Result<Option<()>, Error> {
        let last = self.tick;
        self.read_frames().map_err(|error| match last {
            Some(tick) => Error::input(format_args!("after tick {tick}: {error}")),
            None => error,
        })
    }

    fn read_frames(&mut self) -> Result<Option<()>, Error> {
        let mut bytes = 0;
        while self.ending.is_none() {
            let (frame, size) = self.next_frame()?;
            bytes += size + size_of::<Order>();
            match frame {
                _ if bytes > MAX_INPUT_BYTES => {
                    return Err(Error::input("one tick has over 2 GiB of inputs"));
                }
                Frame::File(read) => self.files.push(read),
                Frame::Order(order) => self.orders.push(order),
                Frame::Tick(fingerprint) => {
                    let tick = self.tick.map_or(self.header.first_tick, |t| t.saturating_add(1));
                    return self.arrive(tick, &fingerprint).map(Some);
                }
                Frame::Unfinished => self.has_failed_tick = true,
                Frame::End(ending) => self.ending = Some(ending),
                Frame::Header(_) => return Err(Error::input("the recording has a second header")),
            }
        }
        Ok(None)
    }

    fn arrive(&mut self, tick: u64, fingerprint: &Fingerprint) -> Result<(), Error> {
        (self.tick, self.total) = (Some(tick), fingerprint.total);
        fingerprint.changed.iter().try_for_each(|&(part, mark)| {
            let known = self.marks.get_mut(part);
            known.map(|known| *known = mark).ok_or_else(|| Error::input("a part is unknown"))
        })
    }
}

impl<R: Read + Seek> Replay<R> {
    /// The ticks that have a keyframe, in order.
    #[doc(hidden)]
    pub fn keyframes(&mut self) -> Result<Vec<u64>, Error> {
        let heads = self.blocks.index()?.into_iter();
        Ok(heads.filter(|head| head.holds == Holds::Keyframe).map(|head| head.tick).collect())
    }

    /// The [save](Simulation::save) that was made on `tick`, if there is one.
    #[doc(hidden)]
    pub fn keyframe(&mut self, tick: u64) -> Result<Option<Vec<u8>>, Error> {
        let (heads, resume) = (self.blocks.index()?, self.blocks.next);
        let head =
            heads.into_iter().find(|head| head.holds == Holds::Keyframe && head.tick == tick);
        let content = head.map(|head| self.content_at(head)).transpose()?;
        self.blocks.go_to(resume)?;
        content.map(|content| Ok(Keyframe::read(&content)?.save)).transpose()
    }

    /// In place of [`start`](Self::start): builds the world and loads the
    /// last keyframe at or before `tick`, if there is one. That state was made by the
    /// [`build`](Self::build) that recorded it.
    pub fn seek(&mut self, builder: Builder, tick: u64) -> Result<Simulation, Error> {
        let mut heads = self.blocks.index()?;
        let last =
            heads.iter().rposition(|head| head.holds == Holds::Keyframe && head.tick <= tick);
        heads.truncate(last.map_or(0, |last| last + 1));
        let Some(head) = heads.pop() else { return self.start_unchecked(builder) };
        self.files.clear();
        for head in heads.into_iter().filter(|head| head.holds == Holds::Files) {
            let content = self.content_at(head)?;
            let mut reader = Reader::new(&content);
            while reader.remaining() > 0 {
                if let Frame::File(read) = Frame::read(&mut reader)? {
                    self.files.push(read);
                }
            }
        }
        let keyframe = Keyframe::read(&self.content_at(head)?)?;
        (self.block, self.used) = (Vec::new(), 0);
        self.arrive(head.tick, &keyframe.fingerprint)?;
        let mut simulation = self.start_unchecked(builder)?;
        simulation.load(&keyframe.save).map_err(|error| {
            Error::input(format_args!("the keyframe of tick {} does not load: {error}", head.tick))
        })?;
        Ok(simulation)
    }

    fn content_at(&mut self, head: Head) -> Result<Vec<u8>, Error> {
        self.blocks.go_to(head.place)?;
        self.blocks.head()?;
        self.blocks.content(head)?.ok_or_else(|| Error::input("the file has shrunk"))
    }
}

struct RecordedFiles(BTreeMap<String, Result<Arc<[u8]>, String>>);

impl Content for RecordedFiles {
    fn read(&self, path: &str, _: u64) -> Result<Arc<[u8]>, String> {
        self.0.get(path).cloned().unwrap_or_else(|| Err(NO_SUCH_FILE.to_owned()))
    }

    fn read_confined(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String> {
        let refusal = self.0.get(&refusal_path(path, limit_bytes)).cloned();
        refusal.unwrap_or_else(|| self.read(path, limit_bytes))
    }
}
