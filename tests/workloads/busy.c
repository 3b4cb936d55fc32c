/* Does a fixed amount of work and prints the seconds that it took, on the wall clock and on the processor.
 *
 *     busy compute N    N million steps, 20 frames deep
 *     busy switch N     N thousand round trips between two threads
 *     busy threads N    N thousand threads, one after another
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static sem_t there, back;
static volatile unsigned long result;

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static __attribute__((noinline)) void compute(long steps, int depth)
{
    unsigned long state = 1;
    if (depth > 0)
        compute(steps, depth - 1);
    for (long i = 0; depth == 0 && i < steps; i++)
        state = state * 6364136223846793005UL + (state >> 7);
    result += state;
}

static void *answer(void *count)
{
    for (long i = 0; i < *(long *)count; i++) {
        sem_wait(&there);
        sem_post(&back);
    }
    return NULL;
}

static void converse(long count)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, answer, &count) != 0)
        exit(1);
    for (long i = 0; i < count; i++) {
        sem_post(&there);
        sem_wait(&back);
    }
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    sem_init(&there, 0, 0);
    sem_init(&back, 0, 0);
    double wall = read_clock(CLOCK_MONOTONIC), cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    if (strcmp(argv[1], "compute") == 0)
        compute(count * 1000000, 20);
    else if (strcmp(argv[1], "switch") == 0)
        converse(count * 1000);
    for (long i = 0; strcmp(argv[1], "threads") == 0 && i < count * 1000; i++)
        converse(0);
    printf("%.6f %.6f\n", read_clock(CLOCK_MONOTONIC) - wall, read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu);
    return 0;
}
