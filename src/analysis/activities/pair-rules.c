#include "analysis/activities/pair-rules.h"

#define CLR "Microsoft-Windows-DotNETRuntime"
#define TASKS "System.Threading.Tasks.TplEventSource"
#define KERNEL "Windows Kernel"
#define HTTP "Microsoft-Windows-HttpService"
#define HTTP_TASK "HTTP Request Trace Task/"

/* Types that the general rule gets wrong. One with no role pairs with nothing. */
static const struct Special {
    const char *provider;
    const char *event;
    TlPairRole role;
    const char *kind;
    const char *key; /* "" for the process alone */
} specials[] = {
    {CLR, "GC/SuspendEEStart", TL_ROLE_START, "GC/Suspension", ""},
    {CLR, "GC/RestartEEStop", TL_ROLE_STOP, "GC/Suspension", ""},
    {CLR, "GC/SuspendEEStop"},
    {CLR, "GC/RestartEEStart"},
    {KERNEL, "Process/Start", TL_ROLE_START, "Process", ""},
    {KERNEL, "Process/Stop", TL_ROLE_STOP, "Process", ""},
    {KERNEL, "Thread/Start", TL_ROLE_START, "Thread", "ThreadID"},
    {KERNEL, "Thread/Stop", TL_ROLE_STOP, "Thread", "ThreadID"},
    {"IIS_IsapiTrace", "W3Isapi/ISAPI_CALL_EXTENSION", TL_ROLE_START, "W3Isapi/ISAPI_EXTENSION"},
    {"IIS_IsapiTrace", "W3Isapi/ISAPI_EXTENSION_DONE", TL_ROLE_STOP, "W3Isapi/ISAPI_EXTENSION"},
    {HTTP, HTTP_TASK "Parse", TL_ROLE_START, "Request"},
    {HTTP, HTTP_TASK "FastSend", TL_ROLE_STOP, "Request"},
    {HTTP, HTTP_TASK "SendComplete", TL_ROLE_STOP, "Request"},
};

static const char *const lifetimes[] = {
    "Process", "Thread", "ProcessStart", "ThreadStart", "ThreadPoolWorkerThread", "IOThreadCreation", NULL};

static const char *const words[][2] = {
    {"Start", "Stop"}, {"Begin", "End"}, {"START", "END"}, {"Enter", "Leave"}, {"ENTER", "LEAVE"}};

static const struct Special *find_special(const TlType *type)
{
    for (guint i = 0; i < G_N_ELEMENTS(specials); i++)
        if (g_str_equal(specials[i].event, type->event_name) && g_str_equal(specials[i].provider, type->provider))
            return &specials[i];
    return NULL;
}

/* The name less `word`, which must end it or begin its last part; or NULL. */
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

