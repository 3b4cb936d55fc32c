#include "symbols/live/tap.h"

static void add_event(TlSink *sink, const TlEvent *event)
{
    TlTap *tap = (TlTap *)sink;
    if (tap->add_event != NULL)
        tap->add_event(tap, event);
    else
        tl_sink_add_event(tap->next, event);
}

static guint32 add_stack(TlSink *sink, const guint64 *frames, guint n_frames)
{
    TlTap *tap = (TlTap *)sink;
    if (tap->see_stack != NULL)
        tap->see_stack(tap, frames, n_frames);
    return tl_sink_add_stack(tap->next, frames, n_frames);
}

static guint32 reserve_stack(TlSink *sink)
{
    return tl_sink_reserve_stack(((TlTap *)sink)->next);
}

static void define_stack(TlSink *sink, guint32 reserved, guint32 stack)
{
    tl_sink_define_stack(((TlTap *)sink)->next, reserved, stack);
}

static void attach_stack(TlSink *sink, const TlEvent *owner)
{
    tl_sink_attach_stack(((TlTap *)sink)->next, owner);
}

static void add_module(TlSink *sink, const TlModule *module)
{
    TlTap *tap = (TlTap *)sink;
    if (tap->add_module != NULL)
        tap->add_module(tap, module);
    else
        tl_sink_add_module(tap->next, module);
}

static void add_symbol(TlSink *sink, const TlSymbol *symbol)
{
    tl_sink_add_symbol(((TlTap *)sink)->next, symbol);
}

static gboolean check(TlSink *sink, GError **error)
{
    return tl_sink_check(((TlTap *)sink)->next, error);
}

void tl_tap_init(TlTap *tap, TlSink *next)
{
    static const TlSinkClass class = {add_event,    add_stack,  reserve_stack, define_stack,
                                      attach_stack, add_module, add_symbol,    check};
    tap->sink = *next;
    tap->sink.class = &class;
    tap->next = next;
}
