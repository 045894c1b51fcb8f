//! `node`, `certs`, and the options by which other verbs name nodes.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use defeater_behaviours::parse_duration;
use serde_json::json;

use super::{Session, Status};
use crate::report::Page;
use crate::{Error, Node, Nodes, create_certificates};

#[derive(Args)]
pub struct Serve {
    /// Where to listen. Any host but loopback needs --tls, and port 0 is any that is free
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7447")]
    listen: String,
    /// Use mutual TLS, with the certificates that `certs` put in this folder
    #[arg(long, value_name = "FOLDER")]
    tls: Option<PathBuf>,
}

impl Serve {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        #[cfg(unix)]
        if session.compiled.is_none() {
            start_again_with_one_wire_thread();
        }
        let node = session.compiled.take().into_iter().fold(Node::new().on_notice(notice), Node::scenario);
        let node = self.tls.into_iter().fold(node, Node::tls).listen(&self.listen)?;
        if session.json {
            writeln!(session.out, "{}", json!({ "address": node.address() }))?;
        } else {
            session.page().line(format_args!("listening on {}", node.address()))?;
        }
        session.out.flush()?;
        node.serve_for_ever();
        Ok(Status::NothingNew)
    }
}

/// zenoh passes each frame through several threads, which takes longer than the wire does. It has one do all
/// only if its environment says so, and no safe code can change that of a running process.
#[cfg(unix)]
fn start_again_with_one_wire_thread() {
    use std::os::unix::process::CommandExt;
    const SETTING: (&str, &str) = ("ZENOH_RUNTIME", "(rx: (handover: app), tx: (handover: app), acc: (handover: app))");
    if let (None, Ok(program)) = (std::env::var_os(SETTING.0), std::env::current_exe()) {
        let mut arguments = std::env::args_os();
        // If that fails, this process goes on as it is.
        _ = std::process::Command::new(program)
            .arg0(arguments.next().unwrap_or_default())
            .args(arguments)
            .envs([SETTING])
            .exec();
    }
}

#[derive(Args)]
pub struct Certs {
    /// The folder to put them in
    folder: PathBuf,
    /// The name or IP address of each node, as --nodes will have it. Loopback is always included
    hosts: Vec<String>,
}

impl Certs {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        create_certificates(&self.folder, &self.hosts)?;
        let folder = self.folder.display().to_string();
        if session.json {
            write!(session.out, "{}", json!({ "folder": folder, "hosts": self.hosts }))?;
        } else {
            let mut page = session.page();
            page.line(format_args!("Copy {folder} to each machine, and give every process --tls {folder}."))?;
            page.line("Whoever has that folder is a member of the cluster, so keep it secret.")?;
        }
        Ok(Status::NothingNew)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Nodes")]
pub struct NodeOptions {
    /// Spread the work over the nodes at these addresses
    #[arg(long, value_name = "HOST:PORT,…", value_delimiter = ',')]
    nodes: Vec<String>,
    /// Use mutual TLS, with the certificates that `certs` put in this folder
    #[arg(long, value_name = "FOLDER", requires = "nodes")]
    tls: Option<PathBuf>,
    /// Give a node up once it has been silent for this long. The default is 10s
    #[arg(long, value_name = "DURATION", requires = "nodes", value_parser = parse_duration)]
    patience: Option<Duration>,
}

impl NodeOptions {
    pub fn nodes(&self) -> Option<Nodes> {
        let nodes = self
            .tls
            .iter()
            .fold(Nodes::new(self.nodes.iter().filter(|it| !it.trim().is_empty())).on_notice(notice), Nodes::tls);
        (!self.nodes.is_empty()).then(|| self.patience.into_iter().fold(nodes, Nodes::patience))
    }
}

/// It may quote a peer, whose text must stay text.
fn notice(line: &str) {
    _ = io::stderr().write_all(Page::plain(|page| Ok(page.line(format_args!("note: {line}"))?)).as_bytes());
}
