"""Opening a model file."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kbsparql.model import container
lazy from kbsparql.model.storage import loaded
lazy from kbsparql.model.trained import Trained


def load(path: Path, mapped: bool) -> Trained:
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(container.read, path, mapped)
        model_of = loaded  # imports numba, while the other thread reads and checks the file
    try:
        return model_of(*reading.result())
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise container.damaged(path, error) from error
