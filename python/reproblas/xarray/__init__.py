"""Importing this gives xarray's `DataArray` and `Dataset` the accessor `.rb`.

Its methods are xarray's own, with the same coordinates, attributes and defaults, but correctly
rounded. On dask they are lazy, and give one result for any chunks.

>>> import xarray as xr
>>> import reproblas.xarray
>>> print(xr.DataArray([1e16, 1.0, -1e16], dims="time").rb.sum("time").item())
1.0
"""

import xarray as xr

from ._arrays import DataArrayAccessor, DatasetAccessor

xr.register_dataarray_accessor("rb")(DataArrayAccessor)
xr.register_dataset_accessor("rb")(DatasetAccessor)
