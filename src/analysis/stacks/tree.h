/* Samples after patterns: a call tree of names. Patterns are matched once for each frame and applied once for each
 * distinct path. rows.h, flame.h and export.h read it. A tree never changes, and any thread may use it. */
#pragma once

#include "analysis/stacks/patterns.h"
#include "analysis/stacks/samples.h"
#include "query/table/table.h"

typedef struct TlStackTree TlStackTree;

/* In a comparison, the trace's less the baseline's. */
typedef struct {
    double metric;
    gint64 count;
} TlStackAmount;

typedef struct {
    const char *text;
    const char *frame;  /* the frame of that name, or the one that enters that group; NULL for a plain group */
    const char *module; /* that frame's, or NULL */
    TlStackFrameKind kind;
    gboolean is_framework;
} TlStackName;

typedef struct {
    TlStackAmount total;
    double baseline; /* what was subtracted from the total */
    double whole;    /* what shares are of: the total, or in a comparison the baseline's. Shares of 0 are unknown */
    double broken;   /* shares from 0 to 1: of stacks whose walk fell short, and of those that end in unnamed code */
    double unresolved;
    double one_frame; /* the share of broken stacks that have only one frame */
    gint64 counts[2]; /* of the trace, and of the baseline */
} TlStackSummary;

TlStackTree *tl_stack_tree_new(TlStackSamples *samples, const TlStackPatterns *patterns, const TlTask *task,
                               GError **error);
TlStackTree *tl_stack_tree_ref(TlStackTree *tree);
void tl_stack_tree_unref(TlStackTree *tree);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlStackTree, tl_stack_tree_unref)

const TlStackFacts *tl_stack_tree_get_facts(const TlStackTree *tree);
const TlStackSummary *tl_stack_tree_get_summary(const TlStackTree *tree);
gboolean tl_stack_tree_is_empty(const TlStackTree *tree);

#define TL_NO_STACK_NAME G_MAXUINT32

/* Name 0 is the root's. Some names may be in no stack. */
const TlStackName *tl_stack_tree_get_name(const TlStackTree *tree, guint32 name);
guint32 tl_stack_tree_find_name(const TlStackTree *tree, const char *text); /* or TL_NO_STACK_NAME */

/* For where there is little room: as much of the name as fits, dropping in turn the module, the arguments and the
 * namespaces. It may still be longer than `room` characters. */
char *tl_stack_name_dup_short(const TlStackName *name, glong room);

/* A flag for each name that the regular expression matches. */
guint8 *tl_stack_tree_dup_matches(const TlStackTree *tree, const char *text, GError **error);

/* Drill Into: the samples that have, anywhere, one of the `chains`, each a GStrv of names that call one another.
 * With `exclusive`, the samples that end in one. */
TlStackSamples *tl_stack_tree_drill(const TlStackTree *tree, const GPtrArray *chains, gboolean exclusive);

/* The modules with unnamed code in these stacks, each with its shares and the reason, largest first. */
TlTable *tl_stack_tree_list_unresolved(const TlStackTree *tree);

/* The frames of the processes in the samples, whatever the patterns, largest first. Those of a baseline are left out.
 * Strings last like the samples. */
typedef struct {
    const char *frame;
    double share;
} TlStackProcess;

GArray *tl_stack_samples_list_processes(const TlStackSamples *samples);

/* The share of the samples that lies in the idle process. */
double tl_stack_samples_get_idle_share(const TlStackSamples *samples);

/* A sentence for each way in which the tree's figures may mislead. `unresolved_hint` says where to learn why code has
 * no names; with NULL there is no warning of such code. */
GStrv tl_stack_tree_dup_warnings(const TlStackTree *tree, const char *unresolved_hint);

/* "1,240.5 ms" or "1,240", with a sign in a comparison. */
void tl_stack_tree_append_amount(const TlStackTree *tree, double metric, GString *out);

/* One line on the total, what it was taken from, and the shares that are broken or unnamed. */
char *tl_stack_tree_dup_description(const TlStackTree *tree);

/* An amount of at least 0, rounded and with a unit: 2.95 GB, 13 min. NULL if the tree's amounts have no unit. */
char *tl_stack_tree_dup_with_unit(const TlStackTree *tree, double size);
