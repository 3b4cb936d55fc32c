/* One page of HTML about a trace, for someone without Tracelark: its health, notes and findings, and then
 * its processes, hot methods, requests, garbage collections and other tables.
 *
 * It has no script and refers to nothing outside itself, and its content security policy allows only its own style
 * sheet. Text from the trace reaches the page through tl_html_append_text() alone.
 */
#pragma once

#include "analysis/baseline.h"
#include "analysis/requests/list.h"
#include "privacy/masker.h"

#define TL_REPORT_DEFAULT_TOP 20

typedef struct {
    TlRequestQuery query; /* the other sections heed its process and times */
    guint top;            /* how many of the slowest requests, and of the failed ones, are shown in full */
    gboolean overwrite;
    TlMasker *masker;
    GVariant *investigation; /* whose notes are shown; NULL for those that the trace carries */
    TlBaseline baseline;     /* if it has a trace, the page also says what got worse */
} TlReportOptions;

/* The file appears whole or not at all. */
gboolean tl_report_save(TlTrace *trace, const TlReportOptions *options, const char *path, const TlTask *task,
                        GError **error);
