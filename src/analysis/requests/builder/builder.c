#include "analysis/requests/builder/builder.h"

#include "analysis/activities/slice-context.h"
#include "analysis/requests/failures/failures.h"
#include "analysis/requests/path/blame.h"
#include "analysis/requests/path/throttling.h"
#include "base/bounds.h"
#include "facts/coverage.h"
#include "model/value-text.h"

#define RECENT_REQUESTS 65536
#define MAX_CONTEXT_EVENTS 65536
#define HEAVY_ALLOCATION_KIB (16 << 10)

const TlRecord *tl_builder_decode(TlBuilder *builder)
{
    if (builder->fact.record == NULL)
        builder->fact.record = tl_walk_decode(builder->walk);
    return builder->fact.record;
}

const TlValue *tl_builder_get_value(TlBuilder *builder, TlRequestMember member)
{
    if (builder->fact.members == NULL)
        return NULL;
    if (builder->fact.record == NULL && tl_fact_get_field(&builder->fact, member) != NULL)
        tl_builder_decode(builder);
    return tl_fact_get(&builder->fact, member);
}

guint64 tl_builder_get_uint(TlBuilder *builder, TlRequestMember member, guint64 fallback)
{
    const TlValue *value = tl_builder_get_value(builder, member);
    if (value == NULL || value->kind <= TL_VALUE_BOOL)
        return value != NULL ? value->number : fallback;
    const char *text = tl_builder_get_text(builder, member);
    guint64 number;
    return text != NULL && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &number, NULL) ? number : fallback;
}

const char *tl_builder_get_text(TlBuilder *builder, TlRequestMember member)
{
    const TlValue *value = tl_builder_get_value(builder, member);
    if (value == NULL)
        return NULL;
    GString *text = g_string_truncate(builder->text, 0);
    tl_value_append_text(text, value);
    if (text->len > TL_MAX_TEXT) {
        g_string_truncate(text, (gsize)(g_utf8_find_prev_char(text->str, text->str + TL_MAX_TEXT) - text->str));
        g_string_append(text, "…");
    }
    return text->len > 0 ? text->str : NULL;
}

const char *tl_builder_get_name(TlBuilder *builder, TlRequestMember member)
{
    return tl_requests_intern(builder->requests, tl_builder_get_text(builder, member));
}

guint64 tl_builder_get_key(TlBuilder *builder, TlRequestMember member)
{
    return tl_pair_key_add_value((guint64)member << 32 | builder->origin.process,
                                 tl_builder_get_value(builder, member));
}

void tl_builder_note_context(TlBuilder *builder, TlPendingRequest *open)
{
    if (builder->context == NULL || builder->event == NULL)
        return;
    guint64 position = tl_walk_get_position(builder->walk);
    if (open == NULL) {
        g_array_append_val(builder->context, position);
        return;
    }
    if (open->events == NULL)
        open->events = g_array_new(FALSE, FALSE, sizeof(guint64));
    /* Of a request that never ends, such as a web socket, the start and the latest events are kept. */
    if (open->events->len == MAX_CONTEXT_EVENTS)
        g_array_remove_range(open->events, MAX_CONTEXT_EVENTS / 4, MAX_CONTEXT_EVENTS / 2);
    if (builder->event->time < builder->slice.start || builder->event->time > builder->slice.end)
        g_array_append_val(open->events, position);
}

void tl_builder_note_ability(TlBuilder *builder, gboolean *flag)
{
    if (!*flag)
        tl_builder_note_context(builder, NULL);
    *flag = TRUE;
}

const TlNamedStack *tl_builder_name_stack(TlBuilder *builder, TlStackAt at)
{
    if (builder->stack_names == NULL && builder->error == NULL)
        builder->stack_names =
            tl_stack_names_new(builder->trace, builder->requests->resolved_stacks, builder->task, &builder->error);
    return builder->stack_names != NULL ? tl_stack_names_get(builder->stack_names, at) : NULL;
}

gboolean tl_open_request_make_room(TlPendingRequest *open, GArray **array, guint element_size)
{
    if (*array == NULL)
        *array = g_array_sized_new(FALSE, FALSE, element_size, 8);
    open->request.flags |= (*array)->len >= TL_MAX_STEPS ? TL_REQUEST_TRUNCATED : 0;
    return (*array)->len < TL_MAX_STEPS;
}

