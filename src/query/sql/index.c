/* A record holds rows of one part that have the same values in the key columns. It has more than one only for groups.
 *
 *     its sort key, the position of its first row, the values of the key columns,
 *     for each row: its RowHeader and the values of the other columns,
 *     its Sizes
 *
 * A value is a byte for its kind, and then a number or terminated text. In the index, the Sizes are moved to the front.
 */
#include "query/sql/index.h"

#include "base/hash.h"
#include "base/long-array.h"
#include "base/search.h"
#include "base/sort/sorter.h"
#include "query/table/cell-key.h"

#define LOOKUPS_BETWEEN_SHEDDING (1 << 20)
#define WORDS_BETWEEN_SHEDDING (1 << 20)

typedef struct {
    guint32 key_size;
    guint32 n_rows;
} Sizes;

typedef struct {
    guint16 distance; /* from the position of the record's first row */
    guint16 weight;
} RowHeader;

struct TlSqlIndex {
    TlSqlIndexPlan plan; /* with its own copy of the keys */
    guint *others;       /* the columns that are no keys */
    guint n_others;
    gint range_has_text; /* atomic. Then the range is of no use */
    TlLongArray words;   /* guint64: the records, each padded to whole words */
    TlLongArray starts;  /* guint64: the first word of each record */

    GString *key;
    GString *last_key; /* the highest that the lookup takes */
    guint64 n_lookups;
    gsize next;      /* record */
    gsize shed_word; /* where reading was when memory was last given back */

    /* The current record. */
    guint64 first_position;
    guint n_rows_left;
    RowHeader row;
    const char *next_row;
    TlCell *values;
};

/* The rows of a record that is being made. Offsets are into the worker's bytes. */
typedef struct {
    guint64 first_position;
    gsize key_values;
    gsize key_values_size;
    guint32 n_rows;
    guint32 first_row;
    guint32 last_row;
} Group;

typedef struct {
    gsize offset;
    guint32 size;
    guint32 next; /* of its group */
} Row;

typedef struct {
    TlSqlReader *reader;
    GString *bytes;
    GString *record;
    TlIdMap group_numbers; /* from the hash of the key values to 1 + an index */
    guint n_groups;
    guint n_rows;
    Group groups[TL_PART_ROWS];
    Row rows[TL_PART_ROWS];
} Worker;

typedef struct {
    TlSqlIndex *index;
    const TlSqlReader *reader;
    TlSorter *sorter;
    Worker *workers[TL_MAX_WORKERS];
} Building;

/* Returns the new bytes. */
static inline char *extend(GString *bytes, gsize size)
{
    if (bytes->len + size < bytes->allocated_len)
        bytes->len += size;
    else
        g_string_set_size(bytes, bytes->len + size);
    return bytes->str + bytes->len - size;
}

static inline void append_value(GString *out, const TlCell *value)
{
    *extend(out, 1) = (char)value->kind;
    if (value->kind == TL_CELL_TEXT) {
        gsize size = strlen(value->text) + 1;
        memcpy(extend(out, size), value->text, size);
    } else if (value->kind != TL_CELL_NULL) {
        memcpy(extend(out, sizeof value->integer), &value->integer, sizeof value->integer);
    }
}

static inline const char *read_value(const char *at, TlCell *value)
{
    value->kind = (guchar)*at++;
    if (value->kind == TL_CELL_TEXT)
        return (value->text = at) + strlen(at) + 1;
    if (value->kind == TL_CELL_NULL)
        return at;
    memcpy(&value->integer, at, sizeof value->integer);
    return at + sizeof value->integer;
}

/* Depending on the types of the two columns, SQLite may hold '12' equal to 12. So both get the same key. */
static void append_lookup_key(GString *out, const TlCell *value)
{
    if (value->kind != TL_CELL_TEXT || !tl_sql_text_is_numeric(value->text))
        tl_cell_append_key(out, value, FALSE, FALSE);
    else if (strpbrk(value->text, ".eE") == NULL)
        tl_number_append_key(out, strtold(value->text, NULL));
    else
        tl_number_append_key(out, g_ascii_strtod(value->text, NULL));
}

