//! The part of a world that one area server simulates.

use std::cmp::Reverse;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::math::{Fixed, Position};
use crate::sim::Game;
use crate::space::Bounds;
use crate::stream::{Area, Areas};

/// The resource `territory`: the part of the world that this area server simulates. On a single server
/// it is all of it.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
pub struct Shard {
    /// All areas, sorted by name, as they were when the world was shared out.
    pub(crate) areas: Vec<Area>,
    pub(crate) own: usize,
    /// What the positions that cross a border are measured from. Only the check `shift` moves it.
    pub(crate) zero: Position,
    /// Its borders, each as the other area and the overlap.
    borders: Vec<(usize, Fixed)>,
    /// Whether commands and edits go to their owners. That is false in the logs of version 1.
    #[serde(default)]
    pub(crate) is_routing: bool,
}

/// The boxes of all areas, ready to find the owner of many places.
pub(crate) struct ShardMap {
    boxes: Vec<Bounds>,
    /// The areas by falling priority. Where boxes overlap, the first owns the place.
    ranked: Vec<usize>,
}

impl ShardMap {
    /// The area whose box holds `position`, or else the nearest.
    pub(crate) fn owner_of(&self, position: Position) -> usize {
        let ranked = || self.ranked.iter().copied();
        let nearest = || ranked().min_by_key(|area| self.boxes[*area].distance_to(position));
        ranked().find(|area| self.holds(*area, position)).or_else(nearest).unwrap_or(0)
    }

    /// The area that an entity of `area` belongs in at `position`. It stays for as long as it is in the box.
    pub(crate) fn next_owner(&self, area: usize, position: Position) -> usize {
        if self.holds(area, position) { area } else { self.owner_of(position) }
    }

    pub(crate) fn holds(&self, area: usize, position: Position) -> bool {
        self.boxes[area].holds(position)
    }

    /// Whether `area` may own a place within `reach` of `position`, which `owner` owns. Outside all boxes, a
    /// step can lead away from one as far as it leads towards another, so the reach counts twice.
    pub(crate) fn is_within_reach(
        &self,
        area: usize,
        owner: usize,
        reach: Fixed,
        position: Position,
    ) -> bool {
        let grown = self.boxes[area].grown(reach).grown(reach);
        grown.distance_to(position) <= self.boxes[owner].distance_to(position)
    }

    /// The areas that can be [within reach](Self::is_within_reach) of a place in the box of `area`.
    pub(crate) fn neighbours(&self, area: usize, reach: Fixed) -> Vec<usize> {
        let grown = self.boxes[area].grown(reach).grown(reach);
        (0..self.boxes.len()).filter(|other| grown.touches(&self.boxes[*other])).collect()
    }

    /// Whether `position` is within half of `overlap` of both boxes.
    pub(crate) fn is_in_border(
        &self,
        between: [usize; 2],
        overlap: Fixed,
        position: Position,
    ) -> bool {
        Bounds::is_in_border(between.map(|area| self.boxes[area]), overlap, position)
    }
}

impl Shard {
    /// The most areas that a world can be shared out in.
    pub(crate) const MAX_AREAS: usize = 256;

    pub(crate) fn of(areas: &Areas, own: &str) -> Result<Self, Error> {
        areas.get(own)?;
        let all = Vec::from_iter(areas.iter().take(Self::MAX_AREAS + 1).cloned());
        if all.len() > Self::MAX_AREAS {
            let cause = format!("a world on several nodes has at most {} areas", Self::MAX_AREAS);
            return Err(Error::input(cause));
        }
        let number = |name: &str| all.iter().position(|area| *area.name == *name);
        let borders = areas.borders().filter_map(|border| {
            let side = border.between.iter().position(|name| **name == *own)?;
            Some((number(&border.between[1 - side])?, border.overlap))
        });
        Ok(Self {
            own: number(own).unwrap_or(0),
            borders: borders.collect(),
            areas: all,
            zero: Position::ZERO,
            is_routing: false,
        })
    }

    /// The area that this server simulates, or `None` for a whole world. The index is checked, as a save
    /// may be inconsistent.
    pub(crate) fn own_area(&self) -> Option<&Area> {
        self.areas.get(self.own)
    }

    pub(crate) fn borders(&self) -> impl Iterator<Item = (usize, Fixed)> {
        self.borders.iter().copied().filter(|(other, _)| *other < self.areas.len())
    }

    pub(crate) fn map(&self) -> ShardMap {
        let mut ranked = Vec::from_iter(0..self.areas.len());
        ranked.sort_by_key(|area| Reverse(self.areas[*area].priority));
        ShardMap { boxes: self.areas.iter().map(Area::bounds).collect(), ranked }
    }

    /// The area whose box holds `position`, or else the nearest. A [`map`](Self::map) is quicker for many.
    pub(crate) fn owner_of(&self, position: Position) -> usize {
        self.map().owner_of(position)
    }

    /// Whether the entities at `position` live here. Content that spawns entities by place must ask.
    pub fn owns(&self, position: Position) -> bool {
        self.areas.is_empty() || self.owner_of(position) == self.own
    }

    /// Whether the entities of an area's scene appear here.
    pub(crate) fn hosts(&self, area: &Area) -> bool {
        match self.areas.iter().position(|served| served.name == area.name) {
            Some(number) => number == self.own,
            None => self.owns(area.position),
        }
    }
}

pub(super) fn feature(game: &mut Game) {
    game.internal_resource::<Shard>("territory");
}
