//! Which node has which area, and which should.

use super::database::{Database, Fault};

/// A node whose lease holds.
#[derive(Clone)]
pub(super) struct Member {
    pub(super) name: String,
    pub(super) life: i64,
    pub(super) url: String,
    pub(super) is_draining: bool,
}

#[derive(Clone)]
pub(super) struct Post {
    pub(super) area: String,
    /// The life of a member, or `None` if it is free.
    pub(super) owner: Option<i64>,
    pub(super) epoch: i64,
    pub(super) tick: u64,
}

/// Each list is by name.
#[derive(Clone, Default)]
pub(super) struct Roll {
    pub(super) members: Vec<Member>,
    pub(super) posts: Vec<Post>,
}

impl Roll {
    pub(super) fn read(database: &mut Database) -> Result<Self, Fault> {
        const READ: &str = "
            WITH members AS (SELECT * FROM farwater.nodes WHERE lease > statement_timestamp())
            SELECT name, life, url, is_draining, NULL, NULL FROM members
            UNION ALL SELECT areas.name, life, NULL, NULL, epoch, tick FROM farwater.areas LEFT JOIN members ON life = owner
            ORDER BY 1";
        let mut roll = Self::default();
        for row in database.query(READ, &[])? {
            match row.get(2) {
                Some(url) => roll.members.push(Member {
                    name: row.get(0),
                    life: row.get(1),
                    url,
                    is_draining: row.get(3),
                }),
                None => {
                    let tick = row.get::<_, i64>(5).cast_unsigned();
                    roll.posts.push(Post {
                        area: row.get(0),
                        owner: row.get(1),
                        epoch: row.get(4),
                        tick,
                    });
                }
            }
        }
        Ok(roll)
    }

    pub(super) fn owner_of(&self, area: &str) -> Option<&Member> {
        let owner = self.posts.iter().find(|post| post.area == area)?.owner?;
        self.members.iter().find(|member| member.life == owner)
    }

    pub(super) fn posts_of(&self, life: i64) -> impl Iterator<Item = &Post> {
        self.posts.iter().filter(move |post| post.owner == Some(life))
    }

    /// Those that take areas, each as how many it has and its life.
    fn loads(&self) -> Vec<(usize, i64)> {
        let staying = self.members.iter().filter(|member| !member.is_draining);
        staying.map(|member| (self.posts_of(member.life).count(), member.life)).collect()
    }

    /// The free areas that `life` should take. Every node works out the same shares.
    pub(super) fn claims(&self, life: i64) -> Vec<&Post> {
        let mut loads = self.loads();
        let is_own = |_: &&Post| {
            loads.iter_mut().min().is_some_and(|(count, taker)| {
                *count += 1;
                *taker == life
            })
        };
        self.posts.iter().filter(|post| post.owner.is_none()).filter(is_own).collect()
    }

    /// The areas that `life` should give up to even the load. One node gives up some at a time.
    pub(super) fn surplus(&self, life: i64) -> Vec<&Post> {
        let loads = self.loads();
        let (Some(least), Some(&(most, fullest))) = (loads.iter().min(), loads.iter().max()) else {
            return Vec::new();
        };
        let is_settled =
            self.posts.iter().all(|post| loads.iter().any(|load| Some(load.1) == post.owner));
        let is_due = is_settled && fullest == life && most >= least.0 + 2;
        let kept =
            if is_due { self.posts.len().div_ceil(loads.len()).min(most - 1) } else { usize::MAX };
        self.posts_of(life).skip(kept).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_start_settles_with_loads_that_differ_by_at_most_one() {
        for (nodes, areas, draining) in [(1, 5, 0), (3, 4, 0), (3, 9, 2), (5, 3, 1), (4, 256, 3)] {
            let member = |life| Member {
                name: String::new(),
                life,
                url: String::new(),
                is_draining: life == draining,
            };
            let post = |number: usize| Post {
                area: number.to_string(),
                owner: (!number.is_multiple_of(3)).then_some(nodes),
                epoch: 0,
                tick: 0,
            };
            let mut roll = Roll {
                members: (1..=nodes).map(member).collect(),
                posts: (0..areas).map(post).collect(),
            };
            for life in (1..=nodes).cycle().take(4000) {
                let seen = roll.clone();
                let own = |post: &Post| post.area.parse::<usize>().unwrap();
                seen.claims(life)
                    .into_iter()
                    .for_each(|post| roll.posts[own(post)].owner = Some(life));
                seen.surplus(life).into_iter().for_each(|post| roll.posts[own(post)].owner = None);
            }
            let counts = Vec::from_iter(roll.loads().into_iter().map(|(count, _)| count));
            assert_eq!(counts.iter().sum::<usize>(), areas);
            assert!(counts.iter().max().unwrap() - counts.iter().min().unwrap() <= 1, "{counts:?}");
        }
    }
}
