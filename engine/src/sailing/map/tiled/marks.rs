//! What the classes and properties of Tiled mean here.

use serde::Deserialize;

use super::xml::Element;
use crate::Error;
use crate::sailing::Side;
use crate::sailing::map::section::Cover;

const COVERS: [(&str, Cover); 3] =
    [("floor", Cover::FLOOR), ("blocked", Cover::BLOCKED), ("water", Cover::Water)];
const WALLS: [&str; 4] = ["wall_west", "wall_east", "wall_south", "wall_north"];

/// The bits of a tile's number that say how it is flipped.
const HORIZONTAL: u32 = 1 << 31;
const VERTICAL: u32 = 1 << 30;
const DIAGONAL: u32 = 1 << 29;
pub(super) const NUMBER: u32 = (1 << 28) - 1;

/// The key `tiles`: marks by tile number, for a map that has none of its own.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(in crate::sailing::map) struct Legend {
    floor: Vec<u32>,
    blocked: Vec<u32>,
    water: Vec<u32>,
}

impl Legend {
    pub(super) fn entries(&self) -> impl Iterator<Item = (u32, Cover)> {
        let lists = [&self.floor, &self.blocked, &self.water].into_iter().zip(COVERS);
        lists.flat_map(|(numbers, (_, cover))| numbers.iter().map(move |number| (*number, cover)))
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Marks {
    pub(super) cover: Option<Cover>,
    /// As collision flags.
    walls: u32,
}

impl Marks {
    /// A mark is a class, or a property that is true. Other names are the game's own.
    pub(super) fn of(element: &Element) -> Result<Self, Error> {
        let mut marks = Self::default();
        element.get("class").or(element.get("type")).into_iter().for_each(|name| marks.add(name));
        for property in element.properties() {
            let mut marked = Self::default();
            marked.add(property.get("name").unwrap_or_default());
            match property.get("value") {
                _ if marked == Self::default() => {}
                Some("true") => marks = marked.over(marks),
                Some("false") => {}
                _ => return Err(property.fault("a property that is a mark must be true or false")),
            }
        }
        Ok(marks)
    }

    fn add(&mut self, name: &str) {
        let is_named = |known: &str| known.eq_ignore_ascii_case(name.trim());
        let cover = COVERS.iter().find(|(known, _)| is_named(known));
        self.cover = cover.map(|(_, cover)| *cover).or(self.cover);
        self.walls |= WALLS.into_iter().position(is_named).map_or(0, |at| Side::ALL[at].wall());
    }

    pub(super) fn over(self, under: Self) -> Self {
        Self { cover: self.cover.or(under.cover), walls: self.walls | under.walls }
    }

    pub(super) fn walls(self) -> impl Iterator<Item = Side> {
        Side::ALL.into_iter().filter(move |side| self.walls & side.wall() != 0)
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
        Self { walls: self.walls().filter_map(flip).map(Side::wall).sum(), ..self }
    }
}
