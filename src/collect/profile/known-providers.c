#include "collect/profile/known-providers.h"

#include "collect/profile/profile.h"

static void add_event_sources(TlTable *table)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_load_from_data(file, tl_profile_get_resource("known-providers.ini"), (gsize)-1, 0, NULL);
    g_auto(GStrv) names = g_key_file_get_groups(file, NULL);
    for (guint i = 0; names[i] != NULL; i++) {
        g_autofree char *description = g_key_file_get_locale_string(file, names[i], "Description", NULL, NULL);
        g_auto(GStrv) keywords = g_key_file_get_string_list(file, names[i], "Keywords", NULL, NULL);
        tl_table_add_row(table, i,
                         (TlCell[]){tl_cell_text(names[i]), tl_cell_text("eventsource"), tl_cell_text(description),
                                    tl_cell_list((const char *const *)keywords)});
    }
}

void tl_known_providers_add(TlTable *table, const char *const *names, const char *kind, const char *description)
{
    for (; *names != NULL; names++)
        tl_table_add_row(
            table, tl_table_get_n_rows(table),
            (TlCell[]){tl_cell_text(*names), tl_cell_text(kind), tl_cell_text(description), tl_cell_list(NULL)});
}

TlTable *tl_known_providers_list(TlAccess *access, char **lack)
{
    static const TlTableColumn columns[] = {
        {"name", N_("Name"), TL_CELL_TEXT},
        {"kind", N_("Kind"), TL_CELL_TEXT},
        {"description", N_("Description"), TL_CELL_TEXT},
        {"keywords", N_("Keywords"), TL_CELL_LIST},
    };
    TlTable *table = tl_table_new(columns, G_N_ELEMENTS(columns));
    add_event_sources(table);
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) tracepoints = access != NULL ? tl_access_list_tracepoints(access, &error) : NULL;
    if (tracepoints != NULL)
        tl_known_providers_add(table, (const char *const *)tracepoints, "tracepoint", NULL);
    else if (lack != NULL && error != NULL)
        *lack = g_strdup_printf(_("The kernel's tracepoints are not listed: %s"), error->message);
    else if (lack != NULL)
        *lack = g_strdup(_("The kernel's tracepoints are not listed."));
    return table;
}
