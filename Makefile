EXTENSION = cron_workflow
EXTVERSION = 0.1.0

MODULE_big = cron_workflow
SOURCES = $(sort $(filter-out src/console/%,$(wildcard src/*.c src/*/*.c)))
OBJS = $(SOURCES:.c=.o)

# The extension script is these files, joined in the order of their numbers.
SCHEMA = $(sort $(wildcard src/schema/[0-9]*.sql))
DATA_built = $(EXTENSION)--$(EXTVERSION).sql

PG_CPPFLAGS = -Isrc -I$(libpq_srcdir)
SHLIB_LINK = $(libpq) -lcurl

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
override with_llvm = no
include $(PGXS)

$(DATA_built): $(SCHEMA)
	cat $^ > $@
