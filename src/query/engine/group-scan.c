#include "query/engine/group-scan.h"

#include "base/hash.h"
#include "base/sort/spill.h"
#include "query/engine/identical-rows.h"
#include "query/engine/scan.h"
#include "query/table/cell-key.h"

#include <math.h>

/* The first byte of a cell's bytes is its kind and these. */
enum {
    KIND_MASK = 0xf,
    AS_RECORDED = 1 << 4,
    HAS_FIELD = 1 << 5,
    HAS_DIGITS = 1 << 6,
    HAS_JSON = 1 << 7,
};

/* A group as one worker has seen it so far. Its key and then its cells lie in the worker's `bytes`. */
typedef struct {
    guint64 first;
    guint64 n_rows;
    guint64 n_values;
    gsize start;
    gsize key_size;
    gsize size;
} Tally;

typedef struct {
    guint64 bits;
    guint64 n_rows;
    guint32 tally;
    guint16 column;
    guint8 kind;
} ValueCount;

/* The maps lead from a hash to 1 + an index. Of two entries with one hash the later is added again, which only makes
 * more records. */
typedef struct {
    TlIdMap tally_numbers;
    TlIdMap value_numbers;
    GArray *tallies;
    GArray *values;
    GString *bytes;
    GString *record;
    GString *label;
    TlVector *other;
} Counter;

typedef struct {
    const TlGroupUse *uses;
    const GPtrArray *columns;
    GArray *keys; /* guint: their indexes among the columns */
    guint side;
    TlSorter *sorter;
    Counter counters[TL_MAX_WORKERS];
    gsize budget; /* of each */
} Counting;

static void append_terminated(GString *out, const char *text)
{
    if (text != NULL)
        g_string_append_c(g_string_append(out, text), '\0');
}

void tl_cell_append_bytes(GString *out, const TlCell *cell)
{
    const TlCellForms forms = cell->forms != NULL ? *cell->forms : (TlCellForms){0};
    g_string_append_c(out, (char)(cell->kind | (cell->as_recorded ? AS_RECORDED : 0) |
                                  (cell->field != NULL ? HAS_FIELD : 0) | (forms.digits != NULL ? HAS_DIGITS : 0) |
                                  (forms.json != NULL ? HAS_JSON : 0)));
    guint64 word = cell->kind == TL_CELL_LIST ? g_strv_length((char **)cell->list) : cell->count;
    if (tl_cell_holds_text(cell))
        append_terminated(out, cell->text);
    else if (cell->kind != TL_CELL_NULL)
        g_string_append_len(out, (const char *)&word, sizeof word);
    for (guint i = 0; cell->kind == TL_CELL_LIST && i < word; i++)
        append_terminated(out, cell->list[i]);
    if (cell->kind == TL_CELL_DATE)
        g_string_append_len(out, (const char *)&cell->zone, sizeof cell->zone);
    if (cell->field != NULL)
        g_string_append_len(out, (const char *)&cell->field, sizeof(gpointer));
    append_terminated(out, forms.digits);
    append_terminated(out, forms.json);
}

static const char *take_text(const char **at)
{
    const char *text = *at;
    *at += strlen(text) + 1;
    return text;
}

static void take_bytes(const char **at, gpointer to, gsize size)
{
    memcpy(to, *at, size);
    *at += size;
}

TlCell tl_cell_read_bytes(const char **at, TlVector *storage)
{
    guint8 flags = (guint8) * (*at)++;
    TlCell cell = {.kind = flags & KIND_MASK, .as_recorded = (flags & AS_RECORDED) != 0};
    if (tl_cell_holds_text(&cell))
        cell.text = take_text(at);
    else if (cell.kind != TL_CELL_NULL)
        take_bytes(at, &cell.count, sizeof cell.count);
    if (cell.kind == TL_CELL_LIST) {
        const char **list = g_new0(const char *, cell.count + 1);
        g_ptr_array_add(storage->blocks, list);
        for (guint i = 0; i < cell.count; i++)
            list[i] = take_text(at);
        cell.list = list;
    }
    if (cell.kind == TL_CELL_DATE)
        take_bytes(at, &cell.zone, sizeof cell.zone);
    if (flags & HAS_FIELD)
        take_bytes(at, &cell.field, sizeof(gpointer));
    TlCellForms forms = {.digits = flags & HAS_DIGITS ? take_text(at) : NULL};
    forms.json = flags & HAS_JSON ? take_text(at) : NULL;
    cell.forms = flags & (HAS_DIGITS | HAS_JSON) ? tl_vector_keep_bytes(storage, &forms, sizeof forms) : NULL;
    return cell;
}

