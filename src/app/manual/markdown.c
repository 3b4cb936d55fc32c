#include "app/manual/markdown.h"

#include "app/widgets/widgets.h"

#include <md4c.h>

#define MAX_LIST_DEPTH 8
#define INDENT 18
#define NARROW_CELL 24 /* characters that stay on one line */

typedef struct {
    const char *folder;
    TlLinkFunc follow;
    gpointer data;
    GtkBox *box;
    GString *markup; /* of the block being read */
    GString *plain;  /* the same without markup */
    GtkGrid *table;
    int row, column;
    guint depth;                   /* of lists */
    guint numbers[MAX_LIST_DEPTH]; /* each list's next number, or 0 for bullets */
    char bullet[16];               /* due before the next paragraph */
} Builder;

static gboolean link_activated(GtkLabel *label, const char *target, gpointer data)
{
    const Builder *builder = data;
    builder->follow(builder->data, target);
    return TRUE;
}

static GtkWidget *take_label(Builder *self, const char *style)
{
    GtkWidget *label = tl_paragraph_new("");
    gtk_label_set_markup(GTK_LABEL(label), self->markup->str);
    gtk_label_set_yalign(GTK_LABEL(label), 0);
    gtk_widget_add_css_class(label, style);
    /* Tab stops only at links, which a label that can be selected would not offer. */
    if (strstr(self->markup->str, "<a href"))
        g_object_set(label, "selectable", FALSE, "can-focus", TRUE, "focusable", TRUE, NULL);
    g_signal_connect(label, "activate-link", G_CALLBACK(link_activated), self);
    g_string_truncate(self->markup, 0);
    g_string_truncate(self->plain, 0);
    return label;
}

static void end_paragraph(Builder *self)
{
    if (self->markup->len == 0)
        return;
    GtkWidget *widget = take_label(self, "paragraph");
    if (self->depth > 0) {
        GtkWidget *item = g_object_new(GTK_TYPE_BOX, "spacing", 6, "margin-start", (self->depth - 1) * INDENT, NULL);
        gtk_box_append(GTK_BOX(item), g_object_new(GTK_TYPE_LABEL, "label", self->bullet, "yalign", 0.0f,
                                                   "width-request", INDENT, NULL));
        gtk_box_append(GTK_BOX(item), widget);
        widget = item;
        self->bullet[0] = '\0';
    }
    gtk_box_append(self->box, widget);
}

static void end_heading(Builder *self, guint level)
{
    GString *anchor = g_string_new(NULL);
    for (const char *c = self->plain->str; *c; c++) {
        if (g_ascii_isalnum(*c) || strchr(" -_", *c))
            g_string_append_c(anchor, *c == ' ' ? '-' : g_ascii_tolower(*c));
    }
    GtkWidget *label = take_label(self, level == 1 ? "title-1" : level == 2 ? "title-3" : "heading");
    g_object_set_data_full(G_OBJECT(label), "anchor", g_string_free(anchor, FALSE), g_free);
    gtk_box_append(self->box, label);
}

static void end_cell(Builder *self, const char *style)
{
    glong length = g_utf8_strlen(self->plain->str, -1);
    GtkWidget *label = take_label(self, style);
    g_object_set(label, "hexpand", length > NARROW_CELL, "width-chars", (int)MIN(length, NARROW_CELL / 3), NULL);
    gtk_grid_attach(self->table, label, self->column++, self->row, 1, 1);
}

static int enter_block(MD_BLOCKTYPE type, void *detail, void *data)
{
    Builder *self = data;
    /* The items of a tight list have text but no paragraph. */
    end_paragraph(self);
    if (type == MD_BLOCK_UL || type == MD_BLOCK_OL) {
        if (self->depth == MAX_LIST_DEPTH)
            return -1;
        self->numbers[self->depth++] = type == MD_BLOCK_OL ? ((MD_BLOCK_OL_DETAIL *)detail)->start : 0;
    } else if (type == MD_BLOCK_LI && self->numbers[self->depth - 1] > 0) {
        g_snprintf(self->bullet, sizeof self->bullet, "%u.", self->numbers[self->depth - 1]++);
    } else if (type == MD_BLOCK_LI) {
        g_strlcpy(self->bullet, "•", sizeof self->bullet);
    } else if (type == MD_BLOCK_TABLE) {
        self->table = GTK_GRID(gtk_grid_new());
        self->row = -1;
        gtk_box_append(self->box, GTK_WIDGET(self->table));
    } else if (type == MD_BLOCK_TR) {
        self->row++;
        self->column = 0;
    }
    return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *data)
{
    Builder *self = data;
    if (type == MD_BLOCK_H) {
        end_heading(self, ((MD_BLOCK_H_DETAIL *)detail)->level);
    } else if (type == MD_BLOCK_CODE) {
        g_strchomp(self->markup->str);
        gtk_box_append(self->box, take_label(self, "code"));
    } else if (type == MD_BLOCK_TH || type == MD_BLOCK_TD) {
        end_cell(self, type == MD_BLOCK_TH ? "heading" : "cell");
    } else {
        end_paragraph(self);
        self->depth -= type == MD_BLOCK_UL || type == MD_BLOCK_OL;
    }
    return 0;
}

