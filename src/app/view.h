/* The base class of every tab. The window puts the trace's health warning above it and a status line below it.
 *
 * A declared table needs no class of its own (table/default-view.h). Any other view is a subclass with one child,
 * listed with TL_DEFINE_VIEWS(). It fills in prepare(), run() and show(), and the base class decides when they are
 * called: when the view opens, when the trace or the time selection changes, and after tl_view_update(). It runs one
 * update at a time, drops the result of one that a newer has replaced, starts none while the tab is hidden, and reports
 * failures.
 *
 * ui/FILE.ui is the resource TL_UI("FILE.ui"), every .css file there is loaded, and ui/icons holds named icons.
 *
 * Actions: view.update, view.clear-range, and view.duplicate, which opens another tab with the same state.
 */
#pragma once

#include "app/job.h"
#include "app/view-list.h"
#include "app/widgets/history-box.h"

#include <adwaita.h>

#define TL_RESOURCES "/org/tracelark/Tracelark"
#define TL_UI(name) TL_RESOURCES "/ui/" name

typedef struct TlUpdate TlUpdate;

/* The first member of a view's own struct for one update, which holds both what is asked and what is found. */
struct TlUpdate {
    TlTrace *trace;
    gint64 start; /* the view's range */
    gint64 end;
    TlBaseline baseline; /* the document's, for a view that shows the change */
    TlInputPlace place;  /* run() sets it if it fails because of what the user typed */
    GPtrArray *notes;    /* run() adds sentences on why values are missing; they follow the status */

    /* Copied from the class, because an update can outlive its view. */
    gboolean (*run)(TlUpdate *update, const TlTask *task, GError **error);
    GDestroyNotify clear;
};

#define TL_TYPE_VIEW (tl_view_get_type())
G_DECLARE_DERIVABLE_TYPE(TlView, tl_view, TL, VIEW, AdwBin)

/* Any member may be left zero. GtkWidget's grab_focus says where the keyboard starts. */
struct _TlViewClass {
    AdwBinClass parent_class;

    /* Called once, when the view has its document and is in the window. Instance init has neither. */
    void (*start)(TlView *self);

    /* Called after start(), and whenever another view leads here. */
    void (*go_to)(TlView *self, const TlTarget *target);

    /* The base class calls these before it updates the view for the change. */
    void (*trace_changed)(TlView *self, TlTraceChange change);
    void (*range_changed)(TlView *self);

    gsize update_size;           /* of the struct that begins with a TlUpdate */
    GDestroyNotify clear_update; /* frees the view's own members of it */
    const char *update_label;    /* shown with the progress, marked with N_(); without one, Esc does not cancel */
    gboolean shows_change;       /* it compares with the document's baseline, and is updated when that changes */
    gboolean updates_on_request; /* only tl_view_update() starts an update */

    /* Copies what the controls ask into the zeroed update. FALSE if there is nothing to work out. */
    gboolean (*prepare)(TlView *self, TlUpdate *update);

    /* Called on a worker, so it may use nothing but the update. */
    gboolean (*run)(TlUpdate *update, const TlTask *task, GError **error);

    /* The update has become the view's result. `previous` is the one before, or NULL, and is freed afterwards. */
    void (*show)(TlView *self, TlUpdate *update, const TlUpdate *previous);

    /* Called after a failure or a cancellation has been reported. The previous result stays. */
    void (*failed)(TlView *self, const TlUpdate *update, const GError *error);

    /* For the state that tl_view_keep_property() does not cover. restore_state() is called after the properties have
     * been set, and must not trust what it reads. */
    void (*save_state)(TlView *self, GVariantDict *state);
    void (*restore_state)(TlView *self, GVariantDict *state);

    /* Names what a new note would be about, and may change the note's times, which start as the view's range, and its
     * position. NULL if nothing is chosen. */
    char *(*dup_subject)(TlView *self, TlNote *note);
};

TlDocument *tl_view_get_document(TlView *self);
TlTrace *tl_view_get_trace(TlView *self); /* the document's */
const TlViewInfo *tl_view_get_info(TlView *self);

/* Calls `callback` with the view as its first argument, for as long as the view lives. */
void tl_view_connect(gpointer self, gpointer object, const char *signal, GCallback callback);

/* Cancels any running update, and starts another soon. Several calls in a row start only one. */
void tl_view_update(TlView *self);

/* Whether an update is running or is still to start. */
gboolean tl_view_is_updating(TlView *self);

/* The last update that succeeded, or NULL. */
gpointer tl_view_get_result(TlView *self);
void tl_view_drop_result(TlView *self);

/* The times that the view shows, with TL_NO_TIME for an open end. They follow the time selection, except when the
 * view itself changes that. Neither setter updates the view; the second also sets the time selection. */
void tl_view_get_range(TlView *self, gint64 *start, gint64 *end);
void tl_view_set_range(TlView *self, gint64 start, gint64 end);
void tl_view_select_range(TlView *self, gint64 start, gint64 end);

/* The time selection that the view follows and changes, as in document.h. It is the document's, unless the user has
 * given the view its own. The view emits "selection-changed" when it changes, and when it becomes or stops being its
 * own. */
gboolean tl_view_get_selection(TlView *self, gint64 *start, gint64 *end);
void tl_view_set_selection(TlView *self, gint64 start, gint64 end);
gboolean tl_view_has_own_selection(TlView *self);
void tl_view_set_has_own_selection(TlView *self, gboolean has_own);

/* Puts two times on the clipboard as a Start box takes them, and says so. */
void tl_view_copy_range(TlView *self, gint64 start, gint64 end);

/* Shows the target in another view, and keeps this view's range, so that the user comes back to the same rows. */
void tl_view_lead_to(TlView *self, const char *id, const TlTarget *target);

/* The status line, as plain text: "1,204 of 179,474 events". It is the property "status". */
void tl_view_set_status(TlView *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Faults show in this label or, without one, in the status line. */
void tl_view_set_fault_label(TlView *self, GtkLabel *label);

/* Marks faults of `input` in this box, and keeps its text in the view's state. */
void tl_view_add_box(TlView *self, const char *key, TlInputBox input, TlHistoryBox *box);

/* `place` may be NULL. A NULL message clears the fault. */
void tl_view_show_fault(TlView *self, const char *message, const TlInputPlace *place);

/* Makes a string or boolean property of one of the view's widgets a part of its state. */
void tl_view_keep_property(TlView *self, const char *key, gpointer object, const char *property);

/* What the user has set in the view, as a floating a{sv}. Restoring ignores unknown keys and values of a wrong type.
 * It is saved every second and passed on in archives: query/save/investigation.h says how to name events, threads and
 * processes in it. Restoring must run no statement and read no file. */
GVariant *tl_view_save_state(TlView *self);
void tl_view_restore_state(TlView *self, GVariant *saved);

/* Opens one more tab of this kind, with the same state, and lends its view. */
TlView *tl_view_duplicate(TlView *self);

/* For the window. It calls tl_view_start() once the view is in place, and answers the signal "open-another" with the
 * view of a new tab. It calls tl_view_close() when the tab closes. Until then the view may move to another window. */
TlView *tl_view_new(const TlViewInfo *info, TlDocument *document);
void tl_view_start(TlView *self);
void tl_view_close(TlView *self);
void tl_view_go_to(TlView *self, const TlTarget *target);
