/* The pauses of the .NET garbage collector as bars. */
#include "analysis/timeline/timeline-data.h"

#include "analysis/gc/gc.h"
#include "analysis/gc/tables.h"
#include "analysis/sort.h"
#include "base/units.h"

#define PAUSE_HUE 1
#define FULL_PAUSE_HUE 4

typedef struct {
    TlGcPause pause;
    const TlGcCollection *collection; /* or NULL */
} Pause;

static const char *get_label(const Pause *pause)
{
    static const char *const labels[] = {N_("Gen 0"), N_("Gen 1"), N_("Gen 2")};
    guint generation = pause->collection != NULL ? (guint)pause->collection->generation : G_MAXUINT;
    return generation < G_N_ELEMENTS(labels) ? _(labels[generation]) : _("GC");
}

static void style(gconstpointer pauses, guint32 id, TlPiece *piece)
{
    const Pause *pause = &g_array_index((const GArray *)pauses, Pause, id);
    piece->label = get_label(pause);
    piece->hue = pause->collection != NULL && pause->collection->generation == 2 ? FULL_PAUSE_HUE : PAUSE_HUE;
}

static void describe(const TlTimeline *timeline, gconstpointer pauses, guint32 id, TlPick *pick)
{
    const Pause *pause = &g_array_index((const GArray *)pauses, Pause, id);
    const TlGcCollection *collection = pause->collection;
    /* Translators: %s is "Gen 2" or "GC". */
    pick->title = g_strdup_printf(_("%s Pause"), get_label(pause));
    if (pause->pause.lacks_start || pause->pause.lacks_end)
        tl_pick_add(pick, _("Incomplete"), g_strdup(_("The trace lacks its start or end")));
    if (collection != NULL) {
        tl_pick_add(pick, _("Collection"),
                    g_strdup_printf(collection->kind == TL_GC_BACKGROUND ? _("%u, in the background") : "%u",
                                    collection->number));
        if (collection->reason != NULL)
            tl_pick_add(pick, _("Reason"), g_strdup(collection->reason));
        if (collection->size_after >= 0)
            tl_pick_add(pick, _("Heap after"), tl_size_dup_text(collection->size_after));
    }
    pick->process = pause->pause.process;
    tl_pick_add(pick, _("Process"), g_strdup(tl_timeline_get_process_name(timeline, pick->process)));
}

static gboolean read_tracks(TlTrackData *data, TlTrace *trace, const TlTask *task, GError **error)
{
    const TlGc *gc = tl_gc_get(trace, task, error);
    if (gc == NULL)
        return FALSE;
    guint n_collections;
    const TlGcCollection *collections = tl_gc_get_collections(gc, &n_collections);
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Pause));
    data->source = all;
    data->free_source = (GDestroyNotify)g_array_unref;
    for (guint32 process = 0; process < tl_trace_get_catalog(trace)->processes->len; process++) {
        guint count;
        const TlGcPause *pauses = tl_gc_get_pauses(gc, process, G_MININT64, G_MAXINT64, &count);
        for (guint i = 0; i < count; i++) {
            Pause pause = {pauses[i], pauses[i].collection < n_collections ? &collections[pauses[i].collection] : NULL};
            g_array_append_val(all, pause);
        }
    }
    if (!tl_sort_array(all, tl_compare_times, task, error))
        return FALSE;
    TlLanes *lanes = tl_track_data_get_lanes(data, 0);
    for (guint i = 0; i < all->len; i++) {
        const TlGcPause *pause = &g_array_index(all, Pause, i).pause;
        tl_lanes_add(lanes, (TlBar){pause->start, pause->end, i}, 1);
    }
    return TRUE;
}

static gboolean has_data(TlTrace *trace)
{
    return tl_table_is_available(&tl_gc_table, trace);
}

static const TlBarKind bar_kind = {style, describe};

const TlTrackProvider tl_pause_tracks = {
    .title = N_("GC Pauses"), .view = "gc", .has_data = has_data, .read = read_tracks, .bar_kind = &bar_kind};
