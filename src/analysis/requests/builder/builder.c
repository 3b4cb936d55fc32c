#include "analysis/requests/builder/builder.h"

#include "analysis/activities/slice-context.h"
#include "facts/coverage.h"
#include "model/activity-path.h"
#include "model/value-text.h"

#define RECENT_REQUESTS 65536
#define MAX_CONTEXT_EVENTS 65536

const TlRecord *tl_builder_decode(TlBuilder *builder)
{
    if (builder->record == NULL)
        builder->record = tl_walk_decode(builder->walk);
    return builder->record;
}

const TlValue *tl_builder_get_value(TlBuilder *builder, guint field)
{
    const TlField *wanted = builder->rule->fields[field];
    return wanted != NULL ? tl_record_get(tl_builder_decode(builder), wanted) : NULL;
}

const char *tl_builder_get_text(TlBuilder *builder, const TlValue *value)
{
    GString *text = g_string_truncate(builder->text, 0);
    if (value != NULL)
        tl_value_append_text(text, value);
    if (text->len > TL_MAX_TEXT) {
        g_string_truncate(text, (gsize)(g_utf8_find_prev_char(text->str, text->str + TL_MAX_TEXT) - text->str));
        g_string_append(text, "…");
    }
    return text->len > 0 ? text->str : NULL;
}

guint64 tl_builder_get_key(const TlBuilder *builder, guint64 sort, const TlValue *value)
{
    if (value == NULL || value->kind >= TL_VALUE_ARRAY)
        return 0;
    guint64 hash = value->kind <= TL_VALUE_REAL ? value->number : tl_hash_bytes(value->data, value->size);
    return tl_hash_mix(tl_hash_mix(tl_hash_mix(0, sort), builder->process), hash) | 1;
}

/* A path means something only within its process, and any other id on its machine. */
static guint64 get_id_key(const TlBuilder *builder, const TlGuid *id)
{
    if (id == NULL || tl_guid_is_none(id))
        return 0;
    gboolean is_path = tl_activity_id_is_path(id, tl_catalog_get_process(builder->catalog, builder->process)->pid);
    guint64 scope =
        is_path ? (guint64)builder->process << 32 : builder->requests->source_machines[builder->event->source];
    return tl_hash_mix(tl_hash_bytes(id, sizeof *id), scope) | 1;
}

void tl_builder_note_context(TlBuilder *builder, TlOpenRequest *open)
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
    /* Of a request that goes on and on, such as a web socket, the start and the latest events are kept. */
    if (open->events->len == MAX_CONTEXT_EVENTS)
        g_array_remove_range(open->events, MAX_CONTEXT_EVENTS / 4, MAX_CONTEXT_EVENTS / 2);
    if (builder->event->time < builder->slice.start || builder->event->time > builder->slice.end)
        g_array_append_val(open->events, position);
}

