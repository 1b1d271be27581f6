//! Reads paths of one Vault server. It has no call that writes.

use std::sync::Arc;

use reqwest::{RequestBuilder, Url};

use crate::model::{Value, text};
use crate::system::{Connection, Http, Network, Settings, under};

const NAMESPACE: &str = "X-Vault-Namespace";

pub struct Client {
    http: Http,
    address: Url,
    token: String,
    namespace: String,
    headers: Vec<(String, String)>,
}

fn roots(settings: Settings) -> Result<Option<Vec<u8>>, String> {
    let inline = settings
        .text(&["VAULT_CACERT_BYTES"])?
        .map(String::into_bytes);

    let given = settings.file(&["ca_cert_file", "VAULT_CACERT"])?.or(inline);
    Ok(given.or(settings.files_below(&["ca_cert_dir", "VAULT_CAPATH"])?))
}

impl Client {
    pub fn new(settings: Settings, network: &Arc<Network>) -> Result<Self, String> {
        let address = match settings.env.get("VAULT_AGENT_ADDR") {
            Some(_) => settings.url(&["VAULT_AGENT_ADDR"], None)?,
            None => settings.url(&["address", "VAULT_ADDR"], None)?,
        };

        let saved = || std::fs::read_to_string(settings.path("~/.vault-token")).ok();

        // A token that Terraform obtains as it runs is out of our reach, and the operator's own will do.
        let token = settings
            .text(&["token", "VAULT_TOKEN"])
            .or_else(|_| settings.text(&["VAULT_TOKEN"]))?;

        let token = token
            .or_else(saved)
            .ok_or("there is no Vault token; export VAULT_TOKEN or run `vault login`")?;

        let certificate = settings.file(&["client_auth.cert_file", "VAULT_CLIENT_CERT"])?;
        let connection = Connection {
            roots: roots(settings)?,
            identity: certificate
                .zip(settings.file(&["client_auth.key_file", "VAULT_CLIENT_KEY"])?),
            insecure: settings.flag(&["skip_tls_verify", "VAULT_SKIP_VERIFY"])?,
            server_name: settings.text(&["tls_server_name", "VAULT_TLS_SERVER_NAME"])?,
            proxy: settings.text(&["VAULT_PROXY_ADDR", "VAULT_HTTP_PROXY"])?,
            // A standby names the active node, and Vault's own client takes the token there too.
            follows_elsewhere: true,
            ..Connection::default()
        };

        let header = |block| {
            let part = |name| Settings { block, ..settings }.required(&[name]);
            Ok::<_, String>((part("name")?, part("value")?))
        };

        let mut headers = settings
            .value("headers")
            .items()
            .iter()
            .map(header)
            .collect::<Result<Vec<_>, _>>()?;

        let in_header = headers
            .extract_if(.., |(name, _)| name.eq_ignore_ascii_case(NAMESPACE))
            .last()
            .map(|(_, value)| value);

        // Without one of its own, the provider works in the namespace of the token that its login gets.
        let login = settings
            .block
            .entries()
            .map(|(name, _)| name)
            .find(|name| name.starts_with("auth_login"));

        let follows_token =
            settings.text(&["set_namespace_from_token"])?.as_deref() != Some("false");
        let of_login = login
            .filter(|_| follows_token)
            .map(|login| settings.text(&[&format!("{login}.namespace")]))
            .transpose()?;

        let namespace = settings
            .text(&["namespace", "VAULT_NAMESPACE"])?
            .or(of_login.flatten())
            .or(in_header)
            .unwrap_or_default();

        Ok(Self {
            http: network.http("Vault", connection),
            address,
            token: token.trim().into(),
            namespace,
            headers,
        })
    }

    /// The reply's `data`, or `None` if there is no such object. `namespace` lies under the provider's.
    pub async fn get(&self, path: &str, namespace: &str) -> Result<Option<Value>, String> {
        let namespaces = [
            self.namespace.trim_matches('/'),
            namespace.trim_matches('/'),
        ];

        let namespace = Some(text::join(
            namespaces.iter().filter(|name| !name.is_empty()),
            "/",
        ))
        .filter(|all| !all.is_empty());

        let shape = |call: RequestBuilder| {
            let call = self
                .headers
                .iter()
                .fold(call, |call, (name, value)| call.header(name, value));

            let call = call
                .header("X-Vault-Token", &self.token)
                .header("X-Vault-Request", "true");

            namespace
                .iter()
                .fold(call, |call, namespace| call.header(NAMESPACE, namespace))
        };

        let reply = self
            .http
            .get(
                under(&self.address, ["v1"].into_iter().chain(path.split('/')))?,
                shape,
            )
            .await?;

        let document = reply.json();
        match (reply.status, document.get("data")) {
            (200, Some(data @ Value::Object(_))) => Ok(Some(data.clone())),
            (404, _) if document.get("errors").is_some() => Ok(None),
            (400, _)
                if reply.says("No secret engine mount at") || reply.says("No auth engine at") =>
            {
                Ok(None)
            }
            (403, _) if reply.says("invalid token") => {
                Err("Vault refused the token as invalid or expired (403); log in again".into())
            }
            (503, _) => Err("Vault is sealed or in maintenance (503)".into()),
            _ => Err(self.http.refusal(&reply, "the read capability on its path")),
        }
    }
}
