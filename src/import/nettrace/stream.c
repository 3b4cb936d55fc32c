/* A stream's beginning and end: its header, its process, and the totals of its faults. */
#include "import/nettrace/stream.h"

#define MAX_HEADER_PROPERTIES 64

typedef struct {
    gint64 start_utc;
    gint64 zero_tick;
    guint32 n_cpus;
    gint64 sample_interval;
} Header;

static void init_table(TlStreamTable *table, guint row_size)
{
    table->rows = g_array_new(FALSE, FALSE, row_size);
}

static void clear_table(TlStreamTable *table)
{
    tl_id_map_clear(&table->positions);
    g_array_unref(table->rows);
}

void tl_stream_init(TlStream *stream, TlNettraceTypes *types, const char *name, const TlNettraceTarget *target)
{
    *stream = (TlStream){
        .types = types,
        .sink = tl_nettrace_types_get_sink(types),
        .name = g_strdup(name),
        .target = target != NULL ? *target : (TlNettraceTarget){.pid = -1},
        .metadata = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tl_nettrace_metadata_free),
        .frames = g_new(guint64, TL_MAX_STACK_DEPTH),
        .kept_stacks = g_byte_array_new(),
        .from = G_MININT64,
        .until = G_MAXINT64,
        .latest = TL_NO_TIME,
    };
    stream->code = stream->target.code != NULL ? stream->target.code : tl_clr_code_new(stream->sink);
    stream->universal = tl_universal_new(stream->sink);
    init_table(&stream->stream_types, sizeof(TlStreamType));
    init_table(&stream->captures, sizeof(TlCaptureThread));
    init_table(&stream->threads, sizeof(TlThreadRow));
    init_table(&stream->labels, sizeof(TlLabelList));
}

void tl_stream_clear(TlStream *stream)
{
    clear_table(&stream->stream_types);
    clear_table(&stream->captures);
    clear_table(&stream->threads);
    clear_table(&stream->labels);
    tl_id_map_clear(&stream->stacks);
    g_clear_pointer(&stream->own_tracker, tl_tracker_free);
    tl_id_map_clear(&stream->kept_places);
    g_byte_array_unref(stream->kept_stacks);
    if (stream->target.code == NULL)
        tl_clr_code_free(stream->code);
    tl_universal_free(stream->universal);
    g_hash_table_unref(stream->metadata);
    g_free(stream->frames);
    g_free(stream->name);
}

static gint64 read_date(TlCursor *cursor)
{
    enum {
        YEAR,
        MONTH,
        WEEKDAY,
        DAY,
        HOUR,
        MINUTE,
        SECOND,
        MS,
        N_PARTS
    };
    guint16 parts[N_PARTS];
    for (guint i = 0; i < N_PARTS; i++)
        parts[i] = tl_cursor_u16(cursor);
    if (parts[YEAR] < 1970 || parts[YEAR] > 2100)
        return TL_NO_TIME;
    g_autoptr(GDateTime) date =
        g_date_time_new_utc(parts[YEAR], parts[MONTH], parts[DAY], parts[HOUR], parts[MINUTE], parts[SECOND]);
    return date != NULL ? g_date_time_to_unix(date) * TL_NS_PER_SECOND + parts[MS] * TL_NS_PER_MS : TL_NO_TIME;
}

/* Version 6 has keys and values in place of fixed fields. Those with no meaning to us are added to `properties`. */
static void read_settings(TlStream *stream, Header *header, TlCursor *cursor, GPtrArray *properties)
{
    for (guint32 count = tl_cursor_u32(cursor); count > 0 && !cursor->failed; count--) {
        g_autofree char *key = tl_nettrace_dup_string(cursor), *value = tl_nettrace_dup_string(cursor);
        guint32 number = (guint32)g_ascii_strtoull(value, NULL, 10);
        if (g_str_equal(key, "ProcessId")) {
            stream->pid = number;
        } else if (g_str_equal(key, "HardwareThreadCount")) {
            header->n_cpus = number;
        } else if (g_str_equal(key, "ExpectedCPUSamplingRate")) {
            header->sample_interval = number;
        } else if (*key != '\0' && properties->len < 2 * MAX_HEADER_PROPERTIES) {
            g_ptr_array_add(properties, g_steal_pointer(&key));
            g_ptr_array_add(properties, g_steal_pointer(&value));
        }
    }
}

