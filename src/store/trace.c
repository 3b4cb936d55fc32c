#include "store/trace.h"

#include "base/search.h"
#include "store/archive.h"
#include "store/derived.h"
#include "store/live/live-reader.h"
#include "store/memo-file.h"
#include "store/tables/code-tables.h"
#include "store/type-layouts.h"

/* How soon a task that waits for another's memo notices that it was cancelled. */
#define MEMO_POLL_US (20 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    const TlMemo *memo;
    gpointer result;
} Kept;

struct TlTrace {
    TlArchive *archive;
    TlTypeLayouts binding;
    GStrv origins;
    const TlQueryExtensions *extensions;
    gboolean trusted;
    guint32 first_serial; /* of the archive before all refreshes */
    const TlMemoCache *memo_cache;
    guint64 version;
    GMutex mutex; /* for the two arrays */
    GCond memo_ended;
    GArray *kept;        /* Kept, in the order finished: a memo comes after those that it was built from */
    GPtrArray *building; /* TlMemo */
};

TlTrace *tl_archive_bind(TlArchive *archive, TlSchemas *schemas)
{
    TlTrace *trace = g_atomic_rc_box_new0(TlTrace);
    trace->archive = tl_archive_ref(archive);
    trace->first_serial = archive->serial;
    tl_type_layouts_init(&trace->binding, archive->catalog, archive->type_counts, schemas);
    g_mutex_init(&trace->mutex);
    g_cond_init(&trace->memo_ended);
    trace->kept = g_array_new(FALSE, FALSE, sizeof(Kept));
    trace->building = g_ptr_array_new();
    return trace;
}

TlArchive *tl_archive_of_trace(const TlTrace *trace)
{
    return trace->archive;
}

TlTrace *tl_trace_open(const char *path, TlSchemas *schemas, GError **error)
{
    g_autoptr(TlArchive) archive = tl_archive_open(path, error);
    if (archive == NULL)
        return NULL;
    tl_archive_drop_missing_end(archive);
    return tl_archive_bind(archive, schemas);
}

TlTrace *tl_trace_rebind(TlTrace *trace, TlSchemas *schemas)
{
    TlTrace *rebound = tl_archive_bind(trace->archive, schemas);
    rebound->origins = g_strdupv(trace->origins);
    rebound->extensions = trace->extensions;
    rebound->trusted = trace->trusted;
    tl_trace_set_memo_cache(rebound, trace->memo_cache, trace->version);
    return rebound;
}

/* A live archive is followed if it has been moved. */
static char *dup_current_path(const TlArchive *archive)
{
    g_autoptr(GRecMutexLocker) lock = tl_database_lock(archive->database);
    char *path = tl_live_reader_dup_path(archive->database->handle);
    return path != NULL ? path : g_strdup(archive->path);
}

TlTrace *tl_trace_refresh(TlTrace *trace, GError **error)
{
    g_autofree char *path = dup_current_path(trace->archive);
    TlTrace *fresh = tl_trace_open(path, trace->binding.user, error);
    if (fresh != NULL) {
        fresh->origins = g_strdupv(trace->origins);
        fresh->extensions = trace->extensions;
        fresh->first_serial = trace->first_serial;
    }
    return fresh;
}

static gboolean has_same_owners(const TlCatalog *catalog, const TlCatalog *earlier)
{
    gboolean same =
        catalog->processes->len >= earlier->processes->len && catalog->threads->len >= earlier->threads->len;
    for (guint32 i = 0; same && i < earlier->processes->len; i++) {
        const TlProcess *a = tl_catalog_get_process(catalog, i), *b = tl_catalog_get_process(earlier, i);
        same = a->pid == b->pid && a->source == b->source && g_strcmp0(a->name, b->name) == 0 &&
               g_strcmp0(a->container, b->container) == 0;
    }
    for (guint32 i = 0; same && i < earlier->threads->len; i++) {
        const TlThread *a = tl_catalog_get_thread(catalog, i), *b = tl_catalog_get_thread(earlier, i);
        same = a->tid == b->tid && a->process == b->process && a->start == b->start && g_strcmp0(a->name, b->name) == 0;
    }
    return same;
}

