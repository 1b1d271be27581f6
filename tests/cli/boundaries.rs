//! Limits that `docs/security.md` states are met at their value, and refused one beyond.

use serde_json::json;

use crate::project::Project;

const DEPTH: usize = 128;

/// `depth` arrays, or objects, one within the other. The innermost may be empty.
fn nestings(depth: usize) -> [String; 3] {
    [
        "[".repeat(depth) + &"]".repeat(depth),
        "[".repeat(depth) + "1" + &"]".repeat(depth),
        "{\"k\": ".repeat(depth - 1) + "{}" + &"}".repeat(depth - 1),
    ]
}

/// A resource with one argument, whose value the audit must work out.
fn evaluating(expression: &str) -> Project {
    Project::new(&format!(
        "resource \"x_thing\" \"a\" {{\n  v = {expression}\n}}\n"
    ))
    .state(json!({"x_thing.a": {"v": 1}}))
}

#[track_caller]
fn assert_limit(limit: usize, words: &str, project_at: impl Fn(usize) -> Project) {
    let within = project_at(limit).audit();
    assert!(
        within.code != 1 && !within.err.contains("error"),
        "{}",
        within.err
    );

    project_at(limit + 1).audit().assert_fails_with(&[words]);
}

#[test]
fn the_depth_of_a_decoded_document() {
    for function in ["jsondecode", "yamldecode"] {
        for shape in 0..3 {
            assert_limit(DEPTH, "limit of 128 levels", |depth| {
                evaluating(&format!("try({function}(file(\"document\")), 1)"))
                    .file("document", &nestings(depth)[shape])
            });
        }
    }
}

#[test]
fn the_depth_of_yaml_in_blocks_and_through_an_alias() {
    let decoding =
        |text: String| evaluating("yamldecode(file(\"document\"))").file("document", text);

    assert_limit(DEPTH, "limit of 128 levels", |depth| {
        decoding("- ".repeat(depth - 1) + "[]\n")
    });
    assert_limit(DEPTH, "limit of 128 levels", |depth| {
        decoding(format!("a: &a {}\nb: [*a]\n", nestings(depth - 2)[0]))
    });
}

#[test]
fn the_depth_of_a_json_file() {
    let state = Project::new("").state(json!({"x_thing.a": {"v": "HERE"}}));
    let plan = Project::new("").planned(json!({"x_thing.a": [{}, {"v": "HERE"}, {}]}));
    let schema = json!({"format_version": "1.0", "provider_schemas": {}, "unread": "HERE"});

    // Each file, and the number of levels around the place of the nested value.
    for (name, text, around) in [
        ("terraform.tfstate", state.read("terraform.tfstate"), 6),
        ("plan.json", plan.read("plan.json"), 5),
        ("schema.json", schema.to_string(), 1),
        (
            "more.tf.json",
            json!({"locals": {"l": "HERE"}}).to_string(),
            2,
        ),
        (
            "terraform.tfvars.json",
            json!({"given": "HERE"}).to_string(),
            1,
        ),
    ] {
        for shape in 0..3 {
            assert_limit(DEPTH, "limit of 128 levels", |depth| {
                let nested = &nestings(depth - around)[shape];
                evaluating("1")
                    .file("variables.tf", "variable \"given\" {\n  default = 1\n}\n")
                    .file(name, text.replace("\"HERE\"", nested))
            });
        }
    }
}

#[test]
fn the_depth_of_native_syntax() {
    // The resource's block is the first level.
    assert_limit(64, "64", |depth| evaluating(&nestings(depth - 1)[1]));
}

#[test]
fn loop_rounds_within_one_another() {
    // Each of 1,000 outer rounds has 9,999 within it, which makes ten million.
    let inner = "length([for b in range(99) : [for c in range(100) : 1]])";
    let loops = [
        format!("[for a in range(1000) : {inner}]"),
        format!("{{ for a in range(1000) : a => {inner} }}"),
        format!("\"%{{for a in range(1000)}}${{{inner}}}%{{endfor}}\""),
    ];

    for outer in loops {
        assert_limit(0, "limit of 10000000 loop", |more| {
            evaluating(&format!(
                "try([[for n in range({more}) : n], length({outer})], 1)"
            ))
        });
    }
}

#[test]
fn loop_rounds_in_a_template_file_count_for_its_caller() {
    let template = "%{for a in range(1000)}${length([for b in range(99) : [for c in range(60) : 1]])}%{endfor}";

    assert_limit(1, "limit of 10000000 loop", |calls| {
        evaluating(&format!(
            "[for n in range({calls}) : templatefile(\"t\", {{ n = n }})]"
        ))
        .file("t", template)
    });
}

