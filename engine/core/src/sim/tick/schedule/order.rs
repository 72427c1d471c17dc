//! From Bevy's sets, `before`, `after` and `chain` to one fixed order.
//!
//! Bevy's own sort may change with its version, so its schedule only collects the graph here. The order is
//! the topological one that always takes the earliest added of the systems that are free to run.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::panic::Location;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{
    ConditionWithAccess, InternedSystemSet, NodeId, ScheduleConfigs, ScheduleGraph,
    SystemWithAccess,
};
use bevy_ecs::system::ScheduleSystem;
use foldhash::HashMap;

use super::{NamedSystem, Phase, Slot, SystemList};

/// Where a system was added.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub(crate) phase: Phase,
    pub(crate) slot: Slot,
    /// Whether it was added in [`Game::library`](crate::sim::Game::library).
    pub(crate) is_from_library: bool,
    /// Whether it was added in [`Game::predicted`](crate::sim::Game::predicted).
    pub(crate) is_predicted: bool,
    /// The line that added it.
    pub(crate) source: &'static Location<'static>,
}

impl Placement {
    fn rank(self) -> (Phase, Slot) {
        (self.phase, self.slot)
    }
}

/// As in `Phase::Helm`, or `Slot::Last` of `Phase::Streaming`.
impl std::fmt::Display for Placement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.slot != Slot::Main {
            write!(f, "`Slot::{:?}` of ", self.slot)?;
        }
        write!(f, "`Phase::{:?}`", self.phase)
    }
}

/// Systems and sets, with the constraints between them.
#[derive(Default)]
pub(crate) struct SystemGraph {
    schedule: Schedule,
    /// For each system, in the order of adding.
    placements: Vec<Placement>,
}

impl SystemGraph {
    pub(crate) fn add(&mut self, placement: Placement, systems: ScheduleConfigs<ScheduleSystem>) {
        self.schedule.add_systems(systems);
        self.placements.resize(self.schedule.graph().systems.len(), placement);
    }

    pub(crate) fn configure_sets(&mut self, sets: ScheduleConfigs<InternedSystemSet>) {
        self.schedule.configure_sets(sets);
    }

    /// Fails if no order meets the constraints.
    pub(super) fn into_list(mut self) -> Result<SystemList, String> {
        let graph = self.schedule.graph_mut();
        let keys = Vec::from_iter(graph.systems.iter().map(|(key, ..)| key));
        let sets = Vec::from_iter(graph.system_sets.iter().map(|(key, ..)| key));
        let mut nodes = Vec::from_iter(keys.iter().copied().map(NodeId::System));
        nodes.extend(sets.iter().copied().map(NodeId::Set));

        let mut systems = Vec::new();
        for (key, placement) in keys.iter().zip(self.placements) {
            // Bevy's graph gives no system away, so an idle one takes its place.
            let idle = SystemWithAccess::new(Box::new(IntoSystem::into_system(|| {})));
            let system = graph.systems.get_mut(*key).expect("the graph has listed this key");
            systems.push(NamedSystem::new(Box::new(std::mem::replace(system, idle)), placement));
        }
        let order = sort(graph, &nodes, &systems)?;
        check_phases(&order, &systems)?;

        let mut condition_count = 0;
        for &node in &nodes {
            let conditions = take_conditions(graph, node);
            if conditions.is_empty() {
                continue;
            }
            let below = descendants(graph, node);
            let members = order.iter().copied().filter(|system| below.contains(&nodes[*system]));
            let members = Vec::from_iter(members);
            let Some(&first) = members.first() else { continue };
            for condition in conditions {
                systems[first].conditions.push((condition_count, condition.condition));
                members.iter().for_each(|member| systems[*member].requires.push(condition_count));
                condition_count += 1;
            }
        }
        let mut systems = Vec::from_iter(systems.into_iter().map(Some));
        let systems = order.into_iter().filter_map(|system| systems[system].take()).collect();
        Ok(SystemList { systems, verdicts: vec![false; condition_count] })
    }
}

fn take_conditions(graph: &mut ScheduleGraph, node: NodeId) -> Vec<ConditionWithAccess> {
    let conditions = match node {
        NodeId::System(key) => graph.systems.get_conditions_mut(key),
        NodeId::Set(key) => graph.system_sets.get_conditions_mut(key),
    };
    conditions.map(std::mem::take).unwrap_or_default()
}

/// `node`, and all that is in it if it is a set.
fn descendants(graph: &ScheduleGraph, node: NodeId) -> BTreeSet<NodeId> {
    let mut found = BTreeSet::new();
    let mut waiting = vec![node];
    while let Some(node) = waiting.pop() {
        if found.insert(node) {
            waiting.extend(graph.hierarchy().neighbors(node));
        }
    }
    found
}

/// The numbers of `systems` in the order in which they run. `nodes` lists the systems, and then the sets.
///
/// Each node is two vertices, its start and its end. So a constraint on a set covers its members, and
/// holds across a set that has none.
fn sort(
    graph: &ScheduleGraph,
    nodes: &[NodeId],
    systems: &[NamedSystem],
) -> Result<Vec<usize>, String> {
    let numbers = HashMap::from_iter(nodes.iter().copied().zip(0_usize..));
    let start = |node: NodeId| 2 * numbers[&node];
    let end = |node: NodeId| start(node) + 1;
    let mut edges = Vec::from_iter(nodes.iter().map(|&node| (start(node), end(node))));
    for (set, member) in graph.hierarchy().all_edges() {
        edges.extend([(start(set), start(member)), (end(member), end(set))]);
    }
    edges.extend(graph.dependency().all_edges().map(|(before, after)| (end(before), start(after))));

    let mut successors = vec![Vec::new(); 2 * nodes.len()];
    let mut blockers = vec![0; 2 * nodes.len()];
    for (from, to) in edges {
        successors[from].push(to);
        blockers[to] += 1;
    }
    // Only a system's start has a rank. Every other vertex is passed as soon as it is free.
    let entry = |vertex: usize| {
        let system = systems.get(vertex / 2).filter(|_| vertex.is_multiple_of(2));
        Reverse((system.map(|system| system.placement.rank()), vertex))
    };
    let unblocked = (0..blockers.len()).filter(|vertex| blockers[*vertex] == 0);
    let mut free = BinaryHeap::from_iter(unblocked.map(entry));
    let mut order = Vec::new();
    while let Some(Reverse((rank, vertex))) = free.pop() {
        if rank.is_some() {
            order.push(vertex / 2);
        }
        for &next in &successors[vertex] {
            blockers[next] -= 1;
            if blockers[next] == 0 {
                free.push(entry(next));
            }
        }
    }
    if order.len() < systems.len() {
        let stuck = (0..systems.len()).filter(|system| blockers[2 * system] > 0);
        let names = Vec::from_iter(stuck.map(|system| &*systems[system].name)).join("`, `");
        return Err(format!(
            "`before`, `after` and `chain` form a cycle, which holds up `{names}`"
        ));
    }
    Ok(order)
}

/// Fails if a system has had to wait for one of a later phase or slot.
fn check_phases(order: &[usize], systems: &[NamedSystem]) -> Result<(), String> {
    for pair in order.windows(2) {
        let awaited = &systems[pair[0]];
        let waiting = &systems[pair[1]];
        if awaited.placement.rank() > waiting.placement.rank() {
            return Err(format!(
                "the system `{}` is in {}, so it cannot run after `{}` in {}",
                waiting.name, waiting.placement, awaited.name, awaited.placement
            ));
        }
    }
    Ok(())
}
