#include "app/document.h"

#include "app/job.h"
#include "app/view-list.h"
#include "app/widgets/dialogs.h"

#define REFRESH_MS 500
#define MAX_RESTORED_NOTES 10000
#define MAX_RESTORED_TABS 100
#define MAX_RESTORED_PLOTS 100

struct _TlDocument {
    GObject parent;
    TlTrace *trace;
    char *title;
    guint refresher; /* a timeout, while it is live */
    gint64 start;
    gint64 end;
    GStrv shifts;
    TlBaseline baseline;
    char *baseline_title;
    gint64 cursor;
    gint64 time_zero;
    TlZone zone;
    GStrv types;
    GPtrArray *notes;
    GArray *read_notes; /* TlNote: the same, read once, since each row of Events asks for its mark */
    GPtrArray *restored_tabs;
    GArray *plots;
};

G_DEFINE_FINAL_TYPE(TlDocument, tl_document, G_TYPE_OBJECT)

enum {
    LIVE,
    SELECTION,
    BASELINE,
    CURSOR,
    TYPES,
    CLOCK,
    MARKS,
    PLOTS,
    TRACE,
    SHOW_VIEW,
    N_SIGNALS,
};

static guint signals[N_SIGNALS];

TlDocument *tl_document_new(TlTrace *trace, const char *title)
{
    TlDocument *self = g_object_new(TL_TYPE_DOCUMENT, NULL);
    self->trace = tl_trace_ref(trace);
    self->title = g_strdup(title);
    return self;
}

TlTrace *tl_document_get_trace(TlDocument *self)
{
    return self->trace;
}

const char *tl_document_get_title(TlDocument *self)
{
    return self->title;
}

char *tl_document_dup_file_name(TlDocument *self, const char *ending)
{
    const char *dot = strrchr(self->title, '.');
    return g_strdup_printf("%.*s%s", (int)(dot ? (gsize)(dot - self->title) : strlen(self->title)), self->title,
                           ending);
}

/* Takes `trace`. The old one lasts until every view has heard. */
static void replace_trace(TlDocument *self, TlTrace *trace, TlTraceChange change)
{
    TlTrace *old = self->trace;
    self->trace = trace;
    if (self->baseline.trace == old) {
        tl_baseline_clear(&self->baseline);
        self->baseline.trace = tl_trace_ref(trace);
    }
    g_signal_emit(self, signals[TRACE], 0, change);
    tl_trace_unref(old);
}

static gpointer refresh(gpointer trace, const TlTask *task, GError **error)
{
    return tl_trace_refresh(trace, error);
}

static void stop_following(TlDocument *self)
{
    if (self->refresher) {
        g_clear_handle_id(&self->refresher, g_source_remove);
        g_signal_emit(self, signals[LIVE], 0);
    }
}

static void refreshed(gpointer owner, gpointer result, gpointer input)
{
    TlDocument *self = owner;
    g_autoptr(TlTrace) trace = result;
    if (tl_trace_get_n_events(trace) != tl_trace_get_n_events(self->trace) ||
        tl_trace_get_end(trace) != tl_trace_get_end(self->trace) ||
        tl_trace_is_finished(trace) != tl_trace_is_finished(self->trace))
        replace_trace(self, tl_trace_ref(trace), TL_TRACE_GROWN);
    if (tl_trace_is_finished(trace))
        stop_following(self);
}

static void refresh_failed(gpointer owner, const GError *error, gpointer input)
{
    stop_following(owner);
    tl_show_error(NULL, _("Cannot Follow the Collection"), error->message);
}

static const TlJobKind refresh_job = {refresh, refreshed, refresh_failed, (GDestroyNotify)tl_trace_unref,
                                      (GDestroyNotify)tl_trace_unref};

static void start_refresh(TlDocument *self)
{
    tl_job_start(self, &refresh_job, NULL, tl_trace_ref(self->trace));
}

static gboolean refresh_when_idle(gpointer self)
{
    if (!tl_job_is_running(self, &refresh_job))
        start_refresh(self);
    return G_SOURCE_CONTINUE;
}

void tl_document_set_schemas(TlDocument *self, TlSchemas *schemas)
{
    replace_trace(self, tl_trace_rebind(self->trace, schemas), TL_TRACE_REBOUND);
    /* A refresh under way would bring the old layouts back. */
    if (tl_job_is_running(self, &refresh_job))
        start_refresh(self);
}

void tl_document_complete(TlDocument *self, TlTrace *trace)
{
    replace_trace(self, tl_trace_ref(trace), TL_TRACE_GROWN);
}

