//! Mending what a receiver writes when it does not know its place, its elevation or the date.

use super::log::{BELIEVABLE_SPEED, Sample, Track};
use super::place::{DEGREE, LatLon};
use super::sphere;
use super::time::{DAY, SECOND};
use crate::math::Fixed;

/// Anything may go this fast, in metres a second, however slow its other legs are.
const UNSURPRISING_SPEED: f64 = 50.0;
/// Any leg may be this long, in metres, however short the others are.
const UNSURPRISING_LENGTH: f64 = 100_000.0;
/// What exports write for an elevation that they do not have.
const NO_DATA: [i64; 9] = [-99_999, -32_768, -32_767, -9_999, -999, -777, 65_535, 99_999, 999_999];
/// A dip to an elevation of exactly 0 is a gap if it is this deep and this fast both ways.
const DROPOUT_METRES: f64 = 100.0;
const DROPOUT_METRES_PER_SECOND: f64 = 20.0;

/// Adds a day to times of day at each midnight. The samples are in the order of the file.
pub(super) fn count_days(tracks: &mut [Track]) {
    let is_next_day = |earlier: i128, later: i128| earlier - later > DAY / 2;
    let mut timed = Vec::from_iter(tracks.iter_mut().filter(|track| track.is_timed));
    let Some(start) = timed.first().map(|track| track.samples[0].time) else { return };
    for track in &mut timed {
        let mut previous = start;
        let mut days = 0;
        for sample in &mut track.samples {
            days += i128::from(is_next_day(previous, sample.time));
            previous = sample.time;
            sample.time += days * DAY;
        }
    }
}

/// A stretch of consecutive samples, and the samples on either side of it.
struct Run<'a> {
    samples: &'a [Sample],
    before: Option<&'a Sample>,
    after: Option<&'a Sample>,
}

impl<'a> Run<'a> {
    /// The leg into it and the leg out of it, each as the sample outside and the one inside.
    fn legs(&self) -> impl Iterator<Item = (&'a Sample, &'a Sample)> {
        let inward = self.before.zip(self.samples.first());
        inward.into_iter().chain(self.after.zip(self.samples.last()))
    }
}

/// The sorted ordinals of the samples in each run of suspect samples for which `is_wrong` holds.
fn wrong_samples(
    samples: &[Sample],
    is_suspect: impl Fn(&Sample) -> bool,
    mut is_wrong: impl FnMut(&Run) -> bool,
) -> Vec<u32> {
    let mut wrong = Vec::new();
    let mut end = 0;
    for run in samples.chunk_by(|a, b| is_suspect(a) == is_suspect(b)) {
        let before = samples[..end].last();
        end += run.len();
        if is_suspect(&run[0]) && is_wrong(&Run { samples: run, before, after: samples.get(end) }) {
            wrong.extend(run.iter().map(|sample| sample.ordinal));
        }
    }
    wrong.sort_unstable();
    wrong
}

fn place(sample: &Sample) -> LatLon {
    sample.place.lat_lon().unwrap_or_default()
}

fn seconds_between(a: &Sample, b: &Sample) -> f64 {
    (a.time - b.time).abs() as f64 / SECOND as f64
}

fn metres_between(a: &Sample, b: &Sample) -> f64 {
    sphere::distance(place(a), place(b)).to_f64()
}

/// In metres a second. It is infinite for two places at one time.
fn speed(a: &Sample, b: &Sample) -> f64 {
    metres_between(a, b) / seconds_between(a, b)
}

/// The speed above which a leg does not belong to this track, going by its legs away from 0, 0.
fn speed_limit(samples: &[Sample]) -> f64 {
    let is_usable =
        |[a, b]: &&[Sample; 2]| a.time != b.time && !place(a).is_zero() && !place(b).is_zero();
    let speeds = samples.array_windows().filter(is_usable).map(|[a, b]| speed(a, b));
    let limit = BELIEVABLE_SPEED as f64;
    match median(speeds.collect()) {
        Some(usual) => (10.0 * usual).clamp(UNSURPRISING_SPEED, limit).max(2.0 * usual),
        None => limit,
    }
}

/// The length above which a leg does not belong to this track. It is for a leg whose time says nothing.
fn length_limit(samples: &[Sample]) -> f64 {
    let others = Vec::from_iter(samples.iter().filter(|sample| !place(sample).is_zero()));
    let lengths = others.array_windows().map(|[a, b]| metres_between(a, b));
    median(lengths.collect()).map_or(f64::INFINITY, |usual| UNSURPRISING_LENGTH.max(50.0 * usual))
}

