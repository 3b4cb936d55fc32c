#include "query/events/event-column-private.h"

#include "query/events/column-names.h"

typedef struct {
    const char *name;
    const char *alias;
    TlBlockColumns needs;
    gboolean numeric;
} BuiltIn;

static const BuiltIn built_ins[] = {
    [TL_EVENT_COLUMN_NAME] = {"Event Name", "EventName", TL_BLOCK_TYPE},
    [TL_EVENT_COLUMN_TIMESTAMP] = {"TimeStamp", "time_utc", TL_BLOCK_TIME | TL_BLOCK_SOURCE},
    [TL_EVENT_COLUMN_TIME] = {"Time MSec", "TimeMSec", TL_BLOCK_TIME, TRUE},
    [TL_EVENT_COLUMN_PROCESS] = {"Process Name", NULL, TL_BLOCK_THREAD},
    [TL_EVENT_COLUMN_REST] = {"Rest", NULL, TL_BLOCK_PAYLOAD},
    [TL_EVENT_COLUMN_PROCESS_NAME] = {"ProcessName", "process", TL_BLOCK_THREAD},
    [TL_EVENT_COLUMN_PID] = {"ProcessID", "pid", TL_BLOCK_THREAD, TRUE},
    [TL_EVENT_COLUMN_TID] = {"ThreadID", "tid", TL_BLOCK_THREAD, TRUE},
    [TL_EVENT_COLUMN_THREAD_NAME] = {"ThreadName", NULL, TL_BLOCK_THREAD},
    [TL_EVENT_COLUMN_CPU] = {"ProcessorNumber", "cpu", TL_BLOCK_CPU, TRUE},
    [TL_EVENT_COLUMN_PROVIDER] = {"Provider", NULL, TL_BLOCK_TYPE},
    [TL_EVENT_COLUMN_HAS_STACK] = {"HasStack", NULL, TL_BLOCK_STACK},
    [TL_EVENT_COLUMN_ACTIVITY] = {"ActivityID", "activity", TL_BLOCK_ACTIVITY | TL_BLOCK_THREAD},
    [TL_EVENT_COLUMN_RELATED] = {"RelatedActivityID", "related_activity", TL_BLOCK_ACTIVITY | TL_BLOCK_THREAD},
    [TL_EVENT_COLUMN_MESSAGE] = {"FormattedMessage", "message", TL_BLOCK_PAYLOAD},
    [TL_EVENT_COLUMN_LENGTH] = {"DataLength", NULL, TL_BLOCK_SIZE, TRUE},
    [TL_EVENT_COLUMN_MACHINE] = {"Machine", NULL, TL_BLOCK_SOURCE},
    [TL_EVENT_COLUMN_FILE] = {"File", NULL, TL_BLOCK_SOURCE},
    [TL_EVENT_COLUMN_CONTAINER] = {"ContainerID", NULL, TL_BLOCK_THREAD},
    [TL_EVENT_COLUMN_MISMATCH] = {"LayoutMismatch", "layout_mismatch", TL_BLOCK_PAYLOAD},
    [TL_EVENT_COLUMN_GUID] = {.needs = TL_BLOCK_TYPE},
    [TL_EVENT_COLUMN_ID] = {.needs = TL_BLOCK_TYPE},
    [TL_EVENT_COLUMN_OPCODE] = {.needs = TL_BLOCK_TYPE},
    [TL_EVENT_COLUMN_SAMPLE] = {.needs = TL_BLOCK_TYPE},
    [TL_EVENT_COLUMN_ACTIVITY_GUID] = {.needs = TL_BLOCK_ACTIVITY},
    [TL_EVENT_COLUMN_RELATED_GUID] = {.needs = TL_BLOCK_ACTIVITY},
    [TL_EVENT_COLUMN_PAYLOAD] = {.needs = TL_BLOCK_PAYLOAD},
};

const char *tl_event_column_get_built_in_name(TlEventColumnKind kind)
{
    return built_ins[kind].name;
}

