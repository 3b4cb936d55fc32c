#include "app/investigation/state-file.h"

#include "base/sort/compare.h"
#include "privacy/investigation.h"

#include <glib/gstdio.h>

static GMutex writing;

/* The snapshots of a collection and its finished file are one trace here, while each selection is another. */
static char *dup_source_identity(const TlTrace *trace, guint32 index)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const TlSource *source = tl_catalog_get_source(catalog, index);
    const char *carried = tl_catalog_get_property(catalog, index, TL_INVESTIGATION_PROPERTY);
    GString *identity = g_string_new(carried);
    tl_guid_append(identity, &source->origin);
    /* The date changes when the user shifts the file. */
    gint64 start = tl_guid_is_none(&source->origin)   ? source->start_utc
                   : source->kept_start != TL_NO_TIME ? source->kept_start - source->start
                                                      : 0;
    if (tl_guid_is_none(&source->origin) || source->selected_by != 0)
        g_string_append_printf(identity, " %s %" G_GINT64_FORMAT " %" G_GUINT64_FORMAT, source->name, start,
                               tl_trace_get_n_events(trace));
    return g_string_free(identity, FALSE);
}

static char *dup_path(const TlTrace *trace)
{
    g_autoptr(GPtrArray) sources = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (guint32 i = 0; i < tl_trace_get_catalog(trace)->sources->len; i++)
        g_ptr_array_add(sources, dup_source_identity(trace, i));
    g_ptr_array_sort(sources, tl_compare_strings);
    g_autofree char *identity = g_strjoinv("\n", (GStrv)sources->pdata);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    return g_build_filename(g_get_user_state_dir(), "tracelark", "investigations", hash, NULL);
}

gboolean tl_state_file_exists(const TlTrace *trace)
{
    g_autofree char *path = dup_path(trace);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* NULL without an error if there is no file. */
static GVariant *read_file(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &text, NULL, error))
        return NULL;
    GVariant *investigation = tl_investigation_parse(text, error);
    g_autofree char *aside = g_strconcat(path, ".damaged", NULL);
    if (investigation == NULL)
        g_rename(path, aside);
    return investigation;
}

GVariant *tl_state_file_load(TlTrace *trace, GError **error)
{
    g_autofree char *path = dup_path(trace);
    g_autoptr(GVariant) stored = read_file(path, error);
    if (stored == NULL)
        stored = tl_investigation_dup_carried(trace, *error == NULL ? error : NULL);
    return stored != NULL ? tl_investigation_resolve(stored, trace) : NULL;
}

char *tl_note_dup_identity(GVariant *packed)
{
    TlNote note = tl_note_read(packed);
    return g_strdup_printf("%" G_GINT64_FORMAT "\n%s\n%s", note.start, note.subject, note.text);
}

/* A trace that was only opened gets no file, and so its beginning is shown early the next time too. */
static gboolean is_untouched(GVariant *investigation)
{
    g_autoptr(GPtrArray) notes = tl_variant_list_dictionaries(investigation, "notes");
    g_autoptr(GPtrArray) tabs = tl_variant_list_dictionaries(investigation, "tabs");
    gint64 start = TL_NO_TIME, end = TL_NO_TIME;
    const char *view = "overview";
    g_variant_lookup(investigation, "selection", "(xx)", &start, &end);
    if (tabs->len == 1)
        g_variant_lookup(tabs->pdata[0], "view", "&s", &view);
    return notes->len == 0 && tabs->len <= 1 && g_str_equal(view, "overview") && start == TL_NO_TIME &&
           end == TL_NO_TIME;
}

gboolean tl_state_file_save(TlTrace *trace, GVariant *investigation, const char *const *known_notes, const TlTask *task,
                            GError **error)
{
    g_autoptr(GVariant) anchored = tl_investigation_anchor(investigation, trace);
    g_autofree char *path = dup_path(trace);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&writing);
    if (!tl_task_check(task, error))
        return FALSE;

    g_autoptr(GVariant) stored = read_file(path, NULL);
    g_autoptr(GVariant) carried = stored == NULL ? tl_investigation_dup_carried(trace, NULL) : NULL;
    if (stored == NULL && carried == NULL && is_untouched(anchored))
        return TRUE;
    g_autoptr(GPtrArray) stored_notes = tl_variant_list_dictionaries(stored, "notes");
    g_autoptr(GPtrArray) notes = tl_variant_list_dictionaries(anchored, "notes");
    for (guint i = 0; i < stored_notes->len; i++) {
        g_autofree char *identity = tl_note_dup_identity(stored_notes->pdata[i]);
        if (!g_strv_contains(known_notes, identity))
            g_ptr_array_add(notes, g_variant_ref(stored_notes->pdata[i]));
    }
    g_autoptr(GVariant) merged = tl_variant_dup_with(anchored, "notes", tl_variant_new_dictionaries(notes));
    g_autofree char *text = g_variant_print(merged, FALSE);
    g_mkdir_with_parents(folder, 0700);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}
