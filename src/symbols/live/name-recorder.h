/* Makes a collection read the same on another machine, by storing the native names that its stacks need.
 *
 * Sources write to the recorder's sink, which passes everything on. It gives modules their build ids, notes the
 * addresses in stacks, and has a thread of its own look them up: in ELF files, which it reaches through each process's
 * own root, in kallsyms and in perf maps. Its memory follows the files that were mapped, not the time that it runs.
 * Process ids are the caller's.
 */
#pragma once

#include "model/sink.h"

typedef struct TlNameRecorder TlNameRecorder;

/* `next` is lent, and gets its calls only from the thread that calls the recorder. */
TlNameRecorder *tl_name_recorder_new(TlSink *next, guint32 source);
void tl_name_recorder_free(TlNameRecorder *recorder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlNameRecorder, tl_name_recorder_free)

TlSink *tl_name_recorder_get_sink(TlNameRecorder *recorder);

/* Before the first flush: takes a descriptor of /proc/kallsyms that was opened with more rights than the caller has. */
void tl_name_recorder_set_kallsyms(TlNameRecorder *recorder, int fd);

/* Stores the names found since the last call, and starts on the addresses seen since. It does not wait, unless told to:
 * before a snapshot and at the end. */
void tl_name_recorder_flush(TlNameRecorder *recorder, gboolean wait);
