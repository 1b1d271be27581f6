//! Who else reads an edited value decides where the edit goes, and whether it is safe.

use serde_json::{Value, json};

use crate::project::Project;

const ROLE: &str = "vault_pki_secret_backend_role";

fn role(body: &str) -> String {
    format!("resource \"{ROLE}\" \"r\" {{\n  {body}\n}}\n")
}

/// The role was applied with `72h`, which the service stores in seconds.
fn sides() -> Value {
    json!([{"ttl": "72h"}, {"ttl": "259200"}, {"ttl": "72h"}])
}

fn respelled(main: &str) -> Project {
    Project::new(main).planned(json!({format!("{ROLE}.r"): sides()}))
}

/// `var.v.ttl` is the role's, and `others` is the rest of the configuration.
fn from_values_file(others: &str) -> Project {
    respelled(&format!("variable \"v\" {{}}\n{}", role("ttl = var.v.ttl")))
        .file("others.tf", others)
        .file("terraform.tfvars", "v = { ttl = \"72h\", label = \"a\" }\n")
}

fn first_fix(project: &Project) -> Value {
    project.audit().json()["findings"][0]["fixes"][0].clone()
}

/// The fix of the role's own finding that is about its value.
fn respelling(project: &Project) -> Value {
    let report = project.audit().json();
    let findings = report["findings"].as_array().unwrap().iter();
    let mut fixes = findings.flat_map(|finding| finding["fixes"].as_array().unwrap());

    let is_respelling = |fix: &&Value| fix["title"].as_str().unwrap().contains("259200");
    fixes.find(is_respelling).expect("a respelling").clone()
}

#[test]
fn any_other_reader_keeps_the_edit_out_of_the_source() {
    for others in [
        "resource \"x_other\" \"b\" {\n  count = 0\n  v = var.v\n}",
        "resource \"x_other\" \"b\" {\n  count = 0\n  v = var.v[terraform.workspace]\n}",
        "resource \"x_other\" \"b\" {\n  count = 0\n  v = values(var.v)[0]\n}",
        "resource \"x_other\" \"b\" {\n  for_each = true ? toset([]) : toset([var.v.ttl])\n}",
        "resource \"x_other\" \"b\" {\n  for_each = { for k, v in var.v : k => v if false }\n  v = each.value\n}",
        "resource \"vault_pki_secret_backend_role\" \"off\" {\n  count = 0\n  ttl = var.v.ttl\n}",
        "locals {\n  kind = true ? \"\" : { \"72h\" = \"long\" }[var.v.ttl]\n}",
        "locals {\n  text = true ? \"\" : templatefile(\"t.tftpl\", var.v)\n}",
        "locals {\n  text = \"%{ if false }${var.v.ttl}%{ endif }\"\n}",
        "output \"o\" {\n  value = [for v in [var.v] : v if false]\n}",
        "provider \"x\" {\n  dynamic \"b\" {\n    for_each = []\n    content {\n      v = var.v\n    }\n  }\n}",
        "import {\n  for_each = {}\n  to = x_other.b[var.v.ttl]\n  id = \"i\"\n}",
        "removed {\n  from = x_other.b\n  provisioner \"local-exec\" {\n    command = var.v.ttl\n  }\n}",
        "variable \"w\" {\n  default = 1\n  validation {\n    condition = var.w == 1 || var.v.ttl == \"72h\"\n  }\n}",
        "action \"x_run\" \"a\" {\n  config {\n    v = var.v.ttl\n  }\n}",
        "this file does not parse",
    ] {
        let project = from_values_file(others);
        project.offline("fix --write");

        assert!(project.read("terraform.tfvars").contains("72h"), "{others}");
        assert!(project.read("main.tf").contains("259200"), "{others}");
    }
}

#[test]
fn a_reader_in_json_syntax_counts() {
    let others =
        json!({"resource": {"x_other": {"b": {"count": 0, "v": "\"${var.v[\"ttl\"]}\""}}}});
    let project = from_values_file("").file("others.tf.json", others.to_string());

    project.offline("fix --write");
    assert!(project.read("terraform.tfvars").contains("72h"));
}

#[test]
fn what_the_edit_cannot_reach_does_not_keep_it_out() {
    for others in [
        "resource \"x_other\" \"b\" {\n  v = timestamp()\n}",
        "variable \"unset\" {}\nresource \"x_other\" \"b\" {\n  count = var.unset\n}",
        "module \"m\" {\n  source = \"not/installed/x\"\n  v = var.v.label\n}",
        "resource \"x_other\" \"b\" {\n  count = 0\n  v = \"${var.v.label}${length(var.v)}\"\n}",
        "locals {\n  all = [for v in [var.v] : upper(v.label) if v.ttl != null]\n}",
        "locals {\n  unused = merge(var.v, {})\n}\noutput \"o\" {\n  value = keys(local.unused)\n}",
        "output \"o\" {\n  value = lookup(var.v, \"label\", \"\")\n}",
    ] {
        let project = from_values_file(others);
        project.offline("fix --write");

        assert!(
            project.read("terraform.tfvars").contains("259200"),
            "{others}"
        );
    }
}

