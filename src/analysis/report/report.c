#include "analysis/report/report.h"

#include "analysis/gc/overview.h"
#include "analysis/info/health.h"
#include "analysis/logs/logs.h"
#include "analysis/report/html.h"
#include "analysis/report/masking.h"
#include "analysis/report/sections.h"
#include "analysis/requests/overview.h"
#include "analysis/schedule/processes.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "facts/coverage.h"
#include "query/save/investigation.h"
#include "query/save/save.h"
#include "query/table/table-output.h"

enum {
    MOST_GROUPS = 100,
    MOST_CHARTED_PROCESSES = 5,
    OPEN_REQUESTS = 5,
    PAGE_WIDTH = 1086,
};

typedef struct {
    GString *out;
    TlTrace *trace;
    const TlReportOptions *options;
    const TlTask *task;
} Report;

static char *dup_title(const TlCatalog *catalog)
{
    GString *title = g_string_new(NULL);
    for (guint i = 0; i < catalog->sources->len; i++)
        g_string_append(g_string_append(title, i > 0 ? ", " : ""), tl_catalog_get_source(catalog, i)->name);
    return g_string_free(title, FALSE);
}

static void append_head(const Report *report)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)tl_html_style, -1);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *hash = g_base64_encode(digest, size);
    g_string_append_printf(report->out,
                           "<!DOCTYPE html>\n<html><head><meta charset=\"utf-8\">\n"
                           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                           "style-src 'sha256-%s'; base-uri 'none'; form-action 'none'\">\n"
                           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
                           hash);
    g_string_append_printf(report->out, "<style>%s</style>\n", tl_html_style);
}

static void append_title(const Report *report)
{
    g_autofree char *title = dup_title(tl_trace_get_catalog(report->trace));
    tl_html_take_element(report->out, "title", NULL, g_strdup_printf(_("%s – Tracelark Report"), title));
    g_string_append(report->out, "</head><body>\n");
    tl_html_append_element(report->out, "h1", NULL, title);
}

static void append_health(const Report *report)
{
    static const char *const levels[] = {"good", "doubtful", "damaged"};
    g_autoptr(TlHealth) health = tl_health_new(report->trace);
    guint64 n_events = health->events.n_readable;
    g_autofree char *events = tl_text_dup_count(n_events);
    TlCoverage coverage = tl_coverage_of_trace(report->trace);
    g_autofree char *length = tl_duration_dup_text(tl_coverage_get_time(&coverage, G_MININT64, G_MAXINT64));
    g_autoptr(GString) facts = g_string_new(NULL);
    g_string_printf(facts, ngettext("%s event in %s", "%s events in %s", n_events), events, length);
    if (tl_trace_get_start_utc(report->trace) != TL_NO_TIME)
        tl_time_append_iso(g_string_append(facts, " · "), tl_trace_get_start_utc(report->trace), 0, 0);
    const char *machine = tl_catalog_get_source(tl_trace_get_catalog(report->trace), 0)->machine;
    if (machine != NULL && tl_trace_get_catalog(report->trace)->sources->len == 1)
        g_string_append(g_string_append(facts, " · "), machine);
    tl_html_append_element(report->out, "p", "dim", facts->str);

    g_string_append_printf(report->out, "\n<div class=\"card health %s\">", levels[health->level]);
    tl_html_append_element(report->out, "b", NULL, health->verdict);
    for (char **warning = health->warnings; *warning != NULL; warning++)
        tl_html_append_element(report->out, "p", NULL, *warning);
    for (char **note = health->notes; *note != NULL; note++)
        tl_html_append_element(report->out, "p", "dim", *note);
    g_string_append(report->out, "</div>\n");
}

/* `note` may be NULL. */
static void append_note(const Report *report, const char *note)
{
    if (note != NULL)
        tl_html_append_element(report->out, "p", "dim", note);
}

static void append_figure(gpointer out, const char *caption, char *value, gboolean is_alarming)
{
    tl_html_take_element(g_string_append(out, "<div>"), "b", is_alarming ? "bad" : NULL, value);
    tl_html_append_element(out, "span", "dim", caption);
    g_string_append(out, "</div>");
}

