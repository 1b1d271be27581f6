//! What keeps an edit from being safe, although it ends its finding here.

use std::fmt;

use super::Proof;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// The value looks like one of a fixed set of words, and only the service has been seen to use it.
    UnvalidatedWord,
    /// The same, where a rule says that only a later provider than the locked one knows the service's word.
    WordOfLaterProvider,
    /// A function is applied to values that other deployments supply, and no rule says that the service does the same.
    OtherValues,
    /// The value was observed in this deployment, and the edit sets it in all.
    OtherDeployments,
}

impl Doubt {
    /// A running provider validates what is written, and knows nothing of other deployments.
    pub fn outlasts(self, proof: Proof) -> bool {
        proof != Proof::Replanned || matches!(self, Self::OtherValues | Self::OtherDeployments)
    }

    /// Whether it also keeps the edit from being recommended.
    pub fn is_grave(self) -> bool {
        self == Self::WordOfLaterProvider
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnvalidatedWord => {
                "No provider has validated this value, and it may refuse it. Run `terraform validate` afterwards."
            }
            Self::WordOfLaterProvider => {
                "The locked provider does not know this as a name for the configured value, and is likely to refuse it."
            }
            Self::OtherValues => {
                "It also changes the values that other workspaces, variable files or callers supply."
            }
            Self::OtherDeployments => {
                "Other workspaces, variable files or callers get this value too, and their live one may differ."
            }
        })
    }
}
