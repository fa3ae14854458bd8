"""The terms of shapes and reports. Cheap to import."""

from pyoxigraph import NamedNode

from kbsparql.terms import KB

SH = "http://www.w3.org/ns/shacl#"


def sh(name: str) -> NamedNode:
    return NamedNode(SH + name)


def kb(name: str) -> NamedNode:
    return NamedNode(KB + name)


VIOLATION, WARNING, INFO = sh("Violation"), sh("Warning"), sh("Info")
COMPONENT = kb("PlausibilityConstraintComponent")
MIN_P_VALUE, WHOLE_RUN = kb("minPValue"), kb("wholeRun")

# rdflib drops a FILTER(false).
NEVER = "ASK { FILTER(1 = 0) }"
DECLARATION = f"""\
@prefix sh: <{SH}> .
@prefix kb: <{KB}> .

kb:PlausibilityConstraintComponent a sh:ConstraintComponent ;
    sh:parameter [ sh:path kb:minPValue ] ;
    sh:validator [ a sh:SPARQLAskValidator ; sh:ask "{NEVER}" ;
                   sh:message "Not checked: kb:minPValue needs kbsparql." ] .
"""
"""A validator that does not know kb:minPValue would ignore it. With this, it rejects every value.

pySHACL stops even before that, since it cannot name a parameter whose IRI is a URN.
"""
