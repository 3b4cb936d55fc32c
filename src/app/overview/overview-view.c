/* Overview: the findings, and beneath them the busiest processes and charts of what was in use. */
#include "analysis/findings/charts.h"
#include "analysis/findings/findings.h"
#include "app/chart/histogram-view.h"
#include "app/compare/changes.h"
#include "app/view.h"
#include "app/widgets/widgets.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define MAX_REGRESSIONS 50
#define FEW_FINDINGS 6
#define LONGEST_NAME 60

G_DECLARE_FINAL_TYPE(TlOverviewView, tl_overview_view, TL, OVERVIEW_VIEW, TlView)

struct _TlOverviewView {
    TlView parent;
    gboolean shows_all; /* and not only the first few findings */
    GtkLabel *comparison;
    GtkListBox *regressions;
    GtkLabel *headline;
    GtkListBox *findings;
    GtkWidget *show_all;
    GtkWidget *busiest_group;
    GtkListBox *busiest;
    GtkWidget *charts_group;
    GtkGrid *charts;
};

G_DEFINE_FINAL_TYPE(TlOverviewView, tl_overview_view, TL_TYPE_VIEW)

typedef struct {
    TlUpdate base;
    GArray *findings;    /* TlFinding, the problems first */
    GArray *regressions; /* TlFinding; NULL without a baseline */
    gboolean is_of_selection;
    TlUsageCharts *usage;
} Update;

static void clear_update(gpointer data)
{
    Update *update = data;
    g_clear_pointer(&update->findings, g_array_unref);
    g_clear_pointer(&update->regressions, g_array_unref);
    g_clear_pointer(&update->usage, tl_usage_charts_free);
}

static int compare_severity(gconstpointer a, gconstpointer b)
{
    return (int)((const TlFinding *)b)->severity - (int)((const TlFinding *)a)->severity;
}

static gboolean run(TlUpdate *base, const TlTask *task, GError **error)
{
    Update *update = (Update *)base;
    g_autoptr(TlFilter) filter = tl_filter_new();
    filter->start = base->start;
    filter->end = base->end;
    update->findings = tl_findings_find(base->trace, filter, task, error);
    if (update->findings == NULL)
        return FALSE;
    g_array_sort(update->findings, compare_severity);
    if (base->baseline.trace != NULL) {
        g_autoptr(TlFilter) other = tl_baseline_dup_filter(&base->baseline, base->trace, filter, NULL);
        update->regressions =
            tl_findings_compare(base->trace, filter, &base->baseline, other, base->notes, task, error);
        if (update->regressions == NULL)
            return FALSE;
    }
    update->usage = tl_usage_charts_new(base->trace, filter, &base->baseline, task, error);
    return update->usage != NULL;
}

static const char *get_view_id(const TlFinding *finding)
{
    return finding->evidence.view != NULL ? finding->evidence.view : finding->evidence.verb;
}

static GtkWidget *new_dim_label(const char *text)
{
    GtkWidget *label = gtk_label_new(text);
    gtk_widget_add_css_class(label, "dim-label");
    return label;
}

/* Appends a row, and lends the box for its contents. */
static GtkBox *add_row(GtkListBox *list, const char *name)
{
    GtkWidget *row = gtk_list_box_row_new(), *box = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 12);
    gtk_list_box_row_set_child(GTK_LIST_BOX_ROW(row), box);
    tl_widget_set_label(row, name);
    gtk_list_box_append(list, row);
    return GTK_BOX(box);
}

