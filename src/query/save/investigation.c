#include "query/save/investigation.h"

#include "base/bounds.h"
#include "privacy/investigation.h"
#include "query/filter/input.h"
#include "query/table/cell.h"
#include "store/block.h"

#define EVENT_ANCHOR "(xxsuu)" /* time, tid, type name; which of the events that agree in those, and how many do */
#define LIFE_ANCHOR "(uxx)"    /* the index that it had, its pid or tid, and its start */
#define MOST_LISTED_TYPES 10

TlNote tl_note_read(GVariant *dictionary)
{
    TlNote note = {TL_NO_TIME, TL_NO_TIME, TL_NO_POSITION, "", ""};
    g_variant_lookup(dictionary, "start", "x", &note.start);
    g_variant_lookup(dictionary, "end", "x", &note.end);
    g_variant_lookup(dictionary, "event", "(xt)", NULL, &note.position);
    g_variant_lookup(dictionary, "subject", "&s", &note.subject);
    g_variant_lookup(dictionary, "note", "&s", &note.text);
    g_variant_lookup(dictionary, "is-mark", "b", &note.is_mark);
    return note;
}

static GVariant *new_text(const char *text)
{
    return g_variant_new_take_string(g_utf8_make_valid(text != NULL ? text : "", -1));
}

GVariant *tl_note_pack(const TlNote *note, GVariant *tab)
{
    GVariantDict packed = G_VARIANT_DICT_INIT(NULL);
    g_variant_dict_insert_value(&packed, "note", new_text(note->text));
    g_variant_dict_insert_value(&packed, "subject", new_text(note->subject));
    g_variant_dict_insert(&packed, "is-mark", "b", note->is_mark);
    if (note->start != TL_NO_TIME)
        g_variant_dict_insert(&packed, "start", "x", note->start);
    if (note->end != TL_NO_TIME)
        g_variant_dict_insert(&packed, "end", "x", note->end);
    if (note->position != TL_NO_POSITION)
        g_variant_dict_insert(&packed, "event", "(xt)", note->start, note->position);
    if (tab != NULL)
        g_variant_dict_insert_value(&packed, "tab", tab);
    return g_variant_ref_sink(g_variant_dict_end(&packed));
}

char *tl_note_dup_times(const TlNote *note, gint64 zero)
{
    if (note->start == TL_NO_TIME)
        return g_strdup("");
    g_autoptr(GString) start = g_string_new(NULL), end = g_string_new(NULL);
    tl_cell_append_text(start, (TlCell[]){tl_cell_ms(note->start - zero)});
    if (note->end == TL_NO_TIME)
        return g_strdup_printf(_("%s ms"), start->str);
    tl_cell_append_text(end, (TlCell[]){tl_cell_ms(note->end - zero)});
    return g_strdup_printf(_("%s to %s ms"), start->str, end->str);
}

typedef struct {
    TlTrace *trace;
    TlBlock *block;
} Finder;

static gboolean load_block(const Finder *finder, guint index)
{
    return tl_block_load(finder->block, finder->trace, index, TL_BLOCK_TIME | TL_BLOCK_TYPE | TL_BLOCK_THREAD);
}

static gint64 get_tid(const Finder *finder, guint row)
{
    return tl_catalog_get_thread(tl_trace_get_catalog(finder->trace), finder->block->thread[row])->tid;
}

/* The positions (guint64) of the events with this time, thread id and type name. */
static GArray *find_events(const Finder *finder, gint64 time, gint64 tid, const char *name)
{
    GArray *positions = g_array_new(FALSE, FALSE, sizeof(guint64));
    const TlBlock *block = finder->block;
    for (guint index = tl_trace_find_block_at(finder->trace, time);
         index < tl_trace_get_n_blocks(finder->trace) && tl_trace_get_block(finder->trace, index)->start <= time &&
         load_block(finder, index);
         index++) {
        for (guint row = tl_block_find_time(block, time); row < block->n_events && block->time[row] == time; row++) {
            guint64 position = tl_trace_get_block(finder->trace, index)->first_event + row;
            if (get_tid(finder, row) == tid &&
                g_str_equal(tl_trace_get_type(finder->trace, block->type[row])->name, name))
                g_array_append_val(positions, position);
        }
    }
    return positions;
}

