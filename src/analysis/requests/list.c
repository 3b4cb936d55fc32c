/* Choosing requests. A query has the syntax of those on events, with the requests' columns for fields. */
#include "analysis/requests/list.h"

#include "analysis/schedule/processes.h"
#include "query/filter/matcher.h"
#include "query/filter/query-syntax.h"
#include "query/filter/regex.h"

#include <math.h>

typedef struct Term {
    const TlQueryNode *syntax;
    GPtrArray *operands; /* Term; NULL for a comparison, which has the rest */
    TlRequestColumn column;
    TlRegex *regex;
    long double number;
} Term;

typedef struct {
    const TlRequests *requests;
    TlRequestReader *reader; /* if the query needs one */
    gboolean needs_reader;
    guint32 number;
    const TlCell *cells; /* of that request, once they are read */
    GString *text;
    GError *error;
} Chooser;

static void free_term(gpointer data)
{
    Term *term = data;
    if (term == NULL)
        return;
    g_clear_pointer(&term->operands, g_ptr_array_unref);
    tl_regex_free(term->regex);
    g_free(term);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Term, free_term)

static gboolean bind_comparison(Chooser *chooser, Term *term, const TlInput *input, GError **error)
{
    const TlQueryNode *syntax = term->syntax;
    const TlQueryWord *field = &syntax->field, *value = &syntax->value;
    int column = syntax->event.text == NULL ? tl_requests_find_column(field->text) : -1;
    if (column < 0)
        return tl_input_fail(input, field->at, field->size, error,
                             _("requests have no such column; they have duration_ms, url, status, cause and others"));
    term->column = (TlRequestColumn)column;
    chooser->needs_reader |= term->column >= TL_REQUEST_COLUMN_VERDICT;
    if (syntax->op == TL_QUERY_EXISTS)
        return TRUE;

    TlTableColumn columns[TL_N_REQUEST_COLUMNS];
    tl_requests_get_columns(chooser->requests, columns);
    gboolean is_numeric = tl_cell_kind_is_numeric(columns[column].kind);
    if (is_numeric && syntax->op != TL_QUERY_CONTAINS && syntax->op != TL_QUERY_MATCHES) {
        if (!tl_input_parse_number(value->text, &term->number))
            return tl_input_fail(input, value->at, value->size, error, _("%s holds numbers, and this is not one"),
                                 field->text);
        term->number = columns[column].kind == TL_CELL_MS ? roundl(term->number * TL_NS_PER_MS) : term->number;
        return TRUE;
    }
    if (syntax->op != TL_QUERY_EQUAL && syntax->op != TL_QUERY_CONTAINS && syntax->op != TL_QUERY_MATCHES)
        return TRUE;
    term->regex = tl_regex_new_for_term(syntax, input, error);
    return term->regex != NULL;
}

static Term *bind_term(Chooser *chooser, const TlQueryNode *syntax, const TlInput *input, GError **error)
{
    g_autoptr(Term) term = g_new0(Term, 1);
    term->syntax = syntax;
    if (syntax->operands == NULL)
        return bind_comparison(chooser, term, input, error) ? g_steal_pointer(&term) : NULL;
    term->operands = g_ptr_array_new_with_free_func(free_term);
    for (guint i = 0; i < syntax->operands->len; i++) {
        Term *operand = bind_term(chooser, g_ptr_array_index(syntax->operands, i), input, error);
        if (operand == NULL)
            return NULL;
        g_ptr_array_add(term->operands, operand);
    }
    return g_steal_pointer(&term);
}

static TlCell get_cell(Chooser *chooser, TlRequestColumn column)
{
    if (column < TL_REQUEST_COLUMN_VERDICT)
        return tl_requests_get_cell(chooser->requests, chooser->number, column);
    if (chooser->cells == NULL && chooser->error == NULL)
        chooser->cells = tl_request_reader_read(chooser->reader, chooser->number, &chooser->error);
    return chooser->cells != NULL ? chooser->cells[column] : tl_cell_null();
}

static gboolean search(Chooser *chooser, TlRegex *regex, const TlCell *cell)
{
    tl_cell_append_exact(g_string_truncate(chooser->text, 0), cell);
    gboolean found = tl_regex_match(regex, chooser->text->str, (gssize)chooser->text->len);
    if (!found && chooser->error == NULL)
        tl_regex_check(regex, &chooser->error);
    return found;
}

static gboolean compare(Chooser *chooser, const Term *term, const TlCell *cell)
{
    TlQueryOperator op = term->syntax->op;
    if (op == TL_QUERY_EXISTS || term->regex != NULL)
        return op == TL_QUERY_EXISTS || search(chooser, term->regex, cell);
    int order = ((long double)cell->integer > term->number) - ((long double)cell->integer < term->number);
    if (!tl_cell_kind_is_numeric(cell->kind)) {
        tl_cell_append_exact(g_string_truncate(chooser->text, 0), cell);
        order = strcmp(chooser->text->str, term->syntax->value.text);
    }
    return op == TL_QUERY_LESS       ? order < 0
           : op == TL_QUERY_AT_MOST  ? order <= 0
           : op == TL_QUERY_GREATER  ? order > 0
           : op == TL_QUERY_AT_LEAST ? order >= 0
                                     : order == 0;
}

