#include "query/engine/statistics.h"

#include "query/engine/scan.h"

#include <math.h>

__extension__ typedef __int128 Wide;

typedef struct {
    guint n_columns;
    TlStatistics **of_parts; /* added up in order afterwards, so that rounding does not depend on the cores */
} Summing;

void tl_statistics_add(TlStatistics *statistics, TlCellKind kind, long double number, guint64 times)
{
    if (kind != TL_CELL_REAL)
        statistics->whole_sum += (number < 0 ? (Wide)(gint64)number : (Wide)(guint64)number) * times;
    if (kind == TL_CELL_MS)
        number /= TL_NS_PER_MS;
    statistics->has_real |= kind == TL_CELL_REAL;
    statistics->has_time |= kind == TL_CELL_MS;
    statistics->has_integer |= kind != TL_CELL_REAL && kind != TL_CELL_MS;
    statistics->min = statistics->count == 0 ? number : MIN(statistics->min, number);
    statistics->max = statistics->count == 0 ? number : MAX(statistics->max, number);
    statistics->sum += number * times;
    statistics->count += times;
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
    into->has_time |= other->has_time;
    into->has_integer |= other->has_integer;
    into->has_hex |= other->has_hex;
}

static gboolean sum_batch(const TlBatch *batch, const TlVector *vectors, guint worker, gpointer data, GError **error)
{
    const Summing *summing = data;
    TlStatistics **results = &summing->of_parts[batch->part];
    if (*results == NULL)
        *results = g_new0(TlStatistics, summing->n_columns);
    for (guint column = 0; column < summing->n_columns; column++) {
        for (const TlCell *cell = vectors[column].cells; cell != vectors[column].cells + batch->count; cell++) {
            long double number;
            if (!tl_cell_get_number(cell, &number) || isnan(number))
                continue;
            tl_statistics_add(&(*results)[column], cell->kind, number, 1);
            (*results)[column].has_hex |= tl_cell_is_hex(cell);
        }
    }
    return TRUE;
}

gboolean tl_statistics_compute_columns(TlRowSet *rows, guint64 first, guint64 count, TlColumn *const *columns,
                                       guint n_columns, TlStatistics *results, const TlTask *task, GError **error)
{
    guint n_parts = tl_row_set_get_source(rows)->n_parts;
    g_autofree TlStatistics **of_parts = g_new0(TlStatistics *, n_parts);
    TlScan scan = {columns, n_columns, .func = sum_batch, .data = &(Summing){n_columns, of_parts}};
    gboolean ok = n_columns == 0 || tl_scan_run(&scan, rows, first, count, task, error);
    for (guint i = 0; i < n_columns; i++)
        results[i] = (TlStatistics){0};
    for (guint part = 0; part < n_parts; part++) {
        for (guint i = 0; of_parts[part] != NULL && i < n_columns; i++)
            tl_statistics_merge(&results[i], &of_parts[part][i]);
        g_free(of_parts[part]);
    }
    return ok;
}

long double tl_statistics_get_sum(const TlStatistics *statistics)
{
    if (statistics->has_real || (statistics->has_time && statistics->has_integer))
        return (double)statistics->sum;
    return (long double)statistics->whole_sum / (statistics->has_time ? TL_NS_PER_MS : 1);
}

TlCell tl_statistics_get_sum_cell(const TlStatistics *statistics, GString *digits)
{
    Wide sum = statistics->whole_sum;
    if (statistics->has_real || statistics->has_time || (sum >= G_MININT64 && sum <= G_MAXUINT64))
        return tl_cell_from_figure(tl_statistics_get_sum(statistics));
    g_string_assign(digits, sum < 0 ? "-" : "");
    for (gssize start = (gssize)digits->len; sum != 0; sum /= 10)
        g_string_insert_c(digits, start, (char)('0' + ABS((int)(sum % 10))));
    return tl_cell_json(digits->str);
}

TlCell tl_cell_from_figure(long double figure)
{
    if (!(figure >= -0x1p63L && figure < 0x1p64L) || figure != truncl(figure))
        return tl_cell_real((double)figure);
    return figure >= 0 ? tl_cell_count((guint64)figure) : tl_cell_integer((gint64)figure);
}