static void append_escaped(GString *markup, const char *text, gsize length)
{
    g_autofree char *escaped = g_markup_escape_text(text, (gssize)length);
    g_string_append(markup, escaped);
}

static const char *get_tag(MD_SPANTYPE type)
{
    return type == MD_SPAN_A ? "a" : type == MD_SPAN_CODE ? "tt" : type == MD_SPAN_STRONG ? "b" : "i";
}

static int enter_span(MD_SPANTYPE type, void *detail, void *data)
{
    Builder *self = data;
    if (type == MD_SPAN_IMG) {
        end_paragraph(self);
    } else if (type == MD_SPAN_A) {
        const MD_ATTRIBUTE *target = &((MD_SPAN_A_DETAIL *)detail)->href;
        g_string_append(self->markup, "<a href=\"");
        append_escaped(self->markup, target->text, target->size);
        g_string_append(self->markup, "\">");
    } else {
        g_string_append_printf(self->markup, "<%s>", get_tag(type));
    }
    return 0;
}

/* A picture that is not there leaves its description. */
static void end_picture(Builder *self, const MD_ATTRIBUTE *source)
{
    g_autofree char *path = g_strdup_printf("%s%.*s", self->folder, (int)source->size, source->text);
    if (!g_resources_get_info(path, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL, NULL, NULL))
        return;
    GtkWidget *picture = gtk_picture_new_for_resource(path);
    gtk_picture_set_alternative_text(GTK_PICTURE(picture), self->plain->str);
    gtk_box_append(self->box, picture);
    g_string_truncate(self->markup, 0);
    g_string_truncate(self->plain, 0);
}

static int leave_span(MD_SPANTYPE type, void *detail, void *data)
{
    Builder *self = data;
    if (type == MD_SPAN_IMG)
        end_picture(self, &((MD_SPAN_IMG_DETAIL *)detail)->src);
    else
        g_string_append_printf(self->markup, "</%s>", get_tag(type));
    return 0;
}

static int add_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *data)
{
    Builder *self = data;
    if (type == MD_TEXT_SOFTBR)
        text = " ";
    append_escaped(self->markup, text, size);
    g_string_append_len(self->plain, text, size);
    return 0;
}

GtkWidget *tl_markdown_new(const char *text, const char *folder, TlLinkFunc follow, gpointer data)
{
    static const MD_PARSER parser = {
        .flags = MD_FLAG_TABLES | MD_FLAG_NOHTML,
        .enter_block = enter_block,
        .leave_block = leave_block,
        .enter_span = enter_span,
        .leave_span = leave_span,
        .text = add_text,
    };
    GtkWidget *box = g_object_new(GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "spacing", 10,
                                  "accessible-role", GTK_ACCESSIBLE_ROLE_GROUP, NULL);
    gtk_widget_add_css_class(box, "markdown");
    gtk_widget_set_focusable(box, TRUE);
    g_autoptr(GString) markup = g_string_new(NULL);
    g_autoptr(GString) plain = g_string_new(NULL);
    Builder *builder = g_new(Builder, 1);
    *builder = (Builder){folder, follow, data, GTK_BOX(box), markup, plain};
    g_object_set_data_full(G_OBJECT(box), "builder", builder, g_free);
    md_parse(text, (MD_SIZE)strlen(text), &parser, builder);
    return box;
}

GtkWidget *tl_markdown_find_heading(GtkWidget *markdown, const char *anchor)
{
    GtkWidget *child = gtk_widget_get_first_child(markdown);
    while (child && g_strcmp0(g_object_get_data(G_OBJECT(child), "anchor"), anchor) != 0)
        child = gtk_widget_get_next_sibling(child);
    return child;
}
