//! Outputs that replace their file only once they are worth having.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use farwater::Error;
use tempfile::TempPath;

/// A file under a temporary name. Dropping it leaves the destination as it was.
pub(crate) struct Draft {
    /// `None` for a pipe or a device, which is written directly.
    temporary: Option<TempPath>,
    destination: PathBuf,
}

pub(crate) fn cannot_write(path: &Path, error: io::Error) -> Error {
    Error::input(format_args!("cannot write it: {}", error.kind())).in_file(path.display())
}

impl Draft {
    pub(crate) fn create(path: &Path) -> Result<(File, Self), Error> {
        // A link keeps pointing at the file.
        let destination = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let create = || {
            if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
                return Ok((File::create(path)?, None));
            }
            let folder = destination.parent().unwrap_or(Path::new(""));
            let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
            let (file, temporary) = draft.into_parts();
            Ok((file, Some(temporary)))
        };
        let (file, temporary) = create().map_err(|error| cannot_write(path, error))?;
        Ok((file, Self { temporary, destination }))
    }

    /// Moves the file into place. It can still be written to.
    pub(crate) fn publish(self) -> Result<(), Error> {
        let moved = self.temporary.map_or(Ok(()), |temporary| temporary.persist(&self.destination));
        moved.map_err(|failure| cannot_write(&self.destination, failure.error))
    }
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let (mut file, draft) = Draft::create(path)?;
    file.write_all(bytes).map_err(|error| cannot_write(path, error))?;
    draft.publish()
}

/// Refuses an `output` that is one of `inputs`.
pub(crate) fn check_is_not(
    output: &Path,
    inputs: impl IntoIterator<Item = PathBuf>,
) -> Result<(), Error> {
    let Ok(existing) = output.canonicalize() else { return Ok(()) };
    if inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing)) {
        return Err(Error::input("writing it would overwrite an input").in_file(output.display()));
    }
    Ok(())
}
