/* Reads and expands compressed ETL buffers on a second thread, ahead of the one that parses them. */
#pragma once

#include "import/etl/buffers.h"

typedef struct TlEtlExpander TlEtlExpander;

/* Between start and finish or cancel, it and its `data` belong to the expander. */
typedef struct {
    const TlEtlBuffer *buffer;
    int fd;
    guint8 *data; /* has room for the buffer's records */

    gsize size;       /* how much of them could be expanded */
    int error_number; /* if the buffer could not be read */
    gboolean done;
} TlEtlExpansion;

TlEtlExpander *tl_etl_expander_new(void);

/* Each expansion has been finished or cancelled. */
void tl_etl_expander_free(TlEtlExpander *expander);

void tl_etl_expander_start(TlEtlExpander *expander, TlEtlExpansion *expansion);

/* Does the work itself if the other thread has not got to it, and helps with the next ones rather than wait. */
void tl_etl_expander_finish(TlEtlExpander *expander, TlEtlExpansion *expansion);
void tl_etl_expander_cancel(TlEtlExpander *expander, TlEtlExpansion *expansion);
