//! A window on a moving world, 10¹⁸ units from zero.

use bevy::prelude::*;
use farwater::math::{Position, Vector, Velocity};
use farwater::sim::{Game, Name};
use farwater_bevy::prelude::*;

fn game(game: &mut Game) {
    game.add(farwater::space::feature).on_setup(|setup| {
        let far = Position::new(1_000_000_000_000_000_000_i64, 0, 0);
        setup.spawn((Name::new("probe"), far, Velocity::new(3, 0, 0)));
        for n in 0..400 {
            setup.spawn(far + Vector::new(n / 4 * 5, n % 4 * 6 - 9, -2));
        }
        Ok(())
    });
}

fn main() -> AppExit {
    let mut app = App::new();
    app.add_plugins((DefaultPlugins, FarwaterPlugin::default()));
    app.insert_resource(Source::local(game));
    let behind = Transform::from_xyz(-10.0, 4.0, 0.0).looking_at(Vec3::ZERO, Vec3::Y);
    let camera = (Camera3d::default(), DirectionalLight::default(), behind);
    app.world_mut().spawn((Viewpoint::following_name("probe"), children![camera]));
    app.run()
}
