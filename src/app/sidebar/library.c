#include "app/sidebar/library.h"

#include "analysis/registry.h"
#include "app/investigation/state-file.h"
#include "app/job.h"
#include "app/view-list.h"
#include "app/widgets/dialogs.h"
#include "import/open.h"
#include "symbols/unwind/unwinder.h"

#define PREVIEW_POLL_MS 25

struct _TlLibrary {
    GObject parent;
    TlTree *tree;
    TlSchemaList *schemas;
};

G_DEFINE_FINAL_TYPE(TlLibrary, tl_library, G_TYPE_OBJECT)

enum {
    OPENING,
    OPENED,
    CLOSING,
    N_SIGNALS,
};

static guint signals[N_SIGNALS];

typedef struct {
    TlLibrary *library;
    GStrv paths;
    char *member;
    TlSchemas *schemas; /* or NULL */
    char *view;
    gboolean live;
    TlNode *node;            /* weak */
    TlTrace *preview;        /* atomic: from the worker */
    guint poller;            /* a timeout that looks for it */
    GVariant *investigation; /* or NULL; the worker sets it last, with the next */
    GError *investigation_error;
    GStrv shifts; /* those that the worker took from it, or NULL */
} Opening;

static Opening *new_opening(TlLibrary *self, TlNode *node, const char *view, gboolean live)
{
    TlSchemas *schemas = tl_schema_list_get_schemas(self->schemas);
    Opening *opening = g_new(Opening, 1);
    *opening = (Opening){
        .library = g_object_ref(self),
        .paths = g_strdupv(node->paths),
        .member = g_strdup(node->member),
        .schemas = schemas ? tl_schemas_ref(schemas) : NULL,
        .view = g_strdup(view),
        .live = live,
    };
    g_set_weak_pointer(&opening->node, node);
    return opening;
}

static void free_opening(gpointer data)
{
    Opening *opening = data;
    g_clear_handle_id(&opening->poller, g_source_remove);
    g_clear_weak_pointer(&opening->node);
    g_clear_pointer(&opening->preview, tl_trace_unref);
    g_object_unref(opening->library);
    g_strfreev(opening->paths);
    g_free(opening->member);
    g_clear_pointer(&opening->schemas, tl_schemas_unref);
    g_free(opening->view);
    g_strfreev(opening->shifts);
    g_clear_pointer(&opening->investigation, g_variant_unref);
    g_clear_error(&opening->investigation_error);
    g_free(opening);
}

static gboolean may_have_members(const TlNode *node)
{
    return !node->member && !node->paths[1] && !g_str_equal(node->paths[0], "-") && node->children->len == 0;
}

static gpointer list_members(gpointer opening, const TlTask *task, GError **error)
{
    return tl_open_list_members(((Opening *)opening)->paths[0], task, error);
}

/* A file that cannot be listed is opened all the same, since that says best what is wrong with it. */
static void members_listed(gpointer owner, gpointer result, gpointer input)
{
    TlNode *node = owner;
    TlLibrary *self = ((Opening *)input)->library;
    g_auto(GStrv) members = result;
    if (members && g_strv_length(members) > 1) {
        for (GStrv member = members; *member; member++)
            g_ptr_array_add(node->children, tl_node_new_trace((const char *const *)node->paths, *member));
        tl_tree_set_expanded(self->tree, node, TRUE);
    } else if (!node->document) {
        tl_library_open(self, node, NULL, FALSE);
    }
}

static void members_failed(gpointer node, const GError *error, gpointer input)
{
    members_listed(node, NULL, input);
}

static const TlJobKind members_job = {list_members, members_listed, members_failed, free_opening,
                                      (GDestroyNotify)g_strfreev};

void tl_library_look_inside(TlLibrary *self, TlNode *node)
{
    if (may_have_members(node))
        tl_job_start(node, &members_job, NULL, new_opening(self, node, NULL, FALSE));
    else
        tl_library_open(self, node, NULL, FALSE);
}

static void update_views(TlLibrary *self)
{
    g_autoptr(GPtrArray) nodes = tl_tree_dup_busy(self->tree);
    for (guint i = 0; i < nodes->len; i++) {
        tl_node_update_views(nodes->pdata[i]);
        tl_tree_update(self->tree, nodes->pdata[i]);
    }
}

/* Saved tabs and notes may be about any part of the trace, so they wait for all of it. */
static void take_preview(TlTrace *preview, gpointer opening)
{
    if (tl_state_file_exists(preview))
        tl_trace_unref(preview);
    else
        g_atomic_pointer_set(&((Opening *)opening)->preview, preview);
}

