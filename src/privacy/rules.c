#include "privacy/rules.h"

#include "data/privacy/privacy-resources.h"

#define RULES_PATH "/org/tracelark/Tracelark/privacy/masking-rules.ini"
#define DEFINITIONS "Definitions"

pcre2_code *tl_mask_rules_compile(const char *expression)
{
    int fault;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED, PCRE2_CASELESS, &fault, &offset, NULL);
    if (code == NULL)
        g_error("A masking rule has the error %d before: %s", fault, expression + offset);
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    return code;
}

/* With the definitions put in. NULL if the group lacks the key. */
static char *dup_value(GKeyFile *file, const char *group, const char *key)
{
    g_autofree char *raw = g_key_file_get_value(file, group, key, NULL);
    if (raw == NULL)
        return NULL;
    GString *value = g_string_new(raw);
    g_auto(GStrv) names = g_key_file_get_keys(file, DEFINITIONS, NULL, NULL);
    for (guint i = g_strv_length(names); i-- > 0;) {
        g_autofree char *reference = g_strdup_printf("${%s}", names[i]);
        g_autofree char *definition = g_key_file_get_value(file, DEFINITIONS, names[i], NULL);
        g_string_replace(value, reference, definition, 0);
    }
    g_assert(strstr(value->str, "${") == NULL);
    return g_string_free(value, FALSE);
}

static pcre2_code *compile_value(GKeyFile *file, const char *group, const char *key)
{
    g_autofree char *expression = dup_value(file, group, key);
    return expression != NULL ? tl_mask_rules_compile(expression) : NULL;
}

static void add_rule(TlMaskRules *rules, GKeyFile *file, const char *group)
{
    g_assert(rules->n_rules < TL_MAX_MASK_RULES);
    guint64 bit = G_GUINT64_CONSTANT(1) << rules->n_rules;
    TlMaskRule *rule = &rules->rules[rules->n_rules++];
    *rule = (TlMaskRule){.field = compile_value(file, group, "Field"),
                         .condition = compile_value(file, group, "If"),
                         .pattern = compile_value(file, group, "Pattern")};
    rules->secret |= g_str_has_prefix(group, "Secret ") ? bit : 0;
    rules->repeats_secrets |= g_key_file_get_boolean(file, group, "Repeats", NULL) ? bit : 0;
    rules->gives_stand_in |= g_key_file_get_boolean(file, group, "StandIn", NULL) ? bit : 0;
    rules->by_field |= rule->field != NULL ? bit : 0;

    g_autofree char *hints = dup_value(file, group, "Hints");
    g_auto(GStrv) words = g_strsplit(hints != NULL ? hints : "", " ", -1);
    for (char **word = words; *word != NULL; word++) {
        tl_hints_add(rules->hints, *word, bit);
        rules->by_hint |= bit;
    }
}

static gpointer load(gpointer unused)
{
    static TlMaskRules rules;
    tl_privacy_register_resource();
    g_autoptr(GBytes) bytes = g_resource_lookup_data(tl_privacy_get_resource(), RULES_PATH, 0, NULL);
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GError) error = NULL;
    if (!g_key_file_load_from_bytes(file, bytes, G_KEY_FILE_NONE, &error))
        g_error("The masking rules are faulty: %s", error->message);
    rules.hints = tl_hints_new();
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group != NULL; group++)
        if (!g_str_equal(*group, DEFINITIONS))
            add_rule(&rules, file, *group);
    return &rules;
}

const TlMaskRules *tl_mask_rules_get(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, load, NULL);
}
