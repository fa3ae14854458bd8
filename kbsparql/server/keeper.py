"""The only code of a server that touches the source and the model file. It runs on one thread."""

import logging
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyoxigraph
from pyoxigraph import Literal

from kbsparql.errors import KbsparqlError
from kbsparql.model.trained import Trained
from kbsparql.server.edition import Edition
from kbsparql.server.refusal import refusal_for
from kbsparql.sparql.functions import ARGUMENTS, Functions
from kbsparql.store.oxigraph import OxigraphFolder, OxigraphStore
from kbsparql.store.source import Source
from kbsparql.store.text import file_version
from kbsparql.store.union import engine_of

log = logging.getLogger(__name__)

_MOST_RESTLESS_LOOKS = 10


class Opened(NamedTuple):
    """A source, and the model and the prefixes for its present triples."""

    source: Source
    model: Callable[[], Trained]
    prefixes: Callable[[], dict[str, str]]


class _Watch:
    """Tells when something has changed, and has then been left alone between two looks."""

    def __init__(self, version: Callable[[], Hashable]) -> None:
        self._version = version
        self.handled = self._seen = version()
        self._restless_looks = 0

    def is_due(self, at_once: bool = False) -> bool:
        before, self._seen = self._seen, self._version()
        if self._seen == self.handled:
            return False
        self._restless_looks += 1
        if at_once or self._seen == before or self._restless_looks >= _MOST_RESTLESS_LOOKS:
            self.handled, self._restless_looks = self._seen, 0
            return True
        return False


def _in_memory(source: Source) -> pyoxigraph.Store:
    engine = engine_of(source)
    if len(source.stores) > 1 or not isinstance(source.stores[0], OxigraphStore | OxigraphFolder):
        return engine
    copy = pyoxigraph.Store()
    copy.bulk_extend(engine)
    return copy


def _warmed(model: Trained) -> Trained:
    """Loads the kernels, which each worker would otherwise do again."""
    links = model.snapshot.links
    for link in links[model.predictor.can_judge(links)][:1].tolist():
        subject, predicate, object = model.names.triple_terms(*link)
        sample = {"?p": predicate, "?o": object, "?b": object, "?rank": Literal(1)}
        for name, function in zip(ARGUMENTS, Functions(model).by_iri().values(), strict=True):
            if name != "predicate":  # it tries every predicate, and needs no other kernels
                function(*(sample.get(argument, subject) for argument in ARGUMENTS[name].split(", ")))
    return model


class Keeper:
    """stale: why the data or the model is not the latest, by which of the two."""

    def __init__(self, open: Callable[[], Opened], model_file: Path | None) -> None:
        self._open, self._model_file = open, model_file
        self._model_watch = _Watch(lambda: model_file and file_version(model_file))
        self._opened = open()
        self._data_watch = _Watch(lambda: self._opened.source.version())
        self.stale: dict[str, str] = {}
        self.edition = self._edition(_in_memory(self._opened.source), _warmed(self._opened.model()))

    def _edition(self, engine: pyoxigraph.Store, model: Trained | str) -> Edition:
        return Edition(engine, self._opened.prefixes(), model, list(self._opened.source.reviews))

    def follow(self) -> None:
        """Take up what has changed."""
        self._take_up("data", self._data_watch, self._read_data)
        self._take_up("model", self._model_watch, self._read_model)

    def _take_up(self, what: str, watch: _Watch, read: Callable[[], None]) -> None:
        try:
            if watch.is_due():
                read()
                self.stale.pop(what, None)
        except Exception as error:
            reason = str(refusal_for(error))
            if self.stale.get(what) != reason:
                log.warning("Still serving the earlier %s. %s", what, reason)
            self.stale[what] = reason

    def _read_data(self) -> None:
        engine, model = _in_memory(self._opened.source), self._model_or_why_not()
        self.edition = self._edition(engine, model)
        log.info("The data has changed, and was read again.")

    def _model_or_why_not(self) -> Trained | str:
        try:
            return _warmed(self._opened.model())
        except KbsparqlError as error:
            log.warning("The model cannot work on the present data. %s", error)
            return str(error)

    def _read_model(self) -> None:
        opened = self._open()
        model, engine = _warmed(opened.model()), _in_memory(opened.source)
        self._opened = opened
        self.edition = self._edition(engine, model)
        log.info("Took up the new model in %s.", self._model_file)
