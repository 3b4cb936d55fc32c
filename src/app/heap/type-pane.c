#include "app/heap/type-pane.h"

#include "analysis/heap/tables.h"
#include "analysis/heap/type-names.h"
#include "app/chart/figures.h"
#include "app/job.h"
#include "app/widgets/widgets.h"

/* What is asked and found about the type. */
typedef struct {
    TlTrace *trace;
    TlHeapGraph *graph;
    GArray *all_paths;
    char *type;
    TlTable *paths;
    TlTable *short_paths;
    TlTable *references;
} Details;

static void free_details(gpointer data)
{
    Details *details = data;
    g_clear_pointer(&details->paths, tl_table_unref);
    g_clear_pointer(&details->short_paths, tl_table_unref);
    g_clear_pointer(&details->references, tl_table_unref);
    g_free(details->type);
    g_array_unref(details->all_paths);
    tl_heap_graph_unref(details->graph);
    tl_trace_unref(details->trace);
    g_free(details);
}

/* With namespaces, few paths would fit in the window. */
static TlTable *shorten_paths(const TlTable *paths)
{
    guint n_columns = tl_table_get_n_columns(paths), path_column = (guint)tl_table_find_column(paths, "path");
    g_autofree TlTableColumn *columns = g_memdup2(tl_table_get_columns(paths), n_columns * sizeof *columns);
    g_autofree TlCell *cells = g_new0(TlCell, n_columns);
    columns[path_column].kind = TL_CELL_TEXT;
    TlTable *table = tl_table_new(columns, n_columns);
    for (guint row = 0; row < tl_table_get_n_rows(paths); row++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (const char *const *name = tl_table_get_cell(paths, row, path_column).list; *name != NULL; name++) {
            g_autofree char *step = tl_heap_type_dup_short_name(*name);
            g_string_append_printf(text, "%s%s", text->len > 0 ? " → " : "", step);
        }
        for (guint i = 0; i < n_columns; i++)
            cells[i] = i == path_column ? tl_cell_text(text->str) : tl_table_get_cell(paths, row, i);
        tl_table_add_row(table, tl_table_get_id(paths, row), cells);
    }
    return table;
}

static gpointer find_details(gpointer input, const TlTask *task, GError **error)
{
    Details *details = input;
    details->paths = tl_heap_paths_table_new();
    details->references = tl_heap_references_table_new();
    tl_heap_add_paths(details->paths, details->trace, details->graph, details->all_paths, details->type);
    tl_heap_add_references(details->references, details->trace, details->graph, details->type);
    tl_table_sort_by_key(details->paths, "retained_bytes", TRUE);
    tl_table_sort_by_key(details->references, "bytes", TRUE);
    details->short_paths = shorten_paths(details->paths);
    return NULL;
}

static TlTableView *get_page(gpointer pages, const char *name)
{
    return TL_TABLE_VIEW(gtk_stack_get_child_by_name(pages, name));
}

static void show_details(gpointer pages, gpointer result, gpointer input)
{
    const Details *details = input;
    TlTableView *paths = get_page(pages, "paths"), *references = get_page(pages, "references");
    tl_table_view_set_empty_text(paths, _("No Paths"), _("The snapshot has no objects of this type."));
    tl_table_view_set_empty_text(references, _("No References"), _("Objects of this type refer to nothing."));
    tl_table_view_set_tables(paths, details->short_paths, details->paths);
    tl_table_view_set_table(references, details->references);
}

static const TlJobKind details_job = {find_details, show_details, NULL, free_details};

void tl_type_pane_show(GtkStack *pages, TlTrace *trace, TlHeapGraph *graph, GArray *paths, const char *type)
{
    if (type != NULL) {
        Details details = {tl_trace_ref(trace), tl_heap_graph_ref(graph), g_array_ref(paths), g_strdup(type)};
        tl_job_start(pages, &details_job, NULL, g_memdup2(&details, sizeof details));
        return;
    }
    tl_job_drop(pages, &details_job);
    TlTableView *tables[] = {get_page(pages, "paths"), get_page(pages, "references")};
    for (guint i = 0; i < G_N_ELEMENTS(tables); i++) {
        tl_table_view_set_empty_text(tables[i], _("No Type Chosen"), _("Choose a type in the table above."));
        tl_table_view_set_table(tables[i], NULL);
    }
}

TlTableView *tl_type_pane_init(GtkStack *pages)
{
    tl_pages_add_table(pages, "paths", _("Paths from Roots"), _("Paths"));
    TlTableView *references = tl_pages_add_table(pages, "references", _("Refers To"), _("References"));
    tl_stack_hide_unseen_pages(pages);
    return references;
}
