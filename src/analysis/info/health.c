#include "analysis/info/health.h"

#include "base/text.h"

#define MAX_NAMED_PROVIDERS 3

static const char *const kind_keys[TL_N_FAULT_KINDS] = {
    [TL_FAULT_LOST_EVENTS] = "lost_events",
    [TL_FAULT_LOST_BUFFERS] = "lost_buffers",
    [TL_FAULT_CUT] = "cut",
    [TL_FAULT_UNCLOSED] = "unclosed",
    [TL_FAULT_DAMAGED] = "damaged",
    [TL_FAULT_WRAPPED] = "wrapped",
    [TL_FAULT_STACK_UNRESOLVED] = "stack_unresolved",
    [TL_FAULT_STACK_ORPHANED] = "stack_orphaned",
    [TL_FAULT_WARNING] = "warning",
    [TL_FAULT_NOTE] = "note",
    [TL_FAULT_CODE_LACKING] = "code_lacking",
};

static guint64 add_counts(guint64 a, guint64 b)
{
    return a + MIN(b, G_MAXUINT64 - a);
}

/* For ngettext(), whose rules look at the last digits only. */
static gulong plural(guint64 count)
{
    return (gulong)(count < 1000000 ? count : 1000000 + count % 1000000);
}

static char *dup_ms(gint64 time)
{
    GString *text = g_string_new(NULL);
    tl_cell_append_text(text, &(TlCell){.kind = TL_CELL_MS, .integer = time});
    return g_string_free(text, FALSE);
}

static void append_stretch(GString *out, const TlFault *fault)
{
    g_autofree char *start = fault->start != TL_NO_TIME ? dup_ms(fault->start) : NULL;
    g_autofree char *end = fault->end != TL_NO_TIME ? dup_ms(fault->end) : NULL;
    if (start != NULL && end != NULL && strcmp(start, end) != 0)
        g_string_append_printf(out, _(" between %s and %s ms"), start, end);
    else if (start != NULL && end != NULL)
        g_string_append_printf(out, _(" at %s ms"), start);
    else if (start != NULL)
        g_string_append_printf(out, _(" after %s ms"), start);
    else if (end != NULL)
        g_string_append_printf(out, _(" before %s ms"), end);
}

static void append_wrapped(GString *out, const TlFault *fault)
{
    g_string_append(out, _("The recording wrapped, so its oldest events were overwritten"));
    if (fault->end != TL_NO_TIME) {
        g_autofree char *end = dup_ms(fault->end);
        g_string_append_printf(out, _("; it is complete from %s ms on"), end);
    }
}

static void append_statement(GString *out, const TlFault *fault)
{
    g_autofree char *count = tl_text_dup_count(fault->count);
    gulong n = plural(fault->count);
    if (fault->kind == TL_FAULT_CUT)
        g_string_append(out, _("The file is cut short, so the end of the trace is missing"));
    else if (fault->kind == TL_FAULT_UNCLOSED)
        g_string_append(out, _("The file was not closed: its recorder was killed or is still running, so the last "
                               "events may be missing"));
    else if (fault->kind == TL_FAULT_WRAPPED)
        append_wrapped(out, fault);
    else if (fault->kind == TL_FAULT_DAMAGED && n == 0)
        g_string_append(out, _("The file is damaged, so events may be missing or wrong"));
    else if (fault->kind == TL_FAULT_DAMAGED)
        g_string_append_printf(out, ngettext("%s damaged part was skipped", "%s damaged parts were skipped", n), count);
    else if (fault->kind == TL_FAULT_STACK_UNRESOLVED)
        g_string_append_printf(out,
                               ngettext("%s stack lacks frames that the trace does not define",
                                        "%s stacks lack frames that the trace does not define", n),
                               count);
    else if (fault->kind == TL_FAULT_STACK_ORPHANED)
        g_string_append_printf(out,
                               ngettext("%s stack belongs to an event that is not in the trace",
                                        "%s stacks belong to events that are not in the trace", n),
                               count);
    else if (fault->kind == TL_FAULT_CODE_LACKING)
        g_string_append(out, _("A file that is needed to unwind stacks was not found"));
    else if (n == 0)
        g_string_append(out, _("An unknown number of events were lost"));
    else if (fault->kind == TL_FAULT_LOST_EVENTS)
        g_string_append_printf(out, ngettext("%s event was lost", "%s events were lost", n), count);
    else
        g_string_append_printf(out,
                               ngettext("%s buffer with an unknown number of events was lost",
                                        "%s buffers with an unknown number of events were lost", n),
                               count);
}

