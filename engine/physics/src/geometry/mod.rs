//! A shape in the form that Rapier takes, with the measures that the engine needs of it.

mod hull;
mod inertia;

use farwater_core::Error;
use farwater_core::glam::Vec3;
use farwater_core::math::{Fixed, Vector};
pub(crate) use inertia::mass_properties;
use parry3d::bounding_volume::Aabb;
use parry3d::math::Pose;
use parry3d::shape::SharedShape;

use crate::convert::floats;
use crate::{Part, Shape};

/// In half edges or radii. Thinner shapes are lost in the solver's tolerances.
const LEAST_THICKNESS: f32 = 0.000_999;
/// At this distance, neighbouring f32 values are a thousandth of a unit apart.
pub(crate) const MOST_REACH: f32 = 16_384.0;
const MOST_POINTS: usize = 256;
const MOST_PARTS: usize = 1024;

/// A checked shape.
pub(crate) struct Geometry {
    /// What the solver finds contacts with.
    pub(crate) shape: SharedShape,
    /// The same volume, for casts and overlaps.
    pub(crate) query_shape: SharedShape,
    /// A ball of half the thickness in each convex part. No resting contact reaches one, so another shape that
    /// meets it has gone too deep.
    pub(crate) core: SharedShape,
    /// In its own axes.
    pub(crate) bounds: Aabb,
    /// No point of it is further from its entity.
    pub(crate) radius: f32,
    /// The radius of a ball that fits in its thinnest part.
    pub(crate) thickness: f32,
}

/// A convex shape, and a ball that fits in it.
struct Convex {
    shape: SharedShape,
    centre: Vec3,
    thickness: f32,
}

impl Geometry {
    pub(crate) fn new(shape: &Shape) -> Result<Self, Error> {
        let geometry = match shape {
            Shape::Compound(parts) => Self::compound(parts).map_err(|e| e.under("compound"))?,
            convex => {
                let convex = Convex::new(convex)?;
                let core = match convex.centre {
                    Vec3::ZERO => SharedShape::ball(convex.thickness / 2.0),
                    _ => SharedShape::compound(vec![convex.core(Pose::IDENTITY)]),
                };
                Self::measured(convex.shape, core, convex.thickness)
            }
        };
        if geometry.radius > MOST_REACH { Err(too_large()) } else { Ok(geometry) }
    }

    fn compound(parts: &[Part]) -> Result<Self, Error> {
        if !(1..=MOST_PARTS).contains(&parts.len()) {
            let cause = format!("a compound has 1 to {MOST_PARTS} parts, not {}", parts.len());
            return Err(Error::input(cause));
        }
        let mut shapes = Vec::new();
        let mut cores = Vec::new();
        let mut thickness = f32::MAX;
        for (index, part) in parts.iter().enumerate() {
            let convex = Convex::new(&part.shape).map_err(|e| e.under("shape").at_index(index))?;
            let offset = point(part.offset).map_err(|e| e.under("offset").at_index(index))?;
            let pose = Pose::from_parts(offset, part.rotation.to_quat());
            thickness = thickness.min(convex.thickness);
            cores.push(convex.core(pose));
            shapes.push((pose, convex.shape));
        }
        Ok(Self::measured(SharedShape::compound(shapes), SharedShape::compound(cores), thickness))
    }

    pub(crate) fn measured(shape: SharedShape, core: SharedShape, thickness: f32) -> Self {
        let bounds = shape.compute_local_aabb();
        let to_corner = bounds.mins.abs().max(bounds.maxs.abs()).length();
        let radius = shape.as_ball().map_or(to_corner, |ball| ball.radius);
        Self { query_shape: shape.clone(), shape, core, bounds, radius, thickness }
    }

    /// Whether turning it about its entity changes nothing.
    pub(crate) fn is_round(&self) -> bool {
        self.shape.as_ball().is_some()
    }
}

impl Convex {
    fn new(shape: &Shape) -> Result<Self, Error> {
        let centred = |shape: SharedShape, thickness| Self { shape, centre: Vec3::ZERO, thickness };
        match shape {
            Shape::Ball(radius) => {
                let radius = half_width(*radius).map_err(|e| e.under("ball"))?;
                Ok(centred(SharedShape::ball(radius), radius))
            }
            Shape::Cuboid(edges) => {
                let half = |edge| half_width(edge * Fixed::HALF).map_err(|e| e.under("cuboid"));
                let half = Vec3::new(half(edges.x)?, half(edges.y)?, half(edges.z)?);
                Ok(centred(SharedShape::cuboid(half.x, half.y, half.z), half.min_element()))
            }
            Shape::Capsule { radius, height } => {
                let under = |key| move |error: Error| error.under(key).under("capsule");
                let radius = half_width(*radius).map_err(under("radius"))?;
                let half_height = half_width(*height * Fixed::HALF).map_err(under("height"))?;
                if half_height < radius {
                    let cause =
                        "a capsule's height is from tip to tip, so it is at least twice its radius";
                    return Err(under("height")(Error::input(cause)));
                }
                // A cylinder of no length has no direction.
                let shape = match half_height - radius {
                    ..LEAST_THICKNESS => SharedShape::ball(radius),
                    half_length => SharedShape::capsule_z(half_length, radius),
                };
                Ok(centred(shape, radius))
            }
            Shape::Hull(points) => Self::hull(points).map_err(|e| e.under("hull")),
            Shape::Compound(_) => Err(Error::input("a compound cannot hold another")),
        }
    }

    fn hull(points: &[Vector]) -> Result<Self, Error> {
        if !(4..=MOST_POINTS).contains(&points.len()) {
            let cause = format!("a hull has 4 to {MOST_POINTS} points, not {}", points.len());
            return Err(Error::input(cause));
        }
        let points = points.iter().copied().map(point).collect::<Result<Vec<_>, _>>()?;
        let flat = || Error::input("the points of this hull lie in one plane, or nearly");
        let shape = hull::convex_hull(&points).ok_or_else(flat)?;
        let hull = shape.as_convex_polyhedron().ok_or_else(flat)?;
        let centre = inertia::centre_of(&shape);
        let to_faces = hull.faces().iter().map(|face| {
            let corner = hull.vertices_adj_to_face()[face.first_vertex_or_edge as usize];
            face.normal.dot(hull.points()[corner as usize] - centre)
        });
        let thickness = to_faces.fold(f32::MAX, f32::min);
        if centre.is_finite() && thickness >= LEAST_THICKNESS {
            Ok(Self { shape, centre, thickness })
        } else {
            Err(flat())
        }
    }

    fn core(&self, pose: Pose) -> (Pose, SharedShape) {
        (Pose::from_translation(pose * self.centre), SharedShape::ball(self.thickness / 2.0))
    }
}

fn too_large() -> Error {
    Error::input(format_args!(
        "a shape reaches at most {MOST_REACH} units from its entity, as f32 is too coarse beyond; \
         make it of several colliders, or of voxels"
    ))
}

fn point(vector: Vector) -> Result<Vec3, Error> {
    let point = floats(vector).as_vec3();
    if point.abs().max_element() > MOST_REACH { Err(too_large()) } else { Ok(point) }
}

fn half_width(length: Fixed) -> Result<f32, Error> {
    match length.to_f32() {
        ..LEAST_THICKNESS => Err(Error::input("a shape is at least 0.002 units thick")),
        length @ ..=MOST_REACH => Ok(length),
        _ => Err(too_large()),
    }
}
