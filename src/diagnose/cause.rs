//! Why a difference keeps coming back. Each has a file in `causes`.

use strum::{IntoStaticStr, VariantArray};

/// The first that decides a difference wins, or else the first that suspects it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    UnstableExpression,
    DeferredRead,
    WrongField,
    Normalized,
    Reordered,
    DeprecatedAlias,
    NullVsEmpty,
    SharedOwnership,
    ServerAdded,
    ServerDefault,
    NotReturned,
    WriteIgnored,
    RemovalIgnored,
    Unexplained,
}

impl Cause {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    /// Its name in reports and rules.
    pub fn id(self) -> &'static str {
        self.into()
    }

    /// Live is the configured value in another form, which nobody would have set by hand.
    pub(super) fn is_another_form(self) -> bool {
        matches!(self, Self::Normalized | Self::Reordered | Self::NullVsEmpty)
    }
}
