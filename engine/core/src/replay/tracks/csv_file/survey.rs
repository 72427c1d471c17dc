//! A subset of a file's rows, small enough to try each column as the id on.
//!
//! Lengths here only inform a choice. They use the operations that IEEE 754 rounds exactly, so the
//! choice is the same on every CPU.

use csv::StringRecord;
use foldhash::HashMap;
use glam::DVec3;

use crate::math::{Fixed, Position};
use crate::replay::tracks::log::BELIEVABLE_SPEED;
use crate::replay::tracks::place::Place;
use crate::replay::tracks::repair::median;
use crate::replay::tracks::sphere;
use crate::replay::tracks::time::SECOND;

const MAX_ROWS: usize = 200_000;
const MAX_CELLS: usize = 4_000_000;
/// A larger file is surveyed in evenly spaced blocks of this many rows.
const BLOCK_ROWS: usize = 500;

/// The time and the position of one surveyed row.
struct Point {
    time: Option<i128>,
    /// Metres from the Earth's centre, or units from the first point.
    at: DVec3,
    /// Its index among the surveyed rows.
    row: usize,
}

/// One column's cells, interned: each row holds the index of its text.
#[derive(Default)]
pub(super) struct Cells {
    pub(super) texts: Vec<String>,
    indices: HashMap<String, u32>,
    by_row: Vec<u32>,
}

impl Cells {
    fn push(&mut self, text: &str) {
        let index = self.indices.get(text).copied().unwrap_or_else(|| {
            self.texts.push(text.to_owned());
            *self.indices.entry(text.to_owned()).or_insert(self.texts.len() as u32 - 1)
        });
        self.by_row.push(index);
    }

    /// Whether at least half of the cells are one more than the cell above.
    pub(super) fn count_up(&self) -> bool {
        let number = |index: u32| self.texts[index as usize].parse::<u64>().ok().map(u128::from);
        let is_next = |[above, below]: &&[u32; 2]| {
            number(*above).zip(number(*below)).is_some_and(|(above, below)| above + 1 == below)
        };
        self.by_row.array_windows().filter(is_next).count() * 2 >= self.by_row.len()
    }
}

/// The step from one sample of a track to its next.
pub(super) struct Leg<'a> {
    /// The id of the track.
    pub(super) id: &'a str,
    pub(super) from: DVec3,
    pub(super) to: DVec3,
    /// It is infinite if either sample has no time.
    pub(super) seconds: f64,
    /// Whether a sample of another track lies between them in time.
    is_interleaved: bool,
}

impl Leg<'_> {
    pub(super) fn length(&self) -> f64 {
        length(self.to - self.from)
    }
}

/// Written out, so that no feature of `glam` can change its rounding.
pub(super) fn length(vector: DVec3) -> f64 {
    dot(vector, vector).sqrt()
}

pub(super) fn dot(a: DVec3, b: DVec3) -> f64 {
    a.x * b.x + a.y * b.y + a.z * b.z
}

/// Statistics of the tracks that a candidate id column gives, by which candidates are compared.
#[derive(Clone, Copy, Default)]
pub(super) struct Score {
    pub(super) rows: usize,
    /// Rows whose id is empty.
    pub(super) unnamed: usize,
    /// Rows that are the only one of their track.
    pub(super) alone: usize,
    /// Legs at an unbelievable speed, or between two places at one time.
    pub(super) wild_legs: usize,
    /// Legs between two places at one time.
    pub(super) clashes: usize,
    pub(super) interleaved_legs: usize,
    pub(super) legs: usize,
    /// The total length of all legs.
    pub(super) length: f64,
    pub(super) median_length: f64,
}

/// Evenly spaced rows of a file, with their positions and the cells of each column that may be the id.
pub(super) struct Survey {
    /// In order of time, after `finish`.
    points: Vec<Point>,
    columns: HashMap<usize, Cells>,
    /// One block in this many is surveyed.
    stride: usize,
    first_flat: Option<Position>,
    /// Whether the times are seconds, so that a speed can be judged.
    has_seconds: bool,
}

impl Survey {
    /// For a file of `rows` rows, with the `columns` that might be its id.
    pub(super) fn new(rows: usize, columns: &[usize], has_seconds: bool) -> Self {
        let most_rows = MAX_ROWS.min(MAX_CELLS / columns.len().max(1));
        Self {
            points: Vec::new(),
            columns: columns.iter().map(|&column| (column, Cells::default())).collect(),
            stride: rows.div_ceil(most_rows).max(1),
            first_flat: None,
            has_seconds,
        }
    }

