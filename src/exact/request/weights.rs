//! Looking for a negative weight, which a variance can't take.

use super::{MAX_STREAMS, Request, Statistic};
use crate::float::with_default_float_env;
use crate::simd::{Kernel, Lanes, dispatch};
use crate::threads::pieces;
use crate::walk::{Nest, Reader};

/// The elements between two chances to stop.
const BETWEEN_STOPS: usize = 1 << 20;

impl Request<'_> {
    /// A negative weight of an element that is a term, if there is one. The shapes must fit.
    pub(super) fn negative_weight(&self) -> Option<f64> {
        let mut alone = Request::new(self.y.clone()?);
        alone.stop = self.stop;
        // The weights are often far fewer than the data, and only if one is negative does it matter
        // whether its element is left out.
        with_default_float_env(|| {
            alone.first_negative(0)?;
            self.first_negative(self.x.parts)
        })
    }

    /// The first negative number that is found in one stream.
    #[expect(unsafe_code)]
    fn first_negative(&self, stream: usize) -> Option<f64> {
        let (operands, streams) = (self.operands(), self.streams(Statistic::Sum));
        let nest = Nest::new(operands.axes().collect());
        let mut reader = Reader::<f64, MAX_STREAMS>::new(&operands, &streams);
        let mut found = None;
        for range in pieces(0..nest.len(), BETWEEN_STOPS) {
            if found.is_some() || self.is_stopped() {
                break;
            }
            // SAFETY: the loops are over the axes of operands whose shapes have been checked.
            unsafe {
                reader.read([0; _], &nest, range, &mut |block| {
                    let weights = block.streams[stream];
                    if found.is_none() && dispatch(HasNegative(weights)) {
                        found = weights.iter().copied().find(|&w| w < 0.0);
                    }
                });
            }
        }
        found
    }
}

struct HasNegative<'a>(&'a [f64]);

impl Kernel<f64> for HasNegative<'_> {
    type Output = bool;

    /// A plain loop, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> bool {
        let mut count = 0;
        for &w in self.0 {
            count += u64::from(w < 0.0);
        }
        count > 0
    }
}
