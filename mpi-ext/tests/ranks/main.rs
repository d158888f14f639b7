//! The helpers, on real ranks where they need them.

/// Asserts that a call gave an error whose message holds `$cause`.
macro_rules! assert_refused {
    ($result:expr, $cause:expr) => {{
        let message = $result.map(drop).unwrap_err().to_string();
        assert!(message.contains($cause), "{message:?} lacks {:?}", $cause);
    }};
}

mod blocks;
mod datatype;
mod dims;
mod grid;
mod halo;
mod launch;
mod launcher;
mod measure;
