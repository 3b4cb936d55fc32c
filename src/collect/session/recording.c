#include "collect/session/recording.h"

#include "collect/dotnet/dotnet-source.h"
#include "collect/proc/proc-source.h"

#include <sys/utsname.h>
#include <unistd.h>

#define PROVIDER "Tracelark"
#define MARK_LAYOUT "provider " PROVIDER "\nevent 1 v0 Mark text:astr"
#define STOP_LAYOUT "provider " PROVIDER "\nevent 2 v0 Stop reason:astr rule:astr start_ms:f64"
#define LEVEL_INFORMATIONAL 4

/* A slow source holds the others' events back for this long at most. Its own are then merged in. */
#define MAX_HOLD (450 * TL_NS_PER_MS)

/* What an event takes of the target's CPU time, in nanoseconds: rough figures from tests/bench/bench_web_cost.py. */
#define EVENT_COST 300
#define LARGE_EVENT_COST 15000 /* such as a span, whose fields the runtime finds by reflection and formats as text */
#define LARGE_EVENT_SIZE 200
#define STACK_COST 9000

static gboolean observe(TlEvent *event, gpointer data)
{
    TlRecording *recording = data;
    recording->target_cost +=
        (event->size > LARGE_EVENT_SIZE ? LARGE_EVENT_COST : EVENT_COST) + (event->stack != 0 ? STACK_COST : 0);
    if (!tl_provider_filters_apply(&recording->filters, event))
        return FALSE;
    recording->n_events++;
    if (recording->watch != NULL)
        tl_watch_add_event(recording->watch, event);
    return TRUE;
}

static guint32 add_own_type(TlCatalog *catalog, gint32 id, const char *layout)
{
    return tl_catalog_add_type(catalog, &(TlEventType){.kind = TL_KEY_ID,
                                                       .provider = PROVIDER,
                                                       .id = id,
                                                       .opcode = -1,
                                                       .level = LEVEL_INFORMATIONAL,
                                                       .pointer_size = sizeof(void *),
                                                       .layout = layout});
}

static void list_providers(TlRecording *recording)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < recording->plan->providers->len; i++) {
        const TlProviderSpec *spec = recording->plan->providers->pdata[i];
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", spec->name);
        if (spec->kind == TL_PROVIDER_EVENT_SOURCE)
            g_string_append_printf(names, ":0x%" G_GINT64_MODIFIER "x:%u", spec->keywords, spec->level);
        g_string_append(names, spec->stacks ? ":stacks" : "");
    }
    if (names->len > 0)
        tl_catalog_set_property(recording->context.sink->catalog, recording->context.source, N_("Providers"), "%s",
                                names->str);
}

static void describe(TlRecording *recording, TlCatalog *catalog)
{
    TlSourceContext *context = &recording->context;
    g_autofree char *name = g_filename_display_basename(recording->output->path);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    context->origin = tl_source_read_clock();
    context->source = tl_catalog_add_source(catalog, name, "collection", g_get_real_time() * 1000);
    TlSource *source = tl_catalog_get_source(catalog, context->source);
    source->system = TL_SYSTEM_LINUX;
    source->stack_walkers = TL_WALKER_PERF | TL_WALKER_EVENTPIPE;
    source->machine = tl_catalog_intern(catalog, g_get_host_name());
    source->utc_offset = (gint32)(g_date_time_get_utc_offset(now) / G_TIME_SPAN_MINUTE);
    source->n_cpus = (guint32)MAX(sysconf(_SC_NPROCESSORS_ONLN), 0);
    source->pointer_size = sizeof(void *);

    tl_catalog_set_property(catalog, context->source, N_("Target"), "%s", tl_target_get_description(context->target));
    tl_catalog_set_property(catalog, context->source, N_("Profile"), "%s", recording->plan->profile);
    struct utsname system;
    if (uname(&system) == 0) {
        tl_catalog_set_property(catalog, context->source, N_("Operating System"), "%s %s", system.sysname,
                                system.release);
        tl_catalog_set_property(catalog, context->source, N_("Architecture"), "%s", system.machine);
    }
    recording->mark_type = add_own_type(catalog, 1, MARK_LAYOUT);
    recording->stop_type = add_own_type(catalog, 2, STOP_LAYOUT);
}

static gboolean enable(TlRecording *recording, const TlProviderSpec *spec, GError **error)
{
    TlRecordingSource source = spec->kind == TL_PROVIDER_TRACEPOINT ? TL_RECORDING_KERNEL : TL_RECORDING_DOTNET;
    TlProviderSpec safe = *spec;
    if (recording->plan->masking != TL_MASKING_NONE)
        safe.keywords = tl_provider_spec_get_maskable_keywords(spec);
    return tl_live_source_add_provider(recording->sources[source], &safe, error);
}

