#include "model/layout/layout-parser.h"

#include "base/bounds.h"
#include "model/layout/layout-lexer.h"

/* A map or a field list. A list is kept as text and read again wherever it is taken in, so that its lengths and
 * counts find their fields there. */
typedef struct Definition {
    const char *start;
    const char *end;
    const TlValueMap *map;
    struct Definition *earlier; /* of the same name */
} Definition;

typedef struct {
    TlField field;
    const char *given_name; /* interned */
} Draft;

typedef struct {
    TlLexer lexer;
    TlLayoutArena *arena;
    GPtrArray *layouts;
    GPtrArray *definitions; /* owns them */
    GHashTable *maps;       /* interned name -> the latest Definition */
    GHashTable *lists;
    TlLayout heading; /* what the last provider, class or wpp statement said */
    GArray *drafts;   /* the fields in scope: those of the event, then of each open struct */
    guint n_slots;
    guint n_items;
    guint depth;
} Parser;

static const char *intern(Parser *parser, const char *word)
{
    return g_string_chunk_insert_const(parser->arena->strings, word);
}

static gpointer keep(Parser *parser, gpointer block)
{
    if (block != NULL)
        g_ptr_array_add(parser->arena->blocks, block);
    return block;
}

static void define(Parser *parser, GHashTable *table, const char *name, const TlValueMap *map)
{
    Definition *definition = g_new(Definition, 1);
    *definition = (Definition){parser->lexer.at, parser->lexer.end, map, g_hash_table_lookup(table, name)};
    g_ptr_array_add(parser->definitions, definition);
    g_hash_table_insert(table, (gpointer)name, definition);
}

/* Reads a name, and finds the definition of it that was in force at this place in the text. */
static const Definition *read_reference(Parser *parser, GHashTable *table)
{
    const char *name = intern(parser, tl_lexer_word(&parser->lexer));
    const Definition *definition = g_hash_table_lookup(table, name);
    while (definition != NULL && definition->end >= parser->lexer.at)
        definition = definition->earlier;
    if (definition == NULL)
        tl_lexer_fail(&parser->lexer, _("“%s” is not defined"), name);
    return definition;
}

static TlExtent refer_to_field(Parser *parser, const char *word)
{
    const char *name = intern(parser, word);
    for (guint i = parser->drafts->len; i-- > 0;) {
        Draft *draft = &g_array_index(parser->drafts, Draft, i);
        if (draft->given_name != name && draft->field.name != name)
            continue;
        if (draft->field.type > TL_FIELD_BOOL32 || draft->field.count.kind != TL_EXTENT_NONE)
            break;
        if (draft->field.slot == 0)
            draft->field.slot = ++parser->n_slots;
        return (TlExtent){TL_EXTENT_FIELD, draft->field.slot};
    }
    tl_lexer_fail(&parser->lexer, _("“%s” is not an earlier integer field"), name);
    return (TlExtent){TL_EXTENT_NONE};
}

static TlExtent read_extent(Parser *parser, char closer)
{
    static const char *const prefixes[] = {
        [TL_EXTENT_U16] = "u16", [TL_EXTENT_U32] = "u32", [TL_EXTENT_LOC] = "loc", [TL_EXTENT_REL] = "rel"};
    TlLexer *lexer = &parser->lexer;
    gboolean prefixed = tl_lexer_accept(lexer, '=');
    gboolean quoted = tl_lexer_peek(lexer) == '"';
    const char *word = tl_lexer_word(lexer);
    TlExtent extent = {TL_EXTENT_NONE};
    if (prefixed) {
        for (TlExtentKind kind = TL_EXTENT_U16; kind <= TL_EXTENT_REL; kind++)
            if (g_str_equal(word, prefixes[kind]))
                extent.kind = kind;
        if (extent.kind == TL_EXTENT_NONE)
            tl_lexer_fail(lexer, _("“=%s” is not a kind of count"), word);
    } else if (!quoted && g_str_equal(word, "*")) {
        extent.kind = TL_EXTENT_REST;
    } else if (!quoted && g_ascii_isdigit(*word)) {
        extent = (TlExtent){TL_EXTENT_FIXED, (guint32)tl_lexer_number(lexer, word, G_MAXUINT32)};
    } else {
        extent = refer_to_field(parser, word);
    }
    tl_lexer_expect(lexer, closer);
    return extent;
}

