#include "analysis/requests/store.h"

#define MAX_DEPTH 64

const char *tl_step_kind_get_word(TlStepKind kind)
{
    static const char *const words[TL_N_STEP_KINDS] = {"layer", "queue",         "module", "stage", "activity",
                                                       "sql",   "outgoing_call", "wait",   "task",  "await",
                                                       "jit",   "exception",     "gc",     "log"};
    return words[kind];
}

TlStep tl_step_new(TlStepKind kind, const char *name, gint64 start, gint64 end, guint32 thread)
{
    static const TlCause causes[] = {
        [TL_STEP_LAYER] = TL_CAUSE_UNEXPLAINED,
        [TL_STEP_QUEUE] = TL_CAUSE_MODULE,
        [TL_STEP_MODULE] = TL_CAUSE_MODULE,
        [TL_STEP_STAGE] = TL_CAUSE_MODULE,
        [TL_STEP_ACTIVITY] = TL_CAUSE_ACTIVITY,
        [TL_STEP_SQL] = TL_CAUSE_SQL,
        [TL_STEP_OUTGOING_CALL] = TL_CAUSE_OUTGOING_CALL,
        [TL_STEP_WAIT] = TL_CAUSE_BLOCKED,
        [TL_STEP_TASK] = TL_CAUSE_UNEXPLAINED,
        [TL_STEP_AWAIT] = TL_CAUSE_AWAIT,
        [TL_STEP_JIT] = TL_CAUSE_JIT,
        [TL_STEP_EXCEPTION] = TL_CAUSE_UNEXPLAINED,
        [TL_STEP_GC] = TL_CAUSE_GC,
        [TL_STEP_LOG] = TL_CAUSE_UNEXPLAINED,
    };
    return (TlStep){start,
                    end,
                    .start_event = TL_NO_EVENT,
                    .stop_event = TL_NO_EVENT,
                    .name = name,
                    .start_thread = thread,
                    .stop_thread = thread,
                    .kind = (guint8)kind,
                    .cause = (guint8)causes[kind]};
}

TlWaterfall *tl_waterfall_new_empty(void)
{
    TlWaterfall waterfall = {
        .steps = g_array_new(FALSE, FALSE, sizeof(TlStep)),
        .intervals = g_array_new(FALSE, FALSE, sizeof(TlThreadInterval)),
        .samples = g_array_new(FALSE, FALSE, sizeof(TlStackCount)),
        .allocations = g_array_new(FALSE, FALSE, sizeof(TlStackCount)),
        .awaiters = g_array_new(FALSE, FALSE, sizeof(TlMethodName)),
        .strings = g_string_chunk_new(1024),
    };
    return g_memdup2(&waterfall, sizeof waterfall);
}

void tl_waterfall_empty(TlWaterfall *waterfall)
{
    g_string_chunk_clear(waterfall->strings);
    *waterfall = (TlWaterfall){
        .steps = g_array_set_size(waterfall->steps, 0),
        .intervals = g_array_set_size(waterfall->intervals, 0),
        .samples = g_array_set_size(waterfall->samples, 0),
        .allocations = g_array_set_size(waterfall->allocations, 0),
        .awaiters = g_array_set_size(waterfall->awaiters, 0),
        .strings = waterfall->strings,
    };
}

void tl_waterfall_free(TlWaterfall *waterfall)
{
    if (waterfall == NULL)
        return;
    g_array_unref(waterfall->steps);
    g_array_unref(waterfall->intervals);
    g_array_unref(waterfall->samples);
    g_array_unref(waterfall->allocations);
    g_array_unref(waterfall->awaiters);
    g_string_chunk_free(waterfall->strings);
    g_free(waterfall);
}

/* The stored form is all LEB128, with times and positions as differences. Times count from the part
 * that was seen, since a log may later tell that the request lasted longer. Text is 0 for none, an odd number for one
 * of the names, or else twice its length plus 2 and then its bytes. */

static void put_text(GByteArray *out, const TlRequests *requests, const char *text)
{
    guint32 name = tl_requests_find_interned(requests, text);
    gsize length = text != NULL && name == 0 ? strlen(text) : 0;
    tl_bytes_put_varuint(out, text == NULL ? 0 : name != 0 ? 2 * (guint64)name + 1 : 2 * length + 2);
    if (length > 0)
        g_byte_array_append(out, (const guint8 *)text, (guint)length);
}

