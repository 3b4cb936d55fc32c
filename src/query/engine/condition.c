#include "query/engine/condition.h"

#include "base/hash.h"
#include "query/filter/regex.h"
#include "query/filter/time-input.h"

#include <math.h>

#define REMEMBERED_TEXTS 64

struct TlCondition {
    TlQueryOperator op;
    GPtrArray *columns;  /* of all its terms; lent */
    GPtrArray *operands; /* TlCondition; NULL for a term, which has the rest */

    gboolean negated;
    TlColumn *column;
    char *text;
    gboolean quoted;
    TlRegex *regex; /* for the operators that compare text in any case */
    gboolean is_number;
    gboolean is_hex;
    long double number;
    long double ns; /* the value as a time or, against a date, as that */
    int truth;      /* 1 or 0 for true and false, or else -1 */
};

typedef enum {
    NEVER,
    MAYBE,
    ALWAYS,
} Likelihood;

static TlCondition *new_condition(TlQueryOperator op, TlColumn *column)
{
    TlCondition *condition = g_memdup2(&(TlCondition){op, g_ptr_array_new(), .column = column}, sizeof *condition);
    if (column != NULL)
        g_ptr_array_add(condition->columns, column);
    else
        condition->operands = g_ptr_array_new_with_free_func((GDestroyNotify)tl_condition_free);
    return condition;
}

static TlCondition *add_operand(TlCondition *condition, TlCondition *operand)
{
    g_ptr_array_add(condition->operands, operand);
    g_ptr_array_extend(condition->columns, operand->columns, NULL, NULL);
    return condition;
}

void tl_condition_free(TlCondition *condition)
{
    if (condition == NULL)
        return;
    g_clear_pointer(&condition->operands, g_ptr_array_unref);
    g_ptr_array_unref(condition->columns);
    tl_column_free(condition->column);
    tl_regex_free(condition->regex);
    g_free(condition->text);
    g_free(condition);
}

static gboolean is_ordering(TlQueryOperator op)
{
    return op >= TL_QUERY_LESS;
}

/* Columns of moments take what Start and End take. */
static gboolean bind_time(TlCondition *term, TlTrace *trace, const TlInput *input, const TlQueryWord *value,
                          GError **error)
{
    const TlInput word = {input->box, term->text, .whole = input, .at = value->at, .size = value->size};
    gint64 time;
    if (tl_input_is_blank(term->text))
        return tl_input_fail(&word, 0, 0, error, _("a time is expected"));
    if (!tl_time_input_parse(trace, &word, TL_ZONE_RECORDER, &time, error))
        return FALSE;
    term->is_number = TRUE;
    term->ns = time;
    if (term->column->declared.kind == TL_CELL_DATE)
        term->ns += tl_trace_get_start_utc(trace);
    return TRUE;
}

static gboolean can_compare_with_word(const TlCondition *term)
{
    const TlColumn *column = term->column;
    if (column->class->orders_word != NULL)
        return !is_ordering(term->op) || column->class->orders_word(column, term->text);
    return !tl_cell_kind_is_numeric(column->declared.kind);
}

static gboolean bind_value(TlCondition *term, TlTrace *trace, const TlInput *input, const TlQueryNode *syntax,
                           GError **error)
{
    const TlQueryWord *value = &syntax->value;
    gboolean is_search = term->op == TL_QUERY_CONTAINS || term->op == TL_QUERY_MATCHES;
    term->text = g_strdup(value->text);
    term->quoted = value->quoted;
    if (!is_search && term->column->declared.role == TL_COLUMN_TIME && term->column->declared.kind != TL_CELL_TEXT)
        return bind_time(term, trace, input, value, error);

    term->is_number = !is_search && tl_input_parse_number(term->text, &term->number);
    term->is_hex = g_ascii_strncasecmp(term->text, "0x", 2) == 0;
    term->ns = roundl(term->number * TL_NS_PER_MS);
    term->truth = g_ascii_strcasecmp(term->text, "true") == 0    ? 1
                  : g_ascii_strcasecmp(term->text, "false") == 0 ? 0
                                                                 : -1;
    if (!is_search && !term->is_number && !can_compare_with_word(term))
        return tl_input_fail(input, value->at, value->size, error, _("%s holds numbers, and this is not one"),
                             term->column->declared.key);
    return !(is_search || term->op == TL_QUERY_EQUAL) ||
           (term->regex = tl_regex_new_for_term(syntax, input, error)) != NULL;
}

