#include "facts/binder.h"

#include "base/bounds.h"
#include "facts/bindings.h"
#include "facts/coverage.h"
#include "model/value-text.h"

/* A TlFieldReference, resolved for one layout. */
typedef struct {
    const TlField *field; /* or NULL */
    guint usual_index;    /* among the values of a record; G_MAXUINT if it has to be searched for */
    const char *key;
} BoundField;

struct TlBoundMember {
    BoundField source;
    TlValue constant; /* its `field` is NULL if there is none */
    TlFactMap map;    /* its `entries` are NULL if there is none */
};

typedef struct {
    BoundField source;
    const TlFactCondition *condition;
} BoundCondition;

/* A binding of one of the set's kinds. Its members are in the set's order, and their choices are resolved. */
typedef struct {
    const TlBinding *binding;
    guint kind;
    TlBoundMember *members;
    const TlFieldReference **fields; /* for each member, or NULL */
} SetBinding;

/* A binding that applies to one type. */
typedef struct Candidate {
    guint kind;
    TlBoundMember *members;
    guint n_conditions;
    BoundCondition *conditions;
    struct Candidate *next;
} Candidate;

typedef struct {
    Candidate *candidates;
    TlFactKinds kinds;
    TlLayout needed; /* its layout, up to the last field that a candidate reads; without fields if none does */
    guint pointer_size;
} BoundType;

struct TlBinder {
    const TlTrace *trace;
    guint n_types;
    BoundType *types;
};

G_LOCK_DEFINE_STATIC(binders); /* of the bindings of each set, and the binders of each trace */

static TlValue resolve_choice(TlValue value, const TlFactMember *member, const TlBinding *binding)
{
    static const TlField field = {"choice", TL_FIELD_U32};
    if (member->choices == NULL || value.field == NULL)
        return value;
    for (guint i = 0; value.kind == TL_VALUE_TEXT8 && member->choices[i] != NULL; i++)
        if (g_str_equal(member->choices[i], value.data))
            return (TlValue){&field, TL_VALUE_UINT, .number = i};
    g_error("%s: “%s” is no choice for “%s”", binding->place, tl_value_dup_text(&value), member->name);
}

static TlBoundMember resolve_member(const TlMemberBinding *given, const TlFactMember *member, const TlBinding *binding)
{
    TlBoundMember bound = {.constant = resolve_choice(given->constant, member, binding)};
    if (given->map != NULL)
        bound.map = (TlFactMap){given->map->by_bits, g_array_copy(given->map->entries)};
    for (guint i = 0; given->map != NULL && i < bound.map.entries->len; i++) {
        TlValue *result = &g_array_index(bound.map.entries, TlFactMapEntry, i).result;
        *result = resolve_choice(*result, member, binding);
    }
    return bound;
}

static SetBinding resolve_binding(const TlFactSet *set, const TlBinding *binding, guint kind)
{
    SetBinding result = {binding, kind, g_new0(TlBoundMember, set->n_members),
                         g_new0(const TlFieldReference *, set->n_members)};
    for (guint i = 0; i < binding->members->len; i++) {
        const TlMemberBinding *given = &g_array_index(binding->members, TlMemberBinding, i);
        for (guint m = 0; m < set->n_members; m++) {
            if (g_str_equal(set->members[m].name, given->name)) {
                result.members[m] = resolve_member(given, &set->members[m], binding);
                result.fields[m] = &given->field;
            }
        }
    }
    return result;
}

static void check_names(const TlBindings *bindings, const TlFactSet *set)
{
    g_assert(set->n_kinds <= 8 * sizeof(TlFactKinds));
    for (guint kind = 0; kind < set->n_kinds; kind++)
        if (set->kinds[kind] != NULL && !g_hash_table_contains(bindings->kinds, set->kinds[kind]))
            g_error("The bindings declare no fact “%s”", set->kinds[kind]);
    for (guint m = 0; m < set->n_members; m++) {
        gboolean is_declared = FALSE;
        for (guint kind = 0; kind < set->n_kinds; kind++)
            is_declared |= set->kinds[kind] != NULL &&
                           tl_bindings_kind_has_member(bindings, set->kinds[kind], set->members[m].name);
        if (!is_declared)
            g_error("No fact of the set has a member “%s”", set->members[m].name);
    }
}

