//! Runs `Jade.java`, if `JADE_JAR` says where JADE is.

use std::ffi::OsString;
use std::process::Command;

use tempfile::TempDir;

pub struct Jade {
    /// It holds the classes, and the files that JADE leaves behind.
    folder: TempDir,
    class_path: Option<OsString>,
}

impl Jade {
    pub fn compile() -> Self {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let Some(jar) = std::env::var_os("JADE_JAR") else {
            println!("JADE is skipped: set JADE_JAR to its jar");
            return Self { folder, class_path: None };
        };
        let jar = std::fs::canonicalize(jar).expect("JADE_JAR names a file");
        let javac = Command::new("javac")
            .arg("-cp")
            .arg(&jar)
            .arg("-d")
            .arg(folder.path())
            .arg("benches/speed/Jade.java")
            .status();
        assert!(javac.expect("javac is installed").success());
        Self { class_path: std::env::join_paths([&jar, folder.path()]).ok(), folder }
    }

    pub fn is_installed(&self) -> bool {
        self.class_path.is_some()
    }

    /// The figures that it prints for a workload; none if it is skipped.
    pub fn figures(&self, work: &str, agents: i64, size: i64) -> Vec<f64> {
        let Some(class_path) = &self.class_path else { return Vec::new() };
        let mut java = Command::new("java");
        java.current_dir(&self.folder).arg("-cp").arg(class_path).args([
            "Jade",
            work,
            &agents.to_string(),
            &size.to_string(),
        ]);
        let output = java.output().expect("java is installed");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout)
            .split_whitespace()
            .map(|figure| figure.parse().expect("it is a number"))
            .collect()
    }
}

/// Our rates, each with its ratio to JADE's if that was measured.
pub fn beside(ours: &[(&str, f64)], theirs: &[f64]) -> String {
    let ratio = |rate: f64| theirs.first().map(|theirs| format!(" ({:.1}x)", rate / theirs)).unwrap_or_default();
    let ours = ours.iter().map(|&(how, rate)| format!("{how} {rate:.0}{}", ratio(rate)));
    theirs.first().map(|rate| format!("JADE {rate:.0}")).into_iter().chain(ours).collect::<Vec<_>>().join(", ")
}
