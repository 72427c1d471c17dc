//! How a cluster is doing.

use serde::Serialize;

use super::database::{Database, Fault};
use super::membership::Membership;

/// A snapshot of a cluster's nodes and areas, for operators.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The nodes whose lease has not expired, sorted by name.
    pub nodes: Vec<NodeStatus>,
    /// All areas, sorted by name.
    pub areas: Vec<AreaStatus>,
}

/// A running node.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeStatus {
    /// The node's name, which is unique in the cluster.
    pub name: String,
    /// Where clients find it.
    pub url: String,
    /// Whether it is handing its areas on, to stop.
    pub is_draining: bool,
}

/// The owner and the progress of one area, whether or not it is running.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AreaStatus {
    /// The area's name in the scenario, or `world` if that has no areas.
    pub name: String,
    /// The name of its node.
    pub owner: Option<String>,
    /// How often a node has taken the area.
    pub epoch: u64,
    /// The latest tick that the area has committed.
    pub tick: u64,
    /// How many ticks it is behind the foremost area.
    pub lag: u64,
    /// The time since that commit.
    pub idle_s: f64,
    /// The entities on their way to it, not counting what they carry.
    pub in_transit: u64,
    /// The ticks of its oldest and its latest save.
    pub saves: Option<[u64; 2]>,
    /// The latest tick on which it has failed.
    pub failed: Option<u64>,
}

impl Status {
    pub(super) fn read(database: &mut Database) -> Result<Self, Fault> {
        const READ: &str = "
            SELECT name, epoch, tick, max(tick) OVER () - tick, extract(epoch FROM clock_timestamp() - committed)::float8,
                (SELECT count(*) FROM farwater.transit WHERE target = name),
                (SELECT min(tick) FROM farwater.saves WHERE area = name),
                (SELECT max(tick) FROM farwater.saves WHERE area = name),
                (SELECT tick FROM farwater.failures WHERE area = name)
            FROM farwater.areas ORDER BY name";
        let membership = Membership::read(database)?;
        let areas = database.query(READ, &[])?.into_iter().map(|row| {
            let number = |column| row.get::<_, Option<i64>>(column).map(i64::cast_unsigned);
            let [epoch, tick, lag, in_transit] =
                [1, 2, 3, 5].map(|column| number(column).unwrap_or(0));
            AreaStatus {
                name: row.get(0),
                owner: membership.owner_of(row.get(0)).map(|owner| owner.name.clone()),
                idle_s: row.get(4),
                saves: number(6).zip(number(7)).map(Into::into),
                failed: number(8),
                epoch,
                tick,
                lag,
                in_transit,
            }
        });
        let areas = areas.collect();
        let nodes = membership.members.into_iter().map(|it| NodeStatus {
            name: it.name,
            url: it.url,
            is_draining: it.is_draining,
        });
        Ok(Self { nodes: nodes.collect(), areas })
    }
}
