#include "base/text.h"
#include "cli/collecting.h"

#include <math.h>

static const TlTableColumn columns[] = {
    {"name", N_("Name"), TL_CELL_TEXT},
    {"state", N_("State"), TL_CELL_TEXT},
    {"pid", N_("Collector"), TL_CELL_INTEGER, TRUE},
    {"target", N_("Target"), TL_CELL_TEXT},
    {"profile", N_("Profile"), TL_CELL_TEXT, TRUE},
    {"providers", N_("Providers"), TL_CELL_LIST, TRUE},
    {"elapsed_ms", N_("Elapsed MSec"), TL_CELL_MS},
    {"events", N_("Events"), TL_CELL_COUNT},
    {"events_per_second", N_("Events a Second"), TL_CELL_COUNT, TRUE},
    {"lost", N_("Lost"), TL_CELL_COUNT},
    {"bytes", N_("Bytes"), TL_CELL_COUNT},
    {"limit_bytes", N_("Limit in Bytes"), TL_CELL_COUNT, TRUE},
    {"circular", N_("Circular"), TL_CELL_BOOLEAN, TRUE},
    {"cpu_percent", N_("Collector's CPU %"), TL_CELL_REAL, TRUE},
    {"round", N_("Round"), TL_CELL_INTEGER, TRUE},
    {"output", N_("File"), TL_CELL_TEXT},
    {"reason", N_("Reason"), TL_CELL_TEXT, TRUE},
    {"warnings", N_("Warnings"), TL_CELL_LIST, TRUE},
    {"masked", N_("Masked Values"), TL_CELL_COUNT, TRUE},
    {"target_cost_percent", N_("Estimated Cost in the Target, CPU %"), TL_CELL_REAL, TRUE},
};

static void add_session(TlTable *table, const TlSessionStatus *status)
{
    g_autofree char *output = g_utf8_make_valid(status->output, -1);
    tl_table_add_row(table, 0,
                     (TlCell[]){
                         tl_cell_text(status->name),
                         tl_cell_text(tl_session_state_get_key(status->state)),
                         tl_cell_integer(status->pid),
                         tl_cell_text(status->target),
                         tl_cell_text(status->profile),
                         tl_cell_list((const char *const *)status->providers),
                         tl_cell_ms(status->elapsed),
                         tl_cell_count(status->n_events),
                         tl_cell_count((guint64)llround(status->events_per_second)),
                         tl_cell_count(status->n_lost),
                         tl_cell_count(status->size),
                         tl_cell_count(status->size_limit),
                         tl_cell_boolean(status->circular),
                         tl_cell_real(round(status->cpu_percent * 10) / 10),
                         tl_cell_integer(status->round),
                         tl_cell_text(output),
                         tl_cell_text(status->reason),
                         tl_cell_list((const char *const *)status->warnings),
                         tl_cell_count(status->n_masked),
                         tl_cell_real(round(status->target_cost_percent * 10) / 10),
                     });
}

/* One session, for people: a line for each column that has something to say. */
static gboolean print_details(TlRun *run, const TlTable *table, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL), value = g_string_new(NULL);
    int width = 0;
    for (guint i = 0; i < G_N_ELEMENTS(columns); i++)
        width = MAX(width, (int)strlen(tl_table_column_get_title(&columns[i])));
    for (guint i = 0; i < G_N_ELEMENTS(columns); i++) {
        TlCell cell = tl_table_get_cell(table, 0, i);
        tl_cell_append_text(g_string_truncate(value, 0), &cell);
        if (value->len == 0)
            continue;
        g_string_append_printf(text, "%-*s  ", width, tl_table_column_get_title(&columns[i]));
        tl_text_append_visible(text, value->str, -1);
        g_string_append_c(text, '\n');
    }
    return tl_run_print(run, text->str, error);
}

static gboolean run_query(TlRun *run, GError **error)
{
    if (!tl_run_check_operands(run, 0, 1, error))
        return FALSE;
    const char *name = run->operands[0];
    g_autoptr(TlTable) table = tl_table_new(columns, G_N_ELEMENTS(columns));
    if (name == NULL) {
        g_autoptr(GPtrArray) all = tl_control_list(error);
        for (guint i = 0; all != NULL && i < all->len; i++)
            add_session(table, all->pdata[i]);
        if (all != NULL && all->len == 0 && run->format == TL_FORMAT_TABLE)
            return tl_run_print(run, _("You have no sessions.\n"), error);
        return all != NULL && tl_run_print_table(run, table, error);
    }
    gboolean is_logmans = strcmp(name, "providers") == 0;
    g_autoptr(TlSessionStatus) status = tl_control_query(name, is_logmans ? NULL : error);
    if (status == NULL)
        return is_logmans && tl_collecting_print_providers(run, NULL, error);
    add_session(table, status);
    return run->format == TL_FORMAT_TABLE ? print_details(run, table, error) : tl_run_print_table(run, table, error);
}

const TlVerb tl_verb_query = {
    .name = "query",
    .operands = "[NAME]",
    .summary = N_("List your sessions, or show one"),
    .description = N_("The state is running, triggered, stopping, finished, failed or dead."),
    .flags = TL_VERB_PRINTS,
    .respell = tl_collecting_respell,
    .run = run_query,
};
