//! Maps from the Tiled editor. `docs/maps.md` says how to mark them.

mod data;
mod json;
mod locs;
mod marks;
mod tags;
mod xml;

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use farwater_core::Error;
use farwater_core::format::shorten;
use farwater_core::sim::{Notice, Setup};
use foldhash::HashMap;

pub(super) use self::locs::Kinds;
pub(super) use self::marks::Legend;
use self::marks::{Marks, NUMBER};
use self::tags::Tags;
use self::xml::Element;
use super::writer::{LocSettings, MapWriter, TileKind};
use crate::tile::{MAX_OBJECT_SIZE, offset};
use crate::{Level, Side};

/// The most tiles in one layer, or in one chunk of an infinite map.
const MAX_BLOCK: u64 = 1 << 24;
/// The most tilesets and templates of one map.
const MAX_LINKS: usize = 1024;

/// The state of importing one Tiled map: its geometry, tilesets and templates, and the writer to draw
/// with.
struct Reader<'a, 'w> {
    writer: &'a mut MapWriter,
    setup: &'a mut Setup<'w>,
    path: &'a str,
    kinds: &'a Kinds,
    /// The map's height in tiles, needed because Tiled counts rows from the north.
    height: i64,
    is_infinite: bool,
    tile_pixels: [f64; 2],
    tiles: HashMap<u32, Tags>,
    /// The anchor of each tileset, by the number of its first tile.
    anchors: BTreeMap<u32, Anchor>,
    templates: HashMap<String, Rc<Template>>,
    is_marked: bool,
    has_locs: bool,
    /// The line of the first object that has a `kind` and is no loc.
    stray_kind: Option<u64>,
}

/// The point of a tile object that its position refers to, as fractions of its size from the top left.
type Anchor = [f64; 2];

/// An object template file, which gives defaults to the objects that link to it.
#[derive(Default)]
struct Template {
    object: Element,
    tags: Tags,
    /// The tags and the anchor of the template's tile, if it has one.
    picture: Option<(Tags, Anchor)>,
}

fn anchor_of(tileset: &Element) -> Anchor {
    let name = tileset.get("objectalignment").filter(|name| *name != "unspecified");
    let name = name.unwrap_or("bottomleft");
    [("left", "right"), ("top", "bottom")].map(|(low, high)| {
        0.5 + 0.5 * (f64::from(name.contains(high)) - f64::from(name.contains(low)))
    })
}

/// Resolves `link` relative to the file at `path`.
fn beside(path: &str, link: &str) -> String {
    let folder = path.rfind(['/', '\\']).filter(|_| !link.starts_with('/'));
    format!("{}{link}", &path[..folder.map_or(0, |end| end + 1)])
}

/// The settings that a layer inherits from the groups that it is in.
#[derive(Clone)]
struct Inherited {
    level: Level,
    tags: Tags,
    offset_pixels: [f64; 2],
}

fn read_file(setup: &mut Setup, path: &str, root: &str) -> Result<Element, Error> {
    let text = setup.read_text(path)?;
    let is_json = text.trim_start().starts_with('{');
    let parsed = if is_json { json::parse(&text, root) } else { Element::parse(&text, root) };
    parsed.map_err(|error| error.in_file(path))
}

pub(super) fn draw(
    path: &str,
    legend: &Legend,
    kinds: &Kinds,
    writer: &mut MapWriter,
    setup: &mut Setup,
) -> Result<(), Error> {
    let map = read_file(setup, path, "map")?;
    let mut draw = || {
        if let Some(other) = map.get("orientation").filter(|kind| *kind != "orthogonal") {
            let other = shorten(other);
            return Err(map.fault(format_args!("the map is {other:?}; it must be orthogonal")));
        }
        let pixels = |key| map.required::<std::num::NonZeroU32>(key).map(|n| f64::from(n.get()));
        let top = Inherited { level: writer.level, tags: Tags::default(), offset_pixels: [0.0; 2] };
        let mut reader = Reader {
            writer: &mut *writer,
            setup: &mut *setup,
            path,
            kinds,
            height: map.required::<u32>("height")?.into(),
            is_infinite: map.get("infinite") == Some("1"),
            tile_pixels: [pixels("tilewidth")?, pixels("tileheight")?],
            tiles: HashMap::default(),
            anchors: BTreeMap::new(),
            templates: HashMap::default(),
            is_marked: false,
            has_locs: false,
            stray_kind: None,
        };
        reader.read_tilesets(&map, legend)?;
        reader.draw_layers(&map, &top)?;
        reader.warn();
        Ok(())
    };
    draw().map_err(|error| error.in_file(path))
}

