#include "app/timeline/painter.h"

#include "app/chart/draw.h"
#include "base/text.h"

#include <pango/pangocairo.h>

#define HATCH_STEP 6
#define LEAST_HEIGHT 2
#define LEAST_LABEL_WIDTH 26
#define LEAST_CUT_WIDTH 52
#define LEAST_LABEL_HEIGHT 13
#define MAX_LABEL_CHARS 120
#define MAX_LAYOUTS 2000
#define MARK_RADIUS 4.5

/* A picture has tens of thousands of tiny rectangles, which are filled several times faster by hand than by cairo. */
typedef struct {
    cairo_t *cr;
    guint32 *pixels; /* of cr's surface, or NULL to leave all to cairo */
    int width;
    int height;
    const TlPaintStyle *style;
} Canvas;

/* Pango objects are for one thread at a time. */
static struct {
    GMutex mutex;
    PangoContext *context;
    GHashTable *layouts; /* by text */
    char *font;
} text;

void tl_paint_style_init(TlPaintStyle *style, GtkWidget *widget)
{
    PangoContext *context = gtk_widget_get_pango_context(widget);
    const PangoFontDescription *own = pango_context_get_font_description(context);
    double size = pango_units_to_double(pango_font_description_get_size(own));
    if (!pango_font_description_get_size_is_absolute(own))
        size *= 96.0 / 72;
    *style = (TlPaintStyle){.foreground = tl_palette_get_foreground(widget, 1),
                            .background = tl_palette_get_named(widget, "view_bg_color", 1),
                            .scale = gtk_widget_get_scale_factor(widget)};
    GtkNative *native = gtk_widget_get_native(widget);
    style->has_gpu = native != NULL && !GSK_IS_CAIRO_RENDERER(gtk_native_get_renderer(native));
    for (guint i = 0; i < TL_N_HUES; i++)
        style->hues[i] = tl_palette_get(i);
    g_snprintf(style->font, sizeof style->font, "%s, %dpx", pango_font_description_get_family(own),
               (int)CLAMP(size * 0.85, 10, 13));
}

static GdkRGBA fade(GdkRGBA color, float alpha)
{
    color.alpha *= alpha;
    return color;
}

static GdkRGBA get_color(const TlPaintStyle *style, const TlPiece *piece)
{
    switch (piece->ink) {
    case TL_INK_PEAK:
        return fade(style->hues[piece->hue], 0.25f);
    case TL_INK_RUNNING:
        return style->hues[TL_HUE_GREEN];
    case TL_INK_READY:
        return fade(style->hues[TL_HUE_YELLOW], 0.55f);
    case TL_INK_BLOCKED:
        return fade(style->hues[TL_HUE_SLATE], 0.17f);
    case TL_INK_THREAD_TIME:
        return fade(style->hues[TL_HUE_TEAL], 0.22f);
    case TL_INK_UNKNOWN:
        return fade(style->foreground, 0.3f);
    default:
        break;
    }
    GdkRGBA color = style->hues[piece->hue];
    float dim = 1 - 0.1f * (float)piece->shade;
    return (GdkRGBA){color.red * dim, color.green * dim, color.blue * dim, 1};
}

static guint32 pack(const GdkRGBA *color)
{
    float alpha = color->alpha * 255;
    return (guint32)alpha << 24 | (guint32)(color->red * alpha) << 16 | (guint32)(color->green * alpha) << 8 |
           (guint32)(color->blue * alpha);
}

static guint32 blend(guint32 over, guint32 under)
{
    guint32 rest = 255 - (over >> 24);
    return over + ((under & 0xff00ff) * rest >> 8 & 0xff00ff) + ((under >> 8 & 0xff00ff) * rest & 0xff00ff00);
}

static void hatch_with_cairo(cairo_t *cr, GdkRectangle box)
{
    cairo_save(cr);
    cairo_clip(cr);
    for (int x = (box.x + box.y) / HATCH_STEP * HATCH_STEP - box.y; x < box.x + box.width + box.height;
         x += HATCH_STEP) {
        cairo_move_to(cr, x, box.y);
        cairo_rel_line_to(cr, -box.height, box.height);
    }
    cairo_set_line_width(cr, 0.8);
    cairo_stroke(cr);
    cairo_restore(cr);
}