/* Sets the role, and returns the name of the kind. */
static char *classify(const TlType *type, TlPairRole *role)
{
    const struct Special *special = find_special(type);
    if (special != NULL) {
        *role = special->role;
        return g_strdup(special->kind);
    }
    /* The kernel's DCStart and the rundown's list what already exists. */
    if (g_str_equal(type->provider, KERNEL) || strstr(type->event_name, "DCSt") || strstr(type->event_name, "DCEnd"))
        return NULL;
    /* The task library's pairs are awaits, which are no pieces of work and keep no id from start to end. */
    if (g_str_equal(type->provider, TASKS))
        return NULL;
    for (guint i = 0; i < 2 * G_N_ELEMENTS(words); i++) {
        char *stem = remove_word(type->event_name, words[i / 2][i % 2]);
        *role = i % 2 == 0 ? TL_ROLE_START : TL_ROLE_STOP;
        if (stem != NULL)
            return stem;
    }
    *role = type->opcode == TL_OPCODE_START ? TL_ROLE_START : TL_ROLE_STOP;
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
        if (count == TL_PAIR_HINTS || a == NULL || b == NULL || g_ascii_strcasecmp(a->name, b->name) != 0 ||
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
    guint n_common;
    guint roles; /* a bit for each that has events */
} Shared;

static void choose_key(TlPairRule *rule, const TlType *type, const Shared *shared)
{
    const struct Special *special = find_special(type);
    rule->n_hints = shared->n_common;
    if (special != NULL) {
        rule->one_per_process = g_strcmp0(special->key, "") == 0;
        rule->key = special->key != NULL ? tl_layout_find_field(type->layout, special->key) : NULL;
    } else if (rule->context == NULL && shared->n_common > 0 && is_key_name(type->layout->fields[0].name)) {
        rule->key = &type->layout->fields[0];
    }
}

static void clear_kind(gpointer kind)
{
    g_free(((TlPairKind *)kind)->name);
}

/* Takes `name`. */
static guint32 find_kind(GArray *kinds, GHashTable *numbers, const char *provider, char *name)
{
    char *key = g_strconcat(provider, "\n", name, NULL);
    gpointer number = GUINT_TO_POINTER(kinds->len);
    if (g_hash_table_lookup_extended(numbers, key, NULL, &number)) {
        g_free(key);
        g_free(name);
        return GPOINTER_TO_UINT(number);
    }
    gboolean runtime = g_str_has_prefix(provider, CLR);
    gboolean lifetime = g_strv_contains(lifetimes, name) && (runtime || strstr(provider, "Kernel") != NULL);
    TlPairKind kind = {provider, name, (runtime ? TL_PAIR_RUNTIME : 0) | (lifetime ? TL_PAIR_LIFETIME : 0)};
    if (*name == '\0') {
        g_free(name);
        kind.name = g_strdup(provider);
    }
    g_hash_table_insert(numbers, key, GUINT_TO_POINTER(kinds->len));
    return g_array_append_val(kinds, kind)->len - 1;
}

static gpointer build_rules(TlTrace *trace, const TlTask *task, GError **error)
{
    guint n_types = tl_trace_get_n_types(trace);
    TlPairRules *rules = g_new(TlPairRules, 1);
    *rules = (TlPairRules){g_new0(TlPairRule, n_types), g_array_new(FALSE, FALSE, sizeof(TlPairKind))};
    g_array_set_clear_func(rules->kinds, clear_kind);
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree Shared *shared = g_new0(Shared, n_types);

    for (guint32 i = 0; i < n_types; i++) {
        const TlType *type = tl_trace_get_type(trace, i);
        TlPairRule *rule = &rules->rules[i];
        TlPairRole role = TL_ROLE_NONE;
        char *name = tl_type_was_recorded(type) ? classify(type, &role) : NULL;
        rule->context = find_context(type->layout);
        if (name == NULL)
            continue;
        rule->role = role;
        rule->kind = find_kind(rules->kinds, numbers, type->provider, name);
        Shared *kind = &shared[rule->kind];
        if (kind->roles == 0)
            *kind = (Shared){type->layout, TL_PAIR_HINTS};
        kind->n_common = MIN(kind->n_common, count_common_fields(kind->layout, type->layout));
        kind->roles |= 1U << role;
    }
    for (guint32 i = 0; i < n_types; i++) {
        TlPairRule *rule = &rules->rules[i];
        const TlType *type = tl_trace_get_type(trace, i);
        if (rule->role == TL_ROLE_NONE)
            continue;
        /* A word alone may mislead, as in "Backend" or an exception's Start. Half a pair counts if its opcode says so.
         */
        gboolean whole = shared[rule->kind].roles == (1U << TL_ROLE_START | 1U << TL_ROLE_STOP);
        gboolean declared = type->stored->kind == TL_KEY_ID && type->opcode == (gint32)rule->role &&
                            !(g_array_index(rules->kinds, TlPairKind, rule->kind).flags & TL_PAIR_RUNTIME);
        if (whole || declared)
            choose_key(rule, type, &shared[rule->kind]);
        else
            rule->role = TL_ROLE_NONE;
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
