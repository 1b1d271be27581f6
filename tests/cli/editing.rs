//! A seeded property: whatever the text and wherever its source, an edit gives the live value and touches nothing else.

use fastrand::Rng;
use serde_json::json;

use crate::project::Project;

pub const PIECES: [&str; 22] = [
    "a", "é", "日本", "😀", " ", "\"", "\\", "\n", "\r", "\t", "\u{1b}", "${", "%{", "$${", "$",
    "%", "}", "#", "/*", "<<E", "=", "\u{202e}",
];

/// A file and its text, in which `@` is the literal, and the resource's expression for it.
const SOURCES: [(&str, &str, &str); 7] = [
    ("source.tf", "locals {\n  v = @\n}\n", "local.v"),
    (
        "source.tf",
        "locals { v = [\"x\", /* why */ @] }",
        "local.v[1]",
    ),
    (
        "source.tf",
        "locals {\n\tv={a=1,b=@} // note\n\n\n}\n",
        "merge({}, local.v).b",
    ),
    (
        "source.tf",
        "variable \"w\" {\n  type    = string\n  default = @\n}\n",
        "var.w",
    ),
    ("terraform.tfvars", "# é\ngiven = @\n", "var.given"),
    (
        "a.auto.tfvars.json",
        "{\n    \"given\": @\n}",
        "try(var.given, null)",
    ),
    (
        "source.tf",
        "module \"m\" {\n  source = \"./m\"\n  v = @\n}\n",
        "module.m.v",
    ),
];

fn literal(text: &str, is_json: bool) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        '$' | '%' | '\0'..='\u{1f}' => format!("\\u{:04x}", u32::from(c)),
        c => c.to_string(),
    });
    if is_json {
        json!(text).to_string()
    } else {
        format!("\"{}\"", escaped.collect::<String>())
    }
}

#[test]
fn an_edit_gives_the_live_value_leaves_all_other_bytes_and_is_undone() {
    const ADDRESS: &str = "vault_token_auth_backend_role.a";
    for seed in 0..140 {
        let mut rng = Rng::with_seed(seed);
        let tail: String = (0..rng.usize(1..8))
            .map(|_| PIECES[rng.usize(..PIECES.len())])
            .collect();
        let (written, live) = (format!("Z{tail}"), format!("Z{tail}").to_lowercase());
        let (file, text, reference) = SOURCES[seed as usize % SOURCES.len()];
        let text = if rng.bool() {
            text.replace('\n', "\r\n")
        } else {
            text.to_owned()
        };
        let text = if rng.bool() && !file.ends_with("json") {
            format!("\u{feff}{text}")
        } else {
            text
        };
        let main = format!(
            "variable \"given\" {{ default = null }}\n\
             resource \"vault_token_auth_backend_role\" \"a\" {{ allowed_policies = [{reference}] }}\n"
        );
        let side = |name: &str| json!({"allowed_policies": [name]});
        let project = Project::new(&main)
            .file(
                "m/main.tf",
                "variable \"v\" {}\noutput \"v\" { value = var.v }\n",
            )
            .file(
                file,
                text.replace('@', &literal(&written, file.ends_with("json"))),
            )
            .planned(json!({ADDRESS: [side(&written), side(&live), side(&written)]}));

        let (before, run) = (project.files(), project.offline("fix --write"));
        assert_eq!(run.code, 0, "seed {seed}: {}{}", run.out, run.err);
        assert_eq!(project.config("")[ADDRESS], side(&live), "seed {seed}");
        let (start, end) = text.split_once('@').unwrap();
        let edited = project.read(file);
        assert!(
            edited.starts_with(start) && edited.ends_with(end),
            "seed {seed}: {edited}"
        );
        assert!(
            edited[start.len()..].starts_with("\"z"),
            "seed {seed}: {edited}"
        );
        assert_eq!(
            project
                .files()
                .iter()
                .filter(|(path, bytes)| before[*path] != **bytes)
                .count(),
            1,
            "seed {seed}"
        );
        assert!(
            project.run("undo").code == 0 && project.files() == before,
            "seed {seed}"
        );
    }
}
