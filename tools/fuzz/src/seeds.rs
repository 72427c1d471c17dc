//! The inputs that fuzzing starts from.

use std::fs;

use farwater::replay::{Ending, Recorder, Scenario};

/// Every kind of state, in a world that is quick to build.
pub(crate) const WORLD: &str = include_str!("../../../engine/tests/golden/world-1.toml");
/// That world, committed on tick 6 and with later commands in its log.
pub(crate) const STORE: &[u8] = include_bytes!("../../../harness/tests/golden/store-2.db");
/// A list of commands up to its one block, from a game that had `walk` and nothing else.
pub(crate) const COMMANDS_START: &[u8] =
    b"FWCMDS\r\n\x01\x12\x01\x01\x04walk\x01\0\0\0\0\0\0\0\0\0\0\x01";
/// It comes before each block, and then two bytes for what that holds.
const BLOCK: &[u8] = b"BLOCK";

/// What each block holds, and its content.
pub(crate) fn split(mut bytes: &[u8]) -> Vec<(u32, &[u8])> {
    let mut blocks = Vec::new();
    while let Some((holds, rest)) = bytes.strip_prefix(BLOCK).and_then(<[u8]>::split_first_chunk) {
        let end = rest.windows(BLOCK.len()).position(|some| some == BLOCK).unwrap_or(rest.len());
        blocks.push((u16::from_le_bytes(*holds).into(), &rest[..end]));
        bytes = &rest[end..];
    }
    blocks
}

fn block(holds: usize, content: &[u8]) -> Vec<u8> {
    [BLOCK, &(holds as u16).to_le_bytes(), content].concat()
}

fn unwrap_blocks(recording: &[u8]) -> Vec<u8> {
    let mut rest = &recording[12..];
    let mut input = vec![recording[8]];
    while let Some((head, after)) = rest.split_first_chunk::<32>() {
        let [stored, whole, _, _, holds] =
            std::array::from_fn(|at| u32::from_le_bytes(head.as_chunks().0[at]) as usize);
        let content = zstd::bulk::decompress(&after[..stored], whole)
            .unwrap_or_else(|_| after[..stored].to_vec());
        input.extend(block(holds, &content));
        rest = &after[stored..];
    }
    input
}

/// The versions of `STORE` with each entry of its log.
fn store_rows() -> Vec<Vec<u8>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, STORE).unwrap();
    let database = rusqlite::Connection::open(&file).unwrap();
    let mut rows = database.prepare("SELECT versions, commands FROM head, log").unwrap();
    let join = |row: &rusqlite::Row| {
        Ok([block(0, row.get_ref(0)?.as_blob()?), block(0, row.get_ref(1)?.as_blob()?)].concat())
    };
    rows.query_map((), join).unwrap().map(Result::unwrap).collect()
}

fn without_checksum(mut file: Vec<u8>) -> Vec<u8> {
    file.truncate(file.len() - 4);
    file
}

fn files(folders: &[&str], extensions: &[&str]) -> Vec<Vec<u8>> {
    let paths = folders
        .iter()
        .flat_map(|folder| fs::read_dir(folder).unwrap())
        .map(|entry| entry.unwrap().path());
    let wanted = paths
        .filter(|path| path.extension().is_some_and(|it| extensions.iter().any(|one| it == *one)));
    wanted.map(|path| fs::read(path).unwrap()).collect()
}

/// The recording of `WORLD`, and a save of each tick.
fn run() -> (Vec<u8>, Vec<Vec<u8>>) {
    let scenario = Scenario::parse("a.toml", WORLD).unwrap();
    let mut playback = scenario.start(crate::builder()).unwrap();
    let mut saves = Vec::new();
    let mut recorder =
        Recorder::new(Vec::new(), &scenario, playback.simulation_mut(), &Default::default())
            .unwrap();
    for _ in 0..playback.ticks() {
        playback.send_next().and_then(|()| recorder.step(playback.simulation_mut())).unwrap();
        saves.push(playback.simulation().save().unwrap());
    }
    (recorder.finish(playback.simulation(), &Ending::Finished).unwrap(), saves)
}

