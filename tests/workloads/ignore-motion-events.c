/* Preloaded, it keeps LeakSanitizer from reporting GDK's motion events. GTK 4.8 loses one whenever a drag selects text
 * in an entry: it replays the press to the gesture that is still handling the motion. A suppression cannot name them,
 * since their stacks end in GLib's allocator. */
#include <dlfcn.h>
#include <glib-object.h>

GTypeInstance *g_type_create_instance(GType type)
{
    GTypeInstance *(*next)(GType) = dlsym(RTLD_NEXT, "g_type_create_instance");
    GTypeInstance *instance = next(type);
    if (g_str_equal(g_type_name(type), "GdkMotionEvent")) {
        void (*ignore)(const void *) = dlsym(RTLD_DEFAULT, "__lsan_ignore_object");
        if (ignore)
            ignore(instance);
    }
    return instance;
}
