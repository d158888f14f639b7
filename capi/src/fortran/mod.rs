//! The functions behind the Fortran modules. They are in no header, and for their use alone.
//!
//! Programs link the modules statically, and this library dynamically. So a function whose
//! arguments change must get a new name: an old program then stops, and doesn't misread them.

// Each module imports only from those before it.
mod array;
mod routine;

mod request;

mod assembly;
mod binned;
mod exact;
mod pieces;
mod products;
mod query;