TlOpenRequest *tl_builder_open(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    TlOpenRequest *open = g_rc_box_new0(TlOpenRequest);
    open->request = (TlRequest){
        .start = event->time,
        .first_event = tl_walk_get_position(builder->walk),
        .bytes_sent = -1,
        .bytes_received = -1,
        .process = builder->process,
        .thread = event->thread,
        .machine = builder->requests->source_machines[event->source],
    };
    open->source = event->source;
    open->last_heard = event->time;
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

/* Until when a request that was open at `time` would have been seen to end. */
static gint64 find_horizon(const TlBuilder *builder, const TlOpenRequest *open, gint64 time)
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

static void set_end(TlBuilder *builder, TlOpenRequest *open, gboolean may_go_on)
{
    TlRequest *request = &open->request;
    /* The end of an inner layer will do where the outer one's is missing, but not that of a script within IIS. */
    guint scripts = open->begun & (TL_LAYER_BIT(TL_LAYER_IIS) | TL_LAYER_BIT(TL_LAYER_HTTP_SYS))
                        ? ~(TL_LAYER_BIT(TL_LAYER_IIS) | TL_LAYER_BIT(TL_LAYER_HTTP_SYS))
                        : 0;
    if ((open->ended & ~scripts) != 0) {
        request->end = open->ended_at;
        /* The moments between the ends of ASP.NET Core's layers say nothing of why a request took its time. */
        if (open->begun == 0 && open->context == 0)
            request->start = request->end;
        return;
    }
    request->flags |= TL_REQUEST_NO_END;
    request->end = open->last_heard;
    gint64 horizon = may_go_on && !builder->lacks_ends ? find_horizon(builder, open, request->end) : request->end;
    if (horizon <= request->end || (request->flags & TL_REQUEST_SHARED_ID) ||
        tl_builder_has_loss(builder, request->end, horizon))
        return;
    request->end = horizon;
    /* Its thread would have said so if it had turned to anything else. */
    const TlProcessState *process = &builder->processes[request->process];
    if (builder->threads[open->last_thread].owner == open && (process->tells_idling || open->context != 0))
        tl_builder_release(builder, open->last_thread, horizon, TRUE);
}

static int compare_intervals(gconstpointer first, gconstpointer second)
{
    const TlThreadInterval *a = first, *b = second;
    return a->thread != b->thread ? (a->thread > b->thread ? 1 : -1) : tl_compare_times(&a->start, &b->start);
}

static void count_samples(TlWaterfall *waterfall, GArray *samples)
{
    g_array_sort(samples, tl_compare_times);
    const guint64 *sorted = (const guint64 *)samples->data;
    waterfall->has_wall_samples = sorted[0] >> 32 != 0;
    for (guint i = 0, next; i < samples->len && sorted[i] >> 32 == sorted[0] >> 32; i = next) {
        for (next = i; next < samples->len && sorted[next] == sorted[i];)
            next++;
        g_array_append_vals(waterfall->samples, &(TlStackCount){(guint32)sorted[i], next - i}, 1);
    }
}

/* The waterfall borrows the steps' text. */
static void fill_waterfall(TlWaterfall *waterfall, const TlOpenRequest *open)
{
    const TlRequest *request = &open->request;
    tl_waterfall_empty(waterfall);
    waterfall->request = request;
    waterfall->failed_in = open->failed_in;
    waterfall->waiting = open->longest_await;
    if (request->flags & TL_REQUEST_NO_END && open->awaiting.stack != 0 &&
        request->end - open->awaiting.time > open->longest_await_time)
        waterfall->waiting = open->awaiting;
    for (guint32 number = 1; open->steps != NULL && number <= open->steps->len; number++) {
        const TlOpenStep *pending = tl_open_request_get_step(open, number);
        TlStep step = pending->step;
        if (step.flags & TL_STEP_NO_END && request->flags & TL_REQUEST_NO_END && !pending->outlived)
            step.end = request->end;
        step.start = CLAMP(step.start, request->start, request->end);
        step.end = CLAMP(step.end, step.start, request->end);
        g_array_append_val(waterfall->steps, step);
    }
    for (guint i = 0; open->intervals != NULL && i < open->intervals->len; i++) {
        TlThreadInterval interval = g_array_index(open->intervals, TlThreadInterval, i);
        interval.start = MAX(interval.start, request->seen.start);
        interval.end = MIN(interval.end, request->seen.end);
        if (interval.start < interval.end)
            g_array_append_val(waterfall->intervals, interval);
    }
    g_array_sort(waterfall->intervals, compare_intervals);
    if (open->samples != NULL)
        count_samples(waterfall, open->samples);
}

static void store(TlBuilder *builder, TlOpenRequest *open)
{
    TlRequests *requests = builder->requests;
    TlRequest *request = &open->request;
    request->layers = (guint8)(open->begun | open->ended);
    if (!tl_requests_admit(requests, request, open->source))
        return;
    fill_waterfall(builder->waterfall, open);
    if (open->is_loose) {
        request->first_event = 0;
    } else {
        request->flags |= tl_builder_has_loss(builder, request->start, request->end) ? TL_REQUEST_LOSSY : 0;
        tl_requests_set_url(requests, request, open->url);
        TlProcessState *process = &builder->processes[request->process];
        if (!process->has_coverage)
            process->coverage = tl_coverage_of_process_events(builder->trace, request->process, TL_EVENTS_DOTNET);
        process->has_coverage = TRUE;
        tl_splitter_run(builder->splitter, builder->waterfall, request, process);
    }
    if (!tl_waterfall_store(builder->waterfall, requests, request, builder->bytes, &builder->error))
        return;
    if (open->is_loose)
        g_array_append_vals(requests->loose_calls,
                            &(TlLooseCall){request->start, request->detail, request->detail_size}, 1);
    else
        g_array_append_vals(requests->list, request, 1);
}

static void discard(TlBuilder *builder, TlOpenRequest *open)
{
    TlProcessState *process = &builder->processes[open->request.process];
    if (!open->has_id && !open->is_loose && process->n_idless > 0)
        process->n_idless--;
    for (TlHolder *holder; (holder = open->holders) != NULL; g_free(holder)) {
        tl_builder_unlink(builder, holder);
        open->holders = holder->sibling;
    }
    for (guint32 number = 1; open->steps != NULL && number <= open->steps->len; number++)
        if (tl_open_request_get_step(open, number)->step.kind != TL_STEP_MODULE)
            g_free((char *)tl_open_request_get_step(open, number)->step.text);
    g_clear_pointer(&open->steps, g_array_unref);
    g_clear_pointer(&open->intervals, g_array_unref);
    g_clear_pointer(&open->samples, g_array_unref);
    g_clear_pointer(&open->events, g_array_unref);
    g_clear_pointer(&open->url, g_free);
    open->is_finished = TRUE;
    g_queue_unlink(&builder->open, &open->link);
    g_rc_box_release(open);
}

void tl_builder_finish(TlBuilder *builder, TlOpenRequest *open, gboolean may_go_on)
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
    if (open->context != 0) {
        if (builder->finished[0].count >= RECENT_REQUESTS) {
            tl_id_map_clear(&builder->finished[1]);
            builder->finished[1] = builder->finished[0];
            builder->finished[0] = (TlIdMap){0};
        }
        tl_id_map_set(&builder->finished[0], open->context, open->begun | open->ended | TL_LAYER_BIT(TL_N_LAYERS));
    }
    discard(builder, open);
}

