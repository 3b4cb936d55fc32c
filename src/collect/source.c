#include "collect/source.h"

#include <time.h>

guint64 tl_source_read_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (guint64)now.tv_sec * 1000000000 + (guint64)now.tv_nsec;
}

void tl_source_context_restart_clock(const TlSourceContext *context)
{
    gint64 now = tl_source_context_get_now(context);
    ((TlSourceContext *)context)->origin += (guint64)now;
    tl_catalog_get_source(context->sink->catalog, context->source)->start_utc += now;
}

void tl_source_context_warn(const TlSourceContext *context, TlFaultKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = tl_phrase_new_valist(format, arguments);
    va_end(arguments);
    g_autofree char *phrase = g_utf8_make_valid(raw, -1);
    g_autofree char *english = tl_phrase_dup_english(phrase), *sentence = tl_phrase_translate(phrase);

    TlCatalog *catalog = context->sink->catalog;
    for (guint i = 0; i < catalog->faults->len; i++) {
        const TlFault *fault = g_ptr_array_index(catalog->faults, i);
        if (fault->kind == kind && g_strcmp0(fault->detail, english) == 0)
            return;
    }
    tl_catalog_note_fault(catalog, kind, context->source, 1, "%s", phrase);
    if (context->on_warning != NULL)
        context->on_warning(sentence, context->data);
}

guint32 tl_source_context_add_type(const TlSourceContext *context, const char *provider, gint32 id, guint version,
                                   const char *layout)
{
    TlEventType type = {
        .kind = TL_KEY_ID,
        .provider = provider,
        .id = id,
        .opcode = -1,
        .version = (gint16)version,
        .level = -1,
        .pointer_size = 8,
        .layout = layout,
    };
    return tl_catalog_add_type(context->sink->catalog, &type);
}

void tl_source_context_add_event(const TlSourceContext *context, TlEvent event, gconstpointer payload, gsize size)
{
    event.cpu = TL_NO_CPU;
    event.source = (guint16)context->source;
    event.payload = payload;
    event.size = (guint32)size;
    tl_sink_add_event(context->sink, &event);
}

gboolean tl_live_source_add_provider(TlLiveSource *source, const TlProviderSpec *spec, GError **error)
{
    g_assert(source->class->add_provider != NULL);
    return source->class->add_provider(source, spec, error);
}

gboolean tl_live_source_start(TlLiveSource *source, GError **error)
{
    return source->class->start == NULL || source->class->start(source, error);
}

void tl_live_source_add_fds(TlLiveSource *source, GArray *fds)
{
    if (source->class->add_fds != NULL)
        source->class->add_fds(source, fds);
}

void tl_live_source_dispatch(TlLiveSource *source, const struct pollfd *fds, guint n_fds)
{
    source->class->dispatch(source, fds, n_fds);
}

gint64 tl_live_source_get_complete_time(TlLiveSource *source)
{
    return source->class->get_complete_time != NULL ? source->class->get_complete_time(source) : G_MAXINT64;
}

guint64 tl_live_source_get_n_lost(TlLiveSource *source)
{
    return source->class->get_n_lost != NULL ? source->class->get_n_lost(source) : 0;
}

void tl_live_source_list_silent(TlLiveSource *source, GPtrArray *names)
{
    if (source->class->list_silent != NULL)
        source->class->list_silent(source, names);
}

void tl_live_source_begin_stop(TlLiveSource *source)
{
    if (source->class->begin_stop != NULL)
        source->class->begin_stop(source);
}

gboolean tl_live_source_is_drained(TlLiveSource *source)
{
    return source->class->is_drained == NULL || source->class->is_drained(source);
}

void tl_live_source_finish(TlLiveSource *source)
{
    if (source->class->finish != NULL)
        source->class->finish(source);
}

void tl_live_source_free(TlLiveSource *source)
{
    source->class->free(source);
}
