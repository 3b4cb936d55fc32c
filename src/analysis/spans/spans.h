/* The spans of .NET's ActivitySource. Each is one event, written when the span ends. */
#pragma once

#include "facts/binder.h"
#include "query/engine/definition.h"

/* A row's id is the position of its event. */
extern const TlTableDefinition tl_spans_table;

/* data/bindings/spans.bindings describes them. */
typedef enum {
    TL_SPAN_MEMBER_SOURCE,
    TL_SPAN_MEMBER_NAME,
    TL_SPAN_MEMBER_OPERATION,
    TL_SPAN_MEMBER_KIND,
    TL_SPAN_MEMBER_STATUS,
    TL_SPAN_MEMBER_TRACE_ID,
    TL_SPAN_MEMBER_SPAN_ID,
    TL_SPAN_MEMBER_PARENT_ID,
    TL_SPAN_MEMBER_TICKS,
    TL_SPAN_MEMBER_TAGS,
    TL_N_SPAN_MEMBERS,
} TlSpanMember;

extern const TlFactSet tl_span_facts;

/* In ns, or TL_NO_TIME if the recorder did not ask for it. */
gint64 tl_span_fact_get_duration(const TlFact *span);

/* The member that has its name. */
TlSpanMember tl_span_fact_get_name_member(const TlFact *span);
