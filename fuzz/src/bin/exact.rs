//! Exact sums and dot products, at each instruction set, against big integers.

#![no_main]

use num_bigint::BigInt;
use reproblas::{Exact, Vector, exact};
use reproblas_fuzz::support::{Word, oracle};
use reproblas_fuzz::{Input, Strided, fuzz_types};

fuzz_types!(check: f32, f64);

fn check<R: Word>(mut input: Input) {
    let path = input.path();
    let (is_dot, n) = (input.flag(), input.length(9000));
    let mut x = input.words::<R>(n);
    let mut y = if is_dot {
        input.words(n)
    } else {
        vec![R::of(1.0); n]
    };
    // Cancelling the leading parts leaves sums that the quick paths must not vouch for.
    for _ in 0..input.up_to(3) {
        x.push(-expected(&x, &y));
        y.push(R::of(1.0));
    }
    for _ in 0..input.up_to(3) {
        x.push(input.word());
        y.push(R::of(1.0));
    }
    let expected = expected(&x, &y).to_f64();
    let layouts = [&x, &y].map(|x| Strided::new(&mut input, x));
    let (u, v) = (layouts[0].view(), layouts[1].view());
    let cut = input.up_to(x.len());
    let accumulate = |x: &[R], y: &[R]| {
        let mut total = Exact::<R>::ZERO;
        if is_dot {
            total.add_dot(x, y)
        } else {
            total.add_sum(x)
        }
        total
    };
    let on_threads = |u: Vector<R>, v: Vector<R>| {
        let mut total = Exact::<R>::ZERO;
        let rounded = if is_dot {
            total.par_add_dot(&u, &v);
            exact::par_dot(&u, &v)
        } else {
            total.par_add_sum(&u);
            exact::par_sum(&u)
        };
        [rounded.raw(), total.value().raw()]
    };
    if let Some([u, v]) = input.padded(&x, &y) {
        let expected = accumulate(&x, &y).value().raw();
        assert_eq!(on_threads(u.view(), v.view()), [expected; 2]);
    }
    let mut first_state = None;
    path.each_level(|level| {
        let direct = if is_dot {
            exact::dot(&u, &v)
        } else {
            exact::sum(&u)
        };
        if path.is_shared() {
            assert_eq!(on_threads(u, v), [direct.raw(); 2], "{level}");
        }
        let state = accumulate(&x, &y);
        let merged = accumulate(&x[..cut], &y[..cut]) + accumulate(&x[cut..], &y[cut..]);
        assert_eq!(merged, state, "{level}");
        assert_eq!(*first_state.get_or_insert(state), state, "{level}");
        assert_eq!(direct.raw(), state.value().raw(), "{level}");
        let direct = direct.to_f64();
        assert!(
            direct.to_bits() == expected.to_bits() || direct.is_nan() && expected.is_nan(),
            "{direct:e} is not {expected:e} at {level}"
        );
    });
}

/// The correctly rounded dot product, apart from the sign of a NaN.
fn expected<R: Word>(x: &[R], y: &[R]) -> R {
    let (mut total, mut special) = (BigInt::ZERO, 0.0);
    for (&x, &y) in x.iter().zip(y) {
        if !x.to_f64().is_finite() || !y.to_f64().is_finite() {
            special += x.to_f64() * y.to_f64();
        } else if y == R::of(1.0) {
            total += oracle::exact(x);
        } else {
            let half = oracle::TINY / 2;
            total += (oracle::exact(x) >> half) * (oracle::exact(y) >> half);
        }
    }
    if special == 0.0 {
        oracle::nearest(&total)
    } else {
        R::of(special)
    }
}
