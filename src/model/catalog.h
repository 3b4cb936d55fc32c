/* The small tables of a trace: its sources, event types, processes, threads and faults.
 *
 * Entries are allocated one by one, so a pointer to one lasts as long as the catalog, unless a collection drops it.
 * Whoever is writing the trace may change an entry in place until the end; its strings must then come from
 * tl_catalog_intern(). The add functions copy what they are given. Unless said otherwise a string is NULL, an id -1 and
 * a time TL_NO_TIME when the trace does not tell.
 */
#pragma once

#include "base/timestamp.h"
#include "model/layout.h"

/* The enums of this file are stored by number: add at the end only. */

typedef enum {
    TL_SYSTEM_UNKNOWN,
    TL_SYSTEM_WINDOWS,
    TL_SYSTEM_LINUX,
    TL_SYSTEM_MACOS,
    TL_N_SYSTEMS,
} TlSystem;

/* What walked a source's stacks, which tells where a complete stack ends. A source may have several. */
typedef enum {
    TL_WALKER_ETW = 1 << 0,       /* ends in ntdll */
    TL_WALKER_PERF = 1 << 1,      /* ends in the function that starts a Linux thread */
    TL_WALKER_EVENTPIPE = 1 << 2, /* managed frames only, and at most 100 */
} TlStackWalkers;

typedef enum {
    TL_SOURCE_NEEDS_PERF_MAPS = 1 << 0, /* the names of JIT code are not in it, but in perf-PID.map files */
    TL_SOURCE_REUSES_ROWS = 1 << 1,     /* its processes and threads are not listed in the order of their starts */
    TL_SOURCE_HAS_CALL_CHAINS = 1 << 2, /* it was recorded with call chains, so a stack of one frame is cut short */
    TL_SOURCE_ONE_REQUEST = 1 << 3,     /* it holds one web request, and says nothing of what else happened then */
    TL_SOURCE_REQUEST_LOG = 1 << 4,     /* a web server's log */
    TL_SOURCE_COUNTER_LOG = 1 << 5,
    TL_SOURCE_EVENT_LOG = 1 << 6,
} TlSourceFlags;

/* A server keeps these for days or months, whereas a trace beside them lasts for minutes. */
#define TL_SOURCE_LOGS (TL_SOURCE_REQUEST_LOG | TL_SOURCE_COUNTER_LOG | TL_SOURCE_EVENT_LOG)

/* The filters by which a saved selection left events out. The flags of each type say what that type lost. */
typedef enum {
    TL_SELECTED_BY_TIME = 1 << 0,
    TL_SELECTED_BY_TYPE = 1 << 1,
    TL_SELECTED_BY_PROCESS = 1 << 2, /* the catalog then lacks the other processes */
    TL_SELECTED_BY_THREAD = 1 << 3,
    TL_SELECTED_BY_CONTENT = 1 << 4, /* a text, a field query or an activity */
    TL_SELECTED_BY_UNKNOWN = 1 << 5, /* the file does not say which filters, nor what each type lost */
} TlSelectedBy;

/* What was hidden when a source was stored. Each hides more than the one before. */
typedef enum {
    TL_MASKING_NONE,
    TL_MASKING_SECRETS,
    TL_MASKING_REDACTED,
} TlMasking;

/* A file that was imported, or a collection. */
typedef struct {
    const char *name;    /* for people: a file's or member's base name */
    const char *format;  /* "etl", "nettrace", "perf" or "collection"; to be shown, not to be compared */
    const char *machine; /* its host name */
    guint32 host;        /* sources with the same number share processors: the index of the first of them */
    gint64 start;        /* where its own time zero lies on the trace's axis */
    gint64 end;          /* when recording ended; events may lie after it */
    gint64 start_utc;    /* the date at `start` */
    gint32 utc_offset;   /* of the recorder's zone, in minutes east, or TL_NO_OFFSET */
    guint32 n_cpus;      /* 0 if not known, like the next two */
    guint32 pointer_size;
    gint64 sample_interval;

    /* 0 if every CPU sample stands for `sample_interval`. Otherwise the samples have uneven periods, and this is the
     * period that does. */
    guint64 sample_period;

    TlSystem system;
    guint32 os_build;        /* of Windows; 0 if not known */
    guint64 clock_frequency; /* in Hz, of the raw timestamps that payloads hold; 0 if not known */
    guint64 clock_at_start;  /* that clock's value at `start` */
    TlStackWalkers stack_walkers;
    TlSourceFlags flags;

    /* Identifies the recording: its snapshots, selections and copies have the same. None if not known. */
    TlGuid origin;

    /* The range that a time slice or a wrapped buffer kept, both ends included; TL_NO_TIME on a side where nothing was
     * cut off. Results are limited to it. In an open trace, `kept_start` also reflects TL_FAULT_WRAPPED. */
    gint64 kept_start;
    gint64 kept_end;

    TlSelectedBy selected_by; /* 0 unless it is a saved selection */

    TlMasking masking;
    guint64 n_masked; /* the values that were masked */
} TlSource;

