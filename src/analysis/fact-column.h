/* Columns of a table of events whose values are the members of facts, where those are more than plain fields. */
#pragma once

#include "facts/binder.h"
#include "query/events/extensions.h"

/* The fact that the reader's event is, without its `event`. FALSE if it is none. */
gboolean tl_event_reader_match(TlEventReader *reader, const TlBinder *binder, TlFact *fact);

/* A member of that fact as text; null if it is missing or empty. */
TlCell tl_event_reader_get_member(TlEventReader *reader, const TlBinder *binder, guint member);

/* The same for a W3C trace id or span id, which is all zeros where there is none. */
TlCell tl_event_reader_get_id_member(TlEventReader *reader, const TlBinder *binder, guint member);

/* Defines the TlComputedColumn `KEY_column`, which calls one of those two. */
#define TL_DEFINE_MEMBER_COLUMN(key, get_member, member)                                                               \
    static TlCell get_##key(gconstpointer binder, TlEventReader *reader)                                               \
    {                                                                                                                  \
        return get_member(reader, binder, member);                                                                     \
    }                                                                                                                  \
    static const TlComputedColumn key##_column = {.name = #key, .needs = TL_BLOCK_PAYLOAD, .get = get_##key}
