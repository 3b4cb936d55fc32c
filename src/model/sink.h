/* Where importers and collection sources put what they read. One thread at a time uses a sink.
 *
 * Events may come in any order: the archive ends up sorted, with ties in the order added. The nearer to time order
 * they come, the less that costs. A sink that fails (a full disk) swallows what follows; ask tl_sink_check() now and
 * then. Everything given is copied.
 */
#pragma once

#include "base/errors.h"
#include "model/catalog.h"
#include "model/code.h"
#include "model/event.h"

typedef struct TlSink TlSink;

typedef struct {
    void (*add_event)(TlSink *sink, const TlEvent *event);
    guint32 (*add_stack)(TlSink *sink, const guint64 *frames, guint n_frames);
    guint32 (*reserve_stack)(TlSink *sink);
    void (*define_stack)(TlSink *sink, guint32 reserved, guint32 stack);
    void (*attach_stack)(TlSink *sink, const TlEvent *owner);
    void (*add_module)(TlSink *sink, const TlModule *module);
    void (*add_symbol)(TlSink *sink, const TlSymbol *symbol);
    gboolean (*check)(TlSink *sink, GError **error);
} TlSinkClass;

struct TlSink {
    const TlSinkClass *class;
    TlCatalog *catalog; /* owned by the sink */

    /* NULL if stack ids last for ever. A circular sink deletes old stacks: whenever this number has changed, which
     * adding an event may bring about, add a stack again before using it. */
    const guint32 *stack_epoch;
};

/* Its payload is at most TL_MAX_PAYLOAD bytes. */
static inline void tl_sink_add_event(TlSink *sink, const TlEvent *event)
{
    sink->class->add_event(sink, event);
}

/* Addresses, innermost first. Equal stacks nearly always get the same id; an empty one gets 0. */
static inline guint32 tl_sink_add_stack(TlSink *sink, const guint64 *frames, guint n_frames)
{
    return sink->class->add_stack(sink, frames, n_frames);
}

/* An id, good for tl_sink_attach_stack() only, for frames that will be told later. One that never is stays empty. */
static inline guint32 tl_sink_reserve_stack(TlSink *sink)
{
    return sink->class->reserve_stack(sink);
}

static inline void tl_sink_define_stack(TlSink *sink, guint32 reserved, guint32 stack)
{
    sink->class->define_stack(sink, reserved, stack);
}

/* Adds `owner->stack` to the outer end of the stack of the event with `owner`'s time and thread, however long ago or
 * far ahead that event is added; of the rest of `owner` only `source` is read. Among several such events a sample wins,
 * and else the last that is no stack record; with none, an event of that time that has no tid is taken. Pieces join
 * in the order attached, when the archive is finished. Those with no owner are counted as a fault. */
static inline void tl_sink_attach_stack(TlSink *sink, const TlEvent *owner)
{
    sink->class->attach_stack(sink, owner);
}

static inline void tl_sink_add_module(TlSink *sink, const TlModule *module)
{
    sink->class->add_module(sink, module);
}

static inline void tl_sink_add_symbol(TlSink *sink, const TlSymbol *symbol)
{
    sink->class->add_symbol(sink, symbol);
}

static inline gboolean tl_sink_check(TlSink *sink, GError **error)
{
    return sink->class->check(sink, error);
}
