#include "analysis/timeline/timeline-data.h"

#define MARK_HUE 7

static void set_free(gpointer set)
{
    tl_lanes_clear(&((TlBarSet *)set)->lanes);
    g_free(set);
}

static void sets_free(TlBarSets *sets)
{
    tl_lanes_clear(&sets->pauses.lanes);
    tl_lanes_clear(&sets->requests.lanes);
    g_clear_pointer(&sets->pause_list, g_array_unref);
    g_hash_table_unref(sets->activities);
    g_free(sets);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlBarSets, sets_free)

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autoptr(TlBarSets) sets = g_new0(TlBarSets, 1);
    sets->activities = g_hash_table_new_full(NULL, NULL, NULL, set_free);
    if (!tl_bar_sets_read_activities(sets, trace, task, error) || !tl_bar_sets_read_pauses(sets, trace, task, error) ||
        !tl_bar_sets_read_requests(sets, trace, task, error))
        return NULL;
    return g_steal_pointer(&sets);
}

const TlBarSets *tl_bar_sets_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build, (GDestroyNotify)sets_free};
    return tl_trace_get_memo(trace, &memo, task, error);
}

static void dress_mark(gconstpointer moments, guint32 id, TlPiece *piece)
{
    piece->ink = TL_INK_MARK;
    piece->hue = MARK_HUE;
    piece->label = g_array_index((const GArray *)moments, TlMoment, id).label;
}

static void describe_mark(const TlTimeline *timeline, gconstpointer moments, guint32 id, TlPick *pick)
{
    const TlMoment *moment = &g_array_index((const GArray *)moments, TlMoment, id);
    pick->title = g_strdup(moment->label);
    pick->has_event = moment->position < tl_trace_get_n_events(timeline->trace);
    pick->position = moment->position;
}

void tl_bar_set_init_marks(TlBarSet *set, const GArray *moments)
{
    static const TlBarKind kind = {dress_mark, describe_mark};
    *set = (TlBarSet){&kind, moments};
    for (guint i = 0; i < moments->len; i++) {
        gint64 time = g_array_index(moments, TlMoment, i).time;
        tl_lanes_add(&set->lanes, (TlBar){time, time, i}, 1);
    }
}
