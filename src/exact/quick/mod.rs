//! The quick kernels: each adds terms in floating point, and gives a ball around their sum.
//!
//! | Kernel | Sums |
//! |---|---|
//! | `certificate` | One long run of terms |
//! | `columns`, with `panel` | Many outputs side by side, one in each lane |
//! | `gathered` | The same for terms that lists pick out of an array |
//! | `gemv`, with `sized` | A dense matrix times one vector |
//! | `matvec`, with `lanes` | The same, measuring what is lost, and for compressed columns |
//! | `short`, with `sized` and `rules` | Many short dot products, one in each lane |
//! | `windows`, with `moments` | Many ranges of one run of terms, and their means and variances |
//! | `tile`, with `lines` | A block of a dense matrix product |
//! | `deep` | One of its outputs that cancels, or is a tie |
//! | `segments`, with `rules` | The rows of a sparse matrix, one in each lane |

pub(crate) mod scan;
pub(crate) mod split;

pub(crate) mod centred;
pub(crate) mod certificate;
pub(crate) mod lanes;
pub(crate) mod panel;
pub(crate) mod rules;
pub(crate) mod sized;

pub(crate) mod columns;
pub(crate) mod gathered;
pub(crate) mod gemv;
pub(crate) mod matvec;
pub(crate) mod short;
pub(crate) mod tile;

pub(crate) mod lines;
pub(crate) mod segments;
pub(crate) mod windows;

pub(crate) mod deep;
pub(crate) mod moments;
