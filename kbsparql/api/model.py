"""Asking, saving and loading a model."""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from kbsparql.core.arrays import Array
from kbsparql.display.rows import Rows, rows_of
from kbsparql.errors import ModelFileError, UsageError
from kbsparql.model import loading
from kbsparql.options import (
    DEFAULT_MIN_PRECISION,
    DEFAULT_TOP,
    DEFAULT_TOP_PATHS,
    DEFAULT_TOP_RULES,
    check_whole,
)
from kbsparql.parallel import Workers
from kbsparql.store.remote.url import has_scheme
from kbsparql.terms import Node, TermLike
lazy from kbsparql.display.model_report import write_report
lazy from kbsparql.display.results import displayed
lazy from kbsparql.graph.names import Names
lazy from kbsparql.graph.triple_sources import are_sources, candidates_in, triples_in
lazy from kbsparql.graph.triples import Candidate, TripleLike
lazy from kbsparql.model import storage
lazy from kbsparql.model.trained import Trained
lazy from kbsparql.shacl.component import register
lazy from kbsparql.sparql.in_oxigraph import StoreFunctions
lazy from kbsparql.sparql.in_rdflib import Registration
lazy from kbsparql.store.read_options import ReadOptions
lazy from kbsparql.tasks.construct import construct
lazy from kbsparql.tasks.evaluate import Evaluation, evaluate, with_classification
lazy from kbsparql.tasks.explain import Explanation, explain
lazy from kbsparql.tasks.factors import LatentFactors, factors
lazy from kbsparql.tasks.info import Info, info
lazy from kbsparql.tasks.predict import Pattern, Prediction, predict
lazy from kbsparql.tasks.rules import Rule, rules
lazy from kbsparql.tasks.score import score, score_rows
lazy from kbsparql.tasks.similar import Similar, similar

PathLike = str | os.PathLike[str]
Terms = TermLike | Iterable[TermLike]


def listed(given: Any) -> list[Any]:
    """One value, or several, as a list."""
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def _candidates(triples: Any, state: Trained, header: bool | None, fetch: bool) -> list[Candidate]:
    return list(candidates_in(triples, ReadOptions(header=header, fetch=fetch), state.snapshot.valued))


