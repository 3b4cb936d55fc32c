/* A file of code as a trace describes it. */
#pragma once

#include "model/code.h"

typedef enum {
    TL_IMAGE_NONE, /* anonymous memory */
    TL_IMAGE_ELF,
    TL_IMAGE_PE,
    TL_IMAGE_LINUX, /* the kernel or one of its modules */
    TL_IMAGE_VDSO,
} TlImageKind;

typedef struct {
    TlImageKind kind;
    guint32 source;   /* the first that maps it */
    const char *name; /* without folder or extension */
    const char *path; /* these three as in TlModule */
    const char *build_id;
    const char *pdb_name;
    const char *shown_path; /* `path`, with its drive letter where the trace tells that */
    gboolean managed;       /* it holds precompiled .NET code */
    guint64 address;        /* these three of its first mapping */
    guint64 size;
    guint64 file_offset;
    guint64 kernel_address; /* of LINUX: where the kernel itself began, or 0 */
} TlImage;

/* The strings go into `strings`. */
TlImage tl_image_from_module(const TlModule *module, GStringChunk *strings);
TlImageKind tl_image_get_kind(const TlModule *module);

/* What TlSymbol.file calls it. */
static inline const char *tl_image_get_identity(const TlImage *image)
{
    return image->build_id != NULL ? image->build_id : image->path;
}

/* What follows the last slash or backslash. */
const char *tl_path_get_last_step(const char *path);
