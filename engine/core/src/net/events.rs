//! The events that clients hear of.

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::index_lookup::{InView, IndexLookup, Tables};
use super::players::owner_of;
use super::{Indexes, Message};
use crate::format::Value;
use crate::sim::{Events, Game, Id, Moment, Payload};

/// Who hears of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// Every client.
    Everyone,
    /// The clients that see this entity in the next bulletin.
    Near(Id),
    /// This player, or the one that this entity is [`OwnedBy`](super::OwnedBy).
    OwnerOf(Id),
    /// No client.
    Nobody,
}

/// An event's message, with the clients that it is for.
type AddressedEvent = (Audience, Message);

/// For each announced event type, its name and the function that collects its events of the latest tick.
#[derive(Resource, Default)]
struct EventCollectors(
    Vec<(&'static str, Box<dyn Fn(&World, &mut Vec<AddressedEvent>) + Send + Sync>)>,
);

impl Game {
    /// Tells clients of each event of a registered type. `audience` says whom.
    pub fn announce<E: Payload>(
        &mut self,
        audience: impl Fn(&E) -> Audience + Send + Sync + 'static,
    ) -> &mut Self {
        let Some(name) = self.name_of::<E>() else { return self };
        let announce = move |world: &World, items: &mut Vec<AddressedEvent>| {
            for event in world.get_resource::<Events<E>>().map_or(&[][..], Events::all) {
                let audience = match audience(event) {
                    Audience::Nobody => continue,
                    Audience::OwnerOf(id) => Audience::OwnerOf(owner_of(id, world)),
                    others => others,
                };
                let message = |value| (audience, Message::Event { name: name.to_owned(), value });
                items.extend(Value::of(event).map(message));
            }
        };
        let collectors = &mut self.cache_mut::<EventCollectors>().0;
        collectors.retain(|(earlier, _)| *earlier != name);
        collectors.push((name, Box::new(announce)));
        self
    }
}

/// Announced events on their way to clients. They wait here until the next bulletin, which groups them by
/// audience.
#[derive(Default)]
pub(super) struct EventQueue {
    /// The latest tick whose events have been taken.
    heard: Option<Moment>,
    waiting: Vec<AddressedEvent>,
    published: Vec<Message>,
    /// The indexes in `published` of the events for every client. The next two fields list the indexes for
    /// each owner, and for each entity that an event is near.
    for_everyone: Indexes,
    by_owner: HashMap<Id, Indexes>,
    by_subject: Vec<Indexes>,
    subjects: IndexLookup,
}

impl EventQueue {
    pub(super) fn listen(&mut self, world: &World) {
        let now = Some(Moment::of(world));
        if let Some(EventCollectors(all)) = world.get_resource()
            && std::mem::replace(&mut self.heard, now) != now
        {
            all.iter().for_each(|(_, announce)| announce(world, &mut self.waiting));
        }
    }

    pub(super) fn publish(&mut self, tables: &Tables) {
        let waiting = std::mem::take(&mut self.waiting);
        let mut by_subject = HashMap::default();
        *self = Self { heard: self.heard, ..Self::default() };
        for (number, (audience, message)) in (0..).zip(waiting) {
            self.published.push(message);
            match audience {
                Audience::Near(id) => by_subject.entry(id).or_default(),
                Audience::OwnerOf(id) => self.by_owner.entry(id).or_default(),
                _ => &mut self.for_everyone,
            }
            .push(number);
        }
        for (group, (id, numbers)) in (0..).zip(by_subject) {
            self.subjects.insert(tables, id, group);
            self.by_subject.push(numbers);
        }
    }

    pub(super) fn tell(
        &self,
        viewer: Id,
        tables: &Tables,
        view: &InView,
        messages: &mut Vec<Message>,
    ) {
        if self.published.is_empty() {
            return;
        }
        let near =
            self.subjects.gather(tables, view).into_iter().map(|it| &self.by_subject[it as usize]);
        let groups = near.chain(self.by_owner.get(&viewer)).chain([&self.for_everyone]);
        let mut numbers = Indexes::from_iter(groups.flatten().copied());
        numbers.sort_unstable();
        messages.extend(numbers.iter().map(|number| self.published[*number as usize].clone()));
    }
}
