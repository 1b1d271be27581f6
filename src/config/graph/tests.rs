use std::cell::RefCell;

use super::*;
use crate::config::Configuration;
use crate::config::samples::load;

fn name(graph: &Graph, id: NodeId) -> String {
    let node = graph.node(id);
    match graph.caller_of(node.module) {
        Some((_, call)) => format!("{call}/{}", node.symbol),
        None => node.symbol.to_string(),
    }
}

/// The resources and outputs that depend on the node called `start`.
fn reached(config: &Configuration, start: &str) -> Vec<String> {
    let graph = config.graph();
    let start = *graph
        .order()
        .iter()
        .find(|id| name(graph, **id) == start)
        .unwrap();

    let is_listed = |id: &NodeId| {
        *id != start
            && matches!(
                graph.node(*id).symbol,
                Symbol::Resource(_) | Symbol::Output(_)
            )
    };

    let downstream = graph.downstream(vec![start]).into_iter().filter(is_listed);
    let mut names: Vec<_> = downstream.map(|id| name(graph, id)).collect();
    names.sort();
    names
}

const CHILD: &str = r#"
variable "a" {}
variable "b" {}
resource "x_t" "inner" { v = var.a }
output "a" { value = x_t.inner.id }
output "b" { value = var.b }
"#;

#[test]
fn a_change_reaches_what_refers_to_it_and_nothing_else() {
    let main = r#"
        variable "v" {}
        locals { unused = [for item in [] : var.v] }
        module "m" {
          source = "./m"
          a      = var.v
          b      = 1
        }
        resource "x_t" "by_a" { v = module.m.a }
        resource "x_t" "by_b" { v = module.m.b }
        resource "x_t" "by_whole" { depends_on = [module.m] }
        resource "x_t" "by_loop" { v = local.unused }
        resource "x_t" "by_trigger" {
          lifecycle { replace_triggered_by = [x_t.by_a] }
        }
    "#;

    let (_dir, config) = load(&[("main.tf", main), ("m/main.tf", CHILD)]);

    let expected = [
        "m/output.a",
        "m/x_t.inner",
        "x_t.by_a",
        "x_t.by_loop",
        "x_t.by_trigger",
        "x_t.by_whole",
    ];

    assert_eq!(reached(&config, "var.v"), expected);
}

#[test]
fn a_resource_depends_on_the_provider_block_that_it_is_passed() {
    let main = r#"
        variable "west" {}
        provider "x" {}
        provider "x" {
          alias  = "west"
          region = var.west
        }
        resource "x_t" "east" {}
        module "m" {
          source    = "./m"
          providers = { x = x.west }
        }
    "#;

    let (_dir, config) = load(&[("main.tf", main), ("m/main.tf", CHILD)]);

    assert_eq!(reached(&config, "var.west"), ["m/output.a", "m/x_t.inner"]);
}

#[test]
fn a_walk_overlaps_what_is_independent_and_ends_despite_a_cycle() {
    let main = r#"
        resource "x_t" "a" { v = x_t.c.id }
        resource "x_t" "b" {}
        resource "x_t" "c" {}
        locals {
          p = local.q
          q = local.p
        }
    "#;

    let (_dir, config) = load(&[("main.tf", main)]);
    let graph = config.graph();

    let events = &RefCell::new(Vec::new());
    let visit = |id| async move {
        events
            .borrow_mut()
            .push(format!("start {}", name(graph, id)));

        tokio::task::yield_now().await;
        events.borrow_mut().push(format!("end {}", name(graph, id)));
    };

    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(graph.walk(visit));

    let events = events.take();
    let at = |event: &str| events.iter().position(|own| own == event).unwrap();
    assert_eq!(events.len(), 10);
    assert!(at("end x_t.c") < at("start x_t.a"));
    assert!(at("start x_t.b") < at("end x_t.c"));
}
