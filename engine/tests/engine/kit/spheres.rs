use farwater::math::Rng;
use farwater::prelude::*;
use farwater::space::spheres::{Radius, Spheres, Sweep};
use farwater::space::{Axis, Frame, Independent, Parent, Place, Poses, Spin, Stationary};
use num_bigint::BigInt;
use proptest::prelude::*;

use super::{FAR, world};
use crate::raw;

const TURNTABLE: Id = Id::nth(1);
const DUNGEON: Id = Id::nth(2);

/// A crowd that is dense enough to split leaves, with a few far larger and a few far away. Whole numbers make
/// many spheres only just touch. `unit` scales it all.
fn random_sphere(rng: &mut Rng, unit: Fixed) -> (Vector, Radius) {
    let spread = *rng.pick(&[1, 12, 12, 12, 12, 60, 1_000_000]).unwrap();
    let offset = [(); 3].map(|()| unit * Fixed::from(rng.range(-spread..=spread)));
    let radius = *rng.pick(&[0, 1, 1, 1, 1, 2, 2, 3, 3, 5, 40, 999_990]).unwrap();
    (Vector::new(offset[0], offset[1], offset[2]), Radius(unit * Fixed::from(radius)))
}

#[derive(Resource, Clone, Copy)]
struct Scale {
    zero: Position,
    unit: Fixed,
}

/// Spawns, despawns, moves and resizes some spheres. The crowd grows at first, and then dwindles.
fn churn(
    mut spheres: ById<(Entity, &mut Position, &mut Radius, Has<Parent>)>,
    scale: Res<Scale>,
    clock: Res<Clock>,
    mut spawner: Spawner,
    mut commands: Commands,
) {
    let mut rng = clock.random("churn", Id::default());
    let is_growing = clock.tick() < 4;
    for (_, (entity, mut position, mut radius, is_carried)) in spheres.iter_mut() {
        let (offset, size) = random_sphere(&mut rng, scale.unit);
        match rng.below(if is_growing { 20 } else { 8 }) {
            0 => *position = if is_carried { Position::ZERO } else { scale.zero } + offset,
            1 => *radius = size,
            2 => _ = commands.entity(entity).remove::<Radius>(),
            3 => _ = commands.entity(entity).insert(Stationary),
            4..=6 if !is_growing => commands.entity(entity).despawn(),
            _ => {}
        }
    }
    for _ in 0..if is_growing { 150 } else { 2 } {
        let (offset, radius) = random_sphere(&mut rng, scale.unit);
        let velocity = Velocity::per_second(
            rng.in_ball((scale.unit * Fixed::from(9)).min(Fixed::from(1 << 30))),
        );
        match rng.below(8) {
            0 => spawner.spawn(TURNTABLE, (Position::ZERO + offset, radius, Parent(TURNTABLE))),
            1 => {
                spawner.spawn(DUNGEON, (Position::ZERO + offset, radius, Parent(DUNGEON), velocity))
            }
            2 | 3 => spawner.spawn(TURNTABLE, (scale.zero + offset, radius, velocity)),
            _ => spawner.spawn(TURNTABLE, (scale.zero + offset, radius)),
        };
    }
}

fn crowd(seed: u64, scale: Scale) -> Simulation {
    let builder =
        Simulation::builder(|game| _ = game.add(farwater::kit).system(Phase::Logic, churn));
    let builder = builder.seed(seed).tick_length(Period::from_secs(1)).populate(move |setup| {
        // A rider far out must not be too fast for a `Velocity`.
        let seconds = if scale.unit > Fixed::ONE { 7000 } else { 7 };
        setup.insert_resource(scale);
        setup.spawn((Frame::default(), scale.zero, Spin::new(Axis::Z, Period::from_secs(seconds))));
        setup.spawn((Independent, scale.zero));
        Ok(())
    });
    builder.build().unwrap()
}

/// A sphere as a plain scan of the world finds it.
struct Scanned {
    id: Id,
    space: Option<Id>,
    centre: Position,
    radius: Fixed,
    step: Vector,
}

fn scan(simulation: &Simulation) -> Vec<Scanned> {
    let world = simulation.world();
    let mut spin = *simulation.get::<Spin>(TURNTABLE).unwrap();
    let seconds = spin.period.unwrap().as_secs_f64() as u128;
    spin.angle -= Angle::from_bits((((1 << 64) + seconds / 2) / seconds) as u64);
    let turned_before = spin.rotation() * Rotation::default();
    let scanned = world.all_with::<Radius>().map(|(id, radius)| {
        let centre = world.root_pose(id).unwrap().position;
        let step = if simulation.get(id) == Some(&Parent(TURNTABLE)) {
            let arm = Position::ZERO.vector_to(*simulation.get(id).unwrap());
            (*simulation.get::<Position>(TURNTABLE).unwrap() + turned_before * arm)
                .vector_to(centre)
        } else {
            let velocity = simulation.get::<Velocity>(id);
            let velocity = velocity.filter(|_| simulation.get::<Stationary>(id).is_none());
            velocity.copied().unwrap_or_default().to_vector()
        };
        Scanned { id, space: world.space_of(id), centre, radius: radius.0, step }
    });
    scanned.collect()
}

