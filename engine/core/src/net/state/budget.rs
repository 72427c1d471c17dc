//! Choosing what waits, when a client's update is over its budget.

use super::table::{Role, Row};
use crate::math::{Fixed, Position};
use crate::net::relevance::apart;

/// How much more urgent an entity is to its owner.
const OWNER_WEIGHT: f64 = 16.0;

/// An entity that a client has news of.
pub(super) struct Candidate {
    /// Its place among all that the client should hold.
    pub(super) place: usize,
    pub(super) bytes: usize,
    pub(super) priority: f64,
    /// Whether it is the player or carries them.
    pub(super) is_essential: bool,
    /// Whether it is a patch. One that waits must later go whole, which takes several times the bytes.
    pub(super) is_patch: bool,
}

/// It grows with each update that the entity has `waited` for, so none waits for ever.
pub(super) fn priority(
    row: &Row,
    role: Role,
    waited: u32,
    eye: Position,
    view_range: Fixed,
) -> f64 {
    let distance = apart(row.position, eye).into_iter().max().unwrap_or(0) as f64;
    let range = row.relevance.range.unwrap_or(view_range).to_bits().max(1) as f64;
    let weight = match role {
        Role::Owner => OWNER_WEIGHT,
        Role::Viewer | Role::Dependent => 1.0 / (1.0 + 3.0 * (distance / range).min(1.0)),
    };
    weight * f64::from(row.relevance.importance.max(1)) * (f64::from(waited) + 1.0)
}

/// The places of the candidates that have to wait.
///
/// If all patches fit, they go, so that a client which has just joined settles on them. The rest go by priority, and
/// the first of those whatever its size.
pub(super) fn leave_out(
    mut candidates: Vec<Candidate>,
    budget_bytes: usize,
) -> impl Iterator<Item = usize> {
    let bytes_of = |all: &[Candidate], goes: &dyn Fn(&Candidate) -> bool| -> usize {
        all.iter().filter(|it| goes(it)).map(|it| it.bytes).sum()
    };
    let patches_fit = bytes_of(&candidates, &|it| it.is_essential || it.is_patch) <= budget_bytes;
    let goes_first = |it: &Candidate| it.is_essential || it.is_patch && patches_fit;
    let mut spent = bytes_of(&candidates, &goes_first);
    candidates.retain(|it| !goes_first(it));
    candidates.sort_by(|a, b| b.priority.total_cmp(&a.priority));
    candidates.into_iter().enumerate().filter_map(move |(rank, candidate)| {
        spent += candidate.bytes;
        (rank > 0 && spent > budget_bytes).then_some(candidate.place)
    })
}
