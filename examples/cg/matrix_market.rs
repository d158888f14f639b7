//! Reading a matrix, and refusing one that the solver can't start on.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, panic};

use sprs::io::{IoError, read_matrix_market_from_bufread};
use sprs::{CsMat, TriMat};

use crate::Result;

const BAD_HEADER: &str =
    r#"the first line is not like "%%MatrixMarket matrix coordinate real symmetric""#;
const TOO_SHORT: &str = "the file ends too early";

pub fn read(file: &Path) -> Result<CsMat<f64>> {
    let bytes = fs::read(file)?;
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    let (header, body) = text.split_at(text.find('\n').unwrap_or(text.len()));
    // An integer is also a valid real, and `sprs` reads only the kind that it is asked for.
    let header = header.to_lowercase().replace("integer", "real");
    let entries = parse(&(header.clone() + body))?;
    if !header.contains("general") {
        check_one_triangle(&entries)?;
    }
    let (rows, columns) = entries.shape();
    if rows != columns {
        return Err(format!("the matrix is {rows} x {columns}, not square").into());
    }
    if !(rows.max(1)..=i32::MAX as usize - 1).contains(&entries.nnz()) {
        let count = entries.nnz();
        return Err(format!("the matrix has {rows} rows and {count} entries; it needs a whole diagonal, and fewer than 2^31 - 1 entries").into());
    }
    let matrix: CsMat<f64> = entries.to_csr();
    if let Some((value, (i, j))) = matrix.iter().find(|(value, _)| !value.is_finite()) {
        return Err(format!("entry ({}, {}) is {value}", i + 1, j + 1).into());
    }
    if let Some(i) = (0..rows).find(|&i| matrix.get(i, i).is_none_or(|&d| d <= 0.0)) {
        return Err(format!(
            "diagonal entry {} is not positive, so the matrix is not positive definite",
            i + 1
        )
        .into());
    }
    if matrix
        .outer_iterator()
        .all(|row| row.data().iter().sum::<f64>() == 0.0)
    {
        return Err("every row sums to zero, so the matrix is singular".into());
    }
    Ok(matrix)
}

/// A symmetric file lists each pair of entries once. `sprs` follows each with its mirror image, so
/// a pair that is listed on both sides of the diagonal would count twice.
fn check_one_triangle(entries: &TriMat<f64>) -> Result<()> {
    let places = entries.triplet_iter().map(|(_, (i, j))| (i + 1, j + 1));
    let mut listed = HashSet::new();
    for (i, j) in places.filter(|(i, j)| i != j).step_by(2) {
        if listed.contains(&(j, i)) {
            return Err(format!("the header says symmetric, but both ({j}, {i}) and ({i}, {j}) are listed; keep one triangle, or write \"general\"").into());
        }
        listed.insert((i, j));
    }
    Ok(())
}

/// One call to `sprs`, which needs shielding from damaged files: it never returns from one that ends
/// among its comments, allocates for any number of entries, and panics on one outside the matrix.
fn parse(text: &str) -> Result<TriMat<f64>> {
    if !text.starts_with("%%") {
        return Err(BAD_HEADER.into());
    }
    let mut data = text
        .lines()
        .filter(|line| !line.starts_with('%') && !line.trim().is_empty());
    let sizes = data.next().ok_or(TOO_SHORT)?;
    let declared = sizes
        .split_whitespace()
        .filter_map(|word| word.parse::<usize>().ok())
        .nth(2);
    if declared > Some(data.count()) {
        return Err(TOO_SHORT.into());
    }

    let text = blank_lines_as_comments(text);
    let mut unread = text.as_bytes();
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let parsed = panic::catch_unwind(panic::AssertUnwindSafe(|| {
        read_matrix_market_from_bufread(&mut unread)
    }));
    panic::set_hook(hook);

    let read = &text[..text.len() - unread.len()];
    let (number, line) = (1..).zip(read.lines()).last().unwrap_or_default();
    let cause = match parsed {
        Ok(Ok(entries)) if unread.trim_ascii().is_empty() => return Ok(entries),
        Ok(Ok(_)) => {
            format!("the file goes on after line {number}, the last entry that it declares")
        }
        Ok(Err(IoError::MismatchedMatrixMarketRead(_, kind))) => {
            format!("the header says {kind}, and only real and integer matrices are read")
        }
        Ok(Err(_)) if number == 1 => BAD_HEADER.into(),
        Ok(Err(_)) => format!("line {number} is not valid Matrix Market: \"{line:.80}\""),
        Err(_) => "an entry lies outside the size that the file declares".into(),
    };
    Err(cause.into())
}

/// The format allows blank lines before the sizes, but `sprs` takes only comments there.
fn blank_lines_as_comments(text: &str) -> String {
    let mut before_sizes = true;
    let lines = text.split_inclusive('\n').map(|line| {
        let blank = line.trim().is_empty();
        before_sizes &= blank || line.starts_with('%');
        if before_sizes && blank { "%\n" } else { line }
    });
    lines.collect()
}
