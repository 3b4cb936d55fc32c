/* The importer of PerfMon's text logs, as relog, typeperf and logman write them:
 *
 *     "(PDH-CSV 4.0) (Pacific Standard Time)(480)","\\WEB1\Processor(_Total)\% Processor Time"
 *     "02/19/2013 18:50:18.844","12.5"
 *
 * Times are local, and the header says how many minutes to add for UTC. Nothing says whether the day or the month comes
 * first, nor what the decimal mark is. So a first pass works those out from all rows, and a second stores the values.
 */
#include "import/importer.h"

#include "base/bounds.h"
#include "base/text-files/text-file.h"
#include "import/perfmon/csv-cells.h"

#include <math.h>

#define HEADER_PATTERN "^\"?\\(PDH-[CT]SV 4\\.0\\)"
#define MAX_BIAS (15 * 60)
#define MAX_JITTER (2 * TL_NS_PER_SECOND) /* between one sampling interval and the next */

/* What the rows' dates come to in one order of day and month. */
typedef struct {
    guint64 n_impossible;
    gint64 first; /* the earliest and the latest, in local time */
    gint64 last;
} DateReading;

typedef struct {
    const TlTraceFile *input;
    TlSink *sink;
    const TlTask *task;
    guint64 done; /* bytes of all passes, for progress */
    guint64 total;

    /* From the latest header. Logs that were joined have several. */
    char delimiter; /* 0 before the first */
    char *header;
    GArray *paths; /* TlPerfmonPath for each column after the time; one without an object is no counter */
    gboolean has_bias;
    gint64 bias; /* ns to add for UTC */

    /* From the first pass. */
    guint64 n_rows;
    DateReading readings[TL_N_DATE_ORDERS];
    guint64 n_points; /* numbers whose decimal mark must be a point, and a comma */
    guint64 n_commas;
    char *unclear_number; /* the first that could be read both ways */
    TlDateOrder order;
    char decimal_mark;

    /* Of the second pass. */
    TlPerfmonValues output;
    gint64 previous; /* the local time of the row before, and the interval that ended with that row */
    gint64 interval;
    guint64 n_bad_lines;
    guint64 n_bad_values;
    gboolean is_cut;
} Log;

typedef void (*RowFunc)(Log *log, const gint64 *times, char **values, guint n_values);

static void clear_log(Log *log)
{
    g_free(log->header);
    g_array_unref(log->paths);
    g_free(log->unclear_number);
    tl_perfmon_values_clear(&log->output);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Log, clear_log)

static gboolean sniff(const guint8 *head, gsize size)
{
    g_autofree char *text = tl_text_file_dup_head(head, size);
    return strstr(text, "(PDH-") != NULL && g_regex_match_simple(HEADER_PATTERN, text, G_REGEX_MULTILINE, 0);
}

static void read_header(Log *log, const char *line, GPtrArray *cells)
{
    g_free(log->header);
    log->header = g_strdup(line);
    const char *after_first = *line == '"' ? strchrnul(line + 1, '"') : line;
    const char *delimiter = strpbrk(after_first, ",;\t|");
    log->delimiter = (char)(delimiter != NULL ? *delimiter : ',');
    tl_csv_split(log->header, log->delimiter, cells);
    g_array_set_size(log->paths, MAX(cells->len, 1) - 1);
    for (guint i = 1; i < cells->len; i++)
        tl_csv_parse_path(cells->pdata[i], &g_array_index(log->paths, TlPerfmonPath, i - 1));

    const char *bracket = cells->len > 0 ? strrchr(cells->pdata[0], '(') : NULL;
    char *end = NULL;
    gint64 minutes = bracket != NULL ? g_ascii_strtoll(bracket + 1, &end, 10) : 0;
    if (bracket != NULL && end > bracket + 1 && *end == ')' && minutes >= -MAX_BIAS && minutes <= MAX_BIAS) {
        log->has_bias = TRUE;
        log->bias = minutes * TL_NS_PER_MINUTE;
    }
    log->previous = TL_NO_TIME;
}

