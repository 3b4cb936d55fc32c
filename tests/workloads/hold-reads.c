/* Preloaded, it stops a program in the middle of a file: a pread() that covers the byte at HOLD_AT waits for as long as
 * the file HOLD_WHILE exists, after writing to it. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
    const char *place = getenv("HOLD_AT"), *gate = getenv("HOLD_WHILE");
    off64_t at = place != NULL && gate != NULL ? strtoll(place, NULL, 10) : -1;
    int sign = offset <= at && at < offset + (off64_t)nbytes ? open(gate, O_WRONLY | O_CLOEXEC) : -1;
    if (sign >= 0 && write(sign, "held", 4) == 4)
        while (access(gate, F_OK) == 0)
            usleep(10000);
    if (sign >= 0)
        close(sign);
    return syscall(SYS_pread64, fd, buf, nbytes, offset);
}
