#include "collect/rules/stop-reason.h"

#include "base/text.h"
#include "query/rows/row-set.h"

#define STOP_EVENT "Tracelark/Stop"
#define MAX_CANDIDATES 16

gboolean tl_stop_reason_may_exist(TlTrace *trace)
{
    for (guint i = 0; i < tl_trace_get_n_names(trace); i++) {
        const TlTypeName *name = tl_trace_get_name(trace, i);
        if (g_str_equal(name->name, STOP_EVENT))
            return TRUE;
    }
    return FALSE;
}

static char *dup_text(const TlRecord *record, const char *field)
{
    const TlValue *value = tl_record_find(record, field);
    gboolean has_text = value != NULL && value->kind == TL_VALUE_TEXT8 && value->size > 0;
    return has_text ? tl_text_dup_8bit(value->data, value->size) : NULL;
}

TlStopReason *tl_stop_reason_find(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autoptr(TlFilter) filter = tl_filter_new();
    filter->type_names = g_strdupv((char *[]){STOP_EVENT, NULL});
    g_autoptr(TlRowSet) rows = tl_row_set_new(trace, filter, NULL, task, error);
    guint count = rows != NULL ? (guint)MIN(tl_row_set_get_count(rows), MAX_CANDIDATES) : 0;
    guint64 positions[MAX_CANDIDATES];
    if (count == 0 || !tl_row_set_read_positions(rows, 0, count, positions, task, error))
        return NULL;
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    for (guint i = 0; i < count; i++) {
        if (!tl_event_reader_seek(reader, positions[i], TL_BLOCK_ALL))
            continue;
        const TlRecord *record = tl_event_reader_decode(reader);
        g_autofree char *rule = dup_text(record, "rule"), *reason = dup_text(record, "reason");
        if (rule != NULL) {
            TlStopReason *found = g_new(TlStopReason, 1);
            *found = (TlStopReason){positions[i], reader->block->time[reader->row], g_strdup(reason ? reason : rule)};
            return found;
        }
    }
    return NULL;
}

void tl_stop_reason_free(TlStopReason *reason)
{
    g_free(reason->reason);
    g_free(reason);
}
