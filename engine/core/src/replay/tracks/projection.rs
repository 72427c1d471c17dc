//! From latitude and longitude to metres: on a flat map where that is true enough, and otherwise
//! on the sphere.

use ethnum::I256;
use serde::Deserialize;

use super::log::{Sample, Track};
use super::place::{DEGREE, LatLon, Place};
use super::sphere::{self, LocalAxes};
use crate::Error;
use crate::math::{Fixed, Position, Vector};

/// 6,371,000 m × π / 180, with 64 fraction bits.
const METRES_PER_DEGREE: i128 = 2_051_184_354_107_082_205_725_802;
const TURN: i128 = 360 * DEGREE;
/// How far a length on the flat map may be from the true one.
const TOLERANCE_PERCENT: i128 = 3;
/// A leg over less longitude is as long as its great circle to within 0.2%, at a true scale.
const LONG_LEG: i128 = 10 * DEGREE;

/// Tracks that spread over more longitude may be neighbours across 180°, so the map gets another edge.
const WIDE: i128 = 270 * DEGREE;
/// Tracks that spread over more longitude leave no room for an edge.
const TOO_WIDE: i128 = 350 * DEGREE;

/// The key `projection`, with which a scenario forces the flat map or the sphere.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Flat,
    Sphere,
}

/// How the places of one file become positions in the world.
pub(super) enum Projection {
    /// Also used for a file that has x and y, which pass through unchanged.
    Flat(FlatMap),
    Sphere(LocalAxes),
}

impl Projection {
    /// The flat map is true to scale at `reference`, which is the earliest sample.
    pub(super) fn new(tracks: &[Track], reference: &Sample, forced: Option<Kind>) -> Self {
        let map = FlatMap::new(tracks, reference);
        let is_flat = forced.map_or_else(|| map.suits(tracks), |kind| kind == Kind::Flat);
        if is_flat || reference.place.lat_lon().is_none() {
            return Self::Flat(map);
        }
        Self::Sphere(LocalAxes::amid(tracks.iter().flat_map(|track| places(&track.samples))))
    }

    /// The centre of the Earth, if the tracks are on the sphere.
    pub(super) fn centre(&self) -> Option<Position> {
        matches!(self, Self::Sphere(_)).then_some(sphere::CENTRE)
    }

    /// The positions of one track's samples.
    pub(super) fn positions(&self, samples: &[Sample]) -> Result<Vec<Position>, Error> {
        let axes = match self {
            Self::Flat(map) => return Ok(map.positions(samples)),
            Self::Sphere(axes) => axes,
        };
        let position = |(sample, place): (&Sample, LatLon)| {
            let elevation = sample.elevation.unwrap_or_default();
            axes.position(place, elevation).ok_or_else(|| {
                Error::input(format_args!("an elevation of {elevation} m is not on this planet"))
                    .at(Some(sample.line.into()), None)
            })
        };
        samples.iter().zip(places(samples)).map(position).collect()
    }
}

fn places(samples: &[Sample]) -> impl Iterator<Item = LatLon> {
    samples.iter().filter_map(|sample| sample.place.lat_lon())
}

/// A track's longitudes, which carry on past 180° without a jump.
fn unwrapped_longitudes(samples: &[Sample]) -> impl Iterator<Item = i128> {
    let mut previous = None;
    let mut turns = 0;
    places(samples).map(LatLon::signed_longitude).map(move |longitude| {
        let jump = longitude - previous.replace(longitude).unwrap_or(longitude);
        if jump.abs() > TURN / 2 {
            turns -= jump.signum();
        }
        longitude + turns * TURN
    })
}

