#include "symbols/pdb/store-pointer.h"

#include "base/text-files/text-file.h"
#include "symbols/regular-file.h"

#include <string.h>
#include <unistd.h>

#define MAX_POINTER_BYTES 4096
#define PATH_PREFIX "PATH:"
#define MESSAGE_PREFIX "MSG:"

char *tl_store_pointer_dup_target(int fd)
{
    guint8 bytes[MAX_POINTER_BYTES];
    gssize size = pread(fd, bytes, sizeof bytes, 0);
    g_autofree char *text = size > 0 ? tl_text_file_to_utf8(bytes, (gsize)size, NULL) : NULL;
    if (text == NULL || g_str_has_prefix(text, MESSAGE_PREFIX))
        return NULL;
    *strchrnul(text, '\n') = '\0';
    char *target = g_strstrip(text + (g_str_has_prefix(text, PATH_PREFIX) ? strlen(PATH_PREFIX) : 0));
    return *target != '\0' ? g_strdup(target) : NULL;
}

char *tl_store_pointer_dup_local_path(const char *target, const GPtrArray *folders)
{
    int fd = target[0] == '/' ? tl_regular_file_open_untrusted(target) : -1;
    if (fd >= 0) {
        close(fd);
        return g_strdup(target);
    }
    g_autofree char *path = g_strdelimit(g_strconcat("/", target, NULL), "\\", '/');
    for (const char *ending = path; ending != NULL; ending = strchr(ending + 1, '/')) {
        for (guint i = 0; i < folders->len && strstr(ending, "/../") == NULL; i++) {
            g_autofree char *candidate = g_build_filename(folders->pdata[i], ending, NULL);
            if (g_file_test(candidate, G_FILE_TEST_IS_REGULAR))
                return g_steal_pointer(&candidate);
        }
    }
    return NULL;
}
