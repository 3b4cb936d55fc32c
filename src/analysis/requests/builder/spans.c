/* Spans and log messages as steps. A span is known only when it ends, so its step is added then, with an earlier start.
 * A span that stands for a call is joined to the step that the library's own events made, if there is one. */
#include "analysis/requests/builder/builder.h"

#include "analysis/logs/logs.h"
#include "analysis/spans/pair-list.h"
#include "analysis/spans/spans.h"
#include "base/text.h"

#define MAX_LOOK_BACK 256        /* steps */
#define CLOCK_SLACK TL_NS_PER_MS /* a span's duration is measured a little before its event is written */

enum {
    CALL,
    NOT_A_STEP
};
enum {
    CALL_KIND,
    TEXT_TAG
};
static const char *const call_kinds[] = {"sql", "outgoing_call", NULL};
static const char *const use_kinds[] = {[CALL] = "span.call", [NOT_A_STEP] = "span.not_a_step"};
static const TlFactMember use_members[] = {[CALL_KIND] = {"kind", call_kinds}, [TEXT_TAG] = {"text_tag"}};
static const TlFactSet use_facts = TL_FACT_SET(use_kinds, use_members);

struct TlSpanBinders {
    const TlBinder *spans;
    const TlBinder *uses;
    const TlBinder *logs;
    guint8 log_types[];
};

TlSpanBinders *tl_span_binders_new(TlTrace *trace)
{
    g_autofree guint8 *log_types = tl_logs_dup_types(trace);
    TlSpanBinders *binders = g_malloc(sizeof *binders + tl_trace_get_n_types(trace));
    binders->spans = tl_binder_get(trace, &tl_span_facts);
    binders->uses = tl_binder_get(trace, &use_facts);
    binders->logs = tl_binder_get(trace, &tl_log_facts);
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++)
        binders->log_types[type] = log_types[type];
    return binders;
}

typedef struct {
    TlStepKind kind;
    gint64 start;
    guint64 id;
    guint64 parent_id;
    guint64 source; /* a hash */
    gboolean has_failed;
    char *name;
    char *text;
} Span;

static void clear_span(Span *span)
{
    g_free(span->name);
    g_free(span->text);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Span, clear_span)

static guint64 read_id(const TlFact *fact, TlSpanMember member)
{
    g_autofree char *text = tl_fact_dup_text(fact, member);
    return tl_parse_span_id(text);
}

/* Takes `text`. NULL if it is NULL or empty. */
static char *limit_text(char *text)
{
    g_autofree char *owned = text;
    if (text == NULL || text[0] == '\0')
        return NULL;
    return strlen(text) > TL_MAX_TEXT ? tl_text_dup_line(text, TL_MAX_TEXT) : g_steal_pointer(&owned);
}

/* FALSE if the current event makes no step. */
static gboolean read_span(TlBuilder *builder, Span *span)
{
    const TlRecord *record = tl_builder_decode(builder);
    TlFact fact, use;
    gboolean has_use = tl_binder_match(builder->span_binders->uses, builder->event, record, &use);
    if ((has_use && use.kind == NOT_A_STEP) ||
        !tl_binder_match(builder->span_binders->spans, builder->event, record, &fact))
        return FALSE;
    gint64 duration = tl_span_fact_get_duration(&fact);
    if (duration == TL_NO_TIME)
        return FALSE;
    g_autofree char *status = tl_fact_dup_text(&fact, TL_SPAN_MEMBER_STATUS);
    g_autofree char *tags = tl_fact_dup_text(&fact, TL_SPAN_MEMBER_TAGS);
    span->kind = has_use ? TL_STEP_SQL + tl_fact_get_uint(&use, CALL_KIND, 0) : TL_STEP_ACTIVITY;
    span->start = builder->event->time - duration;
    span->id = read_id(&fact, TL_SPAN_MEMBER_SPAN_ID);
    span->parent_id = read_id(&fact, TL_SPAN_MEMBER_PARENT_ID);
    span->source = tl_pair_key_add_value(1, tl_fact_get(&fact, TL_SPAN_MEMBER_SOURCE));
    span->has_failed = g_strcmp0(status, "Error") == 0;
    span->name = !has_use ? limit_text(tl_fact_dup_text(&fact, tl_span_fact_get_name_member(&fact)))
                          : g_strdup(span->kind == TL_STEP_SQL ? "SQL" : "HTTP");
    span->text =
        limit_text(has_use ? tl_pair_list_dup_value(tags, tl_fact_get_label(&use, TEXT_TAG)) : g_steal_pointer(&tags));
    return span->name != NULL;
}

