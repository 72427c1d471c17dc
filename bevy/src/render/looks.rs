//! Drawing the entities that have no model, as the viewer does.

use std::sync::Arc;

use bevy::app::PropagateSet;
use bevy::camera::visibility::RenderLayers;
use bevy::prelude::*;
use farwater::look::{Facing, Floor, Look, Shape};
use farwater::math::{Rotation, Vector, Velocity};
use farwater::sim::{Id, Simulation};
use farwater::space::Poses;
use foldhash::HashMap;

use super::{bevy_axes, shapes, srgb, to_bevy};
use crate::session::SimulationNumber;
use crate::{Answer, Mirrored, Session};

/// The most looks that the simulation's thread works out at once. More entities than this take turns.
const BATCH: usize = 2048;
/// A line's thickness, as a share of its length.
const LINE_WIDTH: f32 = 0.04;
/// How far a floor lies above its shape, so that the two do not flicker.
const FLOOR_LIFT: f32 = 0.02;
/// The most colours whose materials are kept while nothing uses them.
const MAX_MATERIALS: usize = 1024;

/// Keeps a [`Mirrored`] entity from being drawn as its [look](farwater::look). A `Mesh3d` on it or on a descendant
/// does so too.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct NoLook;

/// A look in Bevy's terms.
#[derive(Clone, PartialEq)]
struct Drawing {
    shape: Shape,
    colour: [u8; 3],
    offset: Vec3,
    edges: Vec3,
    /// In its entity's axes. It is `None` for one that faces along no velocity, and so stays as it was.
    rotation: Option<Quat>,
    floor: Option<Arc<Floor>>,
}

/// The children that draw an entity's look.
#[derive(Component)]
struct Drawn {
    drawing: Drawing,
    shape: Entity,
    floor: Option<Entity>,
}

/// Marks those children, which are no model.
#[derive(Component)]
struct LookPart;

#[derive(Resource, Default)]
struct LookAssets {
    meshes: Vec<(Shape, Handle<Mesh>)>,
    materials: HashMap<([u8; 3], bool), Handle<StandardMaterial>>,
}

#[derive(Resource, Default)]
struct Requests {
    answer: Answer<Vec<(Entity, Drawing)>>,
    /// The simulation and the tick of the latest round, and how many entities it has yet to ask for.
    round: (Option<SimulationNumber>, u64),
    left: usize,
    /// Where in the list of drawn entities the next batch starts.
    next: usize,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<LookAssets>().init_resource::<Requests>();
    let systems = (draw, ask).chain().before(TransformSystems::Propagate);
    app.add_systems(PostUpdate, systems.before(PropagateSet::<RenderLayers>::default()));
}

/// A colour that is the same for all entities of a kind.
fn colour_of_kind(kind: &str) -> [u8; 3] {
    let hue = (Id::of(kind).to_bits() % 360) as f32;
    Color::hsl(hue, 0.6, 0.6).to_srgba().to_u8_array_no_alpha()
}

impl Drawing {
    fn of(id: Id, simulation: &Simulation) -> Option<Self> {
        let world = simulation.world();
        let look = Look::of(world.entity(simulation.ids().entity(id)?), world);
        let look = look.unwrap_or_else(|error| {
            bevy::log::warn_once!("{error}");
            Look::default()
        });
        let direction = look.facing.map(|facing| match facing {
            Facing::Towards(direction) => direction,
            _ => simulation.get::<Velocity>(id).map_or(Vector::ZERO, |it| it.to_vector()),
        });
        let own = world.local_pose(id)?.0.rotation;
        let rotation = match direction {
            None => Some(Rotation::IDENTITY),
            Some(direction) if direction == Vector::ZERO => None,
            Some(direction) => Some(own.inverse() * Rotation::looking_to(direction, Vector::Z)),
        };
        let shape = look.shape.unwrap_or_default();
        let edges = look.edges.map_or(Vec3::ONE, |edges| to_bevy(edges).abs());
        let edges = match shape {
            Shape::Ball => Vec3::splat(edges.max_element()),
            Shape::Line => Vec3::new(1.0, LINE_WIDTH, LINE_WIDTH) * edges.x,
            // A look that is made for a map may have no height.
            _ => edges.max(Vec3::splat(LINE_WIDTH * edges.max_element())),
        };
        Some(Self {
            shape,
            colour: look.colour.unwrap_or_else(|| colour_of_kind(look.kind.unwrap_or_default())),
            offset: look.offset.map_or(Vec3::ZERO, to_bevy),
            edges,
            rotation: rotation.map(|rotation| bevy_axes().to_local_rotation(rotation)),
            floor: look.floor,
        })
    }
}