static void take_event(TlBuilder *builder, const TlEvent *event, const TlRequestRule *rule)
{
    builder->event = event;
    builder->rule = rule;
    builder->record = NULL;
    if (rule->act == TL_ACT_CPU_SAMPLE || rule->act == TL_ACT_WALL_SAMPLE) {
        tl_builder_on_sample(builder);
        return;
    }
    if (rule->act == TL_ACT_PLAIN && (builder->open.length == 0 || (!rule->native && event->activity == NULL)))
        return;
    builder->process = tl_catalog_get_thread(builder->catalog, event->thread)->process;
    if (rule->native && !rule->is_http_sys) {
        TlGuid context = tl_value_get_guid(tl_record_get(tl_builder_decode(builder), rule->pair->context));
        builder->id = get_id_key(builder, &context);
    } else {
        builder->id = get_id_key(builder, event->activity);
    }
    builder->related = rule->native ? 0 : get_id_key(builder, event->related);
    if (rule->native && builder->id == 0)
        return;

    if (rule->act == TL_ACT_PLAIN)
        tl_builder_touch(builder, tl_builder_find_request(builder, FALSE, NULL));
    else if (rule->act == TL_ACT_RULE_FIRED)
        tl_builder_on_rule_fired(builder);
    else if (rule->act <= TL_ACT_LOGGED)
        tl_builder_on_layer(builder);
    else if (rule->act == TL_ACT_DIAGNOSTIC)
        tl_builder_on_diagnostic(builder);
    else if (rule->act <= TL_ACT_STEP_STOP)
        tl_builder_on_step(builder);
    else if (rule->act <= TL_ACT_CALL_FAILED)
        tl_builder_on_call(builder);
    else
        tl_builder_on_task(builder);
}

static void clear_builder(TlBuilder *builder)
{
    while (builder->open.head != NULL)
        discard(builder, builder->open.head->data);
    for (guint i = 0; i < builder->catalog->threads->len; i++) {
        tl_open_request_set(&builder->threads[i].owner, NULL);
        g_clear_pointer(&builder->threads[i].samples, g_array_unref);
    }
    for (guint i = 0; i < builder->catalog->processes->len; i++)
        tl_open_request_set(&builder->processes[i].sole, NULL);
    g_hash_table_unref(builder->holders);
    g_free(builder->threads);
    g_free(builder->processes);
    tl_id_map_clear(&builder->finished[0]);
    tl_id_map_clear(&builder->finished[1]);
    g_array_unref(builder->logged);
    g_array_unref(builder->losses);
    tl_splitter_free(builder->splitter);
    tl_waterfall_free(builder->waterfall);
    g_byte_array_unref(builder->bytes);
    g_string_free(builder->text, TRUE);
    tl_walk_free(builder->walk);
}

