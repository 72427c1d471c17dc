//! What physics knows of one body or collider.

use std::sync::{Arc, LazyLock};

use bevy_ecs::entity::Entity;
use farwater_core::Error;
use farwater_core::glam::{DVec3, Mat3, Quat, Vec3};
use farwater_core::math::{Fixed, Position, Vector, Velocity};
use farwater_core::sim::{Id, entry_hash};
use parry3d::mass_properties::MassProperties;

use super::tree::MovingBox;
use crate::convert::{floats, offset};
use crate::geometry::{Geometry, mass_properties};
use crate::{Body, BodyKind, Collider, Joint};

/// Two solids that come this near may touch. It is more than the gap at which Rapier keeps a contact.
pub(crate) const MARGIN: f64 = 0.1;

/// What follows from a body and a collider. Solids that have the same share one.
pub(crate) struct Properties {
    /// A hash of what they follow from.
    pub(crate) digest: u128,
    pub(crate) geometry: Geometry,
    pub(crate) mass: Fixed,
    pub(crate) inertia: MassProperties,
    pub(crate) turns: bool,
    pub(crate) can_sleep: bool,
    pub(crate) friction: f32,
    pub(crate) restitution: f32,
    pub(crate) is_sensor: bool,
    pub(crate) groups: u32,
    pub(crate) collides_with: u32,
}

impl Properties {
    pub(super) fn digest(body: &Body, collider: &Collider) -> u128 {
        entry_hash(&(body.mass, body.turns, body.can_sleep), collider)
    }

    pub(super) fn new(body: &Body, collider: &Collider) -> Result<Self, Error> {
        collider.check_material()?;
        let geometry = Geometry::new(&collider.shape).map_err(|error| error.under("shape"))?;
        let inertia = mass_properties(&geometry.shape, body.mass.to_f32());
        Ok(Self { inertia, ..Self::with(body, collider, geometry) })
    }

    /// The properties of something that no force moves, with `geometry` in place of the collider's shape.
    pub(crate) fn with(body: &Body, collider: &Collider, geometry: Geometry) -> Self {
        Self {
            digest: Self::digest(body, collider),
            geometry,
            mass: body.mass,
            inertia: MassProperties::default(),
            turns: body.turns,
            can_sleep: body.can_sleep,
            friction: collider.friction.to_f32(),
            restitution: collider.restitution.to_f32(),
            is_sensor: collider.sensor,
            groups: collider.groups,
            collides_with: collider.collides_with,
        }
    }

    /// Those of a fixed solid that touches nothing.
    pub(super) fn untouchable() -> Arc<Self> {
        static SHARED: LazyLock<Arc<Properties>> = LazyLock::new(|| {
            let properties =
                Properties::new(&Body::fixed(), &Collider::default().with_groups(0, 0));
            Arc::new(properties.expect("the default shape is valid"))
        });
        SHARED.clone()
    }

    pub(crate) fn shares_group(&self, other: &Self) -> bool {
        self.groups & other.collides_with != 0 && other.groups & self.collides_with != 0
    }

    /// Whether the two stop each other.
    pub(crate) fn collides(&self, other: &Self) -> bool {
        !self.is_sensor && !other.is_sensor && self.shares_group(other)
    }
}

/// What few solids have.
#[derive(Default)]
pub(crate) struct Attachments {
    /// The force over the mass.
    pub(crate) thrust: Vector,
    pub(crate) torque: Vec3,
    pub(crate) joints: Vec<Joint>,
    /// A hash of the joints, which is zero for none.
    pub(crate) joints_digest: u128,
}

/// A body, a collider without one, or a patch of terrain, at the start of the tick.
///
/// The fields that change on every tick come first, so that they fill two lines of the processor's cache.
#[derive(Clone)]
#[repr(C, align(64))]
pub(crate) struct Solid {
    pub(crate) position: Position,
    pub(crate) frame: Option<Id>,
    /// How far the tick takes it, if it touches nothing.
    pub(crate) step: DVec3,
    /// A box that holds it all through the tick, in its frame's axes and from its position.
    pub(crate) centre: Vec3,
    pub(crate) half: Vec3,
    /// How far its acceleration bends its path away from the straight line. The box includes that.
    pub(crate) sag: f32,
    /// What moves it, which for a stationary body, say, is not the kind that it has asked for.
    pub(crate) kind: BodyKind,
    pub(crate) id: Id,
    /// `None` if it is not in the ECS.
    pub(crate) entity: Option<Entity>,
    pub(crate) rotation: Quat,
    pub(crate) velocity: Velocity,
    /// In radians a second.
    pub(crate) turn: Vec3,
    /// Of gravity and its force. It is zero unless the solid is dynamic.
    pub(crate) acceleration: Vector,
    pub(crate) properties: Arc<Properties>,
    pub(crate) attachments: Option<Arc<Attachments>>,
    pub(crate) is_terrain: bool,
    pub(crate) is_character: bool,
}

