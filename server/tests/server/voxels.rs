//! The voxels that a client lists, asks for and meshes.

use std::collections::BTreeMap;

use farwater::prelude::*;
use farwater::stream::ChunkCoord;
use farwater::sync::{Chunk, ChunkKey, ChunkPlace};
use farwater::voxel::{Block, Face, Mesh, Piece, ReceivedMeshes, Scale};
use farwater_server::{Connection, News};

use crate::{assert_has, order, serve, until};

/// Stone below z = 7, in cells of 2. The player is in the chunk and the region zero.
const GROUND: &str = "
voxels = { origin = [1e24, 0, 7], cell_size = 2, load_radius = 1, region_radius = 1 }
players.player = { position = [1000000000000000000000001, 1, 8], visible = {} }
";

async fn list(connection: &mut Connection) -> Vec<ChunkPlace> {
    connection.list_chunks();
    until(connection, |news, _| if let News::ChunkList(list) = news { Some(list) } else { None })
        .await
}

/// In units, of the faces that look up.
fn top_area(meshes: &BTreeMap<Piece, Mesh>) -> i64 {
    let area = |(piece, mesh): (&Piece, &Mesh)| {
        let edge = if piece.scale == Scale::Chunk { 2 } else { 32 };
        let tops = mesh.quads().iter().filter(|quad| quad.face() == Face::Up);
        tops.map(|quad| i64::from(quad.size()[0]) * i64::from(quad.size()[1]) * edge * edge)
            .sum::<i64>()
    };
    meshes.iter().map(area).sum()
}

#[tokio::test]
async fn the_list_says_where_chunks_and_regions_lie_nearest_first() {
    let server = serve(GROUND, |_| {});
    let mut ada = server.join(server.operator("ada")).await;
    let list = list(&mut ada).await;
    let origin = Position::new("1e24".parse::<Fixed>().unwrap(), 0, 7);
    assert_eq!(list.len(), 27 + 18, "the grid is two regions high");
    assert_eq!(list[0], ChunkPlace::new(ChunkKey::Voxels([0; 3]), origin, 2.into()));
    assert_eq!(list[27], ChunkPlace::new(ChunkKey::Region([0; 3]), origin, 32.into()));
    let place = |key| list.iter().find(|place| place.key == key).unwrap().corner;
    assert_eq!(place(ChunkKey::Voxels([-1, 1, -1])), origin + Vector::new(-128, 128, -128));
    assert_eq!(place(ChunkKey::Region([1, 0, -1])), origin + Vector::new(2048, 0, -2048));

    ada.ask_for(ChunkKey::Region([2, 0, 0]));
    let refusal = |news, _: &Connection| {
        if let News::NoChunk { reason, .. } = news { Some(reason) } else { None }
    };
    assert_has(&until(&mut ada, refusal).await, "the range is 1");
}

#[tokio::test]
async fn the_list_has_all_the_tiles_that_come_unasked() {
    let scenario =
        "chunks = { size = 8, tile = 2 }\nplayers.player = { position = [-3, 9], visible = {} }";
    let server = serve(scenario, |settings| settings.limits.chunks = 10);
    let list = list(&mut server.join(server.operator("ada")).await).await;
    let own =
        ChunkPlace::new(ChunkKey::Tiles(ChunkCoord::new(-1, 1)), Position::new(-8, 8, 0), 2.into());
    assert_eq!((list.len(), list[0]), (10, own));
}

#[tokio::test]
async fn received_chunks_and_regions_cover_the_ground_once_and_follow_edits() {
    let server = serve(GROUND, |_| {});
    let mut ada = server.join(server.operator("ada")).await;
    let list = list(&mut ada).await;
    list.iter().for_each(|place| ada.ask_for(place.key));
    until(&mut ada, |_, it| (it.chunks().count() == list.len()).then_some(())).await;
    let mut received = ReceivedMeshes::new::<Block>();
    ada.chunks().for_each(|chunk| received.insert(chunk).unwrap());
    let mut meshes = BTreeMap::from_iter(received.update());
    // Each region under the chunks also has a floor to its hole.
    assert_eq!(top_area(&meshes), (3 * 2048) * (3 * 2048) + (3 * 128) * (3 * 128));

    let edited = ChunkKey::Voxels([0, 0, 0]);
    let edit = "{ position = [1000000000000000000000009, 9, 20], cell = 'ice' }";
    let before = ada.chunk(edited).cloned();
    assert_eq!(order(&mut ada, "set_voxel", edit).await, None);
    until(&mut ada, |_, it| (it.chunk(edited) != before.as_ref()).then_some(())).await;
    received.insert(ada.chunk(edited).unwrap()).unwrap();
    meshes.extend(received.update());
    assert_eq!(meshes[&Piece::of_key(edited).unwrap()].quads().len(), 6);

    let chunks = list.iter().filter_map(|place| Piece::of_key(place.key));
    chunks.filter(|piece| piece.scale == Scale::Chunk).for_each(|piece| received.remove(piece));
    meshes.extend(received.update());
    assert_eq!(top_area(&meshes), (3 * 2048) * (3 * 2048));
}

#[test]
fn a_chunk_of_other_cells_is_refused() {
    let mut received = ReceivedMeshes::new::<Block>();
    let key = ChunkKey::Voxels([i64::MAX; 3]);
    let mut insert = |size, kinds: &[u64]| received.insert(&Chunk::new(key, [0; 3], size, kinds));
    assert_has(
        insert([8; 3], &[0; 512]).unwrap_err().message(),
        "does not have [64, 64, 64] cells",
    );
    assert_has(insert([64; 3], &[0; 512]).unwrap_err().message(), "does not have");
    assert_has(
        insert([64; 3], &vec![99; 1 << 18]).unwrap_err().message(),
        "no cell has the number 99",
    );
    insert([64; 3], &vec![2; 1 << 18]).unwrap();
    assert_eq!(received.update().iter().map(|(_, mesh)| mesh.quads().len()).sum::<usize>(), 6);
}