impl Reader<'_, '_> {
    /// Warns of a map that seems to lack its marks.
    fn warn(&mut self) {
        let path = self.path;
        if self.has_locs {
            return;
        }
        if !self.is_marked {
            self.setup.notice(Notice::Warning(format!(
                "{path}: nothing is marked, so any tiles that it has are floor"
            )));
        }
        if let Some(line) = self.stray_kind {
            self.setup.notice(Notice::Warning(format!(
                "{path}:{line}: this object has a `kind`, but is a loc only with the class or property `loc`"
            )));
        }
    }

    fn read_tilesets(&mut self, map: &Element, legend: &Legend) -> Result<(), Error> {
        if let Some(surplus) = map.all("tileset").nth(MAX_LINKS) {
            return Err(surplus.fault(format_args!("a map has at most {MAX_LINKS} tilesets")));
        }
        for tileset in map.all("tileset") {
            let first = tileset.required("firstgid")?;
            let Some(path) = tileset.get("source").map(|link| beside(self.path, link)) else {
                self.read_tiles(tileset, self.path, first)?;
                continue;
            };
            let file = read_file(self.setup, &path, "tileset").map_err(|e| tileset.locate(e))?;
            self.read_tiles(&file, &path, first).map_err(|error| error.in_file(&path))?;
        }
        for (number, kind) in legend.entries() {
            let marks = &mut self.tiles.entry(number).or_default().marks;
            *marks = Marks::of_kind(kind).over(*marks);
        }
        Ok(())
    }

    fn read_tiles(&mut self, tileset: &Element, path: &str, first: u32) -> Result<(), Error> {
        self.anchors.insert(first, anchor_of(tileset));
        for tile in tileset.all("tile") {
            let number = first.saturating_add(tile.required("id")?);
            self.tiles.insert(number, Tags::of(tile, path, self.kinds)?);
        }
        Ok(())
    }

    fn tags_of(&self, number: u32) -> Tags {
        let tags = self.tiles.get(&(number & NUMBER));
        tags.map_or_else(Tags::default, |tags| tags.clone().flipped(number))
    }

    fn draw_layers(&mut self, group: &Element, above: &Inherited) -> Result<(), Error> {
        let is_layer = |child: &&Element| matches!(&*child.name, "layer" | "objectgroup" | "group");
        for layer in group.children.iter().filter(is_layer) {
            let tags = Tags::of(layer, self.path, self.kinds)?.over(&above.tags);
            let mut own = Inherited { tags, ..*above };
            for level in layer.properties().filter(|one| one.get("name") == Some("level")) {
                own.level =
                    level.required::<i64>("value")?.try_into().map_err(|e| level.locate(e))?;
            }
            for (pixels, key) in own.offset_pixels.iter_mut().zip(["offsetx", "offsety"]) {
                *pixels += layer.number(key)?.unwrap_or(0.0);
            }
            self.writer.level = own.level;
            for data in layer.all("data") {
                if !self.is_infinite || !data.text.is_empty() {
                    self.draw_block(data, data, layer, &own).map_err(|e| data.locate(e))?;
                }
                for chunk in data.all("chunk") {
                    self.draw_block(data, chunk, chunk, &own).map_err(|e| chunk.locate(e))?;
                }
            }
            for object in layer.all("object") {
                self.draw_object(object, &own).map_err(|error| object.locate(error))?;
            }
            self.draw_layers(layer, &own)?;
        }
        Ok(())
    }

