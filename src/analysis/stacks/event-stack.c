#include "analysis/stacks/event-stack.h"

#include "analysis/stacks/samples.h"
#include "symbols/symbolizer.h"

#define COLUMNS (TL_BLOCK_TIME | TL_BLOCK_THREAD | TL_BLOCK_SOURCE | TL_BLOCK_STACK)

/* The texts are the symbolizer's. */
static GPtrArray *dup_texts(TlSymbolizer *symbolizer, const TlEventReader *reader)
{
    TlEvent event;
    tl_block_get_event(reader->block, reader->row, &event);
    GPtrArray *texts = g_ptr_array_new();
    if (event.stack == 0)
        return texts;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint32));
    guint32 context = tl_symbolizer_get_context(symbolizer, event.source, event.thread, event.time);
    gboolean is_broken = tl_symbolizer_resolve_stack(symbolizer, context, event.stack, frames);
    for (guint i = 0; i < frames->len; i++)
        g_ptr_array_add(texts, (gpointer)tl_symbolizer_get_frame(symbolizer, g_array_index(frames, guint32, i))->text);
    if (is_broken)
        g_ptr_array_add(texts, (gpointer)TL_STACK_BROKEN);
    return texts;
}

GStrv tl_event_stack_dup_frames(TlTrace *trace, guint64 position, const TlTask *task, GError **error)
{
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    if (!tl_event_reader_seek(reader, position, COLUMNS)) {
        tl_fail(error, TL_ERROR_DAMAGED, _("The block that holds this event cannot be read"));
        return NULL;
    }
    if (reader->block->stack[reader->row] == 0)
        return g_new0(char *, 1);
    g_autoptr(TlSymbolizer) symbolizer = tl_symbolizer_obtain(trace, task, error);
    if (symbolizer == NULL)
        return NULL;
    g_autoptr(GPtrArray) texts = dup_texts(symbolizer, reader);
    g_ptr_array_add(texts, NULL);
    return g_strdupv((GStrv)texts->pdata);
}

static gboolean has_stacks(TlTrace *trace, guint32 type)
{
    return tl_trace_get_type(trace, type)->stored->n_with_stack > 0;
}

static gconstpointer prepare(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autoptr(TlSymbolizer) symbolizer = tl_symbolizer_obtain(trace, task, error);
    return symbolizer != NULL ? trace : NULL;
}

/* Asks for the symbolizer each time, because a column outlasts a change of the symbol paths. */
static TlCell get_call_stack(gconstpointer state, TlEventReader *reader)
{
    if (reader->block->stack[reader->row] == 0)
        return tl_cell_null();
    g_autoptr(TlSymbolizer) symbolizer = tl_symbolizer_obtain(reader->trace, NULL, NULL);
    if (symbolizer == NULL)
        return tl_cell_null();
    g_autoptr(GPtrArray) texts = dup_texts(symbolizer, reader);
    for (guint i = 0; i < texts->len; i++)
        g_string_append_c(g_string_append(reader->text, texts->pdata[i]), ';');
    return tl_cell_text(reader->text->str);
}

const TlComputedColumn tl_column_call_stack = {
    .name = "CallStack",
    .needs = COLUMNS,
    .applies = has_stacks,
    .prepare = prepare,
    .get = get_call_stack,
};

char *tl_event_stack_dup_query(const char *frame)
{
    g_autofree char *whole = g_strconcat(frame, ";", NULL);
    GString *query = g_string_new("CallStack Contains ");
    tl_input_append_quoted(query, whole);
    return g_string_free(query, FALSE);
}
