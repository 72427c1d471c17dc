//! Checks a database's certificate.
//!
//! rustls alone follows the web's rules. Those refuse what PostgreSQL's manual has people make: a
//! certificate that is its own root or is of X.509 version 1, with its host only in the common name.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, NameConstraints, SubjectAltName};
use x509_cert::{Certificate, TbsCertificate};

/// The roots and the rules that a server's certificate is checked against.
#[derive(Debug)]
pub(super) struct Trust {
    roots: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
    checks_name: bool,
    /// Whether any certificate that a root has signed will do. That needs roots that the user has
    /// picked, and no revocation lists, which only rustls reads.
    takes_any_form: bool,
}

/// A rustls certificate verifier that also accepts the forms of certificate that libpq does.
#[derive(Debug)]
pub(super) struct Verifier {
    /// With `None` any certificate is accepted, but the server must still hold its key.
    trust: Option<Trust>,
    algorithms: WebPkiSupportedAlgorithms,
}

fn parse(certificate: &CertificateDer) -> Result<TbsCertificate, CertificateError> {
    let parsed = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(parsed.tbs_certificate)
}

fn check_dates(certificate: &TbsCertificate, now: UnixTime) -> Result<(), CertificateError> {
    if now.as_secs() < certificate.validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet)
    } else if now.as_secs() > certificate.validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}

/// The common name counts only in a certificate that has no alternative names of the same kind.
fn has_common_name(certificate: &TbsCertificate, name: &ServerName) -> bool {
    let Ok(alternatives) = certificate.get::<SubjectAltName>() else { return false };
    let is_of_kind = |alternative: &GeneralName| match name {
        ServerName::IpAddress(_) => matches!(alternative, GeneralName::IpAddress(_)),
        _ => matches!(alternative, GeneralName::DnsName(_)),
    };
    let attributes = certificate.subject.0.iter().flat_map(|set| set.0.iter());
    let mut common_names = attributes.filter(|attribute| attribute.oid == COMMON_NAME);
    !alternatives.is_some_and(|(_, names)| names.0.iter().any(is_of_kind))
        && common_names.any(|it| it.value.value().eq_ignore_ascii_case(name.to_str().as_bytes()))
}

/// Whether `root` may sign for any name, and has itself signed `certificate`.
fn has_signed(root: &CertificateDer, certificate: &CertificateDer) -> x509_cert::der::Result<bool> {
    let root = Certificate::from_der(root)?.tbs_certificate;
    let certificate = Certificate::from_der(certificate)?;
    let is_authority =
        root.get::<BasicConstraints>()?.is_none_or(|(_, constraints)| constraints.ca)
            && root.get::<NameConstraints>()?.is_none();
    let key = &root.subject_public_key_info;
    let key_algorithm = key.algorithm.to_der()?;
    let signature_algorithm = certificate.signature_algorithm.to_der()?;
    let message = certificate.tbs_certificate.to_der()?;
    // rustls gives an algorithm's identifier without the tag and the length of its sequence.
    let holds =
        crate::tls::provider().signature_verification_algorithms.all.iter().any(|algorithm| {
            key_algorithm[2..] == *algorithm.public_key_alg_id()
                && signature_algorithm[2..] == *algorithm.signature_alg_id()
                && algorithm
                    .verify_signature(
                        key.subject_public_key.raw_bytes(),
                        &message,
                        certificate.signature.raw_bytes(),
                    )
                    .is_ok()
        });
    Ok(is_authority && root.subject == certificate.tbs_certificate.issuer && holds)
}

impl Trust {
    pub(super) fn new(
        roots: Vec<CertificateDer<'static>>,
        revocations: Vec<CertificateRevocationListDer<'static>>,
        checks_name: bool,
        are_roots_picked: bool,
    ) -> Result<Self, farwater::Error> {
        let takes_any_form = are_roots_picked && revocations.is_empty();
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let builder =
            WebPkiServerVerifier::builder_with_provider(store.into(), crate::tls::provider());
        let chains = builder.with_crls(revocations).build().map_err(|error| {
            farwater::Error::input(format_args!(
                "`sslrootcert` or `sslcrl` cannot be used: {error}"
            ))
        })?;
        Ok(Self { roots, chains, checks_name, takes_any_form })
    }

    fn check(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        now: UnixTime,
    ) -> Result<(), Error> {
        let parsed = parse(certificate)?;
        if self.roots.iter().any(|root| root == certificate) {
            check_dates(&parsed, now)?;
        } else {
            match self.chains.verify_server_cert(certificate, intermediates, name, &[], now) {
                // rustls looks at the name last, so the chain holds.
                Ok(_)
                | Err(Error::InvalidCertificate(
                    CertificateError::NotValidForName
                    | CertificateError::NotValidForNameContext { .. },
                )) => {}
                Err(Error::InvalidCertificate(CertificateError::Other(_)))
                    if self.takes_any_form
                        && self
                            .roots
                            .iter()
                            .any(|root| has_signed(root, certificate).unwrap_or(false)) =>
                {
                    check_dates(&parsed, now)?;
                }
                Err(error) => return Err(error),
            }
        }
        if !self.checks_name || has_common_name(&parsed, name) {
            return Ok(());
        }
        verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
    }
}

impl Verifier {
    pub(super) fn new(trust: Option<Trust>) -> Self {
        Self { trust, algorithms: crate::tls::provider().signature_verification_algorithms }
    }
}

/// The signatures are checked with the bare key, as rustls cannot read an X.509 certificate of version 1.
impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(trust) = &self.trust {
            trust.check(certificate, intermediates, name, now)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(certificate)?.subject_public_key_info.subject_public_key;
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let holds = schemes.flat_map(|(_, algorithms)| *algorithms).any(|algorithm| {
            algorithm.verify_signature(key.raw_bytes(), message, signed.signature()).is_ok()
        });
        holds.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(certificate)?.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?.into();
        rustls::crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
