/* All that decides what a stack view shows: one step of Back and Forward. */
#pragma once

#include "analysis/stacks/tree.h"

/* One Drill Into. It never changes, and is counted with g_atomic_rc_box. */
typedef struct {
    TlStackPatterns *patterns; /* under which the chains were chosen */
    GStrv pattern_texts;
    GPtrArray *chains;
    gboolean exclusive;
    char *label;
} TlDrill;

typedef struct {
    TlStacksKind kind;
    const TlTableDefinition *table; /* for TL_STACKS_TABLE */
    gboolean wants_busiest;         /* the next update is to put the busiest process in IncPats */
    TlFilter *filter;
    char *weight;
    char *frame_fields;
    gboolean by_activity;
    gboolean has_event;
    guint64 position;

    char *baseline_process; /* "NAME (PID)" if the user has chosen the baseline's own process */

    GPtrArray *drills;                  /* TlDrill */
    char *patterns[TL_N_PATTERN_BOXES]; /* never NULL */
} TlStacksSettings;

/* What a view of this trace starts with. */
TlStacksSettings *tl_stacks_settings_new(TlStacksKind kind, const TlTableDefinition *table, TlTrace *trace);
TlStacksSettings *tl_stacks_settings_copy(const TlStacksSettings *settings);
void tl_stacks_settings_free(TlStacksSettings *settings);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlStacksSettings, tl_stacks_settings_free)

/* Whether both can use the same samples, and whether they do not differ at all. Drills and patterns are applied to the
 * samples later. */
gboolean tl_stacks_settings_share_samples(const TlStacksSettings *a, const TlStacksSettings *b);
gboolean tl_stacks_settings_equal(const TlStacksSettings *a, const TlStacksSettings *b);

/* Takes `text`. */
void tl_stacks_settings_take_pattern(TlStacksSettings *settings, TlPatternBox box, char *text);

/* Makes IncPats name this process's frame and no other's; with NULL, none. */
void tl_stacks_settings_set_process(TlStacksSettings *settings, const char *frame);

/* `patterns` has a text for each box. FALSE, with nothing added, if one of them is wrong. Copies all but `chains`,
 * which it references. */
gboolean tl_stacks_settings_add_drill(TlStacksSettings *settings, const char *const *patterns, GPtrArray *chains,
                                      gboolean exclusive, const char *label);

/* For the state of a view. */
void tl_stacks_settings_save_drills(const TlStacksSettings *settings, GVariantDict *state);
void tl_stacks_settings_restore_drills(TlStacksSettings *settings, GVariantDict *state);
