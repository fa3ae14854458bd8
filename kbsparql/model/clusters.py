"""Nested clusters of points, cut from the reachability plot of OPTICS (Ankerst et al. 1999)."""

from typing import NamedTuple

import numpy as np
from scipy.cluster import hierarchy
lazy import sklearn
lazy from sklearn.cluster import compute_optics_graph

from kbsparql.core.arrays import Array, distinct, union
from kbsparql.parallel import blocks, random_stream

MOST_SAMPLED = 2500  # OPTICS takes quadratic time
_TOO_THIN, _SAMPLED_AGAIN = 200, 800
_NEIGHBOURS = 5
_MOST_CHILDREN = 24
_CUTS = 40
_LEAST_SILHOUETTE = 0.25
_ALIKE = 0.02  # points that are closer are not told apart
_FARTHEST = 0.5  # a cosine
_BLOCK = 4096


class Cluster(NamedTuple):
    """members: places among the points, including those of its children.

    is_valley: False if it only joins valleys that lie near each other.
    """

    members: Array
    children: list[Cluster]
    is_valley: bool = True

    def valleys(self) -> list[Cluster]:
        return [self] if self.is_valley else [it for child in self.children for it in child.valleys()]


def clusters(points: Array, depth: int, min_size: int, seed: int) -> list[Cluster]:
    """points: rows of length 1. A cluster with few of them in the sample gets a sample of its own."""

    def split(members: Array, levels: int, plot: Plot | None) -> list[Cluster]:
        if not levels or len(members) < 2 * min_size:
            return []
        if plot is None or len(plot.places) < min(len(members) / 2, _TOO_THIN):
            size = MOST_SAMPLED if plot is None else _SAMPLED_AGAIN
            drawn = random_stream(seed, "sample", levels).permutation(members)[:size]
            plot = Plot.of(points, np.sort(drawn), min(_NEIGHBOURS, min_size))
        least = max(2, round(min_size * len(plot.places) / len(members)))
        valleys = _best_cut(points[plot.places], plot, least)
        if not valleys:
            return []
        which = _assigned(points, members, [plot.places[valley] for valley in valleys])
        parts = [(members[which == at], plot.part(valley)) for at, valley in enumerate(valleys)]
        found = [Cluster(own, split(own, levels - 1, part)) for own, part in parts if len(own) >= min_size]
        return _joined(points, found)

    return split(np.arange(len(points)), depth, None)


def _joined(points: Array, found: list[Cluster]) -> list[Cluster]:
    """As a binary tree, by average linkage. The plot itself would chain them by their nearest outliers."""
    if len(found) < 3:
        return found
    means = np.array([points[it.members].mean(axis=0) for it in found])
    for one, other in hierarchy.linkage(means, "average", "cosine")[:, :2].astype(int):
        found.append(
            Cluster(union(found[one].members, found[other].members), [found[one], found[other]], False)
        )
    return found[-1].children


class Plot(NamedTuple):
    """Points in the order of OPTICS, and how far each is from those before it."""

    places: Array
    reach: Array

    @staticmethod
    def of(points: Array, places: Array, neighbours: int) -> Plot:

        distances = _distances(points[places], points[places]).astype(np.float64)
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            order, _, reach, _ = compute_optics_graph(
                distances,
                min_samples=min(neighbours, len(places)),
                max_eps=np.inf,
                metric="precomputed",
                p=2,
                metric_params=None,
                algorithm="brute",
                leaf_size=30,
                n_jobs=None,
            )
        return Plot(places[order], reach[order])

    def valleys(self, height: float, least: int) -> list[slice]:
        """Those of at least so many points, the widest first."""
        edges = np.concatenate([[0], 1 + np.flatnonzero(self.reach[1:] >= height), [len(self.reach)]])
        wide = np.flatnonzero(np.diff(edges) >= least)
        return [
            slice(edges[at], edges[at + 1]) for at in wide[np.argsort(-np.diff(edges)[wide], kind="stable")]
        ]

    def part(self, valley: slice) -> Plot:
        return Plot(self.places[valley], self.reach[valley])


def _distances(ones: Array, others: Array) -> Array:
    return np.sqrt(np.maximum(2 - 2 * ones @ others.T, 0))


def _best_cut(points: Array, plot: Plot, least: int) -> list[slice]:
    """The valleys below that height at which they are best set apart, if any are."""
    best, found = _LEAST_SILHOUETTE, []
    peaks = distinct(plot.reach[1:][plot.reach[1:] > _ALIKE])[::-1]
    for height in peaks[distinct(np.geomspace(1, len(peaks), _CUTS).astype(int)) - 1] if len(peaks) else ():
        valleys = plot.valleys(height, least)[:_MOST_CHILDREN]
        if len(valleys) > 1 and (quality := _silhouette(points, valleys)) > best:
            best, found = quality, valleys
    return found


def _silhouette(points: Array, valleys: list[slice]) -> float:
    """By root mean square distances, which need no pass over all pairs. A point in no valley counts 0."""
    apart = _distances(points, np.array([points[valley].mean(axis=0) for valley in valleys]))
    total = 0.0
    for at, valley in enumerate(valleys):
        own, other = apart[valley, at], np.delete(apart[valley], at, axis=1).min(axis=1)
        total += float(((other - own) / np.maximum(np.maximum(own, other), _ALIKE)).sum())
    return total / len(points)


def _assigned(points: Array, members: Array, valleys: list[Array]) -> Array:
    """The valley of the nearest point that is in one, or -1 where even that is at a wide angle."""
    known, valley = (
        points[np.concatenate(valleys)],
        np.repeat(np.arange(len(valleys)), list(map(len, valleys))),
    )
    which = np.empty(len(members), int)
    for block in blocks(len(members), _BLOCK):
        cosines = points[members[block]] @ known.T
        which[block] = np.where(cosines.max(axis=1) > _FARTHEST, valley[cosines.argmax(axis=1)], -1)
    return which
