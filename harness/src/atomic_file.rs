//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use farwater::Error;
use farwater::host::mark_as_being_written;
use tempfile::TempPath;

/// A file being written under a temporary name. Dropping it unpublished leaves the destination as it was.
pub(crate) struct Draft {
    /// `None` for a pipe or a device, which is written directly.
    temporary: Option<(File, TempPath)>,
    destination: PathBuf,
}

pub(crate) fn cannot_write(path: &Path, error: io::Error) -> Error {
    Error::io("write it", &error).in_file(path.display())
}

impl Draft {
    /// The file is marked as being written for as long as it is open.
    pub(crate) fn create(path: &Path) -> Result<(File, Self), Error> {
        // Write to the target of a symbolic link, so that the link itself is not replaced.
        let destination = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let create = || {
            if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
                return Ok((File::create(path)?, None));
            }
            let folder = destination.parent().unwrap_or(Path::new(""));
            let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
            let (file, temporary) = draft.into_parts();
            mark_as_being_written(&file);
            Ok((file.try_clone()?, Some((file, temporary))))
        };
        let (file, temporary) = create().map_err(|error| cannot_write(path, error))?;
        Ok((file, Self { temporary, destination }))
    }

    /// Syncs the file to disk and moves it into place. The open file can still be written to afterwards.
    pub(crate) fn publish(self) -> Result<(), Error> {
        let Some((file, temporary)) = self.temporary else { return Ok(()) };
        let moved = file.sync_all().and_then(|()| Ok(temporary.persist(&self.destination)?));
        moved.map_err(|error| cannot_write(&self.destination, error))?;
        // The new name is durable once its folder is. Not every system can open a folder.
        let folder = Path::new(".").join(&self.destination).with_file_name("");
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// Returns once all of a file that has been published is on the disk.
pub(crate) fn sync(file: &File, path: &Path) -> Result<(), Error> {
    let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file());
    if is_regular { file.sync_all().map_err(|error| cannot_write(path, error)) } else { Ok(()) }
}

/// A draft of `path` with what `fill` writes.
pub(crate) fn draft(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), Error>,
) -> Result<Draft, Error> {
    let (file, draft) = Draft::create(path)?;
    let mut out = BufWriter::new(file);
    fill(&mut out).map_err(|error| error.in_file(path.display()))?;
    out.flush().map_err(|error| cannot_write(path, error))?;
    Ok(draft)
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    draft(path, |out| out.write_all(bytes).map_err(|error| cannot_write(path, error)))?.publish()
}
