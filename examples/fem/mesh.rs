//! A triangle mesh of the unit square, with irregular points and 4 to 8 triangles at a node.
//!
//! Every rank makes all of it, in place of reading and partitioning a file.

pub struct Mesh {
    /// The nodes below this number are inside the square, and those from it on its boundary.
    pub unknowns: usize,
    pub points: Vec<[f64; 2]>,
    pub triangles: Vec<[usize; 3]>,
    /// For each unknown, itself and the unknowns that share a triangle with it, in rising order.
    pub neighbours: Vec<Vec<usize>>,
}

/// A number in [0, 1) that depends on the arguments alone.
fn noise(index: usize, seed: u64) -> f64 {
    let mut bits = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ seed;
    for _ in 0..2 {
        bits = (bits ^ bits >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    }
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

/// The seed 0 leaves the order as it is.
fn shuffle<T>(items: &mut [T], seed: u64) {
    for i in (1..items.len()).filter(|_| seed != 0) {
        items.swap(i, (noise(i, seed) * (i + 1) as f64) as usize);
    }
}

impl Mesh {
    /// The mesh with `size`² unknowns. Each `numbering` gives the same one, with its nodes and
    /// its triangles in another order.
    pub fn new(size: usize, numbering: u64) -> Self {
        let (side, unknowns) = (size + 2, size * size);
        let is_inside = |at: &usize| {
            [at % side, at / side]
                .iter()
                .all(|i| (1..=size).contains(i))
        };
        let (mut places, boundary): (Vec<_>, Vec<_>) = (0..side * side).partition(is_inside);
        shuffle(&mut places, numbering);
        places.extend(boundary);

        let point = |at: &usize| {
            let coordinate = |i: usize, seed| {
                let shift = if is_inside(at) {
                    0.4 * (noise(*at, seed) - 0.5)
                } else {
                    0.0
                };
                (i as f64 + shift) / (side - 1) as f64
            };
            [coordinate(at % side, 1), coordinate(at / side, 2)]
        };
        let mut nodes = vec![0; places.len()];
        places
            .iter()
            .enumerate()
            .for_each(|(node, &at)| nodes[at] = node);

        let mut triangles = Vec::new();
        for at in (0..side * (side - 1)).filter(|at| at % side < side - 1) {
            let [a, b, c, d] = [at, at + 1, at + side + 1, at + side].map(|at| nodes[at]);
            triangles.extend(match noise(at, 3) < 0.5 {
                true => [[a, b, c], [a, c, d]],
                false => [[a, b, d], [b, c, d]],
            });
        }
        shuffle(&mut triangles, numbering);

        let mut neighbours = vec![Vec::new(); unknowns];
        for triangle in &triangles {
            let inside = triangle.iter().filter(|&&node| node < unknowns);
            inside
                .clone()
                .for_each(|&node| neighbours[node].extend(inside.clone()));
        }
        for nodes in &mut neighbours {
            nodes.sort_unstable();
            nodes.dedup();
        }
        let points = places.iter().map(point).collect();
        Self {
            unknowns,
            points,
            triangles,
            neighbours,
        }
    }
}
