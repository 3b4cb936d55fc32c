/* Logs in the W3C extended format: those of IIS, and the error log of HTTP.sys (HTTPERR). Each line is one event, at
 * the time that it gives, which is the UTC second in which its request ended. */
#include "base/bounds.h"
#include "base/text-files/text-file.h"
#include "import/iis/log-columns.h"
#include "import/iis/log-hosts.h"
#include "import/importer.h"

#define FIRST_YEAR 1971
#define LAST_YEAR 2099
#define LINES_PER_CHECK 4096

typedef struct {
    TlSink *sink;
    const TlTask *task;
    GHashTable *types;
    GArray *origins; /* TlLogOrigin, one for each source */
    guint64 done;
    guint64 total;
} Import;

/* The state of reading one file. It is one source, or one for each machine that its lines name. */
typedef struct {
    Import *import;
    const TlTraceFile *input;
    TlLogColumns *columns; /* NULL before the first #Fields line */
    char *folder_site;
    char *software;
    guint first_origin;
    TlLogOrigin *origin; /* of the last line, or NULL */

    gint64 day; /* UTC, like the next: from the last line or #Date */
    gint64 time_of_day;
    char date_text[sizeof "2000-01-01"]; /* that `day` was read from */

    guint64 n_events;
    guint64 n_damaged;
    guint64 first_damaged; /* the number of that line, among those that are not empty */
} Log;

static void clear_log(Log *log)
{
    g_clear_pointer(&log->columns, tl_log_columns_free);
    g_free(log->folder_site);
    g_free(log->software);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Log, clear_log)

static gboolean sniff(const guint8 *head, gsize size)
{
    g_autofree char *text = tl_text_file_dup_head(head, size);
    return text[0] == '#' && g_regex_match_simple("(*ANYCRLF)^#Fields:.*\\s(cs-uri|cs-method|sc-status|s-reason)", text,
                                                  G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_CASELESS, 0);
}

/* Reads exactly `count` digits and then `separator`, unless that is 0. -1 if they are not there. */
static int take_digits(const char **text, int count, char separator)
{
    int number = 0;
    for (; count > 0; count--, (*text)++) {
        if (!g_ascii_isdigit(**text))
            return -1;
        number = number * 10 + **text - '0';
    }
    if (separator != 0 && **text != separator)
        return -1;
    *text += separator != 0;
    return number;
}

static gboolean read_date(Log *log, const char *text)
{
    if (log->date_text[0] != '\0' && strcmp(text, log->date_text) == 0)
        return TRUE;
    const char *at = text;
    int year = take_digits(&at, 4, '-'), month = take_digits(&at, 2, '-'), day = take_digits(&at, 2, 0);
    gint64 midnight = tl_time_utc_from_date(year, month, day);
    if (*at != '\0' || year < FIRST_YEAR || year > LAST_YEAR || midnight == TL_NO_TIME)
        return FALSE;
    log->day = midnight;
    g_strlcpy(log->date_text, text, sizeof log->date_text);
    return TRUE;
}

static gboolean read_time(Log *log, const char *text)
{
    int hour = take_digits(&text, 2, ':'), minute = take_digits(&text, 2, ':'), second = take_digits(&text, 2, 0);
    gint64 time = ((hour * 60 + minute) * 60 + second) * TL_NS_PER_SECOND;
    if (*text == '.') {
        text++;
        time += tl_time_read_fraction(&text);
    }
    if (*text != '\0' || hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60)
        return FALSE;
    log->time_of_day = time;
    return TRUE;
}

static void read_directive(Log *log, char *text)
{
    char *colon = strchr(text, ':');
    if (colon == NULL)
        return;
    *colon = '\0';
    char *value = g_strstrip(colon + 1);
    if (g_ascii_strcasecmp(text, "#Fields") == 0) {
        g_clear_pointer(&log->columns, tl_log_columns_free);
        log->columns =
            tl_log_columns_new(value, log->software, log->folder_site, log->import->sink->catalog, log->import->types);
    } else if (g_ascii_strcasecmp(text, "#Software") == 0 && log->software == NULL) {
        log->software = g_strdup(value);
    } else if (g_ascii_strcasecmp(text, "#Date") == 0) {
        g_auto(GStrv) words = g_strsplit_set(value, " \t", 2);
        if (words[0] != NULL && read_date(log, words[0]) && words[1] != NULL)
            read_time(log, words[1]);
    }
}

