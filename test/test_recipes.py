"""Each recipe of docs/recipes.md, run as an ordinary role, does what its text says."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from support import ROOT, wait_for
from support.runs import finished
from support.sending import http_role

SCHEMA, DIGEST, WEBHOOK, PAYROLL, SLACK, DEPLOY = re.findall(
    r"```sql\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)


def swap(recipe, old, new):
    assert old in recipe
    return recipe.replace(old, new)


def local(recipe, http):
    """The recipe, aimed at our own server and at no other."""
    assert recipe.count("://") == 1
    return swap(recipe, "https://example.com", http.origin)


def set_up(db):
    db.cluster.configure({"cron_workflow.http_allow": "127.0.0.1"})
    app = http_role(db)
    db.run("GRANT CREATE ON SCHEMA public TO app")
    app.run(SCHEMA)
    return app


@pytest.fixture
def app(db):
    return set_up(db)


def test_each_tenant_gets_a_digest_at_nine_on_its_own_weekdays(app):
    app.run(DIGEST)
    # A week in which New York's clocks change.
    app.run("SELECT cron_backfill(job_id, '2025-03-05 20:00Z', '2025-03-12 20:00Z') FROM cron_jobs")
    app.wait_for("SELECT count(*) = 10 FROM digests WHERE due < '2025-04-01'")
    for tenant, zone in app.rows("SELECT id, timezone FROM tenants"):
        dues = app.column("SELECT due FROM digests WHERE tenant = %s AND due < '2025-04-01'",
                          tenant)
        dues = [due.astimezone(ZoneInfo(zone)) for due in dues]
        assert sorted((due.isoweekday(), due.time()) for due in dues) == [
            (day, time(9)) for day in range(1, 6)]

    app.run("UPDATE tenants SET timezone = 'Europe/Paris' WHERE id = 2")
    app.run(DIGEST)
    assert app.rows("SELECT name, timezone FROM cron_jobs ORDER BY name") == [
        ("digest-1", "Asia/Tokyo"), ("digest-2", "Europe/Paris")]


def test_the_order_webhook_waits_fifteen_minutes_and_is_postponed_or_dropped(app, http):
    app.run(local(WEBHOOK, http))
    with app.transaction(force_rollback=True):
        app.run("INSERT INTO orders VALUES (1)")
    for change in "INSERT INTO orders VALUES (2)", "UPDATE orders SET status = 'part-paid'":
        due = app.one(change + " RETURNING now()") + timedelta(minutes=15)
        app.wait_for("SELECT scheduled_at = %s FROM cron_runs", due)
        assert app.rows("SELECT key, status FROM cron_runs") == [("order-2", "pending")]
    app.run("UPDATE orders SET status = 'paid'")
    app.wait_for("SELECT status = 'cancelled' FROM cron_runs")
    assert not http.requests


def test_the_order_webhook_is_retried_on_503(app, http):
    http.route("/unpaid", 503, 200)
    app.run(swap(local(WEBHOOK, http), "15 minutes", "10 ms"))
    app.run("INSERT INTO orders VALUES (7)")
    app.wait_for("SELECT status = 'succeeded' FROM cron_runs")
    first, second = http.received("/unpaid")
    assert first.json() == second.json() == {"order": 7}
    assert first.headers["Idempotency-Key"] == second.headers["Idempotency-Key"]


def test_payroll_runs_once_now_however_many_hosts_schedule_it(app):
    hosts = [app.another() for _ in range(6)]
    with ThreadPoolExecutor(len(hosts)) as pool:
        assert len(set(pool.map(lambda host: host.one(PAYROLL), hosts))) == 1
    app.wait_for("SELECT bool_and(status = 'succeeded') FROM cron_runs")
    app.run(PAYROLL)
    assert app.one("SELECT count(*) FROM cron_runs") == 1
    assert app.one("SELECT count(*) FROM payrolls") == 1
    gap = app.one("SELECT next_run_at - period FROM cron_jobs, payrolls")
    assert abs(gap - timedelta(weeks=2)) < timedelta(minutes=1)


def test_no_payroll_is_lost_to_downtime_or_doubled(cluster):
    app = set_up(cluster.create_database())
    app.run(swap(PAYROLL, "2 weeks", "1 second"))
    app.wait_for("SELECT count(*) >= 2 FROM payrolls")
    app.another().run("BEGIN; LOCK payrolls")
    app.wait_for("""SELECT max(scheduled_at) > min(scheduled_at) FILTER (WHERE status = 'running')
                    FROM cron_runs""")
    back_at = app.one("SELECT now() + '2.5 s'")
    name = app.name
    cluster.stop("immediate")
    wait_for(lambda: datetime.now(timezone.utc) > back_at)
    app = cluster.start().connect(name, "app")
    app.wait_for("""SELECT max(scheduled_at) > %s AND bool_and(status NOT IN ('pending', 'running'))
                    FROM cron_runs""", back_at)
    assert app.rows("SELECT status, scheduled_at FROM cron_runs WHERE status = 'skipped'") == []
    _, *ticks = app.column("SELECT period FROM payrolls ORDER BY period")
    assert {later - tick for tick, later in zip(ticks, ticks[1:])} == {timedelta(seconds=1)}


def test_slack_hears_of_a_job_that_fails(app, http):
    app.run(local(SLACK, http))
    assert finished(app, app.one("SELECT cron_trigger('purge')")).status == "succeeded"
    app.run("DROP TABLE digests")
    failed = finished(app, app.one("SELECT cron_trigger('purge')"))
    app.wait_for("SELECT bool_and(status = 'succeeded') FROM cron_runs WHERE kind = 'http'")
    request, = http.requests
    assert (request.method, request.path) == ("POST", "/services/T000/B000/XXXX")
    assert "purge" in request.json()["text"] and failed.error in request.json()["text"]


def test_the_deploy_script_can_run_any_number_of_times(app):
    jobs = "SELECT job_id, name, suspended, next_run_at FROM cron_jobs ORDER BY name"
    app.run("SELECT cron_schedule('other', '1 day', 'SELECT 1')")
    app.run(DEPLOY)
    app.run("SELECT cron_suspend('app/analyze')")
    app.wait_for("SELECT next_run_at IS NULL FROM cron_jobs WHERE suspended")
    before = app.rows(jobs)
    assert [job.name for job in before] == ["app/analyze", "app/drafts", "other"]
    app.run("SELECT cron_schedule('app/retired', '1 day', 'SELECT 1')")
    for _ in range(3):
        app.run(DEPLOY)
    for name in "app/analyze", "app/drafts":
        assert finished(app, app.one("SELECT cron_trigger(%s)", name)).status == "succeeded"
    assert app.rows(jobs) == before
