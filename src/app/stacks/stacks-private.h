/* What the files of the stack viewer share. */
#pragma once

#include "app/grid/table-view.h"
#include "app/stacks/flame-view.h"
#include "app/stacks/stack-table.h"
#include "app/stacks/stacks-settings.h"
#include "app/view.h"
#include "symbols/download/download.h"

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

/* A download of symbols that the banner offers. All zero if there is none. */
typedef struct {
    GStrv modules;
    char *hosts;
    TlPublicServers public_servers;
} TlSymbolOffer;

struct _TlStacksView {
    TlView parent;

    TlHistoryBox *start, *end, *find, *types, *where, *weight, *frame_fields;
    TlHistoryBox *patterns[TL_N_PATTERN_BOXES];
    GtkWidget *event_row;
    GtkBox *chips;
    GtkLabel *fault, *warning;
    GtkWidget *symbol_banner;
    GtkLabel *symbol_label;
    GtkButton *symbol_button;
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

    gboolean is_offer_dismissed; /* by the user, or by a download that had no problem */

    char *page;           /* the name of the page in front */
    char *focus;          /* the name whose callers and callees show */
    char *restored_frame; /* the name to select once there is a tree, or NULL */
};

typedef struct {
    TlUpdate base;
    TlStacksSettings *settings;
    guint symbols_age;
    TlStackSamples *samples; /* before any drill. They are the last result's if those will do */
    TlStackTree *tree;
    GArray *by_name;
    TlFlame *flame;
    TlTable *unresolved;
    GArray *processes; /* NULL if the samples were not read again */
    guint32 included_process;
    GStrv warnings;
    TlSymbolOffer offer;
} TlStacksUpdate;

/* All zero if the view has none. */
static inline const TlStacksUpdate *tl_stacks_get_result(TlStacksView *self)
{
    static const TlStacksUpdate none;
    const TlStacksUpdate *result = tl_view_get_result(TL_VIEW(self));
    return result ? result : &none;
}

static inline const TlStacksSettings *tl_stacks_get_settings(TlStacksView *self)
{
    return self->history->pdata[self->step];
}

static inline TlDocument *tl_stacks_get_document(TlStacksView *self)
{
    return tl_view_get_document(TL_VIEW(self));
}

/* stacks-boxes.c */

void tl_stacks_init_boxes(TlStacksView *self);
void tl_stacks_fill_boxes(TlStacksView *self);

/* The settings in force with what the boxes say now; or NULL, with the fault shown. */
TlStacksSettings *tl_stacks_read_boxes(TlStacksView *self);

/* stacks-update.c */

void tl_stacks_class_init_updating(TlViewClass *class);
void tl_stacks_init_updating(TlStacksView *self);

/* Takes the settings, which may be NULL, as the next step, and shows them. Their range becomes the time selection. */
void tl_stacks_apply(TlStacksView *self, TlStacksSettings *settings);

/* The same, but leaves the document's selection alone. With `replaces`, they take the place of the step in force. */
void tl_stacks_add_step(TlStacksView *self, TlStacksSettings *settings, gboolean replaces);

/* stacks-pages.c */

void tl_stacks_init_pages(TlStacksView *self);

/* Shows the result's tree, which may be NULL for the reason given. Takes `flame`. */
void tl_stacks_fill_pages(TlStacksView *self, TlFlame *flame, TlTable *unresolved, const char *reason);

/* The name of the selected frame; NULL for nothing, and for the root. */
char *tl_stacks_dup_chosen_name(TlStacksView *self);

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

/* Takes `flame`, which is of the result's tree. `reason` says why there is nothing to see, or is NULL. */
void tl_stacks_show_flame(TlStacksView *self, TlFlame *flame, const char *reason);

/* stacks-actions.c, stacks-presets.c, stacks-files.c */

void tl_stacks_init_actions(TlStacksView *self);
void tl_stacks_init_presets(TlStacksView *self);
void tl_stacks_init_files(TlStacksView *self);

/* Asks for a line of text, and activates the view's action "stacks.NAME" with it. */
void tl_stacks_ask(TlStacksView *self, const char *heading, const char *body, const char *text, const char *action);

/* stacks-symbols.c */

void tl_stacks_init_symbols(TlStacksView *self);

/* An offer with nothing in it yet but the public servers that the settings allow. */
TlSymbolOffer tl_stacks_begin_symbol_offer(void);
void tl_symbol_offer_clear(TlSymbolOffer *offer);

/* In the job: completes the update's offer, if much of its tree is in unnamed code that a server may name. */
void tl_stacks_find_symbol_offer(TlStacksUpdate *update);

/* `offer` may be NULL, to hide the banner. */
void tl_stacks_show_symbol_offer(TlStacksView *self, const TlSymbolOffer *offer);
