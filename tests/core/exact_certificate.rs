//! The quick pass of the exact sums: when it decides the result, and the bound that it rests on.

use reproblas::exact;

use crate::exact_data::{Problem, pow2};
use crate::exact_sums::{Path, check, ordinary};
use crate::support::oracle::{exact as exactly, nearest};
use crate::support::{Word, each_level};

fn always_takes<R: Word>(problem: &Problem<R>, path: Path) {
    check(problem, |level, took| assert_eq!(took, path, "{level}"));
}

#[test]
fn ordinary_data_is_certified() {
    fn of<R: Word>() {
        let (mut x, y) = (ordinary::<R>(1, 20_000), ordinary::<R>(2, 20_000));
        for _ in 0..2 {
            always_takes(&Problem::sum(&x), Path::Certified);
            always_takes(&Problem::dot(&x, &y), Path::Certified);
            // Then every block is larger than the guess for it.
            for (i, x) in x.iter_mut().enumerate() {
                *x = *x * R::of(2f64.powi(i as i32 / 200));
            }
        }
    }
    of::<f32>();
    of::<f64>();
}

#[test]
fn the_certificate_covers_the_range_that_the_spec_gives() {
    let scaled = |exponent| Problem::sum(&[0.0, 1.0, 0.25].map(|x| x * pow2::<f64>(exponent)));
    always_takes(&scaled(1013), Path::Certified);
    always_takes(&scaled(1014), Path::NoBall);
    always_takes(&scaled(-1000), Path::Certified);
    let product = |exponent| Problem::dot(&[1.1 * pow2::<f64>(exponent)], &[1.1]);
    always_takes(&product(-1000), Path::Certified);
    always_takes(&product(-1020), Path::BallTooWide);
}

/// Each lane's remainders have one sign and nearly the largest size, and each rounds the same
/// way, so the error is of the order of its bound.
#[test]
fn the_ball_holds_when_rounding_errors_pile_up() {
    let mut closest = 0.0f64;
    for low_bits in 86..94 {
        // One full block for lanes of each width.
        for (n, sign) in [(2048, 1.0), (4096, -1.0), (8192, 1.0), (8192, -1.0)] {
            let mut x = vec![sign * (2f64.powi(-41) * 0.875 + 2f64.powi(-low_bits) * 0.97); n];
            x[0] = 0.125;
            let problem = Problem::sum(&x);
            always_takes(&problem, Path::Certified);
            always_takes(
                &Problem::dot(&x, &vec![1.0 + f64::EPSILON; n]),
                Path::Certified,
            );

            let ([high, low, radius], _) = exact::__certificate(&x, None).unwrap();
            let error: f64 = nearest(&(problem.total() - exactly(high) - exactly(low)));
            closest = closest.max(error.abs() / radius);
        }
    }
    println!("the largest error is {closest} of its bound");
    assert!(closest > 0.05, "{closest}");
}

/// Slices of one sign at the limit take a primary to the edge of its binade.
#[test]
fn primaries_endure_the_largest_slices() {
    for n in [1023, 1024, 1025, 8191, 8192, 8193, 20_000] {
        for large in [
            2.0 - f64::EPSILON,
            16.0 - 1e-11,
            32.0 - 1e-11,
            32.0,
            64.0 - 1e-11,
        ] {
            let mut x = vec![large; n];
            x[..8].fill(1.0);
            check(&Problem::sum(&x), |_, _| {});
            check(&Problem::dot(&x, &vec![-1.0; n]), |_, _| {});
        }
    }
}

/// Real errors stay well inside the bound, so only this shows a radius that is too small.
#[test]
fn the_radius_is_that_of_the_proof() {
    let x = [1.1; 100];
    each_level(|level| {
        let pieces = if matches!(level, "scalar" | "sse2") {
            3
        } else {
            1
        };
        for (y, terms) in [(None, 100), (Some(&x[..]), 100 * pieces)] {
            let ([.., radius], _) = exact::__certificate(&x, y).unwrap();
            // The terms are above 1, and so is their limit.
            let each = radius / f64::from(terms);
            assert!(each > pow2(-89) && each.to_bits() << 12 == 0, "{level}");
        }
    });
}

#[test]
fn the_radius_recovers_after_large_terms() {
    let radius = |blocks: usize| {
        let mut x = vec![1e-9; blocks << 13];
        x[..2].copy_from_slice(&[1e9, -1e9]);
        exact::__certificate(&x, None).unwrap().0[2]
    };
    each_level(|level| assert!(radius(16) < 3.0 * radius(1), "{level}"));
}

#[test]
fn ties_and_zeros_are_certified_when_nothing_was_lost() {
    always_takes(&Problem::sum(&[0.0; 5000]), Path::Certified);
    always_takes(&Problem::dot(&[0.0; 5000], &[1.1; 5000]), Path::Certified);
    always_takes(&Problem::sum(&[3.0, -1.0, -2.0]), Path::Certified);
    always_takes(&Problem::sum(&[16777216f32, 1.0]), Path::Certified);
    // These products leave nothing only because they underflow.
    always_takes(
        &Problem::dot(&[1e-200; 9], &[-1e-200; 9]),
        Path::BallTooWide,
    );
}

/// Without an FMA, products of full significands show any bit that their pieces lose.
#[test]
fn single_products_lie_in_their_balls() {
    let (x, y) = (ordinary::<f64>(10, 300), ordinary::<f64>(11, 300));
    for (x, y) in x.chunks(1).zip(y.chunks(1)) {
        always_takes(&Problem::dot(x, y), Path::Certified);
    }
}