static GVariant *anchor_event(const Finder *finder, GVariant *event)
{
    gint64 expected;
    guint64 position;
    g_variant_get(event, "(xt)", &expected, &position);
    guint index = tl_trace_find_block(finder->trace, position);
    if (position >= tl_trace_get_n_events(finder->trace) || !load_block(finder, index))
        return tl_variant_new_nothing();
    guint row = (guint)(position - tl_trace_get_block(finder->trace, index)->first_event);
    gint64 time = finder->block->time[row], tid = get_tid(finder, row);
    /* Positions move while a collection runs. */
    if (expected != TL_NO_TIME && expected != time)
        return tl_variant_new_nothing();
    const char *name = tl_trace_get_type(finder->trace, finder->block->type[row])->name;
    g_autoptr(GArray) alike = find_events(finder, time, tid, name);
    guint which = 0;
    while (which < alike->len && g_array_index(alike, guint64, which) != position)
        which++;
    return g_variant_new("(xx@suu)", time, tid, new_text(name), which, alike->len);
}

static GVariant *resolve_event(const Finder *finder, GVariant *anchor)
{
    gint64 time, tid;
    const char *name;
    guint32 which, count;
    g_variant_get(anchor, "(xx&suu)", &time, &tid, &name, &which, &count);
    g_autoptr(GArray) alike = find_events(finder, time, tid, name);
    return alike->len == count && which < count ? g_variant_new("(xt)", time, g_array_index(alike, guint64, which))
                                                : g_variant_ref(anchor);
}

/* The threads or the processes of the catalog, if the key names one of those. */
static const GPtrArray *get_lives(const Finder *finder, const char *key)
{
    const TlCatalog *catalog = tl_trace_get_catalog(finder->trace);
    return g_str_equal(key, "thread") ? catalog->threads : g_str_equal(key, "process") ? catalog->processes : NULL;
}

static void identify_life(const char *key, gconstpointer life, gint64 *id, gint64 *start)
{
    gboolean is_thread = g_str_equal(key, "thread");
    *id = is_thread ? ((const TlThread *)life)->tid : ((const TlProcess *)life)->pid;
    *start = is_thread ? ((const TlThread *)life)->start : ((const TlProcess *)life)->start;
}

/* Ids repeat across machines. Among several that agree, only the old index can tell. */
static GVariant *resolve_life(const char *key, const GPtrArray *lives, GVariant *anchor)
{
    guint32 old_index, found = 0, n_found = 0;
    gint64 wanted_id, wanted_start, id, start;
    g_variant_get(anchor, LIFE_ANCHOR, &old_index, &wanted_id, &wanted_start);
    for (guint32 i = 1; i < lives->len; i++) {
        identify_life(key, lives->pdata[i], &id, &start);
        if (id != wanted_id || start != wanted_start)
            continue;
        if (i == old_index)
            return g_variant_new_uint32(i);
        found = i;
        n_found++;
    }
    return n_found == 1 ? g_variant_new_uint32(found) : g_variant_ref(anchor);
}

static gboolean is_of_type(GVariant *value, const char *type)
{
    return g_variant_is_of_type(value, G_VARIANT_TYPE(type));
}

static GVariant *anchor_value(const char *key, GVariant *value, gpointer finder)
{
    const GPtrArray *lives = get_lives(finder, key);
    if (g_str_equal(key, "event") && is_of_type(value, "(xt)"))
        return anchor_event(finder, value);
    if (lives == NULL || !is_of_type(value, "u"))
        return NULL;
    guint32 index = g_variant_get_uint32(value);
    if (index == 0 || index >= lives->len)
        return tl_variant_new_nothing();
    gint64 id, start;
    identify_life(key, lives->pdata[index], &id, &start);
    return g_variant_new(LIFE_ANCHOR, index, id, start);
}

/* A bare position or index was not written by Tracelark, and could point anywhere. */
static GVariant *resolve_value(const char *key, GVariant *value, gpointer finder)
{
    const GPtrArray *lives = get_lives(finder, key);
    if (g_str_equal(key, "event"))
        return is_of_type(value, EVENT_ANCHOR) ? resolve_event(finder, value) : tl_variant_new_nothing();
    if (lives != NULL && is_of_type(value, LIFE_ANCHOR))
        return resolve_life(key, lives, value);
    return lives != NULL && is_of_type(value, "u") ? tl_variant_new_nothing() : NULL;
}

GVariant *tl_investigation_anchor(GVariant *investigation, TlTrace *trace)
{
    g_autoptr(TlBlock) block = tl_block_new();
    return tl_variant_rewrite(investigation, anchor_value, &(Finder){trace, block});
}

GVariant *tl_investigation_resolve(GVariant *investigation, TlTrace *trace)
{
    g_autoptr(TlBlock) block = tl_block_new();
    return tl_variant_rewrite(investigation, resolve_value, &(Finder){trace, block});
}

