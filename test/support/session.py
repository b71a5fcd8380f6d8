"""An autocommit connection with terse ways to ask it things."""

import re
from collections import namedtuple
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Iterator

import psycopg
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

from .waiting import TIMEOUT, wait_for

if TYPE_CHECKING:
    from .cluster import Cluster


def _bind(params: tuple[Any, ...]) -> list[Any] | None:
    return [Jsonb(param) if isinstance(param, dict) else param for param in params] or None


class Session(psycopg.Connection[Any]):
    """Parameters follow the query, one for each %s. A dict is sent as jsonb."""

    cluster: "Cluster"
    name: str  # of the database
    notices: list[str]

    def run(self, query: str, *params: Any) -> psycopg.Cursor[Any]:
        return self.execute(query, _bind(params))

    def rows(self, query: str, *params: Any) -> list[Any]:
        """Named tuples, so that both row.status and row == (1, "a") work."""
        cursor = self.run(query, *params)
        names = [column.name for column in cursor.description or []]
        row_type = namedtuple("Row", names, rename=True)  # type: ignore[misc]
        return [row_type(*row) for row in cursor]

    def dicts(self, query: str, *params: Any) -> list[dict[str, Any]]:
        return self.cursor(row_factory=dict_row).execute(query, _bind(params)).fetchall()

    def row(self, query: str, *params: Any) -> Any:
        """The only row, or None if there is none."""
        rows = self.rows(query, *params)
        assert len(rows) <= 1, f"{len(rows)} rows from {query}"
        return rows[0] if rows else None

    def one(self, query: str, *params: Any) -> Any:
        """The first value of the only row, or None if there is none."""
        row = self.row(query, *params)
        return None if row is None else row[0]

    def column(self, query: str, *params: Any) -> list[Any]:
        return [row[0] for row in self.rows(query, *params)]

    def wait_for(self, query: str, *params: Any, timeout: float = TIMEOUT) -> Any:
        """Ask until one() gives something true, and return that."""
        return wait_for(partial(self.one, query, *params), timeout, query)

    def another(self, **options: Any) -> "Session":
        """A second session of the same role in the same database."""
        return self.cluster.connect(self.name, self.info.user, **options)

    def as_role(self, role: str, attributes: str = "") -> "Session":
        """Log in to this database as a role, which is created with the attributes if missing."""
        if not self.one("SELECT true FROM pg_roles WHERE rolname = %s", role):
            self.run(f"CREATE ROLE {quote_name(role)} LOGIN {attributes}")
        return self.cluster.connect(self.name, role)


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def raises(sqlstate: str, match: str = "") -> Iterator[SimpleNamespace]:
    """Expect an error whose message, detail or hint matches. Afterwards .value is the error."""
    caught = SimpleNamespace(value=None)
    try:
        yield caught
    except psycopg.Error as error:
        caught.value = error
        parts = error.diag.message_primary, error.diag.message_detail, error.diag.message_hint
        text = "\n".join(filter(None, parts))
        assert error.sqlstate == sqlstate, f"expected {sqlstate}, got {error.sqlstate}: {error}"
        assert re.search(match, text), f"{match!r} is not in {text!r}"
    else:
        raise AssertionError(f"expected error {sqlstate}, got none")
