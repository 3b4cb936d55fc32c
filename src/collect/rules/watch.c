#include "collect/rules/watch.h"

#include "analysis/registry.h"
#include "analysis/requests/rules.h"
#include "collect/rules/watch-query.h"
#include "model/value-text.h"
#include "query/filter/regex.h"
#include "store/event-buffer.h"

#define MAX_DETAIL_CHARS 300
#define MAX_OPEN 100000 /* of one rule */

enum {
    REQUEST_START,
    REQUEST_STOP,
    GC_SUSPEND,
    GC_RESTART,
    SWITCH_OUT,
    SWITCH_IN,
    EXCEPTION
};
enum {
    LAYER,
    METHOD,
    URL,
    REQUEST_ID,
    FOR_GC,
    STATE,
    TYPE,
    MESSAGE
};
enum {
    BLOCKED,
    PREEMPTED,
    EXITED
};

static const char *const fact_kinds[] = {
    [REQUEST_START] = "request.start", [REQUEST_STOP] = "request.stop", [GC_SUSPEND] = "gc.suspend",
    [GC_RESTART] = "gc.restart",       [SWITCH_OUT] = "switch.out",     [SWITCH_IN] = "switch.in",
    [EXCEPTION] = "exception",
};
static const char *const switch_states[] = {
    [BLOCKED] = "blocked", [PREEMPTED] = "preempted", [EXITED] = "exited", NULL};
static const TlFactMember fact_members[] = {
    [LAYER] = {"layer", tl_layer_words},
    [METHOD] = {"method"},
    [URL] = {"url"},
    [REQUEST_ID] = {"request_id"},
    [FOR_GC] = {"for_gc"},
    [STATE] = {"state", switch_states},
    [TYPE] = {"type"},
    [MESSAGE] = {"message"},
};
static const TlFactSet facts = TL_FACT_SET(fact_kinds, fact_members);

/* A copy of a Start event. The data of each open pair is a pointer to one. */
typedef struct {
    TlEvent event;
    gint64 pid;
    const char *provider; /* interned; NULL for a thread's wait */
    char *description;    /* or NULL */
    TlGuid guids[2];
    guint8 payload[];
} SavedEvent;

/* What a type's events mean to a rule. */
typedef enum {
    ROLE_NONE = TL_PAIR_NONE,
    ROLE_START = TL_PAIR_START,
    ROLE_STOP = TL_PAIR_STOP,
    ROLE_KESTREL_START, /* follows a request's Start, and has the request's unique id */
    ROLE_KESTREL_STOP,  /* has that id too, and precedes the request's Stop on its thread */
    ROLE_EXCEPTION,
} Role;

typedef struct {
    const TlRule *rule;
    TlPairer *pairer;
    GHashTable *stop_tags; /* thread -> the tag (guint64 *) of the request that is about to stop on it */
    TlRegex *regex;        /* or NULL, like the next */
    TlQueryNode *syntax;
    guint keyed_types; /* how many of an activity's Start types have a key field */
    gboolean has_seen;
} RuleState;

struct TlWatch {
    TlCatalog *catalog; /* lent */
    TlEventBuffer *buffer;
    RuleState *states;
    guint n_states;
    GByteArray *wanted;          /* a flag for each type that has been looked at */
    TlTrigger trigger;           /* its rule is NULL until one fires */
    TlDeliveryFunc get_delivery; /* or NULL */
    gpointer delivery_data;
    guint64 n_followed; /* events */
    gint64 last_loss;   /* of the providers that `get_delivery` does not know */
    SavedEvent *cause;  /* holds the trigger's event */
};

static SavedEvent *get_saved(const TlPair *pair)
{
    return *(SavedEvent *const *)tl_pair_get_data(pair);
}

static void free_saved(TlPair *pair, gpointer unused)
{
    g_free(get_saved(pair)->description);
    g_free(get_saved(pair));
}

