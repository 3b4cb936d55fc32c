#include "query/engine/group-scan.h"

#include "base/percentile.h"
#include "base/sort/spill.h"
#include "query/engine/statistics.h"
#include "query/engine/table-source.h"
#include "query/table/cell-key.h"

/* What a column of the groups holds. The first ones are the figures, in the order of the next table. */
typedef enum {
    COUNT,
    SUM,
    MEAN,
    P50,
    P95,
    P99,
    MAXIMUM,
    MINIMUM,
    ONLY_VALUE, /* of a measure that does not add up */
    CELL,
    QUERY,
    FIRST_ROW,
} Content;

static const struct {
    const char *key;
    const char *title;
    guint percent;
} figures[] = {
    {"count", N_("Count")}, {"sum", N_("Sum")},     {"mean", N_("Mean")}, {"p50", N_("P50"), 50},
    {"p95", N_("P95"), 95}, {"p99", N_("P99"), 99}, {"max", N_("Max")},   {"min", N_("Min")},
};

#define CHANGE 2 /* in the place of a side */

typedef struct {
    Content content;
    guint input; /* the column of the rows that it is made from */
    guint side;
    TlCellKind kind; /* to which a figure is converted; or TL_CELL_NULL for the kind that fits it */
} Output;

typedef struct {
    guint64 end; /* of its cells */
    guint64 id;
} Entry;

typedef struct {
    GArray *outputs;
    TlSpill *cells;
    TlSpill *entries;
    TlTrace *baseline; /* cells point to its fields; or NULL */
} Groups;

/* One side of the group whose records are being read. */
typedef struct {
    guint64 first;
    guint64 n_rows;
    guint64 n_values;
    long double percentiles[P99 + 1];
} Totals;

typedef struct {
    const TlGrouping *grouping;
    const GPtrArray *columns;
    Groups *groups;
    GString *key;
    GString *first_cells; /* of its first row */
    Totals totals[2];
    TlStatistics *statistics; /* for each column, of each side */

    /* Equal values are added as one, so that rounding does not depend on how the workers shared them. */
    GString *value;
    guint64 value_rows;

    TlVector *storage;
    TlCell *inputs;
    GString *row;
    GString *scratch;
} Folding;

static void add_held_value(Folding *folding)
{
    if (folding->value_rows == 0)
        return;
    const guint8 *side = (const guint8 *)folding->value->str, *number = side + 1 + TL_ORDINAL_SIZE;
    TlStatistics *statistics = &folding->statistics[2 * tl_ordinal_read(side + 1) + *side];
    Totals *totals = &folding->totals[*side];
    guint64 before = statistics->count;
    tl_statistics_add(statistics, number[TL_NUMBER_KEY_SIZE], tl_number_from_key(number), folding->value_rows);
    for (Content figure = P50; figure <= P99; figure++)
        if (before <= tl_percentile_rank(totals->n_values, figures[figure].percent))
            totals->percentiles[figure] = statistics->max;
    folding->value_rows = 0;
}

/* FALSE if it is unknown. */
static gboolean get_figure(const Folding *folding, const Output *output, guint side, long double *figure)
{
    const Totals *totals = &folding->totals[side];
    const TlStatistics *statistics = &folding->statistics[2 * output->input + side];
    double factor = folding->grouping->sides[side].factor != 0 ? folding->grouping->sides[side].factor : 1;
    if (folding->grouping->sides[side].is_unrecorded)
        return FALSE;
    switch (output->content) {
    case COUNT:
        *figure = totals->n_rows * (long double)factor;
        return TRUE;
    case SUM:
        *figure = tl_statistics_get_sum(statistics) * factor;
        return statistics->count > 0 || totals->n_rows == 0;
    case ONLY_VALUE:
        *figure = statistics->max;
        return statistics->count == 1;
    case MEAN:
        *figure = tl_statistics_get_sum(statistics) / MAX(statistics->count, 1);
        break;
    default:
        *figure = output->content == MINIMUM   ? statistics->min
                  : output->content == MAXIMUM ? statistics->max
                                               : totals->percentiles[output->content];
    }
    return statistics->count > 0;
}

