//! The operations on balls, their merge over ranks, and the decision whether one rounds.

use reproblas::exact::__engine::{Ball, Format};
use reproblas::protocol::merged_ball;

use super::{KAPPA, distance, is_known, midpoint};
use crate::properties::seeds;
use crate::support::Random;
use crate::support::rational::{Dyadic, FORMATS, decode, encode};

/// A number of about 2^`exponent`, often just above or below a power of two.
fn number(random: &mut Random, exponent: i32) -> f64 {
    let any = (random.next() >> 12) as f64 * f64::EPSILON;
    let small = any * 0.5f64.powi(random.below(52) as i32);
    let significand = 1.0 + random.pick(&[any, any, small, 1.0 - small, 0.0]);
    random.pick(&[1.0, -1.0])
        * significand
        * 2f64.powi(exponent / 2)
        * 2f64.powi(exponent - exponent / 2)
}

/// A ball, and a value that is a whole radius from its midpoint.
fn operand(random: &mut Random, exponent: i32) -> (Ball, Dyadic) {
    let mut below = |depths: &[usize]| {
        let (depth, more) = (random.pick(depths), random.below(40));
        let exponent = exponent - random.pick(&[depth, depth, depth + more]) as i32;
        if depth == 0 {
            0.0
        } else {
            number(random, exponent)
        }
    };
    let (low, error) = (below(&[0, 54, 54, 54, 20]), below(&[0, 0, 0, 22, 80]));
    let ball = Ball {
        high: number(random, exponent),
        low,
        radius: error.abs(),
    };
    (ball, &midpoint(ball) + &error.into())
}

fn exponent(random: &mut Random) -> i32 {
    let spread = random.pick(&[4, 4, 450, 1020]);
    random.below(2 * spread) as i32 - spread as i32
}

#[test]
fn sums_products_quotients_and_roots() {
    let (one, mut nearest) = (Dyadic::from(1.0), [[0.0f64; 2]; 4]);
    for seed in seeds(20_000) {
        let random = &mut Random(seed);
        let exponents = [exponent(random), exponent(random)];
        let [(a, x), (b, y)] = exponents.map(|exponent| operand(random, exponent));
        let case = || format!("seed {seed}: {a:?} and {b:?}");
        // Without radii to inherit, only an operation's own roundings are measured.
        let own = usize::from(a.radius + b.radius == 0.0);
        let mut note = |operation: usize, radii: f64| {
            nearest[operation][own] = nearest[operation][own].max(radii)
        };
        let quotient = b.sign().filter(|&sign| sign != 0).map(|_| a.over(b));
        let cases = [
            (Some(a.plus(b)), &x + &y, &one),
            (Some(a.times(b)), &x * &y, &one),
            (quotient, x.clone(), &y),
        ];
        for (operation, (ball, dividend, divisor)) in cases.into_iter().enumerate() {
            if let Some(ball) = ball.filter(|&ball| is_known(ball)) {
                note(operation, distance(ball, &dividend, divisor, &case));
            }
        }
        // With m the midpoint, √x − m = (x − m²) / (√x + m). This divisor is good to a part in 2^20.
        if let Some(root) = Some(a.root()).filter(|&root| is_known(root) && root.high != 0.0) {
            let middle = midpoint(root);
            note(
                3,
                distance(
                    root,
                    &(&x + &(&middle * &middle)),
                    &(&middle + &middle),
                    &case,
                ),
            );
        }
    }
    println!("errors reach {nearest:.3?} of the radii");
    let least = [[0.9, 0.9], [0.9, 0.03], [0.9, 0.05], [0.4, 0.03]];
    let mut pairs = nearest.as_flattened().iter().zip(least.as_flattened());
    assert!(pairs.all(|(found, least)| found >= least), "{nearest:?}");
}

