\pset format unaligned
\pset tuples_only on

-- An error names the field, the text at fault, and what is allowed
SELECT cron_next('0 9 * * MON,FRY');
SELECT cron_next('0 0 24 * * *');
SELECT cron_next('0 0 12 * * ? 2026');
SELECT cron_next('0 0 30 2 *');
SELECT cron_next('@dayly');
SELECT cron_next('daily');
SELECT cron_next('09:00');
SELECT cron_next('5 minuts');
SELECT cron_next('9 ms');
SELECT cron_next('@daily', timezone => 'UTC+3');
SELECT cron_next('@daily', timezone => 'Paris');
SELECT cron_next('TZ=Europe/Paris @daily', timezone => 'UTC');

CREATE FUNCTION pg_temp.refusal(schedule text, timezone text DEFAULT NULL,
                                after timestamptz DEFAULT NULL, count int DEFAULT NULL)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    PERFORM cron_next(schedule, after, timezone, count);
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN SQLSTATE || ' ' || SQLERRM ||
        CASE WHEN SQLERRM LIKE 'invalid schedule%' THEN ': ' || left(detail, 50) ELSE '' END;
END
$$;

-- Cron expressions
SELECT pg_temp.refusal(s) FROM unnest(ARRAY[
    NULL, '', E' \n', 'CRON_TZ=UTC', '* * * *', '* * * * * * * *', '60 * * * * *', '60 * * * *',
    '*/0 * * * *', '1,,2 * * * *', '1-2-3 * * * *', '? * * * *', '5x * * * *', '*/4294967297 * * * *',
    '0 0 0 * *', '0 0 L-31 * *', '0 0 1-5W * *', '0 0 * 13 *', '0 0 * janu *', '0 0 * * 8',
    '0 0 * * L', '0 0 * * 1#6', '0 0 * * MON, WED', '0 0 31W 4,6 *', '0 0 */31 * MON#2',
    '@daily now']) AS s;

-- Intervals: what could mean something else, and what PostgreSQL would read by leaving part out
SELECT pg_temp.refusal(s) FROM unnest(ARRAY[
    '5', '1-2', '09:00:00', 'every 5', 'every day', 'every', '1h30', '1 day 09:00', '1,5 hours',
    '5 minutes!', '5 minutes ago', '-5 minutes', '1 day -1 hour', '1 hour 2 hours', '1 hour day',
    '20 millisecondsx', 'infinity', 'P5', 'PT', '0 seconds', '10001 years',
    '99999999999999999999 s']) AS s;

-- Zones
SELECT pg_temp.refusal('@daily', zone) FROM unnest(ARRAY[
    '', '+03', '3', 'GMT-3', 'Etc/GMT+15', 'CET-1CEST', 'PST', 'Europe', 'localtime', 'right/UTC',
    '../zoneinfo/UTC', ':localtime']) AS zone;

-- Other arguments, and limits
SELECT pg_temp.refusal('@daily', after => 'infinity');
SELECT pg_temp.refusal('@daily', count => -1);
SELECT pg_temp.refusal('@daily', count => 100001);
SELECT pg_temp.refusal(rpad('@daily', 1000));
SELECT pg_temp.refusal(rpad('@daily', 1001));
SELECT left(pg_temp.refusal(repeat('é', 1000)), 5), left(pg_temp.refusal(repeat('é', 1001)), 5);
SELECT cron_describe(NULL);