static TlCell get_figure_cell(const Folding *folding, const Output *output)
{
    long double figure, baseline = 0;
    if (!get_figure(folding, output, output->side == CHANGE ? 0 : output->side, &figure) ||
        (output->side == CHANGE && !get_figure(folding, output, 1, &baseline)))
        return tl_cell_null();
    figure -= baseline;
    if (output->kind == TL_CELL_MS && fabsl(figure * TL_NS_PER_MS) < 0x1p63L)
        return tl_cell_ms(llroundl(figure * TL_NS_PER_MS));
    if (output->kind == TL_CELL_REAL || (output->content <= SUM && folding->grouping->sides[0].factor != 0))
        return tl_cell_real((double)figure);
    if (output->content == SUM && output->side != CHANGE)
        return tl_statistics_get_sum_cell(&folding->statistics[2 * output->input + output->side], folding->scratch);
    return tl_cell_from_figure(figure);
}

static TlCell get_output_cell(const Folding *folding, const Output *output)
{
    const TlGroupUse *uses = folding->grouping->uses;
    const Totals *totals = &folding->totals[folding->totals[0].n_rows > 0 ? 0 : 1];
    if (output->content == CELL)
        return uses[output->input] == TL_GROUP_KEY || totals->n_rows == 1 ? folding->inputs[output->input]
                                                                          : tl_cell_null();
    if (output->content == FIRST_ROW)
        return totals == folding->totals ? tl_cell_count(totals->first) : tl_cell_null();
    if (output->content != QUERY)
        return get_figure_cell(folding, output);
    GString *query = g_string_truncate(folding->scratch, 0);
    for (guint i = 0; i < folding->columns->len; i++)
        if (uses[i] == TL_GROUP_KEY)
            tl_cell_append_query(g_string_append(query, query->len > 0 ? " && " : ""), &folding->inputs[i],
                                 ((TlColumn *)folding->columns->pdata[i])->name);
    return tl_cell_text(query->str);
}

static gboolean end_group(Folding *folding, GError **error)
{
    Groups *groups = folding->groups;
    if (folding->totals[0].n_rows + folding->totals[1].n_rows == 0)
        return TRUE;
    add_held_value(folding);
    tl_vector_empty(folding->storage);
    const char *at = folding->first_cells->str;
    for (guint i = 0; i < folding->columns->len; i++)
        if (folding->grouping->uses[i] != TL_GROUP_MEASURE)
            folding->inputs[i] = tl_cell_read_bytes(&at, folding->storage);
    GString *row = g_string_truncate(folding->row, 0);
    for (guint i = 0; i < groups->outputs->len; i++) {
        TlCell cell = get_output_cell(folding, &g_array_index(groups->outputs, Output, i));
        tl_cell_append_bytes(row, &cell);
    }
    const TlRowSource *source = tl_row_set_get_source(folding->grouping->sides[0].rows);
    Entry entry = {tl_spill_get_size(groups->cells) + row->len,
                   folding->totals[0].n_rows > 0 ? tl_row_source_get_id(source, folding->totals[0].first) : TL_NO_ROW};
    memset(folding->totals, 0, sizeof folding->totals);
    memset(folding->statistics, 0, 2 * sizeof *folding->statistics * folding->columns->len);
    return tl_spill_append(groups->cells, row->str, row->len, error) &&
           tl_spill_append(groups->entries, &entry, sizeof entry, error);
}

static gboolean equals(const GString *bytes, const guint8 *from, const guint8 *to)
{
    return bytes->len == (gsize)(to - from) && memcmp(bytes->str, from, bytes->len) == 0;
}

static void assign(GString *bytes, const guint8 *from, const guint8 *to)
{
    g_string_append_len(g_string_truncate(bytes, 0), (const char *)from, to - from);
}

