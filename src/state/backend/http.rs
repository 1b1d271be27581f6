//! One state at a URL. There are no workspaces.

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::{RequestBuilder, Url};

use super::{Backend, Failure, KeptVersion, MAX_STATE, Opened, gitlab};
use crate::model::Value;
use crate::system::{Connection, Http, Network, Settings};

struct Address {
    http: Http,
    url: Url,
    login: Option<(String, Option<String>)>,
    headers: Value,
}

pub fn open(settings: Settings, network: &Arc<Network>) -> Opened {
    let url = settings.url(&["address", "TF_HTTP_ADDRESS"], None)?;

    // `--state` sets this when the environment's credentials are for another host.
    let no_variables = Default::default();
    let settings = if settings.flag(&["anonymous"])? {
        Settings {
            env: &no_variables,
            ..settings
        }
    } else {
        settings
    };

    let text = |name: &str| settings.text(&[name, &format!("TF_HTTP_{}", name.to_uppercase())]);
    let pem = |name| text(name).map(|pem| pem.map(String::into_bytes));
    let headers = settings.value("headers").clone();
    let connection = Connection {
        roots: pem("client_ca_certificate_pem")?,
        identity: pem("client_certificate_pem")?.zip(pem("client_private_key_pem")?),
        insecure: settings.flag(&["skip_cert_verification"])?,
        follows_elsewhere: headers.is_blank(),
        max_reply: Some(MAX_STATE),
        ..Connection::default()
    };

    let username = text("username")?;
    let password = text("password")?;
    let login = username.map(|username| (username, password));

    Ok(Box::new(Address {
        http: network.http("the state's server", connection),
        url,
        login,
        headers,
    }))
}

impl Address {
    /// `needs` says what a denied caller lacks.
    async fn get(&self, url: Url, needs: &str) -> Result<Option<Vec<u8>>, Failure> {
        let shape = |mut request: RequestBuilder| {
            if let Some((username, password)) = &self.login {
                request = request.basic_auth(username, password.as_ref());
            }
            for (name, value) in self.headers.entries() {
                request = request.header(&**name, value.as_str().unwrap_or_default());
            }
            request
        };

        let reply = self.http.get(url, shape).await?;
        match reply.status {
            200 => Ok(Some(reply.body)),
            204 | 404 => Ok(None),
            _ => Err(self.http.refusal(&reply, needs).into()),
        }
    }
}

#[async_trait]
impl Backend for Address {
    fn place(&self, _: &str) -> String {
        self.url.origin().ascii_serialization() + self.url.path()
    }

    async fn read(&self, workspace: &str) -> Result<Option<Vec<u8>>, Failure> {
        if workspace != "default" {
            return Ok(None);
        }

        let needs = "a user who may read the state";
        self.get(self.url.clone(), needs).await
    }

    async fn versions(&self, workspace: &str) -> Result<Vec<KeptVersion>, Failure> {
        if !gitlab::is_state_address(&self.url) {
            return Ok(Vec::new());
        }

        match self.read(workspace).await? {
            Some(state) if !state.is_empty() => gitlab::versions_up_to(&state),
            _ => Ok(Vec::new()),
        }
    }

    async fn read_version(
        &self,
        _workspace: &str,
        version: &KeptVersion,
    ) -> Result<Option<Vec<u8>>, Failure> {
        let url = gitlab::version_address(&self.url, version)?;
        self.get(url, gitlab::NEEDS).await
    }

    async fn workspaces(&self) -> Result<Vec<String>, Failure> {
        Ok(vec!["default".into()])
    }
}
