//! Exact searches of the [`Scene`], within one frame.

use farwater_core::Error;
use farwater_core::glam::DVec3;
use farwater_core::math::Position;
use farwater_core::sim::Id;

use super::solid::MARGIN;
use super::wrapped::{ERROR, wrap};
use super::{MovingBox, Properties, Scene, Slot, Solid};
use crate::convert::offset;
use crate::terrain::Terrain;

/// The id of the solid that stands for a body's own frame at the other end of its joints. No entity has it.
pub(crate) const OWN_FRAME: Id = Id::from_bits(0);

/// A solid that a search has found.
pub(crate) enum Link {
    /// One of the scene.
    Slot(Slot),
    /// A patch of terrain, or a frame's own collider as it is from within.
    Other(Box<Solid>),
}

impl Link {
    pub(crate) fn slot(&self) -> Option<Slot> {
        match self {
            Self::Slot(slot) => Some(*slot),
            Self::Other(_) => None,
        }
    }
}

/// A box that moves in a straight line.
#[derive(Clone, Copy)]
pub(crate) struct Path {
    pub(crate) frame: Option<Id>,
    pub(crate) start: Position,
    pub(crate) travel: DVec3,
    pub(crate) half: DVec3,
}

impl Path {
    /// The box, measured from its start.
    pub(crate) fn bounds(&self) -> MovingBox {
        MovingBox::new(DVec3::ZERO, self.half, self.travel)
    }

    fn meets(&self, solid: &Solid, is_over_tick: bool) -> bool {
        let bounds = solid.bounds_from(self.start, is_over_tick);
        solid.frame == self.frame && bounds.meeting(&self.bounds()).is_some()
    }
}

impl Scene {
    pub(crate) fn solid<'a>(&'a self, link: &'a Link) -> &'a Solid {
        match link {
            Link::Slot(slot) => &self[*slot],
            Link::Other(solid) => solid,
        }
    }

    /// The solids at the other ends of a solid's joints, and of the joints that name it, in any frame.
    pub(crate) fn joint_partners<'a>(
        &'a self,
        solid: &'a Solid,
    ) -> impl Iterator<Item = Slot> + 'a {
        let owners = self.joint_owners.get(&solid.id).into_iter().flatten().copied();
        let partners = solid.joints().iter().map(|joint| joint.to).chain(owners);
        partners.filter(|id| *id != solid.id).filter_map(|id| self.slot_of(id))
    }

    /// Whether a solid can have [`links`](Self::links) without having a neighbour.
    pub(crate) fn links_beyond_neighbours(&self, terrain: Terrain) -> bool {
        terrain.exists() || !self.joint_owners.is_empty() || !self.carriers.is_empty()
    }

    /// Adds to `links` all that must be solved with a solid: what it may collide with in this tick, and what it is
    /// joined to. It leaves out the solids of the scene that are not `wanted`, and may add one twice.
    pub(crate) fn links(
        &self,
        slot: Slot,
        terrain: Terrain,
        wanted: impl Fn(Slot) -> bool,
        links: &mut Vec<Link>,
    ) -> Result<(), Error> {
        self.neighbour_links(slot, &wanted, links);
        self.joint_links(slot, wanted, links);
        self.links_beyond_scene(slot, terrain, links)
    }

    /// The [`links`](Self::links) to its neighbours.
    pub(crate) fn neighbour_links(
        &self,
        slot: Slot,
        wanted: impl Fn(Slot) -> bool,
        links: &mut Vec<Link>,
    ) {
        let solid = &self[slot];
        for other in self.broad_phase.neighbours(slot, wanted) {
            if solid.may_touch(&self[other]) && solid.properties.collides(&self[other].properties) {
                links.push(Link::Slot(other));
            }
        }
    }

    /// The [`links`](Self::links) through joints to other solids of the scene.
    pub(crate) fn joint_links(
        &self,
        slot: Slot,
        wanted: impl Fn(Slot) -> bool,
        links: &mut Vec<Link>,
    ) {
        if !self.joint_owners.is_empty() {
            let solid = &self[slot];
            let partners = self.joint_partners(solid).filter(|other| wanted(*other));
            links
                .extend(partners.filter(|other| self[*other].frame == solid.frame).map(Link::Slot));
        }
    }

    /// The [`links`](Self::links) to the terrain and to its own frame.
    pub(crate) fn links_beyond_scene(
        &self,
        slot: Slot,
        terrain: Terrain,
        links: &mut Vec<Link>,
    ) -> Result<(), Error> {
        let solid = &self[slot];
        if solid.frame.is_none() && !terrain.exists() {
            return Ok(());
        }
        if solid.joints().iter().any(|joint| Some(joint.to) == solid.frame) {
            let frame =
                Solid::fixed(OWN_FRAME, solid.frame, Position::ZERO, Properties::untouchable());
            links.push(Link::Other(Box::new(frame)));
        }
        let half = (solid.half + solid.centre.abs()).as_dvec3() + MARGIN;
        let path = Path { frame: solid.frame, start: solid.position, travel: solid.step, half };
        self.visit_beyond_scene(&path, terrain, |other| {
            if solid.properties.collides(&other.properties) && solid.may_touch(&other) {
                links.push(Link::Other(Box::new(other)));
            }
        })
    }

    /// Visits the patches of terrain near a path in the root, or else the collider of the path's frame.
    fn visit_beyond_scene(
        &self,
        path: &Path,
        terrain: Terrain,
        mut visit: impl FnMut(Solid),
    ) -> Result<(), Error> {
        let Some(frame) = path.frame else { return terrain.visit_along(path, visit) };
        if let Some(carrier) = self.find(frame).filter(|it| it.properties.groups != 0) {
            // What is inside a solid hull is in its hold, and is not pushed out.
            let start = offset(Position::ZERO, path.start).as_vec3();
            if !carrier.geometry().query_shape.contains_local_point(start) {
                visit(Solid::fixed(frame, path.frame, Position::ZERO, carrier.properties.clone()));
            }
        }
        Ok(())
    }

    fn slots_along(&self, path: &Path, is_over_tick: bool) -> Vec<Slot> {
        let query = MovingBox::new(wrap(path.frame, path.start), path.half + ERROR, path.travel);
        let mut slots = Vec::new();
        self.broad_phase.query(query, is_over_tick, |slot| slots.push(slot));
        slots.retain(|slot| path.meets(&self[*slot], is_over_tick));
        slots.sort_unstable_by_key(|slot| self[*slot].id);
        slots.dedup();
        slots
    }

    /// The solids of a path's frame whose boxes it meets, in an order that follows from them alone. They move through
    /// the coming tick if `is_over_tick`, and otherwise stand where they are.
    pub(crate) fn along(
        &self,
        path: &Path,
        is_over_tick: bool,
        terrain: Terrain,
    ) -> Result<Vec<Link>, Error> {
        let mut links =
            Vec::from_iter(self.slots_along(path, is_over_tick).into_iter().map(Link::Slot));
        self.visit_beyond_scene(path, terrain, |other| {
            if path.meets(&other, false) {
                links.push(Link::Other(Box::new(other)));
            }
        })?;
        Ok(links)
    }

    /// Has the solids that may touch anything on a path count as changed.
    pub(super) fn mark_along(&mut self, path: &Path) {
        let slots = self.slots_along(&Path { half: path.half + MARGIN, ..*path }, true);
        self.changed.extend(slots);
    }
}
