//! Telling other programs that a file is being written, while they can still read it.

use std::fs::File;
use std::path::Path;

/// Marks `file`, which is open for writing, as [being written](is_being_written) until it is closed.
pub fn mark_as_being_written(file: &File) {
    // A lock on Windows would shut readers out. There the open handle is the mark.
    if cfg!(not(windows)) {
        // Some network file systems have no locks, and their files are still worth writing.
        _ = file.try_lock();
    }
}

/// Whether some program has [marked](mark_as_being_written) the file, and still has it open.
#[cfg(not(windows))]
pub fn is_being_written(path: &Path) -> bool {
    use std::fs::TryLockError;

    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Whether some program has [marked](mark_as_being_written) the file, and still has it open.
#[cfg(windows)]
pub fn is_being_written(path: &Path) -> bool {
    use std::os::windows::fs::OpenOptionsExt;

    const FILE_SHARE_READ: u32 = 1;
    const FILE_SHARE_DELETE: u32 = 4;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    let without_writers =
        File::options().read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path);
    without_writers.is_err_and(|error| error.raw_os_error() == Some(ERROR_SHARING_VIOLATION))
}

/// Refuses a file at `path` that is not a recording, or that another program is writing.
#[cfg(feature = "recording")]
pub fn check_can_record_to(path: &Path) -> Result<(), crate::Error> {
    use std::io::Read;

    use crate::Error;
    use crate::replay::Replay;

    let Ok(metadata) = std::fs::metadata(path) else { return Ok(()) };
    let not_one = || Error::input("it is there already, and is not a recording");
    if !metadata.is_file() {
        return Err(not_one());
    }
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(8).read_to_end(&mut start));
    read.map_err(|error| Error::io("write it", &error))?;
    if !start.is_empty() && !Replay::is_recording(&start) {
        return Err(not_one());
    }
    if is_being_written(path) { Err(Error::input("another program is writing it")) } else { Ok(()) }
}
