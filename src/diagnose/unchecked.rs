//! Why an object, or a part of it, could not be checked.

use std::fmt;
use std::sync::Arc;

use super::subject::Undetermined;
use crate::live::{Failure, NotFetched};
use crate::model::{Address, Path, Str, Unknown, text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unchecked {
    /// In a preview.
    BeingRead,
    NotFetched(NotFetched),
    ReadFailed(Failure),
    PlanFailed(Failure),
    Undetermined(Undetermined),
    /// The service's own API was to show what the provider hides.
    NotReadDirectly(Arc<Unknown>),
    /// This top-level attribute.
    NotCompared(Path, Arc<Unknown>),
    SkippedByFetcher(Vec<Str>),
    /// It takes a value from this data source, which was not read again.
    RestsOnStored(Address),
    /// It names a file that this data source would write with new content.
    OldFile(Address),
    /// Its edits vanish with other files of variables. The text completes "Terraform runs ...".
    OtherVarFiles(Str),
}

impl Unchecked {
    /// The value that is in the way, if one is.
    pub fn unknown(&self) -> Option<&Unknown> {
        match self {
            Self::ReadFailed(
                Failure::UnknownProviderSettings(why) | Failure::UnknownFetcherSettings(_, why),
            )
            | Self::NotCompared(_, why) => Some(why),
            Self::Undetermined(Undetermined::InGap(reason)) => reason.unknown(),
            _ => None,
        }
    }
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BeingRead => f.write_str("its live values are being read"),
            Self::NotFetched(reason) => reason.fmt(f),
            Self::ReadFailed(failure) => failure.fmt(f),
            Self::PlanFailed(failure) => write!(f, "the provider could not plan it: {failure}"),
            Self::Undetermined(reason) => reason.fmt(f),
            Self::NotReadDirectly(why) => why.fmt(f),
            Self::NotCompared(path, why) => write!(f, "{path} was not compared: {why}"),
            Self::SkippedByFetcher(names) => {
                write!(f, "the fetcher does not read {}", text::join(names, ", "))
            }
            Self::RestsOnStored(data) => write!(f, "it rests on the stored result of {data}"),
            Self::OldFile(data) => write!(
                f,
                "its provider has not seen the new file that {data} writes"
            ),
            Self::OtherVarFiles(choice) => {
                write!(f, "it has no pending edit if Terraform runs {choice}")
            }
        }
    }
}
