//! The identifier that tells one build of a game from another.

use crate::console::Console;
use crate::input::Recording;

/// The version, the platform and a digest of this program.
pub(crate) fn build_id() -> &'static str {
    static ID: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let program = std::env::current_exe().and_then(std::fs::read).unwrap_or_default();
        let version = env!("CARGO_PKG_VERSION");
        let digest = xxhash_rust::xxh3::xxh3_64(&program);
        let arch = std::env::consts::ARCH;
        let os = std::env::consts::OS;
        format!("farwater {version} {arch}-{os} {digest:016x}")
    });
    &ID
}

/// The build that made a recording, for messages. A program that records through the engine may give none.
pub(crate) fn build_of(recording: &Recording) -> &str {
    match recording.build() {
        "" => "an unnamed one",
        name => name,
    }
}

/// Prints a note if another build made the recording, and returns whether one did.
pub(crate) fn note_other_build(recording: &Recording, console: &mut Console) -> bool {
    let then = build_of(recording);
    let now = build_id();
    if then != now {
        console.note(format_args!("it was recorded by another build: {then}; this is {now}"));
    }
    then != now
}
