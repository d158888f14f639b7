//! `binnedMPI.h`: the datatypes and operations of ReproBLAS.

use std::ffi::c_int;

use mpi::ffi::{MPI_Datatype, MPI_Op};
use mpi_ext::handles::Running;

use crate::bridge::{Caller, Item, Name};
use crate::{BRIDGE, items};

/// Checks the fold, and that MPI is running.
fn item(function: &'static str, element: u8, is_scaled: bool, fold: c_int) -> (Running, Item) {
    let caller = Caller::new(Name::new(function));
    let item = (BRIDGE.binned_item)(&caller, element, is_scaled, fold);
    (caller.require_mpi(), item)
}

macro_rules! export {
    ($($element:literal, scaled $is_scaled:literal: $datatype:ident, $operation:ident;)+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $datatype(fold: c_int) -> MPI_Datatype {
            let (running, item) = item(stringify!($datatype), $element, $is_scaled, fold);
            items::datatype(running, item)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $operation(fold: c_int) -> MPI_Op {
            let (running, _) = item(stringify!($operation), $element, $is_scaled, fold);
            items::operation(running)
        }
    )+};
}

export! {
    b'd', scaled false: binnedMPI_DOUBLE_BINNED, binnedMPI_DBDBADD;
    b's', scaled false: binnedMPI_FLOAT_BINNED, binnedMPI_SBSBADD;
    b'z', scaled false: binnedMPI_DOUBLE_COMPLEX_BINNED, binnedMPI_ZBZBADD;
    b'c', scaled false: binnedMPI_FLOAT_COMPLEX_BINNED, binnedMPI_CBCBADD;
    b'd', scaled true: binnedMPI_DOUBLE_BINNED_SCALED, binnedMPI_DBDBADDSQ;
    b's', scaled true: binnedMPI_FLOAT_BINNED_SCALED, binnedMPI_SBSBADDSQ;
}
