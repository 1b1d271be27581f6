//! What a field manager's name stands for. `assets/field-managers.toml` holds the names.

use std::sync::LazyLock;

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::live::Manager;

const SOURCE: &str = include_str!("../../assets/field-managers.toml");

static KNOWN: LazyLock<Known> =
    LazyLock::new(|| toml::from_str(SOURCE).expect("valid field managers"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Known {
    terraform: Vec<String>,
    by_hand: Vec<String>,
    controller: Vec<Controller>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Controller {
    names: Vec<String>,
    subresource: Option<String>,
    #[serde(default)]
    needs_autoscaler: bool,
    fields: Vec<String>,
    is: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Terraform,
    ByHand,
    /// It sets the field again after an apply. The text says what it is.
    Controller(&'static str),
    /// An autoscaler that has since been deleted.
    FormerAutoscaler,
    Unknown,
}

impl Role {
    /// `field` is the names that lead to what `manager` owns, joined with dots.
    pub fn of(manager: &Manager, field: &str, has_autoscaler: Option<bool>) -> Self {
        if is_among(&manager.name, &KNOWN.terraform) {
            return Self::Terraform;
        }

        if is_among(&manager.name, &KNOWN.by_hand) {
            return Self::ByHand;
        }

        let mut controllers = KNOWN.controller.iter();
        match controllers.find(|controller| controller.keeps(manager, field)) {
            Some(controller) if controller.needs_autoscaler && has_autoscaler == Some(false) => {
                Self::FormerAutoscaler
            }
            Some(controller) => Self::Controller(&controller.is),
            None => Self::Unknown,
        }
    }
}

impl Controller {
    fn keeps(&self, manager: &Manager, field: &str) -> bool {
        let wanted = self.subresource.as_deref();
        let is_its_route = wanted.is_none() || wanted == manager.subresource.as_deref();

        is_its_route && is_among(&manager.name, &self.names) && is_among(field, &self.fields)
    }
}

fn is_among(text: &str, patterns: &[String]) -> bool {
    patterns
        .iter()
        .any(|pattern| WildMatch::new(pattern).matches(text))
}
