#include "query/filter/process-filter.h"

#include "base/search.h"
#include "query/filter/regex.h"

/* The stretch in which an id means one thread: from its start to that of the next with the id. */
typedef struct {
    gint64 tid;
    guint32 host;
    guint32 thread;
    gint64 start;
} Life;

static const char *const switch_fields[][2] = {
    {"OldThreadID", "NewThreadID"},
    {"prev_pid", "next_pid"},
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlProcessFilter, tl_process_filter_free)

/* Windows shows a process as w3wp.exe, and the catalog has it as w3wp. */
static gboolean matches_with_suffix(TlRegex *regex, const TlProcess *process)
{
    g_autofree char *name = g_strconcat(process->name, ".exe", NULL);
    g_autofree char *label = g_strdup_printf("%s (%" G_GINT64_FORMAT ")", name, (gint64)process->pid);
    return tl_regex_match(regex, name, -1) || tl_regex_match(regex, label, -1);
}

static gboolean flag_processes(const TlCatalog *catalog, const TlInput *input, guint8 *flags, GError **error)
{
    memset(flags, 1, catalog->processes->len);
    if (tl_input_is_blank(input->text))
        return TRUE;
    gboolean inverted = input->text[0] == '!';
    gsize at = inverted ? 1 : 0;
    g_autoptr(TlRegex) regex = tl_regex_new_within(input->text + at, input, at, error);
    if (regex == NULL)
        return FALSE;

    g_autoptr(GString) label = g_string_new(NULL);
    gboolean has_suffix = strcasestr(input->text, ".exe") != NULL;
    flags[0] = (guint8)inverted;
    for (guint i = 1; i < catalog->processes->len; i++) {
        const TlProcess *process = tl_catalog_get_process(catalog, i);
        tl_process_append_label(g_string_truncate(label, 0), process);
        /* The name alone is tried too, so that ^name$ works. */
        gboolean found = tl_regex_match(regex, label->str, (gssize)label->len) ||
                         (process->name != NULL && (tl_regex_match(regex, process->name, -1) ||
                                                    (has_suffix && matches_with_suffix(regex, process))));
        flags[i] = found != inverted;
    }
    return tl_regex_check(regex, error);
}

static int compare_lives(gconstpointer a, gconstpointer b)
{
    const Life *x = a, *y = b;
    if (x->tid != y->tid)
        return x->tid < y->tid ? -1 : 1;
    if (x->host != y->host)
        return x->host < y->host ? -1 : 1;
    return (x->start > y->start) - (x->start < y->start);
}

static void find_switches(TlProcessFilter *filter, TlTrace *trace)
{
    for (guint type = 0; type < tl_trace_get_n_types(trace); type++) {
        const TlLayout *layout = tl_trace_get_type(trace, type)->layout;
        for (guint i = 0; i < G_N_ELEMENTS(switch_fields); i++) {
            const TlField *old = tl_layout_find_field(layout, switch_fields[i][0]);
            const TlField *new = tl_layout_find_field(layout, switch_fields[i][1]);
            if (old == NULL || new == NULL)
                continue;
            if (filter->switches == NULL)
                filter->switches = g_malloc0_n(tl_trace_get_n_types(trace), sizeof *filter->switches);
            filter->switches[type][0] = old;
            filter->switches[type][1] = new;
        }
    }

    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    for (guint i = 1; filter->switches != NULL && catalog->sources->len > 0 && i < catalog->threads->len; i++) {
        const TlThread *thread = tl_catalog_get_thread(catalog, i);
        guint32 host = tl_catalog_get_source(catalog, tl_catalog_get_process_of(catalog, i)->source)->host;
        g_array_append_vals(filter->lives, &(Life){thread->tid, host, i, thread->start}, 1);
    }
    g_array_sort(filter->lives, compare_lives);
}

