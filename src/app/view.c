#include "app/view.h"

#include "app/widgets/dialogs.h"
#include "app/widgets/stock-widgets.h"
#include "app/widgets/widgets.h"

typedef struct {
    const char *key;
    GObject *object;
    const char *name;
} KeptProperty;

typedef struct {
    const TlViewInfo *info;
    TlDocument *document;
    char *status;
    GtkLabel *fault;
    TlHistoryBox *boxes[TL_INPUT_PATTERN + 1];
    GArray *properties; /* KeptProperty */

    gint64 start;
    gint64 end;
    gboolean is_selecting; /* the view itself is changing the time selection */
    gboolean has_own_selection;
    gint64 own_start;
    gint64 own_end;

    TlUpdate *result;
    gboolean needs_update;
    guint starter; /* an idle source */
} TlViewPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(TlView, tl_view, ADW_TYPE_BIN)

static GParamSpec *status_property;
static guint open_another_signal, selection_changed_signal;

static TlViewPrivate *private_of(TlView *self)
{
    return tl_view_get_instance_private(self);
}

TlDocument *tl_view_get_document(TlView *self)
{
    return private_of(self)->document;
}

TlTrace *tl_view_get_trace(TlView *self)
{
    return tl_document_get_trace(private_of(self)->document);
}

const TlViewInfo *tl_view_get_info(TlView *self)
{
    return private_of(self)->info;
}

void tl_view_connect(gpointer self, gpointer object, const char *signal, GCallback callback)
{
    g_signal_connect_object(object, signal, callback, self, G_CONNECT_SWAPPED);
}

static void take_status(TlView *self, char *text)
{
    g_autofree char *old = private_of(self)->status;
    private_of(self)->status = text;
    if (g_strcmp0(old, text) != 0)
        g_object_notify_by_pspec(G_OBJECT(self), status_property);
}

void tl_view_set_status(TlView *self, const char *format, ...)
{
    const TlUpdate *result = private_of(self)->result;
    GString *text = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_vprintf(text, format, arguments);
    va_end(arguments);
    for (guint i = 0; result && i < result->notes->len; i++)
        g_string_append_printf(text, " · %s", (const char *)result->notes->pdata[i]);
    take_status(self, g_string_free(text, FALSE));
}

void tl_view_set_fault_label(TlView *self, GtkLabel *label)
{
    private_of(self)->fault = label;
}

void tl_view_add_box(TlView *self, const char *key, TlInputBox input, TlHistoryBox *box)
{
    if (input != TL_INPUT_NONE)
        private_of(self)->boxes[input] = box;
    tl_view_keep_property(self, key, tl_history_box_get_editable(box), "text");
}

void tl_view_show_fault(TlView *self, const char *message, const TlInputPlace *place)
{
    TlViewPrivate *priv = private_of(self);
    if (priv->fault) {
        gtk_label_set_text(priv->fault, message ? message : "");
        gtk_widget_set_visible(GTK_WIDGET(priv->fault), message != NULL);
    } else if (message) {
        take_status(self, g_strdup(message));
    }
    for (TlInputBox input = 0; input < G_N_ELEMENTS(priv->boxes); input++) {
        if (priv->boxes[input] && place && place->box == input)
            tl_history_box_mark_fault(priv->boxes[input], place->start, place->end);
        else if (priv->boxes[input])
            tl_history_box_clear_fault(priv->boxes[input]);
    }
}

static void clear_update(gpointer data)
{
    TlUpdate *update = data;
    if (update->clear)
        update->clear(update);
    g_ptr_array_unref(update->notes);
    tl_baseline_clear(&update->baseline);
    tl_trace_unref(update->trace);
}

static void release_update(gpointer update)
{
    g_rc_box_release_full(update, clear_update);
}

gpointer tl_view_get_result(TlView *self)
{
    return private_of(self)->result;
}

