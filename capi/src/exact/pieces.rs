//! `reproblas_exact_pieces.h`: a list of pieces that a program's threads share.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::{Mutex, PoisonError};

use reproblas::NdView;
use reproblas::exact::__engine::{Format, Formula, Numbers, Piece, PieceList, Request};
use reproblas::protocol::{self, StartedPieces};

use super::accumulator::Accumulator;
use crate::bridge::{Caller, Name, Ranks};
use crate::call::{Call, export, export_in_any_mode};
use crate::ranks::enter;

/// `reproblas_exact_pieces`. It owns memory only from its first piece to its results, so that
/// neither C nor Fortran needs a call to make or to free one.
#[repr(C)]
pub(crate) struct Pieces {
    held: AtomicPtr<Held>,
    /// Its own address, while it holds anything. That shows a copy, or one that was never set.
    address: AtomicPtr<Pieces>,
}

struct Held {
    /// Threads lock it only to push a piece that they have read.
    list: Mutex<PieceList<'static>>,
    started: Option<Box<Started>>,
}

/// A non-blocking call, whose buffers MPI is using.
struct Started {
    call: StartedPieces,
    ranks: Ranks,
    request: u64,
}

/// The pieces in the caller's memory, during one call.
#[derive(Clone, Copy)]
pub(crate) struct Shared<'a> {
    call: Call,
    pieces: &'a Pieces,
    /// The number of the first result in the caller's language.
    first: usize,
}

impl Shared<'_> {
    /// `pieces` must be null or point to the type, whose arrays must last until it is emptied.
    #[inline]
    pub(crate) unsafe fn new(call: Call, pieces: *const Pieces, first: usize) -> Self {
        // SAFETY: the caller's promise.
        let pieces = unsafe { &*call.aligned("pieces", pieces) };
        Self {
            call,
            pieces,
            first,
        }
    }

    /// What it holds, which the first thread to ask makes.
    fn held(self) -> *mut Held {
        let (Pieces { held, address }, own) = (self.pieces, ptr::from_ref(self.pieces).cast_mut());
        let found = held.load(Acquire);
        if found.is_null() {
            address.store(own, Relaxed);
            let made = Box::into_raw(Box::new(Held {
                list: Mutex::new(PieceList::watched(self.first)),
                started: None,
            }));
            return match held.compare_exchange(found, made, AcqRel, Acquire) {
                Ok(_) => made,
                Err(theirs) => {
                    // SAFETY: no other thread has seen it.
                    drop(unsafe { Box::from_raw(made) });
                    theirs
                }
            };
        }
        if address.load(Relaxed) != own {
            self.call.refuse(format_args!(
                "the pieces were never initialised, or are a copy: threads must share them"
            ));
        }
        found
    }

    /// The same, unless a call has been started.
    fn idle(self) -> *mut Held {
        let held = self.held();
        // SAFETY: it is ours until `take`, and `started` is written only while no thread adds.
        if unsafe { (*held).started.is_some() } {
            (self.call).refuse(format_args!(
                "the pieces have been started, and not waited for"
            ));
        }
        held
    }

    /// Empties it, and gives what it `held`. No other thread may be using it.
    fn take(self, held: *mut Held) -> (PieceList<'static>, Option<Box<Started>>) {
        self.pieces.held.store(ptr::null_mut(), Relaxed);
        // SAFETY: `held` made it from a box, and nothing else points to it now.
        let Held { list, started } = *unsafe { Box::from_raw(held) };
        (
            list.into_inner().unwrap_or_else(PoisonError::into_inner),
            started,
        )
    }

    pub(crate) fn push(self, piece: Result<Piece<'static>, String>) {
        // SAFETY: as in `idle`.
        let list = unsafe { &(*self.idle()).list };
        list.lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(piece);
    }

    pub(crate) fn add_accumulator(self, result: usize, sum: &Accumulator) {
        self.push(Ok(Piece::of_words(result, sum.total(self.call).as_words())));
    }

    pub(crate) fn clear(self) {
        self.take(self.idle());
    }

    pub(crate) fn results(self, ranks: Option<&Ranks>, roots: &[bool], results: &mut [f64]) {
        let (list, _) = self.take(self.idle());
        match ranks {
            None => self.call.or_refuse(list.results(roots, results)),
            Some(ranks) => {
                (self.call).or_refuse(protocol::reduce_pieces(ranks, &list, roots, results))
            }
        }
    }

    pub(crate) fn start(self, ranks: &Ranks, len: usize, roots: &[bool]) {
        // SAFETY: as in `idle`, and no other thread is using it.
        let held = unsafe { &mut *self.idle() };
        let list = held.list.get_mut().unwrap_or_else(PoisonError::into_inner);
        let started = held.started.insert(Box::new(Started {
            call: StartedPieces::new(ranks, list, len, roots),
            ranks: *ranks,
            request: 0,
        }));
        // SAFETY: the buffers are on the heap, and only `wait` touches or frees them.
        started.request = unsafe { ranks.start(&mut started.call.message()) };
    }

    /// It sets the floating-point mode itself.
    pub(crate) fn wait(self, results: &mut [f64]) {
        let (list, Some(mut started)) = self.take(self.held()) else {
            (self.call).refuse(format_args!("the pieces have not been started"));
        };
        let mut ranks = started.ranks;
        ranks.caller = Caller {
            function: Name::new(self.call.0),
            ..ranks.caller
        };
        enter(&ranks.caller, |call| {
            let (asked, len) = (started.call.results(), results.len());
            if asked != len {
                call.refuse(format_args!(
                    "{asked} results were started, but there is room for {len}"
                ));
            }
            call.or_refuse(list.check_samples());
            // SAFETY: `start` made the request, and this is its only wait.
            unsafe { (ranks.wait)(&ranks, started.request) };
            call.or_refuse(started.call.finish(&ranks, &list, results));
        });
    }
}

