#include "import/iis/log-columns.h"

#include "base/bounds.h"
#include "base/hash.h"
#include "base/text.h"
#include "import/importer.h"

#define MAX_COLUMNS 1024
#define MAX_OPTIONAL 64 /* a later column's "-" becomes empty text */
#define MANY_TYPES 4096 /* and so does any text column's, once there are this many types */
#define MAX_LOG_TYPES 65536
#define MAX_DIGITS 19

/* These write the quotation marks that a client sent as they are, and so mean nothing by them. */
#define WRITES_NO_QUOTES "^Microsoft (Internet Information|HTTP API)"

typedef enum {
    COLUMN_TEXT,
    COLUMN_USER_AGENT,
    COLUMN_MACHINE,
    COLUMN_SERVER_ADDRESS,
    COLUMN_SITE,
    COLUMN_NUMBER, /* this and the next are numbers */
    COLUMN_DURATION,
    COLUMN_DATE, /* this and the next become the event's time */
    COLUMN_TIME,
} ColumnKind;

static const struct {
    const char *name;
    ColumnKind kind;
} known_columns[] = {
    {"date", COLUMN_DATE},
    {"time", COLUMN_TIME},
    {"timetaken", COLUMN_DURATION},
    {"TimeTakenMS", COLUMN_DURATION},
    {"csUserAgent", COLUMN_USER_AGENT},
    {"scomputername", COLUMN_MACHINE},
    {"sip", COLUMN_SERVER_ADDRESS},
    {"ssitename", COLUMN_SITE},
    {"scstatus", COLUMN_NUMBER},
    {"scsubstatus", COLUMN_NUMBER},
    {"scwin32status", COLUMN_NUMBER},
    {"scbytes", COLUMN_NUMBER},
    {"csbytes", COLUMN_NUMBER},
    {"sport", COLUMN_NUMBER},
    {"cport", COLUMN_NUMBER},
};

struct TlLogColumns {
    GPtrArray *names;
    ColumnKind kinds[MAX_COLUMNS];
    char *added_site; /* or NULL */
    gboolean are_errors;
    gboolean has_quotes;
    TlCatalog *catalog;
    GHashTable *types;
    TlIdMap types_by_absent; /* from a bit for each column that has no value, to a type plus 1 */
    GString *payload;
};

static gboolean is_number(ColumnKind kind)
{
    return kind == COLUMN_NUMBER || kind == COLUMN_DURATION;
}

static void add_column(TlLogColumns *columns, const char *word)
{
    GString *name = g_string_new(NULL);
    for (; *word != '\0'; word++)
        if (g_ascii_isalnum(*word) || *word == '_')
            g_string_append_c(name, *word);
    for (guint i = 0; i < G_N_ELEMENTS(known_columns); i++)
        if (g_ascii_strcasecmp(name->str, known_columns[i].name) == 0)
            columns->kinds[columns->names->len] = known_columns[i].kind;
    if (columns->kinds[columns->names->len] == COLUMN_SITE)
        g_clear_pointer(&columns->added_site, g_free);
    columns->are_errors |= g_ascii_strcasecmp(name->str, "sreason") == 0;
    g_ptr_array_add(columns->names, g_string_free(name->len > 0 ? name : g_string_append(name, "field"), FALSE));
}

TlLogColumns *tl_log_columns_new(const char *names, const char *software, const char *site, TlCatalog *catalog,
                                 GHashTable *types)
{
    TlLogColumns *columns = g_new(TlLogColumns, 1);
    *columns = (TlLogColumns){.names = g_ptr_array_new_with_free_func(g_free),
                              .added_site = g_strdup(site),
                              .has_quotes =
                                  software == NULL || !g_regex_match_simple(WRITES_NO_QUOTES, software, G_REGEX_RAW, 0),
                              .catalog = catalog,
                              .types = types,
                              .payload = g_string_new(NULL)};
    g_auto(GStrv) words = g_strsplit_set(names, " \t", -1);
    for (GStrv word = words; *word != NULL && columns->names->len < MAX_COLUMNS; word++)
        if (**word != '\0')
            add_column(columns, *word);
    if (columns->names->len == 0 || columns->names->len == MAX_COLUMNS)
        g_clear_pointer(&columns, tl_log_columns_free);
    return columns;
}

void tl_log_columns_free(TlLogColumns *columns)
{
    g_ptr_array_unref(columns->names);
    g_free(columns->added_site);
    tl_id_map_clear(&columns->types_by_absent);
    g_string_free(columns->payload, TRUE);
    g_free(columns);
}

gboolean tl_log_columns_are_errors(const TlLogColumns *columns)
{
    return columns->are_errors;
}

