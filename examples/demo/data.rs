//! The numbers to sum.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::path::Path;

use npyz::NpyFile;

/// The elements of a NumPy array of any shape, or without a file, built-in data.
pub fn load(file: Option<&Path>) -> Result<Vec<f64>, String> {
    let Some(file) = file else {
        return Ok((1..=1_000_000).map(term).collect());
    };
    read(file).map_err(|error| {
        let cause = match error.kind() {
            ErrorKind::UnexpectedEof => "the file is cut short".to_owned(),
            _ => error.to_string(),
        };
        format!(
            "can't read {} as a .npy array of float64: {cause}",
            file.display()
        )
    })
}

fn read(file: &Path) -> io::Result<Vec<f64>> {
    NpyFile::new(BufReader::new(File::open(file)?))?.into_vec()
}

/// Both signs and a range of sizes, by operations that round alike on every machine.
fn term(i: u64) -> f64 {
    let numerator = (i * i % 20_011) as f64 - 10_005.0;
    numerator / (1 + i % 997) as f64
}
