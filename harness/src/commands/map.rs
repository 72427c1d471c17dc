//! `map` and `export`.

use farwater::Error;
use farwater::bevy_ecs::world::World;
use farwater::stream::ChunkSettings;
use farwater::voxel::VoxelGrid;
use serde_json::json;

use super::{Context, Exit};
use crate::cli::pictures::Layer;
use crate::input::Input;
use crate::output::{Kind, Output};
use crate::picture::extent::Extent;
use crate::picture::meshes::LoadedMeshes;
use crate::picture::{Survey, gltf, oblique, tiles};
use crate::run::Run;
use crate::{cli, interrupt};

fn start<'a>(
    args: &cli::pictures::Scene,
    kind: Kind,
    context: &'a mut Context,
) -> Result<(Run<'a>, Output), Error> {
    let Input::Scenario(scenario, folder) = Input::open(&args.file, &args.set)? else {
        let error = Error::input("this is a recording; `extract` makes a scenario of it");
        return Err(error.in_file(args.file.display()));
    };
    let run = Run::start(context.factory, context.scenario.insert(scenario), &folder)?;
    let output = Output::claim(&args.output, kind, &run.inputs(&args.file))?;
    Ok((run, output))
}

fn run_to(run: &mut Run, tick: u64, args: &cli::pictures::Scene) -> Result<(), Error> {
    if tick > run.ticks() {
        let error = Error::input(format_args!("the scenario ends on tick {}", run.ticks()));
        return Err(error.in_file(args.file.display()));
    }
    while run.simulation().tick() < tick {
        interrupt::check_running()?;
        run.step(None)?;
    }
    Ok(())
}

/// The layer to draw: the one asked for, or the default for this world. On a planet without chunks of tiles,
/// `biomes` means `planet`.
fn choose(asked: Option<Layer>, world: &World) -> Layer {
    let grid =
        world.get_resource::<VoxelGrid>().filter(|_| !world.contains_resource::<ChunkSettings>());
    match (asked, grid.map(|grid| grid.planet().is_some())) {
        (None | Some(Layer::Biomes), Some(true)) => Layer::Planet,
        (None, Some(false)) => Layer::Voxels,
        _ => asked.unwrap_or(Layer::Tiles),
    }
}

pub(super) fn map(args: &cli::pictures::Map, context: &mut Context) -> Result<Exit, Error> {
    let scene = &args.scene;
    let asked = Extent::parse(&args.scene, args.pixels)?;
    let (mut run, output) = start(scene, Kind::Picture, context)?;
    let layer = choose(args.layer, run.simulation().world());
    let is_oblique = args.outlines || args.bearing.is_some();
    if args.grey && layer != Layer::Height || is_oblique && layer != Layer::Voxels {
        return Err(Error::input(
            "`--grey` goes with `--layer height`, and `--outlines` and `--bearing` with `--layer voxels`",
        ));
    }
    let usual_tick = if layer == Layer::Voxels { run.ticks() } else { 0 };
    run_to(&mut run, scene.tick.unwrap_or(usual_tick), scene)?;
    let inputs = run.inputs(&scene.file);
    let world = run.simulation().world();
    let file = scene.output.display().to_string();
    let in_file = |error: Error| error.in_file(scene.file.display());
    if args.grey {
        output.write(&inputs, &Survey::new(world, asked).map_err(in_file)?.grey_heights()?)?;
        let json = json!({"type": "map", "file": file, "shares": {}});
        context.console.result(format_args!("wrote {file}: 32768 is the sea, and 1 a cell"), json);
        return Ok(Exit::Success);
    }
    let drawing = match layer {
        Layer::Tiles | Layer::Biomes => tiles::draw(world, asked, layer == Layer::Tiles),
        Layer::Voxels => LoadedMeshes::of(world, asked).and_then(|loaded| {
            oblique::draw(&loaded, args.pixels, args.bearing.unwrap_or(210), args.outlines)
        }),
        _ => Survey::new(world, asked).map(|survey| survey.draw(layer)),
    };
    let drawing = drawing.map_err(in_file)?;
    let labels = Vec::from_iter(drawing.legend.iter().map(|(_, label)| label.as_str()));
    let summary =
        if drawing.shares.is_empty() { drawing.caption.clone() } else { labels.join(", ") };
    let shares = drawing.shares.iter().map(|(name, share)| ((*name).to_owned(), (*share).into()));
    let json = json!({"type": "map", "file": file, "shares": serde_json::Map::from_iter(shares)});
    output.write(&inputs, &drawing.into_png()?)?;
    context.console.result(format_args!("wrote {file}: {summary}"), json);
    Ok(Exit::Success)
}

pub(super) fn export(args: &cli::pictures::Scene, context: &mut Context) -> Result<Exit, Error> {
    let asked = Extent::parse(args, 0)?;
    let (mut run, output) = start(args, Kind::Model, context)?;
    let tick = args.tick.unwrap_or(run.ticks());
    run_to(&mut run, tick, args)?;
    let loaded = LoadedMeshes::of(run.simulation().world(), asked)
        .map_err(|e| e.in_file(args.file.display()))?;
    output.write(&run.inputs(&args.file), &gltf::write(&loaded)?)?;
    let file = args.output.display().to_string();
    let origin = loaded.centre.to_string();
    let json = json!({"type": "export", "file": file, "quads": loaded.quads(), "origin": origin});
    context
        .console
        .result(format_args!("wrote {file}: {}, measured from {origin}", loaded.summary()), json);
    Ok(Exit::Success)
}
