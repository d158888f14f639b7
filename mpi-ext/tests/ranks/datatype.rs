use mpi::datatype::{DatatypeRef, UncommittedUserDatatype, UserDatatype};
use mpi::traits::*;
use mpi_ext::{Error, TypeLayout};

use crate::launch::{by_mpi, on_ranks};

/// Size, lower bound, extent and upper bound.
fn layout(datatype: &impl UncommittedDatatype) -> [i64; 4] {
    let layout = TypeLayout::of(datatype).unwrap();
    [
        layout.size,
        layout.lower_bound,
        layout.extent,
        layout.upper_bound,
    ]
}

/// `MPI_FLOAT_INT` is a macro, so the bindings lack it. Each MPI's `mpif.h` fixes its number.
#[expect(unsafe_code)]
fn float_int() -> DatatypeRef<'static> {
    let fortran_handle = by_mpi(48, 0x8c00_0000_u32 as i32);
    // SAFETY: MPI is running, and a predefined datatype is never freed.
    unsafe { DatatypeRef::from_raw(mpi::ffi::RSMPI_Type_f2c(fortran_handle)) }
}

#[test]
fn sizes_and_bounds() {
    let (int, double) = (i32::equivalent_datatype(), f64::equivalent_datatype());
    assert_eq!(TypeLayout::of(&int), Err(Error::NotRunning));
    on_ranks(&[1], |_| {
        assert_eq!(layout(&int), [4, 0, 4, 4]);
        assert_eq!(layout(&float_int()), [8, 0, 8, 8]);

        let padded = UserDatatype::structured(&[1, 1], &[0, 8], &[double, int]);
        assert_eq!(layout(&padded), [12, 0, 16, 16]);
        let around_its_address = UncommittedUserDatatype::indexed(&[1, 1], &[-2, 3], &int);
        assert_eq!(layout(&around_its_address), [8, -8, 24, 16]);

        let four_gib = UserDatatype::contiguous(1 << 29, &double);
        assert_eq!(layout(&four_gib), [1 << 32, 0, 1 << 32, 1 << 32]);
        let far_out = UserDatatype::heterogeneous_indexed(&[2], &[1 << 33], &four_gib);
        assert_eq!(layout(&far_out), [1 << 33, 1 << 33, 1 << 33, 1 << 34]);
    });
}
