//! The inner loops. Each is generic over the element type and the lanes.

mod hints;

pub(crate) mod elementwise;

pub(crate) mod epilogue;

pub(crate) mod pack;
pub(crate) mod rank;
pub(crate) mod sweep;
pub(crate) mod tile;