static gboolean has_same_sources(const TlCatalog *catalog, const TlCatalog *earlier)
{
    gboolean same =
        catalog->sources->len == earlier->sources->len && catalog->properties->len == earlier->properties->len;
    for (guint32 i = 0; same && i < earlier->sources->len; i++) {
        const TlSource *a = tl_catalog_get_source(catalog, i), *b = tl_catalog_get_source(earlier, i);
        same = tl_guid_equal(&a->origin, &b->origin) && a->start == b->start && a->start_utc == b->start_utc &&
               g_strcmp0(a->machine, b->machine) == 0;
    }
    return same;
}

static gboolean has_same_types(const TlTrace *trace, const TlTrace *earlier)
{
    gboolean same = tl_trace_get_n_types(trace) == tl_trace_get_n_types(earlier);
    for (guint32 i = 0; same && i < tl_trace_get_n_types(trace); i++)
        same = tl_trace_get_type(trace, i)->name_index == tl_trace_get_type(earlier, i)->name_index;
    return same && tl_trace_hash_layouts(trace) == tl_trace_hash_layouts(earlier);
}

gboolean tl_trace_continues(const TlTrace *trace, const TlTrace *earlier)
{
    const TlArchive *now = trace->archive, *before = earlier->archive;
    return !now->finished && !before->finished && trace->first_serial == earlier->first_serial &&
           now->origin == before->origin && tl_trace_get_n_damaged(earlier) == 0 &&
           has_same_sources(now->catalog, before->catalog) && has_same_owners(now->catalog, before->catalog) &&
           has_same_types(trace, earlier);
}

/* A live archive gives a block a new id whenever it stores it anew. */
int tl_trace_find_earlier_block(const TlTrace *trace, guint index, const TlTrace *earlier)
{
    const TlBlockSummary *block = tl_trace_get_block(trace, index);
    for (guint i = tl_trace_find_block_at(earlier, block->end);
         i < tl_trace_get_n_blocks(earlier) && tl_trace_get_block(earlier, i)->end == block->end; i++)
        if (g_array_index(earlier->archive->block_ids, gint64, i) ==
            g_array_index(trace->archive->block_ids, gint64, index))
            return (int)i;
    return -1;
}

void tl_trace_set_extensions(TlTrace *trace, const TlQueryExtensions *extensions)
{
    trace->extensions = extensions;
}

const TlQueryExtensions *tl_trace_get_extensions(const TlTrace *trace)
{
    return trace->extensions;
}

void tl_trace_set_origins(TlTrace *trace, const char *const *paths)
{
    g_strfreev(trace->origins);
    trace->origins = g_strdupv((GStrv)paths);
}

const char *const *tl_trace_get_origins(const TlTrace *trace)
{
    static const char *const none[] = {NULL};
    return trace->origins != NULL ? (const char *const *)trace->origins : none;
}

void tl_trace_trust(TlTrace *trace)
{
    trace->trusted = TRUE;
}

TlCatalog *tl_trace_edit_catalog(TlTrace *trace)
{
    return trace->archive->catalog;
}

TlTrace *tl_trace_ref(TlTrace *trace)
{
    return g_atomic_rc_box_acquire(trace);
}

static void clear_trace(gpointer data)
{
    TlTrace *trace = data;
    for (guint i = trace->kept->len; i-- > 0;)
        g_array_index(trace->kept, Kept, i).memo->free(g_array_index(trace->kept, Kept, i).result);
    g_strfreev(trace->origins);
    g_array_unref(trace->kept);
    g_ptr_array_unref(trace->building);
    g_mutex_clear(&trace->mutex);
    g_cond_clear(&trace->memo_ended);
    tl_type_layouts_clear(&trace->binding);
    tl_archive_unref(trace->archive);
}

void tl_trace_unref(TlTrace *trace)
{
    g_atomic_rc_box_release_full(trace, clear_trace);
}

const char *tl_trace_get_path(const TlTrace *trace)
{
    return trace->archive->path;
}

const TlCatalog *tl_trace_get_catalog(const TlTrace *trace)
{
    return trace->archive->catalog;
}

guint64 tl_trace_get_n_events(const TlTrace *trace)
{
    return trace->archive->n_events;
}

guint64 tl_trace_get_n_listed(const TlTrace *trace)
{
    guint64 count = 0;
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++)
        if (!(trace->binding.types[i].stored->flags & TL_TYPE_CONTEXT))
            count += trace->binding.types[i].count;
    return count;
}