/* The SetBindings, which are made once and last for ever. Call it with the lock. */
static const GArray *get_set_bindings(const TlFactSet *set)
{
    static GHashTable *by_set;
    if (by_set == NULL)
        by_set = g_hash_table_new(NULL, NULL);
    GArray *result = g_hash_table_lookup(by_set, set);
    if (result != NULL)
        return result;

    const TlBindings *bindings = tl_bindings_get_builtin();
    check_names(bindings, set);
    result = g_array_new(FALSE, FALSE, sizeof(SetBinding));
    for (guint i = 0; i < bindings->list->len; i++) {
        const TlBinding *binding = bindings->list->pdata[i];
        for (guint kind = 0; kind < set->n_kinds; kind++) {
            if (g_strcmp0(set->kinds[kind], binding->kind) == 0) {
                SetBinding resolved = resolve_binding(set, binding, kind);
                g_array_append_val(result, resolved);
            }
        }
    }
    g_hash_table_insert(by_set, (gpointer)set, result);
    return result;
}

static BoundField bind_field(const TlFieldReference *reference, const TlLayout *layout)
{
    BoundField bound = {tl_field_reference_find(reference, layout), G_MAXUINT, reference->key};
    /* Up to the first array or struct, each field other than padding gives one value. */
    for (guint i = 0, index = 0; bound.field != NULL && i < layout->n_fields; i++) {
        const TlField *field = &layout->fields[i];
        if (field == bound.field)
            bound.usual_index = index;
        if (field->count.kind != TL_EXTENT_NONE || field->type == TL_FIELD_STRUCT)
            break;
        index += field->type != TL_FIELD_PAD;
    }
    return bound;
}

static gboolean applies_to(const TlBinding *binding, const TlType *type)
{
    if ((binding->flag != 0 && !(type->stored->flags & binding->flag)) ||
        !tl_binding_matches_provider(binding, type->provider) ||
        !tl_binding_matches_event(binding, type->event_name, type->stored->id))
        return FALSE;
    for (guint i = 0; i < binding->conditions->len; i++) {
        const TlFactCondition *condition = &g_array_index(binding->conditions, TlFactCondition, i);
        gboolean has_field = tl_field_reference_find(&condition->field, type->layout) != NULL;
        gboolean asks_for_field_only = condition->values->len == 0 && condition->field.key == NULL;
        if (condition->is_negated ? has_field && asks_for_field_only : !has_field)
            return FALSE;
    }
    return TRUE;
}

/* Lengthens `needed` to include a field of `layout`, which may be NULL. */
static void add_needed_field(TlLayout *needed, const TlLayout *layout, const TlField *field)
{
    if (field == NULL)
        return;
    guint count = 1; /* a field inside a struct is not found, and so needs them all */
    while (count < layout->n_fields && &layout->fields[count - 1] != field)
        count++;
    count = MAX(count, needed->n_fields);
    *needed = *layout;
    needed->n_fields = count;
}

static Candidate *new_candidate(const TlFactSet *set, const SetBinding *one, const TlLayout *layout, TlLayout *needed)
{
    const GArray *conditions = one->binding->conditions;
    Candidate *candidate = g_new(Candidate, 1);
    *candidate = (Candidate){.kind = one->kind,
                             .members = g_memdup2(one->members, set->n_members * sizeof *one->members),
                             .conditions = g_new(BoundCondition, conditions->len)};
    for (guint m = 0; m < set->n_members; m++) {
        if (one->fields[m] != NULL)
            candidate->members[m].source = bind_field(one->fields[m], layout);
        add_needed_field(needed, layout, candidate->members[m].source.field);
    }
    for (guint i = 0; i < conditions->len; i++) {
        const TlFactCondition *condition = &g_array_index(conditions, TlFactCondition, i);
        BoundCondition bound = {bind_field(&condition->field, layout), condition};
        add_needed_field(needed, layout, bound.source.field);
        if (bound.source.field != NULL)
            candidate->conditions[candidate->n_conditions++] = bound;
    }
    return candidate;
}

static BoundType bind_type(const TlFactSet *set, const GArray *bindings, const TlType *type)
{
    BoundType bound = {.pointer_size = type->stored->pointer_size};
    Candidate **link = &bound.candidates;
    for (guint i = 0; i < bindings->len && tl_type_was_recorded(type); i++) {
        const SetBinding *one = &g_array_index(bindings, SetBinding, i);
        if (!applies_to(one->binding, type))
            continue;
        *link = new_candidate(set, one, type->layout, &bound.needed);
        bound.kinds |= TL_KIND(one->kind);
        if ((*link)->n_conditions == 0)
            break;
        link = &(*link)->next;
    }
    return bound;
}

static void free_binder(gpointer data)
{
    TlBinder *binder = data;
    for (guint32 type = 0; type < binder->n_types; type++) {
        for (Candidate *candidate = binder->types[type].candidates, *next; candidate != NULL; candidate = next) {
            next = candidate->next;
            g_free(candidate->members);
            g_free(candidate->conditions);
            g_free(candidate);
        }
    }
    g_free(binder->types);
    g_free(binder);
}