static TlSource *get_source(const Log *log, const TlLogOrigin *origin)
{
    return tl_catalog_get_source(log->import->sink->catalog, origin->source);
}

/* NULL if the trace has too many. */
static TlLogOrigin *add_source(Log *log)
{
    TlCatalog *catalog = log->import->sink->catalog;
    GArray *origins = log->import->origins;
    if (catalog->sources->len >= TL_MAX_SOURCES)
        return NULL;
    TlLogOrigin origin = {.path = log->input->path,
                          .first_time = G_MAXINT64,
                          .is_error_log = log->columns != NULL && tl_log_columns_are_errors(log->columns)};
    origin.source = tl_catalog_add_source(catalog, log->input->name, origin.is_error_log ? "httperr" : "w3c",
                                          log->date_text[0] != '\0' ? log->day + log->time_of_day : TL_NO_TIME);
    TlSource *source = get_source(log, &origin);
    source->system = TL_SYSTEM_WINDOWS;
    source->flags = TL_SOURCE_REQUEST_LOG;
    source->end = source->start;
    if (log->software != NULL)
        tl_catalog_set_property(catalog, origin.source, N_("Software"), "%s", log->software);
    g_array_append_val(origins, origin);
    return &g_array_index(origins, TlLogOrigin, origins->len - 1);
}

/* The first machine that the file names is also that of its lines before. */
static TlLogOrigin *find_origin(Log *log, const char *machine)
{
    if (log->origin != NULL && (machine == NULL || g_strcmp0(get_source(log, log->origin)->machine, machine) == 0))
        return log->origin;
    TlLogOrigin *found = NULL;
    for (guint i = log->first_origin; i < log->import->origins->len && found == NULL; i++) {
        TlLogOrigin *origin = &g_array_index(log->import->origins, TlLogOrigin, i);
        const char *known = get_source(log, origin)->machine;
        found = known == NULL || g_strcmp0(known, machine) == 0 ? origin : NULL;
    }
    found = found != NULL ? found : add_source(log);
    if (found == NULL)
        return NULL;
    get_source(log, found)->machine = tl_catalog_intern(log->import->sink->catalog, machine);
    return log->origin = found;
}

static gboolean is_loopback(const char *address)
{
    return g_str_has_prefix(address, "127.") || g_str_has_prefix(address, "::1");
}

/* A source lasts from the start of its earliest request to the end of the second of its last line. */
static gint64 place_line(const Log *log, TlSource *source, guint64 duration_ms)
{
    gint64 utc = log->day + log->time_of_day;
    gint64 time = source->start_utc != TL_NO_TIME ? utc - source->start_utc + source->start : utc;
    time = CLAMP(time, -TL_MAX_TIME, TL_MAX_TIME);
    gint64 start = time - (duration_ms <= G_MAXUINT32 ? (gint64)duration_ms * TL_NS_PER_MS : 0);
    if (source->start_utc == TL_NO_TIME && log->n_events == 0)
        source->start = start;
    if (start < source->start) {
        source->start_utc -= source->start_utc != TL_NO_TIME ? source->start - start : 0;
        source->start = start;
    }
    source->end = MAX(source->end, time + TL_NS_PER_SECOND - utc % TL_NS_PER_SECOND);
    return time;
}

static gboolean read_line(Log *log, char *text, gsize length)
{
    TlLogLine line;
    TlEvent event = {.cpu = TL_NO_CPU};
    gint64 time_before = log->time_of_day;
    if (log->columns == NULL || !tl_log_columns_read(log->columns, text, length, &line, &event) ||
        (line.date != NULL && !read_date(log, line.date)) || (line.time != NULL && !read_time(log, line.time)))
        return FALSE;
    if (line.date == NULL && log->time_of_day < time_before - TL_NS_PER_DAY / 2 && log->day < 2 * TL_MAX_TIME)
        log->day += TL_NS_PER_DAY;
    TlLogOrigin *origin = find_origin(log, line.machine);
    if (origin == NULL)
        return FALSE;
    TlSink *sink = log->import->sink;
    if (origin->address == NULL && line.server_address != NULL && !is_loopback(line.server_address))
        origin->address = tl_catalog_intern(sink->catalog, line.server_address);
    if (origin->site == NULL)
        origin->site = tl_catalog_intern(sink->catalog, line.site);
    event.source = (guint16)origin->source;
    event.time = place_line(log, get_source(log, origin), line.duration_ms);
    origin->first_time = MIN(origin->first_time, event.time);
    tl_sink_add_event(sink, &event);
    log->n_events++;
    return TRUE;
}

