//! Google Cloud: BigQuery datasets, and Cloud KMS key rings and keys.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use reqwest::header::HeaderValue;
use reqwest::{RequestBuilder, Url};

use super::fields::{Field, Found, Table, block, flag, identity, member, number, strings, text};
use super::{Clients, Context};
use crate::live::{Fetcher, Live, Reading, Request};
use crate::model::{Schema, Shape, Value};
use crate::system::{Connection, GoogleLogin, GoogleSource, Http, Network, Settings, under};

pub struct Google {
    types: HashMap<&'static str, ResourceType>,
    clients: Clients<Client>,
}

struct ResourceType {
    table: Table,
    permission: &'static str,
    base: fn(&Client) -> &Url,
    query: &'static [(&'static str, &'static str)],
}

struct Client {
    http: Http,
    login: GoogleLogin,
    big_query: Url,
    kms: Url,
    billing: Billing,
}

/// The project that calls are billed to.
enum Billing {
    /// Left to the credentials.
    Unnamed,
    ObjectsProject,
    Project(String),
}

impl Billing {
    fn header(&self, id: &str) -> Option<HeaderValue> {
        let project = match self {
            Self::Unnamed => return None,
            Self::ObjectsProject => id.split('/').nth(1)?,
            Self::Project(project) => project.as_str(),
        };

        project.parse().ok()
    }
}

fn connect(settings: Settings, network: &Arc<Network>) -> Result<Client, String> {
    let source = login_source(settings)?;
    let billing_project = settings.text(&["billing_project", "GOOGLE_BILLING_PROJECT"])?;

    let big_query = settings.url(
        &[
            "big_query_custom_endpoint",
            "GOOGLE_BIG_QUERY_CUSTOM_ENDPOINT",
        ],
        Some("https://bigquery.googleapis.com/bigquery/v2/"),
    )?;
    let kms = settings.url(
        &["kms_custom_endpoint", "GOOGLE_KMS_CUSTOM_ENDPOINT"],
        Some("https://cloudkms.googleapis.com/v1/"),
    )?;

    let billing = if settings.flag(&["user_project_override", "USER_PROJECT_OVERRIDE"])? {
        billing_project.map_or(Billing::ObjectsProject, Billing::Project)
    } else {
        Billing::Unnamed
    };

    Ok(Client {
        http: network.http("Google", Connection::default()),
        login: GoogleLogin::new(source, network)?,
        big_query,
        kms,
        billing,
    })
}

fn login_source(settings: Settings) -> Result<GoogleSource, String> {
    let mut token = settings.text(&["access_token"])?;
    let mut key = settings.file_or_text(&["credentials"])?;
    if token.is_none() && key.is_none() {
        token = settings.text(&["GOOGLE_OAUTH_ACCESS_TOKEN"])?;
        key = settings.file_or_text(&[
            "GOOGLE_CREDENTIALS",
            "GOOGLE_CLOUD_KEYFILE_JSON",
            "GCLOUD_KEYFILE_JSON",
        ])?;
    }

    let universe = settings.text(&["universe_domain"])?;
    if universe.is_some_and(|domain| domain != "googleapis.com") {
        return Err("the direct fetcher knows only Google's public universe".into());
    }

    let impersonate = settings.text(&[
        "impersonate_service_account",
        "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT",
    ])?;
    let delegates = settings.list("impersonate_service_account_delegates");

    Ok(GoogleSource {
        token,
        key,
        impersonate,
        delegates,
    })
}

fn camel_case(name: &str) -> String {
    let (first, rest) = name.split_once('_').unwrap_or((name, ""));

    let mut spelled = first.to_owned();
    for word in rest.split('_') {
        if let Some((initial, tail)) = word.split_at_checked(1) {
            spelled += &initial.to_uppercase();
            spelled += tail;
        }
    }

    spelled
}

/// From provider 5.0, `labels` keeps only the keys that it had, and `effective_labels` has all.
fn labels() -> [Field; 3] {
    [
        strings("labels", Shape::Map).derived(own_labels),
        strings("effective_labels", Shape::Map)
            .read_only()
            .at("labels"),
        strings("terraform_labels", Shape::Map)
            .read_only()
            .from(Found::State),
    ]
}

fn own_labels(reply: &Value, stored: &Value) -> Value {
    let keeps_all = stored.get("effective_labels").is_none();
    let stored_labels = member(stored, "labels");

    let own = member(reply, "labels")
        .entries()
        .filter(|(key, _)| keeps_all || stored_labels.get(key).is_some());
    Value::object(own.map(|(key, label)| (key.clone(), label.clone())))
}

