#include "app/widgets/context-menu.h"

#include "app/shell/shortcuts.h"

typedef struct {
    GtkWidget *widget;
    TlMenuFunc func;
    gpointer data;
} Source;

/* The window may hold the popover until its next frame. Unless it is disposed of now, a tooltip that falls due before
 * then asks for the pointer's position on the surface that is gone. */
static gboolean remove_popover(gpointer data)
{
    g_autoptr(GtkWidget) popover = g_object_ref(data);
    if (gtk_widget_get_parent(popover)) {
        gtk_widget_unparent(popover);
        g_object_run_dispose(G_OBJECT(popover));
    }
    return G_SOURCE_REMOVE;
}

/* The chosen item's action runs after the menu closes, and needs the menu's parent to be found. */
static void closed(GtkPopover *popover)
{
    g_idle_add_full(G_PRIORITY_DEFAULT, remove_popover, g_object_ref(popover), g_object_unref);
}

void tl_popover_show_once(GtkPopover *popover, GtkWidget *widget, double x, double y)
{
    gtk_widget_set_parent(GTK_WIDGET(popover), widget);
    gtk_popover_set_has_arrow(popover, FALSE);
    gtk_popover_set_pointing_to(popover, &(GdkRectangle){(int)x, (int)y, 1, 1});
    g_signal_connect(popover, "closed", G_CALLBACK(closed), NULL);
    g_signal_connect_object(widget, "unrealize", G_CALLBACK(remove_popover), popover, G_CONNECT_SWAPPED);
    gtk_popover_popup(popover);
}

void tl_context_menu_show(GtkWidget *widget, GMenuModel *menu, double x, double y)
{
    GtkWidget *popover = gtk_popover_menu_new_from_model_full(menu, GTK_POPOVER_MENU_NESTED);
    gtk_widget_set_halign(popover, GTK_ALIGN_START);
    tl_popover_show_once(GTK_POPOVER(popover), widget, x, y);
}

static gboolean open_at(Source *source, double x, double y)
{
    g_autoptr(GMenuModel) menu = source->func(source->widget, &x, &y, source->data);
    if (menu)
        tl_context_menu_show(source->widget, menu, x < 0 ? gtk_widget_get_width(source->widget) / 3.0 : x,
                             y < 0 ? gtk_widget_get_height(source->widget) / 3.0 : y);
    return menu != NULL;
}

static void held(GtkGesture *gesture, double x, double y, Source *source)
{
    if (open_at(source, x, y))
        gtk_gesture_set_state(gesture, GTK_EVENT_SEQUENCE_CLAIMED);
}

static void pressed(GtkGesture *gesture, int n_presses, double x, double y, Source *source)
{
    held(gesture, x, y, source);
}

static gboolean key_pressed(GtkWidget *widget, GVariant *arguments, gpointer source)
{
    return open_at(source, -1, -1);
}

void tl_context_menu_attach(GtkWidget *widget, TlMenuFunc func, gpointer data)
{
    Source *source = g_new(Source, 1);
    *source = (Source){widget, func, data};

    GtkGesture *click = gtk_gesture_click_new();
    gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(click), GDK_BUTTON_SECONDARY);
    g_signal_connect(click, "pressed", G_CALLBACK(pressed), source);
    gtk_widget_add_controller(widget, GTK_EVENT_CONTROLLER(click));

    GtkGesture *hold = gtk_gesture_long_press_new();
    gtk_gesture_single_set_touch_only(GTK_GESTURE_SINGLE(hold), TRUE);
    g_signal_connect(hold, "pressed", G_CALLBACK(held), source);
    gtk_widget_add_controller(widget, GTK_EVENT_CONTROLLER(hold));

    tl_shortcuts_add(widget, "<Shift>F10|Menu", GTK_PHASE_BUBBLE, gtk_callback_action_new(key_pressed, source, g_free));
}
