#include "analysis/timeline/providers/providers.h"

#include "analysis/registry.h"

static const TlTrackProvider *const custom[] = {
    &tl_request_tracks, &tl_machine_counter_tracks, &tl_pause_tracks, &tl_activity_tracks, &tl_counter_tracks,
};

const TlTrackProvider *tl_track_providers_get(guint *count)
{
    static GArray *providers;
    if (g_once_init_enter(&providers)) {
        GArray *all = g_array_new(FALSE, FALSE, sizeof(TlTrackProvider));
        for (const TlTableDefinition *const *table = tl_tables; *table != NULL; table++) {
            if ((*table)->has_track) {
                TlTrackProvider provider = tl_table_get_track_provider(*table);
                g_array_append_val(all, provider);
            }
        }
        for (guint i = 0; i < G_N_ELEMENTS(custom); i++)
            g_array_append_vals(all, custom[i], 1);
        g_assert(all->len <= TL_MAX_PROVIDERS);
        g_once_init_leave(&providers, all);
    }
    *count = providers->len;
    return &g_array_index(providers, TlTrackProvider, 0);
}

static void bar_set_free(gpointer set)
{
    tl_lanes_clear(&((TlBarSet *)set)->lanes);
    g_free(set);
}

static void data_free(TlTrackData *data)
{
    if (data->free_source != NULL)
        data->free_source((gpointer)data->source);
    g_hash_table_unref(data->bars);
    g_clear_pointer(&data->counters, g_ptr_array_unref);
    g_free(data);
}

static gpointer slots_new(TlTrace *trace, const TlTask *task, GError **error)
{
    return g_new0(TlTrackData *, TL_MAX_PROVIDERS);
}

static void slots_free(gpointer slots)
{
    for (guint i = 0; i < TL_MAX_PROVIDERS; i++)
        g_clear_pointer((TlTrackData **)slots + i, data_free);
    g_free(slots);
}

static TlTrackData **get_slot(TlTrace *trace, guint provider)
{
    static const TlMemo memo = {slots_new, slots_free};
    return (TlTrackData **)tl_trace_get_memo(trace, &memo, NULL, NULL) + provider;
}

const TlTrackData *tl_track_data_peek(TlTrace *trace, guint provider)
{
    return g_atomic_pointer_get(get_slot(trace, provider));
}

/* If two threads read at once, the first to finish is kept. The analysis behind the tracks still runs only once. */
const TlTrackData *tl_track_data_get(TlTrace *trace, guint provider, const TlTask *task, GError **error)
{
    TlTrackData **slot = get_slot(trace, provider);
    if (g_atomic_pointer_get(slot) == NULL) {
        guint count;
        TlTrackData *data = g_new(TlTrackData, 1);
        *data = (TlTrackData){&tl_track_providers_get(&count)[provider],
                              .bars = g_hash_table_new_full(NULL, NULL, NULL, bar_set_free)};
        if (!data->provider->read(data, trace, task, error)) {
            data_free(data);
            return NULL;
        }
        if (!g_atomic_pointer_compare_and_exchange(slot, NULL, data))
            data_free(data);
    }
    return g_atomic_pointer_get(slot);
}

TlLanes *tl_track_data_get_lanes(TlTrackData *data, guint32 process)
{
    TlBarSet *set = g_hash_table_lookup(data->bars, GUINT_TO_POINTER(process));
    if (set == NULL) {
        set = g_new(TlBarSet, 1);
        *set = (TlBarSet){data->provider->bar_kind, data->source};
        g_hash_table_insert(data->bars, GUINT_TO_POINTER(process), set);
    }
    return &set->lanes;
}
