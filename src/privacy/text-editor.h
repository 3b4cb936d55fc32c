/* Applies the masking rules to one text at a time. For one thread. */
#pragma once

#include "privacy/rules.h"

/* 8-bit text or little-endian UTF-16. */
typedef struct {
    const guint8 *data;
    gsize size; /* in bytes */
    guint unit; /* 1 or 2 */
} TlRawText;

typedef struct TlTextEditor TlTextEditor;

/* Without `redacts`, it follows only the rules for secrets. */
TlTextEditor *tl_text_editor_new(gboolean redacts);
void tl_text_editor_free(TlTextEditor *editor);

/* When redacting, this word gets a stand-in wherever it is found. */
void tl_text_editor_add_private_word(TlTextEditor *editor, const char *word);

/* From now on, adds a copy to `found` of each secret that it replaces anywhere and that also stands in `text`. Both
 * must outlive its use. */
void tl_text_editor_watch(TlTextEditor *editor, const char *text, GPtrArray *found);

/* The rules that hold because of a value's name. */
guint64 tl_text_editor_find_rules_by_name(TlTextEditor *editor, const char *name);

/* The rules that hold for any name and may match somewhere in these bytes. */
guint64 tl_text_editor_find_rules_by_content(const TlTextEditor *editor, const guint8 *data, gsize size);

/* Returns how many values of `text` the rules replace. If there are any, it appends the new text to `out`, in the same
 * encoding. With `keeps_size`, each replacement is cut or padded to the length of its value. */
guint tl_text_editor_edit(TlTextEditor *editor, TlRawText text, guint64 rules, gboolean keeps_size, GByteArray *out);

/* Call it before each event. A rule with Repeats looks for the secrets that were found since. */
void tl_text_editor_forget_secrets(TlTextEditor *editor);

/* For a value that is no text, such as a GUID. If one of the rules replaces it whole, it becomes zeros or a hash. */
gboolean tl_text_editor_overwrite_binary(TlTextEditor *editor, guint8 *data, gsize size, guint64 rules);
