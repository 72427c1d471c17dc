//! Parses an XML file into a tree that keeps line numbers for error messages.

use std::str::FromStr;

use farwater_core::Error;
use farwater_core::format::shorten;
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

pub(super) const MAX_DEPTH: usize = 64;
pub(super) const MAX_ELEMENTS: usize = 2_000_000;
pub(super) const MAX_ATTRIBUTES: usize = 64;

/// An XML element with its attributes, text and children, and the line that it starts on.
#[derive(Clone, Default)]
pub(super) struct Element {
    pub(super) name: String,
    pub(super) attributes: Vec<(String, String)>,
    pub(super) text: String,
    pub(super) children: Vec<Element>,
    pub(super) line: u64,
}

impl Element {
    pub(super) fn new(name: &str, line: u64) -> Self {
        Self { name: name.to_owned(), line, ..Self::default() }
    }

    /// The root of a document, which must be called `name`.
    pub(super) fn parse(text: &str, name: &str) -> Result<Self, Error> {
        let mut reader = Reader::from_str(text);
        let mut open = Vec::<Self>::new();
        let mut count = 0;
        reader.config_mut().expand_empty_elements = true;
        let mut line = 1;
        let mut counted = 0;
        loop {
            let offset = reader.buffer_position() as usize;
            let passed = text.as_bytes().get(counted..offset).unwrap_or_default();
            line += passed.iter().filter(|byte| **byte == b'\n').count() as u64;
            counted = offset;
            let fault = |cause: String| Error::input(cause).at(Some(line), None);
            match (reader.read_event().map_err(|e| fault(e.to_string()))?, open.last_mut()) {
                (Event::Start(tag), _) => {
                    count += 1;
                    if open.len() == MAX_DEPTH || count > MAX_ELEMENTS {
                        let limits = format!("{MAX_ELEMENTS} elements, {MAX_DEPTH} deep");
                        return Err(fault(format!("a file has at most {limits}")));
                    }
                    let element = Self::open(&tag, line).map_err(fault)?;
                    if open.is_empty() && element.name != name {
                        let found = shorten(&element.name);
                        return Err(fault(format!("expected Tiled's <{name}>, not <{found}>")));
                    }
                    open.push(element);
                }
                (Event::Text(text), Some(element)) => element.text.push_str(text.trim()),
                (Event::CData(text), Some(element)) => element.text.push_str(text.trim()),
                (Event::End(_), _) => match (open.pop(), open.last_mut()) {
                    (Some(closed), Some(parent)) => parent.children.push(closed),
                    (root, _) => return Ok(root.unwrap_or_default()),
                },
                (Event::Eof, Some(_)) => return Err(fault("the file is cut short".to_owned())),
                (Event::Eof, None) => {
                    return Err(Error::input(format_args!(
                        "expected Tiled's <{name}>, in XML or JSON"
                    )));
                }
                _ => {}
            }
        }
    }

    fn open(tag: &BytesStart, line: u64) -> Result<Self, String> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| error.to_string())?;
            let value = unescape(&attribute.value).map_err(|error| error.to_string())?;
            if attributes.len() == MAX_ATTRIBUTES {
                return Err(format!("an element has at most {MAX_ATTRIBUTES} attributes"));
            }
            attributes.push((attribute.key.as_ref().to_owned(), value.into_owned()));
        }
        Ok(Self { name: tag.name().as_ref().to_owned(), attributes, line, ..Self::default() })
    }

    /// Gives an error this element's line, unless it has one.
    pub(super) fn locate(&self, error: Error) -> Error {
        let is_located = error.line().is_some() || error.file().is_some();
        if is_located { error } else { error.at(Some(self.line), None) }
    }

    pub(super) fn fault(&self, cause: impl std::fmt::Display) -> Error {
        self.locate(Error::input(cause))
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(known, _)| known == key).map(|(_, value)| &**value)
    }

    /// Adds an attribute that it does not have yet.
    pub(super) fn set(&mut self, key: &str, value: impl Into<String>) {
        self.attributes.push((key.to_owned(), value.into()));
    }

    /// Removes an attribute, and returns its value.
    pub(super) fn take(&mut self, key: &str) -> Option<String> {
        let index = self.attributes.iter().position(|(known, _)| known == key)?;
        Some(self.attributes.remove(index).1)
    }

    /// Its class, or the empty text. Most versions of Tiled call that of an object or a tile `type`.
    pub(super) fn class(&self) -> &str {
        self.get("class").or(self.get("type")).unwrap_or_default()
    }

    pub(super) fn number<T: FromStr>(&self, key: &str) -> Result<Option<T>, Error> {
        let wrong = |text: &str| self.fault(format_args!("`{key}` cannot be {:?}", shorten(text)));
        self.get(key).map(|text| text.trim().parse().map_err(|_| wrong(text))).transpose()
    }

    pub(super) fn required<T: FromStr>(&self, key: &str) -> Result<T, Error> {
        self.number(key)?.ok_or_else(|| self.fault(format_args!("`{key}` is missing")))
    }

    pub(super) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// Its custom properties.
    pub(super) fn properties(&self) -> impl Iterator<Item = &Self> {
        self.all("properties").flat_map(|properties| properties.all("property"))
    }
}
