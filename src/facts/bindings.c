#include "facts/bindings.h"

#include "base/sort/compare.h"
#include "facts/binding-resources.h"
#include "model/layout/layout-lexer.h"
#include "model/schemas.h"

#define BUILTIN_FOLDER "/org/tracelark/Tracelark/bindings/"
#define ANY_DEPTH "*."

/* Messages of this file are not translated: only a contributor who edits the bindings can see them. */

typedef struct {
    TlBindings *bindings;
    TlLexer lexer;
    const char *provider; /* of the last `provider` statement */
    const char *place;
} Parser;

static void free_binding(gpointer data)
{
    TlBinding *binding = data;
    for (guint i = 0; i < binding->members->len; i++)
        g_ptr_array_unref(g_array_index(binding->members, TlMemberBinding, i).field.paths);
    for (guint i = 0; i < binding->conditions->len; i++) {
        g_ptr_array_unref(g_array_index(binding->conditions, TlFactCondition, i).field.paths);
        g_array_unref(g_array_index(binding->conditions, TlFactCondition, i).values);
    }
    g_array_unref(binding->members);
    g_array_unref(binding->conditions);
    g_free(binding);
}

static void free_map(gpointer map)
{
    g_array_unref(((TlFactMap *)map)->entries);
    g_free(map);
}

TlBindings *tl_bindings_new(void)
{
    TlBindings bindings = {
        .list = g_ptr_array_new_with_free_func(free_binding),
        .kinds = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
        .maps = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_map),
        .advice = g_array_new(FALSE, FALSE, sizeof(TlRecordingAdvice)),
        .strings = g_string_chunk_new(4096),
    };
    return g_memdup2(&bindings, sizeof bindings);
}

void tl_bindings_free(TlBindings *bindings)
{
    g_ptr_array_unref(bindings->list);
    g_hash_table_unref(bindings->kinds);
    g_hash_table_unref(bindings->maps);
    g_array_unref(bindings->advice);
    g_string_chunk_free(bindings->strings);
    g_free(bindings);
}

static char *read_word(Parser *parser)
{
    return g_string_chunk_insert(parser->bindings->strings, tl_lexer_word(&parser->lexer));
}

static char *read_name(Parser *parser)
{
    return g_string_chunk_insert(parser->bindings->strings, tl_lexer_name(&parser->lexer));
}

static guint64 read_number(Parser *parser)
{
    return tl_lexer_number(&parser->lexer, tl_lexer_word(&parser->lexer), G_MAXUINT64);
}

static TlValue make_text(const char *text)
{
    static const TlField field = {"constant", TL_FIELD_ASTR};
    return (TlValue){&field, TL_VALUE_TEXT8, (guint32)strlen(text), .data = (const guint8 *)text};
}

static TlValue read_constant(Parser *parser)
{
    static const TlField field = {"constant", TL_FIELD_U64};
    if (g_ascii_isdigit(tl_lexer_peek(&parser->lexer)))
        return (TlValue){&field, TL_VALUE_UINT, .number = read_number(parser)};
    return make_text(read_word(parser));
}

static void read_field_reference(Parser *parser, TlFieldReference *field)
{
    do
        g_ptr_array_add(field->paths, read_word(parser));
    while (tl_lexer_accept(&parser->lexer, ','));
    if (tl_lexer_accept(&parser->lexer, '[')) {
        field->key = read_word(parser);
        tl_lexer_expect(&parser->lexer, ']');
    }
}

static void read_condition(Parser *parser, TlBinding *binding, gboolean is_negated)
{
    TlFactCondition condition = {{g_ptr_array_new()}, g_array_new(FALSE, FALSE, sizeof(TlValue)), is_negated};
    read_field_reference(parser, &condition.field);
    for (char sign = '='; tl_lexer_accept(&parser->lexer, sign); sign = ',') {
        TlValue value = read_constant(parser);
        g_array_append_val(condition.values, value);
    }
    g_array_append_val(binding->conditions, condition);
}

