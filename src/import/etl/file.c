#include "import/etl/file.h"

#include "base/bounds.h"
#include "base/files.h"
#include "import/etl/record.h"

#define FILETIME_PER_SECOND 10000000
#define MINUTES_PER_DAY (24 * 60)

/* Files of one boot share the performance counter, which places them more exactly than their dates do. When the two
 * disagree by more than this, the machine slept or its date was set, and the dates are believed. */
#define MAX_CLOCK_DRIFT (2 * TL_NS_PER_SECOND)

enum {
    CLOCK_COUNTER = 1,
    CLOCK_SYSTEM_TIME = 2,
    CLOCK_CYCLES = 3
};
enum {
    MODE_CIRCULAR = 0x2,
    MODE_BUFFERING = 0x400,
    MODE_SIZE_IN_KB = 0x2000
};

static const struct {
    guint32 bit;
    const char *name;
} mode_names[] = {
    {0x1, "sequential"},        {MODE_CIRCULAR, "circular"},   {0x4, "append"},
    {0x8, "new file"},          {0x20, "preallocated"},        {0x80, "secure"},
    {0x100, "real time"},       {MODE_BUFFERING, "in memory"}, {0x800, "private"},
    {0x10000, "relogged"},      {0x2000000, "system logger"},  {0x4000000, "compressed"},
    {0x8000000, "independent"},
};

/* The parts of the logfile header that only go into the catalog. */
typedef struct {
    guint major;
    guint minor;
    guint32 mode;
    guint32 mhz;
    guint32 pointer_size;
    gint64 start_utc;
    gint64 end_utc;
    TlCursor names;
} Details;

gboolean tl_etl_file_sniff(const guint8 *head, gsize size)
{
    if (size < TL_ETL_BUFFER_HEADER + 8)
        return FALSE;
    /* A system header of either width, for group 0 and opcode 0. */
    const guint8 *record = head + TL_ETL_BUFFER_HEADER;
    return record[0] <= 2 && record[1] == 0 && (record[2] == 1 || record[2] == 2) && record[3] == 0xc0 &&
           record[6] == 0 && record[7] == 0;
}

static gboolean parse_header(TlEtlFile *file, Details *details, const guint8 *head, gsize size)
{
    TlEtlRecord record;
    if (!tl_etl_file_sniff(head, size) ||
        tl_etl_record_parse(&record, head + TL_ETL_BUFFER_HEADER, size - TL_ETL_BUFFER_HEADER) == 0)
        return FALSE;
    file->first_ticks = record.ticks;

    TlCursor cursor = tl_cursor(head, size);
    guint32 first_size = tl_cursor_u32(&cursor);

    cursor = tl_etl_bytes_read(record.payload);
    guint32 buffer_size = tl_cursor_u32(&cursor);
    file->buffer_size = MIN(MAX(buffer_size, first_size), TL_ETL_MAX_BUFFER);
    details->major = tl_cursor_u8(&cursor);
    details->minor = tl_cursor_u8(&cursor);
    tl_cursor_u16(&cursor);
    file->build = tl_cursor_u32(&cursor);
    file->n_cpus = tl_cursor_u32(&cursor);
    guint64 end = tl_cursor_u64(&cursor);
    file->closed = end != 0;
    details->end_utc = tl_time_utc_from_filetime(end);
    tl_cursor_u32(&cursor); /* the timer's resolution */
    file->max_size = tl_cursor_u32(&cursor);
    details->mode = tl_cursor_u32(&cursor);
    file->max_size <<= details->mode & MODE_SIZE_IN_KB ? 10 : 20;
    file->circular = (details->mode & (MODE_CIRCULAR | MODE_BUFFERING)) != 0;
    file->n_buffers = tl_cursor_u32(&cursor);
    file->n_start_buffers = tl_cursor_u32(&cursor);
    tl_cursor_u32(&cursor); /* the pointer size, which the record's kind gave */
    details->pointer_size = record.key.pointer_size;
    file->lost_events.count = tl_cursor_u32(&cursor);
    details->mhz = tl_cursor_u32(&cursor);
    tl_cursor_take(&cursor, 2 * details->pointer_size);
    const guint8 *zone = tl_cursor_take(&cursor, sizeof file->zone);
    if (zone != NULL)
        memcpy(file->zone, zone, sizeof file->zone);
    file->boot = tl_cursor_u64(&cursor);
    file->frequency = tl_cursor_u64(&cursor);
    details->start_utc = tl_time_utc_from_filetime(tl_cursor_u64(&cursor));
    file->clock = tl_cursor_u32(&cursor);
    file->lost_buffers.count = tl_cursor_u32(&cursor);
    details->names = cursor;

    if (file->clock == CLOCK_SYSTEM_TIME)
        file->frequency = FILETIME_PER_SECOND;
    else if (file->clock == CLOCK_CYCLES)
        file->frequency = details->mhz * G_GUINT64_CONSTANT(1000000);
    return !cursor.failed;
}

