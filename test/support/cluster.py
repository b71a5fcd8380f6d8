"""A throwaway server on loopback."""

import itertools
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, Mapping

import psycopg

from .installation import Installation, run, server_account
from .ports import Port
from .session import Session, quote_name
from .waiting import TIMEOUT, wait_for

Settings = Mapping[str, object]

STOP_SIGNALS = {"smart": signal.SIGTERM, "fast": signal.SIGINT, "immediate": signal.SIGQUIT}

CRASH = re.compile(
    r"LOG:  .*(was terminated by signal|exited with exit code ([2-9]|\d\d))"
    r"|PANIC:  |^TRAP: |ERROR: \w+Sanitizer|^\S+:\d+:\d+: runtime error: "
    r"|WARNING:  .*(\bleak|was not closed|still active|still open|non-empty SPI stack"
    r"|you don't own a lock|problem in alloc set|detected write past)")

_database_numbers = itertools.count(1)


def _literal(value: object) -> str:
    return "'" + str(value).replace("\\", "\\\\").replace("'", "''") + "'"


class Cluster:
    """Preloads the library, trusts every login, and otherwise has PostgreSQL's defaults.

    The superuser is postgres. `with Cluster(...)` starts it, and destroys it afterwards.
    """

    host = "127.0.0.1"

    def __init__(self, installation: Installation, settings: Settings = {},
                 env: Mapping[str, str] = {}, standby_of: "Cluster | None" = None) -> None:
        self.installation = installation
        self.env = dict(env)
        self.directory = installation.new_directory()  # the server can use files put here
        self.data = self.directory / "data"
        self.log_file = self.directory / "log"
        self.log_file.touch()
        self._port = Port()
        self.port = self._port.number
        self._process: subprocess.Popen[bytes] | None = None
        self._sessions: list[Session] = []
        self._log_start = 0
        self._expected_crashes: list[str] = []

        if standby_of:
            standby_of.run("pg_basebackup", "--pgdata", self.data, "--write-recovery-conf",
                           "--checkpoint=fast", "--no-sync")
        else:
            run("cp", "-a", installation.template, self.data)
            self.data.chmod(0o700)
            with open(self.data / "postgresql.conf", "a") as conf:
                conf.write("include 'cluster.conf'\n")
        self.settings: dict[str, object] = {
            "shared_preload_libraries": "cron_workflow",
            "listen_addresses": self.host,
            "timezone": "UTC",
            "log_timezone": "UTC",
            **(standby_of.settings if standby_of else {}),
            "port": self.port,
            "unix_socket_directories": self.directory,
        }
        self.configure(settings)

    # Starting and stopping

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        assert self._process is not None
        return self._process.pid

    def titled(self, title: str) -> list[int]:
        """The processes whose title starts so, even those not yet in pg_stat_activity."""
        found = []
        for pid in Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split():
            with suppress(FileNotFoundError, ProcessLookupError):
                if Path(f"/proc/{pid}/cmdline").read_text().startswith(f"postgres: {title}"):
                    found.append(int(pid))
        return found

    def start(self) -> "Cluster":
        assert not self.running
        with open(self.log_file, "ab") as log:
            self._process = subprocess.Popen(
                [self.installation.bindir / "postgres", "-D", self.data], cwd=self.directory,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True,
                env=self.installation.server_environment(self.env), **server_account())
        try:
            self.wait_until_ready()
        except BaseException:
            self.stop("immediate")
            raise
        return self

    def wait_until_ready(self, timeout: float = 2 * TIMEOUT) -> None:
        def ready() -> bool:
            if not self.running:
                raise RuntimeError(f"the server exited:\n{self.log()[-4000:]}")
            try:
                psycopg.connect(self.dsn()).close()
            except psycopg.OperationalError as error:
                return "authentication" in str(error) or "password" in str(error)
            return True

        wait_for(ready, timeout, "the server to accept connections")

    def stop(self, mode: str = "fast", timeout: float = TIMEOUT) -> None:
        """As pg_ctl stop: the mode is smart, fast or immediate."""
        if self._process is not None:
            self._process.send_signal(STOP_SIGNALS[mode])
            self._process.wait(timeout)

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def promote(self) -> None:
        with self.connect() as session:
            assert session.one("SELECT pg_promote()")

    def kill(self, pid: int) -> None:
        """kill -9 one of this server's processes, and wait until the server has recovered."""
        assert Path(f"/proc/{pid}/cwd").resolve() == self.data.resolve(), f"{pid} is not ours"
        self.expect_crash(rf"\(PID {pid}\) was terminated by signal 9")
        restarts = self.log().count("reinitializing")
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: self.log().count("reinitializing") > restarts, what="a restart")
        self.wait_until_ready()

    def destroy(self) -> None:
        self.stop("immediate")
        self.close_sessions()
        self._port.release()
        shutil.rmtree(self.directory, ignore_errors=True)

    def __enter__(self) -> "Cluster":
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    # Configuration

    def configure(self, settings: Settings) -> None:
        """Change settings, and reload if running. None puts back a setting's default."""
        self.settings = {name: value for name, value in {**self.settings, **settings}.items()
                         if value is not None}
        self.write_file("data/cluster.conf", "".join(
            f"{name} = {_literal(value)}\n" for name, value in self.settings.items()))
        if self.running:
            self.reload()

    def set_hba(self, *lines: str) -> None:
        """Put these lines of pg_hba.conf before the ones that trust everybody."""
        trusting = (self.installation.template / "pg_hba.conf").read_text()
        self.write_file("data/pg_hba.conf", "\n".join([*lines, trusting]))
        if self.running:
            self.reload()

    def write_file(self, name: str, text: str) -> Path:
        """Write a file in the cluster's directory, for the server to read."""
        path = self.directory / name
        path.write_text(text)
        path.chmod(0o600)
        os.chown(path, self.directory.stat().st_uid, -1)
        return path

    def reload(self) -> None:
        """Returns once the postmaster has reloaded and signalled its children."""
        with self.connect(host=str(self.directory)) as session:
            before = session.one("SELECT pg_conf_load_time()")
            session.run("SELECT pg_reload_conf()")
            session.wait_for("SELECT pg_conf_load_time() <> %s", before)
        # The postmaster accepts this only when it has signalled them all.
        self.connect(host=str(self.directory)).close()

    # Clients

    def dsn(self, database: str = "postgres", role: str = "postgres") -> str:
        return psycopg.conninfo.make_conninfo(host=self.host, port=self.port, dbname=database,
                                              user=role)

    def connect(self, database: str = "postgres", role: str = "postgres",
                **options: Any) -> Session:
        options = {"autocommit": True, "prepare_threshold": None, **options}
        session = Session.connect(self.dsn(database, role), **options)
        assert isinstance(session, Session)
        notices: list[str] = []
        session.cluster, session.name, session.notices = self, database, notices
        session.add_notice_handler(lambda notice: notices.append(notice.message_primary or ""))
        self._sessions = [other for other in self._sessions if not other.closed] + [session]
        return session

    def close_sessions(self) -> None:
        for session in self._sessions:
            session.close()

    def create_database(self, name: str | None = None, extension: bool = True,
                        options: str = "") -> Session:
        name = name or f"db{next(_database_numbers)}"
        with self.connect() as session:
            session.run(f"CREATE DATABASE {quote_name(name)} {options}")
        session = self.connect(name)
        if extension:
            session.run("CREATE EXTENSION cron_workflow")
        return session

    def client_environment(self) -> dict[str, str]:
        return {"PGHOST": self.host, "PGPORT": str(self.port), "PGUSER": "postgres"}

    def run(self, program: str, *arguments: str | Path, **options: Any) -> str:
        """Run psql, pg_dump or the like against this server, in the cluster's directory."""
        return self.installation.run(program, *arguments, env=self.client_environment(),
                                     cwd=self.directory, **options)

    # The log

    def log(self) -> str:
        with open(self.log_file, "rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def forget_log(self) -> None:
        self._log_start = self.log_file.stat().st_size
        self._expected_crashes.clear()

    def expect_crash(self, pattern: str = "terminated by signal 9") -> None:
        self._expected_crashes.append(pattern)

    def crashes(self) -> list[str]:
        """The lines of the log that tell of a crash or a leak that nobody expected."""
        return [line for line in self.log().splitlines() if CRASH.search(line)
                and not any(re.search(pattern, line) for pattern in self._expected_crashes)]