gint64 tl_trace_get_start_utc(const TlTrace *trace)
{
    const TlCatalog *catalog = trace->archive->catalog;
    for (guint i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        if (source->start_utc != TL_NO_TIME)
            return CLAMP(source->start_utc - source->start, -2 * TL_MAX_TIME, 2 * TL_MAX_TIME);
    }
    return TL_NO_TIME;
}

gint64 tl_trace_get_start(const TlTrace *trace)
{
    return tl_trace_get_n_blocks(trace) > 0 ? MIN(tl_trace_get_block(trace, 0)->start, 0) : 0;
}

gint64 tl_trace_get_end(const TlTrace *trace)
{
    guint n_blocks = tl_trace_get_n_blocks(trace);
    gint64 end = n_blocks > 0 ? MAX(tl_trace_get_block(trace, n_blocks - 1)->end, 0) : 0;
    const TlCatalog *catalog = trace->archive->catalog;
    for (guint i = 0; i < catalog->sources->len; i++)
        end = MAX(end, tl_catalog_get_source(catalog, i)->end);
    return end;
}

gboolean tl_trace_is_finished(const TlTrace *trace)
{
    return trace->archive->finished;
}

guint tl_trace_get_n_types(const TlTrace *trace)
{
    return trace->archive->catalog->types->len;
}

const TlType *tl_trace_get_type(const TlTrace *trace, guint32 type)
{
    return &trace->binding.types[type];
}

guint tl_trace_get_n_names(const TlTrace *trace)
{
    return trace->binding.names->len;
}

const TlTypeName *tl_trace_get_name(const TlTrace *trace, guint index)
{
    return &g_array_index(trace->binding.names, TlTypeName, index);
}

static int locate_name(gconstpointer name, gconstpointer element)
{
    return tl_type_layouts_compare_names(name, ((const TlTypeName *)element)->name);
}

const TlTypeName *tl_trace_find_name(const TlTrace *trace, const char *name)
{
    const GArray *names = trace->binding.names;
    return names->len > 0 ? bsearch(name, names->data, names->len, sizeof(TlTypeName), locate_name) : NULL;
}

guint tl_trace_get_n_blocks(const TlTrace *trace)
{
    return trace->archive->blocks->len;
}

const TlBlockSummary *tl_trace_get_block(const TlTrace *trace, guint index)
{
    return &g_array_index(trace->archive->blocks, TlBlockSummary, index);
}

guint tl_trace_find_block(const TlTrace *trace, guint64 position)
{
    const TlBlockSummary *blocks = (const TlBlockSummary *)trace->archive->blocks->data;
    return (guint)TL_PARTITION_POINT(tl_trace_get_n_blocks(trace), i,
                                     blocks[i].first_event + blocks[i].n_events <= position);
}

guint tl_trace_find_block_at(const TlTrace *trace, gint64 time)
{
    return (guint)TL_PARTITION_POINT(tl_trace_get_n_blocks(trace), i, tl_trace_get_block(trace, (guint)i)->end < time);
}

gboolean tl_block_load(TlBlock *block, TlTrace *trace, guint index, TlBlockColumns columns)
{
    return tl_archive_load_block(trace->archive, index, columns, NULL, block);
}

gboolean tl_block_load_payloads(TlBlock *block, TlTrace *trace, guint index, const guint8 *wanted)
{
    return tl_archive_load_block(trace->archive, index, wanted != NULL ? TL_BLOCK_SIZE : TL_BLOCK_PAYLOAD, wanted,
                                 block);
}

guint tl_trace_get_n_damaged(const TlTrace *trace)
{
    TlArchive *archive = trace->archive;
    return archive->n_unlisted + tl_stack_reader_get_n_damaged(archive->stacks) +
           (guint)(g_atomic_int_get(&archive->n_damaged) + (guint)g_atomic_int_get(&archive->derived_is_damaged) +
                   g_atomic_int_get(&archive->n_damaged_code[0]) + g_atomic_int_get(&archive->n_damaged_code[1]));
}

gboolean tl_trace_is_block_damaged(const TlTrace *trace, guint index)
{
    return trace->archive->damaged != NULL && g_atomic_int_get(&trace->archive->damaged[index]);
}

