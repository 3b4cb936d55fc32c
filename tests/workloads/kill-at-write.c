/* Preloaded, it kills a program just before its KILL_AT-th call that changes a file. Each such call before that adds a
 * byte to the file KILL_TALLY. */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void count_call(void)
{
    static atomic_long count;
    const char *last = getenv("KILL_AT"), *tally = getenv("KILL_TALLY");
    if (last != NULL && ++count == strtol(last, NULL, 10))
        kill(getpid(), SIGKILL);
    int fd = tally != NULL ? open(tally, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (fd >= 0 && (write(fd, ".", 1) != 1 || close(fd) != 0))
        abort();
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    count_call();
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

int unlink(const char *name)
{
    count_call();
    return unlinkat(AT_FDCWD, name, 0);
}

int rename(const char *old, const char *new)
{
    count_call();
    return renameat(AT_FDCWD, old, AT_FDCWD, new);
}