static void read_member(Parser *parser, TlBinding *binding, const char *name)
{
    TlMemberBinding member = {name, {g_ptr_array_new()}};
    for (guint i = 0; i < binding->members->len; i++)
        if (g_str_equal(g_array_index(binding->members, TlMemberBinding, i).name, name))
            tl_lexer_fail(&parser->lexer, "“%s” is given twice", name);
    tl_lexer_expect(&parser->lexer, '=');
    char first = tl_lexer_peek(&parser->lexer);
    if (first == '"' || g_ascii_isdigit(first))
        member.constant = read_constant(parser);
    else if (first != '@')
        read_field_reference(parser, &member.field);
    if (member.constant.field == NULL && tl_lexer_accept(&parser->lexer, '@'))
        member.map_name = read_word(parser);
    g_array_append_val(binding->members, member);
}

static void read_event(Parser *parser, TlBinding *binding)
{
    static const struct {
        const char *word;
        TlTypeFlags flag;
    } flags[] = {{"<cpu-sample>", TL_TYPE_CPU_SAMPLE},
                 {"<wall-sample>", TL_TYPE_WALL_SAMPLE},
                 {"<sample>", TL_TYPE_SAMPLE},
                 {"<stack-record>", TL_TYPE_STACK_RECORD},
                 {"<log-record>", TL_TYPE_LOG_RECORD}};
    if (g_ascii_isdigit(tl_lexer_peek(&parser->lexer))) {
        binding->id = (gint64)tl_lexer_number(&parser->lexer, tl_lexer_word(&parser->lexer), G_MAXINT32);
        return;
    }
    const char *name = read_name(parser);
    for (gsize i = 0; i < G_N_ELEMENTS(flags); i++)
        binding->flag |= g_str_equal(name, flags[i].word) ? flags[i].flag : 0;
    if (binding->flag == 0 && *name == '<')
        tl_lexer_fail(&parser->lexer, "“%s” is no flag of event types", name);
    else if (binding->flag == 0 && !g_str_equal(name, "*"))
        binding->event = name;
}

static void read_binding(Parser *parser, const char *kind)
{
    TlBinding *binding = g_new(TlBinding, 1);
    *binding = (TlBinding){
        .kind = kind,
        .provider = parser->provider,
        .id = -1,
        .members = g_array_new(FALSE, FALSE, sizeof(TlMemberBinding)),
        .conditions = g_array_new(FALSE, FALSE, sizeof(TlFactCondition)),
        .place = g_string_chunk_insert(parser->bindings->strings, parser->place),
    };
    g_ptr_array_add(parser->bindings->list, binding);
    if (parser->provider == NULL)
        tl_lexer_fail(&parser->lexer, "a provider must be named first");
    read_event(parser, binding);
    while (tl_lexer_peek(&parser->lexer) != '\0') {
        const char *word = read_word(parser);
        if (g_str_equal(word, "if") || g_str_equal(word, "unless"))
            read_condition(parser, binding, g_str_equal(word, "unless"));
        else
            read_member(parser, binding, word);
    }
}

static void read_kind(Parser *parser)
{
    char *name = read_word(parser);
    GPtrArray *members = g_ptr_array_new();
    if (!g_hash_table_insert(parser->bindings->kinds, name, members))
        tl_lexer_fail(&parser->lexer, "the fact “%s” is declared twice", name);
    while (tl_lexer_peek(&parser->lexer) != '\0')
        g_ptr_array_add(members, read_word(parser));
}

static void read_advice(Parser *parser, gboolean is_for_fact)
{
    const char *kind = read_word(parser);
    if (is_for_fact && !g_hash_table_contains(parser->bindings->kinds, kind))
        tl_lexer_fail(&parser->lexer, "no fact “%s” is declared before this line", kind);
    while (tl_lexer_peek(&parser->lexer) != '\0')
        g_array_append_vals(parser->bindings->advice, &(TlRecordingAdvice){kind, read_word(parser)}, 1);
}

static TlFactMap *new_map(gboolean by_bits)
{
    return g_memdup2(&(TlFactMap){by_bits, g_array_new(FALSE, FALSE, sizeof(TlFactMapEntry))}, sizeof(TlFactMap));
}

