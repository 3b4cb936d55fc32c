/* Finds where a process called exec. The catalog then has two entries with one pid, the second starting when the first
 * ends, while the thread that made the call runs on and the kernel's counters count on. */
#pragma once

#include "model/catalog.h"

typedef struct {
    gint64 time;
    guint32 old_process;
    guint32 new_process;
} TlExec;

/* TlExec, in time order. */
GArray *tl_execs_find(const TlCatalog *catalog);
