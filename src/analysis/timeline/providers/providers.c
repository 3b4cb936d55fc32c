#include "analysis/timeline/providers/providers.h"

#include "analysis/registry.h"
#include "store/memo-file.h"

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

static TlTrackData *data_new(const TlTrackProvider *provider)
{
    TlTrackData data = {provider, .bars = g_hash_table_new_full(NULL, NULL, NULL, bar_set_free)};
    return g_memdup2(&data, sizeof data);
}

/* Takes the file, which may be NULL, and tells whether all went well. */
static gboolean transfer(TlMemoFile *file, TlTrackData *data, TlTrace *trace)
{
    if (file == NULL)
        return FALSE;
    data->provider->transfer_source(file, data, trace);
    for (guint32 i = 0; i < tl_trace_get_catalog(trace)->processes->len; i++)
        if (tl_memo_file_number(file, g_hash_table_contains(data->bars, GUINT_TO_POINTER(i))))
            tl_lanes_transfer(file, tl_track_data_get_lanes(data, i));
    return tl_memo_file_close(file);
}

static TlTrackData *read_data(const TlTrackProvider *provider, TlTrace *trace, const TlTask *task, GError **error)
{
    gboolean is_kept = provider->transfer_source != NULL;
    /* Labels may be translated. */
    g_autofree char *languages = g_strjoinv(":", (char **)g_get_language_names());
    g_autofree char *name = g_strdup_printf("%s tracks in %s", provider->title, languages);
    TlTrackData *data = data_new(provider);
    if (is_kept && transfer(tl_memo_file_open(trace, name, task), data, trace))
        return data;
    data_free(data);
    data = data_new(provider);
    if (!provider->read(data, trace, task, error))
        g_clear_pointer(&data, data_free);
    else if (is_kept)
        transfer(tl_memo_file_create(trace, name, task), data, trace);
    return data;
}

/* If two threads read at once, the first to finish is kept. The analysis behind the tracks still runs only once. */
const TlTrackData *tl_track_data_get(TlTrace *trace, guint provider, const TlTask *task, GError **error)
{
    TlTrackData **slot = get_slot(trace, provider);
    if (g_atomic_pointer_get(slot) == NULL) {
        guint count;
        TlTrackData *data = read_data(&tl_track_providers_get(&count)[provider], trace, task, error);
        if (data == NULL)
            return NULL;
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
