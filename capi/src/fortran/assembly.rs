//! The functions behind the module `reproblas_assembly`.

use reproblas::exact::__engine::Components;

use crate::call::{Call, export};
use crate::element::Word;
use crate::exact::assembly::Plan;
use crate::link::Mesh;

/// `extents` in `fortran/reproblas_assembly.f90.in`: the sizes of one call's contiguous arrays.
#[repr(C)]
struct Extents {
    /// Of the terms, and of the sums.
    lens: [usize; 2],
    components: [usize; 2],
    /// The terms of an element, or 0 if that is no axis of its own.
    corners: usize,
    /// Whether the components are the last axis, and not the first.
    are_arrays: bool,
}

/// The arrays must have these extents.
unsafe fn sum<T: Word>(plan: *const Plan, extents: &Extents, terms: *const T, out: *mut T) {
    let call = Call(match extents.are_arrays {
        true => "exact_assembly%sum_arrays",
        false => "exact_assembly%sum",
    });
    // SAFETY: a plan's handle is null or valid.
    let Some(plan) = (unsafe { plan.as_ref() }) else {
        call.refuse(format_args!(
            "the plan has not been made, or has been freed"
        ));
    };
    plan.sum(call, |shape, run| {
        let ([n, m], [count, outputs]) = (extents.lens, extents.components);
        let (found, expected) = (extents.corners, plan.corners);
        // SAFETY: the caller's promise, and Fortran's rules keep the arguments apart.
        let (terms, mut out) = unsafe {
            (
                call.slice("terms", n, terms),
                call.slice_mut("sums", m, out),
            )
        };
        if count != outputs {
            run(Err(format!(
                "terms has {count} components, but sums has {outputs}"
            )));
        } else if found != expected && found.min(expected) > 0 {
            run(Err(format!(
                "an element has {found} terms, but had {expected} targets"
            )));
        } else if extents.are_arrays {
            let terms = Vec::from_iter((0..count).map(|i| &terms[n / count * i..][..n / count]));
            let next = |_| out.split_off_mut(..m / count).unwrap_or_default();
            let mut out = Vec::from_iter((0..count).map(next));
            run(Components::arrays(shape, &terms, &mut out));
        } else {
            run(Components::interleaved(shape, count, terms, out));
        }
    });
}

export! {
    [reproblas_fortran_assembly_new]
    fn(mesh: &Mesh) -> *mut Plan {
        Plan::local(Call("exact_assembly"), mesh)
    }

    [reproblas_fortran_assembly_dsum: f64, reproblas_fortran_assembly_ssum: f32]
    fn(plan: *const Plan, extents: &Extents, terms: *const T, sums: *mut T) {
        sum(plan, extents, terms, sums);
    }
}
