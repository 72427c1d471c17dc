//! The arguments of `map` and `export`.

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};

// The values of `map --layer`.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Layer {
    /// The tiles of [chunks]
    Tiles,
    /// The biomes of [chunks], or else of the planet
    Biomes,
    /// The planet's biomes, with shaded relief
    Planet,
    /// Its plates, and where they meet and part
    Plates,
    /// Its heights and depths
    Height,
    /// Its temperatures
    Temperature,
    /// Its moisture
    Moisture,
    /// The loaded voxels, seen at a slant
    Voxels,
}

// The arguments of `export`, which `map` shares: the scenario, the tick and the part of the world.
#[derive(Args)]
pub(crate) struct Scene {
    /// A scenario, or a .csv or .gpx file
    pub(crate) file: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: PathBuf,
    /// The centre, as in 1e27,0
    #[arg(long, value_name = "X,Y", allow_hyphen_values = true)]
    pub(crate) at: Option<String>,
    /// The width of the window, in units [default: a tile to a pixel, the planet, or all that is loaded]
    #[arg(long, value_name = "UNITS")]
    pub(crate) width: Option<String>,
    /// Run to this tick first [default: the last for voxels, and else 0]
    #[arg(long, value_name = "N")]
    pub(crate) tick: Option<u64>,
    /// Change a value of the scenario, as in world.seed=7
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) set: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Map {
    #[command(flatten)]
    pub(crate) scene: Scene,
    /// What to draw [default: tiles, or else the planet, or else voxels]
    #[arg(long, value_enum)]
    pub(crate) layer: Option<Layer>,
    /// The width of the picture, in pixels
    #[arg(long, value_name = "N", default_value = "768", value_parser = value_parser!(u32).range(256..=4096))]
    pub(crate) pixels: u32,
    /// Write heights as 16-bit grey, without a legend
    #[arg(long)]
    pub(crate) grey: bool,
    /// Draw the edges of voxel chunks and regions
    #[arg(long)]
    pub(crate) outlines: bool,
    /// Where voxels are seen from, in degrees clockwise from north [default: 210]
    #[arg(long, value_name = "DEGREES", value_parser = value_parser!(u16).range(0..=360))]
    pub(crate) bearing: Option<u16>,
}
