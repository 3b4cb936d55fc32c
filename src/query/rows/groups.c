#include "query/rows/groups.h"

#include "query/rows/group-scan.h"
#include "query/rows/spill.h"

#include <math.h>

#define STEP_GROUPS 4096

struct TlGroups {
    TlGrouping grouping;
    TlFigure order_figure; /* unless the grouping has an order column */
    TlSpill *texts;        /* terminated: each group's query, texts and JSON as in a tally, and then its figures */
    TlSpill *ends;         /* guint64: of each group's texts */
};

/* The group whose records are being read. */
typedef struct {
    const TlGroups *groups;
    TlSorter *ordered; /* gets the order key, the group's key, its texts, and where those start as an ordinal */
    GString *key;
    GString *order;
    GString *texts;
    guint64 n_events;
    guint64 n_values;
    TlStatistics seen;
    long double figures[TL_N_FIGURES];
} Folding;

static const struct {
    const char *word;
    const char *title;
    guint percent;
} figures[TL_N_FIGURES] = {
    {"count", N_("Count")}, {"sum", N_("Sum")},     {"mean", N_("Mean")},    {"p50", N_("P50"), 50},
    {"p95", N_("P95"), 95}, {"p99", N_("P99"), 99}, {"max", N_("Max"), 100},
};

const char *tl_figure_get_word(TlFigure figure)
{
    return figures[figure].word;
}

const char *tl_figure_get_title(TlFigure figure)
{
    return _(figures[figure].title);
}

static void append_figures(const Folding *folding, GString *out)
{
    for (guint i = 0; i < TL_N_FIGURES; i++) {
        if (i == TL_FIGURE_SUM && folding->n_values > 0)
            tl_statistics_append_sum(out, &folding->seen);
        else if (i == TL_FIGURE_COUNT || folding->n_values > 0)
            tl_statistics_append_figure(out, folding->figures[i]);
        g_string_append_c(out, '\0');
    }
}

static void append_figure_key(const Folding *folding, GString *out)
{
    const TlGroups *groups = folding->groups;
    long double figure = folding->figures[groups->order_figure];
    TlDatum datum = {TL_DATUM_REAL, .real = (double)figure};
    if (groups->order_figure != TL_FIGURE_COUNT && folding->n_values == 0)
        datum.kind = TL_DATUM_NONE;
    else if (figure >= 0 && figure < 0x1p64L && figure == truncl(figure))
        datum = (TlDatum){TL_DATUM_UINT, .number = (guint64)figure};
    else if (figure >= -0x1p63L && figure < 0 && figure == truncl(figure))
        datum = (TlDatum){TL_DATUM_INT, .ns = (gint64)figure};
    tl_datum_append_key(out, &datum, groups->grouping.descending, FALSE);
}

static gboolean end_group(Folding *folding, GError **error)
{
    if (folding->n_events == 0)
        return TRUE;
    folding->figures[TL_FIGURE_COUNT] = folding->n_events;
    folding->figures[TL_FIGURE_SUM] = folding->seen.sum;
    folding->figures[TL_FIGURE_MEAN] = folding->seen.sum / MAX(folding->n_values, 1);

    GString *record = folding->order;
    if (folding->groups->grouping.order_column == -1)
        append_figure_key(folding, record);
    gsize start = g_string_append_len(record, folding->key->str, (gssize)folding->key->len)->len;
    append_figures(folding, g_string_append_len(record, folding->texts->str, (gssize)folding->texts->len));
    tl_ordinal_append(record, start);
    folding->n_events = folding->n_values = 0;
    folding->seen = (TlStatistics){0};
    return tl_sorter_add(folding->ordered, 0, record, error);
}

static void assign(GString *text, const guint8 *from, const guint8 *to)
{
    g_string_append_len(g_string_truncate(text, 0), (const char *)from, to - from);
}