class Model:
    """A trained model, with a copy of the links that it learned from.

    Terms go in as pyoxigraph terms, rdflib terms or strings (an IRI, a prefixed name or a unique
    label), and come out as pyoxigraph terms. An unknown one raises UnknownTermError.
    """

    def __init__(self, state: Trained, jobs: int | None = None) -> None:
        self._trained, self._jobs = state, jobs

    def _state(self) -> Trained:
        """With the whole graph."""
        if self._trained.in_place:
            raise UsageError(
                "This model was trained in place, so it holds no graph. It can predict, score and explain "
                "if you name the endpoint or store with --source, or in Python with `connect`."
            )
        return self._trained

    def _learned(self) -> Trained:
        """For what needs no more of the graph than training left."""
        return self._trained

    @property
    def names(self) -> Names:
        """Private to the command line, which formats terms with it."""
        return self._learned().names

    def label(self, term: Node) -> str:
        """The graph's label for a term, else the last part of its IRI."""
        return self.names.label(term)

    def predict(
        self,
        subject: TermLike | None = None,
        predicate: TermLike | None = None,
        object: TermLike | None = None,
        *,
        top: int = DEFAULT_TOP,
        min_confidence: float = 0.0,
        subject_class: TermLike | None = None,
        object_class: TermLike | None = None,
        candidates: Terms | None = None,
    ) -> Rows[Prediction]:
        """The likeliest triples that match one or two positions and are not stated, best first.

        The classes (with their subclasses) and `candidates` limit what fills the open positions.

        >>> films.predict("ex:ford", "ex:starredIn", top=1)[0].object
        <NamedNode value=http://example.org/starWars>
        """
        allowed = None if candidates is None else listed(candidates)
        pattern = Pattern(subject, predicate, object, subject_class, object_class, allowed)
        return self._predict(pattern, top, min_confidence)

    def _predict(self, pattern: Pattern, top: int, least: float) -> Rows[Prediction]:
        state = self._state()
        with nullcontext() if pattern.is_one_query else Workers(self._jobs) as workers:
            return rows_of(Prediction, predict(state, pattern, top, least, workers), state.names)

    def score(self, triples: Any, *, header: bool | None = None, fetch: bool = False) -> Array:
        """The confidence of each triple in a list, a table, a file or a store, were it not stated.

        If the triples carry an extractor's confidence as a fourth value, it gives the two combined.

        >>> right, wrong = films.score([("ex:ford", "ex:starredIn", "ex:starWars"),
        ...                             ("ex:ford", "ex:starredIn", "ex:casablanca")])
        >>> bool(right > 10 * wrong)
        True
        >>> bool(films.score([("ex:ford", "ex:starredIn", "ex:starWars", 0.3)])[0] > 0.3)
        True
        """
        state = self._state()
        candidates = _candidates(triples, state, header, fetch)
        with Workers(self._jobs) as workers:
            return score(state, candidates, workers).final

    def score_rows(self, triples: Any, *, header: bool | None = None, fetch: bool = False) -> Rows[Any]:
        """Like `score`, with each confidence beside its triple: a `Prediction`, or else a `Fused`."""
        state = self._state()
        candidates = _candidates(triples, state, header, fetch)
        with Workers(self._jobs) as workers:
            rows = score_rows(state, candidates, workers)
        return rows_of(type(rows[0]) if rows else Prediction, rows, state.names)

    def explain(
        self, subject: TermLike, predicate: TermLike, object: TermLike, *, top: int = DEFAULT_TOP_PATHS
    ) -> Explanation:
        """The `top` paths behind a triple, with triples that satisfy them, and each family's share.

        >>> why = films.explain("ex:ford", "ex:starredIn", "ex:starWars")
        >>> [films.label(triple.object) for triple in why.paths[0].triples]
        ['Han Solo', 'Star Wars']
        """
        state = self._state()
        return displayed(explain(state, (subject, predicate, object), top), state.names)

    def similar(self, entity: TermLike, *, top: int = DEFAULT_TOP) -> Rows[Similar]:
        """The entities that are closest to this one in the latent space, the closest first.

        >>> first, second = films.similar("ex:starWars", top=2)
        >>> 1 >= first.similarity >= second.similarity
        True
        """
        state = self._state()
        return rows_of(Similar, similar(state, entity, top), state.names)

    def rules(self, predicate: TermLike | None = None, *, top: int | None = DEFAULT_TOP_RULES) -> Rows[Rule]:
        """The `top` most useful paths of one predicate, or of each. None lists them all.

        >>> films.rules("ex:starredIn")[0].path
        '<http://example.org/played>/<http://example.org/characterIn>'
        """
        state = self._learned()
        with Workers(self._jobs) as workers:
            return rows_of(Rule, rules(state, predicate, top, workers), state.names)

    def rules_as_sparql(
        self,
        predicate: TermLike,
        *,
        top: int | None = DEFAULT_TOP_RULES,
        min_precision: float = DEFAULT_MIN_PRECISION,
    ) -> str:
        """The `top` rules that speak for a predicate with at least this precision, as a SPARQL 1.1 CONSTRUCT.

        >>> import pyoxigraph
        >>> store = pyoxigraph.Store()
        >>> store.load(path="fixtures/star-wars.ttl")
        >>> len(list(store.query(films.rules_as_sparql("ex:starredIn", top=1))))
        4
        """
        check_whole("top", 1 if top is None else top)
        return construct(self._learned(), self.rules(predicate, top=None), top, min_precision)

    def evaluate(
        self,
        test: Any,
        known: Any = (),
        *,
        predicates: Terms | None = None,
        negatives: Any = None,
        valid: Any = None,
        valid_negatives: Any = None,
        header: bool | None = None,
        fetch: bool = False,
    ) -> Evaluation:
        """Filtered MRR and Hits@k on test triples, given as for `score`.

        known: more true triples, or a list of files of them, that are not to count as rivals.
        predicates: use only the triples of these.
        negatives: false triples, to measure accuracy and AUC-PR as well. The thresholds come from
        `valid` and `valid_negatives`, or else from cross-validation.

        >>> films.evaluate([("ex:ford", "ex:starredIn", "ex:starWars")]).overall.mrr
        1.0
        """
        if (valid is None) != (valid_negatives is None) or (negatives is None and valid is not None):
            raise UsageError("--valid and --valid-negatives go together, and with --negatives.")
        state = self._state()
        chosen = None if predicates is None else set(map(state.predicted, listed(predicates)))

        def read_triples(given: Any) -> Iterator[TripleLike]:
            found = triples_in(given, ReadOptions(header=header, fetch=fetch), state.snapshot.valued)
            return (it for it in found if chosen is None or state.names.find([*it][1], "predicate") in chosen)

        tested = list(read_triples(test))
        validation = None if valid is None else (list(read_triples(valid)), read_triples(valid_negatives))
        true = itertools.chain.from_iterable(map(read_triples, known if are_sources(known) else [known]))
        with Workers(self._jobs) as workers:
            result = evaluate(state, tested, [*true, *(validation[0] if validation else ())], workers)
            if negatives is not None:
                result = with_classification(
                    result, state, (tested, read_triples(negatives)), validation, workers
                )
        log = logging.getLogger(__name__)
        if unseen := result.overall.unseen:
            log.warning(
                f"{unseen:,} test triple(s) have a term that the model does not know, or a predicate that it "
                "does not predict. They count as misses."
            )
        if result.stated:
            log.warning(
                f"{result.stated:,} test triple(s) are in the model's own graph, which flatters the result."
            )
        return displayed(result, state.names)

    def info(self, *, html: PathLike | None = None) -> Info:
        """The model's size and options, and its quality per predicate on held-out links.

        html: also write them, with the calibration plot and the rules, as one page that needs nothing else.

        >>> {row.verdict for row in films.info().predicates if films.label(row.predicate) == "starred in"}
        {'beats the baseline'}
        """
        state = self._learned()
        about = info(state)
        if html is not None:
            with Workers(self._jobs) as workers:
                write_report(state, about, Path(html).expanduser(), workers)
        return displayed(about, state.names)

    def factors(self) -> LatentFactors:
        """The latent factors and their IRIs, as NumPy arrays. Its `save` writes an .npz file.

        >>> found = films.factors()
        >>> found.A[found.entities == "http://example.org/ford"].shape == (1, films.info().rank)
        True
        """
        return factors(self._learned())

    def functions(self) -> StoreFunctions:
        """The kb: functions, for `pyoxigraph.Store.query(text, custom_functions=...)` and `update`.

        Oxigraph swallows errors in functions, so they are logged. `with model.functions() as functions:`
        also raises one at the end of the block. `Connection.query` and `update` need neither.
        """
        return StoreFunctions(self._state())

    def register_functions(self, *, this_thread: bool = False) -> Registration:
        """Give the kb: functions to every rdflib query and update, in place of any earlier model's.

        They stay until the result is closed, or its `with` block ends. Errors in them are raised.
        this_thread: only for queries on the calling thread, which must also be the one to close it.

        >>> import rdflib
        >>> graph = rdflib.Graph().parse("fixtures/star-wars.ttl")
        >>> with films.register_functions():
        ...     [row] = graph.query("SELECT (<urn:kbsparql:object>(ex:ford, ex:starredIn) AS ?film) {}")
        >>> row.film
        rdflib.term.URIRef('http://example.org/starWars')
        """
        return Registration(self._state(), this_thread)

    def register_shapes(self, *, this_thread: bool = False) -> Registration:
        """Let `pyshacl.validate` check kb:minPValue. Otherwise like `register_functions`, which it includes.

        >>> import pyshacl
        >>> with demo.register_shapes():
        ...     pyshacl.validate("fixtures/demo.ttl", shacl_graph="fixtures/demo-shapes.ttl")[0]
        True
        """
        return register(self._state(), this_thread)

    def save(self, path: PathLike) -> None:
        """Write the model, whole or not at all. An existing file is replaced only if it is a model."""
        storage.save(self._learned(), Path(path).expanduser())


def load(path: PathLike, *, jobs: int | None = None, mapped: bool = False) -> Model:
    """Open a model that `Model.save` or `kbsparql train` wrote. Raises ModelFileError.

    mapped: use the file where it lies, which opens a large one sooner. Nothing may then write into it.
    """
    if has_scheme(path):
        raise ModelFileError("Expected the path of a model file, not a URL.")
    return Model(loading.load(Path(path).expanduser(), mapped), jobs)
