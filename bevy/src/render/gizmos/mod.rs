//! Outlines of chunks, areas, origins and colliders.

#[cfg(feature = "physics")]
mod colliders;

use bevy::camera::visibility::RenderLayers;
use bevy::color::palettes::css;
use bevy::prelude::*;
use farwater::math::{Fixed, Position, Vector};
use farwater::sim::{Id, Simulation, WorldById};
use farwater::space::{LocalFrame, Origin};
use farwater::stream::Areas;
use farwater::stream::sectors::{SectorGrid, Sectors};
use foldhash::HashMap;

use super::to_bevy;
use crate::{Answer, InView, Session, Viewpoint};

/// The most outlines of each kind that are drawn for a viewpoint.
const MAX_OUTLINES: usize = 4096;
/// The length of the axes that mark an origin.
const AXIS_LENGTH: f32 = 10.0;

/// The resource that chooses what is outlined. By default nothing is.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DebugGizmos {
    /// The chunks and regions that have a mesh, and the loaded sectors, in yellow.
    pub chunks: bool,
    /// Areas: green if loaded, and otherwise grey.
    pub areas: bool,
    /// The viewpoint's origin as axes, and each `origin` of the world as a cross, with a line to its entity.
    pub origins: bool,
    /// Colliders, in pink. It needs the cargo feature `physics`.
    pub colliders: bool,
}

impl DebugGizmos {
    /// Every outline.
    pub const ALL: Self = Self { chunks: true, areas: true, origins: true, colliders: true };
}

/// A box in the root.
pub(super) struct Outline {
    pub(super) corner: Position,
    pub(super) edges: Vector,
    pub(super) colour: Srgba,
}

/// What the simulation has to outline.
#[derive(Default)]
struct Outlined {
    boxes: Vec<Outline>,
    /// Each with its entity, and the frame that it is measured in.
    origins: Vec<(Id, Option<Id>, Position)>,
    #[cfg(feature = "physics")]
    colliders: Vec<(Id, farwater::physics::Shape)>,
}

#[derive(Resource, Default)]
struct Outlines {
    latest: Outlined,
    answer: Answer<Outlined>,
    /// The entity that draws the lines of each viewpoint.
    gizmos: HashMap<Entity, (Entity, Handle<GizmoAsset>)>,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Outlines>();
    app.add_systems(PostUpdate, (ask, draw).chain().before(TransformSystems::Propagate));
}

impl Outlined {
    /// `eyes` are the origins of the viewpoints.
    fn of(simulation: &Simulation, wanted: DebugGizmos, eyes: &[Position]) -> Self {
        let world = simulation.world();
        let mut outlined = Self::default();
        if let Some(areas) = world.get_resource::<Areas>().filter(|_| wanted.areas) {
            outlined.boxes.extend(areas.iter().map(|area| Outline {
                corner: area.position.saturating_add(-area.size * Fixed::HALF),
                edges: area.size,
                colour: if areas.state(&area.name).is_loaded() { css::LIME } else { css::GRAY },
            }));
        }
        let sectors = world.get_resource::<Sectors>().zip(world.get_resource::<SectorGrid>());
        if let Some((sectors, grid)) = sectors.filter(|_| wanted.chunks) {
            let edges = Vector::new(grid.size(), grid.size(), grid.size());
            let corners = sectors.iter().filter_map(|(at, _)| grid.corner(at));
            outlined.boxes.extend(corners.map(|corner| Outline {
                corner,
                edges,
                colour: css::YELLOW,
            }));
        }
        outlined
            .boxes
            .sort_by_cached_key(|it| eyes.iter().map(|eye| eye.distance(it.corner)).min());
        outlined.boxes.truncate(MAX_OUTLINES);
        if wanted.origins {
            let origins = world.all_with::<Origin>().take(MAX_OUTLINES);
            outlined.origins.extend(origins.map(|(id, origin)| (id, origin.frame, origin.offset)));
        }
        outlined
    }
}

