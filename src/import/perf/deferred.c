#include "import/perf/deferred.h"

#define MAX_WAITING_BYTES (32 << 20)

typedef struct {
    TlEvent event;
    guint64 cookie;
    guint64 ip;
    guint n_frames;
    guint64 frames[]; /* followed by the payload */
} Waiting;

struct TlPerfDeferred {
    TlSink *sink;
    GHashTable *by_tid; /* to a GPtrArray of Waiting, which all have the same cookie */
    gsize n_bytes;
    TlPerfSample joined; /* only its frames are used */
};

TlPerfDeferred *tl_perf_deferred_new(TlSink *sink)
{
    TlPerfDeferred *deferred = g_new0(TlPerfDeferred, 1);
    deferred->sink = sink;
    deferred->by_tid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    return deferred;
}

void tl_perf_deferred_free(TlPerfDeferred *deferred)
{
    g_hash_table_unref(deferred->by_tid);
    g_free(deferred);
}

static gsize get_size(guint n_frames, gsize payload_size)
{
    return sizeof(Waiting) + n_frames * sizeof(guint64) + payload_size;
}

static void add_event(TlSink *sink, TlEvent *event, const guint64 *frames, guint n_frames, guint64 ip)
{
    event->stack = n_frames > 0 ? tl_sink_add_stack(sink, frames, n_frames)
                   : ip != 0    ? tl_sink_add_stack(sink, &ip, 1)
                                : 0;
    tl_sink_add_event(sink, event);
}

/* `user_chain` is empty if the user frames never came. */
static void release(TlPerfDeferred *deferred, const GPtrArray *samples, TlCursor user_chain)
{
    TlPerfSample *joined = &deferred->joined;
    for (guint i = 0; i < samples->len; i++) {
        Waiting *waiting = samples->pdata[i];
        TlCursor chain = user_chain;
        joined->n_frames = waiting->n_frames;
        memcpy(joined->frames, waiting->frames, waiting->n_frames * sizeof(guint64));
        tl_perf_sample_add_call_chain(joined, &chain);
        add_event(deferred->sink, &waiting->event, joined->frames, joined->n_frames, waiting->ip);
        deferred->n_bytes -= get_size(waiting->n_frames, waiting->event.size);
    }
}

static guint64 get_cookie(const GPtrArray *samples)
{
    return ((const Waiting *)samples->pdata[0])->cookie;
}

static void hold(TlPerfDeferred *deferred, gint32 tid, const TlEvent *event, const TlPerfSample *sample)
{
    if (deferred->n_bytes > MAX_WAITING_BYTES)
        tl_perf_deferred_flush(deferred);
    GPtrArray *samples = g_hash_table_lookup(deferred->by_tid, GINT_TO_POINTER(tid));
    if (samples == NULL) {
        samples = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(deferred->by_tid, GINT_TO_POINTER(tid), samples);
    } else if (get_cookie(samples) != sample->cookie) {
        /* The thread has left the kernel since, so the record for the earlier cookie was lost. */
        release(deferred, samples, tl_cursor(NULL, 0));
        g_ptr_array_set_size(samples, 0);
    }
    gsize size = get_size(sample->n_frames, sample->size);
    Waiting *waiting = g_malloc(size);
    *waiting = (Waiting){*event, sample->cookie, sample->ip, sample->n_frames};
    memcpy(waiting->frames, sample->frames, sample->n_frames * sizeof(guint64));
    waiting->event.payload = memcpy(waiting->frames + sample->n_frames, sample->payload, sample->size);
    g_ptr_array_add(samples, waiting);
    deferred->n_bytes += size;
}

void tl_perf_deferred_add_sample(TlPerfDeferred *deferred, gint32 tid, TlEvent *event, const TlPerfSample *sample)
{
    event->payload = sample->payload;
    event->size = (guint32)sample->size;
    if (sample->cookie != 0)
        hold(deferred, tid, event, sample);
    else
        add_event(deferred->sink, event, sample->frames, sample->n_frames, sample->ip);
}

void tl_perf_deferred_add_user_frames(TlPerfDeferred *deferred, gint32 tid, TlCursor body)
{
    const GPtrArray *samples = g_hash_table_lookup(deferred->by_tid, GINT_TO_POINTER(tid));
    if (samples == NULL || get_cookie(samples) != tl_cursor_u64(&body))
        return;
    release(deferred, samples, body);
    g_hash_table_remove(deferred->by_tid, GINT_TO_POINTER(tid));
}

void tl_perf_deferred_flush(TlPerfDeferred *deferred)
{
    GHashTableIter iter;
    gpointer samples;
    for (g_hash_table_iter_init(&iter, deferred->by_tid); g_hash_table_iter_next(&iter, NULL, &samples);)
        release(deferred, samples, tl_cursor(NULL, 0));
    g_hash_table_remove_all(deferred->by_tid);
}
