//! A tick in which 100,000 entities move and 10,000 ask who is within 100 m, beside three spatial trees.

use std::hint::black_box;

use farwater::bevy_ecs;
use farwater::prelude::*;
use kiddo::{ImmutableKdTree, SquaredEuclidean};
use parry3d::bounding_volume::Aabb;
use parry3d::math::Vector as Point;
use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhWorkspace};
use rstar::RTree;
use rstar::primitives::GeomWithData;

use super::Work;
use super::crowd::{CELL, Crowd, RATE, wide};
use super::ours::Ours;
use super::race::check_close;
use crate::{Comparison, in_turns};

const CROWD: Crowd = Crowd { count: 100_000, ..Crowd::DENSE };
/// One entity in this many asks.
const ASKERS: usize = 10;
const RADIUS: f32 = CELL as f32;
/// Room for an ordinary answer, so that a peer's list need not grow.
const ROOM: usize = 64;
const ROUNDS: usize = 30;

/// How many entities the latest tick's queries have found in all.
#[derive(Resource, Default)]
struct Answers(usize);

fn ask(movers: Query<&Position, With<Rotation>>, index: Res<Index>, mut answers: ResMut<Answers>) {
    let near = |at: &Position| black_box(index.within(*at, CELL)).len();
    answers.0 = movers.iter().step_by(ASKERS).map(near).sum();
}

/// The crowd as plain f32 arrays, which is the cheapest that a peer can be given.
struct Points {
    places: Vec<[f32; 3]>,
    steps: Vec<[f32; 3]>,
    answers: usize,
}

impl Points {
    fn new() -> Self {
        let places = CROWD.movers().map(|mover| wide(mover.start).as_vec3().to_array());
        let steps =
            CROWD.movers().map(|mover| (wide(mover.velocity).as_vec3() / RATE as f32).to_array());
        Self { places: places.collect(), steps: steps.collect(), answers: 0 }
    }

    fn advance(&mut self) {
        let steps = self.steps.as_flattened();
        self.places.as_flattened_mut().iter_mut().zip(steps).for_each(|(at, step)| *at += step);
    }

    /// Runs every query. `find` adds the entities near a place to a list, which all queries reuse.
    fn ask(&mut self, mut find: impl FnMut(&[[f32; 3]], [f32; 3], &mut Vec<u32>)) {
        let mut found = Vec::with_capacity(ROOM);
        self.answers = 0;
        for centre in self.places.iter().step_by(ASKERS) {
            found.clear();
            find(&self.places, *centre, &mut found);
            self.answers += black_box(&found).len();
        }
    }
}

/// `kiddo` and `rstar` each build a new tree, which is quicker than moving every point in the old one.
fn kiddo_tick(points: &mut Points) {
    points.advance();
    let tree =
        ImmutableKdTree::<f32, 3>::new_from_slice(&points.places).expect("the points are finite");
    points.ask(|_, centre, found| {
        let query = tree.query(&centre).within::<SquaredEuclidean<f32>>(RADIUS * RADIUS);
        query.unsorted().visit(|near| found.push(near.item));
    });
}

fn rstar_tick(points: &mut Points) {
    points.advance();
    let items = points.places.iter().zip(0..).map(|(at, number)| GeomWithData::new(*at, number));
    let tree = RTree::bulk_load(items.collect());
    points.ask(|_, centre, found| {
        found.extend(tree.locate_within_distance(centre, RADIUS * RADIUS).map(|near| near.data));
    });
}

fn point_box(at: [f32; 3]) -> Aabb {
    Aabb::new(Point::from(at), Point::from(at))
}

/// `parry` refits its tree. Its leaves have a margin, so most need no change on a tick.
fn parry_tick(points: &mut Points, tree: &mut Bvh, workspace: &mut BvhWorkspace) {
    const MARGIN: f32 = 2.0;
    points.advance();
    for (at, number) in points.places.iter().zip(0..) {
        tree.insert_or_update_partially(point_box(*at), number, MARGIN);
    }
    tree.refit(workspace);
    points.ask(|places, centre, found| {
        let centre = Point::from(centre);
        let around = Aabb::from_half_extents(centre, Point::splat(RADIUS));
        let is_near = |number: &u32| {
            Point::from(places[*number as usize]).distance_squared(centre) <= RADIUS * RADIUS
        };
        found.extend(tree.intersect_aabb(&around).filter(is_near));
    });
}

pub(crate) fn compare() -> Result<Comparison, String> {
    let mut ours = Ours::with(CROWD, Work::Indexed, 1, |game| {
        game.cache::<Answers>().system(Phase::AfterMotion, ask);
    })?;
    let [mut kiddo, mut rstar, mut parry] = [(); 3].map(|()| Points::new());
    let leaves = Vec::from_iter(parry.places.iter().copied().map(point_box));
    let mut tree = Bvh::from_leaves(BvhBuildStrategy::Binned, &leaves);
    let mut workspace = BvhWorkspace::default();
    let times = in_turns(
        ROUNDS,
        [
            &mut || ours.hashed_step(),
            &mut || kiddo_tick(&mut kiddo),
            &mut || rstar_tick(&mut rstar),
            &mut || parry_tick(&mut parry, &mut tree, &mut workspace),
        ],
    );
    let answers = ours.simulation.world().resource::<Answers>().0;
    [kiddo, rstar, parry]
        .iter()
        .try_for_each(|peer| check_close("answers", answers, peer.answers))?;
    let [ours, kiddo, rstar, parry] = times.map(|time| time.millis());
    Ok(Comparison {
        ratio: kiddo.min(rstar).min(parry) / ours,
        detail: format!(
            "farwater {ours:.1} ms, kiddo {kiddo:.1}, rstar {rstar:.1}, parry {parry:.1}; {} entities in each answer",
            answers * ASKERS / CROWD.count as usize
        ),
    })
}
