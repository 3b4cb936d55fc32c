/* What a session is to do: the user's options, the profile and the defaults made into one. */
#pragma once

#include "collect/kernel/kernel-source.h"
#include "collect/profile/options.h"
#include "collect/rules/rule.h"

typedef struct {
    char *profile; /* its name */
    TlKernelOptions kernel;
    GPtrArray *providers;   /* TlProviderSpec */
    GPtrArray *expected;    /* the names of those that someone chose, and whose silence is therefore news */
    GPtrArray *rules;       /* TlRule */
    double task_event_rate; /* the budget of each .NET process, in events a second; 0 for none */
    gint64 duration;        /* nanoseconds, like the next; 0 for no limit */
    gint64 after;
    gint64 size_limit; /* bytes */
    gboolean circular;
    gboolean heap_snapshots; /* at the start and at the stop */
    TlMasking masking;

    /* No target was named and the profile is "events": record the providers wherever they run, and nothing about the
     * machine's other processes. */
    gboolean providers_only;
} TlPlan;

TlPlan *tl_plan_new(const TlCollectOptions *options, GError **error);
void tl_plan_free(TlPlan *plan);

/* Adds one of the user's, and lends the plan's entry. */
const TlProviderSpec *tl_plan_add_provider(TlPlan *plan, const TlProviderSpec *spec);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlPlan, tl_plan_free)
