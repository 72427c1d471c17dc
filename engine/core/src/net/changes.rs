//! Lists of what has come into view, moved and gone.

use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::Error;
use crate::sim::{Id, Payload};

/// An entity as clients know it, in a form that [`Changes`] can list.
pub trait Seen: Payload + Debug + PartialEq {
    /// An ordinary move, which takes fewer bytes than the whole thing.
    type Step: Payload + Debug + PartialEq;

    /// Its entity.
    fn id(&self) -> Id;

    /// How to tell a client that has this of `next`, which differs from it.
    fn change_to(&self, next: &Self) -> Change<Self::Step>;

    /// Makes the move at the client's end. `None` if it is impossible; it must not panic.
    fn apply_step(&mut self, step: &Self::Step) -> Option<()>;
}

/// How a change to a [`Seen`] value is sent: the list of [`Changes`] that it goes in.
pub enum Change<S> {
    /// `moved`, with this step.
    Step(S),
    /// `teleported`.
    Jump,
    /// `removed`, and then `added`.
    Replace,
}

/// A delta update for the things of one kind that a client sees. Apply the lists in the order of the
/// fields.
///
/// Each thing has a small index that it keeps for as long as it exists. An index that is reused between two
/// bulletins is both removed and added. Each list is sorted by index.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, bound = "")]
#[non_exhaustive]
pub struct Changes<T: Seen> {
    /// The indexes of things that are gone or out of view.
    pub removed: Vec<u32>,
    /// Things that are new to the client.
    pub added: Vec<(u32, T)>,
    /// Things that have made an ordinary move, each as a step.
    pub moved: Vec<(u32, T::Step)>,
    /// Things that have jumped, or moved during a bulletin that the client missed. Each is sent whole.
    pub teleported: Vec<(u32, T)>,
}

impl<T: Seen> Default for Changes<T> {
    fn default() -> Self {
        Self { removed: Vec::new(), added: Vec::new(), moved: Vec::new(), teleported: Vec::new() }
    }
}

/// Text formats leave out the empty lists. Other formats keep them, as they may identify fields by
/// position.
impl<T: Seen> Serialize for Changes<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { removed, added, moved, teleported } = self;
        let is_text = serializer.is_human_readable();
        let lengths = [removed.len(), added.len(), moved.len(), teleported.len()];
        let has = lengths.map(|length| length > 0 || !is_text);
        let mut fields =
            serializer.serialize_struct("Changes", has.iter().filter(|has| **has).count())?;
        if has[0] {
            fields.serialize_field("removed", removed)?;
        }
        if has[1] {
            fields.serialize_field("added", added)?;
        }
        if has[2] {
            fields.serialize_field("moved", moved)?;
        }
        if has[3] {
            fields.serialize_field("teleported", teleported)?;
        }
        fields.end()
    }
}

impl<T: Seen> Changes<T> {
    /// How many entries there are in all.
    pub fn len(&self) -> usize {
        self.removed.len() + self.added.len() + self.moved.len() + self.teleported.len()
    }

    /// Whether nothing has happened. No such message is sent.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Applies the changes to what a client holds, by index. It fails if they show that earlier changes
    /// were lost.
    pub fn apply(&self, held: &mut BTreeMap<u32, T>) -> Result<(), Error> {
        let unknown = |index: &u32| misfit(format_args!("nothing has the index {index}"));
        for index in &self.removed {
            held.remove(index).ok_or_else(|| unknown(index))?;
        }
        for (index, thing) in &self.added {
            if held.insert(*index, thing.clone()).is_some() {
                return Err(misfit(format_args!("the index {index} is taken")));
            }
        }
        for (index, step) in &self.moved {
            let moved = held.get_mut(index).ok_or_else(|| unknown(index))?.apply_step(step);
            moved.ok_or_else(|| misfit(format_args!("the index {index} cannot move so")))?;
        }
        for (index, thing) in &self.teleported {
            held.get_mut(index).ok_or_else(|| unknown(index))?.clone_from(thing);
        }
        Ok(())
    }
}

fn misfit(what: impl std::fmt::Display) -> Error {
    Error::input(format_args!("a message does not fit those before it: {what}"))
}
