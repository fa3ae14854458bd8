"""A model that was trained in place, asking its source for what each question needs."""

import logging
import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pyoxigraph

from kbsparql import terms
from kbsparql.api.connection import Connection
from kbsparql.api.model import Model
from kbsparql.core.arrays import Array
from kbsparql.display.results import displayed
from kbsparql.display.rows import Rows, rows_of
from kbsparql.errors import UsageError
from kbsparql.graph.names import Names
from kbsparql.graph.term_index import TermIndex
from kbsparql.graph.triple_sources import candidates_in
from kbsparql.in_place.inquiry import Inquiry, confidences
from kbsparql.in_place.naming import labels_of
from kbsparql.model.trained import Trained
from kbsparql.options import DEFAULT_TOP_PATHS, WHOLE, GraphOptions, check_whole
from kbsparql.parallel import blocks
from kbsparql.store import asking
from kbsparql.store.lookups import Lookups
from kbsparql.store.read_options import ReadOptions
from kbsparql.store.source import Source
from kbsparql.tasks.explain import Explanation, explain
from kbsparql.tasks.predict import Pattern, Prediction

_TRIPLES_PER_REGION = 500
_MOST_LABELS_KEPT = 100_000


class InPlaceConnection(Connection):
    """Has `predict`, `score`, `explain`, `rules` and `info`, and the methods for runs and reviews."""

    def __init__(
        self, source: Source, model: Model, jobs: int | None, vocabulary: GraphOptions, read: str | None
    ) -> None:
        super().__init__(source, model, jobs, None, vocabulary)
        self._trained = model._learned()
        self._copies = read == WHOLE or (read is None and not asking.can_be_asked(source))
        self._conventions = self._trained.snapshot.conventions.relabelled(self._trained.names, vocabulary)
        self._labels: dict[str, str] = {}
        self._copy: tuple[Any, pyoxigraph.Store] | None = None
        self._lock = threading.Lock()
        how = "whole" if self._copies else "in place"
        families = " and ".join(self._trained.options.families)
        logging.getLogger(__name__).info(f"Reading {source.name} {how}, for a model of {families}.")

    def _learned(self) -> Trained:
        return self._trained

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise UsageError(
            "This needs a copy of the whole graph, and the model was trained in place. It can predict, "
            "score and explain. For the rest, train with --read whole."
        )

    _state = _state_of = answer = update = materialize = validate = resolve = taxonomy = _refuse

    def _lookups(self) -> Lookups:
        if not self._copies:
            return Lookups(asking.asker_of(self._source))
        with self._lock:
            if (version := self._source.version()) != (self._copy and self._copy[0]) or not self._copy:
                self._copy = version, asking.copy_of(self._source)
            return Lookups(asking.asker_of_copy(self._source, self._copy[1]))

    def _label(self, lookups: Lookups, shown: Iterable[Any]) -> None:
        iris = sorted({term.value for term in shown if isinstance(term, pyoxigraph.NamedNode)})
        found = dict.fromkeys(iris, "") | labels_of(lookups, self._conventions, iris)
        self._labels = (self._labels if len(self._labels) < _MOST_LABELS_KEPT else {}) | found

    @property
    def names(self) -> Names:
        """Knows the entities of the answers so far."""
        snapshot, labels = self._trained.snapshot, self._labels
        prefixes = snapshot.prefixes | self._source.prefixes
        return replace(snapshot, entities=TermIndex.of(labels, labels), prefixes=prefixes).names

    def label(self, term: terms.Node) -> str:
        if terms.key_of(term) not in self._labels:
            self._label(self._lookups(), [term])
        return self.names.label(term)

    def _inquiry(self, lookups: Lookups) -> Inquiry:
        snapshot = replace(
            self._trained.snapshot, conventions=self._conventions, prefixes=self._source.prefixes
        )
        return Inquiry(replace(self._trained, snapshot=snapshot), lookups)

    def _predict(self, pattern: Pattern, top: int, least: float) -> Rows[Prediction]:
        lookups = self._lookups()
        found = self._inquiry(lookups).predict(pattern, top, least)
        self._label(lookups, (end for row in found for end in (row.subject, row.object)))
        return rows_of(Prediction, found, self.names)

    def _scored(self, lookups: Lookups, triples: Any, options: ReadOptions) -> list[Prediction]:
        candidates, rows = list(candidates_in(triples, options)), list[Prediction]()
        if any(candidate.extracted is not None for candidate in candidates):
            raise UsageError("In place, an extractor's confidences cannot be combined. Give three columns.")
        for block in blocks(len(candidates), _TRIPLES_PER_REGION):
            inquiry = self._inquiry(lookups)
            links = inquiry.links([candidate.triple for candidate in candidates[block]])
            found = zip(links, confidences(inquiry.judging(links), links).tolist(), strict=True)
            rows += (Prediction._make((*map(pyoxigraph.NamedNode, link), it)) for link, it in found)
        return rows

    def score(self, triples: Any, *, header: bool | None = None, fetch: bool = False) -> Array:
        rows = self._scored(self._lookups(), triples, ReadOptions(header=header, fetch=fetch))
        return np.array([row.confidence for row in rows])

    def score_rows(
        self, triples: Any, *, header: bool | None = None, fetch: bool = False
    ) -> Rows[Prediction]:
        lookups = self._lookups()
        rows = self._scored(lookups, triples, ReadOptions(header=header, fetch=fetch))
        self._label(lookups, (end for row in rows for end in (row.subject, row.object)))
        return rows_of(Prediction, rows, self.names)

    def explain(
        self,
        subject: terms.TermLike,
        predicate: terms.TermLike,
        object: terms.TermLike,
        *,
        top: int = DEFAULT_TOP_PATHS,
    ) -> Explanation:
        check_whole("top", top)
        inquiry = self._inquiry(lookups := self._lookups())
        ((s, p, o),) = links = inquiry.links([(subject, predicate, object)])
        why = explain(inquiry.judging(links), (s, p, o), top)
        triples = [why, *(triple for path in why.paths for triple in path.triples)]
        self._label(lookups, (end for it in triples for end in (it.subject, it.object)))  # type: ignore[attr-defined]
        return displayed(why, self.names)
