#include "import/etl/machine.h"

#include "base/bounds.h"
#include "base/hash.h"
#include "import/etl/drives.h"
#include "import/etl/images.h"
#include "model/tracker.h"
#include "model/value-text.h"
#include "model/volumes.h"

#define FLAG_WOW64 0x2
#define FLAG_READIED_FROM_DPC 0x1
#define SOURCE_TIMER 0 /* among the sources of samples */
#define DEFAULT_INTERVAL TL_NS_PER_MS
#define CUT_NAME_LENGTH 14 /* the kernel keeps no more of an image's name */

/* The kernel's session and Microsoft-Windows-Kernel-Process both tell of a start, within this of each other. */
#define SAME_START (TL_NS_PER_SECOND / 2)

static const struct {
    const char *field;
    const char *key;
    const char *unit;
} properties[] = {
    {"MemSize", N_("Memory"), " MB"},
    {"ProductName", N_("Operating System"), ""},
    {"BuildLab", N_("OS Build Lab"), ""},
    {"BuildString", N_("OS Build Lab"), ""},
    {"SystemManufacturer", N_("Manufacturer"), ""},
    {"SystemProductName", N_("Model"), ""},
};

struct TlEtlMachine {
    TlCatalog *catalog;
    guint32 host;
    TlTracker *tracker;
    TlEtlImages *images;
    GHashTable *programs; /* a TlProcess with no name -> the last program that it loaded */
    TlEtlDrives *drives;
    TlIdMap operations; /* IRP -> the thread that last began a file operation with it */
    TlRecord record;    /* scratch */

    const char *name;
    const char *properties[G_N_ELEMENTS(properties)];
    guint32 pointer_size; /* the widest of any record */
    gint64 interval;
    gboolean has_samples;
};

TlEtlMachine *tl_etl_machine_new(TlSink *sink, guint32 host)
{
    TlEtlMachine *machine = g_new0(TlEtlMachine, 1);
    machine->catalog = sink->catalog;
    machine->host = host;
    machine->tracker = tl_tracker_new(sink->catalog, host);
    machine->images = tl_etl_images_new(sink, host);
    machine->programs = g_hash_table_new(NULL, NULL);
    machine->drives = tl_etl_drives_new();
    return machine;
}

void tl_etl_machine_free(TlEtlMachine *machine)
{
    tl_tracker_free(machine->tracker);
    tl_etl_images_free(machine->images);
    g_hash_table_unref(machine->programs);
    tl_etl_drives_free(machine->drives);
    tl_id_map_clear(&machine->operations);
    tl_record_clear(&machine->record);
    g_free(machine);
}

/* NULL for a field that is missing or empty. */
static const char *intern_field(TlEtlMachine *machine, const char *field)
{
    g_autofree char *text = tl_value_dup_text(tl_record_find(&machine->record, field));
    return text != NULL && *text != '\0' ? tl_catalog_intern(machine->catalog, text) : NULL;
}

/* The first of two fields that the record has. */
static const TlValue *find_either(const TlEtlMachine *machine, const char *field, const char *other)
{
    const TlValue *value = tl_record_find(&machine->record, field);
    return value != NULL ? value : tl_record_find(&machine->record, other);
}

static char *skip_folders(char *path)
{
    char *last = strrchr(path, '\\');
    return last != NULL ? last + 1 : path;
}

static gboolean strip_exe(char *name)
{
    gsize length = strlen(name);
    if (length <= 4 || g_ascii_strcasecmp(name + length - 4, ".exe") != 0)
        return FALSE;
    name[length - 4] = '\0';
    return TRUE;
}

static void name_process(TlEtlMachine *machine, TlProcess *process)
{
    g_autofree char *path = tl_etl_dup_image_path(&machine->record);
    char *name = path != NULL ? skip_folders(path) : NULL;
    if (name == NULL || *name == '\0')
        return;
    if (!strip_exe(name) && strlen(name) >= CUT_NAME_LENGTH) {
        /* It may have been cut, even inside the extension. */
        char *dot = strrchr(name, '.');
        if (dot != NULL && g_ascii_strncasecmp(dot, ".exe", strlen(dot)) == 0)
            *dot = '\0';
        if (process->name != NULL && g_ascii_strncasecmp(process->name, name, strlen(name)) == 0)
            return;
    }
    process->name = tl_catalog_intern(machine->catalog, name);
}

static gboolean has_just_started(gint64 start, gint64 end, gint64 now)
{
    return start != TL_NO_TIME && end == TL_NO_TIME && now < start + SAME_START;
}

