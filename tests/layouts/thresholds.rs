//! The sizes at which the code changes its plan.
//!
//! They are read from the source, so that a constant that is added or tuned is tested at once.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use crate::support::Random;

/// The sizes of an element, for the constants that count bytes.
const ELEMENT_BYTES: [usize; 3] = [4, 8, 16];

/// Their constants size the messages between ranks, and spare memory.
const SKIPPED: [&str; 3] = ["dist", "protocol", "memory.rs"];

/// So does the first of these. The second takes too long in every layout, and has its own test.
const SKIPPED_CONSTANTS: [&str; 2] = [" THREAD_BYTES:", " UNCACHED_BYTES:"];

static ALL: LazyLock<BTreeSet<usize>> = LazyLock::new(|| {
    let mut all = BTreeSet::new();
    collect(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &mut all);
    all
});

fn collect(path: &Path, all: &mut BTreeSet<usize>) {
    if SKIPPED.iter().any(|name| path.ends_with(name)) {
        return;
    }
    if path.is_file() {
        let text = fs::read_to_string(path).unwrap();
        let is_skipped = |line: &str| SKIPPED_CONSTANTS.iter().any(|name| line.contains(name));
        let lines = text.lines().filter(|line| !is_skipped(line));
        all.extend(lines.flat_map(lengths_in));
    } else {
        for entry in fs::read_dir(path).unwrap() {
            collect(&entry.unwrap().path(), all);
        }
    }
}

/// The lengths that a line defines. A constant that is made from others adds none.
fn lengths_in(line: &str) -> Vec<usize> {
    let definition = line
        .split_once("const ")
        .and_then(|(_, rest)| rest.split_once(" = "));
    let Some((name, values)) = definition.filter(|(name, _)| name.contains("usize")) else {
        return Vec::new();
    };
    let number = |text: &str| text.trim().replace('_', "").parse::<usize>().ok();
    let values = values.split(['[', ',', ']', ';']).filter_map(|value| {
        let (base, shift) = value.split_once("<<").unwrap_or((value, "0"));
        Some(number(base)? << number(shift)?)
    });
    match name.contains("BYTES") {
        true => values
            .flat_map(|bytes| ELEMENT_BYTES.map(|size| bytes / size))
            .collect(),
        false => values.collect(),
    }
}

/// The thresholds from 1 to `longest`, in order.
pub fn up_to(longest: usize) -> Vec<usize> {
    ALL.range(1..=longest).copied().collect()
}

/// The threshold, one more, and a length that leaves some other short rest.
pub fn around(threshold: usize, random: &mut Random) -> [usize; 3] {
    [0, 1, 2 + random.below(threshold.min(300))].map(|more| threshold + more)
}

/// A length at or just past one of the thresholds up to `longest`.
pub fn any(longest: usize, random: &mut Random) -> usize {
    random.pick(&up_to(longest.max(1))) + random.below(2)
}

#[test]
fn the_constants_are_read() {
    assert_eq!(
        lengths_in("pub(crate) const TILE: [usize; 2] = [32, 1 << 11];"),
        [32, 2048]
    );
    assert_eq!(lengths_in("const A_BYTES: usize = 1_024;"), [256, 128, 64]);
    assert!(lengths_in("const FAR: usize = 2 * PAGE;").is_empty());
    assert!(ALL.len() >= 20, "only {ALL:?} were found");
    assert!(ALL.last() <= Some(&crate::reductions::LONGEST), "{ALL:?}");
}
