/* Shared by the window's layout (window.c) and its commands (window-actions.c). */
#pragma once

#include "app/shell/tabs.h"
#include "app/shell/window.h"
#include "app/sidebar/sidebar.h"

struct _TlWindow {
    AdwApplicationWindow parent;
    TlSchemaList *schemas;
    TlLibrary *library;
    TlTree *tree; /* the library's */
    TlSidebar *sidebar;

    AdwHeaderBar *header;
    AdwWindowTitle *heading;
    GtkWidget *open_button;
    GtkPaned *paned;
    AdwStatusPage *welcome;
    GtkBox *welcome_buttons;
    GtkListBox *recent_list;
    TlTabs *tabs;
    GtkBox *openings;
    GMenu *recent_menu;
    GMenu *extension_menu;
};

extern const TlShortcut tl_window_shortcuts[];

void tl_window_add_actions(TlWindow *self);

/* Enables the actions that need a tab, and shows the current tab's state in them. */
void tl_window_update_tab_actions(TlWindow *self);

/* Binds the keys of the window and its extensions, on the main window or on one that holds tabs. */
void tl_window_install_keys(GtkWidget *window);
