//! The places of each node's terms, laid out for the lanes.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use crate::exact::quick::gathered::Row;
use crate::exact::quick::lanes::LANES;

/// A node with more terms than this has a list of its own. Few such have equally many.
const LONGEST: usize = 256;

/// Nodes with equally many terms form groups, one node for each lane. They join in their own order,
/// so those of a group are close in memory. The last group of each length repeats its first node.
#[derive(Clone)]
pub(crate) struct Lists {
    /// The nodes of each group.
    pub(super) groups: Vec<Row>,
    /// Where each group's rows start among the places, and where the last one's end.
    pub(super) starts: Vec<usize>,
    pub(super) places: Vec<Row>,
    /// The nodes that are in no group, and their parts of `long_places`.
    pub(super) long: Vec<(u32, Range<usize>)>,
    pub(super) long_places: Vec<u32>,
    /// Every node is below this.
    pub(super) nodes: usize,
    /// Every place is below this.
    pub(super) reach: usize,
}

impl Lists {
    /// The lists of the nodes that are `wanted`. `pairs` gives a node and a place for each term,
    /// and `counts` how many each node has.
    pub(crate) fn new(
        counts: &[u32],
        wanted: impl Fn(usize) -> bool,
        pairs: impl Iterator<Item = (usize, u32)>,
    ) -> Self {
        let (mut groups, mut starts, mut long) = (Vec::<Row>::new(), vec![0], Vec::new());
        // For each length, its last group and how many lanes of that are taken.
        let mut open = [(0, LANES); LONGEST + 1];
        // For each node, where its next place goes.
        let (mut next, mut long_len) = (vec![0; counts.len()], 0);
        for node in (0..counts.len()).filter(|&node| wanted(node)) {
            let count = counts[node] as usize;
            let Some((group, taken)) = open.get_mut(count) else {
                long.push((node as u32, long_len..long_len + count));
                next[node] = long_len;
                long_len += count;
                continue;
            };
            if *taken == LANES {
                (*group, *taken) = (groups.len(), 0);
                groups.push([node as u32; LANES]);
                starts.push(starts[*group] + count);
            }
            groups[*group][*taken] = node as u32;
            next[node] = starts[*group] * LANES + *taken;
            *taken += 1;
        }

        let mut places = vec![[0; LANES]; starts[groups.len()]];
        let (mut long_places, mut reach) = (vec![0; long_len], 0);
        for (node, place) in pairs.filter(|&(node, _)| wanted(node)) {
            let (list, step) = match counts[node] as usize {
                ..=LONGEST => (places.as_flattened_mut(), LANES),
                _ => (&mut long_places[..], 1),
            };
            list[next[node]] = place;
            next[node] += step;
            reach = reach.max(place as usize + 1);
        }
        for (group, taken) in open.into_iter().filter(|&(_, taken)| taken < LANES) {
            for row in &mut places[starts[group]..starts[group + 1]] {
                let first = row[0];
                row[taken..].fill(first);
            }
        }
        Self {
            groups,
            starts,
            places,
            long,
            long_places,
            nodes: counts.len(),
            reach,
        }
    }
}