/// Takes out the samples whose place stands for "not known", and returns each with the cause.
pub(super) fn drop_samples_without_fix(track: &mut Track) -> Vec<(Sample, &'static str)> {
    let mut dropped = Vec::new();
    if track.samples[0].place.lat_lon().is_none() {
        return dropped;
    }
    let mut take_out = |samples: &mut Vec<Sample>, wrong: Vec<u32>, cause: &'static str| {
        let is_wrong = |sample: &mut Sample| wrong.binary_search(&sample.ordinal).is_ok();
        dropped.extend(samples.extract_if(.., is_wrong).map(|sample| (sample, cause)));
    };

    let is_near_181 =
        |sample: &Sample| (place(sample).longitude - 181 * DEGREE).abs() < 20 * DEGREE;
    let at_181 = wrong_samples(
        &track.samples,
        |sample| place(sample).is_at_181(),
        |run| run.legs().count() > 0 && !run.legs().any(|(outside, _)| is_near_181(outside)),
    );
    take_out(&mut track.samples, at_181, "a longitude of 181 means that there is none");

    if track.samples.iter().any(|sample| place(sample).is_zero()) {
        let is_timed = track.is_timed;
        let speed_limit = speed_limit(&track.samples);
        let length_limit = length_limit(&track.samples);
        let is_unbelievable = |(outside, inside): (&Sample, &Sample)| {
            // A receiver without a fix may have no date either, and write that of 1970 or 1980.
            if is_timed && (outside.time - inside.time).abs() < 365 * DAY {
                speed(outside, inside) > speed_limit
            } else {
                metres_between(outside, inside) > length_limit
            }
        };
        let at_zero = wrong_samples(
            &track.samples,
            |sample| place(sample).is_zero(),
            |run| run.legs().any(is_unbelievable),
        );
        take_out(&mut track.samples, at_zero, "the track cannot reach 0, 0, so it had no fix");
    }
    dropped
}

/// Gives each sample without an elevation the one between its neighbours', or that of the nearest.
pub(super) fn fill_elevations(track: &mut Track) {
    if track.samples[0].place.lat_lon().is_some() {
        forget_false_elevations(track);
    }
    let is_timed = track.is_timed;
    let progress = |sample: &Sample| if is_timed { sample.time } else { sample.ordinal.into() };
    let samples = &mut track.samples;
    let mut start = 0;
    while let Some(gap) = samples[start..].iter().position(|sample| sample.elevation.is_none()) {
        start += gap;
        let length = samples[start..].iter().take_while(|it| it.elevation.is_none()).count();
        let known = |sample: &Sample| Some((progress(sample), sample.elevation?));
        let before = samples[..start].last().and_then(known);
        let after = samples.get(start + length).and_then(known);
        for sample in &mut samples[start..start + length] {
            sample.elevation = match (before, after) {
                (Some(before), Some(after)) => between(before, after, progress(sample)),
                (before, after) => before.or(after).map(|(_, elevation)| elevation),
            };
        }
        start += length;
    }
}

fn between((start, from): (i128, Fixed), (end, to): (i128, Fixed), now: i128) -> Option<Fixed> {
    from.checked_add(to.checked_sub(from)?.mul_ratio(now - start, end - start)?)
}

/// Forgets the numbers that stand for "not known", unless the track really passes through them.
fn forget_false_elevations(track: &mut Track) {
    let height = |sample: &Sample| sample.elevation.unwrap_or_default().to_f64();
    let rise = |a: &Sample, b: &Sample| (height(a) - height(b)).abs();
    let is_no_data = |sample: &Sample| {
        NO_DATA.iter().any(|&number| (height(sample) - number as f64).abs() < 1.0)
    };
    let no_data = wrong_samples(&track.samples, is_no_data, |run| {
        !run.legs().any(|(outside, inside)| rise(outside, inside) < height(inside).abs() / 10.0)
    });
    let is_dropout = |(outside, inside): &(&Sample, &Sample)| {
        let least = DROPOUT_METRES_PER_SECOND * seconds_between(outside, inside);
        !is_no_data(outside) && rise(outside, inside) > least.max(DROPOUT_METRES)
    };
    let dropouts = wrong_samples(
        &track.samples,
        |sample| track.is_timed && sample.elevation == Some(Fixed::ZERO),
        |run| run.legs().filter(is_dropout).count() == 2,
    );
    for sample in &mut track.samples {
        if [&no_data, &dropouts].iter().any(|wrong| wrong.binary_search(&sample.ordinal).is_ok()) {
            sample.elevation = None;
        }
    }
}

pub(super) fn median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