/* A rundown lists a process as defunct if it has ended, but something still holds a handle to it. Call this before the
 * record names the process: one that has a name by then was seen alive. */
static void learn_defunct(TlEtlMachine *machine, const TlEtlEntry *entry, TlProcess *process)
{
    if (process->defunct || process->end != TL_NO_TIME)
        return;
    const TlSource *source = tl_catalog_get_source(machine->catalog, entry->file->source);
    gint64 exit_utc = tl_time_utc_from_filetime(tl_value_get_uint(tl_record_find(&machine->record, "ExitTime"), 0));
    gboolean has_exit_time = exit_utc != TL_NO_TIME && source->start_utc != TL_NO_TIME;
    gboolean seen_alive = process->start != TL_NO_TIME || process->name != NULL;
    if (has_exit_time && exit_utc >= source->start_utc)
        process->end =
            MAX(process->start, MIN(source->start + MIN(exit_utc - source->start_utc, TL_MAX_TIME), entry->time));
    else if (seen_alive)
        process->end = entry->time;
    else
        process->defunct = TRUE;
}

static void learn_process(TlEtlMachine *machine, const TlEtlEntry *entry, TlEtlRole role, gint64 pid)
{
    guint32 index = tl_tracker_get_process(machine->tracker, pid);
    TlProcess *process = tl_catalog_get_process(machine->catalog, index);
    if (index != 0 && role == TL_ETL_ROLE_PROCESS_START && !has_just_started(process->start, process->end, entry->time))
        index = tl_tracker_start_process(machine->tracker, pid, entry->time);
    if (index == 0)
        return;

    process = tl_catalog_get_process(machine->catalog, index);
    if (role == TL_ETL_ROLE_PROCESS_DEFUNCT)
        learn_defunct(machine, entry, process);
    name_process(machine, process);
    const char *command_line = intern_field(machine, "CommandLine");
    if (process->command_line == NULL)
        process->command_line = command_line;
    const TlValue *parent = find_either(machine, "ParentID", "ParentProcessID");
    if (parent != NULL)
        process->parent_pid = (guint32)tl_value_get_uint(parent, 0);

    const TlValue *exit_code = find_either(machine, "ExitStatus", "ExitCode");
    if (exit_code != NULL && (role == TL_ETL_ROLE_PROCESS_STOP || role == TL_ETL_ROLE_PROCESS_DEFUNCT)) {
        process->has_exit_code = TRUE;
        process->exit_code = (gint32)exit_code->number;
    }
    if (role == TL_ETL_ROLE_PROCESS_STOP)
        process->end = entry->time;

    if (entry->record.key.family != TL_ETL_EVENT) {
        if (tl_value_get_uint(tl_record_find(&machine->record, "Flags"), 0) & FLAG_WOW64)
            process->pointer_size = 4;
        else if (process->pointer_size == 0)
            process->pointer_size = entry->record.key.pointer_size;
    }
}

static void learn_thread(TlEtlMachine *machine, const TlEtlEntry *entry, TlEtlRole role, gint64 pid, gint64 tid)
{
    if (tid <= 0)
        return;
    guint32 index = tl_tracker_get_thread(machine->tracker, pid, tid);
    TlThread *thread = tl_catalog_get_thread(machine->catalog, index);
    if (role == TL_ETL_ROLE_THREAD_START && !has_just_started(thread->start, thread->end, entry->time))
        index = tl_tracker_start_thread(machine->tracker, pid, tid, entry->time);
    if (index == 0)
        return;

    thread = tl_catalog_get_thread(machine->catalog, index);
    const char *name = intern_field(machine, "ThreadName");
    if (name != NULL)
        thread->name = name;
    if (role == TL_ETL_ROLE_THREAD_STOP)
        thread->end = entry->time;
}

/* A rundown lists a process's own program first. But a process also loads the programs that it is about to start, so
 * one that is loaded counts only when ntdll.dll follows, as it does in a new process alone. */
static void name_after_image(TlEtlMachine *machine, TlProcess *process, TlEtlRole role, char *name)
{
    if (role == TL_ETL_ROLE_IMAGE_LISTED && strip_exe(name))
        process->name = tl_catalog_intern(machine->catalog, name);
    else if (role == TL_ETL_ROLE_IMAGE_LOAD && strip_exe(name))
        g_hash_table_insert(machine->programs, process, (char *)tl_catalog_intern(machine->catalog, name));
    else if (role == TL_ETL_ROLE_IMAGE_LOAD && g_ascii_strcasecmp(name, "ntdll.dll") == 0)
        process->name = g_hash_table_lookup(machine->programs, process);
}

