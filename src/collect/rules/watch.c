#include "collect/rules/watch.h"

#include "analysis/activities/pair-rules.h"
#include "base/hash.h"
#include "collect/rules/watch-query.h"
#include "model/activity-path.h"
#include "model/value-text.h"
#include "query/filter/regex.h"
#include "store/loose-events.h"

#define CLR "Microsoft-Windows-DotNETRuntime/"
#define HOSTING "Microsoft.AspNetCore.Hosting"
#define HOSTING_REQUEST_START 3
#define HOSTING_REQUEST_STOP 4
#define KESTREL "Microsoft-AspNetCore-Server-Kestrel/"
#define SUSPEND_FOR_GC 1
#define SUSPEND_FOR_GC_PREP 6
#define MAX_DETAIL_CHARS 300
#define MAX_OPEN 100000 /* of one rule */

/* Something that has started and not stopped, with a copy of its event. */
typedef struct {
    TlEvent event;
    gint64 pid;
    const char *provider; /* interned; NULL for a thread's wait */
    guint64 tag;          /* tells it from others with the same key; 0 if nothing does */
    char *what;
    TlGuid guids[2];
    guint8 payload[];
} Open;

/* All that are open with one key. They are several if the key is an activity id that was reused: .NET 10.0.0 gives the
 * same id to most requests of a connection while Kestrel's provider is on. */
typedef struct {
    guint64 key;
    GPtrArray *opens; /* Open, the oldest first */
} OpenList;

/* What a type's events mean to a rule. */
typedef enum {
    ROLE_NONE = TL_ROLE_NONE,
    ROLE_START = TL_ROLE_START,
    ROLE_STOP = TL_ROLE_STOP,
    ROLE_KESTREL_START, /* follows a request's Start, and has the request's unique id */
    ROLE_KESTREL_STOP,  /* has that id too, and precedes the request's Stop on its thread */
} Role;

typedef struct {
    const TlRule *rule;
    GHashTable *open; /* a set of OpenList, by key */
    guint n_open;
    GHashTable *stop_tags; /* thread -> the tag (guint64 *) of the request that is about to stop on it */
    TlRegex *regex;        /* or NULL, like the next */
    TlQueryNode *syntax;
    guint keyed_types; /* how many of an activity's Start types have a key field */
    gboolean has_seen;
} Guard;

struct TlWatch {
    TlCatalog *catalog; /* lent */
    TlLooseEvents *loose;
    Guard *guards;
    guint n_guards;
    GByteArray *wanted;          /* a flag for each type that has been looked at */
    TlTrigger trigger;           /* its rule is NULL until one fires */
    TlDeliveryFunc get_delivery; /* or NULL */
    gpointer delivery_data;
    gint64 last_loss; /* of the providers that `get_delivery` does not know */
    Open *cause;      /* holds the trigger's event */
};

static void free_open(gpointer data)
{
    g_free(((Open *)data)->what);
    g_free(data);
}

static void free_open_list(gpointer data)
{
    g_ptr_array_unref(((OpenList *)data)->opens);
    g_free(data);
}

TlWatch *tl_watch_new(const GPtrArray *rules, TlCatalog *catalog)
{
    TlWatch *watch = g_new0(TlWatch, 1);
    *watch =
        (TlWatch){catalog, tl_loose_events_new(catalog), g_new0(Guard, rules->len), rules->len, g_byte_array_new()};
    watch->last_loss = G_MININT64;
    for (guint i = 0; i < rules->len; i++) {
        const TlRule *rule = rules->pdata[i];
        Guard *guard = &watch->guards[i];
        *guard = (Guard){
            .rule = rule,
            .open = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_open_list, NULL),
            .stop_tags = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        };
        if (rule->kind == TL_RULE_EVENT)
            guard->syntax = tl_query_parse(&(TlInput){TL_INPUT_WHERE, rule->subject}, NULL);
        else if (rule->kind != TL_RULE_ACTIVITY && rule->subject != NULL)
            guard->regex = tl_regex_new(rule->subject, TL_INPUT_PATTERN, NULL, NULL);
    }
    return watch;
}

