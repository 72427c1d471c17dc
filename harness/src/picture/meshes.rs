//! The meshes of the voxels that are loaded, measured from one place.

use farwater::Error;
use farwater::bevy_ecs::world::World;
use farwater::glam::Vec3A;
use farwater::math::Position;
use farwater::voxel::{Face, Mesh, Meshes, Piece, Quad, Volume, VoxelGrid};

use crate::picture::extent::Extent;

/// Beyond this many cells from the centre, f32 cannot tell neighbours apart.
const MAX_CELLS: f32 = 4_000_000.0;

/// The mesh of one piece of the voxel volume, positioned relative to [`LoadedMeshes::centre`].
pub(crate) struct Placed {
    pub(crate) piece: Piece,
    pub(crate) mesh: Mesh,
    /// The piece's lowest corner, in units.
    pub(crate) corner: Vec3A,
    /// The lengths of the piece's sides, in units.
    pub(crate) size: Vec3A,
    /// The length of one of the piece's own cells, in units.
    pub(crate) step: f32,
}

impl Placed {
    pub(crate) fn corners(&self, quad: Quad) -> [Vec3A; 4] {
        quad.corners()
            .map(|[x, y, z]| self.corner + Vec3A::new(x.into(), y.into(), z.into()) * self.step)
    }
}

/// The meshes of the loaded voxels, to draw or export. They are relative to `centre`, so f32 is enough.
pub(crate) struct LoadedMeshes {
    pub(crate) centre: Position,
    pub(crate) cell_size: f32,
    /// A little under the lowest upward face. Pictures show no rock below it.
    pub(crate) floor: Vec3A,
    /// Never empty, and each mesh has quads.
    pub(crate) meshes: Vec<Placed>,
}

impl LoadedMeshes {
    /// Meshes the loaded pieces. If `asked` has a width, only the pieces that reach into that square are
    /// kept.
    pub(crate) fn of(world: &World, asked: Extent) -> Result<Self, Error> {
        let grid = world.get_resource::<VoxelGrid>();
        let grid = grid
            .ok_or_else(|| Error::input("there are no voxels without `[voxels]` or `[planet]`"))?;
        let batch = Meshes::default().finish(world);
        let cell_size = grid.cell_size().to_f32();
        let nothing = || {
            Error::input("no voxels that show are loaded there; an observer loads them from tick 2")
        };
        let scale = batch.first().ok_or_else(nothing)?.0.scale;
        let finest =
            Vec::from_iter(world.resource::<Volume>().iter().filter(|(it, _)| it.scale == scale));
        let [x, y, _] = finest[finest.len() / 2].0.at;
        let [width, depth, _] = grid.extent(scale);
        let middle = grid.corner([x * width, y * depth, 0]);
        let centre = asked.centre.map_or(middle, |asked| Position { z: middle.z, ..asked });
        let meshes = batch.into_iter().map(|(piece, mesh)| Placed {
            piece,
            mesh,
            corner: (grid.corner_near(piece, centre) - centre).to_f32().into(),
            size: Vec3A::from(grid.extent(piece.scale).map(|side| side as f32)) * cell_size,
            step: grid.stride(piece.scale) as f32 * cell_size,
        });
        let reach = asked.width.map_or(f32::INFINITY, |width| width.to_f32() / 2.0);
        let is_near = |it: &Placed| {
            (0..2).all(|axis| it.corner[axis] < reach && it.corner[axis] + it.size[axis] > -reach)
        };
        let meshes = Vec::from_iter(meshes.filter(is_near));
        if meshes.iter().any(|it| it.corner.abs().max_element() > MAX_CELLS * cell_size) {
            let cause = format!(
                "some voxels are over {MAX_CELLS} cells from {centre}; pick those to show with `--at` and `--width`, such as around {middle}"
            );
            return Err(Error::input(cause));
        }
        let floors = meshes.iter().flat_map(|it| {
            let floors = it.mesh.quads().iter().filter(|quad| quad.face() == Face::Up);
            floors.map(|quad| it.corners(*quad)[0].z - 8.0 * it.step)
        });
        let floor =
            Vec3A::NEG_INFINITY.with_z(floors.reduce(f32::min).unwrap_or(f32::NEG_INFINITY));
        if meshes.is_empty() {
            return Err(nothing());
        }
        Ok(Self { centre, cell_size, floor, meshes })
    }

    pub(crate) fn quads(&self) -> usize {
        self.meshes.iter().map(|it| it.mesh.quads().len()).sum()
    }

    pub(crate) fn summary(&self) -> String {
        format!("{} quads in {} meshes", self.quads(), self.meshes.len())
    }
}
