//! The routines of the exact modules that go beyond sums, means, dot products and norms.

use std::ffi::c_int;
use std::iter::zip;
use std::slice;

use reproblas::__binding::reserve;
use reproblas::NdView;
use reproblas::exact::__engine::{Keys, Numbers, Request};

use super::array::Array;
use super::request::{format_of, mismatch, numbers_at, with_request};
use crate::bridge::{Name, OpenRanks, Operation, Ranks};
use crate::call::{Call, export, export_in_any_mode};
use crate::exact::query::{Query, first_nonfinite, kept_keys, statistic_of};
use crate::exact::status::{Fault, settle};
use crate::ranks::enter;

/// What a routine's results are of.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// All the terms, or those along `dim`.
    Axes,
    Groups,
    /// Each element, over the ranks.
    Each,
    FirstNonfinite,
}

/// In the order of their numbers in `fortran/reproblas_exact_binding.f90.in`: each routine's kind,
/// C's number for its statistic, and its names alone and over ranks.
const ROUTINES: [(Kind, c_int, [&str; 2]); 7] = [
    (Kind::Axes, 3, ["exact_asum", "exact_global_asum"]),
    (Kind::Axes, 5, ["exact_var", "exact_global_var"]),
    (Kind::Axes, 6, ["exact_std", "exact_global_std"]),
    (
        Kind::Groups,
        1,
        ["exact_group_sum", "exact_global_group_sum"],
    ),
    (
        Kind::Groups,
        2,
        ["exact_group_mean", "exact_global_group_mean"],
    ),
    (Kind::Each, 1, ["exact_allreduce"; 2]),
    (
        Kind::FirstNonfinite,
        1,
        ["exact_first_nonfinite", "exact_global_first_nonfinite"],
    ),
];

/// `query` in `fortran/reproblas_exact_binding.f90.in`.
#[repr(C)]
struct Arguments {
    routine: c_int,
    precision: c_int,
    ddof: i64,
    groups: i64,
    x: Array,
    weight: Array,
    mask: Array,
    keys: Array,
}

impl Arguments {
    fn name(&self, is_global: bool) -> &'static str {
        ROUTINES[self.routine as usize].2[usize::from(is_global)]
    }

    /// Each array must be as its description says, and `results` must have room for them.
    unsafe fn run(&self, call: Call, ranks: Option<&Ranks>, dim: Option<i64>, results: *mut u8) {
        let (kind, statistic, _) = ROUTINES[self.routine as usize];
        let run = |request: &Request<'_>, keys: Option<Keys<'_>>| {
            let statistic = statistic_of(statistic, self.ddof as f64)?;
            let query = Query {
                request,
                keys,
                statistic,
                format: format_of(self.precision),
            };
            // SAFETY: the caller's promise.
            unsafe { query.run(ranks, results) }
        };
        // SAFETY: the caller's promise.
        let work = |request: &Request<'_>| unsafe {
            match kind {
                Kind::Axes => run(request, None),
                Kind::Groups => self.by_groups(call, run),
                Kind::Each => {
                    let mut request = request.clone();
                    request.set_axes(&[]);
                    run(&request, None)
                }
                Kind::FirstNonfinite => {
                    self.write_place(call, ranks, request, results.cast());
                    Ok(())
                }
            }
        };
        // SAFETY: as above.
        unsafe {
            with_request(
                (Operation::Sum, call),
                [&self.x, &self.weight, &self.mask],
                dim,
                |request, _| {
                    if settle(call, ranks, || work(request)) != 0 {
                        call.refuse(format_args!("there is no memory for the totals"));
                    }
                },
            );
        }
    }

    /// The engine has a key for each element of a vector, so the arrays are laid out as vectors.
    /// They must be as their descriptions say, and the mask and the weights must conform.
    unsafe fn by_groups(
        &self,
        call: Call,
        run: impl FnOnce(&Request<'_>, Option<Keys<'_>>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (
            Self {
                x,
                weight,
                mask,
                keys,
                ..
            },
            shape,
        ) = (self, self.x.shape());
        if !shape.starts_with(keys.shape()) {
            mismatch(call, x, "keys", keys);
        }
        let groups =
            usize::try_from(self.groups).map_err(|_| format!("groups is {}", self.groups))?;
        let (mut x_copy, mut weight_copy) = (Vec::new(), Vec::new());
        // SAFETY: the caller's promise.
        unsafe {
            let given = zip(keys.addresses(shape), mask.addresses(shape)).map(|(key, flag)| {
                (!mask.is_present() || mask.integer(flag) & 0xff != 0).then(|| keys.integer(key))
            });
            let kept = kept_keys(given, 1, groups)?;
            let mut keys = Keys::new(&NdView::row_major(&kept, &[kept.len()]), groups);
            keys.drop_negative = true;
            let mut request = Request::new(flattened(x, shape, &mut x_copy));
            request.y = (weight.is_present()).then(|| flattened(weight, shape, &mut weight_copy));
            run(&request, Some(keys))
        }
    }

    /// Writes any rank, and then the subscripts from 1. With no such element they are −1 and 0s.
    unsafe fn write_place(
        &self,
        call: Call,
        ranks: Option<&Ranks>,
        request: &Request<'_>,
        place: *mut i64,
    ) {
        let (axes, skipped) = (self.x.shape().len(), usize::from(ranks.is_none()));
        let mut words = vec![0; 1 + axes];
        words[0] = -1;
        if let Some((rank, index)) = first_nonfinite(call, ranks, request) {
            if index.len() != axes {
                call.refuse(format_args!(
                    "x has {axes} axes here, but {} on rank {rank}",
                    index.len()
                ));
            }
            words[0] = rank.into();
            zip(&mut words[1..], index.iter().rev()).for_each(|(word, &i)| *word = i as i64 + 1);
        }
        // SAFETY: the module passes an array of this length.
        unsafe { slice::from_raw_parts_mut(place, 1 + axes - skipped) }
            .copy_from_slice(&words[skipped..]);
    }
}

/// A real array, repeated to `shape`, as a vector: where it lies if it can be, or else in `copy`.
/// It must be as its description says.
unsafe fn flattened<'a>(x: &'a Array, shape: &[usize], copy: &'a mut Vec<f64>) -> Numbers<'a> {
    let len: usize = shape.iter().product();
    // SAFETY: the caller's promise.
    unsafe {
        if len > 0 && x.shape() == shape && x.vector_from::<u8>(0).shape() == [len] {
            return numbers_at(x, x.vector_from(0));
        }
        reserve(copy, len);
        copy.extend(x.addresses(shape).map(|at| match x.element {
            b's' => at.cast::<f32>().read_unaligned().into(),
            _ => at.cast::<f64>().read_unaligned(),
        }));
    }
    NdView::row_major(copy, &[len]).into()
}

export! {
    [reproblas_fortran_exact_query]
    fn(arguments: &Arguments, results: *mut u8, dim: Option<&i64>) {
        arguments.run(Call(arguments.name(false)), None, dim.copied(), results);
    }
}

export_in_any_mode! {
    // `enter` sets the mode.
    [reproblas_fortran_exact_query_global]
    fn(arguments: &Arguments, results: *mut u8, comm: c_int, open: OpenRanks) {
        let ranks = &open(Name::new(arguments.name(true)), comm);
        enter(&ranks.caller, |call| arguments.run(call, Some(ranks), None, results));
    }
}