TlCondition *tl_condition_new(TlRowSource *source, const TlInput *input, const TlQueryNode *syntax, GError **error)
{
    g_autoptr(TlQueryNode) parsed = NULL;
    if (syntax == NULL && (syntax = parsed = tl_query_parse(input, error)) == NULL)
        return NULL;

    TlColumn *column = NULL;
    if (syntax->operands == NULL &&
        (column = tl_row_source_find_column(source, input, &syntax->field, syntax, error)) == NULL)
        return NULL;
    g_autoptr(TlCondition) condition = new_condition(syntax->op, column);
    condition->negated = syntax->negated;
    if (column != NULL && syntax->op != TL_QUERY_EXISTS && !bind_value(condition, source->trace, input, syntax, error))
        return NULL;
    for (guint i = 0; column == NULL && i < syntax->operands->len; i++) {
        TlCondition *operand = tl_condition_new(source, input, syntax->operands->pdata[i], error);
        if (operand == NULL)
            return NULL;
        add_operand(condition, operand);
    }
    return g_steal_pointer(&condition);
}

TlCondition *tl_condition_new_search(TlRowSource *source, const TlInput *input, const char *const *keys, GError **error)
{
    gsize skipped = input->text[0] == '!' ? 1 : 0;
    g_autoptr(TlCondition) any = new_condition(TL_QUERY_OR, NULL);
    for (; *keys != NULL; keys++) {
        guint index = (guint)tl_table_find_column(source->declared, *keys);
        /* What is hidden, such as the name of the only machine, would match rows for no visible reason. */
        if (tl_table_get_columns(source->declared)[index].hidden)
            continue;
        TlCondition *term = new_condition(TL_QUERY_MATCHES, source->class->new_column(source, index));
        add_operand(any, term);
        if ((term->regex = tl_regex_new_within(input->text + skipped, input, skipped, error)) == NULL)
            return NULL;
    }
    return skipped > 0 ? add_operand(new_condition(TL_QUERY_NOT, NULL), g_steal_pointer(&any)) : g_steal_pointer(&any);
}

TlCondition *tl_condition_new_both(TlCondition *first, TlCondition *second)
{
    if (first == NULL || second == NULL)
        return first != NULL ? first : second;
    return add_operand(add_operand(new_condition(TL_QUERY_AND, NULL), first), second);
}

gboolean tl_condition_prepare(TlCondition *condition, const TlTask *task, GError **error)
{
    for (guint i = 0; i < condition->columns->len; i++)
        if (!tl_column_prepare(condition->columns->pdata[i], task, error))
            return FALSE;
    return TRUE;
}

const GPtrArray *tl_condition_get_columns(const TlCondition *condition)
{
    return condition->columns;
}

gboolean tl_condition_check(const TlCondition *condition, GError **error)
{
    if (condition == NULL)
        return TRUE;
    for (guint i = 0; condition->operands != NULL && i < condition->operands->len; i++)
        if (!tl_condition_check(condition->operands->pdata[i], error))
            return FALSE;
    return tl_regex_check(condition->regex, error);
}

static Likelihood get_likelihood(const TlCondition *condition, gboolean (*may_have)(const TlColumn *, gpointer),
                                 gpointer data)
{
    if (condition->operands == NULL)
        return may_have(condition->column, data) ? MAYBE : NEVER;
    Likelihood likelihood = condition->op == TL_QUERY_AND ? ALWAYS : NEVER;
    for (guint i = 0; i < condition->operands->len; i++) {
        Likelihood other = get_likelihood(condition->operands->pdata[i], may_have, data);
        likelihood = condition->op == TL_QUERY_AND ? MIN(likelihood, other) : MAX(likelihood, other);
    }
    return condition->op == TL_QUERY_NOT ? ALWAYS - likelihood : likelihood;
}

gboolean tl_condition_may_hold(const TlCondition *condition, gboolean (*may_have)(const TlColumn *, gpointer),
                               gpointer data)
{
    return get_likelihood(condition, may_have, data) != NEVER;
}

