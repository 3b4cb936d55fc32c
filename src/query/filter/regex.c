#include "query/filter/regex.h"

#include "query/filter/pattern.h"

#include <pcre2.h>

#define MATCH_STEPS 2000000
#define MATCH_MEMORY (16 << 20)

struct TlRegex {
    pcre2_code *code;
    char *source;      /* what was compiled */
    char *pattern;     /* what was typed */
    gboolean compiled; /* to machine code */
    gint gave_up;      /* atomic */
};

/* What PCRE2 needs for each thread. */
typedef struct {
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
} Workspace;

static void free_workspace(gpointer data)
{
    Workspace *workspace = data;
    pcre2_match_data_free(workspace->data);
    pcre2_match_context_free(workspace->context);
    pcre2_jit_stack_free(workspace->stack);
    g_free(workspace);
}

static Workspace *get_workspace(void)
{
    static GPrivate key = G_PRIVATE_INIT(free_workspace);
    Workspace *workspace = g_private_get(&key);
    if (G_UNLIKELY(workspace == NULL)) {
        workspace = g_new(Workspace, 1);
        workspace->data = pcre2_match_data_create(1, NULL);
        workspace->context = pcre2_match_context_create(NULL);
        workspace->stack = pcre2_jit_stack_create(32 << 10, MATCH_MEMORY, NULL);
        pcre2_set_match_limit(workspace->context, MATCH_STEPS);
        pcre2_set_heap_limit(workspace->context, MATCH_MEMORY >> 10);
        pcre2_jit_stack_assign(workspace->context, NULL, workspace->stack);
        g_private_set(&key, workspace);
    }
    return workspace;
}

static TlRegex *compile(const char *source, const char *pattern, const TlInput *input, gsize at, GError **error)
{
    int fault;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
                                     PCRE2_CASELESS | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, &fault, &offset, NULL);
    if (code == NULL) {
        PCRE2_UCHAR reason[256];
        pcre2_get_error_message(fault, reason, sizeof reason);
        tl_input_fail(input, at + MIN(offset, strlen(pattern)), 1, error, _("not a regular expression: %s"),
                      (const char *)reason);
        return NULL;
    }
    TlRegex *regex = g_new0(TlRegex, 1);
    regex->code = code;
    regex->source = g_strdup(source);
    regex->pattern = g_strdup(pattern);
    /* (*NO_JIT) makes the compiler succeed without making anything. */
    size_t size = 0;
    regex->compiled = pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0 &&
                      pcre2_pattern_info(code, PCRE2_INFO_JITSIZE, &size) == 0 && size > 0;
    return regex;
}

TlRegex *tl_regex_new_within(const char *pattern, const TlInput *input, gsize at, GError **error)
{
    g_autofree char *source = tl_pattern_dup_regex(pattern, input->box);
    return compile(source, pattern, input, at, error);
}

TlRegex *tl_regex_new_for_term(const TlQueryNode *term, const TlInput *input, GError **error)
{
    const TlQueryWord *value = &term->value;
    gsize at = value->at + (value->quoted ? (gsize)g_utf8_skip[(guint8)input->text[value->at]] : 0);
    if (term->op == TL_QUERY_MATCHES)
        return tl_regex_new_within(value->text, input, at, error);

    g_autofree char *text = g_regex_escape_string(value->text, -1);
    g_autofree char *verbatim = g_regex_escape_string(value->verbatim, -1);
    g_autofree char *either = g_str_equal(text, verbatim) ? g_strdup(text) : g_strconcat(text, "|", verbatim, NULL);
    g_autofree char *part = tl_pattern_dup_with_ascii_forms(either);
    g_autofree char *whole = g_strconcat("\\A(?:", part, ")\\z", NULL);
    return compile(term->op == TL_QUERY_CONTAINS ? part : whole, value->text, input, at, error);
}

const char *tl_regex_get_source(const TlRegex *regex)
{
    return regex->source;
}

TlRegex *tl_regex_new(const char *pattern, TlInputBox box, TlInputPlace *place, GError **error)
{
    return tl_regex_new_within(pattern, &(TlInput){box, pattern, place}, 0, error);
}

void tl_regex_free(TlRegex *regex)
{
    if (regex == NULL)
        return;
    pcre2_code_free(regex->code);
    g_free(regex->source);
    g_free(regex->pattern);
    g_free(regex);
}

gboolean tl_regex_match(TlRegex *regex, const char *text, gssize size)
{
    if (G_UNLIKELY(g_atomic_int_get(&regex->gave_up)))
        return FALSE;
    Workspace *workspace = get_workspace();
    int result = (regex->compiled ? pcre2_jit_match : pcre2_match)(regex->code, (PCRE2_SPTR)text,
                                                                   size < 0 ? strlen(text) : (gsize)size, 0, 0,
                                                                   workspace->data, workspace->context);
    if (G_UNLIKELY(result < PCRE2_ERROR_NOMATCH))
        g_atomic_int_set(&regex->gave_up, TRUE);
    return result >= 0;
}

gboolean tl_regex_check(const TlRegex *regex, GError **error)
{
    return regex == NULL || !g_atomic_int_get(&regex->gave_up) ||
           tl_fail(error, TL_ERROR_LIMIT,
                   _("The regular expression “%s” takes too much effort to match; avoid repeats within repeats"),
                   regex->pattern);
}