static void add_source(TlStream *stream, const Header *header, const GPtrArray *properties)
{
    TlCatalog *catalog = stream->sink->catalog;
    guint32 index = tl_catalog_add_source(catalog, stream->name, "nettrace", header->start_utc);
    TlSource *source = tl_catalog_get_source(catalog, index);
    source->stack_walkers = TL_WALKER_EVENTPIPE;
    source->n_cpus = header->n_cpus <= TL_MAX_CPUS ? header->n_cpus : 0;
    source->pointer_size = stream->pointer_size;
    source->sample_interval = header->sample_interval;
    source->clock_frequency = stream->frequency;
    source->clock_at_start = (guint64)header->zero_tick;
    for (guint i = 0; i < properties->len; i += 2)
        tl_catalog_set_property(catalog, index, tl_catalog_intern(catalog, properties->pdata[i]), "%s",
                                (char *)properties->pdata[i + 1]);
    tl_catalog_set_property(catalog, index, N_("NetTrace Version"), "%u", stream->version);

    stream->own_tracker = tl_tracker_new(catalog, index);
    stream->target = (TlNettraceTarget){index, stream->own_tracker, -1, header->zero_tick};
}

gboolean tl_stream_read_header(TlStream *stream, guint version, TlCursor *header, GError **error)
{
    g_autoptr(GPtrArray) properties = g_ptr_array_new_with_free_func(g_free);
    Header read = {.start_utc = read_date(header)};
    read.zero_tick = (gint64)tl_cursor_u64(header);
    stream->frequency = tl_cursor_u64(header);
    stream->pointer_size = tl_cursor_u32(header);
    stream->pid = -1;
    if (version >= 6) {
        read_settings(stream, &read, header, properties);
    } else {
        stream->pid = tl_cursor_u32(header);
        read.n_cpus = tl_cursor_u32(header);
        read.sample_interval = tl_cursor_u32(header);
    }
    if (header->failed)
        return tl_fail(error, TL_ERROR_DAMAGED, N_("its NetTrace header is damaged"));
    if (stream->frequency == 0 || stream->frequency > G_MAXINT64)
        return tl_fail(error, TL_ERROR_DAMAGED, N_("its NetTrace header gives no clock frequency"));
    if (stream->pointer_size != 4 && stream->pointer_size != 8)
        return tl_fail(error, TL_ERROR_DAMAGED, N_("its NetTrace header gives a pointer size of %u"),
                       stream->pointer_size);

    g_debug("%s is NetTrace version %u, with pointers of %u bytes", stream->name, version, stream->pointer_size);
    stream->version = version;
    if (stream->target.tracker == NULL)
        add_source(stream, &read, properties);
    if (stream->target.pid >= 0)
        stream->pid = stream->target.pid;
    if (TL_NS_PER_SECOND % stream->frequency == 0) {
        stream->ns_per_tick = TL_NS_PER_SECOND / (gint64)stream->frequency;
        stream->max_ticks = TL_MAX_TIME / stream->ns_per_tick;
    }
    stream->start = tl_catalog_get_source(stream->sink->catalog, stream->target.source)->start;
    stream->checked_time = tl_stream_get_time(stream, (guint64)read.zero_tick);

    guint32 process = tl_tracker_get_process(stream->target.tracker, stream->pid);
    if (process != 0)
        tl_catalog_get_process(stream->sink->catalog, process)->pointer_size = stream->pointer_size;
    return TRUE;
}

/* "shop" for the arguments of `dotnet shop.dll`. A path may hold spaces, quoted or not. */
static char *dup_app_name(const char *arguments)
{
    g_autofree char *lower = g_ascii_strdown(arguments, -1);
    const char *dll = strstr(lower, ".dll");
    while (dll != NULL && dll[4] != '\0' && dll[4] != ' ' && dll[4] != '"')
        dll = strstr(dll + 1, ".dll");
    if (dll == NULL)
        return NULL;
    const char *end = arguments + (dll - lower), *start = end;
    while (start > arguments && strchr(dll[4] == '"' ? "/\\\"" : "/\\ ", start[-1]) == NULL)
        start--;
    return start < end ? g_strndup(start, (gsize)(end - start)) : NULL;
}

