\pset format unaligned
\pset tuples_only on
SET datestyle = 'ISO';

-- The zone is UTC, whatever the session's
SET timezone = 'Asia/Tokyo';
SELECT cron_next('0 9 * * *', '2025-01-01 00:00Z');

-- An IANA name in any letter case, as an argument or a prefix, or both if they agree
SET timezone = 'UTC';
SELECT cron_next('0 9 * * *', '2025-01-01', zone) FROM unnest(ARRAY[
    'europe/PARIS', ' Asia/Kathmandu ', 'utc', 'Etc/GMT+3', 'est5edt']) AS zone;
SELECT cron_next('CRON_TZ=Europe/Paris 0 9 * * *', '2025-01-01');
SELECT cron_next('tz=europe/paris @daily', '2025-01-01', 'Europe/Paris');
SELECT cron_next('CRON_TZ=Etc/UTC @daily', '2025-01-01', 'UTC');

SET timezone = 'America/Los_Angeles';
CREATE FUNCTION pg_temp.ticks(schedule text, after timestamptz, count int) RETURNS text
RETURN (SELECT string_agg(to_char(tick, 'MM-DD HH24:MI:SSOF'), ', ')
        FROM cron_next(schedule, after, current_setting('timezone'), count) AS tick);

-- Clocks go forward: a fixed expression's ticks in the gap fire once, at the change
SELECT cron_next('0 2 * * *', '2025-03-08 12:00', 'US/Pacific', 2);
SELECT pg_temp.ticks('0,30 2,3 * * *', '2025-03-09 00:00', 3);
SELECT pg_temp.ticks('30 2 * * *', '2025-03-09 01:59:59.999999', 1);
SELECT pg_temp.ticks('*/20 30 2 * * *', '2025-03-09 00:00', 2);

-- A wildcard's do not exist
SELECT pg_temp.ticks('*/30 2 * * *', '2025-03-09 00:00', 1);
SELECT pg_temp.ticks('30 * * * *', '2025-03-09 01:00', 2);
SELECT count(*) FROM cron_next('* 2 8-14 3 */7', '2025-01-01', 'America/Los_Angeles');

-- Clocks go back: a fixed expression fires on the first pass, even if asked during the second
SELECT pg_temp.ticks('0 1 * * *', '2014-11-01 12:00', 2);
SELECT pg_temp.ticks('30 1 * * *', '2014-11-02 01:10-08', 1);
SELECT pg_temp.ticks('0 0-23 * * *', '2014-11-02 00:30', 2);

-- A wildcard fires on both
SELECT pg_temp.ticks('*/30 1 * * *', '2014-11-02 00:00', 4);
SELECT pg_temp.ticks('@hourly', '2014-11-02 00:30', 3);

-- The rules go on beyond the end of the zone's table
SELECT pg_temp.ticks('30 2 8-14 3 */7', '9000-01-01', 2);

-- A change of half an hour
SET timezone = 'Australia/Lord_Howe';
SELECT pg_temp.ticks('15 2 * * *', '2024-10-05 12:00', 2);

-- Exactly three hours is still daylight saving
SET timezone = 'Antarctica/Casey';
SELECT pg_temp.ticks('0 3 * * *', '2009-10-17 12:00', 2);

-- Across more, every expression is a wildcard: a day that was skipped, and one that was repeated
SET timezone = 'Pacific/Apia';
SELECT pg_temp.ticks('0 12 * * *', '2011-12-29 00:00', 2);
SET timezone = 'Pacific/Kwajalein';
SELECT pg_temp.ticks('0 12 * * *', '1969-09-29 13:00', 3);
