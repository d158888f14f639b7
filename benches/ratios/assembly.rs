//! Assembly on a cube of hexahedra, against the plain loop that adds each term to its node.

use reproblas::exact::Assembly;

use crate::data::uniform;
use crate::harness::{Bench, timed};

/// The elements along an edge.
const EDGE: usize = 30;

/// The force at a corner of the element that is so far from the origin.
type Force = fn(distance: usize, sign: f64, draw: f64) -> f64;

const DATA: [(&str, Force); 3] = [
    ("like sizes", |_, _, draw| draw),
    // Ahead of a shock the forces fall by 30 binades from one element to the next, down to zeros.
    ("a blast", |distance, sign, draw| match distance {
        ..20 => 1e6 * draw,
        20..45 => {
            (1.5 + draw * f64::from(distance % 3 == 0) / 2.0) * sign
                / 1.1e9f64.powi(distance as i32 - 20)
        }
        _ => 0.0,
    }),
    ("900 binades", |_, _, draw| {
        draw * (450.0 * (1e6 * draw).fract()).exp2()
    }),
];

pub fn run(bench: &mut Bench) {
    bench.table("Assembly", "a term", &["plain"]);
    if !bench.wants_any("assembly") {
        return;
    }
    let (side, mut draw) = (EDGE + 1, uniform(1));
    let (nodes, corners) = (side.pow(3), 8 * EDGE.pow(3));
    let element = |corner: usize| [1, EDGE, EDGE * EDGE].map(|step| corner / 8 / step % EDGE);
    let targets = Vec::from_iter((0..corners).map(|corner| {
        let along =
            |axis: usize| (element(corner)[axis] + (corner >> axis & 1)) * side.pow(axis as u32);
        (0..3).map(along).sum::<usize>() as u32
    }));
    let plain = |terms: &[f64], sums: &mut [f64]| {
        sums.fill(0.0);
        let sums = sums.as_chunks_mut::<3>().0;
        for (&node, term) in targets.iter().zip(terms.as_chunks::<3>().0) {
            let sum = &mut sums[node as usize];
            *sum = std::array::from_fn(|i| sum[i] + term[i]);
        }
    };
    let assembly = Assembly::new(nodes, &targets).unwrap();
    let (mut ours, mut theirs) = (vec![0.0; 3 * nodes], vec![0.0; 3 * nodes]);
    for (name, force) in DATA {
        let terms = Vec::from_iter((0..3 * corners).map(|i| {
            // Elements push their opposite corners apart, so a node's terms cancel in pairs.
            let sign = if ((i / 3) >> (i % 3)) & 1 == 0 {
                -1.0
            } else {
                1.0
            };
            force(element(i / 3).iter().sum(), sign, draw())
        }));
        bench.row(
            &format!("assembly of 8 terms a node, 3 components, {name}"),
            terms.len(),
            timed(|| assembly.sum(3, &terms, &mut ours)),
            [Some(timed(|| plain(&terms, &mut theirs)))],
        );
    }
    let terms = vec![1.0; 3 * corners];
    bench.row(
        "assembly's plan, for the same",
        terms.len(),
        timed(|| Assembly::new(nodes, &targets)),
        [Some(timed(|| plain(&terms, &mut theirs)))],
    );
}
