/* One request laid out for reading: its verdict, and its waterfall as rows. The first row is the request, then come its
 * steps, each before those that it holds, and then its threads. It never changes, and any thread may use it. */
#pragma once

#include "analysis/requests/verdict.h"

typedef enum {
    TL_OUTLINE_REQUEST,
    TL_OUTLINE_STEP,
    TL_OUTLINE_THREAD,
    TL_OUTLINE_REST, /* stands for the steps and threads that are left out */
} TlOutlineKind;

typedef struct {
    TlOutlineKind kind;
    const char *name;
    const char *note; /* or NULL: a step's text and what it lacks, or a thread's time in each state */
    guint depth;
    gint64 start;
    gint64 end;
    gint64 duration;     /* TL_NO_TIME if it lacks an end or is a moment. Of a thread, its time on this request */
    gint64 own;          /* less that of the steps within it, or TL_NO_TIME */
    TlCause color_cause; /* it is drawn in the colour of this cause */
    gboolean is_culprit;
    gboolean is_failure;
    gboolean is_off_path; /* the request did not wait for it */
    const TlStep *step;   /* or NULL */
    guint32 thread;       /* this and its spans are a thread's alone */
    const TlSpan *spans;
    guint n_spans;
} TlOutlineRow;

typedef struct {
    TlTrace *trace; /* a reference */
    guint32 number;
    const TlRequest *request;
    const char *title; /* "GET /orders?id=7" */
    const char *facts; /* "Status 200 · 2,006 ms · at 312 ms · w3wp (1240)" */
    const char *sentence;
    const char *advice; /* or NULL */
    guint32 blocked_by; /* as in TlVerdict */
    GStrv stack;        /* as in TlVerdict */
    GStrv throw_stack;
    TlWaterfall *waterfall;
    GArray *rows;  /* TlOutlineRow: all of them */
    GArray *brief; /* the same, but of many steps or threads only the longest and those that the verdict names */

    GArray *spans;
    GStringChunk *strings;
} TlOutline;

TlOutline *tl_outline_new(TlTrace *trace, TlVerdictWriter *writer, guint32 number, GError **error);
void tl_outline_free(TlOutline *outline);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlOutline, tl_outline_free)

/* Where a time lies in the request, from 0 to 1. */
double tl_outline_get_share(const TlOutline *outline, gint64 time);

/* Fills `causes` with those that have any time, the greatest first, and returns how many they are. */
guint tl_outline_list_causes(const TlOutline *outline, TlCause causes[TL_N_CAUSES]);

/* The cause whose colour a thread's state has. */
TlCause tl_outline_get_state_cause(TlSpanState state);

typedef struct {
    guint first; /* columns; `end` is after its last */
    guint end;
    TlSpanState state;
} TlOutlineRun;

/* A thread's TlOutlineRuns when the request is `n_columns` wide. Each column has the state that fills most of it. */
GArray *tl_outline_dup_runs(const TlOutline *outline, const TlOutlineRow *row, guint n_columns);

/* "GET /orders?id=7", and "200", "500.19" or NULL. */
char *tl_request_dup_title(const TlRequest *request);
char *tl_request_dup_status(const TlRequest *request);
