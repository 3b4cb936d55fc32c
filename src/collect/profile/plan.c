#include "collect/profile/plan.h"

#include "collect/dotnet/task-budget.h"

#include <unistd.h>

#define MB 1000000
#define MAX_BUDGET_PROCESSORS 16 /* the collector has one thread to read the events */

void tl_plan_free(TlPlan *plan)
{
    g_free(plan->profile);
    g_ptr_array_unref(plan->providers);
    g_ptr_array_unref(plan->expected);
    g_ptr_array_unref(plan->rules);
    g_free(plan);
}

const TlProviderSpec *tl_plan_add_provider(TlPlan *plan, const TlProviderSpec *spec)
{
    if (!g_ptr_array_find_with_equal_func(plan->expected, spec->name, g_str_equal, NULL))
        g_ptr_array_add(plan->expected, g_strdup(spec->name));
    return tl_provider_list_add(plan->providers, spec);
}

/* The texts have been checked. */
static void add_providers(TlPlan *plan, char *const *texts, guint n_unexpected)
{
    for (guint i = 0; texts != NULL && texts[i] != NULL; i++) {
        g_autoptr(GPtrArray) specs = tl_provider_list_new();
        tl_provider_list_parse(i < n_unexpected ? plan->providers : specs, texts[i], NULL);
        for (guint k = 0; k < specs->len; k++)
            tl_plan_add_provider(plan, specs->pdata[k]);
    }
}

/* A provider that the user has named is recorded in full. */
static double choose_task_event_rate(const TlPlan *plan, const TlProfile *profile)
{
    for (guint i = 0; i < plan->expected->len; i++)
        if (tl_task_budget_covers(plan->expected->pdata[i]))
            return 0;
    return (double)profile->task_event_budget * (double)CLAMP(sysconf(_SC_NPROCESSORS_ONLN), 2, MAX_BUDGET_PROCESSORS);
}

static void add_rules(TlPlan *plan, char *const *texts)
{
    for (; texts != NULL && *texts != NULL; texts++) {
        TlRule *rule = tl_rule_parse(*texts, NULL);
        g_ptr_array_add(plan->rules, rule);
        if (tl_rule_get_providers(rule) != NULL)
            tl_provider_list_parse(plan->providers, tl_rule_get_providers(rule), NULL);
        plan->kernel.switches |= rule->kind == TL_RULE_BLOCKED;
    }
}

static void set_limits(TlPlan *plan, const TlLimits *user, const TlLimits *profile)
{
    add_rules(plan, user->stop_on != NULL && user->stop_on[0] != NULL ? user->stop_on : profile->stop_on);
    double after = user->after >= 0 ? user->after : profile->after >= 0 ? profile->after : TL_DEFAULT_AFTER;
    plan->after = (gint64)(after * TL_NS_PER_SECOND);
    plan->duration = (gint64)((user->duration > 0 ? user->duration : profile->duration) * TL_NS_PER_SECOND);

    const TlLimits *size = user->circular_mb != 0 || user->max_mb != 0 ? user : profile;
    plan->circular = size->circular_mb != 0 || (size->max_mb == 0 && plan->rules->len > 0);
    guint mb = MAX(size->circular_mb, size->max_mb);
    plan->size_limit = (gint64)MB * (mb != 0 ? mb : plan->circular ? TL_DEFAULT_CIRCULAR_MB : TL_DEFAULT_MAX_MB);
}

TlPlan *tl_plan_new(const TlCollectOptions *options, GError **error)
{
    g_autoptr(TlProfile) profile =
        tl_collect_options_check(options, error) ? tl_profile_load(options->profile, error) : NULL;
    if (profile == NULL)
        return NULL;
    g_autoptr(TlPlan) plan = g_new0(TlPlan, 1);
    plan->profile = g_strdup(profile->plain_name);
    plan->kernel = (TlKernelOptions){
        .sample_hz = profile->sample_interval > 0 ? (guint)(TL_NS_PER_SECOND / profile->sample_interval) : 0,
        .switches = profile->switches,
        .switch_stacks = profile->thread_time,
        .sockets = profile->sockets,
        .io = profile->io,
    };
    plan->heap_snapshots = profile->heap_snapshots;
    plan->masking = options->masking;
    plan->providers_only = !tl_collect_options_has_target(options) && options->profile != NULL &&
                           g_ascii_strcasecmp(options->profile, TL_PROFILE_EVENTS) == 0;
    plan->providers = tl_provider_list_new();
    plan->expected = g_ptr_array_new_with_free_func(g_free);
    plan->rules = g_ptr_array_new_with_free_func((GDestroyNotify)tl_rule_free);
    add_providers(plan, profile->providers, profile->n_builtin);
    add_providers(plan, options->providers, 0);
    plan->task_event_rate = choose_task_event_rate(plan, profile);
    set_limits(plan, &options->limits, &profile->limits);
    if (options->limits.after >= 0 && plan->rules->len == 0) {
        tl_fail(error, TL_ERROR_USAGE, _("To go on after a stop rule has fired, a collection needs such a rule"));
        return NULL;
    }
    if (options->repeat > 1 && plan->rules->len == 0 && plan->duration == 0 && plan->circular) {
        tl_fail(error, TL_ERROR_USAGE, _("To repeat, a circular collection needs a stop rule or a duration"));
        return NULL;
    }
    return g_steal_pointer(&plan);
}
