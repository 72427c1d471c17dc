//! Games that are wrong on purpose, each beside its mended twin.

use std::collections::{BTreeMap, HashMap};
use std::time::{SystemTime, UNIX_EPOCH};

use farwater::bevy_ecs::change_detection::DetectChangesMut;
use farwater::bevy_ecs::system::Local;
use farwater::prelude::*;
use farwater::sim::Archive;
use farwater::space::MeasuredIn;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Cargo {
    tons: i64,
    logged: Velocity,
}

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Harbour {
    at: Position,
    dues: u64,
    depth: f32,
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Wear(i64);

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Tide(u64);

fn ration(mut holds: Query<&mut Cargo>) {
    holds.iter_mut().zip(0..).for_each(|(mut cargo, share)| cargo.tons += share);
}

fn ration_by_id(mut holds: ById<&mut Cargo>) {
    holds.iter_mut().zip(0..).for_each(|((_, mut cargo), share)| cargo.tons += share);
}

fn ration_by_entity(mut holds: Query<(Entity, &mut Cargo)>) {
    let mut holds: Vec<_> = holds.iter_mut().collect();
    holds.sort_by_key(|(entity, _)| *entity);
    holds.into_iter().zip(0..).for_each(|((_, mut cargo), share)| cargo.tons += share);
}

fn assign_berths<Map>(mut harbour: ResMut<Harbour>)
where
    Map: FromIterator<(u64, u64)> + IntoIterator<Item = (u64, u64)>,
{
    let berths = (0..32).map(|berth| (berth, berth)).collect::<Map>().into_iter();
    harbour.dues =
        berths.fold(0, |dues: u64, (berth, _)| dues.wrapping_mul(33).wrapping_add(berth));
}

fn stamp(mut harbour: ResMut<Harbour>) {
    harbour.dues = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_nanos() as u64;
}

fn stamp_tick(mut harbour: ResMut<Harbour>, clock: Res<Clock>) {
    harbour.dues = clock.tick();
}

fn count_visits(mut harbour: ResMut<Harbour>, mut visits: Local<u64>) {
    *visits += 1;
    harbour.dues += *visits;
}

fn wear_out(mut holds: Query<(Entity, &mut Cargo, Option<&Wear>)>, mut commands: Commands) {
    for (entity, mut cargo, wear) in &mut holds {
        let wear = wear.map_or(0, |wear| wear.0);
        cargo.tons -= wear;
        commands.entity(entity).insert(Wear(wear + 1));
    }
}

fn turn_tide(world: &mut World) {
    world.get_resource_or_init::<Tide>().0 += 1;
    world.resource_mut::<Harbour>().dues += world.resource::<Tide>().0;
}

fn charge_for_turns(mut holds: Query<&mut Cargo, Changed<Velocity>>) {
    holds.iter_mut().for_each(|mut cargo| cargo.tons -= 1);
}

fn charge_for_logged_turns(mut holds: Query<(&mut Cargo, &Velocity)>) {
    for (mut cargo, velocity) in holds.iter_mut().filter(|(cargo, now)| cargo.logged != **now) {
        cargo.tons -= 1;
        cargo.logged = *velocity;
    }
}

fn sound(mut harbour: ResMut<Harbour>, clock: Res<Clock>) {
    harbour.depth = (1..4000).into_par_iter().map(|n| clock.tick() as f32 / n as f32).sum();
}

fn sound_exactly(mut harbour: ResMut<Harbour>, clock: Res<Clock>) {
    harbour.dues = (1..4000_u64).into_par_iter().map(|n| (clock.tick() << 20) / n).sum();
}

fn drift(mut ships: Query<(&mut Position, &Origin)>) {
    for (mut position, origin) in &mut ships {
        let local = origin.local_frame().to_local(*position) + farwater::glam::Vec3::Y;
        *position = origin.local_frame().to_absolute(local).unwrap();
    }
}

fn drift_exactly(mut ships: Query<&mut Position, With<Origin>>) {
    ships.iter_mut().for_each(|mut position| *position += Vector::new(0, 1, 0));
}

fn pilfer(mut holds: Query<&mut Cargo>) {
    holds.iter_mut().for_each(|mut cargo| cargo.bypass_change_detection().tons -= 1);
}

fn pilfer_openly(mut holds: Query<&mut Cargo>) {
    holds.iter_mut().for_each(|mut cargo| cargo.tons -= 1);
}

/// Motion has marked these positions already, so a hash at the end of the tick sees this write.
fn nudge(mut movers: Query<&mut Position, With<Velocity>>) {
    movers.iter_mut().for_each(|mut position| position.bypass_change_detection().z += Fixed::ONE);
}

fn nudge_openly(mut movers: Query<&mut Position, With<Velocity>>) {
    movers.iter_mut().for_each(|mut position| position.z += Fixed::ONE);
}

/// Its `Local` matters on a single tick of a long run.
fn collect_late(mut harbour: ResMut<Harbour>, mut is_due: Local<bool>, clock: Res<Clock>) {
    if std::mem::replace(&mut is_due, clock.tick() == 2344) {
        harbour.dues += 1;
    }
}

fn collect_on_time(mut harbour: ResMut<Harbour>, clock: Res<Clock>) {
    if clock.tick() == 2345 {
        harbour.dues += 1;
    }
}

/// Leaves no trace of the position but in the archive.
fn keep_log(ships: ById<&Position>, mut archive: Archive) -> Result {
    let wests = Vec::from_iter(ships.iter().map(|(_, position)| position.x < Fixed::ZERO));
    Ok(archive.put("log", &wests)?)
}

fn keep_log_from_harbour(
    ships: ById<&Position>,
    harbour: Res<Harbour>,
    mut archive: Archive,
) -> Result {
    let wests = Vec::from_iter(ships.iter().map(|(_, position)| position.x < harbour.at.x));
    Ok(archive.put("log", &wests)?)
}

fn pay_by_distance(mut holds: Query<(&Position, &mut Cargo)>, harbour: Res<Harbour>) {
    for (position, mut cargo) in &mut holds {
        cargo.tons = (position.x.to_f64() - harbour.at.x.to_f64()) as i64;
    }
}

fn pay_by_exact_distance(mut holds: Query<(&Position, &mut Cargo)>, harbour: Res<Harbour>) {
    for (position, mut cargo) in &mut holds {
        cargo.tons = (position.x - harbour.at.x).to_f64() as i64;
    }
}

fn heave(mut holds: Query<&mut Cargo>, clock: Res<Clock>) {
    holds
        .iter_mut()
        .for_each(|mut cargo| cargo.tons = ((clock.tick() as f32).sin() * 1000.0) as i64);
}

fn decay(mut holds: Query<&mut Cargo>) {
    holds.iter_mut().for_each(|mut cargo| cargo.tons = (cargo.tons as f64).powf(1.1) as i64 % 9999);
}

/// glam brings its own trigonometry.
fn heave_exactly(mut holds: Query<&mut Cargo>, clock: Res<Clock>) {
    let exact = Angle::from_radians(Fixed::from_int(clock.tick() as i64)).sin();
    let portable = farwater::glam::Vec2::from_angle(clock.tick() as f32).y;
    holds
        .iter_mut()
        .for_each(|mut cargo| cargo.tons = ((exact.to_f32() + portable) * 1000.0) as i64);
}

#[derive(Clone, Serialize, Deserialize)]
struct Load {
    ship: Id,
}

fn load_then_weigh(In(load): In<Sent<Load>>, mut holds: ById<&mut Cargo>) -> Result<(), Refusal> {
    let mut cargo = holds.get_mut(load.ship)?;
    cargo.tons += 20;
    if cargo.tons > 100 { Err("too heavy".into()) } else { Ok(()) }
}

/// It marks the cargo as changed even when it refuses, which is no fault.
fn weigh_then_load(In(load): In<Sent<Load>>, mut holds: ById<&mut Cargo>) -> Result<(), Refusal> {
    let cargo = holds.get_mut(load.ship)?.into_inner();
    cargo.tons = Some(cargo.tons + 20).filter(|tons| *tons <= 100).ok_or("too heavy")?;
    Ok(())
}

fn load_all(holds: Query<&Id, With<Cargo>>, mut orders: ResMut<Orders>) {
    holds.iter().for_each(|&ship| orders.give(ship, Load { ship }));
}

/// Bevy's entity for the first ship.
#[derive(Resource, Default)]
struct Flagship(Option<Entity>);

fn find_flagship(world: &mut World) {
    world.resource_mut::<Flagship>().0 = world.resource::<Ids>().entity(Id::nth(1));
}

fn pay_flagship(flagship: Res<Flagship>, mut holds: Query<&mut Cargo>) {
    if let Some(mut cargo) = flagship.0.and_then(|entity| holds.get_mut(entity).ok()) {
        cargo.tons += 1;
    }
}

fn keep_flagship(game: &mut Game) -> &mut Game {
    game.cache::<Flagship>()
        .on_start(find_flagship)
        .on_restore(find_flagship)
        .system(Phase::Logic, pay_flagship)
}

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Ledger {
    #[serde(skip)]
    forgotten: u64,
    kept: u64,
}

fn carry_over(mut ledger: ResMut<Ledger>, mut harbour: ResMut<Harbour>) {
    ledger.forgotten += 1;
    harbour.dues += ledger.forgotten;
}

fn carry_over_openly(mut ledger: ResMut<Ledger>, mut harbour: ResMut<Harbour>) {
    ledger.kept += 1;
    harbour.dues += ledger.kept;
}

/// A place on the deck that its entity stands on.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Post(Position);

fn man_posts(mut crew: Query<(&mut Position, &Post)>) {
    crew.iter_mut().for_each(|(mut position, post)| *position = post.0);
}

fn post_crew(game: &mut Game) -> &mut Game {
    game.component::<Post>("post").system(Phase::Logic, man_posts)
}

pub(crate) fn register(game: &mut Game, fault: &str, is_mended: bool) {
    game.component::<Cargo>("cargo").resource::<Harbour>("harbour");
    let logic = Phase::Logic;
    match (fault, is_mended) {
        ("query order", false) => game.system(logic, ration),
        ("entity order", false) => game.system(logic, ration_by_entity),
        ("query order" | "entity order", true) => game.system(logic, ration_by_id),
        ("hash map", false) => game.system(logic, assign_berths::<HashMap<_, _>>),
        ("hash map", true) => game.system(logic, assign_berths::<BTreeMap<_, _>>),
        ("clock", false) => game.system(logic, stamp),
        ("clock", true) => game.system(logic, stamp_tick),
        ("local", false) => game.system(logic, count_visits),
        ("component", false) => game.system(logic, wear_out),
        ("component", true) => game.system(logic, wear_out).component::<Wear>("wear"),
        ("resource", false) => game.system(logic, turn_tide),
        ("resource" | "local", true) => game.system(logic, turn_tide).resource::<Tide>("tide"),
        ("changed", false) => game.system(logic, charge_for_turns),
        ("changed", true) => game.system(logic, charge_for_logged_turns),
        ("parallel sum", false) => game.system(logic, sound),
        ("parallel sum", true) => game.system(logic, sound_exactly),
        ("f32", false) => game.system(logic, drift),
        ("f32", true) => game.system(logic, drift_exactly),
        ("bypass", false) => game.system(logic, pilfer),
        ("bypass", true) => game.system(logic, pilfer_openly),
        ("near zero", false) => game.system(logic, pay_by_distance),
        ("near zero", true) => game.system(logic, pay_by_exact_distance),
        ("sine", false) => game.system(logic, heave),
        ("power", false) => game.system(logic, decay),
        ("sine" | "power", true) => game.system(logic, heave_exactly),
        ("refusal", false) => game.command("load", load_then_weigh).system(logic, load_all),
        ("refusal", true) => game.command("load", weigh_then_load).system(logic, load_all),
        ("stale cache", false) => keep_flagship(game),
        ("stale cache", true) => keep_flagship(game).on_arrival(|world, _| find_flagship(world)),
        ("skipped field", false) => game.resource::<Ledger>("ledger").system(logic, carry_over),
        ("skipped field", true) => {
            game.resource::<Ledger>("ledger").system(logic, carry_over_openly)
        }
        ("late bypass", false) => game.system(Phase::AfterMotion, nudge),
        ("late bypass", true) => game.system(Phase::AfterMotion, nudge_openly),
        ("rare local", false) => game.system(logic, collect_late),
        ("rare local", true) => game.system(logic, collect_on_time),
        ("archived place", false) => game.system(logic, keep_log),
        ("archived place", true) => game.system(logic, keep_log_from_harbour),
        ("local place", false) => post_crew(game),
        ("local place", true) => post_crew(game).component_frame::<Post>(MeasuredIn::Parent),
        _ => panic!("no game is named {fault}"),
    };
}
