#include "analysis/schedule/kernel-columns.h"

#include "analysis/sort.h"
#include "base/hash.h"
#include "base/search.h"
#include "facts/thread-ids.h"
#include "facts/walk.h"
#include "model/value-text.h"
#include "store/memo-file.h"

#define NEEDS (TL_BLOCK_TIME | TL_BLOCK_SOURCE | TL_BLOCK_PAYLOAD)

/* On which side of the event that gives it a file's name holds. */
typedef enum {
    VALID_BEFORE,
    VALID_AFTER,
    VALID_BOTH
} Validity;

static const char *const validities[] = {
    [VALID_BEFORE] = "before", [VALID_AFTER] = "after", [VALID_BOTH] = "both", NULL};

/* One event can be several of these facts, such as a disk transfer with a file and a time. So each has its own set. */
enum {
    KEY,
    NAME,
    VALID
};
static const char *const name_kinds[] = {"file.name"};
static const TlFactMember name_members[] = {[KEY] = {"key"}, [NAME] = {"name"}, [VALID] = {"valid", validities}};
static const TlFactSet name_facts = TL_FACT_SET(name_kinds, name_members);

enum {
    FILE_KEY,
    FILE_OBJECT
};
static const char *const file_kinds[] = {"file.reference"};
static const TlFactMember file_members[] = {[FILE_KEY] = {"key"}, [FILE_OBJECT] = {"object"}};
static const TlFactSet file_facts = TL_FACT_SET(file_kinds, file_members);

enum {
    TICKS,
    START_TICKS
};
static const char *const time_kinds[] = {"operation.time"};
static const TlFactMember time_members[] = {[TICKS] = {"ticks"}, [START_TICKS] = {"start_ticks"}};
static const TlFactSet time_facts = TL_FACT_SET(time_kinds, time_members);

enum {
    OLD,
    NEW,
    AWAKENED
};
static const char *const thread_kinds[] = {"thread.reference"};
static const TlFactMember thread_members[] = {[OLD] = {"old"}, [NEW] = {"new"}, [AWAKENED] = {"awakened"}};
static const TlFactSet thread_facts = TL_FACT_SET(thread_kinds, thread_members);

typedef struct {
    guint64 key;
    gint64 time;
    guint32 host;
    Validity validity;
    const char *name;
    guint64 position; /* of the event that gives it */
} FileName;

struct TlKernelFiles {
    const TlBinder *binder; /* of `file_facts` */
    GArray *names;          /* FileName, by host, key and time */
    GStringChunk *texts;
};

typedef struct {
    const TlBinder *binder; /* of `thread_facts` */
    const TlThreadIds *ids;
} Threads;

static const TlSource *get_source(const TlTrace *trace, const TlEvent *event)
{
    return tl_catalog_get_source(tl_trace_get_catalog(trace), event->source);
}

/* A member of the fact that the reader's event is, or NULL. Fills in `event`. */
static const TlValue *read_member(const TlBinder *binder, TlEventReader *reader, guint member, TlEvent *event)
{
    TlFact fact;
    tl_block_get_event(reader->block, reader->row, event);
    return tl_binder_match(binder, event, tl_event_reader_decode(reader), &fact) ? tl_fact_get(&fact, member) : NULL;
}

static void free_files(gpointer data)
{
    TlKernelFiles *files = data;
    g_array_unref(files->names);
    g_string_chunk_free(files->texts);
    g_free(files);
}

