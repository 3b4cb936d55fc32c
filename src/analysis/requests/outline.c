#include "analysis/requests/outline.h"

#include "analysis/chart.h"
#include "analysis/requests/failures/failures.h"
#include "base/text.h"
#include "base/units.h"

#define BRIEF_STEPS 12
#define BRIEF_THREADS 6
#define LEAST_BRIEF_SHARE 200 /* among many, any but the longest must take a 200th of the request */
#define MOST_BRIEF_FAILURES 8

char *tl_request_dup_title(const TlRequest *request)
{
    const char *url = request->url != NULL ? request->url : _("(unknown URL)");
    return request->method != NULL ? g_strconcat(request->method, " ", url, NULL) : g_strdup(url);
}

char *tl_request_dup_status(const TlRequest *request)
{
    if (request->status == 0)
        return NULL;
    return request->substatus != 0 ? g_strdup_printf("%u.%u", request->status, request->substatus)
                                   : g_strdup_printf("%u", request->status);
}

/* Takes `text`, which may be NULL. */
static const char *keep(TlOutline *outline, char *text)
{
    g_autofree char *owned = text;
    return text != NULL ? g_string_chunk_insert(outline->strings, owned) : NULL;
}

/* Takes `part`. */
static void add_part(GString *text, char *part)
{
    g_string_append(g_string_append(text, text->len > 0 ? " · " : ""), part);
    g_free(part);
}

static const char *format_duration(TlOutline *outline, gint64 ns)
{
    return keep(outline, tl_duration_dup_text(ns));
}

static char *dup_facts(TlOutline *outline, const TlRequests *requests)
{
    const TlRequest *request = outline->request;
    const TlProcess *process = tl_catalog_get_process(tl_trace_get_catalog(outline->trace), request->process);
    const char *status = keep(outline, tl_request_dup_status(request));
    const char *seen = format_duration(outline, request->end - request->start);
    GString *text = g_string_new(NULL);
    add_part(text, status != NULL ? g_strdup_printf(_("Status %s"), status) : g_strdup(_("No status")));
    const char *meaning = tl_request_explain_status(request);
    if (meaning != NULL)
        g_string_append_printf(text, " (%s)", meaning);
    add_part(text,
             tl_request_get_duration(request) != TL_NO_TIME ? g_strdup(seen) : g_strdup_printf(_("seen for %s"), seen));
    if (request->queued != TL_NO_TIME && request->queued >= TL_NS_PER_MS)
        add_part(text, g_strdup_printf(_("queued for %s before"), format_duration(outline, request->queued)));
    if (request->flags & TL_REQUEST_FIRED_RULE)
        add_part(text, g_strdup(_("fired the stop rule")));
    add_part(text, g_strdup_printf(_("at %s"), format_duration(outline, request->start)));
    if (request->process != 0 && process->pid >= 0) {
        GString *label = g_string_new(NULL);
        tl_process_append_label(label, process);
        add_part(text, g_string_free(label, FALSE));
    }
    if (tl_requests_get_n_machines(requests) > 1)
        add_part(text, g_strdup(tl_requests_get_machine(requests, request->machine)));
    return g_string_free(text, FALSE);
}

static TlOutlineRow make_step_row(TlOutline *outline, guint32 number)
{
    const TlWaterfall *waterfall = outline->waterfall;
    const TlStep *step = tl_waterfall_get_step(waterfall, number);
    gboolean is_whole = !(step->flags & (TL_STEP_NO_START | TL_STEP_NO_END)) && step->kind != TL_STEP_EXCEPTION &&
                        step->kind != TL_STEP_LOG;
    g_autoptr(GString) note = g_string_new(NULL);
    if (step->flags & TL_STEP_FAILED && step->kind != TL_STEP_EXCEPTION)
        add_part(note, g_strdup(_("failed")));
    if (step->flags & TL_STEP_NO_START)
        add_part(note, g_strdup(_("no start in the trace")));
    if (step->flags & TL_STEP_NO_END)
        add_part(note, g_strdup(_("no end in the trace")));
    if (step->flags & TL_STEP_OFF_PATH)
        add_part(note, g_strdup(_("not on the critical path")));
    if (step->text != NULL)
        add_part(note, g_strdup(step->text));
    return (TlOutlineRow){
        TL_OUTLINE_STEP,
        step->name != NULL ? step->name : "",
        note->len > 0 ? g_string_chunk_insert(outline->strings, note->str) : NULL,
        step->depth + 1U,
        step->start,
        step->end,
        is_whole ? step->end - step->start : TL_NO_TIME,
        tl_waterfall_get_own_time(waterfall, step),
        step->cause,
        .is_culprit = number == waterfall->culprit || number == waterfall->wait,
        .is_off_path = (step->flags & TL_STEP_OFF_PATH) != 0,
        .is_failure = step->flags & TL_STEP_FAILED || step->kind == TL_STEP_EXCEPTION,
        .step = step,
    };
}

