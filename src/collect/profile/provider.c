#include "collect/profile/provider.h"

#include "base/guid.h"
#include "model/schemas.h"

#define LEVEL_VERBOSE 5
#define MAX_NAME_BYTES 256
#define MAX_ARGUMENTS 64
#define MAX_PARTS 4 /* before the arguments */
#define MERGED_KEY "FilterAndPayloadSpecs="

static const char *const filter_keys[TL_N_PROVIDER_FILTERS] = {"@ProcessIDFilter",       "@ProcessNameFilter",
                                                               "@EventIDsToEnable",      "@EventIDsToDisable",
                                                               "@EventIDStacksToEnable", "@EventIDStacksToDisable"};

TlProviderSpec *tl_provider_spec_copy(const TlProviderSpec *spec)
{
    TlProviderSpec *copy = g_memdup2(spec, sizeof *spec);
    copy->name = g_strdup(spec->name);
    copy->arguments = g_strdup(spec->arguments);
    for (guint i = 0; i < TL_N_PROVIDER_FILTERS; i++)
        copy->filters[i] = g_strdupv(spec->filters[i]);
    return copy;
}

void tl_provider_spec_free(TlProviderSpec *spec)
{
    g_free(spec->name);
    g_free(spec->arguments);
    for (guint i = 0; i < TL_N_PROVIDER_FILTERS; i++)
        g_strfreev(spec->filters[i]);
    g_free(spec);
}

GPtrArray *tl_provider_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)tl_provider_spec_free);
}

/* At each `separator` that is not between double quotes. */
static GPtrArray *split_unquoted(const char *text, char separator)
{
    GPtrArray *parts = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    gboolean quoted = FALSE;
    for (const char *at = text;; at++) {
        quoted ^= *at == '"';
        if (*at != '\0' && (quoted || *at != separator))
            continue;
        char *part = g_strstrip(g_strndup(text, (gsize)(at - text)));
        if (*part != '\0')
            g_ptr_array_add(parts, part);
        else
            g_free(part);
        if (*at == '\0')
            return parts;
        text = at + 1;
    }
}

static char *dup_unquoted_value(const char *pair)
{
    g_auto(GStrv) pieces = g_strsplit(strchr(pair, '=') + 1, "\"", -1);
    return g_strjoinv("", pieces);
}

static GPtrArray *split_arguments(const TlProviderSpec *spec)
{
    return split_unquoted(spec->arguments != NULL ? spec->arguments : "", ';');
}

static gboolean check_argument_count(const TlProviderSpec *spec, GError **error)
{
    g_autoptr(GPtrArray) pairs = split_arguments(spec);
    return pairs->len <= MAX_ARGUMENTS ||
           tl_fail(error, TL_ERROR_USAGE, _("a provider takes %d arguments at most"), MAX_ARGUMENTS);
}

/* A later value replaces an earlier one; but DiagnosticSource's is a list of lines, and gains the new ones. */
static void add_argument(TlProviderSpec *spec, const char *pair)
{
    g_autoptr(GPtrArray) pairs = split_arguments(spec);
    char *added = g_strdup(pair);
    for (guint i = 0; i < pairs->len; i++) {
        if (strncmp(pairs->pdata[i], pair, strcspn(pair, "=") + 1) != 0)
            continue;
        if (g_str_has_prefix(pair, MERGED_KEY) && strcmp(pairs->pdata[i], pair) != 0) {
            g_autofree char *old = dup_unquoted_value(pairs->pdata[i]), *new = dup_unquoted_value(pair);
            g_free(added);
            added = g_strdup_printf(MERGED_KEY "\"%s\n%s\"", old, new);
        }
        g_ptr_array_remove_index(pairs, i);
        break;
    }
    g_ptr_array_add(pairs, added);
    g_free(spec->arguments);
    spec->arguments = g_strjoinv(";", (char **)pairs->pdata);
}

const TlProviderSpec *tl_provider_list_add(GPtrArray *list, const TlProviderSpec *spec)
{
    for (guint i = 0; i < list->len; i++) {
        TlProviderSpec *known = list->pdata[i];
        if (known->kind != spec->kind || strcmp(known->name, spec->name) != 0)
            continue;
        known->keywords |= spec->keywords;
        known->level = MAX(known->level, spec->level);
        known->stacks |= spec->stacks;
        g_autoptr(GPtrArray) pairs = split_arguments(spec);
        for (guint k = 0; k < pairs->len; k++)
            add_argument(known, pairs->pdata[k]);
        for (guint k = 0; k < TL_N_PROVIDER_FILTERS; k++) {
            if (spec->filters[k] != NULL) {
                g_strfreev(known->filters[k]);
                known->filters[k] = g_strdupv(spec->filters[k]);
            }
        }
        return known;
    }
    g_ptr_array_add(list, tl_provider_spec_copy(spec));
    return list->pdata[list->len - 1];
}

static gboolean is_blank_or_star(const char *word)
{
    return word == NULL || *word == '\0' || strcmp(word, "*") == 0;
}

