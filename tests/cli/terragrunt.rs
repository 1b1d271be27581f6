//! Terragrunt units, with a script in Terragrunt's place and with the real one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::project::{Project, Run, tools};

const CACHE: &str = "unit/.terragrunt-cache/A/B";

const MODULE: &str = r#"
variable "v" { default = "default" }
resource "x_thing" "a" { v = var.v }
"#;

const PRINT_RENDERED: &str = "cat ../rendered.json";

/// Asks for the outputs of a dependency whose state is `other.tfstate`, as Terragrunt does for a `remote_state` block.
const ASK_FOR_OUTPUTS: &str = r#"
top=$(cd .. && pwd)
mkdir -p "$TG_DOWNLOAD_DIR/123"
cd "$TG_DOWNLOAD_DIR/123"
printf 'terraform {\n backend "local" { path = "%s" }\n}\n' "$top/other.tfstate" >backend.tf
"$TG_TF_PATH" init -get=false
"$TG_TF_PATH" output -json >"$top/outputs.json"
cat "$top/rendered.json"
"#;

fn cached(name: &str) -> String {
    format!("{CACHE}/{name}")
}

/// A unit that needs no provider, as Terragrunt leaves it after applying `v = "input"`.
fn unit(module: &str) -> Project {
    let project = Project::new("").state(json!({"x_thing.a": {"v": "input"}}));
    let state = project.read("terraform.tfstate");
    let unit_file = "terraform { source = \"../module\" }\n";

    project
        .file("module/main.tf", module)
        .file("unit/terragrunt.hcl", unit_file)
        .file(cached("main.tf"), module)
        .file(cached("terragrunt.hcl"), unit_file)
        .file(cached("terraform.tfstate"), state)
        .file(cached(".terragrunt-source-version"), "")
        .file(cached(".terragrunt-source-manifest"), "/x/main.tf\0")
        .file(cached(".terragrunt-module-manifest"), "/x/terragrunt.hcl\0")
}

fn scripted(project: Project, script: &str) -> Project {
    let project = project.file("bin/terragrunt", format!("#!/bin/sh\n{script}\n"));
    let executable = fs::Permissions::from_mode(0o755);
    fs::set_permissions(project.path("bin/terragrunt"), executable).unwrap();

    let path = format!("{}:/usr/bin:/bin", project.path("bin").display());
    project.env("PATH", &path)
}

/// Fills in the members that every rendered unit has.
fn with_document(project: Project, mut document: Value) -> Project {
    if document["inputs"].is_null() {
        document["inputs"] = json!({});
    }

    if document["terraform"]["source"].is_null() {
        document["terraform"]["source"] = json!("../module");
    }

    project.file("rendered.json", document.to_string())
}

fn rendering(project: Project, document: Value) -> Project {
    scripted(with_document(project, document), PRINT_RENDERED)
}

fn audit(project: &Project) -> Run {
    project.offline("audit unit --format json")
}

fn configured(project: &Project, flags: &str) -> Value {
    project.config(&format!("unit {flags}"))["x_thing.a"]["v"].take()
}

fn for_plan(mut block: Value) -> Value {
    block["commands"] = json!(["plan", "apply"]);
    block
}

#[track_caller]
fn assert_clean(project: &Project) {
    assert_found_nothing(&audit(project));
}

#[track_caller]
fn assert_found_nothing(run: &Run) {
    assert_eq!(run.code, 0, "{}{}", run.out, run.err);
    assert!(!run.err.contains("warning:"), "{}", run.err);
    assert_eq!(run.unchecked(), [""; 0]);
}

#[track_caller]
fn assert_not_rendered(project: &Project, reason: &str) {
    let run = audit(project);

    assert_eq!(run.err.matches("warning:").count(), 1, "{}", run.err);
    assert!(run.err.contains(reason), "{}", run.err);
    assert!(!format!("{}{}", run.out, run.err).contains("canary"));
    assert!(run.findings().is_empty() && run.unchecked()[0].contains("Terragrunt"));
}

