#include "query/events/event-columns.h"

#include "query/events/column-names.h"
#include "query/events/event-source.h"
#include "query/filter/field-query.h"
#include "query/filter/matcher.h"

#define MAX_AUTOMATIC 16
#define MAX_FOR_STAR 500
#define FEW_FIELDS 4 /* all in sight, whatever their order */

typedef struct {
    TlTrace *trace;
    const guint8 *types;
    GPtrArray *named;  /* TlEventColumn, in the order typed */
    GPtrArray *hidden; /* TlEventColumn */
    int star;          /* where * stands among the named, or -1 */
    gboolean is_for_window;
    gboolean offers_timestamp;
} Choice;

static gboolean check_query(const Choice *choice, const TlInput *input, gsize *at, GError **error)
{
    g_autoptr(TlQueryNode) syntax = tl_query_parse_bracketed(input, at, error);
    g_autoptr(TlCondition) query =
        syntax != NULL ? tl_field_query_new(choice->trace, choice->types, input, syntax, error) : NULL;
    return query != NULL;
}

static gboolean read_choice(Choice *choice, const TlInput *input, GError **error)
{
    g_autoptr(TlRowSource) source = tl_event_source_new_for_names(choice->trace, choice->types);
    for (gsize at = 0; tl_columns_skip_separators(input, &at);) {
        char first = input->text[at];
        if (first == '[') {
            if (!check_query(choice, input, &at, error))
                return FALSE;
            continue;
        }
        at += first == '*' || first == '-' ? 1 : 0;
        if (first == '*') {
            choice->star = (int)choice->named->len;
            continue;
        }
        TlColumn *column = tl_row_source_read_column(source, input, &at, error);
        if (column == NULL)
            return FALSE;
        g_ptr_array_add(first == '-' ? choice->hidden : choice->named, column);
    }
    return TRUE;
}

