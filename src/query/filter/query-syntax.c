#include "query/filter/query-syntax.h"

#define MAX_DEPTH 200
#define NAME_STOPS "()[]=!<>~&|\"'"

typedef struct {
    const TlInput *input;
    gsize at;
    guint depth;
    GError **error;
} Parser;

/* Each comes before any that it starts with. */
static const struct {
    const char *word;
    TlQueryOperator op;
    gboolean negated;
} operators[] = {
    {"===", TL_QUERY_IDENTICAL}, {"!==", TL_QUERY_IDENTICAL, TRUE},
    {"==", TL_QUERY_EQUAL},      {"!=", TL_QUERY_EQUAL, TRUE},
    {"=", TL_QUERY_EQUAL},       {"!~", TL_QUERY_MATCHES, TRUE},
    {"~", TL_QUERY_MATCHES},     {"<=", TL_QUERY_AT_MOST},
    {"<", TL_QUERY_LESS},        {">=", TL_QUERY_AT_LEAST},
    {">", TL_QUERY_GREATER},     {"Contains", TL_QUERY_CONTAINS},
    {"Exists", TL_QUERY_EXISTS}, {"!Contains", TL_QUERY_CONTAINS, TRUE},
};

static TlQueryNode *parse_chain(Parser *parser, TlQueryOperator op);

void tl_query_node_free(TlQueryNode *node)
{
    if (node == NULL)
        return;
    g_clear_pointer(&node->operands, g_ptr_array_unref);
    g_free(node->event.text);
    g_free(node->field.text);
    g_free(node->value.text);
    g_free(node->value.verbatim);
    g_free(node);
}

static TlQueryNode *new_branch(TlQueryOperator op, TlQueryNode *first)
{
    TlQueryNode *node = g_new0(TlQueryNode, 1);
    node->op = op;
    node->operands = g_ptr_array_new_with_free_func((GDestroyNotify)tl_query_node_free);
    g_ptr_array_add(node->operands, first);
    return node;
}

static const char *peek(Parser *parser)
{
    parser->at += tl_input_measure_space(parser->input->text + parser->at);
    return parser->input->text + parser->at;
}

static gboolean take(Parser *parser, const char *word)
{
    const char *text = peek(parser);
    gsize size = strlen(word);
    if (g_ascii_strncasecmp(text, word, size) != 0 || (g_ascii_isalpha(word[size - 1]) && g_ascii_isalnum(text[size])))
        return FALSE;
    parser->at += size;
    return TRUE;
}

/* Marks the next word. */
static gboolean fail_here(Parser *parser, const char *reason)
{
    gsize size = strcspn(peek(parser), " \t\r\n");
    return tl_input_fail(parser->input, parser->at, size, parser->error, "%s", reason);
}

static gboolean read_name(Parser *parser, TlQueryWord *word)
{
    const char *text = peek(parser);
    *word = (TlQueryWord){.at = parser->at, .quoted = tl_input_is_quote(text)};
    word->text = tl_input_read_name(parser->input, &parser->at, NAME_STOPS, parser->error);
    word->size = parser->at - word->at;
    return word->text != NULL && (word->size > 0 || fail_here(parser, _("the name of a field is expected")));
}

/* Brackets that open within a bare value also close within it, as in Process(12). */
static gsize measure_bare_value(const char *text)
{
    gsize size = 0;
    for (guint open = 0; text[size] != '\0' && tl_input_measure_space(text + size) == 0; size++) {
        if (g_str_has_prefix(text + size, "&&") || g_str_has_prefix(text + size, "||"))
            break;
        if (text[size] == '(' || text[size] == '[')
            open++;
        else if ((text[size] == ')' || text[size] == ']') && open-- == 0)
            break;
    }
    return size;
}

static gboolean read_value(Parser *parser, TlQueryWord *word)
{
    const char *text = peek(parser);
    *word = (TlQueryWord){.at = parser->at, .quoted = tl_input_is_quote(text)};
    if (word->quoted) {
        word->text = tl_input_read_quoted(parser->input, &parser->at, &word->verbatim, parser->error);
    } else {
        gsize size = strchr("=<>~", *text) == NULL ? measure_bare_value(text) : 0;
        if (size == 0)
            return fail_here(parser, _("a value is expected"));
        word->text = g_strndup(text, size);
        word->verbatim = g_strdup(word->text);
        parser->at += size;
    }
    word->size = parser->at - word->at;
    return word->text != NULL;
}

