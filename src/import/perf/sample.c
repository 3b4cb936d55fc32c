#include "import/perf/sample.h"

#include "model/layout.h"

/* Newer than the oldest kernel headers that we build with. */
#define FORMAT_LOST (1 << 4)
#define BRANCH_COUNTERS (1 << 19)
#define CONTEXT_USER_DEFERRED ((guint64)-640)

#define MODE_MAP "map Mode 0=Unknown 1=Kernel 2=User 3=Hypervisor 4=GuestKernel 5=GuestUser\n"

typedef struct {
    guint64 bit;
    const char *fields;
} Word;

/* Parts of 8 bytes that are kept as they are, in the order stored: before the interrupt's registers, and after. */
static const Word early_words[] = {
    {PERF_SAMPLE_WEIGHT, " weight:u64"},
    {PERF_SAMPLE_WEIGHT_STRUCT, " weight:u32 weight2:u16 weight3:u16"},
    {PERF_SAMPLE_DATA_SRC, " data_src:u64/hex"},
    {PERF_SAMPLE_TRANSACTION, " transaction:u64/hex"},
    {0},
};
static const Word late_words[] = {
    {PERF_SAMPLE_PHYS_ADDR, " phys_addr:ptr"},
    {PERF_SAMPLE_CGROUP, " cgroup:u64"},
    {PERF_SAMPLE_DATA_PAGE_SIZE, " data_page_size:u64"},
    {PERF_SAMPLE_CODE_PAGE_SIZE, " code_page_size:u64"},
    {0},
};
static const Word time_words[] = {
    {PERF_FORMAT_TOTAL_TIME_ENABLED, " time_enabled:u64"},
    {PERF_FORMAT_TOTAL_TIME_RUNNING, " time_running:u64"},
    {0},
};
static const Word counter_words[] = {
    {PERF_FORMAT_ID, " id:u64"},
    {FORMAT_LOST, " lost:u64"},
    {0},
};

static void append_words(GString *text, const Word *words, guint64 present)
{
    for (; words->bit != 0; words++) {
        if (present & words->bit)
            g_string_append(text, words->fields);
    }
}

static gsize size_of_words(const Word *words, guint64 present)
{
    gsize size = 0;
    for (; words->bit != 0; words++)
        size += present & words->bit ? 8 : 0;
    return size;
}

static gboolean has_period(const TlPerfAttr *attr)
{
    return attr->sample_type & PERF_SAMPLE_PERIOD || !attr->is_frequency;
}

/* Whether a tracepoint's sample stands for more than one hit. */
static gboolean is_thinned(const TlPerfAttr *attr)
{
    return has_period(attr) && (attr->is_frequency || attr->period > 1);
}

static void append_counters(GString *text, guint64 format)
{
    gboolean group = (format & PERF_FORMAT_GROUP) != 0;
    g_string_append(text, group ? " n_counters:u64" : " value:u64");
    append_words(text, time_words, format);
    g_string_append(text, group ? " counters:{ value:u64" : "");
    append_words(text, counter_words, format);
    g_string_append(text, group ? " }[n_counters]" : "");
}

char *tl_perf_sample_dup_layout(const TlPerfAttr *attr, const TlPerfTracepoint *tracepoint, const char *provider,
                                const char *name, guint32 id)
{
    guint64 has = attr->sample_type;
    GString *text = g_string_new("provider ");
    tl_layout_append_word(text, provider);
    g_string_append_printf(text, "\n%sevent %u v0 ",
                           tracepoint != NULL ? tl_perf_tracepoint_get_maps(tracepoint) : MODE_MAP, id);
    tl_layout_append_word(text, name);

    if (tracepoint != NULL) {
        g_string_append(text, has & PERF_SAMPLE_RAW ? tl_perf_tracepoint_get_fields(tracepoint) : "");
        g_string_append(text, is_thinned(attr) ? " sample_period:u64" : "");
    } else {
        g_string_append(text, has & PERF_SAMPLE_IP ? " ip:ptr" : "");
        g_string_append(text, has_period(attr) ? " period:u64" : "");
        g_string_append(text, " mode:u8@Mode");
        g_string_append(text, has & PERF_SAMPLE_RAW ? " raw:bin16" : "");
    }
    g_string_append(text, has & PERF_SAMPLE_ADDR ? " addr:ptr" : "");
    if (has & PERF_SAMPLE_READ)
        append_counters(text, attr->read_format);
    if (has & PERF_SAMPLE_BRANCH_STACK)
        g_string_append(text, " branches:{ from:ptr to:ptr flags:u64/hex }[=u16]");
    if (has & PERF_SAMPLE_REGS_USER)
        g_string_append(text, " user_regs_abi:u8 user_regs_mask:u64/hex user_regs:ptr[=u16]");
    g_string_append(text, has & PERF_SAMPLE_STACK_USER ? " user_stack:bin16" : "");
    append_words(text, early_words, has);
    if (has & PERF_SAMPLE_REGS_INTR)
        g_string_append(text, " intr_regs_abi:u8 intr_regs_mask:u64/hex intr_regs:ptr[=u16]");
    append_words(text, late_words, has);
    g_string_append(text, has & PERF_SAMPLE_AUX ? " aux:bin16" : "");
    g_string_append_c(text, '\n');
    return g_string_free(text, FALSE);
}

