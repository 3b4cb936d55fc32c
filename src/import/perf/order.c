#include "import/perf/order.h"

#include "base/sort/merge-sort.h"

#define MAX_BYTES (48 << 20)
#define MAX_ENTRIES (1 << 19)

typedef struct {
    guint64 time;
    guint32 offset;
    guint16 size;
    guint16 misc;
    guint32 type;
} Entry;

struct TlPerfOrder {
    TlPerfRecordFunc deliver;
    gpointer data;
    Entry *entries;
    Entry *spare_entries;
    gsize n_entries;
    gsize room_for_entries;
    guint8 *bytes;
    guint8 *spare_bytes;
    gsize n_bytes;
    gsize room_for_bytes;
    guint64 last;
    guint64 earliest;
    guint64 newest_of_round;
    guint64 newest_of_last_round;
};

TlPerfOrder *tl_perf_order_new(TlPerfRecordFunc deliver, gpointer data)
{
    TlPerfOrder *order = g_new0(TlPerfOrder, 1);
    order->deliver = deliver;
    order->data = data;
    return order;
}

void tl_perf_order_free(TlPerfOrder *order)
{
    g_free(order->entries);
    g_free(order->spare_entries);
    g_free(order->bytes);
    g_free(order->spare_bytes);
    g_free(order);
}

static gboolean is_earlier(const void *a, const void *b, const void *unused)
{
    return ((const Entry *)a)->time < ((const Entry *)b)->time;
}

static void sort(TlPerfOrder *order)
{
    Entry *sorted =
        tl_merge_sort((TlMergeSort){sizeof(Entry), is_earlier}, order->entries, order->spare_entries, order->n_entries);
    if (sorted != order->entries) {
        order->spare_entries = order->entries;
        order->entries = sorted;
    }
}

static void deliver_first(TlPerfOrder *order, gsize count)
{
    for (gsize i = 0; i < count; i++) {
        const Entry *entry = &order->entries[i];
        order->deliver((TlPerfRecord){entry->type, entry->misc, tl_cursor(order->bytes + entry->offset, entry->size)},
                       order->data);
    }

    guint8 *kept = order->spare_bytes;
    order->n_bytes = 0;
    order->n_entries -= count;
    for (gsize i = 0; i < order->n_entries; i++) {
        Entry entry = order->entries[count + i];
        memcpy(kept + order->n_bytes, order->bytes + entry.offset, entry.size);
        entry.offset = (guint32)order->n_bytes;
        order->n_bytes += entry.size;
        order->entries[i] = entry;
    }
    order->spare_bytes = order->bytes;
    order->bytes = kept;
}

void tl_perf_order_flush(TlPerfOrder *order, guint64 time)
{
    sort(order);
    gsize count = 0;
    while (count < order->n_entries && order->entries[count].time <= time)
        count++;
    if (count > 0)
        deliver_first(order, count);
}

static void make_room(TlPerfOrder *order, gsize size)
{
    if (G_UNLIKELY(order->n_entries == order->room_for_entries)) {
        order->room_for_entries = MIN(2 * order->n_entries + 64, MAX_ENTRIES);
        order->entries = g_renew(Entry, order->entries, order->room_for_entries);
        order->spare_entries = g_renew(Entry, order->spare_entries, order->room_for_entries);
    }
    if (G_UNLIKELY(order->n_bytes + size >= order->room_for_bytes)) {
        order->room_for_bytes = MIN(2 * (order->n_bytes + size) + 4096, MAX_BYTES);
        order->bytes = g_realloc(order->bytes, order->room_for_bytes);
        order->spare_bytes = g_realloc(order->spare_bytes, order->room_for_bytes);
    }
}

void tl_perf_order_push(TlPerfOrder *order, const TlPerfRecord *record, guint64 time)
{
    gsize size = tl_cursor_left(&record->body);
    while (order->n_entries == MAX_ENTRIES || order->n_bytes + size > MAX_BYTES) {
        sort(order);
        deliver_first(order, (order->n_entries + 1) / 2);
    }
    make_room(order, size);
    if (time != 0) {
        order->last = time;
        order->earliest = order->earliest != 0 ? MIN(order->earliest, time) : time;
    }
    order->newest_of_round = MAX(order->newest_of_round, order->last);
    order->entries[order->n_entries++] =
        (Entry){order->last, (guint32)order->n_bytes, (guint16)size, record->misc, record->type};
    memcpy(order->bytes + order->n_bytes, record->body.at, size);
    order->n_bytes += size;
}

void tl_perf_order_end_round(TlPerfOrder *order)
{
    if (order->newest_of_last_round != 0)
        tl_perf_order_flush(order, order->newest_of_last_round);
    order->newest_of_last_round = order->newest_of_round;
    order->newest_of_round = 0;
}

guint64 tl_perf_order_get_earliest(const TlPerfOrder *order)
{
    return order->earliest;
}
