//! An area's archive in the database, as its latest save has left it.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use farwater::Error;
use farwater::sim::BlobSource;
use lru::LruCache;

use super::database::Fault;
use super::pool::{Pool, Stop};

/// The most bytes of an area's blobs that are kept in memory once they have been read.
const CACHE_BYTES: usize = 8 << 20;
/// What an entry of the cache costs beside its key and its bytes.
const ENTRY_BYTES: usize = 128;
/// Blobs are written in statements of about this many bytes.
const BATCH_BYTES: usize = 8 << 20;
/// Keys are read this many at a time.
const KEYS_AT_ONCE: i64 = 16_384;

/// A blob, or `None` for one that is gone.
type Blob = Option<Arc<[u8]>>;

/// What spares the ticks most reads of the database.
struct Memory {
    /// The tick of the save that `cache` is of.
    tick: i64,
    cache: LruCache<String, Blob>,
    cached_bytes: usize,
    /// A hash of each key that has a row. Most reads are of terrain that has never been edited.
    key_hashes: HashSet<u64>,
    /// Why a read has failed. The tick that made it must not commit, as its replay would not fail.
    failure: Option<Stop>,
}

impl Memory {
    fn cache(&mut self, key: String, blob: Blob) {
        let size = |key: &str, blob: &Blob| {
            ENTRY_BYTES + key.len() + blob.as_ref().map_or(0, |it| it.len())
        };
        self.cached_bytes += size(&key, &blob);
        let mut dropped = self.cache.push(key, blob);
        loop {
            self.cached_bytes -= dropped.map_or(0, |(key, blob)| size(&key, &blob));
            if self.cached_bytes <= CACHE_BYTES {
                break;
            }
            dropped = self.cache.pop_lru();
        }
    }
}

/// The blobs of one area.
pub(super) struct AreaBlobs {
    pool: Arc<Pool>,
    area: String,
    hasher: RandomState,
    memory: Mutex<Memory>,
}

/// An area's blobs as of the save of one tick.
struct Generation {
    blobs: Arc<AreaBlobs>,
    tick: i64,
}

impl AreaBlobs {
    /// The blobs as of the save of `tick`.
    pub(super) fn open(pool: Arc<Pool>, area: &str, tick: i64) -> Result<Arc<Self>, Fault> {
        let memory = Memory {
            tick,
            cache: LruCache::unbounded(),
            cached_bytes: 0,
            key_hashes: HashSet::new(),
            failure: None,
        };
        let blobs =
            Self { pool, area: area.to_owned(), hasher: RandomState::new(), memory: memory.into() };
        blobs.each_key(|key| _ = blobs.memory().key_hashes.insert(blobs.hasher.hash_one(key)))?;
        Ok(Arc::new(blobs))
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn each_key(&self, mut visit: impl FnMut(&str)) -> Result<(), Fault> {
        const KEYS: &str =
            "SELECT key FROM farwater.blobs WHERE area = $1 AND key > $2 ORDER BY key LIMIT $3";
        for area in ["", &self.area] {
            let mut last = Vec::<u8>::new();
            loop {
                let rows = self.pool.query(KEYS, &[&area, &last, &KEYS_AT_ONCE])?;
                rows.iter().for_each(|row| visit(&String::from_utf8_lossy(row.get(0))));
                match rows.last().filter(|_| rows.len() as i64 == KEYS_AT_ONCE) {
                    Some(row) => last = row.get(0),
                    None => break,
                }
            }
        }
        Ok(())
    }

    /// What a simulation reads them through.
    pub(super) fn source(self: &Arc<Self>) -> Arc<dyn BlobSource> {
        Arc::new(Generation { blobs: self.clone(), tick: self.memory().tick })
    }

    /// Moves on to the save of `tick`, which has stored these `changes`.
    pub(super) fn advance<'a>(
        &self,
        tick: i64,
        changes: impl Iterator<Item = (&'a str, Option<&'a Arc<[u8]>>)>,
    ) {
        let mut memory = self.memory();
        memory.tick = tick;
        for (key, blob) in changes {
            memory.key_hashes.insert(self.hasher.hash_one(key));
            if memory.cache.contains(key) {
                memory.cache(key.to_owned(), blob.cloned());
            }
        }
    }

    /// Fails if any read has.
    pub(super) fn check(&self) -> Result<(), Stop> {
        self.memory().failure.clone().map_or(Ok(()), Err)
    }
}

impl BlobSource for Generation {
    fn get(&self, key: &str) -> Result<Blob, String> {
        const GET: &str = "
            SELECT bytes FROM farwater.blobs WHERE area IN ($1, '') AND key = $2 AND tick <= $3
            ORDER BY area = '', tick DESC LIMIT 1";
        let AreaBlobs { pool, area, hasher, .. } = &*self.blobs;
        let mut memory = self.blobs.memory();
        if !memory.key_hashes.contains(&hasher.hash_one(key)) {
            return Ok(None);
        } else if memory.tick == self.tick
            && let Some(blob) = memory.cache.get(key)
        {
            return Ok(blob.clone());
        }
        drop(memory);
        let rows = pool.query(GET, &[area, &key.as_bytes(), &self.tick]);
        let mut memory = self.blobs.memory();
        let rows = rows.map_err(|fault| {
            let cause = fault.cause.clone();
            memory.failure = Some(fault.into());
            cause
        })?;
        let blob = rows.first().and_then(|row| row.get::<_, Option<&[u8]>>(0)).map(Arc::from);
        if memory.tick == self.tick {
            memory.cache(key.to_owned(), blob.clone());
        }
        Ok(blob)
    }

    fn keys(&self) -> Result<BTreeSet<String>, Error> {
        let mut keys = BTreeSet::new();
        self.blobs.each_key(|key| _ = keys.insert(key.to_owned()))?;
        Ok(keys)
    }
}

/// The source of a save of version 1, which holds all of its blobs.
pub(super) struct NoBlobs;

impl BlobSource for NoBlobs {
    fn get(&self, _: &str) -> Result<Blob, String> {
        Ok(None)
    }

    fn keys(&self) -> Result<BTreeSet<String>, Error> {
        Ok(BTreeSet::new())
    }
}

/// Gives `write` the keys and the bytes of `blobs`, as many at a time as one statement should take.
pub(super) fn in_batches<K: AsRef<str>, E>(
    blobs: impl Iterator<Item = Result<(K, Blob), E>>,
    mut write: impl FnMut(&[&[u8]], &[Option<&[u8]>]) -> Result<(), E>,
) -> Result<(), E> {
    let mut blobs = blobs.peekable();
    while blobs.peek().is_some() {
        let mut batch = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some((key, blob)) = blobs.next().transpose()?
        {
            bytes += ENTRY_BYTES + key.as_ref().len() + blob.as_ref().map_or(0, |it| it.len());
            batch.push((key, blob));
        }
        let rows = batch.iter().map(|(key, blob)| (key.as_ref().as_bytes(), blob.as_deref()));
        let (keys, blobs): (Vec<_>, Vec<_>) = rows.unzip();
        write(&keys, &blobs)?;
    }
    Ok(())
}
