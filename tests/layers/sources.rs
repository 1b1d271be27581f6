//! What each file of `src` names, less its tests.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Item, Token, UseTree};

/// The segments of a path. A file's is that of its module, such as `crate::config::graph`.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct SourceFile {
    /// Every path in its code. An import counts once its name is used.
    paths: BTreeSet<Segments>,
    imports: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    defined: BTreeSet<String>,
    pub methods: BTreeSet<String>,
}

pub struct Sources(pub BTreeMap<Segments, SourceFile>);

/// Where a path leads, through any imports and re-exports.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Ours { file: Segments, rest: Segments },
    Foreign(Segments),
}

impl Sources {
    pub fn read(root: &Path) -> Self {
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(root) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                let name = path.strip_prefix(root).unwrap().to_str().unwrap();
                files.push((name.to_owned(), std::fs::read_to_string(&path).unwrap()));
            }
        }

        Self::parse(files)
    }

    pub fn parse(files: Vec<(String, String)>) -> Self {
        let mut parsed = BTreeMap::new();
        for (name, text) in files {
            let mut module = vec!["crate".to_owned()];
            let steps = name.trim_end_matches(".rs").split('/');
            module.extend(steps.filter(|step| *step != "mod").map(str::to_owned));

            let is_test = |step: &String| ["tests", "fuzz"].contains(&step.as_str());
            if module.iter().any(is_test) || ["lib.rs", "main.rs"].contains(&name.as_str()) {
                continue;
            }

            let mut file = SourceFile::default();
            file.visit_file(&syn::parse_file(&text).unwrap());
            parsed.insert(module, file);
        }

        Self(parsed)
    }

    pub fn targets(&self, file: &Segments) -> BTreeSet<Target> {
        let paths = self.0[file].paths.iter();
        paths.map(|path| self.resolve(file, path)).collect()
    }

    fn resolve(&self, file: &[String], path: &[String]) -> Target {
        let here = Target::Ours {
            file: file.to_vec(),
            rest: path.to_vec(),
        };

        let Some((first, rest)) = path.split_first() else {
            return here;
        };

        match first.as_str() {
            "crate" => return self.resolve(&file[..1], rest),
            "super" => return self.resolve(&file[..file.len() - 1], rest),
            "self" => return self.resolve(file, rest),
            _ => {}
        }

        // A function may have the name of the file that it is in.
        let child = [file, &path[..1]].concat();
        let source = self.0.get(file);
        let import = source.and_then(|source| source.imports.get(first));
        if self.0.contains_key(&child) && (import.is_none() || !rest.is_empty()) {
            return self.resolve(&child, rest);
        }

        if let Some(import) = import {
            let whole = [import, rest].concat();
            if import[0] == *first && !self.0.contains_key(&child) {
                return Target::Foreign(whole);
            }

            return self.resolve(file, &whole);
        }

        let Some(source) = source else { return here };
        if source.defined.contains(first) {
            return here;
        }

        for glob in &source.globs {
            if let Target::Ours { file: origin, .. } = self.resolve_module(file, glob)
                && origin != file
                && self.0.get(&origin).is_some_and(|found| found.has(first))
            {
                return self.resolve(&origin, path);
            }
        }

        Target::Foreign(path.to_vec())
    }

    fn resolve_module(&self, file: &[String], path: &[String]) -> Target {
        let child = [file, &path[..1]].concat();
        let is_ours = ["crate", "super", "self"].contains(&path[0].as_str());

        if is_ours || self.0.contains_key(&child) {
            self.resolve(file, path)
        } else {
            Target::Foreign(path.to_vec())
        }
    }
}

impl SourceFile {
    fn has(&self, name: &str) -> bool {
        self.defined.contains(name) || self.imports.contains_key(name)
    }

    fn import(&mut self, tree: &UseTree, mut prefix: Segments) {
        let (name, alias) = match tree {
            UseTree::Path(path) => {
                prefix.push(path.ident.to_string());
                return self.import(&path.tree, prefix);
            }
            UseTree::Group(group) => {
                for item in &group.items {
                    self.import(item, prefix.clone());
                }
                return;
            }
            UseTree::Glob(_) => return self.globs.push(prefix),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };

        if name != "self" {
            prefix.push(name.to_string());
        }

        let alias = alias.unwrap_or_else(|| prefix.last().unwrap().clone());
        self.imports.insert(alias, prefix);
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        let list = attribute.meta.require_list();
        list.is_ok_and(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
    })
}

impl Visit<'_> for SourceFile {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Const(item) => (&item.attrs, Some(&item.ident)),
            Item::Enum(item) => (&item.attrs, Some(&item.ident)),
            Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
            Item::Static(item) => (&item.attrs, Some(&item.ident)),
            Item::Struct(item) => (&item.attrs, Some(&item.ident)),
            Item::Trait(item) => (&item.attrs, Some(&item.ident)),
            Item::Type(item) => (&item.attrs, Some(&item.ident)),
            Item::Impl(item) => (&item.attrs, None),
            Item::Mod(item) => (&item.attrs, None),
            Item::Use(item) => (&item.attrs, None),
            _ => return visit::visit_item(self, item),
        };

        if !is_for_tests(attributes) {
            self.defined.extend(name.map(ToString::to_string));
            visit::visit_item(self, item);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&item.tree, Vec::new());
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter();
        self.paths
            .insert(segments.map(|step| step.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_expr_path(&mut self, expression: &syn::ExprPath) {
        // A lone word is most often a variable, which may have the name of a file.
        let lone = expression.path.get_ident().map(ToString::to_string);
        if lone.is_none_or(|word| self.imports.contains_key(&word)) {
            visit::visit_expr_path(self, expression);
        }
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.methods.insert(call.method.to_string());
        visit::visit_expr_method_call(self, call);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);

        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        for argument in arguments.iter().flatten() {
            self.visit_expr(argument);
        }
    }
}
