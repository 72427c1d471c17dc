//! A crowd that rides on a thousand moving, spinning frames.

use std::hint::black_box;

use farwater::space::{Camera, View};

use super::crowd::Crowd;
use super::ours::Ours;
use super::{Work, race};
use crate::timing::WARM_UP;
use crate::{Comparison, in_turns};

const RIDERS: u64 = 200_000;
const CARRIED: Work = Work::Carried { some_turn: false };
const ROUNDS: usize = 101;

pub(crate) fn compare_with_peer() -> Result<Comparison, String> {
    race::compare("carried")
}

/// A hashed tick with transforms, over one of the same crowd in the root.
pub(crate) fn compare_with_root() -> Result<Comparison, String> {
    let crowd = Crowd::riding(RIDERS);
    let mut carried = Ours::new(crowd, CARRIED, 1)?;
    let mut root = Ours::new(crowd, Work::Moving, 1)?;
    let [carried_time, root_time] = in_turns(ROUNDS, [&mut || carried.tick(), &mut || root.tick()]);
    crowd.check("the frames", CARRIED, WARM_UP + ROUNDS, &carried.translations())?;
    crowd.check("the root", Work::Moving, WARM_UP + ROUNDS, &root.translations())?;
    Ok(Comparison {
        ratio: carried_time.millis() / root_time.millis(),
        detail: format!("on frames {carried_time}, in the root {root_time}"),
    })
}

/// A hashed tick that is read through a view between two ticks, over one that is read through `Transforms`.
/// It is the worse of a crowd on frames and one in the root.
pub(crate) fn compare_view() -> Result<Comparison, String> {
    let carried = view_of(CARRIED)?;
    let root = view_of(Work::Moving)?;
    let detail = format!("on frames {}; in the root {}", carried.detail, root.detail);
    Ok(Comparison { ratio: carried.ratio.max(root.ratio), detail })
}

fn view_of(work: Work) -> Result<Comparison, String> {
    let crowd = Crowd::riding(RIDERS);
    let mut viewed = Ours::new(crowd, work, 1)?;
    let mut listed = Ours::new(crowd, work, 1)?;
    let mut view = View::new(&mut viewed.simulation, Camera::following(viewed.camera));
    let mut drawn = Vec::new();
    let mut viewed_tick = || {
        viewed.hashed_step();
        black_box(view.look());
        drawn.clear();
        drawn.extend(view.transforms(black_box(0.4)).map(|(_, transform)| transform));
        black_box(&drawn);
    };
    let [view_time, list_time] = in_turns(ROUNDS, [&mut viewed_tick, &mut || listed.tick()]);
    let latest = view.entities().into_iter().filter_map(|id| view.transform(id, 1.0));
    let latest = Vec::from_iter(latest.map(|transform| transform.translation));
    crowd.check("the view", work, WARM_UP + ROUNDS, &latest)?;
    let ratio = view_time.millis() / list_time.millis();
    Ok(Comparison {
        ratio,
        detail: format!("{ratio:.2}: a view {view_time}, transforms {list_time}"),
    })
}
