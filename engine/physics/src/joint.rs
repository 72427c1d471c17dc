//! The component `joints`.

use std::f32::consts::TAU;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::glam::{Quat, Vec3};
use farwater_core::math::{Fixed, Rotation, Vector};
use farwater_core::sim::{Game, Id};
use parry3d::math::Pose;
use rapier3d::dynamics::{
    GenericJoint, JointAxesMask, JointAxis, MotorModel, RopeJoint, SpringJoint,
};
use serde::{Deserialize, Serialize};

use crate::Body;
use crate::body::check_size;
use crate::convert::floats;
use crate::geometry::MOST_REACH;

const MOST_JOINTS: usize = 64;
const MOST_LENGTH: Fixed = Fixed::from_int(MOST_REACH as i64);
const MOST_STRENGTH: Fixed = Fixed::from_int(1_000_000_000_000_000);
/// A motor's force for each unit of speed that it lacks, over the mass. So large, it leaves only `force` to limit it.
const MOTOR_GAIN: f32 = 1e4;

/// The component `joints`: up to 64 joints from this body to others.
///
/// A joint acts while both ends exist, at least one is dynamic, and they have the same parent or it is to this body's.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Body)]
#[serde(transparent)]
pub struct Joints(pub Vec<Joint>);

/// One of a body's [`Joints`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Joint {
    /// The other end, which has a body or a collider, or is this body's parent.
    pub to: Id,
    /// How it lets the two move.
    #[serde(default)]
    pub kind: JointKind,
    /// Where it is on this body, in this body's axes.
    #[serde(default)]
    pub anchor: Vector,
    /// Where it is on the other, in the other's axes.
    #[serde(default)]
    pub other_anchor: Vector,
    /// This body's rotation in the other's axes, when the joint is at zero.
    #[serde(default)]
    pub rotation: Rotation,
    /// The least and the greatest turn of a hinge, in radians, or travel of a slider.
    #[serde(default)]
    pub limits: Option<[Fixed; 2]>,
    /// What drives a hinge or a slider.
    #[serde(default)]
    pub motor: Option<Motor>,
    /// Whether the two bodies also collide.
    #[serde(default)]
    pub collides: bool,
}

/// How a [`Joint`] lets two bodies move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum JointKind {
    /// Not at all.
    #[default]
    Fixed,
    /// They turn freely about the anchors.
    Ball,
    /// They turn about this axis, which is in this body's axes.
    Hinge(Vector),
    /// They slide along this axis, which is in this body's axes.
    Slider(Vector),
    /// The anchors are at most this far apart.
    Rope(Fixed),
    /// A spring joins the anchors.
    Spring {
        /// Its length at rest.
        length: Fixed,
        /// Its force for each unit that it is stretched.
        stiffness: Fixed,
        /// Its force for each unit a second of stretching.
        #[serde(default)]
        damping: Fixed,
    },
}

/// What drives a hinge or a slider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Motor {
    /// The speed that it aims for: this body's against the other's, in radians or units a second.
    pub speed: Fixed,
    /// The greatest torque or force that it has.
    pub force: Fixed,
}

fn check_range(key: &str, value: Fixed, least: Fixed, most: Fixed) -> Result<(), Error> {
    Error::require((least..=most).contains(&value), key, || {
        format!("this is from {least} to {most}, not {value}")
    })
}

impl Joint {
    /// A joint between the positions of the two.
    pub fn new(to: Id, kind: JointKind) -> Self {
        Self {
            to,
            kind,
            anchor: Vector::ZERO,
            other_anchor: Vector::ZERO,
            rotation: Rotation::IDENTITY,
            limits: None,
            motor: None,
            collides: false,
        }
    }

    /// This joint with other anchors.
    #[must_use]
    pub fn at(self, anchor: Vector, other_anchor: Vector) -> Self {
        Self { anchor, other_anchor, ..self }
    }

    fn check(&self) -> Result<(), Error> {
        for (key, anchor) in [("anchor", self.anchor), ("other_anchor", self.other_anchor)] {
            check_size("an anchor", anchor, MOST_LENGTH).map_err(|error| error.under(key))?;
        }
        self.kind.check().map_err(|error| error.under("kind"))?;
        let has_axis = self.kind.axis().is_some();
        let needs_axis = || "only a hinge or a slider has this".to_owned();
        if let Some([least, greatest]) = self.limits {
            Error::require(has_axis, "limits", needs_axis)?;
            check_range("limits", least, -MOST_LENGTH, MOST_LENGTH)?;
            check_range("limits", greatest, least, MOST_LENGTH)?;
            let is_whole_turn =
                matches!(self.kind, JointKind::Hinge(_)) && (greatest - least).to_f32() >= TAU;
            Error::require(!is_whole_turn, "limits", || {
                "a hinge's limits span less than a whole turn".into()
            })?;
        }
        if let Some(Motor { speed, force }) = self.motor {
            Error::require(has_axis, "motor", needs_axis)?;
            check_range("speed", speed, -MOST_LENGTH, MOST_LENGTH).map_err(|e| e.under("motor"))?;
            check_range("force", force, Fixed::ZERO, MOST_STRENGTH)
                .map_err(|e| e.under("motor"))?;
        }
        Ok(())
    }

