//! Calling any routine through any of its entry points.

use std::cell::RefCell;
use std::ffi::CStr;
use std::mem::transmute;

use reproblas_blas::{ENTRIES, Refusal};

use super::reference::{Number, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interface {
    Fortran,
    ColumnMajor,
    RowMajor,
}

pub const INTERFACES: [Interface; 3] = [
    Interface::Fortran,
    Interface::ColumnMajor,
    Interface::RowMajor,
];

#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// CBLAS's first code of its kind, the letters in the order of the codes, and this one.
    Choice(usize, &'static [u8], u8),
    Int(isize),
    Scalar(Type, Number),
    Array(*mut u8),
}

/// The routine, Netlib's number, the place in a CBLAS call, and the width of the handler's integers.
pub type Refused = (String, i32, i32, u32);

thread_local!(pub static REFUSED: RefCell<Vec<Refused>> = const { RefCell::new(Vec::new()) });

fn record(refusal: &Refusal, bits: u32) {
    // SAFETY: the library gives a C string.
    let routine = unsafe { CStr::from_ptr(refusal.routine) }.to_string_lossy();
    REFUSED.with_borrow_mut(|all| {
        all.push((routine.into(), refusal.number, refusal.cblas_place, bits))
    });
}

#[unsafe(no_mangle)]
extern "C" fn reproblas_blas_refuse_32(refusal: &Refusal) {
    record(refusal, 32);
}

#[unsafe(no_mangle)]
extern "C" fn reproblas_blas_refuse_64(refusal: &Refusal) {
    record(refusal, 64);
}

pub fn word(ty: Type, x: f64) -> u64 {
    match (ty.is_single(), x.is_nan()) {
        // A conversion need not keep a NaN's sign and payload.
        (true, true) => x.to_bits() >> 32 & 1 << 31 | x.to_bits() >> 29 & 0x7fff_ffff,
        (true, false) => (x as f32).to_bits().into(),
        (false, _) => x.to_bits(),
    }
}

/// A call with its arguments in place. On x86-64 and AArch64, floats have registers of their own and
/// the caller clears the stack, so one signature with arguments to spare fits every routine.
pub struct Call {
    function: *const (),
    integers: [usize; 14],
    floats: [f64; 2],
    _referents: Vec<[u64; 2]>,
}

impl Call {
    /// `has_layout` is true for levels 2 and 3.
    pub fn new(
        name: &str,
        interface: Interface,
        is_wide: bool,
        has_layout: bool,
        arguments: &[Argument],
    ) -> Self {
        let entry = ENTRIES.iter().find(|entry| entry.name == name).expect(name);
        let is_fortran = interface == Interface::Fortran;
        let (mut integers, mut floats) = (Vec::new(), Vec::new());
        let mut referents = Vec::with_capacity(arguments.len());
        let mut refer = |value: [u64; 2]| {
            referents.push(value);
            std::ptr::from_ref(referents.last().unwrap()).expose_provenance()
        };
        if has_layout && !is_fortran {
            integers.push(if interface == Interface::RowMajor {
                101
            } else {
                102
            });
        }
        for &argument in arguments {
            match argument {
                Argument::Array(array) => integers.push(array.expose_provenance()),
                Argument::Choice(_, _, letter) if is_fortran => {
                    // Either case will do.
                    let letter = if is_wide {
                        letter.to_ascii_lowercase()
                    } else {
                        letter
                    };
                    integers.push(refer([letter.into(), 0]));
                }
                Argument::Choice(first, letters, letter) => {
                    integers.push(
                        first
                            + letters
                                .iter()
                                .position(|&it| it == letter)
                                .unwrap_or(letters.len()),
                    );
                }
                Argument::Int(n) => {
                    // What follows a narrow integer is no part of it.
                    let bits = if is_wide {
                        n as u64
                    } else {
                        u64::from(n as u32) | 0x5a << 40
                    };
                    integers.push(if is_fortran {
                        refer([bits, 0])
                    } else {
                        bits as usize
                    });
                }
                Argument::Scalar(ty, x) if !is_fortran && !ty.is_complex() => {
                    floats.push(f64::from_bits(word(ty, x[0])))
                }
                Argument::Scalar(ty, x) => {
                    let [re, im] = x.map(|x| word(ty, x));
                    integers.push(refer(if ty.is_single() {
                        [re | im << 32, 0]
                    } else {
                        [re, im]
                    }));
                }
            }
        }
        integers.resize(14, 0);
        floats.resize(2, 0.0);
        Self {
            function: if is_fortran {
                entry.fortran
            } else {
                entry.cblas
            }[usize::from(is_wide)],
            integers: integers.try_into().unwrap(),
            floats: floats.try_into().unwrap(),
            _referents: referents,
        }
    }

    /// # Safety
    ///
    /// The arguments must suit the routine, and `O` must be what it returns.
    pub unsafe fn run<O>(&self) -> O {
        type U = usize;
        type Any<O> =
            unsafe extern "C-unwind" fn(f64, f64, U, U, U, U, U, U, U, U, U, U, U, U, U, U) -> O;
        let ([x, y], [a, b, c, d, e, f, g, h, i, j, k, l, m, n]) = (self.floats, self.integers);
        // SAFETY: the caller's promise, and the calling conventions above.
        unsafe {
            transmute::<*const (), Any<O>>(self.function)(
                x, y, a, b, c, d, e, f, g, h, i, j, k, l, m, n,
            )
        }
    }

    /// The words that a Fortran function of this type returns.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    pub unsafe fn value(&self, ty: Type) -> Vec<u64> {
        use reproblas::Complex;
        let single = |x: f32| u64::from(x.to_bits());
        // SAFETY: the caller's promise.
        unsafe {
            match ty.0 {
                's' => vec![single(self.run())],
                'd' => vec![self.run::<f64>().to_bits()],
                'c' => <[_; 2]>::from(parts(self.run::<Complex<f32>>()))
                    .map(single)
                    .into(),
                _ => <[_; 2]>::from(parts(self.run::<Complex<f64>>()))
                    .map(f64::to_bits)
                    .into(),
            }
        }
    }
}

fn parts<R>(z: reproblas::Complex<R>) -> (R, R) {
    (z.re, z.im)
}
