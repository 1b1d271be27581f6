use serde_json::json;

use super::Fit::{Equal, Folded};
use super::Spelling::*;
use super::*;

fn fit(path: &str, written: &str, read: &str) -> Option<(Spelling, Fit)> {
    let object =
        json!({"arn": "arn:aws:x:eu-west-1:111122223333:y", "zone_id": "z", "type": "TXT"}).into();
    let object = if written.contains("projects/") || read.contains("projects/") {
        json!({"project": "p"}).into()
    } else {
        object
    };

    let found = Equivalence::between(
        &written.into(),
        &read.into(),
        &path.parse().unwrap(),
        &object,
        [].into_iter(),
    )?;

    Some((found.spelling?, found.fit))
}

const PEM: &str = "-----BEGIN CERTIFICATE-----\nQUJD\nREVG\n-----END CERTIFICATE-----\n";

#[rustfmt::skip]
#[test]
fn each_spelling_has_a_direction() {
    for (path, written, read, spelling, expected) in [
        ("owner", "Ana@Example.com", "ana@example.com", Case, Folded),
        ("owner", "ana@example.com", "Ana@Example.com", Case, Equal),
        ("protocol", "tcp", "TCP", Case, Folded),
        ("policies[0]", "Admin", "admin", Case, Equal),
        ("subnet_id", "/subscriptions/1/resourcegroups/a", "/subscriptions/1/resourceGroups/a", Case, Folded),
        ("script", "a\r\nb\r\n", "a\nb", Whitespace, Folded),
        ("script", "a\nb", "a\r\nb", Whitespace, Equal),
        ("filter", "a AND\n  b", "a AND b", Whitespace, Folded),
        ("body", r#"{"b": 1, "a": [2]}"#, r#"{"a":[2],"b":1}"#, Json, Folded),
        ("policy", r#"{"Statement":[{"Sid":"","Action":["s3:B","s3:a"],"Principal":{"AWS":["111122223333"]}}]}"#,
            r#"{"Statement":{"Action":["s3:A","s3:b"],"Principal":{"AWS":"arn:aws:iam::111122223333:root"}}}"#, Policy, Folded),
        ("spec", "# why\nb: 1\na: [x]\n", "a:\n- x\nb: 1\n", Yaml, Folded),
        ("spec", "a:\n- x\nb: 1\n", "# why\nb: 1\na: [x]\n", Yaml, Equal),
        ("body", "<a y='2' x='1'>\n  <!-- why --><b/>\n</a>", r#"<a x="1" y="2"><b></b></a>"#, Xml, Folded),
        ("ttl", "72h", "259200", Duration, Folded),
        ("ttl", "259200", "72h", Duration, Equal),
        ("wait", "90m", "1h30m0s", Duration, Folded),
        ("grain", "PT60M", "PT1H", Duration, Folded),
        ("limits[\"memory\"]", "1024Mi", "1Gi", Size, Folded),
        ("limits[\"memory\"]", "1Gi", "1024Mi", Size, Equal),
        ("cpu", "0.5", "500m", Size, Folded),
        ("threshold", "80", "80.0", Number, Folded),
        ("start", "2030-01-01T01:00:00+01:00", "2030-01-01T00:00:00.000Z", Timestamp, Folded),
        ("start", "2030-01-01T00:00:00Z", "2030-01-01T01:00:00+01:00", Timestamp, Equal),
        ("engine_version", "8.0", "8.0.35", Version, Folded),
        ("source", "10.0.0.1/32", "10.0.0.1", Network, Folded),
        ("source", "2001:0DB8:0:0::1", "2001:db8::1", Network, Folded),
        ("cidr_block", "10.0.0.5/24", "10.0.0.0/24", Network, Folded),
        ("content", "Docs.example.com.", "docs.example.com", DnsName, Folded),
        ("name", "docs", "docs.example.com", DnsName, Equal),
        ("content", "v=spf1 -all", "\"v=spf1 -all\"", DnsName, Folded),
        ("issuer", "https://Example.com:443", "https://example.com/", Url, Folded),
        ("issuer", "https://example.com/a/", "https://example.com/a", Url, Equal),
        ("kms_key_id", "k-1", "arn:aws:kms:eu-west-1:111122223333:key/k-1", Reference, Folded),
        ("network", "https://www.googleapis.com/compute/v1/projects/p/global/networks/n", "n", Reference, Equal),
        ("public_key", "ssh-ed25519 AAAA ana@laptop\n", "ssh-ed25519 AAAA", Key, Folded),
        ("public_key", "ssh-ed25519 AAAA", "ssh-ed25519 AAAA ana@laptop", Key, Equal),
        ("certificate", PEM, "QUJDREVG", Key, Folded),
        ("user_data", "echo hello", "ZWNobyBoZWxsbw==", Base64, Equal),
    ] {
        assert_eq!(fit(path, written, read), Some((spelling, expected)), "{path}: {written} against {read}");
    }
}

#[rustfmt::skip]
#[test]
fn look_alikes_are_not_equivalent() {
    for (path, written, read) in [
        ("handler", "index.Handler", "index.handler"),
        ("tags[\"team\"]", "Core", "core"),
        ("tags[\"owner\"]", "Ana@example.com", "ana@example.com"),
        ("password", "word ", "word"),
        ("script", "if a:\n  b\n  c", "if a:\n  b\nc"),
        ("query", "a -- b\nc", "a -- b c"),
        ("filter", "a = 'x  y'", "a = 'x y'"),
        ("body", r#"{"a": [1, 2]}"#, r#"{"a":[2,1]}"#),
        ("policy", r#"{"Statement":[{"Resource":"arn:A"}]}"#, r#"{"Statement":[{"Resource":"arn:a"}]}"#),
        ("policy", r#"{"Statement":[{"Action":"a"}]}"#, r#"{"Statement":[{"NotAction":"a"}]}"#),
        ("user_data", "#cloud-config\na: 1\nb: 2", "a: 1\nb: 2"),
        ("body", "<a><b/><c/></a>", "<a><c/><b/></a>"),
        ("cpu", "500m", "30000"),
        ("timeout_minutes", "1m", "60"),
        ("retention", "P1M", "PT1M"),
        ("memory", "1G", "1Gi"),
        ("memory", "500m", "500M"),
        ("python_version", "3.10", "3.1"),
        ("code", "007", "7"),
        ("min_tls_version", "1", "1.2"),
        ("main_class", "com.acme.Main", "com.acme.main"),
        ("role", "roles/viewer", "projects/p/roles/viewer"),
        ("engine_version", "8.1", "8.10"),
        ("start", "2030-01-01T00:00:00+01:00", "2030-01-01T00:00:00Z"),
        ("source", "10.0.0.0/24", "10.0.0.0"),
        ("address", "10.0.0.5/24", "10.0.0.0/24"),
        ("redirect", "https://example.com/A", "https://example.com/a"),
        ("prefix", "logs/", "logs"),
        ("role", "deploy", "arn:aws:iam::999999999999:role/deploy"),
        ("function", "live", "arn:aws:lambda:eu-west-1:111122223333:function:f:live"),
        ("network", "n", "projects/other/global/networks/n"),
        ("parent", "projects/p", "projects/123456789012"),
        ("public_key", "ssh-rsa AAAA a", "ssh-rsa AAAB a"),
        ("user_data", &format!("rm a\n{PEM}"), &format!("rm b\n{PEM}")),
    ] {
        assert_eq!(fit(path, written, read), None, "{path}: {written} against {read}");
    }
}

#[test]
fn fuzz_every_spelling() {
    let literals = regex::Regex::new(r##"r#"(.*?)"#|"([^"\\]*)""##).unwrap();
    let found = literals
        .captures_iter(include_str!("tests.rs"))
        .map(|found| found.extract::<1>().1[0]);

    let samples: Vec<&str> = found.collect();
    crate::fuzz::run(&samples, 3000, |index, bytes| {
        let sample = samples[index].into();
        let mutant = (*String::from_utf8_lossy(bytes)).into();
        let path = crate::model::Path::attr(
            ["ttl", "cidr", "domain", "policy", "size", "version"][bytes.len() % 6],
        );

        let between = |written, read| {
            super::Equivalence::between(
                written,
                read,
                &path,
                &Default::default(),
                std::iter::empty(),
            )
        };

        between(&sample, &mutant).is_some() | between(&mutant, &sample).is_some()
    });
}