static gboolean is_free_text(TlFaultKind kind)
{
    return kind == TL_FAULT_WARNING || kind == TL_FAULT_NOTE;
}

static char *dup_sentence(const TlCatalog *catalog, const TlFault *fault)
{
    GString *out = g_string_new(NULL);
    g_autofree char *detail = tl_fault_dup_translated_detail(fault);
    const char *file = catalog->sources->len > 1 ? tl_catalog_get_source(catalog, fault->source)->name : NULL;
    if (file != NULL && !is_free_text(fault->kind))
        g_string_append_printf(out, "%s: ", file);
    if (is_free_text(fault->kind)) {
        g_string_append(out, detail);
    } else {
        append_statement(out, fault);
        if (fault->kind == TL_FAULT_LOST_EVENTS || fault->kind == TL_FAULT_LOST_BUFFERS ||
            fault->kind == TL_FAULT_DAMAGED || fault->kind == TL_FAULT_CUT)
            append_stretch(out, fault);
        if (detail[0] != '\0')
            g_string_append_printf(out, " (%s)", detail);
    }
    if (!g_str_has_suffix(out->str, "."))
        g_string_append_c(out, '.');
    return g_string_free(out, FALSE);
}

/* A stretch is known only if it is known of every fault in it. */
static void join_fault(TlFault *sum, const TlFault *fault)
{
    sum->count = add_counts(sum->count, fault->count);
    sum->start = MIN(sum->start, fault->start);
    sum->end = sum->end == TL_NO_TIME || fault->end == TL_NO_TIME ? TL_NO_TIME : MAX(sum->end, fault->end);
    if (sum->detail == NULL) {
        sum->detail = fault->detail;
        sum->phrase = fault->phrase;
    }
}

/* One sentence for each source, or for each different text. */
static void add_sentences(GPtrArray *sentences, const TlCatalog *catalog, TlFaultKind kind)
{
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(TlFault));
    for (guint i = 0; i < catalog->faults->len; i++) {
        const TlFault *fault = catalog->faults->pdata[i];
        if (fault->kind != kind)
            continue;
        TlFault *sum = NULL;
        for (guint k = 0; k < sums->len && sum == NULL; k++) {
            TlFault *other = &g_array_index(sums, TlFault, k);
            if (is_free_text(kind) ? g_strcmp0(other->detail, fault->detail) == 0 : other->source == fault->source)
                sum = other;
        }
        if (sum != NULL)
            join_fault(sum, fault);
        else
            g_array_append_vals(sums, fault, 1);
    }
    for (guint i = 0; i < sums->len; i++)
        g_ptr_array_add(sentences, dup_sentence(catalog, &g_array_index(sums, TlFault, i)));
}

gboolean tl_health_count_lost(const TlCatalog *catalog, guint32 source, guint64 *lost)
{
    gboolean has_loss = FALSE;
    *lost = 0;
    for (guint i = 0; i < catalog->faults->len; i++) {
        const TlFault *fault = catalog->faults->pdata[i];
        if (source != TL_ALL_SOURCES && fault->source != source)
            continue;
        has_loss |= fault->kind == TL_FAULT_LOST_EVENTS || fault->kind == TL_FAULT_LOST_BUFFERS;
        *lost = add_counts(*lost, fault->kind == TL_FAULT_LOST_EVENTS ? fault->count : 0);
    }
    return *lost > 0 || !has_loss;
}

