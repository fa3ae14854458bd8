"""Running tasks on Dask Distributed. What they share goes to each worker once."""

import io
import operator
import pickle
import threading
import uuid
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from types import LazyImportType
from typing import Any

import cloudpickle
import distributed
import numpy as np
import tenacity

from kbsparql.errors import UsageError
from kbsparql.parallel import Shared, one_blas_thread

_VERSION = metadata.version("kbsparql")
_PATIENCE_SECONDS = 30
_LEAST_SHARED_BYTES = 100_000

_despite_a_dying_worker = tenacity.Retrying(
    retry=tenacity.retry_if_exception_type(OSError),
    stop=tenacity.stop_after_attempt(5),
    wait=tenacity.wait_fixed(0.5),
    reraise=True,
)

_parcels: dict[str, _Parcel] = {}
_opening = threading.RLock()


class _Parcel(distributed.WorkerPlugin):  # type: ignore[misc]
    """The scheduler also hands a plugin to workers that come later. Scattered data could die with one."""

    def __init__(self, data: bytes) -> None:
        self.name, self.data, self.value = f"kbsparql-{uuid.uuid4().hex}", data, None
        self.version = _VERSION

    def setup(self, worker: Any) -> None:
        if self.version != _VERSION:
            raise RuntimeError(f"it has kbsparql {_VERSION}, and not {self.version}")
        _parcels[self.name] = self

    def teardown(self, worker: Any) -> None:
        _parcels.pop(self.name, None)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Puts a name in the place of each shared part of the whole."""

    def __init__(self, file: io.BytesIO, whole: Any, name_of: Callable[[Any], str]) -> None:
        super().__init__(file, protocol=4)  # later ones can give back unaligned arrays
        self._whole, self._name_of = whole, name_of

    def persistent_id(self, part: Any) -> str | None:
        is_shared = isinstance(part, Shared) or (
            type(part) is np.ndarray and part.nbytes >= _LEAST_SHARED_BYTES
        )
        return self._name_of(part) if is_shared and part is not self._whole else None

    def reducer_override(self, part: Any) -> Any:
        """A nested function takes the globals that it names along, and some may be imports yet to be made."""
        if isinstance(part, LazyImportType):
            return operator.getitem, ([part.resolve()], 0)
        return super().reducer_override(part)


class _Opener(pickle.Unpickler):
    def persistent_load(self, name: str) -> Any:
        return _opened(name)


def _opened(name: str) -> Any:
    with _opening:
        if (parcel := _parcels[name]).data:
            parcel.value, parcel.data = _Opener(io.BytesIO(parcel.data)).load(), b""
        return parcel.value


def _run(item: bytes, task: str) -> bytes:
    with one_blas_thread:
        return pickle.dumps(_opened(task)(pickle.loads(item)), protocol=4)


class Cluster:
    def __init__(self, address: str) -> None:
        self._names: dict[int, str] = {}
        self._sent: set[str] = set()
        try:
            self._client = distributed.Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot reach the Dask scheduler: {error}.") from error

    def close(self) -> None:
        self._names.clear()
        self._withdraw_unused()
        self._client.close()

    def _withdraw_unused(self) -> None:
        for name in self._sent - set(self._names.values()) if self._client.status == "running" else ():
            self._sent.remove(name)
            # The living workers drop it, even if another is dying or has only just come.
            with suppress(OSError, KeyError):
                self._client.unregister_worker_plugin(name)

    def _name_of(self, value: Any) -> str:
        """Send it, unless it is there. It is withdrawn once it has died here."""
        if id(value) in self._names:
            return self._names[id(value)]
        data = io.BytesIO()
        _Packer(data, value, self._name_of).dump(value)
        parcel = _Parcel(data.getvalue())
        self._sent.add(parcel.name)
        try:
            _despite_a_dying_worker(self._client.register_plugin, parcel, parcel.name)
        except (ImportError, RuntimeError) as error:
            raise UsageError(f"A worker of the cluster cannot run kbsparql: {error}.") from error
        self._names[id(value)] = parcel.name
        weakref.finalize(value, self._names.pop, id(value), None)
        return parcel.name

    def stream(
        self, task: Callable[[Any], Any], items: Sequence[Any], seconds_left: Callable[[], float | None]
    ) -> Iterator[Any]:
        try:
            self._client.wait_for_workers(1, _PATIENCE_SECONDS)
        except TimeoutError:
            raise UsageError("The Dask scheduler has no workers.") from None
        self._withdraw_unused()
        name = self._name_of(task)
        # Pickled here, since Dask would take an item that is a tuple or a list apart.
        packed = [pickle.dumps(item, protocol=4) for item in items]
        futures = deque(self._client.map(_run, packed, task=name, key=name, pure=False))
        try:
            while futures:
                yield pickle.loads(futures.popleft().result(seconds_left()))
        except distributed.KilledWorker as error:
            raise UsageError("Workers of the cluster keep dying. Give each more memory.") from error
