#include "query/rows/group-scan.h"

#include "base/hash.h"
#include "model/value-text.h"
#include "query/rows/spill.h"

#include <math.h>

/* A group as one worker has seen it so far. Its key and description lie in the worker's `bytes`. */
typedef struct {
    guint64 first;
    guint64 n_events;
    guint64 n_values;
    gsize start;
    gsize key_size;
    gsize size;
} Tally;

typedef struct {
    TlIdMap by_hash; /* 1 + the index of a tally */
    GArray *tallies;
    GString *bytes;
    GString *record;
    GString *scratch;
} Counter;

typedef struct {
    const TlGrouping *grouping;
    TlSorter *sorter;
    Counter *counters;
    gsize budget; /* of each */
} Scan;

/* An enumeration groups by its names, which is what people see, and what the group's query says. */
static TlDatum get_grouped(const TlEventColumn *column, TlEventReader *reader, GString *scratch)
{
    TlDatum datum = tl_event_column_get(column, reader);
    if ((datum.kind == TL_DATUM_INT || datum.kind == TL_DATUM_UINT) && datum.value != NULL &&
        datum.value->field->map != NULL && tl_value_append_label(g_string_truncate(scratch, 0), datum.value))
        return (TlDatum){TL_DATUM_TEXT, .text = scratch->str, .size = scratch->len, .value = datum.value};
    return datum;
}

static void append_description(const TlGrouping *grouping, TlEventReader *reader, GString *out, GString *scratch)
{
    const GPtrArray *columns = grouping->columns;
    g_string_truncate(scratch, 0);
    if (grouping->order_column != -1) {
        TlDatum datum = tl_event_column_get(columns->pdata[grouping->order_column], reader);
        tl_datum_append_key(scratch, &datum, grouping->descending, TRUE);
    }
    tl_ordinal_append(out, scratch->len);
    g_string_append_len(out, scratch->str, (gssize)scratch->len);

    g_string_truncate(scratch, 0);
    for (guint i = 0; i < columns->len; i++) {
        const TlEventColumn *column = columns->pdata[i];
        TlDatum datum = tl_event_column_get(column, reader);
        tl_datum_append_query(g_string_append(out, i > 0 ? " && " : ""), &datum, column->name);
        tl_datum_append_text(g_string_append_c(scratch, '\0'), &datum);
        tl_datum_append_json(g_string_append_c(scratch, '\0'), &datum);
    }
    g_string_append_len(out, scratch->str, (gssize)scratch->len + 1);
}

/* The tally of the key in `counter->record`. Of two keys with one hash, the later gets a tally of its own each time. */
static Tally *find_tally(const Scan *scan, Counter *counter, TlEventReader *reader)
{
    const GString *key = counter->record;
    guint64 hash = tl_hash_bytes(key->str, key->len);
    guint number = tl_id_map_get(&counter->by_hash, hash);
    Tally *found = number != 0 ? &g_array_index(counter->tallies, Tally, number - 1) : NULL;
    if (found != NULL && found->key_size == key->len &&
        memcmp(counter->bytes->str + found->start, key->str, key->len) == 0)
        return found;

    Tally tally = {.first = tl_event_reader_get_position(reader), .start = counter->bytes->len, .key_size = key->len};
    g_string_append_len(counter->bytes, key->str, (gssize)key->len);
    append_description(scan->grouping, reader, counter->bytes, counter->scratch);
    tally.size = counter->bytes->len - tally.start;
    g_array_append_val(counter->tallies, tally);
    tl_id_map_set(&counter->by_hash, hash, counter->tallies->len);
    return &g_array_index(counter->tallies, Tally, counter->tallies->len - 1);
}