static const char *take_text(TlCursor *in, const TlRequests *requests, GStringChunk *strings)
{
    guint64 code = tl_cursor_varuint(in);
    if (code == 0 || code % 2 == 1)
        return g_ptr_array_index(requests->names, code / 2);
    gsize length = code / 2 - 1;
    return g_string_chunk_insert_len(strings, (const char *)tl_cursor_take(in, length), (gssize)length);
}

static void put_position(GByteArray *out, guint64 position, guint64 base)
{
    tl_bytes_put_varuint(out, position != TL_NO_EVENT ? position - base + 1 : 0);
}

static guint64 take_position(TlCursor *in, guint64 base)
{
    guint64 code = tl_cursor_varuint(in);
    return code != 0 ? base + code - 1 : TL_NO_EVENT;
}

static void put_numbers(GByteArray *out, const guint64 *numbers, guint count)
{
    for (guint i = 0; i < count; i++)
        tl_bytes_put_varuint(out, numbers[i]);
}

#define PUT(out, ...) put_numbers(out, (guint64[]){__VA_ARGS__}, sizeof((guint64[]){__VA_ARGS__}) / sizeof(guint64))

static guint32 take_u32(TlCursor *in)
{
    return (guint32)tl_cursor_varuint(in);
}

static gint64 take_time(TlCursor *in)
{
    return (gint64)tl_cursor_varuint(in);
}

static void put_counts(GByteArray *out, const GArray *counts)
{
    tl_bytes_put_varuint(out, counts->len);
    for (guint i = 0; i < counts->len; i++)
        PUT(out, g_array_index(counts, TlStackCount, i).stack, g_array_index(counts, TlStackCount, i).count);
}

static void take_counts(TlCursor *in, GArray *counts)
{
    for (guint left = take_u32(in); left > 0; left--) {
        TlStackCount count = {.stack = take_u32(in)};
        count.count = take_u32(in);
        g_array_append_val(counts, count);
    }
}

/* These stretches may begin before the request, so they count back from its end. */
static void put_stretch(GByteArray *out, const TlRequest *request, TlStretch stretch)
{
    guint64 length = (guint64)(stretch.end - stretch.start);
    PUT(out, length, length != 0 ? (guint64)(request->seen.end - stretch.end) : 0);
}

static TlStretch take_stretch(TlCursor *in, const TlRequest *request)
{
    gint64 length = take_time(in), end = request->seen.end - take_time(in);
    return (TlStretch){end - length, end};
}

static void put_path(GByteArray *out, const TlWaterfall *waterfall, const TlRequests *requests)
{
    PUT(out, waterfall->wait, waterfall->count, (guint64)waterfall->waker.start, waterfall->waker.event,
        waterfall->lock_owner, (guint64)waterfall->queued_for_pool, (guint64)waterfall->queued_is_bound,
        (guint64)waterfall->lacks_tasks, waterfall->awaiters->len);
    for (guint i = 0; i < waterfall->awaiters->len; i++) {
        const TlMethodName *method = &g_array_index(waterfall->awaiters, TlMethodName, i);
        put_text(out, requests, method->name);
        PUT(out, method->role);
    }
    PUT(out, waterfall->n_other_waits);
    for (guint i = 0; i < waterfall->n_other_waits; i++) {
        const TlWaitTotal *other = &waterfall->other_waits[i];
        PUT(out, (guint64)other->time, other->wait, other->at.stack, other->at.thread,
            (guint64)(other->at.time - waterfall->request->seen.start));
    }
    put_stretch(out, waterfall->request, waterfall->pool_wait);
    put_stretch(out, waterfall->request, waterfall->critical_path);
}

