//! The container: checked, compressed blocks that are only ever appended.

use std::io::{Read, Write};

use crate::Error;
use crate::format::binary::check_version;

const MAGIC: [u8; 8] = *b"FWREC\r\n\x1a";
const VERSION: u32 = 1;
/// The most that a block holds once unpacked.
const MAX_BLOCK: usize = 320 << 20;
/// Less than this is stored as it is.
const WORTH_PACKING: usize = 128;

pub(super) fn is_recording(start: &[u8]) -> bool {
    start.starts_with(&MAGIC)
}

pub(super) fn write_failed(error: std::io::Error) -> Error {
    Error::input(format_args!("cannot write the recording: {error}"))
}

pub(super) fn write_start(out: &mut impl Write) -> Result<(), Error> {
    out.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat()).map_err(write_failed)
}

pub(super) fn write_block(out: &mut impl Write, content: &[u8]) -> Result<(), Error> {
    if content.len() > MAX_BLOCK {
        let cause = format!("a tick's inputs are over {} MiB, too much to record", MAX_BLOCK >> 20);
        return Err(Error::input(cause));
    }
    let packed = (content.len() >= WORTH_PACKING).then(|| zstd::bulk::compress(content, 3));
    let packed = packed.transpose().map_err(write_failed)?;
    let stored = packed.as_deref().filter(|packed| packed.len() < content.len()).unwrap_or(content);
    let fields = [stored.len() as u32, content.len() as u32, crc32fast::hash(stored)];
    let head = fields.map(u32::to_le_bytes).concat();
    let block = [&head[..], &crc32fast::hash(&head).to_le_bytes(), stored].concat();
    out.write_all(&block).and_then(|()| out.flush()).map_err(write_failed)
}

pub(super) struct BlockReader<R> {
    input: R,
    offset: u64,
}

impl<R: Read> BlockReader<R> {
    pub(super) fn open(input: R) -> Result<Self, Error> {
        let mut reader = Self { input, offset: 0 };
        if reader.take(MAGIC.len())?.is_none_or(|magic| magic != MAGIC) {
            return Err(Error::input("this is not a recording"));
        }
        if let Some(version) = reader.take(4)? {
            check_version("recording", word(&version, 0).into(), VERSION.into())?;
        }
        Ok(reader)
    }

    /// `None` if the file ends first. A length is never trusted with an allocation.
    fn take(&mut self, count: usize) -> Result<Option<Vec<u8>>, Error> {
        let mut bytes = Vec::new();
        let read = self.input.by_ref().take(count as u64).read_to_end(&mut bytes);
        self.offset += read.map_err(|e| Error::input(format_args!("cannot read it: {e}")))? as u64;
        Ok(Some(bytes).filter(|bytes| bytes.len() == count))
    }

    /// `None` at the end of the file, even inside a block: that is how a kill leaves it.
    pub(super) fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let start = self.offset;
        let damaged = || Error::input(format_args!("the block at byte {start} is damaged"));
        let Some(head) = self.take(16)? else { return Ok(None) };
        let (stored_len, content_len) = (word(&head, 0) as usize, word(&head, 1) as usize);
        let is_sane = stored_len <= content_len && content_len <= MAX_BLOCK;
        if crc32fast::hash(&head[..12]) != word(&head, 3) || !is_sane {
            return Err(damaged());
        }
        let Some(stored) = self.take(stored_len)? else { return Ok(None) };
        if crc32fast::hash(&stored) != word(&head, 2) {
            return Err(damaged());
        }
        if stored_len == content_len {
            return Ok(Some(stored));
        }
        zstd::bulk::decompress(&stored, content_len).map(Some).map_err(|_| damaged())
    }
}

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}
