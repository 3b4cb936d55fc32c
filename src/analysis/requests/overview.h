/* The requests that a query keeps, with all that the view and the report say of them together. */
#pragma once

#include "analysis/baseline.h"
#include "analysis/chart.h"
#include "analysis/requests/groups.h"
#include "analysis/requests/list.h"

typedef struct {
    TlTrace *trace; /* a reference */
    const TlRequests *requests;
    GArray *numbers; /* a list, in order of their starts until the owner sorts it */
    TlRequestTotals totals;
    TlCell per_second;
    TlTable *groups[TL_N_REQUEST_GROUPINGS];
    TlTable *group_rows[TL_N_REQUEST_GROUPINGS]; /* the same for programs: every column, and words in place of labels */

    /* As tl_requests_contrast() gives them, and with labels in place of words. */
    TlTable *contrast_rows;
    TlTable *contrast;
    char *contrast_note;

    /* Start and time seen, with a series for each outcome. It also has those that only the query's times or box leave
     * out, so that a selection is seen among its neighbours. A point's id is its number. The owner may take it. */
    TlChart *chart;
} TlRequestOverview;

TlRequestOverview *tl_request_overview_new(TlTrace *trace, const TlRequestQuery *query, const TlTask *task,
                                           GError **error);
void tl_request_overview_free(TlRequestOverview *overview);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlRequestOverview, tl_request_overview_free)

/* Makes the groups comparisons with the baseline's, and gives the chart its baseline. Returns the baseline's overview.
 */
TlRequestOverview *tl_request_overview_compare(TlRequestOverview *overview, const TlRequestQuery *query,
                                               const TlBaseline *baseline, GPtrArray *notes, const TlTask *task,
                                               GError **error);

/* Gets each headline figure, translated, and takes `value`. */
typedef void (*TlFigureFunc)(gpointer data, const char *caption, char *value, gboolean is_alarming);

void tl_request_overview_tell_figures(const TlRequestOverview *overview, TlFigureFunc func, gpointer data);

/* Writes every column of a list as CSV, replacing any file at `path`. */
gboolean tl_requests_save_csv(TlTrace *trace, const GArray *numbers, const char *path, const TlTask *task,
                              GError **error);