TlWatch *tl_watch_new(const GPtrArray *rules, TlCatalog *catalog)
{
    TlWatch *watch = g_new0(TlWatch, 1);
    *watch =
        (TlWatch){catalog, tl_event_buffer_new(catalog), g_new0(RuleState, rules->len), rules->len, g_byte_array_new()};
    watch->last_loss = G_MININT64;
    /* If a Stop may belong to several Starts, ending the oldest cannot cause a false alarm. */
    TlPairerOptions options = {
        .data_size = sizeof(SavedEvent *), .max_open = MAX_OPEN, .prefer_oldest = TRUE, .on_end = free_saved};
    for (guint i = 0; i < rules->len; i++) {
        const TlRule *rule = rules->pdata[i];
        RuleState *state = &watch->states[i];
        *state = (RuleState){
            .rule = rule,
            .pairer = tl_pairer_new(&options),
            .stop_tags = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        };
        if (rule->kind == TL_RULE_EVENT)
            state->syntax = tl_query_parse(&(TlInput){TL_INPUT_WHERE, rule->subject}, NULL);
        else if (rule->kind != TL_RULE_ACTIVITY && rule->subject != NULL)
            state->regex = tl_regex_new(rule->subject, TL_INPUT_PATTERN, NULL, NULL);
    }
    return watch;
}

void tl_watch_free(TlWatch *watch)
{
    for (RuleState *state = watch->states; state < watch->states + watch->n_states; state++) {
        tl_pairer_finish(state->pairer);
        tl_pairer_free(state->pairer);
        g_hash_table_unref(state->stop_tags);
        g_clear_pointer(&state->regex, tl_regex_free);
        g_clear_pointer(&state->syntax, tl_query_node_free);
    }
    tl_event_buffer_free(watch->buffer);
    g_byte_array_unref(watch->wanted);
    g_free(watch->states);
    g_free(watch->cause);
    g_free(watch->trigger.reason);
    g_free(watch);
}

void tl_watch_set_delivery_func(TlWatch *watch, TlDeliveryFunc func, gpointer data)
{
    watch->get_delivery = func;
    watch->delivery_data = data;
}

static SavedEvent *save_event(const TlEvent *event)
{
    SavedEvent *saved = g_malloc0(sizeof(SavedEvent) + event->size);
    saved->event = *event;
    saved->event.activity = event->activity != NULL ? memcpy(&saved->guids[0], event->activity, sizeof(TlGuid)) : NULL;
    saved->event.related = event->related != NULL ? memcpy(&saved->guids[1], event->related, sizeof(TlGuid)) : NULL;
    saved->event.payload = memcpy(saved->payload, event->payload, event->size);
    return saved;
}

/* In English, since it is stored in an event. */
static char *dup_reason(const TlWatch *watch, const TlRule *rule, const TlEvent *cause, const char *detail)
{
    const TlThread *thread = tl_catalog_get_thread(watch->catalog, cause->thread);
    g_autoptr(GString) who = g_string_new(NULL);
    tl_process_append_label(who, tl_catalog_get_process(watch->catalog, thread->process));
    g_autofree char *what = NULL;
    if (detail != NULL)
        what = g_utf8_substring(detail, 0, MIN(g_utf8_strlen(detail, -1), MAX_DETAIL_CHARS));
    else if (rule->kind == TL_RULE_GC)
        what = g_strdup("a pause for garbage collection");
    else
        what = g_strdup_printf("thread %s (%d)", thread->name != NULL ? thread->name : "", (int)thread->tid);
    return who->len > 0 ? g_strdup_printf("The rule %s fired on %s in %s", rule->text, what, who->str)
                        : g_strdup_printf("The rule %s fired on %s", rule->text, what);
}

