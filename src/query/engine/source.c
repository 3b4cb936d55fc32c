#include "query/engine/source.h"

#include "base/search.h"

#define TEXT_CHUNK_SIZE (16 << 10)

TlVector *tl_vectors_new(guint count, gboolean wants_forms)
{
    TlVector *vectors = g_new(TlVector, count);
    for (guint i = 0; i < count; i++) {
        vectors[i].texts = g_string_chunk_new(TEXT_CHUNK_SIZE);
        vectors[i].blocks = g_ptr_array_new_with_free_func(g_free);
        vectors[i].wants_forms = wants_forms;
    }
    return vectors;
}

void tl_vectors_free(TlVector *vectors, guint count)
{
    for (guint i = 0; vectors != NULL && i < count; i++) {
        g_string_chunk_free(vectors[i].texts);
        g_ptr_array_unref(vectors[i].blocks);
    }
    g_free(vectors);
}

void tl_vector_empty(TlVector *vector)
{
    g_string_chunk_clear(vector->texts);
    g_ptr_array_set_size(vector->blocks, 0);
}

const char *tl_vector_keep_text(TlVector *vector, const char *text)
{
    return text != NULL ? g_string_chunk_insert(vector->texts, text) : NULL;
}

gpointer tl_vector_keep_bytes(TlVector *vector, gconstpointer data, gsize size)
{
    gpointer copy = g_memdup2(data, size);
    g_ptr_array_add(vector->blocks, copy);
    return copy;
}

TlCell tl_vector_keep_cell(TlVector *vector, TlCell cell)
{
    if (tl_cell_holds_text(&cell)) {
        cell.text = tl_vector_keep_text(vector, cell.text);
    } else if (cell.kind == TL_CELL_LIST) {
        const char **list =
            tl_vector_keep_bytes(vector, cell.list, (g_strv_length((char **)cell.list) + 1) * sizeof *list);
        for (guint i = 0; list[i] != NULL; i++)
            list[i] = tl_vector_keep_text(vector, list[i]);
        cell.list = list;
    }
    if (cell.forms != NULL) {
        TlCellForms forms = {.digits = tl_vector_keep_text(vector, cell.forms->digits),
                             .json = tl_vector_keep_text(vector, cell.forms->json)};
        cell.forms = tl_vector_keep_bytes(vector, &forms, sizeof forms);
    }
    return cell;
}

gboolean tl_column_fill(const TlColumn *column, const TlBatch *batch, TlVector *vector, GError **error)
{
    tl_vector_empty(vector);
    if (!column->class->fill(column, batch, vector, error))
        return FALSE;
    for (guint i = 0; column->factor != 0 && i < batch->count; i++) {
        long double number;
        if (tl_cell_get_number(&vector->cells[i], &number))
            vector->cells[i] = tl_cell_real(
                (double)(number * column->factor / (vector->cells[i].kind == TL_CELL_MS ? TL_NS_PER_MS : 1)));
    }
    return TRUE;
}

gboolean tl_column_prepare(TlColumn *column, const TlTask *task, GError **error)
{
    return column->class->prepare == NULL || column->class->prepare(column, task, error);
}

void tl_column_free(TlColumn *column)
{
    if (column != NULL)
        column->class->free(column);
}

GPtrArray *tl_columns_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)tl_column_free);
}

gpointer tl_row_source_new(const TlRowSourceClass *class, gsize size, TlTrace *trace, const TlTableColumn *columns,
                           guint n_columns, guint n_parts)
{
    TlRowSource *source = g_atomic_rc_box_alloc0(size);
    *source = (TlRowSource){class,   tl_trace_ref(trace),         tl_table_new(columns, n_columns), n_columns,
                            n_parts, g_new0(guint64, n_parts + 1)};
    return source;
}

TlRowSource *tl_row_source_ref(TlRowSource *source)
{
    return g_atomic_rc_box_acquire(source);
}

static void clear_source(gpointer data)
{
    TlRowSource *source = data;
    source->class->clear(source);
    g_free(source->part_starts);
    tl_table_unref(source->declared);
    tl_trace_unref(source->trace);
}

void tl_row_source_unref(TlRowSource *source)
{
    g_atomic_rc_box_release_full(source, clear_source);
}

