//! Every ball contains its true value. Correct rounding rests on that, but a radius that is far
//! too small would still give the right results nearly always. So the balls themselves are checked,
//! as in Arb's tests, and on data whose errors come near their bounds.

mod arithmetic;
mod kernels;
mod moving;
mod pairs;
mod rows;
mod spreads;

use reproblas::exact::__engine::{Ball, Format};

use crate::support::rational::{Dyadic, decode};

/// A ball's value is within so many radii of its midpoint: κ in `spec/arrays.md`.
const KAPPA: f64 = 1.5;

fn midpoint(ball: Ball) -> Dyadic {
    &Dyadic::from(ball.high) + &ball.low.into()
}

/// Whether it says anything of a finite number.
fn is_known(ball: Ball) -> bool {
    ball.radius < f64::INFINITY
}

/// How many radii `dividend` / `divisor` is from the midpoint. Panics if the ball lacks it.
#[track_caller]
fn distance(ball: Ball, dividend: &Dyadic, divisor: &Dyadic, case: &dyn Fn() -> String) -> f64 {
    assert!(
        ball.high.is_finite() && ball.low.is_finite(),
        "{ball:?} of {}",
        case()
    );
    let error = dividend - &(&midpoint(ball) * divisor);
    if error.sign() == 0.0 {
        return 0.0;
    }
    assert!(ball.radius > 0.0, "{ball:?} is not exact, for {}", case());
    let radii = error.round_quotient(&(divisor * &ball.radius.into()), false, Format::F64);
    let radii = decode(Format::F64, radii).abs();
    assert!(radii < KAPPA, "{ball:?} is {radii} radii from {}", case());
    radii
}

/// The same for a quotient or its root. Of a root it tells only whether that is `near` or more.
#[track_caller]
fn result_distance(
    ball: Ball,
    (above, below, is_root): (&Dyadic, &Dyadic, bool),
    near: f64,
    case: &dyn Fn() -> String,
) -> f64 {
    if !is_root {
        return distance(ball, above, below, case);
    }
    let is_within = |radii: f64| {
        [-1.0, 1.0].into_iter().all(|side| {
            let reach = &Dyadic::from(side * radii) * &ball.radius.into();
            let end = &midpoint(ball) + &reach;
            let excess = &(&(&end * &end) * below) - above;
            (side < 0.0 && end.sign() < 0.0) || excess.sign() * side >= 0.0
        })
    };
    assert!(is_within(KAPPA), "{ball:?} lacks {}", case());
    if is_within(near) { 0.0 } else { near }
}
