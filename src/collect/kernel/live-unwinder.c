#include "collect/kernel/live-unwinder.h"

#include "symbols/live/live-names.h"
#include "symbols/live/sink-filter.h"
#include "symbols/unwind/cfi.h"

#define SAME_SWITCH_NS 200000 /* between a switch's two samples, at most */
#define MAX_FRAMES 1024
#define MAX_FILES 128
#define MAX_FRAME_BYTES (8 << 20) /* the usual size of a whole stack */

/* What precedes the call chain in a sample record: id, thread, time and processor, and for some one more word. */
#define SAMPLE_HEAD_BYTES 32
#define LONG_SAMPLE_HEAD_BYTES 40

/* A CPU sample copies as much as lets a ring hold the samples of RING_NS, within these limits. */
#define MIN_COPY_BYTES 4096
#define MAX_COPY_BYTES 32768
#define RING_NS (250 * TL_NS_PER_MS)

/* Unwinding is charged these times against the trace's clock, and may run a second ahead of it. They are several times
 * the real cost, so that a storm of switches or many busy processors leave the collector time for its rings. */
#define NS_PER_WAIT 100000
#define NS_PER_SAMPLE 10000
#define NS_PER_FRAME 1000
#define BURST_NS TL_NS_PER_SECOND

/* The DWARF numbers of the registers in a copy. Of a caller's, rules hardly ever read more than two. */
#define PC 0xff
#if defined(__x86_64__)
static const TlArchitecture architecture = {EM_X86_64, 8, 16, 7, 6, G_MAXUINT64, ~(guint64)(1 << 3 | 1 << 6)};
static const guint8 copied_registers[] = {0, 3, 2, 1, 4, 5, 6, 7, PC, 8, 9, 10, 11, 12, 13, 14, 15};
#elif defined(__aarch64__)
static const TlArchitecture architecture = {EM_AARCH64, 8, 32, 31, 29, G_MAXUINT64 >> 16, ~(guint64)(3 << 29)};
static const guint8 copied_registers[] = {29, 30, 31, PC};
#else
static const TlArchitecture architecture = {EM_NONE};
static const guint8 copied_registers[] = {PC};
#endif

/* The time that one kind of event may take, and how often it did not get its unwinding. */
typedef struct {
    guint64 busy_until;
    guint64 n_events;
    guint64 n_missed;
} Budget;

struct TlLiveUnwinder {
    TlSinkFilter filter;
    const TlSourceContext *context;
    TlRings *rings; /* for the copies of waits; NULL without them, like the next */
    const TlKernelEvent *copies;
    GHashTable *mappings; /* a process -> GArray of TlLiveMapping: its ELF files */
    GHashTable *files;    /* an identity in `strings` -> TlCfi, or NULL if the file cannot be had */
    GStringChunk *strings;

    Budget samples;
    Budget waits;
    guint n_frames;
    guint64 frames[MAX_FRAMES];
    guint8 record[TL_PERF_MAX_RECORD];
};

/* A sample record's body, in parts. */
typedef struct {
    TlCursor head;
    TlCursor kernel_chain; /* up to and including PERF_CONTEXT_USER */
    TlCursor user_chain;
    TlCursor rest;
} Sample;

static const char *keep(TlLiveUnwinder *unwinder, const char *text)
{
    return text != NULL ? g_string_chunk_insert_const(unwinder->strings, text) : NULL;
}

static void add_module(TlSinkFilter *filter, const TlModule *module)
{
    TlLiveUnwinder *unwinder = (TlLiveUnwinder *)filter;
    tl_sink_add_module(filter->next, module);
    TlImageKind kind = tl_image_get_kind(module);
    GArray *list = g_hash_table_lookup(unwinder->mappings, GUINT_TO_POINTER(module->process));
    for (guint i = list != NULL ? list->len : 0; i-- > 0;) {
        /* What is mapped at the start of an older file, as after an exec, replaces it. */
        if (g_array_index(list, TlLiveMapping, i).module.address - module->address < module->size)
            g_array_remove_index(list, i);
    }
    if (kind != TL_IMAGE_ELF && kind != TL_IMAGE_VDSO)
        return;
    if (list == NULL) {
        list = g_array_new(FALSE, FALSE, sizeof(TlLiveMapping));
        g_hash_table_insert(unwinder->mappings, GUINT_TO_POINTER(module->process), list);
    }
    TlLiveMapping mapping = {*module, kind, tl_catalog_get_process(filter->sink.catalog, module->process)->pid};
    mapping.module.path = keep(unwinder, module->path);
    mapping.module.build_id = keep(unwinder, module->build_id);
    g_array_append_val(list, mapping);
}

