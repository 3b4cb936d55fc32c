/* Preloaded, it stands in for the disk at each fdatasync(). It waits for as long as the file SYNC_WAITS_WHILE exists,
 * and copies what was synced into the folder SYNC_COPIES, under the next number. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

int fdatasync(int fildes)
{
    static int count;
    const char *gate = getenv("SYNC_WAITS_WHILE"), *folder = getenv("SYNC_COPIES");
    while (gate != NULL && access(gate, F_OK) == 0)
        usleep(10000);
    if (folder == NULL)
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%05d", folder, count++);
    int copy = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (copy < 0 || sendfile(copy, fildes, &(off_t){0}, INT_MAX) < 0)
        abort();
    return close(copy);
}