/* Steps come in order of their starts, in which overlapping ones would mix their children. */
static void add_steps(TlOutline *outline)
{
    guint count = outline->waterfall->steps->len;
    g_autofree guint32 *first_child = g_new0(guint32, count + 1);
    g_autofree guint32 *next_sibling = g_new0(guint32, count + 1);
    for (guint32 number = count; number > 0; number--) {
        guint32 parent = tl_waterfall_get_step(outline->waterfall, number)->parent;
        next_sibling[number] = first_child[parent];
        first_child[parent] = number;
    }
    for (guint32 number = first_child[0]; number != 0;) {
        TlOutlineRow row = make_step_row(outline, number);
        g_array_append_val(outline->rows, row);
        if (first_child[number] != 0) {
            number = first_child[number];
            continue;
        }
        while (number != 0 && next_sibling[number] == 0)
            number = tl_waterfall_get_step(outline->waterfall, number)->parent;
        number = next_sibling[number];
    }
}

static TlOutlineRow make_thread_row(TlOutline *outline, const TlSpan *spans, guint count)
{
    static const char *const states[] = {
        [TL_SPAN_UNKNOWN] = N_("state not recorded"),
        [TL_SPAN_RUNNING] = N_("running"),
        [TL_SPAN_READY] = N_("waiting for a CPU"),
        [TL_SPAN_BLOCKED] = N_("blocked"),
    };
    gint64 totals[TL_N_SPAN_STATES] = {0}, total = 0;
    for (guint i = 0; i < count; i++) {
        totals[spans[i].state] += spans[i].end - spans[i].start;
        total += spans[i].end - spans[i].start;
    }
    GString *note = g_string_new(NULL);
    for (guint state = G_N_ELEMENTS(states); state-- > 0;)
        if (totals[state] > 0)
            add_part(note, totals[state] == total
                               ? g_strdup(_(states[state]))
                               : g_strdup_printf("%s %s", _(states[state]), format_duration(outline, totals[state])));
    gint64 tid = tl_catalog_get_thread(tl_trace_get_catalog(outline->trace), spans->thread)->tid;
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, tid);
    return (TlOutlineRow){
        TL_OUTLINE_THREAD,
        keep(outline, g_strdup_printf(_("Thread %s"), tid != -1 ? id : "?")),
        keep(outline, g_string_free(note, FALSE)),
        0,
        spans[0].start,
        spans[count - 1].end,
        total,
        TL_NO_TIME,
        TL_CAUSE_UNEXPLAINED,
        .thread = spans->thread,
        .spans = spans,
        .n_spans = count,
    };
}

static int compare_starts(gconstpointer first, gconstpointer second)
{
    const TlOutlineRow *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

static void add_threads(TlOutline *outline)
{
    const TlSpan *spans = (const TlSpan *)outline->spans->data;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(TlOutlineRow));
    for (guint first = 0, end = 0; first < outline->spans->len; first = end) {
        while (end < outline->spans->len && spans[end].thread == spans[first].thread)
            end++;
        TlOutlineRow row = make_thread_row(outline, spans + first, end - first);
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_starts);
    g_array_append_vals(outline->rows, rows->data, rows->len);
}

