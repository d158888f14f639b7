//! Time and memory.

use std::hint::black_box;
use std::thread::sleep;
use std::time::Duration;

use mpi::Threading;
use mpi::traits::*;
use mpi_ext::{MemoryUse, Timer, time, time_resolution};

use crate::launch::{on_ranks, on_ranks_with};

#[test]
fn the_clock_runs_before_during_and_after_mpi() {
    let before = time();
    assert!(time_resolution() > 0.0 && time_resolution() < 0.1);
    on_ranks_with(Threading::Single, &[1], |universe| {
        let during = time();
        drop(universe);
        sleep(Duration::from_millis(20));
        assert!(before < during && during + 0.02 <= time());
    });
}

#[test]
fn timers_nest() {
    let outer = Timer::start();
    sleep(Duration::from_millis(20));
    let inner = Timer::start();
    sleep(Duration::from_millis(10));
    let inner = inner.elapsed();
    assert!(inner >= 0.01 && outer.elapsed() >= inner + 0.02);
}

#[test]
fn timings_summarise_the_ranks_own_readings() {
    on_ranks(&[2], |world| {
        let timer = Timer::start();
        sleep(Duration::from_millis(100 * world.rank() as u64));
        let before = timer.elapsed();
        let timings = timer.all_reduce_elapsed(world).unwrap();
        let after = timer.elapsed();

        assert!(timings.min < timings.max && timings.max >= 0.1);
        assert_eq!(timings.mean, (timings.min + timings.max) / 2.0);
        assert!(
            [timings.min, timings.max]
                .iter()
                .any(|mine| (before..=after).contains(mine))
        );
        assert!(format!("{timings:.2}").ends_with(&format!(" s, max {:.2} s", timings.max)));
    });
}

#[test]
fn memory_grows_on_the_rank_that_uses_it() {
    const USED: u64 = 64 << 20;
    on_ranks(&[2], |world| {
        let before = MemoryUse::all_gather(world, "before").unwrap();
        let _used = black_box(vec![1_u8; USED as usize * world.rank() as usize]);
        let after = MemoryUse::all_gather(world, "after").unwrap();

        let bytes = |memory: &MemoryUse, rank: usize| memory.per_rank()[rank].unwrap();
        let growth = |rank| bytes(&after, rank).saturating_sub(bytes(&before, rank));
        assert!(growth(0) < USED / 4 && growth(1).abs_diff(USED) < USED / 4);
        assert_eq!(after.total(), Some(bytes(&after, 0) + bytes(&after, 1)));
        let mib = after.total().unwrap() as f64 / 1048576.0;
        assert!(
            after
                .to_string()
                .starts_with(&format!("after: {mib:.1} MiB resident"))
        );
    });
}

/// Runs `work` while this process can open no file.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn without_files<T>(work: impl FnOnce() -> T) -> T {
    let mut usual = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointers are to locals.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut usual);
        // MPI still polls its open descriptors, and `poll` refuses more than the limit.
        let lowest_free = libc::dup(2);
        libc::close(lowest_free);
        libc::setrlimit(
            libc::RLIMIT_NOFILE,
            &libc::rlimit {
                rlim_cur: lowest_free as _,
                ..usual
            },
        );
        let result = work();
        libc::setrlimit(libc::RLIMIT_NOFILE, &usual);
        result
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_rank_that_cannot_read_its_memory_hangs_no_other() {
    on_ranks(&[2], |world| {
        let measure = || MemoryUse::all_gather(world, "blind").unwrap();
        assert!(measure().total().is_some());
        let memory = if world.rank() == 1 {
            without_files(measure)
        } else {
            measure()
        };
        assert!(matches!(memory.per_rank(), [Some(_), None]));
        assert_eq!(memory.total(), None);
        assert!(memory.to_string().ends_with("(unknown on 1 of 2 ranks)"));
    });
}