TlPendingRequest *tl_builder_open(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    TlPendingRequest *open = g_rc_box_new0(TlPendingRequest);
    open->request = (TlRequest){
        .start = event->time,
        .first_event = tl_walk_get_position(builder->walk),
        .queued = TL_NO_TIME,
        .bytes_sent = -1,
        .bytes_received = -1,
        .process = builder->origin.process,
        .thread = event->thread,
        .machine = builder->requests->source_machines[event->source],
    };
    open->source = event->source;
    open->arrival = TL_NO_TIME;
    open->pair = tl_builder_start_pair(builder, &(TlPairKey){0}, open, 0)->number;
    open->last_seen = event->time;
    tl_builder_note_context(builder, open);
    open->link.data = open;
    g_queue_push_tail_link(&builder->open, &open->link);
    return open;
}

static void find_losses(TlBuilder *builder)
{
    for (guint i = 0; i < builder->catalog->faults->len; i++) {
        const TlFault *fault = g_ptr_array_index(builder->catalog->faults, i);
        TlStretch loss = {fault->start, fault->end != TL_NO_TIME ? fault->end : G_MAXINT64};
        if (fault->kind == TL_FAULT_LOST_EVENTS || fault->kind == TL_FAULT_LOST_BUFFERS ||
            fault->kind == TL_FAULT_DAMAGED || (fault->kind == TL_FAULT_WRAPPED && fault->end != TL_NO_TIME))
            g_array_append_val(builder->losses, loss);
    }
    tl_stretches_join(builder->losses);
}

gboolean tl_builder_has_loss(const TlBuilder *builder, gint64 start, gint64 end)
{
    guint next = tl_stretches_find(builder->losses, start - 1);
    return next < builder->losses->len && g_array_index(builder->losses, TlStretch, next).start <= end;
}

/* The time up to which the trace would show the end of a request that was open at `time`. */
static gint64 find_coverage_end(const TlBuilder *builder, const TlPendingRequest *open, gint64 time)
{
    TlCoverageScope scope = tl_request_get_scope(&open->request, open->source);
    TlCoverage coverage = tl_coverage_of_scope(builder->trace, &scope);
    gint64 process_end = tl_catalog_get_process(builder->catalog, open->request.process)->end;
    TlStretch covered = {time, time};
    /* What a slice has from before its range is context, which is complete for this request. */
    if (tl_catalog_get_source(builder->catalog, open->source)->selected_by & TL_SELECTED_BY_TIME)
        tl_coverage_find(&coverage, time, G_MAXINT64, &covered);
    else
        tl_coverage_find_around(&coverage, time, &covered);
    return process_end != TL_NO_TIME ? MIN(covered.end, process_end) : covered.end;
}

static void set_end(TlBuilder *builder, TlPendingRequest *open, gboolean may_go_on)
{
    TlRequest *request = &open->request;
    /* The end of an inner layer will do where the outer one's is missing, but not that of a script within IIS. */
    guint scripts = open->begun & (TL_LAYER_BIT(TL_LAYER_IIS) | TL_LAYER_BIT(TL_LAYER_HTTP_SYS))
                        ? ~(TL_LAYER_BIT(TL_LAYER_IIS) | TL_LAYER_BIT(TL_LAYER_HTTP_SYS))
                        : 0;
    if ((open->ended & ~scripts) != 0) {
        request->end = open->ended_at;
        /* The moments between the ends of ASP.NET Core's layers say nothing of why a request took its time. */
        if (open->begun == 0 && open->native_id == 0)
            request->start = request->end;
        return;
    }
    request->flags |= TL_REQUEST_NO_END;
    request->end = open->last_seen;
    gint64 coverage_end =
        may_go_on && !builder->rules->lacks_stops ? find_coverage_end(builder, open, request->end) : request->end;
    if (coverage_end <= request->end || (request->flags & TL_REQUEST_SHARED_ID) ||
        tl_builder_has_loss(builder, request->end, coverage_end))
        return;
    request->end = coverage_end;
    /* The trace would have an event of its thread if that had turned to other work. */
    const TlProcessState *process = &builder->processes[request->process];
    if (builder->threads[open->last_thread].request == open && (process->has_idle_events || open->native_id != 0))
        tl_builder_release(builder, open->last_thread, coverage_end, TRUE);
}

static int compare_samples(gconstpointer first, gconstpointer second)
{
    const TlOpenSample *a = first, *b = second;
    return a->is_wall_clock != b->is_wall_clock ? a->is_wall_clock - b->is_wall_clock
                                                : (a->stack > b->stack) - (a->stack < b->stack);
}

