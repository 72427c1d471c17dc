//! `schema` and `completions`: what editors and shells offer.

use clap::CommandFactory;
use farwater::sim::Kind;
use farwater::tooling::registered;
use serde_json::{Map, Value, json};

use super::{Context, Exit};
use crate::check::Check;
use crate::cli::Cli;

/// The keys of a table, each with its JSON Schema.
type Keys = Map<String, Value>;

fn table(own: Value, registered: Keys) -> Value {
    let Value::Object(mut keys) = own else { return own };
    keys.extend(registered);
    json!({"type": "object", "properties": keys, "additionalProperties": false})
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

/// Keeps only a schema's field names, as an expectation may have a range in place of any number, and `false`
/// for a component.
fn as_pattern(schema: &Value) -> Value {
    let fields = schema["properties"].as_object().into_iter().flatten();
    json!({"properties": Keys::from_iter(fields.map(|(name, field)| (name.clone(), as_pattern(field))))})
}

pub(super) fn schema(context: &mut Context) -> Exit {
    let all = registered(&context.factory.builder());
    let of = |kinds: &[Kind]| {
        let wanted = all.iter().filter(|(kind, ..)| kinds.contains(kind));
        Keys::from_iter(wanted.map(|(_, name, schema)| ((*name).to_owned(), schema.clone())))
    };
    let one_of = |kinds: &[Kind]| json!({"enum": Vec::from_iter(of(kinds).keys())});
    let text = json!({"type": "string"});
    let count = json!({"type": ["integer", "string"], "minimum": 0});
    let spawn = json!({"$ref": "#/definitions/spawn"});

    let mut commands = of(&[Kind::Command]);
    commands.insert("spawn".to_owned(), spawn.clone());
    commands.insert(
        "set".to_owned(),
        table(json!({"entity": text}), of(&[Kind::Component, Kind::Resource])),
    );
    let mut expected =
        of(&[Kind::Component, Kind::Resource, Kind::Reading, Kind::WorldReading, Kind::Probe]);
    expected.values_mut().for_each(|schema| *schema = as_pattern(schema));
    let own = json!({
        "tick": count, "always": {"type": "boolean"}, "entity": text, "exists": {"type": "boolean"}, "within": {},
        "event": one_of(&[Kind::Event]), "where": {"type": "object"}, "ticks": list(count.clone()), "count": {},
    });
    let mut expect = table(own, expected);
    // The other keys beside a probe are fields of its answer.
    expect["additionalProperties"] = true.into();
    let checks = Vec::from_iter(
        <Check as clap::ValueEnum>::value_variants().iter().map(|check| check.name()),
    );
    let parts = one_of(&[Kind::Component, Kind::Resource, Kind::WorldReading]);
    let snapshot = json!({"parts": list(parts), "events": list(one_of(&[Kind::Event])), "messages": list(text.clone())});
    let predict = json!({"player": text, "latency": text, "jitter": text, "seed": count, "at_most": {"type": "number"}});
    let own = json!({
        "format": count,
        "ticks": count,
        "world": table(json!({"seed": {"type": ["integer", "string"]}, "tick": text}), Keys::new()),
        "save": text,
        "files": {"type": "object", "additionalProperties": text},
        "data": {"type": "object", "propertyNames": one_of(&[Kind::Data]), "additionalProperties": text},
        "resources": table(json!({}), of(&[Kind::Resource])),
        "spawn": list(spawn),
        "at": list(table(json!({"tick": count, "from": text, "file": text}), commands)),
        "expect": list(expect),
        "snapshot": table(snapshot, Keys::new()),
        "check": table(json!({"skip": list(json!({"enum": checks})), "predict": table(predict, Keys::new())}), Keys::new()),
    });
    let mut schema = table(own, of(&[Kind::Section]));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "A Farwater scenario".into();
    schema["definitions"] =
        json!({"spawn": table(json!({"count": count}), of(&[Kind::Component, Kind::SpawnKey]))});
    context.console.result(format!("{schema:#}"), schema);
    Exit::Success
}

/// Prints the completion script for this program's file name, which is the game's name.
pub(super) fn completions(shell: clap_complete::Shell, context: &mut Context) -> Exit {
    let program = std::env::current_exe().unwrap_or_default();
    let name = program.file_stem().and_then(|stem| stem.to_str()).unwrap_or("farwater");
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), name, &mut script);
    let script = String::from_utf8_lossy(&script);
    context.console.result(script.trim_end(), json!({"type": "completions", "script": script}));
    Exit::Success
}
