//! NumPy's arrays as the engine's views, through the array interface's C struct.
#![allow(unsafe_code, reason = "reads memory that NumPy owns")]

use std::ffi::{c_char, c_int, c_void};
use std::slice;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use pyo3::{Borrowed, intern};
use reproblas::exact::__engine::{Format, Keys, Numbers, NumbersMut};
use reproblas::{Complex, Matrix, NdView};

/// NumPy's `PyArrayInterface`.
#[repr(C)]
struct Interface {
    two: c_int,
    axes: c_int,
    kind: c_char,
    item_size: c_int,
    flags: c_int,
    shape: *const usize,
    strides: *const isize,
    data: *mut u8,
    description: *mut c_void,
}

const CONTIGUOUS: c_int = 0x1;
const ALIGNED: c_int = 0x100;
const NATIVE_ORDER: c_int = 0x200;
const WRITABLE: c_int = 0x400;

/// The kind and size of the package's records of two `f64`. It lets no other records through.
const HALVES: (u8, usize) = (b'V', 16);

/// A type whose size and NumPy kind identify it, and for which any bits are valid.
pub trait Element: Copy {
    const KIND: u8;
}

macro_rules! elements {
    ($($kind:literal: $($element:ty),+;)+) => {
        $($(impl Element for $element { const KIND: u8 = $kind; })+)+
    };
}

elements! {
    b'f': f32, f64;
    b'c': Complex<f32>, Complex<f64>;
    b'i': i8, i16, i32, i64;
    b'u': u8, u16, u32, u64;
}

/// An array in native byte order.
///
/// As with NumPy's own functions, the user must not write to it on another thread during a call.
pub struct Array {
    /// It keeps the array alive, and has its own copy of the shape and the strides.
    _capsule: Py<PyCapsule>,
    interface: *const Interface,
}

// SAFETY: nothing changes the interface, which lasts as long as the capsule.
unsafe impl Send for Array {}
// SAFETY: as above.
unsafe impl Sync for Array {}

impl<'py> FromPyObject<'_, 'py> for Array {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let capsule = array.getattr(intern!(array.py(), "__array_struct__"))?;
        let capsule = capsule.cast_into::<PyCapsule>()?;
        let array = Self {
            interface: capsule.pointer_checked(None)?.as_ptr().cast(),
            _capsule: capsule.unbind(),
        };
        // NumPy sets no flags for records.
        if array.element() != HALVES {
            array.require(NATIVE_ORDER, "in native byte order")?;
        }
        Ok(array)
    }
}

impl Array {
    fn interface(&self) -> &Interface {
        // SAFETY: that is what the capsule of `__array_struct__` holds.
        unsafe { &*self.interface }
    }

    fn per_axis<T>(&self, first: *const T) -> &[T] {
        match self.interface().axes {
            0 => &[],
            // SAFETY: the interface has one for each axis.
            axes => unsafe { slice::from_raw_parts(first, axes as usize) },
        }
    }

    pub fn shape(&self) -> &[usize] {
        self.per_axis(self.interface().shape)
    }

    /// The address of its first element, and the bytes between neighbours along each axis.
    pub fn layout(&self) -> (*mut u8, &[isize]) {
        let Interface { data, strides, .. } = *self.interface();
        (data, self.per_axis(strides))
    }

    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    fn element(&self) -> (u8, usize) {
        let interface = self.interface();
        (interface.kind as u8, interface.item_size as usize)
    }

    pub fn holds<T: Element>(&self) -> bool {
        self.element() == (T::KIND, size_of::<T>())
    }

    pub fn require_writable(&self) -> PyResult<()> {
        self.require(WRITABLE, "writable")
    }

    fn require(&self, flags: c_int, what: &str) -> PyResult<()> {
        match self.interface().flags & flags == flags {
            true => Ok(()),
            false => Err(PyValueError::new_err(format!("the array is not {what}"))),
        }
    }

    pub fn wrong_type(&self) -> PyErr {
        let (kind, size) = self.element();
        let kind = char::from(kind);
        PyTypeError::new_err(format!("the type '{kind}{size}' can't be used here"))
    }

    /// The format of its numbers, and whether they are complex.
    pub fn format(&self) -> PyResult<(Format, bool)> {
        Ok(match self.element() {
            (b'f', 8) => (Format::F64, false),
            (b'f', 4) => (Format::F32, false),
            (b'f', 2) => (Format::F16, false),
            // NumPy has no kind for bfloat16. The package lets no other void type through.
            (b'V', 2) => (Format::BF16, false),
            (b'c', 16) => (Format::F64, true),
            (b'c', 8) => (Format::F32, true),
            _ => return Err(self.wrong_type()),
        })
    }

