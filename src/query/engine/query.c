#include "query/engine/query.h"

#include "query/engine/groups.h"
#include "query/engine/row-set-private.h"
#include "query/engine/scan.h"
#include "query/engine/writer.h"

struct TlResult {
    TlRowSet *rows; /* not sorted yet, since writing sorts in a way of its own */
    char *sort;
    guint64 limit;
    GPtrArray *columns;
    GArray *declared; /* TlTableColumn, of those */
    GMutex mutex;
    TlRowSet *sorted; /* made under the mutex when first needed */
};

static void clear_result(gpointer data)
{
    TlResult *result = data;
    g_ptr_array_unref(result->columns);
    g_array_unref(result->declared);
    tl_row_set_unref(result->sorted);
    tl_row_set_unref(result->rows);
    g_mutex_clear(&result->mutex);
    g_free(result->sort);
}

TlResult *tl_result_ref(TlResult *result)
{
    return g_atomic_rc_box_acquire(result);
}

void tl_result_unref(TlResult *result)
{
    g_atomic_rc_box_release_full(result, clear_result);
}

static gboolean add_measure(TlRowSource *source, const TlInput *input, GPtrArray *columns, GError **error)
{
    g_autoptr(GPtrArray) named = tl_row_source_parse_columns(source, input, NULL, error);
    if (named == NULL || named->len == 0)
        return named != NULL;
    TlColumn *measure = g_ptr_array_steal_index(named, 0);
    g_ptr_array_add(columns, measure);
    if (named->len > 0 || !(tl_cell_kind_is_numeric(measure->declared.kind) || measure->has_some_numbers))
        return tl_input_fail(input, 0, strlen(input->text), error,
                             _("the measure must be one column that holds numbers"));
    return !measure->is_absent || tl_input_fail(input, 0, strlen(input->text), error,
                                                _("none of the selected event types has %s"), measure->declared.key);
}

/* The columns of one side, as the query names them. Sets `uses`. */
static GPtrArray *find_named_columns(TlRowSource *source, const TlQuery *query, GArray *uses, TlInputPlace *place,
                                     GError **error)
{
    const TlInput input = {TL_INPUT_GROUP, query->group_by, place};
    g_autoptr(GPtrArray) columns = tl_row_source_parse_columns(source, &input, NULL, error);
    if (columns == NULL)
        return NULL;
    guint n_keys = columns->len;
    if (n_keys == 0 && !tl_input_is_blank(input.text)) {
        tl_input_fail(&input, 0, strlen(input.text), error, _("the name of a field is expected"));
        return NULL;
    }
    if (!add_measure(source, &(TlInput){TL_INPUT_MEASURE, query->measure, place}, columns, error))
        return NULL;
    g_array_set_size(uses, columns->len);
    for (guint i = 0; i < columns->len; i++)
        g_array_index(uses, TlGroupUse, i) = i < n_keys ? TL_GROUP_KEY : TL_GROUP_MEASURE;
    return g_steal_pointer(&columns);
}

/* The same for all the declared columns of `table`, by their roles. */
static GPtrArray *find_declared_columns(TlRowSource *source, const TlTable *table, GArray *uses, GError **error)
{
    g_autoptr(GPtrArray) columns = tl_columns_new();
    g_array_set_size(uses, tl_table_get_n_columns(table));
    for (guint i = 0; i < uses->len; i++) {
        const TlTableColumn *declared = &tl_table_get_columns(table)[i];
        int index = tl_table_find_column(source->declared, declared->key);
        if (index < 0) {
            tl_fail(error, TL_ERROR_USAGE, _("The baseline has no column “%s”"), declared->key);
            return NULL;
        }
        g_ptr_array_add(columns, source->class->new_column(source, (guint)index));
        g_array_index(uses, TlGroupUse, i) =
            declared->role == TL_COLUMN_KEY || declared->role == TL_COLUMN_PROCESS     ? TL_GROUP_KEY
            : declared->role == TL_COLUMN_MEASURE || declared->role == TL_COLUMN_LEVEL ? TL_GROUP_MEASURE
                                                                                       : TL_GROUP_OTHER;
    }
    return g_steal_pointer(&columns);
}

double tl_query_get_factor(const TlQuery *query, gboolean of_baseline)
{
    double covered = (double)MAX(of_baseline ? query->baseline_covered : query->covered, 1);
    return query->per_request ? 1 / covered : query->per_second ? TL_NS_PER_SECOND / covered : 0;
}

