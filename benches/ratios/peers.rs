//! The libraries that we are compared with, loaded at run time.

use std::env;

use libloading::Library;

pub struct Peers {
    reproblas: Option<Library>,
    openblas: Option<Library>,
}

impl Peers {
    /// Call this before any thread starts.
    pub fn load() -> Self {
        // SAFETY: the process has one thread, so nothing reads the environment meanwhile.
        unsafe {
            env::set_var("OPENBLAS_NUM_THREADS", "1");
            env::remove_var("OPENBLAS_CORETYPE");
            env::remove_var("OPENBLAS_L2_SIZE");
        }
        let reproblas = env::var_os("REPROBLAS_C_LIB").map(|path| {
            // SAFETY: the user vouches for the library by naming it.
            unsafe { Library::new(&path) }
                .unwrap_or_else(|error| panic!("cannot load REPROBLAS_C_LIB={path:?}: {error}"))
        });
        if reproblas.is_none() {
            println!("The C column is left empty: REPROBLAS_C_LIB names no build of C ReproBLAS.");
        }
        // SAFETY: OpenBLAS's start-up code only picks its kernels.
        let openblas = unsafe { Library::new("libopenblas.so.0") }.ok();
        if openblas.is_none() {
            println!("The OpenBLAS column is left empty: libopenblas.so.0 is not installed.");
        }
        Self {
            reproblas,
            openblas,
        }
    }

    /// A function of C ReproBLAS. `F` must be its type, and be called while `self` lives.
    pub unsafe fn c<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller gives the type.
        self.reproblas
            .as_ref()
            .map(|library| *unsafe { library.get(name.as_bytes()) }.expect(name))
    }

    /// A function of OpenBLAS, on the same terms.
    pub unsafe fn openblas<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller gives the type.
        self.openblas
            .as_ref()
            .map(|library| *unsafe { library.get(name.as_bytes()) }.expect(name))
    }
}
