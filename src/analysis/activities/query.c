#include "analysis/activities/query.h"

#include "analysis/activities/activities.h"
#include "base/bounds.h"
#include "facts/bindings.h"
#include "model/activity-path.h"

#include <math.h>

#define KEY_COLUMNS (TL_BLOCK_THREAD | TL_BLOCK_ACTIVITY | TL_BLOCK_PAYLOAD)

static gconstpointer prepare(TlTrace *trace, const TlTask *task, GError **error)
{
    return tl_activities_get(trace, task, error);
}

static gboolean is_stop(TlTrace *trace, guint32 type)
{
    return tl_pair_rules_get(trace)->rules[type].role == TL_PAIR_STOP;
}

static gconstpointer prepare_durations(TlTrace *trace, const TlTask *task, GError **error)
{
    return tl_durations_get(trace, task, error);
}

static TlCell get_duration(gconstpointer durations, TlEventReader *reader)
{
    return tl_cell_ms(tl_durations_find(durations, tl_event_reader_get_position(reader)));
}

static TlCell get_label(gconstpointer activities, TlEventReader *reader)
{
    guint32 number = tl_activities_find(activities, tl_event_reader_get_position(reader));
    if (number != 0)
        tl_activities_append_label(activities, number, reader->text);
    return tl_cell_text(number != 0 ? reader->text->str : NULL);
}

static TlCell get_chain(gconstpointer activities, TlEventReader *reader)
{
    for (guint32 number = tl_activities_find(activities, tl_event_reader_get_position(reader)); number != 0;) {
        const TlActivity *activity = tl_activities_get_one(activities, number);
        if (reader->text->len > 0)
            g_string_prepend(reader->text, " > ");
        g_string_prepend(reader->text, tl_activities_get_kind(activities, activity->kind)->name);
        number = activity->parent;
    }
    return tl_cell_text(reader->text->len > 0 ? reader->text->str : NULL);
}

const TlComputedColumn tl_column_duration = {"DURATION_MSEC", TRUE, TRUE, 0, is_stop, prepare_durations, get_duration};
const TlComputedColumn tl_column_activity_label = {"StartStopActivity", .prepare = prepare, .get = get_label};
const TlComputedColumn tl_column_activity_chain = {"ActivityInfo", .prepare = prepare, .get = get_chain};

static TlGuid get_event_id(const TlPairRules *rules, TlEventReader *reader)
{
    const TlField *context = rules->rules[tl_event_reader_get_type(reader)].context;
    if (context != NULL)
        return tl_value_get_guid(tl_record_get(tl_event_reader_decode(reader), context));
    return reader->block->guids[reader->block->activity[reader->row]];
}

static void append_id(GString *out, TlTrace *trace, const TlGuid *id, guint32 thread)
{
    tl_activity_id_append(out, id, tl_catalog_get_process_of(tl_trace_get_catalog(trace), thread)->pid);
}

static gint64 get_first_time(const TlActivity *activity)
{
    return activity->start != TL_NO_TIME ? activity->start : activity->end;
}

/* Whether its id came with it, rather than from the activity around it. */
static gboolean owns_id(const TlActivities *activities, const TlActivity *activity)
{
    const TlActivity *parent = tl_activities_get_one(activities, activity->parent);
    if (activity->parent == 0 || !tl_guid_equal(&activity->id, &parent->id))
        return TRUE;
    /* .NET can give a child the very path of its parent, but only its own Starts nest in a path of theirs. */
    return tl_activity_id_is_path(&activity->id, -1) && tl_activities_get_kind(activities, activity->kind)->flags == 0;
}

static gboolean has_id(TlTrace *trace, const TlActivity *activity, const char *text, GString *scratch)
{
    append_id(g_string_truncate(scratch, 0), trace, &activity->id, activity->start_thread);
    return g_ascii_strcasecmp(scratch->str, text) == 0;
}

static char *dup_key(TlTrace *trace, guint64 position, const TlTask *task, GError **error)
{
    const TlActivities *activities = tl_activities_get(trace, task, error);
    if (activities == NULL)
        return NULL;
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    TlGuid id = {{0}};
    if (tl_event_reader_seek(reader, position, KEY_COLUMNS))
        id = get_event_id(tl_pair_rules_get(trace), reader);
    if (tl_guid_is_none(&id)) {
        tl_fail(error, TL_ERROR_UNSUPPORTED,
                _("This event has no activity id. .NET writes them when this is collected: %s"),
                tl_bindings_get_advice("activity-ids"));
        return NULL;
    }
    g_autoptr(GString) key = g_string_new(NULL);
    append_id(key, trace, &id, reader->block->thread[reader->row]);

    guint32 number = tl_activities_find(activities, position);
    while (number != 0 && !owns_id(activities, tl_activities_get_one(activities, number)))
        number = tl_activities_get_one(activities, number)->parent;
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (guint32 other = 1; number != 0 && other <= tl_activities_get_count(activities); other++) {
        if (!tl_activities_step(activities, other, task, error))
            return NULL;
        const TlActivity *activity = tl_activities_get_one(activities, other);
        /* Ids that spell the same path differ only in their checksum. */
        if (other != number && memcmp(&activity->id, &id, 12) == 0 && owns_id(activities, activity) &&
            has_id(trace, activity, key->str, scratch)) {
            tl_time_append_ms(g_string_append_c(key, '@'), get_first_time(tl_activities_get_one(activities, number)),
                              -1);
            break;
        }
    }
    return g_strdup(key->str);
}

