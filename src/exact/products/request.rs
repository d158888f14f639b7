//! A matrix product whose formats are known at run time, and the choice of its method.

use alloc::format;
use alloc::string::String;
use core::ops::Range;

use super::dense::{batch, blocks, gemv};
use super::real::{Pair, RealProduct};
use super::sparse::{columns, rows};
use crate::exact::reduce::job::Job;
use crate::exact::request::{Numbers, Request, Statistic, Stop};
use crate::exact::sink::{NumbersMut, Output, Sink, Update};
use crate::float::with_default_float_env;
use crate::view::{NdView, Pattern, element_count};
use crate::walk::Plane;

/// With fewer terms in each output, copying half of a symmetric product saves too little.
const SYMMETRIC_TERMS: usize = 24;

/// The left operand of a product.
#[derive(Clone)]
pub enum Factor<'a> {
    /// A matrix.
    Dense(Numbers<'a>),
    /// Where the entries are, and a vector with a value for each index.
    Sparse(Pattern<'a>, Numbers<'a>),
}

/// The operands and options of a [`Multiply`](crate::exact::Multiply).
#[derive(Clone)]
#[non_exhaustive]
pub struct ProductRequest<'a> {
    /// The left operand.
    pub a: Factor<'a>,
    /// The right operand: a matrix, or a vector, which counts as one column.
    pub b: Numbers<'a>,
    /// What becomes of the old output.
    pub update: Update,
    /// Whether to use rayon's threads.
    pub parallel: bool,
    /// If it ever says yes, the output means nothing.
    pub stop: Option<Stop<'a>>,
}

/// The shape of a matrix, or of a vector as a column.
fn matrix_shape(numbers: &Numbers<'_>) -> Option<[usize; 2]> {
    match *numbers.view.shape() {
        [rows] => Some([rows, 1]),
        [rows, cols] => Some([rows, cols]),
        _ => None,
    }
}

impl<'a> ProductRequest<'a> {
    /// A·B, on the calling thread.
    #[inline]
    #[must_use]
    pub fn new(a: Factor<'a>, b: Numbers<'a>) -> Self {
        Self {
            a,
            b,
            update: Update::Overwrite,
            parallel: false,
            stop: None,
        }
    }

