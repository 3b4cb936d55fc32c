#include "cli/logman.h"

#include "base/text-files/text-file.h"
#include "collect/profile/provider.h"

/* What logman takes after a provider's name: flags, then a level. */
#define FLAGS_PATTERN "0x[0-9a-f]+|[0-9][0-9a-f]*|f{8,}"
#define LEVEL_PATTERN "0x[0-9a-f]+|[0-9]+|(?:win:)?(?:always|critical|error|warning|informational|verbose)"

/* A line of its provider files: the name, in quotes or bare, and perhaps flags and a level. */
#define NAME_PATTERN "(?|[\"“]([^\"”]+)[\"”]|'([^']+)'|([^\"]+?))"
#define LINE_PATTERN "^" NAME_PATTERN "(?:\\s+(" FLAGS_PATTERN "|[a-f][0-9a-f]*)(?:\\s+(\\S+))?)?$"

/* Whether the command line had a word that only logman's spelling has. */
static gboolean is_logman_spelling;
static gboolean has_provider_file; /* which may name no provider */

static const struct {
    const char *theirs;
    const char *ours; /* NULL for one that makes no difference here */
    guint n_values;
} switches[] = {
    {"-ets"},
    {"-y"},
    {"-as"},
    {"-rt"},
    {"-bs", NULL, 1},
    {"-nb", NULL, 2},
    {"-ft", NULL, 1},
    {"-ct", NULL, 1},
    {"-n", ""},
    {"-ow", "--overwrite"},
    {"-rf", "--duration"},
    {"-pf", "--provider-file"},
};

static gboolean is_word(const char *word, const char *wanted)
{
    return word != NULL && g_ascii_strcasecmp(word, wanted) == 0;
}

static gboolean is_circular(char *const *words)
{
    for (; *words != NULL && !is_word(*words, "--"); words++)
        if ((is_word(words[0], "-f") && is_word(words[1], "bincirc")) ||
            (is_word(words[0], "-mode") && is_word(words[1], "circular")))
            return TRUE;
    return FALSE;
}

static void append_flags_or_level(GString *spec, const char *word)
{
    gboolean has_prefix = g_ascii_strncasecmp(word, "win:", strlen("win:")) == 0;
    g_string_append_printf(spec, ":%s", word + (has_prefix ? strlen("win:") : 0));
}

/* -p NAME FLAGS LEVEL is NAME:FLAGS:LEVEL. Returns how many words it took. */
static guint respell_provider(char *const *words, GStrvBuilder *out)
{
    static const char *const patterns[] = {"^(" FLAGS_PATTERN ")$", "^(" LEVEL_PATTERN ")$"};
    g_autoptr(GString) spec = g_string_new(words[1]);
    guint count = 0;
    for (; count < 2 && tl_provider_text_is_name(words[1]); count++) {
        const char *word = words[2 + count];
        if (word == NULL || !g_str_is_ascii(word) || !g_regex_match_simple(patterns[count], word, G_REGEX_CASELESS, 0))
            break;
        append_flags_or_level(spec, word);
    }
    is_logman_spelling |= count > 0;
    g_strv_builder_add_many(out, "-p", spec->str, NULL);
    return 2 + count;
}

/* Returns how many words it took: none, if the first is not one of logman's switches. */
static guint respell_switch(char *const *words, gboolean circular, GStrvBuilder *out)
{
    if ((is_word(words[0], "-f") && (is_word(words[1], "bin") || is_word(words[1], "bincirc"))) ||
        (is_word(words[0], "-mode") && is_word(words[1], "circular")))
        return 2;
    if (is_word(words[0], "-max")) {
        g_strv_builder_add(out, circular ? "--circular-mb" : "--max-mb");
        return 1;
    }
    for (guint i = 0; i < G_N_ELEMENTS(switches); i++) {
        if (!is_word(words[0], switches[i].theirs))
            continue;
        if (switches[i].ours != NULL && *switches[i].ours != '\0')
            g_strv_builder_add(out, switches[i].ours);
        return MIN(1 + switches[i].n_values, g_strv_length((char **)words));
    }
    return 0;
}

GStrv tl_collecting_respell(char *const *words)
{
    g_autoptr(GStrvBuilder) out = g_strv_builder_new();
    gboolean circular = is_circular(words);
    if (circular)
        g_strv_builder_add(out, "--circular-mb=" G_STRINGIFY(TL_DEFAULT_CIRCULAR_MB));
    while (*words != NULL && !is_word(*words, "--")) {
        guint n_taken = respell_switch(words, circular, out);
        is_logman_spelling |= n_taken > 0;
        if (n_taken > 0)
            words += n_taken;
        else if (strcmp(words[0], "-p") == 0 && words[1] != NULL)
            words += respell_provider(words, out);
        else
            g_strv_builder_add(out, *words++);
    }
    g_strv_builder_addv(out, (const char **)words);
    return g_strv_builder_end(out);
}

void tl_collecting_apply_logman_defaults(TlCollectOptions *options)
{
    gboolean has_providers = has_provider_file || (options->providers != NULL && options->providers[0] != NULL);
    if (is_logman_spelling && has_providers && options->profile == NULL && !tl_collect_options_has_target(options))
        options->profile = g_strdup(TL_PROFILE_EVENTS);
}

/* logman's lines are NAME [FLAGS [LEVEL]], with the name perhaps in quotes. Any other line is as -p takes it. */
static char *dup_provider_of_line(const GRegex *logman, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(logman, line, 0, &match))
        return g_strdup(line);
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    if (parts[2] != NULL && !tl_provider_text_is_name(parts[1]))
        return g_strdup(line);
    GString *spec = g_string_new(parts[1]);
    for (char **word = parts + 2; *word != NULL; word++)
        append_flags_or_level(spec, *word);
    return g_string_free(spec, FALSE);
}

gboolean tl_collecting_read_provider_file(const char *path, GStrvBuilder *providers, GError **error)
{
    g_autofree char *bytes = NULL;
    gsize size;
    if (!g_file_get_contents(path, &bytes, &size, error))
        return FALSE;
    g_autofree char *text = tl_text_file_to_utf8((const guint8 *)bytes, size, error);
    if (text == NULL) {
        g_prefix_error(error, _("Cannot read %s: "), path);
        return FALSE;
    }
    g_autoptr(GRegex) logman = g_regex_new(LINE_PATTERN, G_REGEX_CASELESS, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_autofree char *bare = tl_provider_text_dup_without_comment(*line);
        if (*bare == '\0')
            continue;
        g_autofree char *spec = dup_provider_of_line(logman, bare);
        g_strv_builder_add(providers, spec);
    }
    has_provider_file = TRUE;
    return TRUE;
}
