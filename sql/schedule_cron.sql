\pset format unaligned
\pset tuples_only on
SET timezone = 'UTC';

-- 1 January 2025 is a Wednesday.
CREATE FUNCTION pg_temp.ticks(schedule text, count int DEFAULT 4,
                              after timestamptz DEFAULT '2025-01-01 00:00') RETURNS text
RETURN (SELECT schedule || ' -> ' || string_agg(
            replace(to_char(tick, 'Dy YY-MM-DD HH24:MI:SS'), ' 00:00:00', ''), ', ')
        FROM cron_next(schedule, after, count => count) AS tick);

-- Values, lists, ranges and steps
SELECT pg_temp.ticks(s, 3) FROM unnest(ARRAY[
    '* * * * *', '5 * * * *', '1,15 * * * *', '58-59 * * * *', '*/25 * * * *', '0 8-18/7 * * *',
    '*/90 * * * *', '45/10 * * * *', '05 09 * * *']) AS s;

-- With six fields the first is the second: this is noon, not the 12th
SELECT pg_temp.ticks(s, 2) FROM unnest(ARRAY['0 0 12 * * *', '*/40 * * * * *']) AS s;

-- A reversed range wraps around, and its step carries on
SELECT pg_temp.ticks(s) FROM unnest(ARRAY[
    '0 23-1 * * *', '0 0 * * FRI-MON', '0 0 1 NOV-APR/2 *', '0 0 * * SAT-TUE/2']) AS s;

-- Names, and Sunday as 0 or 7
SELECT pg_temp.ticks(s, 2) FROM unnest(ARRAY[
    '0 0 1 feb,September *', '0 0 * * monday', '0 0 * * 0', '0 0 * * 7', '0 0 * * 6-7',
    '0 0 * * 7-1', '0 0 * * FRI/2', '0 0 ? * MON', '0 0 2 * ?']) AS s;

-- The end of the month
SELECT pg_temp.ticks(s, 3) FROM unnest(ARRAY[
    '0 22 L * *', '0 22 $ * *', '0 0 L-3 * *', '0 0 L-30 * *', '0 0 31 * *', '0 0 15,L * *']) AS s;
SELECT pg_temp.ticks('0 0 29 2 *', 2, '2095-01-01');

-- The nearest weekday stays in its month
SELECT pg_temp.ticks(s) FROM unnest(ARRAY[
    '0 0 15W * *', '0 0 1W * *', '0 0 31W * *', '0 0 LW 5,8 *', '0 0 L-3W 6,12 *']) AS s;

-- Counted weekdays
SELECT pg_temp.ticks(s, 3) FROM unnest(ARRAY[
    '0 0 * * 5L', '0 0 * * FRI#2', '0 0 * * SUN#5', '0 0 * * mon#1,fridayL']) AS s;

-- The day fields are ORed, unless one starts with a star
SELECT pg_temp.ticks(s, 3) FROM unnest(ARRAY[
    '0 0 13 * FRI', '0 0 1-31 * FRI', '0 0 */2 * FRI', '0 0 13 * */5', '0 0 30 2 MON']) AS s;

-- A date fires on that day, not on the one before
SELECT pg_temp.ticks('* 17 11 * *', 1);

-- Named schedules
SELECT pg_temp.ticks(s, 1) FROM unnest(ARRAY[
    '@yearly', '@annually', '@monthly', '@weekly', '@daily', '@MIDNIGHT', '@hourly']) AS s;
SELECT count(*) FROM unnest(ARRAY['@reboot', '@Restart']) AS s, cron_next(s);

-- Space makes no difference
SELECT cron_next(E' \t0  9\t* * mOn\r\n', '2025-01-01') = '2025-01-06 09:00';

-- Ticks come strictly after, also before 2000 and 1970, where time counts backwards
SELECT pg_temp.ticks('* * * * * *', 1, after) FROM unnest(ARRAY[
    '2025-01-01 00:00:00.999999', '1999-12-31 23:59:58.5', '1969-12-31 23:59:58.5']::timestamptz[])
    AS after;

-- Time has two ends
SELECT count(*) FROM cron_next('@daily', '294276-12-29', count => 5);
SELECT cron_next('@daily', '4714-11-24 00:00 BC', 'America/New_York') < '4714-11-25 BC';

-- NULL for an optional argument is the same as leaving it out
SELECT count(*), bool_and(tick = now() + '1 hour') FROM cron_next('1 hour', NULL, NULL, NULL) AS tick;
SELECT count(*) FROM cron_next('@daily', count => 0);
SELECT count(*) FROM cron_next('@daily', count => 100000);
