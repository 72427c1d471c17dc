//! Finding out at registration whether a type would come back from a save as it was.
//!
//! Serde shows a `HashSet` or a skipped field only in a value. So this serializes the type's default, and
//! random values of it. A save refuses whatever those have missed.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::format::Value;
use crate::math::Rng;
use crate::sim::{Corpus, State, ValueGenerator, catch_panic};
use crate::{Error, format};

const SAMPLES: usize = 256;

/// The types that have passed. The checks build a game again on every tick, and would repeat the work.
static STORABLE: Mutex<BTreeSet<TypeId>> = Mutex::new(BTreeSet::new());

/// Fails with what is wrong with `T` as state.
pub(crate) fn check_storable<T: State>() -> Result<(), Error> {
    let storable = || STORABLE.lock().unwrap_or_else(PoisonError::into_inner);
    if storable().contains(&TypeId::of::<T>()) {
        return Ok(());
    }
    catch_panic(|| Value::of_state(&T::default())).map_err(Error::failure)??;
    let mut rng = Rng::from_key(0);
    let corpus = Corpus::default();
    for _ in 0..SAMPLES {
        let serialized = catch_panic(|| {
            let mut generator = ValueGenerator::new(&mut rng, &corpus).without_extremes();
            T::deserialize(&mut generator).map(|sample| Value::of_state(&sample))
        });
        // A made-up value may well be one that the game never has, so a panic or another error says nothing.
        if let Ok(Ok(Err(error))) = serialized
            && format::is_unstorable(&error)
        {
            return Err(error);
        }
    }
    storable().insert(TypeId::of::<T>());
    Ok(())
}
