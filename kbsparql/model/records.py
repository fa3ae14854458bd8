"""How the held-out links fared, which a model keeps for its reports."""

import numpy as np

HELD_OUT = np.dtype(
    [
        ("predicate", np.int32),
        ("is_bare", np.bool_),
        ("rank", np.float32, 2),
        ("baseline_rank", np.float32, 2),
        ("odds", np.float32, 2),
        ("confidence", np.float32),
    ]
)
"""A link, asked for its object and for its subject. A rank past the shortlist is infinite."""
