/* Built without frame pointers, it spins for the given milliseconds of CPU time in each of four places: below a short
 * chain of calls, a deep one, one with large frames, and the C library's qsort in a second thread. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline, used))

static long milliseconds;
static volatile unsigned long sink;

static long read_cpu_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

KEEP static void spin(void)
{
    for (long end = read_cpu_ms() + milliseconds; read_cpu_ms() < end;)
        for (int i = 0; i < 100000; i++)
            sink += i;
}

KEEP static void shallow(void)
{
    spin();
}

KEEP static void deep(int levels) /* NOLINT(misc-no-recursion) */
{
    if (levels > 1)
        deep(levels - 1);
    else
        spin();
}

KEEP static void large(void)
{
    volatile char buffer[6000];
    buffer[0] = 1;
    spin();
    sink += buffer[0];
}

KEEP static int compare(const void *first, const void *second)
{
    spin();
    return *(const int *)first - *(const int *)second;
}

KEEP static void *sort(void *unused)
{
    int values[] = {2, 1};
    qsort(values, 2, sizeof *values, compare);
    return unused;
}

int main(int argc, char **argv)
{
    milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    shallow();
    deep(150);
    large();
    pthread_t thread;
    return pthread_create(&thread, NULL, sort, NULL) != 0 || pthread_join(thread, NULL) != 0;
}
