#include "query/filter/field-query.h"

#include "model/value-text.h"
#include "query/events/event-column.h"
#include "query/filter/regex.h"

#include <math.h>

struct TlFieldQuery {
    TlQueryOperator op;
    TlBlockColumns needs;
    GPtrArray *operands; /* TlFieldQuery; NULL for a term, which has the rest */

    gboolean negated;
    TlEventColumn *column;
    guint8 *applies; /* for each type */
    char *text;
    gboolean quoted;
    TlRegex *regex; /* for the operators that compare text in any case */
    gboolean is_number;
    gboolean is_hex;
    gboolean is_activity; /* the value is the GUID `activity`, which the column may show as a path */
    TlGuid activity;
    long double number;
    long double ns; /* the value as a span or, against a date, as that */
    int truth;      /* 1 or 0 for true and false, or else -1 */
};

/* What the type of an event says of a query. */
typedef enum {
    NEVER,
    MAYBE,
    ALWAYS,
} Outlook;

void tl_field_query_free(TlFieldQuery *query)
{
    if (query == NULL)
        return;
    g_clear_pointer(&query->operands, g_ptr_array_unref);
    tl_event_column_free(query->column);
    tl_regex_free(query->regex);
    g_free(query->applies);
    g_free(query->text);
    g_free(query);
}

static gboolean is_ordering(TlQueryOperator op)
{
    return op >= TL_QUERY_LESS;
}

/* Flags the types whose names hold `part`, which may be NULL. FALSE if there is none. */
static gboolean flag_scope(TlTrace *trace, const char *part, guint8 *flags)
{
    g_autofree char *wanted = part != NULL ? g_utf8_casefold(part, -1) : NULL;
    gboolean any = part == NULL;
    for (guint type = 0; type < tl_trace_get_n_types(trace); type++) {
        g_autofree char *name = part != NULL ? g_utf8_casefold(tl_trace_get_type(trace, type)->name, -1) : NULL;
        flags[type] = part == NULL || strstr(name, wanted) != NULL;
        any |= flags[type];
    }
    return any;
}

static gboolean find_label(const TlValueMap *map, const char *label, guint64 *value)
{
    for (guint i = 0; map != NULL && i < map->n_entries; i++) {
        if (g_ascii_strcasecmp(map->entries[i].label, label) == 0) {
            *value = map->entries[i].value;
            return TRUE;
        }
    }
    return FALSE;
}

/* Whether a value that is no number can be ordered against some type's field. */
static gboolean orders_words(const TlFieldQuery *term, TlTrace *trace)
{
    gboolean any = FALSE;
    for (guint type = 0; type < tl_trace_get_n_types(trace); type++) {
        const TlField *field = tl_event_column_get_field(term->column, type);
        guint64 value;
        if (!term->applies[type])
            continue;
        if (field == NULL ? !term->column->numeric
                          : !tl_field_is_numeric(field) || find_label(field->map, term->text, &value))
            return TRUE;
        any = TRUE;
    }
    return !any;
}

/* Both time columns take what Start and End take. */
static gboolean bind_time(TlFieldQuery *term, TlTrace *trace, const TlInput *input, const TlQueryWord *value,
                          GError **error)
{
    gint64 time;
    g_autoptr(GError) fault = NULL;
    if (tl_input_is_blank(term->text) ||
        !tl_time_input_parse(trace, &(TlInput){input->box, term->text, NULL}, TL_ZONE_RECORDER, &time, &fault)) {
        const char *reason = fault != NULL ? strstr(fault->message, "”: ") : NULL;
        return tl_input_fail(input, value->at, value->size, error, "%s",
                             reason != NULL ? reason + strlen("”: ") : _("a time is expected"));
    }
    term->is_number = TRUE;
    term->ns = time;
    if (term->column->kind == TL_EVENT_COLUMN_TIMESTAMP)
        term->ns += tl_trace_get_start_utc(trace);
    return TRUE;
}

