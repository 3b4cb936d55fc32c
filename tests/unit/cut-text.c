/* How the text of a cell is shortened. It needs GTK, so tests/e2e/test_workspace.py runs it. */
#include "app/grid/grid-private.h"

static PangoLayout *new_layout(void)
{
    PangoContext *context = pango_font_map_create_context(pango_cairo_font_map_get_default());
    PangoLayout *layout = pango_layout_new(context);
    g_object_unref(context);
    return layout;
}

/* The cell is just wide enough for `expected`. */
static void check(const char *text, TlGridColumnFlags flags, const char *expected)
{
    g_autoptr(PangoLayout) layout = new_layout();
    int width;
    pango_layout_set_text(layout, expected, -1);
    pango_layout_get_pixel_size(layout, &width, NULL);
    tl_grid_lay_out_text(layout, text, flags, FALSE, width + 3);
    g_assert_cmpstr(pango_layout_get_text(layout), ==, expected);
}

/* Such text is left whole, for Pango to cut at its end. */
static void check_start_stays(const char *text, TlGridColumnFlags flags)
{
    g_autoptr(PangoLayout) layout = new_layout();
    tl_grid_lay_out_text(layout, text, flags, FALSE, 60);
    g_assert_cmpstr(pango_layout_get_text(layout), ==, text);
}

static void test_paths(void)
{
    check("C:\\Windows\\Microsoft.NET\\Framework64\\clr.dll", 0, "C:\\Windows…\\clr.dll");
    check("/usr/share/dotnet/shared/libcoreclr.so", 0, "/usr/share…/libcoreclr.so");
    check("https://shop.example.com:8443/cart/items", 0, "…/cart/items");
    check("[static var All] → Host → ServiceProvider → Ticker → Watcher", 0, "[static var All] → … → Ticker → Watcher");
}

static void test_event_names(void)
{
    const char *name = "Microsoft-Windows-DotNETRuntime/GC/Start";
    check(name, TL_GRID_KEEP_END, name);
    check(name, TL_GRID_KEEP_END, "…DotNETRuntime/GC/Start");
    check(name, TL_GRID_KEEP_END, "…/GC/Start");
    check("Microsoft-Diagnostics-DiagnosticSource", TL_GRID_KEEP_END, "…DiagnosticSource");
}

static void test_methods_and_types(void)
{
    const char *frame = "corelib!System.Collections.List`1[System.__Canon].Add(!0,int32)";
    check(frame, TL_GRID_FRAME, "corelib!System.Collections.List`1[…].Add(…)");
    check(frame, TL_GRID_FRAME, "corelib!…List`1[…].Add(…)");
    check(frame, TL_GRID_FRAME, "…List`1[…].Add(…)");
    check("app!Shop.Connection+<Send>d__2.MoveNext()", TL_GRID_FRAME, "…<Send>d__2.MoveNext()");
    check("System.Text.StringBuilder..ctor(int32)", 0, "…StringBuilder..ctor(…)");
    check("System.Collections.Generic.Entry[System.String,System.Int32][]", 0, "…Entry[…][]");
    check("System.IO.FileNotFoundException", 0, "…FileNotFoundException");
}

static void test_other_text(void)
{
    check_start_stays("web1.corp.example.com", 0);
    check_start_stays("WEB1.CORP.EXAMPLE.COM", 0);
    check_start_stays("Order 12 failed. Retrying (1 of 3).", 0);
    check_start_stays("Size=\"65536\" File=\"C:\\logs\\a.blg\"", TL_GRID_PAIRS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cut-text/paths", test_paths);
    g_test_add_func("/cut-text/event-names", test_event_names);
    g_test_add_func("/cut-text/methods-and-types", test_methods_and_types);
    g_test_add_func("/cut-text/other-text", test_other_text);
    return g_test_run();
}
