//! Checkpoints and restores of 10,000 moving entities.

mod copying;
mod ggrs;

use std::hint::black_box;
use std::time::{Duration, Instant};

use farwater::prelude::*;

pub(crate) use self::copying::compare_with_copying;
use crate::{Comparison, Timing, churn};

const ENTITIES: u64 = 10_000;
const ROUNDS: usize = 301;

/// Times `save` and `restore`, but not the tick between them.
fn round<S, T>(
    state: &mut S,
    save: impl Fn(&mut S) -> T,
    tick: impl Fn(&mut S),
    restore: impl Fn(&mut S, T),
) -> Duration {
    let began = Instant::now();
    let saved = save(state);
    let saving = began.elapsed();
    tick(state);
    let began = Instant::now();
    restore(state, saved);
    saving + began.elapsed()
}

/// Times a checkpoint and a restore, with a tick between them that is undone. Then the world goes on by a
/// tick, as it does in a game. With `is_hashed`, the checkpoint includes the state's hash.
fn our_round(simulation: &mut Simulation, is_hashed: bool) -> Duration {
    let step = |simulation: &mut Simulation| simulation.step().expect("nothing here can fail");
    let save = |simulation: &mut Simulation| {
        black_box(is_hashed.then(|| simulation.hash()));
        simulation.checkpoint().expect("no tick has failed")
    };
    let time = round(simulation, save, step, |simulation, checkpoint| {
        simulation.restore(&checkpoint).expect("it is this world's")
    });
    step(simulation);
    time
}

/// Fails unless a world that has been through [`ROUNDS`] rounds is where it would be without any restore.
fn check_on_course(simulation: &mut Simulation, has_churn: bool) -> Result<(), String> {
    let mut straight = churn::crowd::<()>(ENTITIES, has_churn, |_| {})?;
    (0..ROUNDS).try_for_each(|_| straight.step()).map_err(|error| error.to_string())?;
    let is_on_course = straight.hash() == simulation.hash();
    is_on_course.then_some(()).ok_or("a world did not come back as it was".to_owned())
}

fn median_micros(times: Vec<Duration>) -> f64 {
    Timing::of(times).millis() * 1e3
}

/// With one entity in a hundred replaced on each tick, over with none.
pub(crate) fn compare_churn() -> Result<Comparison, String> {
    let mut busy = churn::crowd::<()>(ENTITIES, true, |_| {})?;
    let mut calm = churn::crowd::<()>(ENTITIES, false, |_| {})?;
    let rounds = (0..ROUNDS).map(|_| (our_round(&mut busy, false), our_round(&mut calm, false)));
    let [busy_time, calm_time] = <[_; 2]>::from(rounds.unzip()).map(median_micros);
    check_on_course(&mut busy, true)?;
    check_on_course(&mut calm, false)?;
    Ok(Comparison {
        ratio: busy_time / calm_time,
        detail: format!("{busy_time:.0} µs with churn, {calm_time:.0} µs with none"),
    })
}

/// With that churn and a checksum, against `bevy_ggrs`.
pub(crate) fn compare_with_peer() -> Result<Comparison, String> {
    let mut ours = churn::crowd::<()>(ENTITIES, true, |_| {})?;
    let mut peer = ggrs::Ggrs::new(ENTITIES);
    let rounds = (0..ROUNDS).map(|_| (our_round(&mut ours, true), peer.round()));
    let [our_time, peer_time] = <[_; 2]>::from(rounds.unzip()).map(median_micros);
    check_on_course(&mut ours, true)?;
    peer.check(ENTITIES)?;
    Ok(Comparison {
        ratio: peer_time / our_time,
        detail: format!("farwater {our_time:.0} µs, bevy_ggrs {peer_time:.0} µs"),
    })
}
