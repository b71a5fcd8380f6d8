-- Others may have created objects in the extension's schema.  A function or
-- operator there that suits its arguments better than the built-in one would
-- become part of our views.  PostgreSQL puts the path back after the script.
SET LOCAL search_path = pg_catalog, pg_temp;

