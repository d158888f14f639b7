//! Which instruction set to use: what the CPU has, capped by `REPROBLAS_SIMD`.

use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::overrides::Overrides;
use super::prefetch::detect_pattern;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Scalar = 1,
    Sse2,
    Neon,
    Avx2,
    Avx512,
}

/// The process's level, or 0 before the first use; and [`OVERRIDDEN`].
static CURRENT: AtomicU8 = AtomicU8::new(0);

/// Set for good once a test has chosen a level for a thread. It shares the level's byte, so that
/// other programs pay nothing to check it.
const OVERRIDDEN: u8 = 0x80;

fn update(change: impl Fn(u8) -> u8) {
    #[cfg(target_has_atomic = "8")]
    let _ = CURRENT.fetch_update(Relaxed, Relaxed, |old| Some(change(old)));
    #[cfg(not(target_has_atomic = "8"))]
    CURRENT.store(change(CURRENT.load(Relaxed)), Relaxed);
}

impl Level {
    const ALL: [Self; 5] = [
        Self::Scalar,
        Self::Sse2,
        Self::Neon,
        Self::Avx2,
        Self::Avx512,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Sse2 => "sse2",
            Self::Neon => "neon",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    fn named(name: &str) -> Self {
        match Self::ALL.into_iter().find(|level| level.name() == name) {
            Some(level) => level,
            None => panic!(
                "REPROBLAS_SIMD is {name:?}, but must be one of: {}",
                Self::ALL.map(Self::name).join(", ")
            ),
        }
    }

    #[inline(always)]
    pub(super) fn bytes(self) -> usize {
        match self {
            Self::Scalar | Self::Sse2 | Self::Neon => 16,
            Self::Avx2 => 32,
            Self::Avx512 => 64,
        }
    }

    fn is_available(self) -> bool {
        // Without `std` there is no detection, and the build's target features decide.
        macro_rules! x86_has {
            ($($feature:tt),+) => {{
                #[cfg(all(target_arch = "x86_64", feature = "std"))]
                let has = $(std::is_x86_feature_detected!($feature))&&+;
                #[cfg(not(all(target_arch = "x86_64", feature = "std")))]
                let has = cfg!(all($(target_feature = $feature),+));
                has && cfg!(all(target_arch = "x86_64", target_feature = "sse2"))
            }};
        }
        match self {
            Self::Scalar => true,
            Self::Sse2 => x86_has!("sse2"),
            Self::Avx2 => x86_has!("avx2", "fma"),
            Self::Avx512 => x86_has!("avx512f", "avx512dq", "avx512bw", "avx2", "fma"),
            Self::Neon => cfg!(all(
                target_arch = "aarch64",
                target_feature = "neon",
                target_endian = "little"
            )),
        }
    }

    /// The best available level that is no wider than this one.
    fn best_within(self) -> Self {
        let allowed = |level: &Self| self != Self::Scalar && level.bytes() <= self.bytes();
        let best = Self::ALL
            .into_iter()
            .rfind(|level| allowed(level) && level.is_available());
        best.unwrap_or(Self::Scalar)
    }

    /// Only the first choice counts, since a call that has begun relies on the level staying put.
    fn install(self) -> Self {
        detect_pattern();
        let best = self.best_within() as u8;
        update(|old| match old & !OVERRIDDEN {
            0 => old | best,
            _ => old,
        });
        find()
    }
}

#[inline(always)]
pub(super) fn current() -> Level {
    match CURRENT.load(Relaxed) {
        1 => Level::Scalar,
        2 => Level::Sse2,
        3 => Level::Neon,
        4 => Level::Avx2,
        5 => Level::Avx512,
        _ => find(),
    }
}

/// The thread's own level, or else the process's, which is detected on first use.
#[cold]
fn find() -> Level {
    let codes = [
        Overrides::current().level,
        CURRENT.load(Relaxed) & !OVERRIDDEN,
    ];
    if let Some(code) = codes.into_iter().find(|&code| code != 0) {
        return Level::ALL[usize::from(code) - 1];
    }
    #[cfg(feature = "std")]
    if let Some(name) = std::env::var_os("REPROBLAS_SIMD").filter(|name| !name.is_empty()) {
        return Level::named(&name.to_string_lossy()).install();
    }
    Level::Avx512.install()
}

/// If `REPROBLAS_SIMD` is mistyped, says so and chooses the widest level, so that no use panics.
#[cfg(feature = "std")]
pub fn choose_level_or_warn() {
    use std::io::Write;

    let Some(name) = std::env::var_os("REPROBLAS_SIMD") else {
        return;
    };
    if !name.is_empty() && Level::ALL.iter().all(|level| name != level.name()) {
        let names = Level::ALL.map(Level::name).join(", ");
        let _ = writeln!(
            std::io::stderr(),
            "reproblas: REPROBLAS_SIMD is {name:?}, and is ignored. It must be one of: {names}"
        );
        Level::Avx512.install();
    }
}

/// The instruction set in use: `"scalar"`, `"sse2"`, `"avx2"`, `"avx512"` or `"neon"`.
///
/// It is the widest that the CPU has, and affects speed only. The environment variable
/// `REPROBLAS_SIMD`, read once, caps it at the named level's width.
///
/// # Panics
///
/// If `REPROBLAS_SIMD` holds any other name. So does the first reduction.
///
/// ```
/// println!("reducing with {}", reproblas::simd_level());
/// ```
pub fn simd_level() -> &'static str {
    current().name()
}

impl Overrides {
    /// These, with the instruction set capped as `REPROBLAS_SIMD` would cap it.
    #[must_use]
    pub fn capped_at(self, name: &str) -> Self {
        update(|old| old | OVERRIDDEN);
        let level = Level::named(name).best_within() as u8;
        Self { level, ..self }
    }
}