void tl_view_drop_result(TlView *self)
{
    g_clear_pointer(&private_of(self)->result, release_update);
}

static gpointer run_update(gpointer input, const TlTask *task, GError **error)
{
    TlUpdate *update = input;
    update->run(update, task, error);
    return NULL;
}

static void schedule_update(TlView *self);

static void finish_update(gpointer self, gpointer unused, gpointer update)
{
    TlUpdate *previous = private_of(self)->result;
    private_of(self)->result = g_rc_box_acquire(update);
    TL_VIEW_GET_CLASS(self)->show(self, update, previous);
    g_clear_pointer(&previous, release_update);
    schedule_update(self);
}

static void fail_update(gpointer self, const GError *error, gpointer input)
{
    const TlUpdate *update = input;
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        tl_view_show_fault(self, _("The update was cancelled. Press F5 to try again."), NULL);
    else
        tl_view_show_fault(self, error->message, &update->place);
    if (TL_VIEW_GET_CLASS(self)->failed)
        TL_VIEW_GET_CLASS(self)->failed(self, update, error);
    schedule_update(self);
}

static const TlJobKind update_job = {run_update, finish_update, fail_update, release_update};

static gboolean start_update(gpointer self)
{
    TlViewPrivate *priv = private_of(self);
    TlViewClass *class = TL_VIEW_GET_CLASS(self);
    priv->starter = 0;
    if (!gtk_widget_get_mapped(self) || tl_job_is_running(self, &update_job))
        return G_SOURCE_REMOVE;

    TlUpdate *update = g_rc_box_alloc0(class->update_size);
    *update = (TlUpdate){.trace = tl_trace_ref(tl_view_get_trace(self)),
                         .start = priv->start,
                         .end = priv->end,
                         .notes = g_ptr_array_new_with_free_func(g_free),
                         .run = class->run,
                         .clear = class->clear_update};
    if (class->shows_change)
        update->baseline = tl_baseline_copy(tl_document_get_baseline(priv->document));
    priv->needs_update = FALSE;
    if (class->prepare(self, update))
        tl_job_start(self, &update_job, class->update_label ? _(class->update_label) : NULL, update);
    else
        release_update(update);
    return G_SOURCE_REMOVE;
}

static void schedule_update(TlView *self)
{
    TlViewPrivate *priv = private_of(self);
    if (priv->needs_update && !priv->starter && gtk_widget_get_mapped(GTK_WIDGET(self)))
        priv->starter = g_idle_add_full(G_PRIORITY_HIGH, start_update, self, NULL);
}

void tl_view_update(TlView *self)
{
    tl_job_drop(self, &update_job);
    private_of(self)->needs_update = TRUE;
    schedule_update(self);
}

gboolean tl_view_is_updating(TlView *self)
{
    return private_of(self)->needs_update || tl_job_is_running(self, &update_job);
}

static void update_for_change(TlView *self)
{
    if (TL_VIEW_GET_CLASS(self)->run && !TL_VIEW_GET_CLASS(self)->updates_on_request)
        tl_view_update(self);
}

/* While a collection grows, a running update is left to finish. If each growth restarted it, it might never end. */
static void on_trace_changed(TlView *self, TlTraceChange change)
{
    TlViewClass *class = TL_VIEW_GET_CLASS(self);
    if (class->trace_changed)
        class->trace_changed(self, change);
    if (change == TL_TRACE_GROWN && tl_job_is_running(self, &update_job) &&
        !tl_trace_is_finished(tl_view_get_trace(self)))
        private_of(self)->needs_update |= !class->updates_on_request;
    else
        update_for_change(self);
}

void tl_view_get_range(TlView *self, gint64 *start, gint64 *end)
{
    *start = private_of(self)->start;
    *end = private_of(self)->end;
}

void tl_view_set_range(TlView *self, gint64 start, gint64 end)
{
    private_of(self)->start = start;
    private_of(self)->end = end;
}