static void read_map(Parser *parser, gboolean by_bits)
{
    char *name = read_word(parser);
    TlFactMap *map = new_map(by_bits);
    if (!g_hash_table_insert(parser->bindings->maps, name, map))
        tl_lexer_fail(&parser->lexer, "the map “%s” is defined twice", name);
    while (tl_lexer_peek(&parser->lexer) != '\0') {
        TlFactMapEntry entry = {.is_default = tl_lexer_accept(&parser->lexer, '*')};
        entry.number = entry.is_default ? 0 : read_number(parser);
        tl_lexer_expect(&parser->lexer, '=');
        entry.result = read_constant(parser);
        g_array_append_val(map->entries, entry);
    }
}

static void read_statement(Parser *parser)
{
    const char *word = read_word(parser);
    if (g_str_equal(word, "provider"))
        parser->provider = read_name(parser);
    else if (g_str_equal(word, "fact"))
        read_kind(parser);
    else if (g_str_equal(word, "record") || g_str_equal(word, "advice"))
        read_advice(parser, g_str_equal(word, "record"));
    else if (g_str_equal(word, "map") || g_str_equal(word, "bitmap"))
        read_map(parser, g_str_equal(word, "bitmap"));
    else
        read_binding(parser, word);
    if (tl_lexer_peek(&parser->lexer) != '\0')
        tl_lexer_fail(&parser->lexer, "there is more after the statement");
}

gboolean tl_bindings_add_text(TlBindings *bindings, const char *file_name, const char *text, GError **error)
{
    g_autoptr(GString) word = g_string_new(NULL);
    Parser parser = {bindings};
    for (guint line = 1; *text != '\0';) {
        g_autofree char *place = g_strdup_printf("%s:%u", file_name, line);
        parser.place = place;
        parser.lexer = (TlLexer){.at = text, .word = word};
        /* A line that begins with a space continues the statement. */
        do {
            text += strcspn(text, "\n");
            text += *text == '\n';
            line++;
        } while (*text == ' ');
        parser.lexer.end = text;
        if (tl_lexer_peek(&parser.lexer) != '\0')
            read_statement(&parser);
        g_autofree char *fault = parser.lexer.fault;
        if (fault != NULL)
            return tl_fail(error, TL_ERROR_FORMAT, "%s: %s", place, fault);
    }
    return TRUE;
}

static const TlValueMap *find_layout_map(const char *name)
{
    const TlSchemas *builtin = tl_schemas_get_builtin();
    for (guint i = 0; i < tl_schemas_get_n_layouts(builtin); i++) {
        const TlLayout *layout = tl_schemas_get_layout(builtin, i);
        for (const TlField *field = layout->fields; field < layout->fields + layout->n_fields; field++)
            if (field->map != NULL && g_str_equal(field->map->name, name))
                return field->map;
    }
    return NULL;
}

/* A map of the bindings, or else a copy of the one of that name in the built-in layouts. */
static const TlFactMap *find_map(TlBindings *bindings, const char *name)
{
    TlFactMap *map = g_hash_table_lookup(bindings->maps, name);
    const TlValueMap *original = map == NULL ? find_layout_map(name) : NULL;
    if (original == NULL)
        return map;
    map = new_map(original->bits);
    for (const TlMapEntry *entry = original->entries; entry < original->entries + original->n_entries; entry++)
        g_array_append_vals(map->entries, &(TlFactMapEntry){.number = entry->value, .result = make_text(entry->label)},
                            1);
    g_hash_table_insert(bindings->maps, (char *)name, map);
    return map;
}

gboolean tl_bindings_kind_has_member(const TlBindings *bindings, const char *kind, const char *member)
{
    GPtrArray *members = g_hash_table_lookup(bindings->kinds, kind);
    return members != NULL && g_ptr_array_find_with_equal_func(members, member, g_str_equal, NULL);
}

/* Flags of types go first, then single events, then all events of a provider. */
static int get_rank(const TlBinding *binding)
{
    return binding->flag != 0 ? 0 : binding->event != NULL || binding->id >= 0 || binding->conditions->len > 0 ? 1 : 2;
}

static int compare_ranks(gconstpointer a, gconstpointer b)
{
    return get_rank(*(TlBinding *const *)a) - get_rank(*(TlBinding *const *)b);
}

