/* The tracks of a table that declares `has_track`: one in each process that has rows.
 *
 * A table with the columns start_ms and duration_ms gets a bar for each row, and any other a mark at its time. The
 * label is the text of its first key column, and `pid` and `machine` say which process the row belongs to.
 */
#include "analysis/timeline/timeline-data.h"

#include "analysis/excerpt.h"
#include "base/hash.h"
#include "query/engine/query.h"
#include "store/memo-file.h"

#define PAGE_ROWS 16384
#define MAX_LABELS 65536 /* rows with yet another text have the table's title */

/* A bar's id is the index of its row, in the order of time. */
typedef struct {
    const TlTableDefinition *table;
    TlLongArray labels; /* a const char * for each row */
    GHashTable *texts;  /* owns the labels */
} Rows;

/* The keys of the columns that make a track. Each may be NULL, except `time`. */
typedef struct {
    const char *time;
    const char *duration;
    const char *label;
    const char *pid;
    const char *machine;
} Keys;

static const char *find_key(const TlTableDefinition *table, const char *key)
{
    for (guint i = 0; i < table->n_columns; i++) {
        if (g_str_equal(table->columns[i].key, key))
            return key;
    }
    return NULL;
}

static Keys find_keys(const TlTableDefinition *table)
{
    Keys keys = {.pid = find_key(table, "pid"), .machine = find_key(table, "machine")};
    keys.duration = find_key(table, "start_ms") != NULL ? find_key(table, "duration_ms") : NULL;
    for (guint i = 0; i < table->n_columns && keys.time == NULL; i++) {
        if (table->columns[i].role == TL_COLUMN_TIME)
            keys.time = table->columns[i].key;
    }
    g_assert(keys.time != NULL);
    for (guint i = 0; i < table->n_columns && keys.label == NULL; i++) {
        if (table->columns[i].role == TL_COLUMN_KEY && table->columns[i].kind == TL_CELL_TEXT)
            keys.label = table->columns[i].key;
    }
    return keys;
}

/* All rows in the order of time. It holds a reference to the trace, and so cannot be kept with it. */
static TlResult *query_rows(const TlTableDefinition *table, TlTrace *trace, const char *columns, const TlTask *task,
                            GError **error)
{
    g_autoptr(TlRowSet) rows = tl_table_select(table, trace, NULL, NULL, task, error);
    TlQuery query = {.columns = columns, .sort = find_keys(table).time};
    return rows != NULL ? tl_query_run(rows, &query, NULL, task, error) : NULL;
}

/* From a pid to a GArray of the processes that had it. */
static GHashTable *index_processes(const TlCatalog *catalog)
{
    GHashTable *by_pid = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_array_unref);
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        const gint64 *pid = &tl_catalog_get_process(catalog, i)->pid;
        if (!g_hash_table_contains(by_pid, pid))
            g_hash_table_insert(by_pid, (gpointer)pid, g_array_new(FALSE, FALSE, sizeof(guint32)));
        g_array_append_val((GArray *)g_hash_table_lookup(by_pid, pid), i);
    }
    return by_pid;
}

/* The process with this pid whose life holds `time` or is nearest to it, or 0. */
static guint32 find_process(const TlCatalog *catalog, GHashTable *by_pid, TlCell pid, TlCell machine, gint64 time)
{
    const GArray *candidates = pid.kind != TL_CELL_NULL ? g_hash_table_lookup(by_pid, &pid.integer) : NULL;
    guint32 nearest = 0;
    guint64 least = G_MAXUINT64;
    for (guint i = 0; candidates != NULL && i < candidates->len; i++) {
        const TlProcess *process = tl_catalog_get_process(catalog, g_array_index(candidates, guint32, i));
        const char *own_machine = tl_catalog_get_source(catalog, process->source)->machine;
        guint64 distance = process->start != TL_NO_TIME && time < process->start
                               ? (guint64)process->start - (guint64)time
                           : process->end != TL_NO_TIME && time > process->end ? (guint64)time - (guint64)process->end
                                                                               : 0;
        if (distance < least && (machine.kind != TL_CELL_TEXT || g_strcmp0(machine.text, own_machine) == 0)) {
            nearest = g_array_index(candidates, guint32, i);
            least = distance;
        }
    }
    return nearest;
}

static void add_label(Rows *rows, TlCell cell)
{
    const char *label = cell.kind == TL_CELL_TEXT ? g_hash_table_lookup(rows->texts, cell.text) : NULL;
    if (label == NULL && cell.kind == TL_CELL_TEXT && g_hash_table_size(rows->texts) < MAX_LABELS) {
        label = g_strdup(cell.text);
        g_hash_table_add(rows->texts, (gpointer)label);
    }
    label = label != NULL ? label : _(rows->table->title);
    tl_long_array_append(&rows->labels, &label);
}

static void rows_free(gpointer data)
{
    Rows *rows = data;
    tl_long_array_clear(&rows->labels);
    g_hash_table_unref(rows->texts);
    g_free(rows);
}