/* Of several that are found together, the earliest counts. */
static void fire(TlWatch *watch, const TlRule *rule, const TlEvent *cause, const char *detail)
{
    gint64 time = cause->time + rule->threshold;
    if (watch->trigger.rule != NULL && watch->trigger.time <= time)
        return;
    g_free(watch->trigger.reason);
    g_free(watch->cause);
    watch->cause = save_event(cause);
    watch->trigger = (TlTrigger){rule, watch->cause->event, time, dup_reason(watch, rule, cause, detail)};
    g_debug("The stop rule %s fired at %" G_GINT64_FORMAT " ns", rule->text, time);
}

static char *dup_event_text(TlEventReader *reader)
{
    GString *text = g_string_new(tl_trace_get_type(reader->trace, tl_event_reader_get_type(reader))->name);
    tl_record_append_pairs(g_string_append_c(text, ' '), tl_event_reader_decode(reader));
    return g_strchomp(g_string_free(text, FALSE));
}

static char *dup_two_members(const TlFact *fact, guint first, const char *between, guint second)
{
    g_autofree char *a = tl_fact_dup_text(fact, first), *b = tl_fact_dup_text(fact, second);
    return g_strconcat(a != NULL ? a : "", between, b, NULL);
}

/* NAME is the activity's name, or its last parts, with the provider counting as the first part. */
static gboolean is_named(const TlPairKind *kind, const char *name)
{
    g_autofree char *whole = g_strconcat("/", kind->provider, "/", kind->name, NULL);
    gsize length = strlen(whole), wanted = strlen(name);
    return wanted < length && whole[length - wanted - 1] == '/' &&
           g_ascii_strcasecmp(whole + length - wanted, name) == 0;
}

/* The event that a rule is looking at. */
typedef struct {
    TlEventReader *reader;
    TlEvent event;
    TlFact fact; /* not for an activity rule */
    TlPairOrigin origin;
    guint64 position;
} Current;

static Role find_role(const TlRule *rule, const TlBinder *binder, const TlPairRules *pairs, guint32 type)
{
    if (rule->kind == TL_RULE_ACTIVITY) {
        const TlPairRule *pair = &pairs->rules[type];
        return pair->role != TL_PAIR_NONE && is_named(tl_pair_rules_get_kind(pairs, pair->kind), rule->subject)
                   ? (Role)pair->role
                   : ROLE_NONE;
    }
    TlFact fact;
    if (!tl_binder_match_type(binder, type, &fact))
        return ROLE_NONE;
    if (rule->kind == TL_RULE_GC)
        return fact.kind == GC_SUSPEND ? ROLE_START : fact.kind == GC_RESTART ? ROLE_STOP : ROLE_NONE;
    if (rule->kind == TL_RULE_BLOCKED)
        return fact.kind == SWITCH_OUT ? ROLE_START : fact.kind == SWITCH_IN ? ROLE_STOP : ROLE_NONE;
    if (rule->kind == TL_RULE_EXCEPTION)
        return fact.kind == EXCEPTION ? ROLE_EXCEPTION : ROLE_NONE;
    guint64 layer = tl_fact_get_uint(&fact, LAYER, TL_N_LAYERS);
    if (layer == TL_LAYER_KESTREL)
        return fact.kind == REQUEST_START ? ROLE_KESTREL_START : ROLE_KESTREL_STOP;
    return layer != TL_LAYER_HOSTING ? ROLE_NONE : fact.kind == REQUEST_START ? ROLE_START : ROLE_STOP;
}

/* Until the first Stop has come, it is not known which fields it shares with its Start. So a path is preferred to a key
 * field, and only the first field is the tag. */
static TlPairKey get_activity_key(const Current *current)
{
    TlPairRule rule = tl_pair_rules_get(current->reader->trace)->rules[current->event.type];
    rule.key = current->origin.is_path ? NULL : rule.key;
    rule.n_shared_fields = MIN(rule.n_shared_fields, 1);
    TlPairKey key = tl_pair_rule_get_key(&rule, &current->origin, tl_event_reader_decode(current->reader));
    key.is_exclusive = rule.per_process || rule.key != NULL || current->origin.id == 0;
    return key;
}

