//! A million sleepers, and a camera that changes cell on every tick.

use std::hint::black_box;

use farwater::glam::{DVec3, Vec3};
use farwater::sim::Id;
use farwater::space::{Asleep, Transforms};

use super::Work;
use super::crowd::{CELL, Crowd, wide};
use super::ours::Ours;
use super::peer::BigSpace;
use crate::timing::WARM_UP;
use crate::{Comparison, in_turns};

const ROUNDS: usize = 40;
/// Our ticks are too short to time one at a time, so a turn is this many.
const BURST: usize = 200;
const SETTLING_TICKS: usize = 3;

fn chosen() -> impl Iterator<Item = u64> {
    (0..Crowd::DENSE.count).step_by(1000)
}

fn asleep(crowd: Crowd) -> Result<Ours, String> {
    let mut ours = Ours::new(crowd, Work::Asleep, 1)?;
    (0..SETTLING_TICKS).for_each(|_| ours.hashed_step());
    let is_asleep = |number| ours.simulation.get::<Asleep>(Id::nth(number)).is_some();
    (1..=crowd.count).all(is_asleep).then_some(ours).ok_or("not all are asleep".to_owned())
}

fn check(who: &str, ticks: usize, translations: &[Vec3]) -> Result<(), String> {
    let camera = DVec3::X * f64::from(CELL) * (SETTLING_TICKS + ticks) as f64;
    let placed = chosen().zip(translations).filter(|(number, found)| {
        (wide(Crowd::DENSE.mover(*number).start) - camera).distance(found.as_dvec3()) < 0.1
    });
    (placed.count() == chosen().count())
        .then_some(())
        .ok_or(format!("{who} did not follow the camera"))
}

pub(crate) fn compare_rebasing() -> Result<Comparison, String> {
    let mut ours = asleep(Crowd::DENSE)?;
    let mut peer = BigSpace::new(Crowd::DENSE, Work::Asleep, 1);
    (0..SETTLING_TICKS).for_each(|_| peer.tick());
    ours.transforms = Transforms::of(chosen().map(|number| Id::nth(number + 1)));
    let mut worst = std::time::Duration::ZERO;
    let mut our_ticks = || {
        for _ in 0..BURST {
            let began = std::time::Instant::now();
            ours.tick();
            black_box(ours.transforms.translations());
            worst = worst.max(began.elapsed());
        }
    };
    let mut peer_tick = || {
        peer.tick();
        black_box(peer.translations_of(chosen()));
    };
    let [our_time, peer_time] = in_turns(ROUNDS, [&mut our_ticks, &mut peer_tick]);
    check("farwater", (WARM_UP + ROUNDS) * BURST, &ours.translations())?;
    check("big_space", WARM_UP + ROUNDS, &peer.translations_of(chosen()))?;
    let our_ms = our_time.by_mean().millis() / BURST as f64;
    let peer_time = peer_time.by_mean();
    Ok(Comparison {
        ratio: peer_time.millis() / our_ms,
        detail: format!(
            "farwater {:.1} µs (worst {}), big_space {peer_time}",
            our_ms * 1e3,
            worst.as_micros()
        ),
    })
}

/// A hashed tick with the camera alone, over one with the sleepers too.
pub(crate) fn compare_sleepers() -> Result<Comparison, String> {
    let mut none = asleep(Crowd { count: 0, ..Crowd::DENSE })?;
    let mut many = asleep(Crowd::DENSE)?;
    let burst = |ours: &mut Ours| {
        (0..BURST).for_each(|_| ours.hashed_step());
    };
    let times = in_turns(ROUNDS, [&mut || burst(&mut none), &mut || burst(&mut many)]);
    let [none_us, many_us] = times.map(|time| time.by_mean().millis() * 1e3 / BURST as f64);
    Ok(Comparison {
        ratio: none_us / many_us,
        detail: format!("{many_us:.1} µs with a million, {none_us:.1} µs with none"),
    })
}
