//! The commands of the ticks since the latest commit.

use rusqlite::Connection;

use super::rows::checksum;
use crate::Error;
use crate::format::binary::{Reader, Writer};
use crate::sim::{Order, StateHash};

/// One row of the log: a tick's commands, and the hash of the state after it.
pub(super) struct Entry {
    pub(super) tick: u64,
    commands: Vec<u8>,
    checksum: i64,
}

impl Entry {
    pub(super) fn new(tick: u64, orders: &[Order], hash: StateHash) -> Self {
        let mut out = Writer::default();
        out.list(orders, Order::write).raw(&hash.to_bits().to_le_bytes());
        Self { tick, checksum: checksum(&tick.to_string(), Some(&out.bytes)), commands: out.bytes }
    }

    /// An entry of version 1 has no hash.
    pub(super) fn read(&self) -> Result<(Vec<Order>, Option<StateHash>), Error> {
        if self.checksum != checksum(&self.tick.to_string(), Some(&self.commands)) {
            return Err(Error::input(format_args!("the log of tick {} is damaged", self.tick)));
        }
        let mut from = Reader::whole(&self.commands);
        let orders = from.list(Order::read)?;
        let hash = (from.remaining() > 0).then(|| from.raw()).transpose()?;
        Ok((orders, hash.map(|bytes| StateHash(u128::from_le_bytes(bytes)))))
    }
}

pub(super) fn append(transaction: &Connection, entries: &[Entry]) -> rusqlite::Result<()> {
    for Entry { tick, commands, checksum } in entries {
        let mut insert = transaction.prepare_cached("INSERT INTO log VALUES (?1, ?2, ?3)")?;
        insert.execute((tick.cast_signed(), commands, checksum))?;
    }
    Ok(())
}

pub(super) fn read(connection: &Connection) -> rusqlite::Result<Vec<Entry>> {
    let mut all = connection.prepare("SELECT tick, commands, checksum FROM log ORDER BY tick")?;
    let entries = all.query_map((), |row| {
        let tick = row.get::<_, i64>(0)?.cast_unsigned();
        Ok(Entry { tick, commands: row.get(1)?, checksum: row.get(2)? })
    });
    entries?.collect()
}
