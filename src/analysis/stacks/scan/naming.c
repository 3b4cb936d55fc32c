/* From tallied keys to paths of named frames. */
#include "analysis/stacks/code/own-code.h"
#include "analysis/stacks/scan/scan.h"

#define MAX_PATHS (1 << 29)
#define MAX_LEAVES (1 << 24)

char *tl_stacks_dup_process_frame(const TlCatalog *catalog, guint32 index)
{
    const TlProcess *process = tl_catalog_get_process(catalog, index);
    GString *frame = g_string_new("Process ");
    if (index == 0 || process->pid < 0)
        tl_process_append_name(frame, process);
    else
        tl_process_append_label(frame, process);
    return g_string_free(frame, FALSE);
}

char *tl_stacks_dup_thread_frame(const TlCatalog *catalog, guint32 index)
{
    const TlThread *thread = tl_catalog_get_thread(catalog, index);
    if (index == 0 || thread->tid == -1)
        return g_strdup("Thread (?)");
    gboolean is_named = thread->name != NULL && *thread->name != '\0';
    return g_strdup_printf("Thread (%" G_GINT64_FORMAT ")%s%s", thread->tid, is_named ? " " : "",
                           is_named ? thread->name : "");
}

static const char *keep(TlStackSamples *samples, const char *text)
{
    return text != NULL ? g_string_chunk_insert_const(samples->strings, text) : NULL;
}

static inline guint32 extend(TlStackScan *scan, guint32 path, guint32 frame)
{
    return tl_paths_extend(&scan->builder->samples->paths, path, frame);
}

guint32 tl_stack_scan_add_frame(TlStackScan *scan, const TlStackFrame *frame)
{
    TlStackBuilder *builder = scan->builder;
    TlStackSamples *samples = builder->samples;
    guint32 id = GPOINTER_TO_UINT(g_hash_table_lookup(builder->frame_ids, frame->full_name));
    if (id != 0)
        return id;
    char *full_name = g_string_chunk_insert(samples->strings, frame->full_name);
    TlStackFrame kept = {
        .name = g_str_has_suffix(full_name, frame->name) ? full_name + strlen(full_name) - strlen(frame->name)
                                                         : keep(samples, frame->name),
        .full_name = full_name,
        .module = keep(samples, frame->module),
        .path = keep(samples, frame->path),
        .reason = keep(samples, frame->reason),
        .kind = frame->kind,
        .is_framework = frame->is_framework,
    };
    id = samples->frames->len;
    g_array_append_val(samples->frames, kept);
    g_hash_table_insert(builder->frame_ids, full_name, GUINT_TO_POINTER(id));
    return id;
}

guint32 tl_stack_scan_add_label(TlStackScan *scan, TlStackFrameKind kind, const char *text)
{
    return tl_stack_scan_add_frame(scan, &(TlStackFrame){.name = text, .full_name = text, .kind = kind});
}

static guint32 add_code_frame(TlStackScan *scan, guint32 id)
{
    const TlFrame *code = tl_symbolizer_get_frame(scan->symbolizer, id);
    TlCodeFile file = tl_symbolizer_describe_file(scan->symbolizer, code->file);
    gsize folder = file.path != NULL ? strlen(file.path) : 0;
    while (folder > 0 && file.path[folder - 1] != '/' && file.path[folder - 1] != '\\')
        folder--;
    g_autoptr(GString) full_name = g_string_append(g_string_new_len(file.path, (gssize)folder), code->text);
    TlStackFrame frame = {code->text, full_name->str, code->module,
                          .is_framework = tl_frame_is_framework(scan->symbolizer, code)};
    if (code->flags & TL_FRAME_UNRESOLVED) {
        frame.kind = TL_STACK_FRAME_UNRESOLVED;
        frame.path = file.path;
        frame.reason = file.reason;
    } else {
        frame.kind = code->flags & TL_FRAME_KERNEL    ? TL_STACK_FRAME_KERNEL
                     : code->flags & TL_FRAME_MANAGED ? TL_STACK_FRAME_MANAGED
                                                      : TL_STACK_FRAME_NATIVE;
    }
    return tl_stack_scan_add_frame(scan, &frame);
}

