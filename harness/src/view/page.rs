//! The page's markup, style, script and data as one file.

use std::io::BufWriter;

use base64::Engine;
use farwater::Error;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

const MARKUP: &str = include_str!("../../viewer/src/page.html");
const STYLE: &str = include_str!("../../viewer/src/page.css");
/// The page's scripts, each after the modules that it imports.
const MODULES: [&str; 21] = [
    include_str!("../../viewer/src/dom.js"),
    include_str!("../../viewer/src/numbers.js"),
    include_str!("../../viewer/src/geometry.js"),
    include_str!("../../viewer/src/data.js"),
    include_str!("../../viewer/src/camera.js"),
    include_str!("../../viewer/src/projection.js"),
    include_str!("../../viewer/src/state.js"),
    include_str!("../../viewer/src/fit.js"),
    include_str!("../../viewer/src/link.js"),
    include_str!("../../viewer/src/pictures.js"),
    include_str!("../../viewer/src/voxels.js"),
    include_str!("../../viewer/src/ground.js"),
    include_str!("../../viewer/src/shapes.js"),
    include_str!("../../viewer/src/map.js"),
    include_str!("../../viewer/src/timeline.js"),
    include_str!("../../viewer/src/inspector.js"),
    include_str!("../../viewer/src/plots.js"),
    include_str!("../../viewer/src/entities.js"),
    include_str!("../../viewer/src/events.js"),
    include_str!("../../viewer/src/live.js"),
    include_str!("../../viewer/src/main.js"),
];

/// The page with `data` embedded. Users' text is only ever in the data, which is Base64, so none of it can be
/// taken for markup.
pub(super) fn write(data: &impl Serialize) -> Result<String, Error> {
    let mut packer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
    serde_json::to_writer(&mut packer, data).map_err(Error::failure)?;
    let packed = packer.into_inner().map_err(Error::failure)?.finish().map_err(Error::failure)?;
    Ok(assemble(MARKUP, &base64::prelude::BASE64_STANDARD.encode(packed)))
}

/// The live page, which embeds no data and may ask its own server for frames.
#[cfg(feature = "server")]
pub(super) fn live() -> String {
    assemble(
        &MARKUP.replacen("default-src 'none';", "default-src 'none'; connect-src 'self';", 1),
        "",
    )
}

fn assemble(markup: &str, data: &str) -> String {
    // Joined, the modules share one scope and need no imports.
    let lines = MODULES
        .iter()
        .flat_map(|module| module.lines())
        .filter(|line| !line.starts_with("import "));
    let script =
        Vec::from_iter(lines.map(|line| line.strip_prefix("export ").unwrap_or(line))).join("\n");
    let markup = markup.replacen("/* style */", STYLE, 1).replacen("/* script */", &script, 1);
    markup.replacen("/* data */", data, 1)
}