static gboolean add_tally(const Counting *counting, Counter *counter, const TlBatch *batch, const TlVector *vectors,
                          guint index, GError **error)
{
    Tally tally = {
        .first = batch->first + batch->rows[index], .start = counter->bytes->len, .key_size = counter->record->len};
    g_string_append_len(counter->bytes, counter->record->str, (gssize)counter->record->len);
    TlBatch one = tl_batch_slice(batch, index);
    one.count = 1;
    for (guint i = 0; i < counting->columns->len; i++) {
        if (counting->uses[i] == TL_GROUP_OTHER &&
            !tl_column_fill(counting->columns->pdata[i], &one, counter->other, error))
            return FALSE;
        if (counting->uses[i] != TL_GROUP_MEASURE)
            tl_cell_append_bytes(counter->bytes,
                                 counting->uses[i] == TL_GROUP_KEY ? &vectors[i].cells[index] : counter->other->cells);
    }
    tally.size = counter->bytes->len - tally.start;
    g_array_append_val(counter->tallies, tally);
    return TRUE;
}

/* Returns 1 + the index of the row's tally, or 0 for a failure. */
static guint32 find_tally(const Counting *counting, Counter *counter, const TlBatch *batch, const TlVector *vectors,
                          guint index, GError **error)
{
    GString *key = g_string_truncate(counter->record, 0);
    for (guint i = 0; i < counting->keys->len; i++) {
        TlCell cell = vectors[g_array_index(counting->keys, guint, i)].cells[index];
        /* An enumeration groups by its names, which is what people see, and what the group's query says. */
        if (cell.field != NULL && cell.field->map != NULL &&
            tl_cell_append_label(g_string_truncate(counter->label, 0), &cell))
            cell = tl_cell_text(counter->label->str);
        tl_cell_append_key(key, &cell, FALSE, FALSE);
    }
    guint64 hash = tl_hash_bytes(key->str, key->len);
    guint32 number = tl_id_map_get(&counter->tally_numbers, hash);
    const Tally *found = number != 0 ? &g_array_index(counter->tallies, Tally, number - 1) : NULL;
    if (found != NULL && found->key_size == key->len &&
        memcmp(counter->bytes->str + found->start, key->str, key->len) == 0)
        return number;
    if (!add_tally(counting, counter, batch, vectors, index, error))
        return 0;
    tl_id_map_set(&counter->tally_numbers, hash, counter->tallies->len);
    return counter->tallies->len;
}

/* Finds the index of each row's tally. A row whose key cells are identical to an earlier row's needs no key. */
static gboolean count_rows(const Counting *counting, Counter *counter, const TlBatch *batch, const TlVector *vectors,
                           guint32 *tallies, GError **error)
{
    guint16 firsts[TL_BATCH_ROWS];
    tl_vectors_find_identical_rows(vectors, (const guint *)counting->keys->data, counting->keys->len, batch->count,
                                   firsts);
    for (guint i = 0; i < batch->count; i++) {
        guint32 number =
            firsts[i] != i ? tallies[firsts[i]] + 1 : find_tally(counting, counter, batch, vectors, i, error);
        if (number == 0)
            return FALSE;
        tallies[i] = number - 1;
        g_array_index(counter->tallies, Tally, number - 1).n_rows++;
    }
    return TRUE;
}

static void count_values(Counter *counter, const TlCell *cells, const guint32 *tallies, guint count, guint column)
{
    for (guint i = 0; i < count; i++) {
        const TlCell *cell = &cells[i];
        if (cell->kind < TL_CELL_INTEGER || cell->kind > TL_CELL_BOOLEAN ||
            (cell->kind == TL_CELL_REAL && isnan(cell->real)))
            continue;
        g_array_index(counter->tallies, Tally, tallies[i]).n_values++;
        guint64 hash = tl_hash_mix(tl_hash_mix(0, (guint64)tallies[i] << 32 | column << 8 | cell->kind), cell->count);
        guint32 number = tl_id_map_get(&counter->value_numbers, hash);
        ValueCount *found = number != 0 ? &g_array_index(counter->values, ValueCount, number - 1) : NULL;
        if (found != NULL && found->bits == cell->count && found->tally == tallies[i] && found->column == column &&
            found->kind == cell->kind) {
            found->n_rows++;
        } else {
            g_array_append_vals(counter->values,
                                &(ValueCount){cell->count, 1, tallies[i], (guint16)column, (guint8)cell->kind}, 1);
            tl_id_map_set(&counter->value_numbers, hash, counter->values->len);
        }
    }
}

static GString *start_record(const Counting *counting, Counter *counter, const Tally *tally, TlGroupRecordKind kind)
{
    g_string_append_len(g_string_truncate(counter->record, 0), counter->bytes->str + tally->start,
                        (gssize)tally->key_size);
    return g_string_append_c(g_string_append_c(counter->record, (char)kind), (char)counting->side);
}

