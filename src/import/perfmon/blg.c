#include "import/perfmon/blg.h"

#include "base/bounds.h"
#include "base/text.h"
#include "import/perfmon/formulas.h"
#include "import/perfmon/values.h"

#include <math.h>

#define OPCODE_CATALOG 32
#define OPCODE_SAMPLE 34

/* A block begins with "BL", its kind and its length. */
#define BLOCK_SAMPLE 0x00034c42
#define BLOCK_ONE_INSTANCE 0x01034c42
#define BLOCK_INSTANCES 0x02034c42
#define BLOCK_HEADER_SIZE 8

#define INSTANCE_SIZE 24
#define LAST_VALID_STATUS 1 /* PDH_CSTATUS_NEW_DATA */
#define NO_TEXT G_MAXUINT32
#define MAX_NAME_BYTES 2048
#define MAX_JOINED_SIZE (64 << 20)
#define ZONE_STEP (15 * TL_NS_PER_MINUTE) /* every offset from UTC is a multiple of this */
#define MAX_ZONE_OFFSET (15 * 60 * TL_NS_PER_MINUTE)
#define MAX_READ_DELAY (30 * TL_NS_PER_SECOND)

typedef struct {
    TlPerfmonRaw raw;
    guint64 sample; /* the number of the last sample that had it */
} Instance;

typedef struct {
    TlPerfmonPath path; /* its instance may be a pattern, such as * */
    guint32 type;
    guint64 frequency;
    GHashTable *instances; /* by name */
} Counter;

typedef struct {
    TlPerfmonPath path;
    double value;
} Value;

struct TlBlgReader {
    const TlEtlFile *file;
    TlPerfmonValues output;
    GArray *counters;
    GStringChunk *names; /* of the counters */
    GString *name;

    GByteArray *joined; /* the parts of a catalog or a sample so far */
    guint32 n_joined;

    guint64 n_samples;
    GArray *values;       /* of the current sample */
    gint64 local_time;    /* of that sample, as a date; or TL_NO_TIME */
    gint64 stated_offset; /* from UTC in ns, if a counter of that sample tells; or TL_NO_TIME */
    gint64 last_utc;      /* of the sample before it */
    gint64 offset;

    guint64 n_damaged;
    guint64 n_unknown;
    char *first_unknown;
};

static void clear_counter(gpointer counter)
{
    g_hash_table_unref(((Counter *)counter)->instances);
}

TlBlgReader *tl_blg_reader_new(TlSink *sink, const TlEtlFile *file)
{
    TlBlgReader *reader = g_new(TlBlgReader, 1);
    *reader = (TlBlgReader){.file = file,
                            .output = {sink, file->source},
                            .counters = g_array_new(FALSE, FALSE, sizeof(Counter)),
                            .names = g_string_chunk_new(4096),
                            .name = g_string_new(NULL),
                            .joined = g_byte_array_new(),
                            .values = g_array_new(FALSE, FALSE, sizeof(Value)),
                            .last_utc = TL_NO_TIME};
    g_array_set_clear_func(reader->counters, clear_counter);
    TlSource *source = tl_catalog_get_source(file->catalog, file->source);
    source->flags |= TL_SOURCE_COUNTER_LOG;
    source->n_cpus = 0; /* the header says 1, however many processors the machine has */
    return reader;
}

void tl_blg_reader_free(TlBlgReader *reader)
{
    tl_perfmon_values_clear(&reader->output);
    g_array_unref(reader->counters);
    g_string_chunk_free(reader->names);
    g_string_free(reader->name, TRUE);
    g_byte_array_unref(reader->joined);
    g_array_unref(reader->values);
    g_free(reader->first_unknown);
    g_free(reader);
}

/* Appends the text at `offset` to the reader's name. */
static gboolean append_text(TlBlgReader *reader, TlCursor texts, guint32 offset)
{
    gsize size;
    tl_cursor_take(&texts, offset);
    texts = tl_cursor_sub(&texts, MIN(tl_cursor_left(&texts), MAX_NAME_BYTES));
    const guint8 *text = tl_cursor_text(&texts, 2, &size);
    tl_text_append_utf16(reader->name, text, size);
    return size > 0;
}

