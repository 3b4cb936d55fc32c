#include "analysis/info/info.h"

#include "base/text.h"
#include "base/units.h"
#include "facts/coverage.h"
#include "privacy/investigation.h"
#include "query/save/investigation.h"

typedef struct {
    TlTable *table;
    const char *section;
} Facts;

static gint64 add_times(gint64 a, gint64 b)
{
    gint64 sum;
    return a == TL_NO_TIME || b == TL_NO_TIME || __builtin_add_overflow(a, b, &sum) ? TL_NO_TIME : sum;
}

static gint64 get_span(gint64 start, gint64 end)
{
    return start == TL_NO_TIME ? TL_NO_TIME : add_times(end, -start);
}

static gint64 get_duration(const TlTrace *trace)
{
    return MAX(tl_trace_get_end(trace), 0);
}

static char *dup_date(gint64 utc, int offset, guint decimals)
{
    if (utc == TL_NO_TIME)
        return NULL;
    GString *text = g_string_new(NULL);
    tl_time_append_iso(text, utc, offset, decimals);
    return g_string_free(text, FALSE);
}

/* "etl", or "etl+nettrace" for a mixture. */
static char *dup_formats(const TlCatalog *catalog)
{
    g_autoptr(GPtrArray) formats = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (guint i = 0; i < catalog->sources->len; i++) {
        const char *format = tl_catalog_get_source(catalog, i)->format;
        if (format != NULL && !g_ptr_array_find_with_equal_func(formats, format, g_str_equal, NULL))
            g_ptr_array_add(formats, (char *)format);
    }
    return g_strjoinv("+", (char **)formats->pdata);
}

static guint count_threads(const TlCatalog *catalog)
{
    guint count = 0;
    for (guint i = 1; i < catalog->threads->len; i++)
        count += tl_catalog_get_thread(catalog, i)->tid != -1;
    return count;
}

static TlCell count_lost(const TlCatalog *catalog, guint32 source)
{
    guint64 lost;
    return tl_health_count_lost(catalog, source, &lost) ? tl_cell_count(lost) : tl_cell_null();
}

static gint64 get_covered_time(const TlTrace *trace)
{
    TlCoverage coverage = tl_coverage_of_trace(trace);
    return tl_coverage_get_time(&coverage, G_MININT64, G_MAXINT64);
}

static const char *const masking_keys[] = {"none", "secrets", "redacted"};

/* The sources' traits that a saved file has as a whole: the widest range, all filters, and the least masking. */
static TlSource combine_sources(const TlCatalog *catalog)
{
    TlSource all = *tl_catalog_get_source(catalog, 0);
    for (guint i = 1; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        all.kept_start = MIN(all.kept_start, source->kept_start);
        all.kept_end =
            MIN(all.kept_end, source->kept_end) != TL_NO_TIME ? MAX(all.kept_end, source->kept_end) : TL_NO_TIME;
        all.selected_by |= source->selected_by;
        all.masking = MIN(all.masking, source->masking);
        all.n_masked += source->n_masked;
    }
    return all;
}

/* The keys of the filters, which are marked for translation too. */
static GStrv dup_filters(TlSelectedBy by, gboolean translated)
{
    static const char *const keys[] = {N_("time"),   N_("type"),    N_("process"),
                                       N_("thread"), N_("content"), N_("unknown")};
    g_autoptr(GStrvBuilder) filters = g_strv_builder_new();
    for (guint i = 0; i < G_N_ELEMENTS(keys); i++)
        if (by & 1U << i)
            g_strv_builder_add(filters, translated ? _(keys[i]) : keys[i]);
    return g_strv_builder_end(filters);
}

static TlCell count_or_null(guint64 count)
{
    return count > 0 ? tl_cell_count(count) : tl_cell_null();
}

static void add_text(const Facts *facts, const char *name, const char *value)
{
    if (value != NULL && value[0] != '\0')
        tl_table_add_row(facts->table, 0,
                         (TlCell[]){tl_cell_text(facts->section), tl_cell_text(name), tl_cell_text(value)});
}

static void add_cell(const Facts *facts, const char *name, TlCell cell)
{
    g_autoptr(GString) text = g_string_new(NULL);
    tl_cell_append_text(text, &cell);
    if (cell.kind == TL_CELL_MS)
        g_string_append(text, _(" ms"));
    if (cell.kind == TL_CELL_MS && cell.integer >= 60 * TL_NS_PER_SECOND) {
        g_autofree char *rounded = tl_duration_dup_text(cell.integer);
        g_string_append_printf(text, " (%s)", rounded);
    }
    add_text(facts, name, text->str);
}