static gint64 limit_time(gint64 time)
{
    return time == TL_NO_TIME ? time : CLAMP(time, -TL_MAX_TIME, TL_MAX_TIME);
}

static void move_note(TlNote *note, gint64 offset)
{
    note->start = note->start != TL_NO_TIME ? limit_time(note->start + offset) : TL_NO_TIME;
    note->end = note->end != TL_NO_TIME ? limit_time(note->end + offset) : TL_NO_TIME;
}

/* How much later the events of one source of `from` lie in `to`. */
static gint64 find_offset(TlTrace *from, guint32 index, TlTrace *to)
{
    const TlSource *source = tl_catalog_get_source(tl_trace_get_catalog(from), index);
    for (guint32 i = 0; i < tl_trace_get_catalog(to)->sources->len; i++) {
        const TlSource *moved = tl_catalog_get_source(tl_trace_get_catalog(to), i);
        if (tl_guid_equal(&moved->origin, &source->origin) && g_strcmp0(moved->name, source->name) == 0)
            return limit_time(moved->start) - limit_time(source->start);
    }
    return 0;
}

/* Gives the note its event's position in `to`, and returns how far that event has moved. */
static gint64 follow_event(const Finder *from, const Finder *to, TlNote *note, gint64 fallback)
{
    g_autoptr(GVariant) event = g_variant_ref_sink(g_variant_new("(xt)", note->start, note->position));
    g_autoptr(GVariant) anchor = g_variant_take_ref(anchor_event(from, event));
    guint index = tl_trace_find_block(from->trace, note->position);
    guint64 position = note->position;
    note->position = TL_NO_POSITION;
    if (!is_of_type(anchor, EVENT_ANCHOR) || !tl_block_load(from->block, from->trace, index, TL_BLOCK_SOURCE))
        return fallback;
    gint64 offset = find_offset(
        from->trace, from->block->source[position - tl_trace_get_block(from->trace, index)->first_event], to->trace);
    gint64 time, tid;
    const char *name;
    guint32 which;
    g_variant_get(anchor, "(xx&suu)", &time, &tid, &name, &which, NULL);
    g_autoptr(GArray) alike = find_events(to, limit_time(time + offset), tid, name);
    if (which < alike->len)
        note->position = g_array_index(alike, guint64, which);
    return offset;
}

GVariant *tl_investigation_move(GVariant *investigation, TlTrace *from, TlTrace *to)
{
    g_autoptr(TlBlock) old_block = tl_block_new(), block = tl_block_new();
    g_autoptr(GVariant) anchored = tl_investigation_anchor(investigation, from);
    g_autoptr(GVariant) resolved = tl_investigation_resolve(anchored, to);
    g_autoptr(GPtrArray) old_notes = tl_variant_list_dictionaries(investigation, "notes");
    g_autoptr(GPtrArray) notes = tl_variant_list_dictionaries(resolved, "notes");
    gint64 old_zero = tl_trace_get_start_utc(from), zero = tl_trace_get_start_utc(to);
    gint64 by_date = old_zero != TL_NO_TIME && zero != TL_NO_TIME ? limit_time(old_zero) - limit_time(zero) : 0;
    for (guint i = 0; i < notes->len; i++) {
        TlNote note = tl_note_read(old_notes->pdata[i]);
        gint64 offset = note.position != TL_NO_POSITION
                            ? follow_event(&(Finder){from, old_block}, &(Finder){to, block}, &note, by_date)
                            : by_date;
        move_note(&note, offset);
        g_autoptr(GVariant) unmoved = notes->pdata[i];
        g_autoptr(GVariant) tab = g_variant_lookup_value(unmoved, "tab", G_VARIANT_TYPE_VARDICT);
        notes->pdata[i] = tl_note_pack(&note, tab);
    }
    return tl_variant_dup_with(resolved, "notes", tl_variant_new_dictionaries(notes));
}

static GVariant *limit_value(const char *key, GVariant *value, gpointer unused)
{
    return is_of_type(value, "x") ? g_variant_new_int64(limit_time(g_variant_get_int64(value))) : NULL;
}

GVariant *tl_investigation_parse(const char *text, GError **error)
{
    g_autoptr(GVariant) parsed = tl_variant_parse_dictionary(text, error);
    return parsed != NULL ? tl_variant_rewrite(parsed, limit_value, NULL) : NULL;
}

static void add_moved_notes(GPtrArray *notes, GVariant *investigation, gint64 offset)
{
    g_autoptr(GPtrArray) own = tl_variant_list_dictionaries(investigation, "notes");
    for (guint i = 0; i < own->len; i++) {
        TlNote note = tl_note_read(own->pdata[i]);
        move_note(&note, offset);
        g_ptr_array_add(notes, offset == 0 ? g_variant_ref(own->pdata[i]) : tl_note_pack(&note, NULL));
    }
}