static gpointer open_trace(gpointer input, const TlTask *task, GError **error)
{
    Opening *opening = input;
    TlOpenRequest request = {(const char *const *)opening->paths,
                             opening->member,
                             opening->schemas,
                             &tl_unwinding_step,
                             &tl_analysis_extensions,
                             take_preview,
                             opening};
    TlTrace *trace = tl_open_trace(&request, task, error);
    if (trace)
        opening->investigation = tl_state_file_load(trace, &opening->investigation_error);
    /* The times in a saved archive include its shifts, so only the user's own state can ask for any. */
    g_auto(GStrv) shifts = NULL;
    if (!opening->investigation || !tl_state_file_exists(trace) ||
        !g_variant_lookup(opening->investigation, "shifts", "^as", &shifts))
        return trace;
    request.shifts = (const char *const *)shifts;
    TlTrace *shifted =
        tl_open_trace(&request, task, opening->investigation_error ? NULL : &opening->investigation_error);
    if (!shifted)
        return trace;
    tl_trace_unref(trace);
    g_variant_unref(opening->investigation);
    g_clear_error(&opening->investigation_error);
    opening->investigation = tl_state_file_load(shifted, &opening->investigation_error);
    opening->shifts = g_steal_pointer(&shifts);
    return shifted;
}

static void apply_newer_schemas(TlNode *node, const Opening *opening)
{
    TlSchemas *schemas = tl_schema_list_get_schemas(opening->library->schemas);
    if (schemas != opening->schemas)
        tl_document_set_schemas(node->document, schemas);
}

/* For a trace without saved tabs. If a rule stopped the collection, app/collect/stop-moment.c then shows the event that
 * it fired on. */
static const char *choose_first_view(TlTrace *trace)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const char *profile = catalog->sources->len > 0 ? tl_catalog_get_property(catalog, 0, "Profile") : NULL;
    /* One heap dump has no growth to find, and nothing else to give an overview of. */
    if (catalog->sources->len == 1 && tl_catalog_get_property(catalog, 0, "Heap Nodes") != NULL)
        return "heap";
    return g_strcmp0(profile, "Web") == 0 && tl_view_is_offered("requests", trace) ? "requests" : "overview";
}

