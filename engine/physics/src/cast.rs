//! Ray and shape casts.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use farwater_core::Error;
use farwater_core::glam::{DVec3, Vec3};
use farwater_core::math::{Fixed, Position, Rotation, Vector};
use farwater_core::sim::{Game, Id};
use farwater_core::space::{Frames, Place, Poses};
use parry3d::math::Pose;
use parry3d::query::{Ray, ShapeCastOptions, cast_shapes};
use serde::{Deserialize, Serialize};

use crate::Shape;
use crate::body::check_size;
use crate::convert::{exact, floats};
use crate::geometry::Geometry;
use crate::scene::{Scene, Solid, Viewpoint};
use crate::terrain::{Terrain, TerrainSource};

/// The wrapped coordinates of the broad phase hold a path of this length.
const LONGEST_PATH: Fixed = Fixed::from_int(10_000_000_000);

/// A point or a shape that moves in a straight line, among colliders that stand where they are.
#[derive(Clone, Debug)]
pub struct Cast {
    start: Place,
    path: Vector,
    shape: Option<Shape>,
    rotation: Rotation,
    groups: u32,
}

impl Cast {
    /// A ray from a place along `path`, which is in the axes of the place's frame and at most 10¹⁰ along each.
    pub fn ray(start: impl Into<Place>, path: Vector) -> Self {
        Self {
            start: start.into(),
            path,
            shape: None,
            rotation: Rotation::IDENTITY,
            groups: u32::MAX,
        }
    }

    /// The same path for a shape.
    #[must_use]
    pub fn with_shape(self, shape: Shape, rotation: Rotation) -> Self {
        Self { shape: Some(shape), rotation, ..self }
    }

    /// This cast, but it meets only the colliders that are in one of these [groups](crate::Collider::groups).
    #[must_use]
    pub fn with_groups(self, groups: u32) -> Self {
        Self { groups, ..self }
    }
}

/// What a [`Cast`] meets first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hit {
    /// The collider's entity, or the [`TERRAIN`](crate::TERRAIN).
    pub entity: Id,
    /// How much of the path comes before it. It is zero for a cast that starts inside.
    pub fraction: Fixed,
    /// Where the ray or the shape then is, in the cast's frame.
    pub position: Position,
    /// The way that the collider's surface faces there, in the axes of the cast's frame.
    pub normal: Vector,
}

/// A system parameter that casts against colliders. It reads every position and rotation.
#[derive(SystemParam)]
pub struct Colliders<'w, 's> {
    scene: Res<'w, Scene>,
    terrain: TerrainSource<'w>,
    frames: Frames<'w, 's>,
}

impl Colliders<'_, '_> {
    /// The first collider on a cast's path that `accepts` agrees to, in any frame of its space. It passes through
    /// sensors, and through the collider of a frame that it starts inside and is carried by.
    ///
    /// It fails for a shape or a path beyond the limits.
    pub fn cast(&self, cast: &Cast, accepts: impl Fn(Id) -> bool) -> Result<Option<Hit>, Error> {
        first_hit(cast, &accepts, &self.scene, self.terrain.terrain(), &self.frames)
    }
}

