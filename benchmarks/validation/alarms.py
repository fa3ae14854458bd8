"""False alarms on true triples that training never saw, and the verdict on whole changes."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from pyoxigraph import NamedNode, Triple

from benchmarks.validation import graph
from kbsparql.tasks.validate import Checker, Standard

_HELD_OUT = 0.1
_MOST_HELD_OUT = 10_000
_NEWCOMERS = 0.05
_MOST_NEWCOMERS = 1000
_MOST_LINKS_EACH = 5
_MOST_AUDITED = 20_000
_CHANGES = 100
_VERDICT_ONLY = Standard(top=0)

HEADER = ("Seed", "Triples", "Judged", "At 0.01", "At 0.05")
VERDICTS = ("Seed", "Clean 100 pass", "Clean 1,000 pass", "Gross error fails, first", "Audit passes")


class Trial:
    """Some links are kept from training, and so are some subjects with all that is said of them."""

    def __init__(self, triples: list[Triple], effort: str, seed: int) -> None:
        self._luck, self._seed = (luck := random.Random(seed)), seed
        around: dict[Any, list[Triple]] = defaultdict(list)
        for triple in triples:
            for end in triple.subject, triple.object:
                around[end].append(triple)
        subjects = list(dict.fromkeys(triple.subject for triple in triples if graph.is_link(triple)))
        new = luck.sample(subjects, min(int(_NEWCOMERS * len(subjects)), _MOST_NEWCOMERS))
        self._brought = list(dict.fromkeys(it for entity in new for it in self._a_few(around[entity])))
        gone = {triple for entity in new for triple in around[entity]}
        links = [triple for triple in triples if graph.is_link(triple) and triple not in gone]
        self._held = luck.sample(links, min(int(_HELD_OUT * len(links)), _MOST_HELD_OUT))
        gone.update(self._held)
        self._stated = [triple for triple in triples if triple not in gone]
        self._checker: Checker = graph.checker(self._stated, effort, seed)

    def _a_few(self, triples: list[Triple]) -> list[Triple]:
        links = list(filter(graph.is_link, triples))
        return self._luck.sample(links, min(len(links), self._luck.randint(1, _MOST_LINKS_EACH)))

    def _row(self, name: str, triples: Sequence[Triple], is_change: bool) -> list[object]:
        self._checker.apply(triples if is_change else ())
        p_values = self._checker.p_values(triples)
        self._checker.apply((), triples if is_change else ())
        judged = p_values[~np.isnan(p_values)]
        return [self._seed, name, len(judged), *(f"{np.mean(judged <= it):.4f}" for it in (0.01, 0.05))]

    def alarms(self) -> Iterator[list[object]]:
        yield self._row("held out, each alone", self._held, False)
        yield self._row("held out, as one change", self._held, True)
        yield self._row("of new entities", self._brought, True)
        yield self._row(
            "audit", self._luck.sample(self._stated, min(len(self._stated), _MOST_AUDITED)), False
        )

    def _gross_error(self, predicate: NamedNode) -> Triple:
        """One of the predicate's subjects as its object, such as a person as a birthplace."""
        subject, object = self._luck.sample(
            [it.subject for it in self._stated if it.predicate == predicate], 2
        )
        return Triple(subject, predicate, object)

    def _share(self, succeeds: Callable[[], bool]) -> str:
        return f"{np.mean([succeeds() for _ in range(_CHANGES)]):.2f}"

    def verdicts(self, predicate: NamedNode) -> list[object]:
        def passes(size: int) -> bool:
            return self._checker.check(self._luck.sample(self._held, size), (), _VERDICT_ONLY).passed

        def is_caught() -> bool:
            error = self._gross_error(predicate)
            found = self._checker.check([*self._luck.sample(self._held, 99), error], (), _VERDICT_ONLY)
            return not found.passed and found.findings[0].triple == error

        clean = (self._share(lambda: passes(100)), self._share(lambda: passes(min(1000, len(self._held)))))
        return [self._seed, *clean, self._share(is_caught), self._checker.audit(_VERDICT_ONLY).passed]
