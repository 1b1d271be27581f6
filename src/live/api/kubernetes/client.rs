//! The calls to one cluster.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use reqwest::RequestBuilder;
use reqwest::header::ACCEPT;
use tokio::sync::Mutex;

use super::access::{Access, Login};
use super::object::{Collection, Object};
use crate::model::Value;
use crate::system::{Http, Network, Settings, under};

const SERVICE: &str = "Kubernetes";

/// It names no other form to fall back on, so a server that lacks this one refuses rather than sends a Secret's data.
const ONLY_METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

/// Short, since the screen can read an object again at any time.
const LIST_LIFETIME: Duration = Duration::from_secs(5);

pub struct Client {
    access: Access,
    network: Arc<Network>,
    /// A failure is kept too, so that a login program is not run again for each object.
    session: Mutex<Option<Result<Arc<Session>, String>>>,
    /// By their paths.
    lists: Mutex<HashMap<String, List>>,
}

struct List {
    reply: Result<Value, String>,
    read_at: Instant,
}

struct Session {
    http: Http,
    login: Login,
    expires: Option<SystemTime>,
}

impl Client {
    pub fn new(settings: Settings, network: &Arc<Network>) -> Result<Self, String> {
        Ok(Self {
            access: Access::of(settings)?,
            network: network.clone(),
            session: Mutex::default(),
            lists: Mutex::default(),
        })
    }

    pub async fn metadata(&self, object: &Object<'_>) -> Result<Value, String> {
        let collection = match object.collection {
            Collection::Named(name) => name.to_owned(),
            Collection::OfKind(kind) => self.collection_of(object.api_version, kind).await?,
        };

        let mut path = root_of(object.api_version);
        if let Some(namespace) = object.namespace {
            path.extend(["namespaces", namespace]);
        }
        path.extend([&collection, object.name]);

        let reply = self.get(path, ONLY_METADATA).await?;
        let metadata = reply.get("metadata").cloned();
        metadata.ok_or_else(|| format!("{SERVICE} sent no metadata"))
    }

    pub async fn autoscalers(&self, namespace: &str) -> Result<Value, String> {
        let mut path = root_of("autoscaling/v1");
        path.extend(["namespaces", namespace, "horizontalpodautoscalers"]);

        self.list(path).await
    }

    async fn collection_of(&self, api_version: &str, kind: &str) -> Result<String, String> {
        let served = self.list(root_of(api_version)).await?;

        // A subresource, such as `deployments/status`, has the kind of its object.
        let name_if_of_kind = |resource: &Value| {
            let name = resource.get("name")?.as_str()?;
            let is_of_kind = resource.get("kind")?.as_str() == Some(kind);
            (is_of_kind && !name.contains('/')).then(|| name.to_owned())
        };

        let mut resources = served.get("resources").into_iter().flat_map(Value::items);
        resources
            .find_map(name_if_of_kind)
            .ok_or_else(|| format!("{SERVICE} does not list the object's kind"))
    }

    /// Many objects ask for the same list.
    async fn list(&self, path: Vec<&str>) -> Result<Value, String> {
        let key = path.join("/");
        let mut lists = self.lists.lock().await;
        if let Some(list) = lists.get(&key)
            && list.read_at.elapsed() < LIST_LIFETIME
        {
            return list.reply.clone();
        }

        let reply = self.get(path, "application/json").await;
        let list = List {
            reply: reply.clone(),
            read_at: Instant::now(),
        };

        lists.insert(key, list);
        reply
    }

    async fn get(&self, path: Vec<&str>, accept: &str) -> Result<Value, String> {
        let url = under(&self.access.server, path)?;
        let session = self.session().await?;

        let shape = |request| session.authorize(request).header(ACCEPT, accept);
        let reply = session.http.get(url, shape).await?;

        let document = session.http.document(&reply, "get on the object")?;
        document.ok_or_else(|| format!("{SERVICE} does not have the object"))
    }

    async fn session(&self) -> Result<Arc<Session>, String> {
        let mut kept = self.session.lock().await;
        match &*kept {
            Some(Ok(session)) if session.has_expired() => {}
            Some(outcome) => return outcome.clone(),
            None => {}
        }

        kept.insert(self.log_in().await.map(Arc::new)).clone()
    }

    async fn log_in(&self) -> Result<Session, String> {
        let mut connection = self.access.connection.clone();
        let mut login = self.access.login.clone();
        let mut expires = None;

        if let Login::Exec(exec) = &self.access.login {
            let patience = self.network.patience;
            let credential = exec.run(&self.access.server, &connection, patience).await?;

            connection.identity = credential.identity;
            login = credential.token.map_or(Login::None, Login::Token);
            expires = credential.expires;
        }

        Ok(Session {
            http: self.network.http(SERVICE, connection),
            login,
            expires,
        })
    }
}

impl Session {
    fn has_expired(&self) -> bool {
        self.expires.is_some_and(|time| time <= SystemTime::now())
    }

    fn authorize(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.login {
            Login::Token(token) => request.bearer_auth(token),
            Login::Password { user, password } => request.basic_auth(user, Some(password)),
            Login::None | Login::Exec(_) => request,
        }
    }
}

fn root_of(api_version: &str) -> Vec<&str> {
    match api_version.split_once('/') {
        Some((group, version)) => vec!["apis", group, version],
        None => vec!["api", api_version],
    }
}