static inline guint32 get_code_frame(TlStackScan *scan, guint32 id)
{
    if (id >= scan->code_frames->len)
        g_array_set_size(scan->code_frames, id + 1);
    guint32 *frame = &g_array_index(scan->code_frames, guint32, id);
    if (*frame == 0)
        *frame = add_code_frame(scan, id);
    return *frame;
}

static guint32 add_chain(TlStackScan *scan, guint32 path, guint32 chain)
{
    if (chain == 0)
        return path;
    TlPathNode node = tl_thread_activities_get_chains(scan->activities)->nodes[chain];
    const TlPairKind *kind = tl_activities_get_kind(tl_thread_activities_get_all(scan->activities), node.label);
    g_autofree char *text = g_strconcat("Activity ", kind->name, NULL);
    path = add_chain(scan, path, node.parent);
    return extend(scan, path, tl_stack_scan_add_label(scan, TL_STACK_FRAME_LABEL, text));
}

guint32 tl_stack_scan_add_process_frame(TlStackScan *scan, guint32 process)
{
    const TlCatalog *catalog = tl_trace_get_catalog(scan->filed_under != 0 ? scan->request->trace : scan->trace);
    guint32 index = scan->filed_under != 0 ? scan->filed_under : process;
    const char *name = tl_catalog_get_process(catalog, index)->name;
    g_autofree char *with_id = tl_stacks_dup_process_frame(catalog, index);
    g_autofree char *without_id = g_strconcat("Process ", name != NULL ? name : "?", NULL);
    return tl_stack_scan_add_frame(scan, &(TlStackFrame){.name = scan->request->baseline != NULL ? without_id : with_id,
                                                         .full_name = with_id,
                                                         .kind = TL_STACK_FRAME_PROCESS});
}

static guint32 add_thread_frame(TlStackScan *scan, guint32 thread)
{
    g_autofree char *with_id = tl_stacks_dup_thread_frame(tl_trace_get_catalog(scan->trace), thread);
    return tl_stack_scan_add_frame(scan, &(TlStackFrame){.name = scan->request->baseline != NULL ? "Threads" : with_id,
                                                         .full_name = with_id,
                                                         .kind = TL_STACK_FRAME_LABEL});
}

/* As far as the thread's frame. An await holds no thread, so it gets none. */
static guint32 get_root_path(TlStackScan *scan, const TlTallyKey *key)
{
    guint64 id = (guint64)key->thread << 32 | key->chain;
    guint32 path = tl_id_map_get(&scan->root_paths, id);
    if (path != 0)
        return path;
    guint32 process = tl_catalog_get_thread(tl_trace_get_catalog(scan->trace), key->thread)->process;
    path = extend(scan, 0, tl_stack_scan_add_process_frame(scan, process));
    if (scan->request->by_activity && key->chain == 0)
        path = extend(scan, path, tl_stack_scan_add_label(scan, TL_STACK_FRAME_LABEL, "(No Activity)"));
    path = add_chain(scan, path, key->chain);
    if (scan->facts.basis != TL_STACK_BASIS_AWAITS)
        path = extend(scan, path, add_thread_frame(scan, key->thread));
    tl_id_map_set(&scan->root_paths, id, path);
    return path;
}

/* The stack that was resolved last. Sums are sorted so that the threads which share one follow each other. */
typedef struct {
    guint32 stack;
    guint32 context;
    GArray *frames; /* guint32: ours, innermost first */
} Resolved;

void tl_stack_scan_resolve(TlStackScan *scan, guint32 context, guint32 stack, GArray *frames)
{
    g_array_set_size(frames, 0);
    gboolean is_broken = stack != 0 && tl_symbolizer_resolve_stack(scan->symbolizer, context, stack, frames);
    scan->deepest = MAX(scan->deepest, frames->len);
    for (guint i = 0; i < frames->len; i++)
        g_array_index(frames, guint32, i) = get_code_frame(scan, g_array_index(frames, guint32, i));
    if (is_broken)
        g_array_append_vals(frames, &(guint32){tl_stack_scan_add_label(scan, TL_STACK_FRAME_LABEL, TL_STACK_BROKEN)},
                            1);
}

