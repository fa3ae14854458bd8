"""The progress bar."""

import threading

from tqdm import tqdm


class Bar(tqdm):  # type: ignore[type-arg]
    """Its own lock serves only threads. That of tqdm starts a helper process, which complains at exit."""


Bar.set_lock(threading.RLock())