/// `reproblas_exact_section`.
#[repr(C)]
struct Section {
    first: *const u8,
    mask: *const bool,
    shape: [usize; 3],
    strides: [isize; 3],
    element: u8,
}

impl Section {
    /// Its shape without the leading axes that it doesn't use.
    fn shape(&self) -> &[usize] {
        &self.shape[self.shape[..2].iter().take_while(|&&len| len == 1).count()..]
    }

    /// The elements must be readable for as long as the view is used.
    #[inline(always)]
    unsafe fn view<T>(&self, first: *const T, size: usize) -> NdView<'static, T> {
        let (shape, strides) = (
            self.shape(),
            self.strides.map(|it| it.wrapping_mul(size as isize)),
        );
        // SAFETY: the caller's promise.
        unsafe { NdView::from_raw_bytes(first, shape, &strides[3 - shape.len()..]) }
    }

    /// As for [`view`](Self::view), unless there is an error.
    #[inline(always)]
    unsafe fn numbers(&self, name: &str) -> Result<Numbers<'static>, String> {
        let format = match self.element {
            b'd' => Format::F64,
            b's' => Format::F32,
            other => {
                let letter = other.escape_ascii();
                return Err(format!(
                    "the element of {name} is '{letter}', but must be 'd' or 's'"
                ));
            }
        };
        let (mut count, mut reach) = (1usize, 0usize);
        for (&len, stride) in self.shape.iter().zip(self.strides) {
            count = count.saturating_mul(len.max(1));
            reach =
                reach.saturating_add(len.saturating_sub(1).saturating_mul(stride.unsigned_abs()));
        }
        if count.max(reach) >= isize::MAX as usize / format.size() {
            let shape = Vec::from_iter(self.shape().iter().map(|len| len.cast_signed()));
            return Err(format!(
                "{name} has the shape {shape:?}, which no array can have at its strides"
            ));
        } else if self.first.is_null() && !self.shape.contains(&0) {
            return Err(format!("{name} is a null pointer"));
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { Numbers::new(self.view(self.first, format.size()), format, false) })
    }
}