/* `numbers` has the slowest first. */
static gboolean append_details(const Report *report, const char *heading, const GArray *numbers, GError **error)
{
    guint count = MIN(numbers->len, report->options->top);
    if (count == 0)
        return TRUE;
    g_autoptr(TlVerdictWriter) writer = tl_verdict_writer_new(report->trace, report->task, error);
    if (writer == NULL)
        return FALSE;
    g_autofree char *shown = tl_text_dup_count(count);
    g_autofree char *all = tl_text_dup_count(numbers->len);
    tl_html_append_element(report->out, "h2", NULL, heading);
    if (count < numbers->len)
        tl_html_take_element(report->out, "p", "dim", g_strdup_printf(_("%s of %s, the slowest first."), shown, all));
    for (guint i = 0; i < count; i++) {
        g_autoptr(TlOutline) outline = tl_outline_new(report->trace, writer, g_array_index(numbers, guint32, i), error);
        if (outline == NULL || !tl_task_step(report->task, i, count, error))
            return FALSE;
        tl_html_append_request(report->out, outline, i < OPEN_REQUESTS);
    }
    return TRUE;
}

static void append_overview(const Report *report, const TlRequestOverview *overview)
{
    g_string_append(report->out, "<div class=\"card figures\">");
    tl_request_overview_tell_figures(overview, append_figure, report->out);
    g_string_append(report->out, "</div>\n");
    append_note(report, tl_request_totals_explain_unknown(overview->requests, &overview->totals));
    tl_html_append_chart(report->out, overview->chart,
                         overview->chart->points->len > overview->numbers->len
                             ? _("Duration by Start Time, With the Requests Around the Selection")
                             : _("Duration by Start Time"),
                         PAGE_WIDTH);
    if (tl_requests_get_n_machines(overview->requests) > 1) {
        tl_html_append_element(report->out, "h3", NULL, _("By Machine"));
        tl_html_append_table(report->out, overview->groups[TL_REQUESTS_BY_MACHINE], MOST_GROUPS);
    }
    tl_html_append_element(report->out, "h3", NULL, _("By Route"));
    tl_html_append_table(report->out, overview->groups[TL_REQUESTS_BY_ROUTE], MOST_GROUPS);
    tl_html_append_element(report->out, "h3", NULL, _("By Cause"));
    tl_html_append_table(report->out, overview->groups[TL_REQUESTS_BY_CAUSE], MOST_GROUPS);
    if (tl_table_get_n_rows(overview->groups[TL_REQUESTS_BY_FAILURE]) > 0) {
        tl_html_append_element(report->out, "h3", NULL, _("By Failure"));
        tl_html_append_table(report->out, overview->groups[TL_REQUESTS_BY_FAILURE], MOST_GROUPS);
    }
    if (tl_table_get_n_rows(overview->contrast) > 0) {
        tl_html_append_element(report->out, "h3", NULL, _("Slow Against Typical"));
        tl_html_append_table(report->out, overview->contrast, MOST_GROUPS);
        append_note(report, overview->contrast_note);
    }
}

static gboolean append_requests(const Report *report, GError **error)
{
    g_autoptr(TlRequestOverview) overview =
        tl_request_overview_new(report->trace, &report->options->query, report->task, error);
    if (overview == NULL)
        return FALSE;
    GArray *numbers = overview->numbers;
    guint32 total = tl_requests_get_count(overview->requests);
    g_autofree char *shown = tl_text_dup_count(numbers->len);
    g_autofree char *all = tl_text_dup_count(total);
    tl_html_append_element(report->out, "h2", NULL, _("Requests"));
    if (total == 0)
        tl_html_append_element(report->out, "p", NULL, tl_requests_explain_none(report->trace));
    else if (numbers->len < total)
        tl_html_take_element(report->out, "p", NULL,
                             g_strdup_printf(ngettext("This is a selection: %s of the trace’s %s request.",
                                                      "This is a selection: %s of the trace’s %s requests.", total),
                                             shown, all));
    if (numbers->len == 0)
        return TRUE;
    append_overview(report, overview);

    if (!tl_requests_sort(report->trace, numbers, TL_REQUEST_COLUMN_DURATION, TRUE, report->task, error))
        return FALSE;
    g_autoptr(GArray) failed = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (guint i = 0; i < numbers->len; i++)
        if (tl_requests_get_one(overview->requests, g_array_index(numbers, guint32, i))->outcome == TL_OUTCOME_FAILURE)
            g_array_append_val(failed, g_array_index(numbers, guint32, i));
    return append_details(report, _("Slowest Requests"), numbers, error) &&
           append_details(report, _("Failed Requests"), failed, error);
}

