/* The rule for recycles and crashes: one finding for each kind of incident, machine, and pool or program. */

#include "analysis/findings/rules.h"
#include "analysis/findings/wording.h"
#include "base/text.h"
#include "facts/walk.h"
#include "model/message.h"

#define MAX_GROUPS 1000

enum {
    KIND,
    NAME,
    N_MEMBERS
};
typedef enum {
    RECYCLE,
    IDLE_SHUTDOWN,
    FORCED_RECYCLE,
    WORKER_FAILURE,
    POOL_DISABLED,
    CRASH,
} Kind;

static const char *const kinds[] = {"incident"};
static const char *const kind_words[] = {
    "recycle", "idle_shutdown", "forced_recycle", "worker_failure", "pool_disabled", "crash", NULL};
static const TlFactMember members[N_MEMBERS] = {[KIND] = {"kind", kind_words}, [NAME] = {"name"}};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

typedef struct {
    Kind kind;
    char *name;
    const char *machine; /* or NULL */
    guint64 count;
    TlStretch range;
    guint32 type; /* of the last event, like the next two */
    const TlField *name_field;
    GString *message;
} Group;

static void clear_group(gpointer data)
{
    Group *group = data;
    g_free(group->name);
    g_string_free(group->message, TRUE);
}

static void add_incident(TlSearch *search, GArray *groups, const TlFact *fact, TlRecord *record)
{
    const TlEvent *event = fact->event;
    const TlType *type = tl_trace_get_type(search->trace, event->type);
    const char *machine = tl_catalog_get_source(tl_trace_get_catalog(search->trace), event->source)->machine;
    g_autofree char *name = tl_fact_dup_text(fact, NAME);
    Kind kind = (Kind)tl_fact_get_uint(fact, KIND, RECYCLE);
    Group *group = NULL;
    for (guint i = 0; i < groups->len && group == NULL; i++) {
        Group *each = &g_array_index(groups, Group, i);
        if (each->kind == kind && g_strcmp0(each->name, name) == 0 && g_strcmp0(each->machine, machine) == 0)
            group = each;
    }
    if (group == NULL && groups->len == MAX_GROUPS)
        return;
    if (group == NULL) {
        Group first = {kind, g_steal_pointer(&name), machine, 0, {event->time}, .message = g_string_new(NULL)};
        group = &g_array_index(g_array_append_val(groups, first), Group, groups->len - 1);
    }
    group->count++;
    group->range.end = event->time;
    group->type = event->type;
    group->name_field = tl_fact_get_field(fact, NAME);
    tl_record_decode(record, type->layout, type->stored->pointer_size, event->payload, event->size);
    tl_record_append_message(g_string_truncate(group->message, 0), record);
}

static char *dup_count_sentence(Kind kind, const char *name, const char *count)
{
    return g_strdup_printf(kind == CRASH            ? _("%s crashed %s times.")
                           : kind == POOL_DISABLED  ? _("Application pool %s was disabled %s times.")
                           : kind == WORKER_FAILURE ? _("Workers of application pool %s crashed or hung %s times.")
                           : kind == IDLE_SHUTDOWN  ? _("Application pool %s was shut down %s times for being idle.")
                           : kind == FORCED_RECYCLE
                               ? _("Application pool %s was recycled %s times because of its memory or health.")
                               : _("Application pool %s was recycled %s times."),
                           name, count);
}

static void add_finding(TlSearch *search, const Group *group, gboolean names_machine)
{
    g_autofree char *name = tl_text_dup_line(group->name != NULL ? group->name : "?", TL_FINDING_LONGEST_NAME);
    g_autofree char *message = tl_text_dup_line(group->message->str, TL_FINDING_LONGEST_SENTENCE);
    g_autofree char *count = tl_text_dup_count(group->count);
    g_autoptr(GString) summary = g_string_new(NULL);
    if (names_machine && group->machine != NULL)
        g_string_printf(summary, "%s: ", tl_search_format_line(search, group->machine, TL_FINDING_LONGEST_NAME));
    if (group->count > 1)
        g_string_append_printf(summary, "%s ", tl_search_keep(search, dup_count_sentence(group->kind, name, count)));
    /* An event log reaches back for months, so the date tells whether this concerns the rest of the trace. */
    g_autoptr(GString) date = g_string_new(NULL);
    gint64 start_utc = tl_trace_get_start_utc(search->trace);
    if (start_utc != TL_NO_TIME)
        tl_time_append_iso(date, start_utc + group->range.end, 0, 0);
    else
        g_string_append_c(date, '?');
    g_string_append_printf(summary, group->count > 1 ? _("The last time, at %s: %s") : _("At %s: %s"), date->str,
                           message);

    TlFinding *finding =
        tl_search_add(search, group->kind == CRASH ? "exceptions" : "requests",
                      group->kind <= IDLE_SHUTDOWN ? TL_SEVERITY_NOTE : TL_SEVERITY_PROBLEM, 0, "%s", summary->str);
    finding->range = group->range;
    finding->evidence =
        (TlEvidence){"events", .type_name = g_strdup(tl_trace_get_type(search->trace, group->type)->name)};
    if (group->name != NULL && group->name_field != NULL)
        tl_finding_add_condition(finding, group->name_field->name, group->name);
}

void tl_search_find_incidents(TlSearch *search)
{
    const TlCatalog *catalog = tl_trace_get_catalog(search->trace);
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(Group));
    g_array_set_clear_func(groups, clear_group);
    g_auto(TlRecord) record = {0};
    g_autoptr(TlFactWalk) walk =
        tl_fact_walk_new(search->trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD | TL_BLOCK_SOURCE, search->task);
    tl_fact_walk_set_range(walk, search->range.start, search->range.end);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;)
        if (search->processes[tl_catalog_get_thread(catalog, fact->event->thread)->process])
            add_incident(search, groups, fact, &record);

    gboolean has_several_machines = FALSE;
    for (guint i = 1; i < groups->len; i++)
        has_several_machines |=
            g_strcmp0(g_array_index(groups, Group, i).machine, g_array_index(groups, Group, 0).machine) != 0;
    for (guint i = 0; i < groups->len; i++)
        add_finding(search, &g_array_index(groups, Group, i), has_several_machines);
}