/* IIS keeps the logs of site 1 in a folder W3SVC1, and by default they have no column for the site. */
static char *dup_folder_site(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path != NULL ? path : ""), *name = g_path_get_basename(folder);
    return g_regex_match_simple("^W3SVC\\d+$", name, G_REGEX_RAW | G_REGEX_CASELESS, 0) ? g_ascii_strup(name, -1)
                                                                                        : NULL;
}

static gboolean import_file(gpointer data, const TlTraceFile *input, GError **refusal, GError **error)
{
    Import *import = data;
    g_auto(Log) log = {import, input, .folder_site = dup_folder_site(input->path),
                       .first_origin = import->origins->len};
    g_autoptr(TlLineReader) reader = tl_line_reader_new(input->fd, input->size);
    gboolean is_cut = FALSE, may_be_cut = FALSE;
    gsize length;
    char *text;
    for (guint64 count = 1; (text = tl_line_reader_next(reader, &length)) != NULL; count++) {
        gsize indent = text[0] == ' ' || text[0] == '\t' ? strspn(text, " \t") : 0;
        may_be_cut = tl_line_reader_lacks_line_end(reader);
        if (text[indent] == '#') {
            read_directive(&log, text + indent);
        } else if (indent < length && !read_line(&log, text, length)) {
            is_cut |= may_be_cut;
            if (!may_be_cut && log.n_damaged++ == 0)
                log.first_damaged = count;
        }
        if (count % LINES_PER_CHECK == 0 &&
            (!tl_sink_check(import->sink, error) ||
             !tl_task_step(import->task, import->done + tl_line_reader_get_offset(reader), import->total, error)))
            return FALSE;
    }
    import->done += input->size;
    if (!tl_line_reader_check(reader, input->name, error))
        return FALSE;
    if (log.n_events == 0 && log.n_damaged > 0) {
        tl_fail(refusal, TL_ERROR_DAMAGED, N_("No line of %s fits the columns that its #Fields line names"),
                input->name);
        return TRUE;
    }
    TlCatalog *catalog = import->sink->catalog;
    if (find_origin(&log, NULL) == NULL)
        return tl_importer_check_source_limit(catalog, error);
    guint32 source = g_array_index(import->origins, TlLogOrigin, log.first_origin).source;
    if (log.n_damaged > 0)
        tl_catalog_note_fault(catalog, TL_FAULT_DAMAGED, source, log.n_damaged,
                              N_("lines that do not fit the columns that #Fields names, first line %llu"),
                              (unsigned long long)log.first_damaged);
    if (is_cut)
        tl_catalog_note_fault(catalog, TL_FAULT_CUT, source, 0, N_("it ends inside a line"));
    else if (may_be_cut)
        tl_catalog_note_fault(catalog, TL_FAULT_NOTE, source, 0,
                              N_("The last line has no line end. If the log was cut there, so is its last value."));
    return TRUE;
}

/* A request may have begun hours before the log did, as a web socket does. The others of that time are not in it. */
static void add_gaps(TlCatalog *catalog, const GArray *origins)
{
    for (guint i = 0; i < origins->len; i++) {
        const TlLogOrigin *origin = &g_array_index(origins, TlLogOrigin, i);
        if (origin->first_time != G_MAXINT64 &&
            origin->first_time > tl_catalog_get_source(catalog, origin->source)->start)
            tl_catalog_add_gap(catalog, &(TlGap){.source = origin->source,
                                                 .cpu = -1,
                                                 .start = TL_NO_TIME,
                                                 .end = origin->first_time,
                                                 .events = TL_EVENTS_ALL,
                                                 .reason = TL_GAP_NOT_STARTED});
    }
}

static gboolean import_files(const TlTraceFile *inputs, guint n_inputs, TlSink *sink, const TlTask *task,
                             GError **error)
{
    g_autoptr(GHashTable) types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) origins = g_array_new(FALSE, FALSE, sizeof(TlLogOrigin));
    Import import = {sink, task, types, origins, .total = tl_importer_sum_sizes(inputs, n_inputs)};
    if (!tl_importer_read_files(inputs, n_inputs, sink, import_file, &import, error))
        return FALSE;
    add_gaps(sink->catalog, origins);
    tl_log_find_hosts(sink->catalog, origins);
    return TRUE;
}

const TlImporter tl_importer_w3c = {"w3c", sniff, import_files};
