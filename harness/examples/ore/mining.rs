//! The command that edits the field.

use farwater::format::Value;
use farwater::prelude::*;
use farwater::sim::{Archive, ArchiveView};
use serde::{Deserialize, Serialize};

use crate::field::{Field, archive_key, generate, mined};
use crate::streaming::Deposits;

/// The command `mine`. It works on a cell that is not loaded too.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Mine {
    pub(crate) position: Position,
    pub(crate) tons: u32,
}

/// The answer of the probe `ore`.
#[derive(Clone, Serialize, Deserialize)]
struct OreAnswer {
    mined: u32,
    is_loaded: bool,
}

fn mine(order: &Mine, world: &mut World) -> Result<(), Refusal> {
    let cell = world.resource::<Field>().cell_at(order.position);
    let total = mined(ArchiveView::of(world), cell)?.saturating_add(order.tons);
    let left = generate(world.resource::<Clock>().seed(), cell).checked_sub(total);
    let left = left.ok_or("there is not that much ore there")?;
    Archive::write_value(world, &archive_key(cell), Some(&Value::of(&total)?))?;
    if let Some(tons) = world.resource_mut::<Deposits>().0.get_mut(&cell) {
        *tons = left;
    }
    Ok(())
}

pub(crate) fn feature(game: &mut Game) {
    // Every area of a cluster has the whole field, so each must get the edit.
    game.shared_command("mine", mine);
    // All commands for one cell must go to one area, so that they have one order.
    game.command_place(|order: &Mine, world| {
        let field = world.resource::<Field>();
        Some(field.corner(field.cell_at(order.position)))
    });
    game.open(|order: &Mine, player, world| {
        let is_near = world.component_of::<Position>(player)?.is_within(order.position, 100);
        if is_near { Ok(()) } else { Err("that is out of reach".into()) }
    });
    game.probe("ore", |position: Position, world| {
        let cell = world.resource::<Field>().cell_at(position);
        let is_loaded = world.resource::<Deposits>().0.contains_key(&cell);
        Ok(OreAnswer { mined: mined(ArchiveView::of(world), cell)?, is_loaded })
    });
}