static gboolean same_name(const char *a, const char *b, gboolean exact)
{
    return b != NULL && (exact ? strcmp(a, b) : g_ascii_strcasecmp(a, b)) == 0;
}

/* Makes the column the built-in or computed one of this name, if there is one. */
static gboolean become_named(TlBoundColumn *column, const char *name, gboolean exact)
{
    if (!exact && same_name(name, "time_ms", FALSE))
        name = built_ins[TL_EVENT_COLUMN_TIME].name;
    if (!exact && same_name(name, "name", FALSE))
        name = built_ins[TL_EVENT_COLUMN_NAME].name;
    for (guint i = 0; i < TL_EVENT_COLUMN_FIELD; i++) {
        const BuiltIn *known = &built_ins[i];
        if (same_name(name, known->name, exact) || (!exact && same_name(name, known->alias, FALSE))) {
            column->shown = (TlEventColumn){.kind = i,
                                            .name = g_strdup(known->name),
                                            .title = g_strdup(known->name),
                                            .numeric = known->numeric,
                                            .summable = i == TL_EVENT_COLUMN_LENGTH,
                                            .needs = known->needs};
            return TRUE;
        }
    }
    for (const TlComputedColumn *const *each = tl_query_get_extensions(column->trace)->columns; *each != NULL; each++) {
        const TlComputedColumn *known = *each;
        if (!known->stands_in && same_name(name, known->name, exact)) {
            column->computed = known;
            column->shown = (TlEventColumn){.kind = TL_EVENT_COLUMN_COMPUTED,
                                            .name = g_strdup(known->name),
                                            .title = g_strdup(known->name),
                                            .numeric = known->numeric,
                                            .summable = known->numeric,
                                            .needs = known->needs};
            return TRUE;
        }
    }
    return FALSE;
}

gboolean tl_event_column_is_reserved(TlTrace *trace, const char *name)
{
    TlBoundColumn column = {.trace = trace};
    gboolean found = become_named(&column, name, TRUE);
    g_free(column.shown.name);
    g_free(column.shown.title);
    return found || g_str_has_prefix(name, TL_FIELD_PREFIX);
}

static gboolean lies_in_array(const TlField *wanted, const TlField *fields, guint n_fields, gboolean inside)
{
    for (const TlField *field = fields; n_fields-- > 0; field++)
        if (field == wanted ? inside
                            : lies_in_array(wanted, field->members, field->n_members,
                                            inside || field->count.kind != TL_EXTENT_NONE))
            return TRUE;
    return FALSE;
}

static const TlField *find_field(const TlLayout *layout, const char *path, gboolean exact)
{
    for (guint i = 0; layout != NULL && i < layout->n_fields; i++)
        if (strcmp(layout->fields[i].name, path) == 0)
            return &layout->fields[i];
    return exact ? NULL : tl_layout_find_field(layout, path);
}

static void set_field(TlBoundColumn *column, guint32 type, const TlField *field)
{
    const TlLayout *layout = tl_trace_get_type(column->trace, type)->layout;
    if (field == NULL)
        return;
    if (column->fields == NULL) {
        column->fields = g_new0(const TlField *, tl_trace_get_n_types(column->trace));
        column->repeated = g_malloc0(tl_trace_get_n_types(column->trace));
    }
    column->fields[type] = field;
    column->repeated[type] = (guint8)lies_in_array(field, layout->fields, layout->n_fields, FALSE);
    column->shown.base.has_some_numbers |= tl_field_is_numeric(field) && field->count.kind == TL_EXTENT_NONE;
}

static void bind_fields(TlBoundColumn *column, const char *path, gboolean exact)
{
    for (guint32 type = 0; type < tl_trace_get_n_types(column->trace); type++)
        set_field(column, type, find_field(tl_trace_get_type(column->trace, type)->layout, path, exact));
}

