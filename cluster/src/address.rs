//! Where a node is.

use std::fmt;
use std::net::{IpAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::Duration;

use crate::{Tls, Trouble};

/// A host and a port that it is safe to listen on, or to connect to.
#[derive(Clone, Debug)]
pub struct Address {
    host: String,
    port: u16,
}

impl Address {
    /// Reads `HOST:PORT`. Without TLS, only loopback is allowed.
    pub fn new(text: &str, tls: Option<&Tls>) -> Result<Self, Trouble> {
        let ip_of = |host: &str| match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(inside) => inside.parse().ok().map(IpAddr::V6),
            None => host.parse().ok().map(IpAddr::V4),
        };
        // zenoh reads options, the paths of files among them, from whatever else an address holds.
        let is_name =
            |host: &str| !host.is_empty() && host.bytes().all(|it| it.is_ascii_alphanumeric() || b".-".contains(&it));
        let parts = text.trim().rsplit_once(':').filter(|(host, _)| is_name(host) || ip_of(host).is_some());
        let Some((host, Ok(port))) = parts.map(|(host, port)| (host, port.parse())) else {
            return Err(Trouble::new(
                format_args!("`{text}` is not an address"),
                "write HOST:PORT, as in 127.0.0.1:7447",
            ));
        };
        wire_is_built()?;
        let host = if host.eq_ignore_ascii_case("localhost") { "127.0.0.1" } else { host };
        if tls.is_none() && !ip_of(host).is_some_and(|ip| ip.is_loopback()) {
            return Err(Trouble::new(
                format_args!("{} is not on loopback, so it needs mutual TLS", text.trim()),
                "make certificates with `defeater certs FOLDER HOST…`, and give `--tls FOLDER` to every process",
            ));
        }
        Ok(Self { host: host.into(), port })
    }

    /// The same, once it is known to be free. In place of port 0, it has one that is.
    pub(crate) fn free(self) -> Result<Self, Trouble> {
        let bound = TcpListener::bind(self.to_string()).and_then(|listener| listener.local_addr());
        let port = bound.map_err(|error| self.unusable(error))?.port();
        Ok(Self { port, ..self })
    }

    pub(crate) fn unanswered(&self, why: &str) -> Trouble {
        let mut sockets = self.to_string().to_socket_addrs().into_iter().flatten().take(2);
        if sockets.any(|socket| TcpStream::connect_timeout(&socket, Duration::from_millis(300)).is_ok()) {
            let help = "if it is a node that is not frozen, give both ends --tls with the same certificates, made for that host, or give neither";
            return Trouble::new(format_args!("no node answers at {self}, though something listens there{why}"), help);
        }
        Trouble::new(
            format_args!("no node answers at {self}{why}"),
            "start `defeater node` there, and name the address that it prints",
        )
    }

    pub(crate) fn unusable(&self, why: impl fmt::Display) -> Trouble {
        Trouble::new(
            format_args!("cannot listen on {self}: {why}"),
            "choose another port, or an address of this machine",
        )
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.host, self.port)
    }
}

pub fn wire_is_built() -> Result<(), Trouble> {
    let help = "build it with its default features, as `cargo build --release` does, or with the feature `cluster`";
    cfg!(feature = "zenoh").then_some(()).ok_or_else(|| Trouble::new("this program was built without nodes", help))
}
