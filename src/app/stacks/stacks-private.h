/* What the files of the stack viewer share. */
#pragma once

#include "app/grid/table-view.h"
#include "app/stacks/flame-view.h"
#include "app/stacks/stack-table.h"
#include "app/stacks/stacks-settings.h"
#include "app/view.h"
#include "app/widgets/history-box.h"

G_DECLARE_FINAL_TYPE(TlStacksView, tl_stacks_view, TL, STACKS_VIEW, TlView)

typedef enum {
    TL_TABLE_BY_NAME,
    TL_TABLE_CALL_TREE,
    TL_TABLE_CALLERS,
    TL_TABLE_CALLEES,
    TL_TABLE_NEAR_CALLERS, /* the two halves of Caller-Callee */
    TL_TABLE_NEAR_CALLEES,
    TL_N_STACK_TABLES,
} TlStackTableId;

struct _TlStacksView {
    TlView parent;

    TlHistoryBox *start, *end, *find, *types, *where, *weight;
    TlHistoryBox *patterns[TL_N_PATTERN_BOXES];
    GtkWidget *event_row;
    GtkBox *chips;
    GtkLabel *fault, *warning;
    GtkWidget *switcher;
    GtkStack *pages;
    TlStackTable *tables[TL_N_STACK_TABLES];
    TlFlameView *flame;
    GtkLabel *flame_label;
    GtkBox *legend;
    TlTableView *unresolved;
    GMenu *frame_menu, *preset_menu, *process_menu;
    GSimpleActionGroup *actions;

    GPtrArray *history; /* TlStacksSettings; never empty once started */
    guint step;         /* the one in force */
    gboolean is_stale;  /* it has changed while the view was out of sight */
    gboolean is_moving; /* the view itself is setting the time selection */

    /* The last result, and what it was made from. */
    TlStacksSettings *shown;
    TlTrace *shown_trace;
    guint symbols_age;
    TlStackSamples *samples; /* before any drill */
    TlStackTree *tree;
    GArray *by_name;

    char *page;  /* the name of the page in front */
    char *focus; /* the name whose callers and callees show */
};

static inline const TlStacksSettings *tl_stacks_get_settings(TlStacksView *self)
{
    return self->history->pdata[self->step];
}

static inline TlDocument *tl_stacks_get_document(TlStacksView *self)
{
    return tl_view_get_document(TL_VIEW(self));
}

/* stacks-view.c */

/* Opens another tab with these settings, which it takes. */
void tl_stacks_open_tab(TlStacksView *self, TlStacksSettings *settings);

/* stacks-boxes.c */

void tl_stacks_init_boxes(TlStacksView *self);
void tl_stacks_fill_boxes(TlStacksView *self);

/* The settings in force with what the boxes say now; or NULL, with the fault shown. */
TlStacksSettings *tl_stacks_read_boxes(TlStacksView *self);

/* `box` may be NULL, and so may `message`, to clear it. */
void tl_stacks_show_fault(TlStacksView *self, TlHistoryBox *box, const char *message);
void tl_stacks_show_input_fault(TlStacksView *self, const TlInputPlace *place, const char *message);

/* stacks-update.c */

void tl_stacks_init_updating(TlStacksView *self);

/* Takes the settings, which may be NULL, as the next step, and shows them. */
void tl_stacks_apply(TlStacksView *self, TlStacksSettings *settings);

/* Works out the step in force again, as soon as the view is in sight. */
void tl_stacks_refresh(TlStacksView *self);
gboolean tl_stacks_is_updating(TlStacksView *self);
void tl_stacks_trace_changed(TlView *view, TlTraceChange change);

/* stacks-pages.c */

void tl_stacks_init_pages(TlStacksView *self);

/* Shows self->tree, which may be NULL for the reason given. Takes `flame`. */
void tl_stacks_fill_pages(TlStacksView *self, TlFlame *flame, TlTable *unresolved, const char *reason);

/* NULL on a page without one. */
TlStackTable *tl_stacks_get_table(TlStacksView *self);

/* What is selected on the page in front. Names and times are of `tree`. */
typedef struct {
    TlStackTree *tree; /* lent */
    GPtrArray *names;  /* TlStackName, lent */
    GPtrArray *chains; /* GStrv */
    gint64 first;      /* TL_NO_TIME if not known */
    gint64 last;
} TlStacksChoice;

/* With `needed`, tells the user if nothing is. */
gboolean tl_stacks_get_choice(TlStacksView *self, TlStacksChoice *choice, gboolean needed);
void tl_stacks_choice_clear(TlStacksChoice *choice);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlStacksChoice, tl_stacks_choice_clear)

/* The range that is selected in the When column. */
gboolean tl_stacks_get_when(TlStacksView *self, gint64 *start, gint64 *end);

/* stacks-flame.c */

void tl_stacks_init_flame(TlStacksView *self);

/* Takes `flame`, which is of self->tree. `reason` says why there is nothing to see, or is NULL. */
void tl_stacks_show_flame(TlStacksView *self, TlFlame *flame, const char *reason);

/* stacks-actions.c, stacks-presets.c, stacks-files.c */

void tl_stacks_init_actions(TlStacksView *self);
void tl_stacks_init_presets(TlStacksView *self);
void tl_stacks_init_files(TlStacksView *self);

/* Asks for a line of text, and activates the view's action "stacks.NAME" with it. */
void tl_stacks_ask(TlStacksView *self, const char *heading, const char *body, const char *text, const char *action);

/* stacks-symbols.c */

void tl_stacks_init_symbols(TlStacksView *self);
