"""Each family's own weights."""

from dataclasses import dataclass

from scipy import sparse

from kbsparql.features.factors import Factors
from kbsparql.features.paths import PathModel
from kbsparql.parallel import Shared


@dataclass(frozen=True)
class Families(Shared):
    """Everything that scores an answer before the vote."""

    names: tuple[str, ...]
    breadth: float
    profile_weights: sparse.csr_array  # (relations, profile columns)
    path_models: dict[int, PathModel]  # by relation, for those that are predicted
    factors: Factors
