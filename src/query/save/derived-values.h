/* DURATION_MSEC and the other automatic columns come from other events. So that a saved selection shows what its view
 * did, it keeps their values, and those go before any that could be worked out from what is left. */
#pragma once

#include "query/rows/row-set.h"
#include "query/table/cell.h"
#include "store/copy.h"
#include "store/write/writer.h"

/* The writer holds just the events of `selection`, which are the rows and their context. */
gboolean tl_derived_values_write(TlRowSet *rows, const TlSelection *selection, TlWriter *writer, const TlTask *task,
                                 GError **error);

/* FALSE if the trace keeps no value of that column for the reader's event. Text is lent until the reader moves. */
gboolean tl_derived_values_find(TlEventReader *reader, const char *column, TlCell *cell);
