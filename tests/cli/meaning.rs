//! A seeded property: a value whose meaning has changed is never noise, however the service spells it.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::project::Project;

/// An attribute, and a way to write a number in it as a user would and as a service would. Other numbers mean other things.
type Family = (&'static str, fn(u32) -> Value, fn(u32) -> Value);

#[rustfmt::skip]
const FAMILIES: &[Family] = &[
    ("owner", |n| json!(format!("User{n}@Example.com")), |n| json!(format!("user{n}@example.com"))),
    ("ttl", |n| json!(format!("{n}m")), |n| json!((n * 60).to_string())),
    ("interval", |n| json!(format!("PT{}M", n * 60)), |n| json!(format!("PT{n}H"))),
    ("memory", |n| json!(format!("{}Mi", n * 1024)), |n| json!(format!("{n}Gi"))),
    ("threshold", |n| json!(n.to_string()), |n| json!(format!("{n}.0"))),
    ("start", |n| json!(format!("{}-01-01T01:00:00+01:00", 2000 + n)), |n| json!(format!("{}-01-01T00:00:00Z", 2000 + n))),
    ("engine_version", |n| json!(format!("8.{n}")), |n| json!(format!("8.{n}.3"))),
    ("cidr", |n| json!(format!("10.0.{n}.9/24")), |n| json!(format!("10.0.{n}.0/24"))),
    ("source", |n| json!(format!("2001:DB8:0::{n}")), |n| json!(format!("2001:db8::{n}"))),
    ("domain", |n| json!(format!("H{n}.example.com.")), |n| json!(format!("h{n}.example.com"))),
    ("issuer", |n| json!(format!("https://A.example.com:443/{n}")), |n| json!(format!("https://a.example.com/{n}"))),
    ("key_id", |n| json!(n.to_string()), |n| json!(format!("arn:aws:kms:eu-west-1:111122223333:key/{n}"))),
    ("public", |n| json!(format!("ssh-rsa AAAA{n} me")), |n| json!(format!("ssh-rsa AAAA{n}"))),
    ("script", |n| json!(format!("a\r\nb {n}\r\n")), |n| json!(format!("a\nb {n}"))),
    ("body", |n| json!(format!("{{\"b\": {n}, \"a\": 1}}")), |n| json!(format!("{{\"a\":1,\"b\":{n}}}"))),
    ("inner", |n| json!(format!("{{\"ttl\": \"{n}m\"}}")), |n| json!(format!("{{\"ttl\":{}}}", n * 60))),
    ("spec", |n| json!(format!("b: {n}\na: [x]\n")), |n| json!(format!("a:\n- x\nb: {n}\n"))),
    ("markup", |n| json!(format!("<a y='{n}' x='1'/>")), |n| json!(format!("<a x=\"1\" y=\"{n}\"></a>"))),
    ("policy", |n| json!(format!("{{\"Statement\":[{{\"Resource\":[\"r{n}\"]}}]}}")), |n| json!(format!("{{\"Statement\":{{\"Resource\":\"r{n}\"}}}}"))),
    ("scopes", |n| json!(["z", format!("s{n}"), "a"]), |n| json!(["a", format!("s{n}"), "z"])),
];

/// One object for each name, as (written, read, whether the state has the written form).
fn causes(objects: &[(String, &str, Value, Value, bool)]) -> Vec<String> {
    let (mut resources, mut sides) = (Map::new(), Map::new());
    for (name, attribute, written, read, is_applied) in objects {
        let [written, read] = [written, read].map(|value| json!({*attribute: value}));
        sides.insert(
            format!("x_thing.{name}"),
            json!([if *is_applied { &written } else { &read }, read, written]),
        );
        resources.insert(name.clone(), written);
    }
    let main = json!({"resource": {"x_thing": resources}}).to_string();
    Project::new("")
        .file("main.tf.json", main)
        .planned(sides.into())
        .audit()
        .findings()
}

#[test]
fn a_new_meaning_is_never_normalized_or_reordered() {
    let is_noise = |line: &&String| line.ends_with(" normalized") || line.ends_with(" reordered");
    let same = FAMILIES
        .iter()
        .map(|(name, written, read)| (name.to_string(), *name, written(7), read(7), true));
    let found = causes(&same.collect::<Vec<_>>());
    assert_eq!(
        found.iter().filter(is_noise).count(),
        FAMILIES.len(),
        "{found:#?}"
    );

    let mut rng = Rng::with_seed(6);
    let mut changed = |index: usize| {
        let (attribute, written, read) = rng.choice(FAMILIES).unwrap();
        // Numbers that begin or end alike are the likeliest to be confused.
        let n = rng.u32(1..20);
        let other = rng
            .choice([
                n + 1,
                n * 10,
                n * 10 + 1,
                n + 100,
                n + rng.clone().u32(1..200),
            ])
            .unwrap();
        let (a, b) = if rng.bool() { (n, other) } else { (other, n) };
        let [first, second] = [(); 2].map(|()| rng.choice([written, read]).unwrap());
        (
            format!("r{index}"),
            *attribute,
            first(a),
            second(b),
            rng.bool(),
        )
    };
    let objects: Vec<_> = (0..3000).map(&mut changed).collect();
    let found = causes(&objects);
    assert!(found.len() >= objects.len());
    assert_eq!(
        found.iter().filter(is_noise).collect::<Vec<_>>(),
        Vec::<&String>::new()
    );
}
