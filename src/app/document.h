/* An open trace, and what its views share.
 *
 * Signals, without arguments unless said; a setter that changes nothing emits nothing:
 *   trace-changed (TlTraceChange)   tl_document_get_trace() gives a new trace
 *   live-changed, selection-changed, cursor-changed, types-changed, clock-changed, marks-changed, plots-changed
 *   baseline-changed
 *   show-view (id, TlTarget *)      for the window
 * Connect with g_signal_connect_object(): a document outlives its views.
 */
#pragma once

#include "analysis/baseline.h"
#include "query/filter/time-input.h"
#include "query/save/investigation.h"
#include "store/trace.h"

#define TL_TYPE_DOCUMENT (tl_document_get_type())
G_DECLARE_FINAL_TYPE(TlDocument, tl_document, TL, DOCUMENT, GObject)

typedef enum {
    TL_TRACE_REBOUND, /* the same events under other layouts: type names and fields may differ */
    TL_TRACE_GROWN,   /* more of a live collection, or of a file that was being read: positions may differ too */
} TlTraceChange;

TlDocument *tl_document_new(TlTrace *trace, const char *title);

/* Lent until the next trace-changed: a job takes its own reference. */
TlTrace *tl_document_get_trace(TlDocument *self);
const char *tl_document_get_title(TlDocument *self);
/* A name for a file made from it: its title, with `ending` in place of the extension. */
char *tl_document_dup_file_name(TlDocument *self, const char *ending);

void tl_document_set_schemas(TlDocument *self, TlSchemas *schemas);

/* Goes from a file's beginning to all of it. Its catalog is no smaller, unless the document has no views. */
void tl_document_complete(TlDocument *self, TlTrace *trace);

/* The shifts (import/shift/shift.h) that the trace was opened with, which its state keeps. Never NULL. */
const char *const *tl_document_get_shifts(TlDocument *self);
void tl_document_set_shifts(TlDocument *self, const char *const *shifts);

/* A live document reads its archive again twice a second, until that is finished, and once more on being told so. */
gboolean tl_document_is_live(TlDocument *self);
void tl_document_set_live(TlDocument *self, gboolean live);

/* The time selection, both ends included. With none, the getter gives the whole trace and FALSE. In the setter, one
 * TL_NO_TIME leaves that end open, and two select nothing. */
gboolean tl_document_get_selection(TlDocument *self, gint64 *start, gint64 *end);
void tl_document_set_selection(TlDocument *self, gint64 start, gint64 end);
void tl_document_get_selection_bounds(TlDocument *self, gint64 *start, gint64 *end); /* as they were set */

/* What the views compare with. Its trace is NULL if there is none, and the document's own for a range of that. The
 * setter copies both arguments. `title` is that of another trace, and otherwise NULL. */
const TlBaseline *tl_document_get_baseline(TlDocument *self);
const char *tl_document_get_baseline_title(TlDocument *self);
void tl_document_set_baseline(TlDocument *self, const TlBaseline *baseline, const char *title);

/* The time of the chosen event, or TL_NO_TIME. */
gint64 tl_document_get_cursor(TlDocument *self);
void tl_document_set_cursor(TlDocument *self, gint64 time);

/* The names of the selected event types. Never NULL. */
const char *const *tl_document_get_types(TlDocument *self);
void tl_document_set_types(TlDocument *self, const char *const *names);

/* The time that is shown as 0 ms, and the zone of clock times. Both emit clock-changed. */
gint64 tl_document_get_time_zero(TlDocument *self);
void tl_document_set_time_zero(TlDocument *self, gint64 time);
TlZone tl_document_get_zone(TlDocument *self);
void tl_document_set_zone(TlDocument *self, TlZone zone);

/* That zone in minutes east of UTC, when the trace began; 0 for a recorder's that is not known. */
int tl_document_get_utc_offset(TlDocument *self);

/* The notes and marks, as dictionaries for tl_note_read(), in time order. Every change emits marks-changed. */
const GPtrArray *tl_document_get_notes(TlDocument *self);

/* Removes `old` if it is there, and adds `note`. Either may be NULL. */
void tl_document_replace_note(TlDocument *self, GVariant *old, GVariant *note);

/* A mark is a moment that the user has named or, with a position, a bookmarked event. Adding replaces a mark of the
 * same time and position. `tab` is from tl_view_save_state(), or NULL. */
gboolean tl_document_has_mark(TlDocument *self, gint64 time, guint64 position);
void tl_document_add_mark(TlDocument *self, gint64 time, guint64 position, const char *name, GVariant *tab);
void tl_document_remove_mark(TlDocument *self, gint64 time, guint64 position);

/* A numeric field that the user wants drawn over time. */
typedef struct {
    char *type_name;
    char *field;
} TlPlot;

/* TlPlot, in the order added. */
const GArray *tl_document_get_plots(TlDocument *self);
void tl_document_add_plot(TlDocument *self, const char *type_name, const char *field);
void tl_document_remove_plot(TlDocument *self, const char *type_name, const char *field);

/* The document's part of an investigation: all but the tabs. Restore it before there are views, and trust nothing in
 * it.
 */
void tl_document_save_state(TlDocument *self, GVariantDict *state);
void tl_document_restore_state(TlDocument *self, GVariant *investigation);

/* The states of the tabs in that investigation whose views have data for the trace. The window opens them. */
const GPtrArray *tl_document_get_restored_tabs(TlDocument *self);

/* What a view is asked to show. A member left zero asks nothing, and a view uses those that mean something to it.
 * All of it is lent for the call. */
typedef struct {
    gboolean has_range; /* it has become the time selection by the time that the view hears of it */
    gint64 start;
    gint64 end;
    guint32 process; /* indexes of the catalog */
    guint32 thread;
    const TlGuid *activity;
    gboolean has_event;
    guint64 position; /* of that event in the trace */
    const char *const *type_names;
    gboolean has_request;
    guint64 request;               /* its index among the trace's requests */
    const struct TlFilter *filter; /* of the events that it comes from; it has their types too */
    gboolean has_row;
    guint64 row;           /* the id of a row of the table that the view shows */
    const char *row_query; /* a query on the rows of that table */
    gboolean by_activity;  /* stacks are to go under their activities */
    const char *frame;     /* the name of a stack frame, whose callers are wanted */
} TlTarget;

/* The target's activity, as TlFilter takes it. An id can be used again, so a range picks the one that had it then. */
char *tl_target_dup_activity_key(const TlTarget *target);

/* Brings the view with this id to the front, opening it if need be. `target` may be NULL. */
void tl_document_show_view(TlDocument *self, const char *id, const TlTarget *target);
