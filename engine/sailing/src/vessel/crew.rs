//! Who may give a vessel orders.

use bevy_ecs::prelude::*;
use farwater_core::sim::{Id, Ids, Refusal};
use farwater_core::space::Parent;

use crate::Actor;

/// The system parameters that tell which vessel an actor is aboard, for [`check_sender`].
pub(super) type Crews<'w, 's> = (Query<'w, 's, Option<&'static Parent>, With<Actor>>, Res<'w, Ids>);

/// Refuses an actor who is not aboard.
pub(super) fn check_sender(
    sender: Option<Id>,
    vessel: Id,
    (crews, ids): &Crews,
) -> Result<(), Refusal> {
    match sender.and_then(|id| Some((id, crews.get(ids.entity(id)?).ok()?))) {
        Some((actor, parent)) if parent != Some(&Parent(vessel)) => {
            Err(format!("{} is not aboard {}", ids.label(actor), ids.label(vessel)).into())
        }
        _ => Ok(()),
    }
}
