/* How the text of a cell is shortened and shaded. */
#include "app/grid/grid-private.h"

#define ARROW " → "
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

/* Drops whole words of a provider's name, then whole parts: "…/GC/Start" reads better than "…ime/GC/Start". */
static char *dup_end(PangoLayout *layout, const char *text, int width)
{
    const char *first_slash = text + strcspn(text, "/");
    char *end = g_strdup(text);

    for (const char *cut = text; *cut && !fits(layout, end, width);) {
        if ((cut = strpbrk(cut + 1, cut < first_slash ? "/-. " : "/")) == NULL)
            break;
        g_free(end);
        end = g_strconcat("…", cut + (*cut != '/'), NULL);
    }
    return end;
}

/* A chain such as "a → b → c" keeps its first step, and as many of its last as fit. NULL for text that fits. */
static char *dup_chain(PangoLayout *layout, const char *text, int width)
{
    const char *second = strstr(text, ARROW), *cut = text + strlen(text);
    char *shown = NULL;

    if (fits(layout, text, width))
        return NULL;
    while ((cut = g_strrstr_len(text, cut - text, ARROW)) != NULL && cut > second) {
        g_autofree char *longer = g_strdup_printf("%.*s" ARROW "…%s", (int)(second - text), text, cut);
        if (shown != NULL && !fits(layout, longer, width))
            break;
        g_free(shown);
        shown = g_steal_pointer(&longer);
    }
    return shown;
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

/* The name without its arguments and generic arguments. Adds to `parts` the offset of each part between dots. */
static GString *dup_outline(const char *name, GArray *parts)
{
    GString *outline = g_string_new(NULL);
    int brackets = 0, angles = 0;
    const char *at = name;

    g_array_append_val(parts, outline->len);
    for (; *at && (*at != '(' || brackets > 0 || angles > 0 || at == name); at++) {
        brackets -= *at == ']' && brackets > 0;
        if (brackets == 0) {
            g_string_append_c(outline, *at);
            angles += (*at == '<') - (*at == '>');
        }
        if (*at == '[' && brackets++ == 0 && at[1] != ']')
            g_string_append(outline, "…");
        if (brackets == 0 && angles == 0 && at > name &&
            ((*at == '.' && at[-1] != '.') || g_str_has_prefix(at - 1, "::")))
            g_array_append_val(parts, outline->len);
    }
    return g_string_append(outline, g_str_equal(at, "()") ? "()" : *at ? "(…)" : "");
}

/* Shortens a method or a type, which begins at `name` after its module if it has one. It gives up the arguments, then
 * the namespaces one by one, then the module, and last the types that its own type is nested in. */
static char *dup_code_name(PangoLayout *layout, const char *text, const char *name, int width)
{
    if (fits(layout, text, width))
        return NULL;

    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(gsize));
    g_autoptr(GString) outline = dup_outline(name, parts);
    guint last = MAX(parts->len, 2) - 2;

    for (guint i = last > MOST_TRIES ? last - MOST_TRIES : 0; i <= last + 1; i++) {
        g_autofree char *shorter =
            g_strdup_printf("%.*s%s%s", i <= last ? (int)(name - text) : 0, text, i > 0 ? "…" : "",
                            outline->str + g_array_index(parts, gsize, MIN(i, last)));

        if (fits(layout, shorter, width))
            return g_steal_pointer(&shorter);
    }

    /* A method keeps its own type, but a type needs no namespace. */
    gboolean is_type = name == text && !strchr(name, '(');
    const char *type = outline->str + g_array_index(parts, gsize, is_type ? parts->len - 1 : last);
    const char *nested = strrchr(type, '+');
    return g_strconcat("…", nested && !is_type ? nested + 1 : type, NULL);
}

/* As in System.String.Join(…) or System.Byte[]: no sentence, number, path or host name. */
static gboolean is_code_name(const char *text)
{
    gsize length = strcspn(text, " ([/\\:@=");
    const char *dot = g_strrstr_len(text, (gssize)length, ".");

    if (!dot || !g_ascii_isalpha(text[0]))
        return FALSE;
    if (text[length] == '\0')
        return g_ascii_isupper(dot[1]) && strpbrk(dot, "abcdefghijklmnopqrstuvwxyz");
    return text[length] == '(' || text[length] == '[';
}

/* NULL for text that fits, or that is cut at its end. */
static char *dup_short(PangoLayout *layout, const char *text, TlGridColumnFlags flags, int width)
{
    if (width == G_MAXINT || flags & (TL_GRID_PAIRS | TL_GRID_NUMBER))
        return NULL;
    if (flags & TL_GRID_KEEP_END || (flags & TL_GRID_FRAME && g_str_has_prefix(text, "Event ")))
        return dup_end(layout, text, width);
    if (strstr(text, ARROW) != NULL)
        return dup_chain(layout, text, width);

    /* A ! among the arguments stands for a generic parameter. */
    const char *mark = text + strcspn(text, "!(");
    if (flags & TL_GRID_FRAME && *mark == '!' && (mark == text || !strchr("[,<", mark[-1])))
        return dup_code_name(layout, text, mark + 1, width);
    return is_code_name(text) ? dup_code_name(layout, text, text, width) : dup_path(layout, text, width);
}

void tl_grid_lay_out_text(PangoLayout *layout, const char *text, TlGridColumnFlags flags, gboolean bold, int width)
{
    g_autoptr(PangoAttrList) attributes = pango_attr_list_new();

    if (bold)
        pango_attr_list_insert(attributes, pango_attr_weight_new(PANGO_WEIGHT_BOLD));
    pango_layout_set_attributes(layout, attributes);

    g_autofree char *end = dup_short(layout, text, flags, width);
    const char *shown = end ? end : text, *slash = strchr(shown, '/');
    g_autoptr(PangoAttrList) shaded = pango_attr_list_copy(attributes);

    if (flags & TL_GRID_PATH && slash)
        dim(shaded, 0, slash + 1 - shown);
    if (flags & TL_GRID_PAIRS)
        dim_names(shaded, shown);
    pango_layout_set_text(layout, shown, -1);
    pango_layout_set_attributes(layout, shaded);
}
