\pset format unaligned
\pset tuples_only on
\pset fieldsep ' -> '

-- Times of day
SELECT s, cron_describe(s) FROM unnest(ARRAY[
    '* * * * *', '*/5 * * * *', '0,15,30,45 * * * *', '*/45 * * * *', '5/10 * * * *', '1 * * * *',
    '@hourly', '0 */2 * * *', '30 1-23/2 * * *', '0 22-4 * * *', '@daily', '0 9,17 * * *',
    '0 8,9,12,15,20 * * *', '*/15 9-17 * * *', '0,30 9-11,14-16 * * *', '*/30 */2 * * *',
    '* * * * * *', '*/10 * * * * *', '30 * * * * *', '30 */5 * * * *', '*/10 0-5 * * * *',
    '15 30 9 * * *']) AS s;

-- Days
SELECT s, cron_describe('0 9 ' || s) FROM unnest(ARRAY[
    '* * MON-FRI', '* * FRI-MON', '* * 0', '* * 6,0', '* * 1,3,5', '* * FRI#2', '* * 5L',
    '1 * *', '1,2,3,11,22 * *', '1,15,L * *', 'L-1 2 *', '15W * *', '1W * *', 'LW */3 *', '*/2 * *',
    '1 1 *', '* 11-2 *', '* 6-8 1-5', '1 3-6 *', '13 * FRI', '1-7 * */7', '1-31 * MON']) AS s;

-- Intervals, starts and zones
SELECT s, cron_describe(s) FROM unnest(ARRAY[
    '250ms', '1 min', '90 minutes', '14 days', 'P1Y2M3D', '@reboot',
    'CRON_TZ=europe/paris 0 9 * * *']) AS s;
