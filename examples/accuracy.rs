//! Prints the error of several ways to sum against the condition number Σ|x| / |Σx|.
//!
//! `make accuracy-plot` draws the table. The true sums are known by construction, in integers.

use reproblas::{Binned, exact};

const TERMS: usize = 10_000;
const TRIALS: usize = 21;

/// Steele, Lea and Flood's SplitMix64.
fn random(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// Shuffled terms with a condition number of about 10^`digits`, and their sum, rounded once.
///
/// A quarter are positive and make the sum. The rest come in triples that cancel, but are not
/// each other's negatives, whose rounding errors would cancel too.
fn problem(digits: i32, state: &mut u64) -> (Vec<f64>, f64) {
    let mut significand = || (random(state) >> 12 | 1 << 52) as i64;
    let small: Vec<i64> = (0..TERMS / 4).map(|_| significand()).collect();
    let sum = small.iter().map(|&x| i128::from(x)).sum::<i128>() as f64;
    let mut x: Vec<f64> = small.iter().map(|&x| x as f64).collect();

    // Magnitudes are spread evenly over the binades above the small terms.
    let binades = f64::from(digits) * 10f64.log2();
    let mut large = Vec::new();
    for i in 0..TERMS / 4 {
        let scale = (binades * i as f64 / (TERMS / 4) as f64).floor().exp2();
        let (a, b) = (significand(), significand());
        large.extend([a, -b, b - a].map(|x| x as f64 * scale));
    }
    let condition = large.iter().map(|x| x.abs()).sum::<f64>() / sum;
    let correction = (10f64.powi(digits) / condition).log2().round().exp2();
    x.extend(large.iter().map(|x| x * correction));

    for i in 1..x.len() {
        x.swap(i, random(state) as usize % (i + 1));
    }
    // Where the largest term lies in its bin matters to a binned sum, so vary that.
    let shift = 0.5f64.powi((random(state) % 40) as i32);
    (x.iter().map(|x| x * shift).collect(), sum * shift)
}

fn kahan(x: &[f64]) -> f64 {
    let (mut sum, mut lost) = (0.0, 0.0);
    for x in x {
        let term = x - lost;
        let next = sum + term;
        (sum, lost) = (next, (next - sum) - term);
    }
    sum
}

fn binned<const K: usize>(x: &[f64]) -> f64 {
    x.iter().sum::<Binned<f64, K>>().value()
}

fn main() {
    let ways: [fn(&[f64]) -> f64; 6] = [
        |x| x.iter().sum(),
        kahan,
        binned::<3>,
        binned::<4>,
        binned::<6>,
        exact::sum,
    ];
    println!("# The largest relative error in {TRIALS} sums of {TERMS} f64 terms");
    println!("condition\tplain\tKahan\tfold 3\tfold 4\tfold 6\texact");
    let mut state = 1;
    for digits in (2..=70).step_by(2) {
        let mut errors = [0.0f64; 6];
        for _ in 0..TRIALS {
            let (x, sum) = problem(digits, &mut state);
            for (error, way) in errors.iter_mut().zip(ways) {
                *error = error.max((way(&x) - sum).abs() / sum);
            }
        }
        let errors = errors.map(|error| format!("{error:.1e}"));
        println!("1e{digits}\t{}", errors.join("\t"));
    }
}
