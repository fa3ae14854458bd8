"""What a guard may be told. Cheap to import."""

from dataclasses import dataclass

from kbsparql.errors import UsageError
from kbsparql.options import check_share
from kbsparql.tasks.findings import DEFAULT_ALPHA

REJECT, WARN, QUARANTINE = ON_DOUBT = "reject", "warn", "quarantine"


@dataclass(frozen=True)
class Policy:
    """The options of `kbsparql.guard`, which explains them."""

    on_doubt: str = REJECT
    alpha: float = DEFAULT_ALPHA
    each: bool = False

    def __post_init__(self) -> None:
        if self.on_doubt not in ON_DOUBT:
            raise UsageError(f"A guard can reject, warn or quarantine, not {self.on_doubt!r}.")
        check_share("alpha", self.alpha)
