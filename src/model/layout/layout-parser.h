/* Reads layout text (docs/layouts.md). Private to model/. */
#pragma once

#include "base/errors.h"
#include "model/layout.h"

/* Owns all that layouts point to. */
typedef struct {
    GStringChunk *strings;
    GPtrArray *blocks; /* freed with g_free */
    gsize n_fields;
} TlLayoutArena;

/* Appends the layouts of `text` to `layouts`. Goes on after a faulty statement, and reports the first. */
gboolean tl_layout_parse(const char *text, TlLayoutArena *arena, GPtrArray *layouts, GError **error);