static int compare_file_names(gconstpointer left, gconstpointer right)
{
    const FileName *a = left, *b = right;
    if (a->host != b->host)
        return a->host < b->host ? -1 : 1;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

static TlKernelFiles *files_new(TlTrace *trace)
{
    TlKernelFiles *files = g_new(TlKernelFiles, 1);
    *files = (TlKernelFiles){tl_binder_get(trace, &file_facts), g_array_new(FALSE, FALSE, sizeof(FileName)),
                             g_string_chunk_new(4096)};
    return files;
}

static gpointer transfer_files(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    TlKernelFiles *files = result != NULL ? result : files_new(trace);
    tl_memo_file_array(file, files->names, TL_TEXT_MEMBERS(offsetof(FileName, name)));
    return files;
}

static gpointer build_files(TlTrace *trace, const TlTask *task, GError **error)
{
    TlKernelFiles *files = files_new(trace);
    g_auto(TlIdMap) latest = {0}; /* a key -> 1 + the index of its last name */
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &name_facts, TL_ALL_KINDS, TL_BLOCK_SOURCE, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        guint64 key = tl_fact_get_uint(fact, KEY, 0);
        if (key == 0 || tl_fact_get(fact, NAME) == NULL)
            continue;
        tl_value_append_text(g_string_truncate(text, 0), tl_fact_get(fact, NAME));
        FileName name = {key,
                         fact->event->time,
                         get_source(trace, fact->event)->host,
                         (Validity)tl_fact_get_uint(fact, VALID, VALID_BOTH),
                         g_string_chunk_insert_const(files->texts, text->str),
                         tl_fact_walk_get_position(walk)};
        guint32 found = tl_id_map_get(&latest, key);
        const FileName *last = found != 0 ? &g_array_index(files->names, FileName, found - 1) : NULL;
        if (last != NULL && last->host == name.host && last->name == name.name && last->validity != VALID_BEFORE &&
            name.validity != VALID_BEFORE)
            continue;
        g_array_append_val(files->names, name);
        tl_id_map_set(&latest, key, files->names->len);
    }
    if (!tl_sort_array(files->names, compare_file_names, task, error))
        g_clear_pointer(&files, free_files);
    return files;
}

const TlKernelFiles *tl_kernel_files_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build_files, free_files, "file names", transfer_files};
    return tl_trace_get_memo(trace, &memo, task, error);
}

static gconstpointer prepare_files(TlTrace *trace, const TlTask *task, GError **error)
{
    return tl_kernel_files_get(trace, task, error);
}

const char *tl_kernel_files_find(const TlKernelFiles *files, guint32 host, guint64 key, gint64 time, guint64 *position)
{
    FileName wanted = {key, time, host};
    const FileName *all = (const FileName *)(gpointer)files->names->data;
    gsize next = TL_PARTITION_POINT(files->names->len, n, compare_file_names(&all[n], &wanted) <= 0);
    for (gsize i = MAX(next, 1) - 1; i <= next && i < files->names->len; i++) {
        if (all[i].host == host && all[i].key == key &&
            (all[i].time == time || all[i].validity != (i < next ? VALID_BEFORE : VALID_AFTER))) {
            *position = all[i].position;
            return all[i].name;
        }
    }
    return NULL;
}

/* The name that the address in this member had at the time of the reader's event, or NULL. */
static const char *find_file_name(const TlKernelFiles *files, TlEventReader *reader, guint member)
{
    TlEvent event;
    guint64 position;
    const TlValue *key = read_member(files->binder, reader, member, &event);
    return key != NULL ? tl_kernel_files_find(files, get_source(reader->trace, &event)->host, tl_value_get_uint(key, 0),
                                              event.time, &position)
                       : NULL;
}

static gboolean refers_to_file(TlTrace *trace, guint32 type)
{
    return tl_binder_get_kinds(tl_binder_get(trace, &file_facts), type) != 0;
}

static TlCell get_file_name(gconstpointer files, TlEventReader *reader)
{
    const char *name = find_file_name(files, reader, FILE_KEY);
    return tl_cell_text(name != NULL ? name : find_file_name(files, reader, FILE_OBJECT));
}

const TlComputedColumn tl_column_file_name = {
    .name = "FileName",
    .automatic = TRUE,
    .needs = NEEDS,
    .applies = refers_to_file,
    .prepare = prepare_files,
    .get = get_file_name,
    .stands_in = TRUE,
};

static gconstpointer prepare_times(TlTrace *trace, const TlTask *task, GError **error)
{
    return tl_binder_get(trace, &time_facts);
}

static gboolean has_elapsed_ticks(TlTrace *trace, guint32 type)
{
    return tl_binder_get_kinds(tl_binder_get(trace, &time_facts), type) != 0;
}

