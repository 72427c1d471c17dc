//! Turning what clients have sent into the commands of one tick.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use farwater::Error;
use farwater::format::Value;
#[cfg(feature = "postgres")]
use farwater::host::is_open;
use farwater::host::{Received, check_is_open};
use farwater::sim::{Order, Simulation};
use farwater::sync::lag::SetLag;
use farwater::sync::{Join, Leave, Session};

use super::{Awaited, Placement, Sessions, slot_of};
use crate::identity::Right;
use crate::link::{ConnectionEvent, Link};
use crate::wire::{Command, Reply, Request, TimedCommand, Timing};

fn client_join(player: &str, right: Right) -> Join {
    let mut join = Join::new(player, right.is_operator());
    join.client = true;
    join
}

impl Sessions {
    /// Makes plain players of the operators whose tokens have expired.
    fn end_expired_rights(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        for (name, slot) in self.slots.iter_mut().filter(|(_, slot)| slot.right.has_expired()) {
            slot.right = Right::Player;
            let session = slot.player.and_then(|player| simulation.get::<Session>(player));
            if session.is_some_and(Session::is_operator) {
                simulation.send(&client_join(name, slot.right))?;
            }
        }
        Ok(())
    }

    fn drop_confirmed_refusals(&mut self) {
        for client in self.slots.values().flat_map(|slot| &slot.client) {
            let confirmed = client.link.confirmed_refusal.load(Relaxed);
            self.refusals.remove(&client.link.identity.player, ..=confirmed);
        }
    }

    /// The commands that wait, and that the next tick may take, each as its name and its value.
    #[cfg(feature = "postgres")]
    pub(crate) fn upcoming(&self, simulation: &Simulation) -> Vec<(&str, &Value)> {
        let tick = simulation.tick().saturating_add(1);
        let direct = self.waiting.iter().filter_map(|(link, event)| match event {
            ConnectionEvent::Asked(Request::TimedCommand(timed)) if timed.tick > tick => None,
            ConnectionEvent::Asked(request) => {
                Some((request.command()?, link.identity.right.is_operator()))
            }
            _ => None,
        });
        let all = direct.chain(self.relayed.values().flat_map(|relayed| relayed.due_by(tick)));
        let allowed =
            all.filter(|(command, is_operator)| *is_operator || is_open(simulation, &command.name));
        allowed.map(|(command, _)| (&*command.name, &command.value)).collect()
    }

    /// Queues the ends of expired rights; then what has been gathered, in the order in which it came;
    /// then the leaves; then the joins, so that no command runs with the right of a later connection.
    pub(crate) fn before_tick(
        &mut self,
        simulation: &mut Simulation,
        placement: impl Fn(&str) -> Placement,
    ) -> Result<(), Error> {
        self.end_expired_rights(simulation)?;
        self.drop_confirmed_refusals();
        let mut received = Received::default();
        let mut joining = Vec::new();
        let now = Instant::now();
        for client in self.slots.values_mut().flat_map(|slot| &mut slot.client) {
            client.commands = 0;
        }
        let tick = simulation.tick().saturating_add(1);
        self.submit_relayed(&mut received, simulation)?;
        // Once one event of a link has to wait, so do all its later ones.
        let mut held = HashSet::new();
        for (link, event) in std::mem::take(&mut self.waiting) {
            match event {
                // A timing request that waited behind early commands would have its client send earlier still.
                ConnectionEvent::Asked(Request::Timing {}) if self.is_welcomed(&link) => {
                    answer_timing(&link, tick.saturating_add(self.early_ticks))
                }
                event
                    if held.contains(&Arc::as_ptr(&link))
                        || self.must_wait(&link, &event, tick, &placement) =>
                {
                    held.insert(Arc::as_ptr(&link));
                    self.waiting.push((link, event));
                }
                ConnectionEvent::Arrived(guard) => match placement(&link.identity.player) {
                    Placement::Elsewhere(way) => link.close(way),
                    _ => {
                        self.connect(guard);
                        joining.push(link);
                    }
                },
                ConnectionEvent::Asked(request) => {
                    self.take_request(request, link, &mut received, simulation)?
                }
                ConnectionEvent::Ended { is_clean } => {
                    if let Some(slot) = slot_of(&mut self.slots, &link) {
                        self.chunks.release(slot.client.take());
                        slot.leaves_at = if is_clean { now } else { now + self.linger };
                    }
                }
            }
        }
        if !received.0.is_empty() {
            simulation.send(&received)?;
        }
        for (_, slot) in
            self.slots.extract_if(.., |_, slot| slot.client.is_none() && slot.leaves_at <= now)
        {
            let player = slot.player.filter(|player| simulation.get::<Session>(*player).is_some());
            if let Some(player) = player {
                simulation.send(&Leave::new(player))?;
            }
        }
        for link in joining.into_iter().filter(|link| !link.is_closed()) {
            let index = simulation.pending_orders().len();
            simulation.send(&client_join(&link.identity.player, link.identity.right))?;
            self.awaited.push((index, Awaited::Join(link)));
        }
        Ok(())
    }

