//! Matrix products whose inner dimension is split over the ranks.

use alloc::vec::Vec;
use core::mem::take;
use core::ops::Range;

use super::arguments::Method;
use super::call::{Description, Signature, or_refuse, refuse};
use super::payload::Plain;
use super::rounds::{Rounds, Source, States, add_totals};
use super::totals::{OUTPUTS_AT_ONCE, grow};
use super::transport::Transport;
use crate::exact::products::request::{Factor, ProductRequest};
use crate::exact::reduce::job::Job;
use crate::exact::request::{Statistic, Totals};
use crate::exact::sink::{NumbersMut, Output, Sink, Update};
use crate::exact::total::Total;
use crate::float::with_default_float_env;
use crate::threads::pieces;
use crate::view::Pattern;

/// [`ProductRequest::run`], where each rank has some columns of A and the same rows of B. All get
/// the sum of the ranks' products, and any update is of a rank's own old output.
///
/// # Errors
/// As for [`reduce`](super::reduce), with what [`ProductRequest::check`] refuses.
///
/// # Panics
/// If the request has a `stop`.
pub fn multiply<T: Transport>(
    transport: &T,
    request: &ProductRequest<'_>,
    mut out: NumbersMut<'_>,
) -> Result<(), T::Error> {
    assert!(request.stop.is_none());
    let [m, k, n] = or_refuse(transport, request.check(&out))?;
    let (format, parts) = (out.0.format, out.0.parts);
    let signature = Signature {
        statistic: Statistic::Dot,
        format,
        parts: (parts, parts),
        skip_nan: false,
        update: request.update,
    };
    let (sink, shape) = (&Output::of_product(&mut out, request.update), &[m, n]);
    let call = |method| Description::new(method, signature, shape);
    with_default_float_env(|| match (&request.a, request.terms()) {
        (Factor::Sparse(pattern, _), _) => {
            let call = call(Method::SparseProduct);
            sparse(transport, call, request, pattern, sink)
        }
        (Factor::Dense(_), Some(terms)) => {
            let job = or_refuse(transport, Job::new(&terms, Statistic::Dot, true))?;
            let rounds = Rounds {
                transport,
                call: call(Method::Product),
                source: &Dense {
                    request,
                    shape: [k, n],
                    job,
                },
                sink,
                sinks_differ: request.update != Update::Overwrite,
            };
            rounds.run()
        }
        (Factor::Dense(_), None) => Err(refuse(transport, "the operands are not matrices")),
    })
}

/// This rank's share of a dense product.
struct Dense<'a> {
    request: &'a ProductRequest<'a>,
    /// That of B.
    shape: [usize; 2],
    /// The same outputs as dot products, for the few that need exact totals.
    job: Job<'a>,
}

impl Source for Dense<'_> {
    fn enclose(&self, mut outputs: Range<usize>, sink: &States<'_>) {
        let [k, n] = self.shape;
        // The range is taken in blocks: whole rows, or a part of one.
        while !outputs.is_empty() {
            let (i, j) = (outputs.start / n, outputs.start % n);
            let cols = outputs.len().min(n - j);
            let rows = if cols == n { outputs.len() / n } else { 1 };
            let block = self.request.block(i..i + rows, j..j + cols);
            let sink = sink.counted_from(outputs.start);
            block.run_into([rows, k, cols], &sink, |part| sink.part(part), false);
            outputs.start += rows * cols;
        }
    }

    fn totals(&self, outputs: &[usize], totals: &mut Vec<Totals<Total>>) {
        Source::totals(&self.job, outputs, totals);
    }
}

/// A sparse product sends no balls, only exact totals: sums of a few terms are often ties, which
/// balls would not decide, and their totals take few words.
fn sparse<T: Transport>(
    transport: &T,
    call: Description<'_>,
    request: &ProductRequest<'_>,
    pattern: &Pattern<'_>,
    sink: &Output<'_>,
) -> Result<(), T::Error> {
    call.open(transport, Plain::Sum, &mut [])?;
    let (m, n, each) = (call.shape[0], call.shape[1], call.signature.totals());
    // Compressed columns are read once for all the rows.
    let height = if pattern.by_rows {
        OUTPUTS_AT_ONCE
    } else {
        m.max(1)
    };
    // Short columns share their messages.
    let panels = pieces(0..n, (OUTPUTS_AT_ONCE / m.max(1)).max(1));
    for (rows, cols) in
        panels.flat_map(|cols| pieces(0..m, height).map(move |rows| (rows, cols.clone())))
    {
        // Another rank may have compressed columns, and so make all of a column's totals now.
        let outputs = if rows.start == 0 { m } else { 0 };
        let mut parts = grow(transport, outputs, || {
            request.sparse_totals(pattern, rows.clone(), cols.clone())
        })?;
        for piece in pieces(0..rows.len() * cols.len(), OUTPUTS_AT_ONCE) {
            let mut totals = Vec::from_iter(piece.clone().map(|i| {
                let mut totals = Totals::default();
                (0..each).for_each(|k| totals.sums[k] = take(&mut parts[k][i]));
                totals
            }));
            add_totals(transport, each, &mut totals)?;
            for (at, totals) in piece.zip(&totals) {
                let (i, j) = (rows.start + at % rows.len(), cols.start + at / rows.len());
                sink.exact(i * n + j, totals);
            }
        }
    }
    Ok(())
}
