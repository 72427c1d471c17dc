//! Digests of files, by which the nodes of a cluster find out whether they have the same.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128;

use super::assets::AssetCache;
use super::paths::confine;
use crate::sim::Files;

/// What identifies the bytes of one file. It finds accidents, and is not cryptographic.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileDigest {
    /// The file's path.
    pub path: String,
    /// Its length.
    pub len: u64,
    /// A hash of its bytes. It is zero if the file cannot be read.
    pub hash: u128,
}

/// Hashes a game's files on any thread, without keeping them and without a tick hearing of it.
pub struct FileHasher(Arc<AssetCache>);

impl FileHasher {
    /// The hasher of the content that `files` reads.
    pub fn of(files: &Files) -> Self {
        Self(files.assets.clone())
    }

    /// The digest of the file that [`Files::read`] would find.
    pub fn digest(&self, path: &str) -> FileDigest {
        digest_of(path, self.0.content.read(path, Files::MAX_BYTES).ok().as_deref())
    }

    /// The path under which [`Files::read_confined`] reads a file. `None` if it refuses the path itself.
    pub fn confined_path(path: &str) -> Option<String> {
        confine(path).ok()
    }

    /// The digest for a logged read. A refusal is logged under a path of its own, and stands for its file.
    #[cfg(feature = "recording")]
    pub(crate) fn of_read(&self, path: &str, bytes: Option<&[u8]>) -> FileDigest {
        match super::files::refused_file(path) {
            Some(path) => self.digest(path),
            None => digest_of(path, bytes),
        }
    }
}

fn digest_of(path: &str, bytes: Option<&[u8]>) -> FileDigest {
    let len = bytes.map_or(0, |bytes| bytes.len() as u64);
    FileDigest { path: path.to_owned(), len, hash: bytes.map_or(0, xxh3_128) }
}
