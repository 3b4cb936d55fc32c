/* Shared by event-column.c, which binds names to columns, and event-values.c, which reads their values. */
#pragma once

#include "base/hash.h"
#include "query/events/event-column.h"
#include "query/events/extensions.h"

/* How a column's value is read from the events of one type. */
typedef struct TlReadPlan TlReadPlan;

typedef struct {
    TlEventColumn shown;
    TlTrace *trace;
    TlTimeStyle style;
    const TlField **fields;   /* for each type; NULL if none has one */
    guint8 *repeated;         /* whether that field lies in an array of structs */
    guint8 *scope;            /* the only types that have values; or NULL for all */
    TlBlockColumns own_needs; /* what it reads for a type without such a field */
    gboolean is_declared;     /* values are converted to the declared kind */
    gboolean shows_drives;    /* paths on a device get their drive letter */

    const TlComputedColumn *computed;
    gconstpointer state; /* atomic */
    guint8 *stood_in;    /* if it stands in for a field: for which types */

    TlIdMap left_out; /* of Rest: the address of each TlField, and the column itself for the message */
    TlGuid guid;      /* of an activity column: the GUID that is shown as `guid_text`, if that is set */
    char *guid_text;

    TlReadPlan *plans; /* for each type; made once, when first needed */
} TlBoundColumn;

gboolean tl_event_column_fill(const TlColumn *base, const TlBatch *batch, TlVector *vector, GError **error);
