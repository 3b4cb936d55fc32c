/* Turns the .NET runtime's method and module events, which are the same in ETL and NetTrace, into a sink's symbols. */
#pragma once

#include "model/sink.h"

typedef struct TlClrCode TlClrCode;

TlClrCode *tl_clr_code_new(TlSink *sink);
void tl_clr_code_free(TlClrCode *code);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlClrCode, tl_clr_code_free)

/* Whether events of this type say anything about code. Ask once per type. */
gboolean tl_clr_code_wants(const TlEventType *type);

void tl_clr_code_add_event(TlClrCode *code, const TlEvent *event);

/* Adds the methods whose module has not been named by now. Call it when the events end. */
void tl_clr_code_flush(TlClrCode *code);

/* A module's name as frames have it, without folder or extension. A module made at run time has a name such as
 * "Anonymously Hosted DynamicMethods Assembly" in place of a path, and keeps that. */
char *tl_clr_dup_module_name(const char *path);

/* Leaves only the arguments, in their parentheses, of the signature that `out` holds from byte `start` on. */
void tl_clr_remove_result_type(GString *out, gsize start);
