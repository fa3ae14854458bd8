"""One question to a model in place. It starts from nothing, so no answer depends on an earlier one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.errors import UsageError
from kbsparql.graph.evidence import triples_of
from kbsparql.graph.pulled import WIDEST_GROUP
from kbsparql.graph.region import Region
from kbsparql.graph.triples import TripleLike
from kbsparql.in_place.declarations import declarations, has_disjoint_classes
from kbsparql.in_place.naming import entities_named
from kbsparql.in_place.reader import Reader, judged
from kbsparql.model.search import Found
from kbsparql.model.trained import Trained
from kbsparql.parallel import Workers
from kbsparql.store.lookups import Link, Lookups
from kbsparql.tasks.predict import Pattern, Prediction, check_question, predictions
from kbsparql.terms import TermLike

_LEAST_JUDGED = 20
_JUDGED_PER_ANSWER = 2


class Inquiry:
    def __init__(self, model: Trained, lookups: Lookups) -> None:
        assert model.in_place
        self._model, self._schema, self._lookups = model, model.snapshot, lookups
        typing = self._schema.conventions.type_predicate, self._schema.conventions.subclass_predicate
        excluded = [key for key in typing if self._schema.predicates.find(key) < 0]
        self._region, families = Region(lookups, excluded), model.predictor.ranker.families
        uses_types = bool(families.profile_weights.nnz)
        self._reader = Reader(self._region, self._schema, families, model.in_place.anchors, uses_types)

    def _entities(self, given: Iterable[TermLike]) -> list[str]:
        return entities_named(self._region, self._model.names, self._schema.conventions, given)

    def links(self, triples: Sequence[TripleLike]) -> list[Link]:
        """Raises UnknownTermError."""
        predicates = [self._schema.predicates.keys[self._model.predicted(it[1])] for it in triples]
        ends = self._entities(end for triple in triples for end in triple[::2])
        return list(zip(ends[::2], predicates, ends[1::2], strict=True))

    def judging(self, links: Sequence[Link]) -> Trained:
        """The model on a region that holds all it takes to judge these triples, and to rule them out."""
        region, schema, conventions = self._region, self._schema, self._schema.conventions
        ends = sorted({end for link in links for end in link[::2]})
        predicates = sorted({link[1] for link in links})
        self._reader.pull_around(links)
        classes = []
        if has_disjoint_classes(self._lookups):
            classes = region.classes_of(ends, conventions)
            classes += [link[2] for link in links if link[1] == conventions.type_predicate]
        axioms = declarations(self._lookups, [*predicates, *classes], conventions.subclass_predicate)
        if declared := [key for key in predicates if axioms.terms.find(key) >= 0]:
            region.pull(ends, declared, WIDEST_GROUP)
        snapshot = region.snapshot(replace(schema, axioms=axioms), *judged(self._lookups, predicates))
        return self._reader.model_on(self._model, snapshot)

    def _is_of(self, classes: Sequence[str | None], links: Sequence[Link]) -> Array:
        """Whether each link's subject and object are of these two classes, where one is given."""
        fits = np.ones(len(links), bool)
        if any(classes):
            self._region.include(end for link in links for end in link[::2])
            self._region.pull_types(self._schema.conventions)
            snapshot = self._region.snapshot(self._schema)
            for of_class, ends in zip(classes, snapshot.rows_of(links).T[::2], strict=True):
                if of_class:
                    fits &= (
                        snapshot.graph.instances[:, [snapshot.entities.find(of_class)]].toarray()[ends, 0] > 0
                    )
        return fits

    def _shortlists(self, relations: Sequence[int], source: str) -> list[list[Link]]:
        """For each relation, the best first."""
        self._reader.follow([self._reader.walks(relation, [source]) for relation in relations])
        snapshot = self._region.snapshot(self._schema)
        ranker, found = self._reader.ranker(snapshot, self._model.predictor.ranker.vote), []
        for relation in relations:
            sources, answers, side = next(ranker.shortlists(relation, snapshot.entities.find_all([source])))
            found.append(
                snapshot.keys_of(
                    triples_of(relation, sources, answers)[np.argsort(-side["score"], kind="stable")]
                )
            )
        return found

    def _hopefuls(self, pattern: Pattern, top: int) -> list[Link]:
        model, keys = self._model, self._schema.predicates.keys
        named = pattern.subject, pattern.object, pattern.subject_class, pattern.object_class
        subject, object, *classes = (None if it is None else self._entities([it])[0] for it in named)
        predicates = (
            model.predictor.predicates if pattern.predicate is None else [model.predicted(pattern.predicate)]
        )
        way, source, most = int(subject is None), subject or object, None
        if source is None:
            raise UsageError("In place, the whole graph cannot be searched. Give a subject or an object.")
        if subject and object:
            chosen = (
                predicates if pattern.candidates is None else set(map(model.predicted, pattern.candidates))
            )
            lists = [[(subject, keys[p], object) for p in chosen]]
        elif pattern.candidates is not None:
            others = sorted(set(self._entities(pattern.candidates)))
            lists = [
                [(it, keys[p], source) if way else (source, keys[p], it) for it in others] for p in predicates
            ]
        else:
            lists = self._shortlists([2 * p + way for p in predicates], source)
            most = max(_LEAST_JUDGED, _JUDGED_PER_ANSWER * top)
        links = [link for own in lists for link in own]
        self._region.count(end for link in links for end in link[::2])
        # A hub's stated answers were not pulled, and the pool may name entities that are gone.
        usable = {link for link, fits in zip(links, self._is_of(classes, links), strict=True) if fits}
        usable -= set(self._lookups.stated(links))
        usable = {link for link in usable if all(map(self._region.is_linked, link[::2]))}
        return [link for own in lists for link in [it for it in own if it in usable][:most]]

    def predict(self, pattern: Pattern, top: int, least: float) -> list[Prediction]:
        check_question(pattern, top, least)
        if not (links := self._hopefuls(pattern, top)):
            return []
        model = self.judging(links)
        found = Found(model.snapshot.rows_of(links), confidences(model, links))
        found = found.where((found.confidence >= least) & (found.confidence > 0))
        return predictions(model.names, Found.ranked([found], top))


def confidences(model: Trained, links: Sequence[Link]) -> Array:
    """model: from `Inquiry.judging`."""
    with Workers(1) as workers:
        return model.predictor.score(model.snapshot.rows_of(links), workers)