static gboolean read_rows(Log *log, RowFunc func, GError **error)
{
    g_autoptr(TlLineReader) lines = tl_line_reader_new(log->input->fd, log->input->size);
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    gsize length;
    log->delimiter = 0;
    log->n_bad_lines = 0;
    for (char *line; (line = tl_line_reader_next(lines, &length)) != NULL;) {
        line += strspn(line, " ");
        if (g_str_has_prefix(line + (*line == '"'), "(PDH-")) {
            read_header(log, line, cells);
            continue;
        }
        /* Such as an empty row of a spreadsheet, or typeperf's closing message. */
        if (log->delimiter == 0 || strpbrk(line, "0123456789") == NULL)
            continue;
        gint64 times[TL_N_DATE_ORDERS];
        gboolean is_whole = tl_csv_split(line, log->delimiter, cells);
        while (cells->len > log->paths->len + 1 && *(char *)cells->pdata[cells->len - 1] == '\0')
            g_ptr_array_set_size(cells, (int)cells->len - 1);
        for (guint i = 1; i < cells->len; i++)
            tl_csv_remove_group_spaces(cells->pdata[i]);
        log->is_cut = tl_line_reader_lacks_line_end(lines) && (!is_whole || cells->len <= log->paths->len);
        if ((is_whole || log->is_cut) && cells->len > 0 && cells->len <= log->paths->len + 1 &&
            tl_csv_parse_time(cells->pdata[0], times))
            func(log, times, (char **)cells->pdata + 1, cells->len - 1);
        else
            log->n_bad_lines += !log->is_cut;
        if (!tl_sink_check(log->sink, error) ||
            !tl_task_step(log->task, log->done + tl_line_reader_get_offset(lines), log->total, error))
            return FALSE;
    }
    log->done += log->input->size;
    return tl_line_reader_check(lines, log->input->name, error);
}

static void survey_row(Log *log, const gint64 *times, char **values, guint n_values)
{
    log->n_rows++;
    for (guint order = 0; order < TL_N_DATE_ORDERS; order++) {
        DateReading *reading = &log->readings[order];
        if (times[order] == TL_NO_TIME) {
            reading->n_impossible++;
        } else {
            reading->first = MIN(reading->first, times[order]);
            reading->last = MAX(reading->last, times[order]);
        }
    }
    for (guint i = 0; i < n_values; i++) {
        char mark = tl_csv_find_decimal_mark(values[i]);
        log->n_points += mark == '.';
        log->n_commas += mark == ',';
        if (mark == 0 && log->unclear_number == NULL && g_ascii_isdigit(*values[i]) && strpbrk(values[i], ".,") != NULL)
            log->unclear_number = g_strdup(values[i]);
    }
}

static gboolean is_within_a_day(const TlSource *source, const DateReading *reading)
{
    gint64 length = source->end != TL_NO_TIME ? source->end - source->start : 0;
    return source->start_utc != TL_NO_TIME && source->start_utc <= reading->last + TL_NS_PER_DAY &&
           source->start_utc + length >= reading->first - TL_NS_PER_DAY;
}

/* Whether another file of the trace was recorded near these dates, and not also near the `other` ones, as an event log
 * of several months is. */
static gboolean is_favoured(const TlCatalog *catalog, const DateReading *reading, const DateReading *other)
{
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        if (is_within_a_day(source, reading) && !is_within_a_day(source, other) &&
            tl_catalog_get_property(catalog, i, "Dates") == NULL)
            return TRUE;
    }
    return FALSE;
}

/* FALSE if the order is a guess. A log that passes midnight goes on by a day, and not by a month. */
static gboolean choose_date_order(Log *log)
{
    const DateReading *month = &log->readings[TL_MONTH_FIRST], *day = &log->readings[TL_DAY_FIRST];
    gboolean is_day_first = day->n_impossible < month->n_impossible;
    gboolean is_certain =
        day->n_impossible != month->n_impossible || (day->first == month->first && day->last == month->last);
    if (!is_certain && day->last - day->first != month->last - month->first) {
        is_certain = TRUE;
        is_day_first = day->last - day->first < month->last - month->first;
    }
    if (!is_certain && is_favoured(log->sink->catalog, day, month) != is_favoured(log->sink->catalog, month, day)) {
        is_certain = TRUE;
        is_day_first = is_favoured(log->sink->catalog, day, month);
    }
    log->order = is_day_first ? TL_DAY_FIRST : TL_MONTH_FIRST;
    return is_certain;
}

