//! The archive: state that is out of the ECS, yet still hashed, saved and rolled back.

mod access;
mod blobs;
mod snapshot;
mod watch;

pub use self::access::{Archive, ArchiveReader, ArchiveView};
#[cfg(any(feature = "recording", feature = "sqlite"))]
pub use self::blobs::BlobSource;
#[cfg(feature = "recording")]
pub(crate) use self::blobs::recorded_path;
pub(crate) use self::blobs::{ARCHIVE, Blobs, WrittenKeys};
pub use self::snapshot::{ArchiveSnapshot, ReadAhead};
pub(crate) use self::watch::Watches;
#[cfg(feature = "recording")]
pub(crate) use self::watch::{Inherited, Watch};
