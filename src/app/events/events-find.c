/* Moves the cursor of an Events view: to what Find matches, to a bookmark, or to a time. */
#include "app/events/events-private.h"

#include "app/widgets/dialogs.h"
#include "query/filter/find.h"

typedef struct {
    TlEventsResult *result;
    guint64 from;
    gboolean backwards;
    char *pattern;     /* what is sought: this, */
    GArray *positions; /* or one of these events, */
    gint64 time;       /* or else this */
    guint64 found;
    TlInputPlace place;
} Search;

static void free_search(gpointer data)
{
    Search *search = data;

    tl_events_result_unref(search->result);
    g_clear_pointer(&search->positions, g_array_unref);
    g_free(search->pattern);
    g_free(search);
}

/* Steps from the cursor to a row in the direction of the search, round the end; the cursor's own row is farthest. */
static guint64 get_distance(const Search *search, guint64 row)
{
    guint64 from = search->from == TL_NO_ROW && search->backwards ? 0 : search->from;

    return search->backwards ? from - row - 1 : row - from - 1;
}

static gboolean find_bookmark(Search *search, const TlTask *task, GError **error)
{
    for (guint i = 0; i < search->positions->len; i++) {
        guint64 row;
        gboolean exact;

        if (!tl_row_set_find_position(search->result->rows, g_array_index(search->positions, guint64, i), &row, &exact,
                                      task, error))
            return FALSE;
        if (exact && (search->found == TL_NO_ROW || get_distance(search, row) < get_distance(search, search->found)))
            search->found = row;
    }
    return TRUE;
}

static gpointer run_search(gpointer input, const TlTask *task, GError **error)
{
    Search *search = input;
    TlRowSet *rows = search->result->rows;

    if (search->pattern)
        tl_find_row(rows, search->pattern, search->from, search->backwards, &search->found, &search->place, task,
                    error);
    else if (search->positions)
        find_bookmark(search, task, error);
    else
        tl_row_set_find_time(rows, search->time, &search->found, task, error);
    return NULL;
}

static void finish_search(gpointer owner, gpointer unused, gpointer input)
{
    TlEventsView *self = owner;
    const Search *search = input;

    if (self->result->groups)
        return;
    if (search->found != TL_NO_ROW)
        tl_grid_set_cursor(self->grid, search->found, TL_GRID_NO_COLUMN);
    else if (search->pattern)
        tl_show_toast(owner, _("No row matches “%s”"), search->pattern);
    else if (search->positions)
        tl_show_toast(owner, _("None of these rows has a bookmark"));
}

static void fail_search(gpointer owner, const GError *error, gpointer input)
{
    if (!g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        tl_view_show_fault(owner, error->message, &((const Search *)input)->place);
}

static const TlJobKind search_job = {run_search, finish_search, fail_search, free_search};

void tl_events_drop_search(TlEventsView *self)
{
    tl_job_drop(self, &search_job);
}

/* Takes what `search` holds. */
static void start(TlEventsView *self, Search search)
{
    search.result = tl_events_result_ref(self->result);
    search.from = tl_grid_get_cursor_row(self->grid);
    search.found = TL_NO_ROW;
    tl_job_start(self, &search_job, _("Finding…"), g_memdup2(&search, sizeof search));
}

static gboolean shows_events(TlEventsView *self)
{
    if (self->result && self->result->groups)
        tl_show_toast(GTK_WIDGET(self), _("Open a group to look through its events"));
    return self->result && !self->result->groups;
}

static void go_to_time(TlEventsView *self, gint64 time)
{
    if (!self->result->groups)
        start(self, (Search){.time = time});
}

static void open_find(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlEventsView *self = data;

    gtk_widget_set_visible(self->find_bar, TRUE);
    gtk_widget_grab_focus(GTK_WIDGET(self->boxes[TL_BOX_FIND]));
}

static void find(TlEventsView *self, gboolean backwards)
{
    const char *pattern = tl_events_get_text(self, TL_BOX_FIND);

    if (tl_input_is_blank(pattern)) {
        open_find(NULL, NULL, self);
    } else if (shows_events(self)) {
        tl_history_box_remember(self->boxes[TL_BOX_FIND]);
        tl_view_show_fault(TL_VIEW(self), NULL, NULL);
        start(self, (Search){.pattern = g_strdup(pattern), .backwards = backwards});
    }
}

static void find_next(GSimpleAction *action, GVariant *backwards, gpointer self)
{
    find(self, g_variant_get_boolean(backwards));
}

static void on_find_activated(TlEventsView *self)
{
    find(self, FALSE);
}

static void go_to_bookmark(GSimpleAction *action, GVariant *backwards, gpointer data)
{
    TlEventsView *self = data;
    const GPtrArray *notes = tl_document_get_notes(tl_events_get_document(self));

    if (!shows_events(self))
        return;

    GArray *positions = g_array_new(FALSE, FALSE, sizeof(guint64));
    for (guint i = 0; i < notes->len; i++) {
        guint64 position = tl_note_read(notes->pdata[i]).position;

        if (position < tl_trace_get_n_events(self->result->trace))
            g_array_append_val(positions, position);
    }
    start(self, (Search){.positions = positions, .backwards = g_variant_get_boolean(backwards)});
}

static void on_bar_toggled(TlEventsView *self)
{
    gtk_widget_grab_focus(gtk_widget_get_visible(self->find_bar) ? GTK_WIDGET(self->boxes[TL_BOX_FIND])
                                                                 : GTK_WIDGET(self->grid));
}

/* Esc stops a search that is running before it closes the bar. */
static gboolean on_escape(GtkWidget *bar, GVariant *arguments, gpointer self)
{
    if (!tl_job_cancel_within(self))
        gtk_widget_set_visible(bar, FALSE);
    return TRUE;
}

void tl_events_init_find(TlEventsView *self)
{
    static const GActionEntry entries[] = {
        {"find", open_find},
        {"find-next", find_next, "b"},
        {"next-bookmark", go_to_bookmark, "b"},
    };
    static const TlShortcut shortcuts[] = {{NULL, "<Shift>Return", "events.find-next(true)"}, {0}};

    tl_events_add_actions(self, entries, G_N_ELEMENTS(entries));
    tl_shortcuts_install(self->find_bar, shortcuts);
    tl_shortcuts_add(self->find_bar, "Escape", GTK_PHASE_BUBBLE, gtk_callback_action_new(on_escape, self, NULL));
    g_signal_connect_swapped(self->boxes[TL_BOX_FIND], "activate", G_CALLBACK(on_find_activated), self);
    g_signal_connect_object(self->find_bar, "notify::visible", G_CALLBACK(on_bar_toggled), self, G_CONNECT_SWAPPED);
    g_signal_connect_swapped(self->histogram, "time-chosen", G_CALLBACK(go_to_time), self);
}
