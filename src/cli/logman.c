/* logman's spelling of the session verbs, and its files of providers (docs/collecting.md). */
#include "cli/collecting.h"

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

/* -p NAME FLAGS LEVEL is NAME:FLAGS:LEVEL. Returns how many words it took. */
static guint respell_provider(char *const *words, GStrvBuilder *out)
{
    static const char *const shapes[] = {
        "^(0x[0-9a-f]+|[0-9][0-9a-f]*|f{8,})$",
        "^(0x[0-9a-f]+|[0-9]+|(win:)?(critical|error|warning|informational|verbose))$"};
    g_autoptr(GString) spec = g_string_new(words[1]);
    guint count = 0;
    for (; count < 2 && strchr(words[1], ':') == NULL; count++) {
        const char *word = words[2 + count];
        if (word == NULL || !g_str_is_ascii(word) || !g_regex_match_simple(shapes[count], word, G_REGEX_CASELESS, 0))
            break;
        g_string_append_printf(spec, ":%s", word + (strchr(word, ':') != NULL ? strlen("win:") : 0));
    }
    g_strv_builder_add_many(out, "-p", spec->str, NULL);
    return 2 + count;
}

static guint respell_switch(char *const *words, gboolean circular, GStrvBuilder *out)
{
    if (strcmp(words[0], "-p") == 0 && words[1] != NULL)
        return respell_provider(words, out);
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
    g_strv_builder_add(out, words[0]);
    return 1;
}

GStrv tl_collecting_respell(char *const *words)
{
    g_autoptr(GStrvBuilder) out = g_strv_builder_new();
    gboolean circular = is_circular(words);
    if (circular)
        g_strv_builder_add(out, "--circular-mb=" G_STRINGIFY(TL_DEFAULT_CIRCULAR_MB));
    while (*words != NULL && !is_word(*words, "--"))
        words += respell_switch(words, circular, out);
    g_strv_builder_addv(out, (const char **)words);
    return g_strv_builder_end(out);
}

/* logman's lines are NAME [FLAGS [LEVEL]], with the name perhaps in quotes. */
gboolean tl_collecting_read_provider_file(const char *path, GStrvBuilder *providers, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return FALSE;
    g_autoptr(GRegex) logman = g_regex_new("^\"?([^\"\\s:]+)\"?(?:\\s+(\\w+))?(?:\\s+(\\w+))?$", 0, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0), -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_autofree char *spec = g_regex_replace(logman, g_strstrip(*line), -1, 0, "\\1:\\2:\\3", 0, NULL);
        if (**line != '\0' && **line != '#')
            g_strv_builder_add(providers, spec);
    }
    return TRUE;
}