static inline gboolean compare(TlQueryOperator op, long double a, long double b)
{
    switch (op) {
    case TL_QUERY_LESS:
        return a < b;
    case TL_QUERY_AT_MOST:
        return a <= b;
    case TL_QUERY_GREATER:
        return a > b;
    case TL_QUERY_AT_LEAST:
        return a >= b;
    default:
        return a == b;
    }
}

/* Hex spells the stored bits, so 0x80004005 equals a negative 32-bit error code. */
static guint64 get_stored_bits(const TlCell *cell)
{
    TlFieldType type = cell->field->type;
    return type <= TL_FIELD_I32 ? cell->count & ~(G_MAXUINT64 << (8 << (type - TL_FIELD_I8))) : cell->count;
}

static gboolean test_number(const TlCondition *term, const TlCell *cell)
{
    long double number = 0;
    if (cell->kind == TL_CELL_MS || cell->kind == TL_CELL_DATE)
        return compare(term->op, cell->integer, term->ns);
    if (cell->kind == TL_CELL_INTEGER && term->is_hex && cell->field != NULL && !is_ordering(term->op))
        return get_stored_bits(cell) == term->number;
    if (cell->kind == TL_CELL_REAL && cell->field != NULL && cell->field->type == TL_FIELD_F32 &&
        fabsl(term->number) < 0x1.ffffffp127L)
        return compare(term->op, cell->real, (float)term->number);
    if (cell->kind == TL_CELL_REAL)
        return compare(term->op, cell->real, (double)term->number);
    return tl_cell_get_number(cell, &number) && compare(term->op, number, term->number);
}

static gboolean test_text(const TlCondition *term, const char *text)
{
    if (term->regex != NULL)
        return tl_regex_match(term->regex, text, -1);
    if (term->op == TL_QUERY_IDENTICAL)
        return strcmp(text, term->text) == 0;
    if (!term->is_number)
        return compare(term->op, g_ascii_strcasecmp(text, term->text), 0);
    long double number;
    return tl_input_parse_number(text, &number) && compare(term->op, number, term->number);
}

static gboolean test_value(const TlCondition *term, const TlCell *cell, GString *scratch)
{
    gboolean strict = term->op == TL_QUERY_IDENTICAL;
    if (tl_cell_holds_text(cell))
        return !(strict && term->is_number && !term->quoted) && test_text(term, cell->text);

    g_string_truncate(scratch, 0);
    if (strict && term->quoted && cell->field != NULL)
        return tl_cell_append_label(scratch, cell) && test_text(term, scratch->str);
    if (term->is_number)
        return !(strict && cell->kind == TL_CELL_BOOLEAN) && test_number(term, cell);
    if (cell->kind == TL_CELL_BOOLEAN && (term->op == TL_QUERY_EQUAL || strict))
        return cell->integer == term->truth;
    if (is_ordering(term->op)) {
        guint64 named;
        long double number;
        return cell->field != NULL && tl_value_map_find(cell->field->map, term->text, &named) &&
               tl_cell_get_number(cell, &number) &&
               compare(term->op, number, cell->kind == TL_CELL_INTEGER ? (long double)(gint64)named : named);
    }
    tl_cell_append_plain(scratch, cell);
    return test_text(term, scratch->str);
}

/* A path matches with its drive letter or as stored, and an array or list as a whole or by any element. */
static gboolean test_cell(const TlCondition *term, const TlCell *cell, GString *scratch)
{
    const TlCellForms *forms = cell->forms;
    gboolean is_array = cell->kind == TL_CELL_LIST || (forms != NULL && forms->elements != NULL);
    gboolean holds = !(is_array && is_ordering(term->op)) && test_value(term, cell, scratch);
    if (!holds && forms != NULL && forms->device_path != NULL && !is_ordering(term->op))
        holds = test_value(term, &(TlCell){.kind = TL_CELL_TEXT, .text = forms->device_path}, scratch);
    if (!is_array || term->op == TL_QUERY_IDENTICAL)
        return holds;
    for (guint i = 0; !holds && forms != NULL && i < forms->n_elements; i++)
        holds = test_value(term, &forms->elements[i], scratch);
    for (guint i = 0; !holds && cell->kind == TL_CELL_LIST && cell->list[i] != NULL; i++)
        holds = test_text(term, cell->list[i]);
    return holds;
}

