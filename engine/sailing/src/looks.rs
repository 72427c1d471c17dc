//! How vessels, actors and scenery are drawn.

use std::sync::{Arc, Mutex, PoisonError};

use bevy_ecs::prelude::*;
use farwater_core::look::{Floor, FloorCell, Look, Shape};
use farwater_core::math::{Fixed, Position, Vector};
use farwater_core::sim::{Game, Id};
use foldhash::HashMap;

use crate::{
    Actor, ActorKind, Collision, Deck, GroundItem, Hull, Loc, Projectile, Side, Vessel, flags,
};

const LAND: [u8; 3] = [185, 163, 122];
/// Darker than land, to tell the two apart at a quay.
const PLANKS: [u8; 3] = [176, 120, 66];
const BLOCKED: [u8; 3] = [91, 81, 72];
/// The most plans that are kept for decks to share.
const MOST_PLANS: usize = 1024;

impl Collision<'_> {
    /// How the tile under `position` is drawn on a plan. Water has no colour.
    pub fn floor_cell(&self, position: Position) -> FloorCell {
        let own = self.flags(position);
        let walls =
            [Side::West, Side::East, Side::South, Side::North].map(|side| own & side.wall() != 0);
        let colour = match own & flags::BLOCKED {
            _ if self.is_water(position) => None,
            0 if self.is_deck() => Some(PLANKS),
            0 => Some(LAND),
            _ => Some(BLOCKED),
        };
        FloorCell { colour, walls }
    }
}

fn draw_deck(deck: &Deck, tiles: &Collision) -> Arc<Floor> {
    let [width, depth] = deck.size().map(i64::from);
    let places = (0..depth).flat_map(|y| (0..width).map(move |x| Position::new(x, y, 0)));
    Arc::new(Floor {
        corner: -Vector::new(width / 2, depth / 2, 0) - deck.pivot(),
        columns: width as usize,
        cells: places.map(|at| tiles.floor_cell(at)).collect(),
    })
}

/// The plans of decks that have no locs of their own. The static map never changes, so nor do these.
#[derive(Default)]
struct SharedPlans(Mutex<HashMap<Deck, Arc<Floor>>>);

impl SharedPlans {
    fn plan(&self, vessel: Id, deck: &Deck, world: &World) -> Arc<Floor> {
        let tiles = Collision::of(world, Some(vessel), deck.level());
        if tiles.has_own_locs() {
            return draw_deck(deck, &tiles);
        }
        let mut plans = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if plans.len() == MOST_PLANS {
            plans.clear();
        }
        plans.entry(deck.clone()).or_insert_with(|| draw_deck(deck, &tiles)).clone()
    }
}

fn vessel_look(vessel: &Vessel, entity: EntityRef, world: &World, plans: &SharedPlans) -> Look {
    let of_deck = vessel.deck().map(|deck| deck.size().map(|tiles| Fixed::from_int(tiles.into())));
    let [width, length] = vessel.hull().map(Hull::into).or(of_deck).unwrap_or(Hull::RAFT.into());
    // In a vessel's own axes, its bow points south.
    let bow = vessel.angle().rotation().rotate(-Vector::Y).unwrap_or_default();
    let look = Look::new(Shape::PointedCuboid).edges(Vector::new(length, width, 1)).heading(bow);
    let look = look.colour([243, 240, 230]).notable();
    match vessel.deck().zip(entity.get::<Id>()) {
        Some((deck, id)) => look.floor(plans.plan(*id, deck, world)),
        None => look,
    }
}

/// A look that is in the middle of tiles whose south-west corner is its entity's position.
fn on_tiles(shape: Shape, [width, depth]: [u8; 2], share: Fixed) -> Look {
    let [width, depth] = [width, depth].map(|tiles| Fixed::from_int(tiles.into()));
    let middle = Vector::new(width * Fixed::HALF, depth * Fixed::HALF, 0);
    Look::new(shape).edges(Vector::new(width * share, depth * share, share)).offset(middle)
}

fn actor_look(actor: &Actor) -> Look {
    let look = on_tiles(Shape::Ball, [actor.size(); 2], Fixed::lit("0.8"));
    match actor.kind() {
        ActorKind::Player => look.kind("player").colour([79, 195, 255]).notable(),
        _ => look.kind("npc").colour([255, 107, 125]),
    }
}

fn loc_look(loc: &Loc) -> Look {
    let (Some(side), Some(_)) = (loc.side, loc.kind) else {
        return match loc.kind {
            Some(_) => on_tiles(Shape::Cuboid, loc.size, Fixed::lit("0.8")).colour([141, 110, 99]),
            None => on_tiles(Shape::Diamond, [1, 1], Fixed::lit("0.3"))
                .kind("removed loc")
                .colour([120; 3]),
        };
    };
    let [x, y] = side.step().map(|step| Fixed::from_int(step.into()));
    let thickness =
        |across: Fixed| if across == Fixed::ZERO { Fixed::ONE } else { Fixed::lit("0.2") };
    let middle = Vector::new((Fixed::ONE + x) * Fixed::HALF, (Fixed::ONE + y) * Fixed::HALF, 0);
    let wall = Look::new(Shape::Cuboid).edges(Vector::new(thickness(x), thickness(y), 1));
    wall.offset(middle).kind("wall").colour([230, 90, 50])
}

pub(crate) fn feature(game: &mut Game) {
    let plans = SharedPlans::default();
    game.look_in_world(move |vessel: &Vessel, entity, world| {
        vessel_look(vessel, entity, world, &plans)
    });
    game.look(actor_look).look(loc_look);
    game.look(|_: &GroundItem| {
        on_tiles(Shape::Diamond, [1, 1], Fixed::HALF).colour([255, 213, 79])
    });
    game.look(|shot: &Projectile| Look::new(Shape::Line).heading(shot.travel));
}
