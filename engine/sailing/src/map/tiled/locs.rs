//! The classes and properties in a Tiled map that make an object or a tile a loc.

use std::collections::BTreeMap;

use farwater_core::Error;
use farwater_core::format::{Value, shorten};

use super::marks::flip;
use super::xml::Element;
use crate::map::writer::LocSettings;
use crate::{Level, Side};

/// The key `kinds` of `[[map]]`: the classes that are locs, each with its kind. Tiled keeps a class's
/// defaults in its project and not in the map, so the map cannot say this.
pub(in crate::map) type Kinds = BTreeMap<String, u32>;

/// A property, if it is given. A bad value is an error only once its element turns out to be a loc, as
/// elsewhere the name is the game's own.
type Given<T> = Option<Result<T, Error>>;

/// What one Tiled element says of locs, or what several do once combined by [`Self::over`].
#[derive(Clone, Default)]
pub(super) struct LocProperties {
    is_loc: Option<bool>,
    kind: Given<u32>,
    side: Given<Side>,
    level: Given<Level>,
    solid: Given<bool>,
    blocks_sight: Given<bool>,
}

/// Reads a property's value, or says what was `expected`.
fn read<T>(
    property: &Element,
    path: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Given<T> {
    let name = property.get("name").unwrap_or_default();
    let text = property.get("value").unwrap_or(&property.text).trim();
    let wrong = || {
        let text = shorten(text);
        property.fault(format_args!("a loc's `{name}` is {expected}, not {text:?}")).in_file(path)
    };
    Some(parse(text).ok_or_else(wrong))
}

fn parse_side(text: &str) -> Option<Side> {
    Value::Text(text.to_ascii_lowercase()).decode().ok()
}

fn parse_level(text: &str) -> Option<Level> {
    Level::try_from(text.parse::<i64>().ok()?).ok()
}

impl LocProperties {
    /// Reads the class and the properties of an element of the file at `path`.
    pub(super) fn of(element: &Element, path: &str, kinds: &Kinds) -> Self {
        let mut found = Self::default();
        let class = element.class().trim();
        found.kind = kinds.get(class).copied().map(Ok);
        if found.kind.is_some() || class.eq_ignore_ascii_case("loc") {
            found.is_loc = Some(true);
        }
        for property in element.properties() {
            found.read_property(property, path);
        }
        found
    }

    fn read_property(&mut self, property: &Element, path: &str) {
        let boolean = || read(property, path, "true or false", |text| text.parse().ok());
        let name = property.get("name").unwrap_or_default();
        match &*name.trim().to_ascii_lowercase() {
            "loc" if property.get("type") == Some("class") => {
                self.is_loc = Some(true);
                for member in property.properties() {
                    self.read_property(member, path);
                }
            }
            "loc" => self.is_loc = boolean().and_then(Result::ok).or(self.is_loc),
            "kind" => {
                let expected = "a whole number from 0 to 4294967295";
                self.kind = read(property, path, expected, |text| text.parse().ok());
            }
            "side" => {
                let expected = "a side such as north or south_west";
                self.side = read(property, path, expected, parse_side);
            }
            "level" => self.level = read(property, path, "from 0 to 3", parse_level),
            "solid" => self.solid = boolean(),
            "blocks_sight" => self.blocks_sight = boolean(),
            _ => {}
        }
    }

    /// Combines two sets of properties. Where both give one, `self` wins.
    pub(super) fn over(self, under: &Self) -> Self {
        Self {
            is_loc: self.is_loc.or(under.is_loc),
            kind: self.kind.or_else(|| under.kind.clone()),
            side: self.side.or_else(|| under.side.clone()),
            level: self.level.or_else(|| under.level.clone()),
            solid: self.solid.or_else(|| under.solid.clone()),
            blocks_sight: self.blocks_sight.or_else(|| under.blocks_sight.clone()),
        }
    }

    /// Returns these properties with their side flipped by the flip bits of the tile number `number`.
    pub(super) fn flipped(self, number: u32) -> Self {
        Self { side: self.side.map(|side| side.map(|side| flip(side, number))), ..self }
    }

    /// Whether there is a `kind` that a loc could have, and nothing says whether this is one.
    pub(super) fn lacks_only_the_mark(&self) -> bool {
        self.is_loc.is_none() && matches!(self.kind, Some(Ok(_)))
    }

    /// The loc that these properties make, if any. `level` is its layer's.
    pub(super) fn settings(&self, level: Level) -> Result<Option<LocSettings>, Error> {
        if self.is_loc != Some(true) {
            return Ok(None);
        }
        let missing = "a loc needs the property `kind`, or a class that is in the map's `kinds`";
        Ok(Some(LocSettings {
            kind: self.kind.clone().ok_or_else(|| Error::input(missing))??,
            level: self.level.clone().unwrap_or(Ok(level))?,
            side: self.side.clone().transpose()?,
            solid: self.solid.clone().transpose()?,
            blocks_sight: self.blocks_sight.clone().transpose()?,
        }))
    }
}
