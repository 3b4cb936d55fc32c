/* Threads that spin, sleep, and hand a lock to each other. Each prints the CPU time that it measured for itself, as a
 * line of JSON. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 20

typedef struct {
    const char *name;
    void (*work)(void);
    pthread_t thread;
} Worker;

static sem_t turn_of_ping, turn_of_pong;

static double get_cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static __attribute__((noinline)) void spin(double ms)
{
    for (double end = get_cpu_ms() + ms; get_cpu_ms() < end;) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
    }
}

static void run_spinner(void)
{
    spin(10 * ROUNDS);
}

static void run_sleeper(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        spin(5);
        nanosleep(&(struct timespec){0, 10 * 1000 * 1000}, NULL);
    }
}

static void take_turns(sem_t *mine, sem_t *other)
{
    for (int i = 0; i < ROUNDS; i++) {
        while (sem_wait(mine) != 0 && errno == EINTR)
            continue;
        spin(5);
        sem_post(other);
    }
}

static void run_ping(void)
{
    take_turns(&turn_of_ping, &turn_of_pong);
}

static void run_pong(void)
{
    take_turns(&turn_of_pong, &turn_of_ping);
}

static void *run_worker(void *data)
{
    const Worker *worker = data;
    pthread_setname_np(pthread_self(), worker->name);
    worker->work();
    printf("{\"name\": \"%s\", \"pid\": %d, \"tid\": %d, \"cpu_ms\": %.3f}\n", worker->name, getpid(), gettid(),
           get_cpu_ms());
    return NULL;
}

int main(void)
{
    Worker workers[] = {{"spinner", run_spinner}, {"sleeper", run_sleeper}, {"ping", run_ping}, {"pong", run_pong}};
    size_t count = sizeof workers / sizeof *workers;
    sem_init(&turn_of_ping, 0, 1);
    sem_init(&turn_of_pong, 0, 0);
    for (size_t i = 0; i < count; i++) {
        if (pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]) != 0)
            return 1;
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
    return 0;
}