static void take_path(TlCursor *in, TlWaterfall *waterfall, const TlRequests *requests)
{
    waterfall->wait = take_u32(in);
    waterfall->count = take_u32(in);
    waterfall->waker.start = take_time(in);
    waterfall->waker.event = tl_cursor_varuint(in);
    waterfall->lock_owner = take_u32(in);
    waterfall->queued_for_pool = take_time(in);
    waterfall->queued_is_bound = take_u32(in) != 0;
    waterfall->lacks_tasks = take_u32(in) != 0;
    for (guint left = take_u32(in); left > 0; left--) {
        TlMethodName method = {.name = take_text(in, requests, waterfall->strings)};
        method.role = take_u32(in);
        g_array_append_val(waterfall->awaiters, method);
    }
    for (guint left = take_u32(in); left > 0 && waterfall->n_other_waits < TL_MAX_OTHER_WAITS; left--) {
        TlWaitTotal *other = &waterfall->other_waits[waterfall->n_other_waits++];
        other->time = take_time(in);
        other->wait = take_u32(in);
        other->at.stack = take_u32(in);
        other->at.thread = take_u32(in);
        other->at.time = waterfall->request->seen.start + take_time(in);
    }
    waterfall->pool_wait = take_stretch(in, waterfall->request);
    waterfall->critical_path = take_stretch(in, waterfall->request);
}

gboolean tl_waterfall_store(const TlWaterfall *waterfall, TlRequests *requests, TlRequest *request, GByteArray *scratch,
                            GError **error)
{
    GByteArray *out = g_byte_array_set_size(scratch, 0);
    put_numbers(out, (const guint64 *)waterfall->split, TL_N_CAUSES);
    PUT(out, waterfall->culprit, (guint64)waterfall->culprit_time, waterfall->waiting.stack, waterfall->waiting.thread,
        waterfall->waiting.stack != 0 ? (guint64)(waterfall->waiting.time - request->seen.start) : 0,
        (guint64)waterfall->has_wall_samples, (guint64)waterfall->follows_awaits, waterfall->basis,
        waterfall->steps->len, waterfall->intervals->len);
    put_path(out, waterfall, requests);
    put_text(out, requests, waterfall->failed_in);
    for (guint i = 0; i < waterfall->steps->len; i++) {
        const TlStep *step = &g_array_index(waterfall->steps, TlStep, i);
        PUT(out, (guint64)(step->start - request->seen.start), (guint64)(step->end - step->start), (guint64)step->own,
            step->start_thread, step->stop_thread, step->stack, step->parent, (guint64)step->kind << 4 | step->flags,
            step->cause);
        put_position(out, step->start_event, request->first_event);
        put_position(out, step->stop_event, request->first_event);
        PUT(out, step->span_id);
        put_text(out, requests, step->name);
        put_text(out, requests, step->text);
    }
    for (guint i = 0; i < waterfall->intervals->len; i++) {
        const TlThreadInterval *interval = &g_array_index(waterfall->intervals, TlThreadInterval, i);
        PUT(out, (guint64)(interval->start - request->seen.start), (guint64)(interval->end - interval->start),
            interval->thread);
    }
    put_counts(out, waterfall->samples);
    put_counts(out, waterfall->allocations);
    request->detail = tl_spill_get_size(requests->details);
    request->detail_size = out->len;
    return tl_spill_append(requests->details, out->data, out->len, error);
}

static void take_step(TlCursor *in, TlWaterfall *waterfall, const TlRequests *requests)
{
    TlStep step = {.start = waterfall->request->seen.start + take_time(in)};
    step.end = step.start + take_time(in);
    step.own = take_time(in);
    step.start_thread = take_u32(in);
    step.stop_thread = take_u32(in);
    step.stack = take_u32(in);
    step.parent = take_u32(in);
    guint32 bits = take_u32(in);
    step.kind = (guint8)(bits >> 4);
    step.flags = bits & 15;
    step.cause = (guint8)take_u32(in);
    step.start_event = take_position(in, waterfall->request->first_event);
    step.stop_event = take_position(in, waterfall->request->first_event);
    step.span_id = tl_cursor_varuint(in);
    step.name = take_text(in, requests, waterfall->strings);
    step.text = take_text(in, requests, waterfall->strings);
    g_array_append_val(waterfall->steps, step);
}

/* Who refused the request, if HTTP.sys's error log has it; or else NULL. */
static const char *describe_refusal(TlWaterfall *waterfall)
{
    const TlRequest *request = waterfall->request;
    if (!(request->layers & TL_LAYER_BIT(TL_LAYER_HTTP_ERROR_LOG)))
        return NULL;
    g_autofree char *text = g_strdup_printf("%s (%s)", tl_layer_get_name(TL_LAYER_HTTP_SYS), request->failure);
    return g_string_chunk_insert(waterfall->strings, text);
}

