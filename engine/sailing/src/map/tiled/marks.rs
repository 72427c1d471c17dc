//! Marks: the classes and properties in a Tiled map that set a tile's kind or add walls.

use farwater_core::Error;
use serde::Deserialize;

use super::xml::Element;
use crate::Side;
use crate::map::writer::TileKind;

const KINDS: [(&str, TileKind); 3] =
    [("floor", TileKind::FLOOR), ("blocked", TileKind::BLOCKED), ("water", TileKind::Water)];
const WALLS: [&str; 4] = ["wall_west", "wall_east", "wall_south", "wall_north"];

/// The bits of a tile's number that say how it is flipped.
const HORIZONTAL: u32 = 1 << 31;
const VERTICAL: u32 = 1 << 30;
const DIAGONAL: u32 = 1 << 29;
pub(super) const NUMBER: u32 = (1 << 28) - 1;

/// The key `tiles` of `[[map]]`: tile kinds by Tiled's tile number, for a map that has no marks of its
/// own.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(in crate::map) struct Legend {
    floor: Vec<u32>,
    blocked: Vec<u32>,
    water: Vec<u32>,
}

impl Legend {
    pub(super) fn entries(&self) -> impl Iterator<Item = (u32, TileKind)> {
        let lists = [&self.floor, &self.blocked, &self.water].into_iter().zip(KINDS);
        lists.flat_map(|(numbers, (_, kind))| numbers.iter().map(move |number| (*number, kind)))
    }
}

/// The tile kind and the walls that one Tiled element sets or clears, or that several do once combined by
/// [`Self::over`].
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Marks {
    /// The tile kinds that are set, highest priority first. A later one applies once those before it are
    /// cleared.
    kinds: [Option<TileKind>; KINDS.len()],
    /// For each of `KINDS`, whether it is set to false.
    cleared_kinds: [bool; KINDS.len()],
    /// The walls that are set, as collision flags.
    walls: u32,
    cleared_walls: u32,
}

fn sides(walls: u32) -> impl Iterator<Item = Side> {
    Side::ALL.into_iter().filter(move |side| walls & side.wall() != 0)
}

/// Where a side of a tile is once the flip bits of the tile number `number` are applied.
pub(super) fn flip(side: Side, number: u32) -> Side {
    let sign = |bit: u32| if number & bit == 0 { 1 } else { -1 };
    let [x, y] = side.step();
    // Tiled's y points south, so its diagonal runs from north-west to south-east.
    let [x, y] = if number & DIAGONAL == 0 { [x, y] } else { [-y, -x] };
    Side::towards([x * sign(HORIZONTAL), y * sign(VERTICAL)]).unwrap_or(side)
}

impl Marks {
    /// Reads the marks in an element's class and properties. Other names are the game's own, and are
    /// ignored.
    pub(super) fn of(element: &Element) -> Result<Self, Error> {
        let mut marks = Self::named(element.class());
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

    pub(super) fn of_kind(kind: TileKind) -> Self {
        Self { kinds: [Some(kind), None, None], ..Self::default() }
    }

    fn named(name: &str) -> Self {
        let is_named = |known: &str| known.eq_ignore_ascii_case(name.trim());
        if let Some((_, kind)) = KINDS.iter().find(|(known, _)| is_named(known)) {
            return Self::of_kind(*kind);
        }
        let walls = WALLS.into_iter().position(is_named).map_or(0, |at| Side::ALL[at].wall());
        Self { walls, ..Self::default() }
    }

    /// Returns marks that clear what these set.
    fn negated(self) -> Self {
        let cleared_kinds = KINDS.map(|(_, kind)| self.kinds.contains(&Some(kind)));
        Self { cleared_kinds, cleared_walls: self.walls, ..Self::default() }
    }

    fn clears(self, kind: TileKind) -> bool {
        KINDS
            .iter()
            .zip(self.cleared_kinds)
            .any(|((_, known), is_cleared)| is_cleared && *known == kind)
    }

    /// Combines two sets of marks. Where both set or clear the same mark, `self` wins.
    pub(super) fn over(self, under: Self) -> Self {
        if under == Self::default() {
            return self;
        }
        let is_kept = |kind: &TileKind| !self.clears(*kind) && !self.kinds.contains(&Some(*kind));
        let inherited = under.kinds.into_iter().flatten().filter(is_kept);
        let mut kinds = self.kinds.into_iter().flatten().chain(inherited);
        Self {
            kinds: std::array::from_fn(|_| kinds.next()),
            cleared_kinds: std::array::from_fn(|at| {
                self.cleared_kinds[at] || under.cleared_kinds[at]
            }),
            walls: self.walls | (under.walls & !self.cleared_walls),
            cleared_walls: self.cleared_walls | under.cleared_walls,
        }
    }

    /// Whether it sets nothing. It may still clear something.
    pub(super) fn is_empty(self) -> bool {
        self.kind().is_none() && self.walls == 0
    }

    pub(super) fn kind(self) -> Option<TileKind> {
        self.kinds[0]
    }

    pub(super) fn walls(self) -> impl Iterator<Item = Side> {
        sides(self.walls)
    }

    /// Returns these marks with their walls flipped by the flip bits of the tile number `number`.
    pub(super) fn flipped(self, number: u32) -> Self {
        let flip_all = |walls: u32| sides(walls).map(|side| flip(side, number).wall()).sum();
        Self { walls: flip_all(self.walls), cleared_walls: flip_all(self.cleared_walls), ..self }
    }
}