static gboolean bind_regex(TlFieldQuery *term, const TlInput *input, const TlQueryNode *syntax, GError **error)
{
    term->regex = tl_regex_new_for_term(syntax, input, error);
    return term->regex != NULL;
}

static gboolean bind_value(TlFieldQuery *term, TlTrace *trace, const TlInput *input, const TlQueryNode *syntax,
                           GError **error)
{
    const TlQueryWord *value = &syntax->value;
    term->text = g_strdup(value->text);
    term->quoted = value->quoted;
    if (term->op == TL_QUERY_CONTAINS || term->op == TL_QUERY_MATCHES)
        return bind_regex(term, input, syntax, error);
    if (term->column->kind == TL_EVENT_COLUMN_TIMESTAMP || term->column->kind == TL_EVENT_COLUMN_TIME)
        return bind_time(term, trace, input, value, error);

    term->is_activity =
        (term->column->kind == TL_EVENT_COLUMN_ACTIVITY || term->column->kind == TL_EVENT_COLUMN_RELATED) &&
        !is_ordering(term->op) && tl_guid_parse(term->text, &term->activity);
    term->is_number = tl_input_parse_number(term->text, &term->number);
    term->is_hex = g_ascii_strncasecmp(term->text, "0x", 2) == 0;
    term->ns = roundl(term->number * TL_NS_PER_MS);
    term->truth = g_ascii_strcasecmp(term->text, "true") == 0    ? 1
                  : g_ascii_strcasecmp(term->text, "false") == 0 ? 0
                                                                 : -1;
    if (is_ordering(term->op) && !term->is_number && !orders_words(term, trace))
        return tl_input_fail(input, value->at, value->size, error, _("%s holds numbers, and this is not one"),
                             term->column->title);
    return term->op != TL_QUERY_EQUAL || bind_regex(term, input, syntax, error);
}

static gboolean bind_term(TlFieldQuery *term, TlTrace *trace, const guint8 *types, const TlInput *input,
                          const TlQueryNode *syntax, GError **error)
{
    const TlQueryWord *field = &syntax->field;
    term->negated = syntax->negated;
    term->applies = g_malloc0(tl_trace_get_n_types(trace) + 1);
    /* A term about events that this trace lacks is simply false, so that one query serves many traces. */
    if (!flag_scope(trace, syntax->event.text, term->applies))
        return TRUE;

    term->column = tl_event_column_resolve(trace, field->text, syntax->event.text != NULL ? term->applies : types,
                                           input, field->at, field->size, error);
    if (term->column == NULL)
        return FALSE;
    term->needs = term->column->needs;
    for (guint type = 0; type < tl_trace_get_n_types(trace); type++)
        term->applies[type] = term->applies[type] && tl_event_column_applies(term->column, type);
    return term->op == TL_QUERY_EXISTS || bind_value(term, trace, input, syntax, error);
}

TlFieldQuery *tl_field_query_new(TlTrace *trace, const guint8 *types, const TlInput *input, const TlQueryNode *syntax,
                                 GError **error)
{
    g_autoptr(TlQueryNode) parsed = NULL;
    if (syntax == NULL)
        syntax = parsed = tl_query_parse(input, error);
    if (syntax == NULL)
        return NULL;

    g_autoptr(TlFieldQuery) query = g_new0(TlFieldQuery, 1);
    query->op = syntax->op;
    if (syntax->operands == NULL)
        return bind_term(query, trace, types, input, syntax, error) ? g_steal_pointer(&query) : NULL;

    query->operands = g_ptr_array_new_with_free_func((GDestroyNotify)tl_field_query_free);
    for (guint i = 0; i < syntax->operands->len; i++) {
        TlFieldQuery *operand = tl_field_query_new(trace, types, input, syntax->operands->pdata[i], error);
        if (operand == NULL)
            return NULL;
        query->needs |= operand->needs;
        g_ptr_array_add(query->operands, operand);
    }
    return g_steal_pointer(&query);
}