#define TL_NO_OFFSET G_MININT32

/* Something more that Trace Info lists about a source, such as "OS Build". The key is English, marked with N_(). */
typedef struct {
    guint32 source;
    const char *key;
    const char *value;
} TlSourceProperty;

typedef enum {
    TL_TYPE_SAMPLE = 1 << 0,       /* a profiler's sample of any kind, or a perf sample record */
    TL_TYPE_CPU_SAMPLE = 1 << 1,   /* and taken of running code only, at an even rate of time or cycles */
    TL_TYPE_WALL_SAMPLE = 1 << 2,  /* and taken of every thread, running or not */
    TL_TYPE_STACK_RECORD = 1 << 3, /* it holds a part of another event's stack, and so never owns one */

    /* The next four are set by a saved selection, which also lists the types of which it has no events. */

    /* Its events lie outside the saved slice, and were kept because analyses need them: the switch before the slice,
     * or the start of a request that reaches into it. Walks return them, but queries do not, and no TlTypeName counts
     * them. The selected events of the same kind have a separate type. */
    TL_TYPE_CONTEXT = 1 << 4,
    TL_TYPE_THINNED = 1 << 5,         /* within the kept range, some or all events of the kept processes are left out */
    TL_TYPE_OTHER_PROCESSES = 1 << 6, /* within it, there were events in processes that are left out */
    TL_TYPE_OTHER_TIMES = 1 << 7,     /* there were events outside it */

    TL_TYPE_LOG_RECORD = 1 << 8, /* it comes from an event log; set by importers, like the first four */
} TlTypeFlags;

/* A kind of event as stored. Each version and pointer size is a type of its own, so several may share a name. */
typedef struct {
    TlKeyKind kind;       /* whether `id` or `opcode` finds its layout */
    TlGuid guid;          /* as stored; none where the format has only names */
    const char *provider; /* as stored */
    const char *name;     /* Task[/Opcode], if stored without a layout */
    gint32 id;
    gint32 opcode;
    guint32 version;
    gint32 level;
    guint64 keywords;
    guint32 pointer_size;
    TlTypeFlags flags;
    const char *layout; /* text that defines one layout, if the type describes itself; no other is then sought */

    /* Kept by the writer. */
    guint64 n_with_stack;
    guint64 payload_bytes;
} TlEventType;

/* One life of a process id. Entry 0 stands for no process. */
typedef struct {
    gint64 pid;
    gint64 parent_pid;
    guint32 source;
    const char *name; /* without folder or .exe */
    const char *command_line;
    gint64 start; /* TL_NO_TIME too if it began before the trace, or outlived it */
    gint64 end;
    gboolean has_exit_code;
    gint64 exit_code;
    guint32 pointer_size;  /* 0 if not known */
    const char *container; /* the id of the one that it runs in */
    gboolean defunct;      /* it had ended before the trace began, which only lists what is left of it */
} TlProcess;

/* One life of a thread id. Entry 0 stands for no thread, and one with a tid of -1 for "some thread of the process". */
typedef struct {
    gint64 tid;
    guint32 process;
    const char *name;
    gint64 start;
    gint64 end;
} TlThread;

typedef enum {
    TL_EVENTS_SCHEDULING = 1 << 0, /* switches and wake-ups */
    TL_EVENTS_SAMPLES = 1 << 1,
    TL_EVENTS_DOTNET = 1 << 2, /* all that comes from a .NET runtime and its event sources */
    TL_EVENTS_OTHER = 1 << 3,
    TL_EVENTS_TASKS = 1 << 4, /* the part of TL_EVENTS_DOTNET that is about tasks and the thread pool's queue */
    TL_EVENTS_KERNEL = TL_EVENTS_SCHEDULING | TL_EVENTS_SAMPLES | TL_EVENTS_OTHER,
    TL_EVENTS_ALL = TL_EVENTS_KERNEL | TL_EVENTS_DOTNET,
} TlEventKinds;

