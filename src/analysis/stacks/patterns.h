/* PerfView's GroupPats, FoldPats, Fold%, IncPats and ExcPats. docs/stacks.md has the syntax. */
#pragma once

#include "base/errors.h"

/* The pattern for all code that is not the app's own (code/own-code.h). */
#define TL_FRAMEWORK_PATTERN "<framework>"

typedef enum {
    TL_PATTERNS_GROUP,
    TL_PATTERNS_FOLD_PERCENT,
    TL_PATTERNS_FOLD,
    TL_PATTERNS_INCLUDE,
    TL_PATTERNS_EXCLUDE,
    TL_N_PATTERN_BOXES,
} TlPatternBox;

/* They never change, and any thread may use them. */
typedef struct TlStackPatterns TlStackPatterns;

/* `texts` has what was typed in each box, or NULL. A fault is TL_ERROR_USAGE; `culprit`, which may be NULL, then gets
 * its box. */
TlStackPatterns *tl_stack_patterns_new(const char *const texts[TL_N_PATTERN_BOXES], TlPatternBox *culprit,
                                       GError **error);
void tl_stack_patterns_unref(TlStackPatterns *patterns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlStackPatterns, tl_stack_patterns_unref)

double tl_stack_patterns_get_fold_percent(const TlStackPatterns *patterns);

/* A bit for each of the IncPats. */
guint32 tl_stack_patterns_get_required(const TlStackPatterns *patterns);

/* What the patterns make of one frame. */
typedef struct {
    char *group; /* owned, like the next; NULL if it stays itself */
    char *name;  /* of a grouped frame: the group, or "GROUP <<FRAME>>" where it enters an entry group */
    gboolean is_folded;
    gboolean is_excluded;
    guint32 included; /* the bits of the IncPats that it matches */
} TlFrameTreatment;

/* `full_name` is `name` with its module's folder. Fails if a pattern takes too much effort. */
gboolean tl_stack_patterns_match(const TlStackPatterns *patterns, const char *name, const char *full_name,
                                 gboolean is_framework, TlFrameTreatment *treatment, GError **error);
void tl_frame_treatment_clear(TlFrameTreatment *treatment);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlFrameTreatment, tl_frame_treatment_clear)

/* One pattern that matches any of these whole names and, at most, names that start with one. */
char *tl_stack_pattern_dup_for_names(const char *const *names);

/* A pattern that matches every frame of the module; with `grouped`, also the groups that are named "module MODULE". */
char *tl_stack_pattern_dup_for_module(const char *module, gboolean grouped);

/* A box's text with one more pattern, in front (but after a label) or at the end, and nowhere else. */
char *tl_stack_pattern_dup_added(const char *text, const char *pattern, gboolean in_front);

/* A box's text without that pattern. */
char *tl_stack_pattern_dup_removed(const char *text, const char *pattern);

/* Stock choices for GroupPats, each with its label, ending in NULL. */
extern const char *const tl_stack_group_presets[];