static gboolean fold_record(const guint8 *record, gsize size, gpointer data, GError **error)
{
    Folding *folding = data;
    const guint8 *end = record + size - TL_ORDINAL_SIZE;
    gsize key_size = tl_ordinal_read(end);
    const guint8 *body = record + key_size + 1;
    if (record[key_size] == TL_GROUP_RECORD_VALUE) {
        tl_statistics_add_number(&folding->seen, body[TL_NUMBER_KEY_SIZE], tl_number_from_key(body));
        for (guint i = TL_FIGURE_P50; i < TL_N_FIGURES; i++)
            if (folding->seen.count == (folding->n_values * figures[i].percent + 99) / 100)
                folding->figures[i] = folding->seen.max;
        return TRUE;
    }

    if (key_size != folding->key->len || memcmp(record, folding->key->str, key_size) != 0) {
        if (!end_group(folding, error))
            return FALSE;
        const guint8 *order = body + 4 * TL_ORDINAL_SIZE, *texts = order + tl_ordinal_read(order - TL_ORDINAL_SIZE);
        assign(folding->key, record, record + key_size);
        assign(folding->order, order, texts);
        assign(folding->texts, texts, end);
    }
    folding->n_events += tl_ordinal_read(body + TL_ORDINAL_SIZE);
    folding->n_values += tl_ordinal_read(body + 2 * TL_ORDINAL_SIZE);
    return TRUE;
}

static gboolean fold_groups(const TlGroups *groups, TlRowSet *rows, TlSorter *ordered, const TlTask *task,
                            GError **error)
{
    g_autoptr(TlSorter) sorter = tl_sorter_new(task);
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) order = g_string_new(NULL);
    g_autoptr(GString) texts = g_string_new(NULL);
    Folding folding = {groups, ordered, key, order, texts};
    return tl_group_scan(rows, &groups->grouping, sorter, task, error) &&
           tl_sorter_drain(sorter, fold_record, &folding, error) && end_group(&folding, error);
}

static gboolean keep_group(const guint8 *record, gsize size, gpointer data, GError **error)
{
    TlGroups *groups = data;
    gsize end = size - TL_ORDINAL_SIZE, start = tl_ordinal_read(record + end);
    guint64 offset = tl_spill_get_size(groups->texts) + end - start;
    return tl_spill_append(groups->texts, record + start, end - start, error) &&
           tl_spill_append(groups->ends, &offset, sizeof offset, error);
}

static gboolean read_order(TlGroups *groups, const TlInput *input, GError **error)
{
    TlGrouping *grouping = &groups->grouping;
    grouping->order_column = -1;
    grouping->descending = TRUE;
    if (tl_input_is_blank(input->text))
        return TRUE;
    gsize at = strspn(input->text, " ");
    grouping->descending = input->text[at] == '-';
    at += grouping->descending ? 1 : 0;
    gboolean quoted = input->text[at] == '"';
    g_autofree char *name = tl_input_read_name(input, &at, ":", error);
    if (name == NULL)
        return FALSE;
    g_autofree char *direction = g_strchomp(g_strdup(input->text + at + strspn(input->text + at, ": ")));
    grouping->descending |= g_ascii_strcasecmp(direction, "desc") == 0;
    gboolean alone =
        *direction == '\0' || g_ascii_strcasecmp(direction, "desc") == 0 || g_ascii_strcasecmp(direction, "asc") == 0;

    for (guint i = 0; alone && !quoted && i < (grouping->measure != NULL ? TL_N_FIGURES : 1); i++) {
        groups->order_figure = i;
        if (strcmp(name, figures[i].word) == 0)
            return TRUE;
    }
    for (guint i = 0; alone && i < grouping->columns->len; i++) {
        const TlEventColumn *column = grouping->columns->pdata[i];
        grouping->order_column = (int)i;
        if (g_ascii_strcasecmp(name, column->name) == 0 || g_ascii_strcasecmp(name, column->title) == 0)
            return TRUE;
    }
    return tl_input_fail(input, 0, strlen(input->text), error,
                         _("groups sort by one of their columns, by count or, with a measure, by sum, mean, p50, p95, "
                           "p99 or max"));
}