gboolean tl_waterfall_load(TlWaterfall *waterfall, const TlRequests *requests, const TlRequest *request, GError **error)
{
    tl_waterfall_empty(waterfall);
    waterfall->request = request;
    waterfall->failed_in = describe_refusal(waterfall);
    if (request->detail_size == 0) {
        waterfall->split[TL_CAUSE_UNEXPLAINED] = request->seen.end - request->seen.start;
        return TRUE;
    }
    g_autofree guint8 *bytes = g_malloc(request->detail_size);
    if (!tl_spill_read(requests->details, request->detail, bytes, request->detail_size, error))
        return FALSE;
    TlCursor cursor = tl_cursor(bytes, request->detail_size), *in = &cursor;
    for (TlCause cause = 0; cause < TL_N_CAUSES; cause++)
        waterfall->split[cause] = take_time(in);
    waterfall->culprit = take_u32(in);
    waterfall->culprit_time = take_time(in);
    waterfall->waiting.stack = take_u32(in);
    waterfall->waiting.thread = take_u32(in);
    waterfall->waiting.time = request->seen.start + take_time(in);
    waterfall->has_wall_samples = take_u32(in) != 0;
    waterfall->follows_awaits = take_u32(in) != 0;
    waterfall->basis = take_u32(in);
    guint n_steps = take_u32(in), n_intervals = take_u32(in);
    take_path(in, waterfall, requests);
    const char *failed_in = take_text(in, requests, waterfall->strings);
    waterfall->failed_in = waterfall->failed_in != NULL ? waterfall->failed_in : failed_in;
    for (guint i = 0; i < n_steps; i++)
        take_step(in, waterfall, requests);
    for (guint i = 0; i < n_intervals; i++) {
        TlThreadInterval interval = {.start = request->seen.start + take_time(in)};
        interval.end = interval.start + take_time(in);
        interval.thread = take_u32(in);
        g_array_append_val(waterfall->intervals, interval);
    }
    take_counts(in, waterfall->samples);
    take_counts(in, waterfall->allocations);
    return TRUE;
}

/* Where a step stood before sorting. */
typedef struct {
    gint64 start;
    gint64 task_end; /* a task comes before the steps that begin with it, and the outer of two tasks first */
    guint32 number;
} Place;

static int compare_places(gconstpointer first, gconstpointer second)
{
    const Place *a = first, *b = second;
    return a->start != b->start ? tl_compare_times(&a->start, &b->start) : tl_compare_times(&b->task_end, &a->task_end);
}

static void sort_steps(TlWaterfall *waterfall)
{
    guint count = waterfall->steps->len;
    if (count == 0)
        return;
    g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(Place), count);
    for (guint32 number = 1; number <= count; number++) {
        const TlStep *step = tl_waterfall_get_step(waterfall, number);
        /* Of two tasks that end together, the outer was added later. */
        Place place = {step->start, step->kind == TL_STEP_TASK ? step->end + number : G_MININT64, number};
        g_array_append_val(order, place);
    }
    g_array_sort(order, compare_places);

    g_autofree guint32 *moved_to = g_new0(guint32, count + 1);
    g_autofree TlStep *before = g_memdup2(waterfall->steps->data, count * sizeof(TlStep));
    for (guint i = 0; i < count; i++)
        moved_to[g_array_index(order, Place, i).number] = i + 1;
    for (guint i = 0; i < count; i++) {
        before[i].parent = moved_to[before[i].parent];
        g_array_index(waterfall->steps, TlStep, moved_to[i + 1] - 1) = before[i];
    }
    waterfall->culprit = moved_to[waterfall->culprit];
    waterfall->wait = moved_to[waterfall->wait];
    for (guint i = 0; i < waterfall->n_other_waits; i++)
        waterfall->other_waits[i].wait = moved_to[waterfall->other_waits[i].wait];
}