static void learn_image(TlEtlMachine *machine, const TlEtlEntry *entry, TlEtlRole role, gint64 pid)
{
    guint32 index = tl_tracker_get_process(machine->tracker, pid != TL_ETL_NO_ID ? pid : entry->record.pid);
    tl_etl_images_add(machine->images, role, &machine->record, index, entry->time);

    TlProcess *process = tl_catalog_get_process(machine->catalog, index);
    g_autofree char *path = tl_etl_dup_image_path(&machine->record);
    if (path == NULL || process->pid <= 4)
        return;
    tl_etl_drives_add_image(machine->drives, path, process->command_line);
    char *name = skip_folders(path);
    if (g_ascii_strcasecmp(name, "wow64.dll") == 0) /* before Windows 8, nothing else shows this */
        process->pointer_size = 4;
    else if (process->name == NULL)
        name_after_image(machine, process, role, name);
}

static void learn_hardware(TlEtlMachine *machine)
{
    if (machine->name == NULL)
        machine->name = intern_field(machine, "ComputerName");
    for (gsize i = 0; i < G_N_ELEMENTS(properties); i++) {
        if (machine->properties[i] == NULL)
            machine->properties[i] = intern_field(machine, properties[i].field);
    }
}

static void learn_interval(TlEtlMachine *machine)
{
    const TlRecord *record = &machine->record;
    if (machine->interval == 0 && tl_value_get_uint(tl_record_find(record, "SampleSource"), 1) == SOURCE_TIMER)
        machine->interval = (gint64)tl_value_get_uint(tl_record_find(record, "NewInterval"), 0) * 100;
}

void tl_etl_machine_learn(TlEtlMachine *machine, const TlEtlEntry *entry, const TlEtlMeaning *meaning)
{
    const TlEtlRecord *record = &entry->record;
    gint64 pid = tl_etl_record_get_id(record, meaning->pid_offset);
    tl_record_decode(&machine->record, meaning->layout, record->key.pointer_size, record->payload.data,
                     record->payload.size);
    if (meaning->role <= TL_ETL_ROLE_PROCESS_DEFUNCT)
        learn_process(machine, entry, meaning->role, pid);
    else if (meaning->role <= TL_ETL_ROLE_THREAD_LISTED)
        learn_thread(machine, entry, meaning->role, pid, tl_etl_record_get_id(record, meaning->tid_offset));
    else if (meaning->role <= TL_ETL_ROLE_IMAGE_PDB)
        learn_image(machine, entry, meaning->role, pid);
    else if (meaning->role == TL_ETL_ROLE_MACHINE)
        learn_hardware(machine);
    else if (meaning->role == TL_ETL_ROLE_VOLUME)
        tl_volumes_add_event(machine->catalog, machine->host, meaning->layout, record->payload.data,
                             record->payload.size);
    else
        learn_interval(machine);
}

static guint32 get_thread_in(TlEtlMachine *machine, gint64 pid, const TlEtlRecord *record)
{
    if (pid == TL_ETL_NO_ID)
        pid = record->pid;
    /* A merge gives its records the image's pid with the tid of whoever listed it, so the pair proves nothing. */
    if (record->tid != TL_ETL_NO_ID) {
        gint64 own_pid = record->key.family == TL_ETL_KERNEL ? record->pid : TL_ETL_NO_ID;
        guint32 thread = tl_tracker_get_thread(machine->tracker, own_pid, record->tid);
        if (tl_catalog_get_thread(machine->catalog, thread)->process == tl_tracker_get_process(machine->tracker, pid))
            return thread;
    }
    return tl_tracker_get_thread(machine->tracker, pid, TL_ETL_NO_ID);
}

static guint32 get_running_thread(TlEtlMachine *machine, gint64 pid, gint64 tid)
{
    guint32 thread = tl_tracker_get_thread(machine->tracker, TL_ETL_NO_ID, tid);
    if (tl_catalog_get_thread(machine->catalog, thread)->process != 0)
        return thread;
    return tl_tracker_get_thread(machine->tracker, pid, tid);
}

static guint32 get_header_thread(TlEtlMachine *machine, const TlEtlRecord *record)
{
    guint32 thread = tl_tracker_get_thread(machine->tracker, record->pid, record->tid);
    /* A 64-bit record proves nothing, since the kernel writes those in any process. */
    if (record->key.pointer_size == 4 && record->key.family == TL_ETL_EVENT && record->pid != TL_ETL_NO_ID &&
        thread != 0)
        tl_catalog_get_process_of(machine->catalog, thread)->pointer_size = 4;
    return thread;
}

