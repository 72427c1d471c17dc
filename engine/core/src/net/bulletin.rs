//! A bulletin is one reading of the world, from which the update for each client is worked out.

use std::marker::PhantomData;

use bevy_ecs::prelude::*;

use super::components::ComponentTables;
use super::events::EventQueue;
use super::index_lookup::{InView, Tables};
use super::settings::ViewSettings;
use super::state::StateClient;
use super::{
    Changes, Indexes, Message, MirrorOf, Outbox, Replica, SceneOf, Seen, Viewer, digest_term,
};
use crate::math::Position;
use crate::sim::Id;

/// The forms in which a feed's clients get entities and components. A feed reads only those that are needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Forms {
    /// As poses and values, for a [`Client::new`].
    pub poses: bool,
    /// As exact state, for a [`Client::with_state`].
    pub state: bool,
}

impl Forms {
    /// Only poses.
    pub const POSES: Self = Self { poses: true, state: false };
    /// Only state.
    pub const STATE: Self = Self { poses: false, state: true };
}

/// The server's record of one client: what one [feed](super::FeedOf) last sent it. The next update is the
/// difference from that.
#[derive(Clone, Debug)]
pub struct Client {
    viewer: Id,
    /// The number of the last bulletin that the client was sent.
    told: u64,
    interest: InterestSet,
    wants_every_heading: bool,
    /// For a client of the state stream.
    state: Option<StateClient>,
}

impl Client {
    /// A client that knows nothing yet. `viewer` is a player, or any entity with a position.
    pub fn new(viewer: Id) -> Self {
        Self {
            viewer,
            told: 0,
            interest: InterestSet::default(),
            wants_every_heading: true,
            state: None,
        }
    }

    /// Has it sent [`Message::State`] in place of the poses and components of entities. What is over
    /// `budget_bytes` in one update waits for a later one, the least [relevant](super::Relevance) longest.
    #[must_use]
    pub fn with_state(self, budget_bytes: usize) -> Self {
        Self { state: Some(StateClient::new(budget_bytes)), ..self }
    }

    /// Has its state, if it gets that, bring a digest now and then, which its mirror checks.
    #[must_use]
    pub fn checked(mut self) -> Self {
        if let Some(state) = &mut self.state {
            state.is_checked = true;
        }
        self
    }

    /// Lets channels leave out a [heading](super::ChannelMessage::IS_HEADING) that has nothing under it,
    /// which saves bytes on a network.
    #[must_use]
    pub fn without_empty_headings(self) -> Self {
        Self { wants_every_heading: false, ..self }
    }

    /// The entity through which it sees.
    pub fn viewer(&self) -> Id {
        self.viewer
    }
}

/// All that one viewer sees, as indexes into the replication tables.
#[derive(Clone, Debug, Default)]
pub(super) struct InterestSet {
    camera: Option<Id>,
    /// Where it looks from.
    eye: Position,
    pub(super) in_view: InView,
    components: Indexes,
    own_components: Indexes,
}

/// The tables, components and events that a feed read from the world for its latest bulletin.
#[derive(Default)]
pub(super) struct Readings {
    /// How many bulletins there have been.
    pub(super) number: u64,
    /// The forms that the latest has.
    pub(super) forms: Forms,
    pub(super) settings: ViewSettings,
    pub(super) tables: Tables,
    pub(super) components: ComponentTables,
    pub(super) events: EventQueue,
}

/// The world as a [feed](super::FeedOf) has just read it, from which each client's messages are made. Any
/// number of threads can share it.
pub struct BulletinOf<'a, R> {
    pub(super) world: &'a World,
    pub(super) readings: &'a Readings,
    pub(super) replica: PhantomData<R>,
}

/// Adds the message for `changes`, unless there are none.
fn push_changes<T: Seen>(
    messages: &mut Vec<Message>,
    changes: Changes<T>,
    message: fn(Changes<T>) -> Message,
) {
    if !changes.is_empty() {
        messages.push(message(changes));
    }
}