static TlFieldType read_type(TlLexer *lexer)
{
    const char *word = tl_lexer_word(lexer);
    for (TlFieldType type = 0; type < TL_FIELD_STRUCT; type++)
        if (g_str_equal(word, tl_field_type_get_word(type)))
            return type;
    tl_lexer_fail(lexer, _("“%s” is not a type"), word);
    return TL_FIELD_U8;
}

static TlFieldStyle read_style(TlLexer *lexer)
{
    const char *word = tl_lexer_word(lexer);
    for (TlFieldStyle style = TL_STYLE_HEX; style <= TL_STYLE_WAITTIME; style++)
        if (g_str_equal(word, tl_field_style_get_word(style)))
            return style;
    tl_lexer_fail(lexer, _("“%s” is not a style"), word);
    return TL_STYLE_PLAIN;
}

/* Moves the drafts from `first` on out of scope, into their final array. */
static const TlField *close_scope(Parser *parser, guint first, guint *count)
{
    *count = parser->drafts->len - first;
    TlField *fields = keep(parser, g_new(TlField, *count));
    for (guint i = 0; i < *count; i++)
        fields[i] = g_array_index(parser->drafts, Draft, first + i).field;
    g_array_set_size(parser->drafts, first);
    return fields;
}

static const char *make_unique(Parser *parser, guint first, const char *given_name)
{
    guint repeats = 0;
    gboolean taken = FALSE;
    for (guint i = first; i < parser->drafts->len; i++) {
        repeats += g_array_index(parser->drafts, Draft, i).given_name == given_name;
        taken |= g_array_index(parser->drafts, Draft, i).field.name == given_name;
    }
    const char *name = given_name;
    for (guint suffix = MAX(repeats, 1) + 1; taken; suffix++) {
        g_autofree char *numbered = g_strdup_printf("%s_%u", given_name, suffix);
        name = intern(parser, numbered);
        taken = FALSE;
        for (guint i = first; i < parser->drafts->len; i++)
            taken |= g_array_index(parser->drafts, Draft, i).field.name == name;
    }
    return name;
}

static void read_items(Parser *parser, guint first, TlLayout *layout);

static void read_field(Parser *parser, guint first, const char *name)
{
    TlLexer *lexer = &parser->lexer;
    TlField field = {.name = make_unique(parser, first, name)};
    if (tl_lexer_accept(lexer, '{')) {
        guint first_member = parser->drafts->len;
        read_items(parser, first_member, NULL);
        tl_lexer_expect(lexer, '}');
        field.type = TL_FIELD_STRUCT;
        field.members = close_scope(parser, first_member, &field.n_members);
    } else {
        field.type = read_type(lexer);
    }
    if (tl_lexer_accept(lexer, '('))
        field.length = read_extent(parser, ')');
    if (field.length.kind > TL_EXTENT_U32)
        tl_lexer_fail(lexer, _("only a count can lie elsewhere in the payload"));
    if (tl_lexer_accept(lexer, '['))
        field.count = read_extent(parser, ']');
    if (tl_lexer_accept(lexer, '@')) {
        const Definition *definition = read_reference(parser, parser->maps);
        field.map = definition != NULL ? definition->map : NULL;
    }
    if (tl_lexer_accept(lexer, '/'))
        field.style = read_style(lexer);
    Draft draft = {field, name};
    g_array_append_val(parser->drafts, draft);
}

