/* Gives each type of a catalog its layout and its name.
 *
 * A type that describes itself has its own layout. For the others the user's layouts go first, unless they are for
 * another version and a layout of the right version is known. Then comes the better of the built-in layout and that of
 * the provider's manifest in the trace (model/layout/layout-choice.h). The layouts that a merge added serve for the
 * events and versions that remain. An event that has a built-in layout always keeps the name of that.
 */
#pragma once

#include "store/trace.h"

typedef struct {
    TlType *types;
    GArray *names; /* TlTypeName */

    TlSchemas *user; /* or NULL */
    TlSchemas *own;
    gsize completed_size; /* of the layouts in `own` that were made from two others */
    TlSchemas *carried[TL_ORIGIN_USER + 1];
    GStringChunk *strings;
    guint32 *types_by_name;
} TlTypeLayouts;

/* `catalog` must outlive the binding. */
void tl_type_layouts_init(TlTypeLayouts *binding, const TlCatalog *catalog, const guint64 *counts, TlSchemas *user);
void tl_type_layouts_clear(TlTypeLayouts *binding);

/* Binds one more type, such as one that the catalog gained after tl_type_layouts_init(). The caller sets `stored`. */
void tl_type_layouts_bind_type(TlTypeLayouts *binding, TlType *type);

/* The order of names. */
int tl_type_layouts_compare_names(const char *a, const char *b);
