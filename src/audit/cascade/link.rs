//! One step from a change towards its first cause.

use std::fmt;

use crate::diagnose::{Cause, Finding, Subject, Verdict};
use crate::model::{Address, Location, Str, Unknown, Value, text};

/// It completes "because ...". An attribute is a top-level one, since a key within may be a secret.
#[derive(Clone)]
pub enum Link {
    /// The attribute comes from what the apply makes of this object.
    Awaits(Str, Address),
    /// The attribute takes a value that has changed from one of these objects.
    Reads(Str, Vec<Address>),
    TriggeredBy(Address),
    /// A data source is not read while this object is to change.
    WaitsFor(Address),
    Unstable(Str, &'static str, Option<Location>),
    Edited(Str, Option<Location>),
    Drifted(Str),
    Recurs(Str, Cause),
    /// A data source with the same arguments.
    NewResult,
    /// A data source that no apply has read yet.
    NeverRead,
    /// A finding about the whole object, in its own words.
    Whole(Str),
}

impl Link {
    /// For a finding that nothing upstream explains.
    pub fn of_finding(subject: &Subject, finding: &Finding) -> Self {
        let Some(attribute) = finding.path().root().cloned() else {
            return Self::Whole(finding.summary.clone());
        };

        let difference = &finding.difference;
        let location = subject.instance().map(|instance| {
            instance
                .resource
                .span_of(&difference.config_path)
                .location()
        });

        match (
            difference.config.as_ref().and_then(unstable_function),
            finding.cause,
        ) {
            (Some(function), _) => Self::Unstable(attribute, function, location),
            (None, Some(cause)) => Self::Recurs(attribute, cause),
            (None, None) if finding.verdict == Verdict::Drift => Self::Drifted(attribute),
            (None, None) => Self::Edited(attribute, location),
        }
    }

    /// The object whose own link comes next.
    pub fn next(&self) -> Option<&Address> {
        match self {
            Self::Awaits(_, other) | Self::TriggeredBy(other) | Self::WaitsFor(other) => {
                Some(other)
            }
            Self::Reads(_, others) => others.first(),
            _ => None,
        }
    }
}

pub fn unstable_function(value: &Value) -> Option<&'static str> {
    value.unknowns().into_iter().find_map(|why| match **why {
        Unknown::Unstable(function, _) => Some(function),
        _ => None,
    })
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = |location: &Option<Location>| match location {
            Some(location) => format!(" at {location}"),
            None => String::new(),
        };

        match self {
            Self::Awaits(name, other) => write!(f, "`{name}` is unknown, and comes from {other}"),
            Self::Reads(name, others) => {
                write!(
                    f,
                    "`{name}` takes a new value from {}",
                    text::join(others, " or ")
                )
            }
            Self::TriggeredBy(other) => write!(f, "its replace_triggered_by names {other}"),
            Self::NeverRead => f.write_str("it is new, and waits for a change"),
            Self::WaitsFor(other) => write!(f, "it waits for {other}"),
            Self::Unstable(name, function, location) => {
                write!(f, "`{name}` holds {function}(){}", at(location))
            }
            Self::Edited(name, location) => {
                write!(
                    f,
                    "the configuration asks for another `{name}`{}",
                    at(location)
                )
            }
            Self::Drifted(name) => write!(f, "`{name}` is no longer what the state holds"),
            Self::Recurs(name, cause) => {
                write!(f, "`{name}` differs in every plan ({})", cause.id())
            }
            Self::NewResult => f.write_str("what it looks up is not as it was at the last apply"),
            Self::Whole(summary) => f.write_str(summary),
        }
    }
}