static void resolve(TlStackScan *scan, const TlTally *tally, const TlTallyKey *key, Resolved *resolved)
{
    if (key->stack & TL_TALLY_ADDRESS) {
        guint64 address = g_array_index(tally->addresses, guint64, key->stack & ~TL_TALLY_ADDRESS);
        guint32 frame = get_code_frame(scan, tl_symbolizer_resolve(scan->symbolizer, key->context, address));
        g_array_append_val(g_array_set_size(resolved->frames, 0), frame);
        scan->deepest = MAX(scan->deepest, 1);
    } else {
        tl_stack_scan_resolve(scan, key->context, key->stack, resolved->frames);
    }
    resolved->stack = key->stack;
    resolved->context = key->context;
}

static guint32 get_path(TlStackScan *scan, const TlTally *tally, const TlTallyKey *key, Resolved *resolved)
{
    guint64 hash = tl_hash_bytes(key, 4 * sizeof(guint32));
    gboolean is_lasting = !(key->stack & TL_TALLY_ADDRESS);
    guint32 path = is_lasting ? tl_id_map_get(&scan->known_paths, hash) : 0;
    if (path != 0)
        return path;
    if (key->stack != resolved->stack || key->context != resolved->context)
        resolve(scan, tally, key, resolved);
    path = get_root_path(scan, key);
    for (guint i = resolved->frames->len; i-- > 0;)
        path = extend(scan, path, g_array_index(resolved->frames, guint32, i));
    /* A full tally has others after it, with many of the same stacks. */
    if (is_lasting && tl_tally_is_full(tally))
        tl_id_map_set(&scan->known_paths, hash, path);
    return path;
}

/* `frames` is scratch space. */
static guint32 append_leaf(TlStackScan *scan, guint32 path, guint32 leaf, GArray *frames)
{
    for (g_array_set_size(frames, 0); leaf != 0; leaf = scan->leaves.nodes[leaf].parent)
        g_array_append_val(frames, scan->leaves.nodes[leaf].label);
    for (guint i = frames->len; i-- > 0;)
        path = extend(scan, path, g_array_index(frames, guint32, i));
    return path;
}

static void add_entry(TlStackScan *scan, guint32 path, const TlTallySum *sum)
{
    GArray *entries = scan->builder->samples->entries;
    GArray *newest = scan->builder->newest, *earlier = scan->builder->earlier;
    if (path >= newest->len)
        g_array_set_size(newest, path + 4096);
    TlStackEntry *entry = NULL;
    guint32 id = g_array_index(newest, guint32, path);
    for (; id != 0; id = g_array_index(earlier, guint32, id - 1)) {
        entry = &g_array_index(entries, TlStackEntry, id - 1);
        if (entry->bucket == sum->key.bucket && entry->is_baseline == scan->is_baseline)
            break;
    }
    if (id == 0) {
        TlStackEntry added = {path, sum->key.bucket, scan->is_baseline, sum->count, sum->metric, sum->first, sum->last};
        g_array_append_val(entries, added);
        g_array_append_val(earlier, g_array_index(newest, guint32, path));
        g_array_index(newest, guint32, path) = entries->len;
        return;
    }
    entry->count += sum->count;
    entry->metric += sum->metric;
    entry->first = MIN(entry->first, sum->first);
    entry->last = MAX(entry->last, sum->last);
}

gboolean tl_stack_scan_flush(TlStackScan *scan, TlTally *tally, GError **error)
{
    if (!tl_tally_sort(tally, scan->task, error))
        return FALSE;
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&scan->mutex);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint32));
    g_autoptr(GArray) leaf_frames = g_array_new(FALSE, FALSE, sizeof(guint32));
    Resolved resolved = {.frames = frames};
    const TlStackSamples *samples = scan->builder->samples;
    guint32 path = 0;
    for (guint32 i = 0; i < tally->count; i++) {
        const TlTallyKey *key = &tally->sums[i].key;
        if (i % 256 == 0 && !tl_task_check(scan->task, error))
            return FALSE;
        if (samples->paths.count > MAX_PATHS || samples->entries->len > MAX_PATHS || scan->leaves.count > MAX_LEAVES)
            return tl_fail(error, TL_ERROR_LIMIT,
                           _("There are too many different stacks: choose a shorter time range"));
        if (i == 0 || memcmp(key, &tally->sums[i - 1].key, 4 * sizeof(guint32)) != 0)
            path = get_path(scan, tally, key, &resolved);
        add_entry(scan, key->leaf != 0 ? append_leaf(scan, path, key->leaf, leaf_frames) : path, &tally->sums[i]);
    }
    tl_tally_clear(tally);
    return TRUE;
}
