/* A part of the window that is not a view, such as the Collect dialog. To add one, write src/app/NAME/NAME-extension.c:
 *
 *     TL_DEFINE_EXTENSION(NAME) = {.title = N_("Collecting"), .add_to_window = ...};
 *
 * Name it in its folder's meson.build.
 */
#pragma once

#include "app/shell/window.h"

/* SIGINT and SIGTERM end the program without a "close-request": clean up on the window's "destroy".
 * Any member may be NULL. */
typedef struct {
    const char *title;           /* of its keys in the shortcuts window; marked with N_() */
    const TlShortcut *shortcuts; /* installed on the window */

    /* Adds its actions (the window is a GActionMap), buttons and menu items. */
    void (*add_to_window)(TlWindow *window);

    /* Is offered each file that the user opens, before that is taken for a trace. It goes by the name alone. */
    gboolean (*open_file)(TlWindow *window, const char *path);
} TlExtension;

#define TL_DEFINE_EXTENSION(name)                                                                                      \
    extern const TlExtension tl_extension_##name;                                                                      \
    const TlExtension tl_extension_##name

extern const TlExtension *const tl_extensions[]; /* ends in NULL */
