#include "app/view.h"

#include "app/widgets/dialogs.h"
#include "app/widgets/stock-widgets.h"
#include "app/widgets/widgets.h"
#include "part-list.h"
#include "query/filter/time-input.h"

typedef struct {
    const TlViewInfo *info;
    TlDocument *document;
    char *status;
} TlViewPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(TlView, tl_view, ADW_TYPE_BIN)

static GParamSpec *status_property;
static guint open_another_signal;

#define TL_VIEWS(name) extern const TlViewInfo tl_views_##name[];
TL_ALL_VIEWS
#undef TL_VIEWS

static int compare_order(gconstpointer a, gconstpointer b)
{
    return (*(const TlViewInfo *const *)a)->order - (*(const TlViewInfo *const *)b)->order;
}

const TlViewInfo *const *tl_view_info_get_all(void)
{
#define TL_VIEWS(name) tl_views_##name,
    static const TlViewInfo *const lists[] = {TL_ALL_VIEWS NULL};
    static GPtrArray *all;
    if (!all) {
        all = g_ptr_array_new();
        for (const TlViewInfo *const *list = lists; *list; list++) {
            for (const TlViewInfo *info = *list; info->id; info++)
                g_ptr_array_add(all, (gpointer)info);
        }
        g_ptr_array_sort(all, compare_order);
        g_ptr_array_add(all, NULL);
    }
    return (const TlViewInfo *const *)all->pdata;
}

const TlViewInfo *tl_view_info_find(const char *id)
{
    const TlViewInfo *const *info = tl_view_info_get_all();
    while (*info && !g_str_equal((*info)->id, id))
        info++;
    return *info;
}

gboolean tl_view_is_offered(const char *id, TlTrace *trace)
{
    const TlViewInfo *info = tl_view_info_find(id);
    return info && (!info->has_data || info->has_data(trace));
}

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

void tl_view_set_status(TlView *self, const char *text)
{
    TlViewPrivate *priv = private_of(self);
    g_autofree char *old = priv->status;
    priv->status = g_strdup(text);
    if (g_strcmp0(old, text) != 0)
        g_object_notify_by_pspec(G_OBJECT(self), status_property);
}

void tl_view_copy_range(TlView *self, gint64 start, gint64 end)
{
    g_autofree char *from = tl_time_input_dup_text(start);
    g_autofree char *to = tl_time_input_dup_text(end);
    g_autofree char *text = g_strconcat(from, " ", to, NULL);
    tl_widget_copy_text(self, text);
    tl_show_toast(GTK_WIDGET(self), _("Copied “%s”"), text);
}

gboolean tl_view_spares_job(TlView *self, TlTraceChange change, const TlJobKind *kind)
{
    return change == TL_TRACE_GROWN && tl_job_is_running(self, kind) && !tl_trace_is_finished(tl_view_get_trace(self));
}

void tl_view_open_another(TlView *self, const TlTarget *target)
{
    g_signal_emit(self, open_another_signal, 0, target);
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
    TlViewClass *class = TL_VIEW_GET_CLASS(self);
    if (class->trace_changed)
        g_signal_connect_object(tl_view_get_document(self), "trace-changed", G_CALLBACK(class->trace_changed), self,
                                G_CONNECT_SWAPPED);
    if (class->start)
        class->start(self);
}

void tl_view_go_to(TlView *self, const TlTarget *target)
{
    if (target && TL_VIEW_GET_CLASS(self)->go_to)
        TL_VIEW_GET_CLASS(self)->go_to(self, target);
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

/* A view leaves its window only when its tab closes. */
static void tl_view_unroot(GtkWidget *widget)
{
    tl_stock_widgets_release(widget);
    GTK_WIDGET_CLASS(tl_view_parent_class)->unroot(widget);
}

static void tl_view_finalize(GObject *object)
{
    TlViewPrivate *priv = private_of(TL_VIEW(object));
    g_clear_object(&priv->document);
    g_free(priv->status);
    G_OBJECT_CLASS(tl_view_parent_class)->finalize(object);
}

static void tl_view_class_init(TlViewClass *class)
{
    GObjectClass *object_class = G_OBJECT_CLASS(class);
    object_class->get_property = tl_view_get_property;
    object_class->finalize = tl_view_finalize;
    GTK_WIDGET_CLASS(class)->unroot = tl_view_unroot;
    GTK_WIDGET_CLASS(class)->focus = tl_view_focus;
    GTK_WIDGET_CLASS(class)->grab_focus = tl_view_grab_focus;
    status_property = g_param_spec_string("status", NULL, NULL, "", G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
    g_object_class_install_property(object_class, 1, status_property);
    open_another_signal = g_signal_new("open-another", G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                       G_TYPE_NONE, 1, G_TYPE_POINTER);
}

static void tl_view_init(TlView *self)
{
}
