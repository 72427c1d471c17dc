//! The models that can be stamped.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::sim::Setup;

use super::batch::MAX_EDGE;
use super::vox;
use crate::voxel::generator::Source;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// The most voxels in all models together.
const MAX_VOXELS: usize = 1 << 23;

/// A `.vox` model, converted to the game's cells and ready to stamp.
#[derive(Clone)]
pub(super) struct Model {
    /// The highest cell along each axis. The lowest is zero.
    pub(super) last: [u16; 3],
    /// The place and the bits of each cell. No place comes twice.
    pub(super) cells: Vec<([u16; 3], u64)>,
}

impl Model {
    fn new(mut voxels: Vec<vox::Voxel>, source: &dyn Source) -> Result<Self, Error> {
        let ends = |axis: usize| {
            let along = || voxels.iter().map(|(at, _)| at[axis]);
            along().min().zip(along().max()).ok_or_else(|| Error::input("it has no voxels to show"))
        };
        let ends = [ends(0)?, ends(1)?, ends(2)?];
        if ends.iter().any(|(low, high)| high - low >= MAX_EDGE) {
            return Err(Error::input(format_args!(
                "a model is at most {MAX_EDGE} voxels each way"
            )));
        }
        // Where shapes overlap, the later one shows.
        voxels.reverse();
        voxels.sort_by_key(|([x, y, z], _)| [*z, *y, *x]);
        voxels.dedup_by_key(|(at, _)| *at);
        let cells = voxels.into_iter().map(|(at, colour @ [red, green, blue])| {
            let kind = source.painted(colour).ok_or_else(|| {
                Error::input(format_args!(
                    "the game has no cell for #{red:02x}{green:02x}{blue:02x}"
                ))
            })?;
            Ok(([0, 1, 2].map(|axis| (at[axis] - ends[axis].0) as u16), kind.bits))
        });
        Ok(Self {
            last: ends.map(|(low, high)| (high - low) as u16),
            cells: cells.collect::<Result<_, Error>>()?,
        })
    }

    pub(super) fn turned(&self, turns: i8) -> Self {
        let mut model = self.clone();
        for _ in 0..turns.rem_euclid(4) {
            let [east, north, up] = model.last;
            model.cells.iter_mut().for_each(|(at, _)| *at = [north - at[1], at[0], at[2]]);
            model.last = [north, east, up];
        }
        model
    }
}

/// A resource with the models of `[voxels] models`, by name.
#[derive(Resource)]
pub(in crate::voxel) struct Models(BTreeMap<String, Model>);

impl Models {
    pub(in crate::voxel) fn load(
        paths: &BTreeMap<String, String>,
        source: &dyn Source,
        setup: &mut Setup,
    ) -> Result<Self, Error> {
        let mut room = MAX_VOXELS;
        let models = paths.iter().map(|(name, path)| {
            let bytes = setup.read_file(path, MAX_FILE_BYTES).map_err(|error| error.under(name))?;
            let too_many =
                || Error::input(format_args!("models have at most {MAX_VOXELS} voxels in all"));
            let model = vox::read(&bytes, room)
                .and_then(|all| Model::new(all.ok_or_else(too_many)?, source));
            let model = model.map_err(|error| error.in_file(path))?;
            room -= model.cells.len();
            Ok((name.clone(), model))
        });
        models.collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn get(&self, name: &str) -> Result<&Model, Error> {
        self.0
            .get(name)
            .ok_or_else(|| Error::unknown("model", name, self.0.keys().map(String::as_str)))
    }
}
