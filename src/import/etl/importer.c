/* The ETL importer: every stored record becomes an event, in time order, and those with a role also feed the
 * machine's tables, the stacks and the layouts. */
#include "import/importer.h"

#include "base/bounds.h"
#include "base/stage.h"
#include "import/clr-code.h"
#include "import/etl/layouts/event-info.h"
#include "import/etl/layouts/manifests.h"
#include "import/etl/machine.h"
#include "import/etl/stacks.h"
#include "import/etl/types.h"
#include "import/perfmon/blg.h"

#define CHECK_EVERY 16384 /* records */

/* Each machine that is being read takes memory for its buffers and the names of its code. So more than this many are
 * read in groups, one after another, and the writer puts their events in order. */
#define MACHINES_AT_ONCE 8

typedef struct {
    TlEtlMachine *machine; /* NULL unless the source is the first ETL file of its machine */
    TlEtlStacks *stacks;
    TlBlgReader *counters; /* of this source itself, if it is a log of PerfMon */
} Host;

typedef struct {
    TlSink *sink;
    TlEtlTypes *types;
    TlEtlManifests *manifests;
    TlEtlEventInfo *event_info;

    /* Of the group of machines that is being read. */
    GArray *hosts; /* by source */
    TlEtlMerge *merge;
    TlClrCode *code;
} Import;

static void clear_group(Import *import)
{
    for (guint i = 0; i < import->hosts->len; i++) {
        Host *host = &g_array_index(import->hosts, Host, i);
        g_clear_pointer(&host->machine, tl_etl_machine_free);
        g_clear_pointer(&host->stacks, tl_etl_stacks_free);
        g_clear_pointer(&host->counters, tl_blg_reader_free);
    }
    g_array_unref(import->hosts);
    tl_etl_merge_free(import->merge);
    tl_clr_code_free(import->code);
}

static gboolean add_file(Import *import, TlEtlFile *file, const TlTask *task, GError **error)
{
    g_debug("%s is ETL source %u on the machine of source %u: Windows build %u, %u processors, clock type %u%s",
            file->input->name, file->source, file->host, file->build, file->n_cpus, file->clock,
            file->circular ? ", circular" : "");
    g_array_set_size(import->hosts, file->source + 1);
    if (file->host == file->source)
        g_array_index(import->hosts, Host, file->host) =
            (Host){tl_etl_machine_new(import->sink, file->host), tl_etl_stacks_new(import->sink)};
    return tl_etl_merge_add_file(import->merge, file, task, error);
}

/* Adds a TlEtlFile to `files` for each input that has a header. */
static gboolean open_files(const TlTraceFile *inputs, guint n_inputs, TlCatalog *catalog, GPtrArray *files,
                           GError **error)
{
    g_autoptr(GPtrArray) failures = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    if (catalog->sources->len + (guint64)n_inputs > TL_MAX_SOURCES)
        return tl_fail(error, TL_ERROR_LIMIT, N_("A trace can be made of at most %d files"), TL_MAX_SOURCES);
    for (guint i = 0; i < n_inputs; i++) {
        GError *failure = NULL;
        TlEtlFile *file = tl_etl_file_open(&inputs[i], files, catalog, &failure);
        if (file != NULL)
            g_ptr_array_add(files, file);
        else
            g_ptr_array_add(failures, failure);
    }
    return tl_importer_report_refusals(catalog, failures, n_inputs, error);
}

