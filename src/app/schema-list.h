/* The manifests and TMF files that the user has added. They are remembered, and apply to every trace.
 * It emits "changed" when a load starts and ends, and "schemas-changed" when traces must be decoded again. */
#pragma once

#include "model/schemas.h"

#include <gtk/gtk.h>

#define TL_TYPE_SCHEMA_LIST (tl_schema_list_get_type())
G_DECLARE_FINAL_TYPE(TlSchemaList, tl_schema_list, TL, SCHEMA_LIST, GObject)

/* Starts to load what was remembered. */
TlSchemaList *tl_schema_list_new(void);

/* Both load everything again, so adding a file twice picks up its changes. */
void tl_schema_list_add(TlSchemaList *self, const char *const *paths);
void tl_schema_list_remove(TlSchemaList *self, const char *path);

const char *const *tl_schema_list_get_paths(TlSchemaList *self);
gboolean tl_schema_list_is_loading(TlSchemaList *self);
TlSchemas *tl_schema_list_get_schemas(TlSchemaList *self);        /* NULL while there are none */
const GPtrArray *tl_schema_list_get_problems(TlSchemaList *self); /* sentences */
