#include "analysis/requests/routes/percentiles.h"

#include "base/hash.h"
#include "base/percentile.h"
#include "base/sort/sorter.h"
#include "base/text.h"
#include "base/timestamp.h"

#define MAX_COUNTED 300000

/* A record of the sorter, which compares bytes: all members are big-endian. */
typedef struct {
    guint64 group;
    guint64 duration;
    guint64 count;
} Record;

struct TlPercentiles {
    TlIdMap counted; /* from a group and a number of milliseconds to how often they came */
    TlSorter *sorter;
    GString *bytes;
    GArray *groups;  /* TlGroupPercentiles */
    guint64 n_below; /* while finishing: the durations of the current group so far */
    GError *error;
};

TlPercentiles *tl_percentiles_new(const TlTask *task)
{
    TlPercentiles percentiles = {.sorter = tl_sorter_new(G_MAXUINT64, task),
                                 .bytes = g_string_new(NULL),
                                 .groups = g_array_new(FALSE, FALSE, sizeof(TlGroupPercentiles))};
    return g_memdup2(&percentiles, sizeof percentiles);
}

void tl_percentiles_free(TlPercentiles *percentiles)
{
    tl_id_map_clear(&percentiles->counted);
    tl_sorter_free(percentiles->sorter);
    g_string_free(percentiles->bytes, TRUE);
    g_array_unref(percentiles->groups);
    g_clear_error(&percentiles->error);
    g_free(percentiles);
}

static Record swap_bytes(Record record)
{
    return (Record){GUINT64_TO_BE(record.group), GUINT64_TO_BE(record.duration), GUINT64_TO_BE(record.count)};
}

static void add_groups(TlPercentiles *percentiles, guint64 n_groups)
{
    while (percentiles->groups->len < n_groups)
        g_array_append_vals(percentiles->groups, &(TlGroupPercentiles){0, TL_NO_TIME, TL_NO_TIME, TL_NO_TIME}, 1);
}

static void sort_record(TlPercentiles *percentiles, Record record)
{
    add_groups(percentiles, record.group + 1);
    g_array_index(percentiles->groups, TlGroupPercentiles, record.group).count += (guint32)record.count;
    record = swap_bytes(record);
    tl_text_append(g_string_truncate(percentiles->bytes, 0), (const char *)&record, sizeof record);
    if (percentiles->error == NULL)
        tl_sorter_add(percentiles->sorter, 0, percentiles->bytes, &percentiles->error);
}

static void sort_counted(TlPercentiles *percentiles)
{
    for (gsize i = 0; percentiles->counted.count > 0 && i <= percentiles->counted.mask; i++) {
        struct TlIdSlot slot = percentiles->counted.slots[i];
        if (slot.value != 0)
            sort_record(percentiles, (Record){slot.key >> 32, (slot.key & G_MAXUINT32) * TL_NS_PER_MS, slot.value});
    }
    tl_id_map_empty(&percentiles->counted);
}

void tl_percentiles_add(TlPercentiles *percentiles, guint32 group, gint64 duration)
{
    if (duration % TL_NS_PER_MS != 0 || duration / TL_NS_PER_MS > G_MAXUINT32) {
        sort_record(percentiles, (Record){group, (guint64)duration, 1});
        return;
    }
    guint64 key = (guint64)group << 32 | (guint64)(duration / TL_NS_PER_MS);
    tl_id_map_set(&percentiles->counted, key, tl_id_map_get(&percentiles->counted, key) + 1);
    if (percentiles->counted.count == MAX_COUNTED)
        sort_counted(percentiles);
}

static gboolean take_record(const guint8 *bytes, gsize size, gpointer data, GError **error)
{
    TlPercentiles *percentiles = data;
    Record record;
    record = swap_bytes(*(Record *)memcpy(&record, bytes, sizeof record));
    TlGroupPercentiles *group = &g_array_index(percentiles->groups, TlGroupPercentiles, record.group);
    guint64 n_below = percentiles->n_below;
    group->p50 = n_below <= tl_percentile_rank(group->count, 50) ? (gint64)record.duration : group->p50;
    group->p95 = n_below <= tl_percentile_rank(group->count, 95) ? (gint64)record.duration : group->p95;
    group->p99 = n_below <= tl_percentile_rank(group->count, 99) ? (gint64)record.duration : group->p99;
    percentiles->n_below = (n_below + record.count) % group->count;
    return TRUE;
}

const TlGroupPercentiles *tl_percentiles_finish(TlPercentiles *percentiles, guint32 n_groups, GError **error)
{
    sort_counted(percentiles);
    add_groups(percentiles, MAX(n_groups, 1));
    if (percentiles->error == NULL &&
        tl_sorter_drain(percentiles->sorter, take_record, percentiles, &percentiles->error))
        return (const TlGroupPercentiles *)percentiles->groups->data;
    g_propagate_error(error, g_steal_pointer(&percentiles->error));
    return NULL;
}
