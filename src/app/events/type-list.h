/* The Event Types list, with its filter box. Types stand under their provider, which selects them all, unless they are
 * sorted by count. They stay selected while the filter hides them, until a click without Ctrl, or a key, selects
 * others.
 *
 * Signal: activate ()   Enter, or a double click
 */
#pragma once

#include "app/events/type-colors.h"
#include "app/view.h"

#include <adwaita.h>

#define TL_TYPE_TYPE_LIST (tl_type_list_get_type())
G_DECLARE_FINAL_TYPE(TlTypeList, tl_type_list, TL, TYPE_LIST, AdwBin)

/* The names that the same types have in a later reading of the trace, where a layout may have arrived. NULL stays. */
GStrv tl_type_names_rebind(const char *const *names, TlTrace *from, TlTrace *to);

/* Keeps the place and the selection. If every type was selected, new ones are too. */
void tl_type_list_set_trace(TlTypeList *self, TlTrace *trace);

/* While the view's document has a baseline, adds a column with the change of each count within the time selection. */
void tl_type_list_follow_baseline(TlTypeList *self, TlView *view);

/* `colors` is lent. Call it again when they change. */
void tl_type_list_set_colors(TlTypeList *self, const TlTypeColors *colors);

/* In the trace's order; NULL if all are selected. */
GStrv tl_type_list_dup_selected(TlTypeList *self);

/* NULL selects all. Names that the trace lacks are passed over. A filter that would hide them all is emptied. */
void tl_type_list_select(TlTypeList *self, const char *const *names);
