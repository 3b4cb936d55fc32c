/* What every trace format provides. */
#pragma once

#include "base/task.h"
#include "model/sink.h"

/* A trace's bytes: a file, or a member of a container unpacked to scratch space. Read it with tl_file_read_at(), never
 * by mapping it: a file may shrink under us, and mapped pages would count as our memory. */
typedef struct {
    const char *name; /* for people and for TlSource.name; never a path to open */
    int fd;
    guint64 size;
    const char *path; /* where it lay, with any container as a folder, or NULL. It only tells what it belongs with */
} TlTraceFile;

/* How many bytes whatever is compressed in the file may expand to. */
guint64 tl_trace_file_get_expansion_limit(const TlTraceFile *file);

#define TL_SNIFF_SIZE 4096

typedef struct {
    const char *format; /* as in TlSource */

    /* Whether a file that starts so is of this format. `size` is below TL_SNIFF_SIZE only for a smaller file. */
    gboolean (*sniff)(const guint8 *head, gsize size);

    /* Reads all of a trace's files of this format, as one source each, into a sink that may hold other formats' too.
     * Damage goes into the catalog's faults. A file that yields nothing at all is a TL_FAULT_WARNING that names it, or
     * the error if that is so of every file. */
    gboolean (*import)(const TlTraceFile *inputs, guint n_inputs, TlSink *sink, const TlTask *task, GError **error);

    gboolean is_imported_last; /* it looks at the dates of the other formats' sources */

    /* Whether importing the first `n_first` inputs and then the others gives the same as importing them all at once.
     * NULL if that is never sure. */
    gboolean (*can_import_apart)(const TlTraceFile *inputs, guint n_inputs, guint n_first);
} TlImporter;

/* `refusals` are the GErrors of the files that yielded nothing. They become warnings, or the error if no file is left.
 */
gboolean tl_importer_report_refusals(TlCatalog *catalog, GPtrArray *refusals, guint n_inputs, GError **error);

/* Reads one file. It sets `refusal` if the file yields nothing, and fails only for what ends the whole import. */
typedef gboolean (*TlImportFileFunc)(gpointer data, const TlTraceFile *input, GError **refusal, GError **error);

/* Calls `import_file` for each file in turn, and then reports the refusals as above. */
gboolean tl_importer_read_files(const TlTraceFile *inputs, guint n_inputs, TlSink *sink, TlImportFileFunc import_file,
                                gpointer data, GError **error);

/* The bytes of all the files, for progress. */
guint64 tl_importer_sum_sizes(const TlTraceFile *inputs, guint n_inputs);

/* Fails if the catalog cannot take another source. */
gboolean tl_importer_check_source_limit(const TlCatalog *catalog, GError **error);

/* The index plus 1 of the type for `key`, a text of all that tells an importer's types apart. `known` owns copies of
 * the keys so far. A new key adds `type` to the catalog, or gives 0 if that is full or `most` keys are known. */
guint32 tl_importer_intern_type(TlCatalog *catalog, GHashTable *known, guint most, const char *key,
                                const TlEventType *type);

extern const TlImporter tl_importer_etl;
extern const TlImporter tl_importer_evtx;
extern const TlImporter tl_importer_freb;
extern const TlImporter tl_importer_gcdump;
extern const TlImporter tl_importer_nettrace;
extern const TlImporter tl_importer_perf;
extern const TlImporter tl_importer_perfmon;
extern const TlImporter tl_importer_w3c;
