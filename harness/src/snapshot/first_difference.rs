//! Where a transcript first differs from its snapshot.

use std::collections::BTreeSet;

use farwater::format::Value;

use crate::lead::Lead;

/// What a transcript's text does not say of its own words.
#[derive(Default)]
pub(super) struct Vocabulary {
    /// The names of its entities, which may hold spaces and colons.
    pub(super) entities: BTreeSet<String>,
    /// Its resources and readings of the world. An entity may be called `world` too.
    pub(super) world_parts: BTreeSet<&'static str>,
    /// The parts and keys that are shown only beside another change, and so may have differed earlier.
    pub(super) lazy_fields: BTreeSet<(&'static str, Option<String>)>,
}

/// A line of a transcript that is not indented, and the lines under it.
#[derive(PartialEq)]
struct Block<'a> {
    heading: &'a str,
    lines: Vec<&'a str>,
}

fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::<Block>::new();
    for line in text.trim().lines() {
        match (line.strip_prefix("  "), blocks.last_mut()) {
            (Some(line), Some(block)) => block.lines.push(line),
            _ => blocks.push(Block { heading: line, lines: Vec::new() }),
        }
    }
    blocks
}

/// The number after `start` in a heading.
fn tick_after(start: &str, block: &Block) -> Option<u64> {
    block.heading.strip_prefix(start)?.split(',').next()?.parse().ok()
}

/// A line about the state, as its entity, its component or resource, and what it says of that.
fn split_state<'a>(line: &'a str, vocabulary: &Vocabulary) -> Option<(&'a str, &'a str, &'a str)> {
    let mut spaces = line.rmatch_indices(' ').map(|(at, _)| at);
    let known = spaces.find(|at| vocabulary.entities.contains(&line[..*at]));
    if known.is_none() && line.starts_with(['>', '!', '<']) {
        return None;
    }
    if let Some(entity) = line.strip_suffix(" is gone") {
        return Some((entity, "name", ""));
    }
    let name_end = known.unwrap_or(0);
    let (subject, values) = match line.strip_suffix(" is removed") {
        Some(subject) => (subject, ""),
        None => {
            let colon = name_end + line[name_end..].find(": ")?;
            (&line[..colon], &line[colon + 2..])
        }
    };
    let (entity, part) = subject.rsplit_once(' ')?;
    Some((entity, part, values))
}

/// The first key in which two lists such as `a = 1, b = 2` differ.
fn differing_key(sides: [&str; 2]) -> Option<String> {
    let [a, b] = sides.map(|keys| format!("{{{keys}}}").parse::<Value>().unwrap_or_default());
    let mut fields = [&a, &b].into_iter().flat_map(|side| side.fields().unwrap_or_default());
    fields.find(|(key, _)| a.get(key) != b.get(key)).map(|(key, _)| key.clone())
}

/// The lines that only one side has, each with the other side's lines.
fn unmatched<'a>([a, b]: [&'a [&'a str]; 2]) -> impl Iterator<Item = (&'a str, &'a [&'a str])> {
    let only_in = |own: &'a [&'a str], other: &'a [&'a str]| {
        own.iter().filter(|line| !other.contains(line)).map(move |line| (*line, other))
    };
    only_in(a, b).chain(only_in(b, a))
}

/// Compares the lines of one tick. `when` says how sure that tick is.
fn compare_lines(
    sides: [&[&str]; 2],
    tick: u64,
    when: &str,
    vocabulary: &Vocabulary,
) -> Option<Lead> {
    let state =
        unmatched(sides).find_map(|(line, others)| Some((split_state(line, vocabulary)?, others)));
    let Some(((entity, part, values), others)) = state else {
        let (line, _) = unmatched(sides).next()?;
        let kind = if line.starts_with('>') { "command" } else { "event" };
        let what = match line.split_whitespace().nth(1) {
            Some(name) if !line.starts_with('<') => format!("the {kind} `{name}`"),
            _ => "a client's messages".to_owned(),
        };
        return Some(Lead {
            tick,
            remark: Some(format!("it differs {when}, in {what}")),
            ..Lead::default()
        });
    };
    let other = others
        .iter()
        .filter_map(|line| split_state(line, vocabulary))
        .find(|it| (it.0, it.1) == (entity, part));
    let key = differing_key([values, other.map_or("", |(.., values)| values)]);
    let is_lazy = vocabulary
        .lazy_fields
        .iter()
        .any(|(own, lazy)| *own == part && (lazy.is_none() || *lazy == key));
    let when = if is_lazy { &format!("by tick {tick}") } else { when };
    let field = key.map_or(part.to_owned(), |key| format!("{part}.{key}"));
    let is_entity = entity != "world"
        || (vocabulary.entities.contains(entity) && !vocabulary.world_parts.contains(part));
    Some(Lead {
        tick,
        entity: is_entity.then(|| entity.to_owned()),
        remark: Some(format!("it differs {when}, in {entity} {field}")),
        field: Some(field),
    })
}

