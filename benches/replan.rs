//! Times a warm re-plan of one resource beside `terraform plan -target`, against a real Vault.
//!
//! `fix` does all that `show` does, and then proves each edit: it evaluates the edited configuration, and has the
//! provider validate and plan the resource. The difference for each edit is therefore an upper bound on a re-plan.

#[expect(dead_code)]
#[path = "../tests/cli/project.rs"]
mod project;
#[expect(dead_code)]
#[path = "../tests/cli/servers.rs"]
mod servers;

use std::time::Instant;

use project::{Project, Run};

const ROLES: usize = 50;
const ROUNDS: usize = 5;

fn median_milliseconds(run: impl Fn() -> Run) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        assert_eq!(run().code, 2);
        start.elapsed().as_secs_f64() * 1000.0
    };
    let mut times: Vec<f64> = (0..ROUNDS).map(timed).collect();
    times.sort_by(f64::total_cmp);
    times[ROUNDS / 2]
}

fn main() {
    let role = |index: usize| {
        format!(
            "resource \"vault_token_auth_backend_role\" \"r{index}\" {{\n  role_name        = \"r{index}\"\n  \
             allowed_policies = [\"Team\"]\n}}\n"
        )
    };
    let (project, _vault) =
        servers::applied_to_vault(Project::new(&(0..ROLES).map(role).collect::<String>()));
    let edits = project
        .run("audit --live provider --format json")
        .out
        .matches("\"replanned\"")
        .count();
    let [show, fix] = ["show", "fix"]
        .map(|verb| median_milliseconds(|| project.run(&format!("{verb} --live provider"))));
    let targeted = "plan -detailed-exitcode -target=vault_token_auth_backend_role.r0";
    let terraform = median_milliseconds(|| project.tool("terraform", targeted));
    let replan = (fix - show) / edits as f64;
    println!(
        "median of {ROUNDS}: show {show:.0} ms, fix with {edits} re-planned edits {fix:.0} ms"
    );
    println!(
        "one re-plan {replan:.1} ms, terraform plan -target {terraform:.0} ms, ratio {:.0}",
        terraform / replan
    );
}
