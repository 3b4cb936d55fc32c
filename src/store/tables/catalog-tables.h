/* The catalog as SQL tables, a row for each entry. Private to store/. */
#pragma once

#include "model/catalog.h"
#include "store/tables/database.h"

#define TL_N_CATALOG_TABLES 8

/* A hash of each row as last written, so that a commit writes only what has changed. Starts out zeroed. */
typedef struct {
    GArray *hashes[TL_N_CATALOG_TABLES];
} TlWrittenRows;

/* Marks every process and thread as written. Call it after their labels have moved in memory. */
void tl_written_rows_rehash_labels(TlWrittenRows *written, const TlCatalog *catalog);

void tl_written_rows_clear(TlWrittenRows *written);

const char *tl_catalog_tables_get_name(guint index);

/* Adds the CREATE TABLE statements. */
void tl_catalog_tables_define(GPtrArray *statements);

gboolean tl_catalog_tables_write(TlDatabase *database, const TlCatalog *catalog, TlWrittenRows *written,
                                 GError **error);

/* Checks every index, and makes times count from the earliest source's start, which is stored as `*origin`. */
TlCatalog *tl_catalog_tables_read(TlDatabase *database, gint64 *origin, GError **error);