/* PerfMon itself never groups digits, so a mark is a decimal mark unless the file shows otherwise. */
static void choose_decimal_mark(Log *log)
{
    gboolean is_unclear = log->n_points == 0 && log->n_commas == 0 && log->unclear_number != NULL;
    log->decimal_mark =
        log->n_commas > log->n_points || (is_unclear && strchr(log->unclear_number, ',') != NULL) ? ',' : '.';
    if (is_unclear && (log->decimal_mark == ',' || log->delimiter == ';'))
        tl_catalog_note_fault(
            log->sink->catalog, TL_FAULT_WARNING, log->output.source, 0,
            N_("The numbers of %s are ambiguous: the mark in %s was read as a decimal mark, but it may "
               "separate thousands."),
            log->input->name, log->unclear_number);
}

static char *dup_day(gint64 time)
{
    GString *text = g_string_new(NULL);
    tl_time_append_iso(text, time, 0, 0);
    return g_string_free(g_string_truncate(text, strlen("2013-02-19")), FALSE);
}

static void warn_of_date_order(const Log *log)
{
    g_autofree char *taken = dup_day(log->readings[TL_MONTH_FIRST].first);
    g_autofree char *other = dup_day(log->readings[TL_DAY_FIRST].first);
    tl_catalog_set_property(log->sink->catalog, log->output.source, N_("Dates"), "%s / %s", taken, other);
    tl_catalog_note_fault(log->sink->catalog, TL_FAULT_WARNING, log->output.source, 0,
                          N_("The date in %s is ambiguous: it was read with the month first, as %s, but may be %s. To "
                             "settle it, open the file together with another log of that day."),
                          log->input->name, taken, other);
}

/* typeperf leaves the zone out when it writes to the console. */
static void assume_zone(Log *log)
{
    const TlCatalog *catalog = log->sink->catalog;
    for (guint32 i = catalog->sources->len; i-- > 0;)
        if (tl_catalog_get_source(catalog, i)->utc_offset != TL_NO_OFFSET)
            log->bias = -tl_catalog_get_source(catalog, i)->utc_offset * TL_NS_PER_MINUTE;
}

static void add_source(Log *log)
{
    TlCatalog *catalog = log->sink->catalog;
    gboolean is_certain = choose_date_order(log);
    if (!log->has_bias)
        assume_zone(log);
    log->output.source =
        tl_catalog_add_source(catalog, log->input->name, "perfmon", log->readings[log->order].first + log->bias);
    TlSource *source = tl_catalog_get_source(catalog, log->output.source);
    source->system = TL_SYSTEM_WINDOWS;
    source->flags = TL_SOURCE_COUNTER_LOG;
    source->end = source->start;
    source->utc_offset = log->has_bias ? (gint32)(-log->bias / TL_NS_PER_MINUTE) : TL_NO_OFFSET;
    if (!is_certain)
        warn_of_date_order(log);
    if (!log->has_bias)
        tl_catalog_note_fault(catalog, TL_FAULT_WARNING, log->output.source, 0,
                              N_("%s does not name its time zone. Its times were taken to be %d minutes ahead of UTC."),
                              log->input->name, (int)(-log->bias / TL_NS_PER_MINUTE));
    choose_decimal_mark(log);
}

/* The header has one offset for the whole log. When summer time begins or ends, one interval is an hour off. */
static void follow_clock_change(Log *log, gint64 local)
{
    gint64 interval = log->previous != TL_NO_TIME ? local - log->previous : 0, jump = interval - log->interval;
    if (log->previous != TL_NO_TIME && log->interval > 0 && log->interval < TL_NS_PER_HOUR / 2 &&
        ABS(ABS(jump) - TL_NS_PER_HOUR) <= MAX_JITTER && ABS(log->bias) < TL_NS_PER_DAY) {
        g_autofree char *day = dup_day(local);
        log->bias += jump > 0 ? -TL_NS_PER_HOUR : TL_NS_PER_HOUR;
        interval = log->interval;
        tl_catalog_note_fault(log->sink->catalog, TL_FAULT_WARNING, log->output.source, 0,
                              N_("The times in %s jump by an hour on %s. This was taken as a change to or from summer "
                                 "time, with the header's time zone holding before it."),
                              log->input->name, day);
    }
    log->previous = local;
    log->interval = interval;
}