static gint64 get_length(const TlOutlineRow *row)
{
    return row->kind == TL_OUTLINE_THREAD ? row->duration : row->end - row->start;
}

static int compare_lengths(gconstpointer first, gconstpointer second)
{
    gint64 a = get_length(*(const TlOutlineRow *const *)first), b = get_length(*(const TlOutlineRow *const *)second);
    return (a < b) - (a > b);
}

/* Flags the `most` longest rows of a kind, or all if they are no more. */
static void keep_longest(const TlOutline *outline, TlOutlineKind kind, guint most, guint8 *kept)
{
    TlOutlineRow *rows = (TlOutlineRow *)outline->rows->data;
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (guint i = 0; i < outline->rows->len; i++)
        if (rows[i].kind == kind)
            g_ptr_array_add(sorted, &rows[i]);
    g_ptr_array_sort(sorted, compare_lengths);
    for (guint i = 0; i < MIN(most, sorted->len); i++) {
        const TlOutlineRow *row = g_ptr_array_index(sorted, i);
        kept[row - rows] = sorted->len <= most || i == 0 || get_length(row) >= get_length(rows) / LEAST_BRIEF_SHARE;
    }
}

static void add_rest(TlOutline *outline, guint count, gboolean are_threads)
{
    const char *number = keep(outline, tl_text_dup_count(count));
    char *name = g_strdup_printf(are_threads ? ngettext("%s more thread", "%s more threads", count)
                                             : ngettext("%s briefer step", "%s briefer steps", count),
                                 number);
    TlOutlineRow row = {TL_OUTLINE_REST,        keep(outline, name), .depth = !are_threads,
                        .duration = TL_NO_TIME, .own = TL_NO_TIME,   .color_cause = TL_CAUSE_UNEXPLAINED};
    if (count > 0)
        g_array_append_val(outline->brief, row);
}

static void add_brief_rows(TlOutline *outline)
{
    const TlOutlineRow *rows = (const TlOutlineRow *)outline->rows->data;
    const char *failed_in = outline->waterfall->failed_in;
    g_autofree guint8 *kept = g_new0(guint8, outline->rows->len);
    keep_longest(outline, TL_OUTLINE_STEP, BRIEF_STEPS, kept);
    keep_longest(outline, TL_OUTLINE_THREAD, BRIEF_THREADS, kept);

    /* Going backwards, the first row that is less deep than a kept one holds it. */
    guint depth = 0, n_failures = 0;
    for (guint i = outline->rows->len; i-- > 0;) {
        gboolean set_status = failed_in != NULL && rows[i].step != NULL && g_str_equal(rows[i].name, failed_in);
        kept[i] |= i == 0 || rows[i].is_culprit || rows[i].depth < depth ||
                   ((rows[i].is_failure || set_status || (rows[i].step != NULL && rows[i].step->kind == TL_STEP_LOG)) &&
                    n_failures++ < MOST_BRIEF_FAILURES);
        depth = kept[i] ? rows[i].depth : depth;
    }
    for (guint i = 0, n_left_out = 0; i < outline->rows->len; i++) {
        if (kept[i])
            g_array_append_val(outline->brief, rows[i]);
        n_left_out += !kept[i];
        if (i + 1 == outline->rows->len || rows[i + 1].kind != rows[i].kind) {
            add_rest(outline, n_left_out, rows[i].kind == TL_OUTLINE_THREAD);
            n_left_out = 0;
        }
    }
}