/* The key is 0 for a request without an activity id, which cannot be followed. */
static TlPairKey get_key(const TlRule *rule, const Current *current)
{
    if (rule->kind == TL_RULE_ACTIVITY)
        return get_activity_key(current);
    if (rule->kind == TL_RULE_REQUEST)
        return (TlPairKey){.key = current->origin.id};
    return (TlPairKey){.key = rule->kind == TL_RULE_GC ? current->origin.process : current->origin.thread,
                       .is_exclusive = TRUE};
}

/* Whether the rule is about this Start. A suspension may have another purpose, and a thread may only be preempted. */
static gboolean is_watched(const TlWatch *watch, const RuleState *state, const Current *current)
{
    if (state->rule->kind == TL_RULE_GC)
        return tl_fact_get_uint(&current->fact, FOR_GC, 0) != 0;
    if (state->rule->kind != TL_RULE_BLOCKED)
        return TRUE;
    const TlThread *thread = tl_catalog_get_thread(watch->catalog, current->event.thread);
    return thread->tid > 0 && tl_fact_get_uint(&current->fact, STATE, BLOCKED) == BLOCKED &&
           (state->regex == NULL || (thread->name != NULL && tl_regex_match(state->regex, thread->name, -1)));
}

/* `complete` is G_MAXINT64 for a provider that is never later than the others. */
static TlDelivery get_delivery(const TlWatch *watch, const SavedEvent *start)
{
    TlDelivery delivery;
    if (start->provider != NULL && watch->get_delivery != NULL &&
        watch->get_delivery(start->pid, start->provider, &delivery, watch->delivery_data))
        return delivery;
    return (TlDelivery){.complete = G_MAXINT64, .last_loss = watch->last_loss};
}

static void follow_start(TlWatch *watch, RuleState *state, const Current *current)
{
    const TlRule *rule = state->rule;
    const TlEvent *event = &current->event;
    TlPairKey key = get_key(rule, current);
    if (key.key == 0 || !is_watched(watch, state, current))
        return;
    TlPair *pair = tl_pairer_start(state->pairer, &key, tl_pair_event(event, current->position), 0);
    if (pair == NULL)
        return;
    SavedEvent *start = *(SavedEvent **)tl_pair_get_data(pair) = save_event(event);
    start->pid = tl_catalog_get_process_of(watch->catalog, event->thread)->pid;
    if (rule->kind != TL_RULE_BLOCKED)
        start->provider = g_intern_string(tl_trace_get_type(current->reader->trace, event->type)->provider);
    if (rule->kind == TL_RULE_REQUEST)
        start->description = dup_two_members(&current->fact, METHOD, " ", URL);
    else if (rule->kind == TL_RULE_ACTIVITY)
        start->description = dup_event_text(current->reader);
    state->has_seen = TRUE;
}

static void follow_stop(TlWatch *watch, RuleState *state, const Current *current)
{
    const TlRule *rule = state->rule;
    TlPairKey key = get_key(rule, current);
    g_autofree guint64 *tag = NULL;
    if (g_hash_table_steal_extended(state->stop_tags, GUINT_TO_POINTER(current->event.thread), NULL, (gpointer *)&tag))
        key.tag = *tag;
    TlPair *pair = tl_pairer_match(state->pairer, &key);
    if (pair == NULL)
        return;
    const SavedEvent *start = get_saved(pair);
    gint64 limit = current->event.time - rule->threshold;
    if (pair->start.time < limit && tl_pair_get_certain_start(pair, &key, get_delivery(watch, start).last_loss) < limit)
        fire(watch, rule, &start->event, start->description);
    tl_pairer_end(state->pairer, pair, tl_pair_event(&current->event, current->position));
}

/* Kestrel's events tell apart requests that have the same activity id. .NET 10.0.0 gives one id to most requests of a
 * connection while Kestrel's provider is on. */