TlProcessFilter *tl_process_filter_new(TlTrace *trace, const TlFilter *wanted, TlInputPlace *place, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(TlProcessFilter) filter = g_new0(TlProcessFilter, 1);
    filter->processes = g_malloc(catalog->processes->len);
    filter->threads = g_malloc(catalog->threads->len);
    filter->lives = g_array_new(FALSE, FALSE, sizeof(Life));
    if (!flag_processes(catalog, &(TlInput){TL_INPUT_PROCESS, wanted->process, place}, filter->processes, error))
        return NULL;

    filter->passes_all = TRUE;
    for (guint i = 0; i < catalog->threads->len; i++) {
        const TlThread *thread = tl_catalog_get_thread(catalog, i);
        filter->threads[i] = filter->processes[thread->process] && (wanted->thread == 0 || wanted->thread == i) &&
                             (wanted->tid == -1 || wanted->tid == thread->tid);
        filter->passes_all &= filter->threads[i];
    }
    /* An inverted filter must not bring back the switches of the process that it leaves out. */
    if (!filter->passes_all && (wanted->process == NULL || wanted->process[0] != '!'))
        find_switches(filter, trace);
    return g_steal_pointer(&filter);
}

void tl_process_filter_free(TlProcessFilter *filter)
{
    if (filter == NULL)
        return;
    g_free(filter->processes);
    g_free(filter->threads);
    g_free(filter->switches);
    g_array_unref(filter->lives);
    g_free(filter);
}

static gboolean passes_id(const TlProcessFilter *filter, const Life *wanted)
{
    const Life *lives = (const Life *)filter->lives->data;
    gsize after = TL_PARTITION_POINT(filter->lives->len, i, compare_lives(&lives[i], wanted) <= 0);
    const Life *life = after > 0 ? &lives[after - 1] : NULL;
    return life != NULL && life->tid == wanted->tid && life->host == wanted->host && filter->threads[life->thread];
}

static gboolean passes_as_switch(const TlProcessFilter *filter, TlEventReader *reader, guint row)
{
    const TlBlock *block = reader->block;
    const TlField *const *fields = filter->switches[block->type[row]];
    TlBlockColumns needs = TL_BLOCK_PAYLOAD | TL_BLOCK_TIME | TL_BLOCK_SOURCE;
    if (fields[0] == NULL || ((block->loaded & needs) != needs && !tl_event_reader_load(reader, reader->index, needs)))
        return FALSE;

    tl_event_reader_set_row(reader, row);
    const TlRecord *record = tl_event_reader_decode(reader);
    guint32 host = tl_catalog_get_source(tl_trace_get_catalog(reader->trace), block->source[row])->host;
    for (guint i = 0; i < 2; i++) {
        const TlValue *id = tl_record_get(record, fields[i]);
        if (id != NULL && passes_id(filter, &(Life){(gint64)tl_value_get_uint(id, 0), host, 0, block->time[row]}))
            return TRUE;
    }
    return FALSE;
}

guint tl_process_filter_keep(const TlProcessFilter *filter, TlEventReader *reader, guint16 *rows, guint count)
{
    if (filter->passes_all || count == 0)
        return count;
    if (!tl_event_reader_load(reader, reader->index, TL_BLOCK_THREAD))
        return 0;
    guint kept = 0;
    for (guint i = 0; i < count; i++) {
        guint16 row = rows[i];
        gboolean passes = filter->threads[reader->block->thread[row]];
        if (!passes && filter->switches != NULL) {
            passes = passes_as_switch(filter, reader, row);
            if (filter->switches[reader->block->type[row]][0] != NULL && !(reader->block->loaded & TL_BLOCK_PAYLOAD))
                return 0;
        }
        rows[kept] = row;
        kept += passes ? 1 : 0;
    }
    return kept;
}

void tl_filter_set_process(TlFilter *filter, TlTrace *trace, guint32 index)
{
    const TlProcess *process = tl_catalog_get_process(tl_trace_get_catalog(trace), index);
    g_autofree char *name = g_regex_escape_string(process->name ? process->name : "", -1);
    g_free(filter->process);
    filter->process = g_strchug(g_strdup_printf("%s (%" G_GINT64_FORMAT ")", name, process->pid));
}
