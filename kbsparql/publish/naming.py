"""From what a user types or passes to the run or statement that it names."""

import bisect
import functools
import re
from collections.abc import Iterable
from typing import Any

from pyoxigraph import Literal, NamedNode, Quad, Triple

from kbsparql import terms
from kbsparql.errors import UnknownTermError, UsageError
from kbsparql.publish.entries import id_in
from kbsparql.publish.ledger import Ledger
from kbsparql.publish.stored_run import StoredRun
from kbsparql.store import literals
from kbsparql.store import vocabulary as kb

LATEST = "latest"
_SHORTEST = 4
_WHOLE_ID = 32


def _typed(given: Any, start: str) -> str:
    text = str(getattr(given, "id", given)).strip().removeprefix("<").removesuffix(">")
    return text.removeprefix(start).removeprefix(start.replace(terms.KB, "kb:"))


def _ambiguous(text: str, kind: str, matches: list[str]) -> UsageError:
    return UsageError(f"{text} fits several {kind}s, such as {matches[0]} and {matches[1]}. Give more of it.")


def _fits(text: str, id: str) -> bool:
    return len(text) >= _SHORTEST and (id.startswith(text) or id.rpartition("-")[2].startswith(text))


def names_newest(given: Any, id: str) -> bool:
    """Whether this names the newest run, which has that id."""
    text = _typed(given, terms.RUN)
    return text == LATEST or _fits(text, id)


def find_run(ledger: Ledger, given: Any) -> StoredRun:
    """By its IRI, the start of its id or of the id's last part, or `latest`."""
    text, runs, name = _typed(given, terms.RUN), list(ledger.runs.values()), ledger.target.name
    if not runs:
        raise UnknownTermError(f"There are no runs in {name}.")
    if text == LATEST:
        return runs[-1]
    if len(text) < _SHORTEST:
        raise UsageError(
            f"Name a run by at least {_SHORTEST} characters of its id, or as `latest`, not {text!r}."
        )
    matches = [run for run in runs if _fits(text, run.id)]
    if not matches:
        raise UnknownTermError(f"There is no run {text} in {name}. `kbsparql runs` lists them.")
    if len(matches) > 1:
        raise _ambiguous(text, "run", [run.id for run in matches])
    return matches[0]


def unknown_statement(ledger: Ledger, given: str) -> UnknownTermError:
    return UnknownTermError(
        f"There is no statement {given} in {ledger.target.name}. `kbsparql runs STORE RUN` lists a run's."
    )


def _term(given: Any) -> Any:
    if type(given).__module__.startswith("rdflib"):
        given = terms.from_rdflib(given)
    literal = given if isinstance(given, Literal) else literals.typed(str(given), terms.WELL_KNOWN_PREFIXES)
    if literal is not None:
        return literals.canonical([literal])[0]
    return NamedNode(str(given).removeprefix("<").removesuffix(">"))


def _id_of_triple(given: Iterable[Any]) -> str:
    try:
        return terms.statement_id(Triple(*map(_term, given)))
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"A statement's triple is three full IRIs, or two and a literal, not {given!r}."
        ) from error


class StatementIds:
    """A whole id costs no look-up. The start of one costs a pass over the ids, once."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._ids = functools.cache(self._sorted_ids)

    def _sorted_ids(self, *properties: NamedNode) -> list[str]:
        return sorted({id_in(node) for name in properties for node in self._ledger.nodes(name)})

    def find(self, given: Any) -> str:
        if not hasattr(given, "id") and hasattr(given, "subject"):
            return _id_of_triple((given.subject, given.predicate, given.object))
        if not hasattr(given, "id") and isinstance(given, tuple | list | Triple | Quad):
            return _id_of_triple(given)
        text = _typed(given, terms.STATEMENT).lower()
        if not re.fullmatch(f"[0-9a-f]{{{_SHORTEST},{_WHOLE_ID}}}", text):
            raise UsageError(
                f"Name a statement by its IRI, or by at least {_SHORTEST} characters of its id, "
                f"not {given!r}. `kbsparql runs STORE RUN` lists the ids."
            )
        if len(text) == _WHOLE_ID:
            return text
        # The history can be far larger than the rest, so it comes last.
        for properties in (kb.GENERATED_BY, kb.DECISION), (kb.SUPERSEDED_BY,):
            ids = self._ids(*properties)
            at = bisect.bisect_left(ids, text)
            matches = [id for id in ids[at : at + 2] if id.startswith(text)]
            if len(matches) > 1:
                raise _ambiguous(text, "statement", matches)
            if matches:
                return matches[0]
        raise unknown_statement(self._ledger, text)
