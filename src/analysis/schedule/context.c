#include "analysis/schedule/context.h"

#include "base/bounds.h"
#include "base/hash.h"

typedef enum {
    BEFORE,
    AFTER,
    LAST,
} Place;

struct TlScheduleContext {
    TlStretch range;
    GArray *positions;
    TlIdMap slots;       /* to an index of `positions` + 1 */
    TlIdMap kept_within; /* a set of positions */
    guint64 position;
    guint32 type;
    gint64 time;
};

TlScheduleContext *tl_schedule_context_new(TlStretch range, GArray *positions)
{
    return g_memdup2(&(TlScheduleContext){.range = range, .positions = positions}, sizeof(TlScheduleContext));
}

void tl_schedule_context_free(TlScheduleContext *context)
{
    tl_id_map_clear(&context->slots);
    tl_id_map_clear(&context->kept_within);
    g_free(context);
}

void tl_schedule_context_set_event(TlScheduleContext *context, guint64 position, guint32 type, gint64 time)
{
    if (context == NULL)
        return;
    context->position = position;
    context->type = type;
    context->time = time;
}

static void keep(TlScheduleContext *context, Place place, TlContextRole role, guint32 owner)
{
    G_STATIC_ASSERT(TL_MAX_TYPES < 1 << 23);
    guint64 key = (guint64)owner << 32 | context->type << 8 | role << 2 | place;
    guint32 slot = tl_id_map_get(&context->slots, key);
    if (slot == 0) {
        g_array_append_val(context->positions, context->position);
        tl_id_map_set(&context->slots, key, context->positions->len);
    } else if (place != AFTER) {
        g_array_index(context->positions, guint64, slot - 1) = context->position;
    }
}

void tl_schedule_context_keep_nearest(TlScheduleContext *context, TlContextRole role, guint32 owner)
{
    if (context != NULL && context->time < context->range.start)
        keep(context, BEFORE, role, owner);
    else if (context != NULL && context->time > context->range.end)
        keep(context, AFTER, role, owner);
}

void tl_schedule_context_keep_last(TlScheduleContext *context, TlContextRole role, guint32 owner)
{
    if (context != NULL)
        keep(context, LAST, role, owner);
}

void tl_schedule_context_keep_within(TlScheduleContext *context)
{
    if (context != NULL && context->time >= context->range.start && context->time <= context->range.end &&
        tl_id_map_get(&context->kept_within, context->position) == 0) {
        g_array_append_val(context->positions, context->position);
        tl_id_map_set(&context->kept_within, context->position, TRUE);
    }
}