static Rows *set_source(TlTrackData *data)
{
    Rows *rows = g_new(Rows, 1);
    *rows =
        (Rows){data->provider->table, {sizeof(char *)}, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    data->source = rows;
    data->free_source = rows_free;
    return rows;
}

static void transfer_source(TlMemoFile *file, TlTrackData *data, TlTrace *trace)
{
    Rows *rows = data->source != NULL ? (Rows *)data->source : set_source(data);
    tl_memo_file_long_array(file, &rows->labels, TL_TEXT_MEMBERS(0));
}

static gboolean read_tracks(TlTrackData *data, TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    Rows *rows = set_source(data);
    Keys keys = find_keys(rows->table);
    const char *wanted[] = {keys.time, keys.duration, keys.label, keys.pid, keys.machine};
    g_autoptr(GString) columns = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(wanted); i++)
        g_string_append_printf(columns, "%s ", wanted[i] != NULL ? wanted[i] : "");
    g_autoptr(TlResult) result = query_rows(rows->table, trace, columns->str, task, error);
    if (result == NULL)
        return FALSE;

    g_autoptr(GHashTable) by_pid = index_processes(catalog);
    for (guint64 first = 0; first < tl_result_get_count(result); first += PAGE_ROWS) {
        g_autoptr(TlTable) page = tl_result_read(result, first, PAGE_ROWS, task, error);
        if (page == NULL)
            return FALSE;
        for (guint i = 0; i < tl_table_get_n_rows(page); i++) {
            TlCell time = tl_table_find_cell(page, i, keys.time), duration = tl_table_find_cell(page, i, keys.duration);
            add_label(rows, tl_table_find_cell(page, i, keys.label));
            if (time.kind != TL_CELL_MS)
                continue;
            TlBar bar = {time.integer, time.integer, (guint32)(first + i)};
            if (duration.kind == TL_CELL_MS)
                bar.end += CLAMP(duration.integer, 0, G_MAXINT64 - MAX(bar.start, 0));
            guint32 process = find_process(catalog, by_pid, tl_table_find_cell(page, i, keys.pid),
                                           tl_table_find_cell(page, i, keys.machine), bar.start);
            tl_lanes_add(tl_track_data_get_lanes(data, process), bar, 1);
        }
    }
    return TRUE;
}

static void style_bar(gconstpointer rows, guint32 id, TlPiece *piece)
{
    piece->label = tl_long_array_index(&((const Rows *)rows)->labels, const char *, id);
    piece->hue = tl_hash_bytes(piece->label, strlen(piece->label)) % TL_OTHER_HUE;
}

static void style_mark(gconstpointer rows, guint32 id, TlPiece *piece)
{
    style_bar(rows, id, piece);
    piece->ink = TL_INK_MARK;
}

static void describe(const TlTimeline *timeline, gconstpointer data, guint32 id, TlPick *pick)
{
    const Rows *rows = data;
    pick->title = g_strdup(tl_long_array_index(&rows->labels, const char *, id));
    pick->table = rows->table;
    pick->row = id;
}

static void release_memory(gconstpointer rows)
{
    tl_long_array_shed(&((const Rows *)rows)->labels);
}

TlTrackProvider tl_table_get_track_provider(const TlTableDefinition *table)
{
    static const TlBarKind bars = {style_bar, describe, release_memory}, marks = {style_mark, describe, release_memory};
    return (TlTrackProvider){.title = table->title,
                             .view = table->name,
                             .by_process = TRUE,
                             .read = read_tracks,
                             .bar_kind = find_keys(table).duration != NULL ? &bars : &marks,
                             .table = table,
                             .transfer_source = transfer_source};
}

TlPick *tl_timeline_read_row(const TlTimeline *timeline, const TlPick *brief, const TlTask *task, GError **error)
{
    g_autoptr(TlResult) result = query_rows(brief->table, timeline->trace, NULL, task, error);
    g_autoptr(TlTable) page = result != NULL ? tl_result_read(result, brief->row, 1, task, error) : NULL;
    if (page == NULL)
        return NULL;
    Keys keys = find_keys(brief->table);
    TlPick *pick = tl_pick_copy(brief);
    pick->has_row_id = tl_table_get_n_rows(page) > 0;
    pick->row_id = pick->has_row_id ? tl_table_get_id(page, 0) : 0;
    for (guint i = 0; pick->has_row_id && i < tl_table_get_n_columns(page); i++) {
        const TlTableColumn *column = &tl_table_get_columns(page)[i];
        TlCell cell = tl_table_get_cell(page, 0, i);
        /* Every pick shows its times by itself. */
        if (column->hidden || cell.kind == TL_CELL_NULL || g_str_equal(column->key, keys.time) ||
            g_strcmp0(column->key, keys.duration) == 0)
            continue;
        GString *text = g_string_new(NULL);
        tl_cell_append_text(text, &cell);
        tl_pick_add(pick, tl_table_column_get_title(column), g_string_free(text, FALSE));
    }
    return pick;
}
