//! Meshes of voxels and tiles, for every viewpoint.

mod feed;
mod placement;
#[cfg(feature = "client")]
mod remote;
mod tiles;
mod voxels;

use std::collections::BTreeMap;

use bevy::color::palettes::css;
use bevy::prelude::*;
use bevy::tasks::futures::check_ready;
use bevy::tasks::{AsyncComputeTaskPool, Task};
use farwater::math::Position;
use farwater::sync::ChunkKey;
#[cfg(feature = "client")]
use farwater::voxel::{Block, Cell, ReceivedMeshes};

use self::feed::{Bounds, Change, Eye, Feed, Meshed};
pub use self::placement::TerrainMesh;
use super::gizmos::Outline;
use crate::{Answer, InView, MirrorSystems, Session, Viewpoint};

/// The most chunks whose meshes go to the GPU in one frame.
const UPLOADS_PER_FRAME: usize = 16;
const CLEAR_ALPHA: f32 = 0.9;

type Feeds = Vec<Box<dyn Feed>>;

/// Where the feeds are on their round.
enum Stage {
    /// With the app, which uploads these changes from the end.
    Uploading(Feeds, Vec<Change>),
    /// With the simulation, which also says whether it had or will have anything new.
    Gathering(Answer<(Feeds, bool)>),
    Meshing(Task<(Feeds, Vec<Change>)>),
}

/// The meshes of one chunk or region.
struct Uploaded {
    bounds: Bounds,
    opaque: Option<Handle<Mesh>>,
    clear: Option<Handle<Mesh>>,
    /// The [`Terrain::revision`] that made it.
    revision: u64,
}

/// The resource that holds the meshes of the terrain, which all viewpoints share.
#[derive(Resource)]
pub struct Terrain {
    /// The material of tiles and of opaque cells. Their colours are in the meshes, so it is white.
    pub opaque: Handle<StandardMaterial>,
    /// The same for clear cells, such as water.
    pub clear: Handle<StandardMaterial>,
    uploaded: BTreeMap<ChunkKey, Uploaded>,
    /// It grows with each change to `uploaded`.
    revision: u64,
    stage: Stage,
    /// The source that the feeds follow.
    source: u64,
    is_up_to_date: bool,
    #[cfg(feature = "client")]
    remote_cells: fn() -> ReceivedMeshes,
}

impl FromWorld for Terrain {
    fn from_world(world: &mut World) -> Self {
        let mut materials = world.resource_mut::<Assets<StandardMaterial>>();
        let matt = StandardMaterial { perceptual_roughness: 1.0, reflectance: 0.1, ..default() };
        Self {
            opaque: materials.add(matt.clone()),
            clear: materials.add(StandardMaterial {
                base_color: Color::WHITE.with_alpha(CLEAR_ALPHA),
                alpha_mode: AlphaMode::Blend,
                ..matt
            }),
            uploaded: BTreeMap::new(),
            revision: 0,
            stage: Stage::Uploading(Vec::new(), Vec::new()),
            source: 0,
            is_up_to_date: false,
            #[cfg(feature = "client")]
            remote_cells: ReceivedMeshes::new::<Block>,
        }
    }
}

impl Terrain {
    /// Whether all that had loaded when the simulation was last asked has its meshes, as a loading screen must know.
    pub fn is_up_to_date(&self) -> bool {
        self.is_up_to_date
    }

    /// Says that the voxels of later connections are `C`, and not the engine's `Block`.
    #[cfg(feature = "client")]
    pub fn set_remote_cells<C: Cell>(&mut self) {
        self.remote_cells = ReceivedMeshes::new::<C>;
    }

    pub(super) fn outlines(&self, eye: Position) -> impl Iterator<Item = Outline> {
        self.uploaded.values().map(move |Uploaded { bounds, .. }| Outline {
            corner: bounds.corner_near(eye),
            edges: bounds.edges,
            colour: css::YELLOW,
        })
    }