static void add_date(const Facts *facts, const char *name, gint64 utc, int offset)
{
    g_autofree char *date = dup_date(utc, offset, 3);
    add_text(facts, name, date);
}

static void add_offset(const Facts *facts, const char *name, int minutes)
{
    g_autofree char *text =
        g_strdup_printf("%c%02d:%02d", minutes < 0 ? '-' : '+', abs(minutes) / 60, abs(minutes) % 60);
    add_text(facts, name, text);
}

static void add_viewer_offset(const Facts *facts, gint64 utc)
{
    g_autoptr(GDateTime) date = utc != TL_NO_TIME ? g_date_time_new_from_unix_local(utc / TL_NS_PER_SECOND) : NULL;
    if (date != NULL)
        add_offset(facts, _("UTC Offset Where Viewed"), (int)(g_date_time_get_utc_offset(date) / G_TIME_SPAN_MINUTE));
}

static void add_lost(const Facts *facts, const TlCatalog *catalog, guint32 source)
{
    TlCell lost = count_lost(catalog, source);
    add_cell(facts, _("Lost Events"), lost.kind != TL_CELL_NULL ? lost : tl_cell_text(_("unknown")));
}

static void add_selection(const Facts *facts, const TlTrace *trace)
{
    TlSource all = combine_sources(tl_trace_get_catalog(trace));
    g_auto(GStrv) filters = dup_filters(all.selected_by, TRUE);
    g_autofree char *filter_list = g_strjoinv(", ", filters);
    if (get_covered_time(trace) < get_duration(trace))
        add_cell(facts, _("Covered Time"), tl_cell_ms(get_covered_time(trace)));
    add_cell(facts, _("Kept From"), tl_cell_ms(all.kept_start));
    add_cell(facts, _("Kept Until"), tl_cell_ms(all.kept_end));
    add_text(facts, _("Selection Filter"), filter_list);
    add_cell(facts, _("Context Events"), count_or_null(tl_trace_get_n_events(trace) - tl_trace_get_n_listed(trace)));
    if (all.masking != TL_MASKING_NONE)
        add_text(facts, _("Masking"), all.masking == TL_MASKING_SECRETS ? _("secrets") : _("redacted"));
    add_cell(facts, _("Masked Values"), count_or_null(all.n_masked));
}

static void add_totals(const Facts *facts, const TlTrace *trace)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(TlHealth) health = tl_health_new(trace);
    gint64 start_utc = tl_trace_get_start_utc(trace);
    if (catalog->sources->len > 1)
        add_cell(facts, _("Files"), tl_cell_count(catalog->sources->len));
    add_cell(facts, _("Events"), tl_cell_count(health->events.n_readable));
    add_cell(facts, _("Unreadable Events"),
             health->events.has_uncounted ? tl_cell_text(_("unknown")) : count_or_null(health->events.n_unreadable));
    add_lost(facts, catalog, TL_ALL_SOURCES);
    add_cell(facts, _("Event Types"), tl_cell_count(tl_trace_get_n_names(trace)));
    add_cell(facts, _("Processes"), count_or_null(catalog->processes->len - 1));
    add_cell(facts, _("Threads"), count_or_null(count_threads(catalog)));
    add_date(facts, _("Start Time"), start_utc, 0);
    add_date(facts, _("End Time"), add_times(start_utc, get_duration(trace)), 0);
    add_cell(facts, _("Duration"), tl_cell_ms(get_duration(trace)));
    add_selection(facts, trace);
    add_viewer_offset(facts, start_utc);
}

static void add_source(const Facts *facts, const TlCatalog *catalog, guint32 index)
{
    const TlSource *source = tl_catalog_get_source(catalog, index);
    int offset = source->utc_offset != TL_NO_OFFSET ? source->utc_offset : 0;
    if (source->utc_offset != TL_NO_OFFSET)
        add_offset(facts, _("UTC Offset Where Recorded"), offset);
    if (offset != 0)
        add_date(facts, _("Start Time Where Recorded"), source->start_utc, offset);
    if (catalog->sources->len > 1) {
        gint64 duration = get_span(source->start, source->end);
        add_date(facts, _("Start Time"), source->start_utc, 0);
        add_date(facts, _("End Time"), add_times(source->start_utc, duration), 0);
        add_cell(facts, _("Starts At"), tl_cell_ms(source->start));
        add_cell(facts, _("Duration"), tl_cell_ms(duration));
        add_lost(facts, catalog, index);
    } else {
        add_text(facts, _("File"), source->name);
    }
    add_text(facts, _("Format"), source->format);
    add_text(facts, _("Machine"), source->machine);
    add_cell(facts, _("Processors"), count_or_null(source->n_cpus));
    add_cell(facts, _("Pointer Size"), count_or_null(source->pointer_size));
    add_cell(facts, _("Sample Interval"),
             source->sample_interval > 0 ? tl_cell_ms(source->sample_interval) : tl_cell_null());
    for (guint i = 0; i < catalog->properties->len; i++) {
        const TlSourceProperty *fact = catalog->properties->pdata[i];
        if (fact->source == index && fact->key[0] != '\0' && !g_str_equal(fact->key, TL_INVESTIGATION_PROPERTY))
            add_text(facts, _(fact->key), fact->value);
    }
}

