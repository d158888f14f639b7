//! Finding the two factors of each entry of compressed rows, whatever their formats.

use core::iter::zip;
use core::ops::Range;

use crate::exact::products::real::RealProduct;
use crate::exact::quick::segments::Products;
use crate::view::{Pattern, with_indices};
use crate::walk::Plane;

/// The factors of a range of entries. Those of a complex product take turns from its two pairs.
pub(super) struct Factors<'a> {
    pub(super) product: &'a RealProduct<'a>,
    pub(super) pattern: &'a Pattern<'a>,
    /// Whether the kernel can read them where they are.
    pub(super) is_plain: bool,
    /// The entries that were last gathered, and the column of B.
    held: (Range<usize>, usize),
    a: &'a mut [f64],
    x: &'a mut [f64],
}

impl<'a> Factors<'a> {
    /// Whether there are entries, and they need no copying.
    pub(super) fn are_plain(product: &RealProduct<'_>, entries: usize) -> bool {
        let is_plain = |plane: Plane<'_>| plane.in_place::<f64>().is_some();
        entries > 0 && matches!(product.pairs, [pair] if is_plain(pair.a) && is_plain(pair.b))
    }

    /// The scratch must hold any factors that are gathered at a time.
    pub(super) fn new(
        product: &'a RealProduct<'a>,
        pattern: &'a Pattern<'a>,
        is_plain: bool,
        [a, x]: [&'a mut [f64]; 2],
    ) -> Self {
        Self {
            product,
            pattern,
            is_plain,
            held: (0..0, 0),
            a,
            x,
        }
    }

    /// Those that meet column j of B.
    pub(super) fn products(&mut self, entries: Range<usize>, j: usize) -> Products<'_> {
        let pair = self.product.pairs[0];
        match (self.is_plain, pair.a.in_place(), pair.b.in_place()) {
            (true, Some(a), Some(b)) => Products {
                a: &a.dense_column(0)[entries.clone()],
                x: b.dense_column(j),
                indices: Some((self.pattern.indices.slice(entries), self.pattern.origin)),
            },
            _ => self.gather(entries, j),
        }
    }

    /// The same, always as copies.
    #[inline(never)]
    pub(super) fn gather(&mut self, entries: Range<usize>, j: usize) -> Products<'_> {
        let (pairs, origin) = (self.product.pairs, self.pattern.origin as usize);
        let len = entries.len() * pairs.len();
        let (a, x) = (&mut self.a[..len], &mut self.x[..len]);
        if self.held.0 != entries {
            match pairs {
                [pair] => pair.a.load([entries.start, 0], a),
                _ => zip(pairs, 0..).for_each(|(pair, turn)| {
                    zip(a.chunks_exact_mut(2), pair.a.column(entries.clone(), 0))
                        .for_each(|(slots, value)| slots[turn] = value);
                }),
            }
        }
        if self.held != (entries.clone(), j) {
            for (pair, turn) in zip(pairs, 0..) {
                with_indices!(self.pattern.indices, |indices| pair.b.specialised(
                    #[inline(always)]
                    |b| {
                        for (&index, entry) in zip(&indices[entries.clone()], 0..) {
                            x[entry * pairs.len() + turn] = b.get(index as usize - origin, j);
                        }
                    }
                ));
            }
        }
        self.held = (entries, j);
        Products {
            a,
            x,
            indices: None,
        }
    }
}
