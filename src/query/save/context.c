#include "query/save/context.h"

#include "base/search.h"
#include "base/sort/compare.h"
#include "facts/binder.h"
#include "query/events/extensions.h"
#include "query/filter/process-filter.h"

TlSelectedBy tl_filter_get_selected_by(const TlFilter *filter)
{
    gboolean tests_content =
        !tl_input_is_blank(filter->text) || !tl_input_is_blank(filter->where) || !tl_input_is_blank(filter->activity);
    return (filter->start != TL_NO_TIME || filter->end != TL_NO_TIME ? TL_SELECTED_BY_TIME : 0) |
           (filter->type_names != NULL || filter->type_patterns != NULL ? TL_SELECTED_BY_TYPE : 0) |
           (!tl_input_is_blank(filter->process) ? TL_SELECTED_BY_PROCESS : 0) |
           (filter->thread != 0 || filter->tid != -1 ? TL_SELECTED_BY_THREAD : 0) |
           (tests_content ? TL_SELECTED_BY_CONTENT : 0);
}

/* A flag for each type. Context types have no entry among the names, so they pass if the listed type of the same name
 * does. */
static guint8 *dup_passing_types(TlRowSet *rows)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    const guint8 *listed = tl_matcher_get_types(tl_row_set_get_matcher(rows));
    gboolean by_type = (tl_filter_get_selected_by(tl_row_set_get_filter(rows)) & TL_SELECTED_BY_TYPE) != 0;
    guint8 *flags = g_new0(guint8, tl_trace_get_n_types(trace) + 1);
    for (guint32 i = 0; i < tl_trace_get_n_types(trace); i++) {
        const TlTypeName *name = tl_trace_find_name(trace, tl_trace_get_type(trace, i)->name);
        flags[i] = !by_type || (name != NULL && listed[name->types[0]]);
    }
    return flags;
}

/* A flag for each type that is kept whatever the process filter says. A batch holds the switches of many threads, and
 * only the next batch tells which thread ran after its last one, so a thread's schedule needs them all. */
static guint8 *dup_batch_types(TlRowSet *rows)
{
    static const char *const kinds[] = {"switch.batch"};
    static const TlFactSet facts = {kinds, G_N_ELEMENTS(kinds)};
    gboolean selects =
        tl_filter_get_selected_by(tl_row_set_get_filter(rows)) & (TL_SELECTED_BY_PROCESS | TL_SELECTED_BY_THREAD);
    return tl_binder_dup_types(tl_binder_get(tl_row_set_get_trace(rows), &facts), selects ? TL_ALL_KINDS : 0);
}

static gboolean may_hold_context(const TlTrace *trace, const TlBlockSummary *summary, const guint8 *batches)
{
    for (const TlTypeCount *count = summary->counts; count < summary->counts + summary->n_counts; count++)
        if (batches[count->type] || tl_trace_get_type(trace, count->type)->stored->flags & TL_TYPE_CONTEXT)
            return TRUE;
    return FALSE;
}

/* Keeps the `wanted` events outside the range. Within it, keeps batches and what was context already. */
static gboolean keep_passing(TlSavedContext *context, TlRowSet *rows, const GArray *wanted, const TlTask *task,
                             GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    gint64 start = tl_matcher_get_start(tl_row_set_get_matcher(rows));
    gint64 end = tl_matcher_get_end(tl_row_set_get_matcher(rows));
    TlProcessFilter *processes = tl_process_filter_new(trace, tl_row_set_get_filter(rows), NULL, error);
    if (processes == NULL)
        return FALSE;
    g_autofree guint8 *types = dup_passing_types(rows);
    g_autofree guint8 *batches = dup_batch_types(rows);
    g_autofree guint16 *kept = g_new(guint16, TL_BLOCK_EVENTS);
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    for (guint index = 0, next = 0; index < tl_trace_get_n_blocks(trace) && tl_task_check(task, NULL); index++) {
        const TlBlockSummary *summary = tl_trace_get_block(trace, index);
        guint first = next, count = 0;
        while (next < wanted->len && g_array_index(wanted, guint64, next) < summary->first_event + summary->n_events)
            next++;
        if ((first == next && !may_hold_context(trace, summary, batches)) ||
            !tl_event_reader_load(reader, index, TL_BLOCK_TIME))
            continue;
        for (guint row = 0; row < summary->n_events; row++) {
            gboolean is_wanted = FALSE;
            for (; first < next && g_array_index(wanted, guint64, first) == summary->first_event + row; first++)
                is_wanted = TRUE;
            guint32 type = reader->block->type[row];
            gboolean is_inside = start <= reader->block->time[row] && reader->block->time[row] <= end;
            gboolean is_context = (tl_trace_get_type(trace, type)->stored->flags & TL_TYPE_CONTEXT) != 0;
            if (!types[type] || !(is_inside || is_wanted))
                continue;
            gboolean is_listed = is_inside && !is_context;
            if (batches[type] &&
                (!is_listed || tl_process_filter_keep(processes, reader, &(guint16){(guint16)row}, 1) == 0))
                g_array_append_vals(context->positions, &(guint64){summary->first_event + row}, 1);
            else if (!is_listed)
                kept[count++] = (guint16)row;
        }
        count = tl_process_filter_keep(processes, reader, kept, count);
        for (guint i = 0; i < count; i++)
            g_array_append_vals(context->positions, &(guint64){summary->first_event + kept[i]}, 1);
    }
    tl_process_filter_free(processes);
    g_array_sort(context->positions, tl_compare_uint64);
    return tl_task_check(task, error);
}

gboolean tl_saved_context_init(TlSavedContext *context, TlRowSet *rows, const TlTask *task, GError **error)
{
    *context = (TlSavedContext){g_array_new(FALSE, FALSE, sizeof(guint64)), g_array_new(FALSE, FALSE, sizeof(TlGap))};
    TlSelectedBy by = tl_filter_get_selected_by(tl_row_set_get_filter(rows));
    if (by & TL_SELECTED_BY_CONTENT)
        return TRUE;
    const TlMatcher *matcher = tl_row_set_get_matcher(rows);
    const TlQueryExtensions *extensions = tl_query_get_extensions(tl_row_set_get_trace(rows));
    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(guint64));
    if (by & TL_SELECTED_BY_TIME && extensions->find_context != NULL &&
        !extensions->find_context(tl_row_set_get_trace(rows), tl_matcher_get_start(matcher),
                                  tl_matcher_get_end(matcher), wanted, context->gaps, task, error))
        return FALSE;
    g_array_sort(wanted, tl_compare_uint64);
    return keep_passing(context, rows, wanted, task, error);
}

void tl_saved_context_clear(TlSavedContext *context)
{
    g_clear_pointer(&context->positions, g_array_unref);
    g_clear_pointer(&context->gaps, g_array_unref);
}

static guint count_before(const GArray *positions, guint64 limit)
{
    return (guint)TL_PARTITION_POINT(positions->len, i, g_array_index(positions, guint64, i) < limit);
}

/* Merges from the back, in place. No row is in both lists. */
guint tl_saved_context_add_rows(const TlSavedContext *context, const TlBlockSummary *block, guint16 *rows, guint count)
{
    guint first = count_before(context->positions, block->first_event);
    guint end = count_before(context->positions, block->first_event + block->n_events);
    guint total = count + end - first;
    for (guint out = total; end > first;) {
        guint16 row = (guint16)(g_array_index(context->positions, guint64, end - 1) - block->first_event);
        if (count > 0 && rows[count - 1] > row) {
            rows[--out] = rows[--count];
        } else {
            rows[--out] = row;
            end--;
        }
    }
    return total;
}
