"""The calls on dask arrays. They are lazy, and give one result for any chunks and scheduler.

Nothing here imports dask until it is given one of its arrays.
"""

from .arrays import lazy, refuse
from .cumulative import cumsum
from .groups import bincount, cumsum_groups, reduce_groups
from .products import dot, matmul, vdot
from .reductions import average, norm, reduce

__all__ = [
    "average",
    "bincount",
    "cumsum",
    "cumsum_groups",
    "dot",
    "lazy",
    "matmul",
    "norm",
    "reduce",
    "reduce_groups",
    "refuse",
    "vdot",
]