static void fill(const Canvas *canvas, GdkRectangle box, const GdkRGBA *color, gboolean is_hatched)
{
    if (canvas->pixels == NULL) {
        gdk_cairo_set_source_rgba(canvas->cr, color);
        gdk_cairo_rectangle(canvas->cr, &box);
        if (is_hatched)
            hatch_with_cairo(canvas->cr, box);
        else
            cairo_fill(canvas->cr);
        return;
    }
    int scale = canvas->style->scale, step = is_hatched ? HATCH_STEP * scale : 1;
    int left = MAX(box.x, 0) * scale, right = MIN(box.x + box.width, canvas->width) * scale;
    guint32 pixel = pack(color);
    for (int y = MAX(box.y, 0) * scale; y < MIN(box.y + box.height, canvas->height) * scale; y++) {
        guint32 *line = canvas->pixels + (gsize)y * canvas->width * scale;
        for (int x = is_hatched ? left + (step - (left + y) % step) % step : left; x < right; x += step)
            line[x] = blend(pixel, line[x]);
    }
}

static GdkRectangle place(const Canvas *canvas, const TlPiece *piece, guint n_lanes)
{
    if (piece->ink == TL_INK_UNKNOWN)
        return (GdkRectangle){piece->left, 0, piece->right - piece->left, canvas->height};
    int pitch = tl_paint_get_pitch(canvas->height, n_lanes);
    int height = pitch - (n_lanes > 1 && pitch > 3);
    int base = TL_STRIP_PADDING + piece->lane * pitch + height;
    int bottom = (int)roundf(piece->bottom * (float)height), top = (int)roundf(piece->top * (float)height);
    if (piece->bottom == 0)
        top = MAX(top, MIN(height, piece->ink == TL_INK_RUNNING ? 2 * LEAST_HEIGHT : LEAST_HEIGHT));
    int width = piece->right - piece->left;
    gboolean is_parted = piece->is_whole && piece->ink == TL_INK_HUE && width > 4 && piece->right < canvas->width;
    return (GdkRectangle){piece->left, base - top, width - is_parted, top - bottom};
}

static PangoLayout *get_layout(const char *label, const TlPaintStyle *style)
{
    if (text.context == NULL) {
        g_autoptr(PangoFontMap) fonts = pango_cairo_font_map_new();
        text.context = pango_font_map_create_context(fonts);
        text.layouts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_object_unref);
    }
    if (g_strcmp0(text.font, style->font) != 0) {
        PangoFontDescription *font = pango_font_description_from_string(style->font);
        pango_context_set_font_description(text.context, font);
        pango_font_description_free(font);
        g_free(text.font);
        text.font = g_strdup(style->font);
    }
    PangoLayout *layout = g_hash_table_lookup(text.layouts, label);
    if (layout == NULL) {
        g_autofree char *line = tl_text_dup_line(label, MAX_LABEL_CHARS);
        if (g_hash_table_size(text.layouts) == MAX_LAYOUTS)
            g_hash_table_remove_all(text.layouts);
        layout = pango_layout_new(text.context);
        pango_layout_set_text(layout, line, -1);
        g_hash_table_insert(text.layouts, g_strdup(label), layout);
    }
    return layout;
}

/* With a `backdrop`, the text lies on a plate of that colour. Text that does not fit ends in an ellipsis if it may be
 * cut, and is left out otherwise. */
static void write_text(const Canvas *canvas, const char *label, GdkRectangle box, GdkRGBA color,
                       const GdkRGBA *backdrop, gboolean may_cut)
{
    cairo_t *cr = canvas->cr;
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&text.mutex);
    PangoLayout *layout = get_layout(label, canvas->style);
    int width, height;
    pango_layout_get_pixel_size(layout, &width, &height);
    if (box.width < (may_cut ? MIN(width + 6, LEAST_CUT_WIDTH) : width + 6))
        return;
    /* The kept layout stays whole, since the next box with this text has another width. */
    g_autoptr(PangoLayout) shortened = box.width < width + 6 ? pango_layout_copy(layout) : NULL;
    if (shortened != NULL) {
        layout = shortened;
        tl_draw_limit_width(layout, box.width - 6);
    }
    cairo_save(cr);
    cairo_rectangle(cr, box.x, box.y, MIN(box.width - 2, width + 8), box.height);
    cairo_clip(cr);
    if (backdrop != NULL) {
        gdk_cairo_set_source_rgba(cr, backdrop);
        cairo_paint(cr);
    }
    gdk_cairo_set_source_rgba(cr, &color);
    cairo_move_to(cr, box.x + 4, box.y + floor((box.height - height) / 2.0));
    pango_cairo_show_layout(cr, layout);
    cairo_restore(cr);
}