typedef struct {
    const TlActivities *activities;
    const TlPairRules *rules;
    guint8 *chosen; /* a flag for each activity */
    char *path;     /* unless a time was given, events in no activity match by this, or else by `guid` */
    TlGuid guid;
} Selection;

static void free_selection(gpointer data)
{
    Selection *selection = data;
    g_free(selection->chosen);
    g_free(selection->path);
    g_free(selection);
}

/* The id as tl_activity_id_append() spells it, or NULL. */
static char *parse_id(const char *text, TlGuid *guid)
{
    if (tl_guid_parse(text, guid))
        return tl_guid_is_none(guid) ? NULL : tl_guid_dup_text(guid);
    if (!g_regex_match_simple("^/([/$][0-9]+)+/?$", text, 0, 0))
        return NULL;
    *guid = (TlGuid){{0}};
    return g_strconcat(text, g_str_has_suffix(text, "/") ? "" : "/", NULL);
}

static gboolean parse_time(const char *text, gint64 *time)
{
    char *end;
    double ns = g_ascii_strtod(text, &end) * TL_NS_PER_MS;
    *time = fabs(ns) < (double)TL_MAX_TIME ? llround(ns) : TL_NO_TIME;
    return end != text && *end == '\0' && *time != TL_NO_TIME;
}

static gboolean has_key(TlTrace *trace, const TlActivity *activity, const char *id, const TlGuid *guid,
                        GString *scratch)
{
    return tl_guid_is_none(guid) ? has_id(trace, activity, id, scratch) : tl_guid_equal(guid, &activity->id);
}

guint tl_activity_key_count_owners(TlTrace *trace, const char *key, const TlTask *task)
{
    TlGuid guid;
    g_autofree char *typed = g_strdup(key);
    g_autofree char *id = parse_id(g_strstrip(typed), &guid);
    const TlActivities *activities = id != NULL ? tl_activities_get(trace, task, NULL) : NULL;
    g_autoptr(GString) scratch = g_string_new(NULL);
    guint count = 0;
    for (guint32 number = 1; activities != NULL && number <= tl_activities_get_count(activities); number++) {
        if (!tl_activities_step(activities, number, task, NULL))
            return 0;
        const TlActivity *activity = tl_activities_get_one(activities, number);
        count += has_key(trace, activity, id, &guid, scratch) && owns_id(activities, activity);
    }
    return count;
}

static gpointer select_activity(TlTrace *trace, const char *key, gint64 *start, gint64 *end, const TlTask *task,
                                GError **error)
{
    g_auto(GStrv) parts = g_strsplit(key, "@", 2);
    TlGuid guid;
    gint64 time = TL_NO_TIME;
    g_autofree char *id = parts[0] != NULL ? parse_id(g_strstrip(parts[0]), &guid) : NULL;
    if (id == NULL || (parts[1] != NULL && !parse_time(parts[1], &time))) {
        tl_fail(error, TL_ERROR_USAGE, _("“%s” is no activity: give a GUID or a path, such as //1/3/ or //1/3/@120.5"),
                key);
        return NULL;
    }
    const TlActivities *activities = tl_activities_get(trace, task, error);
    if (activities == NULL)
        return NULL;

    guint32 count = tl_activities_get_count(activities), latest = 0;
    g_autofree guint8 *chosen = g_new0(guint8, count + 1);
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (guint32 number = 1; number <= count; number++) {
        if (!tl_activities_step(activities, number, task, error))
            return NULL;
        const TlActivity *activity = tl_activities_get_one(activities, number);
        if (!has_key(trace, activity, id, &guid, scratch))
            continue;
        if (time == TL_NO_TIME)
            chosen[number] = TRUE;
        else if (get_first_time(activity) <= time && owns_id(activities, activity))
            latest = number;
    }
    chosen[latest] = latest != 0;
    for (guint32 number = 1; number <= count; number++) {
        if (!tl_activities_step(activities, number, task, error))
            return NULL;
        chosen[number] |= chosen[tl_activities_get_one(activities, number)->parent];
    }
    if (latest != 0)
        *start = MAX(*start, get_first_time(tl_activities_get_one(activities, latest)));

    Selection selection = {activities, tl_pair_rules_get(trace), g_steal_pointer(&chosen)};
    if (time == TL_NO_TIME) {
        selection.guid = guid;
        selection.path = tl_guid_is_none(&guid) ? g_steal_pointer(&id) : NULL;
    }
    return g_memdup2(&selection, sizeof selection);
}

static gboolean contains(gconstpointer state, TlEventReader *reader)
{
    const Selection *selection = state;
    const TlBlock *block = reader->block;
    guint32 number = tl_activities_find(selection->activities, tl_event_reader_get_position(reader));
    if (selection->chosen[number])
        return TRUE;
    if (selection->path != NULL && number == 0 && block->activity[reader->row] != 0) {
        append_id(g_string_truncate(reader->text, 0), reader->trace, &block->guids[block->activity[reader->row]],
                  block->thread[reader->row]);
        return g_str_has_prefix(reader->text->str, selection->path);
    }
    if (tl_guid_is_none(&selection->guid))
        return FALSE;
    TlGuid id = get_event_id(selection->rules, reader);
    return tl_guid_equal(&id, &selection->guid) ||
           tl_guid_equal(&block->guids[block->related[reader->row]], &selection->guid);
}

const TlActivityProvider tl_activity_provider = {dup_key, select_activity, free_selection, KEY_COLUMNS, contains};
