//! A server's ticks do not wait for its store, and its clients do.

use std::sync::atomic::AtomicU64;

use super::*;

static TICK: AtomicU64 = AtomicU64::new(0);

fn ticking(game: &mut Game) {
    game.add(farwater::standard);
    game.system(Phase::Logic, |clock: Res<Clock>| TICK.store(clock.tick(), Relaxed));
}

#[tokio::test]
async fn a_command_is_acknowledged_only_once_it_is_in_the_store() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.db");
    let server = serve_game(ticking, "", |settings| settings.store = Some(path.clone()));
    let mut ada = server.join(server.operator("ada")).await;
    let other = rusqlite::Connection::open(&path).unwrap();
    let logged = || other.query_row("SELECT count(*) FROM log", (), |row| row.get::<_, i64>(0));
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let before = logged().unwrap();
    let number = ada.send("spawn", &"{ name = 'buoy' }".parse::<Value>().unwrap()).unwrap();

    let locked_at = TICK.load(Relaxed);
    while TICK.load(Relaxed) < locked_at + 15 {
        _ = tokio::time::timeout(Duration::from_millis(5), ada.next()).await;
    }
    assert!(ada.done() < number);
    other.execute_batch("ROLLBACK").unwrap();
    while update(&mut ada).await.done < number {}
    assert_eq!(logged().unwrap(), before + 1);
}
