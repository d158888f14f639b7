//! Our time as a ratio to that of C ReproBLAS, OpenBLAS and plain loops. Below 1 is faster.
//!
//! `cargo bench --bench ratios -- 'dot f64' 'n=16$'` runs only the rows with such labels.

#![allow(unsafe_code, reason = "the peers are C libraries")]

mod accumulators;
mod arrays;
mod assembly;
mod cliffs;
mod data;
mod exact;
mod groups;
mod harness;
mod level1;
mod matrix;
mod peers;
mod pieces;
mod plain;
mod products;

fn main() {
    let filters = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench");
    let mut bench = harness::Bench::new(filters.collect());
    let peers = peers::Peers::load();
    println!(
        "Instruction set: {}. Ratios are our time ÷ theirs.",
        reproblas::simd_level()
    );

    level1::run(&mut bench, &peers);
    cliffs::run(&mut bench, &peers);
    accumulators::run(&mut bench, &peers);
    matrix::run(&mut bench, &peers);
    exact::run(&mut bench);
    arrays::run(&mut bench);
    assembly::run(&mut bench);
    pieces::run(&mut bench);
    groups::run(&mut bench);
    products::run(&mut bench, &peers);
    level1::instruction_sets(&mut bench, &peers);
}
