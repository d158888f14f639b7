//! What one collective call can carry.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::bytes;
use super::payload::Payload;
use crate::{Accumulator, Binned, Exact, Real, Scalar, SumSquares};

/// Accumulators that are reduced in one call.
///
/// A batch is an accumulator; a slice, array, `Vec` or boxed slice of them; a mutable reference
/// to a batch; or a tuple of up to 12 batches. The trait is sealed.
#[expect(private_bounds)]
pub trait Batch: Parts {}

impl<B: Parts + ?Sized> Batch for B {}

/// A batch with its types erased, so that most of the protocol is compiled once.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a batch of accumulators",
    note = "pass accumulators by `&mut`, and nested arrays through `as_flattened_mut()`",
    note = "for plain numbers, use `Reducer::all_sum`"
)]
pub(crate) trait Parts {
    /// Visits each of its arrays, in order.
    fn each_part<'a>(&'a mut self, visit: &mut dyn FnMut(Payload, &'a mut [u8]));
}

impl<A: Accumulator> Parts for [A] {
    #[inline(always)]
    fn each_part<'a>(&'a mut self, visit: &mut dyn FnMut(Payload, &'a mut [u8])) {
        visit(Payload::Accumulator(A::FORM), bytes::of_accumulators(self));
    }
}

/// An array whose type is known only at run time.
pub(crate) struct Part<'a>(pub(crate) Payload, pub(crate) &'a mut [u8]);

impl Parts for Part<'_> {
    fn each_part<'a>(&'a mut self, visit: &mut dyn FnMut(Payload, &'a mut [u8])) {
        visit(self.0, self.1);
    }
}

/// Makes each type a batch through another that it lends.
macro_rules! lend {
    ($([$($generics:tt)*] $type:ty => |$this:ident| $lent:expr;)*) => {$(
        impl<$($generics)*> Parts for $type {
            #[inline(always)]
            fn each_part<'a>(&'a mut self, visit: &mut dyn FnMut(Payload, &'a mut [u8])) {
                let $this = self;
                Parts::each_part($lent, visit);
            }
        }
    )*};
}

// One implementation for every `Accumulator` would overlap with the one for references.
lend! {
    [T: Scalar, const K: usize] Binned<T, K> => |one| core::slice::from_mut(one);
    [R: Real, const K: usize] SumSquares<R, K> => |one| core::slice::from_mut(one);
    [R: Real] Exact<R> => |one| core::slice::from_mut(one);
    [A: Accumulator, const N: usize] [A; N] => |many| &mut many[..];
    [A: Accumulator] Vec<A> => |many| &mut many[..];
    [A: Accumulator] Box<[A]> => |many| &mut many[..];
    [B: Parts + ?Sized] &mut B => |batch| &mut **batch;
}

macro_rules! tuples {
    () => {};
    ($First:ident $first:ident $($Rest:ident $rest:ident)*) => {
        impl<$First: Parts, $($Rest: Parts),*> Parts for ($First, $($Rest),*) {
            #[inline(always)]
            fn each_part<'a>(&'a mut self, visit: &mut dyn FnMut(Payload, &'a mut [u8])) {
                let ($first, $($rest),*) = self;
                $first.each_part(visit);
                $($rest.each_part(visit);)*
            }
        }
        tuples!($($Rest $rest)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
