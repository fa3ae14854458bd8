"""Telling true triples from false ones by a threshold on their confidence."""

from typing import NamedTuple

import numpy as np
import scipy

from kbsparql.core.arrays import Array, distinct

_FOLDS = 10
_LOWEST = 1e-12
_BLUR = 0.3
_BORROWED = 4.0
_CUTS = np.linspace(np.log(_LOWEST), 0, 277)


class Labelled(NamedTuple):
    predicate: Array
    confidence: Array
    is_true: Array

    def where(self, keep: Array) -> Labelled:
        return Labelled(*(column[keep] for column in self))


def _right_at_each_cut(score: Array, is_true: Array) -> Array:
    """Blurred, so that the best cut is in the middle of a good stretch and not at a lucky point."""
    gain, edges = np.histogram(score, _CUTS, weights=np.where(is_true, 1.0, -1.0))
    return scipy.special.expit(((edges[1:] + edges[:-1]) / 2 - _CUTS[:, None]) / _BLUR) @ gain


def _scores(rows: Labelled) -> Array:
    return np.log(np.maximum(rows.confidence, _LOWEST))


def _verdicts(rows: Labelled, examples: Labelled) -> Array:
    """A threshold for each predicate. One with few examples stays near the threshold of all."""
    score, verdicts = _scores(examples), np.zeros(len(rows.predicate), bool)
    shared = _right_at_each_cut(score, examples.is_true) / max(len(score), 1)
    for predicate in distinct(rows.predicate):
        own, asked = examples.predicate == predicate, rows.predicate == predicate
        right = _right_at_each_cut(score[own], examples.is_true[own]) + _BORROWED * shared
        verdicts[asked] = _scores(rows)[asked] > _CUTS[np.argmax(right)]
    return verdicts


def are_right(rows: Labelled, validation: Labelled | None) -> Array:
    """Whether each row is classed rightly. Without validation rows, the thresholds come from the others."""
    if validation is not None:
        return _verdicts(rows, validation) == rows.is_true
    fold, verdicts = np.zeros(len(rows.is_true), int), np.zeros(len(rows.is_true), bool)
    fold[np.lexsort((rows.confidence, rows.is_true, rows.predicate))] = np.arange(len(fold)) % _FOLDS
    for part in range(_FOLDS):
        verdicts[fold == part] = _verdicts(rows.where(fold == part), rows.where(fold != part))
    return verdicts == rows.is_true


def average_precision(score: Array, is_true: Array) -> float:
    """The area under the precision-recall curve, in steps. Tied rows enter together."""
    level = np.unique(-score, return_inverse=True)[1]
    true = np.bincount(level, is_true)
    return float(true @ (np.cumsum(true) / np.cumsum(np.bincount(level))) / true.sum())
