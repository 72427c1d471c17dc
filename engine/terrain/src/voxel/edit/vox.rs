//! Reads MagicaVoxel's `.vox` files, whose axes are the same as the engine's.

use dot_vox::{Dict, DotVoxData, SceneNode};
use farwater_core::Error;
use foldhash::{HashMap, HashSet};

/// The most nodes that are visited, counting each as often as it is placed.
const MAX_NODES: usize = 1 << 20;
const MAX_DEPTH: usize = 64;

/// One voxel of a model: its place and its sRGB colour.
pub(super) type Voxel = ([i64; 3], [u8; 3]);

fn damaged(what: impl std::fmt::Display) -> Error {
    Error::input(format_args!("the .vox file is damaged: {what}"))
}

/// What a first scan finds in a file, to check `dot_vox`'s result against. The scan is needed because
/// `dot_vox` skips a chunk that it cannot parse, and follows nested ones to any depth.
#[derive(Default)]
struct Contents {
    models: usize,
    /// In the order of the file.
    nodes: Vec<u32>,
    layers: Vec<u32>,
}

fn survey(bytes: &[u8]) -> Result<Contents, Error> {
    if !bytes.starts_with(b"VOX ") || bytes.get(8..12) != Some(b"MAIN") {
        return Err(Error::input("this is not a MagicaVoxel .vox file"));
    }
    let number = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let end = number(16).and_then(|size| size.checked_add(20)).filter(|end| *end <= bytes.len());
    let end =
        end.ok_or_else(|| damaged(format_args!("it is cut short at byte {}", bytes.len())))?;
    let mut contents = Contents::default();
    let mut at = 20;
    while at < end {
        let size = number(at + 4).filter(|size| size.saturating_add(at + 12) <= end);
        let size = size.filter(|_| number(at + 8) == Some(0) && number(12) == Some(0));
        let size =
            size.ok_or_else(|| damaged(format_args!("the chunk at byte {at} has a wrong size")))?;
        match &bytes[at..at + 4] {
            b"XYZI" => contents.models += 1,
            b"nTRN" | b"nGRP" | b"nSHP" => contents.nodes.push(number(at + 12).unwrap_or(0) as u32),
            b"LAYR" => contents.layers.push(number(at + 12).unwrap_or(0) as u32),
            b"RGBA" if size != 1024 => {
                return Err(damaged(format_args!("the palette at byte {at} is not 256 colours")));
            }
            _ => {}
        }
        at += 12 + size;
    }
    Ok(contents)
}

/// A scene node's transform: a rotation by right angles, perhaps mirrored, and then a translation.
#[derive(Clone, Copy)]
struct Transform {
    /// For each axis, the one that it is taken from and its sign.
    rows: [(usize, i64); 3],
    shift: [i64; 3],
}

impl Transform {
    const NONE: Self = Self { rows: [(0, 1), (1, 1), (2, 1)], shift: [0; 3] };

    fn of(frame: &Dict) -> Option<Self> {
        let turn: usize = frame.get("_r").map_or(Some(4), |text| text.parse().ok())?;
        let first = turn & 3;
        let second = turn >> 2 & 3;
        (first != second && first.max(second) < 3).then_some(())?;
        let sign = |bit: usize| if turn >> bit & 1 == 0 { 1 } else { -1 };
        let shift = frame.get("_t").map_or("0 0 0", String::as_str).split_whitespace();
        let shift: Option<Vec<i64>> =
            shift.map(|by| by.parse::<i32>().ok().map(i64::from)).collect();
        let rows = [(first, sign(4)), (second, sign(5)), (3 - first - second, sign(6))];
        Some(Self { rows, shift: shift?.try_into().ok()? })
    }

    fn turn(&self, point: [i64; 3]) -> [i64; 3] {
        self.rows.map(|(axis, sign)| point[axis] * sign)
    }

    fn after(&self, inner: &Self) -> Self {
        let rows = self.rows.map(|(axis, sign)| (inner.rows[axis].0, inner.rows[axis].1 * sign));
        Self { rows, shift: [0, 1, 2].map(|axis| self.turn(inner.shift)[axis] + self.shift[axis]) }
    }
}