/* Of the selected types. NULL if none of them has the field. */
static const TlField *describe_fields(TlBoundColumn *column, const guint8 *types)
{
    const TlField *first = NULL;
    gboolean numeric = TRUE, summable = TRUE;
    for (guint type = 0; column->fields != NULL && type < tl_trace_get_n_types(column->trace); type++) {
        const TlField *field = column->fields[type];
        if (field == NULL || (types != NULL && !types[type]))
            continue;
        first = first != NULL ? first : field;
        numeric &= (tl_field_is_numeric(field) || field->type == TL_FIELD_DECIMAL) && field->map == NULL &&
                   field->count.kind == TL_EXTENT_NONE && !column->repeated[type] && field->type != TL_FIELD_BOOL8 &&
                   field->type != TL_FIELD_BOOL32;
        summable &= field->type != TL_FIELD_PTR && field->type != TL_FIELD_PORT && field->style <= TL_STYLE_HEX;
    }
    column->shown.numeric = first != NULL && numeric;
    column->shown.summable = column->shown.numeric && summable;
    column->shown.hex = first != NULL && first->style == TL_STYLE_HEX;
    return first;
}

/* Whether a computed column stands in for the field in some selected type. */
static gboolean bind_stand_in(TlBoundColumn *column, const char *name, const guint8 *types)
{
    const TlComputedColumn *const *each = tl_query_get_extensions(column->trace)->columns;
    while (*each != NULL && !((*each)->stands_in && same_name(name, (*each)->name, FALSE)))
        each++;
    gboolean selected = FALSE;
    for (guint type = 0, n_types = tl_trace_get_n_types(column->trace); *each != NULL && type < n_types; type++) {
        if (!(*each)->applies(column->trace, type))
            continue;
        if (column->stood_in == NULL)
            column->stood_in = g_malloc0(n_types);
        column->computed = *each;
        column->stood_in[type] = TRUE;
        selected |= types == NULL || types[type];
    }
    return selected;
}

static gboolean become_field(TlBoundColumn *column, const char *name, const guint8 *types)
{
    gboolean forced = g_str_has_prefix(name, TL_FIELD_PREFIX);
    const char *path = name + (forced ? strlen(TL_FIELD_PREFIX) : 0);
    bind_fields(column, path, FALSE);
    const TlField *field = describe_fields(column, types);

    /* A loosely spelled name of ours, such as pid, gives way only to a field of the selected types. */
    if (field == NULL && !forced && become_named(column, name, FALSE)) {
        g_clear_pointer(&column->fields, g_free);
        return TRUE;
    }
    gboolean stood_in = !forced && bind_stand_in(column, name, types);
    if (field == NULL && !stood_in)
        field = describe_fields(column, NULL);
    if (field == NULL && column->computed == NULL)
        return FALSE;
    if (field == NULL) {
        column->shown.numeric = column->computed->numeric;
        column->shown.summable = column->computed->numeric && column->computed->automatic;
    }
    column->shown.kind = column->fields != NULL ? TL_EVENT_COLUMN_FIELD : TL_EVENT_COLUMN_COMPUTED;
    column->shown.name = g_strdup(field == NULL ? column->computed->name : name);
    column->shown.title = g_strdup(field == NULL               ? column->computed->name
                                   : strchr(path, '.') == NULL ? field->name
                                                               : path);
    column->shown.needs = TL_BLOCK_PAYLOAD | (column->computed != NULL ? column->computed->needs : 0);
    return TRUE;
}

/* A word can be ordered against text, and against an enumeration that has it as a name. */
static gboolean orders_word(const TlColumn *base, const char *word)
{
    const TlEventColumn *shown = (const TlEventColumn *)base;
    gboolean any = FALSE;
    for (guint type = 0; type < tl_trace_get_n_types(((const TlBoundColumn *)base)->trace); type++) {
        const TlField *field = tl_event_column_get_field(shown, type);
        guint64 value;
        if (!tl_event_column_applies(shown, type))
            continue;
        if (field == NULL ? !shown->numeric
                          : !tl_field_is_numeric(field) || tl_value_map_find(field->map, word, &value))
            return TRUE;
        any = TRUE;
    }
    return !any;
}

