/* One column of events, bound to a trace: built in, a payload field, or computed. Once prepared, any thread may use it.
 *
 * Built in: "Event Name", TimeStamp, "Time MSec", "Process Name" (with the pid), ProcessName (without), ProcessID,
 * ThreadID, ThreadName, ProcessorNumber, Provider, HasStack, ActivityID, RelatedActivityID, FormattedMessage,
 * DataLength, Machine, File, ContainerID, LayoutMismatch and Rest. Any other name is a payload field, with dots to
 * reach into structs; fields.NAME is always one.
 */
#pragma once

#include "query/events/datum.h"
#include "query/events/event-reader.h"
#include "query/filter/time-input.h"

typedef enum {
    TL_EVENT_COLUMN_NAME,
    TL_EVENT_COLUMN_TIMESTAMP,
    TL_EVENT_COLUMN_TIME,
    TL_EVENT_COLUMN_PROCESS,
    TL_EVENT_COLUMN_REST,
    TL_EVENT_COLUMN_PROCESS_NAME,
    TL_EVENT_COLUMN_PID,
    TL_EVENT_COLUMN_TID,
    TL_EVENT_COLUMN_THREAD_NAME,
    TL_EVENT_COLUMN_CPU,
    TL_EVENT_COLUMN_PROVIDER,
    TL_EVENT_COLUMN_HAS_STACK,
    TL_EVENT_COLUMN_ACTIVITY,
    TL_EVENT_COLUMN_RELATED,
    TL_EVENT_COLUMN_MESSAGE,
    TL_EVENT_COLUMN_LENGTH,
    TL_EVENT_COLUMN_MACHINE,
    TL_EVENT_COLUMN_FILE,
    TL_EVENT_COLUMN_CONTAINER,
    TL_EVENT_COLUMN_MISMATCH,
    TL_EVENT_COLUMN_FIELD,
    TL_EVENT_COLUMN_COMPUTED,
} TlEventColumnKind;

/* How times are shown. All zero is the default. */
typedef struct {
    TlZone zone;
    gint64 zero; /* the time that Time MSec shows as 0. Queries, Start and End ignore it */
} TlTimeStyle;

/* Read-only. */
typedef struct {
    TlEventColumnKind kind;
    char *name;  /* finds this column again; pass it through tl_input_append_name() to put it in a box */
    char *title; /* for its header */
    gboolean numeric;
    gboolean summable; /* numeric, and neither a time, an id of ours, a pointer, a flag nor an enumeration */
    TlBlockColumns needs;
    gboolean hex; /* shown so, as addresses and masks are */
} TlEventColumn;

/* `types` flags the selected types, or is NULL for all; they decide the spelling and `numeric`. `style` may be NULL.
 * NULL if no event of the trace can have a column of this name. */
TlEventColumn *tl_event_column_find(TlTrace *trace, const char *name, const guint8 *types, const TlTimeStyle *style);

/* The same for a name typed at bytes `at` to `at + size` of an input. The error offers the nearest name. */
TlEventColumn *tl_event_column_resolve(TlTrace *trace, const char *name, const guint8 *types, const TlInput *input,
                                       gsize at, gsize size, GError **error);
void tl_event_column_free(TlEventColumn *shown);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEventColumn, tl_event_column_free)

/* Works out a computed column, once. The functions of this folder that take a column and a task call it themselves. */
gboolean tl_event_column_prepare(TlEventColumn *shown, const TlTask *task, GError **error);

/* Whether events of this type can have a value. */
gboolean tl_event_column_applies(const TlEventColumn *shown, guint32 type);

/* The same for any of the flagged types that has events. */
gboolean tl_event_column_applies_to_any(const TlEventColumn *shown, const guint8 *types);

/* The payload field that it shows for this type, or NULL. */
const TlField *tl_event_column_get_field(const TlEventColumn *shown, guint32 type);

/* The value of the reader's event, whose block has `needs` loaded. Lent until the reader is used again. A field
 * inside an array of structs gives the text of a list, and a path on a device has its drive letter. */
TlDatum tl_event_column_get(const TlEventColumn *shown, TlEventReader *reader);

/* The same, but a path is left as it is stored. */
TlDatum tl_event_column_get_stored(const TlEventColumn *shown, TlEventReader *reader);

/* Makes a Rest column leave out the fields that `other` shows. */
void tl_event_column_leave_out(TlEventColumn *rest, const TlEventColumn *other);

/* Before it is shared. */
void tl_event_column_set_style(TlEventColumn *shown, const TlTimeStyle *style);

#define TL_FIELD_PREFIX "fields."

/* The name of a kind before TL_EVENT_COLUMN_FIELD. */
const char *tl_event_column_get_built_in_name(TlEventColumnKind kind);

/* Whether a payload field of this name must be written with TL_FIELD_PREFIX to be sure of meaning it. */
gboolean tl_event_column_is_reserved(const char *name);