void tl_view_select_range(TlView *self, gint64 start, gint64 end)
{
    tl_view_set_range(self, start, end);
    private_of(self)->is_selecting = TRUE;
    tl_view_set_selection(self, start, end);
    private_of(self)->is_selecting = FALSE;
}

static void get_selection_bounds(TlView *self, gint64 *start, gint64 *end)
{
    TlViewPrivate *priv = private_of(self);
    *start = priv->own_start;
    *end = priv->own_end;
    if (!priv->has_own_selection)
        tl_document_get_selection_bounds(priv->document, start, end);
}

static void follow_selection(TlView *self)
{
    TlViewPrivate *priv = private_of(self);
    gint64 start, end;
    get_selection_bounds(self, &start, &end);
    if (!(priv->info->accepts & TL_TARGET_RANGE) || priv->is_selecting || (start == priv->start && end == priv->end))
        return;
    tl_view_set_range(self, start, end);
    if (TL_VIEW_GET_CLASS(self)->range_changed)
        TL_VIEW_GET_CLASS(self)->range_changed(self);
    update_for_change(self);
}

static void announce_selection(TlView *self)
{
    follow_selection(self);
    g_signal_emit(self, selection_changed_signal, 0);
}

static void on_document_selection_changed(TlView *self)
{
    if (!private_of(self)->has_own_selection)
        announce_selection(self);
}

gboolean tl_view_get_selection(TlView *self, gint64 *start, gint64 *end)
{
    get_selection_bounds(self, start, end);
    gboolean is_selected = *start != TL_NO_TIME || *end != TL_NO_TIME;
    *start = *start != TL_NO_TIME ? *start : tl_trace_get_start(tl_view_get_trace(self));
    *end = *end != TL_NO_TIME ? *end : tl_trace_get_end(tl_view_get_trace(self));
    return is_selected;
}

void tl_view_set_selection(TlView *self, gint64 start, gint64 end)
{
    TlViewPrivate *priv = private_of(self);
    if (!priv->has_own_selection) {
        tl_document_set_selection(priv->document, start, end);
        return;
    }
    gboolean is_reversed = end != TL_NO_TIME && start > end;
    priv->own_start = is_reversed ? end : start;
    priv->own_end = is_reversed ? start : end;
    announce_selection(self);
}

gboolean tl_view_has_own_selection(TlView *self)
{
    return private_of(self)->has_own_selection;
}

void tl_view_set_has_own_selection(TlView *self, gboolean has_own)
{
    TlViewPrivate *priv = private_of(self);
    get_selection_bounds(self, &priv->own_start, &priv->own_end);
    if (priv->info->accepts & TL_TARGET_RANGE)
        tl_view_get_range(self, &priv->own_start, &priv->own_end);
    priv->has_own_selection = has_own;
    announce_selection(self);
}

void tl_view_copy_range(TlView *self, gint64 start, gint64 end)
{
    g_autofree char *from = tl_time_input_dup_text(start);
    g_autofree char *to = tl_time_input_dup_text(end);
    g_autofree char *text = g_strconcat(from, " ", to, NULL);
    tl_widget_copy_text(self, text);
    tl_show_toast(GTK_WIDGET(self), _("Copied “%s”"), text);
}

void tl_view_lead_to(TlView *self, const char *id, const TlTarget *target)
{
    if (!tl_view_is_offered(id, tl_view_get_trace(self)))
        return;
    private_of(self)->is_selecting = TRUE;
    tl_document_show_view(tl_view_get_document(self), id, target);
    private_of(self)->is_selecting = FALSE;
}

void tl_view_keep_property(TlView *self, const char *key, gpointer object, const char *property)
{
    g_array_append_vals(private_of(self)->properties, &(KeptProperty){key, object, property}, 1);
}

