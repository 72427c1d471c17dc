//! Running a recording again.

use std::io::Read;

use super::blocks::{self, BlockReader};
use super::frame::{Ending, Fingerprint, Frame, Header, part_mark, total_mark};
use crate::Error;
use crate::format::binary::Reader;
use crate::replay::Scenario;
use crate::sim::{Builder, FileRead, Memory, Order, Simulation, total_hash};

/// The most bytes of files and commands that one tick may bring.
const MAX_INPUT_BYTES: usize = 2 << 30;

/// Feeds a simulation what a recording holds, and checks the hash of every tick.
///
/// It reads as it goes, so a recording of any length takes little memory.
pub struct Replay<R> {
    frames: Frames<R>,
    header: Header,
    scenario: Scenario,
    marks: Vec<u16>,
    ending: Option<Ending>,
    /// What the tick after the last whole one was given.
    leftover: Inputs,
}

#[derive(Default)]
struct Inputs {
    files: Vec<FileRead>,
    orders: Vec<Order>,
}

impl Inputs {
    fn give(self, simulation: &mut Simulation) -> Result<(), Error> {
        self.files.into_iter().for_each(|read| simulation.settle_file(read));
        self.orders.into_iter().try_for_each(|order| simulation.send_order(order))
    }
}

struct Frames<R> {
    blocks: BlockReader<R>,
    block: Vec<u8>,
    used: usize,
}

impl<R: Read> Frames<R> {
    /// The next frame and its size.
    fn next(&mut self) -> Result<(Frame, usize), Error> {
        while self.used == self.block.len() {
            let Some(block) = self.blocks.next()? else {
                return Ok((Frame::End(Ending::CutShort), 0));
            };
            (self.block, self.used) = (block, 0);
        }
        let mut reader = Reader::new(&self.block[self.used..]);
        let frame = Frame::read(&mut reader)?;
        let size = self.block.len() - self.used - reader.remaining();
        self.used += size;
        Ok((frame, size))
    }
}

impl Replay<()> {
    /// Whether a file that starts with these 8 bytes or more is a recording.
    pub fn recognises(start: &[u8]) -> bool {
        blocks::is_recording(start)
    }
}

impl<R: Read> Replay<R> {
    /// Reads the start of a recording.
    pub fn open(input: R) -> Result<Self, Error> {
        let mut frames = Frames { blocks: BlockReader::open(input)?, block: Vec::new(), used: 0 };
        let (Frame::Header(header), _) = frames.next()? else {
            return Err(Error::input("the recording ends before its scenario"));
        };
        let mut scenario = Scenario::parse(&header.file, &header.text)?;
        header.overrides.iter().try_for_each(|assignment| scenario.set(assignment))?;
        let marks = vec![0; header.parts.len()];
        Ok(Self { frames, header, scenario, marks, ending: None, leftover: Inputs::default() })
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

    /// How the run ended, once [`step`](Self::step) has got there.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// Builds and checks tick 0. Files come from the recording alone.
    pub fn start(&mut self, builder: Builder) -> Result<Simulation, Error> {
        let (inputs, recorded) =
            self.read_tick()?.ok_or_else(|| Error::input("the recording ends before tick 0"))?;
        let builder = builder.content(Memory::default()).earlier_reads(inputs.files);
        let simulation = self.scenario.configure(builder).and_then(Builder::build);
        let mut simulation = simulation.map_err(|error| self.scenario.locate(error))?;
        self.compare(&recorded, &mut simulation)?;
        Ok(simulation)
    }

    /// Runs and checks the next tick. It returns `false` when the recording has no more.
    pub fn step(&mut self, simulation: &mut Simulation) -> Result<bool, Error> {
        let tick = simulation.tick();
        let after_tick = |error: Error| Error::input(format_args!("after tick {tick}: {error}"));
        let Some((inputs, recorded)) = self.read_tick().map_err(after_tick)? else {
            return Ok(false);
        };
        inputs.give(simulation).map_err(after_tick)?;
        simulation.step()?;
        self.compare(&recorded, simulation)?;
        Ok(true)
    }

    /// After the last whole tick, runs the one on which the run failed or was killed, with the
    /// commands that it had. There is no hash to check.
    pub fn step_unfinished(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        std::mem::take(&mut self.leftover).give(simulation)?;
        simulation.step()
    }

    fn read_tick(&mut self) -> Result<Option<(Inputs, Fingerprint)>, Error> {
        let mut bytes = 0;
        while self.ending.is_none() {
            let (frame, size) = self.frames.next()?;
            bytes += size + size_of::<Order>();
            match frame {
                _ if bytes > MAX_INPUT_BYTES => {
                    return Err(Error::input("one tick has over 2 GiB of inputs"));
                }
                Frame::File(read) => self.leftover.files.push(read),
                Frame::Order(order) => self.leftover.orders.push(order),
                Frame::Tick(recorded) => {
                    return Ok(Some((std::mem::take(&mut self.leftover), recorded)));
                }
                Frame::End(ending) => self.ending = Some(ending),
                Frame::Header(_) => return Err(Error::input("the recording has a second header")),
            }
        }
        Ok(None)
    }

    fn compare(&mut self, recorded: &Fingerprint, now: &mut Simulation) -> Result<(), Error> {
        for &(part, mark) in &recorded.changed {
            let known = self.marks.get_mut(part);
            *known.ok_or_else(|| Error::input("the recording names an unknown part"))? = mark;
        }
        let (tick, parts) = (now.tick(), now.part_hashes());
        if total_mark(total_hash(parts)) == recorded.total {
            return Ok(());
        }
        let then = self.header.parts.iter().map(String::as_str).zip(self.marks.iter().copied());
        let now = parts.iter().map(|(name, hash)| (*name, part_mark(*hash)));
        // A part that one side lacks counts as empty there.
        let mut both = std::collections::BTreeMap::<&str, [u16; 2]>::new();
        then.for_each(|(name, mark)| both.entry(name).or_default()[0] = mark);
        now.for_each(|(name, mark)| both.entry(name).or_default()[1] = mark);
        let differing = both.into_iter().filter(|(_, [then, now])| then != now);
        let differing: Vec<_> = differing.map(|(name, _)| format!("`{name}`")).collect();
        let place = if differing.is_empty() {
            String::new()
        } else {
            format!(" in {}", differing.join(", "))
        };
        Err(Error::failure(format_args!(
            "tick {tick}: the state differs from the recording{place}"
        )))
    }
}