static void read_attribute(Parser *parser, TlLayout *layout, const char *name)
{
    const struct {
        const char *name;
        const char **value;
    } texts[] = {{"message", &layout->message},
                 {"source", &layout->source},
                 {"function", &layout->function},
                 {"level", &layout->level},
                 {"flags", &layout->flags}};
    const char *word = tl_lexer_name(&parser->lexer);
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (g_str_equal(name, texts[i].name)) {
            *texts[i].value = intern(parser, word);
            return;
        }
    }
    if (g_str_equal(name, "opcode"))
        layout->opcode = (gint32)tl_lexer_number(&parser->lexer, word, G_MAXINT32);
    else
        tl_lexer_fail(&parser->lexer, _("“%s” is not an attribute"), name);
}

static void read_list(Parser *parser, guint first)
{
    TlLexer *lexer = &parser->lexer;
    const Definition *list = read_reference(parser, parser->lists);
    if (list == NULL)
        return;
    const char *at = lexer->at, *end = lexer->end;
    lexer->at = list->start;
    lexer->end = list->end;
    read_items(parser, first, NULL);
    lexer->at = at;
    lexer->end = end;
}

/* Fields into the scope that begins at draft `first` and, given a layout, its attributes. */
static void read_items(Parser *parser, guint first, TlLayout *layout)
{
    TlLexer *lexer = &parser->lexer;
    if (++parser->depth > TL_MAX_NESTING)
        tl_lexer_fail(lexer, _("fields are nested more than %d deep"), TL_MAX_NESTING);
    for (char next; (next = tl_lexer_peek(lexer)) != '\0' && next != '}';) {
        if (++parser->n_items > TL_MAX_FIELDS || ++parser->arena->n_fields > TL_MAX_FIELDS_IN_ALL) {
            tl_lexer_fail(lexer, _("there are too many fields"));
        } else if (tl_lexer_accept(lexer, '&')) {
            read_list(parser, first);
        } else {
            const char *name = intern(parser, tl_lexer_word(lexer));
            if (layout != NULL && tl_lexer_accept(lexer, '='))
                read_attribute(parser, layout, name);
            else if (tl_lexer_expect(lexer, ':'))
                read_field(parser, first, name);
        }
    }
    parser->depth--;
}

/* Points each length and count at its field, now that fields no longer move. */
static void link_extents(TlField *fields, guint count, const TlField **by_slot)
{
    for (TlField *field = fields; count-- > 0; field++) {
        by_slot[field->slot] = field;
        if (field->length.kind == TL_EXTENT_FIELD)
            field->length.field = by_slot[field->length.number];
        if (field->count.kind == TL_EXTENT_FIELD)
            field->count.field = by_slot[field->count.number];
        link_extents((TlField *)field->members, field->n_members, by_slot);
    }
}

static void read_event(Parser *parser)
{
    TlLexer *lexer = &parser->lexer;
    TlLayout layout = parser->heading;
    if (layout.provider == NULL)
        tl_lexer_fail(lexer, _("an event comes before any provider"));
    const char *number = tl_lexer_word(lexer);
    gboolean is_named = g_str_equal(number, "*");
    layout.number = is_named ? 0 : (guint32)tl_lexer_number(lexer, number, G_MAXUINT32);
    tl_lexer_expect(lexer, 'v');
    layout.version = (guint32)tl_lexer_number(lexer, tl_lexer_word(lexer), G_MAXUINT32);
    layout.name = intern(parser, tl_lexer_name(lexer));
    if (is_named)
        layout.number = tl_layout_number_from_name(layout.name);
    layout.opcode = layout.kind == TL_KEY_OPCODE ? (gint32)layout.number : -1;
    parser->n_slots = parser->n_items = 0;
    read_items(parser, 0, &layout);
    if (tl_lexer_peek(lexer) != '\0')
        tl_lexer_fail(lexer, _("“}” closes nothing"));
    layout.fields = close_scope(parser, 0, &layout.n_fields);
    if (lexer->fault != NULL)
        return;
    layout.n_slots = parser->n_slots;
    g_autofree const TlField **by_slot = g_new0(const TlField *, parser->n_slots + 1);
    link_extents((TlField *)layout.fields, layout.n_fields, by_slot);
    g_ptr_array_add(parser->layouts, keep(parser, g_memdup2(&layout, sizeof layout)));
}