guint tl_row_source_find_part(const TlRowSource *source, guint64 row)
{
    return (guint)TL_PARTITION_POINT(source->n_parts, i, source->part_starts[i + 1] <= row);
}

guint64 tl_row_source_get_id(const TlRowSource *source, guint64 row)
{
    return source->class->get_id != NULL ? source->class->get_id(source, row) : row;
}

int tl_row_source_find_key(const TlTableColumn *columns, guint n_columns, const char *name)
{
    int found = -1;
    for (guint i = n_columns; i-- > 0;) {
        if (strcmp(columns[i].key, name) == 0)
            return (int)i;
        found = g_ascii_strcasecmp(columns[i].key, name) == 0 ? (int)i : found;
    }
    return found;
}

TlColumn *tl_row_source_find_column(TlRowSource *source, const TlInput *input, const TlQueryWord *name,
                                    const TlQueryNode *term, GError **error)
{
    const TlTableColumn *columns = tl_table_get_columns(source->declared);
    guint n_columns = tl_table_get_n_columns(source->declared);
    int index = term == NULL || term->event.text == NULL ? tl_row_source_find_key(columns, n_columns, name->text) : -1;
    if (source->class->find_column != NULL && index < 0)
        return source->class->find_column(source, input, name, term, error);
    /* Groups put the prefix before a key such as "count" that they have themselves, and drop it from any other. */
    g_autofree char *prefixed = g_strconcat(TL_FIELD_PREFIX, name->text, NULL);
    if (name->quoted && tl_table_find_column(source->declared, prefixed) >= 0)
        index = tl_table_find_column(source->declared, prefixed);
    else if (index < 0 && term == NULL && g_str_has_prefix(name->text, TL_FIELD_PREFIX))
        index = tl_row_source_find_key(columns, n_columns, name->text + strlen(TL_FIELD_PREFIX));
    if (index >= 0)
        return source->class->new_column(source, (guint)index);

    g_autoptr(GString) keys = g_string_new(NULL);
    for (guint i = 0; i < n_columns; i++)
        g_string_append_printf(keys, "%s%s", i > 0 ? ", " : "", columns[i].key);
    tl_input_fail(input, name->at, name->size, error, _("there is no column “%s”; the columns are %s"), name->text,
                  keys->str);
    return NULL;
}

gboolean tl_columns_skip_separators(const TlInput *input, gsize *at)
{
    *at += strspn(input->text + *at, " ,\t\r\n\f\v");
    return input->text[*at] != '\0';
}

TlColumn *tl_row_source_read_column(TlRowSource *source, const TlInput *input, gsize *at, GError **error)
{
    TlQueryWord word = {.at = *at, .quoted = tl_input_is_quote(input->text + *at)};
    g_autofree char *name = word.text = tl_input_read_name(input, at, ",[:", error);
    word.size = *at - word.at;
    if (name != NULL && word.size == 0)
        tl_input_fail(input, word.at, 1, error, _("the name of a field is expected"));
    return name != NULL && word.size > 0 ? tl_row_source_find_column(source, input, &word, NULL, error) : NULL;
}

static gboolean take_direction(const TlInput *input, gsize *at, const char *word)
{
    const char *text = input->text + *at + strspn(input->text + *at, ": ");
    if (g_ascii_strncasecmp(text, word, strlen(word)) != 0 || strchr(" ,", text[strlen(word)]) == NULL)
        return FALSE;
    *at = (gsize)(text - input->text) + strlen(word);
    return TRUE;
}

GPtrArray *tl_row_source_parse_columns(TlRowSource *source, const TlInput *input, GArray *descending, GError **error)
{
    g_autoptr(GPtrArray) columns = tl_columns_new();
    if (input->text != NULL && !tl_input_check_encoding(input, error))
        return NULL;
    for (gsize at = 0; input->text != NULL && tl_columns_skip_separators(input, &at);) {
        gboolean down = descending != NULL && input->text[at] == '-';
        at += down ? 1 : 0;
        TlColumn *column = tl_row_source_read_column(source, input, &at, error);
        if (column == NULL)
            return NULL;
        g_ptr_array_add(columns, column);
        if (descending != NULL) {
            down = (!take_direction(input, &at, "asc") && take_direction(input, &at, "desc")) || down;
            g_array_append_val(descending, down);
        }
    }
    return g_steal_pointer(&columns);
}
