//! What an apply does to one object.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    NoOp,
    Create,
    Read,
    Update,
    Replace,
    Delete,
    Forget,
}

impl Action {
    /// Completes "It is ...".
    pub fn participle(self) -> &'static str {
        match self {
            Self::NoOp => "left as it is",
            Self::Create => "created",
            Self::Read => "read only during the apply",
            Self::Update => "updated",
            Self::Replace => "replaced",
            Self::Delete => "destroyed",
            Self::Forget => "forgotten",
        }
    }
}
