#include "cli/filter-options.h"
#include "cli/verb.h"
#include "query/export.h"

#include <unistd.h>

static gboolean count_only;
static gint64 limit = -1;
static char *columns_text, *sort;

static const GOptionEntry options[] = {
    {"count", 0, 0, G_OPTION_ARG_NONE, &count_only, N_("Print just the number of matching events"), NULL},
    {"limit", 0, 0, G_OPTION_ARG_INT64, &limit, N_("Print at most this many rows"), "N"},
    {"columns", 0, 0, G_OPTION_ARG_FILENAME, &columns_text, N_("The fields to show"), "NAMES"},
    {"sort", 0, 0, G_OPTION_ARG_FILENAME, &sort, N_("Sort by these columns; -NAME for descending"), "NAMES"},
    {NULL},
};

static gboolean run_events(TlRun *run, GError **error)
{
    g_autoptr(TlRowSet) rows = tl_row_set_new(run->trace, run->filter, NULL, run->task, error);
    if (rows == NULL)
        return FALSE;
    if (count_only) {
        g_autofree char *line = g_strdup_printf("%" G_GUINT64_FORMAT "\n", tl_row_set_get_count(rows));
        return tl_run_print(run, line, error);
    }
    g_autoptr(TlEventColumns) columns = tl_event_columns_new(run->trace, run->filter, columns_text, NULL, NULL, error);
    tl_run_begin_output(run);
    return columns != NULL && tl_export_write(&(TlExport){rows, columns, run->format, (guint64)limit, sort},
                                              STDOUT_FILENO, _("Standard output"), run->task, error);
}

const TlVerb tl_verb_events = {
    .name = "events",
    .operands = "FILE...",
    .summary = N_("List the events"),
    .flags = TL_VERB_READS,
    .options = options,
    .run = run_events,
};
