//! The entities of a page.

use std::collections::BTreeSet;

use farwater::Error;
use farwater::glam::DVec3;
use farwater::math::Position;
use farwater::sim::{Id, Kind, Simulation, Trace};
use farwater::space::{Frame, Origin, Parent, Poses, Stationary};
use farwater::stream::Observer;
use farwater::tooling::Inspect;
use serde_json::json;

use super::tracks::{Tracks, shortened};

/// The most entities that are shown at once.
const MOST: usize = 3000;
/// Components that are too long to read and change too often to keep.
const LEFT_OUT: [&str; 3] = ["name", "course", "frame_pivot"];

/// Chooses which entities a page shows, and writes their state to the tracks.
#[derive(Default)]
pub(super) struct ShownEntities {
    shown: BTreeSet<Id>,
    /// The most entities in any frame.
    peak_count: usize,
}

/// How an entity is drawn.
fn look(simulation: &Simulation, id: Id) -> Result<String, Error> {
    #[cfg(feature = "sailing")]
    if let Some(look) = super::sailing::look(simulation, id)? {
        return Ok(look.to_string());
    }
    let kind = if simulation.get::<Frame>(id).is_some() {
        "frame"
    } else if simulation.get::<Stationary>(id).is_some() {
        "sleeper"
    } else {
        "entity"
    };
    Ok(json!({"kind": kind}).to_string())
}

/// Whether an entity is shown before the others, when there is no room for all.
fn is_notable(simulation: &Simulation, id: Id) -> bool {
    #[cfg(feature = "sailing")]
    if super::sailing::is_notable(simulation, id) {
        return true;
    }
    simulation.get::<Observer>(id).is_some()
}

impl ShownEntities {
    /// Entities that are already shown stay. Free slots go to notable and named entities, and then to a
    /// sample of the rest.
    fn choose(&mut self, simulation: &Simulation) {
        let ids = simulation.ids();
        self.peak_count = self.peak_count.max(ids.count());
        self.shown.retain(|id| ids.entity(*id).is_some());
        if self.shown.len() == ids.count().min(MOST) {
            return;
        } else if ids.count() <= MOST {
            return self.shown.extend(ids.all());
        }
        // The sample fills only two thirds of the slots, to leave room for notable entities that come later.
        let all = ids.all();
        let notable =
            all.iter().copied().filter(|id| is_notable(simulation, *id)).chain(ids.all_named());
        let sample = all.iter().copied().step_by(ids.count() / MOST + 1);
        for (id, most) in notable.map(|id| (id, MOST)).chain(sample.map(|id| (id, MOST * 2 / 3))) {
            if self.shown.len() < most {
                self.shown.insert(id);
            }
        }
    }

    pub(super) fn read(
        &mut self,
        simulation: &Simulation,
        tracks: &mut Tracks,
    ) -> Result<(), Error> {
        self.choose(simulation);
        let world = simulation.world();
        let mut parts = simulation.names(Kind::Component);
        parts.retain(|part| !LEFT_OUT.contains(part));
        for &id in &self.shown {
            let owner = id.to_string();
            let is_carried = simulation.get::<Parent>(id).is_some();
            let mut set = |part, text| tracks.set("entity", &owner, part, text);
            set("@name", simulation.ids().label(id));
            set("@look", look(simulation, id)?);
            if let Some(pose) = world.pose_in(id, None) {
                let at = pose.position;
                let east = pose.rotation.to_dquat() * DVec3::X;
                set("@place", format!("{},{},{}", at.x.to_bits(), at.y.to_bits(), at.z.to_bits()));
                set("@turn", format!("{:.4}", east.y.atan2(east.x)));
            }
            if let Some(origin) =
                simulation.get::<Origin>(id).filter(|origin| origin.frame.is_none())
            {
                let Position { x, y, .. } = origin.offset;
                set(
                    "@origin",
                    format!("{},{},{}", x.to_bits(), y.to_bits(), origin.threshold.to_bits()),
                );
            }
            for &part in parts.iter().filter(|part| is_carried || **part != "position") {
                if let Some(value) = simulation.read(id, part)? {
                    set(part, shortened(value.to_string()));
                }
            }
        }
        for part in simulation.names(Kind::Resource) {
            if simulation.trace(part, None) != Trace::Never {
                tracks.set("world", "", part, shortened(simulation.read_world(part)?.to_string()));
            }
        }
        tracks.set("world", "", "entities", simulation.ids().count().to_string());
        Ok(())
    }

    pub(super) fn note(&self) -> Option<String> {
        (self.peak_count > MOST).then(|| {
            format!("Of up to {} entities, at most {MOST} are shown: players, vessels, observers, the named, and a sample.", self.peak_count)
        })
    }
}