    /// A layer's offset in whole tiles. An offset tile covers the map tile whose centre lies inside it,
    /// as an object of its size would.
    fn offset_in_tiles(&self, layer: &Inherited, axis: usize) -> Result<i64, Error> {
        let offset = layer.offset_pixels[axis] / self.tile_pixels[axis];
        let too_far = |_| Error::input("the layer's offset is not a number within 1e9 tiles");
        Ok(tiles_under(offset, offset + 1.0).map_err(too_far)?.start)
    }

    /// Draws the tiles of a layer or of one chunk. `frame` is the element with the place and the size of
    /// `block`.
    fn draw_block(
        &mut self,
        data: &Element,
        block: &Element,
        frame: &Element,
        layer: &Inherited,
    ) -> Result<(), Error> {
        let [x, y] = ["x", "y"].map(|key| frame.number::<i32>(key).map(|at| at.unwrap_or(0)));
        let west = i64::from(x?) + self.offset_in_tiles(layer, 0)?;
        let north = self.height - 1 - i64::from(y?) - self.offset_in_tiles(layer, 1)?;
        let width = frame.required::<u32>("width")?;
        let count = u64::from(width) * u64::from(frame.required::<u32>("height")?);
        if count > MAX_BLOCK {
            return Err(frame.fault(format_args!("a layer has at most {MAX_BLOCK} tiles")));
        }
        self.writer.spend(count)?;
        let numbers = (0..).zip(data::numbers(data, block, count)?);
        for (index, number) in numbers.filter(|(_, number)| number & NUMBER != 0) {
            let place = [west + index % i64::from(width), north - index / i64::from(width)];
            let Tags { marks, loc } = self.tags_of(number).over(&layer.tags);
            self.is_marked |= marks != Marks::default();
            let loc = loc.settings(layer.level)?;
            // An unmarked tile, such as a flower, keeps what is under it. So does a loc.
            let is_ground = loc.is_none() && !self.writer.is_covered(place);
            let kind = marks.kind().or(is_ground.then_some(TileKind::FLOOR));
            kind.map_or(Ok(()), |kind| self.writer.set_tile(place, kind))?;
            marks.walls().try_for_each(|side| self.writer.wall(place, side))?;
            if let Some(loc) = loc {
                self.place_loc(place, [1, 1], loc)?;
            }
        }
        Ok(())
    }

    fn template(&mut self, link: &str) -> Result<Rc<Template>, Error> {
        if let Some(known) = self.templates.get(link) {
            return Ok(known.clone());
        } else if self.templates.len() == MAX_LINKS {
            return Err(Error::input(format_args!("a map has at most {MAX_LINKS} templates")));
        }
        let path = beside(self.path, link);
        let file = read_file(self.setup, &path, "template")?;
        let object = file.all("object").next().cloned().unwrap_or_default();
        let picture = self.own_picture(&path, &file, &object).map_err(|e| e.in_file(&path))?;
        let tags = Tags::of(&object, &path, self.kinds)?;
        let template = Rc::new(Template { object, tags, picture });
        self.templates.insert(link.to_owned(), template.clone());
        Ok(template)
    }

    /// The tags and the anchor of a template's tile. A template numbers its tile by a tileset of its
    /// own.
    fn own_picture(
        &mut self,
        path: &str,
        file: &Element,
        object: &Element,
    ) -> Result<Option<(Tags, Anchor)>, Error> {
        let Some(number) = object.number::<u32>("gid")? else { return Ok(None) };
        let link = file.all("tileset").next().and_then(|link| Some((link, link.get("source")?)));
        let (link, source) = link.ok_or_else(|| object.fault("the tile has no tileset"))?;
        let id = (number & NUMBER).wrapping_sub(link.required("firstgid")?);
        let path = beside(path, source);
        let tileset = read_file(self.setup, &path, "tileset").map_err(|e| link.locate(e))?;
        let tile = tileset.all("tile").find(|tile| tile.number("id") == Ok(Some(id)));
        let tags = tile.map(|tile| Tags::of(tile, &path, self.kinds)).transpose()?;
        Ok(Some((tags.unwrap_or_default().flipped(number), anchor_of(&tileset))))
    }

