//! `rsbuf` behind a safe face, and a client that reads its packets. Players have no appearance, chat or
//! animation, so the packets hold little but movement.

// All that the peer offers is marked unsafe, as it keeps its state in mutable statics.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::Cost;

pub(super) type Tile = [i32; 2];

/// The steps, in the order of the protocol's directions.
const STEPS: [Tile; 8] = [[-1, 1], [0, 1], [1, 1], [-1, 0], [1, 0], [-1, -1], [0, -1], [1, -1]];
/// The number that ends a packet's new players. Those of players are below it.
const END: usize = 2047;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Reads fields of any width from a packet, with the highest bit first.
struct BitReader<'a> {
    packet: &'a [u8],
    next: usize,
}

impl BitReader<'_> {
    fn read(&mut self, width: usize) -> Option<usize> {
        let mut field = 0;
        for bit in self.next..self.next + width {
            field = field << 1 | usize::from(self.packet.get(bit / 8)? >> (7 - bit % 8) & 1);
        }
        self.next += width;
        Some(field)
    }

    /// Reads a signed offset of five bits.
    fn read_offset(&mut self) -> Option<i32> {
        Some((self.read(5)? as i32 ^ 16) - 16)
    }

    /// Reads a known player's move and applies it. Returns whether the player stays in view.
    fn read_move(&mut self, tile: &mut Tile) -> Option<bool> {
        const WALK: usize = 1;
        const REMOVE: usize = 3;
        if self.read(1)? == 0 {
            return Some(true);
        }
        match self.read(2)? {
            WALK => {
                let [east, north] = STEPS[self.read(3)?];
                *tile = [tile[0] + east, tile[1] + north];
                let _has_details = self.read(1)?;
                Some(true)
            }
            REMOVE => Some(false),
            _ => None,
        }
    }
}

struct Client {
    tile: Tile,
    /// The other players' numbers and tiles, in the order in which they came into view.
    others: Vec<(usize, Tile)>,
}

impl Client {
    /// Gives `None` for a packet that does not fit those before it.
    fn apply(&mut self, packet: &[u8]) -> Option<()> {
        let mut bits = BitReader { packet, next: 0 };
        if !bits.read_move(&mut self.tile)? || bits.read(8)? != self.others.len() {
            return None;
        }
        for (number, mut tile) in std::mem::take(&mut self.others) {
            if bits.read_move(&mut tile)? {
                self.others.push((number, tile));
            }
        }
        while let Some(number) = bits.read(11).filter(|number| *number != END) {
            let tile = [self.tile[0] + bits.read_offset()?, self.tile[1] + bits.read_offset()?];
            let _flags = bits.read(2)?;
            self.others.push((number, tile));
        }
        Some(())
    }
}

/// The sole user of the peer's state.
pub(super) struct Rsbuf {
    cycle: u32,
    tiles: Vec<Tile>,
    clients: Vec<Client>,
}

impl Rsbuf {
    /// Adds a player on each tile. It succeeds only once in a process.
    pub(super) fn new(tiles: &[Tile]) -> Result<Self, String> {
        if tiles.len() > END || IS_TAKEN.swap(true, Ordering::Relaxed) {
            return Err(format!("rsbuf holds one world, of at most {END} players"));
        }
        for number in 0..tiles.len() {
            // SAFETY: nothing else uses the peer's state, and its tables have room for this number.
            unsafe { rsbuf::add_player(number as i32) };
        }
        let clients = tiles.iter().map(|&tile| Client { tile, others: Vec::new() }).collect();
        Ok(Self { cycle: 0, tiles: tiles.to_vec(), clients })
    }

    /// Updates every client after the players have walked to `tiles`. Only the server's part is timed.
    pub(super) fn update(&mut self, tiles: &[Tile]) -> Result<Cost, String> {
        let mut directions = Vec::new();
        for (was, now) in self.tiles.iter_mut().zip(tiles) {
            let step = [now[0] - was[0], now[1] - was[1]];
            directions.push(match STEPS.iter().position(|known| *known == step) {
                Some(direction) => direction as i8,
                None if step == [0, 0] => -1,
                None => return Err("a player has gone further than one step".into()),
            });
            *was = *now;
        }
        let began = Instant::now();
        let packets = self.encode(&directions);
        let time = began.elapsed();
        for (client, packet) in self.clients.iter_mut().zip(&packets) {
            client.apply(packet).ok_or("a packet of rsbuf does not fit those before it")?;
        }
        Ok(Cost { time, bytes: packets.iter().map(Vec::len).sum() })
    }

    fn encode(&mut self, directions: &[i8]) -> Vec<Vec<u8>> {
        self.cycle += 1;
        for (number, (tile, &direction)) in (0..).zip(self.tiles.iter().zip(directions)) {
            let [x, z] = tile.map(|axis| axis as u16);
            // SAFETY: nothing else uses the peer's state, and `new` has added this player.
            #[rustfmt::skip]
            unsafe {
                rsbuf::compute_player(
                    x, 0, z, x, z, number,  // Tile, origin and number
                    false, false, -1, direction,  // Teleport, jump, run and walk
                    0, 0, 0, 0,  // Visible, alive and with no details to send
                    Vec::new(), -1,  // Appearance
                    -1, -1, -1, -1, -1,  // Facing
                    -1, -1, -1, -1,  // Damage
                    -1, -1,  // Animation
                    None, None, 0, 0, 0,  // Chat
                    -1, -1, -1,  // Spot animation
                    -1, -1, -1, -1, -1, -1, -1,  // Exact move
                );
            };
        }
        // SAFETY: as above.
        let packet = |number| unsafe { rsbuf::player_info(self.cycle, 0, number, 0, 0, false) };
        let packets = (0..self.tiles.len() as i32).map(packet).collect();
        // SAFETY: nothing else uses the peer's state.
        unsafe { rsbuf::cleanup() };
        packets
    }

    /// The tile of each player that a client knows of, with its own, by their numbers.
    pub(super) fn held_by(&self, client: usize) -> BTreeMap<usize, Tile> {
        let Client { tile, others } = &self.clients[client];
        others.iter().copied().chain([(client, *tile)]).collect()
    }
}
