//! The source keeps to the layers of `docs/architecture.md`.

mod sources;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use petgraph::graph::DiGraph;
use sources::{Sources, Target};

const PURE_LAYERS: [&str; 2] = ["model", "diagnose"];

const IO_PATHS: [&str; 17] = [
    "std::fs",
    "std::io",
    "std::net::Tcp",
    "std::net::Udp",
    "std::env",
    "std::process",
    "std::os",
    "std::time::SystemTime",
    "std::time::Instant",
    "println",
    "eprintln",
    "tokio",
    "reqwest",
    "dirs",
    "tempfile",
    "walkdir",
    "crate::system",
];

/// Of `std::path::Path`.
const IO_METHODS: [&str; 6] = [
    "canonicalize",
    "is_dir",
    "is_file",
    "metadata",
    "read_dir",
    "read_link",
];

/// What holds a value that has not been redacted.
const RAW: [&str; 8] = [
    "crate::state",
    "crate::live",
    "crate::config::evaluate",
    "crate::config::lang",
    "crate::diagnose::case::",
    "crate::diagnose::subject::Subject",
    "crate::diagnose::finding::Finding",
    "crate::diagnose::secrets::Secrets",
];

/// Files that use each other because what they describe is recursive.
const RECURSIVE: [&str; 5] = [
    // A value has entries, and its text may be a document of values.
    "model/document model/entries model/value",
    // A template holds expressions, and an expression holds templates.
    "config/syntax/native config/syntax/template",
    // A collection converts its elements to one type and orders them, and its origin holds values.
    "config/lang/convert config/lang/order config/lang/origin config/lang/types config/lang/unification config/lang/val",
    // An object knows the objects beside it.
    "diagnose/neighbours diagnose/subject",
    // Text holds documents, whose members hold text.
    "diagnose/secrets/looks diagnose/secrets/members diagnose/secrets/scan diagnose/secrets/scan/base64",
];

fn project() -> Sources {
    Sources::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"))
}

fn sample(files: &[(&str, &str)]) -> Sources {
    let owned = |(name, text): &(&str, &str)| (name.to_string(), text.to_string());
    Sources::parse(files.iter().map(owned).collect())
}

/// The row of a layer in the page's table.
fn rank(layer: &str) -> usize {
    let page = include_str!("../../docs/architecture.md");
    let table = page.lines().skip_while(|line| !line.starts_with("| Layer"));

    table
        .take_while(|line| line.starts_with('|'))
        .position(|row| {
            row.split('|')
                .nth(1)
                .unwrap()
                .contains(&format!("`{layer}`"))
        })
        .unwrap_or_else(|| panic!("docs/architecture.md has no layer {layer}"))
}

fn written(target: &Target) -> String {
    match target {
        Target::Ours { file, rest } => [&file[..], rest].concat().join("::"),
        Target::Foreign(path) => path.join("::"),
    }
}

/// "file uses target", for each use that `is_wrong` in that file's layer.
fn uses(sources: &Sources, is_wrong: impl Fn(&str, &Target) -> bool) -> Vec<String> {
    let mut found = Vec::new();
    for file in sources.0.keys() {
        for target in sources.targets(file) {
            if is_wrong(&file[1], &target) {
                found.push(format!("{} uses {}", file[1..].join("/"), written(&target)));
            }
        }
    }

    found
}

fn wrong_imports(sources: &Sources) -> Vec<String> {
    uses(sources, |layer, target| match target {
        Target::Ours { file, .. } => file.get(1).is_some_and(|other| rank(other) > rank(layer)),
        Target::Foreign(_) => false,
    })
}

fn impurities(sources: &Sources) -> Vec<String> {
    let mut found = uses(sources, |layer, target| {
        let path = written(target);
        PURE_LAYERS.contains(&layer) && IO_PATHS.iter().any(|io| path.starts_with(io))
    });

    for (file, source) in &sources.0 {
        for method in IO_METHODS {
            if PURE_LAYERS.contains(&file[1].as_str()) && source.methods.contains(method) {
                found.push(format!("{} calls {method}", file[1..].join("/")));
            }
        }
    }

    found
}

fn raw_values(sources: &Sources) -> Vec<String> {
    uses(sources, |layer, target| {
        let path = written(target);
        ["report", "tui"].contains(&layer) && RAW.iter().any(|raw| path.starts_with(raw))
    })
}

/// A folder's `mod.rs` may use the files in it, which may use its types in turn.
fn circles(sources: &Sources) -> BTreeSet<String> {
    let mut graph = DiGraph::new();
    let files = sources.0.keys();
    let nodes: BTreeMap<_, _> = files
        .map(|file| (file, graph.add_node(file[1..].join("/"))))
        .collect();

    for user in sources.0.keys() {
        for target in sources.targets(user) {
            if let Target::Ours { file, .. } = target
                && !file.starts_with(user)
                && let Some(used) = nodes.get(&file)
            {
                graph.add_edge(nodes[user], *used, ());
            }
        }
    }

    let mut found = BTreeSet::new();
    for group in petgraph::algo::tarjan_scc(&graph) {
        let mut names: Vec<&str> = group.iter().map(|file| graph[*file].as_str()).collect();
        names.sort();
        if names.len() > 1 {
            found.insert(names.join(" "));
        }
    }

    found
}

#[test]
fn a_layer_uses_only_those_above_it() {
    assert_eq!(wrong_imports(&project()), [""; 0]);

    let faulty = sample(&[
        (
            "model/mod.rs",
            "use crate::fix as f; fn a() { vec![f::b()]; }",
        ),
        ("fix/mod.rs", "fn b() { crate::model::a() }"),
    ]);
    assert_eq!(wrong_imports(&faulty), ["model uses crate::fix::b"]);
}

#[test]
fn the_core_does_no_io() {
    assert_eq!(impurities(&project()), [""; 0]);

    let faulty = sample(&[(
        "diagnose/a.rs",
        "use std::{fs::read}; fn a() { read(p); p.is_dir(); } #[cfg(test)] fn t() { std::env::args(); }",
    )]);
    assert_eq!(
        impurities(&faulty),
        ["diagnose/a uses std::fs::read", "diagnose/a calls is_dir"]
    );
}

#[test]
fn reports_and_the_screen_name_nothing_that_holds_a_raw_value() {
    assert_eq!(raw_values(&project()), [""; 0]);

    let faulty = sample(&[
        ("tui/mod.rs", "use crate::audit::S; fn a(_: S) {}"),
        ("audit/mod.rs", "pub use crate::state::File as S;"),
        ("state/mod.rs", "pub struct File;"),
    ]);
    assert_eq!(raw_values(&faulty), ["tui uses crate::state::File"]);
}

#[test]
fn no_files_use_each_other_in_a_circle() {
    assert_eq!(circles(&project()), RECURSIVE.map(String::from).into());

    let faulty = sample(&[
        ("state/mod.rs", "pub use a::A; pub use b::*;"),
        ("state/a.rs", "use super::B; pub struct A(B);"),
        ("state/b.rs", "use super::A; pub struct B(A);"),
    ]);
    assert_eq!(circles(&faulty), ["state/a state/b".to_owned()].into());
}
