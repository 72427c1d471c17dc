//! Telling whether a node belongs to a world.

use farwater::Error;
use farwater::replay::Scenario;
use farwater::sim::{Files, Simulation};
use farwater::stream::Areas;
use sha2::{Digest, Sha256};

/// Identifies the build and the scenario, which all nodes must share.
#[derive(Clone)]
pub(super) struct BuildFingerprint {
    pub(super) build: String,
    pub(super) scenario: String,
    /// A hash of the scenario's text, its overrides, the files that it reads before the first tick, and its
    /// areas' scenes.
    pub(super) digest: String,
}

impl BuildFingerprint {
    pub(super) fn of(scenario: &Scenario, simulation: &Simulation, build: &str) -> Self {
        let files = simulation.world().resource::<Files>();
        let mut hasher = Sha256::new();
        let mut add = |bytes: &[u8]| hasher.update(Sha256::digest(bytes));
        add(scenario.text().as_bytes());
        for assignment in scenario.overrides() {
            add(assignment.as_bytes());
        }
        let areas = simulation.world().resource::<Areas>().iter();
        // Reading a scene adds it to the paths that are hashed below.
        for scene in areas.flat_map(|area| &area.scene) {
            _ = files.read_confined(scene, Files::MAX_BYTES);
        }
        let mut paths = files.paths();
        paths.sort_unstable();
        for path in &paths {
            if let Ok(bytes) = files.read(path, Files::MAX_BYTES) {
                add(&bytes);
            }
        }
        let digest =
            String::from_iter(hasher.finalize()[..8].iter().map(|byte| format!("{byte:02x}")));
        Self { build: build.to_owned(), scenario: scenario.file().to_owned(), digest }
    }

    /// What the `edition` columns hold for the world's `revision`.
    pub(super) fn edition(&self, revision: i64) -> String {
        match revision {
            0 => format!("{} {}", self.build, self.digest),
            _ => format!("{} {} {revision}", self.build, self.digest),
        }
    }

    pub(super) fn check_is(&self, worlds: &Self) -> Result<(), Error> {
        let scenario =
            |fingerprint: &Self| format!("{} ({})", fingerprint.scenario, fingerprint.digest);
        let (what, own, other) = match (self.build == worlds.build, self.digest == worlds.digest) {
            (true, true) => return Ok(()),
            (false, _) => ("build", self.build.clone(), worlds.build.clone()),
            (_, false) => ("scenario", scenario(self), scenario(worlds)),
        };
        Err(Error::input(format_args!(
            "this node's {what} is {own}, and the world's is {other}; `cluster upgrade` changes the world's"
        )))
    }
}
