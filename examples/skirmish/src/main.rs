//! Skirmish's command line.

fn main() -> std::process::ExitCode {
    farwater_harness::main(skirmish::game)
}