/* Only the samples on the critical path count, where that is known. */
static void count_samples(TlWaterfall *waterfall, const TlPendingRequest *open)
{
    g_array_sort(open->samples, compare_samples);
    GArray *counts = waterfall->samples;
    for (guint i = 0; i < open->samples->len; i++) {
        const TlOpenSample *sample = &g_array_index(open->samples, TlOpenSample, i);
        if (sample->time > open->path.start && sample->time <= open->path.end &&
            !tl_open_request_is_on_path(open, sample->run, sample->time))
            continue;
        if (counts->len == 0)
            waterfall->has_wall_samples = sample->is_wall_clock;
        if (sample->is_wall_clock != waterfall->has_wall_samples)
            break;
        if (counts->len == 0 || g_array_index(counts, TlStackCount, counts->len - 1).stack != sample->stack)
            g_array_append_vals(counts, &(TlStackCount){sample->stack}, 1);
        g_array_index(counts, TlStackCount, counts->len - 1).count++;
    }
}

static void copy_heavy_allocations(TlWaterfall *waterfall, const GArray *allocations)
{
    guint64 total = 0;
    for (guint i = 0; i < allocations->len; i++)
        total += g_array_index(allocations, TlStackCount, i).count;
    if (total >= HEAVY_ALLOCATION_KIB)
        g_array_append_vals(waterfall->allocations, allocations->data, allocations->len);
}

/* The waterfall borrows the steps' text. */
static void fill_waterfall(TlWaterfall *waterfall, const TlPendingRequest *open)
{
    const TlRequest *request = &open->request;
    tl_waterfall_empty(waterfall);
    waterfall->request = request;
    waterfall->failed_in = open->failed_in;
    for (guint32 number = 1; open->steps != NULL && number <= open->steps->len; number++) {
        const TlOpenStep *pending = tl_open_request_get_step(open, number);
        TlStep step = pending->step;
        if (step.flags & TL_STEP_NO_END && request->flags & TL_REQUEST_NO_END && !pending->stop_lost)
            step.end = request->end;
        step.start = CLAMP(step.start, request->start, request->end);
        step.end = CLAMP(step.end, step.start, request->end);
        g_array_append_val(waterfall->steps, step);
    }
    if (open->samples != NULL)
        count_samples(waterfall, open);
    if (open->allocations != NULL)
        copy_heavy_allocations(waterfall, open->allocations);
}

static void split(TlBuilder *builder, TlPendingRequest *open)
{
    TlRequest *request = &open->request;
    TlProcessState *process = &builder->processes[request->process];
    if (!process->has_coverage) {
        process->coverage = tl_coverage_of_process_events(builder->trace, request->process, TL_EVENTS_DOTNET);
        process->task_coverage = tl_coverage_of_process_events(builder->trace, request->process, TL_EVENTS_TASKS);
    }
    process->has_coverage = TRUE;
    request->flags |= tl_builder_has_loss(builder, request->start, request->end) ? TL_REQUEST_LOSSY : 0;
    open->lacks_tasks = tl_coverage_get_time(&process->task_coverage, request->start, request->end) <
                        tl_coverage_get_time(&process->coverage, request->start, request->end);
    tl_builder_find_critical_path(builder, open);
    fill_waterfall(builder->waterfall, open);
    tl_splitter_run(builder->splitter, builder, open, builder->waterfall);
    tl_blame_add_request(builder->requests, builder->waterfall);
}

static void store(TlBuilder *builder, TlPendingRequest *open)
{
    TlRequests *requests = builder->requests;
    TlRequest *request = &open->request;
    request->layers = (TlLayers)(open->begun | open->ended);
    if (!tl_requests_admit(requests, request, open->source))
        return;
    if (open->is_loose) {
        fill_waterfall(builder->waterfall, open);
        request->first_event = 0;
    } else {
        tl_requests_set_url(requests, request, open->url);
        split(builder, open);
        const TlStep *thrown = tl_waterfall_find_throw(builder->waterfall);
        request->failure = thrown != NULL ? thrown->name : NULL;
    }
    if (!tl_waterfall_store(builder->waterfall, requests, request, builder->bytes, &builder->error))
        return;
    if (open->is_loose) {
        g_array_append_vals(requests->loose_calls,
                            &(TlLooseCall){request->start, request->seen, request->detail, request->detail_size}, 1);
    } else {
        g_array_append_vals(requests->list, request, 1);
        tl_builder_note_copy(builder, open);
    }
}

