/* Burns processor time in known chains of calls: plain ones, through the C library, in a signal handler and in the
 * kernel. Each gets the milliseconds of the argument. */
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile unsigned long sink;
static clock_t budget;

/* The volatile local gives it a frame, which compilers leave out of a leaf. */
static KEPT void spin(void)
{
    for (volatile int i = 0; i < 20000; i++)
        sink += (unsigned long)i;
}

static KEPT void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    else
        spin();
    sink++;
}

static KEPT void recurse(void)
{
    descend(3);
    sink++;
}

static KEPT int compare(const void *a, const void *b)
{
    spin();
    return *(const int *)a - *(const int *)b;
}

static KEPT void sort(void)
{
    int numbers[] = {5, 3, 8, 1};
    qsort(numbers, 4, sizeof *numbers, compare);
    sink += (unsigned long)numbers[0];
}

static KEPT void handle(int number)
{
    spin();
    sink++;
}

static KEPT void interrupt(void)
{
    sink += (unsigned long)(signal(SIGUSR1, handle) != SIG_ERR && raise(SIGUSR1) == 0);
}

static KEPT void ask_kernel(void)
{
    for (int i = 0; i < 200; i++)
        sink += (unsigned long)getppid();
}

static KEPT void repeat(void (*work)(void))
{
    for (clock_t start = clock(); clock() - start < budget;)
        work();
}

int main(int argc, char **argv)
{
    budget = (argc > 1 ? strtol(argv[1], NULL, 10) : 100) * (CLOCKS_PER_SEC / 1000);
    repeat(recurse);
    repeat(sort);
    repeat(interrupt);
    repeat(ask_kernel);
    return 0;
}
