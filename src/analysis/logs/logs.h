/* The messages that programs logged, and the records of event logs. */
#pragma once

#include "facts/binder.h"
#include "query/engine/definition.h"

/* A row's id is the position of its event. */
extern const TlTableDefinition tl_logs_table;

/* data/bindings/spans.bindings describes them. */
typedef enum {
    TL_LOG_MEMBER_LEVEL,
    TL_LOG_MEMBER_CATEGORY,
    TL_LOG_MEMBER_MESSAGE,
    TL_LOG_MEMBER_EXCEPTION,
    TL_LOG_MEMBER_TRACE_ID,
    TL_LOG_MEMBER_SPAN_ID,
    TL_LOG_MEMBER_REPEATS,
    TL_N_LOG_MEMBERS,
} TlLogMember;

extern const TlFactSet tl_log_facts;

/* A new array with a flag for each type of programs' messages. Of those that were recorded in two forms, it has one. */
guint8 *tl_logs_dup_types(TlTrace *trace);
