"""A model that reads a source's present triples."""

import logging
from collections.abc import Hashable
from contextlib import nullcontext
from typing import Any

import pyoxigraph

from kbsparql.api.model import Model, PathLike, Terms, learn, listed, load
from kbsparql.graph.names import Names
from kbsparql.graph.snapshot import Facts
from kbsparql.model.trained import Trained
from kbsparql.options import DEFAULT_MIN_CONFIDENCE, TrainingOptions, check_confidence
from kbsparql.parallel import Workers
from kbsparql.publish import runs
from kbsparql.sparql.query import query
from kbsparql.store.engine import QueryResult
from kbsparql.store.source import Source
from kbsparql.tasks.missing import missing_links

log = logging.getLogger(__name__)


class Connection(Model):
    """Has every method of `Model`. Each call reads the source again if it has changed."""

    def __init__(self, source: Source, model: Model | None, jobs: int | None) -> None:
        self._source, self._jobs = source, jobs
        self._weights = model._state() if model else None
        self._present: tuple[Hashable, Trained] | None = None
        self._engine: tuple[Hashable, pyoxigraph.Store] | None = None

    def _state(self) -> Trained:
        version = self._source.version()
        if self._present is None or self._present[0] != version:
            facts = Facts(self._source)
            if self._weights is None:
                log.info("No model was given, so one is trained first. `kbsparql train` saves one for reuse.")
                self._weights = state = learn(facts, None, (), TrainingOptions(), self._jobs)
            else:
                state = self._weights.reading(facts.snapshot_like(self._weights.snapshot))
            self._present = version, state
        return self._present[1]

    @property
    def query_names(self) -> Names:
        """Private to the command line: the prefixes of a query, which need no model."""
        learned = self._weights.snapshot.prefixes if self._weights else {}
        return Names.of_prefixes(learned | self._source.prefixes, self._source.id_base)

    def query(self, text: str) -> QueryResult:
        """Run SPARQL over the source, with the kb: functions and the source's prefixes.

        Returns a list of solutions for SELECT, a bool for ASK, and otherwise a list of triples.

        >>> kb = connect("fixtures/star-wars.ttl", films)
        >>> kb.query("SELECT (kb:object(ex:ford, ex:starredIn) AS ?film) {}")[0]["film"]
        <NamedNode value=http://example.org/starWars>
        """
        version = self._source.version()
        if self._engine is None or self._engine[0] != version:
            self._engine = version, self._source.engine()
        return query(self._engine[1], text, self.query_names.prefixes, self._state)

    def materialize(
        self,
        min_confidence: float = DEFAULT_MIN_CONFIDENCE,
        *,
        into: Any = None,
        predicates: Terms | None = None,
        dry_run: bool = False,
    ) -> runs.Run:
        """Find the confident missing links, and write them as reified statements.

        into: an RDF file, a store folder or a store object. A source that is a single store
        defaults to itself. Any other writes nothing, and `Run.trig()` gives the statements.

        >>> run = connect("fixtures/star-wars.ttl", films).materialize(0.1, predicates="ex:starredIn")
        >>> sorted(films.label(statement.subject) for statement in run.statements)
        ['Harrison Ford', 'Laura Dern', 'Rutger Hauer', 'Sigourney Weaver']
        """
        check_confidence(min_confidence)
        chosen = None if predicates is None else listed(predicates)
        # Opened first, so that a locked or foreign target fails before the work.
        with nullcontext() if dry_run else self._source.target(into) as target:
            state = self._state()
            with Workers(self._jobs) as workers:
                found = missing_links(state, chosen, min_confidence, workers)
            run = runs.new_run(found, self._source.graphs, min_confidence)
            if left_out := run.about_blank_nodes:
                log.warning(f"{left_out:,} confident link(s) were left out, since they involve blank nodes.")
            return runs.write(run, target, state.names.has_entity) if target else run


def connect(
    source: Any,
    model: Model | PathLike | None = None,
    *,
    graphs: Terms = (),
    base: str | None = None,
    jobs: int | None = None,
) -> Connection:
    """Put a model, or a model file, to work on a source. Without one, one is trained when first needed."""
    loaded = model if model is None or isinstance(model, Model) else load(model)
    learned_base = loaded._state().snapshot.id_base if loaded else None
    return Connection(Source(source, listed(graphs), base, learned_base), loaded, jobs)
