//! Makes an object to diagnose out of a rule's example.

use std::sync::Arc;

use semver::{Prerelease, Version};

use super::rule_example::{Example, Neighbour};
use super::{Configured, Context, Neighbours, Planned, ResourceType, Rule, Rules, Subject};
use crate::config::syntax::{Block, Body, Source};
use crate::config::{Ignored, Instance, Resource};
use crate::live::Live;
use crate::model::{
    Action, Address, Mode, Path, ProviderConfig, ProviderSource, ResourceName, Step, Value,
};
use crate::state::{Change, Stored};

/// The object's id, by which its neighbour names it.
const ID: &str = "example-1";

/// An example, with what it leaves to its rule filled in.
pub struct Scene<'a> {
    pub example: &'a Example,
    pub place: &'a Path,
    rule: &'a Rule,
    type_name: &'a str,
    provider: ProviderSource,
}

impl<'a> Scene<'a> {
    /// The error is the member that the example has to give, because the rule does not.
    pub fn new(rule: &'a Rule, example: &'a Example) -> Result<Self, &'static str> {
        let place = example.at.as_ref().or(rule.paths.first());
        let place = place.filter(|place| place.root().is_some());
        let plain_type = rule.types.iter().find(|pattern| is_plain(pattern));
        let type_name = example.type_name.as_ref().or(plain_type);
        let provider = rule.providers.first().map_or("", String::as_str);

        Ok(Self {
            example,
            place: place.ok_or("at")?,
            rule,
            type_name: type_name.ok_or("type")?,
            provider: ProviderSource::new(provider),
        })
    }

    /// The object with no plan and no schema, whose state has `stored` at the place.
    pub fn subject(&self, stored: Option<&Value>, rules: &Rules) -> Subject {
        let address = address(self.type_name);
        let state = self.as_read(stored);
        let live = self.as_read(self.example.live.as_ref());

        let version = self.version();
        let mut rules = rules.for_type(&self.provider, Some(&version), self.type_name);
        rules.retain(|rule| rule.holds_for(&state));

        let stored = self.stored(address.clone(), state);
        let neighbour = self.example.neighbour.as_ref();
        let neighbour = neighbour.map(|neighbour| self.neighbour(neighbour));
        let objects = neighbour.into_iter().chain([stored.clone()]);

        Subject {
            config: Configured::Present(Arc::new(self.instance(address.clone()))),
            address,
            stored: Some(stored),
            is_imported_or_forgotten: false,
            reading: Live::Read(live).into(),
            plan: Planned::default(),
            kind: ResourceType {
                provider_version: Some(version),
                rules,
                ..ResourceType::default()
            },
            context: Context {
                neighbours: Arc::new(Neighbours::new(objects, Vec::new())),
                ..Context::default()
            },
        }
    }

    /// A plan that leaves `value` at the place.
    pub fn plan(&self, value: Option<&Value>) -> Planned {
        let action = if value == self.example.live.as_ref() {
            Action::NoOp
        } else {
            Action::Update
        };

        let change = Change::new(action, self.provider.clone(), self.as_read(value));
        Planned {
            change: Some(Arc::new(change)),
            ..Planned::default()
        }
    }

    /// The last that the rule holds for, unless the example names one.
    fn version(&self) -> Version {
        match (&self.example.version, &self.rule.fixed_in) {
            (Some(version), _) => version.clone(),
            (None, Some(fixed)) => Version {
                pre: Prerelease::new("0").expect("a valid pre-release"),
                ..fixed.clone()
            },
            (None, None) => Version::new(u64::MAX, 0, 0),
        }
    }

    /// What all sides share: a value for each of the rule's conditions, and the example's other attributes.
    fn surroundings(&self) -> Value {
        let mut object = empty_object();
        for (path, allowed) in &self.rule.when {
            if let Some(text) = allowed.iter().find(|pattern| is_plain(pattern)) {
                let value = text.parse().map_or(text.as_str().into(), Value::Bool);
                object = placed(&object, path.steps(), Some(&value));
            }
        }

        for (path, value) in &self.example.with {
            object = placed(&object, path.steps(), Some(value));
        }

        object
    }

    /// As a provider returns it: with an id, and with null for an attribute that is not set.
    fn as_read(&self, value: Option<&Value>) -> Value {
        let is_attribute = matches!(self.place.steps().last(), Some(Step::Attr(_)));
        let value = value.or(is_attribute.then_some(&Value::Null));

        let object = self.surroundings().with("id", ID.into());
        placed(&object, self.place.steps(), value)
    }

    fn instance(&self, address: Address) -> Instance {
        let block = Block {
            kind: "resource".into(),
            labels: vec![self.type_name.into(), address.resource.name.clone()],
            body: Body::default(),
            span: Source::new("example.tf", "", false).whole(),
        };

        let resource = Resource {
            block,
            ignored: Ignored::Paths(Vec::new()),
        };

        let provider = ProviderConfig {
            source: self.provider.clone(),
            alias: None,
            settings: empty_object(),
        };

        let configured = self.example.config.as_ref();
        Instance {
            address,
            resource: Arc::new(resource),
            provider: Arc::new(provider),
            value: placed(&self.surroundings(), self.place.steps(), configured),
            sensitive: Vec::new(),
            types: Default::default(),
            depends_on: Vec::new(),
        }
    }

    fn neighbour(&self, neighbour: &Neighbour) -> Arc<Stored> {
        let attributes = Value::object(neighbour.attributes.clone());
        let attributes = attributes.with("target", ID.into());
        self.stored(address(&neighbour.type_name), attributes)
    }

    fn stored(&self, address: Address, attributes: Value) -> Arc<Stored> {
        Arc::new(Stored {
            address,
            provider: self.provider.clone(),
            provider_alias: None,
            provider_in_module: false,
            attributes,
            sensitive: Vec::new(),
            tainted: false,
            wire: Default::default(),
        })
    }
}

