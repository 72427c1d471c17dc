//! What an area has for the others at the end of a tick.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::*;

use super::SharedEdits;
use super::placement::{descendants, roots};
use crate::Error;
use crate::format::{Value, binary};
use crate::math::Position;
use crate::net::{OwnedBy, Session};
use crate::sim::{Id, get};
use crate::space::{bytes_of, pack_entities};
use crate::stream::Shard;

/// An entity of the root that has crossed into another area, packed with all that it carries.
pub struct Departure {
    /// The entity that carries the others.
    pub entity: Id,
    /// The area that it has crossed into.
    pub to: String,
    /// The packed entities, for [`Incoming::migrations`](super::Incoming::migrations).
    pub entities: Vec<u8>,
    /// The names of the players among them.
    pub players: Vec<String>,
}

/// What an area has for the others at the end of a tick. All but the edits follows from the state.
#[derive(Default)]
pub struct Outgoing {
    /// The entities that are leaving. They stay in this world until the next tick begins.
    pub departures: Vec<Departure>,
    /// Packed copies of the entities near a border, each with the area that it is for, which may be this
    /// one.
    pub copies: Vec<(String, Vec<u8>)>,
    /// What [`SharedEdits`] has been sent, for every other area.
    pub edits: Option<Vec<u8>>,
    pub(super) leave: Vec<Id>,
}

/// The owned entities that have no position, by owner.
fn belongings(world: &World) -> BTreeMap<Id, Vec<Id>> {
    let mut all = BTreeMap::<Id, Vec<Id>>::new();
    if let Some(mut query) = world.try_query_filtered::<(&Id, &OwnedBy), Without<Position>>() {
        for (id, owner) in query.iter(world) {
            all.entry(owner.0).or_default().push(*id);
        }
    }
    all
}

impl Outgoing {
    pub(super) fn of(world: &World) -> Result<Self, Error> {
        let shard = world.resource::<Shard>();
        let mut outgoing = Self::default();
        if shard.own_area().is_none() {
            return Ok(outgoing);
        }
        let own = shard.own;
        let map = shard.map();
        let mut leavers = BTreeMap::<Id, usize>::new();
        let mut shown = BTreeMap::<usize, BTreeSet<Id>>::new();
        roots(world, |id, position| {
            let owner = if map.holds(own, position) { own } else { map.owner_of(position) };
            if owner != own {
                leavers.insert(id, owner);
            }
            for (other, overlap) in shard.borders() {
                if map.is_in_border([own, other], overlap, position) {
                    // This area keeps a copy of an entity that is leaving, as the new owner is a tick away
                    // from sending one back.
                    for area in [own, other] {
                        if area != owner {
                            shown.entry(area).or_default().insert(id);
                        }
                    }
                }
            }
        });
        let pack_for = |area: usize, ids: &BTreeSet<Id>| {
            let area = &shard.areas[area];
            Ok::<_, Error>((
                area.name.to_string(),
                bytes_of(&pack_entities(world, ids, shard.zero)?)?.into_owned(),
            ))
        };
        let belongings = if leavers.is_empty() { BTreeMap::new() } else { belongings(world) };
        for (entity, area) in leavers {
            let mut party = descendants(world, [entity]);
            party
                .extend(Vec::from_iter(party.iter().filter_map(|id| belongings.get(id)).flatten()));
            let players =
                party.iter().filter_map(|id| Some(get::<Session>(world, *id)?.player().to_owned()));
            let (to, entities) = pack_for(area, &party)?;
            outgoing.departures.push(Departure {
                entity,
                to,
                entities,
                players: players.collect(),
            });
            outgoing.leave.extend(party);
        }
        for (area, ids) in shown {
            outgoing.copies.push(pack_for(area, &descendants(world, ids))?);
        }
        let edits = world.resource::<SharedEdits>().sent.iter();
        let edits = Vec::from_iter(
            edits.map(|(name, edit)| Value::List(vec![(*name).into(), edit.clone()])),
        );
        outgoing.edits = (!edits.is_empty()).then(|| binary::to_bytes(&Value::List(edits)));
        Ok(outgoing)
    }
}
