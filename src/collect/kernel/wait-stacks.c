#include "collect/kernel/wait-stacks.h"

#include "symbols/live/live-names.h"
#include "symbols/live/tap.h"
#include "symbols/unwind/cfi.h"

#define SAME_SWITCH_NS 200000 /* between a switch's two samples, at most */
#define MAX_FRAMES 256
#define MAX_FILES 64

/* So that a storm of switches cannot keep the collector from its rings: 10,000 a second, and a second's worth at once.
 */
#define NS_PER_UNWINDING 100000
#define BURST_NS TL_NS_PER_SECOND

/* The DWARF numbers of the registers in a copy, which the program counter follows. */
#if defined(__x86_64__)
static const TlArchitecture architecture = {EM_X86_64, 8, 16, 7, 6, G_MAXUINT64};
static const guint8 copied_registers[] = {3, 6, 7};
#elif defined(__aarch64__)
static const TlArchitecture architecture = {EM_AARCH64, 8, 32, 31, 29, G_MAXUINT64 >> 16};
static const guint8 copied_registers[] = {29, 30, 31};
#else
static const TlArchitecture architecture = {EM_NONE};
static const guint8 copied_registers[] = {0};
#endif

struct TlWaitStacks {
    TlTap tap;
    const TlSourceContext *context;
    TlRings *rings;
    const TlKernelEvent *copies;
    GHashTable *mappings; /* a process -> GArray of TlLiveMapping: its ELF files, the newest last */
    GHashTable *files;    /* an identity in `strings` -> TlCfi, or NULL if the file cannot be had */
    GStringChunk *strings;

    guint64 busy_until;
    guint64 n_switches;
    guint64 n_missed;
    guint8 record[TL_PERF_MAX_RECORD];
};

static const char *keep(TlWaitStacks *stacks, const char *text)
{
    return text != NULL ? g_string_chunk_insert_const(stacks->strings, text) : NULL;
}

static void add_module(TlTap *tap, const TlModule *module)
{
    TlWaitStacks *stacks = (TlWaitStacks *)tap;
    tl_sink_add_module(tap->next, module);
    if (tl_image_get_kind(module) != TL_IMAGE_ELF)
        return;
    GArray *list = g_hash_table_lookup(stacks->mappings, GUINT_TO_POINTER(module->process));
    if (list == NULL) {
        list = g_array_new(FALSE, FALSE, sizeof(TlLiveMapping));
        g_hash_table_insert(stacks->mappings, GUINT_TO_POINTER(module->process), list);
    }
    for (guint i = list->len; i-- > 0;) {
        if (g_array_index(list, TlLiveMapping, i).module.address == module->address)
            g_array_remove_index(list, i);
    }
    TlLiveMapping mapping = {*module, TL_IMAGE_ELF, tl_catalog_get_process(tap->sink.catalog, module->process)->pid};
    mapping.module.path = keep(stacks, module->path);
    mapping.module.build_id = keep(stacks, module->build_id);
    g_array_append_val(list, mapping);
}

TlWaitStacks *tl_wait_stacks_new(const TlSourceContext *context, TlKernelEvents *events)
{
    TlRings *rings = architecture.machine != EM_NONE ? tl_rings_new(context->access, TL_RINGS_FOR_COPIES, NULL) : NULL;
    if (rings == NULL)
        return NULL;
    TlKernelEvent *copies = tl_kernel_events_add(events, TL_PERF_EVENT_STACK_COPY, 0, 0);
    copies->own_rings = rings;

    TlWaitStacks *stacks = g_new0(TlWaitStacks, 1);
    stacks->tap.add_module = add_module;
    tl_tap_init(&stacks->tap, context->sink);
    stacks->context = context;
    stacks->rings = rings;
    stacks->copies = copies;
    stacks->mappings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    stacks->files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tl_cfi_free);
    stacks->strings = g_string_chunk_new(4096);
    return stacks;
}

void tl_wait_stacks_free(TlWaitStacks *stacks)
{
    tl_rings_free(stacks->rings);
    g_hash_table_unref(stacks->mappings);
    g_hash_table_unref(stacks->files);
    g_string_chunk_free(stacks->strings);
    g_free(stacks);
}

const TlRings *tl_wait_stacks_get_rings(const TlWaitStacks *stacks)
{
    return stacks->rings;
}

TlSink *tl_wait_stacks_get_sink(TlWaitStacks *stacks)
{
    return &stacks->tap.sink;
}

