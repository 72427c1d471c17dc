//! The way in for `fuzz/`.

use farwater::format::Value;
use farwater::sync::Mirror;

use super::{Encoding, Reply, Request, from_binary};

/// Reads `bytes` as each end would, in each encoding.
pub fn fuzz(bytes: &[u8]) {
    for encoding in [Encoding::Json, Encoding::Binary] {
        if let Ok(Request::Command(command)) = encoding.read(bytes) {
            _ = (command.value.to_string().parse::<Value>(), Encoding::Json.write(&command.value));
            _ = (
                command.value.decode::<farwater::sailing::Steer>(),
                command.value.decode::<farwater::sailing::Walk>(),
            );
        }
    }
    match from_binary(bytes) {
        Ok(Reply::Update(update)) => {
            let mut mirror = Mirror::default();
            update.messages.iter().for_each(|message| _ = mirror.apply(message));
            let scene = mirror.scene();
            let players = scene.worlds.values().flat_map(|world| world.players.values());
            players.for_each(|player| {
                _ = farwater::space::LocalFrame::default().transform_of(player.id, scene)
            });
            scene.digest();
        }
        Ok(Reply::Chunk(mut chunk)) => {
            let mut other = chunk.clone();
            other.kinds.reverse();
            _ = chunk.edit_to(&other).map(|edit| chunk.apply(&edit));
        }
        _ => {}
    }
}