static guint64 read_irp(const TlEtlRecord *record, const TlEtlMeaning *meaning)
{
    TlCursor cursor = tl_etl_bytes_read(record->payload);
    tl_cursor_take(&cursor, meaning->irp_offset);
    return tl_cursor_pointer(&cursor, record->key.pointer_size);
}

void tl_etl_machine_start_operation(TlEtlMachine *machine, const TlEtlRecord *record, const TlEtlMeaning *meaning,
                                    guint32 thread)
{
    guint64 irp = read_irp(record, meaning);
    if (irp != 0)
        tl_id_map_set(&machine->operations, irp, thread);
}

static gboolean is_readied_from_dpc(const TlEtlRecord *record, const TlEtlMeaning *meaning)
{
    TlCursor cursor = tl_etl_bytes_read(record->payload);
    tl_cursor_take(&cursor, meaning->flags_offset);
    return (tl_cursor_u8(&cursor) & FLAG_READIED_FROM_DPC) != 0;
}

guint32 tl_etl_machine_get_subject(TlEtlMachine *machine, const TlEtlRecord *record, const TlEtlMeaning *meaning)
{
    machine->pointer_size = MAX(machine->pointer_size, record->key.pointer_size);
    machine->has_samples |= meaning->role == TL_ETL_ROLE_CPU_SAMPLE;
    if (meaning->subject == TL_ETL_SUBJECT_HEADER)
        return get_header_thread(machine, record);
    if (meaning->subject == TL_ETL_SUBJECT_NONE)
        return 0;
    if (meaning->subject == TL_ETL_SUBJECT_WAKER)
        return is_readied_from_dpc(record, meaning) ? 0 : get_header_thread(machine, record);
    if (meaning->subject == TL_ETL_SUBJECT_IRP_OWNER)
        return tl_id_map_get(&machine->operations, read_irp(record, meaning));

    gint64 pid = tl_etl_record_get_id(record, meaning->pid_offset);
    gint64 tid = tl_etl_record_get_id(record, meaning->tid_offset);
    if (meaning->subject == TL_ETL_SUBJECT_PROCESS)
        return tl_tracker_get_thread(machine->tracker, pid, TL_ETL_NO_ID);
    if (meaning->subject == TL_ETL_SUBJECT_IN_PROCESS)
        return get_thread_in(machine, pid, record);
    if (tid == TL_ETL_NO_ID || (meaning->subject == TL_ETL_SUBJECT_HEADER_OR_TID && record->tid != TL_ETL_NO_ID))
        return get_header_thread(machine, record);
    if (meaning->subject == TL_ETL_SUBJECT_RUNNING)
        return get_running_thread(machine, pid, tid);
    return tl_tracker_get_thread(machine->tracker, pid, tid);
}

static void finish_source(const TlEtlMachine *machine, guint32 index)
{
    TlSource *source = tl_catalog_get_source(machine->catalog, index);
    source->machine = machine->name;
    source->pointer_size = MAX(source->pointer_size, machine->pointer_size);
    source->sample_interval = machine->interval;
    for (gsize i = 0; i < G_N_ELEMENTS(properties); i++) {
        if (machine->properties[i] != NULL)
            tl_catalog_set_property(machine->catalog, index, properties[i].key, "%s%s", machine->properties[i],
                                    properties[i].unit);
    }
}

void tl_etl_machine_finish(TlEtlMachine *machine)
{
    TlCatalog *catalog = machine->catalog;
    tl_etl_images_flush(machine->images);
    tl_etl_drives_finish(machine->drives, catalog, machine->host);
    if (machine->has_samples && machine->interval == 0) {
        machine->interval = DEFAULT_INTERVAL;
        tl_catalog_note_fault(catalog, TL_FAULT_NOTE, machine->host, 0, "%s",
                              N_("The trace does not give its sample interval. CPU times assume the usual 1 ms."));
    }
    for (guint32 i = machine->host; i < catalog->sources->len; i++) {
        if (tl_catalog_get_source(catalog, i)->host == machine->host)
            finish_source(machine, i);
    }
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        TlProcess *process = tl_catalog_get_process(catalog, i);
        if (process->source == machine->host && process->name == NULL && (process->pid == 0 || process->pid == 4))
            process->name = tl_catalog_intern(catalog, process->pid == 0 ? "Idle" : "System");
    }
}
