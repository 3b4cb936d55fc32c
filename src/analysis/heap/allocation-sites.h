/* Where the objects of a leak were allocated, by the allocation samples between its two snapshots.
 *
 * Samples do not tell which objects survived. So a place is named only if all the other places together allocated less
 * than half of what leaked. A small type has few samples, and then those of the type that has its bytes are used. */
#pragma once

#include "analysis/heap/leaks.h"

/* Both are owned, and may be NULL. */
typedef struct {
    char *method;  /* the innermost of the app's own, other than a constructor: Shop.Cart.Add */
    char *request; /* its method and route: POST /cart */
} TlAllocationSite;

gboolean tl_allocation_site_find(TlAllocationSite *site, TlTrace *trace, guint32 process, TlStretch range,
                                 const TlLeak *leak, const TlTask *task, GError **error);
void tl_allocation_site_clear(TlAllocationSite *site);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlAllocationSite, tl_allocation_site_clear)