gboolean tl_field_query_prepare(TlFieldQuery *query, const TlTask *task, GError **error)
{
    for (guint i = 0; query->operands != NULL && i < query->operands->len; i++)
        if (!tl_field_query_prepare(query->operands->pdata[i], task, error))
            return FALSE;
    return query->column == NULL || tl_event_column_prepare(query->column, task, error);
}

gboolean tl_field_query_check(const TlFieldQuery *query, GError **error)
{
    if (query == NULL)
        return TRUE;
    for (guint i = 0; query->operands != NULL && i < query->operands->len; i++)
        if (!tl_field_query_check(query->operands->pdata[i], error))
            return FALSE;
    return tl_regex_check(query->regex, error);
}

static Outlook get_outlook(const TlFieldQuery *query, guint32 type)
{
    if (query->operands == NULL)
        return query->applies[type] ? MAYBE : NEVER;
    Outlook outlook = get_outlook(query->operands->pdata[0], type);
    for (guint i = 1; i < query->operands->len; i++) {
        Outlook other = get_outlook(query->operands->pdata[i], type);
        outlook = query->op == TL_QUERY_AND ? MIN(outlook, other) : MAX(outlook, other);
    }
    return query->op == TL_QUERY_NOT ? ALWAYS - outlook : outlook;
}

gboolean tl_field_query_may_match(const TlFieldQuery *query, guint32 type)
{
    return get_outlook(query, type) != NEVER;
}

TlBlockColumns tl_field_query_get_needs(const TlFieldQuery *query)
{
    return query->needs;
}

static gboolean compare(TlQueryOperator op, long double a, long double b)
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
static guint64 get_stored_bits(const TlValue *value)
{
    TlFieldType type = value->field->type;
    return type <= TL_FIELD_I32 ? value->number & ~(G_MAXUINT64 << (8 << (type - TL_FIELD_I8))) : value->number;
}

static gboolean test_number(const TlFieldQuery *term, const TlDatum *datum)
{
    long double number = 0;
    if (datum->kind == TL_DATUM_SPAN || datum->kind == TL_DATUM_DATE)
        return compare(term->op, datum->ns, term->ns);
    if (datum->kind == TL_DATUM_INT && term->is_hex && datum->value != NULL && !is_ordering(term->op))
        return get_stored_bits(datum->value) == term->number;
    if (datum->kind == TL_DATUM_REAL && datum->value != NULL && datum->value->field->type == TL_FIELD_F32 &&
        fabsl(term->number) < 0x1.ffffffp127L)
        return compare(term->op, datum->real, (float)term->number);
    if (datum->kind == TL_DATUM_REAL)
        return compare(term->op, datum->real, (double)term->number);
    return tl_datum_get_number(datum, &number) && compare(term->op, number, term->number);
}

static gboolean test_text(const TlFieldQuery *term, const char *text, gsize size)
{
    if (term->regex != NULL)
        return tl_regex_match(term->regex, text, (gssize)size);
    gsize wanted = strlen(term->text);
    if (term->op == TL_QUERY_IDENTICAL)
        return size == wanted && memcmp(text, term->text, size) == 0;
    if (!term->is_number) {
        int order = g_ascii_strncasecmp(text, term->text, MIN(size, wanted));
        return order != 0 ? compare(term->op, order, 0) : compare(term->op, size, wanted);
    }
    char digits[64] = {0};
    long double number;
    return size < sizeof digits && tl_input_parse_number(memcpy(digits, text, size), &number) &&
           compare(term->op, number, term->number);
}

