//! One rank's part of a triangle mesh of the unit square, with irregular points and 4 to 8 triangles
//! at a node. Each rank makes its own, in place of reading it from a partitioner's file.
//!
//! The points are those of a square grid, each moved a little. A *place* counts them by rows.

use std::ops::Range;

pub struct Mesh {
    /// The points along a side, of which the first and the last are on the boundary.
    side: usize,
    /// The place of each node, which is an unknown: first this rank's own, and then its ghosts.
    pub places: Vec<usize>,
    /// How many of them are its own.
    pub own: usize,
    /// What all ranks call each node.
    pub ids: Vec<u64>,
    /// This rank's triangles, which no other has, as the places of their corners.
    pub triangles: Vec<[usize; 3]>,
    /// The node at each place from `first` on.
    nodes: Vec<Option<u32>>,
    first: usize,
}

/// For each seed, it is one-to-one.
fn scramble(index: usize, seed: u64) -> u64 {
    let mut bits = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ seed;
    for _ in 0..2 {
        bits = (bits ^ bits >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    }
    bits
}

/// A number in [0, 1) that depends on the arguments alone.
fn noise(index: usize, seed: u64) -> f64 {
    (scramble(index, seed) >> 11) as f64 / (1u64 << 53) as f64
}

/// The seed 0 leaves the order as it is.
fn shuffle<T>(items: &mut [T], seed: u64) {
    for i in (1..items.len()).filter(|_| seed != 0) {
        items.swap(i, (noise(i, seed) * (i + 1) as f64) as usize);
    }
}

fn is_inside(at: usize, side: usize) -> bool {
    (1..side - 1).contains(&(at % side)) && (1..side - 1).contains(&(at / side))
}

impl Mesh {
    /// The part that owns the places in `block`, out of `side`². Each `numbering` gives the same
    /// mesh, with other ids, and with its nodes and its triangles in another order.
    pub fn new(side: usize, block: Range<usize>, numbering: u64) -> Self {
        let near = block.start.saturating_sub(side + 1)..block.end + side + 1;
        let inside = near.clone().filter(|&at| is_inside(at, side));
        let (mut places, ghosts): (Vec<_>, Vec<_>) = inside.partition(|at| block.contains(at));
        shuffle(&mut places, numbering);
        let own = places.len();
        places.extend(ghosts);
        let mut nodes = vec![None; near.len()];
        (places.iter().zip(0..)).for_each(|(at, node)| nodes[at - near.start] = Some(node));
        let id = |&at: &usize| match numbering {
            0 => at as u64,
            _ => scramble(at, numbering),
        };

        let mut triangles = Vec::new();
        for at in block.filter(|at| at % side < side - 1 && at / side < side - 1) {
            let [a, b, c, d] = [at, at + 1, at + side + 1, at + side];
            triangles.extend(match noise(at, 3) < 0.5 {
                true => [[a, b, c], [a, c, d]],
                false => [[a, b, d], [b, c, d]],
            });
        }
        shuffle(&mut triangles, numbering);
        Self {
            side,
            ids: places.iter().map(id).collect(),
            places,
            own,
            triangles,
            nodes,
            first: near.start,
        }
    }

    pub fn point(&self, at: usize) -> [f64; 2] {
        let (side, is_moved) = (self.side, is_inside(at, self.side));
        [(at % side, 1), (at / side, 2)].map(|(i, seed)| {
            let shift = 0.4 * (noise(at, seed) - 0.5);
            (i as f64 + if is_moved { shift } else { 0.0 }) / (side - 1) as f64
        })
    }

    /// The node at a place that this rank owns or borders on, unless that is on the boundary.
    pub fn node(&self, at: usize) -> Option<u32> {
        self.nodes[at - self.first]
    }

    /// A node's place and the eight around it.
    pub fn around(&self, at: usize) -> [usize; 9] {
        std::array::from_fn(|i| at + i / 3 * self.side + i % 3 - self.side - 1)
    }
}