static gboolean read_measure(TlGrouping *grouping, TlTrace *trace, const guint8 *types, const TlInput *input,
                             GError **error)
{
    g_autoptr(GPtrArray) columns = tl_event_columns_parse_list(trace, types, input, NULL, error);
    if (columns == NULL || columns->len == 0)
        return columns != NULL;
    grouping->measure = g_ptr_array_steal_index(columns, 0);
    gboolean numeric = grouping->measure->numeric;
    for (guint type = 0; type < tl_trace_get_n_types(trace); type++) {
        const TlField *field = tl_event_column_get_field(grouping->measure, type);
        numeric |= field != NULL && tl_field_is_numeric(field) && field->count.kind == TL_EXTENT_NONE;
    }
    if (!numeric || columns->len > 0)
        return tl_input_fail(input, 0, strlen(input->text), error,
                             _("the measure must be one column that holds numbers"));
    gboolean any_type = memchr(types, TRUE, tl_trace_get_n_types(trace)) != NULL;
    return !any_type || tl_event_column_applies_to_any(grouping->measure, types) ||
           tl_input_fail(input, 0, strlen(input->text), error, _("none of the selected event types has %s"),
                         grouping->measure->title);
}

static gboolean read_request(TlGroups *groups, TlRowSet *rows, const TlGroupRequest *request, TlInputPlace *place,
                             GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    const guint8 *types = tl_matcher_get_types(tl_row_set_get_matcher(rows));
    TlInput by = {TL_INPUT_GROUP, request->by != NULL ? request->by : "", place};
    groups->grouping.columns = tl_event_columns_parse_list(trace, types, &by, NULL, error);
    if (groups->grouping.columns == NULL)
        return FALSE;
    if (groups->grouping.columns->len == 0)
        return tl_input_fail(&by, 0, strlen(by.text), error, _("the name of a field is expected"));
    return read_measure(&groups->grouping, trace, types, &(TlInput){TL_INPUT_MEASURE, request->measure, place},
                        error) &&
           read_order(groups, &(TlInput){TL_INPUT_SORT, request->sort, place}, error);
}

TlGroups *tl_groups_new(TlRowSet *rows, const TlGroupRequest *request, TlInputPlace *place, const TlTask *task,
                        GError **error)
{
    g_autoptr(TlGroups) groups = g_new0(TlGroups, 1);
    const TlGrouping *grouping = &groups->grouping;
    groups->texts = tl_spill_new(tl_spill_get_budget() / 4);
    groups->ends = tl_spill_new(tl_spill_get_budget() / 16);
    if (!read_request(groups, rows, request, place, error) ||
        (grouping->measure != NULL && !tl_event_column_prepare(grouping->measure, task, error)))
        return NULL;
    for (guint i = 0; i < grouping->columns->len; i++)
        if (!tl_event_column_prepare(grouping->columns->pdata[i], task, error))
            return NULL;

    g_autoptr(TlSorter) ordered = tl_sorter_new(task);
    if (!fold_groups(groups, rows, ordered, task, error) || !tl_sorter_drain(ordered, keep_group, groups, error))
        return NULL;
    return g_steal_pointer(&groups);
}

void tl_groups_free(TlGroups *groups)
{
    g_clear_pointer(&groups->grouping.columns, g_ptr_array_unref);
    tl_event_column_free(groups->grouping.measure);
    tl_spill_free(groups->texts);
    tl_spill_free(groups->ends);
    g_free(groups);
}

guint64 tl_groups_get_count(const TlGroups *groups)
{
    return tl_spill_get_size(groups->ends) / sizeof(guint64);
}

guint tl_groups_get_n_columns(const TlGroups *groups)
{
    return groups->grouping.columns->len;
}

const TlEventColumn *tl_groups_get_column(const TlGroups *groups, guint index)
{
    return groups->grouping.columns->pdata[index];
}

const TlEventColumn *tl_groups_get_measure(const TlGroups *groups)
{
    return groups->grouping.measure;
}

void tl_group_free(TlGroup *group)
{
    if (group == NULL)
        return;
    for (guint i = 0; i < TL_N_FIGURES; i++)
        g_free(group->figures[i]);
    g_strfreev(group->texts);
    g_strfreev(group->json);
    g_free(group->query);
    g_free(group);
}

