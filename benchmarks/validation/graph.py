"""A graph to validate, as a list of triples."""

import gzip
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyoxigraph
from pyoxigraph import NamedNode, Quad, Triple

import kbsparql
from kbsparql import terms
from kbsparql.options import DEFAULT_BASE
from kbsparql.store.source import Source
from kbsparql.tasks.validate import Checker


def read(files: Sequence[Path], types: Path | None) -> list[Triple]:
    """types: a gzipped table of entity and class."""
    triples = [quad.triple for quad in Source(list(files)).facts()]
    for row in gzip.decompress(types.read_bytes()).decode().splitlines() if types else ():
        entity, kind = (NamedNode(terms.iri_of_id(cell, DEFAULT_BASE)) for cell in row.split("\t"))
        triples.append(Triple(entity, NamedNode(terms.TYPE), kind))
    return sorted(set(triples), key=str)


def checker(triples: Iterable[Triple], effort: str, seed: int) -> Checker:
    """With a model that is trained on these."""
    store = pyoxigraph.Store()
    store.bulk_extend(Quad(*triple) for triple in triples)
    return Checker(kbsparql.train(store, None, effort, seed, jobs=1)._state())


def is_link(triple: Triple) -> bool:
    return not isinstance(triple.object, pyoxigraph.Literal) and not terms.is_axiom(triple.predicate.value)
