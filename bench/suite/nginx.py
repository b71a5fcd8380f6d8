"""The receiver of HTTP runs: nginx on loopback, answering 204 and logging each request."""

import socket
import subprocess
from contextlib import contextmanager
from typing import Iterator

from support import Port, wait_for
from support.installation import server_account

from .lab import Lab, require

CONFIGURATION = """
daemon off;
master_process off;
pid pid;
events {{ worker_connections 1000; }}
http {{
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    keepalive_requests 1000000;
    log_format brief '$request_method $uri';
    access_log requests brief buffer=1m;
    server {{ listen 127.0.0.1:{port}; return 204; }}
}}
"""


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def receiver(lab: Lab, count: int) -> Iterator[str]:
    """Gives a URL, and in the end requires one POST to it for each suffix from 1 to count."""
    directory = lab.installation.new_directory()
    port = Port()
    (directory / "nginx.conf").write_text(CONFIGURATION.format(port=port.number))
    with subprocess.Popen(["/usr/sbin/nginx", "-p", directory, "-c", "nginx.conf", "-e", "stderr"],
                          start_new_session=True, **server_account()) as nginx:
        try:
            wait_for(lambda: _listens(port.number), what="nginx")
            yield f"http://127.0.0.1:{port.number}/"
        finally:
            nginx.terminate()
            port.release()
    requests = (directory / "requests").read_text().splitlines()
    require(sorted(requests) == sorted(f"POST /{n}" for n in range(1, count + 1)),
            f"expected {count} requests, and {len(requests)} came, {len(set(requests))} distinct")
