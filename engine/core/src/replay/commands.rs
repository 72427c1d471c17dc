//! Commands by tick, compressed so that hours of a full server fit in memory and in a file.

use std::io::{Read, Write};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;

use crate::Error;
use crate::format::binary::{Reader, Writer, check_version};
use crate::sim::{Order, Simulation, Versions};

const MAGIC: [u8; 8] = *b"FWCMDS\r\n";
const VERSION: u64 = 1;

/// A block ends at this many commands, or at this many bytes of them.
const BLOCK_COMMANDS: usize = 4096;
const BLOCK_BYTES: usize = 1 << 20;
/// The most that a block in a file may unpack to. One command can be large.
const MAX_BLOCK_BYTES: u64 = 2 << 30;

/// A list of commands with their ticks, in order. Clones and parts of it share its blocks.
#[derive(Clone, Default)]
pub struct CommandList {
    blocks: Vec<Arc<Block>>,
}

/// A deflated run of consecutive commands. It never changes, so lists can share it.
struct Block {
    ticks: RangeInclusive<u64>,
    len: usize,
    deflated: Vec<u8>,
    /// The commands that give entities names, which a world must know of before its first tick.
    naming: Vec<Order>,
}

fn inflate(deflated: &[u8]) -> Result<Vec<(u64, Order)>, Error> {
    let damaged = || Error::input("the list of commands is damaged");
    let mut bytes = Vec::new();
    let inflated = DeflateDecoder::new(deflated).take(MAX_BLOCK_BYTES).read_to_end(&mut bytes);
    inflated.map_err(|_| damaged())?;
    let mut from = Reader::new(&bytes);
    let mut commands = Vec::new();
    while from.remaining() > 0 && commands.len() < BLOCK_COMMANDS {
        commands.push((from.number()?, Order::read(&mut from)?));
    }
    if from.remaining() > 0 { Err(damaged()) } else { Ok(commands) }
}

impl Block {
    fn of(commands: &[(u64, Order)], deflated: Vec<u8>) -> Option<Arc<Self>> {
        let orders = commands.iter().map(|(_, order)| order);
        Some(Arc::new(Self {
            ticks: commands.first()?.0..=commands.last()?.0,
            len: commands.len(),
            deflated,
            naming: orders.filter(|order| super::playback::gives_names(order)).cloned().collect(),
        }))
    }

    fn commands(&self) -> Vec<(u64, Order)> {
        inflate(&self.deflated).expect("a block was written here, or was checked when it was read")
    }
}

/// Builds a [`CommandList`] by adding commands at its end, and compresses each block as it fills.
#[derive(Default)]
pub(super) struct Appender {
    list: CommandList,
    commands: Vec<(u64, Order)>,
    bytes: Writer,
}

impl Appender {
    pub(super) fn push(&mut self, (tick, order): (u64, Order)) {
        Order::write(self.bytes.number(tick), &order);
        self.commands.push((tick, order));
        if self.commands.len() == BLOCK_COMMANDS || self.bytes.bytes.len() >= BLOCK_BYTES {
            self.end_block();
        }
    }

    fn end_block(&mut self) {
        if self.commands.is_empty() {
            return;
        }
        let mut deflater = DeflateEncoder::new(Vec::new(), Compression::fast());
        let deflated = deflater.write_all(&self.bytes.bytes).and_then(|()| deflater.finish());
        let deflated = deflated.expect("writing to memory does not fail");
        if let Some(block) = Block::of(&self.commands, deflated) {
            self.list.blocks.push(block);
        }
        self.commands.clear();
        self.bytes.bytes.clear();
    }

    /// Adds the commands of `block` that `is_kept` accepts, given their index in the block and their tick.
    fn push_some(&mut self, block: &Block, is_kept: impl Fn(usize, u64) -> bool) {
        let numbered = block.commands().into_iter().enumerate();
        for (index, (tick, order)) in numbered {
            if is_kept(index, tick) {
                self.push((tick, order));
            }
        }
    }

    fn push_block(&mut self, block: &Arc<Block>) {
        self.end_block();
        self.list.blocks.push(block.clone());
    }

    pub(super) fn finish(mut self) -> CommandList {
        self.end_block();
        self.list
    }
}

/// The commands must come in the order of their ticks.
impl FromIterator<(u64, Order)> for CommandList {
    fn from_iter<I: IntoIterator<Item = (u64, Order)>>(commands: I) -> Self {
        let mut appender = Appender::default();
        commands.into_iter().for_each(|command| appender.push(command));
        appender.finish()
    }
}

impl CommandList {
    /// The most commands in a list.
    pub(super) const MAX_LEN: usize = 1_000_000_000;

    /// How many commands there are.
    pub fn len(&self) -> usize {
        self.blocks.iter().map(|block| block.len).sum()
    }

    /// Whether the list has no commands.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Each command with its tick. It unpacks a block at a time.
    pub fn iter(&self) -> impl Iterator<Item = (u64, Order)> {
        self.blocks.iter().flat_map(|block| block.commands())
    }

    pub(super) fn naming(&self) -> impl Iterator<Item = &Order> {
        self.blocks.iter().flat_map(|block| &block.naming)
    }