/* Whether `shown` shows all that `column` would. */
static gboolean covers(const Choice *choice, const TlEventColumn *shown, const TlEventColumn *column)
{
    if (column->kind != TL_EVENT_COLUMN_FIELD)
        return shown->kind == column->kind && strcmp(shown->name, column->name) == 0;
    for (guint type = 0; type < tl_trace_get_n_types(choice->trace); type++) {
        const TlField *field = tl_event_column_get_field(column, type);
        if (field != NULL && field != tl_event_column_get_field(shown, type))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_among(const Choice *choice, const GPtrArray *columns, const TlEventColumn *column)
{
    for (guint i = 0; i < columns->len; i++)
        if (covers(choice, columns->pdata[i], column))
            return TRUE;
    return FALSE;
}

/* Adds a column that was not asked for by name, unless it is named or hidden. */
static void offer(const Choice *choice, GPtrArray *columns, const char *name)
{
    g_autoptr(TlEventColumn) column = tl_event_column_find(choice->trace, name, choice->types, NULL);
    if (column != NULL && !is_among(choice, choice->named, column) && !is_among(choice, choice->hidden, column) &&
        !is_among(choice, columns, column))
        g_ptr_array_add(columns, g_steal_pointer(&column));
}

static void offer_if_applies(const Choice *choice, GPtrArray *columns, const char *name)
{
    g_autoptr(TlEventColumn) column = tl_event_column_find(choice->trace, name, choice->types, NULL);
    if (tl_event_column_applies_to_any(column, choice->types))
        offer(choice, columns, name);
}

static void offer_computed(const Choice *choice, GPtrArray *columns)
{
    for (const TlComputedColumn *const *each = tl_query_get_extensions(choice->trace)->columns; *each != NULL; each++)
        if ((*each)->automatic && tl_column_names_applies(*each, choice->trace, choice->types))
            offer(choice, columns, (*each)->name);
}

/* In a trace of several files, what tells them apart: the machine if it can, and else the file. */
static void offer_origin(const Choice *choice, GPtrArray *columns)
{
    const TlCatalog *catalog = tl_trace_get_catalog(choice->trace);
    const char *machine = NULL, *file = NULL;
    gboolean machines_differ = FALSE, files_differ = FALSE;
    for (guint i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        machine = machine != NULL ? machine : source->machine;
        file = file != NULL ? file : source->name;
        machines_differ |= source->machine != NULL && strcmp(source->machine, machine) != 0;
        files_differ |= source->name != NULL && strcmp(source->name, file) != 0;
    }
    if (machines_differ || files_differ)
        offer(choice, columns,
              tl_event_column_get_built_in_name(machines_differ ? TL_EVENT_COLUMN_MACHINE : TL_EVENT_COLUMN_FILE));
}

/* How much a column tells a reader, the most first. */
typedef enum {
    RANK_TEXT,
    RANK_OTHER,
    RANK_OPAQUE, /* addresses, masks, GUIDs, raw bytes and the like */
    N_RANKS,
} Rank;

static Rank get_rank(const Choice *choice, const char *name, gboolean has_few_fields)
{
    g_autoptr(TlEventColumn) column = tl_event_column_find(choice->trace, name, choice->types, NULL);
    const TlField *field = NULL;
    for (guint type = 0; column != NULL && field == NULL && type < tl_trace_get_n_types(choice->trace); type++)
        field = choice->types[type] ? tl_event_column_get_field(column, type) : NULL;
    if (field == NULL)
        return RANK_OTHER;
    if (column->hex || field->type == TL_FIELD_PTR || field->type == TL_FIELD_GUID || field->type == TL_FIELD_BIN ||
        field->type == TL_FIELD_BIN16 || strcmp(name, "ClrInstanceID") == 0)
        return RANK_OPAQUE;
    return !has_few_fields && field->type >= TL_FIELD_ASTR && field->type <= TL_FIELD_WSTR16 ? RANK_TEXT : RANK_OTHER;
}

/* Offers the fields of one rank, or of all if that is N_RANKS, until `room` is used up. */
static void offer_fields(const Choice *choice, GPtrArray *columns, const GPtrArray *names, Rank rank, guint *room)
{
    for (guint i = 0; i<names->len && * room> 0; i++) {
        if (rank == N_RANKS || get_rank(choice, names->pdata[i], names->len <= FEW_FIELDS) == rank) {
            offer(choice, columns, names->pdata[i]);
            --*room;
        }
    }
}

/* All the fields if they fit, and else those that every selected type has. */
static void offer_automatic(const Choice *choice, GPtrArray *columns)
{
    g_autoptr(GPtrArray) names = tl_column_names_list_fields(choice->trace, choice->types, FALSE, FALSE);
    gboolean fit = names->len <= MAX_AUTOMATIC;
    if (!fit) {
        g_ptr_array_unref(names);
        names = tl_column_names_list_fields(choice->trace, choice->types, FALSE, TRUE);
    }
    offer_origin(choice, columns);
    if (fit || names->len > 0)
        offer_computed(choice, columns);
    guint room = MAX_AUTOMATIC, index;
    /* Every event of the CLR has this one, which would only push Rest out of sight. */
    if (!fit && g_ptr_array_find_with_equal_func(names, "ClrInstanceID", g_str_equal, &index)) {
        g_ptr_array_remove_index(names, index);
        room -= index < MAX_AUTOMATIC;
    }
    if (choice->is_for_window)
        offer_fields(choice, columns, names, RANK_TEXT, &room);
    offer_fields(choice, columns, names, choice->is_for_window ? RANK_OTHER : N_RANKS, &room);
    if (fit)
        offer_if_applies(choice, columns, tl_event_column_get_built_in_name(TL_EVENT_COLUMN_MESSAGE));
    if (choice->is_for_window)
        offer_fields(choice, columns, names, RANK_OPAQUE, &room);
}

/* FALSE if there are too many, and some are left to Rest. */
static gboolean offer_for_star(const Choice *choice, GPtrArray *columns)
{
    g_autoptr(GPtrArray) names = tl_column_names_list_fields(choice->trace, choice->types, FALSE, FALSE);
    for (guint i = 0; i < MIN(names->len, MAX_FOR_STAR); i++)
        offer(choice, columns, names->pdata[i]);
    offer_computed(choice, columns);
    return names->len <= MAX_FOR_STAR;
}

static gboolean names_no_field(const Choice *choice)
{
    for (guint i = 0; i < choice->named->len; i++)
        if (((TlEventColumn *)choice->named->pdata[i])->kind >= TL_EVENT_COLUMN_REST)
            return FALSE;
    return choice->star == -1;
}

/* Takes the named columns out of the choice. */
static GPtrArray *arrange(Choice *choice, gboolean automatic)
{
    GPtrArray *columns = tl_columns_new(), *starred = tl_columns_new(), *last = tl_columns_new();
    gboolean has_timestamp = choice->offers_timestamp && tl_trace_get_start_utc(choice->trace) != TL_NO_TIME;
    /* The lines of a web log belong to no process. */
    gboolean has_process = !choice->is_for_window || tl_trace_get_catalog(choice->trace)->processes->len > 1;
    for (guint kind = 0; kind < TL_EVENT_COLUMN_REST; kind++)
        if ((kind != TL_EVENT_COLUMN_TIMESTAMP || has_timestamp) && (kind != TL_EVENT_COLUMN_PROCESS || has_process))
            offer(choice, columns, tl_event_column_get_built_in_name(kind));
    if (automatic)
        offer_automatic(choice, last);
    if (automatic || (choice->star != -1 && !offer_for_star(choice, starred)))
        offer(choice, last, tl_event_column_get_built_in_name(TL_EVENT_COLUMN_REST));

    for (int i = 0; i <= choice->star || choice->named->len > 0; i++) {
        while (i == choice->star && starred->len > 0)
            g_ptr_array_add(columns, g_ptr_array_steal_index(starred, 0));
        g_autoptr(TlEventColumn) column = choice->named->len > 0 ? g_ptr_array_steal_index(choice->named, 0) : NULL;
        if (column != NULL && !is_among(choice, choice->hidden, column) && !is_among(choice, columns, column))
            g_ptr_array_add(columns, g_steal_pointer(&column));
    }
    g_ptr_array_unref(starred);
    g_ptr_array_extend_and_steal(columns, last);
    return columns;
}

static void fill_rest(const TlEventColumns *columns, const GPtrArray *hidden, TlEventColumn *rest)
{
    for (guint i = 0; i < columns->n_columns; i++)
        tl_event_column_leave_out(rest, columns->columns[i]);
    for (guint i = 0; i < hidden->len; i++)
        tl_event_column_leave_out(rest, hidden->pdata[i]);
}

/* `choice` has only its trace and its options so far. */
static TlEventColumns *choose(Choice choice, const TlFilter *filter, const char *text, const TlTimeStyle *style,
                              TlInputPlace *place, GError **error)
{
    g_autofree guint8 *types = tl_filter_dup_types(filter, choice.trace, place, error);
    g_autoptr(GPtrArray) named = tl_columns_new();
    g_autoptr(GPtrArray) hidden = tl_columns_new();
    choice.types = types;
    choice.named = named;
    choice.hidden = hidden;
    choice.star = -1;
    TlInput input = {TL_INPUT_COLUMNS, text != NULL ? text : "", place};
    if (types == NULL || !tl_input_check_encoding(&input, error) || !read_choice(&choice, &input, error))
        return NULL;

    g_autoptr(TlEventColumns) columns = g_atomic_rc_box_new0(TlEventColumns);
    columns->automatic = names_no_field(&choice);
    columns->all = arrange(&choice, columns->automatic);
    columns->n_columns = columns->all->len;
    columns->columns = (TlEventColumn **)columns->all->pdata;
    if (columns->n_columns == 0) {
        tl_input_fail(&input, 0, strlen(input.text), error, _("this hides every column"));
        return NULL;
    }
    for (guint i = 0; i < columns->n_columns; i++) {
        TlEventColumn *column = columns->columns[i];
        columns->needs |= column->needs;
        /* A field is headed by its own name, unless a built-in column of that name is shown too. */
        if (g_str_has_prefix(column->name, TL_FIELD_PREFIX) && tl_event_columns_find(columns, column->title) != -1)
            column->base.declared.key = column->name;
        if (style != NULL)
            tl_event_column_set_style(columns->columns[i], style);
        if (columns->columns[i]->kind == TL_EVENT_COLUMN_REST)
            fill_rest(columns, hidden, columns->columns[i]);
    }
    return g_steal_pointer(&columns);
}

TlEventColumns *tl_event_columns_new(TlTrace *trace, const TlFilter *filter, const char *text, const TlTimeStyle *style,
                                     TlInputPlace *place, GError **error)
{
    return choose((Choice){.trace = trace, .offers_timestamp = TRUE}, filter, text, style, place, error);
}

TlEventColumns *tl_event_columns_new_for_window(TlTrace *trace, const TlFilter *filter, const char *text,
                                                const TlTimeStyle *style, gboolean offers_timestamp,
                                                TlInputPlace *place, GError **error)
{
    return choose((Choice){.trace = trace, .is_for_window = TRUE, .offers_timestamp = offers_timestamp}, filter, text,
                  style, place, error);
}

static void clear_columns(gpointer data)
{
    g_ptr_array_unref(((TlEventColumns *)data)->all);
}

void tl_event_columns_unref(TlEventColumns *columns)
{
    if (columns != NULL)
        g_atomic_rc_box_release_full(columns, clear_columns);
}

gboolean tl_event_columns_prepare(TlEventColumns *columns, const TlTask *task, GError **error)
{
    for (guint i = 0; i < columns->n_columns; i++)
        if (!tl_event_column_prepare(columns->columns[i], task, error))
            return FALSE;
    return TRUE;
}

int tl_event_columns_find(const TlEventColumns *columns, const char *name)
{
    for (guint i = 0; i < columns->n_columns; i++)
        if (strcmp(columns->columns[i]->name, name) == 0)
            return (int)i;
    for (guint i = 0; i < columns->n_columns; i++)
        if (g_ascii_strcasecmp(columns->columns[i]->name, name) == 0)
            return (int)i;
    return -1;
}

char *tl_event_columns_dup_query(const char *text)
{
    g_autoptr(TlFilter) filter = tl_filter_new();
    TlInput input = {TL_INPUT_COLUMNS, text != NULL ? text : ""};
    for (gsize at = 0; tl_columns_skip_separators(&input, &at);) {
        gsize start = at;
        if (text[at] == '[') {
            g_autoptr(TlQueryNode) syntax = tl_query_parse_bracketed(&input, &at, NULL);
            /* A faulty query is passed on, to be refused and not ignored. */
            g_autofree char *query =
                syntax != NULL ? g_strndup(text + start + 1, at - start - 2) : g_strdup(text + start);
            tl_filter_add_query(filter, query);
            at = syntax != NULL ? at : strlen(text);
        } else if (text[at] != '-') {
            g_free(tl_input_read_name(&input, &at, ",[", NULL));
        }
        at = MAX(at, start + 1);
    }
    return g_steal_pointer(&filter->where);
}

char *tl_event_columns_dup_text(const char *const *names, const char *old_text, gboolean offers_timestamp)
{
    g_autofree char *query = tl_event_columns_dup_query(old_text);
    GString *text = g_string_new(NULL);
    if (query != NULL)
        g_string_append_printf(text, "[%s] ", query);

    /* The columns that come first by themselves need no naming while they keep their order. */
    const char *const *name = names;
    gboolean any_field = FALSE;
    for (guint kind = 0; kind < TL_EVENT_COLUMN_REST; kind++) {
        const char *leading = tl_event_column_get_built_in_name(kind);
        if (kind == TL_EVENT_COLUMN_TIMESTAMP && !offers_timestamp)
            continue;
        if (g_strcmp0(*name, leading) == 0) {
            name++;
        } else if (!g_strv_contains(names, leading)) {
            tl_input_append_name(g_string_append_c(text, '-'), leading);
            g_string_append_c(text, ' ');
        }
    }
    for (; *name != NULL; name++) {
        guint kind = 0;
        while (kind < TL_EVENT_COLUMN_REST && strcmp(*name, tl_event_column_get_built_in_name(kind)) != 0)
            kind++;
        any_field |= kind == TL_EVENT_COLUMN_REST;
        tl_input_append_name(text, *name);
        g_string_append_c(text, ' ');
    }
    /* Named and hidden, which keeps the automatic columns away. */
    if (!any_field)
        g_string_append(text, "Rest -Rest");
    return g_strchomp(g_string_free(text, FALSE));
}

GStrv tl_event_columns_list(TlTrace *trace, const TlFilter *filter)
{
    g_autofree guint8 *types = tl_filter_dup_types(filter, trace, NULL, NULL);
    GPtrArray *names = tl_column_names_list_all(trace, types);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}
