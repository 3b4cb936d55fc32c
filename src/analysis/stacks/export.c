#include "analysis/stacks/export.h"

#include "analysis/stacks/flame.h"
#include "analysis/stacks/tree-private.h"
#include "base/text.h"
#include "query/table/table-output.h"

#include <math.h>

#define SVG_WIDTH 1200
#define SVG_MARGIN 10
#define SVG_HEADING 50
#define SVG_ROW 17
#define SVG_CHARACTER 6.7 /* of the monospace font at 11 px */

typedef struct {
    const TlStackTree *tree;
    GString *text;
    int fd;
    const char *name;
    const TlTask *task;
} Output;

static gboolean drain(Output *out, gsize from_size, GError **error)
{
    if (out->text->len < from_size)
        return TRUE;
    gboolean ok =
        tl_task_check(out->task, error) && tl_output_write(out->fd, out->name, out->text->str, out->text->len, error);
    g_string_truncate(out->text, 0);
    return ok;
}

static gboolean drain_some(Output *out, GError **error)
{
    return drain(out, 1 << 16, error);
}

static void append_number(GString *text, double number)
{
    if (number == floor(number) && fabs(number) < 9e18)
        tl_text_append_int(text, (gint64)number);
    else
        tl_text_append_double(text, number);
}

typedef void (*AppendFrame)(const TlStackTree *tree, guint32 name, GString *stack);
typedef void (*AppendStack)(Output *out, const char *stack, const TlStackAmount sides[2], gboolean is_first);

/* Calls `append_stack` for each node with entries of its own, with what `append_frame` made of the names down to it. */
static gboolean write_stacks(Output *out, char separator, AppendFrame append_frame, AppendStack append_stack,
                             GError **error)
{
    typedef struct {
        guint32 end;
        gsize length;
    } Level;
    const TlStackTree *tree = out->tree;
    g_autoptr(GArray) levels = g_array_new(FALSE, FALSE, sizeof(Level));
    g_autoptr(GString) stack = g_string_new(NULL);
    g_array_append_vals(levels, &(Level){tree->n_nodes, 0}, 1);
    for (guint32 i = 0; i < tree->n_nodes; i++) {
        while (g_array_index(levels, Level, levels->len - 1).end <= i)
            g_array_set_size(levels, levels->len - 1);
        g_string_truncate(stack, g_array_index(levels, Level, levels->len - 1).length);
        if (stack->len > 0)
            g_string_append_c(stack, separator);
        append_frame(tree, tree->nodes[i].name, stack);
        /* The root shows only where something was folded into it. */
        if (i > 0)
            g_array_append_vals(levels, &(Level){tree->nodes[i].end, stack->len}, 1);
        if (tree->nodes[i].first_entry == tl_stack_tree_get_own_end(tree, i))
            continue;
        TlStackAmount sides[2];
        tl_stack_tree_get_own(tree, i, sides);
        append_stack(out, stack->str, sides, tree->nodes[i].first_entry == 0);
        if (!drain_some(out, error))
            return FALSE;
    }
    return TRUE;
}

static void append_folded_frame(const TlStackTree *tree, guint32 name, GString *stack)
{
    gsize start = stack->len;
    tl_text_append_visible(stack, tl_stack_tree_get_name(tree, name)->text, -1);
    g_strdelimit(stack->str + start, ";", ':');
}

static void append_folded_stack(Output *out, const char *stack, const TlStackAmount sides[2], gboolean is_first)
{
    const TlStackFacts *facts = tl_stack_tree_get_facts(out->tree);
    gboolean are_counted = tl_stack_basis_is_sampled(facts->basis) && !facts->is_uneven;
    g_string_append(out->text, stack);
    for (int side = facts->is_diff; side >= 0; side--)
        append_number(g_string_append_c(out->text, ' '), are_counted ? (double)sides[side].count
                                                         : facts->metric == TL_METRIC_TIME
                                                             ? round(sides[side].metric / 1000)
                                                             : sides[side].metric);
    g_string_append_c(out->text, '\n');
}

