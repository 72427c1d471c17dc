//! A `bevy_replicon` server with a spatial hash, and a real client app for each connection.

use std::time::Instant;

use bevy_replicon::prelude::*;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::replication::registry::ReplicationRegistry;
use bevy_replicon::shared::server_entity_map::ServerEntityMap;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use older_bevy::ecs as bevy_ecs;
use older_bevy::platform::collections::HashMap;
use older_bevy::prelude::*;
use older_bevy::state::app::StatesPlugin;
use serde::{Deserialize, Serialize};

use super::Cost;

/// Which components are replicated.
#[derive(Clone, Copy)]
pub(super) enum Scheme {
    /// [`Place`], which changes on every tick, and [`Pace`], which changes on steering.
    Ordinary,
    /// Dead reckoning: only [`Mover`], which changes on steering. It has no time, which a real game would
    /// add for entities that come into view between two changes, so its bytes are a lower bound.
    Reckoned,
}

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub(super) scheme: Scheme,
    /// They look from the first entities.
    pub(super) clients: usize,
    /// How far a client sees along each axis.
    pub(super) range: f32,
}

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Place([f32; 3]);

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Pace([f32; 3]);

/// An entity as it started, or as it was at the end of the tick in which it last steered.
#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Mover {
    pub(super) position: [f32; 3],
    pub(super) velocity: [f32; 3],
}

/// The server's record of what a client sees.
#[derive(Component)]
struct View {
    eye: Entity,
    seen: Vec<Entity>,
}

/// A spatial hash whose cells are as wide as the range, so that a view touches 27.
#[derive(Resource)]
struct Interest {
    bit: FilterBit,
    range: f32,
    cells: HashMap<IVec3, Vec<(Entity, Vec3)>>,
    /// By entity index: those that the current client saw, and that have not been found again yet.
    is_missing: Vec<bool>,
}

/// Tells the peer only of the entities that enter or leave a view.
fn update_visibility(
    mut interest: ResMut<Interest>,
    places: Query<(Entity, &Place)>,
    mut clients: Query<(&mut View, &mut ClientVisibility)>,
    mut before: Local<Vec<Entity>>,
) {
    let Interest { bit, range, ref mut cells, ref mut is_missing } = *interest;
    let cell_of = |at: Vec3| (at / range).floor().as_ivec3();
    let slot = |entity: Entity| entity.index_u32() as usize;
    cells.values_mut().for_each(Vec::clear);
    for (entity, &Place(at)) in &places {
        cells.entry(cell_of(at.into())).or_default().push((entity, at.into()));
    }
    for (mut view, mut visibility) in &mut clients {
        let (_, &Place(eye)) = places.get(view.eye).expect("nothing is despawned");
        let eye = Vec3::from(eye);
        std::mem::swap(&mut *before, &mut view.seen);
        view.seen.clear();
        for &entity in &*before {
            is_missing[slot(entity)] = true;
        }
        let corner = cell_of(eye) - 1;
        let around = (0..27).map(|cell| corner + IVec3::new(cell % 3, cell / 3 % 3, cell / 9));
        for &(entity, at) in around.filter_map(|cell| cells.get(&cell)).flatten() {
            if (at - eye).abs().max_element() <= range {
                view.seen.push(entity);
                if !std::mem::take(&mut is_missing[slot(entity)]) {
                    visibility.set(entity, bit, true);
                }
            }
        }
        for &entity in &*before {
            if std::mem::take(&mut is_missing[slot(entity)]) {
                visibility.set(entity, bit, false);
            }
        }
    }
}

/// The app of a server or of a client. Each `update` is a tick.
fn app(scheme: Scheme) -> App {
    let replicon = RepliconPlugins
        .set(RepliconSharedPlugin { auth_method: AuthMethod::None })
        .set(ServerPlugin::new(PostUpdate));
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, replicon));
    match scheme {
        Scheme::Ordinary => app.replicate::<Place>().replicate::<Pace>(),
        Scheme::Reckoned => app.replicate::<Mover>(),
    };
    app.finish();
    app
}

