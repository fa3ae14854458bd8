"""Is the whole model ever worse than its best single family, beyond noise?"""

from itertools import repeat

import numpy as np

from benchmarks.dataset import Array
from benchmarks.experiments.graph import Graph
from benchmarks.experiments.lab import Lab, Rows
from benchmarks.ranking import mrr
from kbsparql.options import FAMILIES

HEADER = ("Test rows", *FAMILIES, "all", "All minus the best ± standard error", "Verdict")

_STANDARD_ERRORS = 2


def paired_lead(ranks: Array, others: Array) -> tuple[float, float]:
    """The lead in MRR and its standard error. A row's two queries are correlated, so they count as one."""
    leads = (1 / ranks - 1 / others).mean(axis=0)
    return float(leads.mean()), float(leads.std(ddof=1) / np.sqrt(len(leads))) if len(leads) > 1 else np.inf


def verdict(lead: float, error: float) -> str:
    if abs(lead) <= _STANDARD_ERRORS * error:
        return "within noise"
    return "better" if lead > 0 else "WORSE"


def _ranks(effort: str, graph: Graph, families: tuple[str, ...]) -> Array:
    return graph.ranks(graph.learn(effort, families=families))


def rows(lab: Lab, graph: Graph) -> Rows:
    whole, *singles = lab.map(_ranks, repeat(graph), [FAMILIES, *((name,) for name in FAMILIES)])
    lead, error = paired_lead(whole, max(singles, key=mrr))
    yield [
        len(graph.test),
        *map(mrr, singles),
        mrr(whole),
        f"{lead:+.4f} ± {error:.4f}",
        verdict(lead, error),
    ]