fn big(vector: Vector) -> [BigInt; 3] {
    [vector.x, vector.y, vector.z].map(|axis| axis.to_bits().into())
}

fn dot(a: &[BigInt; 3], b: &[BigInt; 3]) -> BigInt {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Whether a point that goes from `start` along `path` comes within `reach` of zero, by its nearest approach.
fn comes_within(start: Vector, path: Vector, reach: Fixed) -> bool {
    let reach_squared = BigInt::from(reach.to_bits()).pow(2);
    let end = big(start + path);
    let [start, path] = [start, path].map(big);
    let nearest = -dot(&start, &path);
    let length_squared = dot(&path, &path);
    if nearest <= BigInt::ZERO || nearest >= length_squared {
        return dot(&start, &start).min(dot(&end, &end)) <= reach_squared;
    }
    (dot(&start, &start) - reach_squared) * length_squared <= nearest.pow(2)
}

fn check_overlaps(simulation: &Simulation, scale: Scale, rng: &mut Rng) {
    let spheres = simulation.world().resource::<Spheres>();
    let all = scan(simulation);
    assert_eq!(spheres.count(), all.len());
    let near = |space, centre: Position, radius: Fixed| {
        let near = all
            .iter()
            .filter(move |it| it.space == space && it.centre.is_within(centre, it.radius + radius));
        near.map(|it| it.id)
    };
    let mut pairs = Vec::new();
    for one in &all {
        let others =
            Vec::from_iter(near(one.space, one.centre, one.radius).filter(|id| *id != one.id));
        assert_eq!(spheres.touching(one.id), others);
        pairs.extend(
            others.into_iter().filter(|other| one.id < *other).map(|other| [one.id, other]),
        );
    }
    assert_eq!(spheres.pairs(), pairs);
    for _ in 0..5 {
        let (offset, Radius(radius)) = random_sphere(rng, scale.unit);
        let in_dungeon = Place::new(Some(DUNGEON), Position::ZERO + offset);
        assert!(spheres.overlapping(in_dungeon, radius).into_iter().eq(near(
            Some(DUNGEON),
            in_dungeon.position,
            radius
        )));
        let on_turntable = Place::new(Some(TURNTABLE), Position::ZERO + offset);
        let in_root =
            scale.zero + simulation.world().root_pose(TURNTABLE).unwrap().rotation * offset;
        assert!(
            spheres.overlapping(on_turntable, radius).into_iter().eq(near(None, in_root, radius))
        );
    }
}

/// `slack` is by how much a sweep may err in its reach.
fn check_sweeps(simulation: &Simulation, scale: Scale, slack: Fixed, rng: &mut Rng) {
    let spheres = simulation.world().resource::<Spheres>();
    let all = scan(simulation);
    for is_among_movers in [false, true, false, true] {
        let (offset, Radius(radius)) = random_sphere(rng, scale.unit);
        let start = scale.zero + offset;
        let path = random_sphere(rng, scale.unit).0 - offset;
        let sweep = match Velocity::from_vector(path).filter(|_| is_among_movers) {
            Some(velocity) => Sweep::latest_move(start + path, velocity),
            None if is_among_movers => continue,
            None => Sweep::ray(start, path),
        };
        let contacts = spheres.contacts(sweep.with_radius(radius));
        assert!(contacts.is_sorted_by_key(|contact| contact.fraction));
        for sphere in &all {
            let step = if is_among_movers { sphere.step } else { Vector::ZERO };
            let from_sphere = sphere.centre.vector_to(start) + step;
            let reach = sphere.radius + radius;
            let is_met = |reach| {
                sphere.space.is_none()
                    && reach >= Fixed::ZERO
                    && comes_within(from_sphere, path - step, reach)
            };
            let Some(contact) = contacts.iter().find(|contact| contact.entity == sphere.id) else {
                assert!(!is_met(reach - slack));
                continue;
            };
            assert!(is_met(reach + slack));
            // Unless it starts inside, it touches on the surface, and from outside.
            if !is_among_movers && from_sphere.magnitude() > reach + slack {
                let outwards = sphere.centre.vector_to(contact.position);
                assert!((outwards.magnitude() - reach).abs() <= slack + raw(3));
                assert!(outwards.along(path) <= slack + raw(3));
            }
        }
        let is_odd = |id: Id| id.to_bits() % 2 == 1;
        let first = contacts.into_iter().find(|contact| is_odd(contact.entity));
        assert_eq!(spheres.first_contact(sweep.with_radius(radius), is_odd), first);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(8))]

    #[test]
    fn every_query_agrees_with_a_scan_at_zero_and_far_away(seed: u64, unit in prop::sample::select(vec!["0.0000000002", "1", "1", "1e15"])) {
        let unit = Fixed::lit(unit);
        let slack = if unit > Fixed::ONE { unit / Fixed::lit("1e10") } else { Fixed::ZERO };
        let mut pairs = Vec::new();
        for zero in [Position::ZERO, Position::new(FAR, -FAR, FAR)] {
            let scale = Scale { zero, unit };
            let mut simulation = crowd(seed, scale);
            let mut rng = Rng::from_key(seed.into());
            let mut checkpoint = simulation.checkpoint().unwrap();
            for round in 1..=9 {
                match round {
                    7 => simulation.restore(&checkpoint).unwrap(),
                    9 => simulation.load(&simulation.save().unwrap()).unwrap(),
                    _ => simulation.step().unwrap(),
                }
                if round == 3 {
                    checkpoint = simulation.checkpoint().unwrap();
                }
                check_overlaps(&simulation, scale, &mut rng);
                check_sweeps(&simulation, scale, slack, &mut rng);
            }
            pairs.push(simulation.world().resource::<Spheres>().pairs());
        }
        prop_assert!(!pairs[0].is_empty());
        prop_assert_eq!(&pairs[0], &pairs[1]);
    }
}

