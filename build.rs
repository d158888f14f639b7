//! Tells the crate when it is built with no optimisation, which no built-in `cfg` does, and when
//! it is a draft: a build for its developers that leaves most kernels out. See docs/testing.md.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(unoptimised)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        println!("cargo::rustc-cfg=unoptimised");
    }
    println!("cargo::rerun-if-env-changed=REPROBLAS_DRAFT");
    println!("cargo::rustc-check-cfg=cfg(draft)");
    if std::env::var_os("REPROBLAS_DRAFT").is_some() {
        println!("cargo::rustc-cfg=draft");
    }
}
