/*
 * job.c
 *		Jobs: what users defined, and where each stands.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "catalog/columns.h"
#include "catalog/ids.h"
#include "catalog/job.h"
#include "catalog/request.h"
#include "ipc/shmem.h"
#include "ipc/wakeup.h"
#include "util/clock.h"
#include "util/json.h"
#include "util/text.h"

const char *const cw_concurrencies[] = {"allow", "forbid", "queue", "replace", NULL};
const char *const cw_catch_ups[] = {"latest", "all", "none", NULL};

static const Column job_columns[] = {
	COLUMN(Job, job_id, COL_INT8),
	COLUMN(Job, created_at, COL_TIME),
	COLUMN(Job, seed, COL_INT8),
	COLUMN(Job, anchor, COL_TIME),
	COLUMN(Job, first_tick, COL_TIME),
	COLUMN(Job, revision, COL_INT4),
	COLUMN(Job, resumes, COL_INT4),
	COLUMN(Job, owner, COL_OID),
	COLUMN(Job, suspended, COL_BOOL),
	COLUMN(Job, name, COL_TEXT),
	COLUMN(Job, schedule, COL_TEXT),
	COLUMN(Job, timezone, COL_TEXT),
	COLUMN(Job, zone, COL_TEXT),
	WORD_COLUMN(Job, kind, cw_action_kinds),
	COLUMN(Job, action, COL_TOASTED),
	COLUMN(Job, search_path, COL_TEXT),
	COLUMN(Job, resource, COL_TOASTED),
	COLUMN(Job, run_on_create, COL_BOOL),
	COLUMN(Job, start_at, COL_TIME),
	COLUMN(Job, end_at, COL_TIME),
	WORD_COLUMN(Job, concurrency, cw_concurrencies),
	WORD_COLUMN(Job, catch_up, cw_catch_ups),
	COLUMN(Job, starting_deadline, COL_DURATION),
	COLUMN(Job, jitter, COL_DURATION),
	COLUMN(Job, suspend_after_failures, COL_INT4),
	COLUMN(Job, keep_successful, COL_INT4),
	COLUMN(Job, keep_failed, COL_INT4),
	POLICY_COLUMNS(Job, policy),
	COLUMN(Job, through_pg_cron, COL_BOOL),
	COLUMN(Job, calendar, COL_TEXT),
	ADDED_WORD_COLUMN(Job, if_closed, cw_if_closeds),
	OPTIONAL_COLUMN(Job, schedule_revision, COL_INT4),
	COLUMN(Job, alert_after, COL_DURATION),
	{NULL},
};

static const Column state_columns[] = {
	COLUMN(JobState, job_id, COL_INT8),
	COLUMN(JobState, next_tick, COL_TIME),
	COLUMN(JobState, last_tick, COL_TIME),
	COLUMN(JobState, last_run_at, COL_TIME),
	COLUMN(JobState, last_success_at, COL_TIME),
	COLUMN(JobState, failed_at, COL_TIME),
	COLUMN(JobState, prune_from, COL_TIME),
	{"oldest_successful", COL_INT8, offsetof(JobState, oldest[HISTORY_SUCCESSFUL])},
	{"oldest_failed", COL_INT8, offsetof(JobState, oldest[HISTORY_FAILED])},
	{"oldest_other", COL_INT8, offsetof(JobState, oldest[HISTORY_OTHER])},
	{"kept_successful", COL_INT4, offsetof(JobState, kept[HISTORY_SUCCESSFUL])},
	{"kept_failed", COL_INT4, offsetof(JobState, kept[HISTORY_FAILED])},
	{"kept_other", COL_INT4, offsetof(JobState, kept[HISTORY_OTHER])},
	COLUMN(JobState, keep_successful, COL_INT4),
	COLUMN(JobState, keep_failed, COL_INT4),
	COLUMN(JobState, revision, COL_INT4),
	COLUMN(JobState, resumes, COL_INT4),
	COLUMN(JobState, epoch, COL_INT4),
	COLUMN(JobState, active, COL_INT4),
	COLUMN(JobState, failures, COL_INT4),
	COLUMN(JobState, failing, COL_BOOL),
	COLUMN(JobState, has_waiting, COL_BOOL),
	COLUMN(JobState, waiting_from, COL_TIME),
	COLUMN(JobState, waiting_from_id, COL_INT8),
	COLUMN(JobState, halted, COL_BOOL),
	COLUMN(JobState, deleted, COL_BOOL),
	WORD_COLUMN(JobState, last_status, cw_run_statuses),
	COLUMN(JobState, fired, COL_TOASTED),
	OPTIONAL_COLUMN(JobState, owner, COL_OID),
	COLUMN(JobState, total_succeeded, COL_INT8),
	COLUMN(JobState, total_failed, COL_INT8),
	COLUMN(JobState, total_dropped, COL_INT8),
	COLUMN(JobState, resumed_at, COL_TIME),
	COLUMN(JobState, alert_at, COL_TIME),
	COLUMN(JobState, alerted, COL_BOOL),
	{NULL},
};

static RowHint job_hints[CW_HINTS];
static RowHint state_hints[CW_HINTS];

Table cw_job_table = {"job", job_columns, sizeof(Job), .hints = job_hints};
Table cw_job_state_table = {"job_state", state_columns, sizeof(JobState), .hints = state_hints};

void
cw_job_init(Job *job)
{
	cw_row_init(&cw_job_table, job);
	job->concurrency = CONCURRENCY_FORBID;
	job->catch_up = CATCH_UP_LATEST;
	job->if_closed = IF_CLOSED_SKIP;
	job->keep_successful = CW_DEFAULT_KEEP;
	job->keep_failed = CW_DEFAULT_KEEP;
}

Concurrency
cw_job_default_concurrency(const Job *job)
{
	return cw_schedule_kind(cw_schedule_parse(job->schedule, NULL)) == SCHEDULE_MANUAL
			   ? CONCURRENCY_ALLOW
			   : CONCURRENCY_FORBID;
}

bool
cw_job_get(int64 job_id, Job *job)
{
	return cw_table_find(&cw_job_table, CW_PRIMARY_KEY, 1, (Datum[]){Int64GetDatum(job_id)}, job);
}

bool
cw_job_get_by_name(Oid owner, const char *name, Job *job)
{
	return cw_table_find(&cw_job_table, "job_name_idx", 2,
						 (Datum[]){CStringGetTextDatum(name), ObjectIdGetDatum(owner)}, job);
}

RowScan *
cw_job_scan_name(const char *name)
{
	return cw_scan_begin(&cw_job_table, "job_name_idx", 1, 1, (Datum[]){CStringGetTextDatum(name)});
}

RowScan *
cw_job_scan_all(void)
{
	return cw_scan_begin(&cw_job_table, "job_pkey", 0, 0, NULL);
}

RowScan *
cw_job_scan_calendar(Oid owner, const char *calendar)
{
	return cw_scan_begin(&cw_job_table, "job_calendar_idx", 2, 2,
						 (Datum[]){CStringGetTextDatum(calendar), ObjectIdGetDatum(owner)});
}

bool
cw_job_next_owner(Oid *owner)
{
	RowScan *scan =
		cw_scan_begin(&cw_job_table, "job_owner_idx", 0, 1, (Datum[]){ObjectIdGetDatum(*owner)});
	bool found;
	Job job;

	scan->narrow = true;
	if ((found = cw_scan_next(scan, &job)))
		*owner = job.owner;
	cw_scan_end(scan);
	return found;
}

bool
cw_job_exists_of_kind(Oid owner, ActionKind kind)
{
	return cw_table_find(
		&cw_job_table, "job_owner_idx", 2,
		(Datum[]){ObjectIdGetDatum(owner), CStringGetTextDatum(cw_action_kinds[kind])}, NULL);
}

void
cw_job_insert(Job *job, Datum fired)
{
	JobState state;

	job->job_id = cw_new_job_id();
	job->seed = cw_random_id();
	cw_table_insert(&cw_job_table, job);

	cw_row_init(&cw_job_state_table, &state);
	state.job_id = job->job_id;
	state.next_tick = job->first_tick;
	state.keep_successful = job->keep_successful;
	state.keep_failed = job->keep_failed;
	state.revision = job->revision;
	state.epoch = cw_epoch();
	state.fired = fired;
	state.owner = job->owner;
	cw_job_state_watch(job, &state, job->created_at);
	cw_job_state_save(&state);
}

void
cw_job_update(Job *job)
{
	cw_table_update(&cw_job_table, job);
	cw_request_about_job(REQUEST_JOB_CHANGED, job->owner, job->job_id, 0);
}

void
cw_job_delete(const Job *job)
{
	cw_table_delete(&cw_job_table, job);
	cw_request_about_job(REQUEST_JOB_CHANGED, job->owner, job->job_id, 0);
}

static Run
run_of_job(const Job *job, TimestampTz scheduled_at)
{
	return (Run){.job_id = job->job_id,
				 .scheduled_at = scheduled_at,
				 .owner = job->owner,
				 .kind = job->kind,
				 .job_name = job->name,
				 .search_path = job->search_path,
				 .action = job->action,
				 .policy = job->policy};
}

void
cw_job_miss_ticks(const Job *job, Oid owner, TimestampTz first, TimestampTz until)
{
	JsonbParseState *payload = cw_json_begin_object();
	Request request;

	cw_json_put_text(&payload, "schedule", job->schedule);
	cw_json_put_text(&payload, "zone", job->zone);
	cw_json_put_text(&payload, "calendar", job->calendar);
	cw_json_put_text(&payload, "if_closed", cw_if_closeds[job->if_closed]);
	cw_json_put(&payload, "anchor", cw_json_int(job->anchor));

	cw_request_init(&request, REQUEST_MISS_TICKS);
	request.run = run_of_job(job, first);
	request.run.owner = owner;
	request.expires_at = job->end_at != CW_NO_TIME ? Min(until, job->end_at + 1) : until;
	request.payload = cw_json_end_object(&payload);
	cw_request_insert(&request);
}

Job
cw_job_of_missed_ticks(Jsonb *payload)
{
	return (Job){.schedule = cw_json_field_text(payload, "schedule"),
				 .zone = cw_json_field_text(payload, "zone"),
				 .calendar = cw_json_field_text(payload, "calendar"),
				 .if_closed =
					 cw_word_index(cw_json_field_text(payload, "if_closed"), cw_if_closeds),
				 .anchor = strtoi64(cw_json_text(cw_json_field(payload, "anchor")), NULL, 10)};
}

bool
cw_job_is_suspended(const Job *job)
{
	JobState state;

	return job->suspended ||
		   (cw_job_state_get(job->job_id, &state) && state.halted && state.resumes == job->resumes);
}

Schedule *
cw_job_schedule(const Job *job, const Calendar *calendar, const JobState *state)
{
	Schedule *schedule = cw_schedule_parse(job->schedule, job->zone);

	if (job->calendar != NULL && calendar == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("calendar \"%s\" does not exist", job->calendar));
	if (calendar != NULL)
		cw_schedule_set_calendar(schedule, calendar, job->if_closed);
	if (state != NULL)
		cw_schedule_set_fired(schedule,
							  state->revision >= job->schedule_revision ? state->fired : (Datum) 0,
							  state->last_tick);
	return schedule;
}

TimestampTz
cw_job_next_tick(const Job *job, const Schedule *schedule, TimestampTz after)
{
	TimestampTz tick;

	if (cw_schedule_kind(schedule) == SCHEDULE_REBOOT)
		return CW_AT_REBOOT;
	if (job->start_at != CW_NO_TIME)
		after = Max(after, job->start_at - 1);
	else if (cw_schedule_kind(schedule) == SCHEDULE_INTERVAL)
		after = Max(after, job->anchor);

	tick = cw_schedule_next(schedule, job->anchor, after);
	if (tick == DT_NOEND || (job->end_at != CW_NO_TIME && tick > job->end_at))
		return CW_NO_TIME;
	return tick;
}

void
cw_job_new_run(const Job *job, RunOrigin origin, TimestampTz scheduled_at, Entry *entry)
{
	Run run = run_of_job(job, scheduled_at);

	cw_entry_new_run(&run, origin, entry);
}

bool
cw_job_state_get(int64 job_id, JobState *state)
{
	return cw_table_find(&cw_job_state_table, CW_PRIMARY_KEY, 1, (Datum[]){Int64GetDatum(job_id)},
						 state);
}

void
cw_job_state_load(int64 job_id, JobState *state)
{
	if (cw_job_state_get(job_id, state))
		return;
	cw_row_init(&cw_job_state_table, state);
	state->job_id = job_id;
	state->deleted = true;
}

/* The views cron_jobs and cron_overdue_jobs have the same rule. */
void
cw_job_state_watch(const Job *job, JobState *state, TimestampTz now)
{
	TimestampTz since = Max(job->created_at, Max(state->last_success_at, state->resumed_at));

	state->alert_at = CW_NO_TIME;
	if (job->alert_after == CW_NO_DURATION)
		state->alerted = false;
	else if (!state->alerted && !job->suspended && !state->halted && state->resumes == job->resumes)
	{
		state->alert_at = since + job->alert_after;

		/* In whole seconds, so that one pass looks at the jobs that succeeded together. */
		if (state->alert_at > now)
			state->alert_at += USECS_PER_SEC - 1 - (state->alert_at - 1) % USECS_PER_SEC;
	}
}