fn texts(names: &[&'static str]) -> Vec<Field> {
    names.iter().map(|name| text(name, "")).collect()
}

/// The members of one `access` block of a dataset.
fn access() -> Vec<Field> {
    let text_block = |name, members: &[&'static str]| block(name, Shape::List, texts(members));
    let authorized_dataset = [
        text_block("dataset", &["project_id", "dataset_id"]),
        strings("target_types", Shape::List),
    ];

    let mut members = texts(&[
        "role",
        "user_by_email",
        "group_by_email",
        "domain",
        "special_group",
        "iam_member",
    ]);
    members.extend([
        text_block("view", &["project_id", "dataset_id", "table_id"]),
        text_block("routine", &["project_id", "dataset_id", "routine_id"]),
        block("dataset", Shape::List, authorized_dataset),
        text_block(
            "condition",
            &["expression", "title", "description", "location"],
        ),
    ]);

    members
}

/// A location keeps the case that the state has it in.
fn location(reply: &Value, stored: &Value) -> Value {
    let read = member(reply, "location").as_str().unwrap_or("US");
    let before = member(stored, "location");

    match before.as_str() {
        Some(text) if text.eq_ignore_ascii_case(read) => before.clone(),
        _ => read.into(),
    }
}

fn dataset() -> Table {
    let fields = [
        identity("project"),
        identity("dataset_id"),
        identity("deletion_policy"),
        flag("delete_contents_on_destroy", false).from(Found::State),
        block("access", Shape::Set, access()).computed(),
        block(
            "default_encryption_configuration",
            Shape::List,
            texts(&["kms_key_name"]),
        ),
        text("friendly_name", ""),
        text("description", ""),
        text("location", "").computed().derived(location),
        text("default_collation", "").computed(),
        text("storage_billing_model", "").computed(),
        text("max_time_travel_hours", "").computed(),
        flag("is_case_insensitive", false).computed(),
        number("default_table_expiration_ms"),
        number("default_partition_expiration_ms"),
        strings("resource_tags", Shape::Map),
        text("etag", "").read_only(),
        text("self_link", "").read_only(),
        number("creation_time").read_only(),
        number("last_modified_time").read_only(),
    ];

    Table::new(
        "projects/[^/]+/datasets/[^/]+",
        camel_case,
        fields.into_iter().chain(labels()),
    )
}

const KEY_RING: &str = "projects/[^/]+/locations/[^/]+/keyRings/[^/:]+";

fn crypto_key() -> Table {
    let fields = [
        identity("name"),
        identity("key_ring"),
        identity("deletion_policy"),
        flag("skip_initial_version_creation", false)
            .computed()
            .from(Found::State),
        text("purpose", "ENCRYPT_DECRYPT"),
        text("rotation_period", ""),
        text("destroy_scheduled_duration", "").computed(),
        text("crypto_key_backend", "").computed(),
        flag("import_only", false).computed(),
        block(
            "version_template",
            Shape::List,
            [text("algorithm", ""), text("protection_level", "SOFTWARE")],
        )
        .computed(),
        block("primary", Shape::List, texts(&["name", "state"])).read_only(),
        // The provider cannot tell a policy that allows nothing from none. Here the first is a block with no reasons.
        block(
            "key_access_justifications_policy",
            Shape::List,
            [strings("allowed_access_reasons", Shape::List)],
        )
        .computed(),
    ];

    Table::new(
        &format!("{KEY_RING}/cryptoKeys/[^/:]+"),
        camel_case,
        fields.into_iter().chain(labels()),
    )
}

impl Google {
    pub fn new(context: &Arc<Context>) -> Self {
        let in_kms = |table, permission| ResourceType {
            table,
            permission,
            base: |client| &client.kms,
            query: &[],
        };

        let key_ring = Table::new(
            KEY_RING,
            camel_case,
            ["name", "location", "project"].map(identity),
        );

        let dataset = ResourceType {
            table: dataset(),
            permission: "bigquery.datasets.get, and getIamPolicy with fine-grained ACLs",
            base: |client| &client.big_query,
            // Without it, an entry that has a condition comes back with a suffix on its role.
            query: &[("accessPolicyVersion", "3")],
        };

        let types = HashMap::from([
            ("google_bigquery_dataset", dataset),
            (
                "google_kms_key_ring",
                in_kms(key_ring, "cloudkms.keyRings.get"),
            ),
            (
                "google_kms_crypto_key",
                in_kms(crypto_key(), "cloudkms.cryptoKeys.get"),
            ),
        ]);

        Self {
            types,
            clients: Clients::new(context, connect),
        }
    }
}

#[async_trait]
impl Fetcher for Google {
    fn covers(&self, request: &Request) -> bool {
        request.provider.source.type_name().starts_with("google")
            && self.types.contains_key(request.address.type_name())
    }

    fn schema(&self, type_name: &str) -> Option<Arc<Schema>> {
        Some(self.types.get(type_name)?.table.schema.clone())
    }

    async fn fetch(&self, request: &Request) -> Result<Reading, String> {
        let kind = &self.types[request.address.type_name()];
        let id = kind.table.checked(request.text("id"))?;
        let client = self.clients.get(&request.provider)?;

        let mut headers = client.login.headers().await?;
        if let Some(project) = client.billing.header(id) {
            headers.insert("x-goog-user-project", project);
        }

        let url = under((kind.base)(&client), id.split('/'))?;
        let shape = |call: RequestBuilder| call.headers(headers.clone()).query(kind.query);
        let reply = client.http.get(url, shape).await?;
        let Some(reply) = client.http.document(&reply, kind.permission)? else {
            return Ok(Live::Gone.into());
        };

        let attributes = kind.table.attributes(&reply, request.attributes());
        Ok(Reading::of(attributes, reply))
    }
}
