"""A model's graph with changes made to it, and with numbers for the entities that those bring."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from pyoxigraph import Literal, NamedNode, Triple

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, Array, ids
from kbsparql.core.inspecting import AT
from kbsparql.errors import UsageError
from kbsparql.graph.eligible import BUILT_IN
from kbsparql.graph.evidence import by_predicate
from kbsparql.graph.names import Names, canonical
from kbsparql.model.inspector import Inspection, tasks_of
from kbsparql.model.norms import LEAST_EXAMPLES, Judgement
from kbsparql.model.trained import Trained
from kbsparql.parallel import Shared, Workers

UNJUDGED = (
    None,
    "the value is a literal",
    "the model does not know the predicate",
    "the model does not predict the predicate",
    "the predicate has too few examples",
    "the triple is an axiom, or part of a list or of a statement about a statement",
    "neither end has any other link",
)
JUDGED, LITERAL, NEW_PREDICATE, NOT_PREDICTED, TOO_FEW, NO_FACT, ALONE = range(len(UNJUDGED))


class Verdicts(NamedTuple):
    """Per triple. status: a place in UNJUDGED. The others are NaN unless it is JUDGED."""

    status: Array
    p_value: Array
    rarity: Array


class Scene(Shared):
    """Making one costs little, and its first change one copy of the links. One thread may change it."""

    def __init__(self, model: Trained, shown: Names | None = None) -> None:
        if model.norms is None:
            raise UsageError("A model that was trained in place cannot validate. Train with --read whole.")
        self.model, self._norms, self.families = model, model.norms(), model.predictor.ranker.families
        self.graph, self._known = model.inspector.editable(), len(model.snapshot.entities)
        self._numbers: dict[terms.Node, int] = {}
        self._newcomers: list[terms.Node] = []
        self._valued = set(model.snapshot.valued)
        self.label = (shown or model.names).label

    def __reduce__(self) -> tuple[Any, ...]:
        assert self.graph.is_untouched
        return Scene, (self.model,)

    def term(self, entity: int) -> terms.Node:
        is_known = entity < self._known
        return self.model.names.entity_term(entity) if is_known else self._newcomers[entity - self._known]

    def triple_terms(self, subject: int, predicate: int, object: int) -> tuple[Any, NamedNode, terms.Node]:
        return self.term(subject), self.model.names.predicate_term(predicate), self.term(object)

    def _entity(self, term: terms.Node) -> int:
        if (number := self.model.names.find(term, "entity")) != NOBODY:
            return number
        term = canonical(term)
        if term not in self._numbers:
            self._numbers[term] = self._known + len(self._newcomers)
            self._newcomers.append(term)
        return self._numbers[term]

    def _status_of(self, predicate: int) -> int:
        if not self.model.predictor.predicts(predicate):
            return NOT_PREDICTED if self.model.snapshot.states_facts(predicate) else NO_FACT
        return JUDGED if self._norms.examples[predicate] >= LEAST_EXAMPLES else TOO_FEW

    def statuses(self, links: Array) -> Array:
        """Whether each can be judged, as far as its terms tell."""
        out, eligible = np.empty(len(links), np.int32), self.model.snapshot.constraints.eligible
        for rows in by_predicate(links, len(links) + 1):
            predicate = int(links[rows[0], 1])
            is_fact = eligible.admits(predicate, links[rows, 0], links[rows, 2])
            out[rows] = self._status_of(predicate) or np.where(is_fact, JUDGED, NO_FACT)
        return out

    def _row(self, triple: Triple) -> tuple[int, int, int, int]:
        subject, predicate, object = triple.subject, triple.predicate, triple.object
        if isinstance(object, Literal) and predicate.value not in self._valued:
            return NOBODY, NOBODY, NOBODY, LITERAL
        if isinstance(subject, Triple) or isinstance(object, Triple):
            return NOBODY, NOBODY, NOBODY, NO_FACT
        if (number := self.model.names.find(predicate, "predicate")) == NOBODY:
            return NOBODY, NOBODY, NOBODY, NO_FACT if terms.is_axiom(predicate.value) else NEW_PREDICATE
        declares = predicate.value == terms.TYPE and terms.key_of(object).startswith(BUILT_IN)
        return self._entity(subject), number, self._entity(object), NO_FACT if declares else JUDGED

    def links_of(self, triples: Iterable[Triple]) -> tuple[Array, Array]:
        """Rows of numbers, all NOBODY for a triple that is no link of the model's; and each one's status."""
        rows = ids(list(map(self._row, triples))).reshape(-1, 4)
        if self._newcomers:
            self.graph.widen(self._known + len(self._newcomers))
        links, status = ids(rows[:, :3]), rows[:, 3].copy()
        status[status == JUDGED] = self.statuses(links[status == JUDGED])
        return links, status

    def inspect(self, links: Array) -> Inspection:
        """links: of one predicate."""
        return self.model.inspector.inspect(self.graph, self.families, links)

    def _are_of_the_graph(self, links: Array) -> Array:
        """As it was before any change."""
        graph, is_known = self.model.snapshot.graph, (links[:, ::2] < self._known).all(axis=1)
        return is_known & graph.states(2 * links[0, 1], links[:, 0] * is_known, links[:, 2])

    def _judge(self, links: Array) -> tuple[Judgement, Array]:
        found = self.inspect(links)
        return self._norms.judge(links, found.signs, self._are_of_the_graph(links)), found.ends[
            :, :, AT.is_alone
        ].min(axis=1) > 0

    def verdicts(self, links: Array, status: Array, workers: Workers | None = None) -> Verdicts:
        """Each link is judged with itself hidden, if the graph states it."""
        out = Verdicts(status.copy(), np.full(len(links), np.nan), np.full(len(links), np.nan))
        asked = np.flatnonzero(status == JUDGED)
        tasks = [asked[rows] for rows in tasks_of(links[asked])]
        blocks = [links[rows] for rows in tasks]
        run = workers and (workers.farm if self.graph.is_untouched else workers.stream)
        found = run(self._judge, blocks, "Judging") if run else map(self._judge, blocks)
        for rows, (judgement, is_alone) in zip(tasks, found, strict=True):
            out.p_value[rows], out.rarity[rows] = np.where(is_alone, np.nan, judgement)
            out.status[rows[is_alone]] = ALONE
        return out