static gboolean holds(Chooser *chooser, const Term *term)
{
    TlQueryOperator op = term->syntax->op;
    if (term->operands == NULL) {
        TlCell cell = get_cell(chooser, term->column);
        return cell.kind != TL_CELL_NULL && compare(chooser, term, &cell) != term->syntax->negated;
    }
    if (op == TL_QUERY_NOT)
        return !holds(chooser, g_ptr_array_index(term->operands, 0));
    for (guint i = 0; i < term->operands->len; i++)
        if (holds(chooser, g_ptr_array_index(term->operands, i)) == (op == TL_QUERY_OR))
            return op == TL_QUERY_OR;
    return op == TL_QUERY_AND;
}

static gboolean has_text(Chooser *chooser, TlRegex *regex)
{
    static const TlRequestColumn searched[] = {TL_REQUEST_COLUMN_URL, TL_REQUEST_COLUMN_METHOD,
                                               TL_REQUEST_COLUMN_STATUS, TL_REQUEST_COLUMN_CAUSE,
                                               TL_REQUEST_COLUMN_MACHINE};
    /* The name of the only machine would match every request. */
    guint count = G_N_ELEMENTS(searched) - (tl_requests_get_n_machines(chooser->requests) < 2);
    for (guint i = 0; i < count; i++) {
        TlCell cell = get_cell(chooser, searched[i]);
        if (cell.kind != TL_CELL_NULL && search(chooser, regex, &cell))
            return TRUE;
    }
    return FALSE;
}

static gboolean passes(const TlRequest *request, const TlRequestQuery *query, const TlMatcher *matcher)
{
    gint64 seen = request->end - request->start;
    return request->end >= tl_matcher_get_start(matcher) && request->start <= tl_matcher_get_end(matcher) &&
           tl_matcher_get_processes(matcher)[request->process] &&
           (!query->has_box || (request->start >= query->first_start && request->start <= query->last_start &&
                                seen >= query->shortest && seen <= query->longest)) &&
           (!query->has_path || request->path == query->path) &&
           (!query->has_machine || request->machine == query->machine) &&
           (query->outcomes == 0 || query->outcomes & 1U << request->outcome) &&
           (query->causes == 0 || query->causes & 1U << request->cause);
}

static GArray *choose(Chooser *chooser, const TlRequestQuery *query, const TlMatcher *matcher, TlRegex *text,
                      gboolean inverted, const Term *where, const TlTask *task)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(guint32));
    guint32 count = tl_requests_get_count(chooser->requests);
    for (guint32 i = 0; i < (query->among != NULL ? query->among->len : count) && chooser->error == NULL; i++) {
        guint32 number = query->among != NULL ? g_array_index(query->among, guint32, i) : i + 1;
        if (number > count)
            break;
        chooser->number = number;
        chooser->cells = NULL;
        if (passes(tl_requests_get_one(chooser->requests, number), query, matcher) &&
            (text == NULL || has_text(chooser, text) != inverted) && (where == NULL || holds(chooser, where)))
            g_array_append_val(numbers, number);
        if (number % 4096 == 0 && chooser->error == NULL)
            tl_task_step(task, number, count, &chooser->error);
    }
    return chooser->error == NULL ? g_steal_pointer(&numbers) : NULL;
}

GArray *tl_requests_select(TlTrace *trace, const TlRequestQuery *query, TlInputPlace *place, const TlTask *task,
                           GError **error)
{
    static const TlRequestQuery everything = {0};
    query = query != NULL ? query : &everything;
    g_autoptr(TlFilter) filter = query->filter != NULL ? tl_filter_copy(query->filter) : tl_filter_new();
    g_autofree char *text = g_steal_pointer(&filter->text), *where = g_steal_pointer(&filter->where);
    if (tl_processes_filter_asks_for_events(filter)) {
        tl_fail(error, TL_ERROR_USAGE,
                _("Requests are filtered by process, time, text and query, and not by event type, thread or activity"));
        return NULL;
    }
    g_autoptr(TlMatcher) matcher = tl_matcher_new(trace, filter, place, error);
    g_autoptr(GString) scratch = g_string_new(NULL);
    Chooser chooser = {matcher != NULL ? tl_requests_get(trace, task, error) : NULL, .text = scratch};
    if (chooser.requests == NULL)
        return NULL;

    g_autoptr(TlRegex) regex = NULL;
    gboolean inverted = text != NULL && text[0] == '!';
    if (!tl_input_is_blank(text) &&
        (regex = tl_regex_new_within(text + inverted, &(TlInput){TL_INPUT_TEXT, text, place}, (gsize)inverted,
                                     error)) == NULL)
        return NULL;
    const TlInput input = {TL_INPUT_WHERE, where, place};
    g_autoptr(TlQueryNode) syntax = NULL;
    g_autoptr(Term) term = NULL;
    g_autoptr(TlRequestReader) reader = NULL;
    if (!tl_input_is_blank(where) &&
        ((syntax = tl_query_parse(&input, error)) == NULL ||
         (term = bind_term(&chooser, syntax, &input, error)) == NULL ||
         (chooser.needs_reader && (chooser.reader = reader = tl_request_reader_new(trace, task, error)) == NULL)))
        return NULL;
    GArray *numbers = choose(&chooser, query, matcher, regex, inverted, term, task);
    if (numbers == NULL)
        g_propagate_error(error, chooser.error);
    return numbers;
}
