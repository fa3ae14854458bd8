"""A model that reads a source's present triples."""

import logging
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import pyoxigraph

from kbsparql.api import curation
from kbsparql.api.alike import Alike
from kbsparql.api.model import Model, PathLike, Terms, listed
from kbsparql.api.present import Present
from kbsparql.api.publishing import origin_of, seen_in
from kbsparql.api.report import Report
from kbsparql.api.training import learn
from kbsparql.api.validation import Ground, Request, Validator
from kbsparql.api.working import working
from kbsparql.display.rows import TRIPLE_FIELDS, Rows, Solutions, rows_of
from kbsparql.errors import UsageError
from kbsparql.graph.encoding import snapshot_like, snapshot_of
from kbsparql.graph.names import Names
from kbsparql.graph.raw import RawGraph
from kbsparql.graph.things import members_of
from kbsparql.model.rereading import reading
from kbsparql.model.trained import Trained
from kbsparql.options import DEFAULT_MIN_CONFIDENCE, GraphOptions, TrainingOptions
from kbsparql.publish import writing
from kbsparql.publish.listing import RunSummary, StoredStatement
from kbsparql.publish.reviewing import Decision
from kbsparql.publish.runs import Run, RunOptions, now
from kbsparql.publish.undoing import Undone
from kbsparql.sparql.query import Answer, log_unbound, with_functions
from kbsparql.store import updating
from kbsparql.store.draft import change_of
from kbsparql.store.engine import LazyResult, run_query
from kbsparql.store.operations import operations_of
from kbsparql.store.source import Source, graph_named
from kbsparql.tasks.findings import DEFAULT_ALPHA
from kbsparql.tasks.missing import missing_links
from kbsparql.tasks.statement import Statement
from kbsparql.tasks.validate import Standard
from kbsparql.terms import TermLike

log = logging.getLogger(__name__)


def _check_text(text: object) -> None:
    if not isinstance(text, str):
        raise UsageError(f"Expected SPARQL as a string, not a {type(text).__name__}.")


class Updated(NamedTuple):
    """The quads that an update removed and added, and how many calls had no value, by reason."""

    removed: list[pyoxigraph.Quad]
    added: list[pyoxigraph.Quad]
    unbound: dict[str, int]