gboolean tl_bindings_finish(TlBindings *bindings, GError **error)
{
    for (guint i = 0; i < bindings->list->len; i++) {
        const TlBinding *binding = bindings->list->pdata[i];
        if (!g_hash_table_contains(bindings->kinds, binding->kind))
            return tl_fail(error, TL_ERROR_FORMAT, "%s: no fact “%s” is declared", binding->place, binding->kind);
        for (guint m = 0; m < binding->members->len; m++) {
            TlMemberBinding *member = &g_array_index(binding->members, TlMemberBinding, m);
            if (!tl_bindings_kind_has_member(bindings, binding->kind, member->name))
                return tl_fail(error, TL_ERROR_FORMAT, "%s: “%s” has no member “%s”", binding->place, binding->kind,
                               member->name);
            if (member->map_name != NULL && (member->map = find_map(bindings, member->map_name)) == NULL)
                return tl_fail(error, TL_ERROR_FORMAT, "%s: there is no map “%s”", binding->place, member->map_name);
        }
    }
    g_ptr_array_sort(bindings->list, compare_ranks);
    return TRUE;
}

static gpointer load_builtin(gpointer data)
{
    TlBindings *bindings = tl_bindings_new();
    tl_bindings_register_resource();
    g_auto(GStrv) names = g_resources_enumerate_children(BUILTIN_FOLDER, 0, NULL);
    qsort(names, g_strv_length(names), sizeof *names, tl_compare_strings);
    g_autoptr(GError) error = NULL;
    for (guint i = 0; names[i] != NULL && error == NULL; i++) {
        g_autofree char *path = g_strconcat(BUILTIN_FOLDER, names[i], NULL);
        g_autoptr(GBytes) text = g_resources_lookup_data(path, 0, NULL);
        tl_bindings_add_text(bindings, names[i], g_bytes_get_data(text, NULL), &error);
    }
    if (error != NULL || !tl_bindings_finish(bindings, &error))
        g_error("%s", error->message);
    return bindings;
}

const TlBindings *tl_bindings_get_builtin(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, load_builtin, NULL);
}

static gboolean matches_name(const char *pattern, const char *name)
{
    for (;; pattern++, name++) {
        pattern += *pattern == '/';
        name += *name == '/';
        if (*pattern == '*')
            return TRUE;
        if ((*pattern == '-' ? '.' : *pattern) != (*name == '-' ? '.' : *name))
            return FALSE;
        if (*pattern == '\0')
            return TRUE;
    }
}

gboolean tl_binding_matches_provider(const TlBinding *binding, const char *provider)
{
    return matches_name(binding->provider, provider);
}

gboolean tl_binding_matches_event(const TlBinding *binding, const char *name, gint64 id)
{
    return (binding->id < 0 || binding->id == id) && (binding->event == NULL || matches_name(binding->event, name));
}

static const TlField *find_at_any_depth(const TlField *fields, guint count, const char *name)
{
    for (guint i = 0; i < count; i++) {
        const TlField *found = g_str_equal(fields[i].name, name)
                                   ? &fields[i]
                                   : find_at_any_depth(fields[i].members, fields[i].n_members, name);
        if (found != NULL)
            return found;
    }
    return NULL;
}

const TlField *tl_field_reference_find(const TlFieldReference *reference, const TlLayout *layout)
{
    const TlField *field = NULL;
    for (guint i = 0; layout != NULL && field == NULL && i < reference->paths->len; i++) {
        const char *path = reference->paths->pdata[i];
        field = g_str_has_prefix(path, ANY_DEPTH)
                    ? find_at_any_depth(layout->fields, layout->n_fields, path + strlen(ANY_DEPTH))
                    : tl_layout_find_field(layout, path);
    }
    return field;
}

const char *tl_bindings_get_advice(const char *topic)
{
    const GArray *advice = tl_bindings_get_builtin()->advice;
    for (guint i = 0; i < advice->len; i++)
        if (g_str_equal(g_array_index(advice, TlRecordingAdvice, i).kind, topic))
            return g_array_index(advice, TlRecordingAdvice, i).options;
    g_return_val_if_reached("");
}
