//! Variances of terms that lie close together, far from zero.
//!
//! Σx² and (Σx)²/n then cancel by more bits than a ball has. But a variance is the same about any
//! *centre*, and nothing cancels about one of the terms. So a few terms of each output are sampled,
//! and if they are close, the first quick pass reads each term less that centre. Such differences
//! are nearly always exact. An output that has one that is not is left to the next pass.

use alloc::vec;
use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Job;
use super::by_columns::Panel;
use crate::exact::quick::centred::{About, Deviations};
use crate::exact::request::MAX_STREAMS;
use crate::float::{Float, Format};
use crate::simd::{dispatch, prefetch_far, widened};
use crate::threads::pieces;
use crate::view::{Matrix, with_scratch};
use crate::walk::{Block, Offsets};

/// The fewest and the most terms of an output that are sampled.
const SAMPLES: [usize; 2] = [3, 16];

/// The most terms that are centred at a time.
const CENTRED: usize = 1024;

/// The centres of a tile's outputs. They are 0 for an output that needs none.
pub(super) struct Centres {
    /// For each part of x.
    parts: Vec<Vec<f64>>,
    /// Whether any of an output's differences was rounded.
    rounded: Vec<AtomicBool>,
}

impl Centres {
    /// The numbers of the outputs whose totals mean nothing.
    pub(super) fn spoilt(&self) -> impl Iterator<Item = usize> {
        (0..self.rounded.len()).filter(|&i| self.rounded[i].load(Relaxed))
    }
}

impl Job<'_> {
    /// The centres for results of this format, unless no output needs one.
    pub(super) fn centres(&self, outputs: Range<usize>, format: Format) -> Option<Centres> {
        let (len, terms, parts) = (outputs.len(), self.terms.len(), self.request.parts().0);
        let samples = (terms / 32).clamp(SAMPLES[0], SAMPLES[1]).min(terms);
        // The least of each output's samples, the greatest, and how many it has.
        let empty = [f64::INFINITY, f64::NEG_INFINITY, 0.0].map(|x| vec![x; len]);
        let mut found = vec![empty; parts];
        for sample in 0..samples {
            let at = sample * (terms / samples);
            self.panels::<f64>(outputs.clone(), at..at + 1, &mut |rows, _, block| {
                for (words, x) in zip(&mut found, block.streams) {
                    let words = words.each_mut().map(|words| &mut words[rows.clone()]);
                    note(words, x.dense_column(0), block.kept);
                }
            });
        }
        // Terms that differ by more than this cancel by too little to matter.
        let (close, mut any) = (f64::pow2(if format == Format::F64 { -8 } else { -21 }), 0);
        let choose = |[mut centres, most, counts]: [Vec<f64>; 3]| {
            any |= widened(
                #[inline(always)]
                || {
                    let mut any = 0;
                    for (least, (&most, &count)) in zip(&mut centres, zip(&most, &counts)) {
                        let is_close = (most - *least < close * least.abs()) & (count > 1.0);
                        *least = if is_close { *least } else { 0.0 };
                        any += usize::from(is_close);
                    }
                    any
                },
            );
            centres
        };
        let parts = found.into_iter().map(choose).collect();
        // A few terms may be close by chance, and a few outputs can afford the exact pass.
        (any > len / 64).then(|| Centres {
            parts,
            rounded: (0..len).map(|_| AtomicBool::new(false)).collect(),
        })
    }

    /// [`read`](Self::read), with the centres taken off.
    pub(super) fn read_centred(
        &self,
        centres: &Centres,
        outputs: &[Offsets],
        terms: Range<usize>,
        take: &mut dyn FnMut(usize, &Block<'_, &[f64], MAX_STREAMS>),
    ) {
        let lens = [0, 1].map(|part| usize::from(part < centres.parts.len()));
        with_scratch(lens.map(|n| n * CENTRED.min(terms.len())), |mut buffers| {
            self.read::<f64>(outputs, terms, |i, block| {
                for range in pieces(0..block.len, CENTRED) {
                    let kept = block.kept.map(|kept| &kept[range.clone()]);
                    let mut streams = (block.streams).map(|x| x.get(range.clone()).unwrap_or(&[]));
                    for ((x, into), all) in zip(zip(&mut streams, &mut buffers), &centres.parts) {
                        let about = About::One(all[i]);
                        if dispatch(Deviations {
                            x,
                            kept,
                            about,
                            into,
                        }) {
                            centres.rounded[i].store(true, Relaxed);
                        }
                        *x = &into[..range.len()];
                    }
                    let len = range.len();
                    take(i, &Block { streams, kept, len });
                }
            });
        });
    }

    /// [`panels`](Self::panels), with the centres taken off. They are counted from the first output.
    pub(super) fn centred_panels(
        &self,
        centres: &Centres,
        outputs: Range<usize>,
        terms: Range<usize>,
        take: &mut dyn FnMut(Range<usize>, &Panel<'_, f64>),
    ) {
        let mut buffers = vec![Vec::new(); centres.parts.len()];
        let mut marks = vec![0; outputs.len()];
        self.panels::<f64>(outputs, terms, &mut |all_rows, _, block| {
            let [height, cols] = block.streams[0].shape();
            // A panel that has been copied is small already, and its flags can't be cut.
            let most = block.kept.map_or((CENTRED / cols).max(8), |_| height);
            for rows in pieces(0..height, most) {
                let own = all_rows.start + rows.start..all_rows.start + rows.end;
                let mut streams = block.streams.map(|x| match x.rows() {
                    0 => x,
                    _ => x.block(rows.clone(), 0..cols),
                });
                for ((x, buffer), all) in zip(zip(&mut streams, &mut buffers), &centres.parts) {
                    buffer.resize(buffer.len().max(rows.len() * cols), 0.0);
                    let buffer = &mut buffer[..rows.len() * cols];
                    let ahead = (x.strides()[1] as usize).wrapping_mul(cols * size_of::<f64>());
                    for (j, into) in buffer.chunks_exact_mut(rows.len()).enumerate() {
                        let x = x.dense_column(j);
                        x.chunks(8).for_each(|line| prefetch_far(line, ahead));
                        dispatch(Deviations {
                            x,
                            kept: block.kept.map(|kept| &kept[j * height..][..height]),
                            about: About::Each(&all[own.clone()], &mut marks[own.clone()]),
                            into,
                        });
                    }
                    *x = Matrix::col_major(buffer, rows.len(), cols);
                }
                let (kept, len) = (block.kept, rows.len() * cols);
                take(own, &Block { streams, kept, len });
            }
        });
        for (flag, _) in zip(&centres.rounded, marks).filter(|&(_, mark)| mark != 0) {
            flag.store(true, Relaxed);
        }
    }
}

/// Adds a sample of each output to the least of its samples, the greatest and their number.
fn note([least, most, counts]: [&mut [f64]; 3], x: &[f64], kept: Option<&[u8]>) {
    widened(
        #[inline(always)]
        || {
            let words = zip(zip(least, most), counts);
            for (i, (((least, most), count), &x)) in zip(words, x).enumerate() {
                let is_kept = kept.is_none_or(|kept| kept[i] != 0);
                *least = if is_kept & (x < *least) { x } else { *least };
                *most = if is_kept & (x > *most) { x } else { *most };
                *count += if is_kept { 1.0 } else { 0.0 };
            }
        },
    );
}
