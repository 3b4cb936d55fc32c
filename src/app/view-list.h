/* The kinds of view that there are, and which of them a menu can lead to. */
#pragma once

#include "app/document.h"
#include "app/shell/shortcuts.h"
#include "query/engine/definition.h"

/* What a TlTarget is mainly about. Any of them may come with a range of time. */
typedef enum {
    TL_TARGET_RANGE = 1 << 0, /* a view that accepts it also follows the time selection */
    TL_TARGET_PROCESS = 1 << 1,
    TL_TARGET_THREAD = 1 << 2,
    TL_TARGET_EVENT = 1 << 3,
    TL_TARGET_FILTER = 1 << 4, /* the events that pass a filter */
    TL_TARGET_REQUEST = 1 << 5,
    TL_TARGET_ANY = (1 << 6) - 1,
} TlTargetKinds;

typedef struct {
    const char *id;
    const char *title; /* marked with N_() */
    const char *icon;
    int order;                            /* in the tree: from 10 for Trace Info to 100 for SQL */
    gboolean (*has_data)(TlTrace *trace); /* reads only the catalog and types; NULL for always */
    GType (*get_type)(void);              /* several views may share one */
    const TlShortcut *shortcuts;          /* installed on the view, and listed in the shortcuts window; may be NULL */
    TlTargetKinds accepts;                /* it is listed in the menus of such things */
    const TlTableDefinition *table;       /* for a default view, and for the view of a table's stacks */
} TlViewInfo;

/* Defines the views of src/app/NAME, ending in {0}. That folder's meson.build adds NAME to `views`. */
#define TL_DEFINE_VIEWS(name)                                                                                          \
    extern const TlViewInfo tl_views_##name[];                                                                         \
    const TlViewInfo tl_views_##name[]

/* Every view, in order, then NULL. A declared table gets the default view unless a view has its name as its id. */
const TlViewInfo *const *tl_view_info_get_all(void);
const TlViewInfo *tl_view_info_find(const char *id); /* or NULL */

/* The view whose state this is, or NULL. */
const TlViewInfo *tl_view_info_find_saved(GVariant *state);

/* Whether there is such a view and it has data for the trace. */
gboolean tl_view_is_offered(const char *id, TlTrace *trace);

/* Replaces the menu's items with one for each view that accepts this kind of target and has data for the trace, other
 * than the view `except`, which may be NULL. Each item activates `action` with the view's id. */
void tl_view_list_fill_menu(GMenu *menu, const char *action, TlTrace *trace, TlTargetKinds kind, const char *except);
