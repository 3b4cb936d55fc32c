/* Bounds on what untrusted input may ask of us, all far above real use. */
#pragma once

#define TL_MAX_NESTING 32              /* structs within structs */
#define TL_MAX_FIELDS 4096             /* in one layout */
#define TL_MAX_FIELDS_IN_ALL (1 << 21) /* in one set of layouts */
#define TL_MAX_VALUES (1 << 20)        /* decoded from one payload */
#define TL_MAX_PAYLOAD (16 << 20)      /* bytes of one event */
#define TL_MAX_STACK_DEPTH 4096        /* frames; the innermost are kept */
#define TL_MAX_TYPES (1 << 20)         /* in one trace */
#define TL_MAX_THREADS (1 << 23)       /* in one trace, and as many processes */
#define TL_MAX_SOURCES 4096            /* files in one trace */
#define TL_MAX_CPUS 8192               /* of one machine */
#define TL_MAX_TIME ((gint64)1 << 61)  /* ns either side of a trace's start: 73 years */
