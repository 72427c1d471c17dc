//! A Skirmish client that flies in a circle and fires: `client ws://127.0.0.1:7878 NAME [TICKS]`.
//!
//! It knows none of the game's rules. `skirmish::game` brings those that it predicts.

use farwater::prelude::*;
use farwater::space::Camera;
use farwater_server::{Login, PredictingClient};
use skirmish::ships::{Fire, Fly};
use skirmish::weapons::{Hit, Hull};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let (url, name) =
        arguments.next().zip(arguments.next()).ok_or("usage: client URL NAME [TICKS]")?;
    let ticks = arguments.next().map_or(Ok(u64::MAX), |ticks| ticks.parse())?;

    let mut client = PredictingClient::open(&url, Login::named(name), skirmish::game).await?;
    let ship = client.player();
    let mut view = client.view(Camera::following(ship));
    view.include::<Hull>();

    for tick in 0..ticks {
        let angle = Angle::from_turns((tick % 600) as i64, 600).unwrap_or_default();
        let heading = Vector::new(angle.cos(), angle.sin(), 0);
        client.send(&Fly { ship, thrust: heading * Fixed::from_int(20) })?;
        if tick % 30 == 0 {
            client.send(&Fire { ship, direction: heading })?;
        }
        match client.next_tick().await {
            Err(closed) if closed.is_passing() => client.reconnect().await?,
            other => other?,
        }

        // A renderer would draw `view.transforms(client.fraction())` here.
        view.look();
        for hit in client.simulation().events::<Hit>() {
            println!("{} has hit {}", hit.shooter, hit.target);
        }
        if tick % 60 == 59 {
            let points = view.get::<Hull>(ship).map_or(0, |hull| hull.points);
            let round_trip = client.connection().round_trip().unwrap_or_default();
            println!("{points} points, {} in view, {round_trip:.0?}", view.entities().len());
        }
    }
    let accuracy = client.accuracy();
    println!("{} of {} ticks mispredicted", accuracy.mispredicted, accuracy.ticks);
    client.close().await;
    Ok(())
}
