/*     GUID module // SRC=file.c
 *     #typev TAG NUMBER "FORMAT" // LEVEL=... FUNC=...
 *     {
 *     expression, ItemType -- 10
 *     }
 *     #enumv TYPE
 *     {
 *     Name,0x1
 *     }
 */
#include "import/tmf/tmf.h"

#include "import/tmf/items.h"
#include "model/layout.h"

#define GUID_LENGTH 36
#define BLANKS " \t"

typedef struct {
    char **lines; /* stripped */
    guint at;
    GPtrArray *faults;
    GString *out;
    GHashTable *enums; /* names of the #enumv blocks */
    char *source;      /* of the last GUID line */
    gboolean has_guid;
    guint n_lists;
} Reader;

static gboolean report(Reader *reader, guint line, const char *cause)
{
    g_ptr_array_add(reader->faults, g_strdup_printf(_("line %u: %s"), line + 1, cause));
    return FALSE;
}

static gboolean is_comment(const char *line)
{
    return *line == '\0' || *line == ';' || g_str_has_prefix(line, "//");
}

static gboolean parse_leading_guid(const char *line, TlGuid *guid)
{
    gsize length = strcspn(line, BLANKS "\n");
    g_autofree char *word = g_strndup(line, MIN(length, GUID_LENGTH + 3));
    return tl_guid_parse(word, guid);
}

gboolean tl_tmf_sniff(const char *text)
{
    text += strspn(text, BLANKS "\n");
    while (*text != '\0' && is_comment(text)) {
        text += strcspn(text, "\n");
        text += strspn(text, BLANKS "\n");
    }
    TlGuid guid;
    return parse_leading_guid(text, &guid) || g_str_has_prefix(text, "#typev") || g_str_has_prefix(text, "#enumv");
}

static char *take_word(const char **text)
{
    *text += strspn(*text, BLANKS);
    gsize length = strcspn(*text, BLANKS);
    *text += length;
    return g_strndup(*text - length, length);
}

