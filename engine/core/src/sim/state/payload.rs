//! What a registered type must be.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// What a command or an event must be. Derive `Clone`, `Serialize` and `Deserialize`.
pub trait Payload: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Payload for T {}

/// What a component or a resource must be: a [`Payload`] with a `Default`, which supplies the
/// fields that a scenario leaves out.
pub trait State: Payload + Default {}

impl<T: Payload + Default> State for T {}
