//! Who is in the game, and what they may do.

pub(crate) mod absent;
pub(crate) mod absent_riders;
mod held;
mod hooks;
mod join;
mod leave;
mod rights;
mod section;
mod session;

pub use self::join::{Join, Joined};
pub use self::leave::{Leave, Left};
pub(super) use self::rights::owner_of;
pub use self::rights::{OwnedBy, check_owner};
pub(crate) use self::section::PlayerSettings;
pub use self::section::{PlayerDefaults, Vehicle};
pub(crate) use self::session::check_is_from_host;
pub use self::session::{Received, Session};
use super::state::{Readers, pack};
use crate::sim::{Game, Trace};

pub(super) fn feature(game: &mut Game) {
    game.component::<Session>("session").read_only::<Session>().trace("session.done", Trace::Never);
    game.trace("session.client", Trace::Never);
    let only_name =
        |session: &Session| pack(&Session { player: session.player.clone(), ..Session::default() });
    game.show(Readers::All, |session: &Session| Some(session.player().into()), only_name);
    game.command("received", session::receive).add(section::feature).add(hooks::feature);
    game.add(join::feature).add(leave::feature).add(rights::feature);
    game.add(absent::feature).add(absent_riders::feature);
}