fn ask(
    wanted: Res<DebugGizmos>,
    session: Res<Session>,
    viewpoints: Query<&InView>,
    #[cfg(feature = "physics")] mirrored: Query<(&crate::Mirrored, &Transform)>,
    #[cfg(feature = "physics")] transforms: Query<&Transform>,
    mut outlines: ResMut<Outlines>,
) {
    if let Some(outlined) = outlines.answer.take() {
        outlines.latest = outlined;
    }
    let wanted = *wanted;
    if wanted == DebugGizmos::default() || outlines.answer.is_pending() {
        return;
    }
    let eyes = Vec::from_iter(viewpoints.iter().filter_map(|it| Some(it.frame()?.origin())));
    #[cfg(feature = "physics")]
    let nearest =
        if wanted.colliders { colliders::nearest(mirrored, transforms) } else { Vec::new() };
    outlines.answer = session.read(move |simulation| Outlined {
        #[cfg(feature = "physics")]
        colliders: colliders::shapes_of(nearest, simulation),
        ..Outlined::of(simulation, wanted, &eyes)
    });
}

impl Outline {
    fn draw(&self, frame: LocalFrame, range: Fixed, lines: &mut GizmoAsset) {
        let edges = to_bevy(self.edges);
        let middle = frame.to_local(self.corner) + edges / 2.0;
        if middle.length() < range.to_f32() + edges.length() {
            lines.cube(Transform::from_translation(middle).with_scale(edges.abs()), self.colour);
        }
    }
}

fn draw(
    wanted: Res<DebugGizmos>,
    viewpoints: Query<(Entity, &Viewpoint, &InView, &RenderLayers)>,
    transforms: Query<&Transform>,
    #[cfg(feature = "terrain")] terrain: Res<super::Terrain>,
    mut outlines: ResMut<Outlines>,
    mut assets: ResMut<Assets<GizmoAsset>>,
    mut commands: Commands,
) {
    let is_on = *wanted != DebugGizmos::default();
    let Outlines { latest, gizmos, .. } = &mut *outlines;
    for (_, (gizmo, _)) in
        gizmos.extract_if(|viewpoint, _| !is_on || !viewpoints.contains(*viewpoint))
    {
        commands.entity(gizmo).try_despawn();
    }
    for (entity, viewpoint, in_view, layers) in viewpoints.iter().filter(|_| is_on) {
        let Some(frame) = in_view.frame() else { continue };
        let pose_of =
            |id: Id| transforms.get(in_view.entity(id)?).ok().map(|it| it.with_scale(Vec3::ONE));
        let mut lines = GizmoAsset::new();
        if frame.carrier().is_none() {
            latest
                .boxes
                .iter()
                .for_each(|outline| outline.draw(frame, viewpoint.range, &mut lines));
            #[cfg(feature = "terrain")]
            for outline in
                terrain.outlines(frame.origin()).filter(|_| wanted.chunks).take(MAX_OUTLINES)
            {
                outline.draw(frame, viewpoint.range, &mut lines);
            }
        }
        if wanted.origins {
            lines.axes(Transform::IDENTITY, AXIS_LENGTH);
        }
        for &(id, carrier, offset) in &latest.origins {
            let place = match carrier {
                _ if carrier == frame.carrier() => Some(frame.to_local(offset)),
                Some(carrier) => {
                    pose_of(carrier).map(|pose| pose * super::bevy_axes().to_local(offset))
                }
                None => None,
            };
            if let Some((place, pose)) = place.zip(pose_of(id)) {
                lines.cross(place, AXIS_LENGTH, css::AQUA);
                lines.line(place, pose.translation, css::AQUA);
            }
        }
        #[cfg(feature = "physics")]
        for (pose, shape) in
            latest.colliders.iter().filter_map(|(id, it)| Some((pose_of(*id)?, it)))
        {
            colliders::draw(shape, pose, &mut lines);
        }
        let (_, handle) = gizmos.entry(entity).or_insert_with(|| {
            let handle = assets.add(GizmoAsset::new());
            (
                commands
                    .spawn((Gizmo { handle: handle.clone(), ..default() }, layers.clone()))
                    .id(),
                handle,
            )
        });
        // The handle is held, so its asset is there.
        _ = assets.insert(handle.id(), lines);
    }
}