static void append_index(const TlStackTree *tree, guint32 name, GString *stack)
{
    tl_text_append_uint(stack, name);
}

static void append_nothing(const TlStackTree *tree, guint32 name, GString *stack)
{
}

static void append_sample(Output *out, const char *stack, const TlStackAmount sides[2], gboolean is_first)
{
    g_string_append_c(g_string_append(g_string_append(out->text, is_first ? "[" : ",\n["), stack), ']');
}

static void append_weight(Output *out, const char *stack, const TlStackAmount sides[2], gboolean is_first)
{
    append_number(g_string_append(out->text, is_first ? "" : ","), sides[0].metric);
}

/* https://www.speedscope.app/file-format-schema.json */
static gboolean write_speedscope(Output *out, const char *title, GError **error)
{
    const TlStackTree *tree = out->tree;
    for (guint32 i = 0; i < tree->n_nodes; i++) {
        TlStackAmount sides[2];
        tl_stack_tree_get_own(tree, i, sides);
        if (sides[0].metric < 0 || tree->samples->facts.is_diff)
            return tl_fail(error, TL_ERROR_USAGE, _("speedscope's format holds no comparison and no negative weight"));
    }
    g_string_append(out->text, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                               "\"exporter\":\"Tracelark\",\"shared\":{\"frames\":[");
    for (guint i = 0; i < tree->names->len; i++) {
        g_string_append(out->text, i > 0 ? ",\n{\"name\":" : "{\"name\":");
        tl_text_append_json(out->text, tl_stack_tree_get_name(tree, i)->text, -1);
        g_string_append_c(out->text, '}');
        if (!drain_some(out, error))
            return FALSE;
    }
    tl_text_append_json(g_string_append(out->text, "]},\n\"profiles\":[{\"type\":\"sampled\",\"name\":"), title, -1);
    g_string_append_printf(out->text, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":",
                           tree->samples->facts.metric == TL_METRIC_TIME ? "nanoseconds" : "none");
    append_number(out->text, tree->summary.total.metric);
    g_string_append(out->text, ",\n\"samples\":[");
    if (!write_stacks(out, ',', append_index, append_sample, error))
        return FALSE;
    g_string_append(out->text, "],\n\"weights\":[");
    if (!write_stacks(out, ',', append_nothing, append_weight, error))
        return FALSE;
    g_string_append(out->text, "]}]}\n");
    return TRUE;
}

/* At most `room` characters. */
static void append_xml(GString *out, const char *text, glong room)
{
    g_autoptr(GString) visible = g_string_new(NULL);
    tl_text_append_visible(visible, text, -1);
    if (g_utf8_strlen(visible->str, -1) > room) {
        g_string_truncate(visible, (gsize)(g_utf8_offset_to_pointer(visible->str, room - 1) - visible->str));
        g_string_append(visible, "…");
    }
    /* XML has no way to write these two. */
    g_string_replace(visible, "\xef\xbf\xbe", "\xef\xbf\xbd", 0);
    g_string_replace(visible, "\xef\xbf\xbf", "\xef\xbf\xbd", 0);
    g_autofree char *escaped = g_markup_escape_text(visible->str, -1);
    g_string_append(out, escaped);
}

static void append_length(GString *out, const char *attribute, double pixels)
{
    g_string_append_printf(out, " %s=\"", attribute);
    append_number(out, round(pixels * 100) / 100);
    g_string_append_c(out, '"');
}