#[test]
fn a_use_that_computes_from_the_value_counts_even_in_the_same_argument() {
    let ttl = "ttl = terraform.workspace == \"prod\" ? \"1${local.v}\" : local.v";
    let project = respelled(&format!("locals {{\n  v = \"72h\"\n}}\n{}", role(ttl)));

    project.offline("fix --write");
    assert!(project.read("main.tf").contains("  v = \"72h\""));
}

#[test]
fn a_modules_default_is_edited_unless_an_output_gives_it_to_other_callers() {
    for (output, is_edited) in [("", true), ("output \"v\" { value = var.v }", false)] {
        let module = format!(
            "variable \"v\" {{ default = \"72h\" }}\n{}{output}",
            role("ttl = var.v")
        );
        let project = Project::new("module \"m\" { source = \"./m\" }")
            .file("m/main.tf", module)
            .planned(json!({format!("module.m.{ROLE}.r"): sides()}));

        assert_eq!(project.offline("fix --write").code, 0);
        assert_eq!(
            project.read("m/main.tf").contains("default = \"259200\""),
            is_edited
        );
    }
}

#[test]
fn a_values_file_outside_the_root_module_is_left_to_its_other_users() {
    let project = respelled("")
        .file(
            "root/main.tf",
            format!("variable \"v\" {{}}\n{}", role("ttl = var.v")),
        )
        .file("common.tfvars", "v = \"72h\"\n");
    let values = project.path("common.tfvars");

    project.offline(&format!(
        "fix --write root --var-file '{}'",
        values.display()
    ));
    assert_eq!(project.read("common.tfvars"), "v = \"72h\"\n");
    assert!(project.read("root/main.tf").contains("259200"));
}

#[test]
fn a_document_is_not_edited_if_something_takes_its_digest() {
    let sides =
        ["72h", "259200", "72h"].map(|ttl| json!({"body": json!({"ttl": ttl}).to_string()}));
    let main = "resource \"x_thing\" \"a\" {\n  body = file(\"${path.module}/role.json\")\n}\n";

    for (file, is_edited) in [("role.json", false), ("other.json", true)] {
        let other =
            format!("resource \"x_other\" \"b\" {{\n  count = 0\n  v = filemd5(\"./{file}\")\n}}");
        let project = Project::new(&format!("{main}{other}"))
            .file("role.json", "{\"ttl\":\"72h\"}")
            .planned(json!({"x_thing.a": sides}));

        project.offline("fix --write");
        assert_eq!(
            project.read("role.json").contains("259200"),
            is_edited,
            "{file}"
        );
    }
}

#[test]
fn a_list_is_not_reordered_under_one_who_takes_its_first_item() {
    let main = "locals {\n  l = [\"z\", \"a\"]\n}\nresource \"x_thing\" \"a\" {\n  scopes = true ? local.l : [local.l[0]]\n}\n";
    let sides = [["z", "a"], ["a", "z"], ["z", "a"]].map(|scopes| json!({"scopes": scopes}));
    let project = Project::new(main).planned(json!({"x_thing.a": sides}));

    project.offline("fix --write");
    assert!(project.read("main.tf").contains("l = [\"z\", \"a\"]"));
}

#[test]
fn a_rejection_names_the_reader_and_its_line() {
    let main = "locals {\n  n = 2\n}\nresource \"x_thing\" \"a\" {\n  size = local.n\n}\nresource \"x_other\" \"b\" {\n  count = 0\n  v = local.n\n}\n";
    let project =
        Project::new(main).planned(json!({"x_thing.a": [{"size": 2}, {"size": 8}, {"size": 2}]}));

    assert_eq!(
        project.audit().json()["findings"][0]["fixes"][1]["rejected"],
        "v of x_other.b (main.tf:9) reads this value too"
    );
}

#[test]
fn a_proof_sees_a_dependant_change_although_the_plan_is_older() {
    let main = format!(
        "{}resource \"x_other\" \"b\" {{\n  name = {ROLE}.r.ttl\n}}\n",
        role("ttl = \"72h\"")
    );
    let name = json!({"name": "72h"});
    let project = Project::new(&main)
        .planned(json!({format!("{ROLE}.r"): sides(), "x_other.b": [name, name, name]}));

    assert_eq!(
        respelling(&project)["rejected"],
        "it would also change name of x_other.b"
    );
}

