/* Makes the rows of a TlTableOutput from events, as query/events/export.h describes them. */
#pragma once

#include "query/events/event-columns.h"
#include "query/table/table-output.h"

typedef struct TlEventFormat TlEventFormat;

/* Works out the computed columns that will be written. */
TlEventFormat *tl_event_format_new(TlTrace *trace, TlEventColumns *columns, TlFormat kind, const TlTask *task,
                                   GError **error);
void tl_event_format_free(TlEventFormat *format);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEventFormat, tl_event_format_free)

TlTableOutput *tl_event_format_new_output(const TlEventFormat *format, int fd, const char *name);
TlBlockColumns tl_event_format_get_needs(const TlEventFormat *format);

/* The cells of the reader's event, lent until this worker asks again. `worker` is as in TlWorkFunc. */
const TlCell *tl_event_format_get_cells(TlEventFormat *format, TlEventReader *reader, guint worker);
