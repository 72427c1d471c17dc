//! The terrain of a build without voxels.

use std::marker::PhantomData;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use farwater_core::Error;
use farwater_core::sim::Game;

use crate::scene::{Path, Solid};

#[derive(Clone, Copy)]
pub(crate) struct Terrain<'a>(PhantomData<&'a World>);

impl<'a> Terrain<'a> {
    pub(crate) fn of(_: &'a World) -> Self {
        Self(PhantomData)
    }

    pub(crate) fn exists(self) -> bool {
        false
    }

    pub(crate) fn visit_along(self, _: &Path, _: impl FnMut(Solid)) -> Result<(), Error> {
        Ok(())
    }
}

#[derive(SystemParam)]
pub(crate) struct TerrainSource<'w>(PhantomData<&'w World>);

impl TerrainSource<'_> {
    pub(crate) fn terrain(&self) -> Terrain<'_> {
        Terrain(self.0)
    }

    pub(crate) fn forget_all(&self) {}

    pub(crate) fn forget_edited(&self, _: impl FnMut(Path)) {}
}

pub(crate) fn register(_: &mut Game) {}
