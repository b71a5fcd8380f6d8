"""The harness itself: other tests mean little if it cannot fail them."""

import os
import signal
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from support import Response, raises, wait_for


def test_the_server_runs_from_the_private_copy(db, installation):
    assert db.one("SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'") == str(
        installation.libdir.resolve())


def test_a_crash_is_noticed_unless_expected(cluster):
    cluster.kill((session := cluster.connect()).info.backend_pid)
    assert cluster.crashes() == []

    session = session.another()
    os.kill(session.info.backend_pid, signal.SIGKILL)
    assert "signal 9" in wait_for(cluster.crashes)[0]
    cluster.expect_crash()


def test_a_standby_follows_and_can_be_promoted(cluster, make_cluster):
    standby = make_cluster(standby_of=cluster)
    cluster.connect().run("CREATE TABLE t ()")
    session = standby.connect()
    session.wait_for("SELECT to_regclass('t')")
    standby.promote()
    assert session.one("SELECT pg_is_in_recovery()") is False


@pytest.mark.parametrize("turn", [1, 2])
def test_the_shared_server_is_put_back(db, server, turn):
    assert db.one("SHOW work_mem") == "4MB"
    db.run("CREATE ROLE alice LOGIN")
    server.configure({"work_mem": "5MB"})
    assert db.as_role("alice").row("SELECT user, current_setting('work_mem')") == ("alice", "5MB")


def test_raises_wants_the_state_and_the_text(db):
    with raises("22012", "by zero"):
        db.run("SELECT 1 / 0")
    for sqlstate, match, query in [("22023", "", "SELECT 1 / 0"), ("22012", "one", "SELECT 1 / 0"),
                                   ("22012", "", "SELECT 1")]:
        with pytest.raises(AssertionError), raises(sqlstate, match):
            db.run(query)


def test_the_endpoint_answers_in_turn_and_records(http):
    url = http.route("/flaky", 503, Response(200, iter([b"o", b"k"])))
    fetch = build_opener(ProxyHandler({})).open
    with pytest.raises(HTTPError, match="503"):
        fetch(url)
    assert fetch(url + "?a=1", b'{"b": 2}').read() == b"ok"
    request = http.wait_for("/flaky", 2)[1]
    assert (request.method, request.query, request.json()) == ("POST", {"a": ["1"]}, {"b": 2})