static void follow_kestrel(RuleState *state, Role role, const Current *current)
{
    guint64 tag = tl_pair_key_add_value(0, tl_fact_get(&current->fact, REQUEST_ID));
    if (role == ROLE_KESTREL_STOP) {
        g_hash_table_insert(state->stop_tags, GUINT_TO_POINTER(current->event.thread), g_memdup2(&tag, sizeof tag));
        return;
    }
    TlPair *pair = tl_pairer_get_youngest(state->pairer, current->origin.related);
    while (pair != NULL && (pair->start.thread != current->event.thread || pair->tag != 0))
        pair = tl_pairer_get_older(state->pairer, pair);
    if (pair != NULL)
        pair->tag = tag;
}

static void follow_exception(TlWatch *watch, RuleState *state, const Current *current)
{
    g_autofree char *text = dup_two_members(&current->fact, TYPE, ": ", MESSAGE);
    if (tl_regex_match(state->regex, text, -1))
        fire(watch, state->rule, &current->event, text);
}

static void follow_query(TlWatch *watch, RuleState *state, TlEventReader *reader)
{
    guint n_rows = reader->block->n_events;
    g_autofree guint8 *flags = g_malloc(n_rows);
    state->has_seen |= tl_watch_query_match(state->syntax, state->rule->subject, reader, flags, watch->wanted->data);
    const guint8 *first = memchr(flags, TRUE, n_rows);
    if (first == NULL)
        return;
    TlEvent event;
    tl_event_reader_set_row(reader, (guint)(first - flags));
    tl_block_get_event(reader->block, reader->row, &event);
    g_autofree char *text = dup_event_text(reader);
    fire(watch, state->rule, &event, text);
}

static void follow_types(TlWatch *watch, RuleState *state, TlEventReader *reader)
{
    gboolean is_activity = state->rule->kind == TL_RULE_ACTIVITY;
    const TlPairRules *pairs = is_activity ? tl_pair_rules_get(reader->trace) : NULL;
    const TlBinder *binder = !is_activity ? tl_binder_get(reader->trace, &facts) : NULL;
    guint n_types = tl_trace_get_n_types(reader->trace), keyed_types = 0;
    g_autofree guint8 *roles = g_malloc0(n_types);
    for (guint32 type = 0; type < n_types; type++) {
        roles[type] = find_role(state->rule, binder, pairs, type);
        watch->wanted->data[type] |= roles[type] != ROLE_NONE;
        keyed_types += is_activity && roles[type] == ROLE_START && pairs->rules[type].key != NULL;
    }
    /* The first Stop can show that a field is no key after all. The pairs that have it as a key would never stop. */
    if (keyed_types < state->keyed_types)
        tl_pairer_finish(state->pairer);
    state->keyed_types = keyed_types;

    for (guint row = 0; row < reader->block->n_events; row++) {
        Role role = roles[reader->block->type[row]];
        if (role == ROLE_NONE)
            continue;
        Current current = {reader, .position = watch->n_followed++};
        tl_event_reader_set_row(reader, row);
        tl_block_get_event(reader->block, row, &current.event);
        if (!is_activity && !tl_binder_match(binder, &current.event, tl_event_reader_decode(reader), &current.fact))
            continue;
        guint32 process = tl_catalog_get_thread(watch->catalog, current.event.thread)->process;
        current.origin = tl_pair_origin(watch->catalog, &current.event, current.event.activity, process);
        if (role == ROLE_EXCEPTION)
            follow_exception(watch, state, &current);
        else if (role == ROLE_START)
            follow_start(watch, state, &current);
        else if (role == ROLE_STOP)
            follow_stop(watch, state, &current);
        else
            follow_kestrel(state, role, &current);
    }
}