    fn is_welcomed(&mut self, link: &Arc<Link>) -> bool {
        slot_of(&mut self.slots, link)
            .and_then(|slot| slot.client.as_ref())
            .is_some_and(|client| client.is_welcomed)
    }

    /// Whether an event that is not behind another has to wait for a later tick than `tick`.
    fn must_wait(
        &mut self,
        link: &Arc<Link>,
        event: &ConnectionEvent,
        tick: u64,
        placement: impl Fn(&str) -> Placement,
    ) -> bool {
        let client = slot_of(&mut self.slots, link).and_then(|slot| slot.client.as_ref());
        match (event, client) {
            (ConnectionEvent::Arrived(_), _) => {
                matches!(placement(&link.identity.player), Placement::OnTheWay)
            }
            (ConnectionEvent::Asked(_), _) if link.next_area.get().is_some() => true,
            (_, Some(client)) if !client.has_joined() => true,
            (ConnectionEvent::Asked(Request::Timing {}), Some(_)) => true,
            (ConnectionEvent::Asked(request), Some(client)) if request.command().is_some() => {
                let lead = match request {
                    Request::TimedCommand(timed) => timed.tick.saturating_sub(tick),
                    _ => 0,
                };
                // Each of this tick's commands may yet be refused.
                let at_stake = client.commands as usize + 1;
                (1..=link.limits.lead_ticks()).contains(&lead)
                    || client.commands == link.limits.commands_per_tick
                    || !self.refusals.have_room(&link.identity.player, at_stake)
            }
            _ => false,
        }
    }

    fn take_request(
        &mut self,
        request: Request,
        link: Arc<Link>,
        received: &mut Received,
        simulation: &mut Simulation,
    ) -> Result<(), Error> {
        link.room.add_permits(1);
        let Some(slot) = slot_of(&mut self.slots, &link) else { return Ok(()) };
        let (Some(client), Some(player)) = (&mut slot.client, slot.player) else { return Ok(()) };
        let next_tick = simulation.tick().saturating_add(1);
        let TimedCommand { command, tick, seen } = match request {
            Request::Command(command) => TimedCommand { command, tick: next_tick, seen: None },
            Request::TimedCommand(timed) => timed,
            request => {
                client.ask(request);
                return Ok(());
            }
        };
        // A repeated command has run already.
        if command.number <= slot.taken {
            return Ok(());
        }
        slot.taken = command.number;
        client.commands += 1;
        received.0.insert(player, command.number);
        self.metrics.commands.inc();
        self.metrics.late_commands.inc_by((tick < next_tick).into());
        if tick > next_tick {
            let reason =
                format!("a command is for at most {} ticks ahead", link.limits.lead_ticks());
            self.refuse(&link.identity.player, command.number, &reason);
            return Ok(());
        }
        let lag = SetLag::for_view(player, seen.unwrap_or(u64::MAX), simulation.world());
        if let Some(lag) = lag.filter(|lag| client.lag.as_ref() != Some(lag)) {
            simulation.send(client.lag.insert(lag))?;
        }
        self.submit_command(
            command,
            &link.identity.player,
            link.identity.right.is_operator(),
            simulation,
        );
        Ok(())
    }

    pub(super) fn submit_command(
        &mut self,
        command: Command,
        player: &str,
        is_operator: bool,
        simulation: &mut Simulation,
    ) {
        let Command { number, name, value } = command;
        let index = simulation.pending_orders().len();
        // By name, so that it is refused if the entity has gone by its turn.
        let sender = Value::Text(Session::entity_name(player));
        let order = Order::new(name, value).sent_by(sender);
        let screened = if is_operator { Ok(()) } else { check_is_open(simulation, &order) };
        match screened.and_then(|()| simulation.send_order(order)) {
            Ok(()) => {
                self.awaited.push((index, Awaited::Command { player: player.to_owned(), number }))
            }
            Err(error) => self.refuse(player, number, error.message()),
        }
    }
}

/// Tells a client that its timing request has arrived in time for `tick`.
fn answer_timing(link: &Link, tick: u64) {
    link.room.add_permits(1);
    let interval_ns = link.limits.interval.as_nanos().try_into().unwrap_or(u64::MAX);
    link.send(&Reply::Timing(Timing {
        tick,
        interval_ns,
        commands_per_tick: link.limits.commands_per_tick,
        lead_ticks: link.limits.lead_ticks(),
    }));
}
