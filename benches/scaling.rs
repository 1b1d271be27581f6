//! Time and peak memory of a whole `tfsettle audit --live none`, at two sizes. Linear growth is a ratio near 10.
//!
//! An argument keeps the scenarios whose names hold it. Memory is measured by GNU time.

mod large;
#[expect(dead_code)]
#[path = "../tests/cli/project.rs"]
mod project;

use std::process::{ExitCode, Stdio};
use std::time::Instant;

use project::Project;
use serde_json::{Value, json};

const SIZES: [usize; 2] = [10_000, 100_000];
const ROUNDS: usize = 3;
/// Caches make a tenfold size cost somewhat more than tenfold. Quadratic growth would be 100.
const MOST_GROWTH: f64 = 15.0;
const MOST_MEMORY: f64 = 5.0;

const ROLE: &str = r#"resource "vault_approle_auth_backend_role" "app" {
  for_each  = var.roles
  role_name = each.key
}
variable "roles" {
  type = set(string)
}
"#;

const BY_KEY: &str = r#"resource "vault_approle_auth_backend_role" "twin" {
  for_each = var.roles
  role_id  = try(vault_approle_auth_backend_role.app[each.key].role_id, null)
}"#;

const BY_SPLAT: &str = r#"resource "vault_approle_auth_backend_role" "twin" {
  count   = length(var.roles)
  role_id = element(values(vault_approle_auth_backend_role.app)[*].role_id, count.index)
}"#;

const BY_MODULE: &str = r#"module "m" {
  source   = "./m"
  for_each = var.roles
  key      = each.key
  all      = vault_approle_auth_backend_role.app
}"#;

const MODULE: &str = r#"variable "key" {}
variable "all" {}
resource "vault_approle_auth_backend_role" "twin" {
  role_id = var.all[var.key].role_id
}"#;

const RULES: &str = r#"variable "roles" {}
resource "x_firewall" "f" {
  dynamic "rule" {
    for_each = var.roles
    content {
      description = "For ${rule.value}"
      owner       = "${rule.value}@example.com"
      port        = 443
    }
  }
}"#;

/// Half of the instances refer to the other half.
fn referring(count: usize, second: &str) -> Project {
    let (keys, kind) = (large::keys(count / 2), "vault_approle_auth_backend_role");
    let role = |key: &str| {
        let mut role = large::role(key, None);
        (role["token_period"], role["token_policies"]) = (json!(0), json!([]));
        role
    };
    let keyed = || keys.iter().map(|key| (json!(key), role(key)));
    let mut resources = vec![large::resource("", kind, "app", keyed())];
    match second {
        BY_KEY => resources.push(large::resource("", kind, "twin", keyed())),
        BY_SPLAT => resources.push(large::resource(
            "",
            kind,
            "twin",
            (0..).map(Value::from).zip(keyed().map(|pair| pair.1)),
        )),
        _ => resources.extend(keyed().map(|(key, role)| {
            large::resource(
                &format!("module.m[{key}]"),
                kind,
                "twin",
                [(Value::Null, role)].into_iter(),
            )
        })),
    }
    large::project(&format!("{ROLE}{second}\n"), &keys, resources).file("m/main.tf", MODULE)
}

/// The state has the elements in another order.
fn one_set(count: usize, port: u16) -> Project {
    let keys = large::keys(count);
    let rule = |key| {
        json!({"cidr_blocks": ["10.0.0.0/8"], "description": format!("For {key}"), "ipv6_cidr_blocks": [], "port": port,
               "owner": format!("{key}@example.com"), "prefix_list_ids": [], "protocol": "tcp", "self": false})
    };
    let object = json!({"id": "f", "rule": keys.iter().rev().map(rule).collect::<Value>()});
    large::project(
        RULES,
        &keys,
        vec![large::resource(
            "",
            "x_firewall",
            "f",
            [(Value::Null, object)].into_iter(),
        )],
    )
}

/// Seconds, and MB at the peak.
fn audit(project: &Project, code: i32) -> (f64, f64) {
    let mut command = project.command("/usr/bin/time");
    command.args([
        "--quiet",
        "--format=%M",
        env!("CARGO_BIN_EXE_tfsettle"),
        "audit",
        "--live=none",
        "--format=json",
    ]);
    command.stdout(Stdio::null());
    let (start, run) = (Instant::now(), Project::output(command));
    assert_eq!(run.code, code, "{}", run.err);
    let kibibytes: f64 = run
        .err
        .lines()
        .last()
        .and_then(|line| line.parse().ok())
        .expect("GNU time's figure");
    (start.elapsed().as_secs_f64(), kibibytes * 1024.0 / 1e6)
}

/// A name, the exit code of its audit, and its project for a size.
type Scenario = (&'static str, i32, fn(usize) -> Project);

const SCENARIOS: [Scenario; 7] = [
    ("instances", 0, |count| large::roles(count, false)),
    ("instances, each with a finding", 2, |count| {
        large::roles(count, true)
    }),
    ("references by key", 0, |count| referring(count, BY_KEY)),
    ("references through a splat", 0, |count| {
        referring(count, BY_SPLAT)
    }),
    ("a module for each instance", 0, |count| {
        referring(count, BY_MODULE)
    }),
    ("elements of one set", 0, |count| one_set(count, 443)),
    ("elements, each with a finding", 2, |count| {
        one_set(count, 80)
    }),
];

fn main() -> ExitCode {
    let wanted = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'))
        .unwrap_or_default();
    println!(
        "an audit of one instance takes {:.0} MB",
        audit(&large::roles(1, false), 0).1
    );
    println!(
        "{:<32}{:>25}{:>25}{:>14}",
        format!("best of {ROUNDS}"),
        SIZES[0],
        SIZES[1],
        "time, memory"
    );
    let mut missed = Vec::new();
    for (name, code, lay_out) in SCENARIOS
        .into_iter()
        .filter(|(name, ..)| name.contains(&wanted))
    {
        print!("{name:<32}");
        let [small, large] = SIZES.map(|size| {
            let project = lay_out(size);
            let state = project
                .path("terraform.tfstate")
                .metadata()
                .expect("a state")
                .len() as f64
                / 1e6;
            let (seconds, memory) = (0..ROUNDS)
                .map(|_| audit(&project, code))
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .unwrap_or_default();
            print!("{seconds:>7.2} s{memory:>6.0} MB{:>6.1}x", memory / state);
            if memory >= MOST_MEMORY * state {
                missed.push(format!("memory of {size} {name}"));
            }
            (seconds, memory)
        });
        println!("{:>8.1}{:>6.1}", large.0 / small.0, large.1 / small.1);
        if (large.0 / small.0).max(large.1 / small.1) >= MOST_GROWTH {
            missed.push(format!("growth of {name}"));
        }
    }
    println!("x is the peak memory over the size of the state");
    missed
        .iter()
        .for_each(|goal| println!("over the goal: {goal}"));
    u8::from(!missed.is_empty()).into()
}
