/* Names for the addresses in a trace's stacks.
 *
 * An address is looked up among the methods that a runtime named, then in the module mapped there: first in the names
 * that the trace stores for that file, then in a symbol file with the same identity. Files are read when an address
 * first needs them, so resolving can block and is no work for the main thread. It never uses the network.
 * Any thread may use a symbolizer, but only while it holds a reference to the trace.
 *
 * Code comes and goes, so a stack means something only in a context: a process during a stretch of time in which no
 * address changed its meaning. Most processes have one. To resolve each distinct stack once, key on context and stack:
 *
 *     guint32 context = tl_symbolizer_get_context(symbolizer, event.source, event.thread, event.time);
 *     if (!seen(context, event.stack))
 *         broken = tl_symbolizer_resolve_stack(symbolizer, context, event.stack, frames);
 */
#pragma once

#include "store/trace.h"

typedef struct TlSymbolizer TlSymbolizer;

typedef enum {
    TL_FRAME_KERNEL = 1 << 0,
    TL_FRAME_MANAGED = 1 << 1,
    TL_FRAME_UNRESOLVED = 1 << 2, /* module!? or ?!? */
} TlFrameFlags;

typedef struct {
    const char *text;     /* module!Namespace.Method(arguments), module!function, module!? or ?!? */
    const char *module;   /* what stands before the "!" */
    const char *function; /* and after it */
    TlFrameFlags flags;
    guint32 file; /* for tl_symbolizer_describe_file(); 0 outside any file */
} TlFrame;

typedef enum {
    TL_SYMBOLS_UNTRIED, /* no address has needed a symbol file */
    TL_SYMBOLS_LOADED,
    TL_SYMBOLS_MISSING,
    TL_SYMBOLS_REFUSED, /* all that was found is of another build, or damaged */
} TlSymbolsState;

/* A file of code, however many processes mapped it. */
typedef struct {
    const char *module;
    const char *path;     /* on the recorded machine, or NULL */
    const char *build_id; /* or NULL */
    TlSymbolsState state;
    const char *reason; /* a sentence: why addresses in it have no name, if any has none */
} TlCodeFile;

/* Where all symbolizers made from now on look first, before _NT_SYMBOL_PATH and the system's places. Each entry is a
 * file, a folder, a server's URL, or a list in the syntax of _NT_SYMBOL_PATH. NULL is none. */
void tl_symbols_set_paths(const char *const *paths);

/* Why one such entry is of no use, as a sentence; or NULL. */
char *tl_symbols_dup_path_problem(const char *entry);

/* A reference to the trace's symbolizer. It is the same one until the paths change or tl_symbolizer_forget() is
 * called, so whoever keeps frame ids keeps the reference too, and starts again when this gives another. */
TlSymbolizer *tl_symbolizer_obtain(TlTrace *trace, const TlTask *task, GError **error);

/* Makes the next symbolizer of the trace look for files anew. Never waits. */
void tl_symbolizer_forget(TlTrace *trace);

TlSymbolizer *tl_symbolizer_ref(TlSymbolizer *symbolizer);
void tl_symbolizer_unref(TlSymbolizer *symbolizer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSymbolizer, tl_symbolizer_unref)

/* Takes no lock, and is cheap enough for every event. Threads of one process share their contexts. */
guint32 tl_symbolizer_get_context(const TlSymbolizer *symbolizer, guint32 source, guint32 thread, gint64 time);

/* Replaces the guint32s of `frames` with the stack's frame ids, innermost first, one for each address. Returns whether
 * the stack is broken: its walk ended before the start of the thread. Ascending stack ids are read fastest. */
gboolean tl_symbolizer_resolve_stack(TlSymbolizer *symbolizer, guint32 context, guint32 stack, GArray *frames);

/* The frame of the instruction at `address`. */
guint32 tl_symbolizer_resolve(TlSymbolizer *symbolizer, guint32 context, guint64 address);

/* Ids count from 1, in the order in which they are first met. Frames with the same text and flags have one id.
 * A frame lasts as long as the symbolizer, and this never waits. */
const TlFrame *tl_symbolizer_get_frame(const TlSymbolizer *symbolizer, guint32 frame);

/* A sentence for each symbol file that the trace's symbolizer has refused so far. */
GStrv tl_symbolizer_dup_refusals(TlTrace *trace);

/* The strings last as long as the symbolizer. File 0 explains ?!?. */
TlCodeFile tl_symbolizer_describe_file(TlSymbolizer *symbolizer, guint32 file);
