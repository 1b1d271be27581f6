//! Applies `tests/expressions` with the real tools, and compares what they store with our config column.

use crate::project::Project;

fn agrees_with(tool: &str, other: &str, line_end: &str) {
    let mut project = Project::copy_of("tests/expressions");
    let mut main = String::new();
    for (path, bytes) in project.files() {
        let name = path
            .to_str()
            .unwrap()
            .strip_suffix(".txt")
            .filter(|name| !name.contains('/') && *name != other);
        let Some(name) = name else { continue };
        let text = String::from_utf8(bytes).unwrap();
        for (index, line) in text
            .lines()
            .enumerate()
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        {
            main += &format!(
                "resource \"terraform_data\" \"{name}_{}\" {{\n  input = {{ value = {line} }}\n}}\n",
                index + 1
            );
        }
    }
    let syntax = project.read("syntax.tf").replace('\n', line_end);
    project = project
        .file(
            format!("main.{}", if tool == "tofu" { "tofu" } else { "tf" }),
            main,
        )
        .file("syntax.tf", syntax);
    std::fs::remove_file(project.path("terraform.tfstate")).unwrap();
    project.must(tool, "init");
    project.must(tool, "apply -auto-approve");

    let run = project.offline("show --format json");
    let shown = run.json();
    let resources = shown["resources"].as_array().unwrap();
    let wrong = resources
        .iter()
        .filter(|resource| resource["config"]["input"] != resource["state"]["input"]);
    let wrong: Vec<String> = wrong
        .map(|r| {
            format!(
                "{}: {} is not {}",
                r["address"], r["config"]["input"], r["state"]["input"]
            )
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    // A hidden value equals any other hidden one, but the audit compares those too.
    let audit = project.audit();
    assert_eq!((run.code, audit.unchecked()), (0, vec![]));
    assert_eq!(audit.json()["diagnostics"], serde_json::json!([]));
    assert!(resources.len() > 400);

    // Planning them compares their types and their sensitivity too.
    let planned = project.run("audit --format json").json()["planned"].clone();
    assert_eq!(planned, serde_json::json!([]));

    println!("{tool} agrees on {} cases", resources.len());
}

#[test]
#[ignore = "needs Terraform"]
fn terraform_agrees() {
    agrees_with("terraform", "tofu", "\n");
}

#[test]
#[ignore = "needs OpenTofu"]
fn opentofu_agrees_also_with_crlf() {
    agrees_with("tofu", "terraform", "\r\n");
}