#[test]
fn inputs_are_compared_with_the_state_of_a_unit_that_needs_no_provider() {
    let project = rendering(unit(MODULE), json!({"inputs": {"v": "input", "other": 1}}));
    assert_clean(&project);

    let project = rendering(project, json!({"inputs": {"v": "edited"}}));
    assert_eq!(audit(&project).findings(), ["x_thing.a v pending -"]);

    let project = rendering(project, json!({}));
    assert_eq!(configured(&project, ""), "default");
}

#[test]
fn each_source_of_a_variable_beats_the_one_before() {
    let document = |block| {
        let blocks = json!({"a": for_plan(block), "b": {"commands": ["destroy"], "arguments": ["-var=v=no"]}});
        json!({"inputs": {"v": "input"}, "terraform": {"extra_arguments": blocks}})
    };

    let project = rendering(unit(MODULE), document(json!({}))).env("TF_VAR_v", "exported");
    assert_eq!(configured(&project, ""), "exported");

    let project = rendering(
        project,
        document(json!({"env_vars": {"TF_VAR_v": "added"}})),
    );
    assert_eq!(configured(&project, ""), "added");

    let project = project.env("TF_CLI_ARGS_plan", "-var v=injected");
    assert_eq!(configured(&project, ""), "injected");

    let mut block = json!({"arguments": ["-lock=false", "-var", "v=argument"]});
    let project = rendering(project, document(block.clone()));
    assert_eq!(configured(&project, ""), "argument");

    block["optional_var_files"] = json!([project.path("a.tfvars"), project.path("none.tfvars")]);
    let project = rendering(project, document(block)).file("a.tfvars", "v = \"file\"");
    assert_eq!(configured(&project, ""), "file");
    assert_eq!(configured(&project, "--var v=flag"), "flag");
}

#[test]
fn blocks_of_extra_arguments_that_disagree_leave_the_variable_unknown() {
    let setting = |value: &str| for_plan(json!({"arguments": [format!("-var=v={value}")]}));
    let document =
        |other| json!({"terraform": {"extra_arguments": {"a": setting("x"), "b": setting(other)}}});

    let project = rendering(unit(MODULE), document("x"));
    assert_eq!(configured(&project, ""), "x");

    let project = rendering(project, document("y"));
    assert!(configured(&project, "")["$unknown"].is_string());
}

#[test]
fn an_input_is_text_that_the_variables_type_reads() {
    let input = json!({"inputs": {"v": {"k": ["${a}<", 1.5, null]}}});
    let untyped = rendering(unit(MODULE), input.clone());
    assert_eq!(
        configured(&untyped, ""),
        r#"{"k":["$${a}\u003c",1.5,null]}"#
    );

    let typed = unit(&MODULE.replace("default = \"default\"", "type = any"));
    let typed = rendering(typed, input.clone());
    assert_eq!(configured(&typed, ""), input["inputs"]["v"]);

    let long = json!({"inputs": {"v": [12_345_678_901_234_567_000_u64]}});
    assert!(configured(&rendering(typed, long), "")["$unknown"].is_string());
}

#[test]
fn a_null_input_beats_the_default_and_the_environment() {
    let project = rendering(unit(MODULE), json!({"inputs": {"v": null}}));
    assert_eq!(
        configured(&project.env("TF_VAR_v", "exported"), ""),
        Value::Null
    );
}

#[test]
fn what_a_command_prints_before_the_document_is_passed_over() {
    let project = with_document(unit(MODULE), json!({"inputs": {"v": "input"}}));
    let script = format!("echo text; printf '{{\"inputs\":1}}'; {PRINT_RENDERED}");

    assert_clean(&scripted(project, &script));
}

#[test]
fn a_terragrunt_that_is_missing_or_fails_costs_one_warning_and_is_not_quoted() {
    assert_not_rendered(&unit(MODULE), "terragrunt is not installed");

    let failing = scripted(unit(MODULE), "echo canary; echo canary >&2; exit 1");
    assert_not_rendered(&failing, "`terragrunt render` failed");

    let babbling = scripted(unit(MODULE), "echo canary");
    assert_not_rendered(&babbling, "printed no configuration");
}

