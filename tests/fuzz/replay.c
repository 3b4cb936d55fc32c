/* `replay TARGET FILE...` gives each file to a target, with no libFuzzer. `replay` alone lists the targets. */
#include "targets.h"

int main(int argc, char **argv)
{
    TlFuzzFunc target = tl_fuzz_find(argv[1]);
    if (target == NULL) {
        tl_fuzz_print_names();
        return argc == 1 ? 0 : 2;
    }
    for (int i = 2; i < argc; i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *contents = NULL;
        gsize size = 0;
        g_file_get_contents(argv[i], &contents, &size, &error);
        g_assert_no_error(error);
        /* Without the terminator, so that a read past the end is noticed. */
        g_autofree guint8 *exact = memcpy(g_malloc(MAX(size, 1)), contents, size);
        g_print("%s\n", argv[i]);
        target(exact, size);
    }
    return 0;
}
