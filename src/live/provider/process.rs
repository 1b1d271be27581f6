//! A running provider, and the connection to it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use hyper_util::rt::TokioIo;
use prost::Message;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::time::timeout;
use tonic::transport::{Channel, Endpoint};

use super::proto::{Method, Protocol};
use super::tls;
use crate::config::Environment;
use crate::system::Tether;

const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const DEFAULT_PATIENCE: Duration = Duration::from_secs(120);
/// The largest providers' schemas are under 10 MB.
const MAX_MESSAGE: usize = 256 << 20;

/// How providers are started: as Terraform would, in its directory and environment.
pub struct Launcher {
    pub dir: PathBuf,
    pub env: Environment,
}

pub struct Process {
    pub protocol: Protocol,
    channel: Channel,
    patience: Duration,
    /// Once it has hung or died, the remaining calls fail at once.
    broken: OnceLock<String>,
    /// It is only asked to read, so it can be killed at any time.
    _tether: Tether,
}

impl Launcher {
    fn command(&self, executable: &Path, sockets: &Path) -> Command {
        let mut command = Command::new(executable);
        // A Go provider that lives for seconds has little use for garbage collection. The user's own setting wins.
        command
            .current_dir(&self.dir)
            .env_clear()
            .env("GOGC", "400")
            .envs(&self.env.0);
        command
            .env("TF_PLUGIN_MAGIC_COOKIE", MAGIC_COOKIE)
            .env("PLUGIN_PROTOCOL_VERSIONS", "5,6");
        command
            .env("PLUGIN_UNIX_SOCKET_DIR", sockets)
            .env_remove("PLUGIN_CLIENT_CERT");
        // Its log holds whole requests and replies, so it is switched off and what remains is discarded.
        command
            .env("TF_LOG_SDK", "off")
            .env("TF_LOG_PROVIDER", "off")
            .env_remove("TF_LOG")
            .env_remove("TF_LOG_PATH");
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        command
    }

    pub async fn start(&self, executable: &Path) -> Result<Process, String> {
        let seconds = self
            .env
            .get("TFSETTLE_PROVIDER_TIMEOUT")
            .and_then(|seconds| seconds.parse().ok());
        let patience = seconds.map_or(DEFAULT_PATIENCE, Duration::from_secs);
        let unstarted =
            |error: std::io::Error| format!("cannot start {}: {error}", executable.display());
        // A configured provider holds credentials. Its socket is private, and is removed as soon as we are connected.
        let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let sockets = tempfile::Builder::new()
            .prefix("tfsettle")
            .permissions(permissions)
            .tempdir()
            .map_err(unstarted)?;
        let mut command = self.command(executable, sockets.path());
        let tether = Tether::hold(&mut command).map_err(unstarted)?;
        let mut child = tokio::process::Command::from(command)
            .spawn()
            .map_err(unstarted)?;
        let mut stdout = BufReader::new(child.stdout.take().ok_or("the provider has no output")?);
        let connecting = async {
            let mut greeting = String::new();
            let _ = (&mut stdout).take(1 << 16).read_line(&mut greeting).await;
            tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
            connect(&greeting).await
        };
        let (protocol, channel) = timeout(patience, connecting)
            .await
            .map_err(|_| silence(patience))??;
        Ok(Process {
            protocol,
            channel,
            patience,
            broken: OnceLock::new(),
            _tether: tether,
        })
    }
}

fn silence(patience: Duration) -> String {
    format!(
        "the provider did not answer within {} s; TFSETTLE_PROVIDER_TIMEOUT sets that",
        patience.as_secs()
    )
}

/// The greeting is `1|protocol|network|address|grpc|certificate`. A certificate means that it insists on TLS.
async fn connect(greeting: &str) -> Result<(Protocol, Channel), String> {
    let fields: Vec<&str> = greeting.trim().split('|').collect();
    let [
        "1",
        version @ ("5" | "6"),
        "unix",
        socket,
        "grpc",
        rest @ ..,
    ] = fields.as_slice()
    else {
        return Err("the provider did not start, or speaks neither plugin protocol 5 nor 6".into());
    };
    let certificate = rest
        .first()
        .filter(|text| !text.is_empty())
        .map(|text| BASE64_STANDARD_NO_PAD.decode(text.trim_end_matches('=')));
    let certificate = certificate
        .transpose()
        .map_err(|_| "the provider's certificate is not base64")?;
    let socket = PathBuf::from(socket);
    let connector = tower::service_fn(move |_| {
        let (socket, certificate) = (socket.clone(), certificate.clone());
        async move {
            Ok::<_, std::io::Error>(TokioIo::new(
                tls::secured(UnixStream::connect(socket).await?, certificate).await?,
            ))
        }
    });
    let channel = Endpoint::from_static("http://localhost")
        .connect_with_connector(connector)
        .await;
    let channel = channel.map_err(|error| format!("cannot connect to the provider: {error}"))?;
    Ok((
        if *version == "5" {
            Protocol::Five
        } else {
            Protocol::Six
        },
        channel,
    ))
}

impl Process {
    pub async fn call<Reply: Message + Default + 'static>(
        &self,
        method: Method,
        request: impl Message + 'static,
    ) -> Result<Reply, String> {
        if let Some(reason) = self.broken.get() {
            return Err(reason.clone());
        }
        let mut client =
            tonic::client::Grpc::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE);
        let exchange = async {
            let path = method
                .path(self.protocol)
                .try_into()
                .map_err(|_| tonic::Status::internal(""))?;
            client
                .ready()
                .await
                .map_err(|_| tonic::Status::unavailable(""))?;
            client
                .unary(
                    tonic::Request::new(request),
                    path,
                    tonic_prost::ProstCodec::default(),
                )
                .await
        };
        let break_with = |reason: String| self.broken.get_or_init(|| reason).clone();
        match timeout(self.patience, exchange).await {
            Ok(Ok(reply)) => Ok(reply.into_inner()),
            // A status that has a source came from the connection, not from the provider.
            Ok(Err(status))
                if std::error::Error::source(&status).is_some()
                    || status.code() == tonic::Code::Unavailable =>
            {
                Err(break_with("the provider crashed".into()))
            }
            Ok(Err(status)) => Err(format!("the provider failed ({:?})", status.code())),
            Err(_) => Err(break_with(silence(self.patience))),
        }
    }
}