void tl_trace_decode(const TlTrace *trace, const TlEvent *event, TlRecord *record)
{
    const TlType *type = &trace->binding.types[event->type];
    tl_record_decode(record, type->layout, type->stored->pointer_size, event->payload, event->size);
}

guint32 tl_trace_get_n_stacks(const TlTrace *trace)
{
    return tl_stack_reader_get_count(trace->archive->stacks);
}

void tl_trace_read_stack(TlTrace *trace, guint32 stack, GArray *frames)
{
    tl_stack_reader_append(trace->archive->stacks, stack, g_array_set_size(frames, 0));
}

gboolean tl_trace_has_derived(const TlTrace *trace)
{
    /* The values are stored by position, which a block that is not listed shifts. */
    return trace->archive->has_derived && trace->archive->n_unlisted == 0;
}

void tl_trace_read_derived(TlTrace *trace, guint64 chunk, GByteArray *bytes)
{
    g_auto(TlCodec) codec = {0};
    TlFetch found = tl_database_fetch(trace->archive->database, "derived", (gint64)chunk, tl_codec_get_packed(&codec));
    gssize size = found == TL_FETCH_OK ? tl_codec_get_size(&codec, TL_MAX_DERIVED_BYTES) : -1;
    if (size >= 0 && tl_codec_unpack_bytes(&codec, g_byte_array_set_size(bytes, (guint)size)->data, (gsize)size))
        return;
    g_byte_array_set_size(bytes, 0);
    if (found != TL_FETCH_ABSENT)
        g_atomic_int_set(&trace->archive->derived_is_damaged, 1);
}

void tl_trace_read_modules(TlTrace *trace, void (*func)(const TlModule *, gpointer), gpointer data)
{
    TlArchive *archive = trace->archive;
    if (archive->database == NULL)
        return;
    guint n_damaged = tl_code_read_modules(archive->database, archive->catalog, archive->origin, func, data);
    g_atomic_int_set(&archive->n_damaged_code[0], (gint)n_damaged);
}

void tl_trace_read_symbols(TlTrace *trace, void (*func)(const TlSymbol *, gpointer), gpointer data)
{
    TlArchive *archive = trace->archive;
    if (archive->database == NULL)
        return;
    guint n_damaged = tl_code_read_symbols(archive->database, archive->catalog, archive->origin, func, data);
    g_atomic_int_set(&archive->n_damaged_code[1], (gint)n_damaged);
}

void tl_trace_set_memo_cache(TlTrace *trace, const TlMemoCache *cache, guint64 version)
{
    trace->memo_cache = cache;
    trace->version = version;
}

const TlMemoCache *tl_trace_get_memo_cache(const TlTrace *trace, guint64 *version)
{
    *version = trace->version;
    return trace->memo_cache;
}

guint64 tl_trace_hash_layouts(const TlTrace *trace)
{
    g_autoptr(GString) text = g_string_new(NULL);
    guint64 hash = 0;
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++) {
        const TlType *type = tl_trace_get_type(trace, i);
        g_string_printf(text, "%s %d %d\n", type->name, type->opcode, type->user_layout);
        if (type->layout != NULL)
            tl_layout_print(type->layout, text);
        hash = tl_hash_mix(hash, tl_hash_bytes(text->str, text->len));
    }
    return hash;
}

static gpointer read_or_build(TlTrace *trace, const TlMemo *memo, const TlTask *task, GError **error)
{
    TlMemoFile *file = memo->name != NULL ? tl_memo_file_open(trace, memo->name, task) : NULL;
    if (file != NULL) {
        gpointer result = memo->transfer(file, trace, NULL);
        if (tl_memo_file_close(file))
            return result;
        if (result != NULL)
            memo->free(result);
    }
    gpointer result = memo->build(trace, task, error);
    file = result != NULL && memo->name != NULL ? tl_memo_file_create(trace, memo->name, task) : NULL;
    if (file != NULL) {
        memo->transfer(file, trace, result);
        tl_memo_file_close(file);
    }
    return result;
}

static gpointer find_kept(const TlTrace *trace, const TlMemo *memo)
{
    for (guint i = 0; i < trace->kept->len; i++)
        if (g_array_index(trace->kept, Kept, i).memo == memo)
            return g_array_index(trace->kept, Kept, i).result;
    return NULL;
}