static gint64 find_last_wrap(const TlCatalog *catalog)
{
    gint64 last = TL_NO_TIME;
    for (guint i = 0; i < catalog->faults->len; i++) {
        const TlFault *fault = catalog->faults->pdata[i];
        last = fault->kind == TL_FAULT_WRAPPED ? MAX(last, fault->end) : last;
    }
    return last;
}

static gboolean has_fault(const TlTrace *trace, TlFaultKind kind)
{
    return tl_trace_get_catalog(trace)->n_faults[kind] > 0;
}

char *tl_health_dup_damage(const TlTrace *trace)
{
    guint n = tl_trace_get_n_damaged(trace);
    if (n == 0)
        return NULL;
    return g_strdup_printf(
        ngettext("%u block of the archive is damaged, and its contents are missing from the results.",
                 "%u blocks of the archive are damaged, and their contents are missing from the results.", n),
        n);
}

/* The stretches that lie between files of one recording which were opened together. */
static void warn_of_gaps_between_files(const TlCatalog *catalog, GPtrArray *warnings)
{
    for (guint i = 0; i < catalog->gaps->len; i++) {
        const TlGap *gap = catalog->gaps->pdata[i];
        if ((gap->reason != TL_GAP_OVERWRITTEN && gap->reason != TL_GAP_NOT_SELECTED) || gap->process != 0 ||
            gap->cpu >= 0 || gap->events != TL_EVENTS_ALL || gap->start == TL_NO_TIME || gap->end == TL_NO_TIME)
            continue;
        g_autofree char *start = dup_ms(gap->start), *end = dup_ms(gap->end);
        g_ptr_array_add(warnings, g_strdup_printf(_("The events of %s between %s and %s ms are in none of the files."),
                                                  tl_catalog_get_source(catalog, gap->source)->name, start, end));
    }
}

static GPtrArray *list_warnings(const TlTrace *trace, gboolean live)
{
    static const TlFaultKind order[] = {TL_FAULT_CUT,         TL_FAULT_UNCLOSED,     TL_FAULT_DAMAGED,
                                        TL_FAULT_LOST_EVENTS, TL_FAULT_LOST_BUFFERS, TL_FAULT_WRAPPED,
                                        TL_FAULT_WARNING};
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    GPtrArray *warnings = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    char *damage = tl_health_dup_damage(trace);
    if (damage != NULL)
        g_ptr_array_add(warnings, damage);
    if (!live && !tl_trace_is_finished(trace) && !has_fault(trace, TL_FAULT_UNCLOSED))
        g_ptr_array_add(warnings, g_strdup(_("The archive was not closed: its collector was killed or is still "
                                             "running, so the last events may be missing.")));
    for (guint i = 0; i < G_N_ELEMENTS(order); i++)
        add_sentences(warnings, catalog, order[i]);
    warn_of_gaps_between_files(catalog, warnings);
    TlReadability events = tl_trace_get_readability(trace);
    if (events.n_unreadable > 0 && !events.has_uncounted) {
        g_autofree char *readable = tl_text_dup_count(events.n_readable);
        g_autofree char *all = tl_text_dup_count(events.n_readable + events.n_unreadable);
        g_ptr_array_add(warnings,
                        g_strdup_printf(events.checked ? _("%s of the archive's %s events can be read.")
                                                       : _("At most %s of the archive's %s events can be read."),
                                        readable, all));
    }
    return warnings;
}

static char *dup_share(guint64 part, guint64 whole)
{
    guint percent = (guint)(100.0 * (double)part / (double)MAX(whole, 1) + 0.5);
    if (part > 0 && percent == 0)
        return g_strdup(_("under 1%"));
    return g_strdup_printf("%u%%", part < whole ? MIN(percent, 99) : percent);
}

