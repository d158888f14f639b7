//! `make demo`, on files as users save them.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use crate::launch::run;

const TERMS: [f64; 6] = [1e16, 1.0, 0.5, -1e16, 3.0, 0.25];

fn make_demo(file: Option<&Path>) -> Output {
    let mut make = Command::new("make");
    make.args(["-s", "demo"])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    make.args(file.map(|file| format!("DATA={}", file.display())));
    make.env_remove("DATA")
        .env_remove("MAKEFLAGS")
        .output()
        .unwrap()
}

/// The plain sum and our sum in each of the eight rows, as printed.
fn sums(output: &Output) -> Vec<[String; 2]> {
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8_lossy(&output.stdout);
    let rows = text
        .lines()
        .filter(|line| line.starts_with("threads") || line.starts_with("ranks"));
    let words = |row: &str, column| {
        row.split('|')
            .nth(column)
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let sums: Vec<_> = rows.map(|row| [words(row, 1), words(row, 2)]).collect();
    assert_eq!(sums.len(), 8, "{text}");
    sums
}

fn printed(value: f64) -> String {
    format!("{value:?} {:016x}", value.to_bits())
}

fn npy(dtype: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{dtype}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}");
    [
        b"\x93NUMPY\x01\x00\x76\x00",
        format!("{header:117}\n").as_bytes(),
        data,
    ]
    .concat()
}

fn save(name: &str, bytes: &[u8]) -> PathBuf {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(&file, bytes).unwrap();
    file
}

/// The example, as `make demo` builds it.
fn example() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target/openmpi/debug/examples/demo")
}

#[test]
#[ignore = "runs make and needs Open MPI: make test-openmpi"]
fn the_plain_sum_changes_and_ours_does_not() {
    let sums = sums(&make_demo(None));
    assert!(sums[..3].iter().any(|[plain, _]| *plain != sums[0][0]));
    assert!(sums[3..].iter().any(|[plain, _]| *plain != sums[3][0]));
    assert!(sums.iter().all(|[_, ours]| *ours == sums[0][1]));
}

#[test]
#[ignore = "runs make, and needs Open MPI and REPROBLAS_TEST_DATA: make test-openmpi"]
fn nist_numacc4() {
    let folder = env::var_os("REPROBLAS_TEST_DATA").expect("REPROBLAS_TEST_DATA is not set");
    let sums = sums(&make_demo(Some(
        &Path::new(&folder).join("nist/NumAcc4.npy"),
    )));
    assert!(sums.iter().all(|[_, ours]| *ours == printed(10010000200.2)));
}

#[test]
#[ignore = "runs make and needs Open MPI: make test-openmpi"]
fn a_file_name_stays_text() {
    let bytes = npy(
        "<f8",
        "False",
        "(6,)",
        TERMS.map(f64::to_le_bytes).as_flattened(),
    );
    let file = save("it's \"my\" $HOME $(error no) `false`; #1 é.npy", &bytes);
    assert!(
        sums(&make_demo(Some(&file)))
            .iter()
            .all(|[_, ours]| *ours == printed(4.75))
    );

    let output = make_demo(Some(Path::new("no such $file.npy")));
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success());
    assert_eq!(
        stderr.matches("demo: can't read no such $file.npy").count(),
        1,
        "{stderr}"
    );
}

#[test]
#[ignore = "needs the example, built with Open MPI: make test-openmpi"]
fn any_float_array_is_read() {
    let singles = [16_777_216f32, 1.0, 0.5].map(f32::to_be_bytes);
    let (little, big) = (TERMS.map(f64::to_le_bytes), TERMS.map(f64::to_be_bytes));
    for (name, bytes, sum) in [
        (
            "big-endian",
            npy(">f8", "False", "(6,)", big.as_flattened()),
            4.75,
        ),
        (
            "2-d",
            npy("<f8", "False", "(2, 3)", little.as_flattened()),
            4.75,
        ),
        (
            "fortran",
            npy("<f8", "True", "(2, 3)", little.as_flattened()),
            4.75,
        ),
        (
            "f32",
            npy(">f4", "False", "(3,)", singles.as_flattened()),
            16_777_217.5,
        ),
        ("scalar", npy("<f8", "False", "()", &little[1]), 1.0),
        ("empty", npy("<f8", "False", "(0,)", &[]), 0.0),
    ] {
        let file = save(name, &bytes);
        for (ranks, workers) in [(1, "threads"), (3, "ranks")] {
            let job = run(ranks, example(), &[workers, "3", file.to_str().unwrap()]);
            let ours = job.stdout.split('|').nth(2).unwrap_or_default();
            assert!(
                job.success && ours.split_whitespace().eq(printed(sum).split(' ')),
                "{name}: {job}"
            );
        }
    }
}

#[test]
#[ignore = "needs the example, built with Open MPI: make test-openmpi"]
fn a_bad_file_ends_every_rank_with_one_message() {
    let good = npy("<f8", "False", "(6,)", &[0; 48]);
    for (name, bytes, cause) in [
        (
            "short-f32",
            &npy("<f4", "False", "(7,)", &[0; 24])[..],
            "cut short",
        ),
        (
            "overflow",
            &npy("<f8", "False", "(4294967296, 4294967296)", &[0; 48]),
            "cut short",
        ),
        (
            "long-header",
            b"\x93NUMPY\x02\x00\xff\xff\xff\xff{",
            "cut short",
        ),
        ("int", &npy("<i8", "False", "(6,)", &[0; 48]), "<i8"),
        ("short-data", &good[..good.len() - 1], "cut short"),
        ("short-header", &good[..40], "cut short"),
        ("no-bytes", &[], "magic"),
        (
            "vast",
            &npy("<f8", "False", "(1000000000000000,)", &[0; 48]),
            "cut short",
        ),
        ("text", b"1.0,2.0,3.0\n4.0,5.0,6.0\n", "magic"),
    ] {
        let file = save(name, bytes);
        let job = run(3, example(), &["ranks", "3", file.to_str().unwrap()]);
        let messages: Vec<_> = job
            .stderr
            .lines()
            .filter(|line| line.starts_with("demo: "))
            .collect();
        assert!(!job.success && job.stdout.find('|').is_none(), "{job}");
        assert!(
            matches!(messages[..], [one] if one.contains(name) && one.contains(cause)),
            "{job}"
        );
    }
}
