/* perf.data, as a file or as what perf writes to a pipe. */
#include "import/importer.h"

#include "base/bounds.h"
#include "base/files.h"
#include "import/perf/decoder.h"
#include "import/perf/features.h"
#include "import/perf/order.h"
#include "import/perf/stream.h"

#define MAGIC "PERFILE2"
#define MAGIC_BIG_ENDIAN "2ELIFREP"
#define MAGIC_VERSION_1 "PERFFILE"
#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define SECTION_SIZE 16
#define MAX_SECTION (64 << 20)
#define MAX_IDS (1 << 22)
#define RECORDS_PER_STEP 16384

typedef struct {
    guint64 offset;
    guint64 size;
} Section;

typedef struct {
    const TlTraceFile *input;
    TlSink *sink;
    TlPerfSetup *setup;
    TlPerfFeatures features;
    TlPerfOrder *order;
    Section data;
    TlPerfStreamHealth health;
    gboolean is_unclosed;
    gboolean lacks_tail;
    guint n_damaged_sections;
    guint64 skipped_aux_bytes;

    /* Made when the first record leaves the queue: only then is the time zero known. */
    guint32 source;
    TlTracker *tracker;
    TlPerfDecoder *decoder;
} Import;

static void import_clear(Import *import)
{
    g_clear_pointer(&import->decoder, tl_perf_decoder_free);
    g_clear_pointer(&import->tracker, tl_tracker_free);
    g_clear_pointer(&import->order, tl_perf_order_free);
    g_clear_pointer(&import->setup, tl_perf_setup_free);
    tl_perf_features_clear(&import->features);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Import, import_clear)

static gboolean sniff(const guint8 *head, gsize size)
{
    return size >= 8 && (memcmp(head, MAGIC, 8) == 0 || memcmp(head, MAGIC_BIG_ENDIAN, 8) == 0 ||
                         memcmp(head, MAGIC_VERSION_1, 8) == 0);
}

static Section read_section(TlCursor *cursor)
{
    Section section;
    section.offset = tl_cursor_u64(cursor);
    section.size = tl_cursor_u64(cursor);
    return section;
}

static gboolean is_in_file(const Import *import, Section section)
{
    return section.offset <= import->input->size && section.size <= import->input->size - section.offset;
}

/* NULL if it is not all there, or absurdly large. */
static guint8 *load_section(const Import *import, Section section)
{
    if (!is_in_file(import, section) || section.size > MAX_SECTION)
        return NULL;
    g_autofree guint8 *bytes = g_malloc(section.size + 1);
    return tl_file_read_at(import->input->fd, bytes, section.size, section.offset) ? g_steal_pointer(&bytes) : NULL;
}

static gboolean read_attrs(Import *import, Section section, guint64 entry_size)
{
    g_autofree guint8 *bytes = load_section(import, section);
    if (bytes == NULL || entry_size < SECTION_SIZE || section.size < entry_size)
        return FALSE;
    guint64 n_ids = 0;
    for (TlCursor table = tl_cursor(bytes, section.size); tl_cursor_left(&table) >= entry_size;) {
        const guint8 *stored = tl_cursor_take(&table, entry_size - SECTION_SIZE);
        const TlPerfAttr *attr = tl_perf_setup_add_attr(import->setup, stored, entry_size - SECTION_SIZE);
        if (attr == NULL)
            return FALSE;
        Section where = read_section(&table);
        g_autofree guint8 *ids = where.size / 8 <= MAX_IDS - n_ids ? load_section(import, where) : NULL;
        import->n_damaged_sections += ids == NULL;
        for (TlCursor list = tl_cursor(ids, ids != NULL ? where.size : 0); tl_cursor_left(&list) >= 8; n_ids++)
            tl_perf_setup_add_id(import->setup, attr, tl_cursor_u64(&list));
    }
    return TRUE;
}

static void read_feature(Import *import, guint feature, Section section)
{
    if (!is_in_file(import, section)) {
        import->lacks_tail = TRUE;
    } else if (tl_perf_feature_is_read(feature)) {
        g_autofree guint8 *bytes = load_section(import, section);
        if (bytes == NULL ||
            !tl_perf_features_read(&import->features, import->setup, feature, tl_cursor(bytes, section.size)))
            import->n_damaged_sections++;
    }
}

/* After the data comes a table with a section for each bit that is set. */
static void read_features(Import *import, guint64 present)
{
    Section where = {import->data.offset + import->data.size, (guint64)__builtin_popcountll(present) * SECTION_SIZE};
    g_autofree guint8 *bytes = load_section(import, where);
    import->lacks_tail = bytes == NULL;
    TlCursor table = tl_cursor(bytes, bytes != NULL ? where.size : 0);
    for (guint feature = 0; tl_cursor_left(&table) > 0; feature++) {
        if (present >> feature & 1)
            read_feature(import, feature, read_section(&table));
    }
}

