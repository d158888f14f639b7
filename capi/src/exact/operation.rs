//! What the engine computes for each operation of C and Fortran.

use reproblas::exact::__engine::Statistic;

use crate::bridge::Operation;

impl Operation {
    #[inline]
    pub(crate) fn statistic(self) -> Statistic {
        match self {
            Self::Sum | Self::Sums => Statistic::Sum,
            Self::Mean => Statistic::Mean,
            Self::Dot => Statistic::Dot,
            Self::Dotc => Statistic::Dotc,
            Self::Norm => Statistic::Norm,
            Self::Digest => Statistic::Digest,
        }
    }
}
