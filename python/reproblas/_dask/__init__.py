"""The calls on dask arrays. They are lazy, and give one result for any chunks and scheduler.

Nothing here imports dask until it is given one of its arrays.
"""

from .arrays import lazy, meta, refuse, require_lengths
from .cumulative import cumsum, cumsum_groups
from .groups import bincount, reduce_groups
from .partial import Formula
from .products import dot, matmul, vdot
from .reductions import average, lazy_where, norm, over, reduce

__all__ = [
    "Formula",
    "average",
    "bincount",
    "cumsum",
    "cumsum_groups",
    "dot",
    "lazy",
    "lazy_where",
    "matmul",
    "meta",
    "norm",
    "over",
    "reduce",
    "reduce_groups",
    "refuse",
    "require_lengths",
    "vdot",
]