/* Cuts the unused room off the end of a copy, which is: ABI, registers, size of the room, room, and size of its used
 * part. FALSE, with `copy` unchanged, if it is no such thing. */
static gboolean cut_unused_room(TlCursor *copy)
{
    TlCursor rest = *copy;
    tl_cursor_take(&rest, 8 + 8 * G_N_ELEMENTS(copied_registers));
    TlCursor room = tl_cursor_sub(&rest, tl_cursor_u64(&rest));
    guint64 n_used = tl_cursor_u64(&rest);
    if (rest.failed || tl_cursor_left(&rest) != 0 || tl_cursor_left(&room) < MIN_COPY_BYTES ||
        n_used > tl_cursor_left(&room))
        return FALSE;
    copy->end = room.at + n_used / 8 * 8;
    return TRUE;
}

/* This runs on the rings' thread too, so it knows a CPU sample by its layout and not by its event. */
static void trim_sample(TlPerfRecord *record, gboolean is_memory_short)
{
    TlCursor copy = record->body;
    if (record->type != PERF_RECORD_SAMPLE || tl_cursor_left(&copy) < MIN_COPY_BYTES)
        return;
    tl_cursor_take(&copy, LONG_SAMPLE_HEAD_BYTES);
    guint64 depth = tl_cursor_u64(&copy);
    tl_cursor_take(&copy, MIN(depth, TL_PERF_MAX_RECORD) * 8);
    if (cut_unused_room(&copy))
        record->body.end = is_memory_short ? copy.at : copy.end;
}

static void copy_at_samples(const TlSourceContext *context, TlRings *rings, TlKernelEvent *samples)
{
    guint64 room = tl_rings_get_min_size(rings) * samples->spec.config / RING_NS;
    guint32 size = (guint32)MIN(room, MAX_COPY_BYTES) & TL_PERF_EVENT_COPY_SIZE;
    g_debug("Each CPU sample copies %u bytes of the stack", size);
    samples->spec.flags |= size;
    if (size != 0)
        tl_rings_start_backlog(rings, trim_sample);
    else
        tl_source_context_warn(context, TL_FAULT_NOTE, "%s",
                               N_("The kernel's buffers are too small to unwind CPU samples at this rate, so stacks "
                                  "end early in code without frame pointers. Sample less often."));
}

TlLiveUnwinder *tl_live_unwinder_new(const TlSourceContext *context, TlKernelEvents *events, TlKernelEvent *samples,
                                     gboolean has_waits)
{
    if (architecture.machine == EM_NONE)
        return NULL;
    TlLiveUnwinder *unwinder = g_new0(TlLiveUnwinder, 1);
    if (samples != NULL)
        copy_at_samples(context, events->rings, samples);
    if (has_waits)
        unwinder->rings = tl_rings_new(context->access, TL_RINGS_SHARE_LIMIT | TL_RINGS_LARGE_RECORDS, NULL);
    if (unwinder->rings != NULL) {
        TlKernelEvent *copies = tl_kernel_events_add(events, TL_PERF_EVENT_STACK_COPY, 0, 0);
        copies->own_rings = unwinder->rings;
        unwinder->copies = copies;
    }
    unwinder->filter.add_module = add_module;
    tl_sink_filter_init(&unwinder->filter, context->sink);
    unwinder->context = context;
    unwinder->mappings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    unwinder->files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tl_cfi_free);
    unwinder->strings = g_string_chunk_new(4096);
    return unwinder;
}

