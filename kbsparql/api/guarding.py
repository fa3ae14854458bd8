"""Putting a guard around a store."""

from typing import Any

import pyoxigraph

from kbsparql.api.connecting import connect
from kbsparql.api.model import Model, PathLike, Terms
from kbsparql.errors import UsageError
from kbsparql.guarding.guard import Guard
from kbsparql.guarding.in_oxigraph import GuardedStore
from kbsparql.guarding.policy import Policy
from kbsparql.guarding.quarantine import Quarantine
from kbsparql.guarding.sentry import Sentry
from kbsparql.store.opening import is_store_object
from kbsparql.store.quads import is_read
from kbsparql.store.source import graph_named
lazy from kbsparql.guarding.in_rdflib import guarded


def _check_guardable(store: Any) -> None:
    if isinstance(getattr(store, "guard", None), Guard):
        raise UsageError("This store has a guard already.")
    if not is_store_object(store):
        raise UsageError(
            f"A guard goes around a pyoxigraph.Store or an rdflib graph, not a {type(store).__name__}. "
            "For a store folder or an endpoint, use `serve` with its guard."
        )
    if not isinstance(store, pyoxigraph.Store) and store.context_aware and not hasattr(store, "graphs"):
        raise UsageError("rdflib has deprecated ConjunctiveGraph. Guard a Dataset on the same store.")


def guard(
    store: Any,
    model: Model | PathLike | None = None,
    *,
    on_doubt: str = Policy.on_doubt,
    alpha: float = Policy.alpha,
    each: bool = False,
    graphs: Terms = (),
    jobs: int | None = None,
) -> Any:
    """A stand-in for a pyoxigraph.Store, rdflib Graph or Dataset, which checks each write before it commits.

    on_doubt: "reject" raises RejectedError and stores nothing. "warn" stores all, and logs the findings.
    "quarantine" stores the rest, and keeps the failing triples aside.
    alpha: the false-alarm rate per triple. each: fail any triple at or under it, however large the change.
    graphs: the only ones that hold facts. The result's `guard` has the counts and the quarantine.

    >>> from pyoxigraph import NamedNode, Quad
    >>> store = pyoxigraph.Store()
    >>> store.load(path="fixtures/star-wars.ttl")
    >>> guarded = guard(store, films)
    >>> guarded.add(Quad(NamedNode("urn:ford"), NamedNode("urn:flies"), NamedNode("urn:falcon")))
    >>> guarded.guard.last.unjudged
    {'the model does not know the predicate': 1}
    """
    policy = Policy(on_doubt, alpha, each)
    _check_guardable(store)
    kb = connect(store, model, graphs=graphs, jobs=jobs)
    adapter: Any = kb._source.stores[0]
    narrowed_to = frozenset(map(graph_named, kb._source.graphs))
    quarantine = Quarantine(adapter, adapter.has_graphs)

    def read() -> Sentry:
        return Sentry(kb._state(), adapter, lambda it: is_read(it, narrowed_to), policy, quarantine)

    own = Guard(adapter, quarantine, read)
    return GuardedStore(store, own) if isinstance(store, pyoxigraph.Store) else guarded(store, own)
