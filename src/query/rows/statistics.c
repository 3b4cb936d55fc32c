#include "query/rows/statistics.h"

#include "base/text.h"

#include <math.h>

__extension__ typedef __int128 Wide;

typedef struct {
    TlEventColumn *const *columns;
    guint n_columns;
    TlStatistics **of_blocks; /* added up in order afterwards, so that rounding does not depend on the cores */
} Summing;

void tl_statistics_add_number(TlStatistics *statistics, TlDatumKind kind, long double number)
{
    if (kind != TL_DATUM_REAL)
        statistics->whole_sum += number < 0 ? (Wide)(gint64)number : (Wide)(guint64)number;
    if (kind == TL_DATUM_SPAN)
        number /= TL_NS_PER_MS;
    statistics->has_real |= kind == TL_DATUM_REAL;
    statistics->has_span |= kind == TL_DATUM_SPAN;
    statistics->has_integer |= kind != TL_DATUM_REAL && kind != TL_DATUM_SPAN;
    statistics->min = statistics->count == 0 ? number : MIN(statistics->min, number);
    statistics->max = statistics->count == 0 ? number : MAX(statistics->max, number);
    statistics->sum += number;
    statistics->count++;
}

static void add_datum(TlStatistics *statistics, const TlDatum *datum)
{
    long double number;
    if (!tl_datum_get_number(datum, &number) || isnan(number))
        return;
    tl_statistics_add_number(statistics, datum->kind, number);
    const TlField *field = datum->value != NULL ? datum->value->field : NULL;
    statistics->has_hex |= field != NULL && (field->type == TL_FIELD_PTR || field->style == TL_STYLE_HEX);
}

void tl_statistics_merge(TlStatistics *into, const TlStatistics *other)
{
    if (other->count == 0)
        return;
    into->min = into->count == 0 ? other->min : MIN(into->min, other->min);
    into->max = into->count == 0 ? other->max : MAX(into->max, other->max);
    into->count += other->count;
    into->sum += other->sum;
    into->whole_sum += other->whole_sum;
    into->has_real |= other->has_real;
    into->has_span |= other->has_span;
    into->has_integer |= other->has_integer;
    into->has_hex |= other->has_hex;
}

static gboolean sum_block(TlEventReader *reader, const guint16 *block_rows, guint count, guint worker, gpointer data,
                          GError **error)
{
    const Summing *summing = data;
    TlStatistics *results = summing->of_blocks[reader->index] = g_new0(TlStatistics, summing->n_columns);
    for (guint i = 0; i < count; i++) {
        tl_event_reader_set_row(reader, block_rows[i]);
        for (guint j = 0; j < summing->n_columns; j++) {
            TlDatum datum = tl_event_column_get(summing->columns[j], reader);
            add_datum(&results[j], &datum);
        }
    }
    return TRUE;
}

gboolean tl_statistics_compute(TlRowSet *rows, guint64 first, guint64 count, TlEventColumn *const *columns,
                               guint n_columns, TlStatistics *results, const TlTask *task, GError **error)
{
    TlBlockColumns needs = 0;
    for (guint i = 0; i < n_columns; i++) {
        results[i] = (TlStatistics){0};
        needs |= columns[i]->needs;
        if (!tl_event_column_prepare(columns[i], task, error))
            return FALSE;
    }
    guint n_blocks = tl_trace_get_n_blocks(tl_row_set_get_trace(rows));
    g_autofree TlStatistics **of_blocks = g_new0(TlStatistics *, n_blocks);
    Summing summing = {columns, n_columns, of_blocks};
    gboolean done =
        n_columns == 0 || tl_row_set_scan_range(rows, first, count, needs, sum_block, &summing, task, error);
    for (guint index = 0; index < n_blocks; index++) {
        for (guint i = 0; of_blocks[index] != NULL && i < n_columns; i++)
            tl_statistics_merge(&results[i], &of_blocks[index][i]);
        g_free(of_blocks[index]);
    }
    return done;
}

static void append_wide(GString *out, Wide number)
{
    if (number < 0)
        g_string_append_c(out, '-');
    gssize start = (gssize)out->len;
    do {
        g_string_insert_c(out, start, (char)('0' + ABS((int)(number % 10))));
        number /= 10;
    } while (number != 0);
}

void tl_statistics_append_figure(GString *out, long double figure)
{
    if (fabsl(figure) < 0x1p64L && figure == truncl(figure))
        append_wide(out, (Wide)figure);
    else
        tl_text_append_double(out, (double)figure);
}

void tl_statistics_append_sum(GString *out, const TlStatistics *statistics)
{
    Wide sum = statistics->whole_sum;
    if (statistics->has_real || (statistics->has_span && (statistics->has_integer || sum != (gint64)sum)))
        tl_statistics_append_figure(out, (double)statistics->sum);
    else if (statistics->has_span)
        tl_time_append_ms(out, (gint64)sum, -1);
    else
        append_wide(out, sum);
}

TlCell tl_statistics_make_cell(const char *figure)
{
    guint64 count;
    gint64 integer;
    if (figure == NULL)
        return tl_cell_null();
    if (g_ascii_string_to_unsigned(figure, 10, 0, G_MAXUINT64, &count, NULL))
        return tl_cell_count(count);
    if (g_ascii_string_to_signed(figure, 10, G_MININT64, 0, &integer, NULL))
        return tl_cell_integer(integer);
    if (figure[strspn(figure, "-0123456789")] == '\0')
        return tl_cell_json(figure);
    return tl_cell_real(g_ascii_strtod(figure, NULL));
}