/* NULL if it is empty. */
static const char *take_name(TlBlgReader *reader)
{
    const char *name = reader->name->len > 0 ? g_string_chunk_insert_const(reader->names, reader->name->str) : NULL;
    g_string_truncate(reader->name, 0);
    return name;
}

static const char *read_name(TlBlgReader *reader, TlCursor texts, guint32 offset)
{
    append_text(reader, texts, offset);
    return take_name(reader);
}

static gboolean read_catalog_entry(TlBlgReader *reader, TlCursor entry)
{
    Counter counter = {0};
    tl_cursor_take(&entry, 8); /* flags, and a number of the recorder's */
    counter.type = tl_cursor_u32(&entry);
    counter.frequency = tl_cursor_u64(&entry);
    tl_cursor_u32(&entry); /* the scale of PerfMon's graph */
    guint32 machine = tl_cursor_u32(&entry), object = tl_cursor_u32(&entry), instance = tl_cursor_u32(&entry);
    guint32 parent = tl_cursor_u32(&entry), index = tl_cursor_u32(&entry), name = tl_cursor_u32(&entry);

    counter.path.machine = read_name(reader, entry, machine);
    if (counter.path.machine != NULL)
        counter.path.machine += strspn(counter.path.machine, "\\");
    counter.path.object = read_name(reader, entry, object);
    counter.path.counter = read_name(reader, entry, name);
    if (append_text(reader, entry, parent))
        g_string_append_c(reader->name, '/');
    if (append_text(reader, entry, instance) && index != 0 && index != NO_TEXT)
        g_string_append_printf(reader->name, "#%u", index);
    counter.path.instance = take_name(reader);
    if (entry.failed || counter.path.object == NULL || counter.path.counter == NULL)
        return FALSE;
    counter.instances = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_array_append_val(reader->counters, counter);
    return TRUE;
}

/* A log that was appended to has several catalogs. Each holds for the samples after it. */
static gboolean read_catalog(TlBlgReader *reader, TlCursor catalog)
{
    g_array_set_size(reader->counters, 0);
    g_string_chunk_clear(reader->names);
    tl_cursor_take(&catalog, 8); /* a version and flags */
    for (guint32 size; (size = tl_cursor_u32(&catalog)) != 0;)
        if (!read_catalog_entry(reader, tl_cursor_sub(&catalog, (guint64)size - 4)))
            return FALSE;
    return TRUE;
}

static void note_unknown(TlBlgReader *reader, const Counter *counter)
{
    if (reader->n_unknown++ == 0)
        reader->first_unknown = g_strconcat(counter->path.object, "\\", counter->path.counter, NULL);
}

/* A sample is dated in local time. A counter whose clock is the date in UTC tells the offset exactly. */
static void note_time(TlBlgReader *reader, const Counter *counter, guint64 filetime, const TlPerfmonRaw *raw)
{
    if (reader->local_time == TL_NO_TIME)
        reader->local_time = tl_time_utc_from_filetime(filetime);
    gint64 utc = tl_perfmon_type_has_100ns_clock(counter->type) ? tl_time_utc_from_filetime(raw->second) : TL_NO_TIME;
    if (reader->local_time == TL_NO_TIME || utc < reader->local_time - MAX_ZONE_OFFSET ||
        utc > reader->local_time + MAX_ZONE_OFFSET)
        return;
    gint64 difference = reader->local_time - utc, offset = llround((double)difference / ZONE_STEP) * ZONE_STEP;
    if (ABS(difference - offset) <= MAX_READ_DELAY)
        reader->stated_offset = offset;
}

