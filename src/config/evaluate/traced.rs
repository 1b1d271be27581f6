//! Follows a place in an instance back to its source, also into the document that a string holds.

use std::sync::Arc;

use crate::config::Configuration;
use crate::config::lang::{Hop, Kind, Origin, Val};
use crate::config::syntax::{self, Expr, ExprKind, Span};
use crate::model::{Path, Step};

/// An instance's configured values with their origins.
pub struct Traced<'a> {
    pub(super) val: Val,
    pub config: &'a Configuration,
}

impl Traced<'_> {
    /// The origin of the value at `path`, or of the unknown that stands in for it.
    pub fn origin(&self, path: &Path) -> Option<Arc<Origin>> {
        self.within(&self.val, path.steps())
    }

    fn within(&self, val: &Val, steps: &[Step]) -> Option<Arc<Origin>> {
        let Some((step, rest)) = steps.split_first().filter(|_| !val.is_unknown()) else {
            return val.origin.clone();
        };
        // A block that can occur only once is an object in the state, and an array here.
        let inner = match (step, val.items()) {
            _ if matches!(val.kind, Kind::String(_)) => {
                return self.in_document(val.origin.as_ref()?.maker(), steps);
            }
            (Step::Index(index), Some(items)) => items.get(*index)?,
            (Step::Index(_), None) => val,
            (_, Some([only])) => only.entries()?.get(step.name()?)?,
            _ => val.entries()?.get(step.name()?)?,
        };
        self.within(inner, rest)
    }

    fn in_document(&self, maker: &Origin, steps: &[Step]) -> Option<Arc<Origin>> {
        let text = match (&maker.hop, &maker.argument) {
            (Hop::Call(name), Some(argument)) => match &**name {
                "jsonencode" | "yamlencode" => return self.within(argument, steps),
                "file" | "templatefile" => self
                    .config
                    .data_file(&argument.to_text().ok()?)
                    .filter(|file| file.is_json())?
                    .whole(),
                _ => return None,
            },
            _ => heredoc_body(maker.span.as_ref()?)?,
        };
        let document = syntax::parse_json(&text)?;
        let found = steps.iter().try_fold(&document, part)?;
        Some(Origin::made(Hop::Json, Some(&found.span), []))
    }
}

fn heredoc_body(span: &Span) -> Option<Span> {
    let text = Some(span.text().trim_end()).filter(|text| text.starts_with("<<"))?;
    Some(span.slice(text.find('\n')?..text.rfind('\n')?))
}

fn part<'e>(expr: &'e Expr, step: &Step) -> Option<&'e Expr> {
    match (&expr.kind, step) {
        (ExprKind::Tuple(items), Step::Index(index)) => items.get(*index),
        (ExprKind::Object(members), _) => members
            .iter()
            .rfind(|(key, _)| key.as_text() == step.name())
            .map(|(_, value)| value),
        _ => None,
    }
}