impl Solid {
    /// A solid that stands still, and is not in the ECS.
    pub(crate) fn fixed(
        id: Id,
        frame: Option<Id>,
        position: Position,
        properties: Arc<Properties>,
    ) -> Self {
        let bounds = properties.geometry.bounds;
        Self {
            position,
            frame,
            step: DVec3::ZERO,
            centre: bounds.center(),
            half: bounds.half_extents(),
            sag: 0.0,
            kind: BodyKind::Fixed,
            id,
            entity: None,
            rotation: Quat::IDENTITY,
            velocity: Velocity::ZERO,
            turn: Vec3::ZERO,
            acceleration: Vector::ZERO,
            properties,
            attachments: None,
            is_terrain: false,
            is_character: false,
        }
    }

    /// The id by which events and casts call it.
    pub(crate) fn name(&self) -> Id {
        if self.is_terrain { crate::TERRAIN } else { self.id }
    }

    pub(crate) fn geometry(&self) -> &Geometry {
        &self.properties.geometry
    }

    pub(crate) fn is_dynamic(&self) -> bool {
        self.kind == BodyKind::Dynamic
    }

    /// Whether anything follows from its touching another. Two that do not react are never paired.
    pub(super) fn reacts(&self) -> bool {
        self.is_dynamic() || self.properties.is_sensor
    }

    pub(crate) fn joints(&self) -> &[Joint] {
        self.attachments.as_ref().map_or(&[], |it| &it.joints)
    }

    pub(crate) fn joints_digest(&self) -> u128 {
        self.attachments.as_ref().map_or(0, |it| it.joints_digest)
    }

    pub(crate) fn thrust(&self) -> Vector {
        self.attachments.as_ref().map_or(Vector::ZERO, |it| it.thrust)
    }

    /// Whether a motor of its joints is to move.
    pub(crate) fn is_motorised(&self) -> bool {
        self.joints().iter().filter_map(|joint| joint.motor).any(|motor| motor.speed != Fixed::ZERO)
    }

    pub(crate) fn torque(&self) -> Vec3 {
        self.attachments.as_ref().map_or(Vec3::ZERO, |it| it.torque)
    }

    /// Whether it turns about a centre of mass that is not its position.
    pub(crate) fn swings(&self) -> bool {
        self.is_dynamic()
            && self.properties.turns
            && self.properties.inertia.local_com != Vec3::ZERO
            && self.turn != Vec3::ZERO
    }

    /// The angular velocity that an angular impulse adds.
    pub(crate) fn turn_from(&self, impulse: DVec3) -> DVec3 {
        if !self.properties.turns {
            return DVec3::ZERO;
        }
        let inertia = &self.properties.inertia;
        let axes = (self.rotation * inertia.principal_inertia_local_frame).as_dquat();
        axes * (inertia.inv_principal_inertia.as_dvec3() * (axes.inverse() * impulse))
    }

    /// No point of it gets further from its position, however it turns.
    fn reach(&self) -> f32 {
        let swing = if self.swings() { self.properties.inertia.local_com.length() } else { 0.0 };
        self.geometry().radius + 2.0 * swing
    }

    /// Works out the step and the box from the other fields, for a tick of `seconds`.
    pub(super) fn measure(&mut self, seconds: f64) {
        let gain = floats(self.acceleration) * seconds;
        self.step = (floats(self.velocity.to_vector()) + gain / 2.0) * seconds;
        let geometry = &self.properties.geometry;
        if geometry.is_round() || self.turn != Vec3::ZERO {
            self.centre = Vec3::ZERO;
            self.half = Vec3::splat(self.reach());
        } else {
            self.centre = self.rotation * geometry.bounds.center();
            self.half = Mat3::from_quat(self.rotation).abs() * geometry.bounds.half_extents();
        }
        let sag = (gain * (seconds / 8.0)).as_vec3();
        self.half += sag.abs();
        self.sag = sag.length();
    }

    /// Its box through the tick, measured from `from`.
    pub(crate) fn bounds_from(&self, from: Position, is_over_tick: bool) -> MovingBox {
        let centre = offset(from, self.position) + self.centre.as_dvec3();
        MovingBox::new(
            centre,
            self.half.as_dvec3(),
            if is_over_tick { self.step } else { DVec3::ZERO },
        )
    }

    /// Whether the two come within the [`MARGIN`] in this tick, if nothing turns them aside. It errs towards yes.
    pub(crate) fn may_touch(&self, other: &Self) -> bool {
        if self.frame != other.frame {
            return false;
        } else if other.id < self.id {
            // Rounding must not make the answer depend on which is asked.
            return other.may_touch(self);
        }
        let apart = offset(self.position, other.position);
        let step = other.step - self.step;
        let half = (self.half + other.half).as_dvec3() + MARGIN;
        let both = MovingBox::new((self.centre - other.centre).as_dvec3(), half, DVec3::ZERO);
        if both.meeting(&MovingBox::new(apart, DVec3::ZERO, step)).is_none() {
            return false;
        }
        let nearest = -apart.dot(step) / step.length_squared().max(f64::MIN_POSITIVE);
        let reach = f64::from(self.reach() + self.sag + other.reach() + other.sag) + MARGIN;
        (apart + step * nearest.clamp(0.0, 1.0)).length_squared() <= reach * reach
    }
}
