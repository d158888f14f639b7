//! A few rows among many groups: only the groups that have rows get totals.

use alloc::vec::Vec;

use super::keys::{Found, Keys};
use crate::memory;
use crate::threads::pieces;

/// With more groups than this for each row, sorting the keys costs less than a total for each.
const GROUPS_A_ROW: usize = 8;

/// The groups that have rows, numbered in order.
pub(super) struct Occupied {
    pub(super) groups: Vec<usize>,
    /// The number of each row's group, or −1 if it is left out.
    pub(super) numbers: Vec<i64>,
}

impl Occupied {
    /// `None` unless the rows are few, and their keys valid.
    pub(super) fn of(keys: &Keys<'_>) -> Option<Self> {
        if keys.len() >= keys.groups / GROUPS_A_ROW {
            return None;
        }
        let (mut pairs, mut buffer) = (Vec::new(), [0; 64]);
        memory::reserve(&mut pairs, keys.len());
        for rows in pieces(0..keys.len(), buffer.len()) {
            let (loaded, found) = keys.load(rows.start, &mut buffer[..rows.len()]);
            if found == Found::Invalid {
                return None;
            }
            let all = loaded.iter().copied().zip(rows);
            pairs.extend(all.filter(|&(key, _)| key < keys.groups as u64));
        }
        pairs.sort_unstable_by_key(|&(key, _)| key);
        let (mut groups, mut numbers) = (Vec::new(), memory::filled(-1, keys.len()));
        for run in pairs.chunk_by(|a, b| a.0 == b.0) {
            run.iter()
                .for_each(|&(_, row)| numbers[row] = groups.len() as i64);
            memory::reserve(&mut groups, 1);
            groups.push(run[0].0 as usize);
        }
        Some(Self { groups, numbers })
    }
}
