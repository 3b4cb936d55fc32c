/* Chrome's Trace Event Format, with one event on each line.
 *
 * The states of a thread never overlap, so they are complete events on that thread. Requests, activities and spans
 * overlap and move between threads, so they are async events of their process. Viewers draw the async events that share
 * an id as one stack, which requires them to nest.
 */
#include "analysis/export/exporter.h"

#include "analysis/activities/slice-context.h"
#include "analysis/counters/counters.h"
#include "analysis/requests/list.h"
#include "base/text.h"
#include "query/filter/matcher.h"

/* Viewers know a process or thread by its id alone. One whose id is unknown or taken gets a number from here on. */
#define FIRST_SPARE_ID 1000000000

#define REQUEST_COLUMNS "id start_ms url status outcome cause verdict missing queued_ms failure trace_id"
#define SPAN_COLUMNS "\"Time MSec\" start_ms name source trace_id span_id parent_id tags process pid machine File"

typedef struct {
    GHashTable *taken;
    guint n_spare;
} Ids;

typedef struct {
    const TlExporter *exporter;
    const TlCatalog *catalog;
    const TlMatcher *matcher;
    GString *out;
    gint64 origin;         /* the trace's time that is written as 0, since viewers drop events before that */
    GHashTable *processes; /* a key of machine, pid and name -> the id in the file */
    guint *process_ids;    /* the same by catalog index, or 0 */
    Ids pids;
    Ids tids;
    guint64 n_async_ids;
    gboolean has_events;
    gboolean has_args; /* of the current event */
} Chrome;

static guint take_id(Ids *ids, gint64 wanted)
{
    return wanted > 0 && wanted < FIRST_SPARE_ID && g_hash_table_add(ids->taken, GUINT_TO_POINTER(wanted))
               ? (guint)wanted
               : FIRST_SPARE_ID + ids->n_spare++;
}

