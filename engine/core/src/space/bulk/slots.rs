//! Small numbers for the frames that entities are in.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::storage::TableId;
use bevy_ecs::world::{World, WorldId};
use foldhash::HashMap;

use super::{Rows, Tables};
use crate::sim::{ChangeWindow, Id, StructuralChanges};
use crate::space::{Family, Parent};

/// Gives each frame a *slot*, and remembers the slot of each row's parent. Finding a rider's frame is then
/// a read from an array, and not from a hash map.
pub(in crate::space) struct FrameSlots {
    /// The frames by slot. The first is the root.
    frames: Vec<Option<Id>>,
    slots: HashMap<Id, u32>,
    /// For each table with parents, its structural version and the slots of its rows.
    tables: HashMap<u32, (u64, Vec<u32>)>,
    /// The world of `tables`. A parent that was written after this change tick is not in them.
    seen: Option<(WorldId, Tick)>,
}

impl Default for FrameSlots {
    fn default() -> Self {
        Self {
            frames: vec![None],
            slots: HashMap::default(),
            tables: HashMap::default(),
            seen: None,
        }
    }
}

impl FrameSlots {
    /// The frames by slot.
    pub(in crate::space) fn frames(&self) -> &[Option<Id>] {
        &self.frames
    }

    /// Forgets every frame.
    pub(in crate::space) fn clear(&mut self) {
        self.frames.truncate(1);
        self.slots.clear();
        self.tables.clear();
    }

    /// The slot of the frame that the first of `rows` is in.
    #[inline]
    pub(in crate::space) fn of_first(&mut self, rows: &Rows) -> u32 {
        rows.parents.map_or(0, |parents| self.slot_of(parents[0]))
    }

    #[inline]
    fn slot_of(&mut self, Parent(frame): Parent) -> u32 {
        if let Some(slot) = self.slots.get(&frame) {
            return *slot;
        }
        let slot = self.frames.len() as u32;
        self.frames.push(Some(frame));
        self.slots.insert(frame, slot);
        slot
    }

    /// Brings the slots of all rows up to date.
    pub(in crate::space) fn follow(&mut self, world: &World, tables: &Tables) {
        let window = ChangeWindow::since(
            self.seen.filter(|(id, _)| *id == world.id()).map(|it| it.1),
            world,
        );
        self.seen = Some((world.id(), window.seen()));
        // A frame keeps its slot when its last rider has gone, until such frames are the majority.
        let in_use = world.get_resource::<Family>().map_or(0, Family::parent_count);
        if window.after.is_none() || self.slots.len() > 2 * in_use {
            self.clear();
        }
        let changes = world.resource::<StructuralChanges>();
        for table in tables.all() {
            let Some(parents) = table.rows.parents else { continue };
            let version = changes.table_version(table.id);
            let (known, mut slots) = self.tables.remove(&table.id.as_u32()).unwrap_or_default();
            if known != version || window.touches::<Parent>(world, table.id) {
                slots.clear();
                slots.extend(parents.iter().map(|parent| self.slot_of(*parent)));
            }
            self.tables.insert(table.id.as_u32(), (version, slots));
        }
    }

    /// The slots of a table's rows, as of the latest [`follow`](Self::follow). `None` for the root.
    pub(in crate::space) fn of_table(&self, table: TableId) -> Option<&[u32]> {
        self.tables.get(&table.as_u32()).map(|(_, slots)| &slots[..])
    }
}