#[test]
fn an_output_may_only_come_to_what_the_state_already_gives_it() {
    let main = format!(
        "{}output \"o\" {{\n  value = {ROLE}.r.ttl\n}}\n",
        role("ttl = \"72h\"")
    );
    assert_eq!(
        respelling(&respelled(&main))["rejected"],
        "it would also change the output o"
    );

    let stored_in_seconds = json!([{"ttl": "259200"}, {"ttl": "259200"}, {"ttl": "72h"}]);
    let project = Project::new(&main).planned(json!({format!("{ROLE}.r"): stored_in_seconds}));
    let fix = respelling(&project);
    assert!(
        fix["safety"] == "safe" && fix["rejected"].is_null(),
        "{fix}"
    );
}

#[test]
fn a_dependant_that_is_switched_off_makes_the_edit_unsafe() {
    for (attribute, safety) in [("ttl", "unsafe"), ("id", "safe")] {
        let other = format!(
            "resource \"x_other\" \"b\" {{\n  count = 0\n  name = {ROLE}.r.{attribute}\n}}\n"
        );
        let fix = first_fix(&respelled(&(role("ttl = \"72h\"") + &other)));

        assert_eq!(fix["safety"], safety, "{fix}");
        assert_eq!(
            fix["notes"].to_string().contains("x_other.b (main.tf:6)"),
            safety == "unsafe"
        );
    }
}

#[test]
fn a_wrap_leaves_the_values_of_other_variable_files_as_they_are() {
    let main = "variable \"v\" {\n  default = \"Admin@a.io\"\n}\nresource \"x_thing\" \"a\" {\n  v = var.v\n}\noutput \"o\" {\n  value = var.v\n}\n";
    let sides = ["Admin@a.io", "admin@a.io", "Admin@a.io"].map(|v| json!({"v": v}));
    let project = Project::new(main)
        .file("cased.tfvars", "v = \"serviceAccount:ci\"")
        .file("unset.tfvars", "v = null")
        .planned(json!({"x_thing.a": sides}));

    assert_eq!(project.offline("fix --write").code, 0);
    assert_eq!(
        project.config("--var-file cased.tfvars")["x_thing.a"]["v"],
        "serviceAccount:ci"
    );
    assert_eq!(
        project.config("--var-file unset.tfvars")["x_thing.a"]["v"],
        Value::Null
    );
}

#[test]
fn one_table_serves_all_instances_of_a_block() {
    let main = format!(
        "locals {{\n  all = {{ a = \"1h\", b = \"2h\" }}\n}}\noutput \"o\" {{\n  value = local.all\n}}\n{}",
        role("for_each = local.all\n  ttl = each.value")
    );
    let sides = |written, read| json!([{"ttl": written}, {"ttl": read}, {"ttl": written}]);
    let project = Project::new(&main).planned(json!({
        format!("{ROLE}.r[\"a\"]"): sides("1h", "3600"),
        format!("{ROLE}.r[\"b\"]"): sides("2h", "7200"),
    }));

    assert_eq!(project.offline("fix --write").code, 0);
    let table = r#"ttl = lookup({ "1h" = "3600", "2h" = "7200" }, each.value, each.value)"#;
    assert!(project.read("main.tf").contains(table));
}

#[test]
fn the_default_of_an_optional_attribute_has_readers_like_any_literal() {
    let in_prod = |path: &str| {
        format!(
            "resource \"vault_mount\" \"m\" {{\n  count = terraform.workspace == \"prod\" ? 1 : 0\n  path  = {path}\n}}\n"
        )
    };
    let one = "object({ t = optional(string, \"72h\"), u = optional(string, \"u\") })";
    let many = format!("map({one})");

    for (ty, value, own, other, is_edited) in [
        (one, "{}", "var.c.t", "var.c.u", true),
        (one, "{}", "var.c.t", "var.c.t", false),
        (one, "{}", "var.c.t", "jsonencode(var.c)", false),
        (&many, "{ a = {}, b = {} }", "var.c.a.t", "var.c.b.t", false),
    ] {
        let variable = format!("variable \"c\" {{\n  type    = {ty}\n  default = {value}\n}}\n");
        let project = respelled(&(role(&format!("ttl = {own}")) + &in_prod(other)))
            .file("variables.tf", &variable);

        project.offline("fix --write");
        assert_eq!(
            project.read("variables.tf") != variable,
            is_edited,
            "{other}"
        );
        assert_eq!(
            project.read("main.tf").contains("259200"),
            !is_edited,
            "{other}"
        );
    }
}

#[test]
fn a_file_of_values_that_something_hashes_is_left_alone() {
    let project = from_values_file(
        "resource \"x_other\" \"o\" {\n  count = 0\n  v = filemd5(\"terraform.tfvars\")\n}\n",
    );

    project.offline("fix --write");
    assert!(!project.read("terraform.tfvars").contains("259200"));
    assert!(project.read("main.tf").contains("259200"));
}