    /// The numbers that A stores.
    pub(crate) fn values(&self) -> &Numbers<'a> {
        let (Factor::Dense(values) | Factor::Sparse(_, values)) = &self.a;
        values
    }

    /// Whether it may need more than its working memory once it has begun to write the output.
    #[must_use]
    pub fn may_run_out_midway(&self) -> bool {
        matches!(&self.a, Factor::Sparse(pattern, _) if !pattern.by_rows && pattern.shape[0] > 1 << 13)
    }

    /// Checks the shapes, and that the output is complex just if an operand is. Gives m, k and n
    /// for an m×k matrix times a k×n one.
    ///
    /// # Errors
    ///
    /// A message that names what is wrong.
    pub fn check(&self, out: &NumbersMut<'_>) -> Result<[usize; 3], String> {
        let a = match &self.a {
            Factor::Dense(a) => a.view.shape(),
            Factor::Sparse(pattern, values) => {
                let (len, shape) = (pattern.indices.len(), values.view.shape());
                if shape != [len] {
                    return Err(format!(
                        "the sparse matrix has {len} indices, but values of shape {shape:?}"
                    ));
                }
                &pattern.shape
            }
        };
        let (b, c) = (self.b.view.shape(), out.0.view.shape());
        match (a, matrix_shape(&self.b), matrix_shape(&out.0)) {
            _ if out.0.parts != self.values().parts.max(self.b.parts) => {
                Err("the output must be complex if an operand is, and otherwise real".into())
            }
            (&[m, k], Some([inner, n]), Some(shape)) if inner == k && shape == [m, n] => {
                match (&self.a, element_count(&[m, k, n])) {
                    (Factor::Dense(_), None) => Err(format!(
                        "the product of shapes {a:?} and {b:?} has more than isize::MAX terms"
                    )),
                    _ => Ok([m, k, n]),
                }
            }
            _ => Err(format!(
                "the shapes don't match: {a:?} times {b:?} into {c:?}"
            )),
        }
    }

    /// The terms of a dense A·B that has been checked, as those of a [`Statistic::Dot`] with m×n
    /// outputs.
    #[expect(unsafe_code)]
    pub(crate) fn terms(&self) -> Option<Request<'a>> {
        let Factor::Dense(a) = &self.a else {
            return None;
        };
        let (b, [k, n]) = (&self.b, matrix_shape(&self.b)?);
        let (&[m, _], &[down, across]) = (a.view.shape(), a.view.byte_strides()) else {
            return None;
        };
        let broadcast = |numbers: &Numbers<'a>, strides: [isize; 3]| {
            // SAFETY: the axis that is new repeats the matrix's own elements.
            let mut view =
                unsafe { NdView::from_raw_bytes(numbers.view.first, &[m, n, k], &strides) };
            view.conjugated = numbers.view.conjugated;
            Numbers { view, ..*numbers }
        };
        let strides = b.view.byte_strides();
        let a = broadcast(a, [down, 0, across]);
        let b = broadcast(b, [0, *strides.get(1).unwrap_or(&0), strides[0]]);
        // The engine follows the layout of its first operand, which should be the larger.
        let (x, y) = if m >= n { (a, b) } else { (b, a) };
        let mut request = Request::new(x);
        (request.y, request.parallel, request.stop) = (Some(y), self.parallel, self.stop);
        request.set_axes(&[2]);
        Some(request)
    }

    /// Rounds each element of the result to the output's format.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check) gives them. Nothing is then written.
    pub fn run(&self, mut out: NumbersMut<'_>) -> Result<(), String> {
        let shape = self.check(&out)?;
        if let Factor::Sparse(pattern, _) = &self.a
            && pattern.by_rows
        {
            let output = Output::of_product(&mut out, Update::Overwrite);
            let multiply = |product: &RealProduct<'_>, which| {
                rows::multiply(product, pattern, self.update, output.plane(which));
                true
            };
            self.each_part(shape, |part| output.part(part), multiply);
            return Ok(());
        }
        let output = Output::of_product(&mut out, self.update);
        let by_columns = output.leans_to_columns();
        if self.is_symmetric(shape) {
            let multiply = |product: &RealProduct<'_>, _| {
                blocks::multiply(product, by_columns, true);
                true
            };
            self.each_part(shape, |part| output.part(part), multiply);
            let out = output.plane(0);
            #[expect(unsafe_code)]
            // SAFETY: it is the output, and any other threads have finished.
            unsafe {
                if by_columns { out } else { out.t() }.mirror();
            }
            return Ok(());
        }
        self.run_into(shape, &output, |part| output.part(part), by_columns);
        Ok(())
    }

    /// Whether it is a real AᵀA or A·Aᵀ, of which only one half is worth computing.
    fn is_symmetric(&self, shape: [usize; 3]) -> bool {
        let (Factor::Dense(a), b) = (&self.a, &self.b) else {
            return false;
        };
        (a.parts, b.parts, self.update) == (1, 1, Update::Overwrite)
            && shape[1] >= SYMMETRIC_TERMS
            && blocks::suits(shape)
            && Plane::new(a.operand(), 0).is_same(&Plane::new(b.operand(), 0).t())
    }

    /// The request for a block of the outputs of a dense product that has been checked.
    pub(crate) fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let mut block = self.clone();
        if let Factor::Dense(a) = &mut block.a {
            a.view = a.view.clone().slice(0, rows);
        }
        if block.b.view.shape().len() == 2 {
            block.b.view = block.b.view.slice(1, cols);
        }
        block
    }

    /// Finishes every output of a checked product, unless A is in compressed rows. The kernels give the real
    /// and the imaginary parts to `part(0)` and `part(1)`, and the engine of reductions gives whole
    /// outputs to `sink`. `by_columns` says that the sink is quickest to fill down its columns.
    pub(crate) fn run_into<S: Sink>(
        &self,
        shape: [usize; 3],
        sink: &S,
        part: impl Fn(usize) -> S,
        by_columns: bool,
    ) {
        let parts = self.values().parts.max(self.b.parts);
        let multiply = |product: &RealProduct<'_>, _| {
            match &self.a {
                Factor::Sparse(pattern, _) => columns::multiply(product, pattern),
                Factor::Dense(_) if batch::multiply(product) => {}
                Factor::Dense(_) if blocks::suits(shape) => {
                    blocks::multiply(product, by_columns, false);
                }
                Factor::Dense(_) => return parts == 1 && gemv::multiply(product),
            }
            true
        };
        if !self.each_part(shape, part, multiply)
            && let Some(terms) = self.terms()
        {
            Job::new(&terms, Statistic::Dot, false)
                .expect("the shapes have been checked")
                .run(0..shape[0] * shape[2], sink);
        }
    }

    /// Gives `multiply` each part of the product with its number, and says whether it took them.
    fn each_part<S: Sink>(
        &self,
        shape: [usize; 3],
        part: impl Fn(usize) -> S,
        multiply: impl Fn(&RealProduct<'_>, usize) -> bool,
    ) -> bool {
        let ([m, _, n], parts) = (shape, self.values().parts.max(self.b.parts));
        let multiply_part = |which| {
            let pairs = Pair::all(self.values(), &self.b, which);
            let product = RealProduct {
                pairs: &pairs,
                transposes: &[pairs[0], pairs[pairs.len() - 1]].map(Pair::t)[..pairs.len()],
                shape,
                sink: &part(which),
                strides: [n, 1],
                parallel: self.parallel,
                stop: self.stop,
            };
            multiply(&product, which)
        };
        m == 0 || n == 0 || with_default_float_env(|| (0..parts).all(multiply_part))
    }
}