/* Whether the step and the span can be one call: one lies within the other, and the span's library has not yet written
 * a span for that step. */
static gboolean can_be_same_call(const TlBuilder *builder, const TlOpenStep *call, const Span *span)
{
    if (call->step.kind != span->kind || call->span_source == span->source)
        return FALSE;
    if (call->step.flags & TL_STEP_NO_END)
        return !call->stop_lost;
    /* The step of a span of another library is the same call only if that span is this one's child. */
    if (call->step.start_event == TL_NO_EVENT)
        return call->parent_span == span->id;
    return call->step.start >= span->start - CLOCK_SLACK || call->step.end >= builder->event->time - CLOCK_SLACK;
}

/* The number of the step of the same call, or 0. `own` is the step whose activity id the span's event has, or 0. */
static guint32 find_same_call(const TlBuilder *builder, const TlPendingRequest *open, const Span *span, guint32 own)
{
    if (own != 0 && can_be_same_call(builder, tl_open_request_get_step(open, own), span))
        return own;
    guint32 count = open->steps != NULL ? open->steps->len : 0, nearest = 0;
    gint64 least = G_MAXINT64;
    for (guint32 number = count; number > 0 && count - number < MAX_LOOK_BACK; number--) {
        const TlOpenStep *call = tl_open_request_get_step(open, number);
        gint64 distance = span->id != 0 && call->parent_span == span->id ? 0 : ABS(call->step.start - span->start);
        if (distance < least && can_be_same_call(builder, call, span)) {
            nearest = number;
            least = distance;
        }
    }
    return nearest;
}

/* The spans within a span have ended before it. */
static void adopt_children(TlPendingRequest *open, guint32 parent, guint64 id)
{
    for (guint32 number = parent - 1; number > 0 && parent - number <= MAX_LOOK_BACK && id != 0; number--) {
        TlOpenStep *child = tl_open_request_get_step(open, number);
        if (child->parent_span == id)
            child->step.parent = parent;
    }
}

static void add_span(TlBuilder *builder, TlPendingRequest *open, const Span *span, guint32 own)
{
    guint32 number = span->kind != TL_STEP_ACTIVITY ? find_same_call(builder, open, span, own) : 0;
    gboolean is_new = number == 0;
    if (is_new && (number = tl_builder_add_step(builder, open, span->kind, span->name, span->text)) == 0)
        return;
    TlOpenStep *added = tl_open_request_get_step(open, number);
    /* A gRPC call goes on after the HTTP call beneath it has returned the headers. */
    if (is_new || !(added->step.flags & TL_STEP_NO_END))
        tl_builder_end_step(builder, open, number);
    if (is_new) {
        added->step.start = span->start;
        added->step.start_event = TL_NO_EVENT;
        adopt_children(open, number, span->id);
    }
    if (added->step.text == NULL)
        added->step.text = g_strdup(span->text);
    /* The innermost span ends first, and its id is the one that the next service is sent. */
    if (added->step.span_id == 0)
        added->step.span_id = span->id;
    added->step.flags |= span->has_failed ? TL_STEP_FAILED : 0;
    added->parent_span = span->parent_id;
    added->span_source = span->source;
}

void tl_builder_on_span(TlBuilder *builder)
{
    g_auto(Span) span = {0};
    if (!read_span(builder, &span))
        return;
    guint32 own;
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, &own);
    tl_builder_note_event(builder, open);
    if (open != NULL) {
        add_span(builder, open, &span, own);
    } else if (span.kind == TL_STEP_SQL && !builder->processes[builder->origin.process].has_sql_events) {
        open = tl_builder_open(builder);
        open->is_loose = TRUE;
        open->request.start = span.start;
        add_span(builder, open, &span, 0);
        tl_builder_finish(builder, open, FALSE);
    }
}

void tl_builder_on_log(TlBuilder *builder)
{
    guint32 parent;
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, &parent);
    tl_builder_note_event(builder, open);
    TlFact fact;
    if (open == NULL || !builder->span_binders->log_types[builder->event->type] ||
        !tl_binder_match(builder->span_binders->logs, builder->event, tl_builder_decode(builder), &fact))
        return;
    const char *level = tl_fact_get_label(&fact, TL_LOG_MEMBER_LEVEL);
    g_autofree char *message = limit_text(tl_fact_dup_text(&fact, TL_LOG_MEMBER_MESSAGE));
    guint32 number = tl_builder_add_step(builder, open, TL_STEP_LOG, level != NULL ? level : "Log", message);
    tl_builder_end_step(builder, open, number);
}
