"""The mathematics of each network. Arrays in, arrays out: nothing here knows about tables.

Where it is not said otherwise, `values` is float32 (columns, rows): a number near the unit scale, a
category as its level's rank by frequency, and NaN for no reading. `levels` (columns,) counts each
category's levels, with all the rare ones as the last, and is 0 for a number.
"""

import os
from typing import Any

# JAX reserves 75% of a GPU when it starts. It reads this then, so a user's own choice stands.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

Weights = dict[str, Any]
"""What gradient descent trains: named arrays."""

MOST_FEATURES = 16_000  # of a whole row. In a wide table, each column gets fewer
