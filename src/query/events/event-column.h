/* One column of events, bound to a trace: built in, a payload field, or computed. Once prepared, any thread may use it.
 *
 * Built in: "Event Name", TimeStamp, "Time MSec", "Process Name" (with the pid), ProcessName (without), ProcessID,
 * ThreadID, ThreadName, ProcessorNumber, Provider, HasStack, ActivityID, RelatedActivityID, FormattedMessage,
 * DataLength, Machine, File, ContainerID, LayoutMismatch and Rest. Any other name is a payload field, with dots to
 * reach into structs; fields.NAME is always one.
 */
#pragma once

#include "query/engine/source.h"
#include "query/events/extensions.h"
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

    /* These have no names, and serve as declared columns (events/event-table.h). */
    TL_EVENT_COLUMN_GUID,
    TL_EVENT_COLUMN_ID,
    TL_EVENT_COLUMN_OPCODE,
    TL_EVENT_COLUMN_SAMPLE,
    TL_EVENT_COLUMN_ACTIVITY_GUID,
    TL_EVENT_COLUMN_RELATED_GUID,
    TL_EVENT_COLUMN_PAYLOAD,
} TlEventColumnKind;

/* How times are shown. All zero is the default. */
typedef struct {
    TlZone zone;
    gint64 zero; /* the time that Time MSec shows as 0. Queries, Start and End ignore it */
} TlTimeStyle;

/* Read-only. */
typedef struct {
    TlColumn base;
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

/* A column of a table of events. Its value is the type's field in `fields`, if there is one; or else is computed, or
 * else is the built-in one of this kind. `declared` is lent, and the last two may be NULL. */
TlEventColumn *tl_event_column_new_declared(TlTrace *trace, const TlTableColumn *declared, TlEventColumnKind kind,
                                            const TlField *const *fields, const TlComputedColumn *computed);
void tl_event_column_free(TlEventColumn *shown);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEventColumn, tl_event_column_free)

/* Works out a computed column, once. The functions of this folder that take a column and a task call it themselves. */
gboolean tl_event_column_prepare(TlEventColumn *shown, const TlTask *task, GError **error);

/* Whether events of this type can have a value. */
gboolean tl_event_column_applies(const TlEventColumn *shown, guint32 type);

/* Whether that value is read from the payload. */
gboolean tl_event_column_reads_payload(const TlEventColumn *shown, guint32 type);

/* Whether it applies to any of the flagged types that has events. */
gboolean tl_event_column_applies_to_any(const TlEventColumn *shown, const guint8 *types);

/* The payload field that it shows for this type, or NULL. */
const TlField *tl_event_column_get_field(const TlEventColumn *shown, guint32 type);

/* The value of the reader's event, whose block has `needs` loaded. Lent until the reader is used again. A field
 * inside an array of structs gives the text of a list, and a path on a device has its drive letter. */
TlCell tl_event_column_get(const TlEventColumn *shown, TlEventReader *reader);

/* The same, but a path is left as it is stored. */
TlCell tl_event_column_get_stored(const TlEventColumn *shown, TlEventReader *reader);

/* The stored value as JSON, with arrays and structs nested. */
void tl_event_column_append_json(const TlEventColumn *shown, TlEventReader *reader, GString *out);

/* Makes a Rest column leave out the fields that `other` shows. */
void tl_event_column_leave_out(TlEventColumn *rest, const TlEventColumn *other);

/* These change a column before it is used. The state is what a computed column without prepare() gets. */
void tl_event_column_set_style(TlEventColumn *shown, const TlTimeStyle *style);
void tl_event_column_set_state(TlEventColumn *shown, gconstpointer state);

/* Only the flagged types keep their values. Takes `types`, which may be NULL for all. */
void tl_event_column_restrict(TlEventColumn *shown, guint8 *types);

/* Makes an activity column give `text` for this GUID, and an empty text for any other. */
void tl_event_column_show_guid_as(TlEventColumn *shown, const TlGuid *guid, const char *text);

/* The name of a kind before TL_EVENT_COLUMN_FIELD. */
const char *tl_event_column_get_built_in_name(TlEventColumnKind kind);

/* Whether a payload field of this name must be written with TL_FIELD_PREFIX to be sure of meaning it. */
gboolean tl_event_column_is_reserved(TlTrace *trace, const char *name);