static const GVariantType *get_variant_type(const KeptProperty *kept)
{
    GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(kept->object), kept->name);
    return G_IS_PARAM_SPEC_BOOLEAN(spec) ? G_VARIANT_TYPE_BOOLEAN : G_VARIANT_TYPE_STRING;
}

GVariant *tl_view_save_state(TlView *self)
{
    TlViewPrivate *priv = private_of(self);
    GVariantDict state = G_VARIANT_DICT_INIT(NULL);
    g_variant_dict_insert(&state, "view", "s", priv->info->id);
    g_variant_dict_insert(&state, "range", "(xx)", priv->start, priv->end);
    if (priv->has_own_selection)
        g_variant_dict_insert(&state, "own-selection", "(xx)", priv->own_start, priv->own_end);
    for (guint i = 0; i < priv->properties->len; i++) {
        const KeptProperty *kept = &g_array_index(priv->properties, KeptProperty, i);
        g_auto(GValue) value = G_VALUE_INIT;
        g_object_get_property(kept->object, kept->name, &value);
        g_autoptr(GVariant) variant = g_dbus_gvalue_to_gvariant(&value, get_variant_type(kept));
        g_variant_dict_insert_value(&state, kept->key, variant);
    }
    if (TL_VIEW_GET_CLASS(self)->save_state)
        TL_VIEW_GET_CLASS(self)->save_state(self, &state);
    return g_variant_dict_end(&state);
}

void tl_view_restore_state(TlView *self, GVariant *saved)
{
    TlViewPrivate *priv = private_of(self);
    g_autoptr(GVariantDict) state = g_variant_dict_new(saved);
    gint64 start, end;
    if (g_variant_dict_lookup(state, "own-selection", "(xx)", &start, &end)) {
        priv->has_own_selection = TRUE;
        tl_view_set_selection(self, start, end);
    }
    if (g_variant_dict_lookup(state, "range", "(xx)", &start, &end) && (end == TL_NO_TIME || start <= end))
        tl_view_set_range(self, start, end);
    for (guint i = 0; i < priv->properties->len; i++) {
        const KeptProperty *kept = &g_array_index(priv->properties, KeptProperty, i);
        g_autoptr(GVariant) variant = g_variant_dict_lookup_value(state, kept->key, get_variant_type(kept));
        if (!variant || (GTK_IS_STACK(kept->object) &&
                         !gtk_stack_get_child_by_name(GTK_STACK(kept->object), g_variant_get_string(variant, NULL))))
            continue;
        g_auto(GValue) value = G_VALUE_INIT;
        g_dbus_gvariant_to_gvalue(variant, &value);
        g_object_set_property(kept->object, kept->name, &value);
    }
    if (TL_VIEW_GET_CLASS(self)->restore_state)
        TL_VIEW_GET_CLASS(self)->restore_state(self, state);
    update_for_change(self);
}

TlView *tl_view_duplicate(TlView *self)
{
    g_autoptr(GVariant) state = g_variant_ref_sink(tl_view_save_state(self));
    TlView *other = NULL;
    g_signal_emit(self, open_another_signal, 0, &other);
    tl_view_restore_state(other, state);
    return other;
}

TlView *tl_view_new(const TlViewInfo *info, TlDocument *document)
{
    TlView *self = g_object_new(info->get_type(), "hexpand", TRUE, "vexpand", TRUE, NULL);
    private_of(self)->info = info;
    private_of(self)->document = g_object_ref(document);
    tl_shortcuts_install(GTK_WIDGET(self), info->shortcuts);
    return self;
}

void tl_view_start(TlView *self)
{
    TlViewPrivate *priv = private_of(self);
    if (priv->info->accepts & TL_TARGET_RANGE)
        tl_document_get_selection_bounds(priv->document, &priv->start, &priv->end);
    tl_view_connect(self, priv->document, "trace-changed", G_CALLBACK(on_trace_changed));
    tl_view_connect(self, priv->document, "selection-changed", G_CALLBACK(on_document_selection_changed));
    if (TL_VIEW_GET_CLASS(self)->shows_change)
        tl_view_connect(self, priv->document, "baseline-changed", G_CALLBACK(update_for_change));
    if (TL_VIEW_GET_CLASS(self)->start)
        TL_VIEW_GET_CLASS(self)->start(self);
    update_for_change(self);
}