static void test_vector(const TlCondition *term, const TlCell *cells, guint count, guint8 *holds, GString *scratch)
{
    struct {
        const char *text;
        gboolean holds;
    } remembered[REMEMBERED_TEXTS] = {0};
    gboolean compares_integers = term->is_number && !term->is_hex && !term->quoted && fabsl(term->number) < 0x1p63L &&
                                 term->number == truncl(term->number);
    gint64 wanted = compares_integers ? (gint64)term->number : 0;
    const guint8 by_order[] = {compare(term->op, -1, 0) != term->negated, compare(term->op, 0, 0) != term->negated,
                               compare(term->op, 1, 0) != term->negated};
    for (guint i = 0; i < count; i++) {
        const TlCell *cell = &cells[i];
        if (cell->kind == TL_CELL_NULL || term->op == TL_QUERY_EXISTS) {
            holds[i] = cell->kind != TL_CELL_NULL;
        } else if (compares_integers &&
                   (cell->kind == TL_CELL_INTEGER || (cell->kind == TL_CELL_COUNT && cell->integer >= 0))) {
            holds[i] = by_order[(cell->integer >= wanted) + (cell->integer > wanted)];
        } else if (cell->kind == TL_CELL_TEXT) {
            guint slot = tl_hash_mix(0, cell->count) % REMEMBERED_TEXTS;
            if (remembered[slot].text != cell->text)
                remembered[slot].holds = test_cell(term, cell, scratch) != term->negated;
            remembered[slot].text = cell->text;
            holds[i] = (guint8)remembered[slot].holds;
        } else {
            holds[i] = test_cell(term, cell, scratch) != term->negated;
        }
    }
}

/* Sets a flag in `holds` for each row of the batch. */
static gboolean evaluate(const TlCondition *condition, const TlBatch *batch, guint8 *holds, TlVector *vector,
                         GString *scratch, GError **error)
{
    if (condition->operands == NULL) {
        if (!tl_column_fill(condition->column, batch, vector, error))
            return FALSE;
        test_vector(condition, vector->cells, batch->count, holds, scratch);
        return TRUE;
    }
    guint16 rows[TL_BATCH_ROWS], places[TL_BATCH_ROWS];
    guint8 results[TL_BATCH_ROWS], decisive = condition->op != TL_QUERY_AND;
    TlBatch undecided = *batch;
    undecided.rows = memcpy(rows, batch->rows, batch->count * sizeof *rows);
    for (guint i = 0; i < batch->count; i++) {
        places[i] = (guint16)i;
        holds[i] = condition->op != TL_QUERY_OR;
    }
    for (guint operand = 0; operand < condition->operands->len && undecided.count > 0; operand++) {
        if (!evaluate(condition->operands->pdata[operand], &undecided, results, vector, scratch, error))
            return FALSE;
        guint left = 0;
        for (guint i = 0; i < undecided.count; i++) {
            holds[places[i]] ^= results[i] == decisive;
            rows[left] = rows[i];
            places[left] = places[i];
            left += results[i] != decisive;
        }
        undecided.count = left;
    }
    return TRUE;
}

gboolean tl_condition_keep(const TlCondition *condition, const TlBatch *batch, guint16 *kept, guint *n_kept,
                           GError **error)
{
    TlVector *vector = tl_vectors_new(1, TRUE);
    g_autoptr(GString) scratch = g_string_new(NULL);
    gboolean ok = TRUE;
    guint count = 0;
    for (guint first = 0; ok && first < batch->count; first += TL_BATCH_ROWS) {
        TlBatch some = tl_batch_slice(batch, first);
        guint8 holds[TL_BATCH_ROWS];
        ok = evaluate(condition, &some, holds, vector, scratch, error);
        for (guint i = 0; ok && i < some.count; i++) {
            kept[count] = some.rows[i];
            count += holds[i];
        }
    }
    *n_kept = count;
    tl_vectors_free(vector, 1);
    return ok;
}
