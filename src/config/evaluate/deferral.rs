//! Terraform puts off reading a data source until the apply when something that it depends on is to change.

use super::scope::Scope;
use crate::config::resource::relative_path;
use crate::config::syntax::{Block, Span};
use crate::model::{Address, ModulePath, Str};

/// An entry of `depends_on`: a resource, or a module call.
#[derive(Clone, Debug)]
pub struct Dependency {
    module: ModulePath,
    names: Vec<Str>,
    /// The whole `depends_on` argument.
    pub argument: Span,
}

impl Dependency {
    pub fn covers(&self, address: &Address) -> bool {
        let names = self.names.iter().map(|name| &**name);
        match address.module.steps().strip_prefix(self.module.steps()) {
            Some([]) => names.eq([address.type_name(), &address.resource.name]),
            Some([call, ..]) => names.eq(["module", &call.name]),
            None => false,
        }
    }
}

/// The block's own, and those of the module calls around it.
pub(super) fn dependencies(scope: &Scope, block: &Block) -> Vec<Dependency> {
    let mut found = Vec::new();

    if let Some(depends_on) = block.body.attribute("depends_on") {
        let entries = block.body.list("depends_on");
        for path in entries.iter().filter_map(relative_path) {
            found.push(Dependency {
                module: scope.path.clone(),
                names: path.names().take(2).cloned().collect(),
                argument: depends_on.span.clone(),
            });
        }
    }

    if let Some(caller) = &scope.caller {
        found.extend(dependencies(&caller.scope, caller.block));
    }

    found
}