static gboolean parse_keywords(const char *word, guint64 *keywords)
{
    *keywords = G_MAXUINT64;
    return is_blank_or_star(word) ||
           g_ascii_string_to_unsigned(word + (g_ascii_strncasecmp(word, "0x", 2) == 0 ? 2 : 0), 16, 0, G_MAXUINT64,
                                      keywords, NULL);
}

static gboolean parse_level(const char *word, guint *level)
{
    static const char *const names[] = {"Always", "Critical", "Error", "Warning", "Informational", "Verbose"};
    *level = LEVEL_VERBOSE;
    if (is_blank_or_star(word))
        return TRUE;
    guint64 number = G_N_ELEMENTS(names);
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        number = g_ascii_strcasecmp(word, names[i]) == 0 ? i : number;
    gboolean hex = g_ascii_strncasecmp(word, "0x", 2) == 0;
    if (number == G_N_ELEMENTS(names) &&
        !g_ascii_string_to_unsigned(word + (hex ? 2 : 0), hex ? 16 : 10, 0, G_MAXUINT8, &number, NULL))
        return FALSE;
    /* To ETW, 0 and anything above 5 mean every level. */
    *level = number >= 1 && number <= LEVEL_VERBOSE ? (guint)number : LEVEL_VERBOSE;
    return TRUE;
}

static gboolean parse_filter(TlProviderSpec *spec, TlProviderFilter filter, const char *value, GError **error)
{
    g_autofree char *spaced = g_strdelimit(g_strdup(value), ",", ' ');
    g_autoptr(GPtrArray) words = split_unquoted(spaced, ' ');
    for (guint i = 0; filter != TL_PROVIDER_PROCESS_NAMES && i < words->len; i++)
        if (!g_ascii_string_to_unsigned(words->pdata[i], 10, 0, G_MAXINT32, NULL, NULL))
            return tl_fail(error, TL_ERROR_USAGE, _("%s takes numbers with spaces or commas between, not “%s”"),
                           filter_keys[filter], value);
    g_strfreev(spec->filters[filter]);
    spec->filters[filter] = (GStrv)g_ptr_array_free(g_steal_pointer(&words), FALSE);
    spec->stacks |= filter == TL_PROVIDER_STACK_IDS || filter == TL_PROVIDER_NOT_STACK_IDS;
    return TRUE;
}

static gboolean parse_pair(TlProviderSpec *spec, const char *pair, GError **error)
{
    g_autofree char *key = g_strndup(pair, strcspn(pair, "="));
    if (*key == '\0' || pair[strlen(key)] != '=')
        return tl_fail(error, TL_ERROR_USAGE, _("“%s” is not key=value"), pair);
    g_autofree char *value = dup_unquoted_value(pair);
    if (g_ascii_strcasecmp(key, "@StacksEnabled") == 0) {
        spec->stacks = g_ascii_strcasecmp(value, "true") == 0;
        return spec->stacks || g_ascii_strcasecmp(value, "false") == 0 ||
               tl_fail(error, TL_ERROR_USAGE, _("%s takes true or false, not “%s”"), key, value);
    }
    if (spec->kind == TL_PROVIDER_TRACEPOINT)
        return tl_fail(error, TL_ERROR_USAGE, _("a tracepoint takes no “%s”"), key);
    for (TlProviderFilter filter = 0; filter < TL_N_PROVIDER_FILTERS; filter++)
        if (g_ascii_strcasecmp(key, filter_keys[filter]) == 0)
            return parse_filter(spec, filter, value, error);
    if (*key == '@')
        return tl_fail(error, TL_ERROR_USAGE, _("“%s” is not one of the @ keys"), key);
    add_argument(spec, pair);
    return check_argument_count(spec, error);
}

static gboolean parse_name(TlProviderSpec *spec, const char *word, GError **error)
{
    const char *name = word + (*word == '*');
    TlGuid guid;
    if (tl_guid_parse(name, &guid) && (name = tl_schemas_find_provider(tl_schemas_get_builtin(), &guid)) == NULL)
        return tl_fail(error, TL_ERROR_USAGE, _(".NET on Linux finds a provider by its name, not by its GUID"));
    if (*name == '\0' || strlen(name) > MAX_NAME_BYTES || strpbrk(name, "\"\n\r\t") != NULL)
        return tl_fail(error, TL_ERROR_USAGE, _("it must begin with a provider's name"));
    spec->name = g_strdup(name);
    return TRUE;
}

static gboolean is_tracepoint(char *const *words)
{
    guint64 keywords;
    return !parse_keywords(words[1], &keywords) && g_regex_match_simple("^[a-z0-9_-]+$", words[0], 0, 0) &&
           g_regex_match_simple("^[A-Za-z0-9_]+$", words[1], 0, 0) && !g_str_has_prefix(words[1], "0x");
}