static const TlLiveMapping *find_mapping(const GArray *list, guint64 address)
{
    for (guint i = list->len; i-- > 0;) {
        const TlLiveMapping *mapping = &g_array_index(list, TlLiveMapping, i);
        if (address - mapping->module.address < mapping->module.size)
            return mapping;
    }
    return NULL;
}

static TlCfi *get_cfi(TlWaitStacks *stacks, const TlLiveMapping *mapping)
{
    const TlModule *module = &mapping->module;
    const char *identity = module->build_id != NULL ? module->build_id : module->path;
    gpointer cfi = NULL;
    if (g_hash_table_lookup_extended(stacks->files, identity, NULL, &cfi))
        return cfi;
    if (g_hash_table_size(stacks->files) == MAX_FILES)
        g_hash_table_remove_all(stacks->files);
    int fd = tl_live_mapping_open(mapping);
    g_autoptr(TlElf) file = fd >= 0 ? tl_elf_new(fd, module->path, NULL) : NULL;
    if (file != NULL && (module->build_id == NULL || tl_build_id_equal(module->build_id, file->build_id)))
        cfi = tl_cfi_new(g_steal_pointer(&file));
    g_hash_table_insert(stacks->files, (gpointer)identity, cfi);
    return cfi;
}

/* Outside ELF files, as in .NET's code, a step follows the frame pointer. Returns the number of frames. */
static guint unwind(TlWaitStacks *stacks, const GArray *mappings, TlFrameState *state, guint64 *frames)
{
    guint count = 0;
    frames[count++] = state->pc;
    while (count < MAX_FRAMES) {
        guint64 address = state->pc - !state->exact;
        const TlLiveMapping *mapping = find_mapping(mappings, address);
        guint64 offset = mapping != NULL ? address - mapping->module.address + mapping->module.file_offset : 0;
        if (!tl_cfi_step(mapping != NULL ? get_cfi(stacks, mapping) : NULL, offset, state) || state->pc >> 56 != 0)
            break;
        frames[count++] = state->pc + (guint64)state->exact; /* readers take it for a return address */
    }
    return count;
}

/* Leaves `copy` after the fixed parts of the ring's first sample that is no older than `time`. */
static gboolean peek_copy(TlWaitStacks *stacks, TlRing *ring, guint64 time, TlPerfOrigin *origin, TlCursor *copy)
{
    for (TlPerfRecord record; tl_rings_peek(stacks->rings, ring, &record); tl_ring_pop(ring, &record)) {
        *copy = record.body;
        tl_cursor_take(copy, 12);
        origin->tid = (gint32)tl_cursor_u32(copy);
        origin->time = tl_cursor_u64(copy);
        tl_cursor_take(copy, 8);
        if (record.type == PERF_RECORD_SAMPLE && origin->time >= time)
            return TRUE;
    }
    return FALSE;
}

static gboolean read_state(TlCursor copy, TlFrameState *state)
{
    *state = (TlFrameState){&architecture, .exact = TRUE};
    if (tl_cursor_u64(&copy) != PERF_SAMPLE_REGS_ABI_64)
        return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(copied_registers); i++) {
        state->registers[copied_registers[i]] = tl_cursor_u64(&copy);
        state->known |= G_GUINT64_CONSTANT(1) << copied_registers[i];
    }
    state->pc = tl_cursor_u64(&copy);
    state->stack_address = state->registers[architecture.stack_pointer];
    TlCursor room = tl_cursor_sub(&copy, tl_cursor_u64(&copy));
    state->stack = tl_cursor_sub(&room, tl_cursor_u64(&copy));
    return !copy.failed && !room.failed;
}

static gboolean take_turn(TlWaitStacks *stacks, guint64 time)
{
    if (stacks->busy_until > time + BURST_NS)
        return FALSE;
    stacks->busy_until = MAX(stacks->busy_until, time) + NS_PER_UNWINDING;
    return TRUE;
}

