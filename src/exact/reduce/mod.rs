//! Reductions along axes: cutting the work into tiles, sharing it among threads, and the passes.

pub(crate) mod job;
pub(crate) mod vectors;

mod cumsum;
mod nonfinite;

use alloc::string::String;

use super::request::Request;
use super::request::statistic::Statistic;
use super::sink::Output;
use crate::float::Format;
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
    #[inline(always)]
    pub fn run(&self, statistic: Statistic, format: Format, out: &mut [u8]) -> Result<(), String> {
        // A caller's constants settle most of the gate as it is compiled.
        let Some(small) = self.small(statistic) else {
            return self.run_planned(statistic, format, out);
        };
        small.write(statistic, format, out);
        Ok(())
    }

    fn run_planned(
        &self,
        statistic: Statistic,
        format: Format,
        out: &mut [u8],
    ) -> Result<(), String> {
        let (job, size) = (
            Job::new(self, statistic, false)?,
            self.output_size(statistic, format),
        );
        assert_eq!(Some(out.len()), job.outputs.len().checked_mul(size));
        job.run(
            0..job.outputs.len(),
            &Output::of_bytes(out, statistic, format, self.parts()),
        );
        Ok(())
    }
}
