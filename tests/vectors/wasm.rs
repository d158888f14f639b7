//! WebAssembly has no standard output, so messages go to `tests/portable/run-wasm.mjs`.

#![allow(unsafe_code)]

#[link(wasm_import_module = "host")]
// SAFETY: the host only reads, and checks the range.
unsafe extern "C" {
    safe fn report(start: *const u8, length: usize);
}

fn print(text: &str) {
    report(text.as_ptr(), text.len());
}

// SAFETY: nothing else has this name.
#[unsafe(no_mangle)]
extern "C" fn report_panics() {
    std::panic::set_hook(Box::new(|panic| print(&panic.to_string())));
}

/// The host fails a run without this report, in which no test can have run.
#[test]
fn the_level_is_scalar() {
    assert_eq!(reproblas::simd_level(), "scalar");
    print("level: scalar");
}
