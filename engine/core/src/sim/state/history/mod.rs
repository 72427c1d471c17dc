//! How a game's types have changed, so that what earlier versions stored can still be read.

mod patch;
mod registration;
mod types;
mod upgrade;
mod versions;

pub(crate) use self::types::{History, WrittenType};
pub(crate) use self::upgrade::{InputUpgrade, Upgrade};
pub(crate) use self::versions::Versions;