/* SQLite puts null before all other values, where the engine puts it last. */
static void append_sort_key(TlSqlIndex *index, const char *key_values, GString *out)
{
    const TlSqlIndexPlan *plan = &index->plan;
    TlCell value = {0};
    for (guint i = 0; i < plan->n_keys; i++) {
        key_values = read_value(key_values, &value);
        if (plan->use == TL_SQL_INDEX_LOOKUP)
            append_lookup_key(out, &value);
        else if (value.kind == TL_CELL_NULL && !plan->keys[i].descending)
            g_string_append_c(out, '\0');
        else
            tl_cell_append_key(out, &value, plan->keys[i].descending, FALSE);
    }
    if (plan->has_range && value.kind == TL_CELL_TEXT)
        g_atomic_int_set(&index->range_has_text, TRUE);
}

/* Gives the worker's groups to the sorter. */
static gboolean write_records(Building *building, guint number, GError **error)
{
    Worker *worker = building->workers[number];
    const char *bytes = worker->bytes->str;
    for (const Group *group = worker->groups; group != worker->groups + worker->n_groups; group++) {
        GString *record = g_string_truncate(worker->record, 0);
        append_sort_key(building->index, bytes + group->key_values, record);
        Sizes sizes = {record->len, group->n_rows};
        tl_ordinal_append(record, group->first_position);
        g_string_append_len(record, bytes + group->key_values, (gssize)group->key_values_size);
        gsize at = record->len, size = 0;
        for (guint i = 0, row = group->first_row; i < group->n_rows; i++, row = worker->rows[row].next)
            size += worker->rows[row].size;
        g_string_set_size(record, at + size);
        for (guint i = 0, row = group->first_row; i < group->n_rows; i++, row = worker->rows[row].next) {
            memcpy(record->str + at, bytes + worker->rows[row].offset, worker->rows[row].size);
            at += worker->rows[row].size;
        }
        g_string_append_len(record, (const char *)&sizes, sizeof sizes);
        if (!tl_sorter_add(building->sorter, number, record, error))
            return FALSE;
    }
    worker->n_groups = worker->n_rows = 0;
    g_string_truncate(worker->bytes, 0);
    tl_id_map_empty(&worker->group_numbers);
    return TRUE;
}

/* The group for the key values at the end of the worker's bytes, from `start` on. Those of a known group are removed.
 */
static Group *find_group(Worker *worker, gsize start, guint64 position, gboolean merges)
{
    const char *values = worker->bytes->str + start;
    gsize size = worker->bytes->len - start;
    guint64 hash = merges ? tl_hash_bytes(values, size) : 0;
    guint32 number = merges ? tl_id_map_get(&worker->group_numbers, hash) : 0;
    Group *group = number != 0 ? &worker->groups[number - 1] : NULL;
    if (group != NULL && group->key_values_size == size &&
        memcmp(worker->bytes->str + group->key_values, values, size) == 0) {
        worker->bytes->len = start;
        return group;
    }
    group = &worker->groups[worker->n_groups++];
    *group = (Group){position, start, size, .first_row = worker->n_rows, .last_row = worker->n_rows};
    if (merges)
        tl_id_map_set(&worker->group_numbers, hash, worker->n_groups);
    return group;
}