void tl_live_unwinder_free(TlLiveUnwinder *unwinder)
{
    g_clear_pointer(&unwinder->rings, tl_rings_free);
    g_hash_table_unref(unwinder->mappings);
    g_hash_table_unref(unwinder->files);
    g_string_chunk_free(unwinder->strings);
    g_free(unwinder);
}

const TlRings *tl_live_unwinder_get_wait_rings(const TlLiveUnwinder *unwinder)
{
    return unwinder->rings;
}

TlSink *tl_live_unwinder_get_sink(TlLiveUnwinder *unwinder)
{
    return &unwinder->filter.sink;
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

static TlCfi *get_cfi(TlLiveUnwinder *unwinder, const TlLiveMapping *mapping)
{
    const TlModule *module = &mapping->module;
    const char *identity = module->build_id != NULL ? module->build_id : module->path;
    gpointer cfi = NULL;
    if (g_hash_table_lookup_extended(unwinder->files, identity, NULL, &cfi))
        return cfi;
    if (g_hash_table_size(unwinder->files) == MAX_FILES)
        g_hash_table_remove_all(unwinder->files);
    int fd = mapping->kind == TL_IMAGE_ELF ? tl_live_mapping_open(mapping) : -1;
    g_autoptr(TlElf) file = mapping->kind == TL_IMAGE_VDSO ? tl_elf_new_vdso()
                            : fd >= 0                      ? tl_elf_new(fd, module->path, NULL)
                                                           : NULL;
    if (file != NULL && (module->build_id == NULL || tl_build_id_equal(module->build_id, file->build_id)))
        cfi = tl_cfi_new(g_steal_pointer(&file));
    else
        g_debug("%s cannot be read, so it is unwound by frame pointers", module->path);
    g_hash_table_insert(unwinder->files, (gpointer)identity, cfi);
    return cfi;
}

/* Fills `frames`, and leaves `state` in the last. Outside ELF files, as in .NET's code, a step follows the frame
 * pointer. */
static void unwind(TlLiveUnwinder *unwinder, const GArray *mappings, TlFrameState *state)
{
    guint count = 0;
    unwinder->frames[count++] = state->pc;
    while (count < MAX_FRAMES) {
        guint64 address = state->pc - !state->exact;
        const TlLiveMapping *mapping = find_mapping(mappings, address);
        guint64 offset = mapping != NULL ? address - mapping->module.address + mapping->module.file_offset : 0;
        TlFrameState caller = *state;
        if (!tl_cfi_step(mapping != NULL ? get_cfi(unwinder, mapping) : NULL, offset, &caller) || caller.pc >> 56 != 0)
            break;
        *state = caller;
        if (state->exact && count > 1) /* a handler returns to the start of the signal's stub */
            unwinder->frames[count - 1]++;
        unwinder->frames[count++] = state->pc + (guint64)state->exact; /* readers take it for a return address */
    }
    unwinder->n_frames = count;
}

/* Leaves `copy` after the fixed parts of the ring's first sample that is no older than `time`. */
static gboolean peek_copy(TlLiveUnwinder *unwinder, TlRing *ring, guint64 time, TlPerfOrigin *origin, TlCursor *copy)
{
    for (TlPerfRecord record; tl_rings_peek(unwinder->rings, ring, &record); tl_ring_pop(ring, &record)) {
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

/* `copy` has had its unused room cut off. */
static gboolean read_state(TlCursor copy, TlFrameState *state)
{
    *state = (TlFrameState){&architecture, .exact = TRUE};
    if (tl_cursor_u64(&copy) != PERF_SAMPLE_REGS_ABI_64)
        return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(copied_registers); i++) {
        if (copied_registers[i] == PC) {
            state->pc = tl_cursor_u64(&copy);
        } else {
            state->registers[copied_registers[i]] = tl_cursor_u64(&copy);
            state->known |= G_GUINT64_CONSTANT(1) << copied_registers[i];
        }
    }
    state->stack_address = state->registers[architecture.stack_pointer];
    tl_cursor_take(&copy, 8);
    state->stack = copy;
    return !copy.failed;
}

static gboolean split_sample(TlCursor body, gsize head_size, Sample *sample)
{
    sample->head = tl_cursor_sub(&body, head_size);
    guint64 depth = tl_cursor_u64(&body);
    sample->kernel_chain = sample->user_chain = tl_cursor_sub(&body, MIN(depth, TL_PERF_MAX_RECORD) * 8);
    while (tl_cursor_left(&sample->user_chain) > 0 && tl_cursor_u64(&sample->user_chain) != PERF_CONTEXT_USER)
        continue;
    sample->kernel_chain.end = sample->user_chain.at;
    sample->rest = body;
    return !body.failed;
}

/* Combines our frames, which go from `first` to `last`, with the kernel's walk, which goes on beyond the end of the
 * copy. That walk is repeated within the copy. If it comes to the frame pointer of `last`, what it found from there on
 * follows our frames, and is left in `walked`. FALSE if the kernel's walk alone is the better stack. */
static gboolean join(const TlLiveUnwinder *unwinder, const GArray *mappings, TlFrameState first,
                     const TlFrameState *last, TlCursor *walked)
{
    guint64 target = last->registers[architecture.frame_pointer];
    guint n_repeated = 1;
    while (first.registers[architecture.frame_pointer] != target) {
        if (!tl_cfi_step(NULL, 0, &first)) {
            walked->at = walked->end;
            return n_repeated <= unwinder->n_frames;
        }
        n_repeated++;
    }
    tl_cursor_take(walked, MIN(tl_cursor_left(walked), 8 * (gsize)n_repeated));

    /* In code without frame pointers the register holds anything, and the kernel took that for a frame. */
    TlCursor ahead = *walked;
    gboolean is_on_stack = target - last->registers[architecture.stack_pointer] < MAX_FRAME_BYTES;
    if (!is_on_stack && find_mapping(mappings, tl_cursor_u64(&ahead)) == NULL)
        walked->at = walked->end;
    return TRUE;
}

/* Points `record` at the sample with a stack unwound from `copy`, if that succeeds. */
static void replace_stack(TlLiveUnwinder *unwinder, const TlPerfOrigin *origin, Sample sample, TlCursor copy,
                          Budget *budget, TlPerfRecord *record)
{
    guint32 process = tl_tracker_get_process(unwinder->context->tracker, origin->pid);
    const GArray *mappings = g_hash_table_lookup(unwinder->mappings, GUINT_TO_POINTER(process));
    TlFrameState first;
    TlCursor innermost = sample.user_chain;
    if (mappings == NULL || !read_state(copy, &first) || tl_cursor_u64(&innermost) != first.pc ||
        tl_cursor_left(&record->body) + sizeof unwinder->frames > sizeof unwinder->record)
        return;
    if (budget->busy_until > origin->time + BURST_NS) {
        budget->n_missed++;
        return;
    }
    TlFrameState last = first;
    unwind(unwinder, mappings, &last);
    guint64 cost =
        (budget == &unwinder->waits ? NS_PER_WAIT : NS_PER_SAMPLE) + (guint64)unwinder->n_frames * NS_PER_FRAME;
    budget->busy_until = MAX(budget->busy_until, origin->time) + cost;
    if (unwinder->n_frames < 2 || !join(unwinder, mappings, first, &last, &sample.user_chain))
        return;

    TlCursor unwound = tl_cursor(unwinder->frames, unwinder->n_frames * sizeof *unwinder->frames);
    gsize depth = (tl_cursor_left(&sample.kernel_chain) + tl_cursor_left(&sample.user_chain)) / 8 + unwinder->n_frames;
    guint8 *out = tl_perf_put(tl_perf_put_bytes(unwinder->record, sample.head), depth, 8);
    out = tl_perf_put_bytes(tl_perf_put_bytes(out, sample.kernel_chain), unwound);
    out = tl_perf_put_bytes(tl_perf_put_bytes(out, sample.user_chain), sample.rest);
    record->body = tl_cursor(unwinder->record, (gsize)(out - unwinder->record));
}

static void complete_cpu_sample(TlLiveUnwinder *unwinder, const TlPerfOrigin *origin, TlPerfRecord *record)
{
    Sample sample;
    if (!split_sample(record->body, LONG_SAMPLE_HEAD_BYTES, &sample))
        return;
    TlCursor copy = sample.rest;
    record->body.end = sample.rest.end = copy.at;
    unwinder->samples.n_events++;
    if (tl_cursor_left(&copy) > 0)
        replace_stack(unwinder, origin, sample, copy, &unwinder->samples, record);
    else
        unwinder->samples.n_missed++;
}

static void complete_wait(TlLiveUnwinder *unwinder, const TlKernelEvent *event, const TlPerfOrigin *origin,
                          TlPerfRecord *record)
{
    TlRing *ring = tl_rings_find(unwinder->rings, origin->cpu);
    TlPerfOrigin other;
    TlCursor copy;
    unwinder->waits.n_events++;
    gboolean is_found = ring != NULL && peek_copy(unwinder, ring, origin->time - SAME_SWITCH_NS, &other, &copy);

    /* A copy that went unclaimed, such as a non-member's, may stand before it. */
    while (is_found && other.tid != origin->tid && other.time < origin->time)
        is_found = peek_copy(unwinder, ring, other.time + 1, &other, &copy);
    if (!is_found || other.tid != origin->tid || other.time > origin->time + SAME_SWITCH_NS) {
        unwinder->waits.n_missed++;
        return;
    }
    Sample sample;
    if (cut_unused_room(&copy) &&
        split_sample(record->body, event->tracepoint != NULL ? LONG_SAMPLE_HEAD_BYTES : SAMPLE_HEAD_BYTES, &sample))
        replace_stack(unwinder, origin, sample, copy, &unwinder->waits, record);
    peek_copy(unwinder, ring, other.time + 1, &other, &copy);
}

void tl_live_unwinder_complete(TlLiveUnwinder *unwinder, const TlKernelEvent *event, const TlPerfOrigin *origin,
                               TlPerfRecord *record)
{
    if (event->spec.flags & TL_PERF_EVENT_COPY_SIZE)
        complete_cpu_sample(unwinder, origin, record);
    else if (unwinder->rings != NULL && event->spec.flags & TL_PERF_EVENT_STACKS &&
             (event->role == TL_ROLE_SWITCH || event->spec.kind == TL_PERF_EVENT_BLOCKING))
        complete_wait(unwinder, event, origin, record);
}

void tl_live_unwinder_skip(TlLiveUnwinder *unwinder, guint64 time)
{
    for (guint i = 0; unwinder->rings != NULL && i < unwinder->rings->rings->len; i++)
        peek_copy(unwinder, tl_rings_get(unwinder->rings, i), time - SAME_SWITCH_NS, &(TlPerfOrigin){0},
                  &(TlCursor){0});
}

static gboolean has_ended(gpointer process, gpointer list, gpointer catalog)
{
    return tl_catalog_get_process(catalog, GPOINTER_TO_UINT(process))->end != TL_NO_TIME;
}

void tl_live_unwinder_prune(TlLiveUnwinder *unwinder)
{
    g_hash_table_foreach_remove(unwinder->mappings, has_ended, unwinder->filter.sink.catalog);
}

/* 0 if too few were missed to matter. */
static guint get_missed_percent(const Budget *budget)
{
    return budget->n_missed >= 100 ? (guint)(100 * budget->n_missed / budget->n_events) : 0;
}

void tl_live_unwinder_finish(TlLiveUnwinder *unwinder)
{
    TlCatalog *catalog = unwinder->filter.sink.catalog;
    guint waits = get_missed_percent(&unwinder->waits), samples = get_missed_percent(&unwinder->samples);
    if (waits > 0 && unwinder->copies->fds->len > 0)
        tl_catalog_note_fault(
            catalog, TL_FAULT_NOTE, unwinder->context->source, 1,
            N_("Threads switched so often that %u%% of their waits were not unwound. Those stacks may "
               "end in the C library."),
            waits);
    if (samples > 0)
        tl_catalog_note_fault(catalog, TL_FAULT_NOTE, unwinder->context->source, 1,
                              N_("The collector could not keep up, so %u%% of the CPU samples were not unwound. Those "
                                 "stacks end early in code without frame pointers. Sample less often."),
                              samples);
}
