//! The numbers to sum.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use npyz::NpyFile;

/// The elements of a NumPy array of any shape, or without a file, built-in data.
pub fn load(file: Option<&Path>) -> Result<Vec<f64>, String> {
    let Some(file) = file else {
        return Ok((1..=1_000_000).map(term).collect());
    };
    read(file).map_err(|error| {
        let cause = match error.kind() {
            ErrorKind::UnexpectedEof => "the file is cut short: its header claims more".to_owned(),
            _ => error.to_string(),
        };
        format!(
            "can't read {} as a .npy array of float32 or float64: {cause}",
            file.display()
        )
    })
}

/// Singles become doubles, which changes no value.
fn read(file: &Path) -> io::Result<Vec<f64>> {
    let bytes = fs::read(file)?;
    if has_vast_sizes(&bytes) {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    match NpyFile::new(&bytes[..])?.try_data::<f32>() {
        Ok(singles) => singles.map(|x| x.map(f64::from)).collect(),
        Err(other) => other.into_vec(),
    }
}

/// `npyz` trusts two things: it allocates whatever length the header gives for itself, and it
/// multiplies the shape out with no check for overflow.
fn has_vast_sizes(bytes: &[u8]) -> bool {
    let (len, rest) = match bytes.strip_prefix(b"\x93NUMPY") {
        Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([2 | 3, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return false,
    };
    rest.get(..len as usize).is_none_or(|header| {
        let header = String::from_utf8_lossy(header);
        let numbers = header.split(|c: char| !c.is_ascii_digit());
        let extents = numbers.filter_map(|digits| digits.parse::<f64>().ok());
        extents.map(|n| n.max(1.0)).product::<f64>() >= 2f64.powi(63)
    })
}

/// Both signs and a range of sizes, by operations that round alike on every machine.
fn term(i: u64) -> f64 {
    let numerator = (i * i % 20_011) as f64 - 10_005.0;
    numerator / (1 + i % 997) as f64
}
