//! A game whose voxel chunks are columns of 16 × 16 × 256 cells.

use std::fs;

use farwater::prelude::*;
use farwater::voxel::{Cell, Opacity, VoxelGenerator, use_voxels};
use serde::{Deserialize, Serialize};

use crate::{Folder, assert_has};

const TOWER: &str = include_str!("scenarios/tower.toml");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Material {
    #[default]
    Air,
    Rock,
    /// Its number is long enough to be found in a store's bytes.
    Brick = 0x112_3456,
}

impl Cell for Material {
    const CHUNK_SHAPE: [usize; 3] = [16, 16, 256];
    const REGION_SHAPE: [usize; 3] = [8, 4, 1];

    fn to_bits(self) -> u64 {
        self as u64
    }

    fn from_bits(bits: u64) -> Option<Self> {
        [Self::Air, Self::Rock, Self::Brick].into_iter().find(|it| it.to_bits() == bits)
    }

    fn opacity(self) -> Opacity {
        if self == Self::Air { Opacity::Empty } else { Opacity::Opaque }
    }
}

/// Rock up to a height of 100, and then steps of 8 cells that rise to the east, four at a time.
struct Terraces;

impl VoxelGenerator for Terraces {
    type Cell = Material;

    fn version(&self) -> String {
        "terraces 1".into()
    }

    fn fill(&self, [west, _, bottom]: [i64; 3], stride: i64, cells: &mut [Material]) {
        for (layer, cells) in (0..).zip(cells.chunks_mut(16 * 16)) {
            let row: [Material; 16] = std::array::from_fn(|column| {
                let x = west + column as i64 * stride;
                let ground = 100 + x.div_euclid(8).rem_euclid(4);
                if bottom + layer * stride < ground { Material::Rock } else { Material::Air }
            });
            cells.chunks_mut(16).for_each(|cells| cells.copy_from_slice(&row));
        }
    }
}

pub(crate) fn register(game: &mut Game) {
    use_voxels(game, |_, _| Terraces);
}

fn hash_line(output: &str) -> &str {
    output.lines().find(|line| line.starts_with("hash ")).unwrap()
}

pub(crate) fn tall_chunks_match_their_snapshot_and_pass_every_check() {
    let snapshot = include_str!("snapshots/tower.snap");
    let here = Folder::with(&[]);
    for (path, text) in [("scenarios/tower.toml", TOWER), ("snapshots/tower.snap", snapshot)] {
        let path = here.0.path().join(path);
        fs::create_dir(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    here.run("columns", "test", 0);
    let output = here.run("columns", "check scenarios/tower.toml", 0);
    assert_eq!(output.matches(": ok\n").count(), 13, "{output}");
}

pub(crate) fn stored_voxel_edits_load_the_same_live_and_in_a_replay() {
    let whole = Folder::with(&[("a.toml", TOWER)]).run("columns", "run a.toml", 0);
    // The first run stops before the tower's chunks begin to load, and the second while they do.
    for stop in [6, 7] {
        let here = Folder::with(&[("a.toml", TOWER)]);
        here.run("columns", &format!("run a.toml --store w.db --ticks {stop}"), 0);
        let live = here.run("columns", "run a.toml --store w.db --record a.rec", 0);
        assert_eq!(hash_line(&live), hash_line(&whole));
        assert_eq!(hash_line(&here.run("columns", "replay a.rec", 0)), hash_line(&whole));
        here.run("columns", "check a.rec --only resume,rollback,slow-io", 0);
    }
}

pub(crate) fn damaged_voxel_edits_fail_their_chunk_when_its_load_ends() {
    let (story, _) = TOWER.split_once("[[expect]]").unwrap();
    let expectations = "
        [[expect]]
        tick = 8
        voxels_active = { chunks = 0, regions = 0 }
        [[expect]]
        voxels_active = { chunks = 7, regions = 1 }";
    let here = Folder::with(&[("a.toml", &format!("{story}{expectations}"))]);
    here.run("columns", "run a.toml --store w.db --ticks 6", 0);
    let path = here.0.path().join("w.db");
    let mut bytes = fs::read(&path).unwrap();
    for at in 0..bytes.len() {
        // A brick's number, seven bits to a byte.
        if bytes[at..].starts_with(&[0xd6, 0xe8, 0xc8, 0x08]) {
            bytes[at] ^= 1;
        }
    }
    fs::write(path, bytes).unwrap();
    let live = here.run("columns", "run a.toml --store w.db --record a.rec", 0);
    assert_has(&live, &["tick 9: the voxel chunk [0, 0, 0] failed", "it is damaged"]);
    assert_eq!(hash_line(&here.run("columns", "replay a.rec", 0)), hash_line(&live));
    here.run("columns", "check a.rec --only resume,rollback,slow-io", 0);
}

#[cfg(feature = "pictures")]
pub(crate) fn tall_chunks_are_drawn_and_exported_in_their_places() {
    let here = Folder::with(&[("a.toml", TOWER)]);
    here.run("columns", "map a.toml -o a.png --outlines --pixels 256", 0);
    here.run("columns", "view a.toml -o a.html", 0);
    here.run("columns", "export a.toml -o a.glb --at 0,0", 0);
    let file = fs::read(here.0.path().join("a.glb")).unwrap();
    let length = u32::from_le_bytes(file[12..16].try_into().unwrap()) as usize;
    let document: serde_json::Value = serde_json::from_slice(&file[20..][..length]).unwrap();
    let nodes = document["nodes"].as_array().unwrap();
    let node = nodes.iter().find(|node| node["name"] == "voxel chunk [1, 0, 0]").unwrap();
    assert_eq!(node["translation"][0], 16.0);
    let mesh = &document["meshes"][node["mesh"].as_u64().unwrap() as usize];
    let positions = mesh["primitives"][0]["attributes"]["POSITION"].as_u64().unwrap();
    // The top of the tower. In glTF, y is up.
    assert_eq!(document["accessors"][positions as usize]["max"][1], 256.0);
}
