//! Files, which reach a simulation through one trait so that recordings can carry them.

use std::collections::BTreeMap;
use std::sync::Arc;

use bevy_ecs::prelude::*;

use crate::Error;

/// Where a simulation's files come from.
pub trait Content: Send + Sync + 'static {
    /// The bytes at `path`, or the reason why not. A file over `limit_bytes` must not be read.
    fn read(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String>;
}

impl Content for Arc<dyn Content> {
    fn read(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String> {
        (**self).read(path, limit_bytes)
    }
}

/// Content with some files under other paths.
pub(super) struct Aliased(pub(super) Box<dyn Content>, pub(super) BTreeMap<String, String>);

impl Content for Aliased {
    fn read(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String> {
        self.0.read(self.1.get(path).map_or(path, String::as_str), limit_bytes)
    }
}

fn too_large(limit_bytes: u64) -> String {
    format!("it is larger than the limit of {limit_bytes} bytes")
}

/// Files held in memory. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Memory(BTreeMap<String, Arc<[u8]>>);

impl Memory {
    /// Adds a file.
    #[must_use]
    pub fn with(mut self, path: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.0.insert(path.to_owned(), bytes.as_ref().into());
        self
    }
}

impl Content for Memory {
    fn read(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String> {
        match self.0.get(path) {
            Some(bytes) if bytes.len() as u64 > limit_bytes => Err(too_large(limit_bytes)),
            Some(bytes) => Ok(bytes.clone()),
            None => Err("there is no such file".to_owned()),
        }
    }
}

/// Files on disk, by paths relative to a folder. A path may lead out of it.
#[cfg(feature = "folder")]
#[derive(Clone, Debug)]
pub struct Folder(std::path::PathBuf);

#[cfg(feature = "folder")]
impl Folder {
    /// The files reached from `folder`.
    pub fn new(folder: impl Into<std::path::PathBuf>) -> Self {
        Self(folder.into())
    }
}

#[cfg(feature = "folder")]
impl Content for Folder {
    fn read(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String> {
        use std::io::{ErrorKind, Read};

        // The reason may become state, so it leaves out the platform's own words.
        let reason = |error: std::io::Error| match error.kind() {
            ErrorKind::NotFound => "there is no such file".to_owned(),
            kind => kind.to_string(),
        };
        let path = self.0.join(path);
        let metadata = std::fs::metadata(&path).map_err(reason)?;
        if !metadata.is_file() {
            return Err("it is not a regular file".to_owned());
        }
        if metadata.len() > limit_bytes {
            return Err(too_large(limit_bytes));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        let file = std::fs::File::open(&path).map_err(reason)?;
        file.take(metadata.len()).read_to_end(&mut bytes).map_err(reason)?;
        Ok(bytes.into())
    }
}

/// One read, and what came of it.
#[derive(Clone)]
pub(crate) struct FileRead {
    pub(crate) path: String,
    pub(crate) outcome: Result<Arc<[u8]>, String>,
}

/// A system's way to read a file.
///
/// The first read of a path, a failed one too, settles the answer for the whole run and goes into
/// its recording.
#[derive(Resource)]
pub struct Files {
    content: Box<dyn Content>,
    reads: Vec<FileRead>,
    by_path: BTreeMap<String, usize>,
}

impl Files {
    /// The largest file that can be read.
    pub const MAX_BYTES: u64 = 256 << 20;

    pub(super) fn new(content: Box<dyn Content>, earlier: Vec<FileRead>) -> Self {
        let mut files = Self { content, reads: Vec::new(), by_path: BTreeMap::new() };
        for read in earlier {
            files.settle(read);
        }
        files
    }

    /// The bytes at `path`, if there are no more than `limit_bytes` and [`Self::MAX_BYTES`].
    pub fn read(&mut self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, Error> {
        let limit_bytes = limit_bytes.min(Self::MAX_BYTES);
        if !self.by_path.contains_key(path) {
            // One limit for all, so that no answer depends on who asked first.
            let outcome = self.content.read(path, Self::MAX_BYTES);
            self.settle(FileRead { path: path.to_owned(), outcome });
        }
        let reason = match &self.reads[self.by_path[path]].outcome {
            Ok(bytes) if bytes.len() as u64 <= limit_bytes => return Ok(bytes.clone()),
            Ok(_) => too_large(limit_bytes),
            Err(reason) => reason.clone(),
        };
        Err(Error::input(format_args!("cannot read {path:?}: {reason}")))
    }

    /// The paths that have been asked for, in order.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.reads.iter().map(|read| read.path.as_str())
    }

    /// The size of all that has been read.
    pub fn bytes_read(&self) -> u64 {
        self.reads.iter().flat_map(|read| &read.outcome).map(|bytes| bytes.len() as u64).sum()
    }

    pub(crate) fn settle(&mut self, read: FileRead) {
        self.by_path.insert(read.path.clone(), self.reads.len());
        self.reads.push(read);
    }

    #[cfg(feature = "recording")]
    pub(crate) fn reads(&self) -> &[FileRead] {
        &self.reads
    }
}