    /// # Safety
    ///
    /// Each element must begin with a `T`.
    unsafe fn cast<T>(&self) -> NdView<'_, T> {
        let Interface { data, strides, .. } = *self.interface();
        // SAFETY: these are the array's own elements, and it outlives the view.
        unsafe { NdView::from_raw_bytes(data.cast(), self.shape(), self.per_axis(strides)) }
    }

    pub fn view<T: Element>(&self) -> PyResult<NdView<'_, T>> {
        // SAFETY: the type is checked.
        let view = self.holds::<T>().then(|| unsafe { self.cast() });
        view.ok_or_else(|| self.wrong_type())
    }

    pub fn mask(&self) -> PyResult<NdView<'_, bool>> {
        // SAFETY: the type is checked, and the engine reads a mask as bytes.
        let view = (self.element() == (b'b', 1)).then(|| unsafe { self.cast() });
        view.ok_or_else(|| self.wrong_type())
    }

    /// As [`numbers`](Self::numbers), or [`HALVES`], which only a reduction can read.
    pub fn terms(&self) -> PyResult<Numbers<'_>> {
        match self.element() {
            // SAFETY: any 16 bytes are two `f64`.
            HALVES => Ok(unsafe { Numbers::halves(self.cast::<u8>()) }),
            _ => self.numbers(),
        }
    }

    pub fn numbers(&self) -> PyResult<Numbers<'_>> {
        let (format, complex) = self.format()?;
        // SAFETY: the format is the array's own.
        Ok(unsafe { Numbers::new(self.cast::<u8>(), format, complex) })
    }

    /// The [numbers](Self::numbers) of a matrix's transpose.
    pub fn transposed(&self) -> PyResult<Numbers<'_>> {
        let ((format, complex), (first, strides)) = (self.format()?, self.layout());
        let (&[rows, cols], &[down, across]) = (self.shape(), strides) else {
            return Err(PyValueError::new_err("the array is not a matrix"));
        };
        // SAFETY: these are the array's own elements, in its own format.
        Ok(unsafe {
            let view = NdView::from_raw_bytes(first, &[cols, rows], &[across, down]);
            Numbers::new(view, format, complex)
        })
    }

    /// A vector of integers, as the keys of so many groups.
    pub fn keys(&self, groups: usize) -> PyResult<Keys<'_>> {
        macro_rules! keys {
            ($($key:ty),+) => {$(if self.holds::<$key>() && self.shape().len() == 1 {
                return Ok(Keys::new(&self.view::<$key>()?, groups));
            })+};
        }
        keys!(i64, i32, i16, i8, u64, u32, u16, u8);
        Err(self.wrong_type())
    }

    pub fn matrix<T: Element>(&self) -> PyResult<Matrix<'_, T>> {
        self.require(ALIGNED, "aligned")?;
        let (view, size) = (self.view::<T>()?, size_of::<T>() as isize);
        match (view.shape(), view.byte_strides()) {
            (&[rows, cols], &[down, across]) if down % size == 0 && across % size == 0 => {
                let first = self.interface().data.cast();
                // SAFETY: the same elements as the view's, and they are aligned.
                Ok(
                    unsafe {
                        Matrix::from_raw_parts(first, rows, cols, down / size, across / size)
                    },
                )
            }
            _ => Err(PyValueError::new_err("the array is not a matrix")),
        }
    }

    /// The address of its first element, if it can be a slice of `T`.
    fn first<T: Element>(&self) -> PyResult<*mut T> {
        self.require(CONTIGUOUS | ALIGNED, "contiguous and aligned")?;
        match (self.holds::<T>(), self.len()) {
            (false, _) => Err(self.wrong_type()),
            // NumPy calls any empty array aligned.
            (true, 0) => Ok(std::ptr::dangling_mut()),
            (true, _) => Ok(self.interface().data.cast()),
        }
    }

    pub fn slice<T: Element>(&self) -> PyResult<&[T]> {
        // SAFETY: `first` checks the type and the layout.
        Ok(unsafe { slice::from_raw_parts(self.first()?, self.len()) })
    }
}

/// A contiguous array that the package has made for results, and that nothing else uses.
pub struct Output(Array);

impl<'py> FromPyObject<'_, 'py> for Output {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = Array::extract(array)?;
        array.require(CONTIGUOUS | WRITABLE, "contiguous and writable")?;
        Ok(Self(array))
    }
}

impl std::ops::Deref for Output {
    type Target = Array;

    fn deref(&self) -> &Array {
        &self.0
    }
}

impl Output {
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the array is contiguous, writable and ours alone.
        unsafe { slice::from_raw_parts_mut(self.interface().data, self.len() * self.element().1) }
    }

    pub fn slice_mut<T: Element>(&mut self) -> PyResult<&mut [T]> {
        // SAFETY: as above, and `first` checks the type.
        Ok(unsafe { slice::from_raw_parts_mut(self.first()?, self.len()) })
    }

    pub fn numbers_mut(&mut self) -> PyResult<NumbersMut<'_>> {
        // SAFETY: as in `bytes`.
        Ok(unsafe { NumbersMut::new(self.numbers()?) })
    }
}
