/* Decodes one NetTrace stream, version 3 to 6, from bytes as they come: pieces may have any size.
 *
 * A block's events reach the sink as soon as its last byte is fed, in the order stored. Blocks that lie whole inside
 * a piece are read in place. Damage and lost events become the catalog's faults, and reading resumes at the next sound
 * block. Decoders that share a sink are used from one thread at a time.
 */
#pragma once

#include "import/clr-code.h"
#include "import/nettrace/types.h"
#include "model/tracker.h"

typedef struct TlNettraceDecoder TlNettraceDecoder;

/* Where a live process's stream belongs in a trace that has other sources of events too. */
typedef struct {
    guint32 source;
    TlTracker *tracker; /* lent */
    gint64 pid;         /* in place of the stream's own, which is another in a container; -1 keeps that */
    gint64 zero_tick;   /* the stream's timestamp at the source's time zero; on Linux, CLOCK_MONOTONIC in ns */
    gboolean code_only; /* add symbols but no events or faults: for a session that is started just for its rundown */

    /* May be NULL. Gives the id that the tracker knows a thread by. Called whenever the thread changes. */
    gint64 (*map_tid)(gint64 tid, gpointer data);
    gpointer data;

    TlClrCode *code; /* lent, or NULL: one for all streams of a process, so that no rundown repeats a method */
} TlNettraceTarget;

/* `types` is lent. Without a `target`, the stream becomes a source of its own called `name`; with one, `name` stands
 * for the stream in faults. */
TlNettraceDecoder *tl_nettrace_decoder_new(TlNettraceTypes *types, const char *name, const TlNettraceTarget *target);
void tl_nettrace_decoder_free(TlNettraceDecoder *decoder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlNettraceDecoder, tl_nettrace_decoder_free)

/* Whether bytes start as a stream does. */
gboolean tl_nettrace_sniff(const guint8 *head, gsize size);

/* Fails only if the stream's header is unreadable; then only tl_nettrace_decoder_free() may follow. */
gboolean tl_nettrace_decoder_feed(TlNettraceDecoder *decoder, const guint8 *data, gsize size, GError **error);

/* No more bytes will come. Without its end tag the stream is a TL_FAULT_CUT; without a whole header, an error. */
gboolean tl_nettrace_decoder_finish(TlNettraceDecoder *decoder, GError **error);

/* The same for a caller that says in its own words why a stream has no end. */
void tl_nettrace_decoder_abandon(TlNettraceDecoder *decoder);

/* Events before `from`, or from `until` on, are left out: another stream has them. */
void tl_nettrace_decoder_set_span(TlNettraceDecoder *decoder, gint64 from, gint64 until);

gboolean tl_nettrace_decoder_has_ended(const TlNettraceDecoder *decoder);

/* The time of the latest event so far, or TL_NO_TIME. */
gint64 tl_nettrace_decoder_get_latest_time(const TlNettraceDecoder *decoder);

guint64 tl_nettrace_decoder_get_n_events(const TlNettraceDecoder *decoder);
guint64 tl_nettrace_decoder_get_n_lost(const TlNettraceDecoder *decoder);

/* Adds to a set, which frees its strings, the providers that have described an event. A runtime describes one when
 * it first writes it. */
void tl_nettrace_decoder_list_providers(const TlNettraceDecoder *decoder, GHashTable *names);