static void store_row(Log *log, const gint64 *times, char **values, guint n_values)
{
    TlSource *source = tl_catalog_get_source(log->sink->catalog, log->output.source);
    if (times[log->order] == TL_NO_TIME) {
        log->n_bad_lines++;
        return;
    }
    follow_clock_change(log, times[log->order]);
    gint64 time = source->start + CLAMP(times[log->order] + log->bias - source->start_utc, -TL_MAX_TIME, TL_MAX_TIME);
    source->end = MAX(source->end, time);
    for (guint i = 0; i < n_values; i++) {
        const TlPerfmonPath *path = &g_array_index(log->paths, TlPerfmonPath, i);
        if (path->object == NULL || *values[i] == '\0')
            continue;
        double value = tl_csv_parse_number(values[i], log->decimal_mark);
        if (isfinite(value))
            tl_perfmon_values_add(&log->output, time, path, value);
        else
            log->n_bad_values++;
    }
}

static void report_damage(const Log *log)
{
    TlCatalog *catalog = log->sink->catalog;
    if (log->n_bad_lines > 0)
        tl_catalog_note_fault(catalog, TL_FAULT_DAMAGED, log->output.source, log->n_bad_lines,
                              N_("lines do not have a date and time followed by a value for each counter"));
    if (log->n_bad_values > 0)
        tl_catalog_note_fault(catalog, TL_FAULT_DAMAGED, log->output.source, log->n_bad_values,
                              N_("values are not numbers"));
    if (log->is_cut)
        tl_catalog_note_fault(catalog, TL_FAULT_CUT, log->output.source, 0, N_("its last line is incomplete"));
}

static gboolean has_counters(const Log *log)
{
    for (guint i = 0; i < log->paths->len; i++)
        if (g_array_index(log->paths, TlPerfmonPath, i).object != NULL)
            return TRUE;
    return FALSE;
}

static gboolean read_log(Log *log, GError **refusal, GError **error)
{
    if (!tl_importer_check_source_limit(log->sink->catalog, error))
        return FALSE;
    if (!read_rows(log, survey_row, error))
        return FALSE;
    if (log->n_rows == 0 || !has_counters(log)) {
        tl_fail(refusal, TL_ERROR_DAMAGED,
                N_("%s is a PerfMon log, but none of its lines has a date and time followed by values of counters"),
                log->input->name);
        return TRUE;
    }
    add_source(log);
    if (!read_rows(log, store_row, error))
        return FALSE;
    report_damage(log);
    return TRUE;
}

typedef struct {
    TlSink *sink;
    const TlTask *task;
    guint64 done; /* bytes, counted once for each of the two passes */
    guint64 total;
} Import;

static gboolean import_file(gpointer data, const TlTraceFile *input, GError **refusal, GError **error)
{
    Import *import = data;
    g_auto(Log) log = {input,
                       import->sink,
                       import->task,
                       import->done,
                       import->total,
                       .paths = g_array_new(FALSE, TRUE, sizeof(TlPerfmonPath)),
                       .readings = {{0, G_MAXINT64, 0}, {0, G_MAXINT64, 0}},
                       .output = {import->sink}};
    import->done += 2 * input->size;
    return read_log(&log, refusal, error);
}

static gboolean import_files(const TlTraceFile *inputs, guint n_inputs, TlSink *sink, const TlTask *task,
                             GError **error)
{
    Import import = {sink, task, .total = 2 * tl_importer_sum_sizes(inputs, n_inputs)};
    return tl_importer_read_files(inputs, n_inputs, sink, import_file, &import, error);
}

const TlImporter tl_importer_perfmon = {"perfmon", sniff, import_files, .is_imported_last = TRUE};