gpointer tl_trace_peek_memo(TlTrace *trace, const TlMemo *memo)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&trace->mutex);
    return find_kept(trace, memo);
}

gpointer tl_trace_get_memo(TlTrace *trace, const TlMemo *memo, const TlTask *task, GError **error)
{
    return tl_trace_extend_memo(trace, memo, NULL, task, error);
}

gpointer tl_trace_extend_memo(TlTrace *trace, const TlMemo *memo, TlTrace *earlier, const TlTask *task, GError **error)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&trace->mutex);
    while (g_ptr_array_find(trace->building, memo, NULL)) {
        g_cond_wait_until(&trace->memo_ended, &trace->mutex, g_get_monotonic_time() + MEMO_POLL_US);
        if (!tl_task_check(task, error))
            return NULL;
    }
    gpointer result = find_kept(trace, memo);
    if (result != NULL)
        return result;

    g_ptr_array_add(trace->building, (gpointer)memo);
    g_mutex_unlock(&trace->mutex);
    gconstpointer known = earlier != NULL && memo->extend != NULL ? tl_trace_peek_memo(earlier, memo) : NULL;
    result = known != NULL && tl_trace_continues(trace, earlier) ? memo->extend(trace, earlier, known, task, error)
                                                                 : read_or_build(trace, memo, task, error);
    g_mutex_lock(&trace->mutex);
    g_ptr_array_remove(trace->building, (gpointer)memo);
    if (result != NULL)
        g_array_append_vals(trace->kept, &(Kept){memo, result}, 1);
    g_cond_broadcast(&trace->memo_ended);
    return result;
}

static void ignore_module(const TlModule *module, gpointer data)
{
}

static void ignore_symbol(const TlSymbol *symbol, gpointer data)
{
}

/* Gives the number of readable events with a stack. */
static gpointer read_everything(TlTrace *trace, const TlTask *task, GError **error)
{
    guint64 n_with_stack;
    if (!tl_archive_check_blocks(trace->archive, &n_with_stack, task, error))
        return NULL;
    tl_stack_reader_check(trace->archive->stacks);
    tl_trace_read_modules(trace, ignore_module, NULL);
    tl_trace_read_symbols(trace, ignore_symbol, NULL);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (guint64 i = 0; tl_trace_has_derived(trace) && i * TL_DERIVED_CHUNK_EVENTS < tl_trace_get_n_events(trace); i++)
        tl_trace_read_derived(trace, i, bytes);
    return g_memdup2(&n_with_stack, sizeof n_with_stack);
}

static const TlMemo check_memo = {read_everything, g_free};

gboolean tl_trace_check(TlTrace *trace, const TlTask *task, GError **error)
{
    return (trace->trusted && tl_trace_get_n_damaged(trace) == 0) ||
           tl_trace_get_memo(trace, &check_memo, task, error) != NULL;
}

TlReadability tl_trace_get_readability(const TlTrace *trace)
{
    const guint64 *counted = tl_trace_peek_memo((TlTrace *)trace, &check_memo);
    TlReadability result = {.checked = trace->trusted || counted != NULL, .n_readable = tl_trace_get_n_listed(trace)};
    for (guint i = 0; i < tl_trace_get_n_blocks(trace); i++) {
        const TlBlockSummary *block = tl_trace_get_block(trace, i);
        for (guint k = 0; tl_trace_is_block_damaged(trace, i) && k < block->n_counts; k++)
            if (!(tl_trace_get_type(trace, block->counts[k].type)->stored->flags & TL_TYPE_CONTEXT))
                result.n_unreadable += block->counts[k].count;
    }
    result.n_readable -= result.n_unreadable;
    result.n_unreadable += trace->archive->n_missing;
    result.has_uncounted = trace->archive->n_unlisted > 0;

    for (guint i = 0; i < tl_trace_get_n_types(trace); i++) {
        const TlType *type = tl_trace_get_type(trace, i);
        if (!(type->stored->flags & TL_TYPE_CONTEXT))
            result.n_with_stack += MIN(type->stored->n_with_stack, type->count);
    }
    result.n_with_stack = counted != NULL ? *counted : MIN(result.n_with_stack, result.n_readable);
    return result;
}
