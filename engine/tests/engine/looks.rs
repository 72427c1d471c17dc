//! What tools draw from: looks, and the strata of voxels.

use farwater::look::{Look, Shape};
use farwater::prelude::*;
use farwater::voxel::{Block, Cell, Scale};
use serde::{Deserialize, Serialize};

use crate::{run, start, start_with};

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Crew(u32);

fn look_of(game: fn(&mut Game), keys: &str) -> Result<Look, farwater::Error> {
    let builder =
        Simulation::builder(|all| game(all.add(farwater::standard).component::<Crew>("crew")));
    let scenario = format!("ticks = 1\nspawn = [{{ name = 'it', {keys} }}]");
    let simulation = start_with(builder, &scenario)?.into_simulation();
    let entity = simulation.ids().entity(simulation.find("it").unwrap()).unwrap();
    Look::of(simulation.world().entity(entity), simulation.world())
}

#[test]
fn a_games_look_goes_over_the_engines_and_keeps_what_it_leaves_unset() {
    let plain = look_of(|_| {}, "vessel = {}").unwrap();
    assert_eq!((plain.kind, plain.shape), (Some("vessel"), Some(Shape::PointedCuboid)));

    let label = |game: &mut Game| _ = game.look(|crew: &Crew| Look::default().label(crew.0));
    assert_eq!(look_of(label, "vessel = {}, crew = 4").unwrap(), plain.clone().label(4));
    assert_eq!(look_of(label, "vessel = {}").unwrap(), plain);

    let shape = |game: &mut Game| _ = game.look(|_: &Crew| Look::new(Shape::Diamond));
    let own = look_of(shape, "vessel = {}, crew = 4").unwrap();
    assert_eq!((own.kind, own.shape, own.edges), (Some("crew"), Some(Shape::Diamond), plain.edges));

    let fallback = |game: &mut Game| _ = game.fallback_look(|_: &Crew| Look::new(Shape::Diamond));
    assert_eq!(look_of(fallback, "vessel = {}, crew = 4").unwrap().shape, plain.shape);
}

#[test]
fn a_look_that_panics_is_an_error_that_names_its_component() {
    let panics = |game: &mut Game| _ = game.look(|crew: &Crew| Look::default().label(1 / crew.0));
    let error = look_of(panics, "crew = 0").unwrap_err().to_string();
    assert!(error.contains("the look of `crew` panicked"), "{error}");
}

#[test]
fn strata_give_every_cell_of_an_edited_chunk() {
    let mut playback = start(include_str!("../../../scenarios/voxels-dig.toml"));
    let simulation = run(&mut playback);
    let view = farwater::voxel::VoxelView::<Block>::of(simulation.world()).unwrap();
    let grid = view.grid();
    let [width, depth, height] = grid.extent(Scale::Chunk).map(|side| side as usize);
    for inside in [[64, 0, -1], [63, -1, -1], [64, 20, 0]] {
        let piece = grid.piece_at(Scale::Chunk, inside).unwrap();
        let corner = grid.cell_at(grid.corner_near(piece, Position::ZERO));
        let mut strata = piece.strata(simulation.world()).unwrap().into_iter().peekable();
        let mut layer = vec![None; width * depth];
        for z in 0..height {
            while let Some(stratum) = strata.next_if(|stratum| stratum.at[2] == z) {
                let first = stratum.at[1] * width + stratum.at[0];
                layer[first..first + stratum.length].fill(Some((stratum.colour, stratum.opacity)));
            }
            for (column, drawn) in layer.iter().enumerate() {
                let at = [column % width, column / width, z];
                let cell = std::array::from_fn(|axis| corner[axis] + at[axis] as i64);
                let block = view.get(grid.corner(cell)).unwrap();
                assert_eq!(*drawn, Some((block.colour(), block.opacity())), "{cell:?}");
            }
        }
        assert_eq!(strata.next(), None);
    }
}