pub(super) struct Replicon {
    scheme: Scheme,
    server: App,
    clients: Vec<App>,
    /// The server's entities, in the order of spawning.
    entities: Vec<Entity>,
}

impl Replicon {
    pub(super) fn new(settings: Settings, movers: impl Iterator<Item = Mover>) -> Self {
        let Settings { scheme, clients, range } = settings;
        let mut server = app(scheme);
        let mut clients = Vec::from_iter((0..clients).map(|_| app(scheme)));
        for client in &mut clients {
            server.connect_client(client);
        }
        server.add_systems(Update, update_visibility);

        let world = server.world_mut();
        let bit = world.resource_scope(|world, mut filters: Mut<FilterRegistry>| {
            world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
                filters.register_scope::<Entity>(world, &mut registry, ScopeLifetime::WhileVisible)
            })
        });
        let bundle =
            |mover: Mover| (Replicated, Place(mover.position), Pace(mover.velocity), mover);
        let entities = Vec::from_iter(movers.map(|mover| world.spawn(bundle(mover)).id()));
        let slots = entities.iter().map(|entity| entity.index_u32() as usize + 1).max();
        let is_missing = vec![false; slots.unwrap_or(0)];
        world.insert_resource(Interest { bit, range, cells: HashMap::new(), is_missing });

        // The peer shows every entity until it is told otherwise. So each view starts with all, and the
        // first tick hides those that are out of range.
        for (client, &eye) in clients.iter().zip(&entities) {
            let connection = **client.world().resource::<TestClientEntity>();
            world.entity_mut(connection).insert(View { eye, seen: entities.clone() });
        }
        Self { scheme, server, clients, entities }
    }

    /// Steers and moves the entities. `steering` gives the new velocity, if any, of each one's number.
    pub(super) fn step(&mut self, seconds: f32, steering: impl Fn(usize) -> Option<[f32; 3]>) {
        let world = self.server.world_mut();
        let mut movers = world.query::<(&mut Place, &mut Pace, &mut Mover)>();
        for (number, &entity) in self.entities.iter().enumerate() {
            let (mut place, mut pace, mut mover) =
                movers.get_mut(world, entity).expect("nothing is despawned");
            let steered = steering(number);
            let velocity = steered.unwrap_or(pace.0);
            place.0 = (Vec3::from(place.0) + Vec3::from(velocity) * seconds).into();
            if steered.is_some() {
                pace.0 = velocity;
                *mover = Mover { position: place.0, velocity };
            }
        }
    }

    /// Updates every client. Only the server's part is timed, which includes reading acknowledgements.
    /// Those all arrive before the next tick, so nothing is sent twice.
    pub(super) fn update(&mut self) -> Cost {
        let began = Instant::now();
        self.server.update();
        let time = began.elapsed();
        let sent = self.server.world().resource::<ServerMessages>().iter_sent();
        let bytes = sent.map(|(.., message)| message.len()).sum();
        for client in &mut self.clients {
            self.server.exchange_with_client(client);
            client.update();
            self.server.exchange_with_client(client);
        }
        Cost { time, bytes }
    }

    /// The number and the position of each entity that a client holds. It fails unless the client's
    /// components equal the server's.
    pub(super) fn held_by(&self, client: usize) -> Result<Vec<(usize, [f32; 3])>, String> {
        let world = self.clients[client].world();
        let copies = world.resource::<ServerEntityMap>().to_client();
        let mut held = Vec::new();
        for (number, &entity) in self.entities.iter().enumerate() {
            let Some(&copy) = copies.get(&entity) else { continue };
            let pair = [self.server.world().entity(entity), world.entity(copy)];
            let is_current = match self.scheme {
                Scheme::Ordinary => are_equal::<Place>(pair) && are_equal::<Pace>(pair),
                Scheme::Reckoned => are_equal::<Mover>(pair),
            };
            match pair[0].get::<Place>() {
                Some(place) if is_current => held.push((number, place.0)),
                _ => return Err(format!("client {client} of bevy_replicon is behind on {number}")),
            }
        }
        Ok(held)
    }
}

fn are_equal<C: Component + PartialEq>([original, copy]: [EntityRef; 2]) -> bool {
    original.get::<C>() == copy.get::<C>()
}
