/* tracelark-helper: opens what a collector may not, and hands it the descriptors. See protocol.h. */
#include "collect/helper/operations.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#define CHANNEL STDIN_FILENO
#define EXIT_USAGE 2

static bool has_option(int name, int expected)
{
    int value;
    return getsockopt(CHANNEL, SOL_SOCKET, name, &value, &(socklen_t){sizeof value}) == 0 && value == expected;
}

/* False once the peer is gone. */
static bool serve_one(void)
{
    TlHelperRequest message, request;
    TL_SCOPED_FD given = -1;
    unsigned n_fds;
    long size = tl_helper_receive(CHANNEL, &message, sizeof message, &given, &n_fds);
    if (size <= 0)
        return false;

    TL_SCOPED_FD opened = -1;
    int32_t answer = tl_helper_parse_request(&message, (size_t)size, n_fds, &request);
    if (answer == 0 && request.operation != TL_HELPER_HELLO) {
        opened = tl_helper_perform(&request, given);
        answer = opened < 0 ? -opened : 0;
    }
    return tl_helper_send(CHANNEL, &answer, sizeof answer, opened) == 0;
}

int main(int argc, char **argv)
{
    if (argc != 1 || !has_option(SO_DOMAIN, AF_UNIX) || !has_option(SO_TYPE, SOCK_SEQPACKET)) {
        fputs("tracelark-helper is started by Tracelark, with no arguments and a socket as its input.\n", stderr);
        return EXIT_USAGE;
    }
    /* A collector that is being stopped from its terminal still needs us, and so does one whose starting thread has
     * ended, which is when the signal that pkexec asks for would come. */
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, 0);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || chdir("/") != 0) {
        perror("tracelark-helper");
        return 1;
    }
    while (serve_one())
        continue;
    return 0;
}
