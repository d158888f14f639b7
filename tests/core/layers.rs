//! Imports go one way, in the order that `docs/architecture.md` gives.

use std::fs;
use std::path::{Path, PathBuf};

/// The first column of the table that follows `heading`.
fn layers(heading: &str) -> Vec<String> {
    let page = include_str!("../../docs/architecture.md");
    let rows = page.split_once(heading).unwrap().1.lines().skip(2);
    let cells = rows.map_while(|row| row.strip_prefix('|')?.split('|').next());
    let names = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    names.map(String::from).collect()
}

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries
            .flat_map(|entry| files(entry.unwrap().path()))
            .collect(),
        Err(_) if path.is_file() => vec![path],
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// Checks that no code in a layer of `folder` names a later one, whose paths begin with `prefix`.
fn go_one_way(folder: &str, prefix: &str, layers: &[String]) {
    assert!(layers.len() > 5, "{layers:?}");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    for (i, layer) in layers.iter().enumerate() {
        for file in files(folder.join(layer)) {
            let is_top =
                file.parent() == Some(&folder) || file == folder.join(layer).join("mod.rs");
            let prefixes = [prefix, if is_top { "super::" } else { prefix }];
            let text = fs::read_to_string(&file).unwrap();
            for line in text
                .lines()
                .filter(|line| !line.trim_start().starts_with("//"))
            {
                for path in layers[i + 1..]
                    .iter()
                    .flat_map(|later| prefixes.map(|prefix| format!("{prefix}{later}")))
                {
                    assert!(!line.contains(&path), "{}: {line}", file.display());
                }
            }
        }
    }
}

#[test]
fn in_the_crate_and_in_the_exact_family() {
    go_one_way("src", "crate::", &layers("| Layer | Job |"));
    go_one_way(
        "src/exact",
        "crate::exact::",
        &layers("| Layer of `src/exact/` | Job |"),
    );
}
