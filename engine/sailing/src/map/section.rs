//! The section `[[map]]`.

use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::sim::Setup;
use serde::Deserialize;

use super::writer::{LocSettings, MapWriter, TileKind};
use super::{StaticMap, check_tile, raw, tiled};
use crate::tile::{Tile, check_loc_shape};
use crate::{Level, Side};

/// One `[[map]]` entry: where to draw, the tiles in one of several formats, and any extra walls and
/// locs.
#[derive(Deserialize)]
pub(super) struct MapSource {
    /// The south-west tile.
    #[serde(default)]
    at: Tile,
    #[serde(default)]
    level: Level,
    rows: Option<Vec<String>>,
    /// A list, or the path of a JSON file.
    flags: Option<Value>,
    width: Option<u32>,
    /// The bits of `flags` that mean water.
    water: Option<u32>,
    coast: Option<String>,
    /// A map from Tiled.
    file: Option<String>,
    tiles: Option<tiled::Legend>,
    kinds: Option<tiled::Kinds>,
    #[serde(default)]
    walls: Vec<Wall>,
    #[serde(default)]
    locs: Vec<LocEntry>,
}

/// One entry of a source's `walls`: a wall on one side of a tile.
#[derive(Deserialize)]
struct Wall {
    at: Tile,
    side: Side,
    blocks_sight: Option<bool>,
}

/// One entry of a source's `locs`. Its keys are those of `set_loc`, with `at` as in a [`Wall`].
#[derive(Deserialize)]
struct LocEntry {
    at: Tile,
    kind: u32,
    level: Option<Level>,
    side: Option<Side>,
    size: Option<[u8; 2]>,
    solid: Option<bool>,
    blocks_sight: Option<bool>,
}

impl LocEntry {
    /// Places the loc. `level` is its source's.
    fn place(&self, level: Level, writer: &mut MapWriter) -> Result<(), Error> {
        check_loc_shape(self.size, self.side).map_err(|error| error.under("size"))?;
        let settings = LocSettings {
            kind: self.kind,
            level: self.level.unwrap_or(level),
            side: self.side,
            solid: self.solid,
            blocks_sight: self.blocks_sight,
        };
        writer.loc(self.at, self.size.unwrap_or([1, 1]), settings)
    }
}

pub(super) fn load(sources: Vec<MapSource>, setup: &mut Setup) -> Result<(), Error> {
    let mut writer =
        MapWriter { map: StaticMap::default(), at: [0, 0], level: Level::GROUND, drawn: 0 };
    for (index, source) in sources.iter().enumerate() {
        source.draw(&mut writer, setup).map_err(|error| error.at_index(index))?;
    }
    writer.map.finish();
    setup.insert_resource(writer.map);
    Ok(())
}

impl MapSource {
    fn check(&self) -> Result<(), Error> {
        check_tile(self.at).map_err(|error| error.under("at"))?;
        let sources = [&self.coast, &self.file].map(Option::is_some);
        let sources = sources.into_iter().chain([self.rows.is_some(), self.flags.is_some()]);
        let sources = sources.filter(|is_given| *is_given).count();
        if sources > 1 || sources == 0 && self.walls.is_empty() && self.locs.is_empty() {
            return Err(Error::input("a map has one of `rows`, `flags`, `coast` and `file`"));
        }
        for (key, is_given, source, has_source) in [
            ("width", self.width.is_some(), "flags", self.flags.is_some()),
            ("water", self.water.is_some(), "flags", self.flags.is_some()),
            ("tiles", self.tiles.is_some(), "file", self.file.is_some()),
            ("kinds", self.kinds.is_some(), "file", self.file.is_some()),
        ] {
            if is_given && !has_source {
                return Err(Error::input(format_args!("this goes with `{source}`")).under(key));
            }
        }
        Ok(())
    }

    fn draw(&self, writer: &mut MapWriter, setup: &mut Setup) -> Result<(), Error> {
        self.check()?;
        writer.at = self.at;
        writer.level = self.level;
        if let Some(rows) = &self.rows {
            draw_rows(rows, writer).map_err(|error| error.under("rows"))?;
        } else if let Some(flags) = &self.flags {
            let flags = raw::read_flags(flags, setup).map_err(|error| error.under("flags"))?;
            raw::draw_flags(&flags, self.width, self.water.unwrap_or(0), writer)?;
        } else if let Some(path) = &self.coast {
            let text = setup.read_text(path).map_err(|error| error.under("coast"))?;
            raw::draw_coast(&text, writer).map_err(|error| error.in_file(path))?;
        } else if let Some(path) = &self.file {
            let legend = self.tiles.clone().unwrap_or_default();
            let kinds = self.kinds.clone().unwrap_or_default();
            tiled::draw(path, &legend, &kinds, writer, setup)
                .map_err(|error| error.under("file"))?;
        }
        for (index, wall) in self.walls.iter().enumerate() {
            let blocks_sight = wall.blocks_sight.unwrap_or(true);
            let added = writer.map.add_wall(wall.at, self.level, wall.side, blocks_sight);
            added.map_err(|error| error.at_index(index).under("walls"))?;
        }
        for (index, loc) in self.locs.iter().enumerate() {
            loc.place(self.level, writer).map_err(|error| error.at_index(index).under("locs"))?;
        }
        Ok(())
    }
}

fn draw_rows(rows: &[String], writer: &mut MapWriter) -> Result<(), Error> {
    let width = rows.first().map_or(0, |row| row.chars().count());
    if width == 0 {
        return Err(Error::input("there are no tiles in the first row"));
    }
    rows.iter().enumerate().try_for_each(|(index, row)| {
        let drawn = draw_row(row, (rows.len() - 1 - index) as i64, width, writer);
        drawn.map_err(|error| error.at_index(index))
    })
}

fn draw_row(row: &str, y: i64, width: usize, writer: &mut MapWriter) -> Result<(), Error> {
    let length = row.chars().count();
    if length != width {
        return Err(Error::input(format_args!("this row has {length} tiles, the first {width}")));
    }
    writer.spend(width as u64)?;
    (0..).zip(row.chars()).try_for_each(|(x, sign)| match sign {
        '.' => writer.set_tile([x, y], TileKind::FLOOR),
        '#' => writer.set_tile([x, y], TileKind::BLOCKED),
        '~' => writer.set_tile([x, y], TileKind::Water),
        _ => Err(Error::input(format_args!(
            "tile {} of this row is {sign:?}; expected . for floor, # for blocked or ~ for water",
            x + 1
        ))),
    })
}
