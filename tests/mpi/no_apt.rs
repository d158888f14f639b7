//! `make test` and `make demo` where nothing can be installed, among stand-ins for the tools.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A copy of the make files and scripts. Its `cargo` prints what it was asked to do.
struct Checkout(PathBuf);

impl Checkout {
    fn new(name: &str) -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let _ = fs::remove_dir_all(&root);
        fs::create_dir_all(&root).unwrap();
        let mut copy = Command::new("cp");
        copy.args(["-R", "Cargo.toml", "Makefile", "make", "scripts"])
            .arg(&root);
        assert!(
            copy.current_dir(env!("CARGO_MANIFEST_DIR"))
                .status()
                .unwrap()
                .success()
        );
        let this = Self(root);
        this.program("scripts/need-packages", "exit 1");
        this.program("bin/cargo", "echo \"cargo $* [$RUSTFLAGS] [$MPIRUN]\"");
        fs::write(
            this.0.join("make/python.mk"),
            "test-python:\n\t@echo pytest\n",
        )
        .unwrap();
        this
    }

    fn program(&self, name: &str, body: &str) {
        let file = self.0.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn install_mpi(&self) {
        self.program("mpi/mpicc", "echo cc -I/own/include -L/own/lib -lmpi");
        self.program("mpi/mpirun", "shift 2; exec \"$@\"");
    }

    /// Whether it succeeded, and its standard output.
    fn make(&self, target: &str) -> (bool, String) {
        let mut make = Command::new("make");
        make.args(["-s", target]).current_dir(&self.0).env_clear();
        make.env(
            "PATH",
            format!(
                "{}/bin:{}",
                self.0.display(),
                std::env::var("PATH").unwrap()
            ),
        );
        let output = make
            .env("MPICC", self.0.join("mpi/mpicc"))
            .output()
            .unwrap();
        (
            output.status.success(),
            String::from_utf8(output.stdout).unwrap(),
        )
    }
}

#[test]
fn make_test_uses_the_mpi_that_is_there_and_says_what_it_skips() {
    let checkout = Checkout::new("no-apt-test");
    let (success, text) = checkout.make("test");
    assert!(success && text.contains("cargo test [] []"), "{text}");
    assert!(
        text.contains("Not run: everything that needs MPI"),
        "{text}"
    );
    assert!(text.contains("pytest\nNot run: the drop-in BLAS"), "{text}");

    checkout.install_mpi();
    let (success, text) = checkout.make("test");
    let tests = text
        .lines()
        .find(|line| line.starts_with("cargo test --features="));
    let setting = format!("-rpath,/own/lib] [{}/mpi/mpirun]", checkout.0.display());
    assert!(
        success && tests.is_some_and(|line| line.ends_with(&setting)),
        "{text}"
    );
    assert!(text.contains("Not run: a second MPI"), "{text}");

    checkout.program("bin/cargo", "[ \"$1\" != test ]");
    assert!(!checkout.make("test").0, "a failure must show");
}

#[test]
fn make_test_fails_if_a_target_of_either_list_does() {
    let checkout = Checkout::new("side-by-side");
    checkout.program("scripts/need-packages", "exit 0");
    let parts = ["openmpi", "mpich", "capi", "python", "blas", "run"];
    for failing in ["none"].into_iter().chain(parts) {
        fs::remove_dir_all(checkout.0.join("make")).unwrap();
        let rule = format!("test-%:\n\t@echo ran $* && [ $* != {failing} ]");
        checkout.program("make/parts.mk", &rule);
        let (success, text) = checkout.make("test");
        assert_eq!(success, failing == "none", "{text}");
        for part in parts.iter().filter(|&&part| success || part == failing) {
            assert!(text.contains(&format!("ran {part}\n")), "{text}");
        }
    }
}

#[test]
fn make_demo_uses_the_mpi_that_is_there_and_its_rows_must_agree() {
    let checkout = Checkout::new("no-apt-demo");
    // This cargo builds a demo by copying one.
    checkout.program(
        "bin/cargo",
        "to=${CARGO_TARGET_DIR:-target}/debug/examples; mkdir -p \"$to\"; cp demo \"$to\"",
    );
    for ranks in [0, 5] {
        for (dot, agree) in [("7", true), ("$2", false)] {
            checkout.program("demo", &format!("echo \"$1 $2 | $2 | 5 | {dot}\""));
            let (success, text) = checkout.make("demo");
            let rows = |workers| text.lines().filter(|row| row.starts_with(workers)).count();
            assert_eq!(
                (success, rows("threads"), rows("ranks")),
                (agree, 3, ranks),
                "{text}"
            );
            assert_eq!(text.contains("The rank rows were left out"), ranks == 0);
        }
        checkout.install_mpi();
    }
}