/* Appends one of a zone's two yearly changes as a POSIX rule, and returns the bias that holds after it. */
static gint32 read_zone_change(TlCursor *zone, GString *rule, gboolean *valid)
{
    tl_cursor_take(zone, 64 + 2); /* its name and a year */
    guint month = tl_cursor_u16(zone), weekday = tl_cursor_u16(zone), week = tl_cursor_u16(zone);
    guint hour = tl_cursor_u16(zone), minute = tl_cursor_u16(zone);
    tl_cursor_u32(zone);
    g_string_append_printf(rule, ",M%u.%u.%u/%u:%02u", month, week, weekday, hour, minute);
    gint32 bias = (gint32)tl_cursor_u32(zone);
    *valid &= month >= 1 && month <= 12 && week >= 1 && week <= 5 && weekday < 7 && bias >= -120 && bias <= 120;
    return bias;
}

static void append_zone_name(GString *out, const char *name, gint32 bias)
{
    g_string_append_printf(out, "%s%c%d:%02d", name, bias < 0 ? '-' : '+', ABS(bias) / 60, ABS(bias) % 60);
}

/* The header has the zone's standard offset and its rules, but does not say whether summer time was in force. */
gint32 tl_etl_file_get_utc_offset(const TlEtlFile *file, gint64 utc, gint32 fallback)
{
    TlCursor zone = tl_cursor(file->zone, sizeof file->zone);
    gint32 bias = (gint32)tl_cursor_u32(&zone);
    if (bias <= -MINUTES_PER_DAY || bias >= MINUTES_PER_DAY)
        return fallback;

    gboolean valid = utc != TL_NO_TIME;
    g_autoptr(GString) to_winter = g_string_new(NULL), to_summer = g_string_new(NULL), rules = g_string_new(NULL);
    gint32 winter = read_zone_change(&zone, to_winter, &valid), summer = read_zone_change(&zone, to_summer, &valid);
    if (!valid)
        return -bias;
    append_zone_name(rules, "STD", bias + winter);
    append_zone_name(rules, "DST", bias + summer);
    g_string_append_printf(rules, "%s%s", to_summer->str, to_winter->str);
    g_autoptr(GTimeZone) rules_zone = g_time_zone_new_identifier(rules->str);
    if (rules_zone == NULL)
        return -bias;
    int interval = g_time_zone_find_interval(rules_zone, G_TIME_TYPE_UNIVERSAL, utc / TL_NS_PER_SECOND);
    return g_time_zone_get_offset(rules_zone, interval) / 60;
}

static void set_facts(const TlEtlFile *file, Details *details)
{
    TlCatalog *catalog = file->catalog;
    tl_catalog_set_property(catalog, file->source, N_("Operating System"), "Windows %u.%u", details->major,
                            details->minor);
    tl_catalog_set_property(catalog, file->source, N_("OS Build"), "%u", file->build);

    g_autoptr(GString) text = g_string_new(NULL);
    gint64 boot_utc = tl_time_utc_from_filetime(file->boot);
    if (boot_utc != TL_NO_TIME) {
        tl_time_append_iso(text, boot_utc, 0, 3);
        tl_catalog_set_property(catalog, file->source, N_("Boot Time"), "%s", text->str);
    }
    if (details->mhz != 0)
        tl_catalog_set_property(catalog, file->source, N_("CPU Speed"), "%u MHz", details->mhz);

    g_autofree char *session = tl_cursor_dup_wstr(&details->names), *path = tl_cursor_dup_wstr(&details->names);
    if (*session != '\0')
        tl_catalog_set_property(catalog, file->source, N_("Session Name"), "%s", session);
    if (*path != '\0')
        tl_catalog_set_property(catalog, file->source, N_("Log File Name"), "%s", path);

    g_string_printf(text, "0x%x", details->mode);
    guint n_names = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(mode_names); i++) {
        if (details->mode & mode_names[i].bit)
            g_string_append_printf(text, "%s%s", n_names++ == 0 ? " (" : ", ", mode_names[i].name);
    }
    tl_catalog_set_property(catalog, file->source, N_("Log File Mode"), "%s%s", text->str, n_names > 0 ? ")" : "");
    tl_catalog_set_property(catalog, file->source, N_("Buffer Size"), "%u KiB", file->buffer_size / 1024);
    tl_catalog_set_property(catalog, file->source, N_("Clock"), "%s, %" G_GUINT64_FORMAT " Hz",
                            file->clock == CLOCK_SYSTEM_TIME ? "system time"
                            : file->clock == CLOCK_CYCLES    ? "CPU cycles"
                                                             : "performance counter",
                            file->frequency);
    tl_catalog_set_property(catalog, file->source, N_("Clock at Start"), "%" G_GUINT64_FORMAT, file->first_ticks);
}

static gboolean is_same_machine(const TlEtlFile *a, const TlEtlFile *b)
{
    return a->boot != 0 && a->boot == b->boot && a->build == b->build && a->n_cpus == b->n_cpus;
}

