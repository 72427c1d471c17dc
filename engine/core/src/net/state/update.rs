//! One client's update.

use super::budget::{Candidate, leave_out, priority};
use super::header::{HAS_DIGEST, HAS_HEADER, HAS_REMOVALS, HAS_TICK};
use super::table::{Role, StateTable};
use crate::format::binary::Writer;
use crate::math::{Fixed, Position};
use crate::net::IndexTable;
use crate::sim::Id;

/// A checked client gets a digest with one update in this many. A wrong entity stays wrong, so it is still found.
const DIGEST_EVERY: u64 = 8;
/// About what an entry takes beside its patch.
const ENTRY_BYTES: usize = 2;

/// An entity that a client should hold.
#[derive(Clone, Copy, Debug)]
struct Wanted {
    index: u32,
    role: Role,
    /// Whether the client has it at all.
    is_held: bool,
    /// Whether it must be sent whole, as no patch fits what the client has.
    is_stale: bool,
    /// For how many updates in a row the budget has left it out.
    waited: u32,
}

impl Wanted {
    #[inline]
    fn bytes<'a>(&self, table: &'a StateTable) -> &'a [u8] {
        if self.is_stale {
            table.whole(self.index, self.role)
        } else {
            table.patch(self.index, self.role)
        }
    }

    #[inline]
    fn cost(&self, table: &StateTable) -> usize {
        match self.bytes(table).len() {
            0 => 0,
            length => length + ENTRY_BYTES,
        }
    }
}

/// Writes ascending indexes, each as its distance from the one before, with a flag in the lowest bit.
#[derive(Default)]
struct IndexWriter {
    next: u32,
}

impl IndexWriter {
    #[inline]
    fn write(&mut self, index: u32, flag: bool, out: &mut Writer) {
        out.number(u64::from(index - self.next) << 1 | u64::from(flag));
        self.next = index + 1;
    }
}

/// The server's record of one client of the state stream.
#[derive(Clone, Debug)]
pub(in crate::net) struct StateClient {
    budget_bytes: usize,
    pub(in crate::net) is_checked: bool,
    /// By index.
    wanted: Vec<Wanted>,
}

impl StateClient {
    pub(in crate::net) fn new(budget_bytes: usize) -> Self {
        Self { budget_bytes, is_checked: false, wanted: Vec::new() }
    }

    /// The update for `player`, who was last told of the bulletin `told`, and has now `seen` these from `eye`.
    pub(in crate::net) fn update(
        &mut self,
        table: &StateTable,
        player: Id,
        told: u64,
        (seen, eye): (&[u32], Position),
        view_range: Fixed,
    ) -> Vec<u8> {
        // A client that has missed a bulletin has missed its patches.
        let starts = told < table.started || told + 1 != table.number;
        if starts {
            self.wanted.clear();
        }
        let removed = self.follow_roles(table, told, &table.roles(player, seen));
        let total: usize = self.wanted.iter().map(|wanted| wanted.cost(table)).sum();
        let mut is_left_out = Vec::new();
        if total > self.budget_bytes {
            is_left_out.resize(self.wanted.len(), false);
            let candidates = self.candidates(table, player, eye, view_range);
            leave_out(candidates, self.budget_bytes).for_each(|place| is_left_out[place] = true);
        }

        let mut out = Writer { bytes: Vec::with_capacity(total.min(self.budget_bytes) + 16) };
        let mut parts = 0;
        out.raw(&[0]);
        if starts {
            parts |= HAS_HEADER;
            out.sized(&table.header);
        }
        if starts || table.gap != 1 {
            parts |= HAS_TICK;
            out.number(table.clock.tick());
        }
        let is_its_turn =
            table.number.wrapping_add(player.to_bits() as u64).is_multiple_of(DIGEST_EVERY);
        if self.is_checked && is_its_turn && !is_left_out.contains(&true) {
            parts |= HAS_DIGEST;
            let terms = self.wanted.iter().map(|it| table.digest_term(it.index, it.role));
            out.raw(&terms.fold(0, u64::wrapping_add).to_le_bytes());
        }
        if !removed.is_empty() {
            parts |= HAS_REMOVALS;
            out.count(removed.len());
            let mut indexes = IndexWriter::default();
            for (index, is_gone) in removed {
                indexes.write(index, is_gone, &mut out);
            }
        }
        out.bytes[0] = parts;
        self.write_entries(table, &is_left_out, &mut out);
        out.bytes
    }

    fn write_entries(&mut self, table: &StateTable, is_left_out: &[bool], out: &mut Writer) {
        let mut indexes = IndexWriter::default();
        for (place, wanted) in self.wanted.iter_mut().enumerate() {
            if is_left_out.get(place) == Some(&true) {
                wanted.is_stale = true;
                wanted.waited = wanted.waited.saturating_add(1);
                continue;
            }
            let bytes = wanted.bytes(table);
            if !bytes.is_empty() {
                indexes.write(wanted.index, wanted.is_stale, out);
                out.raw(bytes);
                *wanted = Wanted { is_held: true, is_stale: false, waited: 0, ..*wanted };
            }
        }
    }

    /// Makes `roles` what is wanted. Returns the indexes that the client must drop, each with whether its entity has
    /// gone, and not just left the view.
    fn follow_roles(
        &mut self,
        table: &StateTable,
        told: u64,
        roles: &[(u32, Role)],
    ) -> Vec<(u32, bool)> {
        let is_gone = |old: &Wanted| table.entries[old.index as usize].added > told;
        let earlier = std::mem::replace(&mut self.wanted, Vec::with_capacity(roles.len()));
        let mut earlier = earlier.into_iter().peekable();
        let mut removed = Vec::new();
        let mut remove =
            |old: Wanted| removed.extend(old.is_held.then(|| (old.index, is_gone(&old))));
        for &(index, role) in roles {
            while let Some(old) =
                earlier.next_if(|old| old.index < index || old.index == index && is_gone(old))
            {
                remove(old);
            }
            self.wanted.push(match earlier.next_if(|old| old.index == index) {
                Some(old) => Wanted { role, is_stale: old.is_stale || old.role != role, ..old },
                None => Wanted { index, role, is_held: false, is_stale: true, waited: 0 },
            });
        }
        earlier.for_each(remove);
        removed
    }

    fn candidates(
        &self,
        table: &StateTable,
        player: Id,
        eye: Position,
        view_range: Fixed,
    ) -> Vec<Candidate> {
        let carriers = std::iter::successors(table.index_of(player), |index| {
            table.dependencies(*index).next()
        });
        let essential = Vec::from_iter(carriers.take(self.wanted.len()));
        let with_news = self.wanted.iter().enumerate().filter(|(_, wanted)| wanted.cost(table) > 0);
        let candidate = |(place, wanted): (usize, &Wanted)| Candidate {
            place,
            bytes: wanted.cost(table),
            priority: priority(
                &table.rows[wanted.index as usize],
                wanted.role,
                wanted.waited,
                eye,
                view_range,
            ),
            is_essential: essential.contains(&wanted.index),
            is_patch: !wanted.is_stale,
        };
        with_news.map(candidate).collect()
    }
}