#[test]
fn a_filtered_index_is_up_to_date_for_each_system_and_handler() {
    type Named = Spheres<With<Name>>;
    let grow = |mut radii: Query<&mut Radius>| {
        radii.iter_mut().for_each(|mut radius| radius.0 += Fixed::ONE)
    };
    let look = |named: Res<Named>, clock: Res<Clock>| {
        assert_eq!(
            named.overlapping(Position::new(3, 0, 0), 0).len(),
            usize::from(clock.tick() >= 3)
        );
    };
    let count = |In(expected): In<Sent<usize>>, named: Res<Named>| -> Result<(), Refusal> {
        assert_eq!(named.count(), *expected);
        Ok(())
    };
    let mut simulation = world("spawn = [{ name = 'a', radius = 0 }, { radius = 9 }]", |game| {
        game.add(Named::add).command("tally", count).system(Phase::Logic, (grow, look));
    });
    super::steps(&mut simulation, 3);
    simulation.send(&1_usize).unwrap();
    let spawn = farwater::sim::Order::new(
        "spawn",
        "{ name = 'b', radius = 1, position = [99, 0] }".parse().unwrap(),
    );
    simulation.send_order(spawn).and(simulation.send(&2_usize)).and(simulation.step()).unwrap();
}

#[test]
fn spheres_at_the_ends_of_the_range_and_on_one_spot_are_found() {
    let spawns = "spawn = [
        { position = [3.9e28, 3.9e28, 3.9e28], radius = 3.9e28 },
        { position = [-3.9e28, -3.9e28, -3.9e28], radius = 1e27 },
        { position = [3.9e28, 3.9e28, 1], radius = 1 },
        { count = 100, position = [0, 0, -5] , radius = 0 },
    ]";
    let simulation = world(spawns, |_| {});
    let spheres = simulation.world().resource::<Spheres>();
    assert_eq!(spheres.pairs().len(), 1 + 100 * 99 / 2);
    let down = Sweep::ray(Position::ZERO, Vector::new(Fixed::MIN, Fixed::MIN, Fixed::MIN));
    assert_eq!(Vec::from_iter(spheres.contacts(down).iter().map(|it| it.entity)), [Id::nth(2)]);
    assert_eq!(spheres.overlapping(Position::ZERO, Fixed::MAX).len(), 101);
}

#[test]
fn a_bullet_hits_a_rider_on_the_way_that_it_has_come_and_in_a_fleet_at_any_speed() {
    for speed in [0, 1_000_000_000] {
        let scenario = format!(
            "world.tick = '1s'
            spawn = [
                {{ name = 'wheel', frame = {{}}, spin = {{ period = '4s' }}, velocity = [0, 0, {speed}] }},
                {{ parent = 'wheel', position = [100, 0], radius = 1 }},
            ]"
        );
        let mut simulation = world(&scenario, |_| {});
        simulation.step().unwrap();
        let hits = |x: i64| {
            let sweep = Sweep::latest_move(Position::new(x, 50, speed), Velocity::new(0, 0, speed));
            simulation.world().resource::<Spheres>().contacts(sweep).len()
        };
        assert_eq!([hits(50), hits(-50)], [1, 0]);
    }
}
