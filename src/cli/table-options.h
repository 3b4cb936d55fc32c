/* The options of every verb that prints a table: --columns, --sort, --limit, --group-by, --measure, --per-second, the
 * baseline, and -o with --overwrite. */
#pragma once

#include "cli/verb.h"

const GOptionEntry *tl_table_options_get_entries(void);
const GOptionEntry *tl_table_options_get_output_entries(void); /* -o and --overwrite */

/* Finds the faults that need no trace, and sets the run's `query`, `output` and `overwrite`. A file named like .csv
 * chooses the format, unless --format does. */
gboolean tl_table_options_check(TlRun *run, GError **error);

gboolean tl_table_options_has_baseline(void);

/* The value of --baseline-process, or NULL. */
const char *tl_table_options_get_baseline_process(void);

/* Opens the baseline, and gives `filter`, a copy of the run's, the baseline's times. */
TlTrace *tl_table_options_open_baseline(TlRun *run, TlFilter *filter, GError **error);