static gpointer new_binder_table(TlTrace *trace, const TlTask *task, GError **error)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_binder);
}

const TlBinder *tl_binder_get(const TlTrace *trace, const TlFactSet *set)
{
    static const TlMemo memo = {new_binder_table, (GDestroyNotify)g_hash_table_unref};
    GHashTable *by_set = tl_trace_get_memo((TlTrace *)trace, &memo, NULL, NULL);
    G_LOCK(binders);
    TlBinder *binder = g_hash_table_lookup(by_set, set);
    if (binder == NULL) {
        const GArray *bindings = get_set_bindings(set);
        guint n_types = tl_trace_get_n_types(trace);
        binder = g_memdup2(&(TlBinder){trace, n_types, g_new(BoundType, n_types)}, sizeof *binder);
        for (guint32 type = 0; type < n_types; type++)
            binder->types[type] = bind_type(set, bindings, tl_trace_get_type(trace, type));
        g_hash_table_insert(by_set, (gpointer)set, binder);
    }
    G_UNLOCK(binders);
    return binder;
}

char *tl_fact_set_dup_advice(const TlFactSet *set, TlFactKinds kinds, const char *problem)
{
    const GArray *advice = tl_bindings_get_builtin()->advice;
    g_autoptr(GString) ways = g_string_new(NULL);
    for (guint i = 0; i < advice->len; i++) {
        const TlRecordingAdvice *one = &g_array_index(advice, TlRecordingAdvice, i);
        for (guint kind = 0; kind < set->n_kinds; kind++)
            if (kinds & TL_KIND(kind) && g_strcmp0(set->kinds[kind], one->kind) == 0)
                g_string_append_printf(ways, "%s%s", ways->len > 0 ? _("; or ") : "", one->options);
    }
    /* Translators: a sentence such as "This trace has no exceptions", and command-line options */
    return ways->len > 0
               ? g_strdup_printf(_("%s. If you expected some, check that it was collected with %s"), problem, ways->str)
               : g_strdup(problem);
}

TlFactKinds tl_binder_get_kinds(const TlBinder *binder, guint32 type)
{
    return binder->types[type].kinds;
}

gboolean tl_binder_has_events(const TlBinder *binder, TlFactKinds kinds)
{
    for (guint32 type = 0; type < binder->n_types; type++)
        if (binder->types[type].kinds & kinds && tl_trace_get_type(binder->trace, type)->count > 0)
            return TRUE;
    return FALSE;
}

gboolean tl_binder_was_recorded(const TlBinder *binder, TlFactKinds kinds)
{
    for (guint32 type = 0; type < binder->n_types; type++)
        if (binder->types[type].kinds & kinds)
            return TRUE;
    return FALSE;
}

gboolean tl_binder_lacks_events(const TlBinder *binder, TlFactKinds kinds)
{
    for (guint32 type = 0; type < binder->n_types; type++)
        if (binder->types[type].kinds & kinds && tl_coverage_lacks_type(tl_trace_get_type(binder->trace, type)))
            return TRUE;
    return FALSE;
}

guint8 *tl_binder_dup_types(const TlBinder *binder, TlFactKinds kinds)
{
    guint8 *flags = g_new0(guint8, binder->n_types + 1);
    for (guint32 type = 0; type < binder->n_types; type++)
        flags[type] = (binder->types[type].kinds & kinds) != 0;
    return flags;
}

gboolean tl_binder_needs_record(const TlBinder *binder, guint32 type)
{
    return binder->types[type].needed.n_fields > 0;
}

const TlRecord *tl_binder_decode(const TlBinder *binder, const TlEvent *event, TlRecord *record)
{
    const BoundType *type = &binder->types[event->type];
    if (type->needed.n_fields == 0)
        return NULL;
    tl_record_decode(record, &type->needed, type->pointer_size, event->payload, event->size);
    return record;
}

/* Whether the value is the ASCII text `pattern`, which may begin or end with a * for any text. */
static gboolean matches_text(const TlValue *value, const char *pattern, gsize length)
{
    if (value->kind != TL_VALUE_TEXT8 && value->kind != TL_VALUE_TEXT16)
        return FALSE;
    gboolean is_open_before = *pattern == '*', is_open_after = length > 1 && pattern[length - 1] == '*';
    pattern += is_open_before;
    length -= (gsize)(is_open_before + is_open_after);
    gsize unit = value->kind == TL_VALUE_TEXT16 ? 2 : 1, n_units = value->size / unit;
    if (n_units < length)
        return FALSE;
    gsize last_start = is_open_before ? n_units - length : 0;
    for (gsize start = is_open_after ? 0 : n_units - length; start <= last_start; start++) {
        const guint8 *at = value->data + start * unit;
        gsize i = 0;
        while (i < length && at[i * unit] == (guint8)pattern[i] && (unit == 1 || at[i * unit + 1] == 0))
            i++;
        if (i == length)
            return TRUE;
    }
    return FALSE;
}