static gboolean fold_record(const guint8 *record, gsize size, gpointer data, GError **error)
{
    Folding *folding = data;
    const guint8 *end = record + size - TL_ORDINAL_SIZE, *key_end = record + tl_ordinal_read(end), *side = key_end + 1;
    if (*key_end == TL_GROUP_RECORD_VALUE) {
        if (!equals(folding->value, side, end - TL_ORDINAL_SIZE)) {
            add_held_value(folding);
            assign(folding->value, side, end - TL_ORDINAL_SIZE);
        }
        folding->value_rows += tl_ordinal_read(end - TL_ORDINAL_SIZE);
        return TRUE;
    }

    const guint8 *first = side + 1, *n_rows = first + TL_ORDINAL_SIZE, *n_values = n_rows + TL_ORDINAL_SIZE;
    if (!equals(folding->key, record, key_end) || folding->totals[0].n_rows + folding->totals[1].n_rows == 0) {
        if (!end_group(folding, error))
            return FALSE;
        assign(folding->key, record, key_end);
        assign(folding->first_cells, n_values + TL_ORDINAL_SIZE, end);
        folding->totals[*side].first = tl_ordinal_read(first);
    }
    folding->totals[*side].n_rows += tl_ordinal_read(n_rows);
    folding->totals[*side].n_values += tl_ordinal_read(n_values);
    return TRUE;
}

static gboolean fold_groups(const TlGrouping *grouping, Groups *groups, const TlTask *task, GError **error)
{
    g_autoptr(TlSorter) sorter = tl_sorter_new(TL_NO_LIMIT, task);
    for (guint side = 0; side < grouping->n_sides; side++)
        if (!tl_group_scan(grouping, side, sorter, task, error))
            return FALSE;
    const GPtrArray *columns = grouping->sides[0].columns;
    g_autoptr(GString) key = g_string_new(NULL), first_cells = g_string_new(NULL), value = g_string_new(NULL);
    g_autoptr(GString) row = g_string_new(NULL), scratch = g_string_new(NULL);
    g_autofree TlStatistics *statistics = g_new0(TlStatistics, 2 * columns->len + 2);
    g_autofree TlCell *inputs = g_new0(TlCell, columns->len + 1);
    Folding folding = {grouping,
                       columns,
                       groups,
                       key,
                       first_cells,
                       .statistics = statistics,
                       .value = value,
                       .storage = tl_vectors_new(1, FALSE),
                       .inputs = inputs,
                       .row = row,
                       .scratch = scratch};
    gboolean ok = tl_sorter_drain(sorter, fold_record, &folding, error) && end_group(&folding, error);
    tl_vectors_free(folding.storage, 1);
    return ok;
}

typedef struct {
    const TlGrouping *grouping;
    GArray *outputs;
    GArray *columns; /* TlTableColumn */
    GStringChunk *texts;
} Declaring;

static const char *keep(const Declaring *declaring, char *text)
{
    g_autofree char *taken = text;
    return g_string_chunk_insert(declaring->texts, taken);
}

/* A figure comes with its baseline and its change. */
static void declare(const Declaring *declaring, TlTableColumn column, Output output)
{
    const char *key = column.key, *title = tl_table_column_get_title(&column);
    guint count = output.content < CELL && declaring->grouping->n_sides > 1 ? CHANGE + 1 : 1;
    if (output.content <= SUM && declaring->grouping->sides[0].factor != 0)
        column.title = title =
            keep(declaring, declaring->grouping->per_request ? g_strdup_printf(_("%s/request"), title)
                                                             : g_strdup_printf(_("%s/s"), title));
    for (; output.side < count; output.side++) {
        if (output.side > 0) {
            column.key = keep(declaring, g_strconcat(key, output.side == CHANGE ? "_change" : "_baseline", NULL));
            column.title = keep(declaring, output.side == CHANGE ? g_strdup_printf(_("%s Change"), title)
                                                                 : g_strdup_printf(_("%s Baseline"), title));
        }
        g_array_append_val(declaring->columns, column);
        g_array_append_val(declaring->outputs, output);
    }
}