static void note_missing_layouts(TlHealth *health, const TlTrace *trace, GPtrArray *notes)
{
    g_autoptr(GPtrArray) providers = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    guint n_names = 0;
    for (guint i = 0; i < tl_trace_get_n_names(trace); i++) {
        const TlTypeName *name = tl_trace_get_name(trace, i);
        guint64 before = health->n_without_layout;
        for (guint k = 0; k < name->n_types; k++) {
            const TlType *type = tl_trace_get_type(trace, name->types[k]);
            health->n_without_layout += type->layout == NULL ? type->count : 0;
        }
        if (health->n_without_layout == before)
            continue;
        n_names++;
        if (providers->len <= MAX_NAMED_PROVIDERS &&
            !g_ptr_array_find_with_equal_func(providers, name->provider, g_str_equal, NULL))
            g_ptr_array_add(providers, (char *)(providers->len < MAX_NAMED_PROVIDERS ? name->provider : "…"));
    }
    if (n_names == 0)
        return;
    g_autofree char *types = tl_text_dup_count(n_names);
    g_autofree char *share = dup_share(health->n_without_layout, tl_trace_get_n_listed(trace));
    g_autofree char *examples = g_strjoinv(", ", (char **)providers->pdata);
    g_ptr_array_add(
        notes,
        g_strdup_printf(
            ngettext(
                "%s event type has no layout and shows only bytes (%s of the events, from %s). To decode it, give the "
                "provider's manifest or TMF files to Add Schemas or --schemas.",
                "%s event types have no layout and show only bytes (%s of the events, from %s). To decode them, give "
                "the providers' manifests or TMF files to Add Schemas or --schemas.",
                n_names),
            types, share, examples));
}

static void note_context(const TlTrace *trace, GPtrArray *notes)
{
    guint64 n = tl_trace_get_n_events(trace) - tl_trace_get_n_listed(trace);
    g_autofree char *count = tl_text_dup_count(n);
    if (n > 0)
        g_ptr_array_add(
            notes,
            g_strdup_printf(
                ngettext("The file also holds %s event from outside the saved time range. It is not listed, but "
                         "tells the state of a thread, request, GC or activity at the range's edge.",
                         "The file also holds %s events from outside the saved time range. They are not listed, but "
                         "tell the state of threads, requests, GCs and activities at the range's edges.",
                         plural(n)),
                count));
}

static void note_stacks(const TlHealth *health, GPtrArray *notes)
{
    g_autofree char *count = tl_text_dup_count(health->events.n_with_stack);
    g_autofree char *share = dup_share(health->events.n_with_stack, health->events.n_readable);
    if (health->events.n_with_stack == 0)
        g_ptr_array_add(notes, g_strdup(_("No event has a stack.")));
    else
        g_ptr_array_add(notes, g_strdup_printf(ngettext("%s event has a stack (%s).", "%s events have a stack (%s).",
                                                        plural(health->events.n_with_stack)),
                                               count, share));
}

static void note_undated(const TlCatalog *catalog, GPtrArray *notes)
{
    for (guint i = 0; catalog->sources->len > 1 && i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        if (source->start_utc == TL_NO_TIME && source->name != NULL)
            g_ptr_array_add(
                notes,
                g_strdup_printf(_("%s has no date, so its times cannot be compared with those of the other files."),
                                source->name));
    }
}

static GPtrArray *list_notes(TlHealth *health, const TlTrace *trace)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    GPtrArray *notes = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    add_sentences(notes, catalog, TL_FAULT_NOTE);
    note_context(trace, notes);
    if (health->complete_from != TL_NO_TIME && catalog->sources->len > 1) {
        g_autofree char *from = dup_ms(health->complete_from);
        g_ptr_array_add(notes, g_strdup_printf(_("All files are complete from %s ms on."), from));
    }
    note_undated(catalog, notes);
    note_missing_layouts(health, trace, notes);
    note_stacks(health, notes);
    add_sentences(notes, catalog, TL_FAULT_STACK_UNRESOLVED);
    add_sentences(notes, catalog, TL_FAULT_STACK_ORPHANED);
    return notes;
}

