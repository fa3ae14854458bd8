"""Shapes and data for the SHACL tests."""

import rdflib
from graphs import DEMO, ROOT

from kbsparql.shacl.vocabulary import DECLARATION

DEMO_SHAPES = ROOT / "fixtures/demo-shapes.ttl"
EX, KB = rdflib.Namespace("http://example.org/"), rdflib.Namespace("urn:kbsparql:")
PREFIXES = f"@prefix ex: <{EX}> . @prefix kb: <{KB}> . @prefix sh: <{rdflib.SH}> .\n"


def parsed(text):
    return rdflib.Graph().parse(data=PREFIXES + text)


def for_cities(constraint, declaration=DECLARATION):
    return parsed(f"{declaration} ex:Shape sh:targetClass ex:City ; {constraint} .")


def on_country(parameters="kb:minPValue 0.01 ; kb:wholeRun true", path="ex:inCountry"):
    return f"sh:property [ sh:path {path} ; {parameters} ]"


def demo_graph(*replacing):
    graph = rdflib.Graph().parse(DEMO)
    for triple in replacing:
        graph.set(triple)
    return graph
