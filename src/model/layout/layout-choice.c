#include "model/layout/layout-choice.h"

/* How much of a payload a layout explains. */
typedef struct {
    guint n_arrays;
    guint n_fields;
} Detail;

static void add_detail(Detail *detail, const TlField *fields, guint count)
{
    for (const TlField *field = fields; count-- > 0; field++) {
        gboolean is_text = field->type == TL_FIELD_CHAR8 || field->type == TL_FIELD_CHAR16;
        detail->n_arrays += field->count.kind != TL_EXTENT_NONE && !is_text && field->type != TL_FIELD_U8;
        detail->n_fields += field->type != TL_FIELD_STRUCT && field->type != TL_FIELD_PAD;
        add_detail(detail, field->members, field->n_members);
    }
}

static gboolean has_more_detail(const TlLayout *layout, const TlLayout *other)
{
    Detail own = {0}, others = {0};
    add_detail(&own, layout->fields, layout->n_fields);
    add_detail(&others, other->fields, other->n_fields);
    return own.n_arrays != others.n_arrays ? own.n_arrays > others.n_arrays : own.n_fields > others.n_fields;
}

/* Whether `layout` begins with all the fields of `start`, going by their names. */
static gboolean begins_with(const TlLayout *layout, const TlLayout *start)
{
    for (guint i = 0; i < start->n_fields; i++)
        if (i == layout->n_fields || g_ascii_strcasecmp(layout->fields[i].name, start->fields[i].name) != 0)
            return FALSE;
    return TRUE;
}

const TlLayout *tl_layout_choose(const TlLayout *usual, const TlLayout *other, guint32 version)
{
    if (usual == NULL || other == NULL)
        return usual != NULL ? usual : other;
    const TlLayout *richer = has_more_detail(other, usual) ? other : usual;
    if (usual->version == other->version)
        return richer;
    const TlLayout *nearer =
        tl_layout_get_distance(other, version) < tl_layout_get_distance(usual, version) ? other : usual;
    /* Later versions add fields at the end, so an older layout that has more fields is still right. */
    return richer->version < nearer->version && begins_with(richer, nearer) ? richer : nearer;
}

static gboolean has_value(const TlValueMap *map, guint64 value)
{
    for (guint i = 0; i < map->n_entries; i++)
        if (map->entries[i].value == value)
            return TRUE;
    return FALSE;
}

/* Memory for the parts of a completed layout, which is only made to be printed. */
static gpointer keep(GPtrArray *kept, gpointer block)
{
    g_ptr_array_add(kept, block);
    return block;
}

/* Returns `map` itself if `other` names no further values. */
static const TlValueMap *complete_map(const TlValueMap *map, const TlValueMap *other, GPtrArray *kept)
{
    if (map == NULL || other == NULL || map->bits != other->bits)
        return map != NULL ? map : other;
    TlValueMap *both = keep(kept, g_memdup2(map, sizeof *map));
    TlMapEntry *entries = keep(kept, g_new(TlMapEntry, map->n_entries + other->n_entries));
    for (guint i = 0; i < map->n_entries; i++)
        entries[i] = map->entries[i];
    for (guint i = 0; i < other->n_entries; i++)
        if (!has_value(map, other->entries[i].value))
            entries[both->n_entries++] = other->entries[i];
    both->entries = entries;
    return both->n_entries > map->n_entries ? both : map;
}

/* Returns `fields` itself if the fields of the same names among `others` add nothing. */
static const TlField *complete_fields(const TlField *fields, guint count, const TlField *others, guint n_others,
                                      GPtrArray *kept)
{
    TlField *copies = keep(kept, g_memdup2(fields, count * sizeof *fields));
    gboolean changed = FALSE;
    for (guint i = 0; i < count; i++) {
        const TlField *other =
            tl_layout_find_field(&(TlLayout){.n_fields = n_others, .fields = others}, fields[i].name);
        if (other == NULL)
            continue;
        if (tl_field_is_numeric(&fields[i]))
            copies[i].map = complete_map(fields[i].map, other->map, kept);
        copies[i].members =
            complete_fields(fields[i].members, fields[i].n_members, other->members, other->n_members, kept);
        changed |= copies[i].map != fields[i].map || copies[i].members != fields[i].members;
    }
    return changed ? copies : fields;
}

char *tl_layout_dup_completed(const TlLayout *chosen, const TlLayout *rejected)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
    TlLayout completed = *chosen;
    completed.fields = complete_fields(chosen->fields, chosen->n_fields, rejected->fields, rejected->n_fields, kept);
    /* A message refers to fields by their positions. */
    if (chosen->message == NULL && begins_with(chosen, rejected))
        completed.message = rejected->message;
    if (completed.fields == chosen->fields && completed.message == chosen->message)
        return NULL;
    GString *text = g_string_new(NULL);
    tl_layout_print(&completed, text);
    return g_string_free(text, FALSE);
}
