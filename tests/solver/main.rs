//! The examples as their users run them, and `mpi-ext` with our accumulators.

mod cg;
mod cg_errors;
mod fem;
mod gram;
mod grids;
#[path = "../../mpi-ext/tests/ranks/launch.rs"]
mod launch;
mod pingpong;

use std::path::{Path, PathBuf};
use std::{env, fs};

/// Runs an example that was built beside this test.
fn example(name: &str, ranks: usize, args: &[&str]) -> launch::Job {
    let test = env::current_exe().unwrap();
    let program = test.ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(
        program.exists(),
        "build the example {name} first, as `make test` does"
    );
    launch::run(ranks, program, args)
}

/// Writes a scratch file, and gives its path.
fn scratch_file(name: &str, contents: &str) -> String {
    let path: PathBuf = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(&path, contents).unwrap();
    path.into_os_string().into_string().unwrap()
}
