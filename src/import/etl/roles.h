/* What a type of record means to the importer beyond being an event, and whom it is about. */
#pragma once

#include "import/etl/record.h"
#include "model/catalog.h"

/* Related roles stand together, and are tested for as ranges. */
typedef enum {
    TL_ETL_ROLE_NONE,
    TL_ETL_ROLE_PROCESS_START,
    TL_ETL_ROLE_PROCESS_STOP,
    TL_ETL_ROLE_PROCESS_LISTED, /* by a rundown, at the trace's start or end */
    TL_ETL_ROLE_PROCESS_DEFUNCT,
    TL_ETL_ROLE_THREAD_START,
    TL_ETL_ROLE_THREAD_STOP,
    TL_ETL_ROLE_THREAD_LISTED,
    TL_ETL_ROLE_IMAGE_LOAD,
    TL_ETL_ROLE_IMAGE_UNLOAD,
    TL_ETL_ROLE_IMAGE_LISTED,
    TL_ETL_ROLE_IMAGE_PDB,
    TL_ETL_ROLE_MACHINE, /* properties for Trace Info */
    TL_ETL_ROLE_VOLUME,
    TL_ETL_ROLE_INTERVAL,
    TL_ETL_ROLE_CPU_SAMPLE,
    TL_ETL_ROLE_COUNTER_SAMPLE,
    TL_ETL_ROLE_FILE_OPERATION, /* its start */
    TL_ETL_ROLE_STACK,
    TL_ETL_ROLE_STACK_KEY,
    TL_ETL_ROLE_KEY_DEFINITION,
    TL_ETL_ROLE_CLR_STACK,
    TL_ETL_ROLE_CLR,
    TL_ETL_ROLE_MANIFEST,
    TL_ETL_ROLE_EVENT_INFO,
    TL_ETL_ROLE_MAP_INFO,
    TL_ETL_ROLE_LOST_EVENT,
    TL_ETL_ROLE_LOST_BUFFER,
    TL_ETL_ROLE_PERFMON, /* it is not stored: the values that it holds are */
} TlEtlRole;

static inline gboolean tl_etl_role_describes_machine(TlEtlRole role)
{
    return role >= TL_ETL_ROLE_PROCESS_START && role <= TL_ETL_ROLE_INTERVAL;
}

/* A kernel record's header names whoever caused it, or nobody. PerfView shows its subject instead, and so do we. */
typedef enum {
    TL_ETL_SUBJECT_HEADER,
    TL_ETL_SUBJECT_PROCESS,       /* the payload's process, and no thread */
    TL_ETL_SUBJECT_IN_PROCESS,    /* the payload's process or else the header's; the header's thread if it is in that */
    TL_ETL_SUBJECT_THREAD,        /* the payload's thread, and its process if that is there too */
    TL_ETL_SUBJECT_RUNNING,       /* the payload's thread, whose process matters only if it is not known yet */
    TL_ETL_SUBJECT_HEADER_OR_TID, /* the payload's thread if the header has none */
    TL_ETL_SUBJECT_NONE,          /* it is written in an interrupt or DPC, and the header's thread is a bystander */
    TL_ETL_SUBJECT_WAKER,         /* the header's thread, unless the payload's flags say that a DPC wrote it */
    TL_ETL_SUBJECT_IRP_OWNER,     /* the thread that began the file operation with the payload's IRP */
} TlEtlSubject;

#define TL_ETL_NO_OFFSET G_MAXUINT32

typedef struct {
    TlEtlRole role;
    TlEtlSubject subject;
    guint32 pid_offset; /* in the payload, or TL_ETL_NO_OFFSET */
    guint32 tid_offset;
    guint32 irp_offset;
    guint32 flags_offset;
    const TlLayout *layout; /* the built-in one, or NULL */
} TlEtlMeaning;

/* The GUID that a kernel record's group stands for; none for a group that we do not know. */
TlGuid tl_etl_get_kernel_class(guint group, guint opcode);

TlEtlMeaning tl_etl_get_meaning(const TlEventType *type);

/* The pid or tid at one of those offsets, or TL_ETL_NO_ID. */
static inline gint64 tl_etl_record_get_id(const TlEtlRecord *record, guint32 offset)
{
    TlCursor cursor = tl_etl_bytes_read(record->payload);
    tl_cursor_take(&cursor, offset);
    return tl_etl_read_id(&cursor);
}
