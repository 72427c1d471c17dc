//! The container format of a recording: an append-only sequence of checksummed, numbered, compressed
//! blocks.

use std::borrow::Cow;
use std::io::{self, Read, Seek, SeekFrom, Write};

use crate::Error;
use crate::format::binary::check_version;
use crate::sim::Simulation;

const MAGIC: [u8; 8] = *b"FWREC\r\n\x1a";
const VERSION: u32 = 2;
const HEAD_BYTES: usize = 32;
/// The most that a block holds once unpacked.
pub(super) const MAX_BLOCK: usize = 320 << 20;
/// Longer content is written as several blocks of this size.
pub(super) const PIECE_BYTES: usize = 1 << 20;
/// A flag in a block's kind: the content goes on in the next block.
const CONTINUES: u32 = 256;
/// The most that a run of continued blocks holds: a save, and the frames before it.
const MAX_CONTENT: u64 = Simulation::MAX_SAVE_BYTES + PIECE_BYTES as u64;
/// Frames are held until there are this many bytes of them.
pub(super) const BLOCK_BYTES: usize = 16 << 10;
/// Content of fewer bytes is stored uncompressed.
const WORTH_PACKING: usize = 128;

/// What a block holds, so that a seek need not unpack the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BlockKind {
    Ticks = 0,
    /// At least one file, among other frames.
    Files = 1,
    Keyframe = 2,
    /// Blobs that have changed since the keyframe before.
    Blobs = 3,
    /// The end of a keyframe that could not be finished, and does not count.
    Abandoned = 4,
    /// A piece of an asset. The header has the asset's number in place of a tick.
    Asset = 5,
}

pub(super) fn is_recording(start: &[u8]) -> bool {
    start.starts_with(&MAGIC)
}

fn write_failed(error: io::Error) -> Error {
    Error::io("write the recording", &error)
}

fn read_failed(error: io::Error) -> Error {
    Error::io("read it", &error)
}

/// The content of one block as it is stored. It is made apart from the writer, so that any thread can
/// compress.
pub(super) struct Packed<'a> {
    stored: Cow<'a, [u8]>,
    content_len: u32,
    checksum: u32,
}

impl<'a> Packed<'a> {
    pub(super) fn new(content: &'a [u8]) -> Result<Self, Error> {
        let packed = (content.len() >= WORTH_PACKING).then(|| zstd::bulk::compress(content, 3));
        let packed = packed.transpose().map_err(write_failed)?;
        let shorter = packed.filter(|packed| packed.len() < content.len());
        let stored = shorter.map_or(Cow::Borrowed(content), Cow::Owned);
        Ok(Self { checksum: crc32fast::hash(&stored), content_len: content.len() as u32, stored })
    }
}

/// Appends blocks to a recording, and flushes the output after each.
pub(super) struct BlockWriter<W> {
    pub(super) out: W,
    written: u32,
}

