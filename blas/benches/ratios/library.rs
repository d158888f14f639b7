//! Loading a BLAS with a LAPACK on top, and calling their Fortran routines.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::transmute;

pub struct Library {
    handles: [*mut c_void; 2],
    /// Before the name of each routine.
    prefix: &'static str,
    set_threads: &'static str,
}

fn open(namespace: libc::Lmid_t, path: &str) -> *mut c_void {
    // SAFETY: the path is a C string, and so is the message of a failure.
    unsafe {
        let handle = libc::dlmopen(
            namespace,
            CString::new(path).unwrap().as_ptr(),
            libc::RTLD_NOW,
        );
        assert!(!handle.is_null(), "{:?}", CStr::from_ptr(libc::dlerror()));
        handle
    }
}

impl Library {
    /// The two have a namespace of their own, in which `libblas.so.3` means this one.
    pub fn new(blas: &str, lapack: &str, set_threads: &'static str) -> Self {
        let (blas, mut namespace) = (open(libc::LM_ID_NEWLM, blas), 0);
        // SAFETY: this request writes an `Lmid_t`.
        let error = unsafe { libc::dlinfo(blas, libc::RTLD_DI_LMID, (&raw mut namespace).cast()) };
        assert_eq!(error, 0);
        Self {
            handles: [blas, open(namespace, lapack)],
            prefix: "",
            set_threads,
        }
    }

    /// OpenBLAS with its own LAPACK.
    pub fn with_prefix(&self, prefix: &'static str) -> Self {
        Self { prefix, ..*self }
    }

    fn symbol(&self, name: &str) -> *mut c_void {
        let c_name = CString::new(name).unwrap();
        // SAFETY: the handles are open.
        let symbols = self
            .handles
            .map(|handle| unsafe { libc::dlsym(handle, c_name.as_ptr()) });
        symbols
            .into_iter()
            .find(|symbol| !symbol.is_null())
            .expect(name)
    }

    pub fn set_threads(&self, threads: c_int) {
        // SAFETY: both libraries' functions have this type.
        unsafe {
            transmute::<*mut c_void, extern "C" fn(c_int)>(self.symbol(self.set_threads))(threads)
        }
    }

    /// The routine, to be called on these arguments. The lengths of its strings follow, and are 1.
    pub fn bind(&self, routine: &str, arguments: &[Argument]) -> impl Fn() + use<> {
        type U = usize;
        type Any = extern "C" fn(U, U, U, U, U, U, U, U, U, U, U, U, U, U, U, U);
        // SAFETY: a Fortran routine takes addresses, and ignores any that are to spare.
        let function = unsafe {
            transmute::<*mut c_void, Any>(self.symbol(&format!("{}{routine}_", self.prefix)))
        };
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = std::array::from_fn(|i| {
            arguments
                .get(i)
                .map_or(1, |argument| argument.0.expose_provenance())
        });
        move || function(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
    }
}

/// The address of a value, which is never freed.
#[derive(Clone, Copy)]
pub struct Argument(pub *mut u8);

impl Argument {
    /// It is aligned to 16 bytes and no more, as `malloc` gives large arrays.
    pub fn of<T>(values: impl IntoIterator<Item = T>) -> Self {
        Self(
            values
                .into_iter()
                .collect::<Vec<T>>()
                .leak()
                .as_mut_ptr()
                .cast(),
        )
    }
}
