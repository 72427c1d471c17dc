//! Criterion benchmarks of the engine alone: `cargo bench -p farwater-benches`.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use farwater::prelude::*;
use farwater::replay::{Playback, Scenario};
use farwater::space::Transforms;
use farwater::terrain::Noise;

const CROWD: u64 = 100_000;

fn start(scenario: &str) -> Playback {
    let scenario = Scenario::parse("bench", format!("ticks = 1\n{scenario}")).unwrap();
    scenario.start(Simulation::builder(farwater::standard)).unwrap()
}

fn crowd(criterion: &mut Criterion) {
    let mut playback =
        start(&format!("[[spawn]]\ncount = {CROWD}\nscatter = {{ radius = 5000, speed = 30 }}"));
    let simulation = playback.simulation_mut();
    let mut group = criterion.benchmark_group("crowd");
    group.throughput(Throughput::Elements(CROWD));
    group.bench_function("step", |b| b.iter(|| simulation.step().unwrap()));
    group.bench_function("step and hash", |b| {
        b.iter(|| simulation.step().map(|()| simulation.hash()).unwrap());
    });
    let mut transforms = Transforms::default();
    group.bench_function("transforms", |b| {
        b.iter(|| transforms.update(simulation.world(), LocalFrame::default()));
    });
    group.bench_function("checkpoint", |b| b.iter(|| simulation.checkpoint().unwrap()));
    let checkpoint = simulation.checkpoint().unwrap();
    group.bench_function("restore", |b| b.iter(|| simulation.restore(&checkpoint).unwrap()));
    group.finish();
}

fn ticks(criterion: &mut Criterion) {
    let scenarios = [
        ("empty", ""),
        ("1000 vessels", "[[spawn]]\ncount = 1000\nvessel = { speed = 4, angle = 100 }"),
        (
            "1000 observers",
            "[chunks]\n[[spawn]]\ncount = 1000\nobserver = {}\norigin = {}\n\
             scatter = { radius = 1000000, speed = 30, flat = true }",
        ),
    ];
    for (name, scenario) in scenarios {
        let mut playback = start(scenario);
        criterion.bench_function(&format!("tick/{name}"), |b| b.iter(|| playback.step().unwrap()));
    }
}

fn noise(criterion: &mut Criterion) {
    let noise = Noise::new(1, 64, 4).unwrap();
    let mut samples = vec![0; 32 * 32];
    criterion.bench_function("noise/one chunk of tiles", |b| {
        b.iter(|| noise.fill2(black_box([1 << 60, -5]), 32, &mut samples));
    });
}

criterion_group!(benches, crowd, ticks, noise);
criterion_main!(benches);
