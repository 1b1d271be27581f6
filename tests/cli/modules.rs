//! The structure of a configuration: modules, overrides, refactoring blocks, workspaces and Terragrunt.

use serde_json::json;

use crate::project::Project;

const CHILD: &str = "variable \"v\" {}\nresource \"x_thing\" \"a\" {\n  v = var.v\n}\noutput \"id\" {\n  value = x_thing.a.id\n}\noutput \"dir\" {\n  value = path.module\n}\n";

#[test]
fn modules_repeat_and_feed_each_other_from_the_state() {
    let main = r#"
    module "one" {
      source = "./m"
      count  = 1
      v      = module.many["k"].dir
    }
    module "many" {
      source   = "./m"
      for_each = { k = "!" }
      v        = "${module.one[0].id}${each.value}${data.x_info.i.zone}"
    }
    data "x_info" "i" {}"#;
    let state = json!({"module.one[0].x_thing.a": {"id": "first", "v": "m"}, "data.x_info.i": {"zone": "z"}});
    let config = Project::new(main)
        .file("m/main.tf", CHILD)
        .state(state)
        .config("");
    assert_eq!(
        config,
        json!({"module.one[0].x_thing.a": {"v": "m"}, "module.many[\"k\"].x_thing.a": {"v": "first!z"}})
    );
}

#[test]
fn a_reference_sees_an_edit_but_not_a_mere_spelling() {
    let main = "resource \"x_thing\" \"a\" {\n  name = \"new\"\n  path = \"p/\"\n}\nresource \"x_thing\" \"b\" {\n  v = [x_thing.a.name, x_thing.a.path]\n}";
    let project = Project::new(main).state(json!({"x_thing.a": {"name": "old", "path": "p"}}));
    assert_eq!(project.config("")["x_thing.b"]["v"], json!(["new", "p"]));
}

#[test]
fn a_new_resource_lends_its_arguments_and_nothing_else() {
    let main = "resource \"x_thing\" \"a\" {\n  count = 1\n  name = \"n\"\n}\nresource \"x_thing\" \"b\" {\n  v = [x_thing.a[0].name, try(x_thing.a[0].id, \"wrong\"), lookup(x_thing.a[0], \"id\", \"wrong\")]\n}";
    let v = &Project::new(main).config("")["x_thing.b"]["v"];
    assert!(
        v[0] == "n" && v[1]["$unknown"].is_string() && v[2]["$unknown"].is_string(),
        "{v}"
    );
}

#[test]
fn dynamic_blocks_nest_and_keep_their_place_in_both_syntaxes() {
    let native = r#"resource "x_thing" "a" {
      rule { n = 0 }
      dynamic "rule" {
        for_each = { x = [1, 2] }
        iterator = r
        content {
          dynamic "port" {
            for_each = r.value
            content { n = "${r.key}${port.value}" }
          }
        }
      }
    }"#;
    let ports = json!({"port": [{"n": "x1"}, {"n": "x2"}]});
    assert_eq!(
        Project::new(native).config("")["x_thing.a"],
        json!({"rule": [{"n": 0}, ports]})
    );
    let dynamic = json!({"port": {"for_each": "${var.l}", "content": {"n": "x${port.value}"}}});
    let in_json = json!({"variable": {"l": {"type": "list(number)", "default": [1, 2]}}, "resource": {"x_thing": {"a": {"//": "c", "rule": {"dynamic": dynamic}}}}});
    assert_eq!(
        Project::new("")
            .file("main.tf.json", in_json.to_string())
            .config("")["x_thing.a"],
        json!({"rule": [ports]})
    );
}

#[test]
fn an_override_replaces_attributes_and_whole_kinds_of_block() {
    let main = "locals { l = 1 }\nresource \"x_thing\" \"a\" {\n  v = 1\n  w = local.l\n  b { n = 1 }\n  b { n = 2 }\n}";
    let project = Project::new(main).file(
        "a_override.tf",
        "locals { l = 2 }\nresource \"x_thing\" \"a\" {\n  v = 2\n  b { m = 3 }\n}",
    );
    assert_eq!(
        project.config("")["x_thing.a"],
        json!({"v": 2, "w": 2, "b": [{"m": 3}]})
    );
}

#[test]
fn a_tofu_file_hides_its_twin_unless_terraform_runs_the_directory() {
    let project = Project::new("resource \"x_thing\" \"tf\" {}")
        .file("main.tofu", "resource \"x_thing\" \"tofu\" {}");
    assert_eq!(project.config(""), json!({"x_thing.tofu": {}}));
    assert_eq!(
        project.lock("x", "1.0.0").config(""),
        json!({"x_thing.tf": {}})
    );
}

