/* The Requests view. requests-query.c holds what is asked and shown, requests-extension.c writes files, and
 * requests-view.c has the widgets and the actions. */
#pragma once

#include "analysis/requests/overview.h"
#include "app/chart/figures.h"
#include "app/chart/scatter.h"
#include "app/requests/request-list.h"
#include "app/requests/request-pane.h"
#include "app/shell/window.h"

#define TL_TYPE_REQUESTS_VIEW (tl_requests_view_get_type())
G_DECLARE_FINAL_TYPE(TlRequestsView, tl_requests_view, TL, REQUESTS_VIEW, TlView)

struct _TlRequestsView {
    TlView parent;

    GtkPaned *outer;
    GtkPaned *inner;
    GtkBox *figures;
    AdwBin *chart_place;
    GtkBox *chips;
    GtkStack *pages;
    GtkEditable *search;
    GtkToggleButton *only_failed;
    TlRequestList *list;
    TlRequestPane *pane;
    TlScatter *scatter;
    TlTableView *groups[TL_N_REQUEST_GROUPINGS]; /* that of machines is NULL until there are several */
    TlTableView *contrast;
    GtkLabel *advice;
    GMenu *destinations;

    /* What is asked, besides the search box and the toggle. */
    gint64 shortest; /* TL_NO_TIME for no bound */
    gint64 longest;
    gboolean
        is_dragged; /* a dragged range keeps the requests that start in it; a time selection those that overlap it */
    TlRequestQuery group; /* only its machine and causes, as the overview numbers them, and the `has_` members */
    char *group_path;     /* the text of the path or the route */
    char *group_failure;
    char *group_label; /* NULL if those ask nothing */
    guint32 process;

    gboolean is_filling; /* the tables of groups */
    guint32 chosen;      /* a number in the overview's trace, or 0 */
    guint32 wanted;      /* to be chosen once it is listed */
    GVariant *restored;  /* the same, as restore_state() got it; or NULL */
};

/* Sets the class's functions for updating, targets and state. */
void tl_requests_view_init_updating(TlViewClass *class);

/* That of the view's result, or NULL. */
const TlRequestOverview *tl_requests_view_get_overview(TlRequestsView *self);

void tl_requests_view_show_bounds(TlRequestsView *self); /* on the scatter, and as chips */
void tl_requests_view_set_box(TlRequestsView *self, const TlScatterBox *box);

/* Drops the bound "durations", "group", "process", "search" or "failed"; or "all". */
void tl_requests_view_clear(TlRequestsView *self, const char *which);

/* Keeps the requests of the same group as this one. */
void tl_requests_view_narrow(TlRequestsView *self, guint32 number, TlRequestGrouping grouping);

/* Shows it in the pane and the chart. Revealing also puts the list's cursor on it, dropping bounds if need be. */
void tl_requests_view_choose(TlRequestsView *self, guint32 number);
void tl_requests_view_reveal(TlRequestsView *self, guint32 number);

/* The caller frees it with the second function. */
TlRequestQuery tl_requests_view_dup_query(TlRequestsView *self);
void tl_requests_view_clear_query(TlRequestQuery *query);

void tl_requests_view_add_groups(TlRequestsView *self, TlRequestGrouping grouping);

void tl_requests_view_export_rows(TlRequestsView *self);
void tl_requests_view_export_report(TlRequestsView *self);
