/* The importer of Windows event logs (EVTX). libevtx reads the records, and each becomes an event. */
#include "import/importer.h"

#include "base/bounds.h"
#include "base/files.h"
#include "base/hash.h"
#include "import/evtx/payload.h"
#include "model/tracker.h"

#include <libevtx.h>

#define FILE_MAGIC "ElfFile"
#define CHUNK_MAGIC "ElfChnk"
#define FILE_HEADER_SIZE 4096
#define CHUNK_SIZE 65536
#define CHUNK_COUNT_OFFSET 42
#define NO_SOURCE G_MAXUINT32

typedef struct {
    TlSink *sink;
    const TlTask *task;
    guint64 done; /* bytes, for progress */
    guint64 total;
    GHashTable *types; /* from a text of all that tells types apart to an index in the catalog, plus 1 */
    GString *key;
    GString *xml;
    GString *layout;
    GByteArray *payload;
    guint n_files;
    guint32 file_number; /* of the current one, from 1 */
    TlIdMap first_files; /* from the hash of a record to the number of the first file that has it */
} Import;

/* The records of one machine in a file. A log of forwarded events has several. */
typedef struct {
    guint32 source;
    TlTracker *tracker;
} Machine;

typedef struct {
    const TlTraceFile *input;
    libevtx_file_t *library;
    GHashTable *machines; /* by name */
    guint32 first_source;
    guint64 n_read;
    guint64 n_repeated; /* of those, the records that an earlier file has too */
} Log;

static void machine_free(gpointer machine)
{
    tl_tracker_free(((Machine *)machine)->tracker);
    g_free(machine);
}

static void clear_log(Log *log)
{
    libevtx_file_free(&log->library, NULL);
    g_hash_table_unref(log->machines);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Log, clear_log)

static gboolean sniff(const guint8 *head, gsize size)
{
    return size >= sizeof FILE_MAGIC && memcmp(head, FILE_MAGIC, sizeof FILE_MAGIC) == 0;
}

/* FALSE if the trace has as many types as it can. */
static gboolean find_type(Import *import, TlEventType type, guint32 *index)
{
    g_string_printf(import->key, "%d %u %d %d %" G_GUINT64_FORMAT " %s\n", type.id, type.version, type.opcode,
                    type.level, type.keywords, import->layout->str);
    tl_guid_append(import->key, &type.guid);
    type.layout = import->layout->len > 0 ? import->layout->str : NULL;
    guint32 number =
        tl_importer_intern_type(import->sink->catalog, import->types, TL_MAX_TYPES, import->key->str, &type);
    *index = number - 1;
    return number != 0;
}

/* NULL if the trace has as many sources as it can. */
static const Machine *find_machine(Log *log, TlCatalog *catalog, const TlEvtxRecord *record)
{
    const char *name = record->machine != NULL ? record->machine : "";
    Machine *machine = g_hash_table_lookup(log->machines, name);
    if (machine != NULL || catalog->sources->len >= TL_MAX_SOURCES)
        return machine;
    machine = g_new(Machine, 1);
    machine->source = tl_catalog_add_source(catalog, log->input->name, "evtx", record->utc);
    machine->tracker = tl_tracker_new(catalog, machine->source);
    g_hash_table_insert(log->machines, g_strdup(name), machine);
    log->first_source = MIN(log->first_source, machine->source);

    TlSource *source = tl_catalog_get_source(catalog, machine->source);
    source->system = TL_SYSTEM_WINDOWS;
    source->flags = TL_SOURCE_EVENT_LOG;
    source->machine = tl_catalog_intern(catalog, record->machine);
    source->end = source->start;
    if (record->channel != NULL)
        tl_catalog_set_property(catalog, machine->source, N_("Event Log"), "%s", record->channel);
    return machine;
}

/* A log that has wrapped does not begin with its oldest record, so the source grows in both directions. */
static gint64 place_in_source(TlSource *source, gint64 utc)
{
    gint64 zero = source->start_utc - source->start;
    gint64 time = CLAMP(utc, zero - TL_MAX_TIME, zero + TL_MAX_TIME) - zero;
    source->start = MIN(source->start, time);
    source->start_utc = zero + source->start;
    source->end = MAX(source->end, time);
    return time;
}

/* Two exports of one log overlap. A record's XML has its machine, its time and its number in the log. */
static gboolean is_in_earlier_file(Import *import)
{
    guint64 hash = tl_hash_bytes(import->xml->str, import->xml->len);
    guint32 first = tl_id_map_get(&import->first_files, hash);
    if (first == 0 && import->file_number < import->n_files)
        tl_id_map_set(&import->first_files, hash, import->file_number);
    return first != 0 && first != import->file_number;
}

static gboolean add_record(Import *import, Log *log)
{
    g_auto(TlEvtxRecord) record = {0};
    TlEvent event = {.activity = &record.activity, .related = &record.related};
    if (!tl_evtx_record_parse(&record, import->xml->str))
        return FALSE;
    tl_evtx_make_payload(&record, import->payload, import->layout);
    if (import->payload->len > TL_MAX_PAYLOAD || !find_type(import, record.type, &event.type))
        return FALSE;
    const Machine *machine = find_machine(log, import->sink->catalog, &record);
    if (machine == NULL)
        return FALSE;
    event.time = place_in_source(tl_catalog_get_source(import->sink->catalog, machine->source), record.utc);
    if (is_in_earlier_file(import)) {
        log->n_repeated++;
        return TRUE;
    }
    event.thread = record.pid >= 0 ? tl_tracker_get_thread(machine->tracker, record.pid, record.tid) : 0;
    event.cpu = record.cpu >= 0 ? (guint16)record.cpu : TL_NO_CPU;
    event.source = (guint16)machine->source;
    event.payload = import->payload->data;
    event.size = import->payload->len;
    tl_sink_add_event(import->sink, &event);
    return TRUE;
}

