/* IIS serves a default document, a rewritten URL or a TransferRequest by running a child request within the client's.
 * The child has its parent's id, and a start and an end of its own in each layer (Microsoft's KB 2901671). */
#include "analysis/requests/builder/builder.h"

enum {
    SAW_NOTHING,
    SAW_START,
    SAW_END
};

static void leave_child(TlPendingRequest *open)
{
    open->child_step = tl_open_request_get_step(open, open->child_step)->outer_child;
    open->child_events = SAW_START;
}

static gboolean is_lone_script(const TlBuilder *builder, TlLayer layer)
{
    return layer > TL_LAYER_IIS && !(builder->rules->layers & TL_LAYER_BIT(TL_LAYER_IIS));
}

gboolean tl_builder_begin_child(TlBuilder *builder, TlLayer layer)
{
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    if (open == NULL)
        return FALSE;
    if (layer == TL_LAYER_IIS && open->child_step != 0 && open->child_events == SAW_NOTHING)
        open->child_events = SAW_START;
    /* Without IIS's events nothing announces a child. But an id is not used again while its request runs. */
    else if (is_lone_script(builder, layer) && open->begun & ~open->ended & TL_LAYER_BIT(layer) &&
             !tl_builder_has_loss(builder, open->last_seen, builder->event->time))
        open->n_inner_starts++;
    else
        return FALSE;
    tl_builder_note_event(builder, open);
    return TRUE;
}

gboolean tl_builder_end_child(TlBuilder *builder, TlLayer layer)
{
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    if (open == NULL)
        return FALSE;
    /* A second end shows that the event which closes the child was lost. */
    if (layer == TL_LAYER_IIS && open->child_step != 0 && open->child_events == SAW_END)
        leave_child(open);
    if (layer == TL_LAYER_IIS && open->child_step != 0) {
        open->child_events = SAW_END;
        tl_builder_end_step(builder, open, open->child_step);
    } else if (is_lone_script(builder, layer) && open->n_inner_starts > 0) {
        open->n_inner_starts--;
    } else {
        return FALSE;
    }
    tl_builder_note_event(builder, open);
    return TRUE;
}

/* The trace began within the child, so the end that finished its request was the child's. Ignore the parent's. */
static void expect_second_end(TlBuilder *builder)
{
    for (guint i = 0; i < G_N_ELEMENTS(builder->finished); i++) {
        guint layers = tl_id_map_get(&builder->finished[i], builder->origin.id);
        if (layers != 0)
            tl_id_map_set(&builder->finished[i], builder->origin.id, layers & ~TL_LAYER_BIT(TL_LAYER_IIS));
    }
}

void tl_builder_on_child(TlBuilder *builder)
{
    TlPendingRequest *open = tl_builder_ensure_native(builder);
    tl_builder_note_event(builder, open);
    if (builder->fact.kind == TL_FACT_CHILD_STOP) {
        if (open == NULL) {
            expect_second_end(builder);
        } else if (open->child_step != 0) {
            tl_builder_end_step(builder, open, open->child_step);
            leave_child(open);
        }
        return;
    }
    const char *url = tl_builder_get_text(builder, TL_MEMBER_URL);
    guint32 number = open != NULL ? tl_builder_add_step(builder, open, TL_STEP_LAYER, "Child request", url) : 0;
    if (number == 0)
        return;
    tl_open_request_get_step(open, number)->outer_child = open->child_step;
    open->child_step = number;
    open->child_events = SAW_NOTHING;
}
