"""Each family alone, each left out, and the thesis's additive model of paths and RESCAL."""

from itertools import repeat

from benchmarks.experiments.graph import Graph
from benchmarks.experiments.lab import Lab, Rows
from kbsparql.options import FAMILIES

CHOICES = {
    **{f"only {name}": (name,) for name in FAMILIES},
    **{f"no {name}": tuple(other for other in FAMILIES if other != name) for name in FAMILIES},
    "paths + latent": ("paths", "latent"),
    "all": FAMILIES,
}
HEADER = tuple(CHOICES)


def _mrr(effort: str, graph: Graph, families: tuple[str, ...]) -> float:
    return graph.mrr(graph.learn(effort, families=families))


def rows(lab: Lab, graph: Graph) -> Rows:
    yield [*lab.map(_mrr, repeat(graph), CHOICES.values())]
