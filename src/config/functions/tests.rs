//! What the corpus in `tests/expressions` cannot show: unknowns, marks, origins, limits and messages.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::{FAMILIES, TABLE};
use crate::config::lang::{Env, Eval, Evaluated, Hop, Host, Invariants, MAX_TEXT, Names, Val};
use crate::config::syntax::{Source, Span, Traverse, parse_expression, parse_module_file};
use crate::model::{Unknown, Value};

fn corpus_dir() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/expressions")
}

struct Given;

impl Names for Given {
    fn resolve(&self, root: &str, _: &[Traverse], _: &Span) -> Evaluated<(Val, usize)> {
        let unknown = Val::from(Unknown::Variable("u".into()));
        let stored =
            r#"{"ids": ["a", "b"], "tags": {"k": "v"}, "rules": [{"n": 1}], "none": null}"#;
        let val = match root {
            "u" => unknown,
            "partly" => Val::object([("a".into(), unknown), ("b".into(), Val::from(1))]),
            "secret" => Val::string("hunter2").marked(true),
            "stored" => Val::from_stored(&serde_json::from_str::<Value>(stored).unwrap(), None),
            _ => return Err("no such name".into()),
        };

        Ok((val, 0))
    }
}

fn evaluate(dir: &Path, text: &str) -> Evaluated<Val> {
    let host = Host {
        dir: dir.into(),
        home: Some("/home/me".into()),
        ..Host::default()
    };

    let expr = parse_expression(&Source::new("case", text, false))
        .unwrap_or_else(|error| panic!("{text}: {error:?}"));
    Eval::new(&host, &Given, &Invariants::default(), true).eval(&expr, &Env::default())
}

/// A value as HCL, with `!` before a marked part, `?` for `u` and `?(reason)` for another unknown.
fn shown(val: &Val) -> String {
    let parts = |parts: Vec<String>| parts.join(", ");
    let text = match (val.items(), val.entries(), val.to_value()) {
        (Some(items), ..) => format!("[{}]", parts(items.iter().map(shown).collect())),
        (_, Some(entries), _) => {
            format!(
                "{{{}}}",
                parts(
                    entries
                        .iter()
                        .map(|(key, entry)| format!("{key} = {}", shown(entry)))
                        .collect()
                )
            )
        }
        (.., Value::Unknown(why)) => match &*why {
            Unknown::Variable(_) => "?".into(),
            Unknown::Unstable(function, _) => format!("?({function})"),
            other => format!("?({other})"),
        },
        (.., value) => value.to_string(),
    };

    format!("{}{text}", if val.sensitive { "!" } else { "" })
}

