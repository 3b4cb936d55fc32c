/* Everything that the command palette can find: the open traces, their views, and the actions that have a key, a menu
 * item or a button. The actions are read from those, so a new one needs no entry here. */
#pragma once

#include "app/shell/window.h"

/* Either an action, or a view of a document. */
typedef struct {
    char *title;
    char *detail; /* its key or its trace; may be NULL */
    char *words;  /* what a search looks in: every name that it has, case-folded */
    char *action;
    GVariant *target; /* may be NULL */
    TlDocument *document;
    const char *view_id;
} TlCommand;

/* TlCommand. Of the actions, only those that are enabled for `scope`, which is a widget in the current view or window.
 */
GPtrArray *tl_commands_list(TlWindow *window, GtkWidget *scope);

/* 0 unless it has every word of the text. Otherwise higher for a better match. */
int tl_command_match(const TlCommand *command, const char *text);

void tl_command_run(const TlCommand *command, GtkWidget *scope);