const char *const *tl_document_get_shifts(TlDocument *self)
{
    return (const char *const *)self->shifts;
}

void tl_document_set_shifts(TlDocument *self, const char *const *shifts)
{
    g_strfreev(self->shifts);
    self->shifts = g_strdupv((GStrv)shifts);
}

gboolean tl_document_is_live(TlDocument *self)
{
    return self->refresher != 0;
}

void tl_document_set_live(TlDocument *self, gboolean live)
{
    if (live && !self->refresher) {
        self->refresher = g_timeout_add(REFRESH_MS, refresh_when_idle, self);
        g_signal_emit(self, signals[LIVE], 0);
    } else if (!live && self->refresher) {
        start_refresh(self);
        stop_following(self);
    }
}

gboolean tl_document_get_selection(TlDocument *self, gint64 *start, gint64 *end)
{
    *start = self->start != TL_NO_TIME ? self->start : tl_trace_get_start(self->trace);
    *end = self->end != TL_NO_TIME ? self->end : tl_trace_get_end(self->trace);
    return self->start != TL_NO_TIME || self->end != TL_NO_TIME;
}

void tl_document_get_selection_bounds(TlDocument *self, gint64 *start, gint64 *end)
{
    *start = self->start;
    *end = self->end;
}

void tl_document_set_selection(TlDocument *self, gint64 start, gint64 end)
{
    if (end != TL_NO_TIME && start > end) {
        tl_document_set_selection(self, end, start);
    } else if (start != self->start || end != self->end) {
        self->start = start;
        self->end = end;
        g_signal_emit(self, signals[SELECTION], 0);
    }
}

const TlBaseline *tl_document_get_baseline(TlDocument *self)
{
    return &self->baseline;
}

const char *tl_document_get_baseline_title(TlDocument *self)
{
    return self->baseline_title;
}

void tl_document_set_baseline(TlDocument *self, const TlBaseline *baseline, const char *title)
{
    TlBaseline old = self->baseline;
    g_autofree char *old_title = self->baseline_title;
    self->baseline = tl_baseline_copy(baseline);
    self->baseline_title = g_strdup(title);
    if (!tl_baseline_equal(&old, &self->baseline))
        g_signal_emit(self, signals[BASELINE], 0);
    tl_baseline_clear(&old);
}

gint64 tl_document_get_cursor(TlDocument *self)
{
    return self->cursor;
}

void tl_document_set_cursor(TlDocument *self, gint64 time)
{
    if (time != self->cursor) {
        self->cursor = time;
        g_signal_emit(self, signals[CURSOR], 0);
    }
}

const char *const *tl_document_get_types(TlDocument *self)
{
    return (const char *const *)self->types;
}

void tl_document_set_types(TlDocument *self, const char *const *names)
{
    g_auto(GStrv) old = self->types;
    self->types = names ? g_strdupv((GStrv)names) : g_new0(char *, 1);
    if (!g_strv_equal((const char *const *)old, tl_document_get_types(self)))
        g_signal_emit(self, signals[TYPES], 0);
}

gint64 tl_document_get_time_zero(TlDocument *self)
{
    return self->time_zero;
}

void tl_document_set_time_zero(TlDocument *self, gint64 time)
{
    if (time != self->time_zero) {
        self->time_zero = time;
        g_signal_emit(self, signals[CLOCK], 0);
    }
}

TlZone tl_document_get_zone(TlDocument *self)
{
    return self->zone;
}

void tl_document_set_zone(TlDocument *self, TlZone zone)
{
    if (zone != self->zone) {
        self->zone = zone;
        g_signal_emit(self, signals[CLOCK], 0);
    }
}

int tl_document_get_utc_offset(TlDocument *self)
{
    const TlCatalog *catalog = tl_trace_get_catalog(self->trace);
    gint64 utc = tl_trace_get_start_utc(self->trace);
    const TlSource *zoned = NULL;
    for (guint i = 0; !zoned && i < catalog->sources->len; i++) {
        if (tl_catalog_get_source(catalog, i)->utc_offset != TL_NO_OFFSET)
            zoned = tl_catalog_get_source(catalog, i);
    }
    return self->zone == TL_ZONE_LOCAL && utc == TL_NO_TIME ? 0 : tl_zone_get_offset(self->zone, zoned, utc);
}

const GPtrArray *tl_document_get_notes(TlDocument *self)
{
    return self->notes;
}