void
cw_job_state_save(JobState *state)
{
	/* An index on last_run_at itself would keep the update after each success from being HOT. */
	if (state->deleted || state->last_status == RUN_SUCCEEDED)
		state->failed_at = CW_NO_TIME;
	else if (state->last_status == RUN_FAILED || state->last_status == RUN_TIMED_OUT)
		state->failed_at = state->last_run_at;

	if (ItemPointerIsValid(&state->tid))
		cw_table_update(&cw_job_state_table, state);
	else
		cw_table_insert(&cw_job_state_table, state);

	if (state->next_tick != CW_NO_TIME)
		cw_wake_for_tick(state->next_tick, state->job_id);
	if (state->alert_at != CW_NO_TIME)
		cw_wake_for_alert(state->alert_at, state->job_id);
	if (state->prune_from != CW_NO_TIME)
		cw_wake_for_pruning(PRUNE_OTHERS, state->prune_from);
}

RowScan *
cw_job_state_scan_ticks(TimestampTz tick, int64 job_id)
{
	return cw_scan_begin(&cw_job_state_table, "job_state_tick_idx", 0, 2,
						 (Datum[]){TimestampTzGetDatum(tick), Int64GetDatum(job_id)});
}

RowScan *
cw_job_state_scan_alerts(Position from)
{
	return cw_scan_begin(&cw_job_state_table, "job_state_alert_idx", 0, 2,
						 (Datum[]){TimestampTzGetDatum(from.time), Int64GetDatum(from.id)});
}

RowScan *
cw_job_state_scan_prunable(void)
{
	return cw_scan_begin(&cw_job_state_table, "job_state_prune_idx", 0, 0, NULL);
}
