//! Keeping `fork` out of changes to totals.
//!
//! A child has only the thread that forked. A lock that another held would stay locked in it, and
//! a change that another was making would stay half made. So a fork waits for those to end.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

/// The threads that are in [`between_forks`], and those that are forking. Unlike a lock's state,
/// these can be reset in the child.
static WORKING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);

fn wait_for(threads: &AtomicUsize) {
    while threads.load(SeqCst) > 0 {
        sleep(Duration::from_micros(200));
    }
}

/// Runs `work` while no thread forks. It must not need the GIL, which a thread that forks keeps.
pub fn between_forks<T>(work: impl FnOnce() -> T) -> T {
    struct Working;
    impl Drop for Working {
        fn drop(&mut self) {
            WORKING.fetch_sub(1, SeqCst);
        }
    }
    loop {
        WORKING.fetch_add(1, SeqCst);
        let working = Working;
        if FORKING.load(SeqCst) == 0 {
            return work();
        }
        drop(working);
        wait_for(&FORKING);
    }
}

/// Makes every later fork wait. These hooks run after those of `os.register_at_fork`, which may
/// themselves add to totals, or wait for a thread that does.
#[cfg(unix)]
#[expect(unsafe_code)]
pub fn register() -> std::io::Result<()> {
    type Hook = extern "C" fn();
    // SAFETY: this is POSIX's signature, and Python never unloads a module.
    unsafe extern "C" {
        safe fn pthread_atfork(prepare: Hook, parent: Hook, child: Hook) -> std::ffi::c_int;
    }
    extern "C" fn prepare() {
        FORKING.fetch_add(1, SeqCst);
        wait_for(&WORKING);
    }
    extern "C" fn parent() {
        FORKING.fetch_sub(1, SeqCst);
    }
    extern "C" fn child() {
        FORKING.store(0, SeqCst);
        WORKING.store(0, SeqCst);
    }
    match pthread_atfork(prepare, parent, child) {
        0 => Ok(()),
        code => Err(std::io::Error::from_raw_os_error(code)),
    }
}