#[test]
fn nested_templates() {
    let template = "%{if n > 1}${templatefile(\"t\", { n = n - 1 })}%{endif}";

    assert_limit(16, "limit of 16 nested templates", |depth| {
        evaluating(&format!("templatefile(\"t\", {{ n = {depth} }})")).file("t", template)
    });
}

#[test]
fn the_length_of_a_range() {
    assert_limit(1024, "1024", |length| {
        evaluating(&format!("range({length})"))
    });
}

#[test]
fn the_elements_of_a_result() {
    assert_limit(1_000_000, "limit of 1000000 elements", |count| {
        evaluating("length(split(\",\", file(\"text\")))").file("text", ",".repeat(count - 1))
    });
}

#[test]
fn the_values_in_one_argument() {
    // The list is one of them.
    assert_limit(1_000_000, "limit of 1000000 values", |count| {
        let rest = count - 1 - 999 * 1000;
        let rows = "[for a in range(999) : range(999)]";
        let data = format!("data \"x_thing\" \"d\" {{\n  v = concat({rows}, range({rest}))\n}}\n");
        evaluating("1").file("data.tf", data)
    });
}

#[test]
fn the_values_in_one_yaml_document() {
    // The outer list, 999 rows of 1,000 values each, and the rest one by one.
    let rows = format!("- &row [{}]\n", "1,".repeat(999)) + &"- *row\n".repeat(998);

    assert_limit(1_000_000, "limit of 1000000 values", |count| {
        let rest = "- 1\n".repeat(count - 1 - 999 * 1000);
        evaluating("length(yamldecode(file(\"document\")))").file("document", rows.clone() + &rest)
    });
}

#[test]
fn the_values_within_one_value() {
    // Each of the 999 tables holds 20,001 values. With the two lists around them, that leaves 18,999.
    let tables = "[for a in range(999) : [for b in range(20) : range(999)]]";
    let rows = "[for a in range(18) : range(999)]";

    assert_limit(997, "limit of 20000000 values", |rest| {
        evaluating(&format!("length([{tables}, {rows}, range({rest})])"))
    });
}

#[test]
fn the_length_of_text() {
    for (expression, added) in [("file(\"text\")", 0), ("\"${file(\"text\")}a\"", 1)] {
        assert_limit(64 << 20, "limit of 67108864 bytes", |length| {
            evaluating(&format!("{expression} == \"\"")).file("text", "a".repeat(length - added))
        });
    }
}

#[test]
fn the_length_of_a_fetcher_programs_line() {
    let answer = r#"{"version": 1, "address": "x_thing.a", "attributes": {"v": 1}}"#;
    let fetcher = "[[command]]\ntypes = [\"x_*\"]\nprogram = \"sh\"\narguments = [\"f.sh\"]\n";
    let audit = |length: usize| {
        let line = format!("{answer}{}\n", " ".repeat(length - answer.len()));
        evaluating("1")
            .file("f.toml", fetcher)
            .file("f.sh", "read -r _; cat line")
            .file("line", line)
            .env("PATH", "/usr/bin:/bin")
            .run("audit --fetcher f.toml")
    };

    assert_eq!(audit(16 << 20).code, 0);
    assert!(audit((16 << 20) + 1).out.contains("limit of 16 MiB"));
}

#[test]
fn a_chain_of_references() {
    assert_limit(1000, "limit of 1000", |length| {
        let link = |n| format!("  l{n} = local.l{}\n", n + 1);
        let links: String = (1..length).map(link).collect();
        evaluating("local.l1").file(
            "locals.tf",
            format!("locals {{\n{links}  l{length} = 1\n}}\n"),
        )
    });
}

#[test]
fn the_depth_and_number_of_module_calls() {
    let call =
        |name: usize, dir: &str| format!("module \"m{name}\" {{\n  source = \"{dir}\"\n}}\n");

    assert_limit(64, "64 levels deep", |depth| {
        let root = evaluating("1").file("calls.tf", call(0, "./1"));
        let callers = (1..depth).fold(root, |project, n| {
            project.file(format!("{n}/main.tf"), call(n, &format!("../{}", n + 1)))
        });
        callers.file(format!("{depth}/main.tf"), "")
    });
    assert_limit(10_000, "10000 module calls", |count| {
        let calls: String = (0..count).map(|n| call(n, "./m")).collect();
        evaluating("1")
            .file("calls.tf", calls)
            .file("m/main.tf", "")
    });
}