static gboolean test_datum(const TlFieldQuery *term, const TlDatum *datum, GString *scratch)
{
    gboolean strict = term->op == TL_QUERY_IDENTICAL;
    if (datum->kind == TL_DATUM_TEXT)
        return !(strict && term->is_number && !term->quoted) && test_text(term, datum->text, datum->size);

    g_string_truncate(scratch, 0);
    if (strict && term->quoted && datum->value != NULL)
        return datum->kind <= TL_DATUM_UINT && tl_value_append_label(scratch, datum->value) &&
               test_text(term, scratch->str, scratch->len);
    if (term->is_number)
        return !(strict && datum->kind == TL_DATUM_BOOL) && test_number(term, datum);
    if (datum->kind == TL_DATUM_BOOL && (term->op == TL_QUERY_EQUAL || strict))
        return (int)datum->number == term->truth;
    if (is_ordering(term->op)) {
        guint64 named;
        long double number;
        return datum->value != NULL && find_label(datum->value->field->map, term->text, &named) &&
               tl_datum_get_number(datum, &number) &&
               compare(term->op, number, datum->kind == TL_DATUM_INT ? (long double)(gint64)named : named);
    }
    tl_datum_append_text(scratch, datum);
    return test_text(term, scratch->str, scratch->len);
}

/* A field that is an array, or lies in one, matches if any element does. */
static gboolean test_elements(const TlFieldQuery *term, const TlField *field, TlEventReader *reader)
{
    const TlRecord *record = tl_event_reader_decode(reader);
    for (const TlValue *value = record->values; value != tl_record_end(record); value++) {
        if (value->field != field || value->kind == TL_VALUE_ARRAY)
            continue;
        TlDatum element = tl_datum_from_value(value, reader->text);
        if (test_datum(term, &element, reader->text))
            return TRUE;
    }
    return FALSE;
}

static gboolean test_term(const TlFieldQuery *term, TlEventReader *reader)
{
    guint32 type = tl_event_reader_get_type(reader);
    if (!term->applies[type])
        return FALSE;
    TlDatum datum = tl_event_column_get(term->column, reader);
    if (datum.kind == TL_DATUM_NONE || term->op == TL_QUERY_EXISTS)
        return datum.kind != TL_DATUM_NONE;

    const TlField *field = datum.kind == TL_DATUM_TEXT ? tl_event_column_get_field(term->column, type) : NULL;
    if (term->is_activity && tl_event_column_get_field(term->column, type) == NULL) {
        const TlBlock *block = reader->block;
        guint32 index =
            (term->column->kind == TL_EVENT_COLUMN_ACTIVITY ? block->activity : block->related)[reader->row];
        return tl_guid_equal(&block->guids[index], &term->activity) != (term->negated != FALSE);
    }
    gboolean list = field != NULL && (datum.value == NULL || datum.value->kind == TL_VALUE_ARRAY);
    gboolean holds = !(list && is_ordering(term->op)) && test_datum(term, &datum, reader->text);
    if (!holds && datum.has_drive && !is_ordering(term->op)) {
        datum = tl_event_column_get_stored(term->column, reader);
        holds = test_datum(term, &datum, reader->text);
    }
    if (!holds && list && term->op != TL_QUERY_IDENTICAL)
        holds = test_elements(term, field, reader);
    return term->negated ? !holds : holds;
}

static gboolean test(const TlFieldQuery *query, TlEventReader *reader)
{
    if (query->operands == NULL)
        return test_term(query, reader);
    for (guint i = 0; i < query->operands->len; i++)
        if (test(query->operands->pdata[i], reader) ? query->op != TL_QUERY_AND : query->op == TL_QUERY_AND)
            return query->op == TL_QUERY_OR;
    return query->op != TL_QUERY_OR;
}

guint tl_field_query_keep(const TlFieldQuery *query, TlEventReader *reader, guint16 *rows, guint count)
{
    if (count == 0 || !tl_event_reader_load(reader, reader->index, query->needs))
        return 0;
    guint kept = 0;
    for (guint i = 0; i < count; i++) {
        tl_event_reader_set_row(reader, rows[i]);
        if (test(query, reader))
            rows[kept++] = rows[i];
    }
    return kept;
}
