//! New fields, aliases, and the changes that migrations make.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::num::NonZero;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::value;
use crate::Error;
use crate::format::Value;
use crate::format::decode::only_ids;
use crate::format::mend::{Missing, decode};
use crate::math::{Angle, Fixed, Position, Rotation, Vector, Velocity};
use crate::sim::Id;

fn stored<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    decode(&value(text), None, Missing::Fill, &only_ids)
}

#[derive(Debug, Default, PartialEq, Deserialize)]
enum Grade {
    #[default]
    Plain,
    Fine,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
struct Seal {
    by: Id,
    marks: [u8; 2],
}

#[derive(Debug, Default, PartialEq, Deserialize)]
struct Crate {
    tons: u32,
    price: Fixed,
    is_wet: bool,
    label: String,
    letter: char,
    owner: Option<Id>,
    grade: Grade,
    seal: Seal,
    pair: (f32, String),
    stops: Vec<u8>,
    counts: BTreeMap<String, u8>,
    pose: (Position, Vector, Velocity, Rotation, Angle),
}

#[test]
fn a_new_field_of_any_type_gets_what_a_derived_default_gives() {
    let crates: Vec<Crate> = stored("[{ tons = 1 }, { tons = 2, grade = 'Fine' }]").unwrap();
    let fine = Crate { tons: 2, grade: Grade::Fine, ..Crate::default() };
    assert_eq!(crates, [Crate { tons: 1, ..Crate::default() }, fine]);
}

fn seven() -> u8 {
    7
}

#[derive(Debug, PartialEq, Deserialize)]
enum Job {
    Haul {
        tons: u8,
        trips: u8,
    },
    Guard {
        #[serde(default = "seven")]
        hours: u8,
    },
    Then(Box<Job>, Box<Job>),
}

#[test]
fn a_new_field_in_a_variant_or_a_map_gets_it_too_and_serdes_own_default_comes_first() {
    let jobs: BTreeMap<u8, Job> =
        stored("{ 1.Haul.tons = 3, 2.Then = [{ Guard = {} }, { Haul.tons = 4 }] }").unwrap();
    let then = Job::Then(Job::Guard { hours: 7 }.into(), Job::Haul { tons: 4, trips: 0 }.into());
    assert_eq!(jobs, BTreeMap::from([(1, Job::Haul { tons: 3, trips: 0 }), (2, then)]));
}

#[test]
fn so_does_one_that_serde_buffers() {
    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(tag = "kind")]
    enum Tool {
        Saw { teeth: u8, is_sharp: bool, maker: String },
    }
    let tools: Vec<Tool> = stored("[{ kind = 'Saw' }]").unwrap();
    assert_eq!(tools, [Tool::Saw { teeth: 0, is_sharp: false, maker: String::new() }]);
}

#[test]
fn a_long_list_takes_as_many_reads_as_a_short_one() {
    let reads = |length: usize| {
        let list = Value::List(vec![value("{ tons = 1 }"); length]);
        let mut count = 0;
        let mut read = |list: &Value| {
            count += 1;
            list.decode::<Vec<Crate>>().map(drop)
        };
        crate::format::mend::mend(&mut std::borrow::Cow::Owned(list), Missing::Fill, &mut read)
            .unwrap();
        count
    };
    assert_eq!(reads(500), reads(1));
}

#[test]
fn a_new_field_without_a_zero_is_refused_with_what_to_write() {
    #[derive(Debug, Deserialize)]
    #[expect(dead_code)]
    struct Sail {
        reefs: NonZero<u8>,
    }
    #[derive(Debug, Deserialize)]
    #[expect(dead_code)]
    enum Endless {
        More(Box<Endless>),
    }
    #[derive(Debug, Deserialize)]
    #[expect(dead_code)]
    struct Rope {
        rest: Endless,
    }
    let error = stored::<Vec<Sail>>("[{}]").unwrap_err().to_string();
    assert!(
        error.starts_with("[0]: `reefs` is missing; give the new field a `#[serde(default)]`"),
        "{error}"
    );
    assert!(stored::<Rope>("{}").unwrap_err().message().starts_with("`rest` is missing; give"));
}

#[test]
fn what_a_person_leaves_out_of_a_list_is_still_an_error() {
    let error = decode::<Vec<Job>>(&value("[{ Haul.tons = 1 }]"), None, Missing::Refuse, &only_ids);
    assert_eq!(error.unwrap_err().to_string(), "[0].Haul: `trips` is missing");
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Engine {
    #[serde(alias = "hp")]
    power: u8,
    heat: u8,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Hull {
    #[serde(alias = "motor")]
    engine: Engine,
    #[serde(alias = "a", alias = "z")]
    plates: u8,
}

#[test]
fn an_alias_replaces_its_field_in_the_default_at_any_depth() {
    let base = Value::of(&Hull { engine: Engine { power: 1, heat: 2 }, plates: 3 }).unwrap();
    let read = |text| decode::<Hull>(&value(text), Some(&base), Missing::Refuse, &only_ids);
    assert_eq!(
        read("{ motor.hp = 9, z = 8 }"),
        Ok(Hull { engine: Engine { power: 9, heat: 2 }, plates: 8 })
    );
    for twice in ["{ a = 1, z = 2 }", "{ plates = 1, a = 2 }"] {
        assert_eq!(read(twice).unwrap_err().to_string(), "`plates` is given twice");
    }
}

#[test]
fn a_path_goes_through_lists_maps_and_variants() {
    let old = || value("{ tons = 1, bays = [{ Full = { wet = true, n = 2 } }, 'Empty'] }");
    let without = old().without("bays.Full.wet").without("tons").without("never.there");
    assert_eq!(without, value("{ bays = [{ Full = { n = 2 } }, 'Empty'] }"));
    let renamed = old().renamed("bays.Full.n", "count").renamed("tons", "load.tons");
    assert_eq!(
        renamed,
        value("{ bays = [{ Full = { wet = true, count = 2 } }, 'Empty'], load.tons = 1 }")
    );
    let double = |n: Value| Ok(Value::from(n.decode::<u64>()? * 2));
    assert_eq!(
        old().converted("bays.Full.n", double).unwrap().to_string().matches("n = 4").count(),
        1
    );
    assert!(
        old()
            .converted("bays.Full.wet", double)
            .unwrap_err()
            .to_string()
            .starts_with("bays.Full.wet: ")
    );

    let map = Value::Map(vec![(7.into(), value("{ a = 1, b = 2 }"))]);
    assert_eq!(map.without("a"), Value::Map(vec![(7.into(), value("{ b = 2 }"))]));
}
