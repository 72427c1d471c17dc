//! From a file's samples to courses in the world.

use super::course::{Course, TimeUnit};
use super::log::{BELIEVABLE_SPEED, Log, Sample, Timing, Track};
use super::projection::Projection;
use super::repair;
use super::source::Source;
use super::sphere::GreatCircleArc;
use super::time::{DAY, SECOND};
use crate::Error;
use crate::math::{Fixed, Period, Position, gcd};
use crate::sim::Notice;

const MAX_TICKS: u64 = 10_000_000;

/// The tracks of one file as named courses in the world, with the ticks that they last and the notices to
/// show.
pub(super) struct Plotted {
    pub(super) courses: Vec<(String, Course)>,
    /// The first tick at or after the latest sample, unless that is suspiciously far.
    pub(super) ticks: Result<u64, Error>,
    pub(super) notices: Vec<Notice>,
}

pub(super) fn plot(mut log: Log, source: &Source, tick: Period) -> Result<Plotted, Error> {
    let timed = log.tracks.iter().filter(|track| track.is_timed);
    let [earliest, _] = extremes(timed).or_else(|_| extremes(log.tracks.iter()))?;
    for track in &mut log.tracks {
        if track.is_timed {
            keep_one_sample_per_time(track);
        }
        repair::fill_elevations(track);
    }
    let projection = Projection::new(&log.tracks, &earliest, source.projection);
    if projection.centre().is_some() && source.projection.is_none() {
        let note = "no flat map is true to within 3% here, so the tracks are on the sphere";
        log.notices.push(Notice::Note(note.to_owned()));
    }

    // A row without a fix still shows when the log ran, unless the receiver had no time either.
    let without_fix = log.times_without_fix.iter().copied();
    let start = without_fix.clone().filter(|time| earliest.time - time < DAY).min();
    let start = match log.timing {
        Timing::Ticks => 0,
        Timing::Seconds | Timing::TimesOfDay => earliest.time.min(start.unwrap_or(i128::MAX)),
    };
    if let Some(mut speed) = source.speed {
        if log.timing == Timing::Ticks {
            let per_tick = speed.mul_ratio(tick.numerator().into(), tick.denominator().into());
            speed = per_tick.unwrap_or(Fixed::MAX).max(Fixed::from_bits_unchecked(1));
        }
        for track in log.tracks.iter_mut().filter(|track| !track.is_timed) {
            time_at(speed, start, track, &projection)?;
        }
    }
    let [_, latest] = extremes(log.tracks.iter())?;
    let end = without_fix.filter(|time| time - latest.time < DAY).fold(latest.time, i128::max);

    // Times that are multiplied by `scale` count a tick as `per_tick`.
    let per_tick = i128::from(tick.numerator()) * SECOND;
    let per_second = i128::from(tick.denominator()) * SECOND;
    let scale = if log.timing == Timing::Ticks { per_tick } else { per_second } / SECOND;
    let too_long = Error::input(format_args!(
        "from the earliest sample (line {}) to the latest (line {}) is over {MAX_TICKS} ticks of \
         {tick}; correct the time that is wrong, make `world.tick` longer, or give `ticks`",
        earliest.line, latest.line
    ))
    .at(Some(latest.line.into()), None);
    let span = end.checked_sub(start).and_then(|span| span.checked_mul(scale));
    let ticks = (span.ok_or_else(|| too_long.clone())? as u128).div_ceil(per_tick as u128);
    let ticks = u64::try_from(ticks).ok().filter(|ticks| *ticks <= MAX_TICKS).ok_or(too_long);

    // Small numbers keep the interpolation off its 256-bit path.
    let scaled_time = |sample: &Sample| (sample.time - start) * scale;
    let times = log.tracks.iter().flat_map(|track| &track.samples).map(scaled_time);
    let common = times.chain([per_tick, per_second]).map(i128::unsigned_abs).fold(0, gcd) as i128;
    let unit = TimeUnit { per_tick: per_tick / common, per_second: per_second / common };

    let mut courses = Vec::new();
    let mut fast_legs = Vec::new();
    for Track { name, samples, .. } in log.tracks {
        let times = samples.iter().map(|sample| scaled_time(sample) / common);
        let points = Vec::from_iter(times.zip(projection.positions(&samples)?));
        let legs = points.array_windows().zip(&samples[1..]);
        fast_legs.extend(legs.filter(|(leg, _)| is_too_fast(leg, unit)).map(|(_, end)| end.line));
        courses.push((name, Course::new(points, unit, projection.centre())));
    }
    if let Some(first) = fast_legs.iter().min() {
        log.notices.push(Notice::Warning(format!(
            "legs faster than {BELIEVABLE_SPEED} m/s: {}, the first ending on line {first}",
            fast_legs.len()
        )));
    }
    Ok(Plotted { courses, ticks, notices: log.notices })
}

/// The earliest sample, first in the file on a tie, and the latest.
fn extremes<'a>(tracks: impl Iterator<Item = &'a Track> + Clone) -> Result<[Sample; 2], Error> {
    let samples = tracks.flat_map(|track| &track.samples);
    let order = |sample: &&Sample| (sample.time, sample.ordinal);
    match (samples.clone().min_by_key(order), samples.max_by_key(order)) {
        (Some(earliest), Some(latest)) => Ok([*earliest, *latest]),
        _ => Err(Error::input("the file holds no samples")),
    }
}

/// Of samples with one time, the last in the file stays.
fn keep_one_sample_per_time(track: &mut Track) {
    track.samples.sort_unstable_by_key(|sample| (sample.time, !sample.ordinal));
    track.samples.dedup_by_key(|sample| sample.time);
}

/// Gives samples the times at which something that leaves at `start` and goes at `speed` reaches them.
/// Both are in the log's unit of time.
fn time_at(
    speed: Fixed,
    start: i128,
    track: &mut Track,
    projection: &Projection,
) -> Result<(), Error> {
    let positions = projection.positions(&track.samples)?;
    let mut previous = positions[0];
    let mut travelled: i128 = 0;
    for (sample, position) in track.samples.iter_mut().zip(positions) {
        let length = match projection
            .centre()
            .and_then(|centre| GreatCircleArc::between(centre, previous, position))
        {
            Some(arc) => arc.length(),
            None => previous.distance(position).to_fixed().unwrap_or(Fixed::MAX),
        };
        travelled = travelled.saturating_add(length.to_bits());
        sample.time = start.saturating_add(travelled.saturating_mul(SECOND) / speed.to_bits());
        previous = position;
    }
    keep_one_sample_per_time(track);
    Ok(())
}

fn is_too_fast([(start, from), (end, to)]: &[(i128, Position); 2], unit: TimeUnit) -> bool {
    let speed = unit.velocity(*to - *from, end - start).to_vector().length();
    speed.is_none_or(|speed| speed > Fixed::from_int(BELIEVABLE_SPEED))
}
