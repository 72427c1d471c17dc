//! The `farwater` command: the harness with the engine's own features as the game.

fn main() -> std::process::ExitCode {
    farwater_harness::main(|game| {
        game.add(farwater::standard).add(farwater::kit);
        #[cfg(feature = "physics")]
        game.add(farwater::physics::show_to_clients);
    })
}
