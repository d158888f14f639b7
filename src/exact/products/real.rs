//! One part of a product: its operands, its sink, and sharing it among threads.

use smallvec::SmallVec;

use crate::exact::quick::lanes::LANES;
use crate::exact::request::{Numbers, Stop, Totals};
use crate::exact::sink::{Run, Sink, Strip, Wants};
use crate::exact::total::Total;
use crate::float::Format;
use crate::threads::{self, Claims, Plan};
use crate::walk::Plane;

/// A product of real matrices. Each part of a complex product is the sum of two.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    /// For a sparse matrix, its values as one column.
    pub(crate) a: Plane<'a>,
    pub(crate) b: Plane<'a>,
}

impl<'a> Pair<'a> {
    /// The products that make up one part of A·B.
    pub(crate) fn all(a: &'a Numbers<'_>, b: &'a Numbers<'_>, part: usize) -> SmallVec<[Self; 2]> {
        let pair = |a_part: usize| {
            let b_part = part ^ a_part;
            (b_part < b.parts).then(|| Self {
                a: Plane::new(a.operand(), a_part).negated(a_part + b_part == 2),
                b: Plane::new(b.operand(), b_part),
            })
        };
        (0..a.parts).filter_map(pair).collect()
    }

    pub(crate) fn t(self) -> Self {
        Self {
            a: self.b.t(),
            b: self.a.t(),
        }
    }
}

/// A sum of products of real matrices, and where it goes.
pub(crate) struct RealProduct<'a> {
    /// One or two, of the same shapes and formats.
    pub(crate) pairs: &'a [Pair<'a>],
    /// Those of the transpose, if it is dense.
    pub(crate) transposes: &'a [Pair<'a>],
    /// m, k and n, for an m×k matrix times a k×n one.
    pub(crate) shape: [usize; 3],
    pub(crate) sink: &'a dyn Sink,
    /// How the sink's index of an output moves down a column, and along a row.
    pub(crate) strides: [usize; 2],
    pub(crate) parallel: bool,
    pub(crate) stop: Option<Stop<'a>>,
}

/// The scratch words for the highs, the lows or the radii of a strip: whole vectors, and one more
/// that keeps the arrays from sharing their cache sets.
pub(crate) fn strip_words(balls: usize) -> usize {
    balls.next_multiple_of(LANES) + LANES
}

/// The first `len` balls of a strip, padded to whole vectors.
#[inline(always)]
pub(crate) fn first_balls<'a>(balls: &'a mut [&mut [f64]; 3], len: usize) -> [&'a mut [f64]; 3] {
    balls.each_mut().map(
        #[inline(always)]
        |words| &mut words[..len.next_multiple_of(LANES)],
    )
}

impl RealProduct<'_> {
    /// The transpose of a dense product.
    pub(crate) fn t(&self) -> Self {
        let ([m, k, n], [down, across]) = (self.shape, self.strides);
        Self {
            pairs: self.transposes,
            transposes: self.pairs,
            shape: [n, k, m],
            strides: [across, down],
            ..*self
        }
    }

    /// The sink's index of output (i, j).
    #[inline(always)]
    pub(crate) fn index(&self, [i, j]: [usize; 2]) -> usize {
        i * self.strides[0] + j * self.strides[1]
    }

    /// Offers the balls of the outputs from `at` down that are `pending`, and counts those left.
    /// With the balls comes their [`Strip::trusts_specials`].
    #[inline]
    pub(crate) fn offer(
        &self,
        at: [usize; 2],
        (balls, trusts_specials): (&[&mut [f64]; 3], bool),
        pending: &mut [bool],
    ) -> usize {
        let strip = Strip::of([balls[0], balls[1], balls[2]], trusts_specials);
        self.offer_strip(at, strip, pending)
    }

    #[inline]
    pub(crate) fn offer_strip(
        &self,
        at: [usize; 2],
        strip: Strip<'_>,
        pending: &mut [bool],
    ) -> usize {
        let run = Run::new(self.index(at), self.strides[0] as isize);
        self.sink.quick_strip(run, strip, pending)
    }

    /// Whether plain sums in `f64` serve: no factor and no result is wider than `f32`.
    pub(crate) fn is_plain(&self) -> bool {
        let Pair { a, b } = self.pairs[0];
        self.sink.wants() == Wants::Single && ![a.format, b.format].contains(&Format::F64)
    }

    /// Finishes an output from its exact total.
    pub(crate) fn finish(&self, at: [usize; 2], total: Total) {
        self.sink.exact(self.index(at), &Totals::of(total));
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.is_some_and(|stop| stop())
    }

    /// How many threads are worth using for work that costs as much as summing `bytes` bytes.
    pub(crate) fn threads(&self, bytes: usize) -> usize {
        match self.parallel && !threads::is_short(2, bytes / 2) {
            true => threads::available(),
            false => 1,
        }
    }

    /// [`share`], with its options.
    pub(crate) fn share(&self, len: usize, bytes: usize, work: Work<'_>) {
        share((self.parallel, self.stop), len, bytes, work);
    }
}

pub(crate) type Work<'a> = &'a (dyn Fn(&mut dyn Iterator<Item = usize>) + Sync);

/// Calls `work` on each thread with its share of `0..len`, which ends early on a stop. Each item
/// costs as much as summing `bytes` bytes.
pub(crate) fn share(
    (parallel, stop): (bool, Option<Stop<'_>>),
    len: usize,
    bytes: usize,
    work: Work<'_>,
) {
    let goes_on = |_: &usize| !stop.is_some_and(|stop| stop());
    let work = |claims: Claims<'_>| work(&mut claims.flatten().take_while(goes_on));
    match Plan::new(parallel, len, bytes.max(1)) {
        Some(plan) => plan.fold(work, drop),
        None => work(&mut core::iter::once(0..len)),
    }
}