char *tl_perf_sample_dup_member_layout(const char *name)
{
    TlPerfAttr plain = {.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD};
    return tl_perf_sample_dup_layout(&plain, NULL, "perf", name, PERF_RECORD_SAMPLE);
}

static TlCursor take_array(TlCursor *body, guint64 count, gsize unit)
{
    return tl_cursor_sub(body, MIN(count, TL_PERF_MAX_RECORD) * unit);
}

static guint8 *put_counted(guint8 *out, TlCursor bytes, gsize unit)
{
    return tl_perf_put_bytes(tl_perf_put(out, tl_cursor_left(&bytes) / unit, 2), bytes);
}

static TlCursor take_counters(TlCursor *body, guint64 format)
{
    TlCursor ahead = *body;
    gsize size = 8 + size_of_words(time_words, format);
    if (format & PERF_FORMAT_GROUP) {
        guint64 count = tl_cursor_u64(&ahead);
        return tl_cursor_sub(body, size + MIN(count, TL_PERF_MAX_RECORD) * (8 + size_of_words(counter_words, format)));
    }
    return tl_cursor_sub(body, size + size_of_words(counter_words, format));
}

/* The values with their ids, without what goes before them. Without ids, nothing tells whose they are. */
static TlCursor find_values(TlCursor counters, guint64 format)
{
    if (format & PERF_FORMAT_GROUP)
        tl_cursor_take(&counters, 8 + size_of_words(time_words, format));
    return format & PERF_FORMAT_ID ? counters : tl_cursor(NULL, 0);
}

gboolean tl_perf_sample_next_counter(TlPerfSample *sample, const TlPerfAttr *attr, guint64 *id, guint64 *value)
{
    guint64 format = attr->read_format;
    if (tl_cursor_left(&sample->counters) == 0)
        return FALSE;
    *value = tl_cursor_u64(&sample->counters);
    tl_cursor_take(&sample->counters, format & PERF_FORMAT_GROUP ? 0 : size_of_words(time_words, format));
    *id = tl_cursor_u64(&sample->counters);
    tl_cursor_take(&sample->counters, format & FORMAT_LOST ? 8 : 0);
    return !sample->counters.failed;
}

void tl_perf_sample_add_call_chain(TlPerfSample *sample, TlCursor *body)
{
    guint64 count = tl_cursor_u64(body);
    TlCursor chain = take_array(body, count, 8);
    guint n_frames = sample->n_frames;
    for (const guint8 *at = chain.at; at < chain.end && n_frames < TL_MAX_STACK_DEPTH; at += 8) {
        guint64 address;
        memcpy(&address, at, 8);
        address = GUINT64_FROM_LE(address);
        if (G_UNLIKELY(address == CONTEXT_USER_DEFERRED)) {
            TlCursor cookie = tl_cursor(at + 8, (gsize)(chain.end - at - 8));
            sample->cookie = tl_cursor_u64(&cookie);
            break;
        }
        sample->frames[n_frames] = address;
        n_frames += address < (guint64)PERF_CONTEXT_MAX && address != 0;
    }
    sample->n_frames = n_frames;
}

static guint8 *copy_branches(guint8 *out, TlCursor *body, guint64 branch_sample_type)
{
    guint64 count = tl_cursor_u64(body);
    tl_cursor_take(body, branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX ? 8 : 0);
    out = put_counted(out, take_array(body, count, 24), 24);
    take_array(body, branch_sample_type & BRANCH_COUNTERS ? count : 0, 8);
    return out;
}

static guint8 *copy_registers(guint8 *out, TlCursor *body, guint64 mask)
{
    guint64 abi = tl_cursor_u64(body);
    out = tl_perf_put(tl_perf_put(out, abi, 1), mask, 8);
    return put_counted(out, take_array(body, abi != 0 ? (guint64)__builtin_popcountll(mask) : 0, 8), 8);
}

static guint8 *copy_user_stack(guint8 *out, TlCursor *body)
{
    guint64 room = tl_cursor_u64(body);
    TlCursor stack = tl_cursor_sub(body, room);
    guint64 used = room != 0 ? tl_cursor_u64(body) : 0;
    return put_counted(out, tl_cursor_sub(&stack, MIN(used, room)), 1);
}

