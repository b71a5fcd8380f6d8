"""The servers that every contender runs on, and the size of the work."""

from contextlib import ExitStack, contextmanager
from typing import Any, Callable, Iterator, TypeVar

from support import Cluster, Installation, Session
from support.cluster import Settings

T = TypeVar("T")

# All else is PostgreSQL's default.  The limits are raised for the peers' sake.
CONFIGURATION = {
    "fsync": "on",
    "synchronous_commit": "on",
    "max_connections": 200,
    "max_worker_processes": 40,
}


class InvalidResult(Exception):
    """The work was not done as asked, so its timing means nothing."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise InvalidResult(problem)


def connect(cluster: Cluster) -> Session:
    return cluster.connect(host=str(cluster.directory))


class Lab(ExitStack):
    """Whatever is entered in it lasts until the last row is done."""

    def __init__(self, installation: Installation, scale: float) -> None:
        super().__init__()
        self.installation = installation
        self.scale = scale
        self._shared: dict[object, Any] = {}

    def count(self, full: int, least: int = 20) -> int:
        return max(round(full * self.scale), least)

    def seconds(self, full: float, least: float = 1) -> int:
        return round(max(full * self.scale, least))

    def shared(self, make: Callable[["Lab"], T]) -> T:
        """What make() returned when it was first asked for."""
        if make not in self._shared:
            self._shared[make] = make(self)
        made: T = self._shared[make]
        return made

    @contextmanager
    def server(self, extension: str | None, settings: Settings = {}) -> Iterator[Session]:
        """A new server that has loaded only this extension, and has the table of effects."""
        settings = {**CONFIGURATION, "shared_preload_libraries": extension, **settings}
        with Cluster(self.installation, settings) as cluster:
            db = connect(cluster)
            if extension:
                db.run(f"CREATE EXTENSION {extension}")
            db.run("CREATE TABLE effect (n int, at timestamptz DEFAULT clock_timestamp())")
            yield db
            require(not cluster.crashes(), f"the server crashed: {cluster.crashes()}")
