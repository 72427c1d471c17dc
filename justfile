set positional-arguments

# Run a scenario or a track file
run file="scenarios/voyage.toml" *flags:
    cargo run --release -- run "$@"

# Run the tests
test:
    cargo test --features physics

# Run the tests that take minutes
slow:
    cargo test --features physics --test engine --test harness --test physics -- --ignored

# Test Skirmish, in a build without terrain or sailing and then with its planet
skirmish:
    cargo test -p skirmish
    cargo test -p skirmish --test crowd
    cargo test -p skirmish --features planet --test planet

# Test the Bevy plugin, without a renderer
plugin:
    cargo test --manifest-path bevy/Cargo.toml --features client

# Play Skirmish alone, or as in `just play host`, `just play join URL` and `just play watch FILE`
play *arguments:
    cargo run --release --ignore-rust-version --manifest-path bevy/Cargo.toml -p skirmish-play -- "$@"

# Draw Skirmish at zero and at 1e24, and check the pictures
screenshots folder="target/screenshots":
    cargo run --ignore-rust-version --manifest-path bevy/Cargo.toml -p skirmish-play --example screenshots -- "$1"

# Compare routes and lines of sight with those of rsmod-pathfinder
peers:
    cargo test --manifest-path benches/rsmod/Cargo.toml

# Check formatting, lints and documentation links
lint:
    cargo fmt --all --check
    cargo clippy --locked --workspace --all-targets --test cluster --test crowd --all-features -- -D warnings
    cargo clippy --locked -p skirmish -- -D warnings
    cargo fmt --all --check --manifest-path benches/Cargo.toml
    cargo clippy --locked --manifest-path benches/Cargo.toml --workspace --all-targets --all-features -- -D warnings
    cargo fmt --all --check --manifest-path bevy/Cargo.toml
    cargo clippy --locked --ignore-rust-version --manifest-path bevy/Cargo.toml --workspace --all-targets -- -D warnings
    tools/boundaries
    tools/api --check

# Cross twenty areas of 100 MiB on a live server
traveller:
    cargo build --release
    python3 benches/traveller.py target/release/farwater

# Count the late ticks and the bytes of Skirmish's server under bots, as in `just crowd 60:200`
crowd *trials:
    cargo build --release -p skirmish
    python3 benches/crowd.py target/release/skirmish "$@"

# Measure what `why`, `profile`, the viewer and Tracy cost, or only those named
observing *names:
    cargo build --release -p farwater-harness -p skirmish --features tracy --bin farwater --example faulty
    python3 benches/observing.py target/release "$@"

# Compare with the peers, or only in the comparisons named
bench *names:
    cargo run --release --manifest-path benches/Cargo.toml -- "$@"

# Compare every scenario's hashes across builds and architectures
cross *builds:
    tools/cross/compare "$@"

# Kill a process that writes a store at random moments, and check what it leaves
kills count="200":
    FARWATER_KILLS="$1" cargo test -p farwater-harness --test harness a_killed_writer

# Step through changed snapshots (needs cargo-insta)
review:
    cargo insta test --review

# Build with Tracy, profile a scenario or a recording, and write NAME.tracy
profile file *flags:
    tools/capture "$@"

# Lint the viewer, and drive its pages in Chromium and Firefox
viewer:
    cargo build
    cd harness/viewer && npm install && npm run lint && npm test

# Serve a scenario from three nodes and a throwaway PostgreSQL, all on loopback
cluster file="scenarios/players-straits.toml" *flags:
    cargo build --release
    tools/cluster target/release/farwater "$@"

# Measure three area servers: pause, commits, start and skirmish, or only those named. It needs `websockets`.
areas *names:
    cargo build --release
    cargo build --release -p skirmish
    python3 benches/cluster.py target/release/farwater target/release/skirmish "$@"

# Kill, freeze and cut off nodes and their database, and check that nothing is lost or doubled
faults rounds="20" seed="1":
    FARWATER_FAULT_ROUNDS="$1" FARWATER_FAULT_SEED="$2" cargo test --test cluster faults -- --nocapture

# Fuzz the parsers, or only those named
fuzz seconds="600" *parsers:
    tools/fuzz/run "$@"

# Write the listing of the public interface again
api:
    tools/api

# Install from git, build the packages and each feature, and follow the tutorial, outside the checkout
release:
    tools/release
