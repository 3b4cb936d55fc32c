/* Does known amounts of I/O on files in the working directory and on 127.0.0.1, and prints its ports as JSON. */

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHUNK 16384
#define N_CHUNKS 64
#define N_SHORT_FILES 20

static char chunk[CHUNK] = "written-content";

static long check(long result)
{
    if (result < 0) {
        perror("io");
        exit(1);
    }
    return result;
}

static void use_planted_file(void)
{
    int fd = (int)check(open("planted.db", O_RDWR | O_CREAT, 0600));
    for (int i = 0; i < N_CHUNKS; i++)
        check(i % 2 ? write(fd, chunk, CHUNK) : writev(fd, &(struct iovec){chunk, CHUNK}, 1));
    check(fsync(fd));
    for (int i = 0; i < N_CHUNKS / 2; i++)
        check(pread(fd, chunk, CHUNK, (off_t)i * CHUNK));
    close(fd);
}

/* The files and the pipes between them all have the same descriptor. File number N gets N bytes. */
static void use_short_files(void)
{
    for (int i = 1; i <= N_SHORT_FILES; i++) {
        char name[32];
        int ends[2];
        snprintf(name, sizeof name, "short-%d", i);
        int fd = (int)check(open(name, O_WRONLY | O_CREAT, 0600));
        check(write(fd, chunk, (size_t)i));
        close(fd);
        check(pipe(ends));
        check(write(ends[1], chunk, 777));
        check(read(ends[0], chunk, 777));
        close(ends[0]);
        close(ends[1]);
    }
}

/* Sends `n_chunks` to a child process, which reads them all. Returns the port on which that listens. */
static int use_peer(int n_chunks)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = (int)check(socket(AF_INET, SOCK_STREAM, 0));
    check(bind(listener, (struct sockaddr *)&address, size));
    check(listen(listener, 1));
    check(getsockname(listener, (struct sockaddr *)&address, &size));
    if (check(fork()) == 0) {
        int fd = (int)check(accept(listener, NULL, NULL));
        while (check(recv(fd, chunk, 1, MSG_PEEK)) > 0)
            check(read(fd, chunk, CHUNK));
        _exit(0);
    }
    int fd = (int)check(socket(AF_INET, SOCK_STREAM, 0));
    check(connect(fd, (struct sockaddr *)&address, size));
    for (int i = 0; i < n_chunks; i++)
        check(send(fd, chunk, CHUNK, 0));
    close(fd);
    close(listener);
    check(wait(NULL));
    return ntohs(address.sin_port);
}

int main(void)
{
    use_planted_file();
    use_short_files();
    int busy = use_peer(N_CHUNKS), quiet = use_peer(1);
    printf("{\"busy\": %d, \"quiet\": %d}\n", busy, quiet);
    return 0;
}
