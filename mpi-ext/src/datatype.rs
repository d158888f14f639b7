//! The size and bounds of a datatype.

use mpi::datatype::UncommittedDatatype;
use mpi::ffi;

use crate::checks::running;
use crate::error::Error;

/// How a datatype lies in memory, in bytes. The figures are right above 2 GiB too.
///
/// ```
/// use mpi::datatype::UserDatatype;
/// use mpi::traits::Equivalence;
/// use mpi_ext::TypeLayout;
///
/// let _universe = mpi::initialize().unwrap();
/// let every_other = UserDatatype::vector(3, 1, 2, &f64::equivalent_datatype());
/// let layout = TypeLayout::of(&every_other)?;
/// assert_eq!((layout.size, layout.extent), (24, 40));
/// # Ok::<(), mpi_ext::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TypeLayout {
    /// The data in one element, without gaps: what a message carries.
    pub size: i64,
    /// Where an element starts, from its address.
    pub lower_bound: i64,
    /// The step from one element to the next.
    pub extent: i64,
    /// The lower bound plus the extent.
    pub upper_bound: i64,
}

impl TypeLayout {
    /// The layout of any datatype, committed or not. Local.
    ///
    /// # Errors
    /// If MPI isn't running.
    #[expect(unsafe_code)]
    pub fn of(datatype: &impl UncommittedDatatype) -> Result<Self, Error> {
        running()?;
        let (mut size, mut lower_bound, mut extent) = (0, 0, 0);
        // SAFETY: MPI is running, the handle is live while it is borrowed, and the pointers are to locals.
        unsafe {
            // The calls without `_x` count in a C `int`.
            ffi::MPI_Type_size_x(datatype.as_raw(), &mut size);
            ffi::MPI_Type_get_extent_x(datatype.as_raw(), &mut lower_bound, &mut extent);
        }
        Ok(Self {
            size,
            lower_bound,
            extent,
            upper_bound: lower_bound + extent,
        })
    }
}