static gboolean flush(guint item, guint worker, gpointer data, GError **error)
{
    Counting *counting = data;
    Counter *counter = &counting->counters[item];
    for (guint i = 0; i < counter->tallies->len; i++) {
        const Tally *tally = &g_array_index(counter->tallies, Tally, i);
        GString *record = start_record(counting, counter, tally, TL_GROUP_RECORD_TALLY);
        tl_ordinal_append(record, tally->first);
        tl_ordinal_append(record, tally->n_rows);
        tl_ordinal_append(record, tally->n_values);
        g_string_append_len(record, counter->bytes->str + tally->start + tally->key_size,
                            (gssize)(tally->size - tally->key_size));
        tl_ordinal_append(record, tally->key_size);
        if (!tl_sorter_add(counting->sorter, item, record, error))
            return FALSE;
    }
    for (guint i = 0; i < counter->values->len; i++) {
        const ValueCount *value = &g_array_index(counter->values, ValueCount, i);
        const Tally *tally = &g_array_index(counter->tallies, Tally, value->tally);
        GString *record = start_record(counting, counter, tally, TL_GROUP_RECORD_VALUE);
        long double number = 0;
        tl_cell_get_number(&(TlCell){.kind = value->kind, .count = value->bits}, &number);
        tl_ordinal_append(record, value->column);
        tl_number_append_key(record, number);
        tl_ordinal_append(g_string_append_c(record, (char)value->kind), value->n_rows);
        tl_ordinal_append(record, tally->key_size);
        if (!tl_sorter_add(counting->sorter, item, record, error))
            return FALSE;
    }
    tl_id_map_clear(&counter->tally_numbers);
    tl_id_map_clear(&counter->value_numbers);
    g_array_set_size(counter->tallies, 0);
    g_array_set_size(counter->values, 0);
    g_string_truncate(counter->bytes, 0);
    return TRUE;
}

static gboolean count_batch(const TlBatch *batch, const TlVector *vectors, guint worker, gpointer data, GError **error)
{
    Counting *counting = data;
    Counter *counter = &counting->counters[worker];
    guint32 tallies[TL_BATCH_ROWS];
    if (!count_rows(counting, counter, batch, vectors, tallies, error))
        return FALSE;
    for (guint i = 0; i < counting->columns->len; i++)
        if (counting->uses[i] == TL_GROUP_MEASURE)
            count_values(counter, vectors[i].cells, tallies, batch->count, i);
    /* The factors allow for the maps. */
    gsize used =
        counter->bytes->len + 2 * sizeof(Tally) * counter->tallies->len + 3 * sizeof(ValueCount) * counter->values->len;
    return used <= counting->budget || flush(worker, worker, counting, error);
}

gboolean tl_group_scan(const TlGrouping *grouping, guint side, TlSorter *sorter, const TlTask *task, GError **error)
{
    const GPtrArray *columns = grouping->sides[side].columns;
    guint n_workers = tl_task_get_n_workers();
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autofree gboolean *unfilled = g_new(gboolean, columns->len);
    for (guint i = 0; i < columns->len; i++) {
        unfilled[i] = grouping->uses[i] == TL_GROUP_OTHER;
        if (grouping->uses[i] == TL_GROUP_KEY)
            g_array_append_val(keys, i);
    }
    Counting counting = {grouping->uses, columns, keys, side, sorter, .budget = tl_spill_get_budget() / 2 / n_workers};
    for (guint i = 0; i < n_workers; i++)
        counting.counters[i] = (Counter){
            .tallies = g_array_new(FALSE, FALSE, sizeof(Tally)),
            .values = g_array_new(FALSE, FALSE, sizeof(ValueCount)),
            .bytes = g_string_new(NULL),
            .record = g_string_new(NULL),
            .label = g_string_new(NULL),
            .other = tl_vectors_new(1, TRUE),
        };

    TlScan scan = {(TlColumn **)columns->pdata, columns->len,        TRUE,
                   .unfilled = unfilled,        .func = count_batch, .data = &counting};
    gboolean ok = tl_scan_run(&scan, grouping->sides[side].rows, 0, TL_NO_LIMIT, task, error) &&
                  tl_task_parallel(task, n_workers, flush, &counting, error);
    for (Counter *counter = counting.counters; counter != counting.counters + n_workers; counter++) {
        tl_id_map_clear(&counter->tally_numbers);
        tl_id_map_clear(&counter->value_numbers);
        g_array_unref(counter->tallies);
        g_array_unref(counter->values);
        g_string_free(counter->bytes, TRUE);
        g_string_free(counter->record, TRUE);
        g_string_free(counter->label, TRUE);
        tl_vectors_free(counter->other, 1);
    }
    return ok;
}
