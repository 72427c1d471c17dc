//! Files, which reach a simulation through one trait so that recordings can carry them.

use std::collections::BTreeMap;
use std::sync::Arc;

/// The reason that a [`Content`] gives for a path that leads nowhere.
pub const NO_SUCH_FILE: &str = "there is no such file";

/// Where a simulation's files come from.
pub trait Content: Send + Sync + 'static {
    /// The bytes at `path`, or the reason why not, which for a missing file is [`NO_SUCH_FILE`].
    /// A file over `limit_bytes` must not be read.
    fn read(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String>;

    /// Like [`read`](Self::read), for a path that must stay inside the content. The path's text has been
    /// checked; an implementation that has symbolic links must check where they lead.
    fn read_confined(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String> {
        self.read(path, limit_bytes)
    }
}

impl Content for Arc<dyn Content> {
    fn read(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String> {
        (**self).read(path, limit_bytes)
    }

    fn read_confined(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String> {
        (**self).read_confined(path, limit_bytes)
    }
}

/// Wraps a [`Content`] and redirects some paths. The map goes from the path asked for to the path read.
pub(crate) struct Aliased(pub(crate) Box<dyn Content>, pub(crate) BTreeMap<String, String>);

impl Content for Aliased {
    fn read(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String> {
        self.0.read(self.1.get(path).map_or(path, String::as_str), limit_bytes)
    }

    fn read_confined(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String> {
        self.0.read_confined(self.1.get(path).map_or(path, String::as_str), limit_bytes)
    }
}

pub(crate) fn too_large(limit_bytes: u64) -> String {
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
            None => Err(NO_SUCH_FILE.to_owned()),
        }
    }
}

/// Files on disk, by paths relative to a folder. Only a confined read must stay inside it.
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
        use std::io::Read;

        let path = self.0.join(path);
        let metadata = std::fs::metadata(&path).map_err(reason)?;
        if !metadata.is_file() {
            return Err("it is not a regular file".to_owned());
        }
        if metadata.len() > limit_bytes {
            return Err(too_large(limit_bytes));
        }
        let mut file = std::fs::File::open(&path).map_err(reason)?;
        // Reading into a `Vec` would need twice the memory, for the copy into the `Arc`.
        let mut bytes = Arc::from_iter(std::iter::repeat_n(0, metadata.len() as usize));
        file.read_exact(Arc::make_mut(&mut bytes)).map_err(reason)?;
        Ok(bytes)
    }

    fn read_confined(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String> {
        let leads_out = || {
            let folder = self.0.join(".").canonicalize().map_err(reason)?;
            let target = folder.join(path).canonicalize().map_err(reason);
            target.map(|target| !target.starts_with(&folder))
        };
        let mut parts =
            std::path::Path::new(path).ancestors().filter(|part| part.file_name().is_some());
        // WASI cannot always resolve a link, so there none is followed.
        if parts.any(|part| self.0.join(part).is_symlink())
            && (cfg!(target_os = "wasi") || leads_out()?)
        {
            return Err("a link leads out of the content folder".to_owned());
        }
        self.read(path, limit_bytes)
    }
}

/// Describes an I/O error. The text may become state, so it leaves out the platform's own words.
#[cfg(feature = "folder")]
fn reason(error: std::io::Error) -> String {
    match error.kind() {
        std::io::ErrorKind::NotFound => NO_SUCH_FILE.to_owned(),
        kind => kind.to_string(),
    }
}
