/* Everything about one event, for the detail pane and Dump Event. */
#pragma once

#include "query/events/event-column.h"

typedef struct {
    char *label; /* a field's own name, or [2] for an element */
    char *value; /* whole; may hold control characters */
    guint depth; /* 1 and up inside a struct or an array of structs */
} TlDetailLine;

typedef struct {
    TlEvent event; /* its pointers last as long as the detail */
    char *name;
    char *message;     /* or NULL */
    GPtrArray *fields; /* TlDetailLine: the payload, depth first, with bytes that no field covers last */
    GPtrArray *header; /* TlDetailLine: time, process, thread, activity, ids, level, keywords and so on */
    gboolean cut;      /* the payload ended before its layout did */
    gboolean shortened;
    const char *layout_note; /* a sentence if the payload does not fit its layout, or has none; else NULL */
} TlEventDetail;

/* `style` may be NULL. Of the computed columns it has only those that stand in for a field. */
TlEventDetail *tl_event_detail_read(TlTrace *trace, guint64 position, const TlTimeStyle *style, const TlTask *task,
                                    GError **error);

/* The same for the reader's event, whose block is loaded whole. */
TlEventDetail *tl_event_detail_new(TlEventReader *reader, const TlTimeStyle *style);
void tl_event_detail_free(TlEventDetail *detail);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEventDetail, tl_event_detail_free)

/* Cuts values, lines and bytes down to what a text widget can lay out at once, and sets `shortened` if it had to. */
void tl_event_detail_shorten(TlEventDetail *detail);

/* The sentence that says so. */
const char *tl_event_detail_get_shortened_note(void);

/* The payload, 16 bytes to a line: offset, hex and characters. */
char *tl_event_detail_dup_bytes(const TlEventDetail *detail);

/* Header, fields and bytes as plain text. */
char *tl_event_detail_dup_dump(const TlEventDetail *detail);