static void read_heading(Parser *parser, TlKeyKind kind)
{
    TlLexer *lexer = &parser->lexer;
    parser->heading = (TlLayout){.kind = kind, .provider = intern(parser, tl_lexer_name(lexer))};
    if (tl_lexer_peek(lexer) != '\0' && !tl_guid_parse(tl_lexer_name(lexer), &parser->heading.guid))
        tl_lexer_fail(lexer, _("“%s” is not a GUID"), lexer->word->str);
    if (lexer->fault != NULL)
        parser->heading.provider = NULL;
}

static void read_map(Parser *parser, gboolean bits)
{
    TlLexer *lexer = &parser->lexer;
    TlValueMap map = {.name = intern(parser, tl_lexer_word(lexer)), .bits = bits};
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(TlMapEntry));
    while (tl_lexer_peek(lexer) != '\0') {
        TlMapEntry entry = {tl_lexer_number(lexer, tl_lexer_word(lexer), G_MAXUINT64)};
        tl_lexer_expect(lexer, '=');
        entry.label = intern(parser, tl_lexer_name(lexer));
        if (lexer->fault == NULL)
            g_array_append_val(entries, entry);
    }
    map.n_entries = entries->len;
    map.entries = keep(parser, g_array_free(entries, FALSE));
    define(parser, parser->maps, map.name, keep(parser, g_memdup2(&map, sizeof map)));
}

static void read_statement(Parser *parser)
{
    const char *word = tl_lexer_word(&parser->lexer);
    if (g_str_equal(word, "event"))
        read_event(parser);
    else if (g_str_equal(word, "fields"))
        define(parser, parser->lists, intern(parser, tl_lexer_word(&parser->lexer)), NULL);
    else if (g_str_equal(word, "map") || g_str_equal(word, "bits"))
        read_map(parser, *word == 'b');
    else if (g_str_equal(word, "provider"))
        read_heading(parser, TL_KEY_ID);
    else if (g_str_equal(word, "class"))
        read_heading(parser, TL_KEY_OPCODE);
    else if (g_str_equal(word, "wpp"))
        read_heading(parser, TL_KEY_MESSAGE);
    else
        tl_lexer_fail(&parser->lexer, _("“%s” is not a statement"), word);
}

static const char *find_statement_end(const char *at)
{
    do
        at = strchrnul(at + 1, '\n');
    while (*at != '\0' && (g_ascii_isspace(at[1]) || at[1] == '#'));
    return *at != '\0' ? at + 1 : at;
}

gboolean tl_layout_parse(const char *text, TlLayoutArena *arena, GPtrArray *layouts, GError **error)
{
    g_autoptr(GString) word = g_string_new(NULL);
    g_autoptr(GPtrArray) definitions = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) maps = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) lists = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) drafts = g_array_new(FALSE, FALSE, sizeof(Draft));
    g_autofree char *repaired = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    if (repaired != NULL)
        text = repaired;

    Parser parser = {
        .arena = arena, .layouts = layouts, .definitions = definitions, .maps = maps, .lists = lists, .drafts = drafts};
    gboolean sound = TRUE;
    for (const char *at = text; *at != '\0'; at = parser.lexer.end) {
        parser.lexer = (TlLexer){at, find_statement_end(at), word};
        if (tl_lexer_peek(&parser.lexer) != '\0')
            read_statement(&parser);
        g_autofree char *fault = parser.lexer.fault;
        if (fault == NULL || !sound)
            continue;
        guint line = 1;
        for (const char *c = text; c < parser.lexer.fault_at; c++)
            line += *c == '\n';
        sound = tl_fail(error, TL_ERROR_FORMAT, _("line %u: %s"), line, fault);
    }
    return sound;
}