/* Appends "label 1,240.5". */
static void append_labelled(GString *out, const char *label, const char *figure)
{
    TlCell cell = tl_statistics_make_cell(figure);
    g_string_append(out, out->len > 0 ? "   " : "");
    tl_text_append_visible(out, label, -1);
    tl_cell_append_text(g_string_append_c(out, ' '), &cell);
}

static char *dup_figure(long double figure)
{
    GString *text = g_string_new(NULL);
    tl_statistics_append_figure(text, figure);
    return g_string_free(text, FALSE);
}

static char *dup_sum(const TlStatistics *statistics)
{
    GString *text = g_string_new(NULL);
    tl_statistics_append_sum(text, statistics);
    return g_string_free(text, FALSE);
}

static void append_labelled_figure(GString *out, const char *label, long double figure)
{
    g_autofree char *text = dup_figure(figure);
    append_labelled(out, label, text);
}

char *tl_statistics_dup_summary(const TlStatistics *statistics)
{
    if (statistics->count == 0)
        return NULL;
    GString *out = g_string_new(NULL);
    g_autofree char *sum = dup_sum(statistics);
    append_labelled(out, _("Sum"), sum);
    if (statistics->has_hex && !statistics->has_real && statistics->whole_sum == (guint64)statistics->whole_sum) {
        tl_text_append_address(g_string_append(out, " ("), (guint64)statistics->whole_sum);
        g_string_append_c(out, ')');
    }
    append_labelled_figure(out, _("Mean"), statistics->sum / statistics->count);
    append_labelled_figure(out, _("Min"), statistics->min);
    append_labelled_figure(out, _("Max"), statistics->max);
    append_labelled_figure(out, _("Count"), statistics->count);
    if (statistics->count == 2) {
        append_labelled_figure(out, _("Difference"), statistics->max - statistics->min);
        if (statistics->min != 0 && statistics->max != 0) {
            append_labelled_figure(out, _("Max/Min"), statistics->max / statistics->min);
            append_labelled_figure(out, _("Min/Max"), statistics->min / statistics->max);
        }
    }
    return g_string_free(out, FALSE);
}

/* Adds the summable columns to `chosen`, or with `all` the numeric ones, and returns their results. */
static TlStatistics *compute_chosen(TlRowSet *rows, const TlEventColumns *columns, gboolean all, GPtrArray *chosen,
                                    const TlTask *task, GError **error)
{
    for (guint i = 0; i < columns->n_columns; i++)
        if (all ? columns->columns[i]->numeric : columns->columns[i]->summable)
            g_ptr_array_add(chosen, columns->columns[i]);
    g_autofree TlStatistics *results = g_new(TlStatistics, chosen->len + 1);
    if (!tl_statistics_compute(rows, 0, tl_row_set_get_count(rows), (TlEventColumn **)chosen->pdata, chosen->len,
                               results, task, error))
        return NULL;
    return g_steal_pointer(&results);
}

static gboolean names_an_id(const char *title)
{
    return g_str_has_suffix(title, "ID") || g_str_has_suffix(title, "Id") || g_str_has_suffix(title, "_id") ||
           g_str_has_suffix(title, "pid") || g_str_has_suffix(title, "tid") || strcmp(title, "id") == 0;
}

char *tl_statistics_dup_sums(TlRowSet *rows, TlEventColumns *columns, const TlTask *task, GError **error)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autofree TlStatistics *results = compute_chosen(rows, columns, FALSE, chosen, task, error);
    if (results == NULL)
        return NULL;
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < chosen->len; i++) {
        g_autofree char *sum = dup_sum(&results[i]);
        const TlEventColumn *column = chosen->pdata[i];
        if (results[i].count > 0 && !(columns->automatic && (column->hex || names_an_id(column->title))))
            append_labelled(out, column->title, sum);
    }
    return g_string_free(out, FALSE);
}

TlTable *tl_statistics_new_table(TlRowSet *rows, TlEventColumns *columns, const TlTask *task, GError **error)
{
    static const TlTableColumn headings[] = {
        {"column", N_("Column"), TL_CELL_TEXT}, {"count", N_("Count"), TL_CELL_COUNT}, {"sum", N_("Sum"), TL_CELL_REAL},
        {"mean", N_("Mean"), TL_CELL_REAL},     {"min", N_("Min"), TL_CELL_REAL},      {"max", N_("Max"), TL_CELL_REAL},
    };
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autofree TlStatistics *results = compute_chosen(rows, columns, TRUE, chosen, task, error);
    if (results == NULL)
        return NULL;
    TlTable *table = tl_table_new(headings, G_N_ELEMENTS(headings));
    for (guint i = 0; i < chosen->len; i++) {
        const TlStatistics *result = &results[i];
        TlCell cells[G_N_ELEMENTS(headings)] = {tl_cell_text(((TlEventColumn *)chosen->pdata[i])->title),
                                                tl_cell_count(result->count)};
        char *figures[] = {dup_sum(result), dup_figure(result->sum / MAX(result->count, 1)), dup_figure(result->min),
                           dup_figure(result->max)};
        for (guint j = 0; result->count > 0 && j < G_N_ELEMENTS(figures); j++)
            cells[2 + j] = tl_statistics_make_cell(figures[j]);
        tl_table_add_row(table, i, cells);
        for (guint j = 0; j < G_N_ELEMENTS(figures); j++)
            g_free(figures[j]);
    }
    return table;
}
