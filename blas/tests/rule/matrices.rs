//! Levels 2 and 3 against the reference: every word of every array, in random layouts.

use crate::support::problems::{ALL_DATA, Data, LEVEL_2, LEVEL_3, Maker, Problem, dimensions};
use crate::support::reference::{TYPES, Type};
use crate::support::{Random, each_level, on_threads, rounds};

fn check(problem: &Problem, random: &mut Random, threads: &[usize]) {
    each_level(|level| {
        // Both levels without an FMA run the same slow code, so each takes one of the counts.
        let one = [random.pick(threads)];
        for &threads in if ["scalar", "sse2"].contains(&level) {
            &one
        } else {
            threads
        } {
            let context = format!("at {level} on {threads} threads");
            problem.check_inside(random, &context, |call| on_threads(threads, call));
        }
    });
}

fn check_all_sizes(routines: &[&str], count: usize) {
    let mut random = Random(count as u64);
    for round in 0..count {
        for (routine, ty) in routines
            .iter()
            .flat_map(|routine| TYPES.map(|ty| (routine, ty)))
        {
            let dimensions = dimensions(&mut random);
            let mut maker = Maker::new(&mut random, ty, ALL_DATA[round % 4]);
            maker.may_be_idle = true;
            check(&maker.problem(routine, dimensions), &mut random, &[2]);
        }
    }
}

#[test]
fn level_2_has_the_references_bits() {
    check_all_sizes(&LEVEL_2, rounds(60));
}

#[test]
fn level_3_has_the_references_bits() {
    check_all_sizes(&LEVEL_3, rounds(60));
}

/// Each routine, with dimension `which` just below, at and just above the `edge`.
fn check_edge(
    ty: Type,
    routines: &[&str],
    mut dimensions: [usize; 3],
    which: usize,
    edge: usize,
    threads: &[usize],
) {
    let mut random = Random((edge * dimensions.iter().sum::<usize>()) as u64 + u64::from(ty.0));
    for _ in 0..rounds(1) {
        for (routine, size) in routines
            .iter()
            .flat_map(|routine| (edge - 1..=edge + 1).map(move |size| (routine, size)))
        {
            dimensions[which] = size;
            let problem = Maker::new(&mut random, ty, Data::Uniform).problem(routine, dimensions);
            check(&problem, &mut random, threads);
        }
    }
}

/// The elements in so many KiB.
fn elements(ty: Type, kib: usize) -> usize {
    (kib << 10) / (ty.word_size() * ty.parts())
}

/// The multiply-adds that cost as much as 2^`power` of doubles.
fn work(ty: Type, power: u32) -> usize {
    (8 << power) / (ty.word_size() * ty.parts() * ty.parts())
}

#[test]
fn large_vectors_cross_the_buffers_of_level_2() {
    for ty in TYPES {
        let sums = elements(ty, 16) / ty.parts();
        check_edge(ty, &["gemv", "gemv", "gbmv"], [0, 9, 5], 0, sums, &[1]);
        check_edge(ty, &["geru", "gerc"], [0, 3, 0], 0, elements(ty, 8), &[1]);
    }
    // These types have the fewest elements in a buffer.
    check_edge(
        Type('z'),
        &["trmv", "tbmv", "tpmv", "her2", "hpr"],
        [0, 0, 30],
        1,
        512,
        &[1],
    );
    check_edge(
        Type('z'),
        &["trsv", "tbsv", "tpsv"],
        [0, 0, 30],
        1,
        1040,
        &[1],
    );
    check_edge(Type('z'), &["tbsv"], [0, 0, 300], 1, 1024, &[1]);
    check_edge(Type('d'), &["tbmv", "hbmv"], [0, 0, 300], 1, 1024, &[1]);
}

#[test]
fn large_matrices_share_level_2_among_threads() {
    for ty in TYPES {
        let least = elements(ty, 512);
        check_edge(
            ty,
            &["gemv", "gerc"],
            [0, 256, 0],
            0,
            least / 256,
            &[1, 2, 3],
        );
        check_edge(
            ty,
            &["hemv", "her2"],
            [0; 3],
            1,
            (least * if ty.0 == 'z' { 2 } else { 1 }).isqrt(),
            &[2],
        );
        check_edge(
            ty,
            &["hemv", "hpmv"],
            [0; 3],
            1,
            (2 * least).isqrt(),
            &[2, 3],
        );
    }
    check_edge(
        Type('d'),
        &["gemv", "gbmv", "hemv", "hpmv", "hbmv", "hpr2"],
        [700, 0, 767],
        1,
        768,
        &[2, 3, 7],
    );
}