static void add_document(TlNode *node, TlTrace *trace, const Opening *opening, GVariant *investigation)
{
    TlLibrary *self = opening->library;
    node->document = tl_document_new(trace, node->title);
    apply_newer_schemas(node, opening);
    if (investigation && opening->shifts)
        tl_document_set_shifts(node->document, (const char *const *)opening->shifts);
    if (investigation)
        tl_document_restore_state(node->document, investigation);
    tl_document_set_live(node->document, opening->live);
    g_signal_connect_object(node->document, "trace-changed", G_CALLBACK(update_views), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(node->document, "live-changed", G_CALLBACK(tl_node_changed), node, G_CONNECT_SWAPPED);
    tl_node_update_views(node);
    tl_tree_set_expanded(self->tree, node, TRUE);
    g_signal_emit(self, signals[OPENED], 0, node);
    if (opening->view || tl_document_get_restored_tabs(node->document)->len == 0)
        tl_document_show_view(node->document, opening->view ? opening->view : choose_first_view(trace), NULL);
}

static void remove_document(TlLibrary *self, TlNode *node)
{
    if (node->document)
        g_signal_emit(self, signals[CLOSING], 0, node);
    g_clear_object(&node->document);
}

static gboolean show_preview(gpointer data)
{
    Opening *opening = data;
    TlNode *node = opening->node;
    TlTrace *preview = g_atomic_pointer_get(&opening->preview);
    if (preview && node && node->opening && !node->document)
        add_document(node, preview, opening, NULL);
    opening->poller = preview ? 0 : opening->poller;
    return preview ? G_SOURCE_REMOVE : G_SOURCE_CONTINUE;
}

/* Whether the indexes that views hold of the beginning are also indexes of the whole. */
static gboolean can_follow(const TlTrace *beginning, const TlTrace *whole)
{
    const TlCatalog *a = tl_trace_get_catalog(beginning), *b = tl_trace_get_catalog(whole);
    return a->sources->len <= b->sources->len && a->types->len <= b->types->len &&
           a->processes->len <= b->processes->len && a->threads->len <= b->threads->len;
}

static void opened(gpointer owner, gpointer result, gpointer input)
{
    TlNode *node = owner;
    Opening *opening = input;
    g_autoptr(TlTrace) trace = result;
    node->opening = FALSE;
    if (node->document && can_follow(tl_document_get_trace(node->document), trace)) {
        tl_document_complete(node->document, trace);
        apply_newer_schemas(node, opening);
        tl_node_changed(node);
    } else {
        remove_document(opening->library, node);
        add_document(node, trace, opening, opening->investigation);
    }
    if (opening->investigation_error)
        tl_show_toast(NULL, "%s", opening->investigation_error->message);
    if (may_have_members(node) && tl_trace_get_catalog(trace)->sources->len > 1)
        tl_library_look_inside(opening->library, node);
}

static void opening_failed(gpointer owner, const GError *error, gpointer input)
{
    TlNode *node = owner;
    TlLibrary *library = ((Opening *)input)->library;
    node->opening = FALSE;
    if (node->document)
        tl_library_close(library, node);
    tl_tree_update(library->tree, node);
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        tl_show_toast(NULL, _("Opening was cancelled"));
    else
        tl_show_error(NULL, _("Cannot Open the Trace"), error->message);
}

static const TlJobKind open_job = {open_trace, opened, opening_failed, free_opening, (GDestroyNotify)tl_trace_unref};

void tl_library_open(TlLibrary *self, TlNode *node, const char *view, gboolean live)
{
    if (node->document) {
        if (live)
            tl_document_set_live(node->document, TRUE);
        tl_tree_set_expanded(self->tree, node, TRUE);
        tl_document_show_view(node->document, view ? view : choose_first_view(tl_document_get_trace(node->document)),
                              NULL);
    } else if (!node->opening) {
        g_autofree char *label = g_strdup_printf(_("Opening %s…"), node->title);
        node->opening = TRUE;
        tl_job_drop(node, &members_job);
        Opening *opening = new_opening(self, node, view, live);
        opening->poller = g_timeout_add(PREVIEW_POLL_MS, show_preview, opening);
        tl_job_start(node, &open_job, label, opening);
        tl_tree_update(self->tree, node);
        g_signal_emit(self, signals[OPENING], 0, node);
    }
}

void tl_library_close(TlLibrary *self, TlNode *node)
{
    g_autoptr(TlNode) held = g_object_ref(node);
    tl_job_drop(held, &open_job);
    tl_job_drop(held, &members_job);
    remove_document(self, held);
    held->opening = FALSE;
    tl_node_update_views(held);
    tl_tree_set_expanded(self->tree, held, held->expanded && held->children->len > 0);
}

gboolean tl_library_cancel_openings(TlLibrary *self)
{
    g_autoptr(GPtrArray) nodes = tl_tree_dup_busy(self->tree);
    gboolean any = FALSE;
    for (guint i = 0; i < nodes->len; i++)
        any |= tl_job_cancel_within(nodes->pdata[i]);
    return any;
}

static void decode_again(TlLibrary *self)
{
    g_autoptr(GPtrArray) nodes = tl_tree_dup_busy(self->tree);
    for (guint i = 0; i < nodes->len; i++) {
        TlNode *node = nodes->pdata[i];
        if (node->document)
            tl_document_set_schemas(node->document, tl_schema_list_get_schemas(self->schemas));
    }
}

TlLibrary *tl_library_new(TlSchemaList *schemas)
{
    TlLibrary *self = g_object_new(TL_TYPE_LIBRARY, NULL);
    self->schemas = g_object_ref(schemas);
    g_signal_connect_object(schemas, "schemas-changed", G_CALLBACK(decode_again), self, G_CONNECT_SWAPPED);
    return self;
}

TlTree *tl_library_get_tree(TlLibrary *self)
{
    return self->tree;
}

static void tl_library_finalize(GObject *object)
{
    TlLibrary *self = TL_LIBRARY(object);
    g_object_unref(self->tree);
    g_object_unref(self->schemas);
    G_OBJECT_CLASS(tl_library_parent_class)->finalize(object);
}

static void tl_library_class_init(TlLibraryClass *class)
{
    static const char *const names[N_SIGNALS] = {[OPENING] = "opening", [OPENED] = "opened", [CLOSING] = "closing"};
    G_OBJECT_CLASS(class)->finalize = tl_library_finalize;
    for (guint i = 0; i < N_SIGNALS; i++)
        signals[i] = g_signal_new(names[i], G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                  G_TYPE_NONE, 1, TL_TYPE_NODE);
}

static void tl_library_init(TlLibrary *self)
{
    self->tree = tl_tree_new();
}
