//! Runs `ballonet` in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub struct Folder(TempDir);

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn succeeds(&self, arguments: &str) -> Output {
        self.run(arguments, 0)
    }

    #[track_caller]
    pub fn fails(&self, arguments: &str) -> Output {
        self.run(arguments, 1)
    }

    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ballonet"));
        let output = command.args(arguments.split(' ')).current_dir(&self.0).env_clear().output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "ballonet {arguments}: {stderr}");
        Output { stdout, stderr }
    }
}

impl Output {
    #[track_caller]
    pub fn assert_complains(&self, parts: &[&str]) {
        let has_all = |line: &str| parts.iter().all(|part| line.contains(part));
        assert!(self.stderr.lines().any(has_all), "no line has {parts:?}: {}", self.stderr);
    }

    #[track_caller]
    pub fn assert_prints(&self, parts: &[&str]) {
        parts.iter().for_each(|part| assert!(self.stdout.contains(part), "no {part:?} in: {}", self.stdout));
    }

    /// Whether `replay` made any call.
    pub fn has_calls(&self) -> bool {
        self.stdout.contains("\"set\"")
    }
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