static void discard(TlBuilder *builder, TlPendingRequest *open)
{
    TlProcessState *process = &builder->processes[open->request.process];
    if (!open->has_id && !open->is_loose && process->n_without_id > 0)
        process->n_without_id--;
    tl_builder_detach_tasks(builder, open);
    TlPair *root = tl_pairer_get(builder->pairer, open->pair);
    while (root->youngest_child != 0)
        tl_pairer_abandon(builder->pairer, tl_pairer_get(builder->pairer, root->youngest_child));
    tl_pairer_abandon(builder->pairer, root);
    for (guint32 number = 1; open->steps != NULL && number <= open->steps->len; number++)
        if (tl_open_request_get_step(open, number)->step.kind != TL_STEP_MODULE)
            g_free((char *)tl_open_request_get_step(open, number)->step.text);
    g_clear_pointer(&open->steps, g_array_unref);
    g_clear_pointer(&open->runs, g_array_unref);
    g_clear_pointer(&open->tasks, g_array_unref);
    g_clear_pointer(&open->compilations, g_array_unref);
    g_clear_pointer(&open->allocations, g_array_unref);
    g_clear_pointer(&open->samples, g_array_unref);
    g_clear_pointer(&open->events, g_array_unref);
    g_clear_pointer(&open->url, g_free);
    open->is_finished = TRUE;
    g_queue_unlink(&builder->open, &open->link);
    g_rc_box_release(open);
}

void tl_builder_finish(TlBuilder *builder, TlPendingRequest *open, gboolean may_go_on)
{
    if (open->is_loose)
        open->request.end = tl_open_request_get_step(open, 1)->step.end;
    else
        set_end(builder, open, may_go_on);
    if (builder->context != NULL) {
        if (tl_slice_is_crossed(builder->slice, (TlStretch){open->request.start, open->request.end}))
            g_array_append_vals(builder->context, open->events->data, open->events->len);
    } else if (builder->error == NULL) {
        store(builder, open);
    }
    if (open->native_id != 0) {
        if (builder->finished[0].count >= RECENT_REQUESTS) {
            tl_id_map_clear(&builder->finished[1]);
            builder->finished[1] = builder->finished[0];
            builder->finished[0] = (TlIdMap){0};
        }
        /* The extra bit keeps the value from being 0. */
        tl_id_map_set(&builder->finished[0], open->native_id, open->begun | open->ended | TL_LAYER_BIT(TL_N_LAYERS));
    }
    discard(builder, open);
}