fn is_plain(pattern: &str) -> bool {
    !pattern.contains(['*', '?'])
}

fn address(type_name: &str) -> Address {
    let resource = ResourceName {
        mode: Mode::Managed,
        type_name: type_name.into(),
        name: "example".into(),
    };

    Address::new(Default::default(), resource, None)
}

fn empty_object() -> Value {
    Value::object::<&str>([])
}

/// `object` with `value` at the end of `steps`, or with nothing there. Indexes are passed over.
fn placed(object: &Value, steps: &[Step], value: Option<&Value>) -> Value {
    let Some((step, rest)) = steps.split_first() else {
        return value.cloned().unwrap_or_default();
    };

    let Some(name) = step.name() else {
        return placed(object, rest, value);
    };

    let inner = object.get(name).unwrap_or(&Value::Null);
    match rest.first() {
        None if value.is_none() => without(object, name),
        None | Some(Step::Key(_)) => object.with(name, placed(inner, rest, value)),
        // What holds an attribute is a block, and a block is stored as a list.
        Some(Step::Attr(_) | Step::Index(_)) => {
            let block = inner.items().first().unwrap_or(inner);
            object.with(name, Value::array([placed(block, rest, value)]))
        }
    }
}

fn without(object: &Value, name: &str) -> Value {
    let others = object.entries().filter(|(other, _)| &***other != name);
    Value::object(others.map(|(other, value)| (other.clone(), value.clone())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn put(object: serde_json::Value, path: &str, value: Option<&str>) -> Value {
        let path: Path = path.parse().unwrap();
        let value = value.map(Value::from);
        placed(&object.into(), path.steps(), value.as_ref())
    }

    #[test]
    fn a_name_lies_in_a_block_and_a_key_in_a_map() {
        let beside = json!({"a": [{"b": 1}]});
        assert_eq!(
            put(beside, r#"a.tags["k"]"#, Some("v")),
            json!({"a": [{"b": 1, "tags": {"k": "v"}}]}).into()
        );
    }

    #[test]
    fn the_block_stays_when_its_attribute_is_left_out() {
        let set = json!({"a": [{"b": 1}]});
        assert_eq!(put(set, "a.b", None), json!({"a": [{}]}).into());
    }
}