static int compare_notes(gconstpointer left, gconstpointer right)
{
    TlNote a = tl_note_read(*(GVariant *const *)left), b = tl_note_read(*(GVariant *const *)right);
    return a.start != b.start ? (a.start < b.start ? -1 : 1) : (a.position > b.position) - (a.position < b.position);
}

static void add_notes(TlDocument *self, GVariant *const *notes, guint count)
{
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(self->notes, g_variant_ref(notes[i]));
    g_ptr_array_sort(self->notes, compare_notes);
    g_array_set_size(self->read_notes, 0);
    for (guint i = 0; i < self->notes->len; i++) {
        TlNote note = tl_note_read(self->notes->pdata[i]);
        g_array_append_val(self->read_notes, note);
    }
    g_signal_emit(self, signals[MARKS], 0);
}

void tl_document_replace_note(TlDocument *self, GVariant *old, GVariant *note)
{
    g_ptr_array_remove(self->notes, old);
    add_notes(self, &note, note != NULL);
}

static GVariant *find_mark(TlDocument *self, gint64 time, guint64 position)
{
    for (guint i = 0; i < self->read_notes->len; i++) {
        const TlNote *note = &g_array_index(self->read_notes, TlNote, i);
        if (note->is_mark && note->start == time && note->position == position)
            return self->notes->pdata[i];
    }
    return NULL;
}

gboolean tl_document_has_mark(TlDocument *self, gint64 time, guint64 position)
{
    return find_mark(self, time, position) != NULL;
}

void tl_document_add_mark(TlDocument *self, gint64 time, guint64 position, const char *name, GVariant *tab)
{
    g_autoptr(GVariant) mark = tl_note_pack(&(TlNote){time, TL_NO_TIME, position, .text = name, .is_mark = TRUE}, tab);
    tl_document_replace_note(self, find_mark(self, time, position), mark);
}

void tl_document_remove_mark(TlDocument *self, gint64 time, guint64 position)
{
    if (tl_document_has_mark(self, time, position))
        tl_document_replace_note(self, find_mark(self, time, position), NULL);
}

const GArray *tl_document_get_plots(TlDocument *self)
{
    return self->plots;
}

static gboolean find_plot(TlDocument *self, const char *type_name, const char *field, guint *index)
{
    for (*index = 0; *index < self->plots->len; ++*index) {
        const TlPlot *plot = &g_array_index(self->plots, TlPlot, *index);
        if (g_strcmp0(plot->type_name, type_name) == 0 && g_strcmp0(plot->field, field) == 0)
            return TRUE;
    }
    return FALSE;
}

void tl_document_add_plot(TlDocument *self, const char *type_name, const char *field)
{
    guint index;
    if (!find_plot(self, type_name, field, &index)) {
        TlPlot plot = {g_strdup(type_name), g_strdup(field)};
        g_array_append_val(self->plots, plot);
        g_signal_emit(self, signals[PLOTS], 0);
    }
}

void tl_document_remove_plot(TlDocument *self, const char *type_name, const char *field)
{
    guint index;
    if (find_plot(self, type_name, field, &index)) {
        g_array_remove_index(self->plots, index);
        g_signal_emit(self, signals[PLOTS], 0);
    }
}

void tl_document_save_state(TlDocument *self, GVariantDict *state)
{
    GVariantBuilder plots = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ss)"));
    for (guint i = 0; i < self->plots->len; i++) {
        const TlPlot *plot = &g_array_index(self->plots, TlPlot, i);
        g_variant_builder_add(&plots, "(ss)", plot->type_name, plot->field);
    }
    g_variant_dict_insert_value(state, "notes", tl_variant_new_dictionaries(self->notes));
    g_variant_dict_insert_value(state, "plots", g_variant_builder_end(&plots));
    g_variant_dict_insert(state, "selection", "(xx)", self->start, self->end);
    g_variant_dict_insert(state, "time-zero", "x", self->time_zero);
    g_variant_dict_insert(state, "selected-types", "^as", self->types);
    if (self->shifts[0])
        g_variant_dict_insert(state, "shifts", "^as", self->shifts);
    if (self->baseline.trace == self->trace)
        g_variant_dict_insert(state, "baseline", "(xxu)", self->baseline.start, self->baseline.end,
                              self->baseline.scale);
}