impl<R: Replica> BulletinOf<'_, R> {
    /// What `client` has to be told, however many bulletins it has missed. It then counts as told.
    pub fn messages(&self, client: &mut Client) -> Vec<Message> {
        let Readings { number, forms, settings, tables, components, events } = self.readings;
        let Client { viewer, told, interest: ref before, wants_every_heading, ref mut state } =
            *client;
        let wanted = Forms { poses: state.is_none(), state: state.is_some() };
        let now = self.interest(viewer, wanted);

        let mut out = Outbox { first: Vec::new(), later: Vec::new(), wants_every_heading };
        for (place, channel) in tables.channels.iter().enumerate() {
            let had = before.in_view.channels.get(place);
            channel.send(self.world, had, told, &now.in_view.channels[place], &mut out);
        }
        let mut messages = out.first;
        let entities =
            tables.entities.changes(&before.in_view.entities, told, &now.in_view.entities);
        push_changes(&mut messages, entities, Message::Entities);
        if let Some(state) = state.as_mut().filter(|_| forms.state) {
            let seen = (&now.in_view.state[..], now.eye);
            let update = state.update(&tables.state, viewer, told, seen, settings.entities);
            messages.push(Message::State(update));
        }
        messages.extend(out.later);
        if now.camera != before.camera {
            messages.push(Message::Camera { on: now.camera });
        }
        let shown = components.to_all.table.changes(&before.components, told, &now.components);
        push_changes(&mut messages, shown, Message::Components);
        let own =
            components.to_owner.table.changes(&before.own_components, told, &now.own_components);
        push_changes(&mut messages, own, Message::OwnComponents);
        events.tell(viewer, tables, &now.in_view, &mut messages);

        client.interest = now;
        client.told = *number;
        messages
    }

    /// What the viewer `id` sees now. A viewer that is despawned, or has no position, sees only what it
    /// owns.
    pub(super) fn interest(&self, id: Id, wanted: Forms) -> InterestSet {
        let Readings { forms, settings, tables, components, .. } = self.readings;
        let viewer = Viewer::find(self.world, id);
        let channels = tables.channels.iter().map(|channel| channel.interest(viewer.as_ref()));
        let mut interest = InterestSet {
            camera: viewer.map(|viewer| viewer.eye).filter(|eye| *eye != id),
            eye: viewer.map(|viewer| viewer.position).unwrap_or_default(),
            in_view: InView { channels: channels.collect(), ..InView::default() },
            ..InterestSet::default()
        };
        if wanted.state && forms.state {
            // The state stream does not have the entities of channels, so their components go as values.
            interest.components = components.in_view.gather(tables, &interest.in_view);
            interest.in_view.state =
                viewer.map(|it| tables.state.seen_by(&it, settings)).unwrap_or_default();
        }
        if wanted.poses && forms.poses {
            let Tables { entities, ranges, .. } = tables;
            let seen = viewer.map(|it| ranges.seen_by(&it, entities, &entities.grid, settings));
            interest.in_view.entities = seen.unwrap_or_default();
            interest.components = components.in_view.gather(tables, &interest.in_view);
            interest.own_components = components.by_owner.get(&id).cloned().unwrap_or_default();
        }
        interest
    }

    /// What `viewer` sees: what a new client's [mirror](MirrorOf) holds after this bulletin.
    ///
    /// # Panics
    ///
    /// If a channel's replica refuses that channel's own first messages.
    pub fn scene(&self, viewer: Id) -> SceneOf<R> {
        let mut mirror = MirrorOf::default();
        let applied = mirror.apply_all(&self.messages(&mut Client::new(viewer)));
        applied.expect("a new client's messages fit an empty mirror");
        mirror.scene
    }

    /// The [digest](SceneOf::digest) of what a client sees that has just had its messages.
    pub fn digest(&self, Client { interest, told, .. }: &Client) -> Option<u64> {
        let Readings { number, tables, components, .. } = self.readings;
        if told != number {
            return None;
        }
        let own_terms = [
            digest_term("camera", None, interest.camera.iter().map(|on| (&0, on))),
            tables.entities.digest_term("entities", None, &interest.in_view.entities),
            components.to_all.table.digest_term("components", None, &interest.components),
            components.to_owner.table.digest_term("own", None, &interest.own_components),
        ];
        let channels = tables.channels.iter().zip(&interest.in_view.channels);
        let channel_terms = channels.map(|(channel, had)| channel.digest(self.world, had));
        Some(channel_terms.chain(own_terms).fold(0, u64::wrapping_add))
    }
}
