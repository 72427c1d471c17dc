//! The command line of Skirmish in a window.

mod host;

use std::path::PathBuf;
use std::time::SystemTime;

use bevy::input::common_conditions::input_just_pressed;
use bevy::prelude::*;
use clap::{Parser, Subcommand};
use farwater::Error;
use farwater_bevy::prelude::*;
use farwater_server::{Login, Settings};

use self::host::Host;

/// Plays Skirmish. Without a command, it plays alone.
#[derive(Parser)]
struct Arguments {
    /// The player's name
    #[arg(long, global = true, default_value = "pilot")]
    name: String,
    /// The folder that gets a recording of each session
    #[arg(long, global = true, default_value = "recordings")]
    recordings: PathBuf,
    #[command(subcommand)]
    mode: Option<Mode>,
}

#[derive(Subcommand)]
enum Mode {
    /// Serves the world to this machine, and joins it
    Host {
        /// 0 takes any that is free
        #[arg(long, default_value_t = 7878)]
        port: u16,
    },
    /// Joins a server, which keeps the recording
    Join {
        /// As in ws://127.0.0.1:7878
        url: String,
        /// For a server with a secret; it replaces the name
        #[arg(long)]
        token: Option<String>,
    },
    /// Plays a recording back
    Watch {
        /// The file
        recording: PathBuf,
    },
}

impl Arguments {
    fn new_recording(&self) -> PathBuf {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let path = self.recordings.join(format!("skirmish-{}.rec", now.as_millis()));
        println!("recording to {}", path.display());
        path
    }

    fn start_host(&self, port: u16) -> Result<Host, Error> {
        std::fs::create_dir_all(&self.recordings)
            .map_err(|error| Error::io("make it", &error).in_file(self.recordings.display()))?;
        let mut settings = Settings::default();
        settings.listen.set_port(port);
        settings.record = Some(self.new_recording());
        Host::start(settings).inspect(|host| println!("serving {}", host.url))
    }

    fn source(&self, host_url: Option<&str>) -> Source {
        let join = |url: &str, login| Source::server(skirmish::game, url, login);
        match (&self.mode, host_url) {
            (_, Some(url)) => join(url, Login::named(&self.name)),
            (Some(Mode::Join { url, token: Some(token) }), _) => {
                join(url, Login::with_token(token))
            }
            (Some(Mode::Join { url, .. }), _) => join(url, Login::named(&self.name)),
            (Some(Mode::Watch { recording }), _) => Source::recording(skirmish::game, recording),
            _ => Source::parsed_scenario(skirmish::game, skirmish_play::scenario())
                .as_player(&self.name)
                .recorded_to(self.new_recording()),
        }
    }
}

fn play(arguments: Arguments) -> Result<AppExit, Error> {
    let host = match arguments.mode {
        Some(Mode::Host { port }) => Some(arguments.start_host(port)?),
        _ => None,
    };
    let host_url = host.as_ref().map(|host| host.url.clone());
    let start = move |mut commands: Commands| {
        commands.insert_resource(arguments.source(host_url.as_deref()))
    };
    let lacks_ship = |session: Res<Session>| {
        session.player().is_none() || *session.state() == SessionState::Ended
    };
    let starts_again = input_just_pressed(KeyCode::KeyR).and_then(lacks_ship);
    let window = Window { title: "Skirmish".to_owned(), ..default() };
    let exit = App::new()
        .add_plugins(DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }))
        .add_plugins((FarwaterPlugin::default(), skirmish_play::plugin))
        .add_systems(Update, start.run_if(run_once.or_else(starts_again)))
        .run();
    host.map_or(Ok(()), Host::stop).map(|()| exit)
}

fn main() -> AppExit {
    play(Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        AppExit::error()
    })
}
