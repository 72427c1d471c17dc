//! Entities that follow recorded movement, from CSV or GPX files.

mod course;
mod csv_file;
mod gpx_file;
mod log;
mod place;
mod plot;
mod projection;
mod repair;
mod source;
mod sphere;
mod time;

use bevy_ecs::prelude::*;
use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

use self::course::Course;
use self::log::Log;
use self::source::Source;
use crate::Error;
use crate::format::{Value, encoding};
use crate::math::{Fixed, Position, Vector, Velocity};
use crate::sim::{Clock, Edit, Files, Game, InputUpgrade, Notice, Phase, Refusal, Setup, Trace};
use crate::space::{Driven, Drivers};

/// The component `track`: the entity's position comes from a track file.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Position, Velocity, Driven)]
pub(crate) struct Track {
    index: usize,
}

/// The path of each track, by [`Track::index`].
#[derive(Resource, Default)]
struct Courses(Vec<Course>);

/// The feature that adds the section `tracks`.
pub fn feature(game: &mut Game) {
    game.add(crate::space::feature).library(register);
}

fn register(game: &mut Game) {
    game.component::<Track>("track").read_only::<Track>().trace("track", Trace::Never);
    game.guard(guard)
        .cache::<Courses>()
        .on_shift(move_by)
        .section("tracks", load)
        .entity_tables("tracks.each")
        .system(Phase::Motion, follow_tracks);
}

/// Whether the key of a table would move an entity.
fn is_motion(key: &str, world: &World) -> bool {
    ["position", "velocity"].contains(&key) || world.resource::<Drivers>().0.contains(&key)
}

fn guard(edit: &Edit, world: &World) -> Result<(), Refusal> {
    let moved = match edit {
        Edit::Teleport { entity, .. } | Edit::Reparent { entity, .. } => entity,
        Edit::Set { entity, components }
            if components.fields()?.iter().any(|(key, _)| is_motion(key, world)) =>
        {
            entity
        }
        _ => return Ok(()),
    };
    if moved.contains::<Track>() { Err("its track says where it is".into()) } else { Ok(()) }
}

fn load(sources: Vec<Source>, setup: &mut Setup) -> Result<(), Error> {
    let mut courses = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        load_source(source, &mut courses, setup).map_err(|error| error.at_index(index))?;
    }
    setup.insert_resource(Courses(courses));
    Ok(())
}

fn load_source(source: &Source, courses: &mut Vec<Course>, setup: &mut Setup) -> Result<(), Error> {
    let each = source.each.as_ref().map_or(Ok(&[][..]), Value::fields);
    let each = each.map_err(|error| error.under("each"))?;
    let is_taken =
        |key: &str| ["name", "count", "scatter"].contains(&key) || is_motion(key, setup.world());
    if let Some((key, _)) = each.iter().find(|(key, _)| is_taken(key)) {
        let cause = "the track names and moves its entity, so this cannot be given";
        return Err(Error::input(cause).under(key).under("each"));
    }
    if source.speed.is_some_and(|speed| speed <= Fixed::ZERO) {
        return Err(Error::input("this must be above zero").under("speed"));
    }

    let encoding = match &source.encoding {
        None => encoding_rs::UTF_8,
        Some(label) => Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::input("this is not an encoding, such as \"windows-1252\"").under("encoding")
        })?,
    };

    let bytes = setup.read_file(&source.file, Files::MAX_BYTES).map_err(|e| e.under("file"))?;
    let plotted = read(&bytes, encoding, source).and_then(|mut log| match log.ambiguity.take() {
        Some(error) if !InputUpgrade::has_recorded_files(setup.world()) => Err(error),
        _ => plot::plot(log, source, setup.clock().tick_length()),
    });
    let plotted = plotted.map_err(|error| error.in_file(&source.file))?;

    for notice in plotted.notices {
        setup.notice(match notice {
            Notice::Note(text) => Notice::Note(format!("{}: {text}", source.file)),
            Notice::Warning(text) => Notice::Warning(format!("{}: {text}", source.file)),
        });
    }
    setup.last_at_least(plotted.ticks.map_err(|error| error.in_file(&source.file)));
    for (name, mut course) in plotted.courses {
        let name = format!("{}{name}", source.prefix);
        if setup.world().resource::<crate::sim::Ids>().named(&name).is_some() {
            let cause =
                format!("an entity is already named `{name}`; give these tracks a `prefix`");
            return Err(Error::input(cause).under("file"));
        }
        let spawn = each.iter().cloned().chain([("name".to_owned(), name.as_str().into())]);
        for id in setup.spawn_table(&Value::table(spawn)).map_err(|error| error.under("each"))? {
            let (position, velocity) = course.at(0);
            setup.insert(id, (Track { index: courses.len() }, position, velocity))?;
        }
        courses.push(course);
    }
    Ok(())
}

/// Decodes and parses a track file. Invalid bytes are an error only in a name, where they could merge two
/// tracks.
fn read(bytes: &[u8], encoding: &'static Encoding, source: &Source) -> Result<Log, Error> {
    let (text, has_replacements) = encoding::decode(bytes, encoding)?;
    let read = if gpx_file::is_xml(&text) { gpx_file::read } else { csv_file::read };
    let mut log = read(&text, source)?;
    let garbled = log.tracks.iter().find(|track| track.name.contains(encoding::REPLACEMENT));
    if let Some(track) = garbled.filter(|_| has_replacements) {
        let cause = format!(
            "the name {:?} is not {}; save the file as UTF-8, or give its `encoding`, such as \
             \"windows-1252\"",
            track.name,
            encoding.name()
        );
        log.ambiguity
            .get_or_insert(Error::input(cause).at(Some(track.samples[0].line.into()), None));
    }
    Ok(log)
}

fn follow_tracks(
    mut followers: Query<(&Track, &mut Position, &mut Velocity)>,
    mut courses: ResMut<Courses>,
    clock: Res<Clock>,
) {
    for (track, mut position, mut velocity) in &mut followers {
        if let Some(course) = courses.0.get_mut(track.index) {
            let (new_position, new_velocity) = course.at(clock.tick());
            position.set_if_neq(new_position);
            velocity.set_if_neq(new_velocity);
        }
    }
}

/// Moves every track, unless one would leave the range.
fn move_by(world: &mut World, shift: Vector) -> Result<(), Error> {
    let mut courses = world.resource_mut::<Courses>();
    let moved = courses.0.iter_mut().try_for_each(|course| course.move_by(shift));
    moved.ok_or_else(|| Error::input("a position is too near the end of the range to move"))
}
