#include "app/stacks/stack-cells.h"

#include "app/widgets/palette.h"
#include "base/text.h"

#include <math.h>

#define NAME_WIDTH 320 /* at least */
#define WHEN_WIDTH (4 * TL_WHEN_BUCKETS + 16)

static const struct {
    const char *title;
    const char *tooltip;
} headings[TL_N_STACK_CELLS] = {
    {N_("Name"), NULL},
    {N_("Exc %"), N_("The share spent in this frame itself")},
    {N_("Exc"), N_("The time, or the weight, in this frame itself")},
    {N_("Exc Ct"), N_("The samples that end in this frame")},
    {N_("Inc %"), N_("The share spent in this frame and all that it calls")},
    {N_("Inc"), N_("The time, or the weight, in this frame and all that it calls")},
    {N_("Inc Ct"), N_("The samples that have this frame")},
    {N_("Inc Avg"), N_("Inc divided by Inc Ct")},
    {N_("Base Exc"), N_("The baseline’s Exc")},
    {N_("Base Inc"), N_("The baseline’s Inc")},
    {N_("When"), N_("Inc from Start to End, scaled to the row’s peak. Drag or press Shift+Right to select a range")},
    {N_("Fold"), N_("The part of Exc that comes from folded frames")},
    {N_("Fold Ct"), N_("The part of Exc Ct that comes from folded frames")},
    {N_("First"), N_("The time of the first sample, in milliseconds")},
    {N_("Last"), N_("The time of the last sample, in milliseconds")},
};

void tl_stack_cells_install(TlGrid *grid, const TlStackFacts *facts, gboolean is_outline, gboolean sortable)
{
    TlGridColumn columns[TL_N_STACK_CELLS];
    TlGridColumnFlags sort = sortable ? TL_GRID_SORTABLE : 0;
    for (guint i = 0; i < TL_N_STACK_CELLS; i++)
        columns[i] = (TlGridColumn){_(headings[i].title), TL_GRID_NUMBER | TL_GRID_DESCENDING_FIRST | sort, 0,
                                    headings[i].tooltip ? _(headings[i].tooltip) : NULL};
    columns[TL_STACK_CELL_NAME].flags = TL_GRID_EXPAND | TL_GRID_FRAME | sort;
    columns[TL_STACK_CELL_NAME].width = NAME_WIDTH;
    columns[TL_STACK_CELL_WHEN].flags = TL_GRID_DRAWN;
    columns[TL_STACK_CELL_WHEN].width = WHEN_WIDTH;
    static const TlStackCell rare[] = {TL_STACK_CELL_INC_AVERAGE, TL_STACK_CELL_FOLD_COUNT};
    for (guint i = 0; i < G_N_ELEMENTS(rare); i++)
        columns[rare[i]].flags |= TL_GRID_HIDDEN;
    tl_grid_set_columns(grid, columns, TL_N_STACK_CELLS);
    gboolean are_counts_repeats = facts->metric == TL_METRIC_COUNT || facts->is_diff;
    tl_grid_set_column_hidden(grid, TL_STACK_CELL_EXC_COUNT, are_counts_repeats || is_outline);
    tl_grid_set_column_hidden(grid, TL_STACK_CELL_INC_COUNT, are_counts_repeats);
    /* The objects of a snapshot all have the same time. */
    static const TlStackCell times[] = {TL_STACK_CELL_WHEN, TL_STACK_CELL_FIRST, TL_STACK_CELL_LAST};
    for (guint i = 0; facts->basis == TL_STACK_BASIS_OBJECTS && i < G_N_ELEMENTS(times); i++)
        tl_grid_set_column_hidden(grid, times[i], TRUE);
    tl_grid_set_column_hidden(grid, TL_STACK_CELL_BASE_EXC, !facts->is_diff);
    tl_grid_set_column_hidden(grid, TL_STACK_CELL_BASE_INC, !facts->is_diff);
}

static double get_number(const TlStackRow *row, TlStackCell cell)
{
    switch (cell) {
    case TL_STACK_CELL_EXC_PERCENT:
    case TL_STACK_CELL_EXC:
        return row->exclusive.metric;
    case TL_STACK_CELL_EXC_COUNT:
        return (double)row->exclusive.count;
    case TL_STACK_CELL_INC_COUNT:
        return (double)row->inclusive.count;
    case TL_STACK_CELL_INC_AVERAGE:
        return row->inclusive.count != 0 ? row->inclusive.metric / (double)row->inclusive.count : 0;
    case TL_STACK_CELL_BASE_EXC:
        return row->baseline_exclusive;
    case TL_STACK_CELL_BASE_INC:
        return row->baseline_inclusive;
    case TL_STACK_CELL_FOLD:
        return row->folded.metric;
    case TL_STACK_CELL_FOLD_COUNT:
        return (double)row->folded.count;
    case TL_STACK_CELL_FIRST:
        return (double)row->first;
    case TL_STACK_CELL_LAST:
        return (double)row->last;
    default:
        return row->inclusive.metric;
    }
}

static void append_number(GString *out, double number, gboolean is_time, gboolean is_change)
{
    double size = fabs(number);
    g_string_append(out, number < 0 ? "-" : number > 0 && is_change ? "+" : "");
    if (size >= 1e18 || (!is_time && size != floor(size))) {
        g_string_append_printf(out, size < 1e18 && size >= 1 ? "%.2f" : "%.3g", size);
        return;
    }
    TlCell cell = is_time && size != 0 ? tl_cell_ms((gint64)size) : tl_cell_count((guint64)size);
    tl_cell_append_text(out, &cell);
}

