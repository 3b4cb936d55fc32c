/* Findings of a large trace, kept in the cache for the next process. */
#include "analysis/findings/rules.h"
#include "store/memo-file.h"

static void transfer_static_text(TlMemoFile *file, const char **text)
{
    tl_memo_file_text(file, text);
    if (tl_memo_file_is_reading(file))
        *text = g_intern_string(*text);
}

static void transfer_own_text(TlMemoFile *file, char **text)
{
    const char *lent = *text;
    tl_memo_file_text(file, &lent);
    if (tl_memo_file_is_reading(file))
        *text = g_strdup(lent);
}

static void transfer_finding(TlMemoFile *file, TlFinding *finding)
{
    transfer_static_text(file, &finding->kind);
    tl_memo_file_value(file, finding->severity);
    transfer_own_text(file, &finding->summary);
    tl_memo_file_value(file, finding->cost);
    tl_memo_file_value(file, finding->range);
    tl_memo_file_value(file, finding->process);
    transfer_static_text(file, &finding->evidence.verb);
    transfer_static_text(file, &finding->evidence.options);
    transfer_static_text(file, &finding->evidence.view);
    transfer_own_text(file, &finding->evidence.where);
    transfer_own_text(file, &finding->evidence.type_name);
    tl_memo_file_value(file, finding->evidence.has_request);
    tl_memo_file_value(file, finding->evidence.request);
    tl_memo_file_value(file, finding->baseline_cost);
}

/* Those from index `first` on. Closes the file. */
static gboolean transfer_findings(TlMemoFile *file, GArray *findings, guint first)
{
    guint count = (guint)tl_memo_file_number(file, findings->len - first);
    for (guint i = first; i < first + count; i++) {
        if (tl_memo_file_is_reading(file))
            g_array_append_vals(findings, &(TlFinding){0}, 1);
        transfer_finding(file, &g_array_index(findings, TlFinding, i));
    }
    return tl_memo_file_close(file);
}

void tl_search_apply_or_read(TlSearch *search, void (*rules)(TlSearch *))
{
    /* The translation of the empty text is the header of the catalog, which tells the languages apart. */
    g_autofree char *name = g_strconcat("findings", gettext(""), NULL);
    gboolean is_of_whole_trace = search->filter == NULL || tl_filter_is_empty(search->filter);
    guint first = search->findings->len;
    TlMemoFile *file = is_of_whole_trace ? tl_memo_file_open(search->trace, name, search->task) : NULL;
    if (file != NULL && transfer_findings(file, search->findings, first))
        return;
    g_array_set_size(search->findings, first);
    rules(search);
    if (is_of_whole_trace && search->error == NULL && tl_task_check(search->task, NULL) &&
        (file = tl_memo_file_create(search->trace, name, search->task)) != NULL)
        transfer_findings(file, search->findings, first);
}
