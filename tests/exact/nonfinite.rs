//! The first term that is not finite, against a plain search.

use reproblas::exact::Reduce;
use reproblas::{Complex, NdView};

use crate::support::{Random, each_level};

const SPECIALS: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

#[test]
fn every_place_of_a_vector_is_found() {
    each_level(|level| {
        for len in [1, 7, 32, 71, 130] {
            let finite = [f64::MAX, -f64::MAX, 5e-324, -0.0].repeat(len);
            assert_eq!(Reduce::of(&finite[..len]).first_nonfinite(), None);
            for at in 0..len {
                let (mut x, mut singles) = (finite[..len].to_vec(), vec![f32::MAX; len]);
                let mut z = vec![Complex::new(f64::MAX, 0.0); len];
                for i in [len - 1, at] {
                    (x[i], singles[i]) = (SPECIALS[at % 3], SPECIALS[at % 3] as f32);
                    z[i] = [Complex::new(x[i], 0.0), Complex::new(0.0, x[i])][at % 2];
                }
                let found = [
                    Reduce::of(&x).first_nonfinite(),
                    Reduce::of(&singles).first_nonfinite(),
                    Reduce::of(&z).first_nonfinite(),
                    Reduce::of(&[1f32; 130][..len])
                        .weights(&x)
                        .first_nonfinite(),
                ];
                assert_eq!(found, [(); 4].map(|()| Some(vec![at])), "{level}");
            }
        }
    });
}

#[test]
fn the_order_is_row_major_under_any_mask() {
    for seed in 0..200 {
        let random = &mut Random(seed);
        let [l, m, n] = [0; 3].map(|_| random.pick(&[0, 1, 2, 5, 9, 9, 33]));
        let mut x = vec![1.0; l * m * n];
        for _ in 0..random.below(6).min(x.len()) {
            x[random.below(l * m * n)] = random.pick(&SPECIALS);
        }
        let flags = Vec::from_iter((0..m * n).map(|_| random.below(3) > 0));
        let skips_nan = seed % 4 == 0;
        // The array is stored by columns.
        let counts = |&[i, j, k]: &[usize; 3]| {
            let x: f64 = x[i + l * (j + m * k)];
            flags[j * n + k] && (x.is_infinite() || (x.is_nan() && !skips_nan))
        };
        let expected = (0..x.len())
            .map(|at| [at / n / m, at / n % m, at % n])
            .find(counts);
        let (view, mask) = (
            NdView::col_major(&x, &[l, m, n]),
            NdView::row_major(&flags, &[m, n]),
        );
        let terms = Reduce::of(&view).mask(&mask);
        let terms = if skips_nan { terms.skip_nan() } else { terms };
        assert_eq!(
            terms.first_nonfinite(),
            expected.map(Vec::from),
            "seed {seed}"
        );
    }
    assert_eq!(
        Reduce::of(&NdView::row_major(&[f64::NAN], &[])).first_nonfinite(),
        Some(vec![])
    );
}

#[test]
#[should_panic = "the shape [3] of the mask does not broadcast to the data's shape [2]"]
fn a_mask_must_fit() {
    let _ = Reduce::of(&[1.0, 2.0]).mask(&[true; 3]).first_nonfinite();
}