impl<W: Write> BlockWriter<W> {
    pub(super) fn new(mut out: W) -> Result<Self, Error> {
        out.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat()).map_err(write_failed)?;
        Ok(Self { out, written: 0 })
    }

    /// Writes `content` as one block or as a run of them. `tick` is the latest tick that has been recorded.
    pub(super) fn write(
        &mut self,
        content: &[u8],
        holds: BlockKind,
        tick: u64,
    ) -> Result<(), Error> {
        let (full, last) =
            content.split_at(content.len().saturating_sub(1) / PIECE_BYTES * PIECE_BYTES);
        for piece in full.chunks(PIECE_BYTES) {
            self.write_block(piece, holds as u32 + CONTINUES, tick)?;
        }
        self.write_block(last, holds as u32, tick)
    }

    /// Adds `bytes` to content that is yet to be [written](Self::write), and writes all whole
    /// pieces of that. What is left stays in `pending`.
    pub(super) fn stream(
        &mut self,
        pending: &mut Vec<u8>,
        bytes: &[u8],
        holds: BlockKind,
        tick: u64,
    ) -> Result<(), Error> {
        for bytes in bytes.chunks(PIECE_BYTES) {
            pending.extend_from_slice(bytes);
            if pending.len() >= PIECE_BYTES {
                self.write_block(pending, holds as u32 + CONTINUES, tick)?;
                pending.clear();
            }
        }
        Ok(())
    }

    fn write_block(&mut self, content: &[u8], holds: u32, tick: u64) -> Result<(), Error> {
        self.write_packed(&Packed::new(content)?, holds, tick)
    }

    pub(super) fn write_packed(
        &mut self,
        packed: &Packed,
        holds: u32,
        tick: u64,
    ) -> Result<(), Error> {
        let Packed { stored, content_len, checksum } = packed;
        let fields = [stored.len() as u32, *content_len, *checksum, self.written, holds];
        let head = [&fields.map(u32::to_le_bytes).concat()[..], &tick.to_le_bytes()].concat();
        let block = [&head[..], &crc32fast::hash(&head).to_le_bytes(), stored].concat();
        self.written = self.written.wrapping_add(1);
        self.out.write_all(&block).and_then(|()| self.out.flush()).map_err(write_failed)
    }
}

/// Where a block starts: its byte offset in the file, and its sequence number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BlockPosition {
    offset: u64,
    number: u32,
}

/// The fixed-size header of a block, which is enough to skip or check the block without unpacking it.
#[derive(Clone, Copy)]
pub(super) struct BlockHeader {
    pub(super) place: BlockPosition,
    pub(super) holds: BlockKind,
    pub(super) tick: u64,
    continues: bool,
    stored_len: usize,
    pub(super) content_len: usize,
    checksum: u32,
}

impl BlockHeader {
    /// The content of this block, from its stored bytes.
    pub(super) fn unpack(self, stored: Vec<u8>) -> Result<Vec<u8>, Error> {
        if self.stored_len == self.content_len {
            return Ok(stored);
        }
        zstd::bulk::decompress(&stored, self.content_len).map_err(|_| damaged(self.place))
    }
}

fn damaged(place: BlockPosition) -> Error {
    Error::input(format_args!("the block at byte {} is damaged", place.offset))
}

/// Reads the blocks of a recording, and checks their checksums and sequence numbers.
pub(super) struct BlockReader<R> {
    input: R,
    pub(super) next: BlockPosition,
    pub(super) version: u32,
}

impl<R: Read> BlockReader<R> {
    pub(super) fn open(input: R) -> Result<Self, Error> {
        let mut reader =
            Self { input, next: BlockPosition { offset: 0, number: 0 }, version: VERSION };
        if reader.take(MAGIC.len())?.is_none_or(|magic| magic != MAGIC) {
            return Err(Error::input("this is not a recording"));
        }
        if let Some(version) = reader.take(4)? {
            reader.version = word(&version, 0);
            check_version("recording", reader.version.into(), VERSION.into())?;
        }
        Ok(reader)
    }

    /// Reads `count` bytes, or gives `None` if the file ends first. `count` comes from the file, so it is
    /// not allocated in advance.
    fn take(&mut self, count: usize) -> Result<Option<Vec<u8>>, Error> {
        let mut bytes = Vec::with_capacity(count.min(1 << 16));
        let read = self.input.by_ref().take(count as u64).read_to_end(&mut bytes);
        self.next.offset += read.map_err(read_failed)? as u64;
        Ok(Some(bytes).filter(|bytes| bytes.len() == count))
    }

