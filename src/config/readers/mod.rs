//! Who reads a value, and what a value is made from, by references alone.
//!
//! Nothing is evaluated. Both arms of a conditional count, as does a block with no instances, so an answer holds for
//! every workspace and every set of variables. Where the syntax leaves room for doubt, there is a reader.

mod flow;
mod functions;
mod index;
mod indexing;
mod place;
mod supply;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;

use self::flow::Flow;
use self::index::Index;
use self::place::{Part, Place};
use super::deployments::Deployments;
use super::file_names::is_module_file;
use super::syntax::{self, Span};
use super::{BlockId, Configuration, Resource};
use crate::model::{Path, Str};

/// Something that a changed value reaches.
#[derive(Clone)]
pub struct Reader {
    pub reading: Reading,
    /// The address of its block or local, without instance keys.
    pub owner: Rc<str>,
    pub span: Span,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Reading {
    /// An argument of a resource gets the value as it is, under these names and perhaps further ones.
    Argument(BlockId, Vec<Str>),
    /// An output, which other configurations may read.
    Output,
    /// A variable's validation that depends on that variable alone. The reader's span is its condition.
    Validation,
    /// Something is computed from the value, looked up by it, or named after it.
    Computation,
    /// A file that did not load, and may refer to anything in its module.
    BrokenFile,
    /// The value stands in a file that belongs to none of the modules, so other root modules may load it too.
    SharedFile,
}

/// The readers of one attribute of one block.
type AttributeReaders = HashMap<(BlockId, Place), Rc<[Reader]>>;

pub struct Readers<'a> {
    pub deployments: Deployments,
    index: Index<'a>,
    of_attributes: RefCell<AttributeReaders>,
    supplies: RefCell<supply::Known>,
    /// The data files that were asked about, each parsed once.
    documents: RefCell<HashMap<std::path::PathBuf, Option<syntax::Expr>>>,
}

impl<'a> Readers<'a> {
    pub fn new(config: &'a Configuration) -> Self {
        let _timer = tracing::info_span!("readers").entered();

        let index = Index::new(config);
        let modules = index.scopes.iter().map(|scope| &*scope.module.dir);

        Self {
            deployments: Deployments::find(config, modules, index.names_workspace),
            index,
            of_attributes: RefCell::default(),
            supplies: RefCell::default(),
            documents: RefCell::default(),
        }
    }

    /// Who sees a change to the text at `span`. `keeps_presence` says that the value neither is nor becomes null or
    /// the empty string, so that a test for those gives what it gave.
    ///
    /// The search ends at a resource's argument. [`Self::of_attribute`] goes on from there.
    pub fn of_text(&self, span: &Span, keeps_presence: bool) -> Vec<Reader> {
        let mut flow = Flow::new(&self.index, keeps_presence);
        let nodes = self.index.nodes_around(span);
        nodes.iter().for_each(|node| flow.start_at(*node));

        // A file of values can also be read by a function.
        let is_data = !is_module_file(&span.source.path);
        if is_data && span.source.is_json() {
            flow.start_in_file(&span.source.path, &self.place_in_document(span));
        } else if span.source.is_document() {
            flow.start_in_file(&span.source.path, &[]);
        } else if is_data {
            flow.start_in_values_file(&span.source.path);
        }

        let is_named = is_data || nodes.iter().any(|node| self.index.is_named(*node));
        let mut readers = flow.finish();
        if is_named && self.deployments.may_share(&span.source.path) {
            readers.push(Reader {
                reading: Reading::SharedFile,
                owner: span.source.path.to_string_lossy().into(),
                span: span.clone(),
            });
        }

        readers
    }

    /// Who refers to the attribute at `path`, in any instance of `resource`.
    pub fn of_attribute(&self, resource: &Resource, path: &Path) -> Rc<[Reader]> {
        let place: Place = path.steps().iter().map(Part::in_any_element).collect();
        let mut known = self.of_attributes.borrow_mut();

        let readers = known.entry((resource.id(), place));
        let readers = readers.or_insert_with_key(|(block, place)| {
            let mut flow = Flow::new(&self.index, false);
            flow.start_at_attribute(*block, place);

            let mut readers = flow.finish();
            readers.retain(|reader| reader.reading != Reading::BrokenFile);
            readers.into()
        });

        readers.clone()
    }

    fn place_in_document(&self, span: &Span) -> Place {
        let mut documents = self.documents.borrow_mut();
        let document = documents
            .entry(span.source.path.clone())
            .or_insert_with(|| syntax::parse_json(&span.source.whole()));

        document
            .as_ref()
            .map(|document| place::within(document, &span.range))
            .unwrap_or_default()
    }
}

impl fmt::Display for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reading {
            Reading::BrokenFile | Reading::SharedFile => f.write_str(&self.owner),
            Reading::Argument(_, names) => {
                let name = names.first().map_or("an argument", |name| name);
                write!(f, "{name} of {} ({})", self.owner, self.span.location())
            }
            _ => write!(f, "{} ({})", self.owner, self.span.location()),
        }
    }
}
