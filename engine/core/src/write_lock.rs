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
