//! Reductions along axes: cutting the work into tiles, sharing it among threads, and the passes.

pub(crate) mod job;
pub(crate) mod vectors;

mod cumsum;

use alloc::string::String;

use super::request::Request;
use super::request::statistic::Statistic;
use super::sink::Output;
use crate::float::{Format, with_default_float_env};
use job::Job;

impl Request<'_> {
    /// Writes the outputs in row-major order, in native byte order.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check) gives them. Nothing is then written.
    ///
    /// # Panics
    ///
    /// Unless `out` has [`output_size`](Self::output_size) bytes for each output.
    pub fn run(&self, statistic: Statistic, format: Format, out: &mut [u8]) -> Result<(), String> {
        let (bytes, size) = (out.len(), self.output_size(statistic, format));
        let output = Output::of_bytes(out, statistic, format, self.parts());
        if let Some(small) = self.small(statistic) {
            assert_eq!(bytes, size);
            with_default_float_env(|| small.run(&output));
            return Ok(());
        }
        let job = Job::new(self, statistic, false)?;
        assert_eq!(Some(bytes), job.outputs.len().checked_mul(size));
        job.run(0..job.outputs.len(), &output);
        Ok(())
    }
}