static gboolean read_xml(Log *log, int index, GString *xml)
{
    libevtx_record_t *record = NULL;
    size_t size = 0;
    gboolean ok =
        libevtx_file_get_record_by_index(log->library, index, &record, NULL) == 1 &&
        libevtx_record_get_utf8_xml_string_size(record, &size, NULL) == 1 && size <= TL_MAX_PAYLOAD &&
        libevtx_record_get_utf8_xml_string(record, (uint8_t *)g_string_set_size(xml, size)->str, size, NULL) == 1;
    libevtx_record_free(&record, NULL);
    return ok;
}

static guint64 read_number(const TlTraceFile *input, guint64 offset, guint size)
{
    guint8 bytes[sizeof(guint64)] = {0};
    TlCursor cursor = tl_cursor(bytes, size);
    return tl_file_read_at(input->fd, bytes, size, offset) ? tl_cursor_uint(&cursor, size) : 0;
}

/* libevtx does not say what it skipped, so this counts the records that the chunks' headers promise. The file's own
 * header is out of date in a log that was copied while in use, which is no damage. */
static void report_damage(const Log *log, TlCatalog *catalog, guint64 n_listed)
{
    const TlTraceFile *input = log->input;
    guint64 n_chunks = read_number(input, CHUNK_COUNT_OFFSET, 2), n_promised = 0, n_bad_chunks = 0;
    gboolean is_cut = input->size < FILE_HEADER_SIZE + n_chunks * CHUNK_SIZE;
    for (guint64 at = FILE_HEADER_SIZE, i = 0; at < input->size; at += CHUNK_SIZE, i++) {
        char magic[sizeof CHUNK_MAGIC];
        gboolean is_chunk =
            tl_file_read_at(input->fd, magic, sizeof magic, at) && memcmp(magic, CHUNK_MAGIC, sizeof magic) == 0;
        if (at + CHUNK_SIZE > input->size)
            is_cut |= is_chunk;
        else if (is_chunk)
            n_promised += MIN(read_number(input, at + 16, 8) - read_number(input, at + 8, 8) + 1, CHUNK_SIZE);
        else
            n_bad_chunks += i < n_chunks;
    }
    if (is_cut)
        tl_catalog_note_fault(catalog, TL_FAULT_CUT, log->first_source, 0,
                              N_("the records of its last chunk are missing"));
    if (MAX(n_promised, n_listed) > log->n_read)
        tl_catalog_note_fault(catalog, TL_FAULT_DAMAGED, log->first_source, MAX(n_promised, n_listed) - log->n_read,
                              N_("records of the event log cannot be read"));
    if (n_bad_chunks > 0)
        tl_catalog_note_fault(catalog, TL_FAULT_DAMAGED, log->first_source, n_bad_chunks,
                              N_("chunks of the event log cannot be read"));
}

static gboolean import_file(gpointer data, const TlTraceFile *input, GError **refusal, GError **error)
{
    Import *import = data;
    g_auto(Log) log = {input, NULL, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, machine_free), NO_SOURCE};
    /* libevtx opens files only by name, and a member of a zip has none. */
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", input->fd);
    int count = 0;
    guint64 done_before = import->done;
    import->done += input->size;
    import->file_number++;
    if (libevtx_file_initialize(&log.library, NULL) != 1 ||
        libevtx_file_open(log.library, path, LIBEVTX_OPEN_READ, NULL) != 1 ||
        libevtx_file_get_number_of_records(log.library, &count, NULL) != 1) {
        tl_fail(refusal, TL_ERROR_DAMAGED, N_("%s is a Windows event log, but it is too damaged to read"), input->name);
        return TRUE;
    }
    for (int i = 0; i < count; i++) {
        log.n_read += read_xml(&log, i, import->xml) && add_record(import, &log);
        if (!tl_sink_check(import->sink, error) ||
            !tl_task_step(import->task, done_before + input->size / (guint)count * (guint)i, import->total, error))
            return FALSE;
    }
    if (log.n_read == 0)
        tl_fail(refusal, TL_ERROR_DAMAGED, N_("%s is a Windows event log with no records that can be read"),
                input->name);
    else
        report_damage(&log, import->sink->catalog, (guint64)count);
    if (log.n_repeated > 0)
        tl_catalog_note_fault(import->sink->catalog, TL_FAULT_NOTE, log.first_source, 0,
                              N_("Records of %s that are also in another file are listed once."), input->name);
    return TRUE;
}

static void clear_import(Import *import)
{
    g_hash_table_unref(import->types);
    g_string_free(import->key, TRUE);
    g_string_free(import->xml, TRUE);
    g_string_free(import->layout, TRUE);
    g_byte_array_unref(import->payload);
    tl_id_map_clear(&import->first_files);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Import, clear_import)

static gboolean import_files(const TlTraceFile *inputs, guint n_inputs, TlSink *sink, const TlTask *task,
                             GError **error)
{
    g_auto(Import) import = {sink,
                             task,
                             .types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                             .key = g_string_new(NULL),
                             .xml = g_string_new(NULL),
                             .layout = g_string_new(NULL),
                             .payload = g_byte_array_new(),
                             .n_files = n_inputs,
                             .total = tl_importer_sum_sizes(inputs, n_inputs)};
    return tl_importer_read_files(inputs, n_inputs, sink, import_file, &import, error);
}

const TlImporter tl_importer_evtx = {"evtx", sniff, import_files};
