"""Finding the predicates that two vocabularies use for the same thing."""

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import NOBODY, Array
from kbsparql.features.comparison import Comparison, Fields
from kbsparql.parallel import Workers

_LEAST_SUPPORT = 3
_LEAST_SHARE = 1 / 3
_LEAST_MATCHED = 4  # two relations of each entity, so that no match vouches for itself


def aligned(comparison: Comparison, likely: Array, alike: sparse.csr_array, workers: Workers) -> Comparison:
    """With one name for the relations that these likely duplicates often have in place of each other."""
    count = len(comparison.together)

    def votes(fields: Fields) -> tuple[sparse.csr_array, Array]:
        at = (fields.across != NOBODY) & (fields.sum(fields.share > 0.5) >= _LEAST_MATCHED)[fields.pair]
        matches = fields.share[at], (fields.relation[at], fields.across[at])
        return sparse.csr_array(matches, (count, count)), np.bincount(fields.relation, minlength=count)

    parts = comparison.map(votes, likely, alike, workers, links_across=True)
    matched, tried = (sum(part[1:], part[0]) for part in zip(*parts, strict=True))
    found = matched.minimum(matched.T).tocoo()
    needed = np.maximum(_LEAST_SUPPORT, _LEAST_SHARE * np.minimum(tried[found.row], tried[found.col]))
    usual, names = np.flatnonzero(found.data >= needed), np.arange(count)
    for at in usual[np.argsort(-found.data[usual], kind="stable")]:
        one, other = names == names[found.row[at]], names == names[found.col[at]]
        if not comparison.together[np.ix_(one, other)].any():
            names[one | other] = names[one | other].min()
    return Comparison(comparison.described.renamed(names)) if len(usual) else comparison
