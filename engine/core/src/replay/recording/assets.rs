//! The assets in a recording that is being read. Each is unpacked only when a system asks for it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use super::blocks::{BlockHeader, BlockPosition, BlockReader, PIECE_BYTES};
use crate::Error;
use crate::sim::{AssetBytes, Digest, FileData, Files, RecordedAsset};

const MAX_PIECES: usize = Files::MAX_BYTES as usize / PIECE_BYTES;

/// The file of a recording that [`Replay::open_file`](super::Replay::open_file) has opened. Clones share the
/// file, and each has a position of its own.
#[derive(Clone)]
pub struct RecordingFile {
    file: Arc<Mutex<File>>,
    position: u64,
}

impl RecordingFile {
    pub(super) fn new(file: File) -> Self {
        Self { file: Arc::new(Mutex::new(file)), position: 0 }
    }

    fn at_own_position<T>(
        &mut self,
        act: impl FnOnce(&mut File) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let outcome = act(&mut file)?;
        self.position = file.stream_position()?;
        Ok(outcome)
    }
}

impl Read for RecordingFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.at_own_position(|file| file.read(buffer))
    }
}

impl Seek for RecordingFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.at_own_position(|file| file.seek(to))
    }
}

/// Where the stored bytes of one block of an asset are.
#[derive(Clone)]
enum Stored {
    InFile(RecordingFile),
    /// For an input that cannot be read a second time.
    InMemory(Arc<[u8]>),
}

/// One block of an asset.
#[derive(Clone)]
struct Piece {
    head: BlockHeader,
    stored: Stored,
}

impl Piece {
    fn unpack(&self) -> Result<Vec<u8>, Error> {
        self.head.unpack(match &self.stored {
            Stored::InMemory(bytes) => bytes.to_vec(),
            Stored::InFile(file) => {
                BlockReader::open(BufReader::new(file.clone()))?.stored_at(self.head)?
            }
        })
    }
}

/// The blocks of assets that a replay has passed.
#[derive(Default)]
pub(super) struct AssetIndex {
    /// The recording itself, if it can be read at any place.
    file: Option<RecordingFile>,
    /// By the asset's number, and then in the order of the file.
    pieces: BTreeMap<u64, Arc<BTreeMap<BlockPosition, Piece>>>,
}

impl AssetIndex {
    pub(super) fn of_file(file: RecordingFile) -> Self {
        Self { file: Some(file), pieces: BTreeMap::new() }
    }

    /// Notes a block. `read` gives its stored bytes, and is called only if those must be kept.
    pub(super) fn add(
        &mut self,
        head: BlockHeader,
        read: impl FnOnce() -> Result<Vec<u8>, Error>,
    ) -> Result<(), Error> {
        let stored = match &self.file {
            Some(file) => Stored::InFile(file.clone()),
            None => Stored::InMemory(read()?.into()),
        };
        let pieces = self.pieces.entry(head.tick).or_default();
        if !pieces.contains_key(&head.place) {
            if pieces.len() == MAX_PIECES {
                return Err(Error::input(format_args!("asset {} has too many blocks", head.tick)));
            }
            Arc::make_mut(pieces).insert(head.place, Piece { head, stored });
        }
        Ok(())
    }

    /// The asset with this number, all of whose blocks have been passed.
    pub(super) fn get(&self, number: u64, digest: Digest) -> Result<FileData, Error> {
        let pieces = self.pieces.get(&number).cloned().unwrap_or_default();
        let len: u64 = pieces.values().map(|piece| piece.head.content_len as u64).sum();
        if len != digest.len || len > Files::MAX_BYTES {
            return Err(Error::input(format_args!("asset {number} is not whole")));
        }
        Ok(FileData::Asset { digest, recorded: Some(Arc::new(PackedAsset { digest, pieces })) })
    }
}

/// One asset, as the blocks that hold it.
struct PackedAsset {
    digest: Digest,
    pieces: Arc<BTreeMap<BlockPosition, Piece>>,
}

impl RecordedAsset for PackedAsset {
    fn read(&self) -> Result<AssetBytes, String> {
        let mut bytes = Arc::from_iter(std::iter::repeat_n(0, self.digest.len as usize));
        let mut rest: &mut [u8] = Arc::make_mut(&mut bytes);
        for piece in self.pieces.values() {
            let content = piece.unpack().map_err(|error| format!("in the recording: {error}"))?;
            // No piece unpacks to more than its header says, and those lengths add up to the asset's.
            let (own, later) = rest.split_at_mut(content.len());
            own.copy_from_slice(&content);
            rest = later;
        }
        let asset = AssetBytes::new(bytes);
        if asset.digest != self.digest {
            return Err("its copy in the recording is damaged".to_owned());
        }
        Ok(asset)
    }
}
