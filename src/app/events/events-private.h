/* What the files of the Events view share.
 *
 * The boxes hold what the user is typing. Update turns them into a query (a TlSavedView), a job turns that into a
 * result, and the table, histogram and status line show the result. Back and Forward walk the queries that were run.
 */
#pragma once

#include "app/chart/histogram-view.h"
#include "app/events/column-picker.h"
#include "app/events/detail-pane.h"
#include "app/events/result.h"
#include "app/events/type-list.h"
#include "app/grid/pager.h"
#include "app/settings.h"
#include "app/view.h"

#define TL_TYPE_EVENTS_VIEW (tl_events_view_get_type())
G_DECLARE_FINAL_TYPE(TlEventsView, tl_events_view, TL, EVENTS_VIEW, TlView)

#define TL_EVENTS_SETTINGS "events"

typedef enum {
    TL_BOX_START,
    TL_BOX_END,
    TL_BOX_PROCESS,
    TL_BOX_TEXT,
    TL_BOX_WHERE,
    TL_BOX_COLUMNS,
    TL_BOX_GROUP,
    TL_BOX_MEASURE,
    TL_BOX_FIND,
    TL_N_BOXES,
} TlEventsBox;

typedef enum {
    TL_PLACE_TOP,
    TL_PLACE_CURRENT, /* on the chosen event if it still matches, or else at the top */
    TL_PLACE_SAME,    /* as near as can be to what is shown now */
    TL_PLACE_EVENT,   /* on the event at `position` */
} TlEventsPlace;

typedef struct {
    TlEventsPlace place;
    guint64 position;
    gboolean recalls_columns;
    gboolean retraces;        /* it is no new step for Back and Forward */
    gboolean keeps_selection; /* the query's range does not become the time selection */
} TlEventsRun;

struct _TlEventsView {
    TlView parent_instance;

    TlHistoryBox *boxes[TL_N_BOXES];
    GtkWidget *group_bar;
    GtkWidget *find_bar;
    GtkLabel *fault;
    GtkBox *chips;
    GtkPaned *sideways;
    TlTypeList *types;
    GtkPaned *above_rows; /* it starts with the compact timeline */
    TlHistogramView *histogram;
    GtkPaned *upright;
    TlGrid *grid;
    GtkWidget *follow_button;
    TlDetailPane *detail;
    TlColumnPicker *picker;
    GtkMenuButton *menu_button;
    GMenu *destinations; /* a section of the context menu */
    GMenu *saved_views;  /* a section of the button's menu */
    GSimpleActionGroup *actions;

    TlTrace *trace;       /* whose type names the query and the history hold */
    TlSavedView *query;   /* the last that was started, or an empty one */
    GPtrArray *history;   /* TlSavedView */
    guint history_length; /* how many of them lie behind us, with the present one */
    TlEventsRun how;      /* of the query that the user has asked for, until it is shown */
    gboolean is_asked;

    TlEventsResult *result; /* NULL before the first */
    TlPager *pager;
    gboolean is_swapping; /* the result: the grid and it disagree for a moment */
    gboolean has_current;
    guint64 current_row;
    gboolean detail_is_stale; /* the layouts or the clock changed */
    TlEventPageRow current;   /* the event of the cursor */
    TlTypeColors colors;
    char *sums;
    char *statistics; /* of the selected cells */
    GStrv saved_names;
    guint scroll_idle;
};

static inline TlDocument *tl_events_get_document(TlEventsView *self)
{
    return tl_view_get_document(TL_VIEW(self));
}

static inline const char *tl_events_get_text(TlEventsView *self, TlEventsBox box)
{
    return tl_history_box_get_text(self->boxes[box]);
}

static inline gboolean tl_events_offers_timestamp(void)
{
    return tl_settings_get_int(TL_EVENTS_SETTINGS, "show-timestamp", FALSE);
}

/* Takes `text`. */
static inline void tl_events_replace_text(char **slot, char *text)
{
    g_free(*slot);
    *slot = text;
}

/* events-view.c */
void tl_events_add_actions(TlEventsView *self, const GActionEntry *entries, guint count);

/* events-boxes.c */
void tl_events_init_boxes(TlEventsView *self);
TlSavedView *tl_events_read_boxes(TlEventsView *self); /* NULL, with the fault shown, if one is wrong */
void tl_events_fill_boxes(TlEventsView *self, const TlSavedView *query);
void tl_events_fill_range(TlEventsView *self, gint64 start, gint64 end);
void tl_events_show_chips(TlEventsView *self);

/* events-run.c */
/* Takes `query`, and puts it in the boxes. */
void tl_events_run(TlEventsView *self, TlSavedView *query, TlEventsRun how);

void tl_events_class_init_updating(TlViewClass *class);
void tl_events_retrace(TlEventsView *self, int step);

/* Whether the last row is the newest event of a running collection. */
gboolean tl_events_has_tail(TlEventsView *self);

/* events-query.c */
void tl_events_init_query(TlEventsView *self);
void tl_events_update(TlEventsView *self);
void tl_events_narrow(TlEventsView *self, const char *condition, gboolean ungroups);
void tl_events_set_range(TlEventsView *self, gint64 start, gint64 end);
void tl_events_set_columns(TlEventsView *self, const char *text);
void tl_events_go_to(TlView *view, const TlTarget *target);
void tl_events_range_changed(TlView *view);

/* events-table.c */
void tl_events_init_table(TlEventsView *self);
void tl_events_show_result(TlEventsView *self, TlEventsResult *result, TlEventsPage *page); /* takes both */
const TlEventPageRow *tl_events_get_row(TlEventsView *self, guint64 row);                   /* NULL unless loaded */
void tl_events_show_sort(TlEventsView *self);
void tl_events_sync_current(TlEventsView *self);

/* events-summary.c */
void tl_events_summarize(TlEventsView *self, gboolean restarts);
void tl_events_measure_selection(TlEventsView *self);
void tl_events_show_status(TlEventsView *self);

/* events-actions.c */
void tl_events_init_actions(TlEventsView *self);
void tl_events_enable_actions(TlEventsView *self);

/* events-timeline.c */
void tl_events_init_timeline(TlEventsView *self);
void tl_events_show_time_axis(TlEventsView *self); /* the timeline if the user has chosen it, or else the histogram */
void tl_events_retry_timeline(TlEventsView *self); /* if Esc has cancelled it */

/* events-find.c */
void tl_events_init_find(TlEventsView *self);
void tl_events_drop_search(TlEventsView *self);

/* events-export.c and events-saved.c */
void tl_events_init_export(TlEventsView *self);
void tl_events_init_saved(TlEventsView *self);
void tl_events_list_saved(TlEventsView *self);
void tl_events_remember_columns(TlEventsView *self);