TlGroup *tl_groups_read(TlGroups *groups, guint64 index, GError **error)
{
    guint64 bounds[2] = {0};
    guint skipped = index == 0 ? 1 : 0;
    if (!tl_spill_read(groups->ends, (index + skipped - 1) * sizeof *bounds, bounds + skipped,
                       (2 - skipped) * sizeof *bounds, error))
        return NULL;
    g_autofree char *texts = g_malloc(bounds[1] - bounds[0]);
    if (!tl_spill_read(groups->texts, bounds[0], texts, bounds[1] - bounds[0], error))
        return NULL;

    TlCursor cursor = tl_cursor(texts, bounds[1] - bounds[0]);
    TlGroup *group = g_new0(TlGroup, 1);
    guint n_columns = tl_groups_get_n_columns(groups);
    group->query = tl_cursor_dup_astr(&cursor);
    group->texts = g_new0(char *, n_columns + 1);
    group->json = g_new0(char *, n_columns + 1);
    for (guint i = 0; i < n_columns; i++) {
        group->texts[i] = tl_cursor_dup_astr(&cursor);
        group->json[i] = tl_cursor_dup_astr(&cursor);
    }
    for (guint i = 0; i < TL_N_FIGURES; i++) {
        g_autofree char *figure = tl_cursor_dup_astr(&cursor);
        group->figures[i] = *figure != '\0' ? g_steal_pointer(&figure) : NULL;
    }
    group->count = g_ascii_strtoull(group->figures[TL_FIGURE_COUNT], NULL, 10);
    return group;
}

static gboolean is_own_key(const char *key, guint n_figures)
{
    for (guint i = 0; i < n_figures; i++)
        if (strcmp(key, figures[i].word) == 0)
            return TRUE;
    return strcmp(key, "query") == 0;
}

static TlTableOutput *new_output(const TlGroups *groups, guint n_figures, TlFormat format, int fd, const char *name)
{
    g_autoptr(GArray) headings = g_array_new(FALSE, FALSE, sizeof(TlTableColumn));
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < tl_groups_get_n_columns(groups); i++) {
        const TlEventColumn *column = tl_groups_get_column(groups, i);
        g_ptr_array_add(keys,
                        g_strconcat(is_own_key(column->title, n_figures) ? TL_FIELD_PREFIX : "", column->title, NULL));
        g_array_append_vals(headings,
                            &(TlTableColumn){keys->pdata[i], NULL, column->numeric ? TL_CELL_REAL : TL_CELL_TEXT}, 1);
    }
    for (guint i = 0; i < n_figures; i++)
        g_array_append_vals(headings, &(TlTableColumn){figures[i].word, figures[i].title, TL_CELL_REAL}, 1);
    g_array_append_vals(headings, &(TlTableColumn){"query", NULL, TL_CELL_TEXT, TRUE}, 1);
    return tl_table_output_new(fd, name, format, (TlTableColumn *)headings->data, headings->len);
}

static TlCell make_value_cell(const TlGroup *group, guint column, TlFormat format)
{
    const char *text = group->texts[column], *json = group->json[column];
    if (format == TL_FORMAT_JSONL)
        return tl_cell_json(json);
    /* A negative number must not be guarded as a formula. */
    return format == TL_FORMAT_CSV && text[0] == '-' && json[0] == '-' ? tl_statistics_make_cell(json)
                                                                       : tl_cell_text(text);
}

gboolean tl_groups_write(TlGroups *groups, guint64 limit, TlFormat format, int fd, const char *name, const TlTask *task,
                         GError **error)
{
    guint n_columns = tl_groups_get_n_columns(groups), n_figures = groups->grouping.measure != NULL ? TL_N_FIGURES : 1;
    g_autoptr(TlTableOutput) output = new_output(groups, n_figures, format, fd, name);
    g_autofree TlCell *cells = g_new(TlCell, n_columns + n_figures + 1);
    limit = MIN(limit, tl_groups_get_count(groups));
    for (guint64 index = 0; index < limit; index++) {
        g_autoptr(TlGroup) group = tl_groups_read(groups, index, error);
        if (group == NULL || (index % STEP_GROUPS == 0 && !tl_task_step(task, index, limit, error)))
            return FALSE;
        for (guint i = 0; i < n_columns; i++)
            cells[i] = make_value_cell(group, i, format);
        for (guint i = 0; i < n_figures; i++)
            cells[n_columns + i] = tl_statistics_make_cell(group->figures[i]);
        cells[n_columns + n_figures] = tl_cell_text(group->query);
        if (!tl_table_output_add_row(output, cells, error))
            return FALSE;
    }
    return tl_table_output_finish(output, error);
}
