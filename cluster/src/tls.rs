//! The certificates of a cluster.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Trouble;
use crate::address::wire_is_built;

/// The authority's certificate, the members' certificate, and their key.
const FILES: [&str; 3] = ["authority.pem", "member.pem", "member.key"];

/// A folder with the certificates by which the members of one cluster know each other.
#[derive(Clone, Debug)]
pub struct Tls(pub(crate) [PathBuf; 3]);

impl Tls {
    /// The certificates in a folder.
    pub fn open(folder: &Path) -> Result<Self, Trouble> {
        let paths = FILES.map(|file| folder.join(file));
        for path in &paths {
            let text = fs::read_to_string(path).map_err(|error| error.to_string());
            text.and_then(|text| text.contains("-----BEGIN ").then_some(()).ok_or("it is not PEM".into())).map_err(
                |why| {
                    let help = "copy the whole folder that `defeater certs` made";
                    Trouble::new(format_args!("cannot read {}: {why}", path.display()), help)
                },
            )?;
        }
        Ok(Self(paths))
    }

    /// Makes the certificates of a new cluster whose nodes are on these hosts, or on loopback.
    pub fn create(folder: &Path, hosts: &[String]) -> Result<Self, Trouble> {
        wire_is_built()?;
        let paths = FILES.map(|file| folder.join(file));
        if paths.iter().any(|path| path.exists()) {
            return Err(Trouble::new(
                format_args!("{} already holds certificates", folder.display()),
                "name a new folder; new certificates make a new cluster",
            ));
        }
        let unchecked = Self(paths);
        let mut names = vec!["127.0.0.1".to_owned(), "::1".into()];
        for host in hosts {
            crate::Address::new(&format!("{host}:0"), Some(&unchecked)).map_err(|_| {
                Trouble::new(format_args!("`{host}` is not a host"), "write a name or an IP address, with no port")
            })?;
            names.push(host.trim().trim_matches(['[', ']']).into());
        }
        let texts = crate::wire::issue_certificates(names).map_err(|why| Trouble::new(why, "check the hosts"))?;
        write_privately(folder, texts).map(|()| unchecked).map_err(|error| {
            let help = "check the folder, its permissions and the space left";
            Trouble::new(format_args!("cannot write in {}: {error}", folder.display()), help)
        })
    }
}

/// No file gets its name until all are written, so that a full disk leaves no half of a cluster.
fn write_privately(folder: &Path, texts: [String; 3]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut drafts = Vec::new();
    for text in texts {
        // Only its owner can read a temporary file.
        let draft = drafts.push_mut(tempfile::NamedTempFile::new_in(folder)?);
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
    }
    for (draft, name) in drafts.into_iter().zip(FILES) {
        draft.persist_noclobber(folder.join(name))?;
    }
    Ok(())
}