impl LookAssets {
    fn mesh(&mut self, shape: Shape, meshes: &mut Assets<Mesh>) -> Mesh3d {
        let known = self.meshes.iter().find(|(known, _)| *known == shape).map(|(_, it)| it.clone());
        Mesh3d(known.unwrap_or_else(|| {
            let handle = meshes.add(shapes::mesh_of(shape));
            self.meshes.push((shape, handle.clone()));
            handle
        }))
    }

    fn material(
        &mut self,
        colour: [u8; 3],
        unlit: bool,
        materials: &mut Assets<StandardMaterial>,
    ) -> MeshMaterial3d<StandardMaterial> {
        if self.materials.len() > MAX_MATERIALS {
            self.materials.clear();
        }
        let material =
            || StandardMaterial { unlit, perceptual_roughness: 0.8, ..srgb(colour).into() };
        let handle =
            self.materials.entry((colour, unlit)).or_insert_with(|| materials.add(material()));
        MeshMaterial3d(handle.clone())
    }
}

fn draw(
    mut requests: ResMut<Requests>,
    entities: Query<Option<&Drawn>, With<Mirrored>>,
    mut assets: ResMut<LookAssets>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    mut commands: Commands,
) {
    for (entity, mut drawing) in requests.answer.take().unwrap_or_default() {
        let Ok(old) = entities.get(entity) else { continue };
        drawing.rotation = drawing.rotation.or(old.and_then(|old| old.drawing.rotation));
        if old.is_some_and(|old| old.drawing == drawing) {
            continue;
        }
        let shape =
            old.map_or_else(|| commands.spawn((LookPart, ChildOf(entity))).id(), |old| old.shape);
        let rotation = drawing.rotation.unwrap_or_default();
        let transform = Transform { translation: drawing.offset, rotation, scale: drawing.edges };
        commands.entity(shape).try_insert(transform);
        if old.is_none_or(|old| {
            (old.drawing.shape, old.drawing.colour) != (drawing.shape, drawing.colour)
        }) {
            let material =
                assets.material(drawing.colour, drawing.shape == Shape::Line, &mut materials);
            commands.entity(shape).try_insert((assets.mesh(drawing.shape, &mut meshes), material));
        }
        let mut floor = old.and_then(|old| old.floor);
        if old.is_none_or(|old| old.drawing.floor != drawing.floor) {
            if let Some(floor) = floor {
                commands.entity(floor).try_despawn();
            }
            floor = drawing.floor.as_deref().and_then(|plan| {
                let mesh = Mesh3d(meshes.add(shapes::mesh_of_floor(plan)?));
                let material = assets.material([255; 3], false, &mut materials);
                let top = drawing.offset.y + drawing.edges.y / 2.0 + FLOOR_LIFT;
                let corner = Transform::from_translation(to_bevy(plan.corner).with_y(top));
                Some(commands.spawn((LookPart, ChildOf(entity), mesh, material, corner)).id())
            });
        }
        commands.entity(entity).try_insert(Drawn { drawing, shape, floor });
    }
}

/// Asks for the looks of new entities at once, and for the others once after each tick.
fn ask(
    mut requests: ResMut<Requests>,
    session: Res<Session>,
    entities: Query<(Entity, &Mirrored, Option<&Drawn>, Has<NoLook>, Has<Mesh3d>)>,
    children: Query<&Children>,
    models: Query<(), (With<Mesh3d>, Without<LookPart>)>,
    mut commands: Commands,
) {
    if requests.answer.is_pending() {
        return;
    }
    let mut wanted = Vec::new();
    let mut drawn = Vec::new();
    for (entity, mirrored, parts, has_no_look, has_mesh) in &entities {
        let has_model = has_mesh || children.iter_descendants(entity).any(|it| models.contains(it));
        match (parts, has_no_look || has_model) {
            (None, false) => wanted.push((entity, mirrored.id)),
            (Some(_), false) => drawn.push((entity, mirrored.id)),
            (Some(parts), true) => {
                for part in parts.floor.into_iter().chain([parts.shape]) {
                    commands.entity(part).try_despawn();
                }
                commands.entity(entity).try_remove::<Drawn>();
            }
            (None, true) => {}
        }
    }
    let round = (session.simulation_number(), session.tick());
    if std::mem::replace(&mut requests.round, round) != round {
        requests.left = drawn.len();
    }
    wanted.truncate(BATCH);
    let count = requests.left.min(drawn.len()).min(BATCH);
    wanted.extend((0..count).map(|turn| drawn[(requests.next + turn) % drawn.len()]));
    requests.next += count;
    requests.left -= count;
    if !wanted.is_empty() {
        requests.answer = session.read(move |simulation| {
            let look = |(entity, id)| Some((entity, Drawing::of(id, simulation)?));
            wanted.into_iter().filter_map(look).collect()
        });
    }
}
