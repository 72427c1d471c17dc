//! Tracks and routes as GPX.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::log::{Log, Row};
use super::place::{Axis, LatLon, Place};
use super::source::Source;
use super::time::{Moment, TimeClues, TimeFormat};
use crate::Error;

const MAX_DEPTH: usize = 64;

pub(super) fn is_xml(text: &str) -> bool {
    text.trim_ascii_start().starts_with('<')
}

/// The GPX elements that are read. Each counts only directly inside its parent, so that an extension's
/// `name` or `time` is left alone.
#[derive(Clone, Copy, PartialEq)]
enum Element {
    Gpx,
    Track,
    Segment,
    Point,
    Name,
    Elevation,
    Time,
    Other,
}

impl Element {
    fn of(name: &str, parent: Option<Self>) -> Self {
        match (parent, name) {
            (None, "gpx") => Self::Gpx,
            (Some(Self::Gpx), "trk" | "rte") => Self::Track,
            (Some(Self::Track), "name") => Self::Name,
            (Some(Self::Track), "trkseg") => Self::Segment,
            (Some(Self::Track), "rtept") | (Some(Self::Segment), "trkpt") => Self::Point,
            (Some(Self::Point), "ele") => Self::Elevation,
            (Some(Self::Point), "time") => Self::Time,
            _ => Self::Other,
        }
    }
}

/// The unparsed texts of a `<trkpt>` or `<rtept>`, and its line in the file.
#[derive(Default)]
struct Point {
    latitude: String,
    longitude: String,
    elevation: String,
    time: String,
    line: u32,
}

/// A `<trk>` or `<rte>`, with the points of all its segments.
#[derive(Default)]
struct Track {
    name: String,
    points: Vec<Point>,
}

impl Point {
    fn read(&self, times: TimeFormat) -> Result<(Option<Moment>, Place), String> {
        let time = Some(self.time.trim()).filter(|time| !time.is_empty());
        let moment = time.map(|time| times.read(time, None)).transpose()?;
        let latitude = Axis::LATITUDE.read(self.latitude.trim(), "")?;
        let longitude = Axis::LONGITUDE.read(self.longitude.trim(), "")?;
        Ok((moment, Place::Globe(LatLon { latitude, longitude })))
    }
}

/// GPX has times in ISO 8601, but some loggers write others.
fn time_format(tracks: &[Track], source: &Source) -> TimeFormat {
    let mut clues = TimeClues::default();
    for point in tracks.iter().flat_map(|track| &track.points) {
        clues.see(point.time.trim(), None);
    }
    TimeFormat {
        order: source.date_order.or_else(|| clues.date_order()).unwrap_or_default(),
        numbers: source.time_format.unwrap_or_else(|| clues.number_format(&[])),
        ..TimeFormat::default()
    }
}

pub(super) fn read(text: &str, source: &Source) -> Result<Log, Error> {
    let tracks = parse(text)?;
    let times = time_format(&tracks, source);
    let mut log = Log::new(source.speed.is_some());
    let mut repeats = 1;
    for (index, Track { name, points }) in tracks.iter().enumerate() {
        let written = name.split_whitespace().collect::<Vec<_>>().join(" ");
        let written = if written.is_empty() { format!("track {}", index + 1) } else { written };
        let mut name = written.clone();
        while log.has_track(&name) {
            repeats += 1;
            name = format!("{written} ({repeats})");
        }
        for point in points {
            match point.read(times) {
                Ok((moment, place)) => log.add(Row {
                    name: &name,
                    time: moment.map(Moment::nanoseconds),
                    place,
                    elevation: point.elevation.trim(),
                    line: point.line,
                })?,
                Err(cause) => log.skip(point.line, cause),
            }
        }
    }
    log.close()
}

fn parse(text: &str) -> Result<Vec<Track>, Error> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut open = Vec::new();
    let mut tracks = Vec::<Track>::new();
    let mut line = 1;
    let mut counted = 0;
    loop {
        let start = reader.buffer_position() as usize;
        line += text.as_bytes()[counted..start].iter().filter(|b| **b == b'\n').count() as u32;
        counted = start;
        let fail = |cause: String| Error::input(cause).at(Some(line.into()), None);
        let content = match reader.read_event().map_err(|error| fail(error.to_string()))? {
            Event::Start(tag) => {
                let element = Element::of(tag.local_name().as_ref(), open.last().copied());
                if open.is_empty() && element != Element::Gpx {
                    return Err(fail("this is XML but not GPX".to_owned()));
                } else if open.len() == MAX_DEPTH {
                    return Err(fail(format!("elements nest more than {MAX_DEPTH} deep")));
                }
                open.push(element);
                match (element, tracks.last_mut()) {
                    (Element::Track, _) => tracks.push(Track::default()),
                    (Element::Point, Some(track)) => track.points.push(point(&tag, line)),
                    _ => {}
                }
                continue;
            }
            Event::End(_) => {
                open.pop();
                continue;
            }
            Event::Eof if open.is_empty() => return Ok(tracks),
            Event::Eof => return Err(fail("the file ends before `</gpx>`".to_owned())),
            Event::Text(text) => text.to_string(),
            Event::CData(text) => text.to_string(),
            Event::GeneralRef(name) => {
                let written = format!("&{};", &*name);
                unescape(&written).map_or_else(|_| written.clone(), String::from)
            }
            _ => continue,
        };
        let Some(Track { name, points }) = tracks.last_mut() else { continue };
        match (open.last(), points.last_mut()) {
            (Some(Element::Name), _) => name.push_str(&content),
            (Some(Element::Elevation), Some(point)) => point.elevation.push_str(&content),
            (Some(Element::Time), Some(point)) => point.time.push_str(&content),
            _ => {}
        }
    }
}

fn point(tag: &BytesStart, line: u32) -> Point {
    let attribute = |name: &str| {
        let attribute = tag.try_get_attribute(name).ok().flatten();
        attribute.map(|attribute| attribute.value.to_string()).unwrap_or_default()
    };
    Point { latitude: attribute("lat"), longitude: attribute("lon"), line, ..Point::default() }
}
