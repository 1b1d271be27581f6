//! Where a value came from.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use super::Val;
use crate::config::syntax::Span;
use crate::model::{Address, Str};

/// One hop of a value's way to an attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hop {
    Literal,
    /// A value in JSON text: a heredoc's, or that of a file which a function read.
    Json,
    Template,
    /// An operator, a `for`, or brackets around other values.
    Expression,
    Call(Str),
    /// `var.x`, `local.y`, `each.value` or a module's output.
    Named(String),
    /// A module's variable, which the call at this address set.
    Argument {
        variable: Str,
        call: Str,
    },
    /// The name of a variable that took its default.
    Default(Str),
    /// A root variable whose value only the plan knows.
    Planned(String),
    /// A resource or data source whose attribute was read.
    Resource(Address),
}

#[derive(Debug)]
pub struct Origin {
    pub hop: Hop,
    pub span: Option<Span>,
    /// The value was only handed on, by its single input. Otherwise it was made here, from all the inputs.
    pub passed_on: bool,
    pub inputs: Vec<Arc<Origin>>,
    /// A call's first argument, through which a part of a document can be followed.
    pub argument: Option<Val>,
}

impl Origin {
    pub fn made<'a>(
        hop: Hop,
        span: Option<&Span>,
        inputs: impl IntoIterator<Item = &'a Val>,
    ) -> Arc<Self> {
        let inputs = inputs
            .into_iter()
            .filter_map(|input| input.origin.clone())
            .collect();

        Arc::new(Self {
            hop,
            span: span.cloned(),
            passed_on: false,
            inputs,
            argument: None,
        })
    }

    pub fn called(name: &Str, span: &Span, arguments: &[Val]) -> Arc<Self> {
        let inputs = arguments
            .iter()
            .filter_map(|input| input.origin.clone())
            .collect();

        let hop = Hop::Call(name.clone());
        let span = Some(span.clone());
        Arc::new(Self {
            hop,
            span,
            passed_on: false,
            inputs,
            argument: arguments.first().cloned(),
        })
    }

    /// Records this hop throughout `val`. Parts that have an origin were passed on, and the rest were made here.
    pub fn stamp(self: &Arc<Self>, val: &Val) -> Val {
        let passed = |earlier: &Arc<Self>| {
            let hop = self.hop.clone();
            let span = self.span.clone();
            Arc::new(Self {
                hop,
                span,
                passed_on: true,
                inputs: vec![earlier.clone()],
                argument: None,
            })
        };

        let origin = val.origin.as_ref().map_or_else(|| self.clone(), passed);
        Val {
            origin: Some(origin),
            ..val.map_children(|child| self.stamp(child))
        }
    }

    /// The hop that made the value.
    pub fn maker(&self) -> &Self {
        let mut origin = self;
        while origin.passed_on
            && let Some(input) = origin.inputs.first()
        {
            origin = input;
        }

        origin
    }

    /// The hop that made what this one encodes as JSON or YAML, or else this one.
    pub fn decoded(&self) -> &Self {
        let encodes =
            matches!(&self.hop, Hop::Call(name) if matches!(&**name, "jsonencode" | "yamlencode"));
        let encoded = self
            .argument
            .as_ref()
            .and_then(|argument| argument.origin.as_deref());

        encoded.filter(|_| encodes).map_or(self, Self::maker)
    }

    /// Every hop once, from the attribute backwards, each with the number of forks before it.
    pub fn walk(&self) -> impl Iterator<Item = (usize, &Self)> {
        let mut pending = vec![(0, self)];
        let mut seen = HashSet::new();
        std::iter::from_fn(move || {
            while let Some((depth, origin)) = pending.pop() {
                if !seen.insert(origin as *const Self) {
                    continue;
                }

                let below = depth + usize::from(!origin.passed_on);
                pending.extend(origin.inputs.iter().rev().map(|input| (below, &**input)));
                return Some((depth, origin));
            }

            None
        })
    }
}

impl fmt::Display for Hop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal | Self::Json => f.write_str("literal"),
            Self::Template => f.write_str("template"),
            Self::Expression => f.write_str("expression"),
            Self::Call(name) => write!(f, "{name}()"),
            Self::Default(name) => write!(f, "var.{name} (default)"),
            Self::Argument { variable, call } => write!(f, "var.{variable} (argument of {call})"),
            Self::Planned(name) => write!(f, "{name} (from the plan)"),
            Self::Named(name) => f.write_str(name),
            Self::Resource(address) => address.fmt(f),
        }
    }
}

impl Val {
    /// Visits all that it is made from. A block has no origin of its own, but its arguments have.
    pub fn each_hop(&self, visit: &mut impl FnMut(&Origin)) {
        match &self.origin {
            Some(origin) => origin.walk().for_each(|(_, hop)| visit(hop)),
            None => self.children().for_each(|child| child.each_hop(visit)),
        }
    }
}
