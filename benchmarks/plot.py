"""Test MRR against CPU time and against peak memory, with a column for each graph."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from benchmarks.results import Result

_MEASURES = {"seconds": "CPU seconds to learn and answer", "peak_mb": "Peak memory, MB"}


def plot(results: Sequence[Result], path: Path) -> None:
    done = [result for result in results if result.mrr is not None]
    if not done:
        return
    graphs = list(dict.fromkeys(result.data for result in done))
    systems = list(dict.fromkeys(result.system for result in done))
    figure = Figure((max(6, 4 * len(graphs)), 7), layout="constrained")
    grid, legend = figure.subplots(len(_MEASURES), len(graphs), squeeze=False), {}
    for row, (measure, label) in zip(grid, _MEASURES.items(), strict=True):
        for axes, graph in zip(row, graphs, strict=True):
            for result in (result for result in done if result.data == graph):
                style = f"C{systems.index(result.system)}{'s' if result.is_peer else 'o'}"
                (legend[result.system],) = axes.plot(
                    getattr(result, measure), result.mrr, style, markersize=9
                )
            axes.set(title=graph, xlabel=label, ylabel="Test MRR", xscale="log")
            left, right = axes.get_xlim()
            axes.set_xlim(left / 2, right * 2)
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter(NullFormatter())
            axes.margins(y=0.15)
            axes.grid(alpha=0.3)
    figure.legend(list(legend.values()), list(legend), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=130)