/* Handles the roles that need the event after it has been added. */
static void handle_role(Import *import, const Host *host, const TlEtlEntry *entry, const TlEtlMeaning *meaning,
                        const TlEvent *event)
{
    switch (meaning->role) {
    case TL_ETL_ROLE_FILE_OPERATION:
        tl_etl_machine_start_operation(host->machine, &entry->record, meaning, event->thread);
        break;
    case TL_ETL_ROLE_STACK:
        tl_etl_stacks_add_frames(host->stacks, entry, event);
        break;
    case TL_ETL_ROLE_STACK_KEY:
        tl_etl_stacks_add_key(host->stacks, entry, event);
        break;
    case TL_ETL_ROLE_KEY_DEFINITION:
        tl_etl_stacks_define_key(host->stacks, entry);
        break;
    case TL_ETL_ROLE_CLR_STACK:
        tl_etl_stacks_add_clr_stack(host->stacks, entry, event);
        break;
    case TL_ETL_ROLE_CLR:
        tl_etl_stacks_note_clr_event(host->stacks, event);
        break;
    case TL_ETL_ROLE_MANIFEST:
        tl_etl_manifests_add_chunk(import->manifests, entry);
        break;
    case TL_ETL_ROLE_EVENT_INFO:
        tl_etl_event_info_add_event(import->event_info, entry->record.payload);
        break;
    case TL_ETL_ROLE_MAP_INFO:
        tl_etl_event_info_add_map(import->event_info, entry->record.payload);
        break;
    case TL_ETL_ROLE_LOST_EVENT:
        tl_etl_loss_mark(&entry->file->lost_events, entry->time, entry->time);
        break;
    case TL_ETL_ROLE_LOST_BUFFER:
        tl_etl_loss_mark(&entry->file->lost_buffers, entry->time, entry->time);
        break;
    default:
        break;
    }
}

/* The item is a GUID in ASCII. */
static void note_container(TlCatalog *catalog, const TlEtlRecord *record, guint32 thread)
{
    TlProcess *process = tl_catalog_get_process_of(catalog, thread);
    if (process->pid < 0 || process->container != NULL)
        return;
    TlCursor item = tl_etl_bytes_read(tl_etl_record_find_item(record, TL_ETL_ITEM_CONTAINER));
    g_autofree char *id = tl_cursor_dup_astr(&item);
    process->container = tl_catalog_intern(catalog, id);
}

static void add_record(Import *import, const TlEtlEntry *entry, const TlEtlType *type)
{
    const Host *host = &g_array_index(import->hosts, Host, entry->file->host);
    const TlEtlRecord *record = &entry->record;
    TlEtlRole role = type->meaning.role;
    if (tl_etl_role_describes_machine(role))
        tl_etl_machine_learn(host->machine, entry, &type->meaning);

    TlEvent event = {.time = entry->time,
                     .type = type->index,
                     .thread = tl_etl_machine_get_subject(host->machine, record, &type->meaning),
                     .cpu = entry->cpu,
                     .source = (guint16)entry->file->source,
                     .activity = record->activity,
                     .payload = record->payload.data,
                     .size = record->payload.size};
    if (tl_etl_record_has_item(record, TL_ETL_ITEM_RELATED)) {
        TlCursor item = tl_etl_bytes_read(tl_etl_record_find_item(record, TL_ETL_ITEM_RELATED));
        event.related = (const TlGuid *)tl_cursor_take(&item, sizeof(TlGuid));
    }
    if (tl_etl_record_has_item(record, TL_ETL_ITEM_CONTAINER))
        note_container(import->sink->catalog, record, event.thread);
    if (record->item_types != 0 && role != TL_ETL_ROLE_CLR_STACK)
        tl_etl_stacks_read_items(host->stacks, entry, &event);
    tl_sink_add_event(import->sink, &event);

    if (type->meaning.subject != TL_ETL_SUBJECT_HEADER && record->tid != TL_ETL_NO_ID &&
        tl_catalog_get_thread(import->sink->catalog, event.thread)->tid != record->tid)
        tl_etl_stacks_note_moved(host->stacks, entry, &event);
    if (type->tells_code)
        tl_clr_code_add_event(import->code, &event);
    if (role != TL_ETL_ROLE_NONE)
        handle_role(import, host, entry, &type->meaning, &event);
}

static void add_counters(Import *import, const TlEtlEntry *entry)
{
    Host *host = &g_array_index(import->hosts, Host, entry->file->source);
    if (host->counters == NULL)
        host->counters = tl_blg_reader_new(import->sink, entry->file);
    tl_blg_reader_add_record(host->counters, &entry->record);
}