#[test]
fn a_terragrunt_that_hangs_is_given_up() {
    let project = scripted(unit(MODULE), "sleep 100").env("TFSETTLE_TERRAGRUNT_TIMEOUT", "1");
    let start = Instant::now();

    assert_not_rendered(&project, "took more than 1 s");
    assert!(start.elapsed() < Duration::from_secs(50));
}

#[test]
fn settings_that_would_make_terragrunt_write_are_withheld() {
    let project = with_document(unit(MODULE), json!({"inputs": {"v": "input"}}));
    let project = scripted(project, &format!("env >../seen; {PRINT_RENDERED}"))
        .env("TG_RENDER_WRITE", "true")
        .env("TG_BACKEND_BOOTSTRAP", "true")
        .env("TG_BUCKET_PREFIX", "ours");
    assert_clean(&project);

    let seen = project.read("seen");
    assert!(seen.contains("TG_BUCKET_PREFIX=ours") && seen.contains("TG_NO_AUTO_INIT=true"));
    assert!(!seen.contains("TG_RENDER_WRITE") && !seen.contains("TG_BACKEND_BOOTSTRAP"));
}

#[test]
fn an_audit_that_contacts_nothing_does_not_run_terragrunt() {
    let sides = json!({"x_thing.a": [{"v": "input"}, {"v": "input"}, {"v": "input"}]});
    let project = scripted(unit(MODULE), "touch ../ran").planned(sides);

    let with_plan = project.run("audit unit --plan plan.json --format json");
    assert_found_nothing(&with_plan);

    let with_state = project.run("audit unit --state terraform.tfstate --live none");
    assert!(with_state.err.contains("Terragrunt is not run"));
    assert!(!project.path("ran").exists());
}

#[test]
fn a_dependencys_outputs_come_from_its_state_and_never_from_its_mocks() {
    let dependency = json!({"config_path": "../other", "mock_outputs": {"o": "mock"}});
    let document = json!({"inputs": {"v": "input"}, "dependency": {"other": dependency}});
    let state = |outputs| json!({"version": 4, "outputs": outputs, "resources": []}).to_string();

    let project = rendering(unit(MODULE), document);
    assert_not_rendered(&project, "mock outputs may stand in");

    let project = scripted(project, ASK_FOR_OUTPUTS);
    assert_not_rendered(&project, "there is no state at");

    let project = project.file("other.tfstate", state(json!({})));
    assert_not_rendered(&project, "mock outputs may stand in");

    let outputs = json!({"o": {"value": "real", "type": "string", "sensitive": false}});
    let project = project.file("other.tfstate", state(outputs.clone()));
    assert_clean(&project);

    let answered: Value = serde_json::from_str(&project.read("outputs.json")).unwrap();
    assert_eq!(answered, outputs);
}

#[test]
fn a_dependencys_sensitive_output_stays_hidden_as_an_input() {
    let output = json!({"value": "canary-4711", "type": "string", "sensitive": true});
    let state = json!({"version": 4, "outputs": {"o": output}, "resources": []});

    let project = with_document(unit(MODULE), json!({"inputs": {"v": "canary-4711"}}));
    let project = scripted(project, ASK_FOR_OUTPUTS).file("other.tfstate", state.to_string());
    let run = audit(&project);

    assert_eq!(run.findings(), ["x_thing.a v pending -"]);
    assert!(!run.out.contains("canary"), "{}", run.out);
}

#[test]
fn an_edit_that_is_not_in_the_cache_is_never_clean() {
    let current = || rendering(unit(MODULE), json!({"inputs": {"v": "input"}}));
    let edits = [
        "module/main.tf",
        "module/new.tf",
        "module/files/policy.json",
        "unit/extra.tf",
        "unit/terraform.tfvars",
    ];

    for file in edits {
        let name = file.rsplit('/').next().unwrap();
        audit(&current().file(file, "# edited")).assert_fails_with(&["cache is stale", name]);
    }

    let project = current();
    fs::remove_file(project.path("module/main.tf")).unwrap();
    audit(&project).assert_fails_with(&["cache is stale", "main.tf"]);

    let without_terragrunt = unit(MODULE).file("module/main.tf", "# edited");
    audit(&without_terragrunt).assert_fails_with(&["cache is stale", "not installed"]);
}

