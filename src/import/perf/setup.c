#include "import/perf/setup.h"

#include "base/hash.h"
#include "base/text.h"
#include "base/timestamp.h"

#define MAX_ATTRS 4096
#define FLAG_INHERIT (1 << 1)
#define FLAG_FREQ (1 << 10)
#define FLAG_SAMPLE_ID_ALL (1 << 18)
#define FLAG_USE_CLOCKID (1 << 25)
#define SAMPLE_ID_PARTS                                                                                                \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |                   \
     PERF_SAMPLE_IDENTIFIER)

struct TlPerfSetup {
    GPtrArray *attrs;
    TlIdMap ids;             /* to an attr's index + 1 */
    GHashTable *tracepoints; /* by id */
    GHashTable *build_ids;   /* by path */
};

static void attr_free(gpointer data)
{
    g_free(((TlPerfAttr *)data)->given_name);
    g_free(data);
}

TlPerfSetup *tl_perf_setup_new(void)
{
    TlPerfSetup *setup = g_new0(TlPerfSetup, 1);
    setup->attrs = g_ptr_array_new_with_free_func(attr_free);
    setup->tracepoints = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tl_perf_tracepoint_free);
    setup->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return setup;
}

void tl_perf_setup_free(TlPerfSetup *setup)
{
    g_ptr_array_unref(setup->attrs);
    tl_id_map_clear(&setup->ids);
    g_hash_table_unref(setup->tracepoints);
    g_hash_table_unref(setup->build_ids);
    g_free(setup);
}

TlPerfAttr *tl_perf_setup_add_attr(TlPerfSetup *setup, const void *data, gsize size)
{
    if (size < PERF_ATTR_SIZE_VER0 || setup->attrs->len == MAX_ATTRS)
        return NULL;
    /* What an older version lacks reads as zero. */
    TlCursor cursor = tl_cursor(data, size);
    TlPerfAttr *attr = g_new0(TlPerfAttr, 1);
    attr->index = setup->attrs->len;
    attr->type = tl_cursor_u32(&cursor);
    tl_cursor_take(&cursor, 4);
    attr->config = tl_cursor_u64(&cursor);
    attr->period = tl_cursor_u64(&cursor);
    attr->sample_type = tl_cursor_u64(&cursor);
    attr->read_format = tl_cursor_u64(&cursor);
    guint64 flags = tl_cursor_u64(&cursor);
    attr->is_inherited = (flags & FLAG_INHERIT) != 0;
    attr->is_frequency = (flags & FLAG_FREQ) != 0;
    attr->sample_id_all = (flags & FLAG_SAMPLE_ID_ALL) != 0;
    tl_cursor_take(&cursor, 24);
    attr->branch_sample_type = tl_cursor_u64(&cursor);
    attr->user_regs_mask = tl_cursor_u64(&cursor);
    tl_cursor_take(&cursor, 4);
    gint32 clock = (gint32)tl_cursor_u32(&cursor);
    attr->clock = flags & FLAG_USE_CLOCKID ? clock : -1;
    attr->intr_regs_mask = tl_cursor_u64(&cursor);
    g_ptr_array_add(setup->attrs, attr);
    return attr;
}

void tl_perf_setup_add_id(TlPerfSetup *setup, const TlPerfAttr *attr, guint64 id)
{
    tl_id_map_set(&setup->ids, id, attr->index + 1);
}

void tl_perf_attr_set_name(TlPerfAttr *attr, TlCursor name)
{
    if (tl_cursor_left(&name) == 0 || name.at[0] == '\0')
        return;
    name = tl_cursor(name.at, MIN(tl_cursor_left(&name), 256));
    g_free(attr->given_name);
    attr->given_name = tl_cursor_dup_astr(&name);
}

const TlPerfTracepoint *tl_perf_setup_add_format(TlPerfSetup *setup, const char *system, const char *text, gsize size,
                                                 guint long_size)
{
    TlPerfTracepoint *tracepoint = tl_perf_tracepoint_new(system, text, size, long_size);
    if (tracepoint == NULL)
        return NULL;
    /* The first stays, since a decoder may be using it. */
    gpointer key = GUINT_TO_POINTER(tl_perf_tracepoint_get_id(tracepoint));
    if (g_hash_table_contains(setup->tracepoints, key))
        tl_perf_tracepoint_free(tracepoint);
    else
        g_hash_table_insert(setup->tracepoints, key, tracepoint);
    return g_hash_table_lookup(setup->tracepoints, key);
}

