/* Streams rows to a descriptor as an aligned table, CSV or JSON lines.
 *
 * - A table has titles, leaves hidden columns out and spells control characters. Its first thousand rows set the
 *   widths, and no cell is ever cut short.
 * - CSV follows RFC 4180, with the keys as headings. Text that a spreadsheet would run as a formula gets a leading
 *   apostrophe; numbers never do. On a terminal, control characters are spelled.
 * - A JSON line is an object with every column.
 *
 * A reader that has gone is G_IO_ERROR_BROKEN_PIPE. After any failure, only free the output.
 */
#pragma once

#include "base/task.h"
#include "query/table/table.h"

typedef enum {
    TL_FORMAT_TABLE,
    TL_FORMAT_CSV,
    TL_FORMAT_JSONL,
} TlFormat;

/* "table", "csv" or "jsonl". */
gboolean tl_format_parse(const char *name, TlFormat *format);

typedef struct TlTableOutput TlTableOutput;

/* `fd` is lent, and `name` stands for it in errors. The rest is copied. */
TlTableOutput *tl_table_output_new(int fd, const char *name, TlFormat format, const TlTableColumn *columns,
                                   guint n_columns);
void tl_table_output_free(TlTableOutput *output);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlTableOutput, tl_table_output_free)

/* `cells` has one for each column. A cell is written by its own kind, whatever the column's is. */
gboolean tl_table_output_add_row(TlTableOutput *output, const TlCell *cells, GError **error);

/* The same in two steps, for exports on all cores: any thread appends rows to a buffer of its own, and one thread at a
 * time adds the buffers in order. `columns` has `n_rows` cells for each column. `ends`, which may be NULL, gets the
 * buffer's length after each row. */
void tl_table_output_format_rows(const TlTableOutput *output, GString *rows, const TlCell *const *columns, guint n_rows,
                                 gsize *ends);
gboolean tl_table_output_add_formatted(TlTableOutput *output, const GString *rows, GError **error);

/* Writes what is still held back. */
gboolean tl_table_output_finish(TlTableOutput *output, GError **error);

/* All of the above for a whole table. */
gboolean tl_table_write(const TlTable *table, int fd, const char *name, TlFormat format, const TlTask *task,
                        GError **error);

/* The same for the rows with these numbers or, if `rows` is NULL, for the first `n_rows`. */
gboolean tl_table_write_rows(const TlTable *table, const guint32 *rows, guint n_rows, int fd, const char *name,
                             TlFormat format, const TlTask *task, GError **error);

/* Plain bytes, with the same errors. */
gboolean tl_output_write(int fd, const char *name, const char *data, gsize size, GError **error);
