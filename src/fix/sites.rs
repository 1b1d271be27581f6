//! From the span that provenance gives to the syntax that stands there.

use super::{Edit, hcl, patch};
use crate::config::syntax::{Body, Expr, ExprKind, Span};

/// An expression, and what it is an item, a member's value or an operand of.
pub struct Site<'a> {
    pub expr: &'a Expr,
    parent: Option<&'a Expr>,
}

fn in_expr<'a>(expr: &'a Expr, parent: Option<&'a Expr>, span: &Span) -> Option<Site<'a>> {
    let is_around =
        expr.span.range.start <= span.range.start && span.range.end <= expr.span.range.end;
    if expr.span.range == span.range {
        return Some(Site { expr, parent });
    }
    is_around.then(|| {
        expr.children()
            .into_iter()
            .find_map(|child| in_expr(child, Some(expr), span))
    })?
}

fn in_body<'a>(body: &'a Body, span: &Span) -> Option<Site<'a>> {
    let own = body
        .attributes
        .iter()
        .find_map(|attribute| in_expr(&attribute.value, None, span));
    own.or_else(|| {
        body.blocks
            .iter()
            .find_map(|block| in_body(&block.body, span))
    })
}

pub fn at<T>(span: &Span, look: impl FnOnce(Site) -> Option<T>) -> Option<T> {
    match crate::config::syntax::parse_json(&span.source.whole()) {
        Some(document) => look(in_expr(&document, None, span)?),
        None => look(in_body(&patch::parse(&span.source)?, span)?),
    }
}

impl Site<'_> {
    /// Takes it out of its list or object.
    pub fn removal(&self) -> Option<Edit> {
        let source = &self.expr.span.source;
        let entries: Vec<Span> = match &self.parent?.kind {
            ExprKind::Tuple(items) => items.iter().map(|item| item.span.clone()).collect(),
            ExprKind::Object(members) => members
                .iter()
                .map(|(key, value)| source.span(key.span.range.start..value.span.range.end))
                .collect(),
            _ => return None,
        };
        let position = entries
            .iter()
            .position(|entry| entry.range.end == self.expr.span.range.end)?;
        Some(hcl::remove_entry(&entries, position))
    }
}
