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
    GMenu *destinations;

    /* What is asked, besides the search box and the toggle. */
    TlScatterBox box;
    gboolean is_dragged;  /* the box keeps the requests that start in it; a time selection those that overlap it */
    TlRequestQuery group; /* only its path, machine and causes, as the overview numbers them */
    char *group_path;
    char *group_label; /* NULL if those ask nothing */
    guint32 process;
    gboolean is_quiet; /* the view itself is changing the time selection or its controls */

    TlRequestOverview *overview;
    guint32 chosen; /* a number in the overview's trace, or 0 */
    guint32 wanted; /* to be chosen once it is listed */
};

void tl_requests_view_update(TlRequestsView *self);
void tl_requests_view_show_bounds(TlRequestsView *self); /* on the scatter, and as chips */
void tl_requests_view_follow_selection(TlRequestsView *self);
void tl_requests_view_set_box(TlRequestsView *self, const TlScatterBox *box);
void tl_requests_view_trace_changed(TlView *view, TlTraceChange change);
void tl_requests_view_go_to(TlView *view, const TlTarget *target);

/* Drops the bound "times", "durations", "group", "process", "search" or "failed"; or "all". */
void tl_requests_view_clear(TlRequestsView *self, const char *which);

/* Keeps the requests of the same group as this one. */
void tl_requests_view_narrow(TlRequestsView *self, guint32 number, TlRequestGrouping grouping);

/* Shows it in the pane and the chart. Revealing also puts the list's cursor on it, dropping bounds if need be. */
void tl_requests_view_choose(TlRequestsView *self, guint32 number);
void tl_requests_view_reveal(TlRequestsView *self, guint32 number);

/* The caller owns its filter. */
TlRequestQuery tl_requests_view_dup_query(TlRequestsView *self);

void tl_requests_view_add_groups(TlRequestsView *self, TlRequestGrouping grouping);

void tl_requests_view_export_rows(TlRequestsView *self);
void tl_requests_view_export_report(TlRequestsView *self);
