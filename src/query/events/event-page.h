/* What the window shows of a row set: the text of some rows. Text is valid UTF-8. */
#pragma once

#include "query/events/event-columns.h"
#include "query/rows/row-set.h"

typedef struct {
    guint64 position;
    gint64 time;
    guint32 type;
    guint32 thread;
    gboolean damaged; /* its block cannot be read: the cells are empty, and only `position` holds */
} TlEventPageRow;

typedef struct {
    guint64 first;
    guint n_rows;
    guint n_columns;
    TlEventPageRow *rows;
    const char **cells; /* row by row; never NULL. They are whole, and may hold control characters */
    GStringChunk *strings;
} TlEventPage;

/* Up to `count` rows from `first` on. */
TlEventPage *tl_event_page_read(TlRowSet *rows, TlEventColumns *columns, guint64 first, guint count, const TlTask *task,
                                GError **error);
void tl_event_page_free(TlEventPage *page);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEventPage, tl_event_page_free)

/* `row` counts from the page's first. */
static inline const char *tl_event_page_get_cell(const TlEventPage *page, guint row, guint column)
{
    return page->cells[(gsize)row * page->n_columns + column];
}

/* The query for Only This Value, or Exclude This Value, on a cell: add it with tl_filter_add_query(). `name` is a
 * column's. */
char *tl_event_dup_value_query(TlTrace *trace, guint64 position, const char *name, gboolean exclude, const TlTask *task,
                               GError **error);