    /// The joint for Rapier. Its first body is the other end, and its second is this one.
    pub(crate) fn to_rapier(&self) -> GenericJoint {
        let mut joint = match self.kind {
            JointKind::Fixed => GenericJoint::new(JointAxesMask::LOCKED_FIXED_AXES),
            JointKind::Ball => GenericJoint::new(JointAxesMask::LOCKED_SPHERICAL_AXES),
            JointKind::Hinge(_) => GenericJoint::new(JointAxesMask::LOCKED_REVOLUTE_AXES),
            JointKind::Slider(_) => GenericJoint::new(JointAxesMask::LOCKED_PRISMATIC_AXES),
            JointKind::Rope(length) => RopeJoint::new(length.to_f32()).into(),
            JointKind::Spring { length, stiffness, damping } => {
                SpringJoint::new(length.to_f32(), stiffness.to_f32(), damping.to_f32()).into()
            }
        };
        // Rapier's hinges and sliders are along the x of their frames.
        let axis = self.kind.axis().map_or(Vec3::X, |axis| floats(axis).normalize().as_vec3());
        let axes = GenericJoint::complete_ang_frame(axis);
        let is_hinge = matches!(self.kind, JointKind::Hinge(_));
        let limits = self.limits.map(|limits| limits.map(Fixed::to_f32));
        // Rapier takes the platform's sine of the middle of a hinge's limits. So that is turned to zero here.
        let middle =
            limits.filter(|_| is_hinge).map_or(0.0, |[least, greatest]| least.midpoint(greatest));
        let other_axes = self.rotation.to_quat() * axes * Quat::from_rotation_x(middle);
        joint.set_local_frame1(Pose::from_parts(floats(self.other_anchor).as_vec3(), other_axes));
        joint.set_local_frame2(Pose::from_parts(floats(self.anchor).as_vec3(), axes));
        joint.set_contacts_enabled(self.collides);
        let free_axis = if is_hinge { JointAxis::AngX } else { JointAxis::LinX };
        if let Some([least, greatest]) = limits {
            let half = (greatest - least) / 2.0;
            joint.set_limits(free_axis, if is_hinge { [-half, half] } else { [least, greatest] });
        }
        if let Some(Motor { speed, force }) = self.motor {
            joint.set_motor_model(free_axis, MotorModel::AccelerationBased);
            joint.set_motor_velocity(free_axis, speed.to_f32(), MOTOR_GAIN);
            joint.set_motor_max_force(free_axis, force.to_f32());
        }
        joint
    }
}

impl JointKind {
    fn axis(self) -> Option<Vector> {
        match self {
            Self::Hinge(axis) | Self::Slider(axis) => Some(axis),
            _ => None,
        }
    }

    fn check(self) -> Result<(), Error> {
        match self {
            Self::Rope(length) => check_range("rope", length, Fixed::lit("0.001"), MOST_LENGTH),
            Self::Spring { length, stiffness, damping } => {
                check_range("length", length, Fixed::ZERO, MOST_LENGTH)
                    .and(check_range("stiffness", stiffness, Fixed::ZERO, MOST_STRENGTH))
                    .and(check_range("damping", damping, Fixed::ZERO, MOST_STRENGTH))
                    .map_err(|error| error.under("spring"))
            }
            _ if self.axis() == Some(Vector::ZERO) => {
                Err(Error::input("an axis needs a direction"))
            }
            _ => Ok(()),
        }
    }
}

impl Joints {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.0.len() > MOST_JOINTS {
            return Err(Error::input(format_args!("a body has at most {MOST_JOINTS} joints")));
        }
        let mut joints = self.0.iter().enumerate();
        joints.try_for_each(|(index, joint)| joint.check().map_err(|error| error.at_index(index)))
    }
}

pub(crate) fn register(game: &mut Game) {
    game.component::<Joints>("joints").validate(|joints: &Joints, _| joints.check());
}