/* Where the server's own events show every request of a slice, a record of the IIS log that matches none of them is
 * that of an earlier request, written late. */
static gboolean log_only_repeats(const TlBuilder *builder)
{
    return builder->layers & TL_NATIVE_LAYERS && tl_requests_get_n_machines(builder->requests) == 1 &&
           tl_catalog_get_source(builder->catalog, 0)->selected_by & TL_SELECTED_BY_TIME;
}

/* `context` may be NULL, and then `slice` is not used. */
static gboolean run_pass(TlTrace *trace, TlRequests *requests, const TlRequestRule *rules, guint layers,
                         TlStretch slice, GArray *context, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = requests->catalog;
    g_autofree guint8 *wanted = g_new0(guint8, tl_trace_get_n_types(trace) + 1);
    gboolean lacks_ends = FALSE;
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++) {
        wanted[type] = rules[type].act != TL_ACT_IGNORE;
        lacks_ends |= (rules[type].act == TL_ACT_END || rules[type].act == TL_ACT_KESTREL_END) &&
                      tl_coverage_lacks_type(tl_trace_get_type(trace, type));
    }
    TlBuilder builder = {
        .trace = trace,
        .catalog = catalog,
        .requests = requests,
        .layers = layers,
        .holders = g_hash_table_new(g_int64_hash, g_int64_equal),
        .threads = g_new0(TlThreadState, catalog->threads->len),
        .processes = g_new0(TlProcessState, catalog->processes->len),
        .logged = g_array_new(FALSE, FALSE, sizeof(TlRequest)),
        .losses = g_array_new(FALSE, FALSE, sizeof(TlStretch)),
        .lacks_ends = lacks_ends,
        .slice = slice,
        .context = context,
        .splitter = tl_splitter_new(trace, requests, task),
        .waterfall = tl_waterfall_new_empty(),
        .bytes = g_byte_array_new(),
        .text = g_string_new(NULL),
        .walk = tl_walk_new(trace, wanted, TL_BLOCK_ALL & ~TL_BLOCK_CPU, task),
    };
    find_losses(&builder);
    for (const TlEvent *event; builder.error == NULL && (event = tl_walk_next(builder.walk)) != NULL;)
        take_event(&builder, event, &rules[event->type]);
    builder.event = NULL;
    while (builder.open.head != NULL && builder.error == NULL && tl_task_check(task, &builder.error))
        tl_builder_finish(&builder, builder.open.head->data, TRUE);
    if (builder.error == NULL)
        tl_requests_add_logged(requests, builder.logged, !log_only_repeats(&builder), task, &builder.error);
    clear_builder(&builder);
    if (builder.error == NULL)
        return tl_task_check(task, error);
    g_propagate_error(error, builder.error);
    return FALSE;
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    guint layers;
    gboolean has_work;
    g_autofree TlRequestRule *rules = tl_request_rules_new(trace, &layers, &has_work);
    TlRequests *requests = tl_requests_new(trace);
    if (has_work && ((requests->schedule = tl_schedule_get(trace, task, error)) == NULL ||
                     (requests->gc = tl_gc_get(trace, task, error)) == NULL ||
                     !run_pass(trace, requests, rules, layers, (TlStretch){0}, NULL, task, error) ||
                     !tl_requests_finish(requests, task, error)))
        g_clear_pointer(&requests, tl_requests_free);
    return requests;
}

gboolean tl_requests_find_context(TlTrace *trace, TlStretch range, GArray *positions, const TlTask *task,
                                  GError **error)
{
    guint layers;
    gboolean has_work;
    g_autofree TlRequestRule *rules = tl_request_rules_new(trace, &layers, &has_work);
    TlRequests *requests = tl_requests_new(trace);
    gboolean ok = !has_work || run_pass(trace, requests, rules, layers, range, positions, task, error);
    tl_requests_free(requests);
    return ok;
}

static const TlMemo memo = {build, (GDestroyNotify)tl_requests_free};

const TlRequests *tl_requests_get(TlTrace *trace, const TlTask *task, GError **error)
{
    return tl_trace_get_memo(trace, &memo, task, error);
}

const TlRequests *tl_requests_peek(TlTrace *trace)
{
    return tl_trace_peek_memo(trace, &memo);
}