/// The sections' elements and masks must last until the pieces are emptied.
unsafe fn read(
    result: usize,
    formula: Formula,
    x: &Section,
    y: Option<&Section>,
) -> Result<Piece<'static>, String> {
    // SAFETY: the caller's promise.
    unsafe {
        let mut request = Request::new(x.numbers("x")?);
        request.mask = (!x.mask.is_null()).then(|| x.view(x.mask, 1));
        if let Some(y) = y {
            request.y = Some(y.numbers("y")?);
            if x.shape != y.shape {
                let (x, y) = (x.shape(), y.shape());
                return Err(format!("x has the shape {x:?}, but y has the shape {y:?}"));
            } else if !y.mask.is_null() {
                return Err("y has a mask, but only x may".into());
            }
        }
        Piece::read(result, formula, request)
    }
}

/// The flags, of which there must be `n` unless the pointer is null.
unsafe fn roots_of<'a>(call: Call, n: usize, roots: *const bool) -> &'a [bool] {
    // SAFETY: the caller's promise.
    unsafe { call.slice("roots", if roots.is_null() { 0 } else { n }, roots) }
}

export! {
    [reproblas_exact_pieces_add_sum]
    fn(pieces: *const Pieces, k: usize, x: Section) {
        Shared::new(CALL, pieces, 0).push(read(k, Formula::Sum, &x, None));
    }

    [reproblas_exact_pieces_add_asum]
    fn(pieces: *const Pieces, k: usize, x: Section) {
        Shared::new(CALL, pieces, 0).push(read(k, Formula::Asum, &x, None));
    }

    [reproblas_exact_pieces_add_squares]
    fn(pieces: *const Pieces, k: usize, x: Section) {
        Shared::new(CALL, pieces, 0).push(read(k, Formula::Squares, &x, None));
    }

    [reproblas_exact_pieces_add_dot]
    fn(pieces: *const Pieces, k: usize, x: Section, y: Section) {
        Shared::new(CALL, pieces, 0).push(read(k, Formula::Dot, &x, Some(&y)));
    }

    [reproblas_exact_pieces_add_scaled_squares]
    fn(pieces: *const Pieces, k: usize, x: Section, y: Section) {
        Shared::new(CALL, pieces, 0).push(read(k, Formula::ScaledSquares, &x, Some(&y)));
    }

    [reproblas_exact_pieces_add_accumulator]
    fn(pieces: *const Pieces, k: usize, s: *const Accumulator) {
        Shared::new(CALL, pieces, 0).add_accumulator(k, &*CALL.aligned("s", s));
    }

    [reproblas_exact_pieces_results]
    fn(pieces: *const Pieces, n: usize, roots: *const bool, results: *mut f64) {
        Shared::new(CALL, pieces, 0).results(None, roots_of(CALL, n, roots), CALL.slice_mut("results", n, results));
    }
}

export_in_any_mode! {
    [reproblas_exact_pieces_wait]
    fn(pieces: *const Pieces, n: usize, results: *mut f64) {
        Shared::new(CALL, pieces, 0).wait(CALL.slice_mut("results", n, results));
    }

    [reproblas_exact_pieces_clear]
    fn(pieces: *const Pieces) {
        Shared::new(CALL, pieces, 0).clear();
    }
}

pub(crate) unsafe extern "C" fn global_results(
    ranks: &Ranks,
    pieces: *mut c_void,
    n: usize,
    roots: *const bool,
    results: *mut f64,
) {
    // SAFETY: the header says what each pointer must point to.
    enter(&ranks.caller, |call| unsafe {
        let (roots, results) = (
            roots_of(call, n, roots),
            call.slice_mut("results", n, results),
        );
        Shared::new(call, pieces.cast(), 0).results(Some(ranks), roots, results);
    });
}

pub(crate) unsafe extern "C" fn start(
    ranks: &Ranks,
    pieces: *mut c_void,
    n: usize,
    roots: *const bool,
) {
    // SAFETY: as above.
    enter(&ranks.caller, |call| unsafe {
        Shared::new(call, pieces.cast(), 0).start(
            ranks,
            call.size("n", n),
            roots_of(call, n, roots),
        );
    });
}
