/* A record is its key, the row's position, and each value as a byte for its kind and then a number or terminated text.
 * In the index it is preceded by the size of its key. */
#include "query/sql/index.h"

#include "base/long-array.h"
#include "base/search.h"
#include "base/sort/sorter.h"
#include "query/table/cell-key.h"

#include <math.h>

#define LOOKUPS_BETWEEN_SHEDDING (1 << 20)

struct TlSqlIndex {
    guint n_columns;
    guint n_equal;
    gboolean has_range; /* there is such a column, and it holds no text */
    TlLongArray words;  /* guint64: the records, each padded to whole words */
    TlLongArray starts; /* guint64: the first word of each record */
    GString *key;
    GString *last_key; /* the highest that the lookup takes */
    gsize next;
    guint64 n_lookups;
    TlCell *values; /* of the current row */
};

/* Depending on the types of the two columns, SQLite may hold '12' equal to 12. So both get the same key. */
static gboolean read_number(const TlCell *value, long double *number)
{
    if (value->kind != TL_CELL_TEXT)
        return tl_cell_get_number(value, number) && !isnan(*number);
    const char *text = value->text;
    if (*text == '\0' || text[strspn(text, "0123456789+-.eE \t\n\v\f\r")] != '\0')
        return FALSE;
    gboolean is_integer = strpbrk(text, ".eE") == NULL;
    *number = is_integer ? strtold(text, NULL) : g_ascii_strtod(text, NULL);
    return TRUE;
}

static void append_key(GString *out, const TlCell *value)
{
    long double number;
    if (read_number(value, &number))
        tl_number_append_key(g_string_append_c(out, 'n'), number + 0.0L);
    else if (value->kind == TL_CELL_TEXT)
        g_string_append_len(g_string_append_c(out, 't'), value->text, (gssize)strlen(value->text) + 1);
    else
        g_string_append_c(out, 'z');
}

/* The size of the key comes last, where it does not affect the order. */
static gboolean encode_row(TlSqlIndex *index, TlSqlReader *reader, const TlSqlIndexKey *key, guint64 position,
                           GString *record, GError **error)
{
    TlCell value;
    for (guint i = 0; i < key->n_equal + (key->range >= 0); i++) {
        if (!tl_sql_reader_get(reader, i < key->n_equal ? key->equal[i] : (guint)key->range, &value, error))
            return FALSE;
        index->has_range &= i < key->n_equal || value.kind != TL_CELL_TEXT;
        append_key(record, &value);
    }
    guint64 key_size = record->len;
    tl_ordinal_append(record, position);
    for (guint column = 0; column < key->n_columns; column++) {
        if (!tl_sql_reader_get(reader, column, &value, error))
            return FALSE;
        g_string_append_c(record, (char)value.kind);
        if (value.kind == TL_CELL_TEXT)
            g_string_append_len(record, value.text, (gssize)strlen(value.text) + 1);
        else
            g_string_append_len(record, (const char *)&value.integer, sizeof value.integer);
    }
    g_string_append_len(record, (const char *)&key_size, sizeof key_size);
    return TRUE;
}

static gboolean store_record(const guint8 *record, gsize size, gpointer data, GError **error)
{
    TlSqlIndex *index = data;
    size -= sizeof(guint64);
    tl_long_array_append(&index->starts, &(guint64){tl_long_array_append(&index->words, record + size)});
    /* The last word may take in some of the key's size, which follows. */
    for (gsize at = 0; at < size; at += sizeof(guint64))
        tl_long_array_append(&index->words, record + at);
    return TRUE;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSqlIndex, tl_sql_index_free)

TlSqlIndex *tl_sql_index_new(TlSqlReader *reader, const TlSqlIndexKey *key, const TlTask *task, GError **error)
{
    g_autoptr(TlSqlIndex) index = g_new(TlSqlIndex, 1);
    *index = (TlSqlIndex){
        .n_columns = key->n_columns,
        .n_equal = key->n_equal,
        .has_range = key->range >= 0,
        .words = {sizeof(guint64)},
        .starts = {sizeof(guint64)},
        .key = g_string_new(NULL),
        .last_key = g_string_new(NULL),
        .values = g_new0(TlCell, key->n_columns + 1),
    };
    g_autoptr(TlSorter) sorter = tl_sorter_new(TL_NO_LIMIT, task);
    g_autoptr(GString) record = g_string_new(NULL);
    for (guint64 position; tl_sql_reader_next(reader, &position, error);) {
        if (position == TL_NO_ROW)
            return tl_sorter_drain(sorter, store_record, index, error) ? g_steal_pointer(&index) : NULL;
        if (!encode_row(index, reader, key, position, g_string_truncate(record, 0), error) ||
            !tl_sorter_add(sorter, 0, record, error))
            break;
    }
    return NULL;
}

void tl_sql_index_free(TlSqlIndex *index)
{
    tl_long_array_clear(&index->words);
    tl_long_array_clear(&index->starts);
    g_string_free(index->key, TRUE);
    g_string_free(index->last_key, TRUE);
    g_free(index->values);
    g_free(index);
}

static const guint64 *get_record(const TlSqlIndex *index, gsize number)
{
    return &tl_long_array_index(&index->words, guint64, tl_long_array_index(&index->starts, guint64, number));
}

/* Zero if the record's key begins with `prefix`. */
static int compare_key(const guint64 *record, const GString *prefix)
{
    return memcmp(record + 1, prefix->str, MIN(record[0], prefix->len));
}

void tl_sql_index_find(TlSqlIndex *index, const TlCell *equal, const TlCell *low, const TlCell *high)
{
    GString *key = g_string_truncate(index->key, 0);
    gboolean has_null = FALSE;
    for (guint i = 0; i < index->n_equal; i++) {
        has_null |= equal[i].kind == TL_CELL_NULL;
        append_key(key, &equal[i]);
    }
    g_string_append_len(g_string_truncate(index->last_key, 0), key->str, (gssize)key->len);
    if (index->has_range && tl_cell_kind_is_numeric(low->kind))
        append_key(key, low);
    if (index->has_range && tl_cell_kind_is_numeric(high->kind))
        append_key(index->last_key, high);
    index->next = has_null ? index->starts.len
                           : TL_PARTITION_POINT(index->starts.len, i, compare_key(get_record(index, i), key) < 0);
    if (++index->n_lookups % LOOKUPS_BETWEEN_SHEDDING == 0) {
        tl_long_array_shed(&index->words);
        tl_long_array_shed(&index->starts);
    }
}

guint64 tl_sql_index_next(TlSqlIndex *index)
{
    if (index->next == index->starts.len || compare_key(get_record(index, index->next), index->last_key) > 0)
        return TL_NO_ROW;
    const guint64 *record = get_record(index, index->next++);
    const guint8 *position = (const guint8 *)(record + 1) + record[0], *at = position + TL_ORDINAL_SIZE;
    for (guint column = 0; column < index->n_columns; column++) {
        TlCell *value = &index->values[column];
        value->kind = *at++;
        if (value->kind == TL_CELL_TEXT)
            value->text = (const char *)at;
        else
            memcpy(&value->integer, at, sizeof value->integer);
        at += value->kind == TL_CELL_TEXT ? strlen(value->text) + 1 : sizeof value->integer;
    }
    return tl_ordinal_read(position);
}

TlCell tl_sql_index_get(const TlSqlIndex *index, guint column)
{
    return index->values[column];
}
