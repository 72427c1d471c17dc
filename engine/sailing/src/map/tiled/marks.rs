//! What the classes and properties of Tiled mean here.

use farwater_core::Error;
use serde::Deserialize;

use super::xml::Element;
use crate::Side;
use crate::map::writer::TileKind;

const COVERS: [(&str, TileKind); 3] =
    [("floor", TileKind::FLOOR), ("blocked", TileKind::BLOCKED), ("water", TileKind::Water)];
const WALLS: [&str; 4] = ["wall_west", "wall_east", "wall_south", "wall_north"];

/// The bits of a tile's number that say how it is flipped.
const HORIZONTAL: u32 = 1 << 31;
const VERTICAL: u32 = 1 << 30;
const DIAGONAL: u32 = 1 << 29;
pub(super) const NUMBER: u32 = (1 << 28) - 1;

/// The key `tiles`: marks by tile number, for a map that has none of its own.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(in crate::map) struct Legend {
    floor: Vec<u32>,
    blocked: Vec<u32>,
    water: Vec<u32>,
}

impl Legend {
    pub(super) fn entries(&self) -> impl Iterator<Item = (u32, TileKind)> {
        let lists = [&self.floor, &self.blocked, &self.water].into_iter().zip(COVERS);
        lists.flat_map(|(numbers, (_, cover))| numbers.iter().map(move |number| (*number, cover)))
    }
}

/// What one element says, or several that lie over one another.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Marks {
    /// The covers that are set, strongest first. The weaker ones count once a stronger is cleared.
    covers: [Option<TileKind>; COVERS.len()],
    /// For each of `COVERS`, whether it is set to false.
    cleared_covers: [bool; COVERS.len()],
    /// As collision flags.
    walls: u32,
    cleared_walls: u32,
}

fn sides(walls: u32) -> impl Iterator<Item = Side> {
    Side::ALL.into_iter().filter(move |side| walls & side.wall() != 0)
}

impl Marks {
    /// A mark is a class or a property. Other names are the game's own.
    pub(super) fn of(element: &Element) -> Result<Self, Error> {
        let class = element.get("class").or(element.get("type"));
        let mut marks = Self::named(class.unwrap_or_default());
        for property in element.properties() {
            let mark = Self::named(property.get("name").unwrap_or_default());
            match property.get("value") {
                _ if mark.is_empty() => {}
                Some("true") => marks = mark.over(marks),
                Some("false") => marks = mark.negated().over(marks),
                _ => return Err(property.fault("a property that is a mark must be true or false")),
            }
        }
        Ok(marks)
    }

    pub(super) fn covering(cover: TileKind) -> Self {
        Self { covers: [Some(cover), None, None], ..Self::default() }
    }

    fn named(name: &str) -> Self {
        let is_named = |known: &str| known.eq_ignore_ascii_case(name.trim());
        if let Some((_, cover)) = COVERS.iter().find(|(known, _)| is_named(known)) {
            return Self::covering(*cover);
        }
        let walls = WALLS.into_iter().position(is_named).map_or(0, |at| Side::ALL[at].wall());
        Self { walls, ..Self::default() }
    }

    /// Clears what this sets.
    fn negated(self) -> Self {
        let cleared_covers = COVERS.map(|(_, cover)| self.covers.contains(&Some(cover)));
        Self { cleared_covers, cleared_walls: self.walls, ..Self::default() }
    }

    fn clears(self, cover: TileKind) -> bool {
        COVERS
            .iter()
            .zip(self.cleared_covers)
            .any(|((_, known), is_cleared)| is_cleared && *known == cover)
    }

    /// Where both speak of the same mark, this one counts.
    pub(super) fn over(self, under: Self) -> Self {
        if under == Self::default() {
            return self;
        }
        let is_kept =
            |cover: &TileKind| !self.clears(*cover) && !self.covers.contains(&Some(*cover));
        let inherited = under.covers.into_iter().flatten().filter(is_kept);
        let mut covers = self.covers.into_iter().flatten().chain(inherited);
        Self {
            covers: std::array::from_fn(|_| covers.next()),
            cleared_covers: std::array::from_fn(|at| {
                self.cleared_covers[at] || under.cleared_covers[at]
            }),
            walls: self.walls | (under.walls & !self.cleared_walls),
            cleared_walls: self.cleared_walls | under.cleared_walls,
        }
    }

    /// Whether it sets nothing. It may still clear something.
    pub(super) fn is_empty(self) -> bool {
        self.cover().is_none() && self.walls == 0
    }

    pub(super) fn cover(self) -> Option<TileKind> {
        self.covers[0]
    }

    pub(super) fn walls(self) -> impl Iterator<Item = Side> {
        sides(self.walls)
    }

    /// The marks of a tile that is drawn as `number` says.
    pub(super) fn flipped(self, number: u32) -> Self {
        let sign = |bit: u32| if number & bit == 0 { 1 } else { -1 };
        let flip = |side: Side| {
            let [x, y] = side.step();
            // Tiled's y points south, so its diagonal runs from north-west to south-east.
            let [x, y] = if number & DIAGONAL == 0 { [x, y] } else { [-y, -x] };
            Side::towards([x * sign(HORIZONTAL), y * sign(VERTICAL)])
        };
        let flip_all = |walls: u32| sides(walls).filter_map(flip).map(Side::wall).sum();
        Self { walls: flip_all(self.walls), cleared_walls: flip_all(self.cleared_walls), ..self }
    }
}