/// Each line is `expression ==> outcome`. An outcome that ends in `..` gives only the start.
fn check_in(dir: &Path, cases: &str) {
    let differs = |line: &str| {
        let (text, expected) = line.split_once(" ==> ").unwrap();
        let found = match evaluate(dir, text) {
            Ok(val) => shown(&val),
            Err(error) => format!(
                "{}: {}",
                if error.catchable { "error" } else { "refusal" },
                error.message
            ),
        };

        let agrees = expected
            .strip_suffix("..")
            .map_or(found == expected, |start| found.starts_with(start));

        (!agrees).then(|| format!("{line}\n    but got {found:.300}"))
    };

    let failures: Vec<String> = cases
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .filter_map(differs)
        .collect();

    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

fn check(cases: &str) {
    check_in(&corpus_dir(), cases);
}

fn corpus() -> Vec<String> {
    let paths = fs::read_dir(corpus_dir())
        .unwrap()
        .map(|entry| entry.unwrap().path());

    let texts = paths
        .filter(|path| path.extension().is_some_and(|end| end == "txt"))
        .map(fs::read_to_string);

    let texts: Vec<String> = texts.map(Result::unwrap).collect();
    let lines = texts.iter().flat_map(|text| text.lines());
    lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(str::to_owned)
        .collect()
}

#[test]
fn every_function_is_in_the_table_once_and_in_the_corpus() {
    assert_eq!(
        TABLE.len(),
        FAMILIES.iter().map(|family| family.len()).sum::<usize>()
    );

    let text = corpus().join("\n");
    let calls = Regex::new(r"((?:provider::\w+::)?\w+)\(").unwrap();
    let called: Vec<String> = calls
        .captures_iter(&text)
        .map(|call| call[1].to_owned())
        .collect();

    let names = TABLE.keys().copied().chain(["try", "can", "convert"]);
    assert_eq!(
        names
            .filter(|name| !called.iter().any(|call| call == name))
            .collect::<Vec<_>>(),
        [""; 0]
    );
}

#[test]
fn the_built_in_providers_functions_do_not_guess() {
    check(
        r#"
        provider::terraform::encode_expr(partly) ==> ?
        provider::terraform::encode_tfvars({ a = secret }) ==> !"a = \"hunter2\"\n"
        provider::terraform::encode_expr("\U0001fae9") ==> ?(the value holds a character..
        provider::terraform::encode_expr({ "a·b" = 1 }) ==> ?(the value holds a character..
        provider::terraform::decode_tfvars("a = upper(\"b\")") ==> ?(the text of decode_tfvars may call a function)
        provider::terraform::decode_tfvars("a = hunter2") ==> error: provider::terraform::decode_tfvars: line 1 holds no constant value
        try(provider::terraform::decode_tfvars("a ="), 1) ==> refusal: provider::terraform::decode_tfvars: the text does not parse..
        "#,
    );
}

#[test]
fn every_case_of_the_corpus_is_known_and_not_sensitive() {
    for case in corpus() {
        let val = evaluate(&corpus_dir(), &case)
            .unwrap_or_else(|error| panic!("{case}: {}", error.message));
        assert!(
            val.first_unknown().is_none() && !val.holds_sensitive(),
            "{case}"
        );
    }
}

#[test]
fn a_sample_of_each_family() {
    check(
        r#"
        merge({ a = 1 }, null, { b = flatten([[2], 3]) }) ==> {a = 1, b = [2, 3]}
        toset([{ n = 9 }, { n = 10 }]) ==> [{n = 10}, {n = 9}]
        tolist([1, "a"]) ==> ["1", "a"]
        [0.1 + 0.2, pow(2, 10), parseint("ff", 16), length("a") / length("abc")] ==> [0.3, 1024, 255, 0.33333333333333333334]
        [title("a-b"), substr("héllo", 1, 2), format("%05.1f|%-3s|", 2.25, "a")] ==> ["A-B", "él", "002.2|a  |"]
        replace("a1", "/(\\d)/", "<$1>") ==> "a<1>"
        jsonencode({ a = "<" }) ==> "{\"a\":\"\\u003c\"}"
        [yamldecode("a: [yes, 017]"), yamlencode({ a = [1] })] ==> [{a = [true, 17]}, "\"a\":\n- 1\n"]
        [base64encode("é"), csvdecode("a\n1"), md5("")] ==> ["w6k=", [{a = "1"}], "d41d8cd98f00b204e9800998ecf8427e"]
        cidrsubnets("10.0.0.0/16", 8, 4) ==> ["10.0.0.0/24", "10.0.16.0/20"]
        formatdate("D MMM YY", timeadd("2024-02-28T23:00:00Z", "1h")) ==> "29 Feb 24"
        [pathexpand("~/a"), fileset("files/tree", "*/*.txt")] ==> ["/home/me/a", ["sub/c.txt"]]
        templatefile("files/greeting.tftpl", { name = "you" }) ==> "Hello, you!\n"
        "%{ for x in [1, 2] }${x}\n%{ endfor }" ==> "1\n2\n"
        "#,
    );
}

#[test]
fn known_parts_stay_known() {
    check(
        r#"
        merge({ a = u }, { b = 1 }) ==> {a = ?, b = 1}
        [concat([u], [1]), reverse([u, 1]), slice([u, 1], 1, 2), chunklist([u, "a"], 1)] ==> [[?, 1], [1, ?], [1], [[?], ["a"]]]
        [lookup(partly, "b"), lookup(partly, "b", u), lookup(partly, "c", u), element([u, 1], 1)] ==> [1, 1, ?, 1]
        [length(partly), keys(partly), values(partly), tomap(partly)] ==> [2, ["a", "b"], [?, 1], {a = ?, b = 1}]
        [flatten([[partly]]), flatten(tolist([u, "a"])), zipmap(["k"], [u])] ==> [[{a = ?, b = 1}], [?, "a"], {k = ?}]
        [coalesce("a", u), coalesce(null, partly), coalescelist([u], u), one([partly]).b] ==> ["a", {a = ?, b = 1}, [?], 1]
        [contains([u, 1], 1), alltrue([u, false]), anytrue([u, true]), index([1, u], 1)] ==> [true, false, true, 0]
        formatlist("%s!", ["a", u]) ==> ["a!", ?]
        templatefile("files/greeting.tftpl", { name = 1, other = u }) ==> "Hello, 1!\n"
        [u && false, true || u, partly == null, try(partly, 0).b] ==> [false, true, false, 1]
        [tolist([u, { a = 1 }]), true ? 1 : "a${u}"] ==> [[?, {a = 1}], "1"]
        { for x in toset([partly, { a = 1, b = 2 }]) : x.b => x.a } ==> {1 = ?, 2 = 1}
        "#,
    );
}

#[test]
fn what_depends_on_an_unknown_is_unknown() {
    check(
        r#"
        [upper(u), jsonencode(partly), join("", [u]), merge(u, {}), lookup({ a = 1 }, u), max(u...)] ==> [?, ?, ?, ?, ?, ?]
        [flatten([u]), compact([u]), distinct([u, 1]), sort([u]), zipmap([u], [1])] ==> [?, ?, ?, ?, ?]
        [coalesce(u, "a"), coalescelist(u, [1]), contains([u], 1), index([u, 1], 1), alltrue([u])] ==> [?, ?, ?, ?, ?]
        [try([tonumber(u)], 0), can(u), issensitive(u), u == null, u ? 1 : 1, u && true] ==> [?, ?, ?, ?, ?, ?]
        [for s in [toset([u, "a", null])] : [length(s), tolist(s), one(s), s[*], [for x in s : x]]] ==> [[?, ?, ?, ?, ?]]
        [length(toset([u])), "%{ for x in toset([u, 1]) }a%{ endfor }"] ==> [1, ?]
        "#,
    );
}

#[test]
fn an_unstable_reason_wins() {
    check(
        r#"
        [timestamp(), plantimestamp(), uuid(), bcrypt(u)] ==> [?(timestamp), ?(plantimestamp), ?(uuid), ?(bcrypt)]
        [format("%s%s", u, uuid()), jsonencode([u, [uuid()]]), "${u}${uuid()}"] ==> [?(uuid), ?(uuid), ?(uuid)]
        formatdate("D", timeadd(timestamp(), "1h")) ==> ?(timestamp)
        try([u, uuid()], 0) ==> ?(uuid)
        "#,
    );
}

#[test]
fn what_we_cannot_reproduce_is_not_guessed() {
    check(
        r#"
        provider::aws::arn_parse("a") ==> ?(the function provider::aws::arn_parse is run by its provider)
        try(nope(secret), 1) ==> !?(the function nope is not known)
        base64gzip("a") ==> ?(base64gzip() gives..
        yamlencode("😀") ==> ?(yamlencode() was given..
        yamldecode("[!a,b]") ==> ?(yamldecode() was given..
        pow(2, 0.3) ==> ?(the last digits..
        1 / 0 ==> ?(a division by zero..
        cidrsubnet("10.0.0.0/8", 8, -1) ==> ?(cidrsubnet() was given a negative..
        ephemeralasnull([secret]) ==> !?(ephemeralasnull()..
        try(textencodebase64("a", "Shift_JIS"), 1) ==> refusal: textencodebase64: tfsettle does not have..
        try(tonumber("Inf"), 1) ==> refusal: tonumber: the number is out of tfsettle's range
        try(cidrhost("::ffff:10.0.0.0/120", 1), 1) ==> refusal: cidrhost: the address is IPv4 within IPv6
        "#,
    );
}

#[test]
fn marks_are_never_lost() {
    check(
        r#"
        [upper(secret), length(secret), split("t", secret)] ==> [!"HUNTER2", !7, !["hun", "er2"]]
        [merge({ a = secret }, { b = 1 }), concat([secret], [1])] ==> [{a = !"hunter2", b = 1}, [!"hunter2", 1]]
        [lookup({}, "a", secret), lookup(sensitive({}), "a", 1), keys(sensitive({ a = 1 }))] ==> [!"hunter2", !1, !["a"]]
        [flatten([sensitive([1])]), zipmap([secret], [1]), toset([secret])] ==> [![1], !{hunter2 = 1}, ![!"hunter2"]]
        [jsonencode([u, secret]), merge(u, { a = secret }), lookup({ a = secret }, u), { a = secret }[u]] ==> [!?, !?, !?, !?]
        [u ? secret : "", "%{ if u }${secret}%{ endif }", { (u) = secret }, format(secret, u...)] ==> [!?, !?, !?, !?]
        [[for x in [secret] : x if u], flatten([u, secret]), try([u, secret], 0), sensitive(u)] ==> [!?, !?, !?, !?]
        [setproduct([secret], [1]), convert([secret], list(string))] ==> [[[!"hunter2", 1]], [!"hunter2"]]
        nonsensitive([secret]) ==> [!"hunter2"]
        rsadecrypt(file("files/cipher.b64"), file("files/test-only-pkcs1.pem")) ==> !"plain text"
        "#,
    );
}

#[test]
fn values_from_state_without_a_schema_are_given_the_benefit_of_the_doubt() {
    check(
        r#"
        [setunion(stored.ids, ["c"]), element(stored.ids, 1), merge(stored.tags, stored.none)] ==> [["a", "b", "c"], "b", {k = "v"}]
        tolist([stored.rules[0], stored.none]) ==> [{n = 1}, null]
        true ? stored.tags : { a = [] } ==> {k = "v"}
        concat(stored.ids, tolist([])) == tolist(["a", "b"]) ==> ?(comparing this collection..
        contains([stored.tags], { k = "v" }) ==> ?(comparing this collection..
        stored.ids == [] ==> false
        "#,
    );
}

#[test]
fn a_value_that_is_handed_on_keeps_its_origin() {
    let maker = |text: &str| {
        evaluate(&corpus_dir(), text)
            .unwrap()
            .origin
            .unwrap()
            .maker()
            .hop
            .clone()
    };

    let handed_on = [
        r#"merge({ a = "x" }).a"#,
        r#"lookup({}, "a", "x")"#,
        r#"sort(compact(["x"]))[0]"#,
        "max(1, 2)",
    ];

    for text in handed_on {
        assert_eq!(maker(text), Hop::Literal, "{text}");
    }

    for (text, name) in [
        (r#"lower("x")"#, "lower"),
        ("keys({ a = 1 })[0]", "keys"),
        ("sum([1])", "sum"),
    ] {
        assert_eq!(maker(text), Hop::Call(name.into()), "{text}");
    }
}

#[test]
fn messages_say_what_is_wrong() {
    check(
        r#"
        upper() ==> error: upper: too few arguments; it takes at least 1
        lookup({}, "a", 1, 2) ==> error: lookup: too many arguments; it takes at most 3
        join(",", null) ==> error: join: argument 2 must not be null
        abs(secret) ==> error: abs: argument 1: the string is not a number
        keys([]) ==> error: keys: argument 1 must be a map or object, not this tuple
        templatestring("a\n$${b}", {}) ==> error: templatestring: line 2: the template uses a variable that it was not given
        templatestring(sensitive("$${{}.hunter2}"), {}) ==> error: templatestring: line 1: the template fails
        "#,
    );
}

#[test]
fn no_function_panics_on_odd_arguments_or_shows_a_secret() {
    let odd = [
        "secret",
        "[secret]",
        "{ (secret) = secret }",
        "\"${secret}(%é\"",
        "null",
        "-1",
        "0",
        "1e30",
        "[u]",
    ];

    let lists = odd.iter().flat_map(|a| odd.iter().map(move |b| (a, b)));
    let lists: Vec<String> = lists
        .flat_map(|(a, b)| [format!("{a}, {b}"), format!("{a}, {b}, {b}")])
        .collect();

    for name in TABLE.keys().filter(|name| **name != "nonsensitive") {
        for args in lists.iter().map(String::as_str).chain(odd).chain([""]) {
            let visible = match evaluate(&corpus_dir(), &format!("{name}({args})")) {
                Ok(val) if val.holds_sensitive() => format!("{:?}", val.to_value().unknowns()),
                Ok(val) => shown(&val),
                Err(error) => error.message,
            };

            assert!(
                !visible.to_lowercase().contains("hunter"),
                "{name}({args}): {visible}"
            );
        }
    }
}

#[test]
fn runaway_results_are_refused() {
    check(
        r#"
        range(1e18) ==> error: range: the result would have more than 1024 elements
        try(setproduct(range(1000), range(1000), range(1000)), 1) ==> refusal: setproduct: the result would exceed..
        try(format("%99999999999999999999s", "a"), 1) ==> refusal: format: the result would exceed..
        format("%.2000000f", 1) ==> refusal: format: the result would exceed..
        indent(1e15, "a\nb") ==> refusal: indent: the result would exceed..
        replace(format("%1000s", ""), " ", format("%100000s", "")) ==> refusal: replace: the result would exceed..
        replace(format("%1000s", ""), "/ /", format("%100000s", "")) ==> refusal: replace: the result would exceed..
        join(format("%100000s", ""), range(1000)) ==> refusal: join: the result would exceed..
        jsondecode("${replace(format("%200s", ""), " ", "[")}${replace(format("%200s", ""), " ", "]")}") ==> refusal: jsondecode: the..
        yamldecode(replace(format("%200s", ""), " ", "- ")) ==> refusal: yamldecode: the result would exceed..
        yamldecode("- &a0 x\n%{ for n in range(40) }- &a${n + 1} [*a${n}, *a${n}]\n%{ endfor }") ==> refusal: yamldecode: the..
        yamldecode("- &a0 x\n%{ for n in range(200) }- &a${n + 1} [*a${n}]\n%{ endfor }") ==> refusal: yamldecode: the..
        1e9000 * 1e9000 ==> refusal: the number is out of range
        "#,
    );
}

/// Scanning the collection in each call would take many minutes.
#[test]
fn accessors_take_the_same_time_on_a_large_collection() {
    let keys = "flatten([for a in range(100) : [for b in range(500) : \"${a}.${b}\"]])";
    let each = "lookup(m, k) == element(l, length(m)) && try(m[k], 0) == k";
    let all = format!(
        "[for l in [{keys}] : [for m in [zipmap(l, l)] : [for k in l : [length(l), k] if {each}]]]"
    );

    let expr = parse_expression(&Source::new("case", &all, false)).unwrap();
    let found = Eval::new(&Host::default(), &Given, &Invariants::default(), false)
        .eval(&expr, &Env::default());
    assert_eq!(shown(&found.unwrap()), r#"[[[[50000, "0.0"]]]]"#);
}

#[test]
fn files_and_templates_have_limits() {
    let dir = tempfile::tempdir().unwrap();
    fs::File::create(dir.path().join("huge"))
        .unwrap()
        .set_len(MAX_TEXT as u64 + 1)
        .unwrap();

    fs::write(dir.path().join("loop"), "${templatefile(\"loop\", {})}").unwrap();
    check_in(
        dir.path(),
        r#"
        try(filemd5("huge"), 1) ==> refusal: filemd5: the result would exceed..
        try(templatefile("loop", {}), 1) ==> refusal: templatefile: line 1: templatefile:..
        file("none") ==> error: file: there is no file at this path
        "#,
    );

    #[cfg(unix)]
    {
        std::os::unix::net::UnixListener::bind(dir.path().join("socket")).unwrap();
        check_in(
            dir.path(),
            r#"file("socket") ==> refusal: file: tfsettle reads only regular files"#,
        );
    }
}

#[test]
fn a_heredoc_keeps_the_line_endings_of_its_file() {
    let text = "\u{feff}<<-EOT\r\n  a\r\n\r\n  %{ if true ~}\r\n  b\r\n  %{ endif }\r\n  EOT\r\n";
    assert_eq!(
        shown(&evaluate(&corpus_dir(), text.trim_end()).unwrap()),
        r#""a\r\n\r\n  b\r\n\r\n""#
    );
}

#[test]
fn the_syntax_cases_parse_with_either_line_ending_and_a_byte_order_mark() {
    let text = fs::read_to_string(corpus_dir().join("syntax.tf"))
        .unwrap()
        .replace("\r\n", "\n");

    for copy in [
        text.clone(),
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
    ] {
        let body = parse_module_file(&Source::new("syntax.tf", &copy, false)).unwrap();
        assert_eq!(
            body.blocks_of("resource").count(),
            text.matches("\nresource ").count()
        );
    }
}

#[test]
fn runaway_nesting_is_a_syntax_error() {
    let nested =
        |open: &str, close: &str| format!("a = {}1{}\n", open.repeat(10_000), close.repeat(10_000));
    for text in [
        nested("[", "]"),
        nested("<<E\n${", "}\nE\n"),
        nested("!", ""),
        nested("", "[*]"),
        nested("1 + ", ""),
    ] {
        assert!(
            parse_module_file(&Source::new("main.tf", &text, false)).is_err(),
            "{text:.20}"
        );
    }
}

#[test]
fn fuzz_every_function() {
    let files = fs::read_dir(corpus_dir())
        .unwrap()
        .map(|entry| entry.unwrap().path());

    let texts = files
        .filter(|path| path.extension().is_some_and(|end| end == "txt"))
        .map(|path| fs::read_to_string(path).unwrap());

    let mut samples: Vec<String> = texts
        .flat_map(|text| text.lines().map(str::to_owned).collect::<Vec<_>>())
        .collect();

    // A mutant must not wander through the file system.
    samples.retain(|line| !line.contains("fileset"));
    samples.sort();
    let host = Host {
        dir: corpus_dir(),
        ..Host::default()
    };

    crate::fuzz::text(&samples, 3000, |text| {
        let expr = parse_expression(&Source::new("case", text, false));
        let evaluate = |expr| {
            Eval::new(&host, &Given, &Invariants::default(), true).eval(&expr, &Env::default())
        };

        expr.is_ok_and(|expr| {
            evaluate(expr)
                .inspect(|val| drop(val.to_value().to_string()))
                .is_ok()
        })
    });
}
