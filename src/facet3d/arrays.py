"""Names for the array types that signatures use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# In a kernel, a number of whichever precision the caller has: numba compiles one version for each.
Real = Any

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
