#include "app/grid/selection.h"

#include "base/sort/compare.h"

GArray *tl_cell_ranges_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(TlCellRange));
}

static void append(GArray *ranges, guint64 first_row, guint64 last_row, guint first_column, guint last_column)
{
    TlCellRange range = {first_row, last_row, first_column, last_column};

    g_array_append_val(ranges, range);
}

void tl_cell_ranges_remove(GArray *ranges, const TlCellRange *range)
{
    for (guint i = ranges->len; i-- > 0;) {
        TlCellRange old = g_array_index(ranges, TlCellRange, i);
        guint64 top = MAX(old.first_row, range->first_row);
        guint64 bottom = MIN(old.last_row, range->last_row);

        if (top > bottom || old.first_column > range->last_column || old.last_column < range->first_column)
            continue;
        g_array_remove_index_fast(ranges, i);
        if (old.first_row < top)
            append(ranges, old.first_row, top - 1, old.first_column, old.last_column);
        if (old.last_row > bottom)
            append(ranges, bottom + 1, old.last_row, old.first_column, old.last_column);
        if (old.first_column < range->first_column)
            append(ranges, top, bottom, old.first_column, range->first_column - 1);
        if (old.last_column > range->last_column)
            append(ranges, top, bottom, range->last_column + 1, old.last_column);
    }
}

void tl_cell_ranges_add(GArray *ranges, const TlCellRange *range)
{
    tl_cell_ranges_remove(ranges, range);
    g_array_append_vals(ranges, range, 1);
}

static gboolean has_row(const TlCellRange *range, guint64 row)
{
    return row >= range->first_row && row <= range->last_row;
}

gboolean tl_cell_ranges_contain(const GArray *ranges, guint64 row, guint column)
{
    for (guint i = 0; i < ranges->len; i++) {
        const TlCellRange *range = &g_array_index(ranges, TlCellRange, i);

        if (has_row(range, row) && column >= range->first_column && column <= range->last_column)
            return TRUE;
    }
    return FALSE;
}

gboolean tl_cell_ranges_touch_row(const GArray *ranges, guint64 row)
{
    for (guint i = 0; i < ranges->len; i++) {
        if (has_row(&g_array_index(ranges, TlCellRange, i), row))
            return TRUE;
    }
    return FALSE;
}

guint64 tl_cell_ranges_count(const GArray *ranges)
{
    guint64 count = 0;

    for (guint i = 0; i < ranges->len; i++) {
        const TlCellRange *range = &g_array_index(ranges, TlCellRange, i);

        count += (range->last_row - range->first_row + 1) * (range->last_column - range->first_column + 1);
    }
    return count;
}

static int compare_columns(gconstpointer a, gconstpointer b)
{
    guint left = *(const guint *)a, right = *(const guint *)b;

    return (left > right) - (left < right);
}

static void clear_band(gpointer band)
{
    g_array_unref(((TlCellBand *)band)->columns);
}

static GArray *list_columns(const GArray *ranges, guint64 row)
{
    GArray *columns = g_array_new(FALSE, FALSE, sizeof(guint));

    for (guint i = 0; i < ranges->len; i++) {
        const TlCellRange *range = &g_array_index(ranges, TlCellRange, i);

        if (!has_row(range, row))
            continue;
        for (guint column = range->first_column; column <= range->last_column; column++)
            g_array_append_val(columns, column);
    }
    g_array_sort(columns, compare_columns);
    return columns;
}

GArray *tl_cell_ranges_to_bands(const GArray *ranges)
{
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(guint64));
    GArray *bands = g_array_new(FALSE, FALSE, sizeof(TlCellBand));

    g_array_set_clear_func(bands, clear_band);
    for (guint i = 0; i < ranges->len; i++) {
        const TlCellRange *range = &g_array_index(ranges, TlCellRange, i);
        guint64 ends[] = {range->first_row, range->last_row + 1};

        g_array_append_vals(edges, ends, G_N_ELEMENTS(ends));
    }
    g_array_sort(edges, tl_compare_uint64);
    for (guint i = 1; i < edges->len; i++) {
        guint64 first = g_array_index(edges, guint64, i - 1), end = g_array_index(edges, guint64, i);

        if (first < end && tl_cell_ranges_touch_row(ranges, first)) {
            TlCellBand band = {first, end - first, list_columns(ranges, first)};

            g_array_append_val(bands, band);
        }
    }
    return bands;
}
