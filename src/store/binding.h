/* Gives each type of a catalog its layout and its name. Private to store/. */
#pragma once

#include "store/trace.h"

typedef struct {
    TlType *types;
    GArray *names; /* TlTypeName */

    TlSchemas *user; /* or NULL */
    TlSchemas *own;
    TlSchemas *carried[TL_ORIGIN_MERGE + 1];
    GStringChunk *strings;
    guint32 *types_by_name;
} TlBinding;

/* `catalog` must outlive the binding. */
void tl_binding_init(TlBinding *binding, const TlCatalog *catalog, const guint64 *counts, TlSchemas *user);
void tl_binding_clear(TlBinding *binding);

/* The order of names. */
int tl_binding_compare_names(const char *a, const char *b);
