//! `map`.

use farwater::Error;
use farwater::math::{Fixed, Position, Vector};
use farwater::stream::ChunkSettings;
use farwater::terrain::TerrainView;
use serde_json::json;

use super::{Context, Exit};
use crate::cli::{self, Layer};
use crate::input::Input;
use crate::picture::{Colour, Picture};
use crate::run::Run;
use crate::{atomic_file, pace};

/// In the order of their enums.
const TILES: [(&str, Colour); 4] = [
    ("water", [52, 110, 180]),
    ("grass", [96, 160, 72]),
    ("dirt", [150, 114, 72]),
    ("stone", [168, 168, 172]),
];
const BIOMES: [(&str, Colour); 4] = [
    ("desert", [226, 200, 130]),
    ("meadow", [150, 200, 100]),
    ("forest", [40, 110, 60]),
    ("mountain", [130, 125, 135]),
];

fn number(text: &str, flag: &str) -> Result<Fixed, Error> {
    text.trim().parse().map_err(|error| Error::input(format_args!("`{flag}`: {error}")))
}

pub(super) fn map(args: &cli::Map, context: &mut Context) -> Result<Exit, Error> {
    atomic_file::check_is_not(&args.output, [args.file.clone()])?;
    let in_file = |error: Error| error.in_file(args.file.display());
    let Input::Scenario(scenario, folder) = Input::open(&args.file, &args.set)? else {
        return Err(in_file(Error::input("this is a recording; `extract` makes a scenario of it")));
    };
    let (x, y) = args.at.split_once(',').ok_or_else(|| Error::input("`--at` takes X,Y"))?;
    let centre = Position::new(number(x, "--at")?, number(y, "--at")?, 0);
    let mut run = Run::start(context.engine, context.scenario.insert(scenario), &folder)?;
    if args.tick > run.ticks() {
        return Err(in_file(Error::input(format_args!(
            "the scenario ends on tick {}",
            run.ticks()
        ))));
    }
    while run.simulation().tick() < args.tick {
        pace::check_running()?;
        run.step(None)?;
    }
    let world = run.simulation().world();
    let (terrain, chunks) =
        (TerrainView::of(world).map_err(in_file)?, world.resource::<ChunkSettings>());
    let (edge, is_tiles) = (i128::from(args.pixels), args.layer == Layer::Tiles);
    let usual =
        if is_tiles { chunks.tile().mul_ratio(edge, 1) } else { chunks.size().mul_ratio(edge, 4) };
    let width = args
        .width
        .as_ref()
        .map_or(Ok(usual.unwrap_or(Fixed::MAX)), |text| number(text, "--width"))?;
    if width <= Fixed::ZERO {
        return Err(Error::input("`--width` must be above zero"));
    }

    let offsets = Vec::from_iter(
        (0..edge).filter_map(|pixel| width.mul_ratio(2 * pixel + 1 - edge, 2 * edge)),
    );
    let (palette, mut counts, mut pixels) =
        (if is_tiles { TILES } else { BIOMES }, [0_u32; 4], Vec::new());
    for north in offsets.iter().rev() {
        pace::check_running()?;
        for east in &offsets {
            let ground = terrain.ground(centre.saturating_add(Vector::new(*east, *north, 0)))?;
            let class = if is_tiles { ground.kind as usize } else { ground.biome as usize };
            let light = if is_tiles { 1.0 + 0.35 * ground.elevation.to_f64() } else { 1.0 };
            pixels.push(palette[class].1.map(|part| (f64::from(part) * light) as u8));
            counts[class] += 1;
        }
    }
    let shares = counts.map(|count| f64::from(count) / pixels.len() as f64);
    let legend = Vec::from_iter(
        palette
            .iter()
            .zip(shares)
            .map(|((name, colour), share)| (*colour, format!("{name} {:.0}%", share * 100.0))),
    );
    let caption = format!("{width} units across, north up, around {}", args.at);
    atomic_file::write(
        &args.output,
        &Picture::new(pixels, args.pixels, &[caption], &legend).to_png()?,
    )?;

    let (file, labels) = (
        args.output.display().to_string(),
        Vec::from_iter(legend.into_iter().map(|entry| entry.1)),
    );
    let shares = serde_json::Map::from_iter(
        palette.iter().zip(shares).map(|((name, _), share)| ((*name).to_owned(), share.into())),
    );
    let json = json!({"type": "map", "file": file, "shares": shares});
    context.console.result(format_args!("wrote {file}: {}", labels.join(", ")), json);
    Ok(Exit::Success)
}