void tl_stack_cell_append(const TlStackTree *tree, const TlStackRow *row, TlStackCell cell, gboolean is_copy,
                          GString *out)
{
    const TlStackFacts *facts = tl_stack_tree_get_facts(tree);
    /* A scaled baseline leaves fractions of a nanosecond. Adding 0 turns -0 into 0. */
    double number = facts->metric == TL_METRIC_TIME ? round(get_number(row, cell)) + 0.0 : get_number(row, cell);
    switch (cell) {
    case TL_STACK_CELL_NAME:
        g_string_append(out, tl_stack_tree_get_name(tree, row->name)->text);
        break;
    case TL_STACK_CELL_WHEN:
        tl_stack_row_append_when(tree, row, out);
        break;
    case TL_STACK_CELL_EXC_PERCENT:
    case TL_STACK_CELL_INC_PERCENT:
        if (!isnan(tl_stack_tree_get_percent(tree, number)))
            g_string_append_printf(out, facts->is_diff && number != 0 ? "%+.1f" : "%.1f",
                                   tl_stack_tree_get_percent(tree, number));
        break;
    case TL_STACK_CELL_EXC_COUNT:
    case TL_STACK_CELL_INC_COUNT:
    case TL_STACK_CELL_FOLD_COUNT:
        /* Only the metric is scaled, so a difference of counts would mislead. */
        if (facts->baseline_scale == 0)
            append_number(out, number, FALSE, facts->is_diff);
        break;
    case TL_STACK_CELL_FIRST:
    case TL_STACK_CELL_LAST:
        tl_cell_append_text(out, (TlCell[]){tl_cell_ms(cell == TL_STACK_CELL_FIRST ? row->first : row->last)});
        break;
    default: {
        gboolean is_change = facts->is_diff && cell != TL_STACK_CELL_BASE_EXC && cell != TL_STACK_CELL_BASE_INC;
        g_autofree char *text = is_copy || number == 0 ? NULL : tl_stack_tree_dup_with_unit(tree, fabs(number));
        if (text)
            g_string_append_printf(out, "%s%s", number < 0 ? "-" : is_change ? "+" : "", text);
        else
            append_number(out, number, facts->metric == TL_METRIC_TIME, is_change);
    }
    }
}

int tl_stack_cell_compare(const TlStackTree *tree, const TlStackRow *a, const TlStackRow *b, TlStackCell cell)
{
    if (cell == TL_STACK_CELL_NAME)
        return g_ascii_strcasecmp(tl_stack_tree_get_name(tree, a->name)->text,
                                  tl_stack_tree_get_name(tree, b->name)->text);
    double one = get_number(a, cell), other = get_number(b, cell);
    return (one > other) - (one < other);
}

static GdkRGBA get_colour(const TlStackTree *tree, double value, const TlGridCanvas *canvas, float alpha)
{
    GdkRGBA colour =
        !tl_stack_tree_get_facts(tree)->is_diff ? canvas->accent : tl_palette_get(value > 0 ? TL_HUE_RED : TL_HUE_BLUE);
    colour.alpha = alpha;
    return colour;
}

static void draw_when(const TlStackTree *tree, const TlStackRow *row, const TlGridCanvas *canvas)
{
    graphene_rect_t area;
    graphene_rect_inset_r(&canvas->bounds, 0, 3, &area);
    float highest = 0, lowest = 0, step = area.size.width / TL_WHEN_BUCKETS;
    for (guint i = 0; i < TL_WHEN_BUCKETS; i++) {
        highest = MAX(highest, row->when[i]);
        lowest = MIN(lowest, row->when[i]);
    }
    float scale = highest > lowest ? area.size.height / (highest - lowest) : 0;
    float zero = roundf(area.origin.y + area.size.height + lowest * scale);
    GdkRGBA line = canvas->foreground;
    line.alpha = 0.15F;
    gtk_snapshot_append_color(canvas->snapshot, &line, &GRAPHENE_RECT_INIT(area.origin.x, zero, area.size.width, 1));
    for (guint i = 0; i < TL_WHEN_BUCKETS; i++) {
        float value = row->when[i], height = MAX(1, roundf(fabsf(value) * scale));
        float left = roundf(area.origin.x + step * (float)i), right = roundf(area.origin.x + step * (float)(i + 1));
        GdkRGBA colour = get_colour(tree, value, canvas, 0.85F);
        if (value != 0)
            gtk_snapshot_append_color(
                canvas->snapshot, &colour,
                &GRAPHENE_RECT_INIT(left, value > 0 ? zero - height : zero, MAX(1, right - left - 1), height));
    }
}

gboolean tl_stack_cell_draw(const TlStackTree *tree, const TlStackRow *row, TlStackCell cell,
                            const TlGridCanvas *canvas)
{
    if (cell == TL_STACK_CELL_WHEN) {
        draw_when(tree, row, canvas);
    } else if (cell == TL_STACK_CELL_EXC_PERCENT || cell == TL_STACK_CELL_INC_PERCENT) {
        double share = tl_stack_tree_get_percent(tree, get_number(row, cell)) / 100;
        graphene_rect_t bar;
        graphene_rect_inset_r(&canvas->bounds, -3, 3, &bar);
        bar.size.width *= (float)MIN(fabs(share), 1);
        GdkRGBA colour = get_colour(tree, share, canvas, 0.22F);
        if (!isnan(share) && bar.size.width >= 0.5F)
            gtk_snapshot_append_color(canvas->snapshot, &colour, &bar);
    }
    return cell == TL_STACK_CELL_WHEN;
}