void tl_perf_setup_add_build_id(TlPerfSetup *setup, const char *path, TlCursor id)
{
    GString *hex = g_string_new(NULL);
    tl_text_append_hex(hex, id.at, tl_cursor_left(&id));
    g_hash_table_insert(setup->build_ids, g_strdup(path), g_string_free(hex, FALSE));
}

TlPerfAttr *tl_perf_setup_get_attr(const TlPerfSetup *setup, guint index)
{
    return index < setup->attrs->len ? g_ptr_array_index(setup->attrs, index) : NULL;
}

TlPerfAttr *tl_perf_setup_find_id(const TlPerfSetup *setup, guint64 id)
{
    return tl_perf_setup_get_attr(setup, tl_id_map_get(&setup->ids, id) - 1);
}

const TlPerfTracepoint *tl_perf_setup_find_tracepoint(const TlPerfSetup *setup, const TlPerfAttr *attr)
{
    if (attr->type != PERF_TYPE_TRACEPOINT)
        return NULL;
    return g_hash_table_lookup(setup->tracepoints, GUINT_TO_POINTER((guint32)attr->config));
}

const char *tl_perf_setup_find_build_id(const TlPerfSetup *setup, const char *path)
{
    return g_hash_table_lookup(setup->build_ids, path);
}

static char *dup_plain_name(const TlPerfAttr *attr)
{
    static const char *const hardware[] = {
        "cycles",        "instructions", "cache-references",        "cache-misses",           "branches",
        "branch-misses", "bus-cycles",   "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
    };
    static const char *const software[] = {
        "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
        "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
        "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
    };

    if (attr->given_name != NULL) {
        const char *colon = strrchr(attr->given_name, ':');
        if (colon != NULL && colon != attr->given_name && colon[1 + strspn(colon + 1, "ukhIGHpPSDWebR")] == '\0')
            return g_strndup(attr->given_name, (gsize)(colon - attr->given_name));
        return g_strdup(attr->given_name);
    }
    if (attr->type == PERF_TYPE_HARDWARE && (guint32)attr->config < G_N_ELEMENTS(hardware))
        return g_strdup(hardware[(guint32)attr->config]);
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < G_N_ELEMENTS(software))
        return g_strdup(software[attr->config]);
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return g_strdup_printf("tracepoint-%" G_GUINT64_FORMAT, attr->config);
    return g_strdup_printf("event-%u-0x%" G_GINT64_MODIFIER "x", attr->type, attr->config);
}

char *tl_perf_setup_dup_name(const TlPerfSetup *setup, const TlPerfAttr *attr)
{
    g_autofree char *name = dup_plain_name(attr);
    for (guint i = 0; i < setup->attrs->len && attr->given_name != NULL; i++) {
        g_autofree char *other = dup_plain_name(g_ptr_array_index(setup->attrs, i));
        if (i != attr->index && g_str_equal(name, other))
            return g_strdup(attr->given_name);
    }
    return g_steal_pointer(&name);
}

gboolean tl_perf_attr_is_clock(const TlPerfAttr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK && attr->period != 0;
}

/* On a machine with two kinds of core, the high half of `config` says which. */
static gboolean is_cycles(const TlPerfAttr *attr)
{
    guint32 counter = (guint32)attr->config;
    return attr->type == PERF_TYPE_HARDWARE && attr->period != 0 &&
           (counter == PERF_COUNT_HW_CPU_CYCLES || counter == PERF_COUNT_HW_REF_CPU_CYCLES);
}

