#include "analysis/requests/stack-names.h"

#include "base/hash.h"
#include "symbols/symbolizer.h"

#define MAX_KEPT 65536
#define MIN_SAMPLES 3 /* fewer could be anywhere by chance */

struct TlStackNames {
    const TlCatalog *catalog;
    TlSymbolizer *symbolizer;
    TlIdMap numbers;
    GArray *kept; /* TlNamedStack */
    GArray *frames;
    GStringChunk *strings;
};

static void clear_name(gpointer name)
{
    g_free(((TlNamedStack *)name)->frames);
}

TlStackNames *tl_stack_names_new(TlTrace *trace, const TlTask *task, GError **error)
{
    TlSymbolizer *symbolizer = tl_symbolizer_obtain(trace, task, error);
    if (symbolizer == NULL)
        return NULL;
    TlStackNames names = {tl_trace_get_catalog(trace),
                          symbolizer,
                          {0},
                          g_array_new(FALSE, FALSE, sizeof(TlNamedStack)),
                          g_array_new(FALSE, FALSE, sizeof(guint32)),
                          g_string_chunk_new(4096)};
    g_array_set_clear_func(names.kept, clear_name);
    return g_memdup2(&names, sizeof names);
}

void tl_stack_names_free(TlStackNames *names)
{
    if (names == NULL)
        return;
    tl_symbolizer_unref(names->symbolizer);
    tl_id_map_clear(&names->numbers);
    g_array_unref(names->kept);
    g_array_unref(names->frames);
    g_string_chunk_free(names->strings);
    g_free(names);
}

static const char *get_method(TlStackNames *names, const TlFrame *frame)
{
    g_autofree char *method = g_strndup(frame->function, MAX(strcspn(frame->function, "("), 1));
    /* The compiler turns an async Shop.Cart.Add into Shop.Cart+<Add>d__3.MoveNext. */
    char *open = g_str_has_suffix(method, ".MoveNext") ? strstr(method, "+<") : NULL;
    char *close = open != NULL ? open + 2 + strcspn(open + 2, "<>") : NULL;
    if (close != NULL && close > open + 2 && g_str_has_prefix(close, ">d__")) {
        *close = '\0';
        *open = '.';
        memmove(open + 1, open + 2, (gsize)(close - open - 1));
    } else if (open != NULL && g_str_has_suffix(method, ">d.MoveNext") && strstr(open, "+<<") != NULL) {
        /* And an async lambda in that method into Shop.Cart+<>c+<<Add>b__3_0>d.MoveNext. */
        const char *outer = strstr(open, "+<<") + 1;
        outer += strspn(outer, "<");
        g_autofree char *owner =
            g_strdup_printf("%.*s.%.*s", (int)(open - method), method, (int)strcspn(outer, ">"), outer);
        g_autofree char *text = g_strdup_printf(_("a lambda of %s"), owner);
        return g_string_chunk_insert_const(names->strings, text);
    }
    return g_string_chunk_insert_const(names->strings, method);
}

gboolean tl_frame_is_idle(const char *function)
{
    static const char *const names[] = {"LowLevelLifoSemaphore", "UnfairSemaphore", "GetQueuedCompletionStatus",
                                        "NtRemoveIoCompletion", "NtWaitForWorkViaWorkerFactory"};
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        if (strstr(function, names[i]) != NULL)
            return TRUE;
    return FALSE;
}

static gboolean is_framework(const TlFrame *frame)
{
    static const char *const prefixes[] = {"System.",
                                           "Microsoft.",
                                           "Interop",
                                           "dynamicClass",
                                           "ILStubClass",
                                           "DomainBoundILStubClass",
                                           "DomainNeutralILStubClass"};
    for (guint i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(frame->function, prefixes[i]))
            return TRUE;
    return FALSE;
}

static TlNamedStack make_name(TlStackNames *names, gboolean is_broken)
{
    TlNamedStack name = {.is_cut = is_broken, .frames = g_new0(const char *, names->frames->len + 1)};
    const char *api = NULL;
    for (guint i = 0; i < names->frames->len; i++) {
        const TlFrame *frame = tl_symbolizer_get_frame(names->symbolizer, g_array_index(names->frames, guint32, i));
        name.frames[i] = frame->text;
        name.is_cut &= !(frame->flags & TL_FRAME_MANAGED);
        name.is_idle |= tl_frame_is_idle(frame->function);
        if (frame->flags & (TL_FRAME_KERNEL | TL_FRAME_UNRESOLVED))
            continue;
        name.has_managed |= (frame->flags & TL_FRAME_MANAGED) != 0;
        name.is_in_http |= g_str_has_prefix(frame->function, "System.Net.Http.");
        if (name.innermost == NULL)
            name.innermost = get_method(names, frame);
        if (name.caller != NULL || !(frame->flags & TL_FRAME_MANAGED))
            continue;
        if (is_framework(frame)) {
            api = get_method(names, frame);
        } else {
            name.caller = get_method(names, frame);
            name.api = api;
        }
    }
    return name;
}

const TlNamedStack *tl_stack_names_get(TlStackNames *names, TlStackAt at)
{
    guint32 source = tl_catalog_get_process_of(names->catalog, at.thread)->source;
    guint32 context = at.stack != 0 ? tl_symbolizer_get_context(names->symbolizer, source, at.thread, at.time) : 0;
    guint64 key = (guint64)context << 32 | at.stack;
    if (tl_id_map_get(&names->numbers, key) == 0) {
        if (names->kept->len == MAX_KEPT) {
            g_array_set_size(names->kept, 0);
            tl_id_map_empty(&names->numbers);
        }
        g_array_set_size(names->frames, 0);
        gboolean is_broken =
            at.stack != 0 && tl_symbolizer_resolve_stack(names->symbolizer, context, at.stack, names->frames);
        TlNamedStack name = make_name(names, is_broken);
        tl_id_map_set(&names->numbers, key, g_array_append_val(names->kept, name)->len);
    }
    return &g_array_index(names->kept, TlNamedStack, tl_id_map_get(&names->numbers, key) - 1);
}

const char *tl_stack_names_find_hottest(TlStackNames *names, const TlWaterfall *waterfall, guint *percent)
{
    if (waterfall->intervals->len == 0)
        return NULL;
    g_auto(TlIdMap) counts = {0};
    const char *hottest = NULL;
    guint32 thread = waterfall->request->thread, most = 0, total = 0;
    for (guint i = 0; i < waterfall->intervals->len; i++) {
        guint32 other = g_array_index(waterfall->intervals, TlThreadInterval, i).thread;
        if (tl_catalog_get_thread(names->catalog, other)->process == waterfall->request->process)
            thread = other;
    }
    for (guint i = 0; i < waterfall->samples->len; i++) {
        const TlStackCount *sample = &g_array_index(waterfall->samples, TlStackCount, i);
        const TlNamedStack *name =
            tl_stack_names_get(names, (TlStackAt){sample->stack, thread, waterfall->request->end});
        /* A wall-clock sample of a waiting thread ends in the same few methods of .NET, whoever waits. */
        const char *method = waterfall->has_wall_samples && name->caller != NULL ? name->caller : name->innermost;
        total += sample->count;
        if (method == NULL || (waterfall->has_wall_samples && name->is_idle))
            continue;
        guint32 count = tl_id_map_get(&counts, (guintptr)method) + sample->count;
        tl_id_map_set(&counts, (guintptr)method, count);
        hottest = count > most ? method : hottest;
        most = MAX(most, count);
    }
    *percent = total > 0 ? (guint)((guint64)most * 100 / total) : 0;
    return most >= MIN_SAMPLES ? hottest : NULL;
}
