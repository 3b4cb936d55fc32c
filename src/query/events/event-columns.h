/* The columns of an Events table, from the text of the Columns box.
 *
 * The text is names, split by spaces or commas and quoted if they hold one. Event Name, TimeStamp, Time MSec and
 * Process Name come first unless they are named, and then stand where they are named. -NAME hides a column. * stands
 * for every field not named. With no field named, the selected types' fields become columns if they fit, and Rest
 * holds the others. A [query] anywhere in the text is a filter.
 */
#pragma once

#include "query/events/event-column.h"
#include "query/filter/filter.h"

/* Read-only, and shared between threads. */
typedef struct {
    guint n_columns;
    TlEventColumn **columns;
    GPtrArray *all;     /* owns them */
    gboolean automatic; /* the text named no field */
    TlBlockColumns needs;
} TlEventColumns;

/* `filter` tells which types are selected; it, `text` and `style` may be NULL. Reads no events. */
TlEventColumns *tl_event_columns_new(TlTrace *trace, const TlFilter *filter, const char *text, const TlTimeStyle *style,
                                     TlInputPlace *place, GError **error);

/* The same for the window, where the first columns must tell the most. Automatic columns put names and messages first
 * and addresses last. TimeStamp is shown only if it is named, or with `offers_timestamp`. */
TlEventColumns *tl_event_columns_new_for_window(TlTrace *trace, const TlFilter *filter, const char *text,
                                                const TlTimeStyle *style, gboolean offers_timestamp,
                                                TlInputPlace *place, GError **error);
void tl_event_columns_unref(TlEventColumns *columns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEventColumns, tl_event_columns_unref)

/* Works out the computed ones. Call it in the task that makes the rows, so that the first page is quick. */
gboolean tl_event_columns_prepare(TlEventColumns *columns, const TlTask *task, GError **error);

/* The index of the column with this name, or -1. */
int tl_event_columns_find(const TlEventColumns *columns, const char *name);

/* The [query] of the box without its brackets, or NULL: add it to the filter with tl_filter_add_query(). Its faults
 * are found by tl_event_columns_new(). */
char *tl_event_columns_dup_query(const char *text);

/* Text that gives exactly the columns `names` in that order, after moving, hiding or picking some. It keeps the
 * [query] of `old_text`, which may be NULL. */
char *tl_event_columns_dup_text(const char *const *names, const char *old_text, gboolean offers_timestamp);

/* The names that the Cols picker offers: the selected types' fields, nested ones too, then the computed and built-in
 * columns. */
GStrv tl_event_columns_list(TlTrace *trace, const TlFilter *filter);