static gboolean start_sources(TlRecording *recording, GError **error)
{
    const TlSourceContext *context = &recording->context;
    const TlPlan *plan = recording->plan;
    gboolean kernel_stacks = plan->kernel.sample_hz > 0 || plan->kernel.switch_stacks;
    for (guint i = 0; i < plan->providers->len; i++) {
        const TlProviderSpec *spec = plan->providers->pdata[i];
        kernel_stacks |= spec->kind == TL_PROVIDER_TRACEPOINT && spec->stacks;
    }
    recording->sources[TL_RECORDING_KERNEL] = tl_kernel_source_new(context, &plan->kernel);
    recording->sources[TL_RECORDING_PROC] = tl_proc_source_new(context);
    recording->sources[TL_RECORDING_DOTNET] = tl_dotnet_source_new(context, kernel_stacks, plan->task_event_rate);
    if (plan->heap_snapshots)
        tl_dotnet_source_take_first_snapshots(recording->sources[TL_RECORDING_DOTNET]);
    if (recording->watch != NULL)
        tl_watch_set_delivery_func(recording->watch, tl_dotnet_source_get_delivery,
                                   recording->sources[TL_RECORDING_DOTNET]);
    for (guint i = 0; i < plan->providers->len; i++)
        if (!enable(recording, plan->providers->pdata[i], error))
            return FALSE;
    for (guint i = 0; i < TL_N_RECORDING_SOURCES; i++)
        if (!tl_live_source_start(recording->sources[i], error))
            return FALSE;
    int kallsyms = kernel_stacks ? tl_access_open_kallsyms(context->access, NULL) : -1;
    if (kallsyms >= 0)
        tl_name_recorder_set_kallsyms(recording->name_recorder, kallsyms);
    list_providers(recording);
    return TRUE;
}

static gboolean open_writer(TlRecording *recording, GError **error)
{
    const TlPlan *plan = recording->plan;
    const char *path = recording->output->path;
    if (tl_output_measure(recording->output, 0, plan->size_limit, plan->circular) == TL_ROOM_DISK)
        return tl_fail(error, TL_ERROR_IO, _("Cannot write %s: its disk is nearly full"), path);
    recording->writer = tl_writer_new(recording->output->unnamed->temporary, path, TL_WRITER_LIVE, error);
    return recording->writer != NULL &&
           (!plan->circular || tl_writer_set_circular(recording->writer, plan->size_limit, error));
}

TlRecording *tl_recording_new(const char *path, gboolean overwrite, TlPlan *plan, const TlSourceContext *shared,
                              GError **error)
{
    g_autoptr(TlRecording) recording = g_new0(TlRecording, 1);
    *recording = (TlRecording){plan, tl_output_create(path, overwrite, error), .context = *shared, .end = TL_NO_TIME};
    if (recording->output == NULL || !open_writer(recording, error))
        return NULL;
    TlSink *sink = tl_writer_get_sink(recording->writer);
    TlSourceContext *context = &recording->context;
    context->providers_only = plan->providers_only;
    describe(recording, sink->catalog);
    recording->name_recorder = tl_name_recorder_new(sink, context->source);
    context->sink = tl_name_recorder_get_sink(recording->name_recorder);
    context->tracker = tl_tracker_new(sink->catalog, context->source);
    recording->upkeep =
        (TlUpkeep){recording->writer, context->tracker, plan->circular ? plan->size_limit : 0, TL_UPKEEP_MAX_ENDED};
    for (guint i = 0; i < plan->rules->len; i++)
        recording->upkeep.look_back = MAX(recording->upkeep.look_back, ((TlRule *)plan->rules->pdata[i])->threshold);
    recording->filters = (TlProviderFilters){plan->providers, sink->catalog, plan->masking != TL_MASKING_NONE};
    recording->watch = plan->rules->len > 0 ? tl_watch_new(plan->rules, sink->catalog) : NULL;
    recording->masker = tl_masker_new(plan->masking);
    tl_masker_attach(recording->masker, recording->writer);
    tl_writer_set_observer(recording->writer, observe, recording);

    if (!start_sources(recording, error) || !tl_writer_commit(recording->writer, TL_NO_TIME, error) ||
        !tl_target_release(context->target, error) || !tl_output_keep(recording->output, error))
        return NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    tl_live_file_start_syncing(tl_writer_get_live_file(recording->writer), folder);
    return g_steal_pointer(&recording);
}