static gboolean prepare_column(TlColumn *base, const TlTask *task, GError **error)
{
    return tl_event_column_prepare((TlEventColumn *)base, task, error);
}

static void free_column(TlColumn *base)
{
    tl_event_column_free((TlEventColumn *)base);
}

/* Makes it a column of the engine. */
static TlEventColumn *finish(TlBoundColumn *column, TlTableColumn declared)
{
    static const TlColumnClass found_class = {tl_event_column_fill, free_column, prepare_column, orders_word};
    static const TlColumnClass declared_class = {tl_event_column_fill, free_column, prepare_column};
    TlEventColumn *shown = &column->shown;
    shown->base.class = column->is_declared ? &declared_class : &found_class;
    shown->base.declared = declared;
    shown->base.name = shown->name;
    shown->base.is_row_order = shown->kind == TL_EVENT_COLUMN_TIME;
    column->own_needs = column->computed != NULL ? column->computed->needs : built_ins[shown->kind].needs;
    shown->needs |= column->own_needs | (column->fields != NULL ? TL_BLOCK_PAYLOAD : 0);
    column->shows_drives =
        shown->needs & TL_BLOCK_PAYLOAD && (!column->is_declared || shown->kind == TL_EVENT_COLUMN_FIELD);
    return shown;
}

TlEventColumn *tl_event_column_new_declared(TlTrace *trace, const TlTableColumn *declared, TlEventColumnKind kind,
                                            const TlField *const *fields, const TlComputedColumn *computed)
{
    TlBoundColumn *column = g_new(TlBoundColumn, 1);
    *column = (TlBoundColumn){
        .trace = tl_trace_ref(trace), .style.zone = TL_ZONE_UTC, .is_declared = TRUE, .computed = computed};
    column->shown.kind = computed != NULL ? TL_EVENT_COLUMN_COMPUTED : kind;
    column->shown.name = g_strdup(declared->key);
    for (guint32 type = 0; fields != NULL && type < tl_trace_get_n_types(trace); type++)
        set_field(column, type, fields[type]);
    return finish(column, *declared);
}

TlEventColumn *tl_event_column_find(TlTrace *trace, const char *name, const guint8 *types, const TlTimeStyle *style)
{
    TlBoundColumn *column = g_new0(TlBoundColumn, 1);
    column->trace = tl_trace_ref(trace);
    if (style != NULL)
        column->style = *style;
    if (become_named(column, name, TRUE)) {
        /* As in PerfView, a type's own ProcessID or File goes before ours. */
        if (column->shown.kind > TL_EVENT_COLUMN_REST && column->computed == NULL)
            bind_fields(column, name, TRUE);
    } else if (!become_field(column, name, types)) {
        tl_event_column_free(&column->shown);
        return NULL;
    }
    TlEventColumnKind kind = column->shown.kind;
    return finish(column,
                  (TlTableColumn){
                      .key = column->shown.title,
                      .kind = kind == TL_EVENT_COLUMN_TIMESTAMP ? TL_CELL_DATE
                              : column->shown.numeric           ? TL_CELL_REAL
                                                                : TL_CELL_TEXT,
                      .role = kind == TL_EVENT_COLUMN_TIMESTAMP || kind == TL_EVENT_COLUMN_TIME ? TL_COLUMN_TIME
                                                                                                : TL_COLUMN_OTHER,
                  });
}

TlEventColumn *tl_event_column_resolve(TlTrace *trace, const char *name, const guint8 *types, const TlInput *input,
                                       gsize at, gsize size, GError **error)
{
    TlEventColumn *column = tl_event_column_find(trace, name, types, NULL);
    if (column != NULL)
        return column;
    g_autofree char *nearest = tl_column_names_dup_nearest(trace, types, name);
    if (nearest != NULL)
        tl_input_fail(input, at, size, error, _("no event has a field “%s”; did you mean “%s”?"), name, nearest);
    else
        tl_input_fail(input, at, size, error, _("no event has a field “%s”"), name);
    return NULL;
}