/// A traversal of a file's scene graph, which collects the visible models with their transforms.
struct Scene<'a> {
    file: &'a DotVoxData,
    nodes: HashMap<u32, &'a SceneNode>,
    hidden_layers: HashSet<u32>,
    visited: usize,
    /// Each model that shows, and where.
    shapes: Vec<(&'a dot_vox::Model, Transform)>,
}

impl Scene<'_> {
    fn visit(&mut self, id: u32, outer: Transform, depth: usize) -> Result<(), Error> {
        self.visited += 1;
        if depth > MAX_DEPTH || self.visited > MAX_NODES {
            return Err(damaged(format_args!(
                "its scene is over {MAX_DEPTH} deep, or places over {MAX_NODES} nodes"
            )));
        }
        match *self.nodes.get(&id).ok_or_else(|| damaged(format_args!("it has no node {id}")))? {
            SceneNode::Transform { attributes, frames, child, layer_id } => {
                let is_hidden = attributes.get("_hidden").is_some_and(|hidden| hidden == "1");
                if is_hidden || self.hidden_layers.contains(layer_id) {
                    return Ok(());
                }
                let own = frames
                    .first()
                    .map_or(Some(Transform::NONE), |it| Transform::of(&it.attributes));
                let own =
                    own.ok_or_else(|| damaged(format_args!("node {id} has no valid transform")))?;
                self.visit(*child, outer.after(&own), depth + 1)
            }
            SceneNode::Group { children, .. } => {
                children.iter().try_for_each(|child| self.visit(*child, outer, depth + 1))
            }
            SceneNode::Shape { models, .. } => {
                let model =
                    models.first().and_then(|it| self.file.models.get(it.model_id as usize));
                let model = model.ok_or_else(|| damaged(format_args!("node {id} has no model")))?;
                self.shapes.push((model, outer));
                Ok(())
            }
        }
    }
}

/// The voxels that show in the first frame, unless there are more than `most`.
pub(super) fn read(bytes: &[u8], most: usize) -> Result<Option<Vec<Voxel>>, Error> {
    let contents = survey(bytes)?;
    let file = dot_vox::load_bytes(bytes).ok();
    let file = file.filter(|file| {
        [file.models.len(), file.scenes.len(), file.layers.len()]
            == [contents.models, contents.nodes.len(), contents.layers.len()]
    });
    let file = &file.ok_or_else(|| damaged("a model, a node or a layer cannot be read"))?;
    let nodes = contents.nodes.iter().copied().zip(&file.scenes).collect();
    let hidden = contents.layers.iter().zip(&file.layers).filter(|(_, layer)| layer.hidden());
    let hidden_layers = hidden.map(|(id, _)| *id).collect();
    let mut scene = Scene { file, nodes, hidden_layers, visited: 0, shapes: Vec::new() };
    match contents.nodes.first() {
        Some(_) => scene.visit(0, Transform::NONE, 0)?,
        None => scene.shapes.extend(file.models.first().map(|model| (model, Transform::NONE))),
    }
    if scene.shapes.iter().map(|(model, _)| model.voxels.len() as u64).sum::<u64>() > most as u64 {
        return Ok(None);
    }
    let mut voxels = Vec::new();
    for (model, transform) in scene.shapes {
        let size = [model.size.x, model.size.y, model.size.z].map(i64::from);
        for voxel in &model.voxels {
            let at = [voxel.x, voxel.y, voxel.z].map(i64::from);
            let colour =
                file.palette.get(usize::from(voxel.i)).filter(|_| (0..3).all(|a| at[a] < size[a]));
            let colour = colour
                .ok_or_else(|| damaged(format_args!("the voxel {at:?} is outside its model")))?;
            // In half cells, from the corner that it turns about to the voxel's middle.
            let middle = transform.turn([0, 1, 2].map(|axis| 2 * (at[axis] - size[axis] / 2) + 1));
            let place = [0, 1, 2].map(|axis| middle[axis].div_euclid(2) + transform.shift[axis]);
            voxels.push((place, [colour.r, colour.g, colour.b]));
        }
    }
    Ok(Some(voxels))
}
