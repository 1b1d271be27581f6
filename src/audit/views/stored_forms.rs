//! How a snapshot stores what cannot be read back from its printed form.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub mod path {
    use super::{Deserialize, Deserializer, Serialize, Serializer};
    use crate::model::{Path, Step};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.steps().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Path, D::Error> {
        Vec::<Step>::deserialize(deserializer).map(Path::from_iter)
    }
}

pub mod address {
    use super::{Deserialize, Deserializer, Serialize, Serializer};
    use crate::model::{Address, InstanceKey, ResourceName};

    pub fn serialize<S: Serializer>(address: &Address, serializer: S) -> Result<S::Ok, S::Error> {
        let Address {
            module,
            resource:
                ResourceName {
                    mode,
                    type_name,
                    name,
                },
            key,
            deposed,
        } = address;

        let key = key.as_ref().map(|key| match key {
            InstanceKey::Index(index) => serde_json::Value::from(*index),
            InstanceKey::Name(name) => (**name).into(),
        });

        (module.to_string(), mode, type_name, name, key, deposed).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Address, D::Error> {
        let (module, mode, type_name, name, key, deposed) = Deserialize::deserialize(deserializer)?;
        Ok(Address {
            module,
            resource: ResourceName {
                mode,
                type_name,
                name,
            },
            key,
            deposed,
        })
    }
}
