#include "analysis/requests/builder/resolved-stacks.h"

#include "base/hash.h"

static guint64 hash_frames(const TlSymbolizer *symbolizer, const GArray *frames)
{
    guint64 hash = 0;
    for (guint i = 0; i < frames->len; i++) {
        const TlFrame *frame = tl_symbolizer_get_frame(symbolizer, g_array_index(frames, guint32, i));
        hash = tl_hash_mix(hash, tl_hash_bytes(frame->text, strlen(frame->text)) + frame->flags);
    }
    return hash;
}

gboolean tl_resolved_stacks_add(GArray *log, TlSymbolizer *symbolizer, guint32 context, guint32 stack, GArray *frames)
{
    gboolean is_broken = tl_symbolizer_resolve_stack(symbolizer, context, stack, frames);
    if (log != NULL)
        g_array_append_vals(log, &(TlResolvedStack){context, stack, hash_frames(symbolizer, frames)}, 1);
    return is_broken;
}

gboolean tl_resolved_stacks_are_current(const GArray *log, TlTrace *trace, const TlTask *task)
{
    g_autoptr(TlSymbolizer) symbolizer = log->len > 0 ? tl_symbolizer_obtain(trace, task, NULL) : NULL;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (guint i = 0; i < log->len; i++) {
        const TlResolvedStack *logged = &g_array_index(log, TlResolvedStack, i);
        if (symbolizer == NULL || !tl_task_check(task, NULL))
            return FALSE;
        tl_symbolizer_resolve_stack(symbolizer, logged->context, logged->stack, frames);
        if (hash_frames(symbolizer, frames) != logged->hash)
            return FALSE;
    }
    return TRUE;
}
