//! The time of one proof, in configurations of a growing size. A flat time is a ratio near 1.
//!
//! The times are those that `TFSETTLE_LOG` records.

#[expect(dead_code)]
#[path = "../tests/cli/project.rs"]
mod project;

use std::process::ExitCode;
use std::time::Duration;

use project::Project;
use serde_json::{Map, json};

const SIZES: [usize; 3] = [200, 2_000, 20_000];
const BLOCKS_IN_A_FILE: usize = 20;
const ROUNDS: usize = 7;
/// For a hundredfold size.
const MOST_GROWTH: f64 = 2.0;

const TYPE: &str = "vault_pki_secret_backend_role";

/// Each role refers to a local of its own, and an output refers to it. The service respells the first.
fn roles(count: usize) -> Project {
    let mut files = vec![String::new(); count / BLOCKS_IN_A_FILE];
    let mut objects = Map::new();

    for n in 0..count {
        let ttl = if n == 0 { "72h" } else { "259200" };
        let file = n % files.len();
        files[file] += &format!(
            "locals {{\n  name{n} = \"r{n}\"\n}}\n\
             resource \"{TYPE}\" \"r{n}\" {{\n  name = local.name{n}\n  ttl  = \"{ttl}\"\n}}\n\
             output \"name{n}\" {{\n  value = {TYPE}.r{n}.name\n}}\n"
        );

        let sides =
            ["259200", "259200", ttl].map(|ttl| json!({"name": format!("r{n}"), "ttl": ttl}));
        objects.insert(format!("{TYPE}.r{n}"), json!(sides));
    }

    let mut project = Project::new("").planned(objects.into());
    for (n, text) in files.iter().enumerate() {
        project = project.file(format!("roles{n}.tf"), text);
    }

    project.env("TFSETTLE_LOG", "log")
}

/// From a line that ends like `proof{edits=1}: close time.busy=1.2ms time.idle=4µs`.
fn proof_time(line: &str) -> Option<Duration> {
    let (spans, times) = line.split_once(": close time.busy=")?;
    let innermost = spans.rsplit([':', ' ']).next()?;
    if !innermost.starts_with("proof") {
        return None;
    }

    let busy = times.split(' ').next()?;
    Some(humantime::parse_duration(busy).expect("a duration"))
}

fn median_proof(size: usize) -> Duration {
    let project = roles(size);
    for _ in 0..ROUNDS {
        let run = project.audit();
        assert_eq!(run.findings().len(), 1, "{}", run.err);
    }

    let mut times: Vec<Duration> = project.read("log").lines().filter_map(proof_time).collect();
    assert!(times.len() >= ROUNDS);
    times.sort();

    let median = times[times.len() / 2];
    println!(
        "{size:>6} resources: {median:>9.2?}, the median of {} proofs",
        times.len()
    );
    median
}

fn main() -> ExitCode {
    let [smallest, .., largest] = SIZES.map(median_proof);
    let growth = largest.as_secs_f64() / smallest.as_secs_f64();

    println!("growth: {growth:.2}; the goal is under {MOST_GROWTH}");
    u8::from(growth >= MOST_GROWTH).into()
}