/* Whether this file's start can be dated from the clock of `other`, and if so gives the date. */
static gboolean shares_clock(const TlEtlFile *file, const TlEtlFile *other, gint64 *start_utc)
{
    const TlSource *source = tl_catalog_get_source(other->catalog, other->source);
    if (file->clock != other->clock || file->frequency != other->frequency || *start_utc == TL_NO_TIME ||
        source->start_utc == TL_NO_TIME)
        return FALSE;
    gint64 by_ticks = tl_etl_file_get_time(other, file->first_ticks) - source->start;
    gint64 by_date = *start_utc - source->start_utc;
    if (by_date < by_ticks - MAX_CLOCK_DRIFT || by_date > by_ticks + MAX_CLOCK_DRIFT)
        return FALSE;
    *start_utc = source->start_utc + by_ticks;
    return TRUE;
}

static void add_source(TlEtlFile *file, const Details *details, const GPtrArray *earlier)
{
    const TlEtlFile *host = NULL, *clock = NULL;
    gint64 start_utc = details->start_utc;
    for (guint i = 0; i < earlier->len && clock == NULL; i++) {
        const TlEtlFile *other = g_ptr_array_index(earlier, i);
        if (is_same_machine(file, other)) {
            host = other;
            clock = shares_clock(file, other, &start_utc) ? other : NULL;
        }
    }

    file->source = tl_catalog_add_source(file->catalog, file->input->name, "etl", start_utc);
    TlSource *source = tl_catalog_get_source(file->catalog, file->source);
    source->system = TL_SYSTEM_WINDOWS;
    source->stack_walkers = TL_WALKER_ETW;
    source->host = file->host = host != NULL ? host->host : file->source;
    file->zero_ticks = clock != NULL ? clock->zero_ticks : file->first_ticks;
    file->zero_time = clock != NULL ? clock->zero_time : source->start;

    if (start_utc != TL_NO_TIME && details->end_utc >= start_utc)
        source->end = source->start + MIN(details->end_utc - start_utc, TL_MAX_TIME);
    source->utc_offset = tl_etl_file_get_utc_offset(file, start_utc, TL_NO_OFFSET);
    source->n_cpus = file->n_cpus <= TL_MAX_CPUS ? file->n_cpus : 0;
    source->pointer_size = details->pointer_size;
    source->os_build = file->build;
    source->clock_frequency = file->frequency;
    source->clock_at_start = file->first_ticks;
}

TlEtlFile *tl_etl_file_open(const TlTraceFile *input, const GPtrArray *earlier, TlCatalog *catalog, GError **error)
{
    gsize size = MIN(input->size, TL_ETL_BUFFER_HEADER + TL_ETL_MAX_RECORD);
    g_autofree guint8 *head = g_malloc(size);
    g_autofree TlEtlFile *file = g_new0(TlEtlFile, 1);
    Details details;
    file->input = input;
    file->catalog = catalog;
    if (!tl_file_read_at(input->fd, head, size, 0)) {
        tl_fail_errno(error, N_("Cannot read %s"), input->name);
        return NULL;
    }
    if (!parse_header(file, &details, head, size)) {
        tl_fail(error, TL_ERROR_DAMAGED, N_("%s is an ETL file, but its header is cut off or damaged"), input->name);
        return NULL;
    }

    gboolean has_frequency = file->frequency != 0;
    if (!has_frequency)
        file->frequency = FILETIME_PER_SECOND;
    add_source(file, &details, earlier);
    set_facts(file, &details);
    if (!has_frequency)
        tl_catalog_note_fault(catalog, TL_FAULT_WARNING, file->source, 0,
                              N_("%s does not give the rate of its clock. Its times assume 10 MHz and may be wrong."),
                              input->name);
    return g_steal_pointer(&file);
}

void tl_etl_loss_mark(TlEtlLoss *loss, gint64 start, gint64 end)
{
    loss->start = loss->n_marks == 0 ? start : MIN(loss->start, start);
    loss->end = loss->n_marks == 0 ? end : MAX(loss->end, end);
    loss->n_marks++;
}

void tl_etl_file_add_gap(const TlEtlFile *file, guint cpu, gint64 start, gint64 end)
{
    tl_catalog_add_gap(file->catalog, &(TlGap){.source = file->source,
                                               .cpu = cpu != TL_NO_CPU ? (gint32)cpu : -1,
                                               .start = start,
                                               .end = end,
                                               .events = TL_EVENTS_ALL,
                                               .reason = TL_GAP_LOST});
}

static void report_loss(const TlEtlFile *file, TlFaultKind kind, const TlEtlLoss *loss)
{
    if (loss->count == 0 && loss->n_marks == 0)
        return;
    TlFault fault = {kind, file->source, loss->count, TL_NO_TIME, TL_NO_TIME};
    if (loss->n_marks > 0) {
        fault.start = loss->start;
        fault.end = loss->end;
    }
    if (loss->count == 0) {
        fault.count = loss->n_marks;
        fault.detail = N_("the file marks its losses without counting them, so there may be more");
    }
    tl_catalog_add_fault(file->catalog, &fault);
}

void tl_etl_file_report_losses(const TlEtlFile *file)
{
    report_loss(file, TL_FAULT_LOST_EVENTS, &file->lost_events);
    report_loss(file, TL_FAULT_LOST_BUFFERS, &file->lost_buffers);
}
