"""What a server may be told. Cheap to import."""

from dataclasses import dataclass, field

from kbsparql.errors import UsageError
from kbsparql.options import check_confidence, check_time_limit, check_whole
from kbsparql.terms import TermLike

MEGABYTE = 1 << 20
TOKEN_VARIABLE = "KBSPARQL_UPDATE_TOKEN"
REVIEW_TOKEN_VARIABLE = "KBSPARQL_REVIEW_TOKEN"
_LAST_PORT = 65535


@dataclass(frozen=True)
class Settings:
    """The options of `kbsparql.serve`, which explains them."""

    port: int = 7879
    host: str = "127.0.0.1"
    allowed_hosts: tuple[str, ...] = ()
    time_limit: float = 30.0
    memory_limit: int = 1024
    request_limit: int = 1
    jobs: int | None = None
    queue: int = 64
    min_confidence: float = 0.5
    predicates: tuple[TermLike, ...] | None = None
    review_token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_whole("The port", self.port, 0)
        if self.port > _LAST_PORT:
            raise UsageError(f"The port must be at most {_LAST_PORT}, not {self.port}.")
        check_time_limit(self.time_limit)
        check_whole("The memory limit", self.memory_limit)
        check_whole("The request limit", self.request_limit)
        check_whole("The queue", self.queue, 0)
        if self.jobs is not None:
            check_whole("jobs", self.jobs)
        check_confidence(self.min_confidence)

    @property
    def result_bytes(self) -> int:
        """The most that one result may take."""
        return self.memory_limit * MEGABYTE // 4
