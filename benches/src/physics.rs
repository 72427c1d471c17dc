//! The comparisons with bare Rapier, which are in the package beside this one.

use std::process::{Command, Stdio};

use crate::Comparison;

fn run(name: &str) -> Result<Comparison, String> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/physics/Cargo.toml");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "run",
        "--quiet",
        "--release",
        "--locked",
        "--manifest-path",
        manifest,
        "--",
        name,
    ]);
    let output = cargo.stderr(Stdio::inherit()).output().map_err(|error| error.to_string())?;
    let line = String::from_utf8_lossy(&output.stdout);
    let (ratio, detail) = line.trim().split_once(' ').ok_or("it has printed no result")?;
    Ok(Comparison {
        ratio: ratio.parse().map_err(|_| line.to_string())?,
        detail: detail.to_owned(),
    })
}

pub(crate) fn compare_piles() -> Result<Comparison, String> {
    run("physics")
}

pub(crate) fn compare_sparse() -> Result<Comparison, String> {
    run("physics-sparse")
}