fn wire_message(line: &str) -> Option<Vec<u8>> {
    let text = line.get(2..).filter(|_| line != "tick")?;
    let binary =
        (0..text.len()).step_by(2).map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok());
    Some(binary.collect::<Option<_>>().unwrap_or_else(|| text.into()))
}

/// One update that holds the states of several, as the target then applies them in turn.
fn state_stream() -> Vec<u8> {
    use farwater::sync::{Client, Feed, Forms};

    let world = "ticks = 4\nat = [{ tick = 2, set = { entity = '#2', velocity = [1, 2], owned_by = '#1' } }, { tick = 3, despawn.entity = '#3' }]
        spawn = [{ visible = {}, frame = {}, spin.period = '9s' }, { parent = '#1', visible = {} }, { visible = {} }]";
    let builder = farwater::sim::Simulation::builder(farwater::standard);
    let mut playback = Scenario::parse("a.toml", world).unwrap().start(builder).unwrap();
    let mut feed = Feed::default();
    let mut client =
        Client::new(farwater::sim::Id::nth(1)).without_empty_headings().with_state(usize::MAX);
    let mut messages = Vec::new();
    for _ in 0..playback.ticks() {
        playback.step().unwrap();
        messages.extend(
            feed.update_for(playback.simulation().world(), Forms::STATE).messages(&mut client),
        );
    }
    // An update of tick 1, with no command done or refused. It ends with no digest.
    let start = vec![2, 1, 0, 0, messages.len() as u8];
    [messages.iter().fold(start, |bytes, message| message.write_binary(bytes).unwrap()), vec![0]]
        .concat()
}

/// Into the folder that `CORPUS` names, if it is empty.
pub(crate) fn write(parser: &str) {
    let Some(corpus) = std::env::var("CORPUS")
        .ok()
        .filter(|corpus| fs::read_dir(corpus).unwrap().next().is_none())
    else {
        return;
    };
    let texts = |texts: &[&str]| texts.iter().map(|text| text.as_bytes().to_vec()).collect();
    let seeds = match parser {
        "numbers" => texts(&["-1.5e20", "1_000.25", "600ms", "60Hz", "1/3s", "[1e27, '0.1', 0x10]", "{ axis = [0, 0, 1], degrees = 90 }", "{ quaternion = [0, 0, 1, 1] }"]),
        "scenarios" => files(&["scenarios", "engine/tests/golden"], &["toml"]),
        "tracks" => [files(&["scenarios/data", "engine/tests/golden"], &["csv", "gpx"]), texts(&[
            "name;date;lat;lon\na;01.02.2020 10:00;30,5;32,1\na;01.02.2020 10:05:01;30,6;32,2\n",
            "id,time,x,y,z\n\"b\",2020-01-01T00:00:00Z,0,0,0\nb,2020-01-01T02:00:10+02:00,5,1e3,0\n",
            "<?xml version='1.0'?><gpx><trk><name>a</name><trkseg><trkpt lat='1' lon='2'><ele>3</ele><time>2020-01-01T00:00:00Z</time></trkpt>\
             <trkpt lat='1.001' lon='2'><time>2020-01-01T00:01:00Z</time></trkpt></trkseg></trk></gpx>",
        ])].concat(),
        "recordings" => [run().0].iter().chain(&files(&["engine/tests/golden"], &["rec"])).map(|it| unwrap_blocks(it)).collect(),
        "saves" => run().1.into_iter().chain(files(&["engine/tests/golden"], &["bin"])).map(without_checksum).collect(),
        "commands" => {
            let walk = b"\x01\x04walk\x0c\x02\x05actor\x07\x04cook\x02to\x0b\x02\x03\x02\x03\x04\x00";
            files(&["engine/tests/golden"], &["commands"]).into_iter().map(without_checksum).chain([walk.to_vec()]).collect()
        }
        "stores" => store_rows(),
        _ => {
            let conversations = String::from_utf8(files(&["server/tests/golden"], &["txt"]).concat()).unwrap();
            conversations.lines().filter_map(wire_message).chain([state_stream()]).collect()
        }
    };
    seeds
        .iter()
        .enumerate()
        .for_each(|(number, seed)| fs::write(format!("{corpus}/seed-{number}"), seed).unwrap());
}
