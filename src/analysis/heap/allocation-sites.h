/* Where the objects of a leak were allocated, by the allocation samples between its two snapshots.
 *
 * Samples do not tell which objects survived. So a place is named only if all the other places together allocated less
 * than half of what leaked. A small type has few samples, and then those of the type that has its bytes are used. */
#pragma once

#include "analysis/heap/leaks.h"

/* Whether the objects come from methods that allocated much more than has stayed. */
typedef enum {
    TL_TURNOVER_UNKNOWN, /* there are too few samples */
    TL_TURNOVER_LOW,
    TL_TURNOVER_HIGH,
} TlTurnover;

/* The names are owned, and may be NULL. */
typedef struct {
    char *method;        /* the innermost of the app's own, other than a constructor: Shop.Cart.Add */
    char *request;       /* its method and route: POST /cart */
    gboolean is_of_part; /* those are the place of the type that has the bytes, and the objects may come from another */
    TlTurnover turnover;
} TlAllocationSite;

gboolean tl_allocation_site_find(TlAllocationSite *site, TlTrace *trace, guint32 process, TlStretch range,
                                 const TlLeak *leak, const TlTask *task, GError **error);
void tl_allocation_site_clear(TlAllocationSite *site);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlAllocationSite, tl_allocation_site_clear)