/* The value of KEY= in a trailing comment. It ends at the next key, because a C++ function's name can hold spaces. */
static char *dup_setting(const char *comment, const char *key)
{
    const char *start = strstr(comment, key);
    if (start == NULL)
        return NULL;
    start += strlen(key);
    const char *end = start;
    while (*end != '\0') {
        gsize capitals = *end == ' ' ? strspn(end + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") : 0;
        if (capitals > 0 && end[1 + capitals] == '=')
            break;
        end++;
    }
    return g_strstrip(g_strndup(start, (gsize)(end - start)));
}

static void append_attribute(GString *out, const char *name, const char *value)
{
    if (value == NULL || *value == '\0')
        return;
    g_string_append_printf(out, " %s=", name);
    tl_layout_append_word(out, value);
}

static void append_setting(GString *out, const char *name, const char *comment, const char *key)
{
    g_autofree char *value = dup_setting(comment, key);
    append_attribute(out, name, value);
}

/* Steps over the { } block that follows, if there is one, and gives the range of the lines inside. */
static gboolean take_block(Reader *reader, guint *first, guint *end)
{
    guint open = reader->at;
    while (reader->lines[open] != NULL && is_comment(reader->lines[open]))
        open++;
    *first = *end = open;
    if (g_strcmp0(reader->lines[open], "{") != 0)
        return TRUE;
    *first = *end = open + 1;
    while (reader->lines[*end] != NULL && reader->lines[*end][0] != '}' && reader->lines[*end][0] != '#')
        ++*end;
    gboolean closed = reader->lines[*end] != NULL && reader->lines[*end][0] == '}';
    reader->at = *end + (closed ? 1 : 0);
    return closed;
}

static void append_label(GString *out, guint32 value, const char *label)
{
    g_string_append_printf(out, " %u=", value);
    tl_layout_append_word(out, label);
}

/* An enumeration may serve as values or as flags, so it is defined as both. */
static void read_enum(Reader *reader, const char *rest)
{
    g_autofree char *name = take_word(&rest);
    g_autoptr(GString) entries = g_string_new(NULL);
    guint first, end;
    take_block(reader, &first, &end);
    for (guint i = first; i < end; i++) {
        g_auto(GStrv) parts = g_strsplit_set(reader->lines[i], ",=", 2);
        if (is_comment(reader->lines[i]))
            continue;
        if (parts[1] == NULL || !g_ascii_isdigit(parts[1][strspn(parts[1], BLANKS "-")]))
            report(reader, i, _("expected a name, a comma and a number"));
        else
            append_label(entries, (guint32)g_ascii_strtoll(parts[1], NULL, 0), g_strstrip(parts[0]));
    }
    if (entries->len == 0)
        return;
    for (guint flags = 0; flags < 2; flags++) {
        g_autofree char *map = g_strconcat(name, flags ? ".Flags" : ".Enum", NULL);
        g_string_append(reader->out, flags ? "bits " : "map ");
        tl_layout_append_word(reader->out, map);
        g_string_append_printf(reader->out, "%s\n", entries->str);
    }
    g_hash_table_add(reader->enums, g_steal_pointer(&name));
}

/* Lists and sets get the style hex, by which messages tell them from enumerations. */
static void append_list(Reader *reader, GString *event, const TlItem *item, const char *labels)
{
    g_auto(GStrv) names = g_strsplit(labels, ",", -1);
    gboolean is_set = item->kind == TL_ITEM_SET;
    if (names[0] != NULL) {
        g_string_append_printf(reader->out, "%s List%u", is_set ? "bits" : "map", ++reader->n_lists);
        for (guint i = 0; names[i] != NULL && (!is_set || i < 32); i++)
            append_label(reader->out, is_set ? 1u << i : i, g_strstrip(names[i]));
        g_string_append_c(reader->out, '\n');
        g_string_append_printf(event, "@List%u", reader->n_lists);
    }
    g_string_append(event, "/hex");
}

static void append_enum_use(Reader *reader, GString *event, const TlItem *item, const char *name)
{
    if (!g_hash_table_contains(reader->enums, name)) {
        g_string_append(event, item->kind == TL_ITEM_FLAGS ? "/hex" : "");
        return;
    }
    g_autofree char *map = g_strconcat(name, item->kind == TL_ITEM_FLAGS ? ".Flags" : ".Enum", NULL);
    g_string_append_c(event, '@');
    tl_layout_append_word(event, map);
}

/* The expression may hold commas and the word Item, and so may a list's labels, so the line is read from its end. */
static char *split_argument(char *line, const char **labels)
{
    char *dashes = g_strrstr(line, "--");
    if (dashes != NULL && dashes[2 + strspn(dashes + 2, BLANKS "0123456789")] == '\0')
        *dashes = '\0';
    g_strchomp(line);
    *labels = "";
    if (g_str_has_suffix(line, ")")) {
        char *open = line + strlen(line) - 1;
        *open = '\0';
        for (guint depth = 1; depth > 0 && open > line;) {
            open--;
            depth = depth + (*open == ')') - (*open == '(');
        }
        *labels = *open == '(' ? open + 1 : "";
        *open = '\0';
    }
    char *comma = strrchr(line, ',');
    if (comma == NULL)
        return NULL;
    *comma = '\0';
    g_strchomp(line);
    return g_strstrip(comma + 1);
}

/* The variable or member that was logged, as in Status for Irp->IoStatus.Status; NULL for any other expression. */
static const char *find_variable(const char *expression)
{
    const char *last = expression + strspn(expression, "&*");
    for (const char *at = last; *at != '\0'; at++) {
        if (*at == '.' || g_str_has_prefix(at, "->")) {
            at += *at == '-';
            last = at + 1;
        } else if (!g_ascii_isalnum(*at) && *at != '_') {
            return NULL;
        }
    }
    return g_ascii_isalpha(*last) || *last == '_' ? last : NULL;
}

static gboolean read_argument(Reader *reader, GString *event, guint line, guint number)
{
    g_autofree char *expression = g_strdup(reader->lines[line]);
    const char *labels, *type = split_argument(expression, &labels);
    if (type == NULL || !g_str_has_prefix(type, "Item"))
        return report(reader, line, _("expected an expression, a comma and an Item type"));
    const TlItem *item = tl_item_find(type);
    if (item == NULL) {
        g_autofree char *cause = g_strdup_printf(_("the type %s is not known"), type);
        return report(reader, line, cause);
    }
    const char *variable = find_variable(expression);
    if (variable != NULL)
        g_string_append_printf(event, " %s:%s", variable, item->type);
    else
        g_string_append_printf(event, " Arg%u:%s", number, item->type);
    if (item->kind == TL_ITEM_LIST || item->kind == TL_ITEM_SET)
        append_list(reader, event, item, labels);
    else if (item->kind != TL_ITEM_PLAIN)
        append_enum_use(reader, event, item, labels);
    return TRUE;
}

static gboolean read_message(Reader *reader, const char *rest)
{
    guint line = reader->at - 1, first, end;
    if (!take_block(reader, &first, &end))
        return report(reader, line, _("the message's { has no }"));
    if (!reader->has_guid)
        return report(reader, line, _("no line with a GUID comes before this message"));
    g_autofree char *tag = take_word(&rest), *digits = take_word(&rest);
    const char *open = strchr(rest, '"'), *close = strrchr(rest, '"');
    guint64 number;
    if (!g_ascii_string_to_unsigned(digits, 10, 0, G_MAXUINT16, &number, NULL) || open == close)
        return report(reader, line, _("expected #typev, a name, a message number and a format in quotes"));

    g_autoptr(GString) event = g_string_new(NULL);
    g_autofree char *format = g_strndup(open + 1, (gsize)(close - open - 1));
    g_string_printf(event, "event %u v0 ", (guint)number);
    tl_layout_append_word(event, tag);
    append_attribute(event, "message", format);
    append_attribute(event, "source", reader->source);
    append_setting(event, "function", close, "FUNC=");
    append_setting(event, "level", close, "LEVEL=");
    append_setting(event, "flags", close, "FLAGS=");
    for (guint i = first, argument = 10; i < end; i++)
        if (!is_comment(reader->lines[i]) && !read_argument(reader, event, i, argument++))
            break;
    g_string_append_printf(reader->out, "%s\n", event->str);
    return TRUE;
}

static void read_guid_line(Reader *reader, const char *line, const TlGuid *guid)
{
    g_autofree char *guid_text = take_word(&line), *module = take_word(&line);
    g_string_append(reader->out, "wpp ");
    tl_layout_append_word(reader->out, is_comment(module) ? guid_text : module);
    g_string_append_c(reader->out, ' ');
    tl_guid_append(reader->out, guid);
    g_string_append_c(reader->out, '\n');
    g_autofree char *source = dup_setting(line, "SRC=");
    g_free(reader->source);
    reader->source = source != NULL && strlen(source) <= 1024 ? g_steal_pointer(&source) : NULL;
    reader->has_guid = TRUE;
}

static void read_statement(Reader *reader)
{
    const char *line = reader->lines[reader->at++];
    TlGuid guid;
    guint first, end;
    if (is_comment(line))
        return;
    if (g_str_has_prefix(line, "#typev")) {
        read_message(reader, line + strlen("#typev"));
    } else if (*line == '#') {
        /* #enumv was read before. #type and #version describe the kernel's records, which are built in. */
        take_block(reader, &first, &end);
    } else if (parse_leading_guid(line, &guid)) {
        read_guid_line(reader, line, &guid);
    } else {
        report(reader, reader->at - 1, _("expected a GUID, #typev or #enumv"));
        /* It may have been a GUID line, and its messages must not go to the one before. */
        reader->has_guid = FALSE;
    }
}

char *tl_tmf_translate(const char *text, GPtrArray *faults)
{
    g_auto(GStrv) lines = g_strsplit_set(text, "\n", -1);
    for (char **line = lines; *line != NULL; line++)
        g_strstrip(*line);
    g_autoptr(GHashTable) enums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Reader reader = {lines, 0, faults, g_string_new(NULL), enums};

    while (lines[reader.at] != NULL) {
        const char *line = lines[reader.at++];
        if (g_str_has_prefix(line, "#enumv"))
            read_enum(&reader, line + strlen("#enumv"));
    }
    for (reader.at = 0; lines[reader.at] != NULL;)
        read_statement(&reader);
    g_free(reader.source);
    return g_string_free(reader.out, FALSE);
}
