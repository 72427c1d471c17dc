//! Carrying on from a state that a restore, a load or a server has written into the world.

use bevy_ecs::prelude::*;

use super::Simulation;
use crate::Error;
use crate::sim::entity::lifecycle::PlayHooks;
use crate::sim::state::undeclared::SetupComponents;
use crate::sim::tick::clock::Restores;
use crate::sim::{Clock, Orders, catch_panic, out_of_play};

impl Simulation {
    /// Gets ready for another state to be written into the world.
    pub(crate) fn abandon_tick(&mut self) {
        if self.failure.is_some() {
            self.world.resource_mut::<PlayHooks>().is_muted = false;
            self.schedule.drain_deferred(&mut self.world);
        }
    }

    /// Carries on from a state that has just been written into the world.
    pub(crate) fn resume(&mut self) -> Result<(), Error> {
        self.forget_tick();
        self.world.resource_mut::<Restores>().0 += 1;
        self.rebuild_caches()
    }

    /// Has `write` replace the state with that of `tick`, out of play. It is for a client, whose state comes from
    /// its server. To listeners, a tick that follows the latest is a step, and any other is a restore.
    pub(crate) fn overwrite(
        &mut self,
        tick: u64,
        write: impl FnOnce(&mut World) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.check_not_poisoned()?;
        self.forget_tick();
        self.end_tick();
        if self.tick().checked_add(1) != Some(tick) {
            self.world.resource_mut::<Restores>().0 += 1;
        }
        self.world.increment_change_tick();
        self.world.resource_mut::<Clock>().tick = tick;
        let mut written = Ok(());
        out_of_play(&mut self.world, |world| {
            written = catch_panic(|| write(world)).map_err(Error::failure).flatten();
        });
        let audited = self.registry.audit(&mut self.world).map_err(Error::failure);
        self.failure = written.and(audited).err();
        self.check_not_poisoned()?;
        self.rebuild_caches()
    }

    fn rebuild_caches(&mut self) -> Result<(), Error> {
        self.pending.clear();
        self.world.resource_mut::<Clock>().streams = self.streams.clone();
        self.world.resource_mut::<Orders>().given.clear();
        let Self { world, registry, schedule, .. } = self;
        registry.messages.iter().for_each(|message| (message.clear)(world));
        let run = SetupComponents::check_kept(world)
            .and_then(|()| schedule.runner.run_list(&mut schedule.on_restore, world, registry));
        self.failure = run.err().map(|cause| Error::failure(format_args!("restoring: {cause}")));
        self.check_not_poisoned()?;
        self.tell_listeners();
        Ok(())
    }
}
