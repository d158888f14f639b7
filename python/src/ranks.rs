//! The protocol's transport: a Python object that all-reduces bytes, over mpi4py.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use reproblas::protocol::{self, Message, Transport};

use crate::call::{guarded, value_error};

pyo3::create_exception!(
    reproblas._native,
    RanksError,
    PyValueError,
    "An error that every rank raises."
);

/// The package's `Ranks`.
#[derive(FromPyObject)]
pub struct Ranks {
    rank: i32,
    size: usize,
    call: String,
    all_reduce: Py<PyAny>,
}

pub struct Failure(PyErr);

impl From<protocol::Error> for Failure {
    fn from(error: protocol::Error) -> Self {
        Self(RanksError::new_err(error.to_string()))
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl Transport for Ranks {
    type Error = Failure;

    fn rank(&self) -> i32 {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.size
    }

    fn call(&self) -> &str {
        &self.call
    }

    fn all_reduce(&self, message: &mut Message) -> Result<(), Failure> {
        let exchange = |py: Python<'_>| {
            let arguments = (Item(message.item), message.send);
            let merged: PyBackedBytes = self.all_reduce.call1(py, arguments)?.extract(py)?;
            message.receive.copy_from_slice(&merged);
            Ok(())
        };
        Python::attach(exchange).map_err(Failure)
    }
}

/// Checks that every rank is at the step that `text` describes.
#[pyfunction]
pub fn agree(text: &str, ranks: Ranks) -> PyResult<()> {
    guarded(|| Ok(protocol::agree(&ranks, text)?))
}

/// Takes this rank's place in a call that it can't make, and raises the error that all ranks do.
#[pyfunction]
pub fn refuse(reason: &str, ranks: Ranks) -> PyResult<()> {
    guarded(|| Err(protocol::refuse(&ranks, reason).into()))
}

/// What a message is an array of.
#[pyclass(frozen, module = "reproblas._native")]
pub struct Item(protocol::Item);

#[pymethods]
impl Item {
    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    fn merge<'py>(&self, py: Python<'py>, a: &[u8], b: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
        if a.len() != b.len() {
            return Err(value_error("the messages differ in length"));
        }
        // CPython aligns the contents of `bytes` to a word.
        PyBytes::new_with(py, a.len(), |merged| {
            merged.copy_from_slice(a);
            guarded(|| {
                self.0.merge(merged, b);
                Ok(())
            })
        })
    }
}