#[test]
fn the_merge_over_ranks() {
    let (one, mut nearest) = (Dyadic::from(1.0), [0.0f64; 2]);
    for seed in seeds(5000) {
        let random = &mut Random(seed);
        let top = exponent(random);
        // Like ranks have errors that pile up, and a large one pushes them out of the window.
        let depth = random.pick(&[0, 100, 130, 160]) + random.below(40) as i32;
        let (mut ranks, alike) = (vec![operand(random, top - depth)], random.pick(&[1, 3, 40]));
        ranks.resize(alike, ranks[0].clone());
        let large = number(random, top);
        let exactly = |high: f64| {
            (
                Ball {
                    high,
                    ..Ball::default()
                },
                Dyadic::from(high),
            )
        };
        ranks.extend(
            [large, -large]
                .map(exactly)
                .into_iter()
                .take(random.below(3)),
        );
        let total = (ranks.iter()).fold(Dyadic::default(), |total, rank| &total + &rank.1);
        let ball = merged_ball(&Vec::from_iter(ranks.iter().map(|rank| rank.0)));
        if is_known(ball) {
            let nearest = &mut nearest[usize::from(ranks[0].0.radius == 0.0)];
            *nearest = nearest.max(distance(ball, &total, &one, &|| format!("seed {seed}")));
        }
    }
    println!("errors reach {nearest:.3?} of the radii");
    assert!(nearest[0] > 0.9 && nearest[1] > 0.9, "{nearest:?}");
}

/// A ball one of whose ends is at, or just on either side of, a tie of the format.
fn beside_a_tie(random: &mut Random, format: Format) -> Ball {
    let size = match format {
        Format::F16 => random.below(42) as i32 - 26,
        Format::F64 => exponent(random) - random.pick(&[0, 54]),
        _ => random.below(280) as i32 - 152,
    };
    let bits = encode(format, number(random, size));
    let [float, next] = [bits, bits + 1].map(|bits| decode(format, bits));
    let (float, half) = if next.is_finite() {
        (float, (next - float) / 2.0)
    } else {
        (1.0, 0.0)
    };
    let depth = random.below(70) as i32;
    let radius = (half * number(random, -depth)).abs() * random.pick(&[0.0, 1.0, 1.0, 1.0]);
    let away =
        radius * random.pick(&[0.0, 0.5, 1.0, 1.3, 1.49, 2.1, 5.0]) * random.pick(&[1.0, -1.0]);
    match format {
        Format::F64 => Ball {
            high: float,
            low: half + away,
            radius,
        },
        _ => Ball {
            high: float + half,
            low: away,
            radius,
        },
    }
}

/// The ends of the ball, as `spec/arrays.md` defines it.
fn ends(ball: Ball) -> [Dyadic; 2] {
    [-KAPPA, KAPPA]
        .map(|radii| &midpoint(ball) + &(&Dyadic::from(radii * (1.0 - 1e-9)) * &ball.radius.into()))
}

#[test]
fn a_ball_that_rounds_does_so_at_both_ends() {
    let mut decided = 0;
    for seed in seeds(40_000) {
        let random = &mut Random(seed);
        let format = random.pick(&FORMATS);
        let ball = beside_a_tie(random, format);
        let quickly = ball.round_quickly(format);
        let quickly = quickly.filter(|x| x.is_finite() && format.size() > 2);
        for rounded in [ball.round(format), quickly].into_iter().flatten() {
            let found = ends(ball).map(|end| end.round(format));
            assert_eq!(
                found,
                [encode(format, rounded); 2],
                "seed {seed}: {ball:?} to {format:?}"
            );
            decided += usize::from(ball.radius > 0.0);
        }
    }
    assert!(decided > 1000, "{decided}");
}

#[test]
fn so_does_a_quotient_or_root_that_plain_arithmetic_rounds() {
    let mut decided = 0;
    for seed in seeds(40_000) {
        let random = &mut Random(seed);
        let (format, root) = (random.pick(&FORMATS[..3]), random.below(2) == 0);
        let (result, size) = (beside_a_tie(random, format), random.below(20) as i32);
        let high = number(random, size).abs();
        let exactly = Ball {
            high,
            ..Ball::default()
        };
        let dividend = if root { result.times(result) } else { result }.times(exactly);
        let depth = 44 + random.below(12) as i32;
        let divisor = Ball {
            radius: (high * number(random, -depth)).abs(),
            ..exactly
        };
        if let Some(rounded) = dividend.round_roughly(divisor, root, format) {
            for (above, below) in ends(dividend)
                .iter()
                .flat_map(|above| ends(divisor).map(|below| (above, below)))
            {
                let found = above.round_quotient(&below, root, format);
                assert_eq!(
                    found,
                    encode(format, rounded),
                    "seed {seed}: {dividend:?} / {divisor:?}"
                );
            }
            decided += 1;
        }
    }
    assert!(decided > 1000, "{decided}");
}
