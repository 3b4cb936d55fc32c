#include "facts/pair-rules.h"

#include "facts/binder.h"
#include "model/activity-path.h"

#define MAX_SHARED_FIELDS 3

enum {
    BY_NAME,
    START,
    STOP,
    NEVER
};
enum {
    NAME,
    KEY,
    PER_PROCESS,
    LIFETIME,
    RUNTIME,
    STOPS_OUTSIDE
};

static const char *const fact_kinds[] = {
    [BY_NAME] = "pair.by_name", [START] = "pair.start", [STOP] = "pair.stop", [NEVER] = "pair.never"};
static const TlFactMember fact_members[] = {
    [NAME] = {"name"},         [KEY] = {"key"},         [PER_PROCESS] = {"per_process"},
    [LIFETIME] = {"lifetime"}, [RUNTIME] = {"runtime"}, [STOPS_OUTSIDE] = {"stops_outside"},
};
static const TlFactSet facts = TL_FACT_SET(fact_kinds, fact_members);

static const char *const words[][2] = {
    {"Start", "Stop"}, {"Begin", "End"}, {"START", "END"}, {"Enter", "Leave"}, {"ENTER", "LEAVE"}};

/* The name without `word`, which must end the name or begin its last part. NULL if it does neither. */
static char *remove_word(const char *name, const char *word)
{
    gsize length = strlen(name), size = strlen(word);
    const char *slash = strrchr(name, '/'), *last = slash != NULL ? slash + 1 : name;
    if (g_str_has_suffix(name, word)) {
        length -= size;
        return g_strndup(name, length - (length > 0 && strchr("/_ .", name[length - 1]) != NULL));
    }
    /* Classic ASP has it in the middle: ASP_START_COMPILE. */
    if (g_str_has_prefix(last, "ASP_") && g_str_has_prefix(last + 4, word) && last[4 + size] == '_')
        return g_strdup_printf("%.*s%s", (int)(last + 3 - name), name, last + 4 + size);
    if (g_str_has_prefix(last, word) && g_ascii_isupper(last[size]) && g_ascii_islower(word[1]))
        return g_strdup_printf("%.*s%s", (int)(last - name), name, last + size);
    return NULL;
}

/* Returns the name of the kind of pair and sets the role, or returns NULL. */
static char *classify_by_name(const TlType *type, TlPairRole *role)
{
    /* A rundown's events list what already exists. */
    if (strstr(type->event_name, "DCSt") || strstr(type->event_name, "DCEnd"))
        return NULL;
    for (guint i = 0; i < 2 * G_N_ELEMENTS(words); i++) {
        char *stem = remove_word(type->event_name, words[i / 2][i % 2]);
        *role = i % 2 == 0 ? TL_PAIR_START : TL_PAIR_STOP;
        if (stem != NULL)
            return stem;
    }
    *role = type->opcode == TL_OPCODE_START ? TL_PAIR_START : TL_PAIR_STOP;
    if (type->stored->kind != TL_KEY_ID || (type->opcode != TL_OPCODE_START && type->opcode != TL_OPCODE_STOP) ||
        type->layout == NULL)
        return NULL;
    return g_strndup(type->event_name, strcspn(type->event_name, "/"));
}

static const TlField *get_field(const TlLayout *layout, guint index)
{
    return layout != NULL && index < layout->n_fields ? &layout->fields[index] : NULL;
}

static const TlField *find_context(const TlLayout *layout)
{
    for (guint i = 0; i < 2; i++) {
        const TlField *field = get_field(layout, i);
        if (field != NULL && field->type == TL_FIELD_GUID && g_ascii_strcasecmp(field->name, "ContextId") == 0)
            return field;
    }
    return NULL;
}

static guint count_common_fields(const TlLayout *first, const TlLayout *second)
{
    for (guint count = 0;; count++) {
        const TlField *a = get_field(first, count), *b = get_field(second, count);
        if (count == MAX_SHARED_FIELDS || a == NULL || b == NULL || g_ascii_strcasecmp(a->name, b->name) != 0 ||
            a->type >= TL_FIELD_PAD || a->count.kind != TL_EXTENT_NONE)
            return count;
    }
}

