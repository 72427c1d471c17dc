//! A track as positions over ticks.

use super::globe::Projection;
use super::log::{Log, Sample, Timing};
use crate::Error;
use crate::math::{Fixed, Period, Position, Vector, Velocity};
use crate::sim::Notice;

const MAX_TICKS: u64 = 10_000_000;
const BILLION: i128 = 1_000_000_000;
/// A leg faster than this, in units a second, is probably a wrong sample.
const PLAUSIBLE_SPEED: i64 = 1000;

/// A unit of time in which a file's samples and its ticks are all whole numbers.
#[derive(Clone, Copy)]
struct Unit {
    per_tick: i128,
    per_second: i128,
}

pub(super) struct Course {
    /// Strictly ascending in time.
    points: Vec<(i128, Position)>,
    unit: Unit,
    /// The leg that was asked for last.
    leg: Leg,
}

/// The stretch of time between two points, before the first or after the last.
#[derive(Clone, Copy, Default)]
struct Leg {
    start: i128,
    end: i128,
    from: Position,
    to: Position,
    velocity: Velocity,
}

impl Course {
    pub(super) fn at(&mut self, tick: u64) -> (Position, Velocity) {
        let time = i128::from(tick).saturating_mul(self.unit.per_tick);
        if !(self.leg.start..self.leg.end).contains(&time) {
            self.leg = self.leg(self.points.partition_point(|(at, _)| *at <= time));
        }
        let Leg { start, end, from, to, velocity } = self.leg;
        (if from == to { from } else { from.interpolate(to, time - start, end - start) }, velocity)
    }

    pub(super) fn move_by(&mut self, shift: Vector) -> Option<()> {
        self.leg = Leg::default();
        self.points
            .iter_mut()
            .try_for_each(|(_, at)| at.checked_add(shift).map(|moved| *at = moved))
    }

    /// The leg that ends at point number `next`.
    fn leg(&self, next: usize) -> Leg {
        let before = next.checked_sub(1).map(|previous| self.points[previous]);
        let rest = |start, end, at| Leg { start, end, from: at, to: at, velocity: Velocity::ZERO };
        match (before, self.points.get(next).copied()) {
            (Some((start, from)), Some((end, to))) => {
                let (units, per_second) = ((end - start) as u128, self.unit.per_second as u128);
                let velocity = Velocity::covering(to - from, units, per_second).unwrap_or_default();
                Leg { start, end, from, to, velocity }
            }
            (None, Some((end, at))) => rest(0, end, at),
            (Some((start, at)), None) => rest(start, i128::MAX, at),
            (None, None) => Leg::default(),
        }
    }
}

pub(super) struct Plotted {
    pub(super) courses: Vec<(String, Course)>,
    /// The first tick at or after the latest sample, unless that is suspiciously far.
    pub(super) ticks: Result<u64, Error>,
    pub(super) notices: Vec<Notice>,
}

pub(super) fn plot(mut log: Log, speed: Option<Fixed>, tick: Period) -> Result<Plotted, Error> {
    let projection = Projection::at(extremes(&log)?.0.place);
    if log.timing == Timing::Untimed {
        let cause = "the points have no times; give the tracks a `speed` in metres a second";
        let speed = speed.ok_or_else(|| Error::input(cause))?;
        log.tracks.iter_mut().for_each(|(_, samples)| time_at(speed, samples, projection));
    }
    let (earliest, latest) = extremes(&log)?;
    let (numerator, denominator) = (i128::from(tick.numerator()), i128::from(tick.denominator()));
    let (zero, scale) = match log.timing {
        Timing::Ticks => (0, numerator),
        Timing::Seconds | Timing::Untimed => (earliest.time, denominator),
    };
    let too_long = Error::input(format_args!(
        "from the earliest sample (line {}) to the latest (line {}) is over {MAX_TICKS} ticks of \
         {tick}; correct the time that is wrong, make `world.tick` longer, or give `ticks`",
        earliest.line, latest.line
    ))
    .at(Some(latest.line.into()), None);
    let end = (latest.time - zero).checked_mul(scale).ok_or_else(|| too_long.clone())?;
    let ticks = (end as u128).div_ceil((numerator * BILLION) as u128);
    let ticks = u64::try_from(ticks).ok().filter(|ticks| *ticks <= MAX_TICKS).ok_or(too_long);

    // Small numbers keep the interpolation off its 256-bit path.
    let times = log.tracks.iter().flat_map(|(_, samples)| samples).map(|s| (s.time - zero) * scale);
    let gcd = |a: i128, b: i128| crate::math::gcd(a.unsigned_abs(), b.unsigned_abs()) as i128;
    let common = times.fold(gcd(numerator * BILLION, denominator * BILLION), gcd);
    let unit =
        Unit { per_tick: numerator * BILLION / common, per_second: denominator * BILLION / common };

    let (mut courses, mut fast_legs) = (Vec::new(), Vec::new());
    for (name, mut samples) in log.tracks {
        // Of samples with one time, the last in the file stays.
        samples.sort_unstable_by_key(|sample| (sample.time, !sample.ordinal));
        samples.dedup_by_key(|sample| sample.time);
        let times = samples.iter().map(|sample| (sample.time - zero) * scale / common);
        let points = times.zip(projection.positions(&samples)).collect();
        let course = Course { points, unit, leg: Leg::default() };
        let fast = (1..samples.len()).filter(|&next| is_implausible(course.leg(next)));
        fast_legs.extend(fast.map(|next| samples[next].line));
        courses.push((name, course));
    }
    if let Some(first) = fast_legs.iter().min() {
        log.notices.push(Notice::Warning(format!(
            "legs faster than {PLAUSIBLE_SPEED} m/s: {}, the first ending on line {first}",
            fast_legs.len()
        )));
    }
    Ok(Plotted { courses, ticks, notices: log.notices })
}

/// The earliest sample, first in the file on a tie, and the latest.
fn extremes(log: &Log) -> Result<(Sample, Sample), Error> {
    let samples = || log.tracks.iter().flat_map(|(_, samples)| samples.iter().copied());
    let order = |sample: &Sample| (sample.time, sample.ordinal);
    let extremes = samples().min_by_key(order).zip(samples().max_by_key(order));
    extremes.ok_or_else(|| Error::input("the file holds no samples"))
}

/// Gives samples the times at which something that goes at `speed` reaches them.
fn time_at(speed: Fixed, samples: &mut [Sample], projection: Projection) {
    let positions: Vec<Position> = projection.positions(samples).collect();
    let mut travelled: i128 = 0;
    for (sample, leg) in samples.iter_mut().skip(1).zip(positions.windows(2)) {
        let length = leg[0].distance(leg[1]).to_fixed().unwrap_or(Fixed::MAX);
        travelled = travelled.saturating_add(length.to_bits());
        sample.time = travelled.saturating_mul(BILLION) / speed.to_bits();
    }
}

fn is_implausible(leg: Leg) -> bool {
    let speed = leg.velocity.to_vector().length();
    speed.is_none_or(|speed| speed > Fixed::from_int(PLAUSIBLE_SPEED))
}
