"""Sparing a short command what its libraries do at import, and it never needs."""

import gc
import importlib.util
import os
import sys

lazy import numpy

_OBJECTS_PER_COLLECTION = 200_000
_UNUSED_IN_NUMPY = "f2py", "testing"


def spare_imports() -> None:
    # Imports make many objects that live to the end, and the collector would go over them again and again.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # Each of our threads uses one of BLAS, whose others would only spin while it loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def defer_unused_numpy() -> None:
    """SciPy copies every name in NumPy, which would load these."""
    for name in _UNUSED_IN_NUMPY:
        spec = None if f"numpy.{name}" in sys.modules else importlib.util.find_spec(f"numpy.{name}")
        if spec and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)
