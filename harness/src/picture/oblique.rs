//! The debug renderer: meshes seen from above at a slant, with the sun's shadows and no GPU.

use farwater::Error;
use farwater::glam::{Affine3A, Mat3A, Vec2, Vec3A, Vec3Swizzles};
use farwater::voxel::{Face, Opacity, Scale};

use super::{Colour, Drawing, mix, shade};
use crate::interrupt;
use crate::picture::meshes::{LoadedMeshes, Placed};

const SKY: Colour = [226, 233, 240];
const OUTLINES: [(Scale, &str, Colour); 2] =
    [(Scale::Chunk, "chunk", [230, 40, 30]), (Scale::Region, "region", [120, 40, 170])];
/// The elevations of the camera and of the sun, in degrees above the horizon.
const EYE: f32 = 32.0;
const SUN: f32 = 38.0;

/// A depth buffer for one orthographic view, with the colour and face of the nearest quad at each pixel.
struct Canvas {
    size: [usize; 2],
    /// Maps a point to pixels from the top left, with its depth also in pixels.
    view: Affine3A,
    depths: Vec<f32>,
    fronts: Vec<(Colour, Face)>,
}

/// The unit vector at a compass bearing and an elevation, both in degrees.
fn towards(bearing: f32, above: f32) -> Vec3A {
    let (east, north) = bearing.to_radians().sin_cos();
    let (up, out) = above.to_radians().sin_cos();
    Vec3A::new(east * out, north * out, up)
}

impl Canvas {
    /// Fits all of `loaded`, seen from the direction `eye`, into a square of `most` pixels.
    fn new(loaded: &LoadedMeshes, eye: Vec3A, most: usize) -> Self {
        let right = Vec3A::Z.cross(eye).normalize();
        let axes = Mat3A::from_cols(right, right.cross(eye), -eye).transpose();
        let corners = loaded
            .meshes
            .iter()
            .flat_map(|it| it.mesh.quads().iter().flat_map(|quad| it.corners(*quad)))
            .map(|at| at.max(loaded.floor));
        let ends = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        let (low, high) =
            corners.map(|at| axes * at).fold(ends, |(low, high), at| (low.min(at), high.max(at)));
        let extent = (high - low).xy();
        let margin = most as f32 / 50.0;
        let scale = (most as f32 - 2.0 * margin) / extent.max_element();
        let rows = ((extent.y * scale + 2.0 * margin) as usize).next_multiple_of(2);
        let shift = Vec3A::new((most as f32 - extent.x * scale) / 2.0, margin, 0.0);
        let view = Affine3A { matrix3: axes * scale, translation: shift - low * scale };
        Self::blank([most, rows], view)
    }

    fn blank(size: [usize; 2], view: Affine3A) -> Self {
        let pixels = size[0] * size[1];
        Self {
            size,
            view,
            depths: vec![f32::INFINITY; pixels],
            fronts: vec![(SKY, Face::Up); pixels],
        }
    }

    fn draw(mut self, loaded: &LoadedMeshes, wanted: Opacity) -> Result<Self, Error> {
        for placed in &loaded.meshes {
            interrupt::check_running()?;
            for &quad in placed.mesh.quads() {
                let (colour, opacity) = placed.mesh.look(quad);
                if opacity == wanted {
                    self.fill(
                        placed
                            .corners(quad)
                            .map(|at| self.view.transform_point3a(at.max(loaded.floor))),
                        (colour, quad.face()),
                    );
                }
            }
        }
        Ok(self)
    }

    fn fill(&mut self, [first, second, third, fourth]: [Vec3A; 4], front: (Colour, Face)) {
        let across = second - first;
        let along = fourth - first;
        let area = across.xy().perp_dot(along.xy());
        if area >= 0.0 {
            return;
        }
        let low = first.min(second).min(third).min(fourth);
        let high = first.max(second).max(third).max(fourth);
        let pixels = |axis: usize| {
            (low[axis] + 0.49) as usize..((high[axis] + 0.51) as usize).min(self.size[axis])
        };
        // Quads overlap slightly, so that rounding opens no cracks.
        let is_inside = |share: f32| (-1e-3..=1.001).contains(&share);
        for (x, y) in pixels(1).flat_map(|y| pixels(0).map(move |x| (x, y))) {
            let offset = Vec2::new(x as f32, y as f32) + 0.5 - first.xy();
            let u = offset.perp_dot(along.xy()) / area;
            let v = across.xy().perp_dot(offset) / area;
            let index = y * self.size[0] + x;
            let depth = first.z + u * across.z + v * along.z;
            if is_inside(u) && is_inside(v) && depth < self.depths[index] {
                self.depths[index] = depth;
                self.fronts[index] = front;
            }
        }
    }

