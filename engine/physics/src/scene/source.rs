//! The components that a [`Solid`] follows from.

use std::f32::consts::TAU;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;
use farwater_core::Error;
use farwater_core::glam::Vec3;
use farwater_core::math::{Angle, Period, Position, Rotation, Vector, Velocity};
use farwater_core::sim::{Id, entry_hash};
use farwater_core::space::angular_velocity::AngularVelocity;
use farwater_core::space::{Driven, Parent, Spin, Stationary};
use farwater_core::stream::Copies;
use foldhash::HashMap;

use super::solid::{Attachments, Properties, Solid};
use crate::body::check_size;
use crate::convert::floats;
use crate::{Body, BodyKind, Character, Collider, Force, Joints, Torque};

/// How an entity is turned, and how it moves.
#[derive(QueryData)]
pub(super) struct Motion {
    pub(super) rotation: Option<&'static Rotation>,
    pub(super) velocity: Option<&'static Velocity>,
    pub(super) angular_velocity: Option<&'static AngularVelocity>,
    pub(super) spin: Option<&'static Spin>,
    pub(super) is_stationary: Has<Stationary>,
}

impl MotionItem<'_, '_> {
    pub(super) fn copy_to(&self, solid: &mut Solid) {
        let rotation = self.rotation.copied().unwrap_or_default();
        solid.rotation = self.spin.map_or(rotation, |spin| spin.rotation() * rotation).to_quat();
        solid.velocity = Velocity::ZERO;
        solid.turn = Vec3::ZERO;
        if !self.is_stationary {
            solid.velocity = self.velocity.copied().unwrap_or_default();
            solid.turn = self.angular_velocity.map_or(Vec3::ZERO, |it| floats(it.0).as_vec3());
            solid.turn += self.spin.map_or(Vec3::ZERO, rate_of);
        }
    }
}

/// The angular velocity of a spin.
fn rate_of(spin: &Spin) -> Vec3 {
    let Some(period) = spin.period else { return Vec3::ZERO };
    let mut quarter_turn = *spin;
    quarter_turn.angle = Angle::QUARTER;
    quarter_turn.rotation().to_quat().xyz().normalize() * (TAU / period.as_secs_f64() as f32)
}

/// All that physics reads of an entity.
#[derive(QueryData)]
pub(super) struct Source {
    pub(super) id: &'static Id,
    position: &'static Position,
    parent: Option<&'static Parent>,
    motion: Motion,
    body: Option<&'static Body>,
    collider: Option<&'static Collider>,
    joints: Option<&'static Joints>,
    force: Option<&'static Force>,
    torque: Option<&'static Torque>,
    is_driven: Has<Driven>,
    is_character: Has<Character>,
}

impl<'w> SourceItem<'w, '_> {
    /// Another area's entity. That area moves it, so here it is driven.
    pub(super) fn of_copy(id: &'w Id, copies: &'w Copies) -> Option<Self> {
        Some(Self {
            id,
            position: copies.get(*id)?,
            parent: copies.get(*id),
            motion: MotionItem {
                rotation: copies.get(*id),
                velocity: copies.get(*id),
                angular_velocity: copies.get(*id),
                spin: copies.get(*id),
                is_stationary: copies.get::<Stationary>(*id).is_some(),
            },
            body: copies.get(*id),
            collider: copies.get(*id),
            joints: None,
            force: None,
            torque: None,
            is_driven: true,
            is_character: copies.get::<Character>(*id).is_some(),
        })
    }

    /// The solid, still to be [measured](Solid::measure). It takes its properties from `known`, or adds them.
    pub(super) fn to_solid(
        &self,
        known: &mut HashMap<u128, Arc<Properties>>,
        tick_length: Period,
    ) -> Result<Solid, Error> {
        self.body.map_or(Ok(()), |body| body.check(tick_length)).map_err(|e| e.under("body"))?;
        let mut body = self.body.copied().unwrap_or_else(Body::fixed);
        body.turns &= self.motion.spin.is_none();
        let in_no_group = Collider::default().with_groups(0, 0);
        let collider = self.collider.unwrap_or(&in_no_group);
        let digest = Properties::digest(&body, collider);
        let properties = match known.get(&digest) {
            Some(properties) => properties.clone(),
            None => {
                let new = Properties::new(&body, collider).map_err(|e| e.under("collider"))?;
                known.entry(digest).or_insert(Arc::new(new)).clone()
            }
        };
        let frame = self.parent.map(|parent| parent.0);
        let mut solid = Solid::fixed(*self.id, frame, *self.position, properties);
        let is_held = self.motion.is_stationary || self.is_driven || self.is_character;
        solid.kind = match body.kind {
            BodyKind::Dynamic if is_held => BodyKind::Kinematic,
            kind => kind,
        };
        solid.is_character = self.is_character;
        solid.attachments = self.attachments(&body)?.map(Arc::new);
        self.motion.copy_to(&mut solid);
        Ok(solid)
    }

    fn attachments(&self, body: &Body) -> Result<Option<Attachments>, Error> {
        if self.force.is_none() && self.torque.is_none() && self.joints.is_none() {
            return Ok(None);
        }
        let mut attachments = Attachments::default();
        if let Some(force) = self.force {
            force.check().map_err(|error| error.under("force"))?;
            attachments.thrust = force.0.checked_div(body.mass).unwrap_or(Vector::ZERO);
            check_size("a force over its mass", attachments.thrust, 1_000_000_000.into())?;
        }
        if let Some(torque) = self.torque {
            torque.check().map_err(|error| error.under("torque"))?;
            attachments.torque = floats(torque.0).as_vec3();
        }
        if let Some(joints) = self.joints.filter(|joints| !joints.0.is_empty()) {
            joints.check().map_err(|error| error.under("joints"))?;
            attachments.joints = joints.0.clone();
            attachments.joints_digest = entry_hash(&(), joints);
        }
        Ok(Some(attachments))
    }
}