static gboolean flush_tallies(guint item, guint worker, gpointer data, GError **error)
{
    const Scan *scan = data;
    Counter *counter = &scan->counters[item];
    GString *record = counter->record;
    for (guint i = 0; i < counter->tallies->len; i++) {
        const Tally *tally = &g_array_index(counter->tallies, Tally, i);
        const char *bytes = counter->bytes->str + tally->start;
        g_string_append_len(g_string_truncate(record, 0), bytes, (gssize)tally->key_size);
        g_string_append_c(record, TL_GROUP_RECORD_TALLY);
        tl_ordinal_append(record, tally->first);
        tl_ordinal_append(record, tally->n_events);
        tl_ordinal_append(record, tally->n_values);
        g_string_append_len(record, bytes + tally->key_size, (gssize)(tally->size - tally->key_size));
        tl_ordinal_append(record, tally->key_size);
        if (!tl_sorter_add(scan->sorter, item, record, error))
            return FALSE;
    }
    tl_id_map_clear(&counter->by_hash);
    counter->by_hash = (TlIdMap){0};
    g_array_set_size(counter->tallies, 0);
    g_string_truncate(counter->bytes, 0);
    return TRUE;
}

static gboolean add_value(const Scan *scan, guint worker, Tally *tally, TlEventReader *reader, GError **error)
{
    GString *record = scan->counters[worker].record;
    TlDatum datum = tl_event_column_get(scan->grouping->measure, reader);
    long double number;
    if (!tl_datum_get_number(&datum, &number) || isnan(number))
        return TRUE;
    tally->n_values++;
    tl_number_append_key(g_string_append_c(record, TL_GROUP_RECORD_VALUE), number);
    tl_ordinal_append(g_string_append_c(record, (char)datum.kind), tally->key_size);
    return tl_sorter_add(scan->sorter, worker, record, error);
}

static gboolean count_block(TlEventReader *reader, const guint16 *block_rows, guint count, guint worker, gpointer data,
                            GError **error)
{
    const Scan *scan = data;
    const GPtrArray *columns = scan->grouping->columns;
    Counter *counter = &scan->counters[worker];
    for (guint i = 0; i < count; i++) {
        tl_event_reader_set_row(reader, block_rows[i]);
        g_string_truncate(counter->record, 0);
        for (guint j = 0; j < columns->len; j++) {
            TlDatum datum = get_grouped(columns->pdata[j], reader, counter->scratch);
            tl_datum_append_key(counter->record, &datum, FALSE, FALSE);
        }
        Tally *tally = find_tally(scan, counter, reader);
        tally->n_events++;
        if (scan->grouping->measure != NULL && !add_value(scan, worker, tally, reader, error))
            return FALSE;
        if (counter->bytes->len + counter->tallies->len * 2 * sizeof *tally > scan->budget &&
            !flush_tallies(worker, worker, data, error))
            return FALSE;
    }
    return TRUE;
}

gboolean tl_group_scan(TlRowSet *rows, const TlGrouping *grouping, TlSorter *sorter, const TlTask *task, GError **error)
{
    TlBlockColumns needs = grouping->measure != NULL ? grouping->measure->needs : 0;
    for (guint i = 0; i < grouping->columns->len; i++)
        needs |= ((TlEventColumn *)grouping->columns->pdata[i])->needs;
    guint n_workers = tl_task_get_n_workers();
    g_autofree Counter *counters = g_new(Counter, n_workers);
    for (guint i = 0; i < n_workers; i++)
        counters[i] = (Counter){
            {0}, g_array_new(FALSE, FALSE, sizeof(Tally)), g_string_new(NULL), g_string_new(NULL), g_string_new(NULL)};

    Scan scan = {grouping, sorter, counters, tl_spill_get_budget() / 2 / n_workers};
    gboolean done = tl_row_set_scan(rows, needs, count_block, &scan, task, error) &&
                    tl_task_parallel(task, n_workers, flush_tallies, &scan, error);
    for (guint i = 0; i < n_workers; i++) {
        tl_id_map_clear(&counters[i].by_hash);
        g_array_unref(counters[i].tallies);
        g_string_free(counters[i].bytes, TRUE);
        g_string_free(counters[i].record, TRUE);
        g_string_free(counters[i].scratch, TRUE);
    }
    return done;
}
