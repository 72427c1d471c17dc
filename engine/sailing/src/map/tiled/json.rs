//! Reads a file in Tiled's JSON format into the tree that the same file in XML would give.

use std::cell::Cell;
use std::fmt::{self, Write};
use std::io::{self, Read};

use farwater_core::Error;
use farwater_core::format::shorten;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::xml::{Element, MAX_ATTRIBUTES, MAX_DEPTH, MAX_ELEMENTS};

/// The root of a document, which must be Tiled's `name`: a map, a tileset or a template.
pub(super) fn parse(text: &str, name: &str) -> Result<Element, Error> {
    let progress = Progress { line: Cell::new(1), elements: Cell::new(0) };
    let bytes = LineCounter { rest: text.as_bytes(), line: &progress.line };
    let mut parser = serde_json::Deserializer::from_reader(bytes);
    let mut document = Element::default();
    let root = Field { parent: &mut document, key: name, depth: 0, progress: &progress };
    root.deserialize(&mut parser).and_then(|()| parser.end()).map_err(|error| {
        let cause = error.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
        Error::input(format_args!("bad JSON: {cause}")).at(Some(error.line() as u64), None)
    })?;
    let mut root = document.children.pop().unwrap_or_default();
    if let Some(found) = root.take("type").filter(|found| found != name) {
        let found = shorten(&found);
        return Err(root.fault(format_args!("expected Tiled's {name}, not {found:?}")));
    }
    if root.take("infinite").as_deref() == Some("true") {
        root.set("infinite", "1");
    }
    rename_children(&mut root)?;
    Ok(root)
}

/// Gives all that is below `element` the names and the nesting that it has in XML.
fn rename_children(element: &mut Element) -> Result<(), Error> {
    for child in &mut element.children {
        match &*child.name {
            "properties" => {
                *child = property(std::mem::take(child))?;
                continue;
            }
            "layers" => layer(child),
            "objects" | "object" => object(child),
            "tilesets" => child.name = "tileset".to_owned(),
            "tiles" => child.name = "tile".to_owned(),
            _ => {}
        }
        rename_children(child)?;
    }
    Ok(())
}

/// Converts one property to a `<properties>` that holds only it.
fn property(mut property: Element) -> Result<Element, Error> {
    if property.get("name").is_none() {
        return Err(property.fault("a property has no `name`; save with Tiled 1.2 or later"));
    }
    property.name = "property".to_owned();
    // The value of a class is an object with its members.
    for value in &mut property.children {
        value.name = "properties".to_owned();
        for (name, text) in std::mem::take(&mut value.attributes) {
            let mut member = Element::new("property", value.line);
            member.set("name", name);
            member.set("value", text);
            value.children.push(member);
        }
    }
    let mut properties = Element::new("properties", property.line);
    properties.children.push(property);
    Ok(properties)
}

fn layer(layer: &mut Element) {
    layer.name = layer.take("type").unwrap_or_default();
    if layer.name != "tilelayer" {
        return;
    }
    layer.name = "layer".to_owned();
    let mut data = Element::new("data", layer.line);
    data.text = layer.take("data").unwrap_or_default();
    data.set("encoding", layer.take("encoding").unwrap_or_else(|| "csv".to_owned()));
    data.set("compression", layer.take("compression").unwrap_or_default());
    for mut chunk in layer.children.extract_if(.., |child| child.name == "chunks") {
        chunk.name = "chunk".to_owned();
        chunk.text = chunk.take("data").unwrap_or_default();
        data.children.push(chunk);
    }
    layer.children.push(data);
}

fn object(object: &mut Element) {
    object.name = "object".to_owned();
    for shape in ["point", "ellipse", "capsule"] {
        if object.take(shape).as_deref() == Some("true") {
            object.children.push(Element::new(shape, object.line));
        }
    }
}

/// How far the parser has come.
struct Progress {
    line: Cell<u64>,
    elements: Cell<usize>,
}

/// Gives the parser one byte at a time and counts the lines, as it tells its line only in errors.
struct LineCounter<'a> {
    rest: &'a [u8],
    line: &'a Cell<u64>,
}

impl Read for LineCounter<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(slot), Some((&byte, rest))) = (buffer.first_mut(), self.rest.split_first())
        else {
            return Ok(0);
        };
        *slot = byte;
        self.rest = rest;
        self.line.set(self.line.get() + u64::from(byte == b'\n'));
        Ok(1)
    }
}

/// Reads the value of one key into `parent`. Each object becomes a child with the key as its name. Any
/// other value becomes an attribute, in which the items of a list are joined by commas.
struct Field<'a> {
    parent: &'a mut Element,
    key: &'a str,
    depth: usize,
    progress: &'a Progress,
}

impl Field<'_> {
    fn add_scalar<E: de::Error>(self, value: impl fmt::Display) -> Result<(), E> {
        let is_full = self.parent.attributes.len() == MAX_ATTRIBUTES;
        match self.parent.attributes.last_mut() {
            Some((key, list)) if key == self.key => write!(list, ",{value}").map_err(E::custom),
            _ if is_full => {
                Err(E::custom(format_args!("an object has at most {MAX_ATTRIBUTES} plain values")))
            }
            _ => {
                self.parent.set(self.key, value.to_string());
                Ok(())
            }
        }
    }
}

impl<'de> DeserializeSeed<'de> for Field<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Field<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.add_scalar(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.add_scalar(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.add_scalar(value)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        // A number such as 1e300 would take 300 bytes without its exponent.
        if value == 0.0 || (1e-6..1e12).contains(&value.abs()) {
            self.add_scalar(value)
        } else {
            self.add_scalar(format_args!("{value:e}"))
        }
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<(), E> {
        self.add_scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Self { parent, key, depth, progress } = self;
        while items.next_element_seed(Field { parent, key, depth, progress })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let progress = self.progress;
        progress.elements.set(progress.elements.get() + 1);
        if self.depth == MAX_DEPTH || progress.elements.get() > MAX_ELEMENTS {
            let cause = format!("a file has at most {MAX_ELEMENTS} objects, {MAX_DEPTH} deep");
            return Err(de::Error::custom(cause));
        }
        // Each object in a list gets a copy of the key, and no key that is read is long.
        let mut element = Element::new(&shorten(self.key), progress.line.get());
        let depth = self.depth + 1;
        while let Some(key) = fields.next_key::<String>()? {
            fields.next_value_seed(Field { parent: &mut element, key: &key, depth, progress })?;
        }
        self.parent.children.push(element);
        Ok(())
    }
}