/* The instance's name is in the reader. Processes of one name are told apart as PerfMon does it: w3wp, w3wp#1. */
static void add_raw(TlBlgReader *reader, const Counter *counter, guint64 filetime, TlPerfmonRaw raw)
{
    char *name = NULL;
    Instance *instance = NULL;
    gsize length = reader->name->len;
    for (guint index = 1; g_hash_table_lookup_extended(counter->instances, reader->name->str, (gpointer *)&name,
                                                       (gpointer *)&instance) &&
                          instance->sample == reader->n_samples;
         index++) {
        g_string_append_printf(g_string_truncate(reader->name, length), "#%u", index);
        instance = NULL;
    }
    gboolean is_new = instance == NULL;
    if (is_new)
        g_hash_table_insert(counter->instances, name = g_strdup(reader->name->str), instance = g_new0(Instance, 1));
    g_string_truncate(reader->name, 0);

    const TlPerfmonFormula *formula = tl_perfmon_formula_find(counter->type);
    Value value = {counter->path, NAN};
    value.path.instance = *name != '\0' ? name : NULL;
    if (formula != NULL)
        value.value = tl_perfmon_formula_apply(formula, counter->frequency, is_new ? NULL : &instance->raw, &raw);
    else
        note_unknown(reader, counter);
    if (isfinite(value.value))
        g_array_append_val(reader->values, value);
    *instance = (Instance){raw, reader->n_samples};
    note_time(reader, counter, filetime, &raw);
}

/* A PDH_RAW_COUNTER. */
static gboolean read_one_instance(TlBlgReader *reader, const Counter *counter, TlCursor block)
{
    guint32 status = tl_cursor_u32(&block);
    guint64 filetime = tl_cursor_u64(&block);
    tl_cursor_u32(&block);
    TlPerfmonRaw raw;
    raw.first = tl_cursor_u64(&block);
    raw.second = tl_cursor_u64(&block);
    raw.multi_count = tl_cursor_u32(&block);
    if (!block.failed && status <= LAST_VALID_STATUS) {
        g_string_assign(reader->name, counter->path.instance != NULL ? counter->path.instance : "");
        add_raw(reader, counter, filetime, raw);
    }
    return !block.failed;
}

static gboolean read_instances(TlBlgReader *reader, const Counter *counter, TlCursor block)
{
    TlCursor whole = block;
    tl_cursor_u32(&block); /* its length again */
    guint32 count = tl_cursor_u32(&block);
    tl_cursor_u32(&block);
    guint32 status = tl_cursor_u32(&block);
    guint64 filetime = tl_cursor_u64(&block);
    TlCursor instances = tl_cursor_sub(&block, (guint64)count * INSTANCE_SIZE);
    while (status <= LAST_VALID_STATUS && tl_cursor_left(&instances) > 0) {
        TlPerfmonRaw raw;
        append_text(reader, whole, tl_cursor_u32(&instances));
        raw.multi_count = tl_cursor_u32(&instances);
        raw.first = tl_cursor_u64(&instances);
        raw.second = tl_cursor_u64(&instances);
        add_raw(reader, counter, filetime, raw);
    }
    return !block.failed;
}

static TlCursor read_block(TlCursor *cursor, guint32 *kind)
{
    *kind = tl_cursor_u32(cursor);
    return tl_cursor_sub(cursor, (guint64)tl_cursor_u32(cursor) - BLOCK_HEADER_SIZE);
}

/* Without a counter that tells, the offset comes from the zone's rules. In the hour that the end of summer time
 * repeats, it changes when the samples' time goes back. */
static gint64 find_offset(const TlBlgReader *reader)
{
    if (reader->stated_offset != TL_NO_TIME)
        return reader->stated_offset;
    gint64 offset = reader->offset;
    if (reader->last_utc == TL_NO_TIME)
        offset = tl_etl_file_get_utc_offset(reader->file, reader->local_time, 0) * TL_NS_PER_MINUTE;
    gint64 utc = reader->local_time - offset;
    if (utc < reader->last_utc)
        utc = reader->last_utc + 60 * TL_NS_PER_MINUTE;
    return tl_etl_file_get_utc_offset(reader->file, utc, 0) * TL_NS_PER_MINUTE;
}