    pub(super) fn wants(&self, row_index: usize) -> bool {
        (row_index / BLOCK_ROWS).is_multiple_of(self.stride)
    }

    pub(super) fn add(&mut self, row: &StringRecord, time: Option<i128>, place: Place) {
        let at = match place {
            // Such a row may have no fix, and its legs would outweigh all others.
            Place::Globe(place) if place.is_zero() || place.is_at_181() => return,
            Place::Globe(place) => {
                let point = sphere::surface_point(place);
                DVec3::from([point.x, point.y, point.z].map(Fixed::to_f64))
            }
            Place::Flat([x, y]) => {
                let position = Position::new(x, y, 0);
                (position - *self.first_flat.get_or_insert(position)).to_f64()
            }
        };
        self.points.push(Point { time, at, row: self.points.len() });
        for (&column, cells) in &mut self.columns {
            cells.push(row.get(column).unwrap_or_default());
        }
    }

    pub(super) fn finish(mut self) -> Self {
        self.points.sort_by_key(|point| point.time);
        self
    }

    pub(super) fn cells(&self, column: usize) -> &Cells {
        &self.columns[&column]
    }

    pub(super) fn latest_time(&self) -> Option<i128> {
        self.points.last()?.time
    }

    /// The legs of the tracks that the column `id` gives. Without one there is a single track.
    pub(super) fn legs(&self, id: Option<usize>) -> impl Iterator<Item = Leg<'_>> {
        let cells = id.map(|column| self.cells(column));
        let mut latest = vec![None; cells.map_or(1, |cells| cells.texts.len())];
        self.points.iter().enumerate().filter_map(move |(index, to)| {
            let track = cells.map_or(0, |cells| cells.by_row[to.row] as usize);
            let previous = latest[track].replace(index)?;
            let from = &self.points[previous];
            Some(Leg {
                id: cells.map_or("", |cells| &cells.texts[track]),
                from: from.at,
                to: to.at,
                seconds: from
                    .time
                    .zip(to.time)
                    .map_or(f64::INFINITY, |(from, to)| (to - from) as f64 / SECOND as f64),
                is_interleaved: previous + 1 < index,
            })
        })
    }

    /// The median speed of the legs that move and take time.
    pub(super) fn usual_speed(&self, id: Option<usize>) -> Option<f64> {
        let legs = self.legs(id).filter(|leg| leg.seconds.is_normal() && leg.from != leg.to);
        median(legs.map(|leg| leg.length() / leg.seconds).collect())
    }

    /// Whether the rows, taken as one track, keep to about one speed, as those of a satellite do.
    pub(super) fn is_one_steady_track(&self) -> bool {
        let Some(usual) = self.usual_speed(None) else { return false };
        let is_usual = |leg: Leg| (leg.length() / leg.seconds / usual - 1.0).abs() < 0.2;
        self.points.len() > 3 && self.legs(None).all(is_usual)
    }

    /// How far the samples get from the first.
    pub(super) fn reach(&self) -> f64 {
        let from_first = self.points.iter().map(|point| length(point.at - self.points[0].at));
        from_first.fold(0.0, f64::max)
    }

    pub(super) fn score(&self, id: Option<usize>) -> Score {
        let mut score = Score { rows: self.points.len(), ..Score::default() };
        if let Some(cells) = id.map(|column| self.cells(column)) {
            let mut counts = vec![0; cells.texts.len()];
            cells.by_row.iter().for_each(|&index| counts[index as usize] += 1);
            score.unnamed = cells.indices.get("").map_or(0, |&index| counts[index as usize]);
            score.alone = counts.iter().filter(|count| **count == 1).count();
        }
        let mut lengths = Vec::new();
        for leg in self.legs(id) {
            let has_limit = self.has_seconds || leg.seconds == 0.0;
            let reach = BELIEVABLE_SPEED as f64 * leg.seconds;
            score.wild_legs += usize::from(has_limit && leg.length() > reach);
            score.interleaved_legs += usize::from(leg.is_interleaved);
            score.clashes += usize::from(leg.seconds == 0.0 && leg.from != leg.to);
            score.legs += 1;
            lengths.push(leg.length());
        }
        score.length = lengths.iter().sum();
        score.median_length = median(lengths).unwrap_or(0.0);
        score
    }
}