static gboolean read_records(Import *import, const TlTask *task, GError **error)
{
    g_autoptr(GError) failure = NULL;
    guint64 count = 0;
    for (const TlEtlEntry *entry; (entry = tl_etl_merge_next(import->merge, task, &failure)) != NULL;) {
        const TlEtlType *type = tl_etl_types_get(import->types, entry->kind, &entry->record);
        if (G_UNLIKELY(type == NULL))
            return tl_fail(error, TL_ERROR_LIMIT, N_("%s has more types of event than a trace can hold"),
                           entry->file->input->name);
        if (G_UNLIKELY(type->meaning.role == TL_ETL_ROLE_PERFMON))
            add_counters(import, entry);
        else
            add_record(import, entry, type);
        if (++count % CHECK_EVERY == 0 && !tl_sink_check(import->sink, error))
            return FALSE;
    }
    if (failure != NULL) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    return TRUE;
}

static void finish_group(Import *import, const GPtrArray *files, gboolean is_last)
{
    tl_clr_code_flush(import->code);
    if (is_last) {
        tl_etl_manifests_finish(import->manifests);
        tl_etl_event_info_finish(import->event_info, import->sink->catalog);
    }
    for (guint i = 0; i < files->len; i++)
        tl_etl_file_report_losses(files->pdata[i]);
    for (guint i = 0; i < import->hosts->len; i++) {
        const Host *host = &g_array_index(import->hosts, Host, i);
        if (host->counters != NULL)
            tl_blg_reader_finish(host->counters);
        if (host->machine != NULL) {
            tl_etl_machine_finish(host->machine);
            tl_etl_stacks_finish(host->stacks, i);
        }
    }
}

static gboolean import_group(Import *import, const GPtrArray *files, gboolean is_last, const TlTask *task,
                             GError **error)
{
    import->hosts = g_array_new(FALSE, TRUE, sizeof(Host));
    import->merge = tl_etl_merge_new();
    import->code = tl_clr_code_new(import->sink);
    gboolean ok = TRUE;
    for (guint i = 0; ok && i < files->len; i++)
        ok = add_file(import, files->pdata[i], task, error);
    ok = ok && read_records(import, task, error);
    if (ok)
        finish_group(import, files, is_last);
    clear_group(import);
    return ok && tl_sink_check(import->sink, error);
}

/* The files of the next machines whose first source is `*first_host` or later. Moves that on past them. */
static GPtrArray *take_group(const GPtrArray *files, guint32 *first_host)
{
    GPtrArray *group = g_ptr_array_new();
    guint32 end = *first_host;
    for (guint i = 0, n_machines = 0; i < files->len; i++) {
        TlEtlFile *file = files->pdata[i];
        if (file->host == file->source && file->host >= end && n_machines++ < MACHINES_AT_ONCE)
            end = file->host + 1;
        if (file->host >= *first_host && file->host < end)
            g_ptr_array_add(group, file);
    }
    *first_host = end;
    return group;
}

static gboolean import_etl(const TlTraceFile *inputs, guint n_inputs, TlSink *sink, const TlTask *task, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    if (!open_files(inputs, n_inputs, sink->catalog, files, error))
        return FALSE;
    g_autoptr(TlEtlTypes) types = tl_etl_types_new(sink->catalog);
    g_autoptr(TlEtlManifests) manifests = tl_etl_manifests_new(sink->catalog);
    g_autoptr(TlEtlEventInfo) event_info = tl_etl_event_info_new();
    Import import = {sink, types, manifests, event_info};
    guint32 first_host = 0;
    for (guint n_done = 0; n_done < files->len;) {
        g_autoptr(GPtrArray) group = take_group(files, &first_host);
        TlStage stage;
        const TlTask *share =
            tl_stage_begin(&stage, task, (double)n_done / files->len, (double)(n_done + group->len) / files->len);
        if (!import_group(&import, group, n_done + group->len == files->len, share, error))
            return FALSE;
        n_done += group->len;
    }
    return TRUE;
}

/* The files of one machine name each other's processes, threads and stacks. */
static gboolean can_import_apart(const TlTraceFile *inputs, guint n_inputs, guint n_first)
{
    g_autoptr(TlCatalog) catalog = tl_catalog_new();
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    if (!open_files(inputs, n_inputs, catalog, files, NULL) || files->len < n_inputs)
        return FALSE;
    for (guint i = n_first; i < n_inputs; i++)
        if (((const TlEtlFile *)files->pdata[i])->host < n_first)
            return FALSE;
    return TRUE;
}

const TlImporter tl_importer_etl = {"etl", tl_etl_file_sniff, import_etl, .can_import_apart = can_import_apart};