void tl_watch_free(TlWatch *watch)
{
    for (Guard *guard = watch->guards; guard < watch->guards + watch->n_guards; guard++) {
        g_hash_table_unref(guard->open);
        g_hash_table_unref(guard->stop_tags);
        g_clear_pointer(&guard->regex, tl_regex_free);
        g_clear_pointer(&guard->syntax, tl_query_node_free);
    }
    tl_loose_events_free(watch->loose);
    g_byte_array_unref(watch->wanted);
    g_free(watch->guards);
    g_free(watch->cause);
    g_free(watch->trigger.reason);
    g_free(watch);
}

void tl_watch_set_delivery_func(TlWatch *watch, TlDeliveryFunc func, gpointer data)
{
    watch->get_delivery = func;
    watch->delivery_data = data;
}

static Open *new_open(const TlEvent *event)
{
    Open *open = g_malloc0(sizeof(Open) + event->size);
    open->event = *event;
    open->event.activity = event->activity != NULL ? memcpy(&open->guids[0], event->activity, sizeof(TlGuid)) : NULL;
    open->event.related = event->related != NULL ? memcpy(&open->guids[1], event->related, sizeof(TlGuid)) : NULL;
    open->event.payload = memcpy(open->payload, event->payload, event->size);
    return open;
}

static char *dup_reason(const TlWatch *watch, const TlRule *rule, const TlEvent *cause, const char *detail)
{
    const TlThread *thread = tl_catalog_get_thread(watch->catalog, cause->thread);
    g_autoptr(GString) who = g_string_new(NULL);
    tl_process_append_label(who, tl_catalog_get_process(watch->catalog, thread->process));
    g_autofree char *what = NULL;
    if (detail != NULL)
        what = g_utf8_substring(detail, 0, MIN(g_utf8_strlen(detail, -1), MAX_DETAIL_CHARS));
    else if (rule->kind == TL_RULE_GC)
        what = g_strdup(_("a pause for garbage collection"));
    else
        what = g_strdup_printf(_("thread %s (%d)"), thread->name != NULL ? thread->name : "", (int)thread->tid);
    return who->len > 0 ? g_strdup_printf(_("The rule %s fired on %s in %s"), rule->text, what, who->str)
                        : g_strdup_printf(_("The rule %s fired on %s"), rule->text, what);
}

/* Of several that are found together, the earliest counts. */
static void fire(TlWatch *watch, const TlRule *rule, const TlEvent *cause, const char *detail)
{
    gint64 time = cause->time + rule->threshold;
    if (watch->trigger.rule != NULL && watch->trigger.time <= time)
        return;
    g_free(watch->trigger.reason);
    g_free(watch->cause);
    watch->cause = new_open(cause);
    watch->trigger = (TlTrigger){rule, watch->cause->event, time, dup_reason(watch, rule, cause, detail)};
}

static char *dup_event_text(TlEventReader *reader)
{
    GString *text = g_string_new(tl_trace_get_type(reader->trace, tl_event_reader_get_type(reader))->name);
    tl_record_append_pairs(g_string_append_c(text, ' '), tl_event_reader_decode(reader));
    return g_strchomp(g_string_free(text, FALSE));
}