/* `measure` is NULL for the count. */
static void declare_figure(const Declaring *declaring, Content figure, const TlColumn *measure)
{
    gboolean is_time = measure != NULL && measure->declared.kind == TL_CELL_MS;
    TlTableColumn column = {figures[figure].key, figures[figure].title,
                            is_time           ? TL_CELL_MS
                            : figure == COUNT ? TL_CELL_COUNT
                                              : TL_CELL_REAL,
                            .role = figure <= SUM ? TL_COLUMN_MEASURE : TL_COLUMN_LEVEL,
                            .unit = measure != NULL ? measure->declared.unit : TL_UNIT_NONE};
    guint input = measure != NULL ? declaring->grouping->sides[0].columns->len - 1 : 0;
    declare(declaring, column, (Output){figure, input, .kind = is_time ? TL_CELL_MS : TL_CELL_NULL});
}

static gboolean is_key_of_groups(const char *key, gboolean has_measure)
{
    for (Content figure = COUNT; figure <= (has_measure ? MAXIMUM : COUNT); figure++)
        if (strcmp(key, figures[figure].key) == 0)
            return TRUE;
    return strcmp(key, "query") == 0;
}

/* Whether the table has a column of its own, such as bytes_change, whose key a comparison gives to another. */
static gboolean is_replaced_by_comparison(const TlGrouping *grouping, const char *key)
{
    const GPtrArray *inputs = grouping->sides[0].columns;
    for (guint i = 0; grouping->n_sides > 1 && grouping->sums_measures && i < inputs->len; i++) {
        const char *measure = ((TlColumn *)inputs->pdata[i])->declared.key;
        if (grouping->uses[i] == TL_GROUP_MEASURE && g_str_has_prefix(key, measure) &&
            strcmp(key + strlen(measure), "_change") == 0)
            return TRUE;
    }
    return FALSE;
}

/* Returns how many of the columns are shown by default. */
static guint declare_columns(const Declaring *declaring)
{
    const TlGrouping *grouping = declaring->grouping;
    const GPtrArray *inputs = grouping->sides[0].columns;
    gboolean has_measure =
        !grouping->sums_measures && inputs->len > 0 && grouping->uses[inputs->len - 1] == TL_GROUP_MEASURE;
    const TlColumn *measure = has_measure ? inputs->pdata[inputs->len - 1] : NULL;
    gboolean has_count = FALSE;
    for (guint i = 0; i < inputs->len - has_measure; i++) {
        TlTableColumn column = ((TlColumn *)inputs->pdata[i])->declared;
        if (is_replaced_by_comparison(grouping, column.key))
            continue;
        if (!grouping->sums_measures) {
            column = (TlTableColumn){column.key, column.title, column.kind, .role = TL_COLUMN_KEY, .unit = column.unit};
            if (is_key_of_groups(column.key, has_measure))
                column.key = keep(declaring, g_strconcat(TL_FIELD_PREFIX, column.key, NULL));
        }
        has_count |= strcmp(column.key, figures[COUNT].key) == 0;
        Content content = grouping->uses[i] != TL_GROUP_MEASURE ? CELL
                          : column.role == TL_COLUMN_MEASURE    ? SUM
                                                                : ONLY_VALUE;
        declare(declaring, column, (Output){content, i, .kind = column.kind});
    }
    if (!has_count)
        declare_figure(declaring, COUNT, NULL);
    for (Content figure = SUM; has_measure && figure <= MAXIMUM; figure++)
        declare_figure(declaring, figure, measure);
    declare(declaring, (TlTableColumn){"query", NULL, TL_CELL_TEXT, .hidden = TRUE}, (Output){QUERY});
    guint n_shown = declaring->columns->len;
    if (has_measure)
        declare_figure(declaring, MINIMUM, measure);
    declare(declaring, (TlTableColumn){TL_FIRST_ROW_KEY, NULL, TL_CELL_INTEGER}, (Output){FIRST_ROW});
    return n_shown;
}