/* The parts after the raw data, which few recordings have. */
static guint8 *copy_tail(guint8 *out, TlCursor *body, const TlPerfAttr *attr)
{
    guint64 has = attr->sample_type;
    if (has & PERF_SAMPLE_BRANCH_STACK)
        out = copy_branches(out, body, attr->branch_sample_type);
    if (has & PERF_SAMPLE_REGS_USER)
        out = copy_registers(out, body, attr->user_regs_mask);
    if (has & PERF_SAMPLE_STACK_USER)
        out = copy_user_stack(out, body);
    out = tl_perf_put_bytes(out, tl_cursor_sub(body, size_of_words(early_words, has)));
    if (has & PERF_SAMPLE_REGS_INTR)
        out = copy_registers(out, body, attr->intr_regs_mask);
    out = tl_perf_put_bytes(out, tl_cursor_sub(body, size_of_words(late_words, has)));
    if (has & PERF_SAMPLE_AUX) {
        guint64 size = tl_cursor_u64(body);
        out = put_counted(out, tl_cursor_sub(body, size), 1);
    }
    return out;
}

static inline guint64 read_if(TlCursor *body, guint64 present, guint64 fallback)
{
    return present ? tl_cursor_u64(body) : fallback;
}

/* The user frames under an interrupt are those of whatever it interrupted. */
static void keep_kernel_frames(TlPerfSample *sample, TlCursor chain)
{
    guint n_kernel = 0;
    for (guint64 left = tl_cursor_u64(&chain); left > 0 && n_kernel < sample->n_frames; left--) {
        guint64 address = tl_cursor_u64(&chain);
        if (address == (guint64)PERF_CONTEXT_USER)
            break;
        n_kernel += address < (guint64)PERF_CONTEXT_MAX && address != 0;
    }
    sample->n_frames = n_kernel;
    sample->cookie = 0;
}

void tl_perf_sample_make_member(TlPerfSample *sample, const TlPerfRecord *record)
{
    sample->stored_period = tl_perf_put(sample->payload, sample->ip, 8);
    guint8 *out = tl_perf_put(sample->stored_period, sample->period, 8);
    *out++ = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    sample->size = (gsize)(out - sample->payload);
}

gboolean tl_perf_sample_read(TlPerfSample *sample, const TlPerfAttr *attr, const TlPerfTracepoint *tracepoint,
                             const TlPerfRecord *record)
{
    guint64 has = attr->sample_type;
    TlCursor body = record->body;
    read_if(&body, has & PERF_SAMPLE_IDENTIFIER, 0);
    guint64 ip = read_if(&body, has & PERF_SAMPLE_IP, 0);
    read_if(&body, has & PERF_SAMPLE_TID, 0);
    read_if(&body, has & PERF_SAMPLE_TIME, 0);
    guint64 addr = read_if(&body, has & PERF_SAMPLE_ADDR, 0);
    read_if(&body, has & PERF_SAMPLE_ID, 0);
    read_if(&body, has & PERF_SAMPLE_STREAM_ID, 0);
    read_if(&body, has & PERF_SAMPLE_CPU, 0);
    sample->period = read_if(&body, has & PERF_SAMPLE_PERIOD, attr->period);
    TlCursor counters = has & PERF_SAMPLE_READ ? take_counters(&body, attr->read_format) : tl_cursor(NULL, 0);
    sample->counters = has & PERF_SAMPLE_READ ? find_values(counters, attr->read_format) : counters;

    TlCursor chain = body;
    sample->n_frames = 0;
    sample->cookie = 0;
    if (has & PERF_SAMPLE_CALLCHAIN)
        tl_perf_sample_add_call_chain(sample, &body);
    sample->ip = attr->type != PERF_TYPE_TRACEPOINT ? ip : 0;
    guint32 raw_size = has & PERF_SAMPLE_RAW ? tl_cursor_u32(&body) : 0;
    TlCursor raw = tl_cursor_sub(&body, raw_size), undeclared = tl_cursor(raw.at, 0);
    sample->in_interrupt = attr->type == PERF_TYPE_TRACEPOINT && tl_perf_tracepoint_is_in_interrupt(raw);
    if (sample->in_interrupt)
        keep_kernel_frames(sample, chain);

    guint8 *out = sample->payload;
    if (tracepoint == NULL)
        out = has & PERF_SAMPLE_IP ? tl_perf_put(out, ip, 8) : out;
    else if (has & PERF_SAMPLE_RAW && (out = tl_perf_tracepoint_pack(tracepoint, raw, out, &undeclared)) == NULL)
        return FALSE;
    sample->stored_period = (tracepoint == NULL ? has_period(attr) : is_thinned(attr)) ? out : NULL;
    out = sample->stored_period != NULL ? tl_perf_put(out, sample->period, 8) : out;
    if (tracepoint == NULL) {
        *out++ = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
        out = has & PERF_SAMPLE_RAW ? put_counted(out, raw, 1) : out;
    }
    out = has & PERF_SAMPLE_ADDR ? tl_perf_put(out, addr, 8) : out;
    out = has & PERF_SAMPLE_READ ? tl_perf_put_bytes(out, counters) : out;
    if (has & ~(guint64)PERF_SAMPLE_IDENTIFIER & ~((guint64)PERF_SAMPLE_BRANCH_STACK - 1))
        out = copy_tail(out, &body, attr);
    if (tl_cursor_left(&undeclared) > 0)
        out = tl_perf_put_bytes(out, undeclared);
    sample->size = (gsize)(out - sample->payload);
    return !body.failed;
}