gboolean tl_perf_setup_measures_cpu(const TlPerfSetup *setup, const TlPerfAttr *attr)
{
    const TlPerfAttr *cycles = NULL;
    for (guint i = 0; i < setup->attrs->len; i++) {
        const TlPerfAttr *other = g_ptr_array_index(setup->attrs, i);
        if (tl_perf_attr_is_clock(other))
            return tl_perf_attr_is_clock(attr) && attr->config == other->config && attr->period == other->period;
        if (cycles == NULL && is_cycles(other))
            cycles = other;
    }
    return cycles != NULL && is_cycles(attr) && (guint32)attr->config == (guint32)cycles->config;
}

gint64 tl_perf_attr_get_interval(const TlPerfAttr *attr)
{
    if (attr->is_frequency)
        return attr->period != 0 ? (gint64)((guint64)TL_NS_PER_SECOND / attr->period) : 0;
    return tl_perf_attr_is_clock(attr) && attr->period < 3600 * TL_NS_PER_SECOND ? (gint64)attr->period : 0;
}

static gsize size_of_parts(guint64 sample_type, guint64 parts)
{
    gsize size = 0;
    for (parts &= sample_type; parts != 0; parts &= parts - 1)
        size += 8;
    return size;
}

/* The id lies at the same place whichever event wrote the record, so the first attr tells where. */
static const TlPerfAttr *find_attr(const TlPerfSetup *setup, const TlPerfRecord *record)
{
    const TlPerfAttr *first = tl_perf_setup_get_attr(setup, 0);
    if (setup->attrs->len <= 1 || !(first->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
        return first;
    guint64 before = first->sample_type & PERF_SAMPLE_IDENTIFIER ? 0 : first->sample_type;
    TlCursor body = record->body;
    if (record->type == PERF_RECORD_SAMPLE) {
        tl_cursor_take(&body,
                       size_of_parts(before, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
        guint64 id = tl_cursor_u64(&body);
        return id != 0 ? tl_perf_setup_find_id(setup, id) : first;
    }
    if (!first->sample_id_all)
        return first;
    tl_cursor_take(&body, tl_cursor_left(&body) - 8 - size_of_parts(before, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
    const TlPerfAttr *attr = tl_perf_setup_find_id(setup, tl_cursor_u64(&body));
    return attr != NULL ? attr : first;
}

static gboolean read_parts(TlCursor parts, guint64 sample_type, TlPerfOrigin *origin)
{
    if (sample_type & PERF_SAMPLE_TID) {
        origin->pid = (gint32)tl_cursor_u32(&parts);
        origin->tid = (gint32)tl_cursor_u32(&parts);
    }
    if (sample_type & PERF_SAMPLE_TIME)
        origin->time = tl_cursor_u64(&parts);
    if (sample_type & PERF_SAMPLE_CPU) {
        tl_cursor_take(&parts, size_of_parts(sample_type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
        origin->cpu = (gint32)tl_cursor_u32(&parts);
    }
    if (origin->time == G_MAXUINT64)
        origin->time = 0;
    return !parts.failed;
}

gboolean tl_perf_setup_read_origin(const TlPerfSetup *setup, TlPerfRecord *record, TlPerfOrigin *origin)
{
    *origin = (TlPerfOrigin){NULL, 0, -1, -1, -1};
    if (record->type >= TL_PERF_RECORD_ATTR)
        return TRUE;
    origin->attr = find_attr(setup, record);
    if (origin->attr == NULL)
        return FALSE;

    guint64 sample_type = origin->attr->sample_type;
    TlCursor parts = record->body;
    if (record->type == PERF_RECORD_SAMPLE) {
        tl_cursor_take(&parts, size_of_parts(sample_type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP));
        return read_parts(parts, sample_type, origin);
    }
    if (origin->attr->sample_id_all) {
        record->body = tl_cursor_sub(&parts, tl_cursor_left(&parts) - size_of_parts(sample_type, SAMPLE_ID_PARTS));
        if (!read_parts(parts, sample_type & SAMPLE_ID_PARTS, origin))
            return FALSE;
    } else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        tl_cursor_take(&parts, 16);
        origin->time = tl_cursor_u64(&parts);
    }
    /* The tool fills the sample_id of the records that it makes up with zeros. */
    if (origin->time == 0 && origin->tid == 0)
        origin->pid = origin->tid = origin->cpu = -1;
    return TRUE;
}
