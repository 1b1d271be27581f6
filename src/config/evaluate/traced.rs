//! Follows a place in an instance back to its source, also into the document that a string holds.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::Evaluator;
use crate::config::Configuration;
use crate::config::lang::{Hop, Kind, Origin, Val};
use crate::config::symbol::Symbol;
use crate::config::syntax::{self, Expr, ExprKind, Span};
use crate::model::{Address, Path, Step, Str, Value};

/// An instance's configured values with their origins.
pub struct Traced<'a> {
    val: Val,
    pub config: &'a Configuration,
    /// The documents that were looked into, by the origin of their text, which `val` keeps alive.
    documents: RefCell<HashMap<*const Origin, Option<Expr>>>,
}

/// Text as its author wrote it, with no escapes but those of a template.
pub struct WrittenText {
    pub span: Span,
    pub is_template: bool,
}

impl<'a> Evaluator<'a> {
    /// Where the configured values of one instance came from. Only a tracer knows.
    pub fn trace(&self, address: &Address) -> Option<Traced<'a>> {
        let val = if address.is_output() {
            self.output_as_object(&address.resource.name)?
        } else {
            self.arguments_of(address)?
        };

        Some(Traced {
            val,
            config: self.config,
            documents: RefCell::default(),
        })
    }

    fn output_as_object(&self, name: &Str) -> Option<Val> {
        self.config.root.outputs.get(name)?;
        Some(Val::object([(
            "value".into(),
            self.output(&self.root, name),
        )]))
    }

    fn arguments_of(&self, address: &Address) -> Option<Val> {
        let scope = self.scope_at(&address.module)?;
        let resource = scope.resource(&address.resource)?;

        let symbol = Symbol::Resource(address.resource.clone());
        let expanded = self.expansion(&scope, symbol, &resource.block);
        let expansion = expanded.as_ref().as_ref().ok()?;
        let round = &expansion.rounds[expansion.position(address.key.as_ref())?];

        Some(self.resource_body(&scope, resource, round))
    }
}

impl Traced<'_> {
    pub fn value(&self) -> Value {
        self.val.to_value()
    }

    /// Visits all that the value at `path` is made from.
    pub fn each_hop(&self, path: &Path, visit: &mut impl FnMut(&Origin)) {
        let part = |val: &'_ Val, step: &Step| match step {
            Step::Index(index) => val.items()?.get(*index).cloned(),
            named => val.entries()?.get(named.name()?).cloned(),
        };

        let mut val = self.val.clone();
        for step in path.steps() {
            let Some(inner) = part(&val, step) else { break };
            val = inner;
        }

        val.each_hop(visit);
    }

    /// The origin of the value at `path`, or of the unknown that stands in for it.
    pub fn origin(&self, path: &Path) -> Option<Arc<Origin>> {
        self.within(&self.val, path.steps())
    }

    fn within(&self, val: &Val, steps: &[Step]) -> Option<Arc<Origin>> {
        let Some((step, rest)) = steps.split_first().filter(|_| !val.is_unknown()) else {
            return val.origin.clone();
        };

        if matches!(val.kind, Kind::String(_)) {
            return self.in_document(val.origin.as_ref()?.maker(), steps);
        }

        // A block that can occur only once is an object in the state, and an array here.
        let inner = match (step, val.items()) {
            (Step::Index(index), Some(items)) => items.get(*index)?,
            (Step::Index(_), None) => val,
            (_, Some([only])) => only.entries()?.get(step.name()?)?,
            _ => val.entries()?.get(step.name()?)?,
        };

        self.within(inner, rest)
    }

    fn in_document(&self, maker: &Origin, steps: &[Step]) -> Option<Arc<Origin>> {
        if let (Hop::Call(name), Some(argument)) = (&maker.hop, &maker.argument)
            && matches!(&**name, "jsonencode" | "yamlencode")
        {
            return self.within(argument, steps);
        }

        let mut documents = self.documents.borrow_mut();
        let document = documents
            .entry(std::ptr::from_ref(maker))
            .or_insert_with(|| {
                let text = self.text_of(maker)?.span;
                (!text.source.is_document()).then(|| syntax::parse_json(&text))?
            });

        let found = steps.iter().try_fold(document.as_ref()?, part)?;
        Some(Origin::made(Hop::Json, Some(&found.span), []))
    }

    /// The file or the heredoc that a string was read from.
    pub fn text_of(&self, maker: &Origin) -> Option<WrittenText> {
        match (&maker.hop, &maker.argument) {
            (Hop::Call(name), Some(path)) if matches!(&**name, "file" | "templatefile") => {
                let file = self.config.data_file(&path.to_text().ok()?)?;
                (file.is_json() || file.is_document()).then(|| WrittenText {
                    span: file.whole(),
                    is_template: &**name == "templatefile",
                })
            }
            (Hop::Call(_), Some(_)) => None,
            _ => Some(WrittenText {
                span: heredoc_body(maker.span.as_ref()?)?,
                is_template: true,
            }),
        }
    }
}

fn heredoc_body(span: &Span) -> Option<Span> {
    let text = span.text().trim_end();
    if !text.starts_with("<<") {
        return None;
    }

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
