/* Trace Info: the summary, and tables of the trace's event types and faults. */
#include "analysis/info/health.h"
#include "analysis/info/types.h"
#include "app/grid/table-view.h"
#include "app/info/summary.h"
#include "app/view.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/widgets.h"
#include "base/text.h"

G_DECLARE_FINAL_TYPE(TlInfoView, tl_info_view, TL, INFO_VIEW, TlView)

struct _TlInfoView {
    TlView parent;
    guint n_damaged; /* when the summary was made, like the next */
    gboolean checked;
    GtkStack *stack;
    AdwClamp *summary;
    TlTableView *types;
    TlTableView *faults;
    GtkStackPage *faults_page;
};

G_DEFINE_FINAL_TYPE(TlInfoView, tl_info_view, TL_TYPE_VIEW)

typedef struct {
    TlUpdate base;
    TlTable *types;
} Update;

static void clear_update(gpointer update)
{
    g_clear_pointer(&((Update *)update)->types, tl_table_unref);
}

static gboolean run(TlUpdate *update, const TlTask *task, GError **error)
{
    return tl_trace_check(update->trace, task, error) &&
           (((Update *)update)->types = tl_types_list(update->trace, NULL, task, error));
}

static void show_summary(TlInfoView *self)
{
    TlTrace *trace = tl_view_get_trace(TL_VIEW(self));
    TlReadability readability = tl_trace_get_readability(trace);
    self->n_damaged = tl_trace_get_n_damaged(trace);
    self->checked = readability.checked;
    adw_clamp_set_child(self->summary, tl_summary_new(trace));

    guint64 n_events = readability.n_readable;
    guint n_types = tl_trace_get_n_names(trace);
    g_autofree char *event_count = tl_text_dup_count(n_events);
    g_autofree char *type_count = tl_text_dup_count(n_types);
    g_autofree char *events = g_strdup_printf(ngettext("%s event", "%s events", n_events), event_count);
    /* Translators: the first %s is "12 events". */
    tl_view_set_status(TL_VIEW(self), ngettext("%s of %s type", "%s of %s types", n_types), events, type_count);
}

static void show(TlView *view, TlUpdate *update, const TlUpdate *previous)
{
    TlInfoView *self = TL_INFO_VIEW(view);
    if (!self->checked || self->n_damaged != tl_trace_get_n_damaged(update->trace))
        show_summary(self);
    tl_table_view_set_table(self->types, ((Update *)update)->types);
}

/* The summary and the faults need no reading, so they are shown at once. */
static gboolean prepare(TlView *view, TlUpdate *update)
{
    TlInfoView *self = TL_INFO_VIEW(view);
    TlTrace *trace = tl_view_get_trace(view);
    g_autoptr(TlTable) faults = tl_health_list_faults(trace);
    show_summary(self);
    tl_table_view_set_table(self->faults, faults);
    gtk_stack_page_set_visible(self->faults_page, tl_table_get_n_rows(faults) > 0);
    return TRUE;
}

/* Other views may have met damage since. */
static void mapped(TlInfoView *self)
{
    if (tl_trace_get_n_damaged(tl_view_get_trace(TL_VIEW(self))) != self->n_damaged)
        tl_view_update(TL_VIEW(self));
}

static void type_activated(TlInfoView *self, guint row)
{
    const TlTable *table = tl_table_view_get_table(self->types);
    const char *names[] = {tl_table_get_cell(table, row, tl_table_find_column(table, "name")).text, NULL};
    tl_document_show_view(tl_view_get_document(TL_VIEW(self)), "events", &(TlTarget){.type_names = names});
}

static void copy_summary(GtkWidget *widget, const char *action, GVariant *unused)
{
    g_autofree char *text = tl_summary_dup_text(tl_view_get_trace(TL_VIEW(widget)));
    tl_widget_copy_text(widget, text);
    tl_show_toast(widget, _("Copied the summary"));
}

static void tl_info_view_class_init(TlInfoViewClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    TlViewClass *view_class = TL_VIEW_CLASS(class);
    view_class->update_size = sizeof(Update);
    view_class->clear_update = clear_update;
    view_class->prepare = prepare;
    view_class->run = run;
    view_class->show = show;
    g_type_ensure(TL_TYPE_TABLE_VIEW);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("info-view.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlInfoView, stack);
    gtk_widget_class_bind_template_child(widget_class, TlInfoView, summary);
    gtk_widget_class_bind_template_child(widget_class, TlInfoView, types);
    gtk_widget_class_bind_template_child(widget_class, TlInfoView, faults);
    gtk_widget_class_bind_template_child(widget_class, TlInfoView, faults_page);
    gtk_widget_class_bind_template_callback(widget_class, mapped);
    gtk_widget_class_bind_template_callback(widget_class, type_activated);
    gtk_widget_class_install_action(widget_class, "info.copy", NULL, copy_summary);
}

static void tl_info_view_init(TlInfoView *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    tl_stack_hide_unseen_pages(self->stack);
    tl_table_view_set_title(self->types, _("Event Statistics"));
    tl_table_view_set_title(self->faults, _("Faults"));
}

static const TlShortcut shortcuts[] = {{N_("Copy the summary"), "<Control>c", "info.copy"}, {0}};

TL_DEFINE_VIEWS(info) = {
    {"info", N_("Trace Info"), "tl-info-symbolic", 10, NULL, tl_info_view_get_type, shortcuts},
    {0},
};
