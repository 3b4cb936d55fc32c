#include "symbols/live/sink-filter.h"

static void add_event(TlSink *sink, const TlEvent *event)
{
    TlSinkFilter *filter = (TlSinkFilter *)sink;
    if (filter->add_event != NULL)
        filter->add_event(filter, event);
    else
        tl_sink_add_event(filter->next, event);
}

static guint32 add_stack(TlSink *sink, const guint64 *frames, guint n_frames)
{
    TlSinkFilter *filter = (TlSinkFilter *)sink;
    if (filter->see_stack != NULL)
        filter->see_stack(filter, frames, n_frames);
    return tl_sink_add_stack(filter->next, frames, n_frames);
}

static guint32 reserve_stack(TlSink *sink)
{
    return tl_sink_reserve_stack(((TlSinkFilter *)sink)->next);
}

static void define_stack(TlSink *sink, guint32 reserved, guint32 stack)
{
    tl_sink_define_stack(((TlSinkFilter *)sink)->next, reserved, stack);
}

static void attach_stack(TlSink *sink, const TlEvent *owner)
{
    tl_sink_attach_stack(((TlSinkFilter *)sink)->next, owner);
}

static void add_module(TlSink *sink, const TlModule *module)
{
    TlSinkFilter *filter = (TlSinkFilter *)sink;
    if (filter->add_module != NULL)
        filter->add_module(filter, module);
    else
        tl_sink_add_module(filter->next, module);
}

static void add_symbol(TlSink *sink, const TlSymbol *symbol)
{
    tl_sink_add_symbol(((TlSinkFilter *)sink)->next, symbol);
}

static gboolean check(TlSink *sink, GError **error)
{
    return tl_sink_check(((TlSinkFilter *)sink)->next, error);
}

void tl_sink_filter_init(TlSinkFilter *filter, TlSink *next)
{
    static const TlSinkClass class = {add_event,    add_stack,  reserve_stack, define_stack,
                                      attach_stack, add_module, add_symbol,    check};
    filter->sink = *next;
    filter->sink.class = &class;
    filter->next = next;
}
