"""One or more stores, seen as one graph of facts."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad

from kbsparql import terms
from kbsparql.errors import SourceError, UsageError
from kbsparql.options import DEFAULT_BASE
from kbsparql.store import lenient, records, text, vocabulary
from kbsparql.store.bolt.address import DatabaseAddress
from kbsparql.store.bolt.store import GraphDatabase
from kbsparql.store.endpoint.address import address_of, is_endpoint
from kbsparql.store.endpoint.store import Endpoint
from kbsparql.store.opening import is_path, open_store, open_target, with_update_url
from kbsparql.store.oxigraph import OxigraphFolder
from kbsparql.store.protocol import Store, Target
from kbsparql.store.quads import Graph, is_read
from kbsparql.store.rdf_file import RdfFile
from kbsparql.store.read_options import ReadOptions
from kbsparql.store.table import Table
from kbsparql.store.table_file import TableFile

_Server = Endpoint | GraphDatabase


def _iri(given: Any, role: str) -> NamedNode:
    try:
        return NamedNode(str(given).removeprefix("<").removesuffix(">"))
    except ValueError as error:
        raise UsageError(f"The {role} must be a full IRI, and {given} is none: {error}.") from error


def graph_named(given: Any) -> NamedNode | DefaultGraph:
    return DefaultGraph() if given in ("default", DefaultGraph()) else _iri(given, "graph")


def _may_hold_merged_assertions(store: Any) -> bool:
    if isinstance(store, RdfFile | TableFile):
        return text.contains(store.path, vocabulary.ASSERTED_IN.value.removeprefix(terms.KB))
    if isinstance(store, Table):
        return True  # it is in memory, so a second reading is cheap
    if isinstance(store, GraphDatabase):
        return False
    return not all(terms.is_ours(quad.graph_name) for quad in store.having(vocabulary.ASSERTED_IN))


def _location(store: Store) -> str:
    return (
        store.path.resolve().as_uri()
        if isinstance(store, OxigraphFolder | RdfFile | TableFile)
        else store.name
    )


class Review(NamedTuple):
    """A user's decision on a statement, and the confidence that it had then."""

    subject: NamedNode
    predicate: NamedNode
    object: NamedNode | Literal
    accepted: bool
    confidence: float | None


