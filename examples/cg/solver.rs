//! Conjugate gradients with a Jacobi preconditioner, in the form of Chronopoulos and Gear, whose
//! two dot products an iteration share one reduction.

use std::fmt::Display;

use reproblas::dist::Timer;

use crate::Result;
use crate::dots::Dots;
use crate::options::Options;

/// A matrix whose rows are spread over the ranks. Vectors hold this rank's rows only.
pub trait Problem: Display {
    /// The global number of each row.
    fn indices(&self) -> Vec<usize>;

    /// The solution that the right-hand side is made from.
    fn solution(&self) -> Vec<f64>;

    fn diagonal(&self) -> Vec<f64>;

    /// y = A x. Collective. A row's bits must not depend on which rank has it.
    fn apply(&mut self, x: &[f64], y: &mut [f64]) -> Result<()>;
}

/// The solution of A x = b and the number of iterations. Calls `progress` about once a second.
pub fn solve(
    a: &mut impl Problem,
    b: &[f64],
    dots: &Dots,
    options: &Options,
    progress: impl Fn(usize, f64),
) -> Result<(Vec<f64>, usize)> {
    let n = b.len();
    let scale: Vec<f64> = a.diagonal().iter().map(|d| d.recip()).collect();
    // r = b − A x, u is r preconditioned, w = A u, p is the direction and s = A p.
    let mut r = b.to_vec();
    let mut u: Vec<f64> = r.iter().zip(&scale).map(|(r, scale)| r * scale).collect();
    let [mut x, mut w, mut p, mut s] = [(); 4].map(|()| vec![0.0; n]);
    let (mut first_ru, mut last_ru, mut last_curvature) = (None, f64::INFINITY, 0.0);
    let mut since_progress = Timer::start();

    let mut iteration = 0;
    loop {
        a.apply(&u, &mut w)?;
        // These have the same bits on every rank, so all ranks take the same branches below.
        let [ru, wu] = dots.fused(&r, &w, &u)?;
        let residual = (ru / *first_ru.get_or_insert(ru)).sqrt();
        if residual <= options.tolerance {
            return Ok((x, iteration));
        }
        if iteration == options.max_iterations {
            let tolerance = options.tolerance;
            return Err(format!("no convergence in {iteration} iterations: the residual is {residual:.3e}, and the tolerance {tolerance:e}").into());
        }
        if since_progress.elapsed() >= 1.0 {
            progress(iteration, residual);
            since_progress = Timer::start();
        }

        iteration += 1;
        let beta = ru / last_ru;
        let curvature = wu - beta * beta * last_curvature; // p·A p, without another reduction
        if !(curvature > 0.0 && curvature.is_finite()) {
            let cause = match curvature.is_finite() {
                true => "the matrix is not symmetric positive definite, or is too near singular",
                false => "the numbers have overflowed",
            };
            return Err(format!("breakdown in iteration {iteration}: {cause}").into());
        }
        let alpha = ru / curvature;
        (last_ru, last_curvature) = (ru, curvature);

        step(alpha, beta, &u, &mut p, &mut x);
        step(-alpha, beta, &w, &mut s, &mut r);
        for ((u, r), scale) in u.iter_mut().zip(&r).zip(&scale) {
            *u = r * scale;
        }
    }
}

/// Turns `direction` towards `new`, and moves `position` along it. Element-wise work has no order
/// to depend on, so it needs no care.
fn step(alpha: f64, beta: f64, new: &[f64], direction: &mut [f64], position: &mut [f64]) {
    for ((new, direction), position) in new.iter().zip(direction).zip(position) {
        *direction = new + beta * *direction;
        *position += alpha * *direction;
    }
}
