/* The rules for slow and failed requests, and for clocks that the calls between machines show to differ. */
#include "analysis/findings/rules.h"
#include "analysis/findings/wording.h"
#include "analysis/requests/list.h"
#include "analysis/requests/routes/clock-skew.h"

#define WITHOUT_PROCESS "!(pid Exists)"

/* Makes the requests the evidence, beginning with the slowest. Gives the columns `path` and `verdict` of that one. */
static TlTable *refer_to_requests(TlSearch *search, TlFinding *finding, const TlRowChoice *rows)
{
    tl_search_refer_to_rows(search, finding, rows, "--sort=-duration_ms --limit=20");
    TlTable *slowest = tl_search_read_first(search, rows, finding->process,
                                            &(TlQuery){.columns = "path,verdict", .sort = "-duration_ms"});
    finding->evidence.has_request = slowest != NULL;
    finding->evidence.request = slowest != NULL ? tl_table_get_id(slowest, 0) : 0;
    return slowest;
}

/* Adds a finding about some of the `all` requests of a process or, for process 0, of those that only logs have. */
typedef void (*RequestsFunc)(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total, guint64 all,
                             TlSeverity severity);

static void rate_requests(TlSearch *search, const char *group, const char *where, RequestsFunc add)
{
    TlRowChoice rows = {&tl_requests_table, where, "duration_ms", TL_EVENTS_DOTNET};
    g_autoptr(GArray) totals = tl_search_add_up(search, &rows);
    TL_FOR_EACH_TOTAL(total, totals)
    {
        guint64 all = tl_search_count_rows(search, rows.table, NULL, total->process);
        if (tl_threshold_rate_count(group, total->count, all) != TL_SEVERITY_NONE)
            add(search, &rows, total, all, tl_threshold_rate_count(group, total->count, all));
    }
    gboolean has_processes = tl_trace_get_catalog(search->trace)->processes->len > 1;
    if (has_processes)
        rows.where = tl_search_keep(search, g_strconcat(where, " && " WITHOUT_PROCESS, NULL));
    g_autoptr(TlTable) logged =
        tl_search_read_first(search, &rows, 0, &(TlQuery){.group_by = "pid", .measure = rows.measure});
    if (logged == NULL)
        return;
    TlProcessTotal total = {.count = (guint64)tl_table_get_number(logged, 0, "count"),
                            .sum = tl_table_get_number(logged, 0, "sum")};
    guint64 all = tl_search_count_rows(search, rows.table, has_processes ? WITHOUT_PROCESS : NULL, 0);
    if (tl_threshold_rate_count(group, total.count, all) != TL_SEVERITY_NONE)
        add(search, &rows, &total, all, tl_threshold_rate_count(group, total.count, all));
}

static gint64 get_slow_ms(void)
{
    return (gint64)tl_threshold_get("requests.slow", "slow_ms", 0);
}

static void add_slow_requests(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total, guint64 all,
                              TlSeverity severity)
{
    const char *count = tl_search_format_count(search, total->count),
               *limit = tl_search_format_duration(search, get_slow_ms() * 1000000);
    TlFinding *finding =
        total->process != 0
            ? tl_search_add(
                  search, "requests", severity, total->process,
                  ngettext("%s of %s request to %s took %s or more.", "%s of %s requests to %s took %s or more.", all),
                  count, tl_search_format_count(search, all), tl_search_format_process(search, total->process), limit)
            : tl_search_add(search, "requests", severity, 0,
                            ngettext("%s of %s request known only from logs took %s or more.",
                                     "%s of %s requests known only from logs took %s or more.", all),
                            count, tl_search_format_count(search, all), limit);
    finding->cost = total->sum;
    g_autoptr(TlTable) slowest = refer_to_requests(search, finding, rows);
    const char *path = slowest != NULL ? tl_table_get_cell(slowest, 0, 0).text : NULL;
    const char *verdict = slowest != NULL ? tl_table_get_cell(slowest, 0, 1).text : NULL;
    if (path != NULL && verdict != NULL)
        tl_finding_add_sentence(finding, _("The slowest was %s: %s"),
                                tl_search_format_line(search, path, TL_FINDING_LONGEST_NAME),
                                tl_search_format_line(search, verdict, TL_FINDING_LONGEST_SENTENCE));
}

void tl_search_find_slow_requests(TlSearch *search)
{
    g_autofree char *where = g_strdup_printf("duration_ms >= %" G_GINT64_FORMAT, get_slow_ms());
    rate_requests(search, "requests.slow", where, add_slow_requests);
}

static void add_failed_requests(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total, guint64 all,
                                TlSeverity severity)
{
    const char *count = tl_search_format_count(search, total->count);
    TlFinding *finding =
        total->process != 0
            ? tl_search_add(search, "requests", severity, total->process,
                            ngettext("%s of %s request to %s failed with a server error.",
                                     "%s of %s requests to %s failed with a server error.", all),
                            count, tl_search_format_count(search, all),
                            tl_search_format_process(search, total->process))
            : tl_search_add(search, "requests", severity, 0,
                            ngettext("%s of %s request known only from logs failed with a server error.",
                                     "%s of %s requests known only from logs failed with a server error.", all),
                            count, tl_search_format_count(search, all));
    const TlRowChoice counted = {rows->table, rows->where};
    const char *path = tl_search_find_main_value(search, &counted, total, total->process != 0 ? "path" : "route");
    if (path != NULL)
        tl_finding_add_sentence(finding, total->count == 1 ? _("It was for %s.") : _("Most were for %s."), path);
    const char *meaning =
        total->process == 0 ? tl_search_find_main_value(search, &counted, total, "status_meaning") : NULL;
    if (meaning != NULL)
        tl_finding_add_sentence(finding, _("The main reason: %s."), meaning);
    g_autoptr(TlTable) slowest = refer_to_requests(search, finding, rows);
}

void tl_search_find_failed_requests(TlSearch *search)
{
    rate_requests(search, "requests.failed", "status >= 500", add_failed_requests);
}

void tl_search_find_clock_skews(TlSearch *search)
{
    g_autoptr(GArray) skews = tl_requests_find_clock_skews(search->trace, search->task, &search->error);
    for (guint i = 0; skews != NULL && i < skews->len; i++) {
        TlFinding *finding =
            tl_search_add(search, "requests", TL_SEVERITY_NOTE, 0, "%s", g_array_index(skews, TlClockSkew, i).sentence);
        g_autofree char *file = g_filename_display_basename(g_array_index(skews, TlClockSkew, i).file);
        tl_finding_add_sentence(finding, _("Shift the clock of %s to line them up."), file);
        finding->evidence = (TlEvidence){.verb = "requests", .options = "--limit=20"};
    }
}
