"""What the kb: functions take, and mistakes in a call that show without running it."""

from kbsparql import terms
from kbsparql.errors import QueryError

ARGUMENTS = {
    "confidence": "?s, ?p, ?o",
    "explain": "?s, ?p, ?o",
    "pValue": "?s, ?p, ?o",
    "object": "?s, ?p, ?rank",
    "subject": "?p, ?o, ?rank",
    "predicate": "?s, ?o, ?rank",
    "similarity": "?a, ?b",
    "similar": "?a, ?rank",
}


def check_call(iri: str, argument_count: int | None = None) -> None:
    """Functions outside our namespace pass."""
    if not iri.startswith(terms.KB):
        return
    name = iri.removeprefix(terms.KB)
    if name not in ARGUMENTS:
        known = ", ".join(f"kb:{name}" for name in ARGUMENTS)
        raise QueryError(f"There is no function kb:{name}. There are {known}.") from None
    most = ARGUMENTS[name].count("?")
    if argument_count not in (None, most, most - ARGUMENTS[name].endswith("?rank")):
        raise QueryError(f"kb:{name} takes ({ARGUMENTS[name]}), but was given {argument_count} argument(s).")
