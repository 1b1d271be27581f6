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
    let own = block
        .body
        .list("depends_on")
        .iter()
        .filter_map(relative_path);

    let own = own.filter_map(|path| {
        let argument = block.body.attribute("depends_on")?.span.clone();
        Some(Dependency {
            module: scope.path.clone(),
            names: path.names().take(2).cloned().collect(),
            argument,
        })
    });

    own.chain(
        scope
            .caller
            .iter()
            .flat_map(|caller| dependencies(&caller.scope, caller.block)),
    )
    .collect()
}