class Source:
    """`graphs` narrows the facts to some named graphs; "default" names the default graph.

    update_url: that of the first endpoint, or without one, of the target.
    The other arguments are those of `ReadOptions`.
    """

    def __init__(
        self,
        given: object,
        graphs: Iterable[terms.TermLike] = (),
        base: str | None = None,
        id_base: str | None = None,
        *,
        header: bool | None = None,
        fetch: bool = False,
        update_url: str | None = None,
    ) -> None:
        self._given = list(given) if isinstance(given, list | tuple) else [given]
        if not self._given:
            raise UsageError("Name at least one source.")
        if base is not None:
            base = _iri(base, "base").value
            _iri(terms.iri_of_id("a b", base), "base followed by an id")
        self._update_url = update_url
        for place, item in enumerate(self._given):
            if is_endpoint(item):
                self._given[place], self._update_url = address_of(item, self._update_url), None
        self._graphs = set(map(graph_named, graphs))
        self.options = options = ReadOptions(base, id_base, header, fetch, frozenset(self._graphs))
        self.stores = [open_store(item, number, options) for number, item in enumerate(self._given)]
        if len(self.stores) == 1 and isinstance(self.stores[0], Endpoint):
            self._graphs = set(self.stores[0].graphs)
        self.reviews: list[Review] = []  # complete once the facts have been read

    @property
    def name(self) -> str:
        return ", ".join(store.name for store in self.stores)

    @property
    def graphs(self) -> frozenset[str]:
        """The graphs that the facts are narrowed to, if any."""
        return frozenset(graph.value if isinstance(graph, NamedNode) else "default" for graph in self._graphs)

    @property
    def locations(self) -> tuple[str, ...]:
        """For provenance, so without secrets: a `file:` IRI, a bare URL, or the kind of store object."""
        return tuple(map(_location, self.stores))

    def only(self) -> object:
        """The one store or file, as it was given."""
        if len(self._given) > 1:
            raise UsageError(f"Runs are kept in one store or file, and {self.name} are several. Name one.")
        return self._given[0]

    def destination(self, into: object) -> object:
        """Where predictions go: `into`, else the source itself if that is a single local store, else None."""
        is_lone_store = len(self.stores) == 1 and not isinstance(self.stores[0], RdfFile | Table | _Server)
        into = with_update_url(self._given[0] if into is None and is_lone_store else into, self._update_url)
        # The URL of a source stands for that source, with its credentials and its update URL or keys.
        for store in self.stores:
            if isinstance(store, GraphDatabase) and isinstance(into, DatabaseAddress):
                into = into.completed_by(store.address)
        same = (it.address for it in self.stores if isinstance(it, Endpoint) and it.address.is_named_by(into))
        return next(same, into)

    def is_just(self, given: object) -> bool:
        """Whether this one store is the whole source."""
        store = self.stores[0]
        if isinstance(store, OxigraphFolder) and is_path(given):
            return self.locations == (Path(str(given)).expanduser().resolve().as_uri(),)
        if isinstance(store, Endpoint) and is_endpoint(given):
            return self.locations == (str(address_of(given)),)
        if isinstance(given, DatabaseAddress):
            return self.locations == (str(given),)
        return len(self._given) == 1 and given is self._given[0]

    def target(self, given: object, dry_run: bool) -> AbstractContextManager[Target | None]:
        return nullcontext() if given is None else open_target(given, self.stores, dry_run)

    @property
    def prefixes(self) -> dict[str, str]:
        """Complete once the facts have been read. The first store to declare a prefix wins."""
        return {name: iri for store in reversed(self.stores) for name, iri in store.prefixes.items()}

    @property
    def id_base(self) -> str | None:
        """What plain ids were put under, if the source has any."""
        of_keys = DEFAULT_BASE if any(isinstance(store, GraphDatabase) for store in self.stores) else None
        return next((store.base for store in self.stores if isinstance(store, Table)), of_keys)

    def version(self) -> Hashable:
        return tuple(store.version() for store in self.stores)

    def quads(self, with_runs: bool = True) -> Iterator[tuple[Quad, bool]]:
        """Every quad, and whether its graph is one that is read. A server may leave out the runs."""
        reads: dict[Graph, bool] = {}
        for store in self.stores:
            for quad in store.quads(with_runs) if isinstance(store, _Server) else store.quads():
                if (read := reads.get(graph := quad.graph_name)) is None:
                    read = reads[graph] = is_read(graph, self._graphs)
                yield quad, read
        if absent := self._graphs - reads.keys():
            raise SourceError(f"There is no graph {min(map(str, absent))} in {self.name}.")

    def facts(self) -> Iterator[Quad]:
        """What the user states. A triple comes once for each graph that holds it."""
        merged, reviews = self._merged_assertions(), []
        for quad, read in self.quads(with_runs=False):
            # Our subjects are checked as well as our graphs, since a dump to Turtle loses the graphs.
            if not terms.is_ours(subject := quad.subject):
                if read and not (merged and quad in merged):
                    yield quad
            elif terms.is_ours(subject, terms.REVIEW):
                reviews.append(quad)
        latest: dict[Any, records.StoredReview] = {
            review.triple: review for review in records.reviews_in(reviews)
        }
        self.reviews[:] = [
            Review._make((*triple, it.accepted, it.confidence)) for triple, it in latest.items()
        ]

    def check_terms(self, distinct: Iterable[terms.Term]) -> None:
        """A store that was loaded leniently may hold IRIs that no query or update could name.

        This is not done in `facts`, where it would be repeated for every use of a term.
        """
        try:
            for term in distinct:
                lenient.checked_term(term)
        except lenient.InvalidTermError as error:
            raise SourceError(f"Cannot read {self.name}: {error}.") from None

    def _merged_assertions(self) -> set[Quad]:
        """These look like facts, and may come before the records that tell them apart."""
        if not any(map(_may_hold_merged_assertions, self.stores)):
            return set()
        return records.merged_assertions(*store.quads() for store in self.stores)
