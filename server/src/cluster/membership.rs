//! Which node has which area, and which should.

use super::database::{Database, Fault};

/// A node of the cluster whose lease has not expired.
#[derive(Clone)]
pub(super) struct Member {
    pub(super) name: String,
    /// Random, and new each time that the node starts. The tables call it `life`.
    pub(super) run_id: i64,
    pub(super) url: String,
    pub(super) is_draining: bool,
    /// Whether this node has found its heartbeat to have stopped.
    pub(super) is_silent: bool,
}

impl Member {
    /// Whether it can take areas and clients.
    pub(super) fn is_staying(&self) -> bool {
        !self.is_draining && !self.is_silent
    }
}

/// A node's right to run an area. The epoch is a fencing token: the lease ends when another node takes a
/// later one.
#[derive(Clone)]
pub(super) struct AreaLease {
    pub(super) area: String,
    pub(super) run_id: i64,
    pub(super) epoch: i64,
}

/// An area, and the node that runs it.
#[derive(Clone)]
pub(super) struct AreaAssignment {
    pub(super) area: String,
    /// The owner's `run_id`, or `None` if the area is free.
    pub(super) owner: Option<i64>,
    pub(super) epoch: i64,
    pub(super) tick: u64,
}

/// The live nodes and all areas, as read at one moment. Each list is sorted by name.
#[derive(Clone, Default)]
pub(super) struct Membership {
    pub(super) members: Vec<Member>,
    pub(super) assignments: Vec<AreaAssignment>,
}

impl Membership {
    pub(super) fn read(database: &mut Database) -> Result<Self, Fault> {
        const READ: &str = "
            WITH members AS (SELECT * FROM farwater.nodes WHERE lease > statement_timestamp())
            SELECT name, life, url, is_draining, NULL, NULL FROM members
            UNION ALL SELECT areas.name, life, NULL, NULL, epoch, tick FROM farwater.areas LEFT JOIN members ON life = owner
            ORDER BY 1";
        let mut membership = Self::default();
        for row in database.query(READ, &[])? {
            match row.get(2) {
                Some(url) => membership.members.push(Member {
                    name: row.get(0),
                    run_id: row.get(1),
                    url,
                    is_draining: row.get(3),
                    is_silent: false,
                }),
                None => {
                    let tick = row.get::<_, i64>(5).cast_unsigned();
                    membership.assignments.push(AreaAssignment {
                        area: row.get(0),
                        owner: row.get(1),
                        epoch: row.get(4),
                        tick,
                    });
                }
            }
        }
        Ok(membership)
    }

    pub(super) fn mark_silent(&mut self, run_ids: &[i64]) {
        for member in &mut self.members {
            member.is_silent = run_ids.contains(&member.run_id);
        }
    }

    pub(super) fn owner_of(&self, area: &str) -> Option<&Member> {
        let owner = self.assignments.iter().find(|assignment| assignment.area == area)?.owner?;
        self.members.iter().find(|member| member.run_id == owner)
    }

    pub(super) fn assignments_of(&self, run_id: i64) -> impl Iterator<Item = &AreaAssignment> {
        self.assignments.iter().filter(move |assignment| assignment.owner == Some(run_id))
    }

    /// The members that are staying, each as its number of areas and its `run_id`.
    fn loads(&self) -> Vec<(usize, i64)> {
        let staying = self.members.iter().filter(|member| member.is_staying());
        staying.map(|member| (self.assignments_of(member.run_id).count(), member.run_id)).collect()
    }

    /// The free areas that `run_id` should take. Every node works out the same shares.
    pub(super) fn claims(&self, run_id: i64) -> Vec<&AreaAssignment> {
        let mut loads = self.loads();
        let is_own = |_: &&AreaAssignment| {
            loads.iter_mut().min().is_some_and(|(count, taker)| {
                *count += 1;
                *taker == run_id
            })
        };
        self.assignments
            .iter()
            .filter(|assignment| assignment.owner.is_none())
            .filter(is_own)
            .collect()
    }

    /// The areas that `run_id` should give up to even the load. One node gives up some at a time.
    pub(super) fn surplus(&self, run_id: i64) -> Vec<&AreaAssignment> {
        let loads = self.loads();
        let (Some(least), Some(&(most, fullest))) = (loads.iter().min(), loads.iter().max()) else {
            return Vec::new();
        };
        let is_settled = self
            .assignments
            .iter()
            .all(|assignment| loads.iter().any(|load| Some(load.1) == assignment.owner));
        let is_due = is_settled && fullest == run_id && most >= least.0 + 2;
        let kept = if is_due {
            self.assignments.len().div_ceil(loads.len()).min(most - 1)
        } else {
            usize::MAX
        };
        self.assignments_of(run_id).skip(kept).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_start_settles_with_loads_that_differ_by_at_most_one() {
        for (nodes, areas, draining) in [(1, 5, 0), (3, 4, 0), (3, 9, 2), (5, 3, 1), (4, 256, 3)] {
            let member = |run_id| Member {
                name: String::new(),
                run_id,
                url: String::new(),
                is_draining: run_id == draining,
                is_silent: false,
            };
            let assignment = |number: usize| AreaAssignment {
                area: number.to_string(),
                owner: (!number.is_multiple_of(3)).then_some(nodes),
                epoch: 0,
                tick: 0,
            };
            let mut membership = Membership {
                members: (1..=nodes).map(member).collect(),
                assignments: (0..areas).map(assignment).collect(),
            };
            for run_id in (1..=nodes).cycle().take(4000) {
                let seen = membership.clone();
                let own = |assignment: &AreaAssignment| assignment.area.parse::<usize>().unwrap();
                for assignment in seen.claims(run_id) {
                    membership.assignments[own(assignment)].owner = Some(run_id);
                }
                for assignment in seen.surplus(run_id) {
                    membership.assignments[own(assignment)].owner = None;
                }
            }
            let counts = Vec::from_iter(membership.loads().into_iter().map(|(count, _)| count));
            assert_eq!(counts.iter().sum::<usize>(), areas);
            assert!(counts.iter().max().unwrap() - counts.iter().min().unwrap() <= 1, "{counts:?}");
        }
    }
}