void tl_document_restore_state(TlDocument *self, GVariant *investigation)
{
    gint64 start, end, zero;
    g_autofree const char **types = NULL;
    g_autoptr(GVariantIter) plots = NULL;
    const char *type_name, *field;
    if (g_variant_lookup(investigation, "selection", "(xx)", &start, &end))
        tl_document_set_selection(self, start, end);
    guint32 scale;
    if (g_variant_lookup(investigation, "baseline", "(xxu)", &start, &end, &scale) && start != TL_NO_TIME &&
        start <= end && scale < TL_N_SCALES)
        tl_document_set_baseline(self, &(TlBaseline){self->trace, start, end, scale}, NULL);
    if (g_variant_lookup(investigation, "time-zero", "x", &zero) && zero != TL_NO_TIME)
        tl_document_set_time_zero(self, zero);
    if (g_variant_lookup(investigation, "selected-types", "^a&s", &types))
        tl_document_set_types(self, types);
    g_variant_lookup(investigation, "plots", "a(ss)", &plots);
    while (plots && self->plots->len < MAX_RESTORED_PLOTS && g_variant_iter_next(plots, "(&s&s)", &type_name, &field))
        tl_document_add_plot(self, type_name, field);

    g_autoptr(GPtrArray) notes = tl_variant_list_dictionaries(investigation, "notes");
    g_autoptr(GPtrArray) tabs = tl_variant_list_dictionaries(investigation, "tabs");
    g_ptr_array_set_size(self->notes, 0);
    g_ptr_array_set_size(self->restored_tabs, 0);
    add_notes(self, (GVariant *const *)notes->pdata, MIN(notes->len, MAX_RESTORED_NOTES));
    for (guint i = 0; i < MIN(tabs->len, MAX_RESTORED_TABS); i++) {
        const TlViewInfo *info = tl_view_info_find_saved(tabs->pdata[i]);
        if (info && tl_view_is_offered(info->id, self->trace))
            g_ptr_array_add(self->restored_tabs, g_variant_ref(tabs->pdata[i]));
    }
}

const GPtrArray *tl_document_get_restored_tabs(TlDocument *self)
{
    return self->restored_tabs;
}

char *tl_target_dup_activity_key(const TlTarget *target)
{
    GString *key = g_string_new(NULL);
    tl_guid_append(key, target->activity);
    if (target->has_range && target->end != TL_NO_TIME)
        tl_time_append_ms(g_string_append_c(key, '@'), target->end, -1);
    return g_string_free(key, FALSE);
}

void tl_document_show_view(TlDocument *self, const char *id, const TlTarget *target)
{
    if (target && target->has_range)
        tl_document_set_selection(self, target->start, target->end);
    g_signal_emit(self, signals[SHOW_VIEW], 0, id, target);
}

static void clear_plot(gpointer data)
{
    TlPlot *plot = data;
    g_free(plot->type_name);
    g_free(plot->field);
}

static void tl_document_finalize(GObject *object)
{
    TlDocument *self = TL_DOCUMENT(object);
    g_clear_handle_id(&self->refresher, g_source_remove);
    tl_trace_unref(self->trace);
    g_free(self->title);
    tl_baseline_clear(&self->baseline);
    g_free(self->baseline_title);
    g_strfreev(self->shifts);
    g_strfreev(self->types);
    g_ptr_array_unref(self->notes);
    g_array_unref(self->read_notes);
    g_ptr_array_unref(self->restored_tabs);
    g_array_unref(self->plots);
    G_OBJECT_CLASS(tl_document_parent_class)->finalize(object);
}

static void tl_document_class_init(TlDocumentClass *class)
{
    static const char *const plain[] = {
        [LIVE] = "live-changed",   [SELECTION] = "selection-changed", [CURSOR] = "cursor-changed",
        [TYPES] = "types-changed", [CLOCK] = "clock-changed",         [MARKS] = "marks-changed",
        [PLOTS] = "plots-changed", [BASELINE] = "baseline-changed",
    };
    GType type = G_TYPE_FROM_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = tl_document_finalize;
    for (guint i = 0; i < G_N_ELEMENTS(plain); i++)
        signals[i] = g_signal_new(plain[i], type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    signals[TRACE] =
        g_signal_new("trace-changed", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_INT);
    signals[SHOW_VIEW] = g_signal_new("show-view", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 2,
                                      G_TYPE_STRING, G_TYPE_POINTER);
}

static void tl_document_init(TlDocument *self)
{
    self->start = self->end = self->cursor = TL_NO_TIME;
    self->shifts = g_new0(char *, 1);
    self->types = g_new0(char *, 1);
    self->notes = g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);
    self->read_notes = g_array_new(FALSE, FALSE, sizeof(TlNote));
    self->restored_tabs = g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);
    self->plots = g_array_new(FALSE, FALSE, sizeof(TlPlot));
    g_array_set_clear_func(self->plots, clear_plot);
}
