//! The server and the login that a `kubernetes` provider block comes to, worked out as the provider does.
//!
//! The block's arguments override the kubeconfig that it names. Like the provider, this reads neither `~/.kube/config`
//! nor `KUBECONFIG` unasked. Whatever cannot be followed exactly is an error, since a guess could send a credential to
//! the wrong server.

use std::net::IpAddr;
use std::path::PathBuf;

use reqwest::Url;

use super::exec::{Exec, Identity};
use super::kubeconfig::{Entry, Kubeconfig};
use crate::model::Value;
use crate::system::{Connection, Settings};

const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

/// Members of a kubeconfig's user that change who the provider is, and that are not followed here.
const UNSUPPORTED_LOGINS: [&str; 2] = ["auth-provider", "as"];

pub struct Access {
    pub server: Url,
    pub connection: Connection,
    pub login: Login,
}

#[derive(Clone)]
pub enum Login {
    /// No header is sent. The connection may have a client certificate.
    None,
    Token(String),
    Password {
        user: String,
        password: String,
    },
    Exec(Exec),
}

impl Access {
    pub fn of(settings: Settings) -> Result<Self, String> {
        if !settings.block.unknowns().is_empty() {
            return Err("the provider block is not wholly known".into());
        }

        let block = Block(settings);
        let (cluster, user) = block.cluster_and_user()?;
        let server = block.server(&cluster)?;

        let mut connection = Connection {
            // Unlike the other arguments, `proxy_url` gives way to the kubeconfig.
            proxy: cluster
                .text("proxy-url")
                .or(block.text("proxy_url", "KUBE_PROXY_URL")?),
            ..Connection::default()
        };

        // The provider sends no credential without TLS.
        let mut login = Login::None;
        if server.scheme() == "https" {
            block.set_trust(&cluster, &mut connection)?;
            connection.identity = block.identity(&user)?;
            login = block.login(&cluster, &user, connection.identity.is_some())?;
        }

        let access = Self {
            server,
            connection,
            login,
        };
        access.check_route(settings)?;
        Ok(access)
    }

    /// `Http` puts a TLS server name in the URL. A proxy would connect to that name, and anyone to an address.
    fn check_route(&self, settings: Settings) -> Result<(), String> {
        let proxy = self.connection.proxy.as_deref();
        if proxy
            .is_some_and(|proxy| !proxy.starts_with("http://") && !proxy.starts_with("https://"))
        {
            return Err("only an http:// or https:// proxy is supported".into());
        }

        let name = self.connection.server_name.as_deref();
        let Some(name) = name.filter(|name| self.server.host_str() != Some(name)) else {
            return Ok(());
        };

        let is_exported = |variable: &&str| settings.env.get(variable).is_some();
        if proxy.is_some() || PROXY_VARIABLES.iter().any(is_exported) {
            return Err("a TLS server name is not supported together with a proxy".into());
        }

        let is_domain = matches!(url::Host::parse(name), Ok(url::Host::Domain(_)));
        if !is_domain || name.parse::<IpAddr>().is_ok() {
            return Err("a TLS server name must be a host name".into());
        }

        Ok(())
    }
}

struct Block<'a>(Settings<'a>);

