/* Preloaded, it adds a line to the file PERF_EVENT_LOG for each perf event that a program opens: the thread or -1, the
 * period and the sample_type. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long sysno, ...)
{
    va_list list;
    va_start(list, sysno);
    void *first = va_arg(list, void *);
    long rest[5];
    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(list, long);
    va_end(list);

    long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    long result = next(sysno, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
    const char *path = getenv("PERF_EVENT_LOG");
    FILE *log = sysno == SYS_perf_event_open && result >= 0 && path != NULL ? fopen(path, "ae") : NULL;
    if (log != NULL) {
        const struct perf_event_attr *attr = first;
        fprintf(log, "%d %llu %llu\n", (int)rest[0], attr->sample_period, attr->sample_type);
        fclose(log);
    }
    return result;
}
