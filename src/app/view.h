/* The base of every tab.
 *
 * To add a view, write src/app/NAME/NAME-view.c: a subclass of TlView, whose one child is its content, and
 *
 *     TL_DEFINE_VIEWS(NAME) = {{.id = "events", .title = N_("Events"), ...}, {0}};
 *
 * Name it in its folder's meson.build. The window lists it under each trace that it has data
 * for, and surrounds it with the trace's health warning and a status line, which also shows the progress of its jobs
 * (job.h). ui/FILE.ui is the resource TL_UI("FILE.ui"), every .css file there is loaded, and ui/icons holds named
 * icons.
 */
#pragma once

#include "app/document.h"
#include "app/job.h"
#include "app/shell/shortcuts.h"

#include <adwaita.h>

#define TL_RESOURCES "/org/tracelark/Tracelark"
#define TL_UI(name) TL_RESOURCES "/ui/" name

/* Ids in use, with their order: info 10, processes 20, events 30, timeline 40, cpu-stacks 50, thread-time-stacks 60,
 * any-stacks 70, requests 80, gc 90, sql 100. Each has an icon named tl-ID-symbolic. */
typedef struct {
    const char *id;
    const char *title; /* marked with N_() */
    const char *icon;
    int order;
    gboolean (*has_data)(TlTrace *trace); /* reads only the catalog and types; NULL for always */
    GType (*get_type)(void);              /* several views may share one */
    const TlShortcut *shortcuts;          /* installed on the view, and listed in the shortcuts window; may be NULL */
} TlViewInfo;

#define TL_DEFINE_VIEWS(name)                                                                                          \
    extern const TlViewInfo tl_views_##name[];                                                                         \
    const TlViewInfo tl_views_##name[]

/* Every view, in order, then NULL. */
const TlViewInfo *const *tl_view_info_get_all(void);
const TlViewInfo *tl_view_info_find(const char *id); /* or NULL */

/* Whether there is such a view and it has data for the trace: for enabling a menu item that leads to it. */
gboolean tl_view_is_offered(const char *id, TlTrace *trace);

#define TL_TYPE_VIEW (tl_view_get_type())
G_DECLARE_DERIVABLE_TYPE(TlView, tl_view, TL, VIEW, AdwBin)

/* Each may be left NULL. GtkWidget's grab_focus says where the keyboard starts; by default, at the first control. */
struct _TlViewClass {
    AdwBinClass parent_class;

    /* Once, when the view has its document and is in the window. Instance init has neither. */
    void (*start)(TlView *self);

    void (*trace_changed)(TlView *self, TlTraceChange change);

    /* After start, and whenever another view leads here. */
    void (*go_to)(TlView *self, const TlTarget *target);
};

TlDocument *tl_view_get_document(TlView *self);
TlTrace *tl_view_get_trace(TlView *self); /* the document's */
const TlViewInfo *tl_view_get_info(TlView *self);

/* The status line, as plain text: "1,204 of 179,474 events". It is the property "status". */
void tl_view_set_status(TlView *self, const char *text);

/* Puts two times on the clipboard as a Start box takes them, and says so. */
void tl_view_copy_range(TlView *self, gint64 start, gint64 end);

/* For trace_changed: whether a job of this kind is running and should be left to finish. Were each growth to restart
 * it, that of a large collection might never end. */
gboolean tl_view_spares_job(TlView *self, TlTraceChange change, const TlJobKind *kind);

/* Opens one more tab of this kind, even if there is one. `target` may be NULL. */
void tl_view_open_another(TlView *self, const TlTarget *target);

/* For the window, which calls tl_view_start() once the view is in place, and answers the signal "open-another". */
TlView *tl_view_new(const TlViewInfo *info, TlDocument *document);
void tl_view_start(TlView *self);
void tl_view_go_to(TlView *self, const TlTarget *target);