#[test]
fn large_symmetric_matrices_are_streamed() {
    // The first is the last order below 16 MiB.
    let mut random = Random(3);
    for (routine, n) in [
        ("hemv", 1448),
        ("hemv", 1449),
        ("hemv", 1450),
        ("hemv", 1451),
        ("hpmv", 1449),
    ] {
        let problem = Maker::new(&mut random, Type('z'), Data::Uniform).problem(routine, [0, n, 0]);
        check(&problem, &mut random, &[1, 3]);
    }
}

#[test]
fn large_products_cross_the_thresholds_for_scratch_and_threads() {
    for (ty, power) in TYPES.into_iter().flat_map(|ty| [(ty, 17), (ty, 20)]) {
        let work = work(ty, power);
        check_edge(
            ty,
            &["gemm", "symm"],
            [0, 64, 64],
            0,
            work / 64 / 64,
            &[1, 2],
        );
        check_edge(
            ty,
            &["gemmtr", "herk"],
            [0, 64, 0],
            2,
            2 * work / 64 / 64,
            &[1, 2],
        );
        check_edge(
            ty,
            &["trmm", "trsm"],
            [0, 64, 0],
            0,
            2 * work / 64 / 64,
            &[1, 2],
        );
    }
    for ty in TYPES {
        // What is read in place, and what is packed.
        check_edge(
            ty,
            &["gemm"; 3],
            [32, 32, 0],
            2,
            elements(ty, 16) / 32,
            &[1],
        );
    }
}

#[test]
fn large_products_cross_the_packed_runs() {
    for ty in TYPES {
        // The rows of a packed A, and the columns of a packed B.
        check_edge(ty, &["gemm"], [0, 9, 260], 0, elements(ty, 192) / 256, &[1]);
        check_edge(
            ty,
            &["gemm", "gemm"],
            [3, 0, 257],
            1,
            elements(ty, 2048) / 256,
            &[1],
        );
    }
    // The rows of a triangular product's results.
    check_edge(
        Type('z'),
        &["trmm", "trsm"],
        [0, 65, 0],
        0,
        elements(Type('z'), 1536) / 65 / 12 * 12,
        &[1],
    );
}

#[test]
fn large_products_are_the_same_on_any_threads() {
    let mut random = Random(7);
    for _ in 0..rounds(1) {
        for (routine, ty) in LEVEL_3
            .iter()
            .flat_map(|routine| TYPES.map(|ty| (routine, ty)))
        {
            let dimensions = match &routine[..4] {
                "symm" | "hemm" | "trmm" | "trsm" => [50 / ty.parts(), 515 + random.below(30), 0],
                _ => [110, 150 / ty.parts() + random.below(30), 270],
            };
            let data = random.pick(&[Data::Uniform, Data::Uniform, Data::Exceptional]);
            check(
                &Maker::new(&mut random, ty, data).problem(routine, dimensions),
                &mut random,
                &[1, 2, 3, 6],
            );
        }
    }
}

/// Runs `work` with subnormals flushed, and rounding toward zero. On x86-64 every exception traps.
fn in_odd_float_mode(work: &dyn Fn()) {
    use std::arch::asm;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: only the library does arithmetic before the mode is put back.
    unsafe {
        let (odd, mut after) = (0xe040_u32, 0_u32);
        asm!("ldmxcsr [{}]", in(reg) &odd);
        work();
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut after, in(reg) &0x1f80_u32);
        assert_eq!(after & !0x3f, odd);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        let (odd, after): (u64, u64);
        odd = 0x1c0_0000;
        asm!("msr fpcr, {}", in(reg) odd);
        work();
        asm!("mrs {}, fpcr", "msr fpcr, xzr", out(reg) after);
        assert_eq!(after, odd);
    }
}

#[test]
fn the_floating_point_mode_changes_nothing() {
    let mut random = Random(1);
    for (routine, ty) in LEVEL_2
        .iter()
        .chain(&LEVEL_3)
        .flat_map(|routine| TYPES.map(|ty| (routine, ty)))
    {
        for data in [Data::Tiny, Data::Exceptional] {
            let problem = Maker::new(&mut random, ty, data).problem(routine, [13, 10, 7]);
            each_level(|level| problem.check_inside(&mut random, level, in_odd_float_mode));
        }
    }
}
