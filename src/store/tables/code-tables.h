/* The `modules` and `symbols` tables: records in compressed chunks. Private to store/. */
#pragma once

#include "model/catalog.h"
#include "model/code.h"
#include "store/tables/database.h"

typedef struct TlCodeWriter TlCodeWriter;

TlCodeWriter *tl_code_writer_new(TlDatabase *database);
void tl_code_writer_free(TlCodeWriter *writer);

/* A failure to store is kept for the next flush. */
void tl_code_writer_add_module(TlCodeWriter *writer, const TlModule *module);
void tl_code_writer_add_symbol(TlCodeWriter *writer, const TlSymbol *symbol);
gboolean tl_code_writer_flush(TlCodeWriter *writer, GError **error);

/* Deletes the records of processes that had ended by `time` from the next few chunks, going round and round. */
void tl_code_writer_prune(TlCodeWriter *writer, const TlCatalog *catalog, gint64 time);

/* No record is left of a process that had ended by this time. TL_NO_TIME at first. */
gint64 tl_code_writer_get_pruned_time(const TlCodeWriter *writer);

/* These pass over records of processes that `catalog` lacks, which a live archive may have gained since. They return
 * how many chunks are damaged. */
guint tl_code_read_modules(TlDatabase *database, const TlCatalog *catalog, gint64 origin,
                           void (*func)(const TlModule *, gpointer), gpointer data);
guint tl_code_read_symbols(TlDatabase *database, const TlCatalog *catalog, gint64 origin,
                           void (*func)(const TlSymbol *, gpointer), gpointer data);