static gboolean read_file_header(Import *import, TlCursor header, GError **error)
{
    const TlTraceFile *input = import->input;
    guint64 attr_size = tl_cursor_u64(&header);
    Section attrs = read_section(&header);
    import->data = read_section(&header);
    if (header.failed || !is_in_file(import, attrs) || import->data.offset > input->size)
        return tl_fail(error, TL_ERROR_DAMAGED, N_("%s ends within its header."), input->name);
    read_section(&header);
    guint64 features = tl_cursor_u64(&header);

    if (features >> TL_PERF_FEATURE_DIR_FORMAT & 1)
        return tl_fail(error, TL_ERROR_UNSUPPORTED,
                       N_("%s is part of a directory recording (perf record --threads), which is not supported."),
                       input->name);
    if (!read_attrs(import, attrs, attr_size))
        return tl_fail(error, TL_ERROR_DAMAGED, N_("The list of recorded events in %s is damaged."), input->name);

    /* The recorder fills in the size last. */
    import->is_unclosed = import->data.size == 0;
    import->health.is_cut = !is_in_file(import, import->data);
    if (import->is_unclosed || import->health.is_cut)
        import->data.size = input->size - import->data.offset;
    else
        read_features(import, features);
    return TRUE;
}

static gboolean read_header(Import *import, GError **error)
{
    const TlTraceFile *input = import->input;
    guint8 bytes[FILE_HEADER_SIZE] = {0};
    gsize size = MIN(input->size, sizeof bytes);
    if (!tl_file_read_at(input->fd, bytes, size, 0))
        return tl_fail_errno(error, N_("Cannot read %s"), input->name);
    if (memcmp(bytes, MAGIC_BIG_ENDIAN, 8) == 0)
        return tl_fail(error, TL_ERROR_UNSUPPORTED,
                       N_("%s is a perf recording from a big-endian machine, which is not supported."), input->name);
    if (memcmp(bytes, MAGIC, 8) != 0)
        return tl_fail(error, TL_ERROR_UNSUPPORTED,
                       N_("%s is a perf recording in the first version of the format, which is not supported."),
                       input->name);

    TlCursor header = tl_cursor(bytes, size);
    tl_cursor_take(&header, 8);
    guint64 header_size = tl_cursor_u64(&header);
    if (header_size != PIPE_HEADER_SIZE)
        return read_file_header(import, tl_cursor(header.at, MIN(tl_cursor_left(&header), header_size - 16)), error);
    import->data = (Section){PIPE_HEADER_SIZE, input->size - PIPE_HEADER_SIZE};
    return TRUE;
}

static void deliver(TlPerfRecord record, gpointer data)
{
    Import *import = data;
    if (G_UNLIKELY(import->decoder == NULL)) {
        TlCatalog *catalog = import->sink->catalog;
        guint64 zero = tl_perf_order_get_earliest(import->order);
        import->source = tl_catalog_add_source(catalog, import->input->name, "perf",
                                               tl_perf_features_get_utc(&import->features, zero));
        TlSource *source = tl_catalog_get_source(catalog, import->source);
        source->system = TL_SYSTEM_LINUX;
        source->stack_walkers = TL_WALKER_PERF;
        source->flags |= TL_SOURCE_NEEDS_PERF_MAPS;
        /* Unwinding needs to know the machine now. A piped recording may tell more by its end. */
        tl_perf_features_describe(&import->features, import->setup, catalog, import->source);
        import->tracker = tl_tracker_new(catalog, import->source);
        import->decoder = tl_perf_decoder_new(import->setup, import->sink, import->source, import->tracker, zero);
    }
    tl_perf_decoder_add(import->decoder, record);
}

static void follow_tool_record(Import *import, TlPerfStream *stream, const TlPerfRecord *record)
{
    TlCursor body = record->body;
    if (record->type == TL_PERF_RECORD_FINISHED_ROUND) {
        tl_perf_order_end_round(import->order);
    } else if (record->type == TL_PERF_RECORD_TRACING_DATA) {
        Section section = {tl_perf_stream_get_offset(stream), tl_cursor_u32(&body)};
        if (tl_perf_stream_skip(stream, section.size))
            read_feature(import, TL_PERF_FEATURE_TRACING_DATA, section);
    } else if (record->type == TL_PERF_RECORD_AUXTRACE) {
        guint64 size = tl_cursor_u64(&body);
        import->skipped_aux_bytes += tl_perf_stream_skip(stream, size) ? size : 0;
    } else if (!tl_perf_features_read_record(&import->features, import->setup, record)) {
        import->n_damaged_sections++;
    }
}

