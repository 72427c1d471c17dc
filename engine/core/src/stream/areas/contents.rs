//! The outcome of loading an area.

use serde::{Deserialize, Serialize, Serializer};

/// The outcome of loading an area: which assets were read, and what went wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AreaContents {
    /// The assets that were read. [`Files::read_confined`](crate::sim::Files::read_confined) has their bytes.
    pub assets: Vec<String>,
    /// The assets that could not be read, each with the reason.
    #[serde(serialize_with = "hash_paths_alone")]
    pub refused: Vec<(String, String)>,
    /// Why the area failed.
    #[serde(serialize_with = "hash_presence_alone")]
    pub failure: Option<String>,
}

// The words of a reason may change between releases and machines, so the hash leaves them out. It
// is the one serializer that is not human-readable.

fn hash_paths_alone<S: Serializer>(refused: &[(String, String)], to: S) -> Result<S::Ok, S::Error> {
    if to.is_human_readable() {
        refused.serialize(to)
    } else {
        to.collect_seq(refused.iter().map(|one| &one.0))
    }
}

fn hash_presence_alone<S: Serializer>(failure: &Option<String>, to: S) -> Result<S::Ok, S::Error> {
    if to.is_human_readable() { failure.serialize(to) } else { failure.is_some().serialize(to) }
}