static void (*const handlers[TL_N_REQUEST_FACTS])(TlBuilder *) = {
    [TL_FACT_REQUEST_OTHER] = tl_builder_on_other,
    [TL_FACT_REQUEST_START] = tl_builder_on_request_start,
    [TL_FACT_REQUEST_STOP] = tl_builder_on_request_stop,
    [TL_FACT_REQUEST_RESPONSE] = tl_builder_on_response,
    [TL_FACT_REQUEST_REFUSED] = tl_builder_on_refusal,
    [TL_FACT_REQUEST_DETAILS] = tl_builder_on_details,
    [TL_FACT_SPAN] = tl_builder_on_span,
    [TL_FACT_LOG] = tl_builder_on_log,
    [TL_FACT_CHILD_START] = tl_builder_on_child,
    [TL_FACT_CHILD_STOP] = tl_builder_on_child,
    [TL_FACT_TRANSFER] = tl_builder_on_transfer,
    [TL_FACT_COLLECTION_STOP] = tl_builder_on_collection_stop,
    [TL_FACT_ERROR_STATUS] = tl_builder_on_step,
    [TL_FACT_UNHANDLED] = tl_builder_on_step,
    [TL_FACT_SCRIPT_ERROR] = tl_builder_on_step,
    [TL_FACT_EXCEPTION] = tl_builder_on_step,
    [TL_FACT_QUEUE_ENTER] = tl_builder_on_step,
    [TL_FACT_QUEUE_LEAVE] = tl_builder_on_step,
    [TL_FACT_STEP_START] = tl_builder_on_step,
    [TL_FACT_STEP_STOP] = tl_builder_on_step,
    [TL_FACT_CALL_HEADERS] = tl_builder_on_step,
    [TL_FACT_CALL_BODY] = tl_builder_on_step,
    [TL_FACT_CALL_CREATE] = tl_builder_on_call_create,
    [TL_FACT_CALL_START] = tl_builder_on_call_start,
    [TL_FACT_CALL_RETURNED] = tl_builder_on_call_stop,
    [TL_FACT_CALL_FAILED] = tl_builder_on_call_stop,
    [TL_FACT_CALL_STOP] = tl_builder_on_call_stop,
    [TL_FACT_CALL_DEQUEUED] = tl_builder_on_call_dequeued,
    [TL_FACT_CALL_CONNECTED] = tl_builder_on_call_connected,
    [TL_FACT_TASK_BEGIN] = tl_builder_on_task_begin,
    [TL_FACT_TASK_END] = tl_builder_on_task_end,
    [TL_FACT_TASK_WAIT] = tl_builder_on_task_wait,
    [TL_FACT_TASK_RESUME] = tl_builder_on_task_resume,
    [TL_FACT_TASK_RUN] = tl_builder_on_task_run,
    [TL_FACT_TASK_DONE] = tl_builder_on_task_leave,
    [TL_FACT_TASK_ENTER] = tl_builder_on_task_run,
    [TL_FACT_TASK_LEAVE] = tl_builder_on_task_leave,
    [TL_FACT_POOL_ENQUEUE] = tl_builder_on_enqueue,
    [TL_FACT_POOL_DEQUEUE] = tl_builder_on_dequeue,
    [TL_FACT_POOL_IDLE] = tl_builder_on_pool_idle,
    [TL_FACT_TIMER_SET] = tl_builder_on_timer_set,
    [TL_FACT_TIMER_FIRE] = tl_builder_on_timer_fire,
    [TL_FACT_SOCKET_READ] = tl_builder_on_socket_read,
    [TL_FACT_JIT_START] = tl_builder_on_compilation,
    [TL_FACT_JIT_STOP] = tl_builder_on_compilation,
    [TL_FACT_ALLOCATION_TICK] = tl_builder_on_allocation,
    [TL_FACT_ALLOCATION_RANDOM] = tl_builder_on_allocation,
};

static void take_event(TlBuilder *builder, const TlEvent *event, const TlRequestRule *rule)
{
    builder->event = event;
    builder->rule = rule;
    builder->fact = rule->fact;
    if (rule->fact.kind == TL_FACT_CPU_SAMPLE || rule->fact.kind == TL_FACT_WALL_SAMPLE) {
        tl_builder_on_sample(builder);
        return;
    }
    if (rule->fact.kind == TL_FACT_REQUEST_OTHER &&
        (builder->open.length == 0 || (!rule->native && event->activity == NULL)))
        return;
    if (rule->varies && !tl_binder_match(builder->binder, event, tl_builder_decode(builder), &builder->fact))
        return;

    TlGuid context;
    const TlGuid *id = event->activity;
    if (rule->native && !rule->is_http_sys) {
        context = tl_value_get_guid(tl_record_get(tl_builder_decode(builder), rule->pair->context));
        id = &context;
    }
    guint32 scope = builder->requests->source_machines[event->source];
    if (builder->copies != NULL && rule->native && id != NULL) {
        builder->unscoped_id = tl_hash_bytes(id, sizeof *id);
        scope = tl_builder_is_of_one_request(builder, event->source) ? TL_MAX_SOURCES + (guint32)event->source : scope;
    }
    builder->origin = tl_pair_origin(builder->catalog, event, id, scope);
    if (rule->native)
        builder->origin.related = 0;
    if ((rule->native && builder->origin.id == 0) || handlers[builder->fact.kind] == NULL)
        return;
    tl_builder_note_call_event(builder);
    handlers[builder->fact.kind](builder);
}

static void clear_builder(TlBuilder *builder)
{
    while (builder->open.head != NULL)
        discard(builder, builder->open.head->data);
    for (guint i = 0; i < builder->catalog->threads->len; i++) {
        tl_open_request_set(&builder->threads[i].request, NULL);
        tl_thread_forget_frames(&builder->threads[i]);
        g_clear_pointer(&builder->threads[i].frames, g_array_unref);
        g_clear_pointer(&builder->threads[i].samples, g_array_unref);
    }
    for (guint i = 0; i < builder->catalog->processes->len; i++)
        tl_open_request_set(&builder->processes[i].sole, NULL);
    tl_pairer_free(builder->pairer);
    tl_pairer_free(builder->work_items);
    tl_pairer_free(builder->arrivals);
    tl_task_names_free(builder->task_names);
    tl_id_map_clear(&builder->other_tasks);
    tl_stack_names_free(builder->stack_names);
    g_free(builder->span_binders);
    g_free(builder->threads);
    g_free(builder->processes);
    tl_id_map_clear(&builder->finished[0]);
    tl_id_map_clear(&builder->finished[1]);
    g_clear_pointer(&builder->copies, g_array_unref);
    g_array_unref(builder->losses);
    tl_splitter_free(builder->splitter);
    tl_waterfall_free(builder->waterfall);
    g_byte_array_unref(builder->bytes);
    g_string_free(builder->text, TRUE);
    tl_walk_free(builder->walk);
}