static gboolean check_divisors(const TlQuery *query, GError **error)
{
    gboolean lacks_own = query->covered <= 0 && !query->is_unrecorded[0];
    gboolean lacks_other = query->baseline != NULL && query->baseline_covered <= 0 && !query->is_unrecorded[1];
    if (!(query->per_second || query->per_request) || !(lacks_own || lacks_other))
        return TRUE;
    return tl_fail(error, TL_ERROR_USAGE, "%s%s", lacks_own ? "" : _("In the baseline: "),
                   query->per_request ? _("There are no figures per request, since the selection has no requests")
                                      : _("There are no figures per second, since the selection covers no time"));
}

static gboolean names_groups(const TlQuery *query)
{
    return !tl_input_is_blank(query->group_by) || !tl_input_is_blank(query->measure);
}

static TlRowSet *group_rows(TlRowSet *rows, const TlQuery *query, TlInputPlace *place, const TlTask *task,
                            GError **error)
{
    TlGrouping grouping = {{{rows}, {query->baseline}},
                           query->baseline != NULL ? 2 : 1,
                           .sums_measures = !names_groups(query),
                           .per_request = query->per_request};
    g_autoptr(GArray) uses = g_array_new(FALSE, FALSE, sizeof(TlGroupUse));
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < grouping.n_sides; i++) {
        TlGroupSide *side = &grouping.sides[i];
        TlRowSource *source = tl_row_set_get_source(side->rows);
        side->factor = tl_query_get_factor(query, i > 0);
        side->is_unrecorded = query->is_unrecorded[i];
        side->columns = names_groups(query)
                            ? find_named_columns(source, query, uses, place, error)
                            : find_declared_columns(source, tl_row_set_get_source(rows)->declared, uses, error);
        if (side->columns == NULL) {
            g_prefix_error_literal(error, i > 0 && names_groups(query) ? _("In the baseline: ") : "");
            return NULL;
        }
        g_ptr_array_add(owned, side->columns);
    }
    grouping.uses = (const TlGroupUse *)uses->data;
    g_autoptr(TlRowSource) groups = tl_groups_new(&grouping, task, error);
    return groups != NULL ? tl_row_set_select(groups, NULL, NULL, task, error) : NULL;
}

static gboolean has_key(const GPtrArray *columns, const char *key)
{
    for (guint i = 0; i < columns->len; i++)
        if (strcmp(((TlColumn *)columns->pdata[i])->declared.key, key) == 0)
            return TRUE;
    return FALSE;
}

static gboolean choose_columns(GPtrArray *columns, TlRowSource *source, const TlInput *input, GError **error)
{
    g_autoptr(GPtrArray) left_out = tl_columns_new();
    int star = -1;
    if (!tl_input_check_encoding(input, error))
        return FALSE;
    for (gsize at = 0; tl_columns_skip_separators(input, &at);) {
        char first = input->text[at];
        at += first == '*' || first == '-' ? 1 : 0;
        if (first == '*') {
            star = (int)columns->len;
            continue;
        }
        g_autoptr(TlColumn) column = tl_row_source_read_column(source, input, &at, error);
        if (column == NULL)
            return FALSE;
        column->declared.hidden = FALSE;
        if (first == '-' || !has_key(columns, column->declared.key))
            g_ptr_array_add(first == '-' ? left_out : columns, g_steal_pointer(&column));
    }
    star = columns->len == 0 ? 0 : star;
    for (guint i = 0; star >= 0 && i < source->n_default_columns; i++)
        if (!has_key(columns, tl_table_get_columns(source->declared)[i].key))
            g_ptr_array_insert(columns, star++, source->class->new_column(source, i));
    for (guint i = columns->len; i-- > 0;)
        if (has_key(left_out, ((TlColumn *)columns->pdata[i])->declared.key))
            g_ptr_array_remove_index(columns, i);
    return columns->len > 0 || tl_input_fail(input, 0, strlen(input->text), error, _("this hides every column"));
}