    /// The pixel of a point, unless something is more than `slack` pixels in front of it.
    fn shows(&self, point: Vec3A, slack: f32) -> Option<usize> {
        let at = self.view.transform_point3a(point);
        let index = (at.y as usize).min(self.size[1] - 1) * self.size[0]
            + (at.x as usize).min(self.size[0] - 1);
        (at.z - slack <= self.depths[index]).then_some(index)
    }

    fn outline(&self, placed: &Placed, floor: Vec3A, colour: Colour, pixels: &mut [Colour]) {
        let longest = placed.size.max_element();
        let steps = (longest * self.view.matrix3.x_axis.length() * 2.0).min(1e5) as usize + 1;
        for (axis, side) in (0..3).flat_map(|axis| (0..4).map(move |side| (axis, side))) {
            for step in 0..=steps {
                let mut share = Vec3A::ZERO;
                share[axis] = step as f32 / steps as f32;
                share[(axis + 1) % 3] = (side & 1) as f32;
                share[(axis + 2) % 3] = (side >> 1) as f32;
                let point = (placed.corner + share * placed.size).max(floor);
                let at = self.view.transform_point3a(point);
                let is_inside =
                    (0..2).all(|axis| (0.0..self.size[axis] as f32).contains(&at[axis]));
                if let Some(index) = self.shows(point, 3.0)
                    && is_inside
                {
                    pixels[index] = colour;
                }
            }
        }
    }
}

/// `bearing` is where the eye is, in degrees clockwise from north.
pub(crate) fn draw(
    loaded: &LoadedMeshes,
    width: u32,
    bearing: u16,
    has_outlines: bool,
) -> Result<Drawing, Error> {
    let fineness = if width <= 2048 { 2 } else { 1 };
    let most = width as usize * fineness;
    let sun = towards(f32::from(bearing) + 70.0, SUN);
    let solid =
        Canvas::new(loaded, towards(bearing.into(), EYE), most).draw(loaded, Opacity::Opaque)?;
    let clear = Canvas::blank(solid.size, solid.view).draw(loaded, Opacity::Clear)?;
    let shadows = Canvas::new(loaded, sun, most).draw(loaded, Opacity::Opaque)?;
    let unview = solid.view.inverse();
    let pixel = 1.0 / solid.view.matrix3.x_axis.length();
    let lit = |canvas: &Canvas, index: usize| {
        let (colour, face) = canvas.fronts[index];
        let depth = canvas.depths[index];
        let normal = Vec3A::from_array(face.normal().map(|axis| axis as f32));
        let at = Vec3A::new((index % most) as f32 + 0.5, (index / most) as f32 + 0.5, depth);
        let is_sunlit =
            shadows.shows(unview.transform_point3a(at) + normal * 2.0 * pixel, 1.5).is_some();
        let direct = if is_sunlit { normal.dot(sun).max(0.0) } else { 0.0 };
        if depth.is_finite() {
            shade(colour, (0.5 + 0.1 * normal.z + 0.68 * direct).into())
        } else {
            SKY
        }
    };
    let mut fine = Vec::from_iter((0..solid.depths.len()).map(|index| {
        let cells = (solid.depths[index] - clear.depths[index]) * pixel / loaded.cell_size;
        match cells > 0.0 {
            true => mix(
                lit(&solid, index),
                lit(&clear, index),
                (1.0 - 0.65 * (-cells / 40.0).exp()).into(),
            ),
            false => lit(&solid, index),
        }
    }));
    let mut legend = Vec::new();
    for (scale, name, colour) in OUTLINES.into_iter().filter(|_| has_outlines) {
        let meshes = loaded.meshes.iter().filter(|it| it.piece.scale == scale);
        for placed in meshes {
            solid.outline(placed, loaded.floor, colour, &mut fine);
        }
        legend.push((colour, name.to_owned()));
    }
    let size = solid.size.map(|pixels| pixels / fineness);
    let mean = |index: usize| {
        let first = (index / size[0] * most + index % size[0]) * fineness;
        let pair = |at: usize| mix(fine[at], fine[at + fineness - 1], 0.5);
        mix(pair(first), pair(first + (fineness - 1) * most), 0.5)
    };
    let caption = format!(
        "{}, {:.0} units across, seen from bearing {bearing}",
        loaded.summary(),
        most as f32 * pixel
    );
    let pixels = (0..size[0] * size[1]).map(mean).collect();
    Ok(Drawing {
        size: size.map(|pixels| pixels as u32),
        pixels,
        caption,
        legend,
        shares: Vec::new(),
    })
}
