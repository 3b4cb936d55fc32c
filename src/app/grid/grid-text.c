/* How the text of a cell is shortened and shaded. */
#include "app/grid/grid-private.h"

#define DIM_ALPHA 0x9c00
#define MOST_TRIES 4 /* each lays the text out */

static void dim(PangoAttrList *attributes, gsize start, gsize end)
{
    PangoAttribute *attribute = pango_attr_foreground_alpha_new(DIM_ALPHA);

    attribute->start_index = start;
    attribute->end_index = end;
    pango_attr_list_insert(attributes, attribute);
}

/* A value ends at a quote that is last, or that the next name follows. */
static const char *find_closing_quote(const char *value)
{
    const char *quote = value;

    for (; (quote = strchr(quote, '"')) != NULL; quote++) {
        if (quote[1] == '\0' || (quote[1] == ' ' && g_str_has_prefix(quote + 2 + strcspn(quote + 2, "=\""), "=\"")))
            break;
    }
    return quote;
}

static void dim_names(PangoAttrList *attributes, const char *text)
{
    for (const char *at = text; at && *at;) {
        const char *equals = strstr(at, "=\"");

        dim(attributes, at - text, equals ? (gsize)(equals + 2 - text) : strlen(text));
        at = equals ? find_closing_quote(equals + 2) : NULL;
    }
}

static gboolean fits(PangoLayout *layout, const char *text, int width)
{
    int needed;

    pango_layout_set_text(layout, text, -1);
    pango_layout_get_pixel_size(layout, &needed, NULL);
    return needed <= width;
}

/* "…/GC/Start" reads better than "…ime/GC/Start". */
static char *dup_end(PangoLayout *layout, const char *text, int width)
{
    char *end = g_strdup(text);

    for (const char *slash = text; !fits(layout, end, width) && *slash && (slash = strchr(slash + 1, '/')) != NULL;) {
        g_free(end);
        end = g_strconcat("…", slash, NULL);
    }
    return end;
}

/* Where the path of a URL such as https://host/path begins, or NULL. */
static const char *find_url_path(const char *text)
{
    gsize scheme = strspn(text, "abcdefghijklmnopqrstuvwxyzHTPS");

    return scheme > 0 && g_str_has_prefix(text + scheme, "://") ? strchr(text + scheme + strlen("://"), '/') : NULL;
}

/* The length of the text up to the end of a file path or URL path in it, or 0 if it holds none. A word may come first,
 * as in "GET /cart". A program's arguments and a URL's query come after it. */
static gsize measure_path(const char *text, char *separator)
{
    const char *second_word = text + strcspn(text, " "), *program = strstr(text, ".exe");

    *separator = text[0] == '\\' || strstr(text, ":\\") || strstr(text, "%\\") ? '\\' : '/';
    if (*separator == '\\')
        return program && strchr("\" ", program[4]) ? (gsize)(program + 4 - text) : strlen(text);
    return text[0] == '/' || g_str_has_prefix(second_word, " /") ? strcspn(text, "?") : 0;
}

/* A path loses its middle, so that the file's name stays. A URL first loses its host, and its query is left to be cut
 * at the end. NULL for other text, and for text that fits. */
static char *dup_path(PangoLayout *layout, const char *text, int width)
{
    const char *url_path = find_url_path(text), *path = url_path ? url_path : text;
    char separator;
    int length = (int)measure_path(path, &separator);

    if (length == 0 || fits(layout, text, width))
        return NULL;

    const char *prefix = url_path ? "…" : "";
    g_autofree char *kept = g_strdup_printf("%s%.*s", prefix, length, path);
    if (fits(layout, kept, width))
        return g_strconcat(prefix, path, NULL);

    /* The last part that has a name, even if a separator follows it. */
    const char *name = kept + strlen(kept) - 1;
    while (name > kept && (name[0] != separator || name[1] == '\0'))
        name--;
    g_autofree char *tail = g_strconcat("…", name, NULL);
    int tail_width, head = 0;
    pango_layout_set_text(layout, tail, -1);
    pango_layout_get_pixel_size(layout, &tail_width, NULL);
    pango_layout_set_text(layout, kept, (int)(name - kept));
    if (name > kept && tail_width + 2 < width)
        pango_layout_xy_to_index(layout, (width - tail_width - 2) * PANGO_SCALE, 0, &head, NULL);
    return name > kept ? g_strdup_printf("%.*s%s", head > (int)strlen(prefix) ? head : 0, kept, tail)
                       : g_steal_pointer(&kept);
}

/* Gives up the arguments, then the namespaces one by one, then the module. Type and method stay, and so does
 * the end of an event's name. */
static char *dup_frame(PangoLayout *layout, const char *text, int width)
{
    /* A ! among the arguments stands for a generic parameter. */
    const char *name = text + strcspn(text, "!(");

    if (*name != '!' || (name > text && strchr("[,<", name[-1])))
        return g_str_has_prefix(text, "Event ") ? dup_end(layout, text, width) : dup_path(layout, text, width);
    if (fits(layout, text, width))
        return NULL;
    name++;

    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    const char *end = name;
    g_ptr_array_add(parts, (char *)name);
    for (int depth = 0; *end && (*end != '(' || depth > 0 || end == name); end++) {
        depth += (*end == '[' || *end == '<') - (*end == ']' || *end == '>');
        if (depth == 0 && end > name && ((*end == '.' && end[-1] != '.') || g_str_has_prefix(end - 1, "::")))
            g_ptr_array_add(parts, (char *)end + 1);
    }

    guint last = MAX(parts->len, 2) - 2;
    for (guint i = last > MOST_TRIES ? last - MOST_TRIES : 0;; i++) {
        const char *from = parts->pdata[MIN(i, last)];
        char *shorter = g_strdup_printf("%.*s%s%.*s%s", i <= last ? (int)(name - text) : 0, text, i > 0 ? "…" : "",
                                        (int)(end - from), from, *end ? "(…)" : "");

        if (fits(layout, shorter, width) || i > last)
            return shorter;
        g_free(shorter);
    }
}

void tl_grid_lay_out_text(PangoLayout *layout, const char *text, TlGridColumnFlags flags, gboolean bold, int width)
{
    g_autoptr(PangoAttrList) attributes = pango_attr_list_new();

    if (bold)
        pango_attr_list_insert(attributes, pango_attr_weight_new(PANGO_WEIGHT_BOLD));
    pango_layout_set_attributes(layout, attributes);

    g_autofree char *end = flags & TL_GRID_KEEP_END ? dup_end(layout, text, width)
                           : flags & TL_GRID_FRAME  ? dup_frame(layout, text, width)
                           : width < G_MAXINT       ? dup_path(layout, text, width)
                                                    : NULL;
    const char *shown = end ? end : text, *slash = strchr(shown, '/');
    g_autoptr(PangoAttrList) shaded = pango_attr_list_copy(attributes);

    if (flags & TL_GRID_PATH && slash)
        dim(shaded, 0, slash + 1 - shown);
    if (flags & TL_GRID_PAIRS)
        dim_names(shaded, shown);
    pango_layout_set_text(layout, shown, -1);
    pango_layout_set_attributes(layout, shaded);
}