static gboolean is_key_name(const char *name)
{
    gsize length = strlen(name);
    return !g_str_equal(name, "ClrInstanceID") && ((length >= 2 && g_ascii_strcasecmp(name + length - 2, "id") == 0) ||
                                                   g_str_equal(name, "Name") || g_str_equal(name, "Count"));
}

/* What all the types of a kind have in common. */
typedef struct {
    const TlLayout *layout;
    guint n_fields;
    guint roles;       /* a bit for each TlPairRole that was recorded */
    gboolean is_bound; /* the bindings give its key */
} Shared;

static void clear_kind(gpointer kind)
{
    g_free(((TlPairKind *)kind)->name);
}

static gboolean has_flag(const TlFact *fact, guint member)
{
    return fact->members != NULL && tl_fact_get_uint(fact, member, 0) != 0;
}

/* Sets the rule's kind, which is added if it is new. */
static void set_kind(TlPairRule *rule, GArray *kinds, TlIdMap *numbers, const char *provider, const char *name)
{
    rule->kind_key = tl_pair_key_add(tl_hash_bytes(provider, strlen(provider)), tl_hash_bytes(name, strlen(name)));
    if (tl_id_map_get(numbers, rule->kind_key) == 0) {
        TlPairKind kind = {provider, g_strdup(*name != '\0' ? name : provider)};
        tl_id_map_set(numbers, rule->kind_key, g_array_append_val(kinds, kind)->len);
    }
    rule->kind = tl_id_map_get(numbers, rule->kind_key) - 1;
}

/* The part of a type's rule that does not depend on other types. */
static void begin_rule(TlPairRules *rules, guint32 index, const TlType *type, const TlFact *fact, TlIdMap *numbers)
{
    TlPairRule *rule = &rules->rules[index];
    TlPairRole role = fact->kind == START ? TL_PAIR_START : TL_PAIR_STOP;
    g_autofree char *name = fact->kind == BY_NAME ? classify_by_name(type, &role) : tl_fact_dup_text(fact, NAME);
    if (name == NULL)
        return;
    rule->role = role;
    rule->per_process = has_flag(fact, PER_PROCESS);
    rule->stops_outside = has_flag(fact, STOPS_OUTSIDE);
    rule->key = fact->kind != BY_NAME ? tl_fact_get_field(fact, KEY) : NULL;
    set_kind(rule, rules->kinds, numbers, type->provider, name);
    g_array_index(rules->kinds, TlPairKind, rule->kind).flags |=
        (has_flag(fact, RUNTIME) ? TL_PAIR_RUNTIME : 0) | (has_flag(fact, LIFETIME) ? TL_PAIR_LIFETIME : 0);
}

static void finish_rule(TlPairRule *rule, const TlType *type, const TlPairKind *kind, const Shared *shared)
{
    /* A word alone may mislead, as in "Backend" or an exception's Start. So a type without a partner counts only if its
     * opcode says that it is a Start or Stop. */
    gboolean has_partner = shared->roles == (1U << TL_PAIR_START | 1U << TL_PAIR_STOP);
    gboolean has_opcode =
        type->stored->kind == TL_KEY_ID && type->opcode == (gint32)rule->role && !(kind->flags & TL_PAIR_RUNTIME);
    if (!has_partner && !has_opcode) {
        rule->role = TL_PAIR_NONE;
        return;
    }
    rule->n_shared_fields = shared->n_fields;
    if (!shared->is_bound && rule->context == NULL && shared->n_fields > 0 && is_key_name(type->layout->fields[0].name))
        rule->key = &type->layout->fields[0];
}