    /// Reads the next block's header. It gives `None` at the end of the file, even inside a block, as a
    /// killed process leaves it so.
    pub(super) fn head(&mut self) -> Result<Option<BlockHeader>, Error> {
        let place = self.next;
        let Some(bytes) = self.take(HEAD_BYTES)? else { return Ok(None) };
        let stored_len = word(&bytes, 0) as usize;
        let content_len = word(&bytes, 1) as usize;
        let kinds = [
            BlockKind::Ticks,
            BlockKind::Files,
            BlockKind::Keyframe,
            BlockKind::Blobs,
            BlockKind::Abandoned,
            BlockKind::Asset,
        ];
        let holds = kinds.get((word(&bytes, 4) & !CONTINUES) as usize);
        let continues = word(&bytes, 4) & CONTINUES != 0;
        let is_sane = stored_len <= content_len && content_len <= MAX_BLOCK;
        let is_whole = crc32fast::hash(&bytes[..HEAD_BYTES - 4]) == word(&bytes, 7);
        let &holds = holds.filter(|_| is_sane && is_whole).ok_or_else(|| damaged(place))?;
        if word(&bytes, 3) != place.number {
            let cause = format!("a block is missing or out of place at byte {}", place.offset);
            return Err(Error::input(cause));
        }
        self.next.number = place.number.wrapping_add(1);
        let tick = u64::from(word(&bytes, 5)) | u64::from(word(&bytes, 6)) << 32;
        Ok(Some(BlockHeader {
            place,
            holds,
            tick,
            continues,
            stored_len,
            content_len,
            checksum: word(&bytes, 2),
        }))
    }

    /// The still compressed content of the block whose header has just been read.
    pub(super) fn stored(&mut self, head: BlockHeader) -> Result<Option<Vec<u8>>, Error> {
        match self.take(head.stored_len)? {
            Some(stored) if crc32fast::hash(&stored) != head.checksum => Err(damaged(head.place)),
            stored => Ok(stored),
        }
    }

    /// The unpacked content of the block whose header has just been read, and of the blocks that continue
    /// it. It is empty for a keyframe that was abandoned.
    pub(super) fn content(&mut self, mut head: BlockHeader) -> Result<Option<Vec<u8>>, Error> {
        let mut content = Vec::new();
        loop {
            let Some(stored) = self.stored(head)? else { return Ok(None) };
            let mut piece = head.unpack(stored)?;
            if content.len() as u64 + piece.len() as u64 > MAX_CONTENT {
                return Err(damaged(head.place));
            }
            if content.is_empty() {
                content = piece
            } else {
                content.append(&mut piece)
            }
            if !head.continues {
                return Ok(Some(if head.holds == BlockKind::Abandoned {
                    Vec::new()
                } else {
                    content
                }));
            }
            let Some(next) = self.head()? else { return Ok(None) };
            head = next;
        }
    }
}

impl<R: Read + Seek> BlockReader<R> {
    pub(super) fn go_to(&mut self, place: BlockPosition) -> Result<(), Error> {
        self.next = place;
        self.input.seek(SeekFrom::Start(place.offset)).map(drop).map_err(read_failed)
    }

    /// The stored bytes of a block that has been passed. The reader is left just after it.
    pub(super) fn stored_at(&mut self, head: BlockHeader) -> Result<Vec<u8>, Error> {
        self.go_to(head.place)?;
        self.head()?;
        self.stored(head)?.ok_or_else(|| Error::input("the file has shrunk"))
    }

    /// The headers of the blocks that start files, assets, blobs or a keyframe, up to the end or the first damage.
    /// It leaves the reader where it was.
    pub(super) fn index(&mut self) -> Result<Vec<BlockHeader>, Error> {
        let resume = self.next;
        let mut heads = Vec::new();
        let length = self.input.seek(SeekFrom::End(0)).map_err(read_failed)?;
        self.go_to(BlockPosition { offset: MAGIC.len() as u64 + 4, number: 0 })?;
        let mut first = None;
        while let Ok(Some(head)) = self.head() {
            self.next.offset += head.stored_len as u64;
            if self.next.offset > length {
                break;
            }
            self.input.seek_relative(head.stored_len as i64).map_err(read_failed)?;
            first.get_or_insert(head);
            let whole = first.take_if(|_| !head.continues);
            if let Some(whole) = whole
                && !matches!(head.holds, BlockKind::Ticks | BlockKind::Abandoned)
            {
                heads.push(whole);
            }
        }
        self.go_to(resume)?;
        Ok(heads)
    }
}

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}