    fn start_over(&mut self, source: u64) {
        let feeds: Feeds = vec![
            Box::<voxels::LocalVoxels>::default(),
            Box::<tiles::LocalTiles>::default(),
            #[cfg(feature = "client")]
            Box::new(remote::RemoteTerrain::new((self.remote_cells)())),
        ];
        self.stage = Stage::Uploading(feeds, Vec::new());
        self.source = source;
        self.uploaded.clear();
        self.revision += 1;
        self.is_up_to_date = false;
    }

    fn upload(&mut self, (key, meshed): Change, meshes: &mut Assets<Mesh>) {
        self.revision += 1;
        self.uploaded.remove(&key);
        if let Some(Meshed { bounds, opaque, clear }) = meshed {
            let [opaque, clear] = [opaque, clear].map(|mesh| Some(meshes.add(mesh?)));
            self.uploaded.insert(key, Uploaded { bounds, opaque, clear, revision: self.revision });
        }
    }
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Terrain>();
    app.add_systems(PreUpdate, (stream, placement::place).chain().after(MirrorSystems::Entities));
}

/// The changes of all feeds, with the first to upload last. Removals wait, so that the ground has no holes meanwhile.
fn mesh_all(feeds: &mut Feeds, eyes: &[Eye]) -> Vec<Change> {
    let mut changes = Vec::from_iter(feeds.iter_mut().flat_map(|feed| feed.mesh()));
    changes.sort_by_cached_key(|(_, meshed)| {
        let nearest =
            |it: &Meshed| eyes.iter().map(|eye| it.bounds.distance(eye.position) as u64).min();
        meshed.as_ref().map(|meshed| std::cmp::Reverse(nearest(meshed)))
    });
    changes
}

fn stream(
    mut terrain: ResMut<Terrain>,
    session: Res<Session>,
    viewpoints: Query<(&Viewpoint, &InView, &Transform)>,
    mut meshes: ResMut<Assets<Mesh>>,
) {
    if terrain.source != session.source_number() {
        terrain.start_over(session.source_number());
    }
    let eyes = Vec::from_iter(viewpoints.iter().filter_map(|(viewpoint, in_view, transform)| {
        let frame = in_view.frame().filter(|frame| frame.carrier().is_none())?;
        Some(Eye {
            position: frame.to_absolute(transform.translation).ok()?,
            range: viewpoint.range,
        })
    }));
    match &mut terrain.stage {
        Stage::Gathering(answer) => {
            let Some((mut feeds, is_busy)) = answer.take() else { return };
            terrain.is_up_to_date = !is_busy;
            terrain.stage = if is_busy {
                let eyes = eyes.clone();
                Stage::Meshing(AsyncComputeTaskPool::get().spawn(async move {
                    let changes = mesh_all(&mut feeds, &eyes);
                    (feeds, changes)
                }))
            } else {
                Stage::Uploading(feeds, Vec::new())
            };
        }
        Stage::Meshing(task) => {
            let Some((feeds, changes)) = check_ready(task) else { return };
            terrain.stage = Stage::Uploading(feeds, changes);
        }
        Stage::Uploading(..) => {}
    }
    let Stage::Uploading(feeds, changes) = &mut terrain.stage else { return };
    let removals = changes.iter().take_while(|(_, meshed)| meshed.is_none()).count();
    let kept = changes.len().saturating_sub(UPLOADS_PER_FRAME);
    let due = changes.split_off(if kept <= removals { 0 } else { kept });
    if changes.is_empty() && session.simulation_number().is_some() {
        let mut feeds = std::mem::take(feeds);
        terrain.stage = Stage::Gathering(session.ask(move |runner| {
            let is_busy =
                feeds.iter_mut().fold(false, |any, feed| feed.gather(runner, &eyes) | any);
            (feeds, is_busy)
        }));
    }
    due.into_iter().rev().for_each(|change| terrain.upload(change, &mut meshes));
}
