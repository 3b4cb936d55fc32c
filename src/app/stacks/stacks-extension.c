/* The user's symbol paths hold for every view, so they are set before any is opened. */
#include "app/extension.h"
#include "app/stacks/stacks-private.h"

static void add_to_window(TlWindow *window)
{
    tl_stacks_load_symbol_paths();
}

TL_DEFINE_EXTENSION(stacks) = {.add_to_window = add_to_window};
