#include "query/engine/row-set-private.h"

typedef struct {
    TlRowMembers *members;
    const TlCondition *condition;
    TlPartReaders *readers;
    GArray *parts; /* guint: those that must be read */
    const TlTask *task;
} Matching;

TlPartReader *tl_part_reader_get(TlPartReaders *readers, guint worker)
{
    TlPartReader *reader = &readers->each[worker];
    if (reader->rows == NULL)
        *reader = (TlPartReader){readers->source->class->new_cursor(readers->source), g_new(guint16, TL_PART_ROWS)};
    return reader;
}

void tl_part_readers_clear(TlPartReaders *readers)
{
    for (guint i = 0; i < G_N_ELEMENTS(readers->each); i++) {
        g_clear_pointer(&readers->each[i].cursor, readers->source->class->free_cursor);
        g_free(readers->each[i].rows);
    }
}

static guint get_part_size(const TlRowSource *source, guint part)
{
    return (guint)(source->part_starts[part + 1] - source->part_starts[part]);
}

void tl_part_bitmap_set(guint64 **bitmaps, const TlRowSource *source, guint part, guint row)
{
    if (bitmaps[part] == NULL)
        bitmaps[part] = g_new0(guint64, (get_part_size(source, part) + 63) / 64);
    bitmaps[part][row / 64] |= G_GUINT64_CONSTANT(1) << (row % 64);
}

guint tl_part_bitmap_list(guint64 *const *bitmaps, const TlRowSource *source, guint part, guint16 *rows)
{
    guint count = 0;
    for (guint i = 0; i * 64 < get_part_size(source, part); i++)
        for (guint64 word = bitmaps[part][i]; word != 0; word &= word - 1)
            rows[count++] = (guint16)(i * 64 + (guint)__builtin_ctzll(word));
    return count;
}

void tl_part_bitmaps_free(guint64 **bitmaps, const TlRowSource *source)
{
    for (guint i = 0; bitmaps != NULL && i < source->n_parts; i++)
        g_free(bitmaps[i]);
    g_free(bitmaps);
}

static void clear_members(gpointer data)
{
    TlRowMembers *members = data;
    tl_part_bitmaps_free(members->bitmaps, members->source);
    g_free(members->first_rows);
    tl_row_source_unref(members->source);
}

static void clear_set(gpointer data)
{
    TlRowSet *rows = data;
    tl_spill_free(rows->order);
    g_free(rows->sort);
    g_atomic_rc_box_release_full(rows->members, clear_members);
}

TlRowSet *tl_row_set_ref(TlRowSet *rows)
{
    return g_atomic_rc_box_acquire(rows);
}

void tl_row_set_unref(TlRowSet *rows)
{
    if (rows != NULL)
        g_atomic_rc_box_release_full(rows, clear_set);
}

static TlRowSet *new_set(TlRowMembers *members)
{
    TlRowSet rows = {.members = members, .limit = TL_NO_LIMIT};
    return g_atomic_rc_box_dup(sizeof rows, &rows);
}

TlRowSet *tl_row_set_share(TlRowSet *rows)
{
    return new_set(g_atomic_rc_box_acquire(rows->members));
}

static guint list_first_rows(guint count, guint16 *rows)
{
    for (guint i = 0; i < count; i++)
        rows[i] = (guint16)i;
    return count;
}

static guint list_source_rows(const TlRowSource *source, gpointer cursor, guint part, guint16 *rows)
{
    return source->class->list_part != NULL ? source->class->list_part(source, cursor, part, rows)
                                            : list_first_rows(get_part_size(source, part), rows);
}

/* Leaves the part's count in the place of the next part's first row. */
static gboolean match_part(guint item, guint worker, gpointer data, GError **error)
{
    const Matching *matching = data;
    TlRowMembers *members = matching->members;
    TlRowSource *source = members->source;
    TlPartReader *reader = tl_part_reader_get(matching->readers, worker);
    guint part = g_array_index(matching->parts, guint, item);
    guint count = list_source_rows(source, reader->cursor, part, reader->rows);
    if (matching->condition != NULL && count > 0) {
        const GPtrArray *columns = tl_condition_get_columns(matching->condition);
        TlBatch batch = {reader->cursor, part, source->part_starts[part], reader->rows, count, matching->task};
        if (!tl_row_source_load_part(source, reader->cursor, part, (TlColumn **)columns->pdata, columns->len))
            count = 0;
        else if (!tl_condition_keep(matching->condition, &batch, reader->rows, &count, error))
            return FALSE;
    }
    for (guint i = 0; count < get_part_size(source, part) && i < count; i++)
        tl_part_bitmap_set(members->bitmaps, source, part, reader->rows[i]);
    members->first_rows[part + 1] = count;
    return tl_condition_check(matching->condition, error) &&
           (source->class->check == NULL || source->class->check(source, error));
}

