//! Frames: the records that a recording's blocks hold.

use std::sync::Arc;

use crate::Error;
use crate::format::binary::{Reader, Writer};
use crate::replay::Scenario;
use crate::sim::{Digest, FileRead, Inherited, Order, Simulation, StateHash, Versions, total_hash};

/// Where a recording holds the state that it starts from, if its scenario does not give that.
pub(super) const START: &str = ".store/start";

/// How a recorded run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// It ran its course.
    Finished,
    /// The user stopped it.
    Interrupted,
    /// It failed with this message.
    Failed(String),
    /// The file just stops, as after a kill.
    CutShort,
}

/// The first frame of a recording: the program, the scenario and the tick that the run started from.
#[derive(Default)]
pub(super) struct Header {
    pub(super) build: String,
    pub(super) file: String,
    pub(super) text: String,
    pub(super) overrides: Vec<String>,
    /// The names of the hashed components and resources. A fingerprint refers to them by index.
    pub(super) parts: Vec<String>,
    pub(super) first_tick: u64,
    pub(super) planned_ticks: Option<u64>,
}

/// A tick's state hash, truncated to "marks": 64 bits of the total to notice a difference, and 16 bits of
/// each part to say which component or resource it is in.
#[derive(Default)]
pub(super) struct Fingerprint {
    pub(super) total: u64,
    /// The parts whose mark differs from the tick before, by their number in the header.
    pub(super) changed: Vec<(usize, u16)>,
}

pub(super) fn total_mark(hash: StateHash) -> u64 {
    (hash.to_bits() >> 64) as u64
}

pub(super) fn part_mark(hash: StateHash) -> u16 {
    (hash.to_bits() >> 112) as u16
}

/// One record in a recording: an input of the run, the hash of a tick, or the run's start or end.
pub(super) enum Frame {
    Header(Header),
    Versions(Versions),
    File(FileRead),
    /// The read of an asset, whose bytes are in the earlier blocks that have its number.
    Asset {
        path: String,
        number: u64,
        digest: Digest,
    },
    /// The state that the run starts from, and the sum of its archive.
    Start {
        base: u128,
        save: Arc<[u8]>,
    },
    /// A blob that the run has read from the archive that it started with.
    Inherited(Inherited),
    /// A host's note under a key, or the end of one.
    Note(String, Option<String>),
    Order(Order),
    Tick(Fingerprint),
    /// The next tick began, and did not finish.
    Unfinished,
    End(Ending),
}

impl Header {
    pub(super) fn of(scenario: &Scenario, simulation: &mut Simulation, build: &str) -> Self {
        Self {
            build: build.to_owned(),
            file: scenario.file().to_owned(),
            text: scenario.text().to_owned(),
            overrides: scenario.overrides().map(str::to_owned).collect(),
            parts: simulation.part_hashes().iter().map(|(name, _)| (*name).to_owned()).collect(),
            first_tick: simulation.tick(),
            planned_ticks: None,
        }
    }

    pub(super) fn write(&self, out: &mut Writer) {
        out.number(0_u8).text(&self.build).text(&self.file).text(&self.text);
        out.list(&self.overrides, |out, text| out.text(text));
        out.list(&self.parts, |out, name| out.text(name));
        out.number(self.first_tick);
        out.list(self.planned_ticks.as_slice(), |out, ticks| out.number(*ticks));
    }
}

pub(super) fn write_file(out: &mut Writer, path: &str, bytes: &Result<Arc<[u8]>, String>) {
    match bytes {
        Ok(bytes) => out.number(1_u8).text(path).sized(bytes),
        Err(reason) => out.number(2_u8).text(path).text(reason),
    };
}

pub(super) fn write_asset(out: &mut Writer, path: &str, number: u64, digest: Digest) {
    out.number(13_u8).text(path).number(number).number(digest.len).raw(&digest.hash.to_le_bytes());
}

pub(super) fn write_versions(out: &mut Writer, simulation: &Simulation) {
    out.number(9_u8).sized(&simulation.versions().to_bytes());
}

/// Begins the start frame. The save follows, to the end of the block and of those that continue it.
pub(super) fn write_start(out: &mut Writer, base: u128) {
    out.number(10_u8).number(base);
}

