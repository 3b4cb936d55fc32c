/* The fuzz targets: each takes any bytes, and must neither crash, leak nor take long. fuzz.py runs them. */
#pragma once

#include "store/trace.h"

typedef void (*TlFuzzFunc)(const guint8 *data, gsize size);

/* NULL if there is none of this name. */
TlFuzzFunc tl_fuzz_find(const char *name);
void tl_fuzz_print_names(void);

/* importers.c */
void tl_fuzz_etl(const guint8 *data, gsize size);
void tl_fuzz_gcdump(const guint8 *data, gsize size);
void tl_fuzz_nettrace(const guint8 *data, gsize size);
void tl_fuzz_perf(const guint8 *data, gsize size);
void tl_fuzz_w3c(const guint8 *data, gsize size);
void tl_fuzz_freb(const guint8 *data, gsize size);
void tl_fuzz_perfmon(const guint8 *data, gsize size); /* its text logs; binary ones are ETL files */
void tl_fuzz_evtx(const guint8 *data, gsize size);    /* the XML that libevtx makes of a record */
void tl_fuzz_container(const guint8 *data, gsize size);
void tl_fuzz_xpress(const guint8 *data, gsize size);

/* layouts.c: text, a zero byte, and a payload to decode with each layout that the text gives. */
void tl_fuzz_payload(const guint8 *data, gsize size);
void tl_fuzz_manifest(const guint8 *data, gsize size);
void tl_fuzz_tmf(const guint8 *data, gsize size);

/* typed.c: what users type, one box to a line. */
void tl_fuzz_query(const guint8 *data, gsize size);
void tl_fuzz_patterns(const guint8 *data, gsize size);

/* symbols.c: a PDB, and the demangling of its names. */
void tl_fuzz_pdb(const guint8 *data, gsize size);

/* archive.c */
void tl_fuzz_archive(const guint8 *data, gsize size);

/* helper.c: a message to the privileged helper. */
void tl_fuzz_helper(const guint8 *data, gsize size);

/* session.c: what reaches a session, or its clients. */
void tl_fuzz_control(const guint8 *data, gsize size);
void tl_fuzz_profile(const guint8 *data, gsize size);

/* examine.c: all that the programs do with an open trace. */
void tl_fuzz_examine(TlTrace *trace);

/* The name of an empty file, which is the same at each call and is removed at exit. */
const char *tl_fuzz_get_scratch(void);