static void add_finding(GtkListBox *list, const TlFinding *finding)
{
    gboolean is_problem = finding->severity == TL_SEVERITY_PROBLEM;
    GtkBox *box = add_row(list, finding->summary);
    GtkWidget *icon = gtk_image_new_from_icon_name(is_problem ? "dialog-warning-symbolic" : "tl-info-symbolic");
    gtk_widget_add_css_class(icon, is_problem ? "error" : "dim-label");
    tl_widget_set_label(icon, is_problem ? _("Problem") : _("Note"));
    gtk_box_append(box, icon);
    gtk_box_append(box, g_object_new(GTK_TYPE_LABEL, "label", finding->summary, "xalign", 0.0, "hexpand", TRUE, "wrap",
                                     TRUE, "wrap-mode", PANGO_WRAP_WORD_CHAR, NULL));
    gtk_box_append(box, new_dim_label(_(tl_view_info_find(get_view_id(finding))->title)));
    gtk_box_append(box, g_object_new(GTK_TYPE_IMAGE, "icon-name", "go-next-symbolic", "accessible-role",
                                     GTK_ACCESSIBLE_ROLE_PRESENTATION, NULL));
}

static void show_findings(TlOverviewView *self, const GArray *findings)
{
    guint n_problems = 0, n_shown = self->shows_all ? findings->len : MIN(findings->len, FEW_FINDINGS);
    for (guint i = 0; i < findings->len; i++)
        n_problems += g_array_index(findings, TlFinding, i).severity == TL_SEVERITY_PROBLEM;
    g_autofree char *problems =
        g_strdup_printf(ngettext("%u problem was found.", "%u problems were found.", n_problems), n_problems);
    const char *all_clear = tl_findings_get_all_clear(findings);
    gtk_label_set_text(self->headline, n_problems > 0      ? problems
                                       : all_clear != NULL ? all_clear
                                                           : _("No problem was found, but these are worth knowing."));
    tl_widget_remove_children(self->findings);
    for (guint i = 0; i < n_shown; i++)
        add_finding(self->findings, &g_array_index(findings, TlFinding, i));
    gtk_widget_set_visible(GTK_WIDGET(self->findings), TRUE);
    gtk_widget_set_visible(self->show_all, n_shown < findings->len);
    tl_view_set_status(TL_VIEW(self), ngettext("%u finding", "%u findings", findings->len), findings->len);
}

static void show_regressions(TlOverviewView *self, const Update *update)
{
    guint count = update->regressions != NULL ? update->regressions->len : 0;
    g_autoptr(GString) text = g_string_new(NULL);
    if (count > 0)
        g_string_printf(
            text, ngettext("%u thing got worse since the baseline.", "%u things got worse since the baseline.", count),
            count);
    else
        g_string_append(text, _("Nothing got notably worse since the baseline."));
    if (update->is_of_selection) {
        g_autofree char *start = tl_time_input_dup_text(update->base.start),
                        *end = tl_time_input_dup_text(update->base.end);
        g_string_append_printf(g_string_append_c(text, ' '), _("This page is about the selection, %s to %s ms."), start,
                               end);
    }
    gtk_label_set_text(self->comparison, text->str);
    gtk_widget_set_visible(GTK_WIDGET(self->comparison), update->regressions != NULL);
    tl_widget_remove_children(self->regressions);
    for (guint i = 0; i < MIN(count, MAX_REGRESSIONS); i++)
        add_finding(self->regressions, &g_array_index(update->regressions, TlFinding, i));
    gtk_widget_set_visible(GTK_WIDGET(self->regressions), count > 0);
}

/* `text`, and after it the change if that is known. */
static char *dup_with_growth(const char *text, double growth)
{
    g_autofree char *change = isnan(growth) ? NULL : tl_change_dup_ratio(growth, 1);
    return g_strjoin(" · ", text, change, NULL);
}

static void show_busiest(TlOverviewView *self, const TlCatalog *catalog, const GArray *busiest)
{
    tl_widget_remove_children(self->busiest);
    for (guint i = 0; i < busiest->len; i++) {
        const TlBusyProcess *busy = &g_array_index(busiest, TlBusyProcess, i);
        g_autoptr(GString) label = g_string_new(NULL);
        tl_process_append_label(label, tl_catalog_get_process(catalog, busy->process));
        g_autofree char *name = tl_text_dup_line(label->str, LONGEST_NAME), *cpu = tl_duration_dup_text(busy->cpu);
        GtkBox *box = add_row(self->busiest, name);
        gtk_box_append(box, g_object_new(GTK_TYPE_LABEL, "label", name, "xalign", 0.0, "hexpand", TRUE, "ellipsize",
                                         PANGO_ELLIPSIZE_MIDDLE, "max-width-chars", 22, NULL));
        g_autofree char *figure = dup_with_growth(cpu, busy->growth);
        gtk_box_append(box, new_dim_label(figure));
    }
    gtk_widget_set_visible(self->busiest_group, busiest->len > 0);
}

