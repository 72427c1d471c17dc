//! Copying entities, components, resources and events from the simulation to the app.

mod components;
mod entities;
mod events;
mod link;
mod resources;

use std::any::TypeId;
use std::collections::BTreeSet;

use bevy_app::{App, PreUpdate};
use bevy_ecs::prelude::*;
use farwater::sim::{Payload, Refused};

pub use self::components::Mirror;
pub use self::entities::{InView, Mirrored};
pub use self::events::Emitted;
pub(crate) use self::events::EventQueues;
use self::link::IncludedComponents;
pub(crate) use self::link::ViewLink;
pub use self::resources::MirroredResource;
use crate::MirrorSystems;

/// Chooses what is copied to the app. On a connection, only what the game shows or announces is there to copy.
pub trait MirrorAppExt {
    /// Gives each [`Mirrored`] entity whose original has a `T` a [`Mirror<T>`].
    fn mirror<T: Component + Clone + PartialEq>(&mut self) -> &mut Self;

    /// Keeps a [`MirroredResource<T>`].
    fn mirror_resource<T: Resource + Clone + Default + PartialEq>(&mut self) -> &mut Self;

    /// Writes an [`Emitted<E>`] for each event `E` of every tick.
    fn mirror_event<E: Payload>(&mut self) -> &mut Self;
}

/// The copies that have been asked for, by their types in the app.
#[derive(Resource, Default)]
struct Chosen(BTreeSet<TypeId>);

fn is_first_choice<T: 'static>(app: &mut App) -> bool {
    app.world_mut().get_resource_or_init::<Chosen>().0.insert(TypeId::of::<T>())
}

impl MirrorAppExt for App {
    fn mirror<T: Component + Clone + PartialEq>(&mut self) -> &mut Self {
        if is_first_choice::<Mirror<T>>(self) {
            self.world_mut().get_resource_or_init::<IncludedComponents>().0.include::<T>();
            self.add_systems(PreUpdate, components::copy::<T>.in_set(MirrorSystems::Components));
        }
        self
    }

    fn mirror_resource<T: Resource + Clone + Default + PartialEq>(&mut self) -> &mut Self {
        if is_first_choice::<MirroredResource<T>>(self) {
            self.init_resource::<MirroredResource<T>>();
            self.add_systems(PreUpdate, resources::copy::<T>.in_set(MirrorSystems::Components));
        }
        self
    }

    fn mirror_event<E: Payload>(&mut self) -> &mut Self {
        if is_first_choice::<Emitted<E>>(self) {
            let deliver = self.world_mut().get_resource_or_init::<EventQueues>().queue::<E>();
            self.add_message::<Emitted<E>>();
            self.add_systems(PreUpdate, deliver.in_set(MirrorSystems::Session));
        }
        self
    }
}

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<IncludedComponents>().mirror_event::<Refused>();
    let systems = (link::keep_views, entities::follow_views).chain();
    app.add_systems(PreUpdate, systems.in_set(MirrorSystems::Entities));
    app.add_observer(entities::despawn_with_viewpoint);
}