gint64 tl_elapsed_from_ticks(const TlSource *source, gint64 end, const TlValue *duration, guint64 start_ticks)
{
    if (source->clock_frequency == 0 || (duration == NULL && start_ticks == 0))
        return TL_NO_TIME;
    guint64 ticks = duration != NULL ? tl_value_get_uint(duration, 0) : start_ticks - source->clock_at_start;
    guint64 span = (guint64)tl_time_from_ticks((gint64)ticks, source->clock_frequency);
    if (duration == NULL)
        span = (guint64)end - span - (guint64)source->start;
    return (gint64)span >= 0 ? (gint64)span : TL_NO_TIME;
}

static TlCell get_elapsed(gconstpointer binder, TlEventReader *reader)
{
    TlEvent event;
    const TlValue *duration = read_member(binder, reader, TICKS, &event);
    guint64 start_ticks = tl_value_get_uint(read_member(binder, reader, START_TICKS, &event), 0);
    return tl_cell_ms(tl_elapsed_from_ticks(get_source(reader->trace, &event), event.time, duration, start_ticks));
}

const TlComputedColumn tl_column_elapsed = {
    .name = "ElapsedTimeMSec",
    .numeric = TRUE,
    .automatic = TRUE,
    .needs = NEEDS,
    .applies = has_elapsed_ticks,
    .prepare = prepare_times,
    .get = get_elapsed,
    .stands_in = TRUE,
};

static gpointer build_threads(TlTrace *trace, const TlTask *task, GError **error)
{
    return g_memdup2(&(Threads){tl_binder_get(trace, &thread_facts), tl_thread_ids_get(trace)}, sizeof(Threads));
}

static gconstpointer prepare_threads(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build_threads, g_free};
    return tl_trace_get_memo(trace, &memo, task, error);
}

static gboolean refers_to_thread(TlTrace *trace, guint32 type, guint member)
{
    TlFact fact;
    return tl_binder_match_type(tl_binder_get(trace, &thread_facts), type, &fact) &&
           tl_fact_get_field(&fact, member) != NULL;
}

/* The process of the thread that this member names, or entry 0. */
static const TlProcess *find_process(const Threads *threads, TlEventReader *reader, guint member)
{
    const TlCatalog *catalog = tl_trace_get_catalog(reader->trace);
    TlEvent event;
    const TlValue *tid = read_member(threads->binder, reader, member, &event);
    guint32 host = get_source(reader->trace, &event)->host;
    guint32 thread =
        tid != NULL ? tl_thread_ids_find(threads->ids, host, (guint32)tl_value_get_uint(tid, 0), event.time) : 0;
    return tl_catalog_get_process_of(catalog, tl_catalog_get_thread(catalog, thread)->start <= event.time ? thread : 0);
}

static TlCell get_pid(const TlProcess *process)
{
    return process->pid >= 0 ? tl_cell_integer(process->pid) : tl_cell_null();
}

#define DEFINE_PROCESS_COLUMNS(role, Role, member)                                                                     \
    static gboolean has_##role(TlTrace *trace, guint32 type)                                                           \
    {                                                                                                                  \
        return refers_to_thread(trace, type, member);                                                                  \
    }                                                                                                                  \
    static TlCell get_##role##_name(gconstpointer threads, TlEventReader *reader)                                      \
    {                                                                                                                  \
        return tl_cell_text(find_process(threads, reader, member)->name);                                              \
    }                                                                                                                  \
    static TlCell get_##role##_id(gconstpointer threads, TlEventReader *reader)                                        \
    {                                                                                                                  \
        return get_pid(find_process(threads, reader, member));                                                         \
    }                                                                                                                  \
    const TlComputedColumn tl_column_##role##_process_name = {                                                         \
        Role "ProcessName", FALSE, FALSE, NEEDS, has_##role, prepare_threads, get_##role##_name, .stands_in = TRUE};   \
    const TlComputedColumn tl_column_##role##_process_id = {                                                           \
        Role "ProcessID", TRUE, FALSE, NEEDS, has_##role, prepare_threads, get_##role##_id, .stands_in = TRUE}

DEFINE_PROCESS_COLUMNS(old, "Old", OLD);
DEFINE_PROCESS_COLUMNS(new, "New", NEW);
DEFINE_PROCESS_COLUMNS(awakened, "Awakened", AWAKENED);