static void copy_part(TlRowMembers *members, guint part, const TlRowSet *earlier, guint earlier_part)
{
    gsize size = (get_part_size(members->source, part) + 63) / 64 * sizeof(guint64);
    members->bitmaps[part] = g_memdup2(earlier->members->bitmaps[earlier_part], size);
    members->first_rows[part + 1] = tl_row_set_count_part(earlier, earlier_part);
}

/* `condition` and `earlier` may be NULL. */
static TlRowSet *match_parts(TlRowSource *source, TlCondition *condition, const TlRowSet *earlier,
                             const int *earlier_parts, const TlTask *task, GError **error)
{
    TlRowMembers *members = g_atomic_rc_box_new(TlRowMembers);
    *members = (TlRowMembers){tl_row_source_ref(source), g_new0(guint64, source->n_parts + 1),
                              g_new0(guint64 *, source->n_parts + 1)};
    g_autoptr(TlRowSet) rows = new_set(members);
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint part = 0; part < source->n_parts; part++) {
        guint count = get_part_size(source, part);
        gboolean is_known = source->class->count_part == NULL || source->class->count_part(source, part, &count);
        if (is_known && (condition == NULL || count == 0))
            members->first_rows[part + 1] = count;
        else if (earlier != NULL && earlier_parts[part] >= 0)
            copy_part(members, part, earlier, (guint)earlier_parts[part]);
        else
            g_array_append_val(parts, part);
    }
    g_auto(TlPartReaders) readers = {source};
    if ((condition != NULL && !tl_condition_prepare(condition, task, error)) ||
        !tl_task_parallel(task, parts->len, match_part, &(Matching){members, condition, &readers, parts, task}, error))
        return NULL;
    for (guint part = 0; part < source->n_parts; part++)
        members->first_rows[part + 1] += members->first_rows[part];
    return g_steal_pointer(&rows);
}

TlRowSet *tl_row_set_new_matching(TlRowSource *source, TlCondition *condition, const TlTask *task, GError **error)
{
    return match_parts(source, condition, NULL, NULL, task, error);
}

TlRowSet *tl_row_set_select_again(TlRowSource *source, const TlRowSet *earlier, const int *earlier_parts,
                                  const TlTask *task, GError **error)
{
    return match_parts(source, NULL, earlier, earlier_parts, task, error);
}

TlRowSet *tl_row_set_select(TlRowSource *source, const char *where, TlInputPlace *place, const TlTask *task,
                            GError **error)
{
    g_autoptr(TlCondition) condition = NULL;
    if (!tl_input_is_blank(where) &&
        (condition = tl_condition_new(source, &(TlInput){TL_INPUT_WHERE, where, place}, NULL, error)) == NULL)
        return NULL;
    return tl_row_set_new_matching(source, condition, task, error);
}

TlRowSource *tl_row_set_get_source(const TlRowSet *rows)
{
    return rows->members->source;
}

TlTrace *tl_row_set_get_trace(const TlRowSet *rows)
{
    return rows->members->source->trace;
}

const char *tl_row_set_get_sort(const TlRowSet *rows)
{
    return rows->sort;
}

guint64 tl_row_set_get_count(const TlRowSet *rows)
{
    return MIN(rows->members->first_rows[rows->members->source->n_parts], rows->limit);
}

guint tl_row_set_count_part(const TlRowSet *rows, guint part)
{
    return (guint)(rows->members->first_rows[part + 1] - rows->members->first_rows[part]);
}

guint tl_row_set_list_part(const TlRowSet *rows, gpointer cursor, guint part, guint16 *part_rows)
{
    const TlRowMembers *members = rows->members;
    guint count = tl_row_set_count_part(rows, part);
    if (members->bitmaps[part] != NULL)
        return tl_part_bitmap_list(members->bitmaps, members->source, part, part_rows);
    /* Which rows of a damaged part were meant is not known, and none of them can be read. */
    if (count == 0 || count == get_part_size(members->source, part) ||
        list_source_rows(members->source, cursor, part, part_rows) != count)
        list_first_rows(count, part_rows);
    return count;
}

guint tl_row_set_read_part(const TlRowSet *rows, gpointer cursor, guint part, TlColumn *const *columns, guint n_columns,
                           guint16 *part_rows)
{
    const TlRowMembers *members = rows->members;
    guint count = tl_row_set_count_part(rows, part);
    if (count > 0 && members->bitmaps[part] == NULL && count < get_part_size(members->source, part)) {
        guint listed = list_source_rows(members->source, cursor, part, part_rows);
        count = MIN(count, listed);
    } else {
        tl_row_set_list_part(rows, cursor, part, part_rows);
    }
    return count > 0 && tl_row_source_load_part(members->source, cursor, part, columns, n_columns) ? count : 0;
}