void tl_event_column_free(TlEventColumn *shown)
{
    TlBoundColumn *column = (TlBoundColumn *)shown;
    if (column == NULL)
        return;
    tl_id_map_clear(&column->left_out);
    g_free(column->fields);
    g_free(column->repeated);
    g_free(column->stood_in);
    g_free(column->scope);
    g_free(column->guid_text);
    g_free(column->plans);
    g_free(shown->name);
    g_free(shown->title);
    tl_trace_unref(column->trace);
    g_free(column);
}

void tl_event_column_set_style(TlEventColumn *shown, const TlTimeStyle *style)
{
    ((TlBoundColumn *)shown)->style = *style;
}

void tl_event_column_set_state(TlEventColumn *shown, gconstpointer state)
{
    ((TlBoundColumn *)shown)->state = state;
}

void tl_event_column_restrict(TlEventColumn *shown, guint8 *types)
{
    ((TlBoundColumn *)shown)->scope = types;
}

void tl_event_column_show_guid_as(TlEventColumn *shown, const TlGuid *guid, const char *text)
{
    ((TlBoundColumn *)shown)->guid = *guid;
    ((TlBoundColumn *)shown)->guid_text = g_strdup(text);
}

gboolean tl_event_column_prepare(TlEventColumn *shown, const TlTask *task, GError **error)
{
    TlBoundColumn *column = (TlBoundColumn *)shown;
    if (column->computed == NULL || column->computed->prepare == NULL || g_atomic_pointer_get(&column->state) != NULL)
        return TRUE;
    gconstpointer state = column->computed->prepare(column->trace, task, error);
    if (state != NULL)
        g_atomic_pointer_compare_and_exchange(&column->state, NULL, state);
    return state != NULL;
}

const TlField *tl_event_column_get_field(const TlEventColumn *shown, guint32 type)
{
    const TlBoundColumn *column = (const TlBoundColumn *)shown;
    return column->fields != NULL ? column->fields[type] : NULL;
}

gboolean tl_event_column_applies(const TlEventColumn *shown, guint32 type)
{
    const TlBoundColumn *column = (const TlBoundColumn *)shown;
    const TlLayout *layout = tl_trace_get_type(column->trace, type)->layout;
    if (column->scope != NULL && !column->scope[type])
        return FALSE;
    if (tl_event_column_get_field(shown, type) != NULL)
        return TRUE;
    if (column->stood_in != NULL)
        return column->stood_in[type];
    if (column->computed != NULL)
        return column->computed->applies == NULL || column->computed->applies(column->trace, type);
    if (shown->kind == TL_EVENT_COLUMN_MESSAGE)
        return layout != NULL && layout->message != NULL;
    return shown->kind != TL_EVENT_COLUMN_FIELD;
}

gboolean tl_event_column_applies_to_any(const TlEventColumn *shown, const guint8 *types)
{
    const TlTrace *trace = ((const TlBoundColumn *)shown)->trace;
    for (guint type = 0; type < tl_trace_get_n_types(trace); type++)
        if (types[type] && tl_trace_get_type(trace, type)->count > 0 && tl_event_column_applies(shown, type))
            return TRUE;
    return FALSE;
}

void tl_event_column_leave_out(TlEventColumn *rest, const TlEventColumn *other)
{
    TlBoundColumn *column = (TlBoundColumn *)rest;
    if (other->kind == TL_EVENT_COLUMN_MESSAGE)
        tl_id_map_set(&column->left_out, (guintptr)column, TRUE);
    for (guint type = 0; type < tl_trace_get_n_types(column->trace); type++)
        if (tl_event_column_get_field(other, type) != NULL)
            tl_id_map_set(&column->left_out, (guintptr)tl_event_column_get_field(other, type), TRUE);
}
