\pset format unaligned
\pset tuples_only on
SET datestyle = 'ISO';
SET intervalstyle = 'postgres';
SET timezone = 'UTC';

-- Spellings
SELECT s, cron_next(s, '2025-01-01') FROM unnest(ARRAY[
    '10ms', '250 MS', '30 seconds', '1.5 hours', '.5 day', '1h30m', '1hr30min', '2 weeks', '1 month',
    '1 hour, 30 minutes', '1 day 2 hours 3 minutes', '1 day 02:00:00', '@ 1 min', '+1 year',
    'every 5 minutes', '@EVERY  1M', 'PT5M', 'p1dt12h', 'every P2W']) AS s;

-- Ticks are counted from the anchor, so they do not drift
SELECT cron_next('1 month', '2025-01-31 09:00', count => 3);
SELECT cron_next('1 year', '2024-02-29', count => 4);
SELECT count(*), bool_and(tick = timestamptz '2025-01-01 00:00:00.123456' + k * interval '1 second')
FROM cron_next('1 second', '2025-01-01 00:00:00.123456', count => 100000)
     WITH ORDINALITY AS ticks (tick, k);

-- A day keeps its local time across daylight saving, and 24 hours do not
SET timezone = 'Europe/Paris';
SELECT cron_next('1 day', '2025-03-29 09:00', 'Europe/Paris');
SELECT cron_next('24 hours', '2025-03-29 09:00', 'Europe/Paris');
SELECT cron_next('CRON_TZ=Europe/Paris 1 day', '2025-03-29 02:30', count => 2);

-- The session's settings play no part
SET intervalstyle = 'sql_standard';
SET datestyle = 'German';
SELECT cron_next('1 day 2 hours', '2025-03-29 09:00Z') = '2025-03-30 11:00Z';
SET datestyle = 'ISO';

-- A day that a zone skipped does not fire twice on the next
SET timezone = 'Pacific/Apia';
SELECT cron_next('1 day', '2011-12-28 12:00', 'Pacific/Apia', 3);

-- Ticks stop at the end of time
SELECT s, count(*) FROM unnest(ARRAY['1000 years', '365000 days', '8760000 hours']) AS s,
    cron_next(s, '290000-01-01', count => 10)
GROUP BY s ORDER BY s COLLATE "C";