pub(super) fn write_inherited(out: &mut Writer, (key, outcome): &Inherited) {
    match outcome {
        Ok(bytes) => out.number(11_u8).text(key).sized(bytes),
        Err(reason) => out.number(12_u8).text(key).text(reason),
    };
}

pub(super) fn write_note(out: &mut Writer, key: &str, text: Option<&str>) {
    out.number(14_u8).text(key).list(text.as_slice(), |out, text| out.text(text));
}

pub(super) fn write_order(out: &mut Writer, order: &Order) {
    Order::write(out.number(3_u8), order);
}

pub(super) fn write_unfinished(out: &mut Writer) {
    out.number(8_u8);
}

impl Fingerprint {
    /// The fingerprint of the latest tick. `marks` comes in as the parts' marks of the tick before, and is
    /// updated.
    pub(super) fn next(marks: &mut Vec<u16>, simulation: &mut Simulation) -> Self {
        let parts = simulation.part_hashes();
        marks.resize(parts.len(), 0);
        let each = marks.iter_mut().zip(parts).enumerate();
        let changed = each.filter_map(|(index, (mark, (_, hash)))| {
            (std::mem::replace(mark, part_mark(*hash)) != *mark).then_some((index, *mark))
        });
        Self { changed: changed.collect(), total: total_mark(total_hash(parts)) }
    }

    pub(super) fn write(&self, out: &mut Writer) {
        out.number(4_u8).raw(&self.total.to_le_bytes());
        out.list(&self.changed, |out, (part, mark)| out.count(*part).raw(&mark.to_le_bytes()));
    }
}

impl Ending {
    pub(super) fn write(&self, out: &mut Writer) {
        match self {
            Self::Finished => out.number(5_u8),
            Self::Interrupted => out.number(6_u8),
            Self::Failed(message) => out.number(7_u8).text(message),
            Self::CutShort => out,
        };
    }
}

impl Frame {
    pub(super) fn read(from: &mut Reader) -> Result<Self, Error> {
        Ok(match from.number::<u8>()? {
            0 => Self::Header(Header {
                build: from.text()?,
                file: from.text()?,
                text: from.text()?,
                overrides: from.list(Reader::text)?,
                parts: from.list(Reader::text)?,
                first_tick: from.number()?,
                planned_ticks: from.list(Reader::number)?.pop(),
            }),
            1 => Self::File(FileRead::kept(from.text()?, Ok(from.sized()?.into()))),
            2 => Self::File(FileRead::kept(from.text()?, Err(from.text()?))),
            3 => Self::Order(Order::read(from)?),
            4 => Self::Tick(Fingerprint {
                total: u64::from_le_bytes(from.raw()?),
                changed: from.list(|from| Ok((from.number()?, u16::from_le_bytes(from.raw()?))))?,
            }),
            5 => Self::End(Ending::Finished),
            6 => Self::End(Ending::Interrupted),
            7 => Self::End(Ending::Failed(from.text()?)),
            8 => Self::Unfinished,
            9 => Self::Versions(Versions::read(from.sized()?)?),
            10 => Self::Start { base: from.number()?, save: from.take(from.remaining())?.into() },
            11 => Self::Inherited((from.text()?, Ok(from.sized()?.into()))),
            12 => Self::Inherited((from.text()?, Err(from.text()?))),
            13 => Self::Asset {
                path: from.text()?,
                number: from.number()?,
                digest: Digest { len: from.number()?, hash: u128::from_le_bytes(from.raw()?) },
            },
            14 => Self::Note(from.text()?, from.list(Reader::text)?.pop()),
            kind => return Err(Error::input(format_args!("unknown frame {kind}"))),
        })
    }
}

/// A save of the state after a tick, with all of that tick's marks, from which a replay can start. It
/// shares its blocks with no other frame.
pub(super) struct Keyframe {
    pub(super) fingerprint: Fingerprint,
    pub(super) save: Vec<u8>,
}

impl Keyframe {
    /// `version` is the recording's format version.
    pub(super) fn read(mut content: Vec<u8>, version: u32) -> Result<Self, Error> {
        let mut from = Reader::new(&content);
        let Frame::Tick(fingerprint) = Frame::read(&mut from)? else {
            return Err(Error::input("a keyframe has no hash"));
        };
        if version == 1 {
            from.number::<u64>()?;
        }
        content.drain(..content.len() - from.remaining());
        Ok(Self { fingerprint, save: content })
    }
}