TlResult *tl_query_run(TlRowSet *rows, const TlQuery *query, TlInputPlace *place, const TlTask *task, GError **error)
{
    if (!check_divisors(query, error))
        return NULL;
    gboolean is_grouped = names_groups(query) || query->baseline != NULL;
    const char *default_sort = names_groups(query) ? "-count"
                               : is_grouped        ? TL_FIRST_ROW_KEY
                                                   : tl_row_set_get_sort(rows);
    g_autoptr(TlResult) result = g_atomic_rc_box_new0(TlResult);
    g_mutex_init(&result->mutex);
    result->sort = g_strdup(tl_input_is_blank(query->sort) ? default_sort : query->sort);
    result->limit = query->has_limit ? query->limit : TL_NO_LIMIT;
    result->columns = tl_columns_new();
    result->declared = g_array_new(FALSE, FALSE, sizeof(TlTableColumn));
    result->rows = is_grouped ? group_rows(rows, query, place, task, error) : tl_row_set_share(rows);
    if (result->rows == NULL)
        return NULL;

    TlRowSource *source = tl_row_set_get_source(result->rows);
    const TlInput names = {TL_INPUT_COLUMNS, query->columns != NULL ? query->columns : "", place};
    g_auto(TlSortKeys) keys = {0};
    if (!tl_sort_keys_init(&keys, source, result->sort, place, error) ||
        !choose_columns(result->columns, source, &names, error))
        return NULL;
    for (guint i = 0; i < result->columns->len; i++) {
        TlColumn *column = result->columns->pdata[i];
        if (tl_query_get_factor(query, FALSE) != 0 && !is_grouped && column->declared.role == TL_COLUMN_MEASURE) {
            column->factor = tl_query_get_factor(query, FALSE);
            column->declared.kind = TL_CELL_REAL;
        }
        column->declared.hidden |= query->hides_baseline && g_str_has_suffix(column->declared.key, "_baseline");
        g_array_append_val(result->declared, column->declared);
    }
    return g_steal_pointer(&result);
}

guint64 tl_result_get_count(const TlResult *result)
{
    return MIN(tl_row_set_get_count(result->rows), result->limit);
}

guint64 tl_result_get_total(const TlResult *result)
{
    return tl_row_set_get_count(result->rows);
}

const TlTableColumn *tl_result_get_columns(const TlResult *result, guint *n_columns)
{
    *n_columns = result->declared->len;
    return (const TlTableColumn *)result->declared->data;
}

static TlRowSet *get_sorted(TlResult *result, const TlTask *task, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&result->mutex);
    if (result->sorted == NULL)
        result->sorted = tl_row_set_sort_top(result->rows, result->sort, result->limit, NULL, task, error);
    return result->sorted;
}

typedef struct {
    const TlRowSource *source;
    TlTable *table;
    const TlCell *nulls;
} Reading;

static void add_row(guint64 position, const TlCell *cells, gpointer data)
{
    const Reading *reading = data;
    tl_table_add_row(reading->table, tl_row_source_get_id(reading->source, position),
                     cells != NULL ? cells : reading->nulls);
}

TlTable *tl_result_read(TlResult *result, guint64 first, guint count, const TlTask *task, GError **error)
{
    TlRowSet *rows = get_sorted(result, task, error);
    g_autoptr(TlTable) table = tl_table_new((const TlTableColumn *)result->declared->data, result->declared->len);
    g_autofree TlCell *nulls = g_new0(TlCell, result->declared->len);
    Reading reading = {tl_row_set_get_source(result->rows), table, nulls};
    return rows != NULL && tl_scan_page(rows, first, count, (TlColumn **)result->columns->pdata, result->columns->len,
                                        add_row, &reading, task, error)
               ? g_steal_pointer(&table)
               : NULL;
}

GArray *tl_result_dup_ids(TlResult *result, const TlTask *task, GError **error)
{
    TlRowSet *rows = get_sorted(result, task, error);
    guint count = (guint)MIN(tl_result_get_count(result), G_MAXINT);
    g_autoptr(GArray) ids = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(guint64)), count);
    if (rows == NULL || (count > 0 && !tl_row_set_read_positions(rows, 0, count, (guint64 *)ids->data, task, error)))
        return NULL;
    for (guint i = 0; i < count; i++)
        g_array_index(ids, guint64, i) =
            tl_row_source_get_id(tl_row_set_get_source(rows), g_array_index(ids, guint64, i));
    return g_steal_pointer(&ids);
}

gboolean tl_result_write(TlResult *result, TlFormat format, int fd, const char *name, const TlTask *task,
                         GError **error)
{
    TlRowWriter writer = {(TlColumn **)result->columns->pdata, result->columns->len, result->sort, result->limit,
                          format};
    return tl_row_writer_write(&writer, result->rows, fd, name, task, error);
}
