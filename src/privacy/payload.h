/* Masks the values in an event's payload. For one thread.
 *
 * Each text field is edited on its own, so that the rest of the payload still decodes. A text that ends in a zero or
 * follows its own length may grow or shrink; any other keeps its size. Bytes that are no text field, with or without a
 * layout, are searched for runs of readable characters in UTF-8 and UTF-16.
 */
#pragma once

#include "model/event.h"
#include "model/record.h"
#include "privacy/text-editor.h"

/* What is worked out once for each event type. */
typedef struct {
    const TlLayout *layout; /* may be NULL */
    guint pointer_size;
    gboolean has_only_numbers;
    gboolean has_named_rules; /* a field's name alone calls for a rule */
    gboolean has_offsets;     /* a field points into the payload, so nothing may move */
    guint32 numbers_size;     /* a payload of up to this size holds nothing but numbers */
    guint32 leading_size;     /* of the integers at its start */
} TlPayloadType;

typedef struct TlPayloadEditor TlPayloadEditor;

/* `text_editor` is lent. */
TlPayloadEditor *tl_payload_editor_new(TlTextEditor *text_editor, gboolean redacts);
void tl_payload_editor_free(TlPayloadEditor *editor);

TlPayloadType tl_payload_editor_describe(TlPayloadEditor *editor, const TlLayout *layout, guint pointer_size);

/* For a payload larger than the type's `numbers_size`. Returns how many values it replaced. If there are any, the event
 * points at bytes that last until the next call. */
guint tl_payload_editor_edit(TlPayloadEditor *editor, TlPayloadType *type, TlEvent *event);
