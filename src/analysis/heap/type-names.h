/* The names of types in heap snapshots. A name in square brackets is a label: it stands for roots, not for a type. */
#pragma once

#include <glib.h>

/* One spelling for all sources: List<Order> for the runtime's List`1[Order], and Byte[] for a .gcdump's
 * Byte[] (Bytes > 1K,NoPtrs,ElemSize=1). */
char *tl_heap_type_dup_name(const char *recorded);

/* Without namespaces and enclosing classes: List<Order> for System.Collections.Generic.List<Shop.Order>. */
char *tl_heap_type_dup_short_name(const char *name);

gboolean tl_heap_type_is_label(const char *name);

/* The field that a label such as [static var Shop.Cart.Entries] stands for, or NULL for any other name. */
char *tl_heap_label_dup_static_field(const char *name);
gboolean tl_heap_label_is_static(const char *name);

/* Whether a label stands for GC handles of any kind. */
gboolean tl_heap_label_is_handle(const char *name);

#define TL_HEAP_LOCALS "[local vars]"
#define TL_HEAP_FINALIZER_QUEUE "[finalizer Handles]"
#define TL_HEAP_UNREACHABLE "[not reachable from roots]"
#define TL_HEAP_OBJECT_ARRAY "System.Object[]"
