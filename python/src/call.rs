//! What surrounds every call of the engine: the GIL, signals, the floating-point mode, panics and a
//! lack of memory.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use reproblas::__binding::{self, attempt, with_spares};
use reproblas::exact::__engine::Stop;
use reproblas::raw::with_default_float_env;

/// A call with fewer terms keeps the GIL, since getting it back can take 5 ms.
const FEW_TERMS: usize = 1 << 12;

/// For the same reason, a call looks for signals no more often than this.
const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(100);

/// The engine may ask whether to stop every microsecond, so few of its questions read the clock.
const QUESTIONS_A_READING: u64 = 4;

pub fn value_error(message: impl ToString) -> PyErr {
    PyValueError::new_err(message.to_string())
}

/// Runs `work`, which has about so many terms. If a signal handler raises, `work` is told to stop
/// and that is the error.
pub fn run<T: Send>(
    py: Python<'_>,
    terms: usize,
    work: impl FnOnce(Option<Stop<'_>>) -> PyResult<T> + Send,
) -> PyResult<T> {
    let work = |stop: Option<Stop<'_>>| {
        __binding::check();
        work(stop)
    };
    if terms < FEW_TERMS {
        return guarded(|| work(None));
    }
    py.detach(|| {
        let signals = Arc::new(Signals::new());
        CURRENT.set(Some(signals.clone()));
        let result = guarded(|| work(Some(&|| signals.have_raised())));
        CURRENT.take();
        let error = Arc::into_inner(signals).and_then(|signals| signals.error.into_inner());
        error.map_or(result, Err)
    })
}

thread_local! {
    /// Those of the call that this thread is in, unless it is running their handlers.
    static CURRENT: Cell<Option<Arc<Signals>>> = const { Cell::new(None) };
}

/// Looks for signals, for a thread that has done its own share of a call and waits for the others.
pub fn look_for_signals() {
    if let Some(signals) = CURRENT.take() {
        signals.have_raised();
        CURRENT.set(Some(signals));
    }
}

/// Runs `work` in the default floating-point mode, and makes an ordinary exception of a panic or
/// a lack of memory.
pub fn guarded<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    caught(|| attempt(|| with_spares(|| with_default_float_env(work))))
        .map_err(|text| PyRuntimeError::new_err(format!("a bug in reproblas: {text}")))?
        .map_err(|error| PyMemoryError::new_err(error.to_string()))?
}

/// `function(*args, **kwargs)` in the default floating-point mode.
#[pyfunction]
pub fn call_in_default_mode<'py>(
    function: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
    kwargs: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    with_default_float_env(|| function.call(args, Some(kwargs)))
}

/// What `work` returns, or the message of its panic.
pub fn caught<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        text.or(panic.downcast_ref().copied())
            .unwrap_or_default()
            .into()
    })
}

/// Lets the calling thread run Python's signal handlers while it works.
struct Signals {
    caller: usize,
    start: Instant,
    questions: AtomicU64,
    checks: AtomicU64,
    error: OnceLock<PyErr>,
}

/// Differs between live threads, and is cheaper to get than a `ThreadId`.
fn this_thread() -> usize {
    thread_local!(static PLACE: u8 = const { 0 });
    PLACE.with(|place| std::ptr::from_ref(place).addr())
}

impl Signals {
    fn new() -> Self {
        Self {
            caller: this_thread(),
            start: Instant::now(),
            questions: AtomicU64::new(0),
            checks: AtomicU64::new(0),
            error: OnceLock::new(),
        }
    }

    fn have_raised(&self) -> bool {
        if self.error.get().is_none() && this_thread() == self.caller && self.is_time() {
            // A handler may make calls of its own.
            let current = CURRENT.take();
            if let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) {
                self.error.get_or_init(|| error);
            }
            CURRENT.set(current);
        }
        self.error.get().is_some()
    }

    fn is_time(&self) -> bool {
        let questions = self.questions.load(Relaxed) + 1;
        self.questions.store(questions, Relaxed);
        questions.is_multiple_of(QUESTIONS_A_READING) && {
            let due = self.start.elapsed().div_duration_f64(BETWEEN_SIGNAL_CHECKS) as u64;
            self.checks.swap(due, Relaxed) < due
        }
    }
}