static void append_box(GString *out, const TlFlame *flame, const TlFlameBox *box, guint top)
{
    double left = SVG_MARGIN + box->left * SVG_WIDTH, width = box->width * SVG_WIDTH;
    float rgb[3];
    tl_flame_get_colour(flame, box->node, FALSE, rgb);
    g_autofree char *description = tl_flame_dup_description(flame, box->node);
    append_xml(g_string_append(out, "<g><title>"), description, G_MAXLONG);
    append_length(g_string_append(out, "</title><rect"), "x", left);
    append_length(out, "width", width > 2 ? width - 0.5 : width);
    g_string_append_printf(out, " y=\"%u\" height=\"%d\" fill=\"#%02x%02x%02x\"/>", top, SVG_ROW - 1,
                           (guint)(rgb[0] * 255), (guint)(rgb[1] * 255), (guint)(rgb[2] * 255));
    glong room = (glong)((width - 6) / SVG_CHARACTER);
    if (room >= 3) {
        const TlStackName *name = tl_stack_tree_get_name(tl_flame_get_tree(flame), tl_flame_get_name(flame, box->node));
        append_length(g_string_append(out, "<text"), "x", left + 3);
        g_string_append_printf(out, " y=\"%u\">", top + 12);
        g_autofree char *label = tl_stack_name_dup_short(name, room);
        append_xml(out, label, room);
        g_string_append(out, "</text>");
    }
    g_string_append(out, "</g>\n");
}

static guint find_deepest(const GArray *boxes)
{
    guint deepest = 0;
    for (guint i = 0; i < boxes->len; i++)
        deepest = MAX(deepest, g_array_index(boxes, TlFlameBox, i).depth);
    return deepest;
}

void tl_stack_tree_append_flame_svg(TlStackTree *tree, GString *out)
{
    g_autoptr(TlFlame) flame = tl_flame_new(tree);
    g_autoptr(GArray) boxes = tl_flame_lay_out(flame, 0, 2.0 / SVG_WIDTH);
    guint deepest = find_deepest(boxes);
    g_string_append_printf(out, "<svg viewBox=\"%d 0 %d %u\">\n", SVG_MARGIN, SVG_WIDTH, (deepest + 1) * SVG_ROW);
    for (guint i = 0; i < boxes->len; i++) {
        const TlFlameBox *box = &g_array_index(boxes, TlFlameBox, i);
        append_box(out, flame, box, (deepest - box->depth) * SVG_ROW);
    }
    g_string_append(out, "</svg>");
}

static gboolean write_svg(Output *out, const TlStackExport *export, GError **error)
{
    g_autoptr(TlFlame) flame = tl_flame_new(export->tree);
    g_autoptr(GArray) boxes = tl_flame_lay_out(flame, export->zoom, 0.2 / SVG_WIDTH);
    guint deepest = find_deepest(boxes);
    guint width = SVG_WIDTH + 2 * SVG_MARGIN, height = SVG_HEADING + (deepest + 1) * SVG_ROW + SVG_MARGIN;
    g_autofree char *description = tl_stack_tree_dup_description(export->tree);
    g_string_append_printf(
        out->text,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" "
        "width=\"%u\" height=\"%u\" viewBox=\"0 0 %u %u\" font-family=\"monospace\" font-size=\"11\">\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
        "<text x=\"%d\" y=\"22\" font-size=\"15\" font-weight=\"bold\">",
        width, height, width, height, SVG_MARGIN);
    append_xml(out->text, export->title, 130);
    g_string_append_printf(out->text, "</text>\n<text x=\"%d\" y=\"39\">", SVG_MARGIN);
    append_xml(out->text, description, G_MAXLONG);
    g_string_append(out->text, "</text>\n");
    for (guint i = 0; i < boxes->len; i++) {
        const TlFlameBox *box = &g_array_index(boxes, TlFlameBox, i);
        append_box(out->text, flame, box, SVG_HEADING + (deepest - box->depth) * SVG_ROW);
        if (!drain_some(out, error))
            return FALSE;
    }
    g_string_append(out->text, "</svg>\n");
    return TRUE;
}

gboolean tl_stack_export_write(const TlStackExport *export, int fd, const char *name, const TlTask *task,
                               GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Output out = {export->tree, text, fd, name, task};
    gboolean ok = export->format == TL_STACK_FORMAT_SVG ? write_svg(&out, export, error)
                  : export->format == TL_STACK_FORMAT_SPEEDSCOPE
                      ? write_speedscope(&out, export->title, error)
                      : write_stacks(&out, ';', append_folded_frame, append_folded_stack, error);
    return ok && drain(&out, 1, error);
}
