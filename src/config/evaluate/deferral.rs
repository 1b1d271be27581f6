//! The `depends_on` arguments that can make Terraform put off reading a data source.

use super::scope::Scope;
use crate::config::syntax::{Block, Span};

/// The block's own, and those of the module calls around it.
pub(super) fn depends_on(scope: &Scope, block: &Block) -> Vec<Span> {
    let mut found = Vec::new();
    if !block.body.list("depends_on").is_empty() {
        let argument = block.body.attribute("depends_on");
        found.extend(argument.map(|argument| argument.span.clone()));
    }

    if let Some(caller) = &scope.caller {
        found.extend(depends_on(&caller.scope, caller.block));
    }

    found
}
