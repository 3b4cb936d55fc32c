#include "analysis/requests/stack-names.h"

#include "analysis/requests/builder/resolved-stacks.h"
#include "analysis/requests/path/methods.h"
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
    GArray *log;
};

static void clear_name(gpointer name)
{
    g_free(((TlNamedStack *)name)->frames);
}

TlStackNames *tl_stack_names_new(TlTrace *trace, GArray *log, const TlTask *task, GError **error)
{
    TlSymbolizer *symbolizer = tl_symbolizer_obtain(trace, task, error);
    if (symbolizer == NULL)
        return NULL;
    TlStackNames names = {tl_trace_get_catalog(trace),
                          symbolizer,
                          {0},
                          g_array_new(FALSE, FALSE, sizeof(TlNamedStack)),
                          g_array_new(FALSE, FALSE, sizeof(guint32)),
                          g_string_chunk_new(4096),
                          log};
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
    g_autofree char *method = tl_method_dup_name(frame->function);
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

static gboolean is_in_same_class(const char *a, const char *b)
{
    const char *dot = strrchr(a, '.');
    return dot != NULL && strncmp(a, b, (gsize)(dot - a + 1)) == 0;
}

TlNamedStack tl_stack_names_describe(const GArray *methods)
{
    const TlMethodName *all = (const TlMethodName *)methods->data;
    TlNamedStack name = {.managed = methods->len > 0 ? all[0].name : NULL};
    guint end = 0, caller = 0;
    for (guint i = 0; i < methods->len; i++)
        name.all_roles |= 1U << all[i].role;
    while (end < methods->len && all[end].role != TL_METHOD_DISPATCHER)
        end++;
    while (caller < end && all[caller].role != TL_METHOD_APP && all[caller].role != TL_METHOD_MIDDLEWARE)
        caller++;
    /* If the trace lists no classes, the innermost method is the best that it can tell. */
    for (guint i = 0; i < caller && (caller == end || all[caller].role != TL_METHOD_APP); i++)
        caller = all[i].role == TL_METHOD_UNKNOWN ? i : caller;
    for (guint i = 0; i < caller; i++)
        name.roles |= 1U << all[i].role;
    if (caller == end)
        return name;
    name.caller = all[caller].name;
    name.api = caller > 0 ? all[caller - 1].name : NULL;
    name.is_middleware = all[caller].role == TL_METHOD_MIDDLEWARE;
    for (guint i = caller + 1; i < end && (name.outer == NULL || is_in_same_class(name.caller, name.outer)); i++)
        if (all[i].role == all[caller].role && !name.is_middleware && !g_str_equal(all[i].name, name.caller))
            name.outer = all[i].name;
    return name;
}

static TlNamedStack make_name(TlStackNames *names, gboolean is_broken)
{
    g_autoptr(GArray) methods = g_array_new(FALSE, FALSE, sizeof(TlMethodName));
    const char **frames = g_new0(const char *, names->frames->len + 1), *innermost = NULL;
    gboolean is_idle = FALSE;
    for (guint i = 0; i < names->frames->len; i++) {
        const TlFrame *frame = tl_symbolizer_get_frame(names->symbolizer, g_array_index(names->frames, guint32, i));
        frames[i] = frame->text;
        is_broken &= !(frame->flags & TL_FRAME_MANAGED);
        is_idle |= tl_frame_is_idle(frame->function);
        if (frame->flags & (TL_FRAME_KERNEL | TL_FRAME_UNRESOLVED))
            continue;
        if (innermost == NULL)
            innermost = get_method(names, frame);
        if (frame->flags & TL_FRAME_MANAGED)
            g_array_append_vals(methods,
                                &(TlMethodName){get_method(names, frame), tl_method_find_role(frame->function)}, 1);
    }
    TlNamedStack name = tl_stack_names_describe(methods);
    name.innermost = innermost;
    name.is_idle = is_idle;
    name.is_cut = is_broken;
    name.frames = frames;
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
            at.stack != 0 && tl_resolved_stacks_add(names->log, names->symbolizer, context, at.stack, names->frames);
        TlNamedStack name = make_name(names, is_broken);
        tl_id_map_set(&names->numbers, key, g_array_append_val(names->kept, name)->len);
    }
    return &g_array_index(names->kept, TlNamedStack, tl_id_map_get(&names->numbers, key) - 1);
}

/* Adds to a sum, and returns it. */
static guint32 add_count(TlIdMap *sums, guint64 key, guint32 count)
{
    guint32 sum = (guint32)MIN((guint64)tl_id_map_get(sums, key) + count, G_MAXUINT32);
    tl_id_map_set(sums, key, sum);
    return sum;
}

TlHotMethod tl_stack_names_find_hottest(TlStackNames *names, const TlWaterfall *waterfall, const GArray *counts)
{
    g_auto(TlIdMap) sums = {0};
    TlHotMethod hottest = {0};
    guint32 thread = waterfall->request->thread, most = 0;
    for (guint i = 0; i < waterfall->intervals->len; i++) {
        guint32 other = g_array_index(waterfall->intervals, TlThreadInterval, i).thread;
        if (tl_catalog_get_thread(names->catalog, other)->process == waterfall->request->process)
            thread = other;
    }
    for (guint i = 0; i < counts->len; i++) {
        const TlStackCount *sample = &g_array_index(counts, TlStackCount, i);
        const TlNamedStack *name =
            tl_stack_names_get(names, (TlStackAt){sample->stack, thread, waterfall->request->end});
        const char *method = name->caller != NULL ? name->caller : name->innermost;
        hottest.total += sample->count;
        if (method == NULL || name->is_idle)
            continue;
        guint32 sum = add_count(&sums, (guintptr)method, sample->count);
        hottest.method = sum > most ? method : hottest.method;
        most = MAX(most, sum);
    }
    if (most < MIN_SAMPLES)
        return (TlHotMethod){.total = hottest.total};
    hottest.percent = (guint)((guint64)most * 100 / hottest.total);
    tl_id_map_empty(&sums);
    for (guint i = 0; i < counts->len; i++) {
        const TlStackCount *sample = &g_array_index(counts, TlStackCount, i);
        const TlNamedStack *name =
            tl_stack_names_get(names, (TlStackAt){sample->stack, thread, waterfall->request->end});
        if (name->caller == hottest.method && name->api != NULL &&
            add_count(&sums, (guintptr)name->api, sample->count) > most / 2)
            hottest.api = name->api;
    }
    return hottest;
}