/* The whole chart is a button that opens the view with the details. */
static GtkWidget *new_chart(TlOverviewView *self, const TlUsageChart *chart, TlHue hue)
{
    GtkWidget *heading = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 12), *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 4);
    gtk_box_append(GTK_BOX(heading), g_object_new(GTK_TYPE_LABEL, "label", chart->title, "xalign", 0.0, "hexpand", TRUE,
                                                  "ellipsize", PANGO_ELLIPSIZE_END, NULL));
    g_autofree char *figure = dup_with_growth(chart->caption, chart->growth);
    GtkWidget *caption = new_dim_label(figure);
    gtk_label_set_ellipsize(GTK_LABEL(caption), PANGO_ELLIPSIZE_END);
    gtk_box_append(GTK_BOX(heading), caption);
    gtk_box_append(GTK_BOX(box), heading);

    TlHistogramView *bars = g_object_new(TL_TYPE_HISTOGRAM_VIEW, "can-target", FALSE, "can-focus", FALSE, NULL);
    tl_histogram_view_set(bars, chart->histogram, &(TlHistogramSeries){chart->title, hue});
    tl_histogram_view_set_baseline(bars, chart->baseline_level);
    tl_histogram_view_set_zero(bars, tl_document_get_time_zero(tl_view_get_document(TL_VIEW(self))));
    gtk_box_append(GTK_BOX(box), GTK_WIDGET(bars));

    GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "child", box, "hexpand", TRUE, NULL);
    g_autofree char *name = g_strdup_printf("%s: %s", chart->title, figure);
    tl_widget_set_label(button, name);
    gtk_widget_add_css_class(button, "card");
    gtk_actionable_set_action_target(GTK_ACTIONABLE(button), "s", chart->view);
    gtk_actionable_set_action_name(GTK_ACTIONABLE(button), "overview.open");
    return button;
}

static void show_charts(TlOverviewView *self, const GArray *charts)
{
    for (GtkWidget *child; (child = gtk_widget_get_first_child(GTK_WIDGET(self->charts))) != NULL;)
        gtk_grid_remove(self->charts, child);
    for (guint i = 0; i < charts->len; i++) {
        gboolean is_alone_in_row = i % 2 == 0 && i + 1 == charts->len;
        gtk_grid_attach(self->charts, new_chart(self, &g_array_index(charts, TlUsageChart, i), (TlHue)i), (int)i % 2,
                        (int)i / 2, is_alone_in_row ? 2 : 1, 1);
    }
    gtk_widget_set_visible(self->charts_group, charts->len > 0);
}

static void show(TlView *view, TlUpdate *base, const TlUpdate *previous)
{
    TlOverviewView *self = TL_OVERVIEW_VIEW(view);
    const Update *update = (Update *)base;
    show_regressions(self, update);
    show_findings(self, update->findings);
    show_busiest(self, tl_trace_get_catalog(base->trace), update->usage->busiest);
    show_charts(self, update->usage->charts);
}

/* Two ranges are compared by selecting the second, so with a baseline the page follows the selection. */
static void follow_selection(TlView *view)
{
    if (tl_document_get_baseline(tl_view_get_document(view))->trace != NULL)
        tl_view_update(view);
}

static gboolean prepare(TlView *view, TlUpdate *update)
{
    gint64 start, end;
    if (update->baseline.trace != NULL && tl_view_get_selection(view, &start, &end)) {
        update->start = start;
        update->end = end;
        ((Update *)update)->is_of_selection = TRUE;
    }
    if (tl_view_get_result(view) == NULL)
        gtk_label_set_text(TL_OVERVIEW_VIEW(view)->headline, _("Looking for problems…"));
    return TRUE;
}

