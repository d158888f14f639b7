//! The native half of the Python package. It only hands arrays to the engine: the package has
//! checked the arguments, and NumPy has allocated the results.

// Each module imports only from those before it.
mod array;
mod call;
mod fork;
mod ranks;
mod signals;
mod threads;

mod binned;
mod integers;
mod layers;
mod reduce;

mod moving;
mod products;
mod table;

mod covariance;
mod plain;

use pyo3::prelude::*;
use reproblas::__binding::Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// The instruction set in use: "scalar", "sse2", "avx2", "avx512" or "neon".
#[pyfunction]
fn simd_level() -> &'static str {
    reproblas::simd_level()
}

#[pymodule]
mod _native {
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        binned::Form,
        call::call_in_default_mode,
        covariance::{covariance, pair_totals, partners, write_pairs},
        integers::{accumulate_integers, add_integers, convert_integers},
        layers::add_to_layers,
        moving::{moving, window_bounds},
        plain::{plain_product, plain_reduction},
        products::{multiply, multiply_stacks},
        ranks::{Item, RanksError, agree, refuse},
        reduce::{cumsum, cumsum_groups, first_nonfinite, reduce, reduce_groups},
        signals::set_handler,
        simd_level,
        table::Table,
        threads::{after_fork, get_num_threads, set_num_threads},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // A mistyped REPROBLAS_SIMD would otherwise look like a bug in the first reduction.
        crate::call::caught(reproblas::simd_level).map_err(PyValueError::new_err)?;
        reproblas::__binding::POOL.get_or_init(|| &crate::threads::Threads);
        #[cfg(unix)]
        crate::fork::register()?;
        // The spare memory is taken now, while there is some.
        reproblas::__binding::with_spares(|| ());
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
