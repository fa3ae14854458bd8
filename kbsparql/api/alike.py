"""What a connection finds out about its entities without predicting links: duplicates, and kinds."""

import logging
from dataclasses import replace
from typing import Any

from kbsparql import terms
from kbsparql.api.model import PathLike, Terms, listed
from kbsparql.api.publishing import origin_of, seen_in
from kbsparql.core.arrays import NOBODY, Array
from kbsparql.errors import WriteError
from kbsparql.features import space
from kbsparql.graph.encoding import snapshot_like, snapshot_of
from kbsparql.graph.identities import without_identities
from kbsparql.graph.names import Names
from kbsparql.graph.raw import RawGraph, read
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.things import members_of, things
from kbsparql.model.rereading import reading
from kbsparql.model.trained import Trained
from kbsparql.options import DEFAULT_DEPTH, GraphOptions, check_whole
from kbsparql.parallel import Workers
from kbsparql.publish import skos, writing
from kbsparql.publish.runs import RESOLVE, Run, RunOptions, now
from kbsparql.store.source import Source
from kbsparql.tasks.resolve import SAME_AS, Resolution
from kbsparql.tasks.statement import Duplicate, Thresholds
from kbsparql.tasks.taxonomy import concepts

log = logging.getLogger(__name__)


class Alike:
    """A part of `Connection`. Neither method trains a model."""

    _source: Source
    _vocabulary: GraphOptions
    _weights: Trained | None
    _model_file: str | None
    _jobs: int | None

    def resolve(
        self,
        min_confidence: float | None = None,
        *,
        min_similarity: float | None = None,
        into: Any = None,
        subject_class: terms.TermLike | None = None,
        exclude: Terms = (),
        limit: int | None = None,
        reification: str = "classic",
        dry_run: bool = False,
    ) -> Run[Duplicate]:
        """Find the likely duplicates, and write them as reified owl:sameAs statements. Nothing is merged.

        With neither minimum it keeps confidences of 0.8 and more where known pairs calibrate them, and
        otherwise similarities of 0.5 and more. The other options are those of `materialize` and `train`.

        >>> run = connect("fixtures/duplicates.ttl").resolve(limit=1)
        >>> [(pair.confidence, pair.similarity > 0.5) for pair in run.statements]
        [(None, True)]
        """
        options = RunOptions(min_confidence, None, limit, reification, False, RESOLVE, min_similarity)
        source, started, into = self._source, now(), self._source.destination(into)
        with source.target(into, dry_run) as target, Workers(self._jobs) as workers:
            if target:
                writing.check_fit(options, target)
            raw, reviews = read(source), writing.reviewed_triples(target) if target else {}
            judged = {it[:3]: it.accepted for it in source.reviews} | {(*it,): reviews[it] for it in reviews}
            snapshot = self._snapshot(raw, exclude)
            among = None if subject_class is None else members_of(snapshot, subject_class)
            # Factors that were trained on the known pairs would give those away.
            model = self._with_factors(exclude, unless=terms.SAME_AS)
            resolution = Resolution(
                raw, snapshot, judged, lambda: self._space(model, raw, snapshot, 0, workers), workers
            )
            least = resolution.thresholds(Thresholds(min_confidence, min_similarity))
            found, about_blank_nodes = resolution.duplicates(least, among, limit)
            used = model if resolution.resolver.odds else None
            origin = origin_of(source, into, used, self._model_file)
            names = snapshot.names
            run = Run(
                found,
                {SAME_AS: None},
                origin,
                replace(options, min_confidence=least.confidence, min_similarity=least.similarity),
                None if subject_class is None else names.subject_term(names.subject(subject_class)),
                about_blank_nodes,
                started,
                target=into,
                names=names,
            )
            return writing.write(run, target, seen_in(names, among), dry_run) if target else run

    def taxonomy(
        self,
        *,
        output: PathLike | None = None,
        subject_class: terms.TermLike | None = None,
        exclude: Terms = (),
        depth: int = DEFAULT_DEPTH,
        min_size: int | None = None,
        seed: int = 0,
    ) -> skos.Taxonomy:
        """Cluster the entities in the latent space, and name each cluster by what sets it apart.

        output: an RDF file for the SKOS. It replaces only an unchanged earlier taxonomy.
        depth: the most levels. min_size: the fewest members of a concept; by default it grows with the graph.

        >>> found = connect("fixtures/star-wars.ttl").taxonomy()
        >>> len([concept for concept in found.concepts if concept.parent is None]) > 1
        True
        """
        check_whole("depth", depth)
        check_whole("min_size", 2 if min_size is None else min_size, 2)
        check_whole("seed", seed, 0)
        path = None if output is None else skos.replaceable(output)
        if path and path.resolve().as_uri() in self._source.locations:
            raise WriteError(f"{path} is a source, so it is not overwritten.")
        raw = read(self._source)
        snapshot = self._snapshot(raw, exclude)
        among = things(snapshot) if subject_class is None else members_of(snapshot, subject_class)
        with Workers(self._jobs) as workers:
            places = self._space(model := self._with_factors(exclude), raw, snapshot, seed, workers)
            places = space.coarse(places) if model else places
            found = skos.Taxonomy(
                concepts(snapshot, places, among, depth, min_size, seed, workers), snapshot.names
            )
        if path:
            found.save(path)
        return found

    def _snapshot(self, raw: RawGraph, exclude: Terms) -> Snapshot:
        options = self._vocabulary
        if self._weights:
            learned = self._weights.snapshot.conventions
            for name in "type_predicate", "subclass_predicate":
                if len(raw.rows_of(iri := getattr(learned, name))):
                    options = replace(options, **{name: iri})
        readings = Names.of_prefixes(raw.prefixes, None).readings
        left_out = [it for it in listed(exclude) if terms.SAME_AS not in readings(str(it))]  # it goes anyway
        return snapshot_of(without_identities(raw), left_out, options=options)

    def _with_factors(self, exclude: Terms, unless: str = "") -> Trained | None:
        """The model, if its factors will do. unless: a predicate that it must not have learned from."""
        if (model := self._weights) is None:
            return None
        if not model.predictor.ranker.families.factors.rank:
            log.info("The model is not used, since it has no latent factors.")
        elif listed(exclude):
            log.info("The model is not used, since its factors may have learned from what is excluded.")
        elif model.snapshot.predicates.find(unless) != NOBODY:
            log.info(f"The model is not used, since its factors have learned from <{unless}>.")
        else:
            return model
        return None

    def _space(
        self, model: Trained | None, raw: RawGraph, snapshot: Snapshot, seed: int, workers: Workers
    ) -> Array:
        if model is None:
            return space.fitted(snapshot, seed, workers)
        present = reading(model, snapshot_like(raw, model.snapshot, self._vocabulary))
        numbers = present.snapshot.entities.find_all(list(snapshot.entities.keys))
        return present.closeness.directions[numbers] * (numbers != NOBODY)[:, None]
