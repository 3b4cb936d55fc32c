#include "privacy/masker.h"

#include "base/text.h"
#include "privacy/investigation.h"
#include "privacy/payload.h"
#include "store/type-layouts.h"

#define COUNTED_SLOTS 4096

struct TlMasker {
    TlMasking masking;
    TlTextEditor *text_editor; /* NULL, like the next, if it masks nothing */
    TlPayloadEditor *payload_editor;
    guint64 count;

    TlCatalog *catalog;
    guint n_known_sources;
    gboolean is_bound;
    TlTypeLayouts binding;
    GArray *types; /* TlPayloadType, by the catalog's index */

    char *investigation;
    GPtrArray *secrets_in_investigation;

    /* Hashes of texts that have been counted: a row of the catalog is stored again whenever it changes. */
    guint counted[COUNTED_SLOTS];
};

TlMasker *tl_masker_new(TlMasking masking)
{
    TlMasker *masker = g_new0(TlMasker, 1);
    masker->masking = masking;
    masker->types = g_array_new(FALSE, FALSE, sizeof(TlPayloadType));
    masker->secrets_in_investigation = g_ptr_array_new_with_free_func(g_free);
    if (masking != TL_MASKING_NONE) {
        masker->text_editor = tl_text_editor_new(masking == TL_MASKING_REDACTED);
        masker->payload_editor = tl_payload_editor_new(masker->text_editor, masking == TL_MASKING_REDACTED);
    }
    return masker;
}

void tl_masker_free(TlMasker *masker)
{
    g_clear_pointer(&masker->payload_editor, tl_payload_editor_free);
    g_clear_pointer(&masker->text_editor, tl_text_editor_free);
    if (masker->is_bound)
        tl_type_layouts_clear(&masker->binding);
    g_array_unref(masker->types);
    g_ptr_array_unref(masker->secrets_in_investigation);
    g_free(masker->investigation);
    g_free(masker);
}

TlMasking tl_masker_get_masking(const TlMasker *masker)
{
    return masker->masking;
}

guint64 tl_masker_get_count(const TlMasker *masker)
{
    return masker->count;
}

/* Marks new sources as masked. A machine's name also turns up where no rule would know it, as in a file's name. */
static void learn_sources(TlMasker *masker)
{
    while (masker->catalog != NULL && masker->n_known_sources < masker->catalog->sources->len) {
        TlSource *source = tl_catalog_get_source(masker->catalog, masker->n_known_sources++);
        source->masking = MAX(source->masking, masker->masking);
        g_autofree char *host =
            source->machine != NULL ? g_strndup(source->machine, strcspn(source->machine, ".")) : NULL;
        if (host != NULL)
            tl_text_editor_add_private_word(masker->text_editor, host);
    }
}

static void add_to_count(TlMasker *masker, guint source, guint count)
{
    masker->count += count;
    if (source < masker->n_known_sources)
        tl_catalog_get_source(masker->catalog, source)->n_masked += count;
}

/* Gives each new type the layout that a reader of the file will find for it. */
static void learn_types(TlMasker *masker)
{
    const TlCatalog *catalog = masker->catalog;
    learn_sources(masker);
    if (!masker->is_bound) {
        g_autofree guint64 *counts = g_new0(guint64, catalog->types->len);
        tl_type_layouts_init(&masker->binding, catalog, counts, NULL);
        masker->is_bound = TRUE;
    }
    while (masker->types->len < catalog->types->len) {
        TlType bound = {tl_catalog_get_type(catalog, masker->types->len)};
        tl_type_layouts_bind_type(&masker->binding, &bound);
        TlPayloadType type =
            tl_payload_editor_describe(masker->payload_editor, bound.layout, bound.stored->pointer_size);
        g_array_append_val(masker->types, type);
    }
}

static void edit_event(TlEvent *event, gpointer data)
{
    TlMasker *masker = data;
    if (G_UNLIKELY(event->type >= masker->types->len))
        learn_types(masker);
    TlPayloadType *type = &g_array_index(masker->types, TlPayloadType, event->type);
    guint count = event->size > type->numbers_size ? tl_payload_editor_edit(masker->payload_editor, type, event) : 0;
    if (count > 0)
        add_to_count(masker, event->source, count);
}

char *tl_masker_dup_text(TlMasker *masker, const char *name, const char *text)
{
    TlTextEditor *editor = masker->text_editor;
    if (editor == NULL)
        return NULL;
    learn_sources(masker);
    tl_text_editor_forget_secrets(editor);
    TlRawText raw = {(const guint8 *)text, strlen(text), 1};
    guint64 rules = tl_text_editor_find_rules_by_name(editor, name) |
                    tl_text_editor_find_rules_by_content(editor, raw.data, raw.size);
    g_autoptr(GByteArray) edited = g_byte_array_new();
    guint count = tl_text_editor_edit(editor, raw, rules, FALSE, edited);
    if (count == 0)
        return NULL;
    guint hash = g_str_hash(text), *counted = &masker->counted[hash % COUNTED_SLOTS];
    add_to_count(masker, 0, *counted != hash ? count : 0);
    *counted = hash;
    return g_utf8_make_valid((const char *)edited->data, edited->len);
}

void tl_masker_expect_investigation(TlMasker *masker, const char *text)
{
    g_free(masker->investigation);
    masker->investigation = g_strdup(text);
    if (masker->text_editor != NULL)
        tl_text_editor_watch(masker->text_editor, masker->investigation, masker->secrets_in_investigation);
}

static char *edit_text(const char *name, const char *text, gpointer data)
{
    TlMasker *masker = data;
    if (g_str_equal(name, TL_INVESTIGATION_PROPERTY))
        return tl_masker_dup_investigation(masker, text, masker->secrets_in_investigation);
    return tl_masker_dup_text(masker, name, text);
}

void tl_masker_attach(TlMasker *masker, TlWriter *writer)
{
    masker->catalog = tl_writer_get_sink(writer)->catalog;
    if (masker->masking != TL_MASKING_NONE)
        tl_writer_set_editor(writer, &(TlWriterEditor){edit_event, edit_text, masker});
}

char *tl_masking_dup_summary(TlMasking masking, guint64 count)
{
    g_autofree char *number = tl_text_dup_count(count);
    if (masking == TL_MASKING_NONE)
        return g_strdup(_("Credentials were not masked."));
    if (masking == TL_MASKING_REDACTED)
        return g_strdup_printf(ngettext("Redacted %s value.", "Redacted %s values.", count), number);
    return g_strdup_printf(ngettext("Masked %s credential.", "Masked %s credentials.", count), number);
}

char *tl_masker_dup_summary(const TlMasker *masker)
{
    return tl_masking_dup_summary(masker->masking, masker->count);
}