static void paint_mark(const Canvas *canvas, const TlPiece *piece)
{
    cairo_t *cr = canvas->cr;
    cairo_move_to(cr, piece->left + 0.5, canvas->height / 2.0 - MARK_RADIUS - 1);
    cairo_rel_line_to(cr, MARK_RADIUS, MARK_RADIUS + 1);
    cairo_rel_line_to(cr, -MARK_RADIUS, MARK_RADIUS + 1);
    cairo_rel_line_to(cr, -MARK_RADIUS, -MARK_RADIUS - 1);
    cairo_close_path(cr);
    gdk_cairo_set_source_rgba(cr, &canvas->style->background);
    cairo_set_line_width(cr, 1.5);
    cairo_stroke_preserve(cr);
    gdk_cairo_set_source_rgba(cr, &canvas->style->hues[piece->hue]);
    cairo_fill(cr);
}

static void paint_label(const Canvas *canvas, const TlPiece *piece, guint n_lanes)
{
    GdkRectangle box = place(canvas, piece, n_lanes);
    GdkRGBA color = get_color(canvas->style, piece);
    if (piece->ink == TL_INK_MARK) {
        box.x += 5;
        box.width -= 9;
    }
    if (box.width < LEAST_LABEL_WIDTH || box.height < LEAST_LABEL_HEIGHT)
        return;
    if (piece->ink == TL_INK_MARK || color.alpha < 1)
        color = fade(canvas->style->foreground, piece->ink == TL_INK_BLOCKED ? 0.65f : 1);
    else
        color = tl_palette_get_text_on(&color);
    write_text(canvas, piece->label, box, color, NULL, piece->ink == TL_INK_HUE || piece->ink == TL_INK_MARK);
}

/* Paints `count` points that no gap divides. */
static void paint_line(const Canvas *canvas, const TlStrip *strip, const TlLinePoint *points, guint count)
{
    cairo_t *cr = canvas->cr;
    gboolean has_dots = count == 1 || strip->line->len <= (guint)canvas->width / 12;
    double base = canvas->height - TL_STRIP_PADDING - 1, height = base - TL_STRIP_PADDING - 2;
    GdkRGBA color = canvas->style->hues[strip->hue], tint = fade(color, 0.14f);
    for (guint i = 0; i < count; i++)
        cairo_line_to(cr, points[i].x, base - points[i].y * height);
    gdk_cairo_set_source_rgba(cr, &color);
    cairo_set_line_width(cr, strip->line->len > (guint)canvas->width ? 1 : 1.5);
    cairo_set_line_join(cr, CAIRO_LINE_JOIN_BEVEL);
    cairo_stroke_preserve(cr);
    cairo_line_to(cr, points[count - 1].x, base + 1);
    cairo_line_to(cr, points[0].x, base + 1);
    gdk_cairo_set_source_rgba(cr, &tint);
    cairo_fill(cr);
    gdk_cairo_set_source_rgba(cr, &color);
    for (guint i = 0; has_dots && i < count; i++) {
        cairo_arc(cr, points[i].x, base - points[i].y * height, 2.2, 0, 2 * G_PI);
        cairo_fill(cr);
    }
}

/* Bars that are each narrower than a column, side by side. They must not pass for one long bar. */
static gboolean is_many_bars(const TlPiece *piece)
{
    return piece->ink == TL_INK_HUE && piece->label != NULL && !piece->is_whole &&
           (piece->right - piece->left > 2 || piece->top < 1);
}

