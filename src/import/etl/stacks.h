/* Gives the events of one machine their stacks, which ETW stores in four ways: inside the event, in StackWalk records
 * that name the event's time and thread, as keys that such records define later, and in the CLR's own events.
 * Each function takes a record and the event made of it, in time order. */
#pragma once

#include "import/etl/merge.h"
#include "model/sink.h"

typedef struct TlEtlStacks TlEtlStacks;

TlEtlStacks *tl_etl_stacks_new(TlSink *sink);
void tl_etl_stacks_free(TlEtlStacks *stacks);

/* Sets the event's stack from its extended items. */
void tl_etl_stacks_read_items(TlEtlStacks *stacks, const TlEtlEntry *entry, TlEvent *event);

/* For an event that is shown under another thread than its header's, which is the one that its stack will name. */
void tl_etl_stacks_note_moved(TlEtlStacks *stacks, const TlEtlEntry *entry, const TlEvent *event);

/* A StackWalk record with frames, one with a key, and one that defines a key. */
void tl_etl_stacks_add_frames(TlEtlStacks *stacks, const TlEtlEntry *entry, const TlEvent *event);
void tl_etl_stacks_add_key(TlEtlStacks *stacks, const TlEtlEntry *entry, const TlEvent *event);
void tl_etl_stacks_define_key(TlEtlStacks *stacks, const TlEtlEntry *entry);

/* Any CLR event, and the CLR's stack for the last such event of the thread. */
void tl_etl_stacks_note_clr_event(TlEtlStacks *stacks, const TlEvent *event);
void tl_etl_stacks_add_clr_stack(TlEtlStacks *stacks, const TlEtlEntry *entry, const TlEvent *event);

/* Reports what is left over, as faults of `source`. */
void tl_etl_stacks_finish(TlEtlStacks *stacks, guint32 source);