#[test]
fn moved_objects_are_no_findings() {
    let main = r#"
    resource "x_thing" "c" { for_each = toset(["k"]) }
    resource "x_thing" "counted" { count = 1 }
    module "new" {
      source = "./m"
      count  = 1
      v      = 1
    }
    moved {
      from = x_thing.b[0]
      to   = x_thing.c["k"]
    }
    moved {
      from = x_thing.a
      to   = x_thing.b
    }
    moved {
      from = module.old
      to   = module.new[0]
    }"#;
    let child = format!("{CHILD}moved {{\n  from = x_thing.z\n  to = x_thing.a\n}}");
    let state =
        json!({"x_thing.a[0]": {}, "x_thing.counted": {}, "module.old.x_thing.z": {"v": 1}});
    let run = Project::new(main)
        .file("m/main.tf", child)
        .state(state)
        .audit();
    assert_eq!((run.code, run.findings()), (0, vec![]), "{}", run.err);
}

#[test]
fn removed_and_import_blocks_change_what_the_apply_does() {
    let main = "removed {\n  from = x_thing.old\n  lifecycle { destroy = false }\n}\nimport {\n  to = x_thing.new\n  id = \"i\"\n}\nresource \"x_thing\" \"new\" {}";
    let report = Project::new(main)
        .state(json!({"x_thing.old": {}}))
        .offline("audit")
        .out;
    assert!(
        report.contains("imports it") && report.contains("leaves the object itself"),
        "{report}"
    );
}

#[test]
fn the_data_directory_gives_the_workspace_and_the_installed_modules() {
    let project =
        Project::new("module \"m\" {\n  source = \"acme/m/x\"\n  v = terraform.workspace\n}")
            .env("TF_DATA_DIR", "data");
    let project = project.state(json!({"module.m.x_thing.a": {"v": "prod"}}));
    let state = project.read("terraform.tfstate");
    let project = project
        .state(json!({}))
        .file("terraform.tfstate.d/prod/terraform.tfstate", state)
        .file("data/environment", "prod\n")
        .file(
            "data/modules/modules.json",
            r#"{"Modules": [{"Key": "", "Dir": "."}, {"Key": "m", "Dir": "data/modules/m"}]}"#,
        )
        .file("data/modules/m/main.tf", CHILD);
    assert_eq!(project.audit().code, 0);
    assert_eq!(project.offline("audit --workspace default").code, 2);
}

#[test]
fn a_terragrunt_unit_opens_through_its_cache_and_trusts_no_default() {
    let project = Project::new("")
        .state(json!({"x_thing.a": {"v": "input"}}))
        .file("terragrunt.hcl", "");
    let (state, cache) = (project.read("terraform.tfstate"), |name: &str| {
        format!(".terragrunt-cache/A/B/sub/{name}")
    });
    project.audit().assert_fails_with(&["terragrunt init"]);
    let project = project
        .file(cache("terragrunt.hcl"), "")
        .file(cache(".terraform/environment"), "default")
        .file(cache("terraform.tfstate"), state)
        .file(
            cache("main.tf"),
            "variable \"v\" { default = \"default\" }\nresource \"x_thing\" \"a\" { v = var.v }",
        );
    let run = project.audit();
    assert!(run.findings().is_empty() && run.unchecked()[0].contains("Terragrunt"));
    assert_eq!(
        project.env("TF_VAR_v", "edited").audit().findings(),
        ["x_thing.a v pending -"]
    );
}

#[test]
fn provenance_names_each_hop_back_to_the_literal() {
    let main = "variable \"all\" {}\nlocals {\n  m = merge(var.all, {})\n}\nmodule \"m\" {\n  source = \"./m\"\n  for_each = local.m\n  v = \"${each.value}-${x_thing.r.id}\"\n}\nresource \"x_thing\" \"r\" {}";
    let project = Project::new(main)
        .file("m/main.tf", CHILD)
        .file("terraform.tfvars", "all = {\n  k = \"x\"\n}")
        .state(json!({"x_thing.r": {"id": "i"}}));
    let shown = project
        .offline("show --format json --target module.m")
        .json();
    let hop = |hop: &serde_json::Value| {
        format!(
            "{} {}:{}",
            hop["hop"].as_str().unwrap(),
            hop["location"]["file"].as_str().unwrap(),
            hop["location"]["line"]
        )
    };
    let chain: Vec<String> = shown["resources"][0]["provenance"][0]["chain"]
        .as_array()
        .unwrap()
        .iter()
        .map(hop)
        .collect();
    let expected = [
        "var.v (argument of module.m[\"k\"]) main.tf:8",
        "template main.tf:8",
        "each.value main.tf:7",
        "local.m main.tf:3",
        "merge() main.tf:3",
        "var.all terraform.tfvars:1",
        "literal terraform.tfvars:2",
        "x_thing.r main.tf:10",
    ];
    assert_eq!(chain, expected);
}
