//! Tests of values in every format.

mod binary;
mod columns;
mod compare;
mod mend;
mod text;
mod typed;

use std::fmt::Debug;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use serde::de::DeserializeOwned;

use super::Value;

#[track_caller]
fn value(text: &str) -> Value {
    text.parse().unwrap()
}

#[track_caller]
pub(super) fn read<T: DeserializeOwned>(text: &str) -> T {
    value(text).decode().unwrap()
}

#[track_caller]
pub(super) fn refusal<T: DeserializeOwned + Debug>(text: &str) -> String {
    value(text).decode::<T>().unwrap_err().to_string()
}

/// A number inside `depth` lists.
fn nested(depth: usize) -> Value {
    (0..depth).fold(Value::Int(0), |inner, _| Value::List(vec![inner]))
}

fn any_text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..6).prop_map(String::from_iter)
}

/// The leaves that TOML keeps as they are.
fn any_toml_leaf() -> impl Strategy<Value = Value> {
    prop_oneof![
        any::<bool>().prop_map(Value::Bool),
        crate::math::tests::any_bits().prop_map(Value::Int),
        "-?[1-9][0-9]{0,40}\\.[0-9]{1,40}(e-?[1-9]{1,3})?".prop_map(Value::Decimal),
        any_text().prop_map(Value::Text),
    ]
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        4 => any_toml_leaf(),
        1 => Just(Value::Null),
        1 => any::<f32>().prop_map(Value::F32),
        1 => any::<f64>().prop_map(Value::F64),
        1 => any::<u128>().prop_map(Value::Id),
        1 => any_text().prop_map(Value::Decimal),
        1 => vec(any::<u8>(), 0..200).prop_map(Value::Bytes),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::List),
            vec(inner.clone(), 0..4).prop_map(Value::Position),
            btree_map(any_text(), inner.clone(), 0..4).prop_map(Value::table),
            vec((inner.clone(), inner), 0..4).prop_map(Value::Map),
        ]
    })
}
