//! The commands of a predicting client whose player has crossed a border.
//!
//! Such a client sends each command ahead of its tick, and needs some round trips to connect to the next area. Its
//! old area relays what it sends meanwhile, so that those commands still run on their ticks. One that is not relayed
//! is only late, as the client sends again all that has not been acknowledged.

#![cfg_attr(not(feature = "postgres"), allow(dead_code))]

use std::collections::VecDeque;
use std::time::Instant;

use farwater::Error;
use farwater::host::Received;
use farwater::sim::{Id, Simulation};
use farwater::sync::Session;
use farwater::sync::lag::SetLag;
use serde::{Deserialize, Serialize};

use super::{PlayerSlot, Sessions};
use crate::Limits;
use crate::link::ConnectionEvent;
use crate::wire::{Command, Encoding, Request, TimedCommand};

/// One command on its way from a player's old area to their new one.
#[derive(Serialize, Deserialize)]
pub(crate) struct Relayed {
    player: String,
    /// Whether the connection that it came on has the operator's right.
    is_operator: bool,
    /// The request, as a client would encode it.
    request: Vec<u8>,
}

/// The relayed commands of one player that wait for their ticks.
pub(super) struct RelayedCommands {
    player: Id,
    is_operator: bool,
    commands: VecDeque<TimedCommand>,
    most_per_tick: u32,
    lag: Option<SetLag>,
}

impl RelayedCommands {
    /// Those for `tick` or an earlier one, each with whether its sender is an operator.
    pub(super) fn due_by(&self, tick: u64) -> impl Iterator<Item = (&Command, bool)> {
        let due = self.commands.iter().take_while(move |timed| timed.tick <= tick);
        due.map(|timed| (&timed.command, self.is_operator))
    }
}

impl Sessions {
    /// Starts to relay the commands of a player who is leaving for `area`, if their client predicts.
    pub(crate) fn start_relay(&mut self, player: &str, area: &str) {
        self.relayed.remove(player);
        let client = self.slots.get(player).and_then(|slot| slot.client.as_ref());
        if let Some(client) = client.filter(|client| client.link.wants_state) {
            _ = client.link.next_area.set(area.to_owned());
        }
    }

    /// The commands that have come for other areas, each with its area.
    pub(crate) fn take_relayed(&mut self) -> Vec<(String, Relayed)> {
        self.waiting.extend(self.events.try_iter());
        let mut relayed = Vec::new();
        self.waiting.retain(|(link, event)| {
            let (Some(area), ConnectionEvent::Asked(request)) = (link.next_area.get(), event)
            else {
                return true;
            };
            link.room.add_permits(1);
            if let (Request::TimedCommand(_), Ok(request)) =
                (request, Encoding::Binary.write(request))
            {
                relayed.push((
                    area.clone(),
                    Relayed {
                        player: link.identity.player.clone(),
                        is_operator: link.identity.right.is_operator(),
                        request,
                    },
                ));
            }
            false
        });
        relayed
    }

    /// Takes in a command that another area has relayed. `arriving` has the players who arrive on the next tick.
    pub(crate) fn add_relayed(
        &mut self,
        Relayed { player: name, is_operator, request }: Relayed,
        arriving: &[(Id, Session)],
        limits: &Limits,
        simulation: &Simulation,
    ) {
        let present = self.slots.get(&name).and_then(|slot| slot.player);
        let present = present.and_then(|id| Some((id, simulation.get::<Session>(id)?)));
        let arrival = arriving.iter().find(|(_, session)| session.player() == name);
        let found = present.or(arrival.map(|(id, session)| (*id, session)));
        let (Some((player, session)), Ok(Request::TimedCommand(timed))) =
            (found, Encoding::Binary.read(&request))
        else {
            return;
        };
        let slot =
            PlayerSlot::new(Some(player), session.last_acked(), Instant::now() + self.linger);
        self.slots.entry(name.clone()).or_insert(slot);
        let relayed = self.relayed.entry(name).or_insert_with(|| RelayedCommands {
            player,
            is_operator,
            commands: VecDeque::new(),
            most_per_tick: limits.commands_per_tick,
            lag: None,
        });
        relayed.is_operator &= is_operator;
        let is_near = timed.tick <= simulation.tick().saturating_add(limits.lead_ticks() + 1);
        if is_near && relayed.commands.len() < limits.waiting as usize {
            relayed.commands.push_back(timed);
        }
    }

    /// Queues the relayed commands whose tick has come.
    pub(super) fn submit_relayed(
        &mut self,
        received: &mut Received,
        simulation: &mut Simulation,
    ) -> Result<(), Error> {
        let tick = simulation.tick().saturating_add(1);
        for (name, mut relayed) in std::mem::take(&mut self.relayed) {
            // No command may run with the right of a later connection.
            if !relayed.is_operator
                && simulation.get(relayed.player).is_some_and(Session::is_operator)
            {
                continue;
            }
            let mut count = 0;
            while count < relayed.most_per_tick
                && let Some(timed) = relayed.commands.pop_front_if(|timed| timed.tick <= tick)
            {
                // Any other has run already, or follows one that was not relayed.
                let is_next = |slot: &&mut PlayerSlot| {
                    slot.taken.checked_add(1) == Some(timed.command.number)
                };
                let has_room = self.refusals.have_room(&name, count as usize + 1);
                let Some(slot) = self.slots.get_mut(&name).filter(is_next).filter(|_| has_room)
                else {
                    continue;
                };
                slot.taken += 1;
                count += 1;
                received.0.insert(relayed.player, slot.taken);
                self.metrics.commands.inc();
                self.metrics.late_commands.inc_by((timed.tick < tick).into());
                let seen = timed.seen.unwrap_or(u64::MAX);
                let lag = SetLag::for_view(relayed.player, seen, simulation.world());
                if let Some(lag) = lag.filter(|lag| relayed.lag.as_ref() != Some(lag)) {
                    simulation.send(relayed.lag.insert(lag))?;
                }
                self.submit_command(timed.command, &name, relayed.is_operator, simulation);
            }
            if !relayed.commands.is_empty() {
                self.relayed.insert(name, relayed);
            }
        }
        Ok(())
    }
}
