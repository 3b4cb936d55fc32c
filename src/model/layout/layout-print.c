#include "model/layout.h"

/* Maps are printed under their position in `maps`, because two of one layout may share a name. */
static void print_maps(const TlField *fields, guint count, GPtrArray *maps, GString *out)
{
    for (const TlField *field = fields; count-- > 0; field++) {
        print_maps(field->members, field->n_members, maps, out);
        if (field->map == NULL || g_ptr_array_find(maps, field->map, NULL))
            continue;
        g_string_append_printf(out, "%s m%u", field->map->bits ? "bits" : "map", maps->len);
        for (guint i = 0; i < field->map->n_entries; i++) {
            g_string_append_printf(out, " %" G_GUINT64_FORMAT "=", field->map->entries[i].value);
            tl_layout_append_word(out, field->map->entries[i].label);
        }
        g_string_append_c(out, '\n');
        g_ptr_array_add(maps, (gpointer)field->map);
    }
}

static void print_extent(const TlExtent *extent, const char *brackets, GString *out)
{
    static const char *const words[] = {[TL_EXTENT_REST] = "*",
                                        [TL_EXTENT_U16] = "=u16",
                                        [TL_EXTENT_U32] = "=u32",
                                        [TL_EXTENT_LOC] = "=loc",
                                        [TL_EXTENT_REL] = "=rel"};
    if (extent->kind == TL_EXTENT_NONE)
        return;
    g_string_append_c(out, brackets[0]);
    if (extent->kind == TL_EXTENT_FIXED)
        g_string_append_printf(out, "%u", extent->number);
    else if (extent->kind == TL_EXTENT_FIELD)
        tl_layout_append_word(out, extent->field->name);
    else
        g_string_append(out, words[extent->kind]);
    g_string_append_c(out, brackets[1]);
}

static void print_fields(const TlField *fields, guint count, GPtrArray *maps, GString *out)
{
    for (const TlField *field = fields; count-- > 0; field++) {
        g_string_append_c(out, ' ');
        tl_layout_append_word(out, field->name);
        if (field->type == TL_FIELD_STRUCT) {
            g_string_append(out, ":{");
            print_fields(field->members, field->n_members, maps, out);
            g_string_append(out, " }");
        } else {
            g_string_append_printf(out, ":%s", tl_field_type_get_word(field->type));
        }
        print_extent(&field->length, "()", out);
        print_extent(&field->count, "[]", out);
        guint position;
        if (g_ptr_array_find(maps, field->map, &position))
            g_string_append_printf(out, "@m%u", position);
        if (field->style != TL_STYLE_PLAIN)
            g_string_append_printf(out, "/%s", tl_field_style_get_word(field->style));
    }
}

static void print_attribute(const char *name, const char *value, GString *out)
{
    if (value != NULL) {
        g_string_append_printf(out, " %s=", name);
        tl_layout_append_word(out, value);
    }
}

void tl_layout_print(const TlLayout *layout, GString *out)
{
    static const char *const headings[] = {"provider ", "class ", "wpp "};
    g_string_append(out, headings[layout->kind]);
    tl_layout_append_word(out, layout->provider);
    if (!tl_guid_is_none(&layout->guid)) {
        g_string_append_c(out, ' ');
        tl_guid_append(out, &layout->guid);
    }
    g_string_append_c(out, '\n');

    g_autoptr(GPtrArray) maps = g_ptr_array_new();
    print_maps(layout->fields, layout->n_fields, maps, out);
    g_string_append_printf(out, "event %u v%u ", layout->number, layout->version);
    tl_layout_append_word(out, layout->name);
    if (layout->opcode >= 0)
        g_string_append_printf(out, " opcode=%d", layout->opcode);
    print_attribute("message", layout->message, out);
    print_attribute("source", layout->source, out);
    print_attribute("function", layout->function, out);
    print_attribute("level", layout->level, out);
    print_attribute("flags", layout->flags, out);
    print_fields(layout->fields, layout->n_fields, maps, out);
    g_string_append_c(out, '\n');
}
