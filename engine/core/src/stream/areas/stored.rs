//! An area's definition as it is saved and hashed.
//!
//! Format version 1 stored a `local_origin` of zero for an area that was given none. So a stored area also
//! says whether it has one, and the hash takes none as zero.

use std::ops::Deref;
use std::sync::Arc;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Area;
use crate::Error;
use crate::format::Value;
use crate::math::Position;

const HAS_LOCAL_ORIGIN: &str = "has_local_origin";

/// An [`Area`] in the resource `areas`.
#[derive(Clone)]
pub(super) struct StoredArea(pub(super) Arc<Area>);

impl Deref for StoredArea {
    type Target = Area;

    fn deref(&self) -> &Area {
        &self.0
    }
}

impl Serialize for StoredArea {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // The type is private, so the only binary serializer that it meets is the hasher.
        let is_hashed = !serializer.is_human_readable();
        let mut area = serializer.serialize_struct("Area", 10 + usize::from(!is_hashed))?;
        area.serialize_field("name", &self.name)?;
        area.serialize_field("position", &self.position)?;
        area.serialize_field("size", &self.size)?;
        area.serialize_field("scene", &self.scene)?;
        area.serialize_field("assets", &self.assets)?;
        if is_hashed {
            area.serialize_field("local_origin", &self.local_origin.unwrap_or(Position::ZERO))?;
        } else {
            area.serialize_field("local_origin", &self.local_origin)?;
            area.serialize_field(HAS_LOCAL_ORIGIN, &self.local_origin.is_some())?;
        }
        area.serialize_field("load_distance", &self.load_distance)?;
        area.serialize_field("unload_distance", &self.unload_distance)?;
        area.serialize_field("priority", &self.priority)?;
        area.serialize_field("always_loaded", &self.always_loaded)?;
        area.end()
    }
}

impl<'de> Deserialize<'de> for StoredArea {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Value::deserialize(deserializer)?;
        let area = match stored.get(HAS_LOCAL_ORIGIN) {
            Some(_) => Ok(stored.without(HAS_LOCAL_ORIGIN)),
            None => from_version_1(1, stored),
        };
        let area = area.and_then(|area| area.decode()).map_err(de::Error::custom)?;
        Ok(Self(Arc::new(area)))
    }
}

/// Migrates an area that version 1 has stored or recorded.
pub(super) fn from_version_1(_: u32, area: Value) -> Result<Value, Error> {
    let origin = area.get("local_origin").map(Value::decode::<Position>);
    Ok(if origin == Some(Ok(Position::ZERO)) { area.without("local_origin") } else { area })
}