/* Leaves the event open for further members, and then arguments. */
static void begin_event(Chrome *chrome, char phase, const char *category, const char *name, guint pid, guint tid)
{
    GString *out = chrome->out;
    g_string_append(out, chrome->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    g_string_append(g_string_append_c(out, phase), "\",\"cat\":\"");
    tl_text_append_json(g_string_append(g_string_append(out, category), "\",\"name\":"), name, -1);
    tl_text_append_uint(g_string_append(out, ",\"pid\":"), pid);
    tl_text_append_uint(g_string_append(out, ",\"tid\":"), tid);
    chrome->has_events = TRUE;
    chrome->has_args = FALSE;
}

static void add_microseconds(Chrome *chrome, const char *member, gint64 from, gint64 to)
{
    guint64 ns = to > from ? (guint64)to - (guint64)from : 0;
    char fraction[] = {'.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10), (char)('0' + ns % 10), '\0'};
    tl_text_append_uint(g_string_append(chrome->out, member), ns / 1000);
    g_string_append(chrome->out, fraction);
}

static void add_time(Chrome *chrome, gint64 time)
{
    add_microseconds(chrome, ",\"ts\":", chrome->origin, time);
}

static void add_arg(Chrome *chrome, const char *key, TlCell value)
{
    if (value.kind == TL_CELL_NULL)
        return;
    tl_text_append_json(g_string_append(chrome->out, chrome->has_args ? "," : ",\"args\":{"), key, -1);
    tl_cell_append_json(g_string_append_c(chrome->out, ':'), &value);
    chrome->has_args = TRUE;
}

static void end_event(Chrome *chrome)
{
    g_string_append(chrome->out, chrome->has_args ? "}}" : ",\"args\":{}}");
}

static void write_name(Chrome *chrome, const char *of_what, const char *name, guint pid, guint tid)
{
    begin_event(chrome, 'M', "__metadata", of_what, pid, tid);
    add_time(chrome, chrome->origin);
    add_arg(chrome, "name", tl_cell_text(name));
    end_event(chrome);
}

/* The id of a process in the file. The first call also names it. `machine` and `name` may be NULL, and `pid` -1. */
static guint find_process(Chrome *chrome, const char *machine, gint64 pid, const char *name)
{
    g_autofree char *key =
        g_strdup_printf("%s\n%" G_GINT64_FORMAT "\n%s", machine != NULL ? machine : "", pid, name != NULL ? name : "");
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(chrome->processes, key));
    if (id != 0)
        return id;
    id = take_id(&chrome->pids, pid);
    g_hash_table_insert(chrome->processes, g_steal_pointer(&key), GUINT_TO_POINTER(id));

    g_autoptr(GString) label = g_string_new(name != NULL ? name : pid != -1 ? "Process" : NULL);
    if (pid != -1 && pid != id)
        g_string_append_printf(label, " (%" G_GINT64_FORMAT ")", pid);
    if (machine != NULL && (label->len == 0 || tl_requests_get_n_machines(chrome->exporter->requests) > 1))
        g_string_append(g_string_append(label, label->len > 0 ? " on " : ""), machine);
    write_name(chrome, "process_name", label->len > 0 ? label->str : "Machine", id, 0);
    return id;
}

static guint find_catalog_process(Chrome *chrome, guint32 index)
{
    if (chrome->process_ids[index] == 0) {
        const TlProcess *process = tl_catalog_get_process(chrome->catalog, index);
        const TlSource *source = tl_catalog_get_source(chrome->catalog, process->source);
        const char *machine = source->machine != NULL ? source->machine : source->name;
        chrome->process_ids[index] = find_process(chrome, index != 0 ? machine : NULL, process->pid, process->name);
    }
    return chrome->process_ids[index];
}

/* Threads */

static void write_state(Chrome *chrome, const TlSpan *span, gboolean is_estimate, guint pid, guint tid)
{
    static const char *const names[TL_N_SPAN_STATES] = {
        [TL_SPAN_RUNNING] = "Running", [TL_SPAN_READY] = "Ready", [TL_SPAN_BLOCKED] = "Blocked"};
    gint64 start = MAX(span->start, tl_matcher_get_start(chrome->matcher));
    gint64 end = MIN(span->end, tl_matcher_get_end(chrome->matcher));
    if (names[span->state] == NULL || (is_estimate && span->state != TL_SPAN_RUNNING))
        return;
    begin_event(chrome, 'X', "thread", is_estimate ? "Running (from samples)" : names[span->state], pid, tid);
    add_time(chrome, start);
    add_microseconds(chrome, ",\"dur\":", start, end);
    if (span->state == TL_SPAN_RUNNING && span->cpu != TL_NO_CPU)
        add_arg(chrome, "cpu", tl_cell_integer(span->cpu));
    add_arg(chrome, "reason", tl_cell_text(span->reason));
    end_event(chrome);
}

static gboolean write_threads(Chrome *chrome, GError **error)
{
    const TlExporter *exporter = chrome->exporter;
    const TlSchedule *schedule = tl_schedule_get(exporter->trace, exporter->task, error);
    if (schedule == NULL)
        return FALSE;
    gint64 start = tl_matcher_get_start(chrome->matcher), end = tl_matcher_get_end(chrome->matcher);
    for (guint32 index = 1; index < chrome->catalog->threads->len; index++) {
        const TlThread *thread = tl_catalog_get_thread(chrome->catalog, index);
        if (!tl_matcher_get_threads(chrome->matcher)[index] || thread->tid <= 0)
            continue;
        guint pid = find_catalog_process(chrome, thread->process), tid = take_id(&chrome->tids, thread->tid);
        g_autoptr(GString) label = g_string_new(thread->name != NULL ? thread->name : "Thread");
        if (tid != thread->tid)
            g_string_append_printf(label, " (%" G_GINT64_FORMAT ")", thread->tid);
        write_name(chrome, "thread_name", label->str, pid, tid);

        const TlSpanList *track = tl_schedule_get_thread_track(schedule, index);
        TlSpanIter iter = tl_span_list_seek(track, start);
        for (TlSpan span; tl_span_iter_next(&iter, &span) && span.start < end;) {
            write_state(chrome, &span, tl_span_list_get_basis(track) != TL_BASIS_SWITCHES, pid, tid);
            if (!tl_exporter_flush(exporter, error))
                return FALSE;
        }
        if (!tl_task_step(exporter->task, index, chrome->catalog->threads->len, error))
            return FALSE;
    }
    return TRUE;
}

/* Activities and spans */

typedef struct {
    const char *category;
    const char *name;
    guint pid;
    guint64 id;
} Async;

/* `phase` is b for a beginning, e for an end, and n for a moment. */
static void begin_async_event(Chrome *chrome, char phase, const Async *async, gint64 time)
{
    begin_event(chrome, phase, async->category, async->name, async->pid, 0);
    add_time(chrome, time);
    tl_text_append_address(g_string_append(chrome->out, ",\"id2\":{\"local\":\""), async->id);
    g_string_append(chrome->out, "\"}");
}

static void write_async_end(Chrome *chrome, const Async *async, gint64 time)
{
    begin_async_event(chrome, 'e', async, time);
    end_event(chrome);
}

/* One that lacks its Start or its Stop is a moment. */
static void write_activity(Chrome *chrome, const TlActivity *activity, const TlPairKind *kind)
{
    gboolean lacks_start = activity->start == TL_NO_TIME, lacks_end = activity->end == TL_NO_TIME;
    gint64 start = lacks_start ? activity->end : activity->start, end = lacks_end ? start : activity->end;
    if (kind->flags & TL_PAIR_LIFETIME || start == TL_NO_TIME || end < tl_matcher_get_start(chrome->matcher) ||
        start > tl_matcher_get_end(chrome->matcher) || !tl_matcher_get_threads(chrome->matcher)[activity->start_thread])
        return;
    const TlThread *thread = tl_catalog_get_thread(chrome->catalog, activity->start_thread);
    Async async = {"activity", kind->name, find_catalog_process(chrome, thread->process), ++chrome->n_async_ids};
    const char *missing = tl_missing_get_word(lacks_start, lacks_end);
    begin_async_event(chrome, missing != NULL ? 'n' : 'b', &async, start);
    add_arg(chrome, "provider", tl_cell_text(kind->provider));
    add_arg(chrome, "tid", tl_cell_id(thread->tid));
    add_arg(chrome, "missing", tl_cell_text(missing));
    end_event(chrome);
    if (missing == NULL)
        write_async_end(chrome, &async, end);
}

static gboolean write_activities(Chrome *chrome, GError **error)
{
    const TlExporter *exporter = chrome->exporter;
    const TlActivities *activities = tl_activities_get(exporter->trace, exporter->task, error);
    if (activities == NULL)
        return FALSE;
    for (guint32 number = 1; number <= tl_activities_get_count(activities); number++) {
        const TlActivity *activity = tl_activities_get_one(activities, number);
        write_activity(chrome, activity, tl_activities_get_kind(activities, activity->kind));
        if (!tl_activities_step(activities, number, exporter->task, error) || !tl_exporter_flush(exporter, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean write_other_spans(Chrome *chrome, GError **error)
{
    static const char *const args[] = {"source", "trace_id", "span_id", "parent_id", "tags"};
    g_auto(TlRowReader) reader = {0};
    if (!tl_row_reader_open_other_spans(&reader, chrome->exporter, SPAN_COLUMNS, error))
        return FALSE;
    while (tl_row_reader_next(&reader)) {
        const char *name = tl_row_reader_get_text(&reader, "name");
        TlStretch times = tl_row_reader_get_span_times(&reader);
        const char *machine = tl_row_reader_get_text(&reader, "machine");
        guint pid =
            find_process(chrome, machine != NULL ? machine : tl_row_reader_get_text(&reader, "File"),
                         tl_row_reader_get_integer(&reader, "pid", -1), tl_row_reader_get_text(&reader, "process"));
        Async async = {"span", name != NULL ? name : "Span", pid, ++chrome->n_async_ids};
        begin_async_event(chrome, 'b', &async, times.start);
        for (guint i = 0; i < G_N_ELEMENTS(args); i++)
            add_arg(chrome, args[i], tl_row_reader_get(&reader, args[i]));
        end_event(chrome);
        write_async_end(chrome, &async, times.end);
        if (!tl_exporter_flush(chrome->exporter, error))
            return FALSE;
    }
    return tl_row_reader_finish(&reader, error);
}

/* Requests */

/* A request or one of its steps. They are indexed by the step's number, with 0 for the request. */
typedef struct {
    Async async;
    gint64 end;
    gint64 free_from;  /* the end of the last step that was put directly beneath it */
    guint32 parent;    /* the bar that it is drawn beneath, unless it is a `root` itself */
    guint32 root;      /* the outermost bar that has its id */
    guint32 innermost; /* of a root: the last bar with its id that has not been ended */
    gboolean is_open;  /* its beginning is written, but not its end */
} Bar;

/* Ends the bars that share the id of `outer` and lie beneath it. */
static void end_bars_beneath(Chrome *chrome, Bar *bars, guint32 outer)
{
    for (guint32 *inner = &bars[bars[outer].root].innermost; *inner != outer; *inner = bars[*inner].parent) {
        write_async_end(chrome, &bars[*inner].async, bars[*inner].end);
        bars[*inner].is_open = FALSE;
    }
}

/* A step that does not fit beneath its parent, such as the second of two parallel calls, gets an id of its own. */
static void write_step(Chrome *chrome, Bar *bars, const TlStep *step, guint32 number, guint32 request)
{
    Bar *parent = &bars[step->parent], *bar = &bars[number];
    *bar = (Bar){bars[0].async, step->end, step->start, step->parent, number, number, TRUE};
    bar->async.name = step->name != NULL ? step->name : tl_step_kind_get_word(step->kind);
    if (parent != bar && parent->is_open && step->start >= parent->free_from && step->end <= parent->end) {
        end_bars_beneath(chrome, bars, step->parent);
        parent->free_from = step->end;
        bar->async.id = parent->async.id;
        bar->root = parent->root;
        bars[bar->root].innermost = number;
    } else {
        bar->async.id = ++chrome->n_async_ids;
    }
    begin_async_event(chrome, 'b', &bar->async, step->start);
    add_arg(chrome, "request", tl_cell_integer(request));
    add_arg(chrome, "step", tl_cell_integer(number));
    add_arg(chrome, "kind", tl_cell_text(tl_step_kind_get_word(step->kind)));
    add_arg(chrome, "text", tl_cell_text(step->text));
    add_arg(chrome, "failed", step->flags & TL_STEP_FAILED ? tl_cell_boolean(TRUE) : tl_cell_null());
    add_arg(chrome, "missing", tl_cell_text(tl_export_get_missing_ends(step)));
    end_event(chrome);
}

static gboolean write_request(Chrome *chrome, const TlRowReader *reader, GError **error)
{
    const TlRequests *requests = chrome->exporter->requests;
    guint32 number = (guint32)tl_row_reader_get_integer(reader, "id", 0);
    g_autoptr(TlWaterfall) waterfall = tl_waterfall_new(requests, number, error);
    if (waterfall == NULL)
        return FALSE;
    TlRequest request = *waterfall->request;
    g_autofree char *name = tl_export_dup_request_name(requests, number);
    guint pid = request.process != 0
                    ? find_catalog_process(chrome, request.process)
                    : find_process(chrome, tl_requests_get_machine(requests, request.machine), -1, NULL);
    guint32 n_steps = waterfall->steps->len;
    g_autofree Bar *bars = g_new0(Bar, n_steps + 1);
    bars[0] = (Bar){{"request", name, pid, ++chrome->n_async_ids}, request.end, request.start, .is_open = TRUE};
    begin_async_event(chrome, 'b', &bars[0].async, request.start);
    for (guint i = 0; i < tl_table_get_n_columns(reader->page); i++)
        add_arg(chrome, tl_table_get_columns(reader->page)[i].key, tl_table_get_cell(reader->page, reader->row, i));
    end_event(chrome);
    for (guint32 step = 1; step <= n_steps; step++)
        write_step(chrome, bars, tl_waterfall_get_step(waterfall, step), step, number);
    for (guint32 i = 0; i <= n_steps; i++)
        if (bars[i].root == i) {
            end_bars_beneath(chrome, bars, i);
            write_async_end(chrome, &bars[i].async, bars[i].end);
        }
    return tl_exporter_flush(chrome->exporter, error);
}

static gboolean write_requests(Chrome *chrome, GError **error)
{
    g_auto(TlRowReader) reader = {0};
    if (!tl_row_reader_open_requests(&reader, chrome->exporter, REQUEST_COLUMNS, error))
        return FALSE;
    while (tl_row_reader_next(&reader))
        if (!write_request(chrome, &reader, error))
            return FALSE;
    return tl_row_reader_finish(&reader, error);
}

/* Counters */

static void write_counter_value(Chrome *chrome, const TlCounter *counter, const TlCounterValue *value)
{
    g_autoptr(GString) name = g_string_new(counter->name);
    if (counter->category != NULL && !g_str_has_prefix(counter->name, counter->category))
        g_string_printf(name, "%s: %s", counter->category, counter->name);
    if (counter->instance != NULL)
        g_string_append_printf(name, " (%s)", counter->instance);
    if (counter->unit != NULL)
        g_string_append_printf(name, " [%s]", counter->unit);
    guint pid = counter->process != 0 ? find_catalog_process(chrome, counter->process)
                                      : find_process(chrome, counter->machine, -1, NULL);
    begin_event(chrome, 'C', "counter", name->str, pid, 0);
    add_time(chrome, value->time);
    add_arg(chrome, "value", tl_cell_real(value->value));
    end_event(chrome);
}

static gboolean write_counters(Chrome *chrome, GError **error)
{
    const TlExporter *exporter = chrome->exporter;
    const TlCounters *counters = tl_counters_get(exporter->trace, exporter->task, error);
    g_auto(TlRowReader) reader = {0};
    if (counters == NULL ||
        !tl_row_reader_open(&reader, exporter, &tl_counters_table, exporter->filter, "time_ms", NULL, error))
        return FALSE;
    while (tl_row_reader_next(&reader)) {
        const TlCounterValue *value = tl_counters_get_value(counters, tl_table_get_id(reader.page, reader.row));
        write_counter_value(chrome, g_ptr_array_index(counters->counters, value->counter), value);
        if (!tl_exporter_flush(exporter, error))
            return FALSE;
    }
    return tl_row_reader_finish(&reader, error);
}

/* The file */

/* A request or a span that is known from its end can have begun before the trace's first event. */
static gboolean find_origin(Chrome *chrome, GError **error)
{
    const TlExporter *exporter = chrome->exporter;
    chrome->origin = tl_trace_get_start(exporter->trace);
    if (exporter->numbers->len > 0) {
        gint64 first = tl_requests_get_one(exporter->requests, g_array_index(exporter->numbers, guint32, 0))->start;
        chrome->origin = MIN(chrome->origin, first);
    }
    g_auto(TlRowReader) reader = {0};
    if (!tl_row_reader_open_other_spans(&reader, exporter, "start_ms", error))
        return FALSE;
    while (tl_row_reader_next(&reader)) {
        gint64 start = tl_row_reader_get_integer(&reader, "start_ms", 0);
        chrome->origin = MIN(chrome->origin, start);
    }
    return tl_row_reader_finish(&reader, error);
}

static gboolean write_file(Chrome *chrome, GError **error)
{
    if (!find_origin(chrome, error))
        return FALSE;
    g_string_append(chrome->out, "{\"traceEvents\":[");
    if (!write_threads(chrome, error) || !write_activities(chrome, error) || !write_requests(chrome, error) ||
        !write_other_spans(chrome, error) || !write_counters(chrome, error))
        return FALSE;
    TlCell origin = tl_cell_ms(chrome->origin);
    tl_cell_append_json(g_string_append(chrome->out, "\n],\"otherData\":{\"origin_ms\":"), &origin);
    g_string_append(chrome->out, "}}\n");
    return TRUE;
}

gboolean tl_export_write_chrome(const TlExporter *exporter, GError **error)
{
    g_autoptr(TlMatcher) matcher = tl_matcher_new(exporter->trace, exporter->filter, NULL, error);
    if (matcher == NULL)
        return FALSE;
    const TlCatalog *catalog = tl_trace_get_catalog(exporter->trace);
    g_autoptr(GHashTable) processes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL), tids = g_hash_table_new(NULL, NULL);
    g_autofree guint *process_ids = g_new0(guint, catalog->processes->len);
    Chrome chrome = {exporter, catalog, matcher, exporter->out, 0, processes, process_ids, {pids}, {tids}};
    return write_file(&chrome, error);
}