#[test]
fn a_file_that_terraform_does_not_read_leaves_the_cache_current() {
    let project = rendering(unit(MODULE), json!({"inputs": {"v": "input"}}))
        .file("unit/terragrunt.hcl", "# edited")
        .file("unit/report.json", "{}")
        .file("module/README.md", "")
        .file("module/examples/main.tf", "")
        .file(cached("from_a_hook.tf"), "");

    assert_clean(&project);
}

#[test]
fn a_generated_file_is_compared_but_for_its_layout() {
    let document = |contents: &str| {
        let block = json!({"path": "more.tf", "if_exists": "overwrite", "contents": contents});
        json!({"inputs": {"v": "input"}, "generate": {"more": block}})
    };

    let written = "# Generated by Terragrunt. Sig: x\nlocals {\n  a = \"b c\"\n}\n";
    let project = unit(MODULE).file(cached("more.tf"), written);

    let project = rendering(project, document("locals {\na=\"b c\"\n}\n"));
    assert_clean(&project);

    let project = rendering(project, document("locals {\na=\"bc\"\n}\n"));
    audit(&project).assert_fails_with(&["the block that generates more.tf has changed"]);

    let project = rendering(project, json!({"inputs": {"v": "input"}}));
    audit(&project).assert_fails_with(&["no block generates", "delete that file"]);
}

#[test]
fn doctor_says_what_terragrunt_gave() {
    let missing = unit(MODULE).offline("doctor unit").out;
    assert_eq!(missing.matches("terragrunt is not installed").count(), 1);

    let project = rendering(unit(MODULE), json!({"inputs": {"v": "input"}}));
    let found = project.offline("doctor unit").out;
    assert!(found.contains("terragrunt rendered 1 input"), "{found}");
}

const REAL_MODULE: &str = r#"
variable "name" { type = string }
variable "untyped" { default = "default" }
variable "typed" {
  type    = any
  default = "default"
}
variable "nothing" { default = "default" }
variable "from_file" { default = "default" }
variable "from_flag" { default = "default" }
variable "from_env" { default = "default" }

resource "terraform_data" "a" {
  input = [var.name, var.untyped, var.typed, var.nothing, var.from_file, var.from_flag, var.from_env]
}

output "name" { value = var.name }
"#;

const REAL_ROOT: &str = r#"
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/first.tfstate" }
}

generate "more" {
  path      = "more.tf"
  if_exists = "overwrite_terragrunt"
  contents  = "resource \"terraform_data\" \"more\" {\ninput=\"one\"\n}"
}

inputs = { name = "included" }
"#;

const INCLUDE: &str = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\n";

const REAL_UNIT: &str = r#"
terraform {
  source = "..//module"

  extra_arguments "variables" {
    commands           = get_terraform_commands_that_need_vars()
    arguments          = ["-var", "from_flag=flag"]
    required_var_files = ["${get_terragrunt_dir()}/../common.tfvars"]
    optional_var_files = ["${get_terragrunt_dir()}/none.tfvars"]
    env_vars           = { TF_VAR_from_env = "env" }
  }
}

dependency "plain" {
  config_path  = "../plain"
  mock_outputs = { name = "mock" }
}

dependency "sourceless" { config_path = "../sourceless" }

locals {
  value = { list = [1, 0.0000001, true, null], text = "<é> $${a} \"b\"\n", dir = get_working_dir() }
}

inputs = {
  name      = "${dependency.plain.outputs.name} ${dependency.sourceless.outputs.name} ${run_cmd("printf", "x")}"
  untyped   = local.value
  typed     = local.value
  nothing   = null
  from_file = "input"
  from_flag = "input"
  from_env  = "input"
}
"#;

fn with_real(program: &str) -> Project {
    let path = format!("{}:/usr/bin:/bin", tools().join("bin").display());

    Project::new("")
        .env("PATH", &path)
        .env("TG_TF_PATH", program)
        .env("TG_NON_INTERACTIVE", "true")
        .file("module/main.tf", REAL_MODULE)
}

fn from_source(source: &str) -> String {
    format!("terraform {{ source = \"{source}\" }}\ninputs = {{ name = \"plain\" }}\n")
}