TlOutline *tl_outline_new(TlTrace *trace, TlVerdictWriter *writer, guint32 number, GError **error)
{
    const TlRequests *requests = tl_verdict_writer_get_requests(writer);
    const TlVerdict *verdict = tl_verdict_writer_write(writer, number, error);
    TlWaterfall *waterfall = verdict != NULL ? tl_waterfall_new(requests, number, error) : NULL;
    if (waterfall == NULL)
        return NULL;
    const TlRequest *request = waterfall->request;
    TlOutline *outline = g_new(TlOutline, 1);
    *outline = (TlOutline){
        tl_trace_ref(trace),
        number,
        request,
        .stack = g_strdupv((GStrv)verdict->stack),
        .throw_stack = g_strdupv(verdict->throw_stack),
        .waterfall = waterfall,
        .rows = g_array_new(FALSE, FALSE, sizeof(TlOutlineRow)),
        .brief = g_array_new(FALSE, FALSE, sizeof(TlOutlineRow)),
        .spans = tl_waterfall_dup_spans(waterfall, requests),
        .strings = g_string_chunk_new(1024),
    };
    outline->title = keep(outline, tl_request_dup_title(request));
    outline->facts = keep(outline, dup_facts(outline, requests));
    outline->sentence = keep(outline, g_strdup(verdict->sentence));
    outline->advice = keep(outline, g_strdup(verdict->advice));
    outline->blocked_by = verdict->blocked_by;
    TlOutlineRow whole = {
        TL_OUTLINE_REQUEST,
        _("Request"),
        .start = request->start,
        .end = request->end,
        .duration = tl_request_get_duration(request),
        .own = TL_NO_TIME,
        .color_cause = TL_CAUSE_UNEXPLAINED,
    };
    g_array_append_val(outline->rows, whole);
    add_steps(outline);
    add_threads(outline);
    add_brief_rows(outline);
    return outline;
}

void tl_outline_free(TlOutline *outline)
{
    g_strfreev(outline->stack);
    g_strfreev(outline->throw_stack);
    tl_waterfall_free(outline->waterfall);
    g_array_unref(outline->rows);
    g_array_unref(outline->brief);
    g_array_unref(outline->spans);
    g_string_chunk_free(outline->strings);
    tl_trace_unref(outline->trace);
    g_free(outline);
}

double tl_outline_get_share(const TlOutline *outline, gint64 time)
{
    const TlRequest *request = outline->request;
    return CLAMP((double)(time - request->start) / (double)MAX(request->end - request->start, 1), 0, 1);
}

guint tl_outline_list_causes(const TlOutline *outline, TlCause causes[TL_N_CAUSES])
{
    const gint64 *split = outline->waterfall->split;
    guint count = 0;
    for (TlCause cause = 0; cause < TL_N_CAUSES; cause++) {
        if (split[cause] == 0)
            continue;
        guint at = count++;
        for (; at > 0 && split[causes[at - 1]] < split[cause]; at--)
            causes[at] = causes[at - 1];
        causes[at] = cause;
    }
    return count;
}

TlCause tl_outline_get_state_cause(TlSpanState state)
{
    return state == TL_SPAN_RUNNING   ? TL_CAUSE_CPU
           : state == TL_SPAN_READY   ? TL_CAUSE_CPU_WAIT
           : state == TL_SPAN_BLOCKED ? TL_CAUSE_BLOCKED
                                      : TL_CAUSE_UNEXPLAINED;
}

GArray *tl_outline_dup_runs(const TlOutline *outline, const TlOutlineRow *row, guint n_columns)
{
    g_autofree double *fills = g_new0(double, (gsize)n_columns *TL_N_SPAN_STATES);
    for (const TlSpan *span = row->spans; span < row->spans + row->n_spans; span++) {
        double left = tl_outline_get_share(outline, span->start) * n_columns;
        double right = tl_outline_get_share(outline, span->end) * n_columns;
        for (guint column = (guint)left; column < right; column++)
            fills[column * TL_N_SPAN_STATES + span->state] += MIN(right, column + 1) - MAX(left, column);
    }
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(TlOutlineRun));
    for (guint column = 0; column < n_columns; column++) {
        const double *fill = &fills[column * TL_N_SPAN_STATES];
        TlOutlineRun run = {column, column + 1, 0};
        for (TlSpanState state = 1; state < TL_N_SPAN_STATES; state++)
            run.state = fill[state] > fill[run.state] ? state : run.state;
        TlOutlineRun *last = runs->len > 0 ? &g_array_index(runs, TlOutlineRun, runs->len - 1) : NULL;
        if (fill[run.state] > 0 && last != NULL && last->end == column && last->state == run.state)
            last->end++;
        else if (fill[run.state] > 0)
            g_array_append_val(runs, run);
    }
    return runs;
}