static gboolean add_row(Building *building, guint number, guint64 position, GError **error)
{
    const TlSqlIndex *index = building->index;
    const TlSqlIndexPlan *plan = &index->plan;
    Worker *worker = building->workers[number];
    GString *bytes = worker->bytes;
    gsize start = bytes->len;
    TlCell value;
    for (guint i = 0; i < plan->n_keys; i++) {
        if (!tl_sql_reader_get(worker->reader, plan->keys[i].column, &value, error))
            return FALSE;
        guint16 unused;
        gboolean is_beyond_limit =
            i == 0 && plan->limit != TL_NO_LIMIT && (value.kind != TL_CELL_NULL || plan->keys[0].descending) &&
            tl_cells_list_within_cutoff(&value, 1, plan->keys[0].descending,
                                        tl_sorter_get_cutoff(building->sorter, number), &unused) == 0;
        /* No lookup finds a null. */
        if (is_beyond_limit || (plan->use == TL_SQL_INDEX_LOOKUP && value.kind == TL_CELL_NULL)) {
            bytes->len = start;
            return TRUE;
        }
        append_value(bytes, &value);
    }
    Group *group = find_group(worker, start, position, plan->use == TL_SQL_INDEX_GROUPS);
    start = bytes->len;
    RowHeader header = {(guint16)(position - group->first_position), (guint16)tl_sql_reader_get_weight(worker->reader)};
    memcpy(extend(bytes, sizeof header), &header, sizeof header);
    for (guint i = 0; i < index->n_others; i++) {
        if (!tl_sql_reader_get(worker->reader, index->others[i], &value, error))
            return FALSE;
        append_value(bytes, &value);
    }
    worker->rows[worker->n_rows] = (Row){start, (guint32)(bytes->len - start)};
    worker->rows[group->last_row].next = worker->n_rows;
    group->last_row = worker->n_rows++;
    group->n_rows++;
    return TRUE;
}

static gboolean add_part(guint part, guint number, gpointer data, GError **error)
{
    Building *building = data;
    Worker *worker = building->workers[number];
    if (worker == NULL) {
        worker = building->workers[number] = g_new0(Worker, 1);
        worker->reader = tl_sql_reader_dup(building->reader);
        worker->bytes = g_string_new(NULL);
        worker->record = g_string_new(NULL);
    }
    /* Rows that are not merged are written early, which gives a limit its cutoff sooner. */
    gsize most_bytes = building->index->plan.use == TL_SQL_INDEX_GROUPS ? 1 << 20 : 1 << 14;
    tl_sql_reader_restart_part(worker->reader, part);
    for (guint64 position; tl_sql_reader_next(worker->reader, &position, error);) {
        if (position == TL_NO_ROW)
            return write_records(building, number, error);
        if (!add_row(building, number, position, error) ||
            (worker->bytes->len > most_bytes && !write_records(building, number, error)))
            break;
    }
    return FALSE;
}

static void free_worker(Worker *worker)
{
    tl_sql_reader_free(worker->reader);
    g_string_free(worker->bytes, TRUE);
    g_string_free(worker->record, TRUE);
    tl_id_map_clear(&worker->group_numbers);
    g_free(worker);
}

static gboolean store_record(const guint8 *record, gsize size, gpointer data, GError **error)
{
    TlSqlIndex *index = data;
    size -= sizeof(Sizes);
    tl_long_array_append(&index->starts, &(guint64){tl_long_array_append(&index->words, record + size)});
    /* The last word may take in some of the Sizes, which follow. */
    for (gsize at = 0; at < size; at += sizeof(guint64))
        tl_long_array_append(&index->words, record + at);
    return TRUE;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSqlIndex, tl_sql_index_free)

TlSqlIndex *tl_sql_index_new(const TlSqlReader *reader, const TlSqlIndexPlan *plan, const TlTask *task, GError **error)
{
    g_autoptr(TlSqlIndex) index = g_new(TlSqlIndex, 1);
    *index = (TlSqlIndex){
        .plan = *plan,
        .others = g_new(guint, plan->n_columns + 1),
        .words = {sizeof(guint64)},
        .starts = {sizeof(guint64)},
        .key = g_string_new(NULL),
        .last_key = g_string_new(NULL),
        .values = g_new0(TlCell, plan->n_columns + 1),
    };
    index->plan.keys = g_memdup2(plan->keys, plan->n_keys * sizeof *plan->keys);
    for (guint column = 0; column < plan->n_columns; column++) {
        gboolean is_key = FALSE;
        for (guint i = 0; i < plan->n_keys; i++)
            is_key |= plan->keys[i].column == column;
        if (!is_key)
            index->others[index->n_others++] = column;
    }
    g_autoptr(TlSorter) sorter = tl_sorter_new(plan->limit, task);
    Building building = {index, reader, sorter};
    gboolean ok = tl_task_parallel(task, tl_sql_reader_get_n_parts(reader), add_part, &building, error);
    for (guint i = 0; i < TL_MAX_WORKERS; i++)
        g_clear_pointer(&building.workers[i], free_worker);
    return ok && tl_sorter_drain(sorter, store_record, index, error) ? g_steal_pointer(&index) : NULL;
}

