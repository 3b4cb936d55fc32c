#include "analysis/schedule/kernel-columns.h"

#include "analysis/schedule/ids.h"
#include "analysis/sort.h"
#include "base/hash.h"
#include "model/value-text.h"
#include "store/walk.h"

#define NEEDS (TL_BLOCK_TIME | TL_BLOCK_SOURCE | TL_BLOCK_PAYLOAD)

/* The kernel reuses addresses and ids, so a name holds only on one side of the event that gives it. */
enum {
    HOLDS_AFTER = 1,
    HOLDS_BEFORE = 2
};

typedef struct {
    guint64 key;
    gint64 time;
    guint32 host;
    guint32 holds;
    gconstpointer meaning;
} Naming;

typedef struct {
    GArray *namings; /* by host, key and time */
    GStringChunk *texts;
} Names;

static const struct {
    const char *type;
    const char *key;
    guint holds;
} file_namers[] = {
    {"Windows Kernel/FileIO/Name", "FileKey", HOLDS_AFTER | HOLDS_BEFORE},
    {"Windows Kernel/FileIO/FileRundown", "FileKey", HOLDS_AFTER | HOLDS_BEFORE},
    {"Windows Kernel/FileIO/FileCreate", "FileKey", HOLDS_AFTER},
    {"Windows Kernel/FileIO/FileDelete", "FileKey", HOLDS_BEFORE},
    {"Windows Kernel/FileIO/Create", "FileObject", HOLDS_AFTER},
    {"Microsoft-Windows-Kernel-File/NameCreate", "FileKey", HOLDS_AFTER},
    {"Microsoft-Windows-Kernel-File/NameDelete", "FileKey", HOLDS_BEFORE},
    {"Microsoft-Windows-Kernel-File/Create", "FileObject", HOLDS_AFTER},
};

static Names *new_names(void)
{
    return g_memdup2(&(Names){g_array_new(FALSE, FALSE, sizeof(Naming)), g_string_chunk_new(4096)}, sizeof(Names));
}

static void free_names(gpointer data)
{
    Names *names = data;
    g_array_unref(names->namings);
    g_string_chunk_free(names->texts);
    g_free(names);
}

