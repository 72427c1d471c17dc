//! The entry point for the fuzz targets in `fuzz/`.

use farwater::format::Value;
use farwater::sync::{ChunkObjects, Message, Mirror, Scene, StandardReplica};

use super::{Encoding, Reply, Request};

/// Reads `bytes` as each end would, in each encoding. The callbacks get what has been read.
pub fn fuzz(bytes: &[u8], decode: fn(&Value), use_scene: fn(&Scene), predict: fn(&[Message])) {
    for encoding in [Encoding::Json, Encoding::Binary] {
        if let Some(command) = encoding.read(bytes).as_ref().ok().and_then(Request::command) {
            _ = (command.value.to_string().parse::<Value>(), Encoding::Json.write(&command.value));
            decode(&command.value);
        }
    }
    match Reply::from_binary::<StandardReplica>(bytes) {
        Ok(Reply::Update(update)) => {
            let mut mirror = Mirror::default();
            update.messages.iter().for_each(|message| _ = mirror.apply(message));
            let scene = mirror.scene();
            use_scene(scene);
            scene.digest();
            predict(&update.messages);
        }
        Ok(Reply::Chunk(mut chunk) | Reply::SeenChunk { mut chunk, .. }) => {
            let mut other = chunk.clone();
            other.kinds.reverse();
            _ = chunk.edit_to(&other).map(|edit| chunk.apply(&edit));
        }
        Ok(Reply::Objects(changes) | Reply::ObjectChanges(changes)) => {
            _ = ChunkObjects::default().apply(&changes);
        }
        _ => {}
    }
}