typedef enum {
    TL_GAP_NOT_STARTED,  /* recording of these events had not begun */
    TL_GAP_STOPPED,      /* it had ended, or was paused */
    TL_GAP_LOST,         /* the recorder dropped them, and no TL_FAULT_LOST_EVENTS says so as precisely */
    TL_GAP_OVERWRITTEN,  /* a circular buffer reused their room */
    TL_GAP_NOT_SELECTED, /* they lie between two saved slices that were opened together */
    TL_GAP_DAMAGED,      /* their part of the file is missing or cannot be read */
    TL_N_GAP_REASONS,
} TlGapReason;

/* A stretch of time in which a source lacks some events, so that their absence means nothing. "This process's .NET
 * events are recorded only from T" is a gap from TL_NO_TIME to T. */
typedef struct {
    guint32 source;
    gint32 cpu;      /* -1 for all processors */
    guint32 process; /* 0 for all processes */
    guint32 thread;  /* 0 for all threads */
    gint64 start;    /* TL_NO_TIME: since before the trace */
    gint64 end;      /* TL_NO_TIME: until after it */
    TlEventKinds events;
    TlGapReason reason;
} TlGap;

typedef enum {
    TL_FAULT_LOST_EVENTS,      /* `count` events that the recorder dropped */
    TL_FAULT_LOST_BUFFERS,     /* `count` buffers that it dropped, of an unknown number of events */
    TL_FAULT_CUT,              /* the file ends before its data does */
    TL_FAULT_UNCLOSED,         /* the recorder never finished the file */
    TL_FAULT_DAMAGED,          /* `count` buffers, blocks or records were skipped */
    TL_FAULT_WRAPPED,          /* older events were overwritten; all is complete from `end` on */
    TL_FAULT_STACK_UNRESOLVED, /* `count` stack keys that nothing defines */
    TL_FAULT_STACK_ORPHANED,   /* `count` stack records whose event is not in the trace */
    TL_FAULT_WARNING,          /* anything else that the user must know; `detail` is the sentence */
    TL_FAULT_NOTE,             /* the same, but no reason to distrust the trace */
    TL_FAULT_CODE_LACKING,     /* stacks end early for want of a file; `detail` is its build id, or else its path */
    TL_N_FAULT_KINDS,
} TlFaultKind;

typedef struct {
    TlFaultKind kind;
    guint32 source;
    guint64 count;
    gint64 start; /* the stretch that it concerns */
    gint64 end;
    const char *detail; /* in English, such as "the buffer at byte 65536 does not decompress" */

    /* What `detail` was made from, for translating it (base/errors.h). If NULL, `detail` itself is looked up. */
    const char *phrase;
} TlFault;

/* Where layouts that a trace carries came from. */
typedef enum {
    TL_ORIGIN_PROVIDER, /* the provider's own manifest, or what a saved view used: it goes before built-in layouts */
    TL_ORIGIN_MERGE,    /* the machine's registry, added by a merge: it serves where none is built in */
    TL_ORIGIN_USER,     /* the user's own layouts, kept by a saved selection: they go before all others */
} TlLayoutOrigin;

typedef struct {
    TlLayoutOrigin origin;
    const char *text;
} TlLayoutText;

typedef struct {
    GPtrArray *sources;    /* TlSource */
    GPtrArray *properties; /* TlSourceProperty */
    GPtrArray *types;      /* TlEventType */
    GPtrArray *processes;  /* TlProcess */
    GPtrArray *threads;    /* TlThread */
    GPtrArray *faults;     /* TlFault */
    GPtrArray *layouts;    /* TlLayoutText */
    GPtrArray *gaps;       /* TlGap */
    GStringChunk *strings;
    GStringChunk *labels;
    guint n_faults[TL_N_FAULT_KINDS];
} TlCatalog;

TlCatalog *tl_catalog_new(void);
void tl_catalog_free(TlCatalog *catalog);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlCatalog, tl_catalog_free)

/* A copy, made valid UTF-8, that lasts as long as the catalog. NULL stays NULL. */
const char *tl_catalog_intern(TlCatalog *catalog, const char *text);