void tl_recording_free(TlRecording *recording)
{
    for (guint i = TL_N_RECORDING_SOURCES; i-- > 0;)
        g_clear_pointer(&recording->sources[i], tl_live_source_free);
    g_clear_pointer(&recording->watch, tl_watch_free);
    tl_provider_filters_clear(&recording->filters);
    g_clear_pointer(&recording->context.tracker, tl_tracker_free);
    g_clear_pointer(&recording->name_recorder, tl_name_recorder_free);
    g_clear_pointer(&recording->writer, tl_writer_free);
    g_clear_pointer(&recording->masker, tl_masker_free);
    g_clear_pointer(&recording->output, tl_output_free);
    g_free(recording);
}

void tl_recording_add_fds(TlRecording *recording, GArray *fds)
{
    for (guint i = 0; i < TL_N_RECORDING_SOURCES; i++) {
        recording->first_fd[i] = fds->len;
        tl_live_source_add_fds(recording->sources[i], fds);
    }
    recording->first_fd[TL_N_RECORDING_SOURCES] = fds->len;
}

gboolean tl_recording_dispatch(TlRecording *recording, const GArray *fds)
{
    const struct pollfd *all = (const struct pollfd *)fds->data;
    const guint *first = recording->first_fd;
    for (guint i = 0; i < TL_N_RECORDING_SOURCES; i++)
        tl_live_source_dispatch(recording->sources[i], all + first[i], first[i + 1] - first[i]);
    for (guint i = first[0]; i < first[TL_N_RECORDING_SOURCES]; i++)
        if (all[i].revents != 0)
            return TRUE;
    return FALSE;
}

static void add_own_event(TlRecording *recording, TlEvent event, const GString *payload)
{
    tl_source_context_add_event(&recording->context, event, payload->str, payload->len);
}

void tl_recording_mark(TlRecording *recording, const char *text)
{
    g_autoptr(GString) payload = g_string_append_c(g_string_new(text), '\0');
    add_own_event(recording, (TlEvent){tl_source_context_get_now(&recording->context), recording->mark_type}, payload);
}

/* If a rule fired, the event gets that time, and the thread and activity that were slow. */
static void add_stop_event(TlRecording *recording, const TlTrigger *why)
{
    g_autoptr(GString) payload = g_string_append_c(g_string_new(why->reason), '\0');
    g_string_append_c(g_string_append(payload, why->rule != NULL ? why->rule->text : ""), '\0');
    union {
        double ms;
        guint64 bits;
    } start = {(double)why->cause.time / TL_NS_PER_MS};
    g_string_append_len(payload, (const char *)&(guint64){GUINT64_TO_LE(start.bits)}, sizeof start);
    add_own_event(recording,
                  (TlEvent){why->time, recording->stop_type, why->cause.thread, .activity = why->cause.activity},
                  payload);
}

/* TRUE if the kernel has lost more. The .NET source tells the rules of its own losses, and the writer's come after the
 * rules have seen the events. */
static gboolean count_losses(TlRecording *recording)
{
    guint64 before = recording->n_lost_in_kernel;
    recording->n_lost_in_kernel = tl_live_source_get_n_lost(recording->sources[TL_RECORDING_KERNEL]);
    recording->n_lost = tl_writer_get_n_lost(recording->writer);
    for (guint i = 0; i < TL_N_RECORDING_SOURCES; i++)
        recording->n_lost += tl_live_source_get_n_lost(recording->sources[i]);
    return recording->n_lost_in_kernel > before;
}

gboolean tl_recording_commit(TlRecording *recording, GError **error)
{
    const TlSourceContext *context = &recording->context;
    gint64 now = tl_source_context_get_now(context), complete = now;
    for (guint i = 0; i < TL_N_RECORDING_SOURCES; i++)
        complete = MIN(complete, tl_live_source_get_complete_time(recording->sources[i]));
    gboolean lost = count_losses(recording);
    if (recording->watch != NULL && recording->trigger == NULL && recording->end == TL_NO_TIME) {
        recording->trigger = tl_watch_advance(recording->watch, complete, lost);
        if (recording->trigger != NULL) {
            tl_writer_keep(recording->writer, recording->trigger->cause.time, recording->trigger->time);
            add_stop_event(recording, recording->trigger);
        }
    }
    gint64 until = MAX(complete, now - MAX_HOLD);
    tl_catalog_get_source(context->sink->catalog, context->source)->end = MAX(until, 0);
    tl_name_recorder_flush(recording->name_recorder, FALSE);
    recording->complete = complete;
    if (!tl_writer_commit(recording->writer, until, error))
        return FALSE;
    if (tl_upkeep_run(&recording->upkeep, now))
        tl_source_context_warn(
            context, TL_FAULT_NOTE,
            N_("So many processes and threads come and go that the circular file wraps before it is full."));
    return TRUE;
}

