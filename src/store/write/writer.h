/* Writes a .tlark archive (docs/format.md). In batch mode, blocks are compressed and stored on other threads. */
#pragma once

#include "base/task.h"
#include "model/sink.h"
#include "store/live/live-file.h"
#include "store/trace.h"

typedef struct TlWriter TlWriter;

typedef enum {
    TL_WRITER_BATCH, /* of no use until it is finished, so write it as a TlNewFile */
    TL_WRITER_LIVE,  /* readable, also after a crash, as of each tl_writer_commit() */
} TlWriterMode;

/* `path` is an empty file that the caller made. `shown_name` stands for it in errors. */
TlWriter *tl_writer_new(const char *path, const char *shown_name, TlWriterMode mode, GError **error);
void tl_writer_free(TlWriter *writer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlWriter, tl_writer_free)

TlSink *tl_writer_get_sink(TlWriter *writer);

/* Batch only, before any event is added: stores the trace's blocks as they are, without unpacking them. The writer's
 * catalog and stacks have the trace's indexes, and its times are the trace's stored ones. */
gboolean tl_writer_copy_blocks(TlWriter *writer, TlTrace *trace, const TlTask *task, GError **error);

/* Changes text on its way into the file. The catalog in memory, and what the observer sees, stay as they were given. */
typedef struct {
    /* May point `payload` and `size` at other bytes, which last until the next call. */
    void (*edit_event)(TlEvent *event, gpointer data);

    /* A new string to store instead, or NULL to store `text`. `name` says what the text is: "machine", "command_line",
     * a property's key, a derived value's column, "path" for the files of modules and symbols, or else "label". Layouts
     * and the names of types and symbols are not edited. A live writer may ask about one text more than once. */
    char *(*edit_text)(const char *name, const char *text, gpointer data);
    gpointer data;
} TlWriterEditor;

/* Call it before anything is added. `editor` is copied. Its functions run on the thread that uses the writer. */
void tl_writer_set_editor(TlWriter *writer, const TlWriterEditor *editor);

/* Asks the editor about text that the caller packs itself. NULL if it stays as it is. */
char *tl_writer_edit_text(TlWriter *writer, const char *name, const char *text);

/* Live only: makes the catalog and the events up to `until` visible to readers. Later ones wait for the next commit,
 * so that a slower source can still add events before them cheaply. */
gboolean tl_writer_commit(TlWriter *writer, gint64 until, GError **error);

/* Live only: lends the file, until the writer is finished. */
TlLiveFile *tl_writer_get_live_file(TlWriter *writer);

/* From here to tl_writer_set_observer(), the functions are for live writers only. */

/* Call it before anything is added. The file will never exceed `limit`, which is at least a million bytes. The oldest
 * events and their stacks are deleted to make room, and so are the modules and symbols of processes that ended before
 * them. */
gboolean tl_writer_set_circular(TlWriter *writer, gint64 limit, GError **error);

/* Rather than lose events of this stretch, a circular archive gives up those after it. */
void tl_writer_keep(TlWriter *writer, gint64 from, gint64 until);

/* Lets a circular archive's events up to `time` go at its next write, though there is room for them. */
void tl_writer_expire(TlWriter *writer, gint64 time);

/* Frees the labels (tl_catalog_intern_label()) that no entry has any more. The command lines of the processes that
 * ended before `time` go too, and stay in the file. */
void tl_writer_free_unused_labels(TlWriter *writer, gint64 time);

/* Between the last commit and the finish: puts back one event, without its stack, if it has been overwritten. Tells
 * whether it had been. */
gboolean tl_writer_restore(TlWriter *writer, const TlEvent *event);

/* The time from which new events are dropped to protect the stretch of tl_writer_keep(), or G_MAXINT64. */
gint64 tl_writer_get_cut(const TlWriter *writer);

/* Neither events nor names are left of the processes that had ended by this time. TL_NO_TIME until it has wrapped. */
gint64 tl_writer_get_forgotten_time(const TlWriter *writer);

/* Whether a circular archive is so full of names that events find no room. */
gboolean tl_writer_is_crowded(const TlWriter *writer);

/* The events that it had to drop, which the catalog counts too. */
guint64 tl_writer_get_n_lost(const TlWriter *writer);

/* `func` sees each event as it is added, may change it, and says whether to store it. */
void tl_writer_set_observer(TlWriter *writer, gboolean (*func)(TlEvent *, gpointer), gpointer data);

/* Puts everything in order and closes the file. Only tl_writer_free() may follow. */
gboolean tl_writer_finish(TlWriter *writer, const TlTask *task, GError **error);
