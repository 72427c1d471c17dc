//! Stamps from MagicaVoxel's files.

use farwater::Error;
use farwater::prelude::*;
use farwater::sim::Memory;
use farwater::voxel::{Block, Cell, Stamp, VoxelView};

use crate::start_with;
use crate::voxels::cube;

fn chunk(name: &str, parts: &[&[u8]]) -> Vec<u8> {
    [name.as_bytes(), &numbers(&[parts.concat().len() as i32, 0]), &parts.concat()].concat()
}

fn numbers(numbers: &[i32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn transform(id: i32, child: i32, frame: [(&str, &str); 2]) -> Vec<u8> {
    let text = |text: &str| [&numbers(&[text.len() as i32]), text.as_bytes()].concat();
    let frame = frame.map(|(key, value)| [text(key), text(value)].concat()).concat();
    chunk("nTRN", &[&numbers(&[id, 0, child, -1, -1, 1, 2]), &frame])
}

/// A red corner with a green arm east and a blue one up, placed twice.
fn elbows(turn: &str, group_child: i32) -> Vec<u8> {
    let palette = [&[255, 0, 0, 255, 0, 255, 0, 255, 0, 0, 255, 255][..], &[0; 1012]].concat();
    let children = [
        chunk("SIZE", &[&numbers(&[2, 2, 2])]),
        chunk("XYZI", &[&numbers(&[3]), &[0, 0, 0, 1, 1, 0, 0, 2, 0, 0, 1, 3]]),
        transform(0, 1, [("_t", "0 0 0"), ("_r", "4")]),
        chunk("nGRP", &[&numbers(&[1, 0, 2, 2, group_child])]),
        transform(2, 4, [("_t", "1 1 1"), ("_r", "4")]),
        transform(3, 4, [("_t", "4 1 1"), ("_r", turn)]),
        chunk("nSHP", &[&numbers(&[4, 0, 1, 0, 0])]),
        chunk("RGBA", &[&palette]),
    ]
    .concat();
    [&b"VOX "[..], &numbers(&[150]), b"MAIN", &numbers(&[0, children.len() as i32]), &children]
        .concat()
}

fn stamped(file: &[u8], turns: i8) -> Result<Simulation, Error> {
    let builder =
        Simulation::builder(farwater::standard).content(Memory::default().with("a.vox", file));
    let mut simulation =
        start_with(builder, "ticks = 1\nvoxels.models.a = 'a.vox'")?.into_simulation();
    let mut stamp = Stamp::new("a", Position::new(62, 0, 0));
    stamp.turns = turns;
    simulation.send(&stamp)?;
    simulation.step().map(|()| simulation)
}

/// The cells that are not air in a box, measured from the stamp's corner.
fn painted(simulation: &Simulation, low: [i64; 3], size: [i64; 3]) -> Vec<([i64; 3], [u8; 3])> {
    let view = VoxelView::<Block>::of(simulation.world()).unwrap();
    let cells =
        cube(low, size).map(|at @ [x, y, z]| (at, view.get(Position::new(62 + x, y, z)).unwrap()));
    cells.filter(|(_, cell)| *cell != Block::AIR).map(|(at, cell)| (at, cell.colour())).collect()
}

#[test]
fn shapes_stand_where_the_scene_puts_them_and_turn_anticlockwise() {
    let [red, green, blue] = [[255, 0, 0], [0, 255, 0], [0, 0, 255]];
    // 17 takes (x, y, z) to (−y, x, z).
    let found = |turns| painted(&stamped(&elbows("17", 3), turns).unwrap(), [-1, -1, 0], [8; 3]);
    let upright = [
        ([0, 0, 0], red),
        ([1, 0, 0], green),
        ([4, 0, 0], red),
        ([4, 1, 0], green),
        ([0, 0, 1], blue),
        ([4, 0, 1], blue),
    ];
    assert_eq!(found(0), upright);
    let mut turned = upright.map(|([x, y, z], colour)| ([1 - y, x, z], colour));
    turned.sort_by_key(|([x, y, z], _)| [*z, *y, *x]);
    assert_eq!((found(1), found(-3)), (turned.to_vec(), turned.to_vec()));
}

#[test]
fn a_damaged_file_gets_a_clear_error_and_none_a_panic() {
    let whole = elbows("17", 3);
    for (file, cause) in [
        (b"PNG".to_vec(), "a.vox: this is not a MagicaVoxel .vox file"),
        (whole[..99].to_vec(), "a.vox: the .vox file is damaged: it is cut short at byte 99"),
        (elbows("15", 3), "node 3 has no valid transform"),
        (elbows("17", 9), "it has no node 9"),
        (elbows("17", 1), "its scene is over 64 deep"),
    ] {
        let error = stamped(&file, 0).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let refused = (0..whole.len() - 1000).flat_map(|at| [0x01, 0x80].map(|bit| (at, bit))).filter(
        |(at, bit)| {
            let mut file = whole.clone();
            file[*at] ^= bit;
            stamped(&file, 0).is_err_and(|error| error.file() == Some("a.vox") || panic!("{error}"))
        },
    );
    assert!(refused.count() > 300);
}

/// With `FARWATER_VOX_MODELS`, the folder of `dot_vox`'s own samples.
#[test]
fn real_models_stand_the_right_way_up_and_round_in_their_colours() {
    let Some(folder) = std::env::var_os("FARWATER_VOX_MODELS") else { return };
    let stamp = |name| {
        stamped(&std::fs::read(std::path::Path::new(&folder).join(name)).unwrap(), 0).unwrap()
    };
    let sum = |cells: Vec<([i64; 3], [u8; 3])>| {
        let weigh = |([x, y, z], [r, g, b]): ([i64; 3], [u8; 3])| {
            (1 + x + 1009 * y + 1_000_003 * z)
                * (i64::from(r) + 3 * i64::from(g) + 7 * i64::from(b))
        };
        (cells.len(), cells.into_iter().map(weigh).sum::<i64>())
    };
    // The figures come from a separate reader in Python.
    assert_eq!(sum(painted(&stamp("metal-material.vox"), [-1, -1, 0], [5; 3])), (20, 47988611160));
    assert_eq!(sum(painted(&stamp("axes.vox"), [0; 3], [260, 265, 199])), (12452, 325536837848192));
}
