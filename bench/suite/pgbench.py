"""Rates of single statements, from pgbench."""

import re

from support import Session

from .lab import Lab, require

BARE_INSERT = "INSERT INTO effect VALUES (:client_id)"


def rate(lab: Lab, db: Session, statement: str, table: str, clients: int) -> float:
    """Transactions a second.  Each must leave one row in the table."""
    script = db.cluster.write_file("script.sql", statement)
    output = db.cluster.run("pgbench", f"--host={db.cluster.directory}", "--no-vacuum",
                            "--protocol=prepared", f"--client={clients}", "--jobs=2",
                            f"--time={lab.seconds(3)}", f"--file={script}")
    done, per_second = re.findall(r"(?:actually processed: |tps = )([\d.]+)", output)
    require(db.one(f"SELECT count(*) FROM {table}") == int(done), f"{table} lacks rows")
    return float(per_second)


def bare_insert_rate(lab: Lab, clients: int) -> float:
    with lab.server(None) as db:
        return rate(lab, db, BARE_INSERT, "effect", clients)