impl Block<'_> {
    /// An argument that is set hides its variable, even if it is empty.
    fn text(&self, argument: &str, variable: &str) -> Result<Option<String>, String> {
        match self.0.value(argument) {
            Value::Null => self.0.text(&[variable]),
            value if value.scalar_text().is_some() => self.0.text(&[argument]),
            _ => Err(format!("the setting {argument} is not known")),
        }
    }

    fn bytes(&self, argument: &str, variable: &str) -> Result<Option<Vec<u8>>, String> {
        Ok(self.text(argument, variable)?.map(String::into_bytes))
    }

    fn host(&self) -> Result<Option<String>, String> {
        self.text("host", "KUBE_HOST")
    }

    fn authority(&self) -> Result<Option<Vec<u8>>, String> {
        self.bytes("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA")
    }

    fn certificate(&self) -> Result<Option<Vec<u8>>, String> {
        self.bytes("client_certificate", "KUBE_CLIENT_CERT_DATA")
    }

    fn is_insecure(&self) -> Result<bool, String> {
        self.0.flag(&["insecure", "KUBE_INSECURE"])
    }

    fn kubeconfig_paths(&self) -> Result<Vec<PathBuf>, String> {
        let listed = self.0.list("config_paths");
        let exported = self.0.env.get("KUBE_CONFIG_PATHS");

        let paths = match (self.text("config_path", "KUBE_CONFIG_PATH")?, exported) {
            (Some(path), _) => vec![path],
            (None, Some(paths)) if listed.is_empty() => {
                paths.split(':').map(str::to_owned).collect()
            }
            (None, _) => listed,
        };

        let named = paths.iter().filter(|path| !path.is_empty());
        Ok(named.map(|path| self.0.path(path)).collect())
    }

    fn cluster_and_user(&self) -> Result<(Entry, Entry), String> {
        let paths = self.kubeconfig_paths()?;
        if paths.is_empty() {
            return Ok(Default::default());
        }

        let kubeconfig = Kubeconfig::read(&paths)?;
        let context = self.text("config_context", "KUBE_CTX")?;
        let context = kubeconfig.entry("context", context.or(kubeconfig.current_context()))?;

        let cluster = self.text("config_context_cluster", "KUBE_CTX_CLUSTER")?;
        let cluster = kubeconfig.entry("cluster", cluster.or(context.text("cluster")))?;

        // A context may name a user that no file has, and then the block's login is all there is.
        let user = match self.text("config_context_auth_info", "KUBE_CTX_AUTH_INFO")? {
            Some(name) => kubeconfig.entry("user", Some(name))?,
            None => kubeconfig
                .entry("user", context.text("user"))
                .unwrap_or_default(),
        };

        Ok((cluster, user))
    }

    fn server(&self, cluster: &Entry) -> Result<Url, String> {
        let address = match self.host()? {
            Some(host) if host.contains("://") => host,
            Some(host) => format!("{}://{host}", self.default_scheme()?),
            None => cluster
                .text("server")
                .ok_or("the provider block names no cluster")?,
        };

        let url = Url::parse(&address).ok();
        url.filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| "the cluster's address is no http:// or https:// URL".into())
    }

    fn default_scheme(&self) -> Result<&'static str, String> {
        // The provider takes https for a manifest then, and http for all else.
        if self.is_insecure()? {
            return Err("with insecure, the host needs a scheme".into());
        }

        let has_certificate = self.authority()?.is_some() || self.certificate()?.is_some();
        Ok(if has_certificate { "https" } else { "http" })
    }

    /// Either of `insecure` and a CA overrides both of the kubeconfig's, and a host overrides its TLS server name.
    fn set_trust(&self, cluster: &Entry, connection: &mut Connection) -> Result<(), String> {
        connection.insecure = self.is_insecure()?;
        connection.roots = self.authority()?;
        if !connection.insecure && connection.roots.is_none() {
            connection.insecure =
                cluster.get("insecure-skip-tls-verify") == Some(&Value::Bool(true));
            connection.roots = cluster.data_or_file("certificate-authority")?;
        }

        connection.server_name = self.text("tls_server_name", "KUBE_TLS_SERVER_NAME")?;
        if connection.server_name.is_none() && self.host()?.is_none() {
            connection.server_name = cluster.text("tls-server-name");
        }

        Ok(())
    }

    fn identity(&self, user: &Entry) -> Result<Option<Identity>, String> {
        let certificate = match self.certificate()? {
            None => user.data_or_file("client-certificate")?,
            given => given,
        };

        let key = match self.bytes("client_key", "KUBE_CLIENT_KEY_DATA")? {
            None => user.data_or_file("client-key")?,
            given => given,
        };

        Ok(certificate.zip(key))
    }

    /// A program is run only where there is no other credential.
    fn login(&self, cluster: &Entry, user: &Entry, has_identity: bool) -> Result<Login, String> {
        if let Some(member) = UNSUPPORTED_LOGINS
            .iter()
            .find(|member| user.get(member).is_some())
        {
            return Err(format!(
                "a kubeconfig user with `{member}` is not supported"
            ));
        }

        if let Some(token) = user.file("tokenFile")? {
            return Ok(Login::Token(String::from_utf8_lossy(&token).trim().into()));
        }

        if let Some(token) = self.text("token", "KUBE_TOKEN")?.or(user.text("token")) {
            return Ok(Login::Token(token));
        }

        if let Some(name) = self
            .text("username", "KUBE_USER")?
            .or(user.text("username"))
        {
            let password = self
                .text("password", "KUBE_PASSWORD")?
                .or(user.text("password"));
            return Ok(Login::Password {
                user: name,
                password: password.unwrap_or_default(),
            });
        }

        let exec = match (self.0.value("exec").is_blank(), user.get("exec")) {
            _ if has_identity => return Ok(Login::None),
            (false, _) => Exec::of_block(self.0)?,
            (true, Some(exec)) => Exec::of_kubeconfig(self.0, exec, &user.dir, cluster)?,
            (true, None) => return Ok(Login::None),
        };

        Ok(Login::Exec(exec))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::config::Environment;

    const KUBECONFIG: &str = "
current-context: one
contexts:
- {name: one, context: {cluster: one, user: one}}
- {name: two, context: {cluster: two, user: two}}
- {name: posing, context: {cluster: one, user: posing}}
clusters:
- name: one
  cluster: {server: 'https://one.test', certificate-authority: ca.pem, tls-server-name: inner.test}
- name: two
  cluster: {server: 'https://two.test', certificate-authority-data: dHdv, proxy-url: 'http://own.test'}
users:
- {name: one, user: {token: canary-one}}
- {name: two, user: {exec: {command: ./login, apiVersion: v1}}}
- {name: posing, user: {token: canary-one, as: other}}
";

    const OTHER_KUBECONFIG: &str = "
current-context: two
clusters:
- {name: two, cluster: {server: 'https://other.test'}}
";

    /// In a home directory with `.kube/config` and `other`.
    fn access(block: Json, variables: &[(&str, &str)]) -> Result<Access, String> {
        let home = tempfile::tempdir().unwrap();
        let dir = home.path();
        std::fs::create_dir(dir.join(".kube")).unwrap();
        std::fs::write(dir.join(".kube/config"), KUBECONFIG).unwrap();
        std::fs::write(dir.join(".kube/ca.pem"), "one").unwrap();
        std::fs::write(dir.join("other"), OTHER_KUBECONFIG).unwrap();

        let home_variable = [("HOME", dir.to_str().unwrap())];
        let pairs = variables.iter().chain(&home_variable);
        let env = Environment(
            pairs
                .map(|(name, value)| (name.to_string(), value.to_string()))
                .collect(),
        );

        Access::of(Settings {
            block: &block.into(),
            env: &env,
            dir,
        })
    }

    fn with_kubeconfig(block: Json) -> Result<Access, String> {
        access(block, &[("KUBE_CONFIG_PATH", "~/.kube/config")])
    }

    /// The server, and how it is logged in to.
    fn outline(access: Result<Access, String>) -> String {
        let Access { server, login, .. } = access.unwrap();
        match login {
            Login::None => format!("{server} none"),
            Login::Token(token) => format!("{server} {token}"),
            Login::Password { user, .. } => format!("{server} {user}"),
            Login::Exec(_) => format!("{server} exec"),
        }
    }

    #[test]
    fn no_kubeconfig_is_read_unasked() {
        assert!(access(json!({}), &[("KUBECONFIG", ".kube/config")]).is_err());
        assert!(with_kubeconfig(json!({"config_path": ""})).is_err());
        assert_eq!(
            outline(access(json!({"host": "https://a.test"}), &[])),
            "https://a.test/ none"
        );
    }

    #[test]
    fn a_context_is_chosen_and_its_parts_are_overridden() {
        let chosen = |block| outline(with_kubeconfig(block));

        assert_eq!(chosen(json!({})), "https://one.test/ canary-one");
        assert_eq!(
            chosen(json!({"config_context": "two"})),
            "https://two.test/ exec"
        );
        assert_eq!(
            chosen(json!({"config_context_cluster": "two"})),
            "https://two.test/ canary-one"
        );
        assert_eq!(
            chosen(json!({"config_context_auth_info": "two"})),
            "https://one.test/ exec"
        );
        assert_eq!(
            chosen(json!({"config_context": "two", "token": "t"})),
            "https://two.test/ t"
        );
        assert!(with_kubeconfig(json!({"config_context": "three"})).is_err());
    }

    #[test]
    fn the_first_of_several_files_wins() {
        let listed = json!({"config_paths": ["missing", "other", ".kube/config"]});
        assert_eq!(outline(access(listed, &[])), "https://other.test/ exec");

        let exported = [("KUBE_CONFIG_PATHS", ".kube/config:other")];
        assert_eq!(
            outline(access(json!({}), &exported)),
            "https://one.test/ canary-one"
        );
    }

    #[test]
    fn an_argument_hides_its_variable() {
        let exported = [("KUBE_HOST", "https://b.test"), ("KUBE_TOKEN", "b")];

        assert_eq!(outline(access(json!({}), &exported)), "https://b.test/ b");
        assert_eq!(
            outline(access(
                json!({"host": "https://a.test", "token": ""}),
                &exported
            )),
            "https://a.test/ none"
        );
    }

    #[test]
    fn no_credential_travels_without_tls() {
        let bare = json!({"host": "a.test:6443", "token": "t"});
        assert_eq!(outline(access(bare, &[])), "http://a.test:6443/ none");

        let trusted = json!({"host": "a.test:6443", "token": "t", "cluster_ca_certificate": "ca"});
        assert_eq!(outline(access(trusted, &[])), "https://a.test:6443/ t");
    }

    #[test]
    fn trust_is_overridden_as_a_whole() {
        let connection = |block| with_kubeconfig(block).unwrap().connection;

        let own = connection(json!({}));
        assert_eq!(own.roots.as_deref(), Some(&b"one"[..]));
        assert_eq!(own.server_name.as_deref(), Some("inner.test"));

        let overridden = connection(json!({"host": "https://a.test", "insecure": true}));
        assert!(
            overridden.insecure && overridden.roots.is_none() && overridden.server_name.is_none()
        );

        let proxied =
            connection(json!({"config_context": "two", "proxy_url": "http://block.test"}));
        assert_eq!(proxied.roots.as_deref(), Some(&b"two"[..]));
        assert_eq!(proxied.proxy.as_deref(), Some("http://own.test"));
    }

    #[test]
    fn what_cannot_be_followed_exactly_is_refused() {
        for block in [
            json!({"config_context": "posing"}),
            json!({"proxy_url": "http://canary@proxy.test"}),
            json!({"host": "https://a.test", "proxy_url": "socks5://canary@proxy.test"}),
            json!({"tls_server_name": "192.0.2.1"}),
            json!({"host": "a.test", "insecure": true}),
        ] {
            let reason = with_kubeconfig(block).err().unwrap();
            assert!(!reason.contains("canary"), "{reason}");
        }
    }
}