static gpointer build_rules(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlBinder *binder = tl_binder_get(trace, &facts);
    guint n_types = tl_trace_get_n_types(trace);
    TlPairRules *rules = g_new(TlPairRules, 1);
    *rules = (TlPairRules){g_new0(TlPairRule, n_types), g_array_new(FALSE, FALSE, sizeof(TlPairKind))};
    g_array_set_clear_func(rules->kinds, clear_kind);
    g_auto(TlIdMap) numbers = {0};
    g_autofree Shared *shared = g_new0(Shared, n_types);

    for (guint32 i = 0; i < n_types; i++) {
        const TlType *type = tl_trace_get_type(trace, i);
        TlPairRule *rule = &rules->rules[i];
        TlFact fact = {.kind = BY_NAME};
        tl_binder_match_type(binder, i, &fact);
        rule->context = find_context(type->layout);
        if (tl_type_was_recorded(type))
            begin_rule(rules, i, type, &fact, &numbers);
        if (rule->role == TL_PAIR_NONE)
            continue;
        Shared *kind = &shared[rule->kind];
        if (kind->roles == 0)
            *kind = (Shared){.layout = type->layout, .n_fields = MAX_SHARED_FIELDS};
        kind->n_fields = MIN(kind->n_fields, count_common_fields(kind->layout, type->layout));
        kind->roles |= 1U << rule->role;
        kind->is_bound |= fact.kind != BY_NAME;
    }
    for (guint32 i = 0; i < n_types; i++) {
        TlPairRule *rule = &rules->rules[i];
        if (rule->role != TL_PAIR_NONE)
            finish_rule(rule, tl_trace_get_type(trace, i), tl_pair_rules_get_kind(rules, rule->kind),
                        &shared[rule->kind]);
    }
    return rules;
}

static void free_rules(gpointer data)
{
    TlPairRules *rules = data;
    g_array_unref(rules->kinds);
    g_free(rules->rules);
    g_free(rules);
}

const TlPairRules *tl_pair_rules_get(TlTrace *trace)
{
    static const TlMemo memo = {build_rules, free_rules};
    return tl_trace_get_memo(trace, &memo, NULL, NULL);
}

static guint64 hash_id(const TlGuid *id, guint64 scope)
{
    return tl_hash_mix(tl_hash_bytes(id, sizeof *id), scope) | 1;
}

TlPairOrigin tl_pair_origin(const TlCatalog *catalog, const TlEvent *event, const TlGuid *id, guint32 scope)
{
    TlPairOrigin origin = {tl_catalog_get_thread(catalog, event->thread)->process, event->thread};
    gint64 pid = tl_catalog_get_process(catalog, origin.process)->pid;
    guint64 process_scope = (guint64)origin.process << 32;
    if (id != NULL && !tl_guid_is_none(id)) {
        origin.is_path = tl_activity_id_is_path(id, pid);
        origin.id = hash_id(id, origin.is_path ? process_scope : scope);
    }
    if (event->related != NULL && !tl_guid_is_none(event->related))
        origin.related = hash_id(event->related, tl_activity_id_is_path(event->related, pid) ? process_scope : scope);
    return origin;
}

/* The key that stands for the caller's activity, or 0. A Stop without any activity id is usually that of a Start from
 * before the trace, so it must not end just any outermost pair. */
static guint64 get_fallback_key(const TlPairRule *rule, const TlPairOrigin *origin)
{
    guint64 caller = rule->role == TL_PAIR_START ? origin->related : origin->id;
    if ((rule->role == TL_PAIR_START && !origin->is_path) || (caller == 0 && !rule->stops_outside))
        return 0;
    return tl_pair_key_add(rule->kind_key, caller != 0 ? caller : origin->process);
}

TlPairKey tl_pair_rule_get_key(const TlPairRule *rule, const TlPairOrigin *origin, const TlRecord *record)
{
    TlPairKey key = {0};
    for (guint i = 0; i < rule->n_shared_fields && i < record->n_values; i++)
        if (record->values[i].kind < TL_VALUE_ARRAY)
            key.tag = tl_pair_key_add_value(key.tag, &record->values[i]);
    if (rule->per_process || rule->key != NULL) {
        key.key = tl_pair_key_add(rule->kind_key, origin->process);
        key.key = tl_pair_key_add(key.key, tl_pair_key_add_value(0, tl_record_get(record, rule->key)));
    } else {
        key.key = tl_pair_key_add(rule->kind_key, origin->id != 0 ? origin->id : origin->thread);
        key.fallback = get_fallback_key(rule, origin);
    }
    return key;
}