static char *dup_two_fields(TlEventReader *reader, const char *first, const char *between, const char *second)
{
    const TlRecord *record = tl_event_reader_decode(reader);
    g_autofree char *a = tl_value_dup_text(tl_record_find(record, first));
    g_autofree char *b = tl_value_dup_text(tl_record_find(record, second));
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

static Role choose_role(const char *name, const char *start, const char *stop)
{
    return strcmp(name, start) == 0 ? ROLE_START : strcmp(name, stop) == 0 ? ROLE_STOP : ROLE_NONE;
}

static Role find_request_role(const TlType *type)
{
    if (g_str_equal(type->provider, HOSTING))
        return type->stored->id == HOSTING_REQUEST_START  ? ROLE_START
               : type->stored->id == HOSTING_REQUEST_STOP ? ROLE_STOP
                                                          : ROLE_NONE;
    return g_str_equal(type->name, KESTREL "Request/Start")  ? ROLE_KESTREL_START
           : g_str_equal(type->name, KESTREL "Request/Stop") ? ROLE_KESTREL_STOP
                                                             : ROLE_NONE;
}

static Role find_role(const TlRule *rule, TlTrace *trace, guint32 index)
{
    const TlType *type = tl_trace_get_type(trace, index);
    if (rule->kind == TL_RULE_GC)
        return choose_role(type->name, CLR "GC/SuspendEEStart", CLR "GC/RestartEEStop");
    if (rule->kind == TL_RULE_BLOCKED)
        return choose_role(type->name, "perf/Switch/Out", "perf/Switch/In");
    if (rule->kind == TL_RULE_EXCEPTION)
        return choose_role(type->name, CLR "Exception/Start", "");
    if (rule->kind == TL_RULE_REQUEST)
        return find_request_role(type);
    const TlPairRules *pairs = tl_pair_rules_get(trace);
    const TlPairRule *pair = &pairs->rules[index];
    return pair->role != TL_ROLE_NONE && is_named(&g_array_index(pairs->kinds, TlPairKind, pair->kind), rule->subject)
               ? (Role)pair->role
               : ROLE_NONE;
}

static guint64 hash_activity(const TlWatch *watch, const TlEvent *event, const TlGuid *id)
{
    guint32 process = tl_catalog_get_thread(watch->catalog, event->thread)->process;
    return id != NULL ? tl_hash_mix(process, tl_hash_bytes(id, sizeof *id)) : 0;
}

static guint64 hash_value(guint64 hash, const TlValue *value)
{
    g_autofree char *text = tl_value_dup_text(value);
    return text != NULL ? tl_hash_mix(hash, tl_hash_bytes(text, strlen(text))) : 0;
}

/* Whether an activity id pairs this event, and not its thread, its process or a field. */
static gboolean is_paired_by_id(const TlRule *rule, TlEventReader *reader, const TlEvent *event)
{
    if (rule->kind != TL_RULE_ACTIVITY || event->activity == NULL)
        return rule->kind == TL_RULE_REQUEST;
    const TlPairRule *pair = &tl_pair_rules_get(reader->trace)->rules[event->type];
    return !pair->one_per_process && (pair->key == NULL || tl_activity_id_is_path(event->activity, -1));
}

/* What a Start and its Stop share; 0 if that cannot be told. */
static guint64 find_key(const TlWatch *watch, const TlRule *rule, TlEventReader *reader, const TlEvent *event)
{
    guint32 process = tl_catalog_get_thread(watch->catalog, event->thread)->process;
    guint64 activity = hash_activity(watch, event, event->activity);
    if (rule->kind != TL_RULE_ACTIVITY)
        return rule->kind == TL_RULE_REQUEST ? activity : rule->kind == TL_RULE_GC ? process : event->thread;

    const TlPairRules *pairs = tl_pair_rules_get(reader->trace);
    const TlPairRule *pair = &pairs->rules[event->type];
    const TlPairKind *kind = &g_array_index(pairs->kinds, TlPairKind, pair->kind);
    guint64 scope = tl_hash_mix(process, (guint64)g_str_hash(kind->provider) << 32 | g_str_hash(kind->name));
    if (pair->one_per_process)
        return scope;
    if (is_paired_by_id(rule, reader, event))
        return tl_hash_mix(scope, activity);
    return pair->key != NULL ? hash_value(scope, tl_record_get(tl_event_reader_decode(reader), pair->key))
                             : tl_hash_mix(scope, event->thread);
}

/* The first field of an activity's Start or Stop, if both have it. */
static guint64 find_activity_tag(TlEventReader *reader, const TlEvent *event)
{
    const TlRecord *record = tl_event_reader_decode(reader);
    gboolean is_shared = tl_pair_rules_get(reader->trace)->rules[event->type].n_hints > 0 && record->n_values > 0;
    return is_shared ? hash_value(0, &record->values[0]) : 0;
}

static gboolean is_true_start(const TlWatch *watch, Guard *guard, TlEventReader *reader, const TlEvent *event)
{
    if (guard->rule->kind == TL_RULE_GC) {
        guint64 reason = tl_value_get_uint(tl_record_find(tl_event_reader_decode(reader), "Reason"), 0);
        return reason == SUSPEND_FOR_GC || reason == SUSPEND_FOR_GC_PREP;
    }
    if (guard->rule->kind != TL_RULE_BLOCKED)
        return TRUE;
    const TlThread *thread = tl_catalog_get_thread(watch->catalog, event->thread);
    return thread->tid > 0 && tl_value_get_uint(tl_record_find(tl_event_reader_decode(reader), "preempted"), 0) == 0 &&
           (guard->regex == NULL || (thread->name != NULL && tl_regex_match(guard->regex, thread->name, -1)));
}

/* `complete` is G_MAXINT64 for a provider that is never later than the others. */
static TlDelivery get_delivery(const TlWatch *watch, const Open *open)
{
    TlDelivery delivery;
    if (open->provider != NULL && watch->get_delivery != NULL &&
        watch->get_delivery(open->pid, open->provider, &delivery, watch->delivery_data))
        return delivery;
    return (TlDelivery){.complete = G_MAXINT64, .last_loss = watch->last_loss};
}

static void remove_open(Guard *guard, OpenList *list, guint index)
{
    g_ptr_array_remove_index(list->opens, index);
    guard->n_open--;
}

static void follow_start(TlWatch *watch, Guard *guard, TlEventReader *reader, const TlEvent *event)
{
    const TlRule *rule = guard->rule;
    guint64 key = find_key(watch, rule, reader, event);
    if (key == 0 || guard->n_open >= MAX_OPEN || !is_true_start(watch, guard, reader, event))
        return;
    OpenList *list = g_hash_table_lookup(guard->open, &key);
    if (list == NULL) {
        list = g_new(OpenList, 1);
        *list = (OpenList){key, g_ptr_array_new_with_free_func(free_open)};
        g_hash_table_add(guard->open, list);
    } else if (!is_paired_by_id(rule, reader, event)) {
        remove_open(guard, list, 0);
    }
    Open *open = new_open(event);
    open->pid = tl_catalog_get_process_of(watch->catalog, event->thread)->pid;
    if (rule->kind != TL_RULE_BLOCKED)
        open->provider = g_intern_string(tl_trace_get_type(reader->trace, event->type)->provider);
    if (rule->kind == TL_RULE_REQUEST) {
        open->what = dup_two_fields(reader, "method", " ", "path");
    } else if (rule->kind == TL_RULE_ACTIVITY) {
        open->what = dup_event_text(reader);
        open->tag = find_activity_tag(reader, event);
    }
    g_ptr_array_add(list->opens, open);
    guard->n_open++;
    guard->has_seen = TRUE;
}

/* The index of the latest with this tag. If a tag went missing it is the oldest, which cannot cause a false alarm. */
static guint find_open(const OpenList *list, guint64 tag)
{
    for (guint i = list->opens->len; i-- > 0;)
        if (((Open *)list->opens->pdata[i])->tag == tag)
            return i;
    return 0;
}

static guint64 take_stop_tag(Guard *guard, TlEventReader *reader, const TlEvent *event)
{
    if (guard->rule->kind == TL_RULE_ACTIVITY)
        return find_activity_tag(reader, event);
    g_autofree guint64 *tag = NULL;
    g_hash_table_steal_extended(guard->stop_tags, GUINT_TO_POINTER(event->thread), NULL, (gpointer *)&tag);
    return tag != NULL ? *tag : 0;
}

static void follow_stop(TlWatch *watch, Guard *guard, TlEventReader *reader, const TlEvent *event)
{
    const TlRule *rule = guard->rule;
    guint64 key = find_key(watch, rule, reader, event), tag = take_stop_tag(guard, reader, event);
    OpenList *list = g_hash_table_lookup(guard->open, &key);
    if (list == NULL)
        return;
    guint index = find_open(list, tag);
    Open *open = list->opens->pdata[index];
    if (event->time - open->event.time > rule->threshold) {
        /* After a loss, this may be the Stop of another one with the same key, whose Start was lost. */
        gboolean is_its_stop = is_paired_by_id(rule, reader, event) && open->tag == tag;
        if (is_its_stop || get_delivery(watch, open).last_loss < event->time - rule->threshold)
            fire(watch, rule, &open->event, open->what);
    }
    remove_open(guard, list, index);
    if (list->opens->len == 0)
        g_hash_table_remove(guard->open, &key);
}

/* Kestrel's events tell apart requests that have the same activity id. */
static void follow_kestrel(TlWatch *watch, Guard *guard, Role role, TlEventReader *reader, const TlEvent *event)
{
    guint64 tag = hash_value(0, tl_record_find(tl_event_reader_decode(reader), "requestId"));
    if (role == ROLE_KESTREL_STOP) {
        g_hash_table_insert(guard->stop_tags, GUINT_TO_POINTER(event->thread), g_memdup2(&tag, sizeof tag));
        return;
    }
    const OpenList *list = g_hash_table_lookup(guard->open, &(guint64){hash_activity(watch, event, event->related)});
    for (guint i = list != NULL ? list->opens->len : 0; i-- > 0;) {
        Open *open = list->opens->pdata[i];
        if (open->event.thread == event->thread && open->tag == 0) {
            open->tag = tag;
            return;
        }
    }
}

static void follow_exception(TlWatch *watch, Guard *guard, TlEventReader *reader, const TlEvent *event)
{
    g_autofree char *text = dup_two_fields(reader, "ExceptionType", ": ", "ExceptionMessage");
    if (tl_regex_match(guard->regex, text, -1))
        fire(watch, guard->rule, event, text);
}

static void follow_query(TlWatch *watch, Guard *guard, TlEventReader *reader)
{
    guint n_rows = reader->block->n_events;
    g_autofree guint8 *flags = g_malloc(n_rows);
    guard->has_seen |= tl_watch_query_match(guard->syntax, guard->rule->subject, reader, flags, watch->wanted->data);
    const guint8 *first = memchr(flags, TRUE, n_rows);
    if (first == NULL)
        return;
    TlEvent event;
    tl_event_reader_set_row(reader, (guint)(first - flags));
    tl_block_get_event(reader->block, reader->row, &event);
    g_autofree char *text = dup_event_text(reader);
    fire(watch, guard->rule, &event, text);
}

static void follow_types(TlWatch *watch, Guard *guard, TlEventReader *reader)
{
    guint n_types = tl_trace_get_n_types(reader->trace), keyed_types = 0;
    g_autofree guint8 *roles = g_malloc0(n_types);
    for (guint32 type = 0; type < n_types; type++) {
        roles[type] = find_role(guard->rule, reader->trace, type);
        watch->wanted->data[type] |= roles[type] != ROLE_NONE;
        if (guard->rule->kind == TL_RULE_ACTIVITY && roles[type] == ROLE_START)
            keyed_types += tl_pair_rules_get(reader->trace)->rules[type].key != NULL;
    }
    /* The first Stop can show that a field is no key after all. What was filed under it would never stop. */
    if (keyed_types < guard->keyed_types) {
        g_hash_table_remove_all(guard->open);
        guard->n_open = 0;
    }
    guard->keyed_types = keyed_types;

    for (guint row = 0; row < reader->block->n_events; row++) {
        Role role = roles[reader->block->type[row]];
        if (role == ROLE_NONE)
            continue;
        TlEvent event;
        tl_event_reader_set_row(reader, row);
        tl_block_get_event(reader->block, row, &event);
        if (guard->rule->kind == TL_RULE_EXCEPTION)
            follow_exception(watch, guard, reader, &event);
        else if (role == ROLE_START)
            follow_start(watch, guard, reader, &event);
        else if (role == ROLE_STOP)
            follow_stop(watch, guard, reader, &event);
        else
            follow_kestrel(watch, guard, role, reader, &event);
    }
}

static void follow_events(TlWatch *watch, gint64 limit)
{
    g_autoptr(TlTrace) trace = tl_loose_events_take(watch->loose, limit);
    if (trace == NULL)
        return;
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    tl_event_reader_load(reader, 0, TL_BLOCK_ALL);
    g_byte_array_set_size(watch->wanted, tl_trace_get_n_types(trace));
    memset(watch->wanted->data, FALSE, watch->wanted->len);
    for (Guard *guard = watch->guards; guard < watch->guards + watch->n_guards; guard++) {
        if (guard->rule->kind == TL_RULE_EVENT)
            follow_query(watch, guard, reader);
        else
            follow_types(watch, guard, reader);
    }
}

void tl_watch_add_event(TlWatch *watch, const TlEvent *event)
{
    if (watch->trigger.rule != NULL || (event->type < watch->wanted->len && !watch->wanted->data[event->type]))
        return;
    tl_loose_events_add(watch->loose, event);
    while (tl_loose_events_is_full(watch->loose))
        follow_events(watch, tl_loose_events_get_middle(watch->loose));
}

/* What ended along with its process, or a wait with its thread, was never slow. */
static gboolean was_cut_short(const TlWatch *watch, const TlRule *rule, const Open *open)
{
    const TlThread *thread = tl_catalog_get_thread(watch->catalog, open->event.thread);
    gint64 end = rule->kind == TL_RULE_BLOCKED && thread->end != TL_NO_TIME
                     ? thread->end
                     : tl_catalog_get_process(watch->catalog, thread->process)->end;
    return end != TL_NO_TIME && end - open->event.time <= rule->threshold;
}

/* Fires if it has surely run for too long. Returns whether it is to be watched any further. */
static gboolean check_open(TlWatch *watch, const Guard *guard, const Open *open, gint64 time)
{
    const TlRule *rule = guard->rule;
    gint64 due = open->event.time + rule->threshold;
    if (time <= due)
        return TRUE;
    if (was_cut_short(watch, rule, open))
        return FALSE;
    /* Those whose Stop may never come must leave room for new ones. */
    TlDelivery delivery = get_delivery(watch, open);
    if (delivery.complete <= due || delivery.last_loss >= open->event.time)
        return guard->n_open < MAX_OPEN / 2;
    fire(watch, rule, &open->event, open->what);
    return FALSE;
}

const TlTrigger *tl_watch_advance(TlWatch *watch, gint64 time, gboolean lost)
{
    if (lost)
        watch->last_loss = time;
    if (watch->trigger.rule == NULL)
        follow_events(watch, time);
    for (Guard *guard = watch->guards; guard < watch->guards + watch->n_guards; guard++) {
        GHashTableIter iter;
        g_hash_table_iter_init(&iter, guard->open);
        for (OpenList *list; g_hash_table_iter_next(&iter, (gpointer *)&list, NULL);) {
            for (guint i = list->opens->len; i-- > 0;)
                if (!check_open(watch, guard, list->opens->pdata[i], time))
                    remove_open(guard, list, i);
            if (list->opens->len == 0)
                g_hash_table_iter_remove(&iter);
        }
    }
    return watch->trigger.rule != NULL ? &watch->trigger : NULL;
}

void tl_watch_list_idle(const TlWatch *watch, GPtrArray *sentences)
{
    for (const Guard *guard = watch->guards; guard < watch->guards + watch->n_guards; guard++) {
        TlRuleKind kind = guard->rule->kind;
        if (guard->has_seen || kind == TL_RULE_EXCEPTION || kind == TL_RULE_GC)
            continue;
        const char *lack = kind == TL_RULE_REQUEST    ? N_("no ASP.NET Core request began")
                           : kind == TL_RULE_BLOCKED  ? N_("no such thread was seen to block")
                           : kind == TL_RULE_ACTIVITY ? N_("no activity of that name began. Is its provider on?")
                                                      : N_("no event had the name or fields that it asks for");
        g_autofree char *cause = tl_phrase_new("%s", lack);
        g_ptr_array_add(sentences, tl_phrase_new(N_("The rule %s had nothing to watch: %s"), guard->rule->text, cause));
    }
}
