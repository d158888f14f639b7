"""NumPy's reductions and products, correctly rounded.

Each result is the true value of its formula, rounded once. So it has the same bits in any order
or layout, and on any number of threads, dask chunks or MPI ranks.

>>> import numpy as np
>>> import reproblas as rb
>>> x = np.array([1e16, 1.0, -1e16])
>>> print(np.sum(x), rb.sum(x))
0.0 1.0

The functions take NumPy's arguments. With ``comm``, an mpi4py communicator, each rank passes its
own part of the terms, and all get the result for the whole.
"""

from . import binned
from ._covariance import corrcoef, cov
from ._groups import bincount, group_cumsum, group_mean, group_std, group_sum, group_var
from ._moving import move_mean, move_std, move_sum, move_var
from ._native import __version__, simd_level
from ._nonfinite import first_nonfinite
from ._products import dot, matmul, vdot
from ._reductions import (
    allreduce,
    average,
    cumsum,
    digest,
    mean,
    nancumsum,
    nanmean,
    nanstd,
    nansum,
    nanvar,
    norm,
    std,
    sum,
    var,
)
from ._threads import get_num_threads, set_num_threads
from ._totals import Moments, Sums

__all__ = [
    "Moments",
    "Sums",
    "__version__",
    "allreduce",
    "average",
    "bincount",
    "binned",
    "corrcoef",
    "cov",
    "cumsum",
    "digest",
    "dot",
    "first_nonfinite",
    "get_num_threads",
    "group_cumsum",
    "group_mean",
    "group_std",
    "group_sum",
    "group_var",
    "matmul",
    "mean",
    "move_mean",
    "move_std",
    "move_sum",
    "move_var",
    "nancumsum",
    "nanmean",
    "nanstd",
    "nansum",
    "nanvar",
    "norm",
    "set_num_threads",
    "simd_level",
    "std",
    "sum",
    "var",
    "vdot",
]
