/* The sections of a report that are not about requests or garbage collection. Each appends its heading and content, or
 * nothing if the trace has nothing for it. */
#pragma once

#include "analysis/baseline.h"

typedef struct {
    GString *out;
    TlTrace *trace;
    const TlFilter *filter; /* only a process and times */
    const TlTask *task;
} TlReportScope;

/* `investigation` may be NULL. */
void tl_report_append_notes(GString *out, GVariant *investigation);

gboolean tl_report_append_findings(const TlReportScope *scope, GError **error);

/* `name` says what the baseline is. */
gboolean tl_report_append_regressions(const TlReportScope *scope, const TlBaseline *baseline, const char *name,
                                      GError **error);

gboolean tl_report_append_hot_methods(const TlReportScope *scope, GError **error);

/* The largest rows of a table, grouped as its view opens. */
gboolean tl_report_append_table(const TlReportScope *scope, const TlTableDefinition *table, GError **error);

/* The same for each table of the registry that has no section of its own. */
gboolean tl_report_append_other_tables(const TlReportScope *scope, GError **error);