static void add_pauses(TlWaterfall *waterfall, const TlRequests *requests)
{
    const TlRequest *request = waterfall->request;
    guint count, n_collections;
    const TlGcCollection *collections = tl_gc_get_collections(requests->gc, &n_collections);
    const TlGcPause *pauses = tl_gc_get_pauses(requests->gc, request->process, request->start, request->end, &count);
    for (guint i = 0; i < count; i++) {
        const TlGcCollection *one =
            pauses[i].collection != TL_NO_COLLECTION ? &collections[pauses[i].collection] : NULL;
        g_autofree char *text = one != NULL && one->generation >= 0 && one->reason != NULL
                                    ? g_strdup_printf(_("generation %d, %s"), one->generation, one->reason)
                                    : NULL;
        TlStep step = {
            .start = MAX(pauses[i].start, request->start),
            .end = MIN(pauses[i].end, request->end),
            .start_event = one != NULL ? one->start_event : TL_NO_EVENT,
            .stop_event = TL_NO_EVENT,
            .name = _("GC pause"),
            .text = text != NULL ? g_string_chunk_insert_const(waterfall->strings, text) : NULL,
            .start_thread = pauses[i].thread,
            .stop_thread = pauses[i].thread,
            .kind = TL_STEP_GC,
            .cause = TL_CAUSE_GC,
        };
        g_array_append_val(waterfall->steps, step);
    }
}

/* An activity's id names its parent. Any other step lies in the latest one that holds it, but calls that overlap are
 * side by side. */
static void nest_steps(TlWaterfall *waterfall)
{
    guint32 enclosing[MAX_DEPTH];
    guint n_enclosing = 0;
    for (guint32 number = 1; number <= waterfall->steps->len; number++) {
        TlStep *step = &g_array_index(waterfall->steps, TlStep, number - 1);
        if (step->kind == TL_STEP_EXCEPTION)
            waterfall->exception = number;
        if (step->kind == TL_STEP_GC)
            continue;
        guint kept = 0, innermost = 0;
        for (guint i = 0; i < n_enclosing; i++) {
            const TlStep *other = tl_waterfall_get_step(waterfall, enclosing[i]);
            if (other->end >= step->end && other->end > step->start &&
                (other->kind != TL_STEP_ACTIVITY || step->kind != TL_STEP_ACTIVITY))
                innermost = enclosing[i];
            if (other->end > step->start)
                enclosing[kept++] = enclosing[i];
        }
        n_enclosing = kept;
        if (step->parent == 0 || step->parent >= number)
            step->parent = innermost;
        if (step->parent != 0)
            step->depth = (guint16)MIN(tl_waterfall_get_step(waterfall, step->parent)->depth + 1, MAX_DEPTH);
        if (step->kind <= TL_STEP_ACTIVITY && n_enclosing < MAX_DEPTH)
            enclosing[n_enclosing++] = number;
    }
}

gboolean tl_waterfall_load_whole(TlWaterfall *waterfall, const TlRequests *requests, guint32 number, GError **error)
{
    if (!tl_waterfall_load(waterfall, requests, tl_requests_get_one(requests, number), error))
        return FALSE;
    if (waterfall->request->detail_size > 0)
        add_pauses(waterfall, requests);
    sort_steps(waterfall);
    nest_steps(waterfall);
    return TRUE;
}

TlWaterfall *tl_waterfall_new(const TlRequests *requests, guint32 number, GError **error)
{
    g_autoptr(TlWaterfall) waterfall = tl_waterfall_new_empty();
    return tl_waterfall_load_whole(waterfall, requests, number, error) ? g_steal_pointer(&waterfall) : NULL;
}

GArray *tl_waterfall_dup_spans(const TlWaterfall *waterfall, const TlRequests *requests)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(TlSpan));
    for (guint i = 0; i < waterfall->intervals->len; i++) {
        const TlThreadInterval *interval = &g_array_index(waterfall->intervals, TlThreadInterval, i);
        TlSpan gap = {.start = interval->start, .state = TL_SPAN_UNKNOWN, .thread = interval->thread, .cpu = TL_NO_CPU};
        TlSpanIter iter =
            tl_span_list_seek(tl_schedule_get_thread_track(requests->schedule, interval->thread), interval->start);
        for (TlSpan span; tl_span_iter_next(&iter, &span) && span.start < interval->end;) {
            gap.end = span.start = MAX(span.start, interval->start);
            if (gap.end > gap.start)
                g_array_append_val(spans, gap);
            gap.start = span.end = MIN(span.end, interval->end);
            g_array_append_val(spans, span);
        }
        gap.end = interval->end;
        if (gap.end > gap.start)
            g_array_append_val(spans, gap);
    }
    return spans;
}
