//! The command line.

use std::path::PathBuf;

use crate::Result;

pub const USAGE: &str = "\
usage: cg [FILE.mtx] [OPTIONS]

Solves a 2-D Poisson problem, or A x = A 1 for the symmetric positive definite
matrix in a Matrix Market file.

  --plain             use plain dot products and MPI_SUM
  --size N            the Poisson problem has N x N unknowns [64]
  --tolerance T       stop when the residual has fallen by this factor [1e-10]
  --max-iterations N  give up after this many iterations [100000]";

/// The largest side whose square MPI can count.
const MAX_SIZE: usize = (i32::MAX as usize).isqrt();

pub struct Options {
    pub file: Option<PathBuf>,
    pub plain: bool,
    pub size: usize,
    pub tolerance: f64,
    pub max_iterations: usize,
}

impl Options {
    /// `None` if the user asked for help.
    pub fn from_env() -> Result<Option<Self>> {
        let mut args = pico_args::Arguments::from_env();
        if args.contains(["-h", "--help"]) {
            return Ok(None);
        }
        let plain = args.contains("--plain");
        let size = args.opt_value_from_str("--size")?;
        let tolerance = args.opt_value_from_str("--tolerance")?.unwrap_or(1e-10);
        let max_iterations = args
            .opt_value_from_str("--max-iterations")?
            .unwrap_or(100_000);
        let mut rest = args.finish().into_iter().peekable();
        let file = rest
            .next_if(|arg| !arg.as_encoded_bytes().starts_with(b"-"))
            .map(PathBuf::from);

        if let Some(unknown) = rest.next() {
            return Err(format!("unexpected argument {unknown:?}; see --help").into());
        }
        if file.is_some() && size.is_some() {
            return Err("--size is for the Poisson problem, not for a file".into());
        }
        let size = size.unwrap_or(64);
        if !(1..=MAX_SIZE).contains(&size) {
            return Err(format!("--size must be from 1 to {MAX_SIZE}").into());
        }
        if !(tolerance > 0.0 && tolerance < 1.0) {
            return Err("--tolerance must be between 0 and 1".into());
        }
        Ok(Some(Self {
            file,
            plain,
            size,
            tolerance,
            max_iterations,
        }))
    }
}
