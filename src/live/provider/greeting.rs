//! The line with which a provider says where it listens, and the connection that follows from it.

use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tonic::transport::{Channel, Endpoint};

use super::proto::Protocol;
use super::tls::Credentials;

const NO_GREETING: &str = "the provider did not start, or speaks neither plugin protocol 5 nor 6";

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Greeting {
    pub protocol: Protocol,
    socket: PathBuf,
    /// There is none if the provider does not speak TLS.
    certificate: Option<Vec<u8>>,
}

impl Greeting {
    /// Reads `1|protocol|network|address|grpc|certificate`.
    ///
    /// A configured provider holds credentials, so one without TLS must listen within `private_dir`.
    pub fn parse(line: &str, private_dir: &Path) -> Result<Self, String> {
        let fields: Vec<&str> = line.trim().split('|').collect();
        let ["1", version, "unix", socket, "grpc", rest @ ..] = fields.as_slice() else {
            return Err(NO_GREETING.into());
        };

        let protocol = match *version {
            "5" => Protocol::Five,
            "6" => Protocol::Six,
            _ => return Err(NO_GREETING.into()),
        };

        let encoded = rest.first().filter(|text| !text.is_empty());
        let certificate = encoded
            .map(|text| BASE64_STANDARD_NO_PAD.decode(text.trim_end_matches('=')))
            .transpose()
            .map_err(|_| "the provider's certificate is not base64")?;

        let socket = PathBuf::from(socket);
        if certificate.is_none() && !socket.starts_with(private_dir) {
            return Err("the provider listens without TLS where other users can reach it".into());
        }

        Ok(Self {
            protocol,
            socket,
            certificate,
        })
    }

    /// Makes the one connection that the provider will have.
    pub async fn connect(&self, credentials: &Credentials) -> Result<Channel, String> {
        let failure =
            |why: &dyn std::fmt::Display| format!("cannot connect to the provider: {why}");

        let opened = self.open(credentials).await;
        self.remove_socket();
        let opened = opened.map_err(|error| failure(&error))?;

        let mut unused = Some(TokioIo::new(opened));
        let connector = tower::service_fn(move |_| {
            let stream = unused
                .take()
                .ok_or(io::Error::from(io::ErrorKind::NotConnected));
            std::future::ready(stream)
        });

        Endpoint::from_static("http://localhost")
            .connect_with_connector(connector)
            .await
            .map_err(|error| failure(&error))
    }

    async fn open(&self, credentials: &Credentials) -> io::Result<Box<dyn Stream>> {
        Ok(match &self.certificate {
            Some(certificate) => Box::new(credentials.connect(&self.socket, certificate).await?),
            None => Box::new(UnixStream::connect(&self.socket).await?),
        })
    }

    /// Older providers put it in the shared temporary directory, and are killed before they can remove it.
    fn remove_socket(&self) {
        let metadata = self.socket.symlink_metadata();
        if metadata.is_ok_and(|metadata| metadata.file_type().is_socket()) {
            let _ = std::fs::remove_file(&self.socket);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_needs_tls_or_the_private_directory() {
        let is_taken = |line| Greeting::parse(line, Path::new("/tmp/private")).is_ok();

        assert!(is_taken("1|5|unix|/tmp/plugin1|grpc|AAAA\n"));
        assert!(is_taken("1|6|unix|/tmp/private/plugin1|grpc|\n"));
        assert!(!is_taken("1|5|unix|/tmp/plugin1|grpc|\n"));
        assert!(!is_taken("1|5|unix|/tmp/plugin1|grpc\n"));
        assert!(!is_taken("1|4|unix|/tmp/private/plugin1|grpc|AAAA\n"));
    }
}