GVariant *tl_investigation_dup_carried(const TlTrace *trace, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(GPtrArray) notes = tl_variant_list_dictionaries(NULL, "notes");
    g_autoptr(GVariant) unmoved = NULL;
    for (guint i = 0; i < catalog->properties->len; i++) {
        const TlSourceProperty *property = catalog->properties->pdata[i];
        if (!g_str_equal(property->key, TL_INVESTIGATION_PROPERTY))
            continue;
        gint64 offset = tl_catalog_get_source(catalog, property->source)->start;
        g_autoptr(GVariant) one =
            tl_investigation_parse(property->value, error != NULL && *error == NULL ? error : NULL);
        add_moved_notes(notes, one, offset);
        if (unmoved == NULL && offset == 0)
            unmoved = g_steal_pointer(&one);
    }
    return unmoved != NULL || notes->len > 0 ? tl_variant_dup_with(unmoved, "notes", tl_variant_new_dictionaries(notes))
                                             : NULL;
}

static void append_option(GString *out, const char *option, const char *value)
{
    if (!tl_input_is_blank(value))
        g_string_append_printf(out, "%s%s: %s", out->len > 0 ? "; " : "", option, value);
}

/* In English, as all that an archive stores. */
static void describe_filter(GString *out, TlTrace *trace, const TlFilter *filter)
{
    guint n_types = filter->type_names != NULL ? g_strv_length(filter->type_names) : 0;
    g_autofree char *names = n_types > MOST_LISTED_TYPES ? g_strdup_printf("%u of them", n_types)
                             : n_types > 0               ? g_strjoinv(", ", filter->type_names)
                                                         : NULL;
    g_autofree char *patterns = filter->type_patterns != NULL ? g_strjoinv(", ", filter->type_patterns) : NULL;
    gint64 tid =
        filter->thread != 0 ? tl_catalog_get_thread(tl_trace_get_catalog(trace), filter->thread)->tid : filter->tid;
    g_autofree char *thread = tid != -1 ? g_strdup_printf("%" G_GINT64_FORMAT, tid) : NULL;
    append_option(out, "types", names);
    append_option(out, "types", patterns);
    append_option(out, "process", filter->process);
    append_option(out, "thread", thread);
    append_option(out, "text", filter->text);
    append_option(out, "where", filter->where);
    append_option(out, "activity", filter->activity);
    for (guint i = 0; i < 2; i++) {
        gint64 time = i == 0 ? filter->start : filter->end;
        g_autoptr(GString) ms = g_string_new(NULL);
        if (time == TL_NO_TIME)
            continue;
        tl_time_append_ms(ms, time, -1);
        append_option(out, i == 0 ? "start" : "end", g_string_append(ms, " ms")->str);
    }
}

char *tl_investigation_dup_for_selection(GVariant *investigation, TlTrace *trace, const TlFilter *filter)
{
    g_autoptr(GVariant) carried = tl_investigation_dup_carried(trace, NULL);
    g_autoptr(GVariant) anchored = investigation != NULL ? tl_investigation_anchor(investigation, trace) : NULL;
    GVariant *kept = anchored != NULL ? anchored : carried;
    const char *earlier = "";
    if (carried != NULL)
        g_variant_lookup(carried, "selected-by", "&s", &earlier);
    g_autoptr(GString) description = g_string_new(earlier);
    if (filter != NULL)
        describe_filter(description, trace, filter);
    if (description->len == 0)
        return kept != NULL ? g_variant_print(kept, FALSE) : NULL;
    g_autoptr(GVariant) whole = tl_variant_dup_with(kept, "selected-by", new_text(description->str));
    return g_variant_print(whole, FALSE);
}

void tl_investigation_store(const char *text, TlCatalog *catalog)
{
    for (guint i = catalog->properties->len; i-- > 0;)
        if (g_str_equal(((const TlSourceProperty *)catalog->properties->pdata[i])->key, TL_INVESTIGATION_PROPERTY))
            g_ptr_array_remove_index(catalog->properties, i);
    /* Its times count from the start of its source, so that is the earliest. */
    guint32 earliest = 0;
    for (guint32 i = 1; i < catalog->sources->len; i++)
        if (tl_catalog_get_source(catalog, i)->start < tl_catalog_get_source(catalog, earliest)->start)
            earliest = i;
    if (text != NULL)
        tl_catalog_set_property(catalog, earliest, TL_INVESTIGATION_PROPERTY, "%s", text);
}
