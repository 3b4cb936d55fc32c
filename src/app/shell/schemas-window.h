/* The dialog in which schemas are added and removed, and their problems listed. */
#pragma once

#include "app/schema-list.h"

void tl_schemas_window_show(GtkWindow *parent, TlSchemaList *schemas);

/* By its name alone. */
gboolean tl_path_is_schema(const char *path);