static void follow_events(TlWatch *watch, gint64 limit)
{
    g_autoptr(TlTrace) trace = tl_event_buffer_take(watch->buffer, limit);
    if (trace == NULL)
        return;
    tl_trace_set_extensions(trace, &tl_analysis_extensions);
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    tl_event_reader_load(reader, 0, TL_BLOCK_ALL);
    g_byte_array_set_size(watch->wanted, tl_trace_get_n_types(trace));
    memset(watch->wanted->data, FALSE, watch->wanted->len);
    for (RuleState *state = watch->states; state < watch->states + watch->n_states; state++) {
        if (state->rule->kind == TL_RULE_EVENT)
            follow_query(watch, state, reader);
        else
            follow_types(watch, state, reader);
    }
}

void tl_watch_add_event(TlWatch *watch, const TlEvent *event)
{
    if (watch->trigger.rule != NULL || (event->type < watch->wanted->len && !watch->wanted->data[event->type]))
        return;
    tl_event_buffer_add(watch->buffer, event);
    while (tl_event_buffer_is_full(watch->buffer))
        follow_events(watch, tl_event_buffer_get_middle(watch->buffer));
}

/* Whether its process ended before it became too long; or, for a wait, its thread. */
static gboolean was_cut_short(const TlWatch *watch, const TlRule *rule, const SavedEvent *start)
{
    const TlThread *thread = tl_catalog_get_thread(watch->catalog, start->event.thread);
    gint64 end = rule->kind == TL_RULE_BLOCKED && thread->end != TL_NO_TIME
                     ? thread->end
                     : tl_catalog_get_process(watch->catalog, thread->process)->end;
    return end != TL_NO_TIME && end - start->event.time <= rule->threshold;
}

/* Fires if it has surely run for too long. Returns whether it is to be watched any further. */
static gboolean check_open(TlWatch *watch, const RuleState *state, const SavedEvent *start, gint64 time)
{
    const TlRule *rule = state->rule;
    gint64 due = start->event.time + rule->threshold;
    if (time <= due)
        return TRUE;
    if (was_cut_short(watch, rule, start))
        return FALSE;
    /* Pairs whose Stop may never come must leave room for new ones. */
    TlDelivery delivery = get_delivery(watch, start);
    if (delivery.complete <= due || delivery.last_loss >= start->event.time)
        return tl_pairer_count_open(state->pairer) < MAX_OPEN / 2;
    fire(watch, rule, &start->event, start->description);
    return FALSE;
}

const TlTrigger *tl_watch_advance(TlWatch *watch, gint64 time, gboolean lost)
{
    if (lost)
        watch->last_loss = time;
    if (watch->trigger.rule == NULL)
        follow_events(watch, time);
    for (RuleState *state = watch->states; state < watch->states + watch->n_states; state++) {
        for (TlPair *pair = NULL; (pair = tl_pairer_get_next(state->pairer, pair)) != NULL;)
            if (!check_open(watch, state, get_saved(pair), time))
                tl_pairer_abandon(state->pairer, pair);
    }
    return watch->trigger.rule != NULL ? &watch->trigger : NULL;
}

void tl_watch_list_idle(const TlWatch *watch, GPtrArray *sentences)
{
    for (const RuleState *state = watch->states; state < watch->states + watch->n_states; state++) {
        TlRuleKind kind = state->rule->kind;
        if (state->has_seen || kind == TL_RULE_EXCEPTION || kind == TL_RULE_GC)
            continue;
        const char *lack = kind == TL_RULE_REQUEST    ? N_("no ASP.NET Core request began")
                           : kind == TL_RULE_BLOCKED  ? N_("no such thread was seen to block")
                           : kind == TL_RULE_ACTIVITY ? N_("no activity of that name began. Is its provider on?")
                                                      : N_("no event had the name or fields that it asks for");
        g_autofree char *cause = tl_phrase_new("%s", lack);
        g_ptr_array_add(sentences, tl_phrase_new(N_("The rule %s had nothing to watch: %s"), state->rule->text, cause));
    }
}