/// The first tick on which the two texts have other lines, and the first field that differs there. If their ticks
/// agree, it goes by the last state and the hashes.
pub(super) fn first_difference(
    snapshot: &str,
    transcript: &str,
    vocabulary: &Vocabulary,
) -> Option<Lead> {
    let sides = [blocks(transcript), blocks(snapshot)];
    let lines_under = |is_wanted: &dyn Fn(&Block) -> bool| {
        sides
            .each_ref()
            .map(|side| side.iter().find(|it| is_wanted(it)).map_or(&[][..], |it| &it.lines))
    };
    let mut ticks =
        Vec::from_iter(sides.iter().flatten().filter_map(|block| tick_after("tick ", block)));
    ticks.sort_unstable();
    let heading =
        |start| sides.each_ref().map(|side| side.iter().find(|it| it.heading.starts_with(start)));
    let [end, old_end] = heading("end on tick ").map(|block| tick_after("end on tick ", block?));
    let end = end?;
    let both_reach = end.min(old_end.unwrap_or(end));
    for tick in ticks.into_iter().filter(|tick| *tick <= both_reach) {
        let lines = lines_under(&|block| tick_after("tick ", block) == Some(tick));
        if let Some(lead) = compare_lines(lines, tick, &format!("first on tick {tick}"), vocabulary)
        {
            return Some(lead);
        }
    }
    let remark_on = |tick, remark| Some(Lead { tick, remark: Some(remark), ..Lead::default() });
    if let Some(old_end) = old_end.filter(|old_end| *old_end != end) {
        return remark_on(
            both_reach,
            format!("it ends on tick {end}, and the snapshot on tick {old_end}"),
        );
    }
    let when = format!("by tick {end}");
    let last_state = lines_under(&|block| block.heading.starts_with("end on tick "));
    if let Some(lead) = compare_lines(last_state, end, &when, vocabulary) {
        return Some(lead);
    }
    if let Some((line, _)) = unmatched(lines_under(&|block| block.heading == "hashes")).next() {
        let part = line.rsplit(' ').next()?;
        return remark_on(
            end,
            format!("it differs {when}, in a `{part}` that the snapshot holds only the hash of"),
        );
    }
    let [digested, old_digested] = heading("from tick ");
    let first =
        tick_after("from tick ", digested.or(old_digested).filter(|_| digested != old_digested)?)?;
    let counts = unmatched(lines_under(&|block| block.heading.starts_with("from tick ")));
    let event = counts.filter_map(|(line, _)| line.split(' ').nth(1)).next();
    let what = event.map_or("lines that the snapshot holds only a digest of".to_owned(), |name| {
        format!("how often `{name}` happens")
    });
    remark_on(first, format!("it differs between ticks {first} and {end}, in {what}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SNAPSHOT: &str = "tick 0
  big tug tank: fuel = 2, size = 9
tick 3
  ! horn { loud = true }
  big tug tank: fuel = 1, size = 9
  tug: b position: [1, 0, 0]
  world tank: fuel = 7
from tick 4, 9 more lines (digest abc)
  ! horn x2
end on tick 6, entities: 1
  big tug position: [5, 0, 0]
hashes
  00ff tank
";

    fn after(old: &str, new: &str) -> (u64, Option<String>, String) {
        let lead = lead_after(old, new).unwrap();
        (lead.tick, lead.field, lead.remark.unwrap())
    }

    fn lead_after(old: &str, new: &str) -> Option<Lead> {
        let vocabulary = Vocabulary {
            entities: ["big tug", "tug: b", "world"].map(str::to_owned).into(),
            world_parts: BTreeSet::new(),
            lazy_fields: [("position", None)].into(),
        };
        first_difference(SNAPSHOT, &SNAPSHOT.replacen(old, new, 1), &vocabulary)
    }

    #[test]
    fn it_claims_no_more_than_the_snapshot_shows() {
        assert_eq!(after("[1,", "[2,").2, "it differs by tick 3, in tug: b position");
        assert_eq!(lead_after("fuel = 7", "fuel = 8").unwrap().entity.unwrap(), "world");
        assert!(after("abc", "abd").2.starts_with("it differs between ticks 4 and 6, in lines"));
        assert!(after("x2", "x3").2.ends_with("in how often `horn` happens"));
        assert_eq!(
            after("on tick 6", "on tick 5").2,
            "it ends on tick 5, and the snapshot on tick 6"
        );
    }

    #[test]
    fn it_names_the_first_tick_and_field() {
        let remark = "it differs first on tick 3, in big tug tank.size".to_owned();
        assert_eq!(after("1, size = 9", "1, size = 8"), (3, Some("tank.size".to_owned()), remark));
        assert_eq!(after("tick 3", "tick 2").0, 2);
        assert_eq!(after("tick 3", "tick 4").0, 3);
        assert_eq!(after("true", "false").2, "it differs first on tick 3, in the event `horn`");
        assert_eq!(after("[5,", "[6,").2, "it differs by tick 6, in big tug position");
        assert!(
            after("00ff", "11ff").2.contains("`tank` that the snapshot holds only the hash of")
        );
        assert_eq!(lead_after("", ""), None);
    }
}