TlTable *tl_info_list_facts(const TlTrace *trace)
{
    static const TlTableColumn columns[] = {
        {"section", N_("Section"), TL_CELL_TEXT},
        {"name", N_("Name"), TL_CELL_TEXT},
        {"value", N_("Value"), TL_CELL_TEXT},
    };
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    Facts facts = {tl_table_new(columns, G_N_ELEMENTS(columns)), _("Trace")};
    add_totals(&facts, trace);
    g_autoptr(GVariant) carried = tl_investigation_dup_carried(trace, NULL);
    const char *filter;
    if (carried != NULL && g_variant_lookup(carried, "selected-by", "&s", &filter))
        add_text(&facts, _("Selection Filter"), filter);
    for (guint i = 0; i < catalog->sources->len; i++) {
        const char *name = tl_catalog_get_source(catalog, i)->name;
        if (catalog->sources->len > 1)
            facts.section = name != NULL ? name : "";
        add_source(&facts, catalog, i);
    }
    return facts.table;
}

static char *dup_json_rows(const TlTable *table)
{
    GString *json = g_string_new("[");
    for (guint row = 0; row < tl_table_get_n_rows(table); row++) {
        g_string_append(json, row > 0 ? ",{" : "{");
        for (guint i = 0; i < tl_table_get_n_columns(table); i++) {
            TlCell cell = tl_table_get_cell(table, row, i);
            g_string_append_printf(json, "%s\"%s\":", i > 0 ? "," : "", tl_table_get_columns(table)[i].key);
            tl_cell_append_json(json, &cell);
        }
        g_string_append_c(json, '}');
    }
    return g_string_free(g_string_append_c(json, ']'), FALSE);
}

static char *dup_json_facts(const TlCatalog *catalog, guint32 source)
{
    GString *json = g_string_new("{");
    for (guint i = 0; i < catalog->properties->len; i++) {
        const TlSourceProperty *fact = catalog->properties->pdata[i];
        if (fact->source != source || g_str_equal(fact->key, TL_INVESTIGATION_PROPERTY))
            continue;
        g_string_append(json, json->len > 1 ? "," : "");
        tl_text_append_json(json, fact->key, -1);
        g_string_append_c(json, ':');
        tl_text_append_json(json, fact->value, -1);
    }
    return g_string_free(g_string_append_c(json, '}'), FALSE);
}

static TlTable *list_sources(const TlCatalog *catalog)
{
    static const TlTableColumn columns[] = {
        {"file"},
        {"format"},
        {"machine"},
        {"start_utc"},
        {"start_ms"},
        {"end_ms"},
        {"utc_offset_minutes"},
        {"cpus"},
        {"pointer_size"},
        {"sample_interval_ms"},
        {"lost"},
        {"facts"},
    };
    TlTable *table = tl_table_new(columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        g_autofree char *start = dup_date(source->start_utc, 0, 9);
        g_autofree char *facts = dup_json_facts(catalog, i);
        tl_table_add_row(table, i,
                         (TlCell[]){
                             tl_cell_text(source->name),
                             tl_cell_text(source->format),
                             tl_cell_text(source->machine),
                             tl_cell_text(start),
                             tl_cell_ms(source->start),
                             tl_cell_ms(source->end),
                             source->utc_offset != TL_NO_OFFSET ? tl_cell_integer(source->utc_offset) : tl_cell_null(),
                             count_or_null(source->n_cpus),
                             count_or_null(source->pointer_size),
                             source->sample_interval > 0 ? tl_cell_ms(source->sample_interval) : tl_cell_null(),
                             count_lost(catalog, i),
                             tl_cell_json(facts),
                         });
    }
    return table;
}