class Connection(Model, Alike):
    """Has every method of `Model`. Each call reads the source again if it has changed."""

    def __init__(
        self,
        source: Source,
        model: Model | None,
        jobs: int | None,
        model_file: str | None,
        vocabulary: GraphOptions,
        scheduler: str | None = None,
    ) -> None:
        self._scheduler = scheduler
        self._source, self._jobs, self._model_file = source, jobs, model_file
        self._vocabulary, self._given = vocabulary, model
        self._weights = model._learned() if model else None
        self._present = Present(source, self._state_of)
        self._one_update_at_a_time = threading.Lock()

    def _state(self) -> Trained:
        return self._present.state(self._present.version())

    def _learned(self) -> Trained:
        return self._state()

    def _state_of(self, raw: RawGraph) -> Trained:
        if self._weights is not None:
            return reading(self._weights, snapshot_like(raw, self._weights.snapshot, self._vocabulary))
        log.info("No model was given, so one is trained first. `kbsparql train` saves one for reuse.")
        snapshot = snapshot_of(raw, options=self._vocabulary)
        self._weights = learn(snapshot, None, TrainingOptions(), self._jobs, scheduler=self._scheduler)
        return self._weights

    @property
    def query_names(self) -> Names:
        """Private to the command line: the prefixes of a query, which need no model."""
        learned = self._weights.snapshot.prefixes if self._weights else {}
        return Names.of_prefixes(learned | self._source.prefixes, self._source.id_base)

    def query(self, text: str) -> Solutions | bool | Rows[pyoxigraph.Triple]:
        """Run SPARQL over the source, with the kb: functions and the source's prefixes.

        Returns a list of solutions for SELECT, a bool for ASK, and otherwise a list of triples.

        >>> kb = connect("fixtures/star-wars.ttl", films)
        >>> kb.query("SELECT (kb:object(ex:ford, ex:starredIn) AS ?film) {}")[0]["film"]
        <NamedNode value=http://example.org/starWars>
        """

        def whole(result: LazyResult) -> Solutions | bool | Rows[pyoxigraph.Triple]:
            names = self._weights.names if self._weights else self.query_names
            if isinstance(result, pyoxigraph.QuerySolutions):
                return Solutions(result, [variable.value for variable in result.variables], names)
            return (
                bool(result)
                if isinstance(result, pyoxigraph.QueryBoolean)
                else Rows(result, TRIPLE_FIELDS, names)
            )

        answer = self.answer(text, whole)
        log_unbound(answer.unbound)
        return answer.result

    def answer[Consumed](
        self,
        text: str,
        consume: Callable[[LazyResult], Consumed],
        *,
        default_graphs: Terms | None = None,
        named_graphs: Terms | None = None,
    ) -> Answer[Consumed]:
        """Like `query`, but gives what `consume` makes of Oxigraph's own result, and the unbound counts.

        `consume` runs on the query's thread, and must not let the result leave it. A failure in a
        function is raised after it returns. The graphs, if given, take the place of FROM and FROM NAMED.

        >>> kb = connect("fixtures/star-wars.ttl", films)
        >>> answer = kb.answer("SELECT (kb:object(ex:nobody, ex:starredIn) AS ?film) {}",
        ...                    lambda rows: rows.serialize(format=pyoxigraph.QueryResultsFormat.TSV))
        >>> answer.result, answer.unbound
        (b'?film\\n\\n', {'kb:object: the subject is not an entity of the graph': 1})
        """
        _check_text(text)
        dataset = {}
        if default_graphs is not None or named_graphs is not None:
            for name, graphs in ("default_graph", default_graphs), ("named_graphs", named_graphs):
                dataset[name] = list(map(graph_named, listed(graphs or ())))
        version = self._present.version()
        engine = self._present.union(version).engine
        prefixes = self.query_names.prefixes
        return with_functions(
            lambda functions: run_query(engine, text, prefixes, functions, consume, **dataset),
            text,
            prefixes,
            lambda: self._present.state(version),
        )

    def update(self, text: str) -> Updated:
        """Run a SPARQL update on the source, with the kb: functions. On any error nothing has changed.

        WHERE sees what `query` sees. Without GRAPH, a triple is deleted from every graph that is read,
        and inserted into the default graph. The functions answer for the facts as they were before.

        >>> store = pyoxigraph.Store()
        >>> store.load(path="fixtures/star-wars.ttl")
        >>> done = connect(store, films).update('''INSERT { ex:ford ex:starredIn ?film }
        ...     WHERE { BIND(kb:object(ex:ford, ex:starredIn) AS ?film) }''')
        >>> done.added[0].object
        <NamedNode value=http://example.org/starWars>
        """
        _check_text(text)
        updating.check_updatable(self._source)
        with self._one_update_at_a_time:
            version = self._present.version()
            union = self._present.union_to_update(version)
            prefixes = self.query_names.prefixes
            operations = operations_of(text, prefixes)
            drafted = with_functions(
                lambda functions: change_of(operations, union, functions),
                text,
                prefixes,
                lambda: self._present.state(version),
            )
            if drafted.result.quads:
                self._present.write(drafted.result, version)
        log_unbound(drafted.unbound)
        return Updated(*drafted.result, drafted.unbound)

    def materialize(
        self,
        min_confidence: float = DEFAULT_MIN_CONFIDENCE,
        *,
        into: Any = None,
        predicates: Terms | None = None,
        subject_class: TermLike | None = None,
        per_subject: int | None = None,
        limit: int | None = None,
        reification: str = "classic",
        asserted: bool = False,
        dry_run: bool = False,
    ) -> Run[Statement]:
        """Find the confident missing links, and write them as reified statements.

        into: an RDF file, a store folder, a store object or a server. A source that is a single local store
        defaults to itself. Any other writes nothing, and `Run.trig()` gives the statements.
        per_subject, limit: keep only so many of the best, for each subject and in all.
        reification: "classic", or "rdf12" for rdf:reifies.
        asserted: also state the triples, in a graph of kbsparql's.
        dry_run: check the target and count what would be superseded, but write nothing.

        >>> run = connect("fixtures/star-wars.ttl", films).materialize(0.1, predicates="ex:starredIn")
        >>> sorted(films.label(statement.subject) for statement in run.statements)
        ['Harrison Ford', 'Laura Dern', 'Rutger Hauer', 'Sigourney Weaver']
        """
        options, started = RunOptions(min_confidence, per_subject, limit, reification, asserted), now()
        chosen = None if predicates is None else listed(predicates)
        into = self._source.destination(into)
        # Opened first, so that a locked or foreign target fails before the work.
        with self._source.target(into, dry_run) as target:
            reviewed: list[Any] = []
            if target:
                writing.check_fit(options, target)
                reviewed += writing.reviewed_triples(target)
            state = self._state()
            reviewed += (review[:3] for review in self._source.reviews)
            names, of_class, subjects = state.names, None, None
            if subject_class is not None:
                of_class = names.subject_term(names.subject(subject_class))
                subjects = members_of(state.snapshot, subject_class)
            with working(self._jobs, self._scheduler) as workers:
                found = missing_links(
                    state,
                    chosen,
                    min_confidence,
                    workers,
                    subjects=subjects,
                    without=reviewed,
                    per_subject=per_subject,
                    limit=limit,
                )
            if left_out := found.about_blank_nodes:
                log.warning(f"{left_out:,} confident link(s) were left out, since they involve blank nodes.")
            origin = origin_of(self._source, into, self._weights or state, self._model_file)
            run = Run(
                found.statements,
                found.scope,
                origin,
                options,
                of_class,
                left_out,
                started,
                target=into,
                names=names,
            )
            return writing.write(run, target, seen_in(names, subjects), dry_run) if target else run

    def validate(
        self,
        change: Any = None,
        *,
        since: Any = None,
        alpha: float = DEFAULT_ALPHA,
        each: bool = False,
        top: int | None = None,
        missing: bool | float = False,
        shapes: Any = None,
        baseline: PathLike | None = None,
        update_baseline: bool = False,
    ) -> Report:
        """Judge the source's own triples, or a change, in the graph as it will be. The source stays as it is.

        change: additions, as a source or a list of triples. since: an earlier version of the source.
        alpha: the false-alarm rate per triple. each: fail on any finding, whatever the size of the run.
        top: how many findings to describe. Those that fail are all described.
        missing: also find the confident missing values. A number is their least confidence.
        shapes: SHACL shapes to run as well. baseline: a file of accepted exceptions.
        update_baseline: add the triples that fail to it.

        >>> kb = connect("fixtures/star-wars.ttl", films)
        >>> report = kb.validate([("ex:starWars", "ex:starredIn", "ex:ford")], alpha=0.05)
        >>> report.passed, report.label(report.findings[0].object)
        (False, 'Harrison Ford')
        """
        request = Request(
            change, since, Standard(alpha, each, top), missing, shapes, baseline, update_baseline
        )
        # What is learned from an earlier version must not become this connection's model.
        learner = (
            self
            if since is None
            else Connection(self._source, self._given, self._jobs, None, self._vocabulary, self._scheduler)
        )
        version = self._present.version()
        ground = Ground(
            self._source,
            self._vocabulary,
            self._given._learned() if self._given else None,
            lambda: self._present.facts(version),
            lambda: self._present.state(version),
            learner._state_of,
        )
        with working(self._jobs, self._scheduler) as workers:
            return Validator(ground, request).report(workers)

    def _keeper(self, run: Any = None) -> Any:
        """Where a Run went, else the source."""
        if not isinstance(run, Run):
            return self._source.only()
        if run.written_to is None:
            raise UsageError(f"The run {run.id} was not written to any store or file.")
        return run.target

    def runs(self, *, prune: bool = False) -> Rows[RunSummary]:
        """`kbsparql.runs` of the source."""
        return curation.runs(self._keeper(), prune=prune)

    def statements(self, run: Any, *, top: int | None = None, skip: int = 0) -> Rows[StoredStatement]:
        """`kbsparql.statements` of the source, or of wherever a Run was written."""
        found = curation.statements(self._keeper(run), run, top=top, skip=skip)
        return rows_of(StoredStatement, found, self._weights.names if self._weights else None)

    def undo(self, run: Any) -> Undone:
        """`kbsparql.undo` in the source, or wherever a Run was written.

        >>> kb = connect("fixtures/star-wars.ttl", films)
        >>> store = pyoxigraph.Store()
        >>> kb.undo(kb.materialize(0.1, predicates="ex:starredIn", into=store)).removed, len(store)
        (4, 0)
        """
        return curation.undo(self._keeper(run), run)

    def review(
        self, accept: Any = (), reject: Any = (), *, reopen: Any = (), into_graph: Any = None
    ) -> list[Decision]:
        """`kbsparql.review` in the source."""
        return curation.review(self._keeper(), accept, reject, reopen=reopen, into_graph=into_graph)

    def reviews(self) -> Rows[Decision]:
        """`kbsparql.reviews` of the source."""
        return curation.reviews(self._keeper())