static void store_values(TlBlgReader *reader)
{
    const TlSource *source = tl_catalog_get_source(reader->file->catalog, reader->file->source);
    reader->offset = find_offset(reader);
    reader->last_utc = reader->local_time - reader->offset;
    gint64 zero = source->start_utc != TL_NO_TIME ? source->start_utc : 0;
    gint64 time = source->start + CLAMP(reader->last_utc, zero - TL_MAX_TIME, zero + TL_MAX_TIME) - zero;
    for (guint i = 0; i < reader->values->len; i++) {
        const Value *value = &g_array_index(reader->values, Value, i);
        tl_perfmon_values_add(&reader->output, time, &value->path, value->value);
    }
}

static gboolean has_ended(gpointer name, gpointer instance, gpointer reader)
{
    return ((Instance *)instance)->sample != ((TlBlgReader *)reader)->n_samples;
}

static gboolean read_sample(TlBlgReader *reader, TlCursor record)
{
    guint32 kind;
    TlCursor sample = read_block(&record, &kind);
    gboolean is_sound = kind == BLOCK_SAMPLE && reader->counters->len > 0;
    reader->n_samples++;
    reader->local_time = reader->stated_offset = TL_NO_TIME;
    g_array_set_size(reader->values, 0);
    for (guint i = 0; is_sound && i < reader->counters->len; i++) {
        const Counter *counter = &g_array_index(reader->counters, Counter, i);
        TlCursor block = read_block(&sample, &kind);
        if (block.failed)
            is_sound = FALSE;
        else if (kind == BLOCK_ONE_INSTANCE)
            is_sound = read_one_instance(reader, counter, block);
        else if (kind == BLOCK_INSTANCES)
            is_sound = read_instances(reader, counter, block);
        else
            note_unknown(reader, counter);
        g_hash_table_foreach_remove(counter->instances, has_ended, reader);
    }
    /* With more blocks than counters, the catalog is not the one that the sample was made for. */
    if (!is_sound || tl_cursor_left(&sample) >= BLOCK_HEADER_SIZE)
        return FALSE;
    if (reader->local_time != TL_NO_TIME)
        store_values(reader);
    return reader->local_time != TL_NO_TIME || reader->values->len == 0;
}

void tl_blg_reader_add_record(TlBlgReader *reader, const TlEtlRecord *record)
{
    TlCursor cursor = tl_etl_bytes_read(record->payload);
    tl_cursor_guid(&cursor); /* of the log */
    guint32 part = tl_cursor_u32(&cursor), n_parts = tl_cursor_u32(&cursor);
    if (record->key.opcode != OPCODE_CATALOG && record->key.opcode != OPCODE_SAMPLE)
        return;
    if (part != reader->n_joined + 1 || reader->joined->len > MAX_JOINED_SIZE) {
        reader->n_damaged++;
        reader->n_joined = 0;
        if (part != 1)
            return;
    }
    if (part == 1)
        g_byte_array_set_size(reader->joined, 0);
    g_byte_array_append(reader->joined, cursor.at, (guint)tl_cursor_left(&cursor));
    reader->n_joined = part < n_parts ? part : 0;
    if (reader->n_joined > 0)
        return;
    TlCursor whole = tl_cursor(reader->joined->data, reader->joined->len);
    if (!(record->key.opcode == OPCODE_CATALOG ? read_catalog(reader, whole) : read_sample(reader, whole)))
        reader->n_damaged++;
}

void tl_blg_reader_finish(TlBlgReader *reader)
{
    const TlEtlFile *file = reader->file;
    guint64 n_damaged = reader->n_damaged + (reader->n_joined > 0);
    if (n_damaged > 0)
        tl_catalog_note_fault(
            file->catalog, TL_FAULT_DAMAGED, file->source, n_damaged,
            N_("records of PerfMon's counters cannot be read; on Windows, relog -f csv may convert them"));
    if (reader->n_unknown > 0)
        tl_catalog_note_fault(file->catalog, TL_FAULT_WARNING, file->source, reader->n_unknown,
                              N_("%s holds counters in a form that Tracelark does not read, such as %s. To see them, "
                                 "convert the log on Windows with relog -f csv."),
                              file->input->name, reader->first_unknown);
}
