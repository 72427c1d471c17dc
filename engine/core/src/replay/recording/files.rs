//! A recording's files as the content of a script.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Error;
use crate::sim::{Content, FileData, FileRead, NO_SUCH_FILE, Outcome, refusal_path};

/// The files that a recording holds, by path. A read that failed in the run gives the same error again.
pub(super) struct RecordedFiles(BTreeMap<String, Outcome>);

impl RecordedFiles {
    /// It fails if an asset changed during the run, as a script has one version of each file.
    pub(super) fn new(reads: Vec<FileRead>) -> Result<Self, Error> {
        let digest_of = |outcome: &Outcome| match outcome {
            Ok(FileData::Asset { digest, .. }) => Some(*digest),
            _ => None,
        };
        let mut files = BTreeMap::new();
        for FileRead { path, outcome } in reads {
            let earlier = files.get(&path).and_then(digest_of);
            if earlier.is_some() && earlier != digest_of(&outcome) {
                return Err(Error::input(format_args!(
                    "{path:?} changed on the disk during these ticks, so they can only be replayed; \
                     end before its area loads again"
                )));
            }
            files.insert(path, outcome);
        }
        Ok(Self(files))
    }

    fn get(&self, path: &str) -> Option<Result<Arc<[u8]>, String>> {
        Some(match self.0.get(path)? {
            Ok(FileData::Kept(bytes)) => Ok(bytes.clone()),
            Ok(FileData::Asset { recorded, .. }) => recorded.as_ref()?.read().map(|it| it.bytes),
            Err(reason) => Err(reason.clone()),
        })
    }
}

impl Content for RecordedFiles {
    fn read(&self, path: &str, _: u64) -> Result<Arc<[u8]>, String> {
        self.get(path).unwrap_or_else(|| Err(NO_SUCH_FILE.to_owned()))
    }

    fn read_confined(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, String> {
        self.get(&refusal_path(path, limit_bytes)).unwrap_or_else(|| self.read(path, limit_bytes))
    }
}