void tl_sql_index_free(TlSqlIndex *index)
{
    tl_long_array_clear(&index->words);
    tl_long_array_clear(&index->starts);
    g_string_free(index->key, TRUE);
    g_string_free(index->last_key, TRUE);
    g_free((gpointer)index->plan.keys);
    g_free(index->others);
    g_free(index->values);
    g_free(index);
}

static const Sizes *get_record(const TlSqlIndex *index, gsize number)
{
    return &tl_long_array_index(&index->words, Sizes, tl_long_array_index(&index->starts, guint64, number));
}

/* Zero if the record's key begins with `prefix`. */
static int compare_key(const TlSqlIndex *index, gsize number, const GString *prefix)
{
    const Sizes *record = get_record(index, number);
    return memcmp(record + 1, prefix->str, MIN(record->key_size, prefix->len));
}

static void shed(TlSqlIndex *index)
{
    tl_long_array_shed(&index->words);
    tl_long_array_shed(&index->starts);
}

void tl_sql_index_find(TlSqlIndex *index, const TlCell *equal, const TlCell *low, const TlCell *high)
{
    const TlSqlIndexPlan *plan = &index->plan;
    GString *key = g_string_truncate(index->key, 0);
    for (guint i = 0; plan->use == TL_SQL_INDEX_LOOKUP && i < plan->n_keys - plan->has_range; i++)
        append_lookup_key(key, &equal[i]);
    g_string_append_len(g_string_truncate(index->last_key, 0), key->str, (gssize)key->len);
    gboolean has_range = plan->has_range && !index->range_has_text;
    if (has_range && tl_cell_kind_is_numeric(low->kind))
        append_lookup_key(key, low);
    if (has_range && tl_cell_kind_is_numeric(high->kind))
        append_lookup_key(index->last_key, high);

    /* Ids and times often rise from one lookup to the next, and then the record where the last one ended is the one. */
    gsize next = index->next, count = index->starts.len;
    if (next == 0 || next == count || compare_key(index, next - 1, key) >= 0 || compare_key(index, next, key) < 0)
        index->next = TL_PARTITION_POINT(count, i, compare_key(index, i, key) < 0);
    index->n_rows_left = 0;
    if (++index->n_lookups % LOOKUPS_BETWEEN_SHEDDING == 0)
        shed(index);
}

static gboolean start_record(TlSqlIndex *index)
{
    if (index->next == index->starts.len || compare_key(index, index->next, index->last_key) > 0)
        return FALSE;
    gsize word = tl_long_array_index(&index->starts, guint64, index->next);
    if (index->plan.use != TL_SQL_INDEX_LOOKUP && word - index->shed_word > WORDS_BETWEEN_SHEDDING) {
        index->shed_word = word;
        shed(index);
    }
    const Sizes *record = get_record(index, index->next++);
    const char *at = (const char *)(record + 1) + record->key_size;
    index->first_position = tl_ordinal_read((const guint8 *)at);
    at += TL_ORDINAL_SIZE;
    for (guint i = 0; i < index->plan.n_keys; i++)
        at = read_value(at, &index->values[index->plan.keys[i].column]);
    index->n_rows_left = record->n_rows;
    index->next_row = at;
    return TRUE;
}

guint64 tl_sql_index_next(TlSqlIndex *index)
{
    if (index->n_rows_left == 0 && !start_record(index))
        return TL_NO_ROW;
    memcpy(&index->row, index->next_row, sizeof index->row);
    const char *at = index->next_row + sizeof index->row;
    for (guint i = 0; i < index->n_others; i++)
        at = read_value(at, &index->values[index->others[i]]);
    index->next_row = at;
    index->n_rows_left--;
    return index->first_position + index->row.distance;
}

guint tl_sql_index_get_weight(const TlSqlIndex *index)
{
    return index->row.weight;
}

const TlCell *tl_sql_index_get_values(const TlSqlIndex *index)
{
    return index->values;
}
