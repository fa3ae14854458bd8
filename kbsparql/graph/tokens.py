"""The tokens that literals give their subjects, and which entity has which."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import Array, ids
from kbsparql.graph.hierarchy import incidence
from kbsparql.graph.term_index import TermIndex
from kbsparql.once import built_once

BINS = 16
BINS_IN_A_WIDE_ONE = 4
_MOST_HOLDERS_OF_A_RARE_WORD = 8
_MOST_TOKENS = 50_000
COMMON = 10
WORD, NAMESPACE = "w ", "in "


@dataclass(frozen=True)
class Vocabulary:
    """counts: int32, how many entities had each token in training.

    edges: float64 (attributes, BINS - 1), the upper ends of equally full bins, or infinite for no bins.
    """

    tokens: TermIndex
    counts: Array
    edges: Array

    @staticmethod
    def of(tokens: list[str], holders: Array, edges: Array) -> Vocabulary:
        """The commonest of the tokens that entities share."""
        shared = sorted(
            (-count, key) for key, count in zip(tokens, holders.tolist(), strict=True) if count > 1
        )
        counts = {key: -count for count, key in shared[:_MOST_TOKENS]}
        return Vocabulary(TermIndex.of(counts), ids([counts[key] for key in sorted(counts)]), edges)

    @property
    def words(self) -> Array:
        return self.tokens.starting_with(WORD)

    def described(self, token: int, attribute_name: Callable[[int], str]) -> str:
        """For people."""
        kind, _, rest = self.tokens.keys[token].partition(" ")
        if kind + " " in (WORD, NAMESPACE):
            return f'the word "{rest}"' if kind + " " == WORD else f"an IRI in <{rest}>"
        attribute, _, value = rest.partition(" ")
        name = attribute_name(int(attribute))
        if kind == "=":
            return f'{name} "{value}"'
        width = 1 if kind == "n" else BINS_IN_A_WIDE_ONE
        edges = [-math.inf, *self.edges[int(attribute)], math.inf]
        low, high = edges[int(value) * width], edges[(int(value) + 1) * width]
        if math.isinf(low) or math.isinf(high):
            return f"{name} up to {high:g}" if math.isinf(low) else f"{name} above {low:g}"
        return f"{name} between {low:g} and {high:g}"


@dataclass(frozen=True)
class Tokens:
    """held (entities, tokens) is 0 or 1. rarity: per token, what sharing it says; 0 unless it is a word.

    common: the tokens that enough entities hold to get weights of their own.
    """

    held: sparse.csr_array
    rarity: Array
    common: Array

    @built_once
    def rare_holders(self) -> sparse.csr_array:
        """Entry (m, e) is 1 if e is one of the few entities that have the word m."""
        is_rare = (self.rarity > 0) & (self.held.sum(axis=0) <= _MOST_HOLDERS_OF_A_RARE_WORD)
        return (self.held @ sparse.diags_array(is_rare, dtype=np.float32)).T.tocsr()

    @staticmethod
    def none(entity_count: int) -> Tokens:
        return Tokens(incidence(ids([]), ids([]), (entity_count, 0)), np.zeros(0, np.float32), ids([]))

    @staticmethod
    def of(rows: Array, entity_count: int, vocabulary: Vocabulary) -> Tokens:
        counts, words = vocabulary.counts, vocabulary.words
        rarity = np.zeros(len(counts), np.float32)
        rarity[words] = 1 / np.sqrt(counts[words] - 1)
        held = incidence(rows[:, 0], rows[:, 1], (entity_count, len(counts)))
        return Tokens(held, rarity, np.flatnonzero(counts >= COMMON))
