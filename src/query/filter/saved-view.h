/* Views that the user saved under a name, and the columns last used for a set of types. They are key files under
 * $XDG_CONFIG_HOME/tracelark, and belong to no trace. These functions read and write small files. */
#pragma once

#include "query/filter/filter.h"
#include "query/filter/time-input.h"

/* Every string is owned, and may be NULL. */
typedef struct {
    TlFilter *filter; /* never NULL. Its thread and activity hold for one trace only, and are not saved */
    char *columns;
    char *sort;
    char *group_by;
    char *measure;
    TlZone zone;
} TlSavedView;

TlSavedView *tl_saved_view_new(void);
TlSavedView *tl_saved_view_copy(const TlSavedView *view);
void tl_saved_view_free(TlSavedView *view);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSavedView, tl_saved_view_free)

/* Sorted. */
GStrv tl_saved_view_list(void);
TlSavedView *tl_saved_view_load(const char *name, GError **error);

/* Without `overwrite`, a name that is taken is refused. */
gboolean tl_saved_view_save(const TlSavedView *view, const char *name, gboolean overwrite, GError **error);
gboolean tl_saved_view_delete(const char *name, GError **error);

/* The text of the Columns box for these types, in any order; NULL if none is remembered. */
char *tl_remembered_columns_dup(const char *const *type_names);

/* Blank `columns` forgets them. Only the last few hundred sets are kept. */
gboolean tl_remembered_columns_set(const char *const *type_names, const char *columns, GError **error);