static void paint(const Canvas *canvas, const TlStrip *strip, guint n_lanes)
{
    int pitch = tl_paint_get_pitch(canvas->height, n_lanes);
    for (guint i = 0; i < strip->pieces->len; i++) {
        const TlPiece *piece = &g_array_index(strip->pieces, TlPiece, i);
        GdkRGBA color = get_color(canvas->style, piece);
        GdkRectangle box = place(canvas, piece, n_lanes);
        /* A piece has a least height, which in a low lane overstates its share. Its colour makes up for that. */
        if (is_many_bars(piece))
            color = fade(color, CLAMP(piece->top * (float)pitch / (float)MAX(box.height, 1), 0.4f, 0.7f));
        if (piece->ink != TL_INK_MARK)
            fill(canvas, box, &color, piece->ink == TL_INK_UNKNOWN);
        if (piece->is_flagged && box.height > 2 * LEAST_HEIGHT)
            fill(canvas, (GdkRectangle){box.x, box.y + box.height - LEAST_HEIGHT, box.width, LEAST_HEIGHT},
                 &canvas->style->foreground, FALSE);
    }
    if (canvas->pixels != NULL)
        cairo_surface_mark_dirty(cairo_get_target(canvas->cr));
    for (guint i = 0; i < strip->pieces->len; i++) {
        const TlPiece *piece = &g_array_index(strip->pieces, TlPiece, i);
        if (piece->ink == TL_INK_MARK)
            paint_mark(canvas, piece);
        if (piece->label != NULL && !is_many_bars(piece))
            paint_label(canvas, piece, n_lanes);
    }
    for (guint first = 0, end = 1; end <= strip->line->len; end++) {
        if (end == strip->line->len || g_array_index(strip->line, TlLinePoint, end).follows_gap) {
            paint_line(canvas, strip, &g_array_index(strip->line, TlLinePoint, first), end - first);
            first = end;
        }
    }
    if (strip->scale != NULL) {
        GdkRGBA plate = fade(canvas->style->background, 0.8f);
        write_text(canvas, strip->scale, (GdkRectangle){0, 1, canvas->width, 14}, fade(canvas->style->foreground, 0.7f),
                   &plate, FALSE);
    }
}

void tl_paint_strip(cairo_t *cr, const TlStrip *strip, guint n_lanes, int height, const TlPaintStyle *style)
{
    cairo_save(cr);
    cairo_rectangle(cr, 0, 0, strip->columns.count, height);
    cairo_clip(cr);
    paint(&(Canvas){cr, NULL, strip->columns.count, height, style}, strip, n_lanes);
    cairo_restore(cr);
}

static GskRenderNode *wrap_in_cairo_node(cairo_surface_t *surface, const graphene_rect_t *bounds)
{
    GskRenderNode *node = gsk_cairo_node_new(bounds);
    cairo_t *cr = gsk_cairo_node_get_draw_context(node);
    cairo_set_source_surface(cr, surface, 0, 0);
    cairo_paint(cr);
    cairo_destroy(cr);
    return node;
}

static GskRenderNode *wrap_in_texture_node(cairo_surface_t *surface, const graphene_rect_t *bounds)
{
    int stride = cairo_image_surface_get_stride(surface), height = cairo_image_surface_get_height(surface);
    g_autoptr(GBytes) bytes = g_bytes_new(cairo_image_surface_get_data(surface), (gsize)stride * height);
    g_autoptr(GdkTexture) texture =
        gdk_memory_texture_new(cairo_image_surface_get_width(surface), height, GDK_MEMORY_DEFAULT, bytes, stride);
    return gsk_texture_node_new(texture, bounds);
}

GskRenderNode *tl_paint_node(const TlStrip *strip, guint n_lanes, int height, const TlPaintStyle *style)
{
    int width = strip->columns.count;
    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_ARGB32, width * style->scale, height * style->scale);
    cairo_surface_set_device_scale(surface, style->scale, style->scale);
    cairo_t *cr = cairo_create(surface);
    paint(&(Canvas){cr, (guint32 *)(gpointer)cairo_image_surface_get_data(surface), width, height, style}, strip,
          n_lanes);
    cairo_destroy(cr);
    cairo_surface_flush(surface);
    /* Without a GPU, GTK converts every pixel of a texture in every frame. */
    graphene_rect_t bounds = GRAPHENE_RECT_INIT(0, 0, width, height);
    GskRenderNode *node = style->has_gpu && cairo_surface_status(surface) == CAIRO_STATUS_SUCCESS
                              ? wrap_in_texture_node(surface, &bounds)
                              : wrap_in_cairo_node(surface, &bounds);
    cairo_surface_destroy(surface);
    return node;
}

void tl_paint_swatch(cairo_t *cr, TlInk ink, int width, int height, const TlPaintStyle *style)
{
    GdkRGBA color = get_color(style, &(TlPiece){.ink = ink});
    fill(&(Canvas){cr, NULL, width, height, style}, (GdkRectangle){0, 0, width, height}, &color, ink == TL_INK_UNKNOWN);
}