static gboolean read_records(Import *import, const TlTask *task, GError **error)
{
    g_autoptr(TlPerfStream) stream =
        tl_perf_stream_new(import->input->fd, import->data.offset, import->data.offset + import->data.size,
                           tl_trace_file_get_expansion_limit(import->input));
    TlPerfRecord record;
    for (guint64 count = 0; tl_perf_stream_next(stream, &record); count++) {
        if (count % RECORDS_PER_STEP == 0 &&
            !(tl_task_step(task, tl_perf_stream_get_offset(stream), import->input->size, error) &&
              tl_sink_check(import->sink, error)))
            return FALSE;
        TlPerfRecord trimmed = record;
        TlPerfOrigin origin;
        gboolean is_valid = tl_perf_setup_read_origin(import->setup, &trimmed, &origin);
        tl_perf_order_push(import->order, &record, is_valid ? origin.time : 0);
        if (record.type >= TL_PERF_RECORD_ATTR)
            follow_tool_record(import, stream, &record);
    }
    tl_perf_order_flush(import->order, G_MAXUINT64);

    gboolean was_cut = import->health.is_cut;
    import->health = *tl_perf_stream_get_health(stream);
    import->health.is_cut |= was_cut;
    return tl_sink_check(import->sink, error);
}

static void note_faults(const Import *import)
{
    TlCatalog *catalog = import->sink->catalog;
    const TlPerfStreamHealth *health = &import->health;
    guint32 source = import->source;

    if (health->is_too_large)
        tl_catalog_note_fault(catalog, TL_FAULT_CUT, source, 1, "%s", N_("its records expand beyond reason"));
    else if (import->is_unclosed)
        tl_catalog_note_fault(catalog, TL_FAULT_UNCLOSED, source, 1, "%s", N_("perf record did not end normally"));
    else if (health->error_number != 0)
        tl_catalog_note_fault(catalog, TL_FAULT_CUT, source, 1, "%s", strerrordesc_np(health->error_number));
    else if (health->is_cut)
        tl_catalog_note_fault(catalog, TL_FAULT_CUT, source, 1, "%s", N_("the last records are missing"));
    else if (import->lacks_tail)
        tl_catalog_note_fault(catalog, TL_FAULT_CUT, source, 1, "%s",
                              N_("the description of the machine and the events is missing"));
    if (health->n_damaged > 0)
        tl_catalog_note_fault(catalog, TL_FAULT_DAMAGED, source, health->n_damaged,
                              N_("the first unreadable stretch is near byte %llu"),
                              (unsigned long long)health->first_damaged);
    if (import->n_damaged_sections > 0)
        tl_catalog_note_fault(catalog, TL_FAULT_DAMAGED, source, import->n_damaged_sections, "%s",
                              N_("parts of the description of the machine and the events are unreadable"));
    if (import->skipped_aux_bytes > 0)
        tl_catalog_note_fault(catalog, TL_FAULT_WARNING, source, 1, "%s",
                              N_("The recording holds a hardware trace, such as Intel PT, which is not decoded."));
}

static gboolean import_file(const TlTraceFile *input, TlSink *sink, const TlTask *task, GError **error)
{
    if (sink->catalog->sources->len >= TL_MAX_SOURCES)
        return tl_fail(error, TL_ERROR_LIMIT, N_("%s is one file too many for one trace."), input->name);
    g_auto(Import) import = {.input = input, .sink = sink, .setup = tl_perf_setup_new()};
    import.order = tl_perf_order_new(deliver, &import);
    if (!read_header(&import, error) || !read_records(&import, task, error))
        return FALSE;
    if (import.decoder == NULL)
        return tl_fail(error, TL_ERROR_DAMAGED, N_("%s is a perf recording without any whole record."), input->name);

    g_debug("%s is perf source %u%s", input->name, import.source, import.is_unclosed ? ", which was never closed" : "");
    tl_perf_decoder_finish(import.decoder);
    tl_perf_features_describe(&import.features, import.setup, sink->catalog, import.source);
    note_faults(&import);
    return TRUE;
}

static gboolean import_all(const TlTraceFile *inputs, guint n_inputs, TlSink *sink, const TlTask *task, GError **error)
{
    g_autoptr(GPtrArray) failures = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    for (guint i = 0; i < n_inputs; i++) {
        GError *failure = NULL;
        if (import_file(&inputs[i], sink, task, &failure))
            continue;
        g_ptr_array_add(failures, failure);
        if (!tl_task_check(task, error) || !tl_sink_check(sink, error))
            return FALSE;
    }
    return tl_importer_report_refusals(sink->catalog, failures, n_inputs, error);
}

const TlImporter tl_importer_perf = {"perf", sniff, import_all};