/* Holds a batch of groups at a time, since they may lie in a scratch file. */
typedef struct {
    guint64 first;
    guint count;
    Entry entries[1 + TL_BATCH_ROWS]; /* from the one before the first */
    GString *bytes;
    TlVector *storage;
    TlCell cells[];
} Reader;

static gpointer new_reader(gconstpointer groups, const TlTask *task, GError **error)
{
    Reader *reader = g_malloc0(sizeof *reader + ((const Groups *)groups)->outputs->len * sizeof(TlCell));
    reader->bytes = g_string_new(NULL);
    reader->storage = tl_vectors_new(1, FALSE);
    return reader;
}

static void free_reader(gpointer data)
{
    Reader *reader = data;
    g_string_free(reader->bytes, TRUE);
    tl_vectors_free(reader->storage, 1);
    g_free(reader);
}

static gboolean load_batch(const Groups *groups, Reader *reader, guint64 first, GError **error)
{
    guint count = MIN(tl_spill_get_size(groups->entries) / sizeof(Entry) - first, TL_BATCH_ROWS),
          skipped = first == 0 ? 1 : 0;
    reader->count = 0;
    reader->entries[0].end = 0;
    tl_vector_empty(reader->storage);
    if (!tl_spill_read(groups->entries, (first + skipped - 1) * sizeof(Entry), reader->entries + skipped,
                       (count + 1 - skipped) * sizeof(Entry), error))
        return FALSE;
    g_string_set_size(reader->bytes, reader->entries[count].end - reader->entries[0].end);
    reader->first = first;
    reader->count = count;
    return tl_spill_read(groups->cells, reader->entries[0].end, reader->bytes->str, reader->bytes->len, error);
}

static const TlCell *read_group(gconstpointer data, gpointer reader_data, guint64 row, GError **error)
{
    const Groups *groups = data;
    Reader *reader = reader_data;
    if ((row < reader->first || row >= reader->first + reader->count) &&
        !load_batch(groups, reader, row - row % TL_BATCH_ROWS, error))
        return NULL;
    const char *at = reader->bytes->str + (reader->entries[row - reader->first].end - reader->entries[0].end);
    for (guint i = 0; i < groups->outputs->len; i++)
        reader->cells[i] = tl_cell_read_bytes(&at, reader->storage);
    return reader->cells;
}

static guint64 get_group_id(gconstpointer groups, guint64 row)
{
    Entry entry;
    return tl_spill_read(((const Groups *)groups)->entries, row * sizeof entry, &entry, sizeof entry, NULL) ? entry.id
                                                                                                            : TL_NO_ROW;
}

static void free_groups(gpointer data)
{
    Groups *groups = data;
    g_array_unref(groups->outputs);
    tl_spill_free(groups->cells);
    tl_spill_free(groups->entries);
    g_clear_pointer(&groups->baseline, tl_trace_unref);
    g_free(groups);
}

TlRowSource *tl_groups_new(const TlGrouping *grouping, const TlTask *task, GError **error)
{
    static const TlRowFuncs funcs = {NULL,       get_group_id, free_groups, TL_ALL_COLUMNS,
                                     new_reader, read_group,   free_reader};
    Groups *groups = g_new(Groups, 1);
    *groups = (Groups){g_array_new(FALSE, FALSE, sizeof(Output)), tl_spill_new(tl_spill_get_budget() / 4),
                       tl_spill_new(tl_spill_get_budget() / 16),
                       grouping->n_sides > 1 ? tl_trace_ref(tl_row_set_get_trace(grouping->sides[1].rows)) : NULL};
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(TlTableColumn));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    guint n_shown = declare_columns(&(Declaring){grouping, groups->outputs, columns, texts});
    if (!fold_groups(grouping, groups, task, error)) {
        free_groups(groups);
        return NULL;
    }
    TlRowSource *source =
        tl_table_source_new_lazy(tl_row_set_get_trace(grouping->sides[0].rows), (TlTableColumn *)columns->data,
                                 columns->len, tl_spill_get_size(groups->entries) / sizeof(Entry), &funcs, groups);
    source->n_default_columns = n_shown;
    return source;
}
