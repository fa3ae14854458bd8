"""A graph with rows to test on, and how a model of it fares."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import kbsparql
from benchmarks import internals
from benchmarks.dataset import Array, Dataset, Row
from benchmarks.ranking import filtered_ranks


@dataclass(frozen=True)
class Graph:
    """known: true rows that are neither learned nor tested. literals: N-Triples lines, as evidence."""

    name: str
    train: list[Row]
    known: list[Row]
    test: list[Row]
    literals: list[str] = field(default_factory=list)

    @property
    def true(self) -> set[Row]:
        return {*self.train, *self.known, *self.test}

    @property
    def seen_test(self) -> list[Row]:
        """The test rows whose terms all occur in training."""
        entities, predicates = {end for row in self.train for end in row[::2]}, {row[1] for row in self.train}
        return [(s, p, o) for s, p, o in self.test if s in entities and o in entities and p in predicates]

    def learn(self, effort: str, **options: Any) -> kbsparql.Model:
        with tempfile.TemporaryDirectory() as scratch:
            links, literals = Path(scratch, "links.tsv"), Path(scratch, "literals.nt")
            links.write_text("".join("\t".join(row) + "\n" for row in self.train), "utf-8")
            literals.write_text("".join(self.literals), "utf-8")
            return kbsparql.train(
                [links, literals] if self.literals else links, effort=effort, jobs=1, **options
            )

    def mrr(self, model: kbsparql.Model) -> float:
        return model.evaluate(self.test, self.known).overall.mrr

    def ranks(self, model: kbsparql.Model) -> Array:
        """Each test row's two ranks, which `evaluate` does not give."""
        data = Dataset(
            self.name, *(internals.numbered(model, rows) for rows in (self.train, self.known, self.test))
        )
        return filtered_ranks(data, internals.shortlists(model, data.test))