static gboolean parse_words(TlProviderSpec *spec, char *const *words, GError **error)
{
    const char *stacks = words[3];
    if (words[0] != NULL && is_tracepoint(words)) {
        *spec = (TlProviderSpec){TL_PROVIDER_TRACEPOINT, g_strconcat(words[0], ":", words[1], NULL)};
        stacks = words[3] != NULL ? words[3] : words[2];
    } else if (!parse_name(spec, words[0] != NULL ? words[0] : "", error)) {
        return FALSE;
    } else if (!parse_keywords(words[1], &spec->keywords)) {
        return tl_fail(error, TL_ERROR_USAGE, _("keywords are up to 16 hexadecimal digits, not “%s”"), words[1]);
    } else if (!parse_level(words[2], &spec->level)) {
        return tl_fail(error, TL_ERROR_USAGE,
                       _("the level is 1 to 5, Critical, Error, Warning, Informational or Verbose, not “%s”"),
                       words[2]);
    }
    if (stacks == NULL || *stacks == '\0')
        return TRUE;
    spec->stacks = TRUE;
    return g_ascii_strcasecmp(stacks, "stacks") == 0 || g_ascii_strcasecmp(stacks, "stack") == 0 ||
           tl_fail(error, TL_ERROR_USAGE, _("“stacks” or key=value is expected, not “%s”"), stacks);
}

/* A colon ends the name, unless a space and a word that cannot be keywords follow it, as in "IIS: WWW Server". */
static gsize measure_name(const char *text)
{
    gsize length = strcspn(text, ":");
    while (text[length] == ':' && text[length + 1] == ' ') {
        const char *rest = text + length + 1;
        g_autofree char *word = g_strstrip(g_strndup(rest, strcspn(rest, ":")));
        guint64 keywords;
        if (!g_ascii_isupper(*word) || parse_keywords(word, &keywords) || strchr(word, '=') != NULL)
            break;
        length += 1 + strcspn(rest, ":");
    }
    return length;
}

gboolean tl_provider_text_is_name(const char *text)
{
    return text[measure_name(text)] == '\0';
}

char *tl_provider_text_dup_without_comment(const char *line)
{
    g_autoptr(GRegex) comment = g_regex_new("\"[^\"]*\"(*SKIP)(*FAIL)|(^|\\s)(#|//).*|^\\s*;.*|\\s;[^=]*$", 0, 0, NULL);
    return g_strstrip(g_regex_replace_literal(comment, line, -1, 0, "", 0, NULL));
}

static gboolean parse_spec(TlProviderSpec *spec, const char *text, GError **error)
{
    g_auto(GStrv) words = g_new0(char *, MAX_PARTS + 1);
    for (guint i = 0; i < MAX_PARTS && *text != '\0' && text[strcspn(text, ":=")] != '='; i++) {
        gsize length = i == 0 ? measure_name(text) : strcspn(text, ":");
        words[i] = g_strstrip(g_strndup(text, length));
        text += length + (text[length] == ':');
    }
    g_autoptr(GPtrArray) pairs = split_unquoted(text, ';');
    gboolean is_valid = parse_words(spec, words, error);
    for (guint i = 0; is_valid && i < pairs->len; i++)
        is_valid = parse_pair(spec, pairs->pdata[i], error);
    return is_valid;
}

/* Commas divide providers, but also the numbers of a list such as @EventIDsToEnable=1,2,3. */
static GPtrArray *split_providers(const char *text)
{
    GPtrArray *texts = split_unquoted(text, ',');
    for (guint i = 1; i < texts->len;) {
        char *before = texts->pdata[i - 1];
        if (!g_regex_match_simple("^[\\d ]+(;|$)", texts->pdata[i], 0, 0) ||
            !g_regex_match_simple("@\\w+=[\\d ,]+$", before, 0, 0)) {
            i++;
            continue;
        }
        texts->pdata[i - 1] = g_strconcat(before, ",", texts->pdata[i], NULL);
        g_free(before);
        g_ptr_array_remove_index(texts, i);
    }
    return texts;
}

gboolean tl_provider_list_parse(GPtrArray *list, const char *text, GError **error)
{
    if (!g_utf8_validate(text, -1, NULL))
        return tl_fail(error, TL_ERROR_USAGE, _("A provider is not valid UTF-8"));
    guint n_quotes = 0;
    for (const char *at = text; *at != '\0'; at++)
        n_quotes += *at == '"';
    if (n_quotes % 2 != 0)
        return tl_fail(error, TL_ERROR_USAGE, _("Provider “%s”: a quote is not closed"), text);
    g_autoptr(GPtrArray) texts = split_providers(text);
    for (guint i = 0; i < texts->len; i++) {
        g_autoptr(TlProviderSpec) spec = g_new0(TlProviderSpec, 1);
        if (!parse_spec(spec, texts->pdata[i], error) ||
            !check_argument_count(tl_provider_list_add(list, spec), error)) {
            g_prefix_error(error, _("Provider “%s”: "), (char *)texts->pdata[i]);
            return FALSE;
        }
    }
    return texts->len > 0 || tl_fail(error, TL_ERROR_USAGE, _("A provider's name is missing"));
}