/* Windows does not always quote a path that holds spaces. */
static char *dup_program_name(const char *command_line)
{
    g_autofree char *lower = g_ascii_strdown(command_line, -1);
    gboolean quoted = *command_line == '"';
    const char *start = command_line + quoted, *exe = strstr(lower, ".exe");
    const char *end = start + strcspn(start, quoted ? "\"" : " ");
    if (exe != NULL && (command_line + (exe - lower) < end || (!quoted && command_line[1] == ':')))
        end = command_line + (exe - lower);
    for (const char *at = start; at < end; at++)
        if (*at == '/' || *at == '\\')
            start = at + 1;
    char *app = end - start == 6 && g_ascii_strncasecmp(start, "dotnet", 6) == 0 ? dup_app_name(end) : NULL;
    return app == NULL && start < end ? g_strndup(start, (gsize)(end - start)) : app;
}

static TlSystem parse_system(const char *name)
{
    static const char *const names[TL_N_SYSTEMS] = {
        [TL_SYSTEM_WINDOWS] = "Windows", [TL_SYSTEM_LINUX] = "Linux", [TL_SYSTEM_MACOS] = "macOS"};
    for (TlSystem system = 0; system < TL_N_SYSTEMS; system++)
        if (g_strcmp0(name, names[system]) == 0)
            return system;
    return TL_SYSTEM_UNKNOWN;
}

void tl_stream_read_process_info(TlStream *stream, const TlEvent *event)
{
    TlCatalog *catalog = stream->sink->catalog;
    TlCursor payload = tl_cursor(event->payload, event->size);
    g_autofree char *command_line = tl_cursor_dup_wstr(&payload);
    g_autofree char *system = tl_cursor_dup_wstr(&payload), *architecture = tl_cursor_dup_wstr(&payload);
    TlProcess *process = tl_catalog_get_process_of(catalog, event->thread);
    if (process->pid >= 0 && *command_line != '\0') {
        g_autofree char *name = dup_program_name(command_line);
        if (process->name == NULL)
            process->name = tl_catalog_intern(catalog, name);
        if (process->command_line == NULL)
            process->command_line = tl_catalog_intern(catalog, command_line);
    }
    if (stream->own_tracker != NULL && *system != '\0') {
        tl_catalog_set_property(catalog, stream->target.source, N_("OS Name"), "%s", system);
        tl_catalog_get_source(catalog, stream->target.source)->system = parse_system(system);
    }
    if (stream->own_tracker != NULL && *architecture != '\0')
        tl_catalog_set_property(catalog, stream->target.source, N_("Architecture"), "%s", architecture);
}

void tl_stream_add_fault(TlStream *stream, TlFault fault, const char *detail, ...)
{
    if (stream->target.code_only)
        return;
    va_list arguments;
    va_start(arguments, detail);
    fault.source = stream->target.source;
    if (stream->own_tracker != NULL) {
        tl_catalog_add_fault_valist(stream->sink->catalog, fault, detail, arguments);
    } else {
        g_autofree char *text = g_strdup_vprintf(detail, arguments);
        tl_catalog_add_fault_printf(stream->sink->catalog, fault, "%s: %s", stream->name, text);
    }
    va_end(arguments);
}

static TlFault total(TlFaultKind kind, guint64 count)
{
    return (TlFault){.kind = kind, .count = count, .start = TL_NO_TIME, .end = TL_NO_TIME};
}

void tl_stream_finish(TlStream *stream)
{
    if (stream->target.code == NULL)
        tl_clr_code_flush(stream->code);
    if (stream->own_tracker != NULL)
        tl_catalog_get_source(stream->sink->catalog, stream->target.source)->end = MAX(stream->latest, stream->start);
    if (stream->n_unresolved_stacks > 0)
        tl_stream_add_fault(stream, total(TL_FAULT_STACK_UNRESOLVED, stream->n_unresolved_stacks),
                            N_("no stack block defines them"));
    if (stream->n_undescribed > 0)
        tl_stream_add_fault(stream, total(TL_FAULT_WARNING, stream->n_undescribed),
                            N_("The metadata of some events is missing, so they are shown as Unknown/Undescribed."));
    if (stream->n_with_other_labels > 0)
        tl_stream_add_fault(
            stream, total(TL_FAULT_NOTE, stream->n_with_other_labels),
            N_("Some events have labels other than activity ids, such as trace and span ids, which are not shown."));
}
