"""The only code of a server that touches the source and the model file. It runs on one thread."""

import itertools
import logging
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from pyoxigraph import Literal

from kbsparql.errors import KbsparqlError, SourceError
from kbsparql.model.trained import Trained
from kbsparql.server.answering import Proposal
from kbsparql.server.edition import Edition
from kbsparql.server.refusal import Refusal, refusal_for
from kbsparql.server.watch import Watch
from kbsparql.sparql.calls import ARGUMENTS
from kbsparql.sparql.functions import Functions
from kbsparql.store import updating
from kbsparql.store.source import Source
from kbsparql.store.text import file_version
from kbsparql.store.union import Union

log = logging.getLogger(__name__)


class Opened(NamedTuple):
    """A source, and the model and the prefixes for its present triples."""

    source: Source
    model: Callable[[], Trained]
    prefixes: Callable[[], dict[str, str]]


def _warmed(model: Trained) -> Trained:
    """Calls each function once, to load what every worker would otherwise load for itself."""
    links = model.snapshot.links
    for link in links[model.predictor.can_judge(links)][:1].tolist():
        subject, predicate, object = model.names.triple_terms(*link)
        sample = {"?p": predicate, "?o": object, "?rank": Literal(1)}
        for arguments, function in zip(ARGUMENTS.values(), Functions(model).by_iri().values(), strict=True):
            function(*(sample.get(argument, subject) for argument in arguments.split(", ")))
    return model


class Keeper:
    """open: loads the model afresh. edition: the latest that could be read."""

    def __init__(self, open: Callable[[], Opened], model_file: Path | None, takes_updates: bool) -> None:
        self._open, self._model_file, self._numbers = open, model_file, itertools.count()
        self._model = Watch("model", lambda: model_file and file_version(model_file), self._read_model)
        self._opened = open()
        if takes_updates:
            updating.check_updatable(self._opened.source)
        self._data = Watch("data", lambda: self._opened.source.version(), self._read_data)
        model = _warmed(self._opened.model())  # first, so that an unfit one fails before the copy
        self._publish(Union.copied(self._opened.source), model)

    @property
    def stale(self) -> dict[str, str]:
        """Why the data or the model is not the latest."""
        return {watch.name: trouble for watch in (self._data, self._model) if (trouble := watch.trouble)}

    def follow(self) -> None:
        self._data.look()
        self._model.look()

    def catch_up(self) -> None:
        """With what others have written, before an update builds on it."""
        if updating.may_change_unnoticed(self._opened.source) or not self._data.is_current():
            self._data.read_now()

    def commit(self, proposal: Proposal) -> None:
        """Write the change for good, and make an edition that has it."""
        if proposal.edition != self.edition.number or not self._data.is_current():
            raise Refusal(HTTPStatus.CONFLICT, "The data or the model changed meanwhile. Send it again.")
        updating.write(self._opened.source, proposal.change)
        try:
            self._data.read_now()
        except Exception as error:
            message = f"The update is stored, but queries do not see it yet. {refusal_for(error)}"
            raise Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, message) from error

    def _publish(self, union: Union, model: Trained | str) -> None:
        reviews = list(self._opened.source.reviews)
        self.edition = Edition(next(self._numbers), union, self._opened.prefixes(), model, reviews)

    def _read_data(self) -> None:
        self._publish(Union.copied(self._opened.source), self._model_or_why_not())
        log.info("The data has changed, and was read again.")

    def _model_or_why_not(self) -> Trained | str:
        try:
            return _warmed(self._opened.model())
        except SourceError:
            raise
        except KbsparqlError as error:
            log.warning("The model cannot work on the present data. %s", error)
            return str(error)

    def _read_model(self) -> None:
        opened = self._open()
        # The model's base for plain ids may differ, and with it the triples.
        union, model = Union.copied(opened.source), _warmed(opened.model())
        self._opened = opened
        self._publish(union, model)
        log.info("Took up the new model in %s.", self._model_file)
