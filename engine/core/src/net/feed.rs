//! Reading the world once for all clients.

use std::marker::PhantomData;

use bevy_ecs::archetype::Archetype;
use bevy_ecs::prelude::*;

use super::bulletin::Readings;
use super::channel::ChannelTypes;
use super::index_lookup::Tables;
use super::settings::ViewSettings;
use super::visible::ChannelComponents;
use super::{BulletinOf, Forms, Location, Relevance, Replica, Scope, SeenEntity, Visible};
use crate::math::Period;
use crate::profile;
use crate::sim::{CachedQuery, Clock, Id};
use crate::space::{CachedPoses, Poses};
use crate::stream::Copies;

/// Clients get an update no more often than this, in the world's time.
const UPDATE_PERIOD: Period = Period::from_millis(5);

/// The server's end of replication. It reads the world once for all clients, gives each entity its index,
/// and remembers when each last changed.
///
/// It runs every channel that the game has. `R` is only the replica that [`BulletinOf::scene`] fills.
/// It follows a restore like any other change.
#[derive(Default)]
pub struct FeedOf<R> {
    readings: Readings,
    visible:
        CachedQuery<(&'static Id, &'static Archetype, Option<&'static Relevance>), With<Visible>>,
    replica: PhantomData<R>,
}

impl<R: Replica> FeedOf<R> {
    /// Whether clients get an update after the latest tick: after every tick, but at most once in 5 ms
    /// of the world's time. The server and snapshots both go by this.
    pub fn is_due(clock: &Clock) -> bool {
        clock.tick().is_multiple_of(Self::ticks_per_update(clock))
    }

    /// The ticks from one update that [is due](Self::is_due) to the next.
    pub fn ticks_per_update(clock: &Clock) -> u64 {
        clock.ticks_in(UPDATE_PERIOD)
    }

    /// Keeps the latest tick's events for the next bulletin, on a tick that has none.
    pub fn listen(&mut self, world: &World) {
        self.readings.events.listen(world);
    }

    /// Reads the world of a simulation that has the [feature](super::feature), for clients that get poses.
    pub fn update<'a>(&'a mut self, world: &'a World) -> BulletinOf<'a, R> {
        self.update_for(world, Forms::POSES)
    }

    /// Like [`update`](Self::update), for clients of these forms. One of another form is told of no entity.
    pub fn update_for<'a>(&'a mut self, world: &'a World, forms: Forms) -> BulletinOf<'a, R> {
        let _zone = profile::zone(profile::Work::Engine, "feed");
        self.readings.number += 1;
        self.readings.settings = world.get_resource::<ViewSettings>().copied().unwrap_or_default();
        self.read_channels(world);
        self.readings.forms = forms;
        if forms.poses {
            self.read_visible(world);
        }
        let Readings { tables, components, events, number, settings, .. } = &mut self.readings;
        if forms.poses
            || forms.state && tables.channels.iter().any(|it| !it.table_names().is_empty())
        {
            components.read(world, tables, *number);
        }
        if forms.state {
            tables.state.read(world, settings, *number);
        }
        events.listen(world);
        events.publish(tables);
        BulletinOf { world, readings: &self.readings, replica: PhantomData }
    }

    fn read_channels(&mut self, world: &World) {
        let channels = &mut self.readings.tables.channels;
        let types = ChannelTypes::of(world);
        if !channels.iter().map(|it| it.channel_type()).eq(types.iter().map(|it| it.type_id)) {
            *channels = types.iter().map(|it| (it.new)()).collect();
        }
        for channel in channels {
            channel.read(world, self.readings.number);
        }
    }

    fn read_visible(&mut self, world: &World) {
        let Tables { entities: table, ranges, .. } = &mut self.readings.tables;
        ranges.clear();
        table.start(self.readings.number);
        table.grid.reset(self.readings.settings.entities, true, 0);
        let mut note = |poses: &dyn Poses, id: Id, relevance: Option<&Relevance>| {
            let space = poses.space_of(id);
            let Some(pose) = poses.pose_in(id, space) else { return };
            let seen = SeenEntity { id, position: pose.position, rotation: pose.rotation };
            let location = match relevance.and_then(|relevance| relevance.range) {
                Some(range) => {
                    ranges.insert(id, space, pose.position, range);
                    None
                }
                None => Some(Location::new(Scope::Space(space, 0), pose.position)),
            };
            table.note(seen, location, 0);
        };
        let by_channel =
            world.get_resource::<ChannelComponents>().map_or(&[][..], |by_channel| &by_channel.0);
        let skipped = by_channel.iter().filter_map(|it| world.components().get_id(it.type_id));
        let skipped = Vec::from_iter(skipped);
        let poses = CachedPoses::new(world);
        self.visible.each(world, |(&id, archetype, relevance)| {
            if !skipped.iter().any(|component| archetype.contains(*component)) {
                note(&poses, id, relevance);
            }
        });
        if let Some(copies) = world.get_resource::<Copies>() {
            for (&id, _) in copies.iter::<Visible>() {
                if !by_channel.iter().any(|it| (it.is_on_copy)(copies, id)) {
                    note(copies, id, copies.get(id));
                }
            }
        }
        table.finish();
    }
}
