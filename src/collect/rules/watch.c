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
#define SUSPEND_FOR_GC 1
#define SUSPEND_FOR_GC_PREP 6
#define MAX_DETAIL_CHARS 300
#define MAX_OPEN 100000 /* of one rule */

/* Something that has started and not stopped, with a copy of its event. */
typedef struct {
    guint64 key;
    TlEvent event;
    char *what;
    TlGuid guids[2];
    guint8 payload[];
} Open;

typedef struct {
    const TlRule *rule;
    GHashTable *open; /* a set of Open, by key */
    TlRegex *regex;   /* or NULL, like the next */
    TlQueryNode *syntax;
    guint keyed_types; /* how many of an activity's Start types have a key field */
    gboolean has_seen;
} Guard;

struct TlWatch {
    TlCatalog *catalog; /* lent */
    TlLooseEvents *loose;
    Guard *guards;
    guint n_guards;
    GByteArray *wanted; /* a flag for each type that has been looked at */
    TlTrigger trigger;  /* its rule is NULL until one fires */
    Open *cause;        /* holds the trigger's event */
};

static void free_open(gpointer data)
{
    g_free(((Open *)data)->what);
    g_free(data);
}

TlWatch *tl_watch_new(const GPtrArray *rules, TlCatalog *catalog)
{
    TlWatch *watch = g_new0(TlWatch, 1);
    *watch =
        (TlWatch){catalog, tl_loose_events_new(catalog), g_new0(Guard, rules->len), rules->len, g_byte_array_new()};
    for (guint i = 0; i < rules->len; i++) {
        const TlRule *rule = rules->pdata[i];
        Guard *guard = &watch->guards[i];
        *guard = (Guard){rule, g_hash_table_new_full(g_int64_hash, g_int64_equal, free_open, NULL)};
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

/* Takes `what`, which may be NULL. */
static Open *new_open(guint64 key, const TlEvent *event, char *what)
{
    Open *open = g_malloc0(sizeof(Open) + event->size);
    open->key = key;
    open->what = what;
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
    watch->cause = new_open(0, cause, NULL);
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

static TlPairRole choose_role(const char *name, const char *start, const char *stop)
{
    return strcmp(name, start) == 0 ? TL_ROLE_START : strcmp(name, stop) == 0 ? TL_ROLE_STOP : TL_ROLE_NONE;
}

static TlPairRole find_role(const TlRule *rule, TlTrace *trace, guint32 index)
{
    const TlType *type = tl_trace_get_type(trace, index);
    if (rule->kind == TL_RULE_GC)
        return choose_role(type->name, CLR "GC/SuspendEEStart", CLR "GC/RestartEEStop");
    if (rule->kind == TL_RULE_BLOCKED)
        return choose_role(type->name, "perf/Switch/Out", "perf/Switch/In");
    if (rule->kind == TL_RULE_EXCEPTION)
        return choose_role(type->name, CLR "Exception/Start", "");
    if (rule->kind == TL_RULE_REQUEST)
        return strcmp(type->provider, HOSTING) != 0        ? TL_ROLE_NONE
               : type->stored->id == HOSTING_REQUEST_START ? TL_ROLE_START
               : type->stored->id == HOSTING_REQUEST_STOP  ? TL_ROLE_STOP
                                                           : TL_ROLE_NONE;
    const TlPairRules *pairs = tl_pair_rules_get(trace);
    const TlPairRule *pair = &pairs->rules[index];
    return pair->role != TL_ROLE_NONE && is_named(&g_array_index(pairs->kinds, TlPairKind, pair->kind), rule->subject)
               ? pair->role
               : TL_ROLE_NONE;
}

/* What a Start and its Stop share; 0 if that cannot be told. */
static guint64 find_key(const TlWatch *watch, const TlRule *rule, TlEventReader *reader, const TlEvent *event)
{
    guint32 process = tl_catalog_get_thread(watch->catalog, event->thread)->process;
    guint64 activity =
        event->activity != NULL ? tl_hash_mix(process, tl_hash_bytes(event->activity, sizeof(TlGuid))) : 0;
    if (rule->kind != TL_RULE_ACTIVITY)
        return rule->kind == TL_RULE_REQUEST ? activity : rule->kind == TL_RULE_GC ? process : event->thread;

    const TlPairRules *pairs = tl_pair_rules_get(reader->trace);
    const TlPairRule *pair = &pairs->rules[event->type];
    const TlPairKind *kind = &g_array_index(pairs->kinds, TlPairKind, pair->kind);
    guint64 scope = tl_hash_mix(process, (guint64)g_str_hash(kind->provider) << 32 | g_str_hash(kind->name));
    if (pair->one_per_process)
        return scope;
    if (pair->key == NULL || (activity != 0 && tl_activity_id_is_path(event->activity, -1)))
        return tl_hash_mix(scope, activity != 0 ? activity : event->thread);
    g_autofree char *text = tl_value_dup_text(tl_record_get(tl_event_reader_decode(reader), pair->key));
    return text != NULL ? tl_hash_mix(scope, tl_hash_bytes(text, strlen(text))) : 0;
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

static void follow_pair(TlWatch *watch, Guard *guard, TlPairRole role, TlEventReader *reader, const TlEvent *event)
{
    const TlRule *rule = guard->rule;
    guint64 key = find_key(watch, rule, reader, event);
    if (role == TL_ROLE_STOP) {
        const Open *open = g_hash_table_lookup(guard->open, &key);
        if (open != NULL && event->time - open->event.time > rule->threshold)
            fire(watch, rule, &open->event, open->what);
        g_hash_table_remove(guard->open, &key);
    } else if (key != 0 && g_hash_table_size(guard->open) < MAX_OPEN && is_true_start(watch, guard, reader, event)) {
        char *what = rule->kind == TL_RULE_REQUEST    ? dup_two_fields(reader, "method", " ", "path")
                     : rule->kind == TL_RULE_ACTIVITY ? dup_event_text(reader)
                                                      : NULL;
        g_hash_table_add(guard->open, new_open(key, event, what));
        guard->has_seen = TRUE;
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
        watch->wanted->data[type] |= roles[type] != TL_ROLE_NONE;
        if (guard->rule->kind == TL_RULE_ACTIVITY && roles[type] == TL_ROLE_START)
            keyed_types += tl_pair_rules_get(reader->trace)->rules[type].key != NULL;
    }
    /* The first Stop can show that a field is no key after all. What was filed under it would never stop. */
    if (keyed_types < guard->keyed_types)
        g_hash_table_remove_all(guard->open);
    guard->keyed_types = keyed_types;

    for (guint row = 0; row < reader->block->n_events; row++) {
        TlPairRole role = roles[reader->block->type[row]];
        if (role == TL_ROLE_NONE)
            continue;
        TlEvent event;
        tl_event_reader_set_row(reader, row);
        tl_block_get_event(reader->block, row, &event);
        if (guard->rule->kind == TL_RULE_EXCEPTION)
            follow_exception(watch, guard, reader, &event);
        else
            follow_pair(watch, guard, role, reader, &event);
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

const TlTrigger *tl_watch_advance(TlWatch *watch, gint64 time, gboolean lost)
{
    if (watch->trigger.rule == NULL)
        follow_events(watch, time);
    for (Guard *guard = watch->guards; guard < watch->guards + watch->n_guards; guard++) {
        GHashTableIter iter;
        g_hash_table_iter_init(&iter, guard->open);
        for (Open *open; g_hash_table_iter_next(&iter, (gpointer *)&open, NULL);) {
            if (!lost && time - open->event.time <= guard->rule->threshold)
                continue;
            if (!lost && !was_cut_short(watch, guard->rule, open))
                fire(watch, guard->rule, &open->event, open->what);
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
        const char *lack = kind == TL_RULE_REQUEST    ? _("no ASP.NET Core request began")
                           : kind == TL_RULE_BLOCKED  ? _("no such thread was seen to block")
                           : kind == TL_RULE_ACTIVITY ? _("no activity of that name began. Is its provider on?")
                                                      : _("no event had the name or fields that it asks for");
        g_ptr_array_add(sentences, g_strdup_printf(_("The rule %s had nothing to watch: %s"), guard->rule->text, lack));
    }
}