/* `context` may be NULL, and then `slice` is not used. */
static gboolean run_pass(TlTrace *trace, TlRequests *requests, const TlRequestRules *rules, TlStretch slice,
                         GArray *context, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = requests->catalog;
    g_autofree guint8 *wanted = g_new0(guint8, tl_trace_get_n_types(trace) + 1);
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++)
        wanted[type] = rules->rules[type].fact.kind != TL_FACT_REQUEST_UNRELATED &&
                       rules->rules[type].fact.kind != TL_FACT_REQUEST_LOGGED;
    TlBuilder builder = {
        .trace = trace,
        .catalog = catalog,
        .requests = requests,
        .task = task,
        .binder = tl_binder_get(trace, &tl_request_facts),
        .span_binders = tl_span_binders_new(trace),
        .rules = rules,
        .pairer = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(TlRequestLink)}),
        .work_items = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(TlWakeup)}),
        .arrivals = tl_pairer_new(&(TlPairerOptions){0}),
        .task_names = tl_task_names_new(trace, requests, task),
        .threads = g_new0(TlThreadState, catalog->threads->len),
        .processes = g_new0(TlProcessState, catalog->processes->len),
        .losses = g_array_new(FALSE, FALSE, sizeof(TlStretch)),
        .slice = slice,
        .context = context,
        .splitter = tl_splitter_new(trace, requests, task),
        .waterfall = tl_waterfall_new_empty(),
        .bytes = g_byte_array_new(),
        .text = g_string_new(NULL),
        .walk = tl_walk_new(trace, wanted, TL_BLOCK_ALL & ~TL_BLOCK_CPU, task),
    };
    builder.copies = tl_builder_new_copies(&builder);
    find_losses(&builder);
    for (const TlEvent *event; builder.error == NULL && (event = tl_walk_next(builder.walk)) != NULL;)
        take_event(&builder, event, &rules->rules[event->type]);
    builder.event = NULL;
    while (builder.open.head != NULL && builder.error == NULL && tl_task_check(task, &builder.error))
        tl_builder_finish(&builder, builder.open.head->data, TRUE);
    if (builder.error == NULL)
        tl_builder_drop_copies(&builder);
    tl_builder_read_logs(&builder);
    clear_builder(&builder);
    if (builder.error == NULL)
        return tl_task_check(task, error);
    g_propagate_error(error, builder.error);
    return FALSE;
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autofree TlRequestRules *rules = tl_request_rules_new(trace);
    TlRequests *requests = tl_requests_new(trace);
    if (rules->has_work && ((requests->schedule = tl_schedule_get(trace, task, error)) == NULL ||
                            (requests->gc = tl_gc_get(trace, task, error)) == NULL ||
                            (requests->throttling = tl_throttled_times_read(trace, task, error)) == NULL ||
                            !run_pass(trace, requests, rules, (TlStretch){0}, NULL, task, error) ||
                            !tl_requests_finish(requests, task, error)))
        g_clear_pointer(&requests, tl_requests_free);
    return requests;
}

gboolean tl_requests_find_context(TlTrace *trace, TlStretch range, GArray *positions, const TlTask *task,
                                  GError **error)
{
    g_autofree TlRequestRules *rules = tl_request_rules_new(trace);
    TlRequests *requests = tl_requests_new(trace);
    gboolean ok = !rules->has_work || run_pass(trace, requests, rules, range, positions, task, error);
    tl_requests_free(requests);
    return ok;
}

static const TlMemo memo = {build, (GDestroyNotify)tl_requests_free, "requests", tl_requests_transfer};

const TlRequests *tl_requests_get(TlTrace *trace, const TlTask *task, GError **error)
{
    return tl_trace_get_memo(trace, &memo, task, error);
}

const TlRequests *tl_requests_peek(TlTrace *trace)
{
    return tl_trace_peek_memo(trace, &memo);
}