static const char *get_verdict(const TlHealth *health, const TlTrace *trace)
{
    if (has_fault(trace, TL_FAULT_DAMAGED) || tl_trace_get_n_damaged(trace) > 0)
        return _("This trace is damaged: it shows what could be read, and events are missing.");
    if (!health->complete)
        return _("This trace is incomplete: its end is missing.");
    if (has_fault(trace, TL_FAULT_LOST_EVENTS) || has_fault(trace, TL_FAULT_LOST_BUFFERS))
        return _("This trace has gaps: events were lost while it was recorded, so counts are too low.");
    if (has_fault(trace, TL_FAULT_WRAPPED))
        return _("This trace has wrapped: only its later part is whole.");
    if (health->warnings[0] != NULL)
        return _("This trace can be read, but mind its warnings.");
    if (!health->events.checked)
        return _("This trace records no fault. Whether all of it can be read is still being checked.");
    return _("This trace is healthy: no events were lost, and it was closed properly.");
}

TlHealth *tl_health_new(const TlTrace *trace)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlHealth *health = g_new0(TlHealth, 1);
    health->events = tl_trace_get_readability(trace);
    tl_health_count_lost(catalog, TL_ALL_SOURCES, &health->lost);
    health->complete_from = find_last_wrap(catalog);
    health->complete = tl_trace_is_finished(trace) && tl_trace_get_n_damaged(trace) == 0 &&
                       !has_fault(trace, TL_FAULT_CUT) && !has_fault(trace, TL_FAULT_UNCLOSED) &&
                       !has_fault(trace, TL_FAULT_DAMAGED);
    health->warnings = (GStrv)g_ptr_array_free(list_warnings(trace, FALSE), FALSE);
    health->notes = (GStrv)g_ptr_array_free(list_notes(health, trace), FALSE);
    health->level = !health->complete             ? TL_HEALTH_DAMAGED
                    : health->warnings[0] != NULL ? TL_HEALTH_WARNING
                                                  : TL_HEALTH_GOOD;
    health->verdict = g_strdup(get_verdict(health, trace));
    return health;
}

void tl_health_free(TlHealth *health)
{
    g_free(health->verdict);
    g_strfreev(health->warnings);
    g_strfreev(health->notes);
    g_free(health);
}

char *tl_health_dup_banner(const TlTrace *trace, gboolean live)
{
    g_autoptr(GPtrArray) warnings = list_warnings(trace, live);
    if (warnings->len == 0)
        return NULL;
    GString *banner = g_string_new(NULL);
    tl_text_append_visible(banner, warnings->pdata[0], -1);
    if (warnings->len > 1)
        g_string_append_printf(
            banner,
            ngettext(" Trace Info has %u more warning.", " Trace Info has %u more warnings.", warnings->len - 1),
            warnings->len - 1);
    return g_string_free(banner, FALSE);
}

TlTable *tl_health_list_faults(const TlTrace *trace)
{
    static const TlTableColumn columns[] = {
        {"kind", N_("Kind"), TL_CELL_TEXT},
        {"file", N_("File"), TL_CELL_TEXT},
        {"count", N_("Count"), TL_CELL_COUNT},
        {"start_ms", N_("Start MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
        {"end_ms", N_("End MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
        {"detail", N_("Detail"), TL_CELL_TEXT},
    };
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlTable *table = tl_table_new(columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < catalog->faults->len; i++) {
        const TlFault *fault = catalog->faults->pdata[i];
        gboolean counts = fault->count > 0 && fault->kind != TL_FAULT_CUT && fault->kind != TL_FAULT_UNCLOSED &&
                          !is_free_text(fault->kind);
        g_autofree char *detail = fault->detail != NULL ? tl_fault_dup_translated_detail(fault) : NULL;
        tl_table_add_row(table, i,
                         (TlCell[]){
                             tl_cell_text(kind_keys[fault->kind]),
                             tl_cell_text(tl_catalog_get_source(catalog, fault->source)->name),
                             counts ? tl_cell_count(fault->count) : tl_cell_null(),
                             tl_cell_ms(fault->start),
                             tl_cell_ms(fault->end),
                             tl_cell_text(detail),
                         });
    }
    return table;
}