static const TlValue *find_by_key(const TlValue *list, const char *key)
{
    if (list == NULL || list->kind != TL_VALUE_ARRAY)
        return NULL;
    gsize length = strlen(key);
    for (const TlValue *pair = list + 1; pair < tl_value_next(list); pair = tl_value_next(pair))
        if (pair->kind == TL_VALUE_STRUCT && pair->size == 2 && matches_text(pair + 1, key, length))
            return pair + 2;
    return NULL;
}

static inline const TlValue *read_field(const BoundField *source, const TlRecord *record)
{
    if (source->field == NULL || record == NULL)
        return NULL;
    const TlValue *value = source->usual_index < record->n_values ? &record->values[source->usual_index]
                                                                  : tl_record_get(record, source->field);
    return source->key != NULL ? find_by_key(value, source->key) : value;
}

static gboolean holds(const BoundCondition *bound, const TlRecord *record)
{
    const GArray *accepted = bound->condition->values;
    const TlValue *value = read_field(&bound->source, record);
    gboolean matches = value != NULL && accepted->len == 0;
    for (guint i = 0; value != NULL && !matches && i < accepted->len; i++) {
        const TlValue *one = &g_array_index(accepted, TlValue, i);
        matches = one->kind == TL_VALUE_TEXT8 ? matches_text(value, (const char *)one->data, one->size)
                                              : value->kind <= TL_VALUE_BOOL && value->number == one->number;
    }
    return matches != bound->condition->is_negated;
}

gboolean tl_binder_match(const TlBinder *binder, const TlEvent *event, const TlRecord *record, TlFact *fact)
{
    for (const Candidate *one = binder->types[event->type].candidates; one != NULL; one = one->next) {
        guint n_held = 0;
        while (n_held < one->n_conditions && holds(&one->conditions[n_held], record))
            n_held++;
        if (n_held == one->n_conditions) {
            *fact = (TlFact){one->kind, event, record, one->members};
            return TRUE;
        }
    }
    return FALSE;
}

gboolean tl_binder_match_type(const TlBinder *binder, guint32 type, TlFact *fact)
{
    const Candidate *first = binder->types[type].candidates;
    if (first != NULL)
        *fact = (TlFact){.kind = first->kind, .members = first->members};
    return first != NULL;
}

const TlValue *tl_fact_map_number(const TlFact *fact, guint member, guint64 number)
{
    const TlFactMap *map = &fact->members[member].map;
    guint count = map->entries != NULL ? map->entries->len : 0;
    const TlFactMapEntry *entries = count > 0 ? &g_array_index(map->entries, TlFactMapEntry, 0) : NULL;
    /* Most long maps count up from 0. */
    if (!map->by_bits && number < count && entries[number].number == number)
        return &entries[number].result;
    for (guint i = 0; i < count; i++)
        if (entries[i].is_default || (map->by_bits ? (entries[i].number & number) != 0 : entries[i].number == number))
            return &entries[i].result;
    return NULL;
}

const TlValue *tl_fact_get(const TlFact *fact, guint member)
{
    const TlBoundMember *bound = &fact->members[member];
    if (bound->constant.field != NULL)
        return &bound->constant;
    const TlValue *value = read_field(&bound->source, fact->record);
    if (bound->map.entries == NULL || value == NULL)
        return value;
    return value->kind <= TL_VALUE_BOOL ? tl_fact_map_number(fact, member, value->number) : NULL;
}

guint64 tl_fact_get_uint(const TlFact *fact, guint member, guint64 fallback)
{
    const TlValue *value = tl_fact_get(fact, member);
    return value != NULL && value->kind <= TL_VALUE_BOOL ? value->number : fallback;
}

gint64 tl_fact_get_duration(const TlFact *fact, guint member)
{
    return (gint64)MIN(tl_fact_get_uint(fact, member, 0), (guint64)TL_MAX_TIME);
}

char *tl_fact_dup_text(const TlFact *fact, guint member)
{
    return tl_value_dup_text(tl_fact_get(fact, member));
}

const char *tl_fact_get_label(const TlFact *fact, guint member)
{
    const TlBoundMember *bound = &fact->members[member];
    const TlValue *value =
        bound->constant.field != NULL || bound->map.entries != NULL ? tl_fact_get(fact, member) : NULL;
    return value != NULL && value->kind == TL_VALUE_TEXT8 ? (const char *)value->data : NULL;
}

const TlField *tl_fact_get_field(const TlFact *fact, guint member)
{
    return fact->members[member].source.field;
}