    /// The commands of these ticks.
    #[must_use]
    pub fn within(&self, ticks: RangeInclusive<u64>) -> Self {
        let mut appender = Appender::default();
        for block in &self.blocks {
            let first = block.ticks.start();
            let last = block.ticks.end();
            if ticks.contains(first) && ticks.contains(last) {
                appender.push_block(block);
            } else if first <= ticks.end() && last >= ticks.start() {
                appender.push_some(block, |_, tick| ticks.contains(&tick));
            }
        }
        appender.finish()
    }

    /// The list without the commands at these indices.
    #[must_use]
    pub fn without(&self, dropped: Range<usize>) -> Self {
        let mut appender = Appender::default();
        let mut start = 0;
        for block in &self.blocks {
            let end = start + block.len;
            if end <= dropped.start || start >= dropped.end {
                appender.push_block(block);
            } else if start < dropped.start || end > dropped.end {
                appender.push_some(block, |index, _| !dropped.contains(&(start + index)));
            }
            start = end;
        }
        appender.finish()
    }

    /// Both lists in one. On each tick the commands of `later` come last.
    pub(super) fn merged(self, later: Self) -> Self {
        if self.is_empty() || later.is_empty() {
            return if later.is_empty() { self } else { later };
        }
        let mut first = self.iter().peekable();
        let mut second = later.iter().peekable();
        let next = || {
            let until = second.peek().map_or(u64::MAX, |(tick, _)| *tick);
            first.next_if(|(tick, _)| *tick <= until).or_else(|| second.next())
        };
        std::iter::from_fn(next).collect()
    }

    /// The list as a file, for a scenario of the game of `simulation` to name.
    pub fn to_bytes(&self, simulation: &Simulation) -> Vec<u8> {
        let mut out = Writer::default();
        out.raw(&MAGIC).number(VERSION).sized(&simulation.versions().to_bytes());
        out.list(&self.blocks, |out, block| out.sized(&block.deflated));
        let checksum = crc32fast::hash(&out.bytes);
        out.raw(&checksum.to_le_bytes());
        out.bytes
    }

    /// Reads a file, and migrates its commands to the game of `simulation`.
    pub(super) fn read(bytes: &[u8], simulation: &Simulation) -> Result<Self, Error> {
        let not_one = || Error::input("this is not a list of commands, such as `extract` writes");
        let mut from = Reader::new(bytes.strip_prefix(&MAGIC).ok_or_else(not_one)?);
        check_version("list of commands", from.number()?, VERSION)?;
        let is_whole = bytes.split_last_chunk().is_some_and(|(checked, checksum)| {
            crc32fast::hash(checked) == u32::from_le_bytes(*checksum)
        });
        if !is_whole {
            return Err(Error::input("the list of commands is damaged or cut short"));
        }
        let upgrade = simulation.upgrade_from(&Versions::read(from.sized()?)?);
        let mut appender = Appender::default();
        let mut latest = 0;
        let mut count = 0;
        for _ in 0..from.number::<usize>()? {
            let deflated = from.sized()?;
            let mut commands = Vec::new();
            for (tick, order) in inflate(deflated)? {
                if std::mem::replace(&mut latest, tick) > tick {
                    return Err(Error::input("the commands are out of order"));
                }
                if let Some(order) = upgrade.order(order) {
                    commands.push((tick, order));
                }
            }
            count += commands.len();
            Self::check_len(count)?;
            commands.iter().try_for_each(|(_, order)| simulation.check_command(&order.name))?;
            if upgrade.keeps_commands() {
                if let Some(block) = Block::of(&commands, deflated.to_vec()) {
                    appender.list.blocks.push(block);
                }
            } else {
                commands.into_iter().for_each(|command| appender.push(command));
            }
        }
        Ok(appender.finish())
    }

    pub(super) fn check_len(len: usize) -> Result<(), Error> {
        if len > Self::MAX_LEN {
            let cause = format!("it has over {} commands; extract a stretch", Self::MAX_LEN);
            return Err(Error::input(cause));
        }
        Ok(())
    }
}

/// Looks up a list's commands by tick. It caches the block that it unpacked last, as playback reads in
/// order.
pub(super) struct Cursor {
    pub(super) list: CommandList,
    unpacked: Option<(usize, Vec<(u64, Order)>)>,
}

impl Cursor {
    pub(super) fn new(list: CommandList) -> Self {
        Self { list, unpacked: None }
    }

    pub(super) fn orders_of(&mut self, tick: u64) -> Vec<Order> {
        let blocks = &self.list.blocks;
        let first = blocks.partition_point(|block| *block.ticks.end() < tick);
        let covering = (first..blocks.len()).take_while(|at| blocks[*at].ticks.contains(&tick));
        let mut orders = Vec::new();
        for number in covering {
            self.unpacked.take_if(|(unpacked, _)| *unpacked != number);
            let (_, commands) =
                self.unpacked.get_or_insert_with(|| (number, blocks[number].commands()));
            let later = &commands[commands.partition_point(|(own, _)| *own < tick)..];
            let due = later.iter().take_while(|(own, _)| *own == tick);
            orders.extend(due.map(|(_, order)| order.clone()));
        }
        orders
    }
}
