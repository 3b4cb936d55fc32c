#include "analysis/activities/pair-input.h"

static gboolean reads_payload(const TlPairRule *rule)
{
    return rule->role != TL_PAIR_NONE || rule->context != NULL;
}

static gboolean load_block(TlBlock *block, TlTrace *trace, guint index, const TlPairRule *rules)
{
    const TlBlockSummary *summary = tl_trace_get_block(trace, index);
    g_autofree guint8 *wanted = g_new0(guint8, tl_trace_get_n_types(trace));
    gboolean has_wanted = FALSE;
    for (const TlTypeCount *each = summary->counts; each != summary->counts + summary->n_counts; each++) {
        wanted[each->type] = (guint8)reads_payload(&rules[each->type]);
        has_wanted |= wanted[each->type];
    }
    return tl_block_load(block, trace, index, TL_BLOCK_TIME | TL_BLOCK_TYPE | TL_BLOCK_THREAD | TL_BLOCK_ACTIVITY) &&
           (!has_wanted || tl_block_load_payloads(block, trace, index, wanted));
}

static void read_item(TlPairInput *input, TlTrace *trace, const TlPairRule *rule, guint row, TlPairItem *item)
{
    TlEvent event;
    tl_block_get_event(input->block, row, &event);
    if (reads_payload(rule))
        tl_trace_decode(trace, &event, &input->record);
    item->row = item->last_row = (guint16)row;
    item->id = rule->context != NULL    ? tl_value_get_guid(tl_record_get(&input->record, rule->context))
               : event.activity != NULL ? *event.activity
                                        : (TlGuid){{0}};
    item->origin = tl_pair_origin(tl_trace_get_catalog(trace), &event, &item->id, 0);
    if (rule->role != TL_PAIR_NONE)
        item->key = tl_pair_rule_get_key(rule, &item->origin, &input->record);
}

void tl_pair_input_read(TlPairInput *input, TlTrace *trace, guint index)
{
    if (input->block == NULL)
        *input = (TlPairInput){tl_block_new(), .items = g_new(TlPairItem, TL_BLOCK_EVENTS)};
    const TlPairRule *rules = tl_pair_rules_get(trace)->rules;
    const TlBlock *block = input->block;
    input->n_items = 0;
    if (!load_block(input->block, trace, index, rules))
        return;
    TlPairItem *run = NULL; /* the last item, if the block's column gave it its id */
    for (guint row = 0; row < block->n_events; row++) {
        const TlPairRule *rule = &rules[block->type[row]];
        guint32 activity = block->activity[row];
        if (run != NULL && !reads_payload(rule) && activity == block->activity[row - 1] &&
            (activity == 0 || block->thread[row] == block->thread[row - 1])) {
            run->last_row = (guint16)row;
            continue;
        }
        TlPairItem *item = &input->items[input->n_items++];
        read_item(input, trace, rule, row, item);
        run = !reads_payload(rule) ? item : NULL;
    }
}

void tl_pair_input_clear(TlPairInput *input)
{
    g_clear_pointer(&input->block, tl_block_free);
    tl_record_clear(&input->record);
    g_free(input->items);
}
