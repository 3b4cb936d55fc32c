/* Where the engine gets rows from: the events of a trace, or any other table.
 *
 * A source numbers its rows from 0 and divides them into parts, which workers read side by side. Values are read a
 * column at a time, into a vector, for a batch of rows of one part. So a query pays only for the columns that it uses,
 * and only for the rows that have passed its filter so far.
 *
 * An analysis seldom implements this. engine/table-source.h and events/event-table.h make sources for it.
 */
#pragma once

#include "query/filter/query-syntax.h"
#include "query/table/table.h"
#include "store/trace.h"

#define TL_PART_ROWS TL_BLOCK_EVENTS /* the most rows in a part */
#define TL_BATCH_ROWS 512

/* Before a name, this means a payload field and not the table's own column of that name. */
#define TL_FIELD_PREFIX "fields."

/* Some rows of one part, in ascending order. */
typedef struct {
    gpointer cursor; /* the worker's own state, from the source's new_cursor() */
    guint part;
    guint64 first; /* the number of the part's first row */
    const guint16 *rows;
    guint count;
    const TlTask *task;
} TlBatch;

/* Up to TL_BATCH_ROWS of the rows, from the one at index `first` on. */
static inline TlBatch tl_batch_slice(const TlBatch *batch, guint first)
{
    TlBatch slice = *batch;
    slice.rows += first;
    slice.count = MIN(batch->count - first, TL_BATCH_ROWS);
    return slice;
}

/* The values of one column for a batch. Equal texts often share an address, so that they are compared, hashed or
 * formatted once. All of it lasts until the vector is filled again. */
typedef struct {
    TlCell cells[TL_BATCH_ROWS];
    GStringChunk *texts;
    GPtrArray *blocks;
    gboolean wants_forms; /* whether arrays and structs need their TlCellForms, as filters and groups do */
} TlVector;

TlVector *tl_vectors_new(guint count, gboolean wants_forms);
void tl_vectors_free(TlVector *vectors, guint count);
void tl_vector_empty(TlVector *vector);

/* Copies that last as long as the vector's cells. Of a cell's forms, only those for writing it are kept. */
const char *tl_vector_keep_text(TlVector *vector, const char *text);
gpointer tl_vector_keep_bytes(TlVector *vector, gconstpointer data, gsize size);
TlCell tl_vector_keep_cell(TlVector *vector, TlCell cell);

/* A column of a source. Sources embed it in a larger struct. Once it is prepared, any thread may use it. */
typedef struct TlColumn TlColumn;

typedef struct {
    gboolean (*fill)(const TlColumn *column, const TlBatch *batch, TlVector *vector, GError **error);
    void (*free)(TlColumn *column);

    /* These may be NULL. The second is for columns whose kind differs from row to row: whether some values can be
     * ordered against `word`, which is no number. */
    gboolean (*prepare)(TlColumn *column, const TlTask *task, GError **error);
    gboolean (*orders_word)(const TlColumn *column, const char *word);
} TlColumnClass;

struct TlColumn {
    const TlColumnClass *class;
    TlTableColumn declared;
    const char *name;          /* finds it again in a query */
    gboolean is_row_order;     /* the source's rows are in ascending order of it */
    gboolean has_some_numbers; /* although its declared kind is not numeric */
    gboolean is_absent;        /* none of the selected event types has it */
    double factor;             /* unless 0, its numbers are multiplied by this */
};

/* `batch` has at most TL_BATCH_ROWS rows. */
gboolean tl_column_fill(const TlColumn *column, const TlBatch *batch, TlVector *vector, GError **error);
gboolean tl_column_prepare(TlColumn *column, const TlTask *task, GError **error);
void tl_column_free(TlColumn *column);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlColumn, tl_column_free)

/* An array that owns its columns. */
GPtrArray *tl_columns_new(void);

/* Sources embed this in a larger struct. A source never changes, and any thread may use it. */
typedef struct TlRowSource TlRowSource;

typedef struct {
    TlColumn *(*new_column)(TlRowSource *source, guint index); /* of the declared ones */
    gpointer (*new_cursor)(TlRowSource *source);
    GDestroyNotify free_cursor;
    void (*clear)(TlRowSource *source);

    /* The rest may be NULL. This resolves a name that is no declared key. `term` is given for a name in a query. */
    TlColumn *(*find_column)(TlRowSource *source, const TlInput *input, const TlQueryWord *name,
                             const TlQueryNode *term, GError **error);

    /* What a row stands for; by default its number. */
    guint64 (*get_id)(const TlRowSource *source, guint64 row);

    /* Gets the cursor ready to fill these columns for a part. FALSE if the part is damaged. */
    gboolean (*load_part)(TlRowSource *source, gpointer cursor, guint part, TlColumn *const *columns, guint n_columns);

    /* For a source that has only some of each part's rows. count_part() says how many if it can without reading.
     * list_part() lists them, and check() fails if the lists so far cannot be trusted. */
    gboolean (*count_part)(const TlRowSource *source, guint part, guint *count);
    guint (*list_part)(const TlRowSource *source, gpointer cursor, guint part, guint16 *rows);
    gboolean (*check)(const TlRowSource *source, GError **error);
} TlRowSourceClass;

struct TlRowSource {
    const TlRowSourceClass *class;
    TlTrace *trace;          /* a reference */
    TlTable *declared;       /* has the declared columns */
    guint n_default_columns; /* the others are shown only when they are named */
    guint n_parts;
    guint64 *part_starts; /* the number of each part's first row, and then the number after the last row */
};

/* `size` is that of the larger struct, which is zeroed. The caller fills in `part_starts`. */
gpointer tl_row_source_new(const TlRowSourceClass *class, gsize size, TlTrace *trace, const TlTableColumn *columns,
                           guint n_columns, guint n_parts);
TlRowSource *tl_row_source_ref(TlRowSource *source);
void tl_row_source_unref(TlRowSource *source);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlRowSource, tl_row_source_unref)

static inline gboolean tl_row_source_load_part(TlRowSource *source, gpointer cursor, guint part,
                                               TlColumn *const *columns, guint n_columns)
{
    return source->class->load_part == NULL || source->class->load_part(source, cursor, part, columns, n_columns);
}

guint tl_row_source_find_part(const TlRowSource *source, guint64 row);
guint64 tl_row_source_get_id(const TlRowSource *source, guint64 row);

/* The column for a name that was typed in `input`: a key in any case, or what the source makes of it. */
TlColumn *tl_row_source_find_column(TlRowSource *source, const TlInput *input, const TlQueryWord *name,
                                    const TlQueryNode *term, GError **error);

/* The columns that `input` names, split by spaces or commas; its text may be NULL. Where `descending` is given it gets
 * a gboolean for each, which is set by -NAME, NAME:desc or NAME desc. */
GPtrArray *tl_row_source_parse_columns(TlRowSource *source, const TlInput *input, GArray *descending, GError **error);

/* The steps of that: to the next name, or FALSE at the end of the text; and over one name. */
gboolean tl_columns_skip_separators(const TlInput *input, gsize *at);
TlColumn *tl_row_source_read_column(TlRowSource *source, const TlInput *input, gsize *at, GError **error);

/* The index of the column with this key, in any case; or -1. */
int tl_row_source_find_key(const TlTableColumn *columns, guint n_columns, const char *name);
