"""Small graphs for tests."""

from pathlib import Path

import numpy as np
import pyoxigraph as ox

from kbsparql.graph import encoding, raw
from kbsparql.store.source import Source

ROOT = Path(__file__).parent.parent
FILMS = ROOT / "fixtures/star-wars.ttl"
DEMO = ROOT / "fixtures/demo.ttl"
DEMO_LEFT_OUT = ROOT / "fixtures/demo-left-out.ttl"
EX = "http://example.org/"
RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
SUBCLASS = "http://www.w3.org/2000/01/rdf-schema#subClassOf"


def ex(name):
    return ox.NamedNode(name if "://" in name else EX + name)


def nodes(triples):
    return [tuple(map(ex, triple)) for triple in triples]


def store_of(triples):
    store = ox.Store()
    store.extend(ox.Quad(*triple) for triple in nodes(triples))
    return store


def loaded(*paths, folder=None):
    store = ox.Store(folder and str(folder))
    for path in paths:
        store.load(path=path)
    return store


def triples_of(path):
    return {tuple(quad.triple) for quad in ox.parse(path=path)}


def snapshot_of(source, **options):
    return encoding.snapshot_of(raw.read(Source(source)), **options)


def random_triples(seed, entities=30, predicates=3, links=120):
    """With loops, parallel edges and a hub."""
    random = np.random.default_rng(seed)
    rows = random.integers(0, [entities, predicates, entities], (links, 3))
    rows[: links // 6, 2] = 0
    return sorted({(f"e{s}", f"p{p}", f"e{o}") for s, p, o in rows})


LEFT_OUT_FILMS = set(
    nodes(
        [
            ("ford", "starredIn", "starWars"),
            ("weaver", "starredIn", "aliens"),
            ("hauer", "starredIn", "bladeRunner"),
            ("dern", "starredIn", "jurassicPark"),
        ]
    )
)
