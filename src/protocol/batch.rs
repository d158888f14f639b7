//! What one collective call can carry.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::bytes;
use super::label::Label;
use super::payload::Payload;
use crate::exact::table::Table;
use crate::exact::{Moments, Sums};
use crate::{Accumulator, Binned, Exact, Real, Scalar, SumSquares};

/// Accumulators that are reduced in one call.
///
/// A batch is an accumulator, a [`Sums`] or a [`Moments`]; a slice, array, `Vec` or boxed slice
/// of them; a mutable reference to a batch; or a tuple of up to 12 batches. The trait is sealed.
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

    /// Visits each of its `Sums` and `Moments`, whose sizes differ between ranks.
    #[inline(always)]
    fn each_table<'a>(&'a mut self, _visit: &mut dyn FnMut(&'a mut Table)) {}

    /// Visits what the ranks must agree on, beyond the types and lengths of the arrays.
    #[inline(always)]
    fn each_label(&self, _visit: &mut dyn FnMut(Label<'_>)) {}
}

impl Parts for Table {
    fn each_part<'a>(&'a mut self, _: &mut dyn FnMut(Payload, &'a mut [u8])) {}

    fn each_table<'a>(&'a mut self, visit: &mut dyn FnMut(&'a mut Table)) {
        visit(self);
    }

    fn each_label(&self, visit: &mut dyn FnMut(Label<'_>)) {
        let name = if self.is_moments { "Moments" } else { "Sums" };
        visit(Label::Type([self.is_moments.into(), 0], &name));
        visit(Label::Shape(&self.shape));
    }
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

/// Accumulators that stand for an array of this shape, on which the ranks must agree.
pub struct Shaped<'a, A>(pub &'a [usize], pub &'a mut [A]);

impl<A: Accumulator> Parts for Shaped<'_, A> {
    fn each_part<'a>(&'a mut self, visit: &mut dyn FnMut(Payload, &'a mut [u8])) {
        self.1.each_part(visit);
    }

    fn each_label(&self, visit: &mut dyn FnMut(Label<'_>)) {
        visit(Label::Shape(self.0));
    }
}

/// Makes each type a batch of what it holds. `$each` passes each of those to `$visit!`.
macro_rules! batches {
    ($([$($generics:tt)*] $type:ty => |$this:ident, $visit:ident| $each:expr;)*) => {$(
        impl<$($generics)*> Parts for $type {
            #[inline(always)]
            fn each_part<'a>(&'a mut self, visit: &mut dyn FnMut(Payload, &'a mut [u8])) {
                macro_rules! $visit { ($held:expr) => { $held.each_part(visit) } }
                let $this = self;
                $each
            }

            #[inline(always)]
            fn each_table<'a>(&'a mut self, visit: &mut dyn FnMut(&'a mut Table)) {
                macro_rules! $visit { ($held:expr) => { $held.each_table(visit) } }
                let $this = self;
                $each
            }

            #[inline(always)]
            fn each_label(&self, visit: &mut dyn FnMut(Label<'_>)) {
                macro_rules! $visit { ($held:expr) => { $held.each_label(visit) } }
                let $this = self;
                $each
            }
        }
    )*};
}

batches! {
    [] Sums => |sums, visit| visit!(sums.0);
    [] Moments => |moments, visit| visit!(moments.0);
    [] [Sums] => |many, visit| for sums in many { visit!(sums) };
    [] [Moments] => |many, visit| for moments in many { visit!(moments) };
    [const N: usize] [Sums; N] => |many, visit| visit!(many[..]);
    [const N: usize] [Moments; N] => |many, visit| visit!(many[..]);
    [] Vec<Sums> => |many, visit| visit!(many[..]);
    [] Vec<Moments> => |many, visit| visit!(many[..]);
    [] Box<[Sums]> => |many, visit| visit!(many[..]);
    [] Box<[Moments]> => |many, visit| visit!(many[..]);
    [A: Accumulator, const N: usize] [A; N] => |many, visit| visit!(many[..]);
    [A: Accumulator] Vec<A> => |many, visit| visit!(many[..]);
    [A: Accumulator] Box<[A]> => |many, visit| visit!(many[..]);
    [B: Parts + ?Sized] &mut B => |batch, visit| visit!(**batch);
}

/// One implementation for every `Accumulator` would overlap with the one for references.
macro_rules! accumulators {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Parts for $type {
            #[inline(always)]
            fn each_part<'a>(&'a mut self, visit: &mut dyn FnMut(Payload, &'a mut [u8])) {
                core::slice::from_mut(self).each_part(visit);
            }
        }
    )*};
}

accumulators! {
    [T: Scalar, const K: usize] Binned<T, K>;
    [R: Real, const K: usize] SumSquares<R, K>;
    [R: Real] Exact<R>;
}

macro_rules! tuples {
    () => {};
    ($First:ident $first:ident $($Rest:ident $rest:ident)*) => {
        batches! {
            [$First: Parts, $($Rest: Parts),*] ($First, $($Rest),*) => |tuple, visit| {
                let ($first, $($rest),*) = tuple;
                visit!($first);
                $(visit!($rest);)*
            };
        }
        tuples!($($Rest $rest)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
