//! Kinds of input that have broken other libraries, through the typed API.

use reproblas::exact::{self, Moments, Reduce, Sums};
use reproblas::{Complex, Matrix, NdView, Vector};

use crate::float_mode::in_each_mode;
use crate::support::rational::{Term, result};
use crate::support::{Word, data_file, each_level};

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

/// Bits, since with flush-to-zero on a subnormal equals zero.
#[track_caller]
fn same<R: Word>(found: R, expected: R) {
    assert_eq!(found.raw(), expected.raw(), "{found:?} is not {expected:?}");
}

fn everywhere(test: impl Fn()) {
    each_level(|_| in_each_mode(&test));
}

/// Runs `test` on `x` in both directions.
fn both_ways<R: Word + exact::Number>(x: &[R], test: impl Fn(Reduce<'_, R>)) {
    everywhere(|| {
        [Vector::new(x), Vector::new(x).rev()]
            .iter()
            .for_each(|x| test(Reduce::of(x)))
    });
}

fn with_tail(first: f32, n: usize, rest: f32) -> Vec<f32> {
    [vec![first], vec![rest; n]].concat()
}

#[test]
fn a_long_tail_beside_one_large_term() {
    both_ways(&with_tail(64.0, 1_000_000, 0.005), |x| {
        assert_eq!(x.nrm2().to_bits(), 0x428063d9)
    });
    both_ways(&with_tail(1.0, 150_000, 3e-9), |x| {
        assert_eq!(x.sum().to_bits(), 0x3f800ebf)
    });
}

#[test]
fn a_small_term_beside_extremes_that_cancel() {
    both_ways(&[f64::MAX, -f64::MAX, 3e-9], |x| same(x.sum(), 3e-9));
    both_ways(&[f64::MAX, 2f64.powi(970), -1e10], |x| {
        same(x.sum(), f64::MAX)
    });
}

#[test]
fn subnormals() {
    for (x, sum) in [(5e-324f64, 0x3), (3e-310, 0x0000_a5ac_e6f8_1783)] {
        both_ways(&[x; 3], |terms| {
            let (mut sums, mut moments) = (Sums::zeros(&[]), Moments::zeros(&[]));
            sums.add_terms(&terms);
            moments.add_terms(&terms);
            let found = [
                terms.sum(),
                terms.asum(),
                terms.dot(&[1f32]),
                terms.cumsum(0)[2],
                sums.values()[0],
            ];
            assert_eq!(found.map(f64::to_bits), [sum; 5]);
            same(terms.mean(), x);
            same(moments.mean()[0], x);
        });
        everywhere(|| same(exact::nrm2(&[0.0, x]), x));
    }
    both_ways(&[1e-45f32; 3], |x| assert_eq!(x.sum().to_bits(), 3));
}

#[test]
fn subnormals_by_index() {
    // Few terms go straight to the totals, and many through limbs.
    for len in [3, 300] {
        let (x, indices) = (vec![f32::from_bits(1); len], vec![1; len]);
        everywhere(|| {
            let (mut sums, mut moments) = (Sums::zeros(&[2]), Moments::zeros(&[2]));
            sums.add_at(&indices, &Reduce::of(&x)).unwrap();
            moments.add_at(&indices, &Reduce::of(&x)).unwrap();
            same(sums.values::<f32>()[1], f32::from_bits(len as u32));
            same(moments.mean::<f32>()[1], x[0]);
        });
    }
}

#[test]
fn very_many_terms() {
    let mut piece = Sums::zeros(&[]);
    piece.add_terms(&Reduce::of(&Vector::strided(&[1013.25f32], 1_000_000, 0)));
    let total = (0..9000).fold(Sums::zeros(&[]), |total, _| total + &piece);
    assert_eq!(total.values::<f32>()[0].to_bits(), 0x5504b3db);
}

#[test]
fn a_constant_is_its_mean_and_has_no_variance() {
    both_ways(&[0.1; 3], |x| {
        same(x.mean(), 0.1);
        same(x.var(0), 0.0);
    });
    same(exact::mean(&[0.1; 3]), 0.1);
}

#[test]
fn a_mean_does_not_overflow() {
    both_ways(&[1.2e308, 1.6e308, 1.7e308], |x| same(x.mean(), 1.5e308));
}

#[test]
fn a_variance_does_not_move_with_an_offset() {
    let x = [0.0, 1.0, 2.0, 4.0].map(|x| 3e9 + x);
    both_ways(&x, |x| same(x.var(0), 2.1875));
    let pieces = x.map(|x| {
        let mut moments = Moments::zeros(&[]);
        moments.add_terms(&Reduce::of(&[x]));
        moments
    });
    let merged = pieces.into_iter().reduce(|a, b| a + b).unwrap();
    everywhere(|| same(merged.var(0)[0], 2.1875));
}

#[test]
fn infinities_stay_in_their_own_outputs() {
    let x = [
        [INF, 3.0, 0.0],
        [INF, INF, 0.0],
        [-INF, INF, 0.0],
        [1.5e308, 1.5e308, -1.5e308],
    ];
    everywhere(|| {
        let sums = Reduce::of(&x).axes(&[1]).sum();
        (0..4).for_each(|i| same(sums[i], [INF, INF, NAN, 1.5e308][i]));
    });
}

/// Without an FMA, splitting such a factor overflows.
#[test]
fn a_zero_weight_hides_the_largest_number() {
    let x = Reduce::of(&[[f64::MAX; 8]; 64]).axes(&[0]);
    each_level(|_| assert_eq!(x.dot(&[0.0]), [0.0; 8]));
}

#[test]
fn a_cumulative_sum_does_not_drift() {
    let x = with_tail(5000.0, 99_999, 0.0003);
    everywhere(|| {
        let sums = Reduce::of(&x).cumsum(0);
        assert_eq!(
            [sums[49_999], sums[99_999]].map(f32::to_bits),
            [0x459cb7ff, 0x459d2fff]
        );
    });
}

#[test]
fn what_is_left_out_has_no_effect() {
    everywhere(|| {
        let w = [2.0, 0.0, 3.0, 5.0];
        let kept = w.map(|w| w > 0.0);
        same(
            Reduce::of(&[0.1, NAN, 0.2, 0.4])
                .weights(&w)
                .mask(&kept)
                .sum(),
            2.8000000000000003,
        );
        same(
            Reduce::of(&[NAN, 1.5, 4.0])
                .weights(&[2.0, 1.0, 3.0])
                .skip_nan()
                .mean(),
            3.375,
        );
        let x = Reduce::of(&[0.1, NAN, 0.2, 0.3]).skip_nan();
        assert_eq!((x.sum(), x.mean(), x.count()), (0.6, 0.2, 3));
        same(
            Reduce::of(&[1.0, 100.0, 2.0])
                .mask(&[true, false, true])
                .sum(),
            3.0,
        );
    });
}

#[test]
fn totals_over_several_axes_do_not_stall() {
    let pixels = [0.1f32, 100.3, 254.7].repeat(1_000_000);
    let image = NdView::row_major(&pixels, &[1000, 1000, 3]);
    each_level(|_| {
        let sums = Reduce::of(&image).axes(&[0, 1]).sum();
        assert_eq!(
            sums,
            [0x47c35000, 0x4cbf4e9c, 0x4d72e69e].map(f32::from_bits)
        );
    });
}

#[cfg(feature = "half-2")]
#[test]
fn half_precision_does_not_overflow() {
    use half::{bf16, f16};

    let x = vec![f16::from_bits(0x3c66); 70_000];
    everywhere(|| {
        same(Reduce::of(&x).to::<f64>().sum(), 76972.65625);
        assert_eq!(Reduce::of(&x).mean().to_bits(), 0x3c66);
        assert_eq!(Reduce::of(&x).sum(), f16::INFINITY);
        assert_eq!(Reduce::of(&[f16::from_bits(1); 3]).sum().to_bits(), 3);
    });
    // Neither holds the other.
    same::<f32>(
        Reduce::of(&[f16::MAX]).dot(&[bf16::from_f32(3.0)]),
        196512.0,
    );
}

#[test]
fn the_result_is_as_wide_as_the_widest_operand() {
    let (x, i) = (Reduce::of(&[16777216f32, 1.0]), Complex::<f32>::I);
    same::<f32>(x.sum(), 16777216.0);
    same::<f64>(x.dot(&[1.0f64]), 16777217.0);
    same::<f64>(x.clone().weights(&[1.0f64]).sum(), 16777217.0);
    same::<f32>(x.clone().to::<f32>().weights(&[1.0f64]).sum(), 16777216.0);
    assert_eq!(x.to::<f64>().dot(&[i]), Complex::new(0.0, 16777217.0));
    assert_eq!(
        (
            Reduce::of(&[i]).dot(&[i]).re,
            Reduce::of(&[i]).dotc(&[i]).re
        ),
        (-1.0, 1.0)
    );
}

#[test]
fn a_conjugated_view_is_read_so() {
    let z = [Complex::new(1.0, 2.0), Complex::new(3.0, 4.0)];
    let adjoint = Matrix::row_major(&z, 1, 2).adjoint();
    assert_eq!(
        Reduce::of(&adjoint).cumsum(0),
        [z[0].conj(), (z[0] + z[1]).conj()]
    );
    assert_eq!(Reduce::of(&adjoint).dotc(&adjoint), Complex::new(30.0, 0.0));
    assert_eq!(
        Reduce::of(&adjoint).digest(),
        Reduce::of(&z.map(|z| z.conj())).digest()
    );
}

#[test]
#[ignore = "needs NIST's Statistical Reference Datasets in REPROBLAS_TEST_DATA"]
fn nist_means_and_standard_deviations_are_the_true_ones() {
    use reproblas::exact::__engine::{Format, Statistic};

    // NIST's figures are those of the decimal data, which parsing rounds.
    for (name, certified) in [
        ("Michelso", [299.8524, 0.0790105478190518]),
        ("Lew", [-177.435, 277.332168044316]),
        ("NumAcc2", [1.2, 0.1]),
        ("NumAcc4", [10000000.2, 0.1]),
    ] {
        let file = std::fs::File::open(data_file(&format!("nist/{name}.npy"))).unwrap();
        let x: Vec<f64> = npyz::NpyFile::new(file).unwrap().into_vec().unwrap();
        let terms: Vec<Term<'_>> = x.chunks(1).map(|x| (x, &[][..])).collect();
        let [mean, std] = [Statistic::Mean, Statistic::Std(1.0)]
            .map(|statistic| f64::from_bits(result(statistic, &terms, false, Format::F64)[0]));
        approx::assert_relative_eq!(mean, certified[0], max_relative = 1e-15);
        approx::assert_relative_eq!(std, certified[1], max_relative = 1e-8);
        both_ways(&x, |x| {
            assert_eq!((x.mean(), x.std(1)), (mean, std), "{name}")
        });
        let mut moments = Moments::zeros(&[]);
        x.chunks(7)
            .for_each(|piece| moments.add_terms(&Reduce::of(piece)));
        assert_eq!(
            (moments.mean(), moments.std(1)),
            (vec![mean], vec![std]),
            "{name}"
        );
    }
}