static gboolean read_operator(Parser *parser, TlQueryNode *term)
{
    for (guint i = 0; i < G_N_ELEMENTS(operators); i++) {
        if (take(parser, operators[i].word)) {
            term->op = operators[i].op;
            term->negated = operators[i].negated;
            return TRUE;
        }
    }
    return fail_here(parser, _("one of == != < <= > >= ~ Contains Exists is expected"));
}

static TlQueryNode *parse_term(Parser *parser)
{
    g_autoptr(TlQueryNode) term = g_new0(TlQueryNode, 1);
    if (!read_name(parser, &term->field))
        return NULL;
    if (take(parser, "::")) {
        term->event = term->field;
        if (!read_name(parser, &term->field))
            return NULL;
    }
    if (!read_operator(parser, term) || (term->op != TL_QUERY_EXISTS && !read_value(parser, &term->value)))
        return NULL;
    return g_steal_pointer(&term);
}

static gboolean fail_at_leftover(Parser *parser)
{
    char next = *peek(parser);
    if (next == ')' || next == ']')
        return tl_input_fail(parser->input, parser->at, 1, parser->error, _("this bracket closes nothing"));
    return fail_here(parser, _("&& or || is expected; a value that holds spaces needs quotes"));
}

static TlQueryNode *parse_group(Parser *parser, const char *closing)
{
    gsize opened = parser->at - 1;
    g_autoptr(TlQueryNode) inner = parse_chain(parser, TL_QUERY_OR);
    if (inner == NULL)
        return NULL;
    if (take(parser, closing))
        return g_steal_pointer(&inner);
    if (strchr(")]", *peek(parser)) != NULL)
        tl_input_fail(parser->input, opened, 1, parser->error, _("this bracket is never closed"));
    else
        fail_at_leftover(parser);
    return NULL;
}

static TlQueryNode *parse_one(Parser *parser)
{
    TlQueryNode *node = NULL;
    gsize start = parser->at;
    if (++parser->depth > MAX_DEPTH) {
        fail_here(parser, _("the query is nested too deeply"));
    } else if (take(parser, "!")) {
        node = parse_one(parser);
        node = node != NULL ? new_branch(TL_QUERY_NOT, node) : NULL;
    } else if (take(parser, "(")) {
        node = parse_group(parser, ")");
    } else if (take(parser, "[")) {
        node = parse_group(parser, "]");
    } else {
        node = parse_term(parser);
    }
    parser->depth--;
    if (node != NULL) {
        node->at = start;
        node->size = parser->at - start;
    }
    return node;
}

static TlQueryNode *parse_chain(Parser *parser, TlQueryOperator op)
{
    g_autoptr(TlQueryNode) chain = NULL;
    gsize start = parser->at;
    do {
        TlQueryNode *operand = op == TL_QUERY_OR ? parse_chain(parser, TL_QUERY_AND) : parse_one(parser);
        if (operand == NULL)
            return NULL;
        if (chain == NULL)
            chain = new_branch(op, operand);
        else
            g_ptr_array_add(chain->operands, operand);
    } while (take(parser, op == TL_QUERY_OR ? "||" : "&&"));
    chain->at = start;
    chain->size = parser->at - start;
    return chain->operands->len == 1 ? g_ptr_array_steal_index(chain->operands, 0) : g_steal_pointer(&chain);
}

TlQueryNode *tl_query_parse(const TlInput *input, GError **error)
{
    Parser parser = {.input = input, .error = error};
    if (!tl_input_check_encoding(input, error))
        return NULL;
    g_autoptr(TlQueryNode) query = parse_chain(&parser, TL_QUERY_OR);
    if (query == NULL || (*peek(&parser) != '\0' && !fail_at_leftover(&parser)))
        return NULL;
    return g_steal_pointer(&query);
}

TlQueryNode *tl_query_parse_bracketed(const TlInput *input, gsize *at, GError **error)
{
    Parser parser = {.input = input, .at = *at + 1, .error = error};
    if (!tl_input_check_encoding(input, error))
        return NULL;
    TlQueryNode *query = parse_group(&parser, "]");
    *at = parser.at;
    return query;
}