/* The user's frames of a switch, or none. */
static guint find_frames(TlWaitStacks *stacks, const TlPerfOrigin *origin, guint64 *frames)
{
    TlRing *ring = tl_rings_find(stacks->rings, origin->cpu);
    TlPerfOrigin other;
    TlCursor copy;
    stacks->n_switches++;
    gboolean is_found = ring != NULL && peek_copy(stacks, ring, origin->time - SAME_SWITCH_NS, &other, &copy);

    /* A copy that went unclaimed, such as an outsider's, may stand before it. */
    while (is_found && other.tid != origin->tid && other.time < origin->time)
        is_found = peek_copy(stacks, ring, other.time + 1, &other, &copy);
    if (!is_found || other.tid != origin->tid || other.time > origin->time + SAME_SWITCH_NS) {
        stacks->n_missed++;
        return 0;
    }
    guint32 process = tl_tracker_get_process(stacks->context->tracker, origin->pid);
    const GArray *mappings = g_hash_table_lookup(stacks->mappings, GUINT_TO_POINTER(process));
    TlFrameState state;
    guint count = 0;
    if (mappings != NULL && read_state(copy, &state)) {
        if (take_turn(stacks, origin->time))
            count = unwind(stacks, mappings, &state, frames);
        else
            stacks->n_missed++;
    }
    peek_copy(stacks, ring, other.time + 1, &other, &copy);
    return count;
}

/* The kernel's walk can go on beyond the end of the copy. Gives the number of our frames before the first that both
 * have, and leaves `walked` at that one; or all of ours, where they reach further. */
static guint join(const guint64 *frames, guint count, TlCursor *walked)
{
    TlCursor caller = *walked;
    tl_cursor_take(&caller, 8);
    guint n_walked = (guint)(tl_cursor_left(&caller) / 8);
    TlCursor ahead = caller;
    guint64 address = tl_cursor_u64(&ahead);
    for (guint i = 1; i < count; i++) {
        if (frames[i] == address && n_walked > count - i) {
            *walked = caller;
            return i;
        }
    }
    if (count <= n_walked)
        return 0;
    *walked = tl_cursor(NULL, 0);
    return count;
}

void tl_wait_stacks_mend(TlWaitStacks *stacks, const TlKernelEvent *event, const TlPerfOrigin *origin,
                         TlPerfRecord *record)
{
    guint64 frames[MAX_FRAMES];
    guint count = find_frames(stacks, origin, frames);
    if (count < 2 || tl_cursor_left(&record->body) + sizeof frames > sizeof stacks->record)
        return;

    TlCursor rest = record->body;
    TlCursor head = tl_cursor_sub(&rest, event->tracepoint != NULL ? 40 : 32);
    guint64 depth = tl_cursor_u64(&rest);
    TlCursor walked = tl_cursor_sub(&rest, MIN(depth, TL_PERF_MAX_RECORD) * 8), in_kernel = walked;
    while (tl_cursor_u64(&walked) != PERF_CONTEXT_USER && !walked.failed)
        continue;
    in_kernel.end = walked.at;
    TlCursor first = walked;
    if (rest.failed || tl_cursor_u64(&first) != frames[0])
        return;
    count = join(frames, count, &walked);

    guint8 *out = tl_perf_put_bytes(stacks->record, head);
    out = tl_perf_put(out, (tl_cursor_left(&in_kernel) + tl_cursor_left(&walked)) / 8 + count, 8);
    out = tl_perf_put_bytes(tl_perf_put_bytes(out, in_kernel), tl_cursor(frames, count * sizeof *frames));
    out = tl_perf_put_bytes(tl_perf_put_bytes(out, walked), rest);
    record->body = tl_cursor(stacks->record, (gsize)(out - stacks->record));
}

void tl_wait_stacks_skip(TlWaitStacks *stacks, guint64 time)
{
    for (guint i = 0; i < stacks->rings->rings->len; i++)
        peek_copy(stacks, tl_rings_get(stacks->rings, i), time - SAME_SWITCH_NS, &(TlPerfOrigin){0}, &(TlCursor){0});
}

static gboolean has_ended(gpointer process, gpointer list, gpointer catalog)
{
    return tl_catalog_get_process(catalog, GPOINTER_TO_UINT(process))->end != TL_NO_TIME;
}

void tl_wait_stacks_prune(TlWaitStacks *stacks)
{
    g_hash_table_foreach_remove(stacks->mappings, has_ended, stacks->tap.sink.catalog);
}

void tl_wait_stacks_finish(TlWaitStacks *stacks)
{
    guint percent = stacks->n_switches > 0 ? (guint)(100 * stacks->n_missed / stacks->n_switches) : 0;
    if (percent >= 1 && stacks->n_missed >= 100 && stacks->copies->fds->len > 0)
        tl_catalog_note_fault(
            stacks->tap.sink.catalog, TL_FAULT_NOTE, stacks->context->source, 1,
            N_("Threads switched so often that %u%% of their waits were not unwound. Those stacks may "
               "end in the C library."),
            percent);
}