static TlTable *list_gaps(const TlCatalog *catalog)
{
    static const char *const reasons[TL_N_GAP_REASONS] = {
        [TL_GAP_NOT_STARTED] = "not_started", [TL_GAP_STOPPED] = "stopped",           [TL_GAP_LOST] = "lost",
        [TL_GAP_OVERWRITTEN] = "overwritten", [TL_GAP_NOT_SELECTED] = "not_selected", [TL_GAP_DAMAGED] = "damaged",
    };
    static const TlTableColumn columns[] = {{"reason"}, {"file"}, {"start_ms"}, {"end_ms"}, {"cpu"}, {"pid"}, {"tid"}};
    TlTable *table = tl_table_new(columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < catalog->gaps->len; i++) {
        const TlGap *gap = catalog->gaps->pdata[i];
        tl_table_add_row(
            table, i,
            (TlCell[]){
                tl_cell_text(reasons[gap->reason]),
                tl_cell_text(tl_catalog_get_source(catalog, gap->source)->name),
                tl_cell_ms(gap->start),
                tl_cell_ms(gap->end),
                gap->cpu >= 0 ? tl_cell_integer(gap->cpu) : tl_cell_null(),
                gap->process != 0 ? tl_cell_integer(tl_catalog_get_process(catalog, gap->process)->pid)
                                  : tl_cell_null(),
                gap->thread != 0 ? tl_cell_integer(tl_catalog_get_thread(catalog, gap->thread)->tid) : tl_cell_null(),
            });
    }
    return table;
}

/* Events come from some process and thread, so if a trace that has events lists none, it does not know them. */
static TlCell count_owners(const TlTrace *trace, guint count)
{
    return count > 0 || tl_trace_get_n_events(trace) == 0 ? tl_cell_count(count) : tl_cell_null();
}

TlTable *tl_info_summarize(const TlTrace *trace)
{
    static const TlTableColumn columns[] = {
        {"format"},
        {"events"},
        {"lost"},
        {"complete"},
        {"start_utc"},
        {"end_utc"},
        {"duration_ms"},
        {"verdict"},
        {"warnings"},
        {"notes"},
        {"complete_from_ms"},
        {"with_stack"},
        {"without_layout"},
        {"types"},
        {"processes"},
        {"threads"},
        {"sources"},
        {"faults"},
        {"matching_events"},
        {"unreadable_events"},
        {"covered_ms"},
        {"kept_start_ms"},
        {"kept_end_ms"},
        {"selected_by"},
        {"context_events"},
        {"gaps"},
        {"masking"},
        {"masked_values"},
    };
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(TlHealth) health = tl_health_new(trace);
    g_autoptr(TlTable) sources = list_sources(catalog);
    g_autoptr(TlTable) faults = tl_health_list_faults(trace);
    g_autofree char *sources_json = dup_json_rows(sources);
    g_autofree char *faults_json = dup_json_rows(faults);
    g_autoptr(TlTable) gaps = list_gaps(catalog);
    g_autofree char *gaps_json = dup_json_rows(gaps);
    TlSource all = combine_sources(catalog);
    g_auto(GStrv) filters = dup_filters(all.selected_by, FALSE);
    g_autofree char *formats = dup_formats(catalog);
    g_autofree char *start = dup_date(tl_trace_get_start_utc(trace), 0, 9);
    g_autofree char *end = dup_date(add_times(tl_trace_get_start_utc(trace), get_duration(trace)), 0, 9);
    TlTable *table = tl_table_new(columns, G_N_ELEMENTS(columns));
    tl_table_add_row(table, 0,
                     (TlCell[]){
                         tl_cell_text(formats),
                         tl_cell_count(health->events.n_readable),
                         count_lost(catalog, TL_ALL_SOURCES),
                         tl_cell_boolean(health->complete),
                         tl_cell_text(start),
                         tl_cell_text(end),
                         tl_cell_ms(get_duration(trace)),
                         tl_cell_text(health->verdict),
                         tl_cell_list((const char *const *)health->warnings),
                         tl_cell_list((const char *const *)health->notes),
                         tl_cell_ms(health->complete_from),
                         tl_cell_count(health->events.n_with_stack),
                         tl_cell_count(health->n_without_layout),
                         tl_cell_count(tl_trace_get_n_names(trace)),
                         count_owners(trace, catalog->processes->len - 1),
                         count_owners(trace, count_threads(catalog)),
                         tl_cell_json(sources_json),
                         tl_cell_json(faults_json),
                         tl_cell_count(health->events.n_readable),
                         health->events.has_uncounted ? tl_cell_null() : tl_cell_count(health->events.n_unreadable),
                         tl_cell_ms(get_covered_time(trace)),
                         tl_cell_ms(all.kept_start),
                         tl_cell_ms(all.kept_end),
                         tl_cell_list((const char *const *)filters),
                         tl_cell_count(tl_trace_get_n_events(trace) - tl_trace_get_n_listed(trace)),
                         tl_cell_json(gaps_json),
                         tl_cell_text(masking_keys[all.masking]),
                         tl_cell_count(all.n_masked),
                     });
    return table;
}
