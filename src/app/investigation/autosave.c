#include "app/investigation/autosave.h"

#include "app/investigation/state-file.h"
#include "app/widgets/dialogs.h"

#define POLL_MS 1000

typedef struct {
    TlWindow *window;
    TlDocument *document;
    GVariant *saved;         /* what was last given to the file, or NULL */
    GHashTable *known_notes; /* the identities of all that the document has ever had */
    guint poller;
    gboolean has_failed; /* the last write did, and the user has been told */
} Autosave;

typedef struct {
    TlTrace *trace;
    GVariant *investigation;
    GStrv known_notes;
} Write;

static GSList *running; /* Autosave */

static Autosave *find(TlDocument *document)
{
    GSList *link = running;
    while (link && ((Autosave *)link->data)->document != document)
        link = link->next;
    return link ? link->data : NULL;
}

static GVariant *dup_tab(TlTabs *tabs, TlView *view)
{
    g_autoptr(GVariant) state = g_variant_ref_sink(tl_view_save_state(view));
    return tl_variant_dup_with(state, "place",
                               g_variant_new("(ubb)", tl_tabs_get_place(tabs, view), tl_tabs_is_in_front(tabs, view),
                                             view == tl_tabs_get_current(tabs)));
}

GVariant *tl_autosave_dup_investigation(TlDocument *document)
{
    TlTabs *tabs = tl_window_get_tabs(find(document)->window);
    g_autoptr(GVariantDict) state = g_variant_dict_new(NULL);
    g_autoptr(GPtrArray) views = tl_tabs_dup_views(tabs);
    g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);
    for (guint i = 0; i < views->len; i++) {
        if (tl_view_get_document(views->pdata[i]) == document)
            g_ptr_array_add(own, dup_tab(tabs, views->pdata[i]));
    }
    tl_document_save_state(document, state);
    g_variant_dict_insert_value(state, "tabs", tl_variant_new_dictionaries(own));
    return g_variant_ref_sink(g_variant_dict_end(state));
}

static Write *new_write(Autosave *self)
{
    const GPtrArray *notes = tl_document_get_notes(self->document);
    for (guint i = 0; i < notes->len; i++)
        g_hash_table_add(self->known_notes, tl_note_dup_identity(notes->pdata[i]));
    g_autofree gpointer *known = g_hash_table_get_keys_as_array(self->known_notes, NULL);
    Write write = {tl_trace_ref(tl_document_get_trace(self->document)), tl_autosave_dup_investigation(self->document),
                   g_strdupv((GStrv)known)};
    return g_memdup2(&write, sizeof write);
}

static void free_write(gpointer data)
{
    Write *write = data;
    tl_trace_unref(write->trace);
    g_variant_unref(write->investigation);
    g_strfreev(write->known_notes);
    g_free(write);
}

static gpointer run_write(gpointer input, const TlTask *task, GError **error)
{
    const Write *write = input;
    tl_state_file_save(write->trace, write->investigation, (const char *const *)write->known_notes, task, error);
    return NULL;
}

static void written(gpointer document, gpointer unused, gpointer input)
{
    find(document)->has_failed = FALSE;
}

/* The next poll tries again. */
static void write_failed(gpointer document, const GError *error, gpointer input)
{
    Autosave *self = find(document);
    g_clear_pointer(&self->saved, g_variant_unref);
    if (!self->has_failed)
        tl_show_toast(GTK_WIDGET(self->window), _("Your notes and tabs cannot be saved: %s"), error->message);
    self->has_failed = TRUE;
}

static const TlJobKind write_job = {run_write, written, write_failed, free_write};

static void save_changes(Autosave *self)
{
    Write *write = new_write(self);
    if (self->saved && g_variant_equal(self->saved, write->investigation)) {
        free_write(write);
        return;
    }
    g_clear_pointer(&self->saved, g_variant_unref);
    self->saved = g_variant_ref(write->investigation);
    tl_job_start(self->document, &write_job, NULL, write);
}

/* Views have too many settings for each to announce its changes. */
static gboolean poll_changes(gpointer data)
{
    Autosave *self = data;
    if (!tl_job_is_running(self->document, &write_job))
        save_changes(self);
    return G_SOURCE_CONTINUE;
}

void tl_autosave_open_restored_tabs(TlTabs *tabs, TlDocument *document)
{
    const GPtrArray *states = tl_document_get_restored_tabs(document);
    g_autoptr(GPtrArray) in_front = g_ptr_array_new();
    TlView *current = NULL;
    for (guint i = 0; i < states->len; i++) {
        guint32 place = TL_PLACE_MAIN;
        gboolean is_in_front = FALSE, is_current = FALSE;
        g_variant_lookup(states->pdata[i], "place", "(ubb)", &place, &is_in_front, &is_current);
        TlView *view = tl_tabs_add(tabs, tl_view_info_find_saved(states->pdata[i]), document, place);
        tl_view_restore_state(view, states->pdata[i]);
        if (i == 0 || is_in_front)
            g_ptr_array_add(in_front, view);
        current = is_current ? view : current;
    }
    for (guint i = 0; i < in_front->len; i++)
        tl_tabs_present(tabs, in_front->pdata[i]);
    if (current)
        tl_tabs_present(tabs, current);
}

void tl_autosave_start(TlWindow *window, TlDocument *document)
{
    Autosave *self = g_new(Autosave, 1);
    *self = (Autosave){window, g_object_ref(document),
                       .known_notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    running = g_slist_prepend(running, self);
    tl_autosave_open_restored_tabs(tl_window_get_tabs(window), document);
    /* Only to learn the restored notes, so that deleting one takes it out of the file. */
    free_write(new_write(self));
    self->poller = g_timeout_add(POLL_MS, poll_changes, self);
    g_signal_connect_swapped(document, "marks-changed", G_CALLBACK(save_changes), self);
}

void tl_autosave_stop(TlDocument *document)
{
    Autosave *self = find(document);
    if (!self)
        return;
    Write *write = new_write(self);
    g_autoptr(GError) error = NULL;
    tl_job_drop(document, &write_job);
    run_write(write, NULL, &error);
    if (error)
        g_message("%s", error->message);
    free_write(write);

    running = g_slist_remove(running, self);
    g_signal_handlers_disconnect_by_data(document, self);
    g_source_remove(self->poller);
    g_clear_pointer(&self->saved, g_variant_unref);
    g_hash_table_unref(self->known_notes);
    g_object_unref(self->document);
    g_free(self);
}

void tl_autosave_stop_all(void)
{
    while (running)
        tl_autosave_stop(((Autosave *)running->data)->document);
}