    fn picture(&self, number: u32) -> (Tags, Anchor) {
        let tileset = self.anchors.range(..=number & NUMBER).next_back();
        (self.tags_of(number), tileset.map_or([0.0, 1.0], |(_, anchor)| *anchor))
    }

    fn draw_object(&mut self, object: &Element, layer: &Inherited) -> Result<(), Error> {
        let template = object.get("template").map(|link| self.template(link)).transpose()?;
        let Template { object: template, tags, picture } = &*template.unwrap_or_default();
        let own_picture = object.number("gid")?.map(|number| self.picture(number));
        let (picture, anchor) = own_picture.or_else(|| picture.clone()).unwrap_or_default();
        let own = Tags::of(object, self.path, self.kinds)?;
        let Tags { marks, loc } = own.over(tags).over(&picture).over(&layer.tags);
        self.is_marked |= marks != Marks::default();
        if loc.lacks_only_the_mark() {
            self.stray_kind.get_or_insert(object.line);
        }
        let loc = loc.settings(layer.level)?;
        if marks.is_empty() && loc.is_none() {
            return Ok(());
        }
        let number = |key: &str| -> Result<f64, Error> {
            Ok(object.number(key)?.or(template.number(key)?).unwrap_or(0.0))
        };
        let mut parts = object.children.iter().chain(&template.children);
        if number("rotation")? != 0.0
            || parts.any(|part| !matches!(&*part.name, "properties" | "point"))
        {
            return Err(Error::input(
                "a marked object is a rectangle, a point or a tile, unturned",
            ));
        }
        let size = [number("width")?, number("height")?];
        let corner = [number("x")? - anchor[0] * size[0], number("y")? - anchor[1] * size[1]];
        let span = |axis: usize| {
            let start = corner[axis] + layer.offset_pixels[axis];
            tiles_under(
                start / self.tile_pixels[axis],
                (start + size[axis]) / self.tile_pixels[axis],
            )
        };
        let columns = span(0)?;
        let rows = span(1)?;
        let rows = self.height - rows.end..self.height - rows.start;
        let tiles = [columns.end - columns.start, rows.end - rows.start];
        if let Some(loc) = loc {
            self.place_loc([columns.start, rows.start], tiles, loc)?;
        }
        if marks.is_empty() {
            return Ok(());
        }
        self.writer.spend((tiles[0] * tiles[1]) as u64)?;
        for place in rows.clone().flat_map(|y| columns.clone().map(move |x| [x, y])) {
            marks.kind().map_or(Ok(()), |kind| self.writer.set_tile(place, kind))?;
            let is_outer = |side: &Side| {
                let [x, y] = side.step().map(i64::from);
                !columns.contains(&(place[0] + x)) || !rows.contains(&(place[1] + y))
            };
            marks.walls().filter(is_outer).try_for_each(|side| self.writer.wall(place, side))?;
        }
        Ok(())
    }

    /// Places a loc that covers `tiles` east and north from `place`.
    fn place_loc(
        &mut self,
        place: [i64; 2],
        tiles: [i64; 2],
        loc: LocSettings,
    ) -> Result<(), Error> {
        let most = if loc.side.is_some() { 1 } else { MAX_OBJECT_SIZE };
        let [width, length] = tiles;
        if width.max(length) > i64::from(most) {
            let what = if loc.side.is_some() { "a loc with a `side`" } else { "a loc" };
            return Err(Error::input(format_args!(
                "{what} covers at most {most} × {most} tiles, not {width} × {length}"
            )));
        }
        self.has_locs = true;
        self.writer.loc(offset(self.writer.at, place), tiles.map(|tiles| tiles as u8), loc)
    }
}

/// The tiles whose centres lie between `start` and `end`. If there are none, the tile under the midpoint.
fn tiles_under(start: f64, end: f64) -> Result<Range<i64>, Error> {
    if ![start, end].iter().all(|at| at.abs() < 1e9) {
        return Err(Error::input("the object is over 1e9 tiles from the map's corner"));
    }
    let first = (start - 0.5).ceil() as i64;
    let last = (end - 0.5).ceil() as i64;
    let middle = start.midpoint(end).floor() as i64;
    Ok(if first < last { first..last } else { middle..middle + 1 })
}
