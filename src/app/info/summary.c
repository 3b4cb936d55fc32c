#include "app/info/summary.h"

#include "analysis/info/info.h"
#include "app/widgets/widgets.h"

/* With more sections than this, a file's facts are laid out only when the user unfolds them. */
#define MAX_UNFOLDED 5

enum {
    SECTION,
    NAME,
    VALUE,
};

static const char *text_at(const TlTable *facts, guint row, guint column)
{
    TlCell cell = tl_table_get_cell(facts, row, column);
    return cell.kind == TL_CELL_TEXT ? cell.text : "";
}

static gboolean starts_section(const TlTable *facts, guint row)
{
    return row == 0 || !g_str_equal(text_at(facts, row, SECTION), text_at(facts, row - 1, SECTION));
}

static GtkWidget *append(gpointer box, const char *style, GtkWidget *child)
{
    if (style)
        gtk_widget_add_css_class(child, style);
    gtk_box_append(box, child);
    return child;
}

static GtkWidget *new_verdict(const TlHealth *health)
{
    static const struct {
        const char *icon, *style, *label;
    } levels[] = {
        [TL_HEALTH_GOOD] = {"emblem-ok-symbolic", "good", N_("Good")},
        [TL_HEALTH_WARNING] = {"dialog-warning-symbolic", "doubtful", N_("Warning")},
        [TL_HEALTH_DAMAGED] = {"dialog-error-symbolic", "damaged", N_("Damaged")},
    };
    GtkWidget *card = g_object_new(GTK_TYPE_BOX, "spacing", 14, "accessible-role", GTK_ACCESSIBLE_ROLE_GROUP, NULL);
    gtk_widget_add_css_class(card, "verdict");
    gtk_widget_add_css_class(card, levels[health->level].style);
    tl_widget_set_label(card, _("Verdict"));
    GtkWidget *icon = append(card, NULL, gtk_image_new_from_icon_name(levels[health->level].icon));
    gtk_widget_set_valign(icon, GTK_ALIGN_START);
    tl_widget_set_label(icon, _(levels[health->level].label));

    GtkWidget *lines = append(card, NULL, gtk_box_new(GTK_ORIENTATION_VERTICAL, 6));
    append(lines, "title-4", tl_paragraph_new(health->verdict));
    for (GStrv warning = health->warnings; *warning; warning++) {
        if (!g_str_equal(*warning, health->verdict))
            append(lines, NULL, tl_paragraph_new(*warning));
    }
    for (GStrv note = health->notes; *note; note++)
        append(lines, "note", tl_paragraph_new(*note));
    if (health->n_without_layout > 0) {
        GtkWidget *button = append(lines, NULL, gtk_button_new_with_label(_("Add Schemas…")));
        gtk_widget_set_halign(button, GTK_ALIGN_START);
        gtk_widget_set_margin_top(button, 4);
        gtk_actionable_set_action_name(GTK_ACTIONABLE(button), "win.add-schemas");
    }
    return card;
}

static GtkWidget *new_section(const TlTable *facts, guint first)
{
    GtkWidget *card = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    g_autoptr(GtkSizeGroup) names = gtk_size_group_new(GTK_SIZE_GROUP_HORIZONTAL);
    gtk_widget_add_css_class(card, "card");
    gtk_widget_add_css_class(card, "facts");
    for (guint row = first; row < tl_table_get_n_rows(facts) && (row == first || !starts_section(facts, row)); row++) {
        GtkWidget *line = append(card, NULL, gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 18));
        GtkWidget *name =
            g_object_new(GTK_TYPE_LABEL, "label", text_at(facts, row, NAME), "xalign", 0.0f, "yalign", 0.0f,
                         "width-chars", 20, "max-width-chars", 32, "ellipsize", PANGO_ELLIPSIZE_END, NULL);
        gtk_size_group_add_widget(names, append(line, "dim-label", name));
        append(line, NULL, tl_paragraph_new(text_at(facts, row, VALUE)));
    }
    return card;
}

static void unfolded(GtkExpander *expander, GParamSpec *spec, gpointer first)
{
    if (!gtk_expander_get_child(expander))
        gtk_expander_set_child(expander,
                               new_section(g_object_get_data(G_OBJECT(expander), "facts"), GPOINTER_TO_UINT(first)));
}

static void append_sections(GtkWidget *page, TlTable *facts)
{
    guint n_rows = tl_table_get_n_rows(facts), n_sections = 0;
    for (guint row = 0; row < n_rows; row++)
        n_sections += starts_section(facts, row);
    for (guint row = 0; row < n_rows; row++) {
        if (!starts_section(facts, row))
            continue;
        if (row == 0 || n_sections <= MAX_UNFOLDED) {
            append(page, "heading", tl_paragraph_new(text_at(facts, row, SECTION)));
            append(page, NULL, new_section(facts, row));
        } else {
            GtkWidget *expander = append(page, NULL, gtk_expander_new(text_at(facts, row, SECTION)));
            gtk_label_set_ellipsize(GTK_LABEL(gtk_expander_get_label_widget(GTK_EXPANDER(expander))),
                                    PANGO_ELLIPSIZE_MIDDLE);
            g_object_set_data_full(G_OBJECT(expander), "facts", tl_table_ref(facts), (GDestroyNotify)tl_table_unref);
            g_signal_connect(expander, "notify::expanded", G_CALLBACK(unfolded), GUINT_TO_POINTER(row));
        }
    }
}

GtkWidget *tl_summary_new(TlTrace *trace)
{
    g_autoptr(TlHealth) health = tl_health_new(trace);
    g_autoptr(TlTable) facts = tl_info_list_facts(trace);
    GtkWidget *page = gtk_box_new(GTK_ORIENTATION_VERTICAL, 8);
    gtk_widget_add_css_class(page, "trace-summary");
    append(page, NULL, new_verdict(health));
    append_sections(page, facts);
    return page;
}

char *tl_summary_dup_text(TlTrace *trace)
{
    g_autoptr(TlHealth) health = tl_health_new(trace);
    g_autoptr(TlTable) facts = tl_info_list_facts(trace);
    GString *text = g_string_new(health->verdict);
    for (GStrv warning = health->warnings; *warning; warning++)
        g_string_append_printf(text, "\n%s", *warning);
    for (GStrv note = health->notes; *note; note++)
        g_string_append_printf(text, "\n%s", *note);
    for (guint row = 0; row < tl_table_get_n_rows(facts); row++) {
        if (starts_section(facts, row))
            g_string_append_printf(text, "\n\n%s", text_at(facts, row, SECTION));
        g_string_append_printf(text, "\n%s\t%s", text_at(facts, row, NAME), text_at(facts, row, VALUE));
    }
    return g_string_free(g_string_append_c(text, '\n'), FALSE);
}
