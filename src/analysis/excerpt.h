/* Parts of a table. */
#pragma once

#include "query/table/table.h"

/* The columns with these keys, which are parted by spaces, and the rows whose ids `keep` takes. It may be NULL. */
TlTable *tl_table_dup_excerpt(const TlTable *table, const char *keys, gboolean (*keep)(guint64 id, gconstpointer data),
                              gconstpointer data);

/* The first row with this id, or -1. */
int tl_table_find_id(const TlTable *table, guint64 id);

/* The cell under a key that the table has. Null for row -1. */
TlCell tl_table_look_up(const TlTable *table, int row, const char *key);

/* The same for a TL_CELL_MS column, as a time. TL_NO_TIME if the cell is null. */
gint64 tl_table_look_up_time(const TlTable *table, int row, const char *key);

/* The cell under a key that the table may lack. Null if it does, or `key` is NULL. */
TlCell tl_table_find_cell(const TlTable *table, guint row, const char *key);
