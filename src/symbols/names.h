/* The functions of one file, by offset. Fill it, sort it once, and any thread may then search it. */
#pragma once

#include <glib.h>

typedef struct TlNames TlNames;

typedef struct {
    guint64 start;
    guint64 end;
    const char *name;   /* as stored: not demangled, and perhaps not UTF-8 */
    const char *module; /* if it is not the file's own, as in kallsyms; else NULL */
    guint32 rank;       /* of several at one start, the highest is kept, and among equals the first */
    gboolean open;      /* its size is not known: it ends at the next one, or at `end` if that is earlier */
} TlName;

TlNames *tl_names_new(void);
void tl_names_free(TlNames *names);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlNames, tl_names_free)

/* Copies the strings. */
void tl_names_add(TlNames *names, const TlName *name);
void tl_names_sort(TlNames *names);

/* The innermost function that holds the offset, or NULL. `names` may be NULL. */
const TlName *tl_names_find(const TlNames *names, guint64 offset);

guint tl_names_get_count(const TlNames *names);
const TlName *tl_names_get(const TlNames *names, guint index);