/* The type plus 1, or 0 if there are too many. */
static guint32 add_type(TlLogColumns *columns, guint64 absent)
{
    const char *provider = columns->are_errors ? "HTTPERR" : "W3C";
    g_autoptr(GString) layout = g_string_new(NULL);
    g_string_printf(layout, "provider %s\nevent 1 v0 %s", provider, columns->are_errors ? "Error" : "Request");
    for (guint i = 0; i < columns->names->len; i++)
        if (columns->kinds[i] < COLUMN_DATE && (i >= MAX_OPTIONAL || !(absent >> i & 1)))
            g_string_append_printf(layout, " %s:%s", (const char *)columns->names->pdata[i],
                                   is_number(columns->kinds[i]) ? "varuint" : "astr");
    g_string_append(layout, columns->added_site != NULL ? " ssitename:astr\n" : "\n");

    TlEventType type = {
        .kind = TL_KEY_ID, .provider = provider, .id = 1, .opcode = -1, .level = -1, .layout = layout->str};
    guint32 number = tl_importer_intern_type(columns->catalog, columns->types, MAX_LOG_TYPES, layout->str, &type);
    tl_id_map_set(&columns->types_by_absent, absent, number);
    return number;
}

/* IIS gives a duration in whole milliseconds. Other servers follow the standard, and give seconds with a fraction. */
static gboolean parse_number(const char *text, ColumnKind kind, guint64 *number)
{
    const char *at = text;
    for (*number = 0; g_ascii_isdigit(*at) && at - text < MAX_DIGITS; at++)
        *number = *number * 10 + (guint)(*at - '0');
    if (*at != '.' || kind != COLUMN_DURATION || *number > G_MAXUINT32)
        return *at == '\0';
    *number = (guint64)(g_ascii_strtod(text, NULL) * 1000 + 0.5);
    return at[1 + strspn(at + 1, "0123456789")] == '\0';
}

static char *put_varuint(char *out, guint64 number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (char)(number | 0x80);
    *out = (char)number;
    return out + 1;
}

/* Returns the new end of the payload, or NULL if the value is not of its kind. */
static char *put_value(char *out, ColumnKind kind, char *value, gsize size, TlLogLine *line)
{
    guint64 number;
    switch (kind) {
    case COLUMN_DATE:
        line->date = value;
        return out;
    case COLUMN_TIME:
        line->time = value;
        return out;
    case COLUMN_NUMBER:
        return parse_number(value, kind, &number) ? put_varuint(out, number) : NULL;
    case COLUMN_DURATION:
        return parse_number(value, kind, &line->duration_ms) ? put_varuint(out, line->duration_ms) : NULL;
    case COLUMN_USER_AGENT:
        for (gsize i = 0; i < size; i++)
            value[i] = (char)(value[i] == '+' ? ' ' : value[i]);
        break;
    case COLUMN_MACHINE:
        line->machine = value;
        break;
    case COLUMN_SERVER_ADDRESS:
        line->server_address = value;
        break;
    case COLUMN_SITE:
        line->site = value;
        break;
    default:
        break;
    }
    return mempcpy(out, value, size + 1);
}

/* The standard puts text that may hold spaces in quotation marks, and doubles those within it. Removes them in place,
 * and returns what follows the text; or NULL, with nothing changed, if `value` is no such text. */
static char *unquote(char *value, char **value_end)
{
    char *last = value + 1;
    while ((last = strchr(last, '"')) != NULL && last[1] == '"')
        last += 2;
    if (last == NULL || (last[1] != ' ' && last[1] != '\0'))
        return NULL;
    *value_end = value;
    for (const char *at = value + 1; at < last; at += *at == '"' ? 2 : 1)
        *(*value_end)++ = *at;
    return last + 1;
}

gboolean tl_log_columns_read(TlLogColumns *columns, char *text, gsize length, TlLogLine *line, TlEvent *event)
{
    /* No value grows in the payload, but for its terminator. */
    gsize site_size = columns->added_site != NULL ? strlen(columns->added_site) + 1 : 0;
    char *payload = tl_text_reserve(columns->payload, length + 1 + site_size), *out = payload, *end = text + length;
    gboolean has_many_types = g_hash_table_size(columns->types) >= MANY_TYPES;
    guint64 absent = 0;
    *line = (TlLogLine){.site = columns->added_site};
    for (char *tab = text; (tab = strchr(tab, '\t')) != NULL;)
        *tab++ = ' ';
    for (guint i = 0; i < columns->names->len; i++) {
        while (*text == ' ')
            text++;
        char *value = text, *value_end = strchrnul(text, ' ');
        ColumnKind kind = columns->kinds[i];
        if (value == end)
            return FALSE;
        text = *value == '"' && columns->has_quotes && kind <= COLUMN_SITE ? unquote(value, &value_end) : NULL;
        text = text != NULL ? text : value_end + (value_end < end);
        *value_end = '\0';
        if (value[0] != '-' || value[1] != '\0' || kind >= COLUMN_DATE)
            out = put_value(out, kind, value, (gsize)(value_end - value), line);
        else if (i < MAX_OPTIONAL && (is_number(kind) || !has_many_types))
            absent |= (guint64)1 << i;
        else
            *out++ = '\0';
        if (out == NULL)
            return FALSE;
    }
    if (site_size > 0)
        out = mempcpy(out, columns->added_site, site_size);
    if (text + strspn(text, " ") != end)
        return FALSE;
    guint32 type = tl_id_map_get(&columns->types_by_absent, absent);
    type = type != 0 ? type : add_type(columns, absent);
    event->type = type - 1;
    event->payload = (const guint8 *)payload;
    event->size = (guint32)(out - payload);
    return type != 0;
}
