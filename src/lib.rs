//! Reproducible sums, dot products, norms and matrix products.