fn first_hit(
    cast: &Cast,
    accepts: &dyn Fn(Id) -> bool,
    scene: &Scene,
    terrain: Terrain,
    poses: &impl Poses,
) -> Result<Option<Hit>, Error> {
    check_size("the path of a cast", cast.path, LONGEST_PATH)?;
    let geometry =
        cast.shape.as_ref().map(Geometry::new).transpose().map_err(|e| e.under("shape"))?;
    let radius = geometry.as_ref().map_or(0.0, |it| f64::from(it.radius)) + 0.001;
    let path = floats(cast.path);
    let mut viewpoints = scene.other_frames(cast.start, path, radius, poses);
    viewpoints.push(Viewpoint::at(cast.start));
    let mut first = None::<(f64, Id, Vec3)>;
    for viewpoint in viewpoints {
        for link in scene.along(&viewpoint.path(path, radius), false, terrain)? {
            let solid = scene.solid(&link);
            let is_target = !solid.properties.is_sensor
                && solid.properties.groups & cast.groups != 0
                && accepts(solid.name())
                && !Scene::is_hull_around(solid, &viewpoint, cast.start, poses);
            let hit = is_target.then(|| meet(cast, geometry.as_ref(), solid, &viewpoint)).flatten();
            let hit = hit.map(|(distance, normal)| (distance, solid.name(), normal));
            first =
                first.into_iter().chain(hit).min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        }
    }
    Ok(first.map(|(distance, entity, normal)| Hit {
        entity,
        fraction: Fixed::from_f64((distance / path.length()).min(1.0))
            .filter(|_| distance > 0.0)
            .unwrap_or_default(),
        position: cast.start.position.saturating_add(exact(path.normalize_or_zero() * distance)),
        normal: exact(normal),
    }))
}

/// How far the cast goes before it meets a solid, and the solid's normal there.
fn meet(
    cast: &Cast,
    geometry: Option<&Geometry>,
    solid: &Solid,
    viewpoint: &Viewpoint,
) -> Option<(f64, Vec3)> {
    let path = floats(cast.path);
    let direction = path.normalize_or(DVec3::X);
    let (at, rotation) = viewpoint.pose_of(solid);
    // The part of the path that cannot reach it is covered in f64, so that a long ray is as exact as a short one.
    let reach = f64::from(solid.geometry().radius + geometry.map_or(0.0, |it| it.radius));
    let skipped = (at.dot(direction) - reach * 1.01).clamp(0.0, path.length());
    let pose = Pose::from_parts((at - direction * skipped).as_vec3(), rotation.as_quat());
    let left = (path.length() - skipped) as f32;
    let target = &*solid.geometry().query_shape;
    let (distance, normal) = match geometry {
        None => {
            let ray = Ray::new(Vec3::ZERO, direction.as_vec3());
            let hit = target.cast_ray_and_get_normal(&pose, &ray, left, true)?;
            (hit.time_of_impact, hit.normal)
        }
        Some(geometry) => {
            let own_pose = Pose::from_rotation(cast.rotation.to_quat());
            let options = ShapeCastOptions::with_max_time_of_impact(left);
            let own = &*geometry.query_shape;
            let hit = cast_shapes(
                &own_pose,
                direction.as_vec3(),
                own,
                &pose,
                Vec3::ZERO,
                target,
                options,
            )
            .ok()??;
            (hit.time_of_impact, pose.rotation * hit.normal2)
        }
    };
    Some((skipped + f64::from(distance), normal.normalize_or_zero()))
}

/// The argument of the probe `cast`.
#[derive(Deserialize)]
struct CastProbe {
    from: Position,
    to: Position,
    #[serde(default)]
    frame: Option<Id>,
    #[serde(default)]
    shape: Option<Shape>,
    #[serde(default)]
    rotation: Rotation,
}

/// Its answer.
#[derive(Clone, Serialize, Deserialize)]
struct CastAnswer {
    hit: bool,
    first: Option<Id>,
    position: Option<Position>,
    normal: Option<Vector>,
}

fn probe(
    CastProbe { from, to, frame, shape, rotation }: CastProbe,
    world: &World,
) -> Result<CastAnswer, Error> {
    let path =
        (to - from).to_vector().ok_or_else(|| Error::input("the path of a cast is too long"))?;
    let cast = Cast { shape, rotation, ..Cast::ray(Place::new(frame, from), path) };
    let hit = first_hit(&cast, &|_| true, world.resource(), Terrain::of(world), world)?;
    Ok(CastAnswer {
        hit: hit.is_some(),
        first: hit.map(|hit| hit.entity),
        position: hit.map(|hit| hit.position),
        normal: hit.map(|hit| hit.normal),
    })
}

pub(crate) fn register(game: &mut Game) {
    game.probe("cast", probe);
}