static int compare_namings(gconstpointer left, gconstpointer right)
{
    const Naming *a = left, *b = right;
    if (a->host != b->host)
        return a->host < b->host ? -1 : 1;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

static guint32 get_host(const TlTrace *trace, guint32 source)
{
    return tl_catalog_get_source(tl_trace_get_catalog(trace), source)->host;
}

/* What the value of the reader's field meant at the time of its event, or NULL. */
static gconstpointer look_up(const Names *names, TlEventReader *reader, const char *field)
{
    const TlValue *key = tl_record_find(tl_event_reader_decode(reader), field);
    if (key == NULL)
        return NULL;
    Naming wanted = {tl_value_get_uint(key, 0), reader->block->time[reader->row],
                     get_host(reader->trace, reader->block->source[reader->row])};
    const Naming *all = (const Naming *)(gpointer)names->namings->data;
    guint low = 0, count = names->namings->len;
    for (guint high = count; low < high;) {
        guint middle = low + (high - low) / 2;
        if (compare_namings(&all[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (guint i = MAX(low, 1) - 1; i <= low && i < count; i++)
        if (all[i].host == wanted.host && all[i].key == wanted.key &&
            (all[i].time == wanted.time || all[i].holds & (i < low ? HOLDS_AFTER : HOLDS_BEFORE)))
            return all[i].meaning;
    return NULL;
}

static gboolean kernel_type_has(TlTrace *trace, guint32 index, const char *field)
{
    const TlType *type = tl_trace_get_type(trace, index);
    return (g_str_equal(type->provider, "Windows Kernel") ||
            g_str_equal(type->provider, "Microsoft-Windows-Kernel-File")) &&
           tl_layout_find_field(type->layout, field) != NULL;
}

static gpointer build_files(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autofree guint8 *namers = g_malloc0(tl_trace_get_n_types(trace) + 1); /* 1 + the index in file_namers */
    for (guint i = 0; i < G_N_ELEMENTS(file_namers); i++) {
        for (guint type = 0; type < tl_trace_get_n_types(trace); type++) {
            if (g_str_equal(tl_trace_get_type(trace, type)->name, file_namers[i].type))
                namers[type] = (guint8)(i + 1);
        }
    }

    Names *names = new_names();
    g_auto(TlIdMap) latest = {0}; /* key -> 1 + the index of its last naming */
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, namers, NEEDS, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        const TlRecord *record = tl_walk_decode(walk);
        guint namer = namers[event->type] - 1u;
        guint64 key = tl_value_get_uint(tl_record_find(record, file_namers[namer].key), 0);
        const TlValue *name = tl_record_find(record, "FileName");
        if (key == 0 || name == NULL)
            continue;
        tl_value_append_text(g_string_truncate(text, 0), name);
        Naming naming = {key, event->time, get_host(trace, event->source), file_namers[namer].holds,
                         g_string_chunk_insert_const(names->texts, text->str)};
        guint32 found = tl_id_map_get(&latest, key);
        const Naming *last = found != 0 ? &g_array_index(names->namings, Naming, found - 1) : NULL;
        if (last != NULL && last->host == naming.host && last->meaning == naming.meaning &&
            (last->holds & naming.holds & HOLDS_AFTER))
            continue;
        g_array_append_val(names->namings, naming);
        tl_id_map_set(&latest, key, names->namings->len);
    }
    if (!tl_sort_array(names->namings, compare_namings, task, error))
        g_clear_pointer(&names, free_names);
    return names;
}

static gconstpointer prepare_files(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build_files, free_names};
    return tl_trace_get_memo(trace, &memo, task, error);
}

static gboolean lacks_file_name(TlTrace *trace, guint32 type)
{
    return (kernel_type_has(trace, type, "FileKey") || kernel_type_has(trace, type, "FileObject")) &&
           !kernel_type_has(trace, type, "FileName");
}

static TlDatum get_file_name(gconstpointer names, TlEventReader *reader)
{
    const char *name = look_up(names, reader, "FileKey");
    return tl_datum_from_text(name != NULL ? name : look_up(names, reader, "FileObject"));
}

const TlComputedColumn tl_column_file_name = {"FileName",      FALSE,         TRUE,          NEEDS,
                                              lacks_file_name, prepare_files, get_file_name, .stands_in = TRUE};

static gconstpointer prepare_catalog(TlTrace *trace, const TlTask *task, GError **error)
{
    return tl_trace_get_catalog(trace);
}

static gboolean has_elapsed_ticks(TlTrace *trace, guint32 type)
{
    return kernel_type_has(trace, type, "HighResResponseTime") || kernel_type_has(trace, type, "InitialTime");
}

static TlDatum get_elapsed(gconstpointer catalog, TlEventReader *reader)
{
    const TlSource *source = tl_catalog_get_source(catalog, reader->block->source[reader->row]);
    const TlRecord *record = tl_event_reader_decode(reader);
    const TlValue *response = tl_record_find(record, "HighResResponseTime");
    guint64 initial = tl_value_get_uint(tl_record_find(record, "InitialTime"), 0);
    if (source->clock_frequency == 0 || (response == NULL && initial == 0))
        return (TlDatum){0};
    guint64 ticks = response != NULL ? tl_value_get_uint(response, 0) : initial - source->clock_at_start;
    guint64 span = (guint64)tl_time_from_ticks((gint64)ticks, source->clock_frequency);
    if (response == NULL)
        span = (guint64)reader->block->time[reader->row] - span - (guint64)source->start;
    return (gint64)span >= 0 ? (TlDatum){TL_DATUM_SPAN, .number = span} : (TlDatum){0};
}

const TlComputedColumn tl_column_elapsed = {
    "ElapsedTimeMSec", TRUE, TRUE, NEEDS, has_elapsed_ticks, prepare_catalog, get_elapsed, .stands_in = TRUE};

static gpointer build_threads(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(TlThreadIds) ids = tl_thread_ids_new(catalog);
    Names *names = new_names();
    for (guint i = 1; i < catalog->threads->len; i++) {
        const TlThread *thread = tl_catalog_get_thread(catalog, i);
        const TlProcess *process = tl_catalog_get_process(catalog, thread->process);
        if (thread->process == 0 || thread->tid < 0)
            continue;
        Naming naming = {(guint64)thread->tid, tl_thread_ids_get_start(ids, i), get_host(trace, process->source),
                         HOLDS_AFTER, process};
        g_array_append_val(names->namings, naming);
    }
    g_array_sort(names->namings, compare_namings);
    return names;
}

static gconstpointer prepare_threads(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build_threads, free_names};
    return tl_trace_get_memo(trace, &memo, task, error);
}

static TlDatum get_name(const TlProcess *process)
{
    return tl_datum_from_text(process != NULL ? process->name : NULL);
}

static TlDatum get_id(const TlProcess *process)
{
    return process != NULL && process->pid >= 0 ? (TlDatum){TL_DATUM_INT, .ns = process->pid} : (TlDatum){0};
}

#define DEFINE_PROCESS_COLUMNS(role, Role)                                                                             \
    static gboolean has_##role(TlTrace *trace, guint32 type)                                                           \
    {                                                                                                                  \
        return kernel_type_has(trace, type, Role "ThreadID");                                                          \
    }                                                                                                                  \
    static TlDatum get_##role##_name(gconstpointer names, TlEventReader *reader)                                       \
    {                                                                                                                  \
        return get_name(look_up(names, reader, Role "ThreadID"));                                                      \
    }                                                                                                                  \
    static TlDatum get_##role##_id(gconstpointer names, TlEventReader *reader)                                         \
    {                                                                                                                  \
        return get_id(look_up(names, reader, Role "ThreadID"));                                                        \
    }                                                                                                                  \
    const TlComputedColumn tl_column_##role##_process_name = {                                                         \
        Role "ProcessName", FALSE, FALSE, NEEDS, has_##role, prepare_threads, get_##role##_name, .stands_in = TRUE};   \
    const TlComputedColumn tl_column_##role##_process_id = {                                                           \
        Role "ProcessID", TRUE, FALSE, NEEDS, has_##role, prepare_threads, get_##role##_id, .stands_in = TRUE}

DEFINE_PROCESS_COLUMNS(old, "Old");
DEFINE_PROCESS_COLUMNS(new, "New");
DEFINE_PROCESS_COLUMNS(awakened, "Awakened");
