//! Meshes as binary glTF, whose y is up and whose z is south.

use farwater::Error;
use farwater::voxel::{Opacity, Quad};
use serde_json::{Value, json};

use crate::picture::meshes::{LoadedMeshes, Placed};

/// A quad takes 104 bytes.
const MAX_QUADS: usize = 10_000_000;
const U16: u32 = 5123;
const U32: u32 = 5125;
const F32: u32 = 5126;
const VERTICES: u32 = 34962;
const INDICES: u32 = 34963;

/// The binary chunk of a glTF file, with the buffer views and accessors that describe it.
#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

/// Converts an sRGB channel to linear, which glTF's vertex colours are.
fn linear(srgb: u8) -> u16 {
    let share = f64::from(srgb) / 255.0;
    let light = if share <= 0.04045 { share / 12.92 } else { ((share + 0.055) / 1.055).powf(2.4) };
    (light * 65_535.0).round() as u16
}

fn y_up([east, north, up]: [f32; 3]) -> [f32; 3] {
    [east, up, -north]
}

impl Buffer {
    /// Appends `bytes` with a view and an accessor, and returns the accessor's index.
    fn add(&mut self, bytes: impl Iterator<Item = u8>, target: u32, mut accessor: Value) -> usize {
        let offset = self.bytes.len();
        self.bytes.extend(bytes);
        let length = self.bytes.len() - offset;
        accessor["bufferView"] = self.views.len().into();
        self.views.push(
            json!({"buffer": 0, "byteOffset": offset, "byteLength": length, "target": target}),
        );
        self.accessors.push(accessor);
        self.accessors.len() - 1
    }

    fn primitive(&mut self, placed: &Placed, quads: &[Quad], material: usize) -> Value {
        let points = Vec::from_iter(
            quads.iter().flat_map(|quad| quad.corners()).map(|at| y_up(at.map(f32::from))),
        );
        let ends = |pick: fn(f32, f32) -> f32| {
            [0, 1, 2].map(|axis| points.iter().map(|at| at[axis]).reduce(pick))
        };
        let count = points.len();
        let [min, max] = [f32::min, f32::max].map(ends);
        let position = self.add(
            points.as_flattened().iter().flat_map(|axis| axis.to_le_bytes()),
            VERTICES,
            json!({"componentType": F32, "type": "VEC3", "count": count, "min": min, "max": max}),
        );
        let colours = quads.iter().flat_map(|quad| {
            let [red, green, blue] = placed.mesh.look(*quad).0.map(linear);
            [[red, green, blue, u16::MAX]; 4]
        });
        let colour = self.add(
            colours.flatten().flat_map(u16::to_le_bytes),
            VERTICES,
            json!({"componentType": U16, "normalized": true, "type": "VEC4", "count": count}),
        );
        let triangles =
            (0..count as u32).step_by(4).flat_map(|at| [0, 1, 2, 0, 2, 3].map(|by| at + by));
        let indices = self.add(
            triangles.flat_map(u32::to_le_bytes),
            INDICES,
            json!({"componentType": U32, "type": "SCALAR", "count": 6 * quads.len()}),
        );
        json!({"attributes": {"POSITION": position, "COLOR_0": colour}, "indices": indices, "material": material})
    }
}

pub(crate) fn write(loaded: &LoadedMeshes) -> Result<Vec<u8>, Error> {
    if loaded.quads() > MAX_QUADS {
        let cause =
            format!("an export has at most {MAX_QUADS} quads, and there are {}", loaded.quads());
        return Err(Error::input(cause));
    }
    let mut buffer = Buffer::default();
    let mut nodes = Vec::new();
    let mut meshes = Vec::new();
    for placed in &loaded.meshes {
        crate::interrupt::check_running()?;
        let parts: (Vec<Quad>, Vec<Quad>) = placed
            .mesh
            .quads()
            .iter()
            .partition(|quad| placed.mesh.look(**quad).1 == Opacity::Opaque);
        let parts =
            [parts.0, parts.1].into_iter().enumerate().filter(|(_, quads)| !quads.is_empty());
        let primitives = Vec::from_iter(
            parts.map(|(material, quads)| buffer.primitive(placed, &quads, material)),
        );
        let name = placed.piece.to_string();
        let translation = y_up(placed.corner.to_array());
        let scale = [placed.step; 3];
        nodes.push(
            json!({"name": name, "mesh": meshes.len(), "translation": translation, "scale": scale}),
        );
        meshes.push(json!({"primitives": primitives}));
    }
    let document = json!({
        "asset": {"version": "2.0", "generator": "Farwater", "extras": {"origin": loaded.centre.to_string()}},
        "scene": 0,
        "scenes": [{"nodes": Vec::from_iter(0..nodes.len())}],
        "nodes": nodes,
        "meshes": meshes,
        "materials": [
            {"name": "opaque", "pbrMetallicRoughness": {"metallicFactor": 0}},
            {"name": "clear", "alphaMode": "BLEND", "pbrMetallicRoughness": {"metallicFactor": 0, "baseColorFactor": [1, 1, 1, 0.6]}},
        ],
        "accessors": buffer.accessors,
        "bufferViews": buffer.views,
        "buffers": [{"byteLength": buffer.bytes.len()}],
    });
    let mut text = document.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let sizes = [2, 28 + text.len() + buffer.bytes.len(), text.len(), buffer.bytes.len()];
    let [version, all, first, second] = sizes.map(|size| (size as u32).to_le_bytes());
    Ok([&b"glTF"[..], &version, &all, &first, b"JSON", &text, &second, b"BIN\0", &buffer.bytes]
        .concat())
}
