/* An order of events by columns, as tl_row_set_sort() takes it. */
#pragma once

#include "query/events/event-columns.h"
#include "query/filter/matcher.h"

typedef struct {
    GPtrArray *columns; /* TlEventColumn, prepared */
    GArray *descending; /* gboolean */
    TlBlockColumns needs;
} TlSortOrder;

/* `matcher` tells which types are selected. */
TlSortOrder *tl_sort_order_new(TlTrace *trace, const TlMatcher *matcher, const char *text, TlInputPlace *place,
                               const TlTask *task, GError **error);
void tl_sort_order_free(TlSortOrder *order);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSortOrder, tl_sort_order_free)

/* Whether it is the order that events are in already. */
gboolean tl_sort_order_is_time(const TlSortOrder *order);

/* The key of the reader's event, for a TlSorter. It ends in the event's position, as an ordinal. */
void tl_sort_order_append_key(const TlSortOrder *order, TlEventReader *reader, GString *key);
