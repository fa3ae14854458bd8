"""Putting data into a real server, and reading it back."""

from dataclasses import dataclass

import pyoxigraph as ox
import servers

from kbsparql.store.endpoint import updates
from kbsparql.store.endpoint.address import address_of
from kbsparql.store.endpoint.client import Client
from kbsparql.store.source import Source

EX = "http://example.org/"
DATA = ox.NamedNode(EX + "data")
ROW_CAP = 100


def parsed(trig):
    prefixes = f"PREFIX : <{EX}> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> "
    return set(ox.parse(prefixes + trig, ox.RdfFormat.TRIG, lenient=True))


def chain(count, predicate="p"):
    return parsed(f":data {{ {' '.join(f':s{n} :{predicate} :s{n + 1} .' for n in range(count))} }}")


def facts(source, **options):
    return set(Source(source, **options).facts())


@dataclass
class Real:
    url: str
    virtuoso: servers.Virtuoso | None = None

    def writable(self, url=None):
        """Its address with what it takes to write, directly or at a proxy's `url`."""
        url = url or self.url
        return address_of(url, url.replace("//", "//kb:pw@") + "-auth" if self.virtuoso else None)

    def update(self, text):
        Client(self.writable()).update(text)

    def add(self, quads):
        for operation in updates.data("INSERT", quads):
            self.update(operation)
        return quads

    def load(self, path):
        """Into DATA, with blank nodes."""
        if self.virtuoso:
            self.virtuoso.load(path, DATA.value)
        else:
            triples = ox.serialize(ox.parse(path=path), format=ox.RdfFormat.N_TRIPLES).decode()
            self.update(f"INSERT DATA {{ GRAPH {DATA} {{ {triples} }} }}")

    def graphs(self):
        query = "SELECT DISTINCT ?g { GRAPH ?g { %s } }" % ("?s ?p ?o" if self.virtuoso else "")
        found = Client(address_of(self.url)).select(query)
        return {graph for (graph,) in found if graph.value.startswith((EX, "urn:"))}

    def emptied(self):
        self.update(
            ";".join(f"DROP SILENT GRAPH {it}" for it in {*self.graphs(), DATA})
            if self.virtuoso
            else "DROP ALL"
        )
        return self