gboolean tl_recording_add_provider(TlRecording *recording, const TlProviderSpec *spec, GError **error)
{
    /* The plan gains it only if the source takes it. */
    g_autoptr(GPtrArray) trial = tl_provider_list_new();
    for (guint i = 0; i < recording->plan->providers->len; i++)
        tl_provider_list_add(trial, recording->plan->providers->pdata[i]);
    if (!enable(recording, tl_provider_list_add(trial, spec), error))
        return FALSE;
    tl_plan_add_provider(recording->plan, spec);
    tl_provider_filters_clear(&recording->filters);
    list_providers(recording);
    return TRUE;
}

void tl_recording_begin_stop(TlRecording *recording, const char *reason)
{
    recording->end = tl_source_context_get_now(&recording->context);
    if (recording->trigger == NULL)
        add_stop_event(recording, &(TlTrigger){NULL, {recording->end}, recording->end, (char *)reason});
    for (guint i = 0; i < TL_N_RECORDING_SOURCES; i++)
        tl_live_source_begin_stop(recording->sources[i]);
}

gboolean tl_recording_is_drained(TlRecording *recording)
{
    gboolean drained = TRUE;
    for (guint i = 0; i < TL_N_RECORDING_SOURCES; i++)
        drained &= tl_live_source_is_drained(recording->sources[i]);
    return drained;
}

static void report_silence(TlRecording *recording, TlRecordingSource source, const char *name)
{
    const TlSourceContext *context = &recording->context;
    TlLiveSource *dotnet = source == TL_RECORDING_DOTNET ? recording->sources[source] : NULL;
    g_autofree char *spelling = dotnet != NULL ? tl_dotnet_source_dup_spelling(dotnet, name) : NULL;
    if (spelling != NULL)
        tl_source_context_warn(context, TL_FAULT_WARNING,
                               N_("The provider %s wrote no events. Did you mean %s? Letter case matters."), name,
                               spelling);
    else if (dotnet != NULL && tl_dotnet_source_get_n_processes(dotnet) == 0)
        tl_source_context_warn(context, TL_FAULT_WARNING,
                               N_("The provider %s wrote no events: no .NET process was reached."), name);
    else if (dotnet != NULL)
        tl_source_context_warn(context, TL_FAULT_WARNING,
                               N_("The provider %s wrote no events. Check its name, keywords and level."), name);
    else
        tl_source_context_warn(context, TL_FAULT_WARNING, N_("The provider %s wrote no events."), name);
}

static void report_unused_providers_and_rules(TlRecording *recording)
{
    for (TlRecordingSource source = 0; source < TL_N_RECORDING_SOURCES; source++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
        tl_live_source_list_silent(recording->sources[source], names);
        for (guint i = 0; i < names->len; i++)
            if (g_ptr_array_find_with_equal_func(recording->plan->expected, names->pdata[i], g_str_equal, NULL))
                report_silence(recording, source, names->pdata[i]);
    }
    g_autoptr(GPtrArray) sentences = g_ptr_array_new_with_free_func(g_free);
    if (recording->watch != NULL && recording->trigger == NULL)
        tl_watch_list_idle(recording->watch, sentences);
    for (guint i = 0; i < sentences->len; i++)
        tl_source_context_warn(&recording->context, TL_FAULT_NOTE, "%s", (char *)sentences->pdata[i]);
}

gboolean tl_recording_finish(TlRecording *recording, GError **error)
{
    const TlSourceContext *context = &recording->context;
    for (guint i = 0; i < TL_N_RECORDING_SOURCES; i++)
        tl_live_source_finish(recording->sources[i]);
    report_unused_providers_and_rules(recording);
    tl_name_recorder_flush(recording->name_recorder, TRUE);
    if (!tl_writer_commit(recording->writer, G_MAXINT64, error))
        return FALSE;
    count_losses(recording);
    if (recording->trigger != NULL && tl_writer_restore(recording->writer, &recording->trigger->cause))
        tl_source_context_warn(context, TL_FAULT_WARNING,
                               N_("The circular file was too small for all of what fired the rule. Of its beginning, "
                                  "only the first event is kept."));
    gint64 cut = tl_writer_get_cut(recording->writer);
    if (cut != G_MAXINT64)
        tl_source_context_warn(context, TL_FAULT_NOTE,
                               N_("The trace ends early, since more would have overwritten what fired the rule."));
    tl_catalog_get_source(context->sink->catalog, context->source)->end = MIN(recording->end, cut);
    return tl_writer_finish(recording->writer, NULL, error) &&
           tl_output_finish(recording->output, recording->plan->size_limit, error);
}
