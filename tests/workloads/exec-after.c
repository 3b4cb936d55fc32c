/* exec-after MS [PROGRAM ARGUMENT...]: uses that much CPU time, touching new pages, and then runs the program in its
 * place. */
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE_SIZE 4096

static volatile unsigned long sink;

static __attribute__((noinline)) void touch_page(void)
{
    char *page = mmap(NULL, PAGE_SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        exit(1);
    *page = 1;
    munmap(page, PAGE_SIZE);
}

static __attribute__((noinline)) void spin(void)
{
    for (int i = 0; i < 100000; i++)
        sink += (unsigned long)i;
}

int main(int argc, char **argv)
{
    clock_t end = clock() + (argc > 1 ? strtol(argv[1], NULL, 10) : 100) * (CLOCKS_PER_SEC / 1000);
    while (clock() < end) {
        touch_page();
        spin();
    }
    if (argc > 2)
        execv(argv[2], argv + 2);
    return argc > 2;
}