static void failed(TlView *view, const TlUpdate *update, const GError *error)
{
    if (tl_view_get_result(view) == NULL)
        gtk_label_set_text(TL_OVERVIEW_VIEW(view)->headline, _("The search for problems did not finish."));
}

static void finding_activated(TlOverviewView *self, GtkListBoxRow *row)
{
    const Update *update = tl_view_get_result(TL_VIEW(self));
    const GArray *findings = gtk_widget_get_parent(GTK_WIDGET(row)) == GTK_WIDGET(self->regressions)
                                 ? update->regressions
                                 : update->findings;
    const TlFinding *finding = &g_array_index(findings, TlFinding, gtk_list_box_row_get_index(row));
    const TlEvidence *evidence = &finding->evidence;
    const char *type_names[] = {evidence->type_name, NULL};
    TlTarget target = {
        .process = finding->process,
        .type_names = evidence->type_name != NULL ? type_names : NULL,
        .has_request = evidence->has_request,
        .request = evidence->request,
        .row_query = evidence->where,
    };
    tl_view_lead_to(TL_VIEW(self), get_view_id(finding), &target);
}

static void process_activated(TlOverviewView *self, GtkListBoxRow *row)
{
    const Update *update = tl_view_get_result(TL_VIEW(self));
    guint32 process = g_array_index(update->usage->busiest, TlBusyProcess, gtk_list_box_row_get_index(row)).process;
    const char *id = tl_view_is_offered("cpu-stacks", update->base.trace) ? "cpu-stacks" : "threads";
    tl_view_lead_to(TL_VIEW(self), id, &(TlTarget){.process = process});
}

static void show_all_clicked(TlOverviewView *self)
{
    self->shows_all = TRUE;
    show_findings(self, ((Update *)tl_view_get_result(TL_VIEW(self)))->findings);
}

static void open_view(GtkWidget *widget, const char *action, GVariant *id)
{
    tl_document_show_view(tl_view_get_document(TL_VIEW(widget)), g_variant_get_string(id, NULL), NULL);
}

static void tl_overview_view_class_init(TlOverviewViewClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    TlViewClass *view_class = TL_VIEW_CLASS(class);
    view_class->update_size = sizeof(Update);
    view_class->clear_update = clear_update;
    view_class->update_label = N_("Looking for problems…");
    view_class->shows_change = TRUE;
    view_class->prepare = prepare;
    view_class->run = run;
    view_class->show = show;
    view_class->failed = failed;
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("overview-view.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlOverviewView, comparison);
    gtk_widget_class_bind_template_child(widget_class, TlOverviewView, regressions);
    gtk_widget_class_bind_template_child(widget_class, TlOverviewView, headline);
    gtk_widget_class_bind_template_child(widget_class, TlOverviewView, findings);
    gtk_widget_class_bind_template_child(widget_class, TlOverviewView, show_all);
    gtk_widget_class_bind_template_child(widget_class, TlOverviewView, busiest_group);
    gtk_widget_class_bind_template_child(widget_class, TlOverviewView, busiest);
    gtk_widget_class_bind_template_child(widget_class, TlOverviewView, charts_group);
    gtk_widget_class_bind_template_child(widget_class, TlOverviewView, charts);
    gtk_widget_class_bind_template_callback(widget_class, finding_activated);
    gtk_widget_class_bind_template_callback(widget_class, process_activated);
    gtk_widget_class_bind_template_callback(widget_class, show_all_clicked);
    gtk_widget_class_install_action(widget_class, "overview.open", "s", open_view);
}

static void tl_overview_view_init(TlOverviewView *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    g_signal_connect(self, "selection-changed", G_CALLBACK(follow_selection), NULL);
}

TL_DEFINE_VIEWS(overview) = {
    {"overview", N_("Overview"), "tl-overview-symbolic", 5, NULL, tl_overview_view_get_type},
    {0},
};
