//! Mutual TLS with a provider, as Terraform does it.
//!
//! Each side makes a certificate for this one process. Ours goes to the provider in its environment, and its own comes
//! back in its greeting. Neither side trusts any other.

use std::io;
use std::path::Path;
use std::sync::Arc;

use aws_lc_rs::signature::{RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY, UnparsedPublicKey};
use rcgen::{
    BasicConstraints, CertificateParams, ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose,
};
use rustls_pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, PrivatePkcs8KeyDer, ServerName,
    SignatureVerificationAlgorithm, UnixTime, alg_id,
};
use tokio::net::UnixStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::{
    ALL_VERSIONS, CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme,
    SupportedProtocolVersion, version,
};

const HOST: &str = "localhost";

/// Providers written with Python's `tf` have 1024-bit RSA keys. Only TLS 1.2 has a signature by such a key that the
/// library verifies.
static SHORT_RSA: WebPkiSupportedAlgorithms = WebPkiSupportedAlgorithms {
    all: &[&ShortRsa],
    mapping: &[(SignatureScheme::RSA_PKCS1_SHA256, &[&ShortRsa])],
};

/// Our certificate and its key. The key never leaves this process.
pub struct Credentials {
    certificate: CertificateDer<'static>,
    key: PrivatePkcs8KeyDer<'static>,
}

impl Credentials {
    pub fn generate() -> io::Result<Self> {
        let mut params = CertificateParams::new([HOST.to_owned()]).map_err(io::Error::other)?;

        // The provider takes it for its only authority.
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![
            KeyUsagePurpose::DigitalSignature,
            KeyUsagePurpose::KeyCertSign,
        ];

        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];

        let key = KeyPair::generate().map_err(io::Error::other)?;
        let certificate = params.self_signed(&key).map_err(io::Error::other)?;

        Ok(Self {
            certificate: certificate.der().clone(),
            key: key.serialize_der().into(),
        })
    }

    pub fn certificate_as_pem(&self) -> String {
        let block = pem::Pem::new("CERTIFICATE", self.certificate.to_vec());
        let layout = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        pem::encode_config(&block, layout)
    }

    /// Connects to a peer that proves that it has the key of `certificate`.
    pub async fn connect(
        &self,
        socket: &Path,
        certificate: &[u8],
    ) -> io::Result<TlsStream<UnixStream>> {
        let pinned = |algorithms| Pinned {
            certificate: certificate.to_vec(),
            algorithms,
        };

        let usual = crypto::aws_lc_rs::default_provider().signature_verification_algorithms;
        let failure = match self.shake_hands(socket, pinned(usual), ALL_VERSIONS).await {
            Ok(stream) => return Ok(stream),
            Err(failure) => failure,
        };

        self.shake_hands(socket, pinned(SHORT_RSA), &[&version::TLS12])
            .await
            .map_err(|_| failure)
    }

    async fn shake_hands(
        &self,
        socket: &Path,
        pinned: Pinned,
        versions: &[&'static SupportedProtocolVersion],
    ) -> io::Result<TlsStream<UnixStream>> {
        let provider = crypto::aws_lc_rs::default_provider();
        let mut config = ClientConfig::builder_with_provider(provider.into())
            .with_protocol_versions(versions)
            .map_err(io::Error::other)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(pinned))
            .with_client_auth_cert(vec![self.certificate.clone()], self.key.clone_key().into())
            .map_err(io::Error::other)?;

        config.alpn_protocols = vec![b"h2".to_vec()];

        let name = ServerName::try_from(HOST).map_err(io::Error::other)?;
        let stream = UnixStream::connect(socket).await?;
        let connector = TlsConnector::from(Arc::new(config));
        connector.connect(name, stream).await
    }
}

/// Trusts one certificate. The usual verifier would refuse it, since it is its own authority.
#[derive(Debug)]
struct Pinned {
    certificate: Vec<u8>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if **presented == *self.certificate {
            Ok(ServerCertVerified::assertion())
        } else {
            Err(CertificateError::UnknownIssuer.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// Offers rustls an algorithm of aws-lc that it leaves out.
#[derive(Debug)]
struct ShortRsa;

impl SignatureVerificationAlgorithm for ShortRsa {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        UnparsedPublicKey::new(&RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY, public_key)
            .verify(message, signature)
            .map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::RSA_ENCRYPTION
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::RSA_PKCS1_SHA256
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::UnixListener;
    use tokio_rustls::TlsAcceptor;
    use tokio_rustls::rustls::ServerConfig;
    use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};

    use super::*;

    /// Whether we connect to a server that shows one party's certificate and signs with another's key.
    async fn connects(expected: &Credentials, shown: &Credentials, signer: &Credentials) -> bool {
        let provider = crypto::aws_lc_rs::default_provider();
        let key = signer.key.clone_key().into();
        let key = provider.key_provider.load_private_key(key).unwrap();
        let certified = CertifiedKey::new(vec![shown.certificate.clone()], key);
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(certified)));

        let dir = tempfile::tempdir().unwrap();
        let socket = dir.path().join("socket");
        let listener = UnixListener::bind(&socket).unwrap();
        let acceptor = TlsAcceptor::from(Arc::new(config));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let _ = acceptor.accept(stream).await;
            }
        });

        let ours = Credentials::generate().unwrap();
        ours.connect(&socket, &expected.certificate).await.is_ok()
    }

    #[tokio::test]
    async fn the_peer_needs_the_certificate_that_was_printed_and_its_key() {
        let provider = Credentials::generate().unwrap();
        let other = Credentials::generate().unwrap();

        assert!(connects(&provider, &provider, &provider).await);
        assert!(!connects(&provider, &other, &other).await);
        assert!(!connects(&provider, &provider, &other).await);
    }
}