/* The same for the name or command line of a process or thread. Nothing but such entries may keep it, since a live
 * writer moves these texts (tl_writer_free_unused_labels()). */
const char *tl_catalog_intern_label(TlCatalog *catalog, const char *text);

/* Moves the labels that entries have now, and frees all others. */
void tl_catalog_compact_labels(TlCatalog *catalog);

/* A new array that says of each process whether it had not ended before `time`. */
guint8 *tl_catalog_find_living(const TlCatalog *catalog, gint64 time);

/* Frees an entry that a live writer has stored for good. Its index then gives a blank one, which ended at time 0. */
void tl_catalog_drop_process(TlCatalog *catalog, guint32 index);
void tl_catalog_drop_thread(TlCatalog *catalog, guint32 index);
gboolean tl_catalog_is_dropped(gconstpointer entry);

/* Adds a source whose time zero is `start_utc`, and returns its index. The catalog sets `start`, so that all sources
 * share one UTC axis: add it to every time of this source. One with no date starts with the first. It is its own
 * `host`, and has a random `origin` and the system, stack walkers and flags that are usual for `format`. The rest is
 * unknown until the caller fills it in. */
guint32 tl_catalog_add_source(TlCatalog *catalog, const char *name, const char *format, gint64 start_utc);

/* Replaces an earlier value of the key. */
void tl_catalog_set_property(TlCatalog *catalog, guint32 source, const char *key, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
const char *tl_catalog_get_property(const TlCatalog *catalog, guint32 source, const char *key);

/* Each returns the new index. Callers stay within TL_MAX_TYPES; past TL_MAX_THREADS the other two give 0. */
guint32 tl_catalog_add_type(TlCatalog *catalog, const TlEventType *type);
guint32 tl_catalog_add_process(TlCatalog *catalog, guint32 source, gint64 pid);
guint32 tl_catalog_add_thread(TlCatalog *catalog, guint32 process, gint64 tid);

/* Returns the catalog's entry, whose `end` a collector may fill in later. */
TlGap *tl_catalog_add_gap(TlCatalog *catalog, const TlGap *gap);

/* After a thousand of one kind, further ones are added into the last. */
void tl_catalog_add_fault(TlCatalog *catalog, const TlFault *fault);

/* The same, with the detail from a format, which may be NULL. The format and arguments are as for tl_phrase_new(). */
void tl_catalog_add_fault_printf(TlCatalog *catalog, TlFault fault, const char *detail, ...) G_GNUC_PRINTF(3, 4);
void tl_catalog_add_fault_valist(TlCatalog *catalog, TlFault fault, const char *detail, va_list args)
    G_GNUC_PRINTF(3, 0);

/* The same for a fault of no particular time. */
void tl_catalog_note_fault(TlCatalog *catalog, TlFaultKind kind, guint32 source, guint64 count, const char *detail, ...)
    G_GNUC_PRINTF(5, 6);

/* The fault's detail in the user's language, or "". */
char *tl_fault_dup_translated_detail(const TlFault *fault);

/* Only before any are stored. */
void tl_catalog_clear_faults(TlCatalog *catalog);

/* Text that is there already is not added again. */
void tl_catalog_add_layouts(TlCatalog *catalog, TlLayoutOrigin origin, const char *text);

static inline TlSource *tl_catalog_get_source(const TlCatalog *catalog, guint32 index)
{
    return g_ptr_array_index(catalog->sources, index);
}

static inline TlEventType *tl_catalog_get_type(const TlCatalog *catalog, guint32 index)
{
    return g_ptr_array_index(catalog->types, index);
}

static inline TlProcess *tl_catalog_get_process(const TlCatalog *catalog, guint32 index)
{
    return g_ptr_array_index(catalog->processes, index);
}

static inline TlThread *tl_catalog_get_thread(const TlCatalog *catalog, guint32 index)
{
    return g_ptr_array_index(catalog->threads, index);
}

static inline TlProcess *tl_catalog_get_process_of(const TlCatalog *catalog, guint32 thread)
{
    return tl_catalog_get_process(catalog, tl_catalog_get_thread(catalog, thread)->process);
}

/* "w3wp", "Process(1240)" for one without a name, and "?" if its id is not known either. */
void tl_process_append_name(GString *out, const TlProcess *process);

/* "w3wp (1240)", "Process(1240) (1240)" for one without a name, and nothing for entry 0. */
void tl_process_append_label(GString *out, const TlProcess *process);
