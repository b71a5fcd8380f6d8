"""Private PostgreSQL servers and loopback endpoints, for the tests, the benchmarks and the demo.

    with Installation.build() as installation, Cluster(installation) as cluster:
        db = cluster.create_database()
        print(db.one("SELECT cron_describe(%s)", "0 3 * * *"))

Outside pytest, put test/ on the module path. The fixtures are described in test/conftest.py.
"""

from .cluster import Cluster
from .endpoint import HttpServer, Request, Response
from .installation import ROOT, Installation
from .ports import Port
from .session import Session, raises
from .waiting import wait_for

__all__ = [
    "ROOT", "Cluster", "HttpServer", "Installation", "Port", "Request", "Response", "Session",
    "raises", "wait_for",
]
