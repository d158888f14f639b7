//! The binned family, on states that the package keeps in arrays of words.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use reproblas::protocol::{self, Arguments, Method};
use reproblas::raw::{self, Fold, Operation};
use reproblas::{__binding, Blas, Complex, MatrixMut, Scalar};

use crate::array::{Array, Output};
use crate::call::{guarded, run, value_error};
use crate::ranks::Ranks;

/// The element type and the fold of a state.
#[pyclass(frozen, module = "reproblas._native")]
pub struct Form {
    is_double: bool,
    is_complex: bool,
    fold: usize,
}

/// Evaluates `$body` with `$T` as a form's element type, and `$fold` as its fold.
macro_rules! with_fold {
    ($form:expr, |$fold:ident: $T:ident| $body:expr) => {
        match ($form.is_double, $form.is_complex) {
            (false, false) => with_fold!(@f32, $form, $fold, $T, $body),
            (true, false) => with_fold!(@f64, $form, $fold, $T, $body),
            (false, true) => with_fold!(@Complex<f32>, $form, $fold, $T, $body),
            (true, true) => with_fold!(@Complex<f64>, $form, $fold, $T, $body),
        }
    };
    (@$element:ty, $form:expr, $fold:ident, $T:ident, $body:expr) => {{
        type $T = $element;
        let $fold = Fold::<$T>::new($form.fold).map_err(value_error)?;
        $body
    }};
}

fn operation(name: &str) -> PyResult<(Operation, Method)> {
    Ok(match name {
        "sum" => (Operation::Sum, Method::Sum),
        "asum" => (Operation::Asum, Method::Asum),
        "nrm2" => (Operation::Squares, Method::Nrm2),
        "dot" => (Operation::Dot, Method::Dot),
        "dotc" => (Operation::Dotc, Method::Dotc),
        _ => return Err(value_error(format!("there is no operation {name:?}"))),
    })
}

/// Runs a short step on states that threads share, which may have no GIL to take turns by. The
/// thread stays attached to Python, which therefore can't fork meanwhile.
fn in_turn(step: impl FnOnce() -> PyResult<()>) -> PyResult<()> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    guarded(step)
}

#[pymethods]
impl Form {
    #[new]
    fn new(is_double: bool, is_complex: bool, fold: usize) -> PyResult<Self> {
        let form = Self {
            is_double,
            is_complex,
            fold,
        };
        with_fold!(form, |_fold: T| Ok(form))
    }

    fn add(
        &self,
        py: Python<'_>,
        name: &str,
        mut state: Output,
        x: Array,
        y: Array,
    ) -> PyResult<()> {
        let operation = operation(name)?.0;
        run(py, x.len(), |_| {
            with_fold!(self, |fold: T| {
                __binding::par_add_nd(
                    fold,
                    state.slice_mut()?,
                    operation,
                    [&x.view()?, &y.view()?],
                );
            });
            Ok(())
        })
    }

    /// Adds the terms of each of `others` to `state`. Either may be shared.
    fn merge(&self, mut state: Output, others: Array) -> PyResult<()> {
        in_turn(|| {
            with_fold!(self, |fold: T| {
                for other in others.slice()?.chunks(fold.words()) {
                    raw::merge(fold, state.slice_mut()?, other);
                }
            });
            Ok(())
        })
    }

    /// Moves the terms of the second of two shared states to the first, and copies that to `all`.
    fn gather(&self, mut states: Output, mut all: Output) -> PyResult<()> {
        in_turn(|| {
            with_fold!(self, |fold: T| {
                let (first, second) = states.slice_mut()?.split_at_mut(fold.words());
                raw::merge(fold, first, second);
                second.fill(0.0);
                all.slice_mut()?.copy_from_slice(first);
            });
            Ok(())
        })
    }

    /// Copies `other` to a shared state.
    fn assign(&self, mut state: Output, other: Array) -> PyResult<()> {
        in_turn(|| {
            match self.is_double {
                true => state.slice_mut::<f64>()?.copy_from_slice(other.slice()?),
                false => state.slice_mut::<f32>()?.copy_from_slice(other.slice()?),
            }
            Ok(())
        })
    }

    /// Writes the value of each state.
    fn convert(&self, states: Array, mut out: Output) -> PyResult<()> {
        guarded(|| {
            with_fold!(self, |fold: T| {
                let states = states.slice()?.chunks(fold.words());
                for (value, state) in out.slice_mut()?.iter_mut().zip(states) {
                    *value = raw::convert(fold, state);
                }
            });
            Ok(())
        })
    }

    fn norm(&self, squares: Array, mut out: Output) -> PyResult<()> {
        fn write<R: reproblas::Real>(fold: usize, squares: &[R], out: &mut [R]) -> PyResult<()> {
            out.fill(raw::norm(Fold::new(fold).map_err(value_error)?, squares));
            Ok(())
        }
        guarded(|| match self.is_double {
            true => write::<f64>(self.fold, squares.slice()?, out.slice_mut()?),
            false => write::<f32>(self.fold, squares.slice()?, out.slice_mut()?),
        })
    }

    /// Writes A·B as values or, with `as_states`, adds it to states.
    fn gemm(
        &self,
        py: Python<'_>,
        a: Array,
        b: Array,
        mut out: Output,
        as_states: bool,
    ) -> PyResult<()> {
        run(py, a.len().saturating_mul(b.len()).max(out.len()), |_| {
            with_fold!(self, |fold: T| {
                let (a, b) = (a.matrix::<T>()?, b.matrix::<T>()?);
                let (one, rows, cols) =
                    (T::from(<T as Scalar>::Real::from(1u8)), a.rows(), b.cols());
                if as_states {
                    __binding::par_add_gemm(fold, one, [a, b], out.slice_mut()?);
                } else {
                    let blas = Blas::with_fold(self.fold).map_err(value_error)?;
                    let mut c = MatrixMut::row_major(out.slice_mut()?, rows, cols);
                    __binding::parallel(blas).gemm(one, &a, &b, T::default(), &mut c);
                }
            });
            Ok(())
        })
    }

    /// Merges states with the other ranks'. They hold the operation of this name, if there is one.
    fn all_reduce(&self, name: Option<&str>, mut states: Output, ranks: Ranks) -> PyResult<()> {
        let method = name.map_or(Ok(Method::AllReduce), |name| operation(name).map(|o| o.1))?;
        let mut arguments = Arguments::new(method);
        let is_real = matches!(method, Method::Asum | Method::Nrm2);
        arguments.complex = self.is_complex && is_real;
        let form = Self {
            is_complex: self.is_complex && !is_real,
            ..*self
        };
        guarded(|| {
            __binding::require_room(protocol::MESSAGE_ROOM);
            with_fold!(form, |fold: T| {
                let mut batch = __binding::batch(fold, method == Method::Nrm2, states.slice_mut()?);
                Ok(protocol::all_reduce(&ranks, &arguments, &mut batch)?)
            })
        })
    }

    fn store(&self, state: Array) -> PyResult<Vec<u8>> {
        guarded(|| {
            with_fold!(self, |fold: T| Ok(__binding::to_bytes(
                fold,
                state.slice()?
            )))
        })
    }

    fn load(&self, bytes: &[u8], mut state: Output) -> PyResult<()> {
        guarded(|| {
            with_fold!(self, |fold: T| {
                __binding::from_bytes(fold, bytes, state.slice_mut()?).map_err(value_error)
            })
        })
    }
}
