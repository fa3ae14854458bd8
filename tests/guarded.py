"""Stores to guard, and triples that the demo graph speaks for and against."""

import pyoxigraph as ox
import rdflib
from graphs import DEMO, EX, ex, loaded

from kbsparql import terms

PREFIX = f"PREFIX ex: <{EX}> PREFIX rdf: <{terms.RDF}> PREFIX kb: <{terms.KB}>\n"


def quad(names, graph=None):
    return ox.Quad(*map(ex, names.split()), graph and ex(graph))


def spelt(quad):
    return tuple(map(terms.to_rdflib, quad.triple))


RIGHT, WRONG = quad("Oslo inCountry Norway"), quad("Paris inCountry Euro")
OLD = quad("Paris inCountry France")
MISCORRECTION = f"DELETE DATA {{ {OLD} }}; INSERT DATA {{ {WRONG} . {RIGHT} }}"


def demo_in(kind):
    if kind == "store":
        return loaded(DEMO)
    graph = rdflib.Dataset() if kind == "dataset" else rdflib.Graph()
    (graph.default_graph if kind == "dataset" else graph).parse(DEMO)
    return graph