static gboolean append_process(const Report *report, const TlTable *processes, guint row, const TlFilter *filter,
                               GError **error)
{
    g_autoptr(TlGcOverview) overview =
        tl_gc_overview_new(report->trace, (guint32)tl_table_get_id(processes, row), filter, report->task, error);
    if (overview == NULL)
        return FALSE;
    tl_html_take_element(report->out, "h3", NULL, tl_gc_overview_dup_name(processes, row));
    g_string_append(report->out, "<div class=\"pair\">");
    tl_html_append_chart(report->out, overview->pauses, _("Pauses"), PAGE_WIDTH / 2 - 22);
    tl_html_append_chart(report->out, overview->heap, _("Heap Afterwards"), PAGE_WIDTH / 2 - 22);
    g_string_append(report->out, "</div>\n");
    tl_html_append_table(report->out, overview->generations, MOST_GROUPS);
    return TRUE;
}

/* The process and the times that the requests were chosen by. */
static TlFilter *dup_scope_filter(const TlRequestQuery *query)
{
    TlFilter *filter = tl_filter_new();
    if (query->filter != NULL) {
        filter->process = g_strdup(query->filter->process);
        filter->start = query->filter->start;
        filter->end = query->filter->end;
    }
    if (query->has_box) {
        filter->start = MAX(filter->start, query->first_start);
        filter->end = filter->end != TL_NO_TIME ? MIN(filter->end, query->last_start) : query->last_start;
    }
    return filter;
}

static void append_scope(const Report *report, const TlFilter *filter)
{
    TlNote range = {filter->start != TL_NO_TIME ? filter->start : tl_trace_get_start(report->trace),
                    filter->end != TL_NO_TIME ? MIN(filter->end, tl_trace_get_end(report->trace))
                                              : tl_trace_get_end(report->trace)};
    g_autofree char *times = tl_note_dup_times(&range, 0);
    if (filter->start != TL_NO_TIME || filter->end != TL_NO_TIME)
        tl_html_take_element(report->out, "p", NULL, g_strdup_printf(_("This report covers only %s."), times));
    if (!tl_input_is_blank(filter->process))
        tl_html_take_element(
            report->out, "p", NULL,
            g_strdup_printf(_("This report covers only the processes that match “%s”."), filter->process));
}

static void append_investigation(const Report *report)
{
    g_autoptr(GError) damage = NULL;
    g_autoptr(GVariant) carried = tl_investigation_dup_carried(report->trace, &damage);
    const char *filter;
    if (carried != NULL && g_variant_lookup(carried, "selected-by", "&s", &filter))
        tl_html_take_element(report->out, "p", NULL,
                             g_strdup_printf(_("The file is a selection, with the filter %s"), filter));
    append_note(report, damage != NULL ? damage->message : NULL);
    tl_report_append_notes(report->out,
                           report->options->investigation != NULL ? report->options->investigation : carried);
}

static gboolean append_collections(const Report *report, const TlFilter *filter, GError **error)
{
    g_autoptr(TlGcOverview) overview = tl_gc_overview_new(report->trace, 0, filter, report->task, error);
    if (overview == NULL)
        return FALSE;
    guint count = tl_table_get_n_rows(overview->processes);
    if (count == 0)
        return TRUE;
    tl_html_append_element(report->out, "h2", NULL, _("Garbage Collection"));
    tl_html_append_table(report->out, overview->processes, MOST_GROUPS);
    append_note(report, tl_gc_explain_unknown(overview->processes, -1));
    for (guint row = 0; row < MIN(count, MOST_CHARTED_PROCESSES); row++)
        if (!append_process(report, overview->processes, row, filter, error))
            return FALSE;
    return TRUE;
}

static gboolean append_comparison(const TlReportScope *scope, const TlBaseline *baseline, GError **error)
{
    if (baseline->trace == NULL)
        return TRUE;
    TlNote range = {MAX(baseline->start, tl_trace_get_start(baseline->trace)), baseline->end};
    g_autofree char *name = baseline->trace == scope->trace ? tl_note_dup_times(&range, 0)
                                                            : dup_title(tl_trace_get_catalog(baseline->trace));
    return tl_report_append_regressions(scope, baseline, name, error);
}