void tl_view_go_to(TlView *self, const TlTarget *target)
{
    /* The view may have kept another range while the selection did not change. */
    if (target && (target->has_range || !(target->has_event || target->has_request)))
        follow_selection(self);
    if (target && TL_VIEW_GET_CLASS(self)->go_to)
        TL_VIEW_GET_CLASS(self)->go_to(self, target);
}

static void on_action(GtkWidget *widget, const char *action, GVariant *unused)
{
    TlView *self = TL_VIEW(widget);
    if (g_str_equal(action, "view.clear-range"))
        tl_view_select_range(self, TL_NO_TIME, TL_NO_TIME);
    if (g_str_equal(action, "view.duplicate"))
        tl_view_duplicate(self);
    else
        tl_view_update(self);
}

/* The inherited way goes through grab_focus, which would keep Shift+Tab from ever leaving the view. */
static gboolean tl_view_focus(GtkWidget *widget, GtkDirectionType direction)
{
    GtkWidget *child = adw_bin_get_child(ADW_BIN(widget));
    return child && gtk_widget_child_focus(child, direction);
}

static gboolean tl_view_grab_focus(GtkWidget *widget)
{
    return gtk_widget_get_focus_child(widget) || tl_view_focus(widget, GTK_DIR_TAB_FORWARD);
}

static void tl_view_get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    const char *status = private_of(TL_VIEW(object))->status;
    g_value_set_string(value, status ? status : "");
}

void tl_view_close(TlView *self)
{
    private_of(self)->needs_update = FALSE;
    g_clear_handle_id(&private_of(self)->starter, g_source_remove);
    g_signal_handlers_disconnect_by_data(tl_view_get_document(self), self);
    tl_stock_widgets_release(GTK_WIDGET(self));
}

static void tl_view_finalize(GObject *object)
{
    TlViewPrivate *priv = private_of(TL_VIEW(object));
    tl_view_drop_result(TL_VIEW(object));
    g_array_unref(priv->properties);
    g_clear_object(&priv->document);
    g_free(priv->status);
    G_OBJECT_CLASS(tl_view_parent_class)->finalize(object);
}

static void tl_view_class_init(TlViewClass *class)
{
    GObjectClass *object_class = G_OBJECT_CLASS(class);
    object_class->get_property = tl_view_get_property;
    object_class->finalize = tl_view_finalize;
    GTK_WIDGET_CLASS(class)->focus = tl_view_focus;
    GTK_WIDGET_CLASS(class)->grab_focus = tl_view_grab_focus;
    status_property = g_param_spec_string("status", NULL, NULL, "", G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
    g_object_class_install_property(object_class, 1, status_property);
    selection_changed_signal = g_signal_new("selection-changed", G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST, 0, NULL,
                                            NULL, NULL, G_TYPE_NONE, 0);
    open_another_signal = g_signal_new("open-another", G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                       G_TYPE_POINTER, 0);
    gtk_widget_class_install_action(GTK_WIDGET_CLASS(class), "view.update", NULL, on_action);
    gtk_widget_class_install_action(GTK_WIDGET_CLASS(class), "view.clear-range", NULL, on_action);
    gtk_widget_class_install_action(GTK_WIDGET_CLASS(class), "view.duplicate", NULL, on_action);
}

static void tl_view_init(TlView *self)
{
    private_of(self)->start = private_of(self)->end = TL_NO_TIME;
    private_of(self)->properties = g_array_new(FALSE, FALSE, sizeof(KeptProperty));
    g_signal_connect_after(self, "map", G_CALLBACK(schedule_update), NULL);
}
