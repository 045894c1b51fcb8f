//! The only module that knows of zenoh, and of what its TLS needs.

use std::thread;

use rcgen::{BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair};
use serde_json::{Value, json};
use zenoh::pubsub::Publisher;
use zenoh::qos::CongestionControl;
use zenoh::{Config, Session, Wait};

use crate::{Address, FRAME_LIMIT, Tls};

/// A zenoh session that reaches only those at its own address. Dropping it closes it.
pub struct Wire(Option<Session>);

/// Puts packets under one key. Any may be lost, but none overtakes another.
pub struct Outlet(Publisher<'static>);

impl Wire {
    pub fn listen(address: &Address, tls: Option<&Tls>) -> Result<Self, String> {
        Self::open(json!({ "endpoints": [endpoint(address, tls)] }), json!({}), tls)
    }

    /// It goes on trying to connect, and connects again after a break, for as long as it lasts.
    pub fn connect(address: &Address, tls: Option<&Tls>) -> Result<Self, String> {
        let retry = json!({ "period_init_ms": 20, "period_max_ms": 320, "period_increase_factor": 2 });
        Self::open(json!({ "endpoints": [] }), json!({ "endpoints": [endpoint(address, tls)], "retry": retry }), tls)
    }

    /// By default zenoh listens on every interface, looks for peers by multicast, and connects to all that they know.
    fn open(listen: Value, connect: Value, tls: Option<&Tls>) -> Result<Self, String> {
        let certificates = |Tls([authority, member, key]): &Tls| {
            json!({
                "enable_mtls": true,
                "root_ca_certificate": authority.to_string_lossy(),
                "listen_certificate": member.to_string_lossy(),
                "listen_private_key": key.to_string_lossy(),
                "connect_certificate": member.to_string_lossy(),
                "connect_private_key": key.to_string_lossy(),
                // It also trusts the public authorities, so without this any certificate of theirs would do.
                "verify_name_on_connect": true,
            })
        };
        let config = json!({
            "mode": "peer",
            "listen": listen,
            "connect": connect,
            "scouting": { "multicast": { "enabled": false }, "gossip": { "enabled": false } },
            "open": { "return_conditions": { "connect_scouted": false } },
            "transport": {
                "unicast": { "qos": { "enabled": false }, "open_timeout": 2000, "accept_timeout": 2000 },
                "link": {
                    "protocols": [scheme(tls)],
                    "tx": {
                        "lease": 2000,
                        "queue": { "congestion_control": { "block": { "wait_before_close": 1_000_000 } } },
                    },
                    "rx": { "max_message_size": FRAME_LIMIT + 4096 },
                    "tls": tls.map_or(json!({}), certificates),
                },
            },
        });
        let config = Config::from_json5(&config.to_string()).map_err(reason)?;
        Ok(Self(Some(apart(|| zenoh::open(config).wait()).map_err(reason)?)))
    }

    fn session(&self) -> &Session {
        self.0.as_ref().expect("it lasts until the wire is dropped")
    }

    /// Hands `take` the header and the body of each packet that is put under `key`. It must not block.
    pub fn subscribe(&self, key: String, take: impl Fn(&[u8], Vec<u8>) + Send + Sync + 'static) -> Result<(), String> {
        let subscriber = self.session().declare_subscriber(key).callback(move |sample| {
            if let Some(header) = sample.attachment() {
                take(&header.to_bytes(), sample.payload().to_bytes().into_owned());
            }
        });
        subscriber.background().wait().map_err(reason)
    }

    pub fn outlet(&self, key: String) -> Result<Outlet, String> {
        self.session()
            .declare_publisher(key)
            .congestion_control(CongestionControl::Block)
            .wait()
            .map(Outlet)
            .map_err(reason)
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        apart(|| drop(self.0.take()));
    }
}

/// zenoh refuses to open or close a session on the thread of a single-threaded tokio runtime.
fn apart<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Outlet {
    pub fn put(&self, header: Vec<u8>, body: &[u8]) {
        _ = self.0.put(body).attachment(header).wait();
    }
}

fn scheme(tls: Option<&Tls>) -> &'static str {
    if tls.is_some() { "tls" } else { "tcp" }
}

fn endpoint(address: &Address, tls: Option<&Tls>) -> String {
    format!("{}/{address}", scheme(tls))
}

/// zenoh's errors end with a place in its source.
fn reason(error: zenoh::Error) -> String {
    error.to_string().split(" at /").next().unwrap_or_default().into()
}

/// An authority's certificate, one that it has signed for these hosts, and the key to that. Its own key is
/// thrown away, so that nobody can ever add to the cluster without the members' key.
pub fn issue_certificates(hosts: Vec<String>) -> Result<[String; 3], String> {
    let issue = || {
        let (mut authority, mut member) = (CertificateParams::default(), CertificateParams::new(hosts)?);
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.distinguished_name.push(DnType::CommonName, "Defeater cluster");
        member.distinguished_name.push(DnType::CommonName, "Defeater member");
        member.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        let (seal, key) = (KeyPair::generate()?, KeyPair::generate()?);
        let root = authority.self_signed(&seal)?;
        Ok([root.pem(), member.signed_by(&key, &Issuer::new(authority, seal))?.pem(), key.serialize_pem()])
    };
    issue().map_err(|error: rcgen::Error| error.to_string())
}
