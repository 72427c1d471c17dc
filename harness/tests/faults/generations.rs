//! One game through five versions. The last reads all that each earlier one stored.

use farwater::Error;
use farwater::format::Value;
use farwater::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Folder, assert_has};

/// Defines one version's types, and its rules: a command adds to the cargo, and a ton of that
/// spoils now and then.
macro_rules! version {
    ($name:ident, [$cargo:literal, $load:literal], $ton:literal, [$($weight:tt)*], $interval:ident, $($types:item)*) => {
        mod $name {
            use super::*;

            $(
                #[derive(Clone, Default, Serialize, Deserialize)]
                $types
            )*

            pub(super) fn register(game: &mut Game) {
                game.component::<Cargo>($cargo).data::<Rules>("rules", "rules.toml");
                game.command($load, |In(load): In<Sent<Load>>, mut all: ById<&mut Cargo>| {
                    all.get_mut(load.ship)?.$($weight)* += load.$($weight)*;
                    Ok(())
                });
                game.system(Phase::Logic, |mut all: Query<&mut Cargo>, rules: Res<Rules>, clock: Res<Clock>| {
                    for mut cargo in all.iter_mut().filter(|_| clock.tick().is_multiple_of(rules.$interval)) {
                        cargo.$($weight)* -= $ton;
                    }
                });
            }
        }
    };
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Lamp;

version! { first, ["cargo", "load"], 1, [tons], spoils_every,
    #[derive(Component)] struct Cargo { tons: u32, wet: bool, crates: Vec<Crate> }
    struct Crate { kind: String }
    struct Load { ship: Id, tons: u32, note: String }
    #[derive(Resource)] struct Rules { spoils_every: u64 }
}

version! { added, ["cargo", "load"], 1, [tons], spoils_every,
    #[derive(Component)] struct Cargo { tons: u32, wet: bool, crates: Vec<Crate>, iced: bool }
    struct Crate { kind: String, count: u8 }
    struct Load { ship: Id, tons: u32, note: String, price: u32 }
    #[derive(Resource)] struct Rules { spoils_every: u64 }
}

version! { nested, ["cargo", "load"], 1, [weight.tons], spoils_every,
    #[derive(Component)]
    pub(super) struct Cargo { weight: Weight, wet: bool, crates: Vec<Crate>, iced: bool }
    struct Weight { tons: u32 }
    struct Crate { kind: String, count: u8 }
    pub(super) struct Load { ship: Id, weight: Weight, note: String, price: u32 }
    #[derive(Resource)] struct Rules { spoils_every: u64 }
}

version! { renamed, ["freight", "stow"], 1, [weight.amount], interval,
    #[derive(Component)]
    pub(super) struct Cargo { weight: Weight, wet: bool, crates: Vec<Crate>, iced: bool }
    struct Weight { amount: u32 }
    struct Crate { sort: String, count: u8 }
    pub(super) struct Load { ship: Id, weight: Weight, note: String, price: u32 }
    #[derive(Resource)] pub(super) struct Rules { interval: u64 }
}

version! { retyped, ["freight", "stow"], 1000, [weight.amount], interval,
    #[derive(Component)] pub(super) struct Cargo { weight: Weight, crates: Vec<Crate>, iced: bool }
    struct Weight { amount: i64 }
    struct Crate { sort: String, count: u8 }
    pub(super) struct Load { ship: Id, weight: Weight, price: u32 }
    #[derive(Resource)] pub(super) struct Rules { interval: u64 }
}

/// For the cargo and for the command alike.
fn migrate(from: u32, old: Value) -> Result<Value, Error> {
    let to_kilos = |tons: Value| Ok(Value::from(tons.decode::<u64>()? * 1000));
    match from {
        1 => Ok(old.renamed("tons", "weight.tons")),
        2 => Ok(old.renamed("weight.tons", "amount").renamed("crates.kind", "sort")),
        _ => old.without("wet").without("note").converted("weight.amount", to_kilos),
    }
}

fn migrate_rules(_: u32, old: Value) -> Result<Value, Error> {
    Ok(old.renamed("spoils_every", "interval"))
}

pub(crate) fn register(game: &mut Game, version: &str) {
    match version {
        "1" => game.add(first::register),
        "2" => game.add(added::register),
        "3" => game
            .add(nested::register)
            .version::<nested::Cargo>(2, migrate)
            .version::<nested::Load>(2, migrate),
        "4" => {
            game.add(renamed::register).version::<renamed::Rules>(2, migrate_rules);
            game.version::<renamed::Cargo>(3, migrate).version::<renamed::Load>(3, migrate)
        }
        _ => {
            game.add(retyped::register).version::<retyped::Rules>(2, migrate_rules);
            game.version::<retyped::Cargo>(4, migrate).version::<retyped::Load>(4, migrate)
        }
    };
    if version >= "4" {
        game.renamed("cargo", "freight").renamed("load", "stow");
    }
    if version == "5" {
        game.removed("lamp")
    } else {
        game.component::<Lamp>("lamp")
    };
}

/// The scenario, its scene and its rules, as a user of that version writes them.
fn files(version: usize) -> Folder {
    let weight = |tons: u32| match version {
        1 | 2 => format!("tons = {tons}"),
        3 => format!("weight.tons = {tons}"),
        4 => format!("weight.amount = {tons}"),
        _ => format!("weight.amount = {tons}000"),
    };
    let since = |first: usize, new, old| if version >= first { new } else { old };
    let cargo = since(4, "freight", "cargo");
    let load = since(4, "stow", "load");
    let crates = format!(
        "crates = [{{ {} = 'rum'{} }}]",
        since(4, "sort", "kind"),
        since(2, ", count = 0", "")
    );
    let lamp = since(5, "", ", lamp = true");
    let note = since(5, "", ", note = 'n'");
    let price = since(2, ", price = 0", "");
    let scenario = format!(
        "ticks = 40
        players.player = {{ {cargo} = {{ {} }}{lamp} }}
        area = [{{ name = 'quay', scene = 'quay.toml', always_loaded = true }}]
        spawn = [{{ name = 'ship', {cargo} = {{ {}, {crates} }}{lamp} }}]
        at = [
            {{ tick = 1, join.player = 'ada' }},
            {{ tick = 5, {load} = {{ ship = 'ship', {}{note}{price} }} }},
            {{ tick = 15, leave.player = '@ada' }},
            {{ tick = 25, set = {{ entity = 'ship', {cargo} = {{ {} }} }} }},
            {{ tick = 26, {load} = {{ ship = 'ship', {}{note}{price} }} }},
            {{ tick = 35, join.player = 'ada' }},
        ]",
        weight(7),
        weight(100),
        weight(20),
        weight(50),
        weight(3),
    );
    let scene = format!("spawn = [{{ name = 'crane', {cargo} = {{ {} }}{lamp} }}]", weight(30));
    let rules = format!("{} = 10", since(4, "interval", "spoils_every"));
    Folder::with(&[("a.toml", &scenario), ("quay.toml", &scene), ("rules.toml", &rules)])
}

/// The ship is set to 50 tons, gains 3 and loses 2. The crane loses 4. Ada is in for two losses.
const LAST: [&str; 3] = [
    "freight = { weight = { amount = 51000 }, crates = [{ sort = \"rum\", count = 0 }], iced = false }",
    "freight = { weight = { amount = 26000 }, crates = [], iced = false }",
    "freight = { weight = { amount = 5000 }, crates = [], iced = false }",
];

fn hash_in(output: &str) -> &str {
    output.lines().find(|line| line.starts_with("hash ")).unwrap()
}

pub(crate) fn the_fifth_version_of_a_game_reads_what_each_earlier_one_stored() {
    let native = files(5).run("version 5", "inspect a.toml", 0);
    assert_has(&native, &LAST);
    let hash = hash_in(&native);
    for version in 1..=5 {
        let then = files(version);
        let now = files(5);
        let game = format!("version {version}");
        then.run(&game, "run a.toml --record a.rec", 0);
        then.run(&game, "run a.toml --ticks 20 --save a.save --store a.db", 0);
        for name in ["a.rec", "a.save", "a.db"] {
            std::fs::copy(then.0.path().join(name), now.0.path().join(name)).unwrap();
        }
        let run = |arguments: &str| now.run("version 5", arguments, 0);
        // The commands up to the save's tick would be refused as too early.
        let later =
            "--set at.0.tick=21 --set at.0.join.player=bob --set at.1.tick=22 --set at.2.tick=23";
        let later = format!("{later} --set at.2.leave.player=@bob");
        assert_has(&run(&format!("inspect a.toml --set save=a.save {later}")), &LAST);
        assert_has(&run("run a.toml --store a.db"), &["the store is at tick 20", hash]);

        // A recording needs none of the files beside it.
        ["a.toml", "quay.toml", "rules.toml"]
            .iter()
            .for_each(|name| std::fs::write(now.0.path().join(name), "?").unwrap());
        assert_has(&run("inspect a.rec"), &LAST);
        assert_has(&run("inspect a.rec --tick 12 --entity ship"), &["amount = 119000"]);
        assert_has(&run("replay a.rec --rerun"), &[hash]);
        assert_has(&run("replay a.rec --from 16"), &[hash]);
        for from in [0, 18] {
            assert_has(
                &run(&format!("extract a.rec --from {from} -o part.toml")),
                &[&format!("state of tick {from},")],
            );
            assert_has(&run("run part.toml"), &[hash]);
        }
        assert!(!now.read("part.toml").contains("cargo"));
        run("check a.rec --only repeat,resume");
    }
    let old = files(1);
    files(5).run(
        "version 5",
        &format!("run a.toml --record {}", old.0.path().join("new.rec").display()),
        0,
    );
    assert_has(
        &old.run("version 1", "replay new.rec", 2),
        &[
            "new.rec: this game cannot read the recorded copy of rules.toml: it was written as version 2",
        ],
    );
}

pub(crate) fn an_expectation_may_use_an_alias() {
    let scenario = "ticks = 1\nspawn = [{ name = 'a', cargo.tons = 4 }]
        expect = [{ entity = 'a', cargo.tons = 4 }, { entity = 'a', cargo.tons.at_least = 5 }]";
    let output = Folder::with(&[("a.toml", scenario)]).run("aliased", "run a.toml", 1);
    assert_has(&output, &["a.toml:3:", "found 4", "1 passed, 1 failed"]);
}

pub(crate) fn register_aliased(game: &mut Game) {
    #[derive(Component, Clone, Default, Serialize, Deserialize)]
    struct Cargo {
        #[serde(alias = "tons")]
        load: u32,
    }
    game.component::<Cargo>("cargo");
}
