/* The track of marks: the user's, and those in the trace. */
#include "analysis/timeline/timeline-data.h"

#include "analysis/sort.h"
#include "facts/walk.h"
#include "model/message.h"

#define MARK_HUE 7
#define MAX_MARKS 100000

enum {
    MARK,
    STOP,
    INCIDENT,
    N_KINDS
};
enum {
    TEXT,
    N_MEMBERS
};

static const char *const kinds[N_KINDS] = {[MARK] = "mark", [STOP] = "collection.stop", [INCIDENT] = "incident"};
static const TlFactMember members[N_MEMBERS] = {[TEXT] = {"text"}};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

static void clear_moment(gpointer data)
{
    g_free(((TlMoment *)data)->label);
}

GArray *tl_moments_new(void)
{
    GArray *moments = g_array_new(FALSE, FALSE, sizeof(TlMoment));
    g_array_set_clear_func(moments, clear_moment);
    return moments;
}

static char *dup_message(TlTrace *trace, const TlEvent *event)
{
    const TlType *type = tl_trace_get_type(trace, event->type);
    GString *message = g_string_new(NULL);
    g_auto(TlRecord) record = {0};
    tl_record_decode(&record, type->layout, type->stored->pointer_size, event->payload, event->size);
    tl_record_append_message(message, &record);
    return g_string_free(message, FALSE);
}

static gpointer read_marks(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autoptr(GArray) marks = tl_moments_new();
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, TL_BLOCK_PAYLOAD, task);
    for (const TlFact *fact; marks->len < MAX_MARKS && (fact = tl_fact_walk_next(walk)) != NULL;) {
        g_autofree char *text = fact->kind == INCIDENT ? dup_message(trace, fact->event) : tl_fact_dup_text(fact, TEXT);
        TlMoment mark = {fact->event->time, tl_fact_walk_get_position(walk),
                         g_strdup_printf(fact->kind == STOP ? _("Stop: %s") : "%s", text != NULL ? text : "")};
        g_array_append_val(marks, mark);
    }
    return tl_task_check(task, error) ? g_steal_pointer(&marks) : NULL;
}

static void style(gconstpointer moments, guint32 id, TlPiece *piece)
{
    piece->ink = TL_INK_MARK;
    piece->hue = MARK_HUE;
    piece->label = g_array_index((const GArray *)moments, TlMoment, id).label;
}

static void describe(const TlTimeline *timeline, gconstpointer moments, guint32 id, TlPick *pick)
{
    const TlMoment *moment = &g_array_index((const GArray *)moments, TlMoment, id);
    pick->title = g_strdup(moment->label);
    pick->has_event = moment->position < tl_trace_get_n_events(timeline->trace);
    pick->position = moment->position;
}

static void copy_moments(GArray *to, const GArray *from)
{
    for (guint i = 0; i < from->len; i++) {
        TlMoment moment = g_array_index(from, TlMoment, i);
        moment.label = g_strdup(moment.label);
        g_array_append_val(to, moment);
    }
}

gboolean tl_timeline_read_marks(TlTimeline *timeline, const GArray *users, const TlTask *task, GError **error)
{
    static const TlMemo memo = {read_marks, (GDestroyNotify)g_array_unref};
    static const TlBarKind kind = {style, describe};
    const GArray *recorded = tl_trace_get_memo(timeline->trace, &memo, task, error);
    if (recorded == NULL)
        return FALSE;
    copy_moments(timeline->moments, recorded);
    copy_moments(timeline->moments, users);
    g_array_sort(timeline->moments, tl_compare_times);
    timeline->marks = (TlBarSet){&kind, timeline->moments};
    for (guint i = 0; i < timeline->moments->len; i++) {
        gint64 time = g_array_index(timeline->moments, TlMoment, i).time;
        tl_lanes_add(&timeline->marks.lanes, (TlBar){time, time, i}, 1);
    }
    return TRUE;
}
