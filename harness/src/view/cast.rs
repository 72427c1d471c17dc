//! The entities of a page.

use std::collections::BTreeSet;

use farwater::Error;
use farwater::format::Value;
use farwater::glam::DVec3;
use farwater::math::Position;
use farwater::sailing::{Actor, ActorKind, Collision, Vessel};
use farwater::sim::{Id, Kind, Simulation, Trace};
use farwater::space::{Frame, Origin, Parent, Poses, Stationary};
use farwater::stream::Observer;
use serde_json::json;

use super::ground::picture_of;
use super::tracks::{Tracks, shortened};

/// The most that are shown at once.
const MOST: usize = 3000;
/// Components that are too long to read and change too often to keep.
const LEFT_OUT: [&str; 3] = ["name", "course", "frame_pivot"];

#[derive(Default)]
pub(super) struct Cast {
    shown: BTreeSet<Id>,
    /// The most entities in any frame.
    crowd: usize,
}

/// How it is drawn.
fn look(simulation: &Simulation, id: Id) -> Result<String, Error> {
    let look = if let Some(vessel) = simulation.get::<Vessel>(id) {
        let deck = vessel.deck().map(|deck| {
            let (size, tiles) = (deck.size().map(i64::from), Collision::of(simulation.world(), Some(id), deck.level()));
            let places = (0..size[1]).flat_map(|y| (0..size[0]).map(move |x| Position::new(x, y, 0)));
            let pivot = [deck.pivot().x.to_f64(), deck.pivot().y.to_f64()];
            json!({"size": size, "pivot": pivot, "tiles": String::from_iter(places.map(|at| picture_of(&tiles, at)))})
        });
        json!({"kind": "vessel", "hull": Value::of(&vessel.hull())?, "deck": deck})
    } else if let Some(actor) = simulation.get::<Actor>(id) {
        json!({"kind": if actor.kind() == ActorKind::Player { "player" } else { "npc" }, "size": actor.size()})
    } else if simulation.get::<Frame>(id).is_some() {
        json!({"kind": "frame"})
    } else {
        json!({"kind": if simulation.get::<Stationary>(id).is_some() { "sleeper" } else { "entity" }})
    };
    Ok(look.to_string())
}

impl Cast {
    /// Those that are shown stay so. Any room goes to those that matter most, and then to a sample.
    fn choose(&mut self, simulation: &Simulation) {
        let ids = simulation.ids();
        self.crowd = self.crowd.max(ids.count());
        self.shown.retain(|id| ids.entity(*id).is_some());
        if self.shown.len() == ids.count().min(MOST) {
            return;
        } else if ids.count() <= MOST {
            return self.shown.extend(ids.all());
        }
        // A crowd gets only two thirds, so that there is room for anyone who matters later.
        let is_notable = |id: &Id| {
            let is_player =
                simulation.get::<Actor>(*id).is_some_and(|it| it.kind() == ActorKind::Player);
            is_player
                || simulation.get::<Vessel>(*id).is_some()
                || simulation.get::<Observer>(*id).is_some()
        };
        let all = ids.all();
        let notable = all.iter().copied().filter(is_notable).chain(ids.all_named());
        let crowd = all.iter().copied().step_by(ids.count() / MOST + 1);
        for (id, most) in notable.map(|id| (id, MOST)).chain(crowd.map(|id| (id, MOST * 2 / 3))) {
            self.shown.extend((self.shown.len() < most).then_some(id));
        }
    }

    pub(super) fn read(
        &mut self,
        simulation: &Simulation,
        tracks: &mut Tracks,
    ) -> Result<(), Error> {
        self.choose(simulation);
        let (world, mut parts) = (simulation.world(), simulation.names(Kind::Component));
        parts.retain(|part| !LEFT_OUT.contains(part));
        for &id in &self.shown {
            let (owner, is_carried) = (id.to_string(), simulation.get::<Parent>(id).is_some());
            let mut set = |part, text| tracks.set("entity", &owner, part, text);
            set("@name", simulation.ids().label(id));
            set("@look", look(simulation, id)?);
            if let Some(pose) = world.pose_in(id, None) {
                let (at, east) = (pose.position, pose.rotation.to_dquat() * DVec3::X);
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
                simulation
                    .read(id, part)?
                    .into_iter()
                    .for_each(|value| set(part, shortened(value.to_string())));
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
        (self.crowd > MOST).then(|| {
            format!("Of up to {} entities, at most {MOST} are shown: players, vessels, observers, the named, and a sample.", self.crowd)
        })
    }
}
