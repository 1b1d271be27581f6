//! The samples are in `tests/secrets/`, where the tests of the whole program find them too.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::{Compression, write::GzEncoder};

use super::known::Known;
use super::mask::{self, Reading};
use super::{Secrets, scan};
use crate::model::{Str, Value};

const HIDDEN: &str = include_str!("../../../tests/secrets/hidden.txt");
const PUBLIC: &str = include_str!("../../../tests/secrets/public.txt");
const SECRET: &str = "Canary7xQ2mZ9vK4pL8wR3tY";

fn samples(file: &str) -> impl Iterator<Item = String> {
    let texts = file.trim_end().split("\n====\n").skip(1);
    texts.map(|text| text.replace('§', SECRET))
}

fn bare(sample: &str) -> String {
    sample.replace(['«', '»'], "")
}

/// With each secret that is found between `«` and `»`.
fn marked(text: &str) -> String {
    let found = scan::find(text, &Known::default());
    mask::replace(text, &found, |secret| format!("«{secret}»"))
}

#[track_caller]
fn assert_all_marked(samples: impl Iterator<Item = String>) {
    let wrong = samples.filter_map(|sample| {
        let found = marked(&bare(&sample));
        (found != sample).then(|| format!("expected:\n{sample}\nfound:\n{found}\n\n"))
    });

    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

fn gzipped(text: &str) -> String {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    STANDARD.encode(encoder.finish().unwrap())
}

fn indented(text: &str) -> String {
    format!(
        "files:\n- content: |\n    {}\n",
        text.replace('\n', "\n    ")
    )
}

fn sides(texts: &[&str], known: &[&str]) -> Option<Vec<String>> {
    let known = Known::new(
        known.iter().map(|own| Str::from(*own)).collect(),
        Vec::new(),
    );

    let readings = texts
        .iter()
        .map(|text| Reading::of(&Str::from(*text), &known));

    let readings: Vec<Reading> = readings.collect();

    let masked = mask::sides(&readings.iter().collect::<Vec<_>>())?;
    Some(masked.iter().map(ToString::to_string).collect())
}

#[test]
fn the_secret_is_found_and_nothing_around_it() {
    assert_all_marked(samples(HIDDEN));
}

#[test]
fn look_alikes_stay() {
    assert_all_marked(samples(PUBLIC));
}

#[test]
fn the_same_is_found_within_json_and_yaml() {
    let all = || samples(HIDDEN).chain(samples(PUBLIC));
    assert_all_marked(all().map(|sample| serde_json::json!({"script": sample}).to_string()));
    assert_all_marked(all().map(|sample| indented(&sample)));
}

#[test]
fn windows_line_ends_change_nothing() {
    assert_all_marked(samples(HIDDEN).map(|sample| sample.replace('\n', "\r\n")));
}

#[test]
fn encoded_text_is_hidden_if_it_holds_a_secret() {
    let wrapped = |text: &str| {
        let encoded = STANDARD.encode(text);
        let lines: Vec<_> = encoded
            .as_bytes()
            .chunks(76)
            .map(String::from_utf8_lossy)
            .collect();

        lines.join("\n")
    };

    let twice = |text: &str| gzipped(&indented(&wrapped(text)));
    let encodings: [&dyn Fn(&str) -> String; 4] =
        [&|text| STANDARD.encode(text), &gzipped, &wrapped, &twice];

    for encode in encodings {
        assert_all_marked(
            samples(HIDDEN).map(|text| format!("echo «{}» | base64 -d", encode(&bare(&text)))),
        );

        assert_all_marked(samples(PUBLIC).map(|text| encode(&text)));
    }
}

#[test]
fn what_is_too_deep_or_too_packed_is_hidden_unread() {
    let deep = (0..12).fold("nothing but plain words".to_owned(), |text, _| {
        STANDARD.encode(text)
    });

    let packed = gzipped(&" ".repeat(1 << 20));
    assert_all_marked([deep, packed].into_iter().map(|text| format!("«{text}»")));
}

#[test]
fn a_copy_is_found_in_base64() {
    for secret in ["hunter", "a longer secret"] {
        assert_eq!(sides(&[&STANDARD.encode(secret)], &[secret]), None);
    }
}

#[test]
fn secrets_that_differ_are_numbered() {
    let texts = [
        "token=same1 pwd=old1",
        "token=same1 pwd=old1",
        "token=same1 pwd=new1",
    ];

    assert_eq!(
        sides(&texts, &[]).unwrap(),
        [1, 1, 2].map(|n| format!("token=(sensitive) pwd=(sensitive {n})"))
    );

    let swapped = sides(&["token=a1 pwd=b2", "token=b2 pwd=a1"], &[]).unwrap();
    assert_ne!(swapped[0], swapped[1]);
}

#[test]
fn what_takes_the_place_of_a_copy_is_hidden_too() {
    let known = ["the-old-secret"];
    assert_eq!(
        sides(&["use the-old-secret", "use a-new-one"], &known),
        None
    );

    assert_eq!(
        sides(&["use the-old-secret", "try the-old-secret"], &known).unwrap(),
        ["use (sensitive)", "try (sensitive)"]
    );
}

#[test]
fn a_message_loses_its_secrets_and_keeps_its_words() {
    let script = Value::from("run --token from-a-script1");
    let secrets = Secrets::collect([].into_iter(), [].into_iter(), [&script].into_iter());

    assert_eq!(
        secrets.scrub("invalid token: from-a-script1 for db://u:pw@h with Pwd=abc;Uid=u"),
        "invalid token: (sensitive) for db://u:(sensitive)@h with Pwd=(sensitive);Uid=u"
    );

    let sentence = "the secret \"db\" has no password: set password = var.password";
    assert_eq!(secrets.scrub(sentence), sentence);
}

#[test]
fn damaged_text_is_read_without_a_panic() {
    let all: Vec<String> = samples(HIDDEN).chain(samples(PUBLIC)).collect();
    let marks: Vec<char> = "é✓\\\"'\n\r\t !&*%#:=-|>{}[]<,;?@/\0".chars().collect();
    let mut random = fastrand::Rng::with_seed(1);

    for _ in 0..5000 {
        let mut chars: Vec<char> = bare(random.choice(&all).unwrap()).chars().collect();
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..=chars.len());
            match random.u8(..8) {
                0 => chars.truncate(at),
                _ => chars.insert(at, *random.choice(&marks).unwrap()),
            }
        }

        marked(&String::from_iter(chars));
    }
}