#[track_caller]
fn apply(project: &Project, unit: &str) {
    let arguments = format!("apply -auto-approve --working-dir {unit}");
    project.must("terragrunt", &arguments);
}

fn agrees_with_an_apply_by(program: &str) {
    let project = with_real(program)
        .file("root.hcl", REAL_ROOT)
        .file("common.tfvars", "from_file = \"file\"")
        .file("plain/terragrunt.hcl", from_source("../module"))
        .file("sourceless/terragrunt.hcl", INCLUDE)
        .file("sourceless/main.tf", REAL_MODULE)
        .file("unit/terragrunt.hcl", format!("{INCLUDE}{REAL_UNIT}"));

    for unit in ["plain", "sourceless", "unit"] {
        apply(&project, unit);
        let run = project.run(&format!("audit {unit} --format json"));
        assert_found_nothing(&run);
    }

    // Terragrunt by itself would now initialise the one dependency, and copy the edit into the other's cache.
    fs::remove_dir_all(project.path("sourceless/.terragrunt-cache")).unwrap();
    let project = project.file("plain/notes.txt", "");
    let before = project.files();

    assert_clean(&project);
    assert!(project.files() == before);
    assert!(!project.path("sourceless/.terragrunt-cache").exists());

    let project = project.file("root.hcl", REAL_ROOT.replace("one", "two"));
    audit(&project).assert_fails_with(&["cache is stale", "more.tf"]);

    project.must("terragrunt", "init --working-dir unit");
    assert_eq!(
        audit(&project).findings(),
        ["terraform_data.more input pending -"]
    );
}

#[test]
#[ignore = "needs Terragrunt"]
fn a_real_unit_agrees_with_what_terraform_applied() {
    agrees_with_an_apply_by("terraform");
}

#[test]
#[ignore = "needs Terragrunt"]
fn a_real_unit_agrees_with_what_opentofu_applied() {
    agrees_with_an_apply_by("tofu");
}

#[test]
#[ignore = "needs Terragrunt"]
fn a_real_cache_is_stale_after_its_source_or_backend_changes() {
    let unit_file = |source| format!("{INCLUDE}{}", from_source(source));
    let project = with_real("terraform")
        .file("root.hcl", REAL_ROOT)
        .file("module/extra.tf", "")
        .file("other/main.tf", REAL_MODULE)
        .file("unit/terragrunt.hcl", unit_file("../module"));
    apply(&project, "unit");
    assert_clean(&project);

    fs::remove_file(project.path("module/extra.tf")).unwrap();
    audit(&project).assert_fails_with(&["cache is stale", "extra.tf"]);

    // The unit has two caches from here on.
    let project = project.file("unit/terragrunt.hcl", unit_file("../other"));
    apply(&project, "unit");
    assert_clean(&project);

    let project = project.file("root.hcl", REAL_ROOT.replace("first", "second"));
    audit(&project).assert_fails_with(&["the remote_state block has changed"]);
}

#[test]
#[ignore = "needs Terragrunt"]
fn a_real_cache_is_stale_after_the_ref_of_a_git_source_changes() {
    let project = with_real("terraform");
    let commit = "-c user.name=a -c user.email=a@example.com commit -m a";

    for arguments in ["init", "add .", commit, "tag release/1", "tag release/2"] {
        let mut git = project.command("git");
        git.args(["-C", "module"]).args(arguments.split(' '));
        assert_eq!(Project::output(git).code, 0);
    }

    let repository = url::Url::from_file_path(project.path("module")).unwrap();
    let at = |tag: &str| from_source(&format!("git::{repository}?ref={tag}&depth=1"));

    let project = project.file("unit/terragrunt.hcl", at("release/1"));
    apply(&project, "unit");
    assert_clean(&project);

    let project = project.file("unit/terragrunt.hcl", at("release/2"));
    audit(&project).assert_fails_with(&["the module's source has changed"]);

    let elsewhere = from_source("git::file:///elsewhere?ref=release/1&depth=1");
    let project = project.file("unit/terragrunt.hcl", elsewhere);
    audit(&project).assert_fails_with(&["the module's source has changed"]);
}
