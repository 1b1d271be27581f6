//! Ordinary inputs with one large part, each with a plan.

use serde_json::{Map, Value, json};

use crate::project::Project;

/// Every address of a set was replaced outside Terraform.
pub fn replaced_addresses(count: usize) -> Project {
    let set = |network: u8| {
        let address = |n: usize| format!("{network}.{}.{}.{}/32", n >> 16, (n >> 8) & 255, n & 255);
        json!({"addresses": (0..count).map(address).collect::<Vec<_>>()})
    };
    let main = format!(
        "resource \"aws_wafv2_ip_set\" \"s\" {{\n  addresses = {}\n}}\n",
        set(10)["addresses"]
    );

    Project::new(&main).planned(json!({"aws_wafv2_ip_set.s": [set(10), set(11), set(10)]}))
}

/// The service returns each panel's width as a number.
pub fn dashboard_panels(count: usize) -> Project {
    let dashboard = |width: Value| {
        let panel = |n: usize| {
            json!({"id": n, "title": format!("Panel {n}"), "gridPos": {"y": 8 * n, "w": width, "h": 8},
                   "targets": [{"refId": "A", "expr": format!("rate(requests_total{{job=\"{n}\"}}[5m])")}]})
        };
        format!(
            "{:#}",
            json!({"panels": (0..count).map(panel).collect::<Value>()})
        )
    };
    let written = dashboard(json!("12"));
    let sides =
        [&written, &dashboard(json!(12)), &written].map(|text| json!({"config_json": text}));

    Project::new("resource \"grafana_dashboard\" \"d\" {\n  config_json = file(\"d.json\")\n}\n")
        .file("d.json", &written)
        .planned(json!({"grafana_dashboard.d": sides}))
}

/// Each entry of one variable file needs an edit of its own.
pub fn respelled_variables(count: usize) -> Project {
    let main = "variable \"roles\" {}\nresource \"vault_pki_secret_backend_role\" \"r\" {\n  \
                for_each = var.roles\n  ttl      = each.value.ttl\n}\n";
    let entries: String = (0..count)
        .map(|n| format!("  r{n} = {{ ttl = \"72h\" }}\n"))
        .collect();
    let sides = ["259200", "259200", "72h"].map(|ttl| json!({"ttl": ttl}));
    let object = |n: usize| {
        (
            format!("vault_pki_secret_backend_role.r[\"r{n}\"]"),
            json!(sides),
        )
    };

    Project::new(main)
        .file("terraform.tfvars", format!("roles = {{\n{entries}}}\n"))
        .planned((0..count).map(object).collect())
}

/// One key has drifted, so the report has to know them all.
pub fn private_keys(count: usize) -> Project {
    let main = format!(
        "resource \"tls_private_key\" \"k\" {{\n  count     = {count}\n  algorithm = \"RSA\"\n}}\n"
    );
    let mut random = fastrand::Rng::with_seed(1);
    let object = |n: usize| {
        let body: String = (0..3200).map(|_| random.alphanumeric()).collect();
        let pem =
            format!("-----BEGIN RSA PRIVATE KEY-----\n{body}\n-----END RSA PRIVATE KEY-----\n");
        let live = if n == 0 { "ECDSA" } else { "RSA" };
        let sides =
            ["RSA", live, "RSA"].map(|kind| json!({"algorithm": kind, "private_key_pem": pem}));
        (format!("tls_private_key.k[{n}]"), json!(sides))
    };

    Project::new(&main).planned((0..count).map(object).collect())
}

/// One of the 400 attributes has drifted in every instance.
pub fn wide_instances(count: usize) -> Project {
    let settings: Map<String, Value> = (0..400)
        .map(|n| (format!("setting_{n}"), json!(format!("value-{n}"))))
        .collect();
    let arguments: String = settings
        .iter()
        .map(|(name, value)| format!("  {name} = {value}\n"))
        .collect();
    let main = format!("resource \"x_wide\" \"w\" {{\n  count = {count}\n{arguments}}}\n");

    let mut live = settings.clone();
    live["setting_7"] = json!("other");
    let object = |n: usize| (format!("x_wide.w[{n}]"), json!([settings, live, settings]));

    Project::new(&main).planned((0..count).map(object).collect())
}
