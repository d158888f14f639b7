"""Importing this gives pandas' `Series` and `DataFrame` the accessor `.rb`.

Its methods are pandas' own, with the same labels, types and defaults, but correctly rounded.

>>> import pandas as pd
>>> import reproblas.pandas
>>> print(pd.Series([1e16, 1.0, None, -1e16]).rb.sum())
1.0
"""

import pandas as pd

from ._frames import FrameAccessor, SeriesAccessor

if int(pd.__version__.partition(".")[0]) < 3:
    raise ImportError(f"reproblas.pandas needs pandas 3 or later, not {pd.__version__}")

pd.api.extensions.register_series_accessor("rb")(SeriesAccessor)
pd.api.extensions.register_dataframe_accessor("rb")(FrameAccessor)