/// The least and the greatest of some degrees.
fn range(degrees: impl Iterator<Item = i128>) -> [i128; 2] {
    let range = degrees.map(|one| [one, one]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    range.unwrap_or_default()
}

fn middle_longitude(samples: &[Sample]) -> i128 {
    let [west, east] = range(unwrapped_longitudes(samples));
    west.midpoint(east)
}

/// The longitude opposite the widest gap between tracks, within half a turn of `near`.
fn opposite_widest_gap(tracks: &[Track], near: i128) -> i128 {
    let middles = tracks.iter().map(|track| middle_longitude(&track.samples).rem_euclid(TURN));
    let mut middles = Vec::from_iter(middles);
    middles.sort_unstable();
    if let Some(&first) = middles.first() {
        middles.push(first + TURN);
    }
    let widest = middles.array_windows().max_by_key(|[west, east]| east - west);
    let edge = widest.map_or(0, |[west, east]| west.midpoint(*east));
    near + (edge - near).rem_euclid(TURN) - TURN / 2
}

fn is_close(length: i128, true_length: i128) -> bool {
    (length - true_length).abs() * 100 <= true_length * TOLERANCE_PERCENT
}

/// An equirectangular projection that is true to scale at one latitude.
pub(super) struct FlatMap {
    /// The cosine of that latitude, with 62 fraction bits.
    cosine: i64,
    /// Each track is drawn within half a turn of this, so that tracks meet across 180°. Without it,
    /// each starts at its own longitude.
    middle_longitude: Option<i128>,
}

impl FlatMap {
    fn new(tracks: &[Track], reference: &Sample) -> Self {
        let (_, cosine) = sphere::sin_cos(reference.place.lat_lon().unwrap_or_default().latitude);
        let mut map = Self { cosine, middle_longitude: None };
        if tracks.len() > 1 && map.width(tracks) > WIDE {
            // The track with the earliest sample stays where it is.
            let first = tracks.iter().find(|track| track.samples[0].time == reference.time);
            let near = first.map_or(0, |track| middle_longitude(&track.samples));
            map.middle_longitude = Some(opposite_widest_gap(tracks, near));
        }
        map
    }

    /// The degrees of longitude from the westmost sample on the map to the eastmost.
    fn width(&self, tracks: &[Track]) -> i128 {
        let [west, east] = range(tracks.iter().flat_map(|track| self.longitudes(&track.samples)));
        east - west
    }

    /// The longitudes at which a track is drawn.
    fn longitudes(&self, samples: &[Sample]) -> impl Iterator<Item = i128> {
        let offset = self.middle_longitude.map_or(0, |middle| middle - middle_longitude(samples));
        let turns = if offset.abs() > TURN / 2 { (offset + TURN / 2).div_euclid(TURN) } else { 0 };
        unwrapped_longitudes(samples).map(move |longitude| longitude + turns * TURN)
    }

    fn metres(&self, latitude: i128, longitude: i128) -> [Fixed; 2] {
        let north_scale = I256::new(METRES_PER_DEGREE);
        let east_scale: I256 = (north_scale * I256::from(self.cosine)) >> 62;
        [(longitude, east_scale), (latitude, north_scale)].map(|(degrees, scale)| {
            let bits: I256 = (I256::new(degrees) * scale + (I256::ONE << 95)) >> 96;
            Fixed::from_bits_unchecked(bits.as_i128())
        })
    }

    fn positions(&self, samples: &[Sample]) -> Vec<Position> {
        let mut longitudes = self.longitudes(samples);
        let position = |sample: &Sample| {
            let [x, y] = match sample.place {
                Place::Flat(across) => across,
                Place::Globe(place) => self.metres(place.latitude, longitudes.next().unwrap_or(0)),
            };
            Position { x, y, z: sample.elevation.unwrap_or_default() }
        };
        samples.iter().map(position).collect()
    }

    /// Whether the map is true to within the tolerance wherever the tracks go.
    fn suits(&self, tracks: &[Track]) -> bool {
        let is_narrow = tracks.len() == 1 || self.width(tracks) <= TOO_WIDE;
        let suits = |track: &Track| {
            self.has_true_scale(&track.samples) && self.has_true_legs(&track.samples)
        };
        is_narrow && tracks.iter().all(suits)
    }

    fn has_true_scale(&self, samples: &[Sample]) -> bool {
        let [south, north] = range(places(samples).map(|place| place.latitude));
        let nearest_to_equator = 0.clamp(south, north);
        let mut cosines = [south, north, nearest_to_equator].into_iter().map(sphere::sin_cos);
        cosines.all(|(_, cosine)| is_close(self.cosine.into(), cosine.into()))
    }

    fn has_true_legs(&self, samples: &[Sample]) -> bool {
        let starts = places(samples).zip(unwrapped_longitudes(samples));
        let ends = places(samples).zip(unwrapped_longitudes(samples)).skip(1);
        starts.zip(ends).all(|((from, west), (to, east))| {
            (east - west).abs() < LONG_LEG || {
                let [x, y] = self.metres(to.latitude - from.latitude, east - west);
                let length = Vector::new(x, y, 0).length().unwrap_or_default();
                is_close(length.to_bits(), sphere::distance(from, to).to_bits())
            }
        })
    }
}
