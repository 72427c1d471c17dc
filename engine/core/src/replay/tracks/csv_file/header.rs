//! What the name of a column says about it.

/// The name of a CSV column, in the forms that are matched against known names.
#[derive(Clone)]
pub(super) struct Header {
    pub(super) text: String,
    pub(super) lowercase: String,
    /// In lower case. `ShipID` and `ship-id` both have `ship` and `id`.
    pub(super) words: Vec<String>,
}

/// How closely a header matches one of a list of names, from the closest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// It is the name with this index.
    Exact(usize),
    /// A name is one of its parts between marks such as `_`.
    Part,
    Inside,
    AtEnd,
}

impl Header {
    pub(super) fn new(text: &str) -> Self {
        let mut spaced = String::new();
        let mut after_lowercase = false;
        for sign in text.chars() {
            if after_lowercase && sign.is_uppercase() {
                spaced.push(' ');
            }
            spaced.push(sign);
            after_lowercase = sign.is_lowercase();
        }
        let words = parts(&spaced).map(str::to_lowercase).collect();
        Self { text: text.to_owned(), lowercase: text.to_lowercase(), words }
    }

    pub(super) fn has_any(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| words.contains(&word.as_str()))
    }

    pub(super) fn has_only(&self, words: &[&str]) -> bool {
        !self.words.is_empty() && self.words.iter().all(|word| words.contains(&word.as_str()))
    }

    pub(super) fn likeness(&self, names: &[&str]) -> Option<Likeness> {
        let header = &self.lowercase;
        if let Some(index) = names.iter().position(|name| name == header) {
            Some(Likeness::Exact(index))
        } else if parts(header).any(|part| names.contains(&part)) {
            Some(Likeness::Part)
        // Short names turn up inside other words, as `id` does in `humidity`.
        } else if names.iter().any(|name| name.len() > 3 && header.contains(name)) {
            Some(Likeness::Inside)
        } else {
            let is_at_end = names.iter().any(|name| name.len() > 1 && header.ends_with(name));
            is_at_end.then_some(Likeness::AtEnd)
        }
    }
}

fn parts(text: &str) -> impl Iterator<Item = &str> {
    text.split(|sign: char| !sign.is_alphanumeric()).filter(|part| !part.is_empty())
}

/// The members of `columns` whose headers match `names` most closely.
pub(super) fn likeliest(
    headers: &[Header],
    columns: impl Iterator<Item = usize>,
    names: &[&str],
) -> Vec<usize> {
    let matches = columns.filter_map(|column| Some((headers[column].likeness(names)?, column)));
    let matches = Vec::from_iter(matches);
    let closest = matches.iter().map(|(likeness, _)| *likeness).min();
    matches.into_iter().filter(|(it, _)| Some(*it) == closest).map(|(_, column)| column).collect()
}

pub(super) fn is_in_feet(header: &Header) -> bool {
    header.has_any(&["ft", "feet"])
}
