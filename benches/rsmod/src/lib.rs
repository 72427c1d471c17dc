//! rsmod-pathfinder behind a safe face, and maps to try it on. The benchmarks use this too.

// All that the peer offers is marked unsafe.
#![allow(unsafe_code)]
#![allow(missing_docs, reason = "only the tests and the benchmarks beside it use it")]

use farwater::math::{Position, Rng};
use farwater::sailing::{Level, Route, Side, StaticMap, flags};
use rsmod::rsmod::collision::collision::CollisionFlagMap;
use rsmod::rsmod::{CollisionStrategies, Normal, PathFinder};

pub type Tile = [i32; 2];

pub fn position([x, y]: Tile) -> Position {
    Position::new(x, y, 0)
}

pub fn turning_points(route: Option<Route>, start: Tile) -> Vec<Tile> {
    let route = route.unwrap_or_default();
    route
        .turning_points(position(start))
        .map(|at| [at.x, at.y].map(|at| at.floor() as i32))
        .collect()
}

/// A goal in the peer's terms.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub tile: Tile,
    pub size: [u8; 2],
    pub shape: i8,
    pub angle: u8,
}

impl Target {
    pub fn tile(tile: Tile) -> Self {
        Self { tile, size: [1, 1], shape: -1, angle: 0 }
    }
}

pub struct Peer {
    pub flags: CollisionFlagMap,
    finder: PathFinder,
}

impl Default for Peer {
    fn default() -> Self {
        Self { flags: CollisionFlagMap::new(), finder: PathFinder::new() }
    }
}

impl Peer {
    pub fn set(&mut self, [x, y]: Tile, flags: u32) {
        // SAFETY: it masks the coordinates to the size of its own arrays.
        unsafe { self.flags.set(x, y, 0, flags) }
    }

    pub fn route(&mut self, [x, y]: Tile, size: u8, target: Target) -> Vec<Tile> {
        assert!((1..=16).contains(&size));
        let Target { tile, size: [width, length], shape, angle } = target;
        let normal = CollisionStrategies::Normal(Normal);
        // SAFETY: it reads its map as `set` writes it, and an actor of this size stays in its window.
        let points = unsafe {
            self.finder.find_path(
                &self.flags,
                0,
                x,
                y,
                tile[0],
                tile[1],
                size,
                width,
                length,
                angle,
                shape,
                true,
                0,
                25,
                &normal,
            )
        };
        points
            .into_iter()
            .map(|packed| [packed >> 14, packed].map(|at| (at & 0x3fff) as i32))
            .collect()
    }
}

/// A square of collision flags, in rows from the south.
pub struct Ground {
    pub corner: Tile,
    pub edge: i32,
    pub flags: Vec<u32>,
}

impl Ground {
    /// Scattered objects and walls, and houses with a door each, all scaled by `density` in 100.
    pub fn random(rng: &mut Rng, corner: Tile, edge: i32, density: u64) -> Self {
        let mut ground = Self { corner, edge, flags: vec![0; (edge * edge) as usize] };
        let anywhere = |rng: &mut Rng| [(); 2].map(|()| rng.below(edge as u64) as i32);
        for _ in 0..ground.flags.len() as u64 * density / 500 {
            let at = anywhere(rng);
            let side = *rng.pick(&Side::ALL).unwrap();
            match rng.below(8) {
                0 => ground.add(at, flags::BLOCKED_FLOOR),
                1 => ground.add(at, flags::FLOOR_DECORATION),
                2 | 3 => ground
                    .add(at, flags::OBJECT | flags::opaque(flags::OBJECT * rng.below(2) as u32)),
                // Real maps have walls that only one of their tiles knows of.
                4 => ground.add(at, side.wall()),
                _ => ground.wall(at, side, rng.chance(1, 2)),
            }
        }
        for _ in 0..ground.flags.len() as u64 * density / 10_000 {
            let [x, y] = anywhere(rng);
            let size = rng.range(3..=14) as i32;
            let door = rng.below(4 * size as u64 + 8) as i32;
            let width = rng.range(1..=4) as i32;
            for along in (0..4 * size).filter(|along| !(door..door + width).contains(along)) {
                let side = (along / size) as usize;
                let by = along % size;
                let at = [[x, y + by], [x + size - 1, y + by], [x + by, y], [x + by, y + size - 1]]
                    [side];
                ground.wall(at, Side::ALL[side], true);
            }
        }
        ground
    }

    /// One of the peer's own maps: 128 × 128 around a start, with a goal and where its route ends.
    pub fn read(path: &std::path::Path) -> (Self, [Tile; 3]) {
        let json: serde_json::Value =
            serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let tile = |name: &str| {
            ["X", "Z"].map(|axis| json[format!("{name}{axis}")].as_i64().unwrap() as i32)
        };
        let flags =
            json["flags"].as_array().unwrap().iter().map(|flags| flags.as_i64().unwrap() as u32);
        let ground =
            Self { corner: tile("src").map(|at| at - 64), edge: 128, flags: flags.collect() };
        (ground, ["src", "dest", "expected"].map(tile))
    }

    /// The JSON files in the folder that `FARWATER_COLLISION_MAPS` names, if it is set.
    pub fn real_maps() -> Vec<std::path::PathBuf> {
        let folder = std::env::var_os("FARWATER_COLLISION_MAPS")
            .map(|path| std::fs::read_dir(path).unwrap());
        let mut paths =
            Vec::from_iter(folder.into_iter().flatten().map(|entry| entry.unwrap().path()));
        paths.retain(|path| path.extension().is_some_and(|kind| kind == "json"));
        paths.sort();
        paths
    }

    fn add(&mut self, [x, y]: Tile, flags: u32) {
        if (0..self.edge).contains(&x) && (0..self.edge).contains(&y) {
            self.flags[(y * self.edge + x) as usize] |= flags;
        }
    }

    fn wall(&mut self, [x, y]: Tile, side: Side, is_opaque: bool) {
        let [east, north] = side.step();
        let back = Side::ALL.into_iter().find(|other| other.step() == [-east, -north]).unwrap();
        for (at, side) in [([x, y], side), ([x + i32::from(east), y + i32::from(north)], back)] {
            self.add(at, side.wall() | if is_opaque { flags::opaque(side.wall()) } else { 0 });
        }
    }

    /// Draws it for both. Around it, each has nothing to walk on.
    pub fn draw(&self, map: &mut StaticMap, peer: &mut Peer) {
        let zones =
            |axis: usize| self.corner[axis] / 8 * 8..(self.corner[axis] + self.edge + 7) / 8 * 8;
        zones(1).for_each(|y| zones(0).for_each(|x| peer.set([x, y], flags::BLOCKED_FLOOR)));
        for (index, flags) in (0..).zip(&self.flags) {
            let tile = [self.corner[0] + index % self.edge, self.corner[1] + index / self.edge];
            map.set_land(tile.map(i128::from), Level::GROUND, *flags).unwrap();
            peer.set(tile, *flags);
        }
    }
}
