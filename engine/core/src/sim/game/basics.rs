//! What every game has.

use crate::sim::entity::lifecycle::PlayHooks;
use crate::sim::state::archive::{ARCHIVE, WrittenKeys};
use crate::sim::state::column::Column;
use crate::sim::state::registry::RegistryHandle;
use crate::sim::state::undeclared::SetupComponents;
use crate::sim::tick::clock::{Restores, TickStart};
use crate::sim::{
    Blobs, Clock, CompatibilityKeys, Files, Game, Id, Ids, InputUpgrade, Name, Orders, Refused,
    Report, Reserved, SpawnCounters, StructuralChanges, Workers,
};

/// Registers ids, names, the clock, the archive, and the commands that change entities by name.
pub(super) fn feature(game: &mut Game) {
    game.cache::<Ids>().cache::<Orders>().cache::<SpawnCounters>().cache::<Report>();
    game.cache::<Restores>().cache::<WrittenKeys>().cache::<CompatibilityKeys>();
    game.cache::<TickStart>().cache::<PlayHooks>().cache::<SetupComponents>();
    game.cache::<super::public::PublicSections>();
    StructuralChanges::install(&mut game.world);
    game.cache_component::<StructuralChanges>().cache_component::<RegistryHandle>();
    game.cache_component::<Workers>().cache_component::<Files>().cache_component::<InputUpgrade>();
    game.registry.columns.push(Column::new::<Id>("entities", &mut game.world));
    game.component::<Name>("name").validate(Name::check);
    game.always_run_hooks::<Id>().always_run_hooks::<Name>();
    game.internal_resource::<Clock>("clock").internal_resource::<Blobs>(ARCHIVE);
    game.internal_resource::<Reserved>("reserved_names");
    game.event::<Refused>("refused").add(crate::sim::entity::commands::commands);
    game.invariant("no entity is lost", Ids::check_all_found);
}
