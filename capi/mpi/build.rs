//! Gives the shared library the name under which it is installed, and the paths to what it needs.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for variable in ["MPI_PKG_CONFIG", "CRAY_MPICH_DIR", "MPICC"] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libbinnedmpi.so.0");
        // libreproblas is installed beside it. A program's own rpath serves only the program.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-rpath,$ORIGIN");
        // The mpi crate drops the wrapper's rpath, so the system's MPI would be loaded in place of
        // one in its own prefix. If there is no MPI, that crate's build says why.
        for folder in build_probe_mpi::probe().map_or(vec![], |mpi| mpi.lib_paths) {
            println!("cargo::rustc-link-arg=-Xlinker");
            println!("cargo::rustc-link-arg=-rpath={}", folder.display());
        }
    }
}
