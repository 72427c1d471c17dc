//! The engine inside a host's own loop: no harness, no threads, no files.
//!
//! ```text
//! cargo run --example embedded
//! ```

use farwater::Error;
use farwater::prelude::*;
use farwater::space::{Transforms, Up, on_rebase};

fn main() -> Result<(), Error> {
    let mut simulation = Simulation::builder(farwater::standard)
        .seed("embedded")
        .populate(|setup| {
            let harbour = Position::new(1_000_000_000_000_i64, 0, 0);
            setup.spawn((
                Name::new("ship"),
                harbour,
                Vessel::new(Heading::NORTH),
                Origin::new(100),
            ));
            setup.spawn((Name::new("buoy"), harbour + Vector::new(3, 150, 0)));
            Ok(())
        })
        .build()?;
    let ship = simulation.find("ship").expect("it was just spawned");
    simulation.listen(on_rebase(ship, |shift, _| println!("the origin moved by {shift}")));

    simulation.send(&Steer::new(ship).with_speed(Speed::FULL))?;
    let mut transforms = Transforms::default();
    for _ in 0..40 {
        simulation.step()?;
        let origin = simulation.get::<Origin>(ship).expect("the ship has an origin");
        transforms.update(simulation.world(), origin.local_frame().with_up(Up::Y));
    }
    for (id, transform) in transforms.iter() {
        println!("{} is drawn at {}", simulation.ids().label(id), transform.translation);
    }

    // Going back and running on gives the same bits.
    let checkpoint = simulation.checkpoint()?;
    simulation.step()?;
    let hash = simulation.hash();
    simulation.restore(&checkpoint)?;
    simulation.step()?;
    assert_eq!(simulation.hash(), hash);
    println!("hash {hash}");
    Ok(())
}