static GString *new_page(TlTrace *trace, const TlReportOptions *options, gboolean masks_text, const TlTask *task,
                         GError **error)
{
    g_autoptr(GString) sections = g_string_new(NULL);
    g_autoptr(TlFilter) filter = dup_scope_filter(&options->query);
    Report report = {sections, trace, options, task};
    TlReportScope scope = {sections, trace, filter, task};
    if (!tl_trace_check(trace, task, error) || !append_comparison(&scope, &options->baseline, error) ||
        !tl_report_append_findings(&scope, error) || !tl_report_append_table(&scope, &tl_processes_table, error) ||
        !tl_report_append_hot_methods(&scope, error) || !append_requests(&report, error) ||
        !append_collections(&report, filter, error) || !tl_report_append_other_tables(&scope, error))
        return NULL;

    GString *page = report.out = g_string_new(NULL);
    append_head(&report);
    gsize text_start = page->len;
    append_title(&report);
    append_health(&report);
    append_scope(&report, filter);
    append_investigation(&report);
    g_string_append(page, sections->str);
    if (masks_text)
        tl_html_mask(page, text_start, options->masker);
    tl_html_take_element(page, "p", "dim", tl_masker_dup_summary(options->masker));
    return g_string_append(page, "</body></html>\n");
}

/* A secret in a log message is known only from the arguments beside it in its event. */
static gboolean needs_masked_copy(TlTrace *trace, const TlMasker *masker)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    gboolean has_secrets = FALSE;
    for (guint32 i = 0; i < catalog->sources->len; i++)
        has_secrets |= tl_catalog_get_source(catalog, i)->masking == TL_MASKING_NONE;
    return tl_masker_get_masking(masker) == TL_MASKING_REDACTED ||
           (tl_masker_get_masking(masker) == TL_MASKING_SECRETS && has_secrets &&
            tl_table_is_available(&tl_logs_table, trace));
}

/* Once a message or a name stands in a sentence, nothing tells what it is. So the page is made from a masked copy of
 * the trace. The user's text and query are about the real values, and so choose the requests in the original. */
static GString *new_page_from_copy(TlTrace *trace, const TlReportOptions *options, const TlTask *task, GError **error)
{
    g_autoptr(GArray) numbers = tl_requests_select(trace, &options->query, NULL, task, error);
    g_autoptr(TlTrace) copy =
        numbers != NULL ? tl_save_masked_copy(trace, options->investigation, options->masker, task, error) : NULL;
    if (copy == NULL)
        return NULL;
    TlTrace *before = options->baseline.trace;
    g_autoptr(TlTrace) copy_of_before = before == NULL ? NULL
                                        : before == trace
                                            ? tl_trace_ref(copy)
                                            : tl_save_masked_copy(before, NULL, options->masker, task, error);
    if (before != NULL && copy_of_before == NULL)
        return NULL;
    g_autoptr(TlFilter) filter =
        options->query.filter != NULL ? tl_filter_copy(options->query.filter) : tl_filter_new();
    g_clear_pointer(&filter->text, g_free);
    g_clear_pointer(&filter->where, g_free);
    TlReportOptions for_copy = *options;
    for_copy.investigation = NULL;
    for_copy.baseline.trace = copy_of_before;
    for_copy.query.filter = filter;
    for_copy.query.has_path = for_copy.query.has_route = FALSE;
    for_copy.query.failure = NULL;
    for_copy.query.among = numbers;
    return new_page(copy, &for_copy, FALSE, task, error);
}

gboolean tl_report_save(TlTrace *trace, const TlReportOptions *options, const char *path, const TlTask *task,
                        GError **error)
{
    g_autoptr(TlNewFile) file = tl_new_file_create(path, 0600, options->overwrite, error);
    if (file == NULL)
        return FALSE;
    gboolean masks_text = tl_masker_get_masking(options->masker) == TL_MASKING_SECRETS;
    g_autoptr(GString) page = needs_masked_copy(trace, options->masker)
                                  ? new_page_from_copy(trace, options, task, error)
                                  : new_page(trace, options, masks_text, task, error);
    return page != NULL && tl_output_write(file->fd, path, page->str, page->len, error) &&
           tl_new_file_commit(file, TRUE, error);
}
