#include "collect/helper/protocol.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define MAX_FDS 2 /* enough to tell one from more; the kernel closes those that do not fit */

_Static_assert(sizeof(TlHelperRequest) == 40 + 2 * TL_HELPER_NAME_SIZE, "a request has no padding");

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MAX_FDS * sizeof(int))];
} Control;

static bool copy_name(char *to, const char *from)
{
    size_t length = strnlen(from, TL_HELPER_NAME_SIZE);
    if (length == 0 || length == TL_HELPER_NAME_SIZE || strspn(from, NAME_CHARACTERS) != length)
        return false;
    memcpy(to, from, length + 1);
    return true;
}

static bool is_event_allowed(const TlPerfEventSpec *event, unsigned n_fds)
{
    uint32_t allowed = TL_PERF_EVENT_ALL_FLAGS | (event->kind == TL_PERF_EVENT_CPU ? TL_PERF_EVENT_COPY_SIZE : 0);
    if (event->flags & ~allowed || event->cpu < 0 || event->tid < -1 || event->tid == 0 ||
        n_fds > (event->tid == -1 ? 1 : 0))
        return false;
    switch (event->kind) {
    case TL_PERF_EVENT_RING:
    case TL_PERF_EVENT_QUIET:
    case TL_PERF_EVENT_BLOCKING:
    case TL_PERF_EVENT_STACK_COPY:
        return event->config == 0;
    case TL_PERF_EVENT_CPU:
        return event->config >= TL_PERF_MIN_PERIOD_NS && event->config <= TL_PERF_MAX_PERIOD_NS;
    case TL_PERF_EVENT_TRACEPOINT:
        return event->config <= UINT16_MAX;
    default:
        return false;
    }
}

int tl_helper_parse_request(const void *message, size_t size, unsigned n_fds, TlHelperRequest *request)
{
    TlHelperRequest given;
    if (size != sizeof given)
        return EPROTO;
    memcpy(&given, message, sizeof given);
    if (given.magic != TL_HELPER_MAGIC)
        return EPROTO;

    /* Only what has been checked is copied, and the copy must come out the same. */
    *request = (TlHelperRequest){.magic = given.magic, .operation = given.operation};
    bool is_allowed = n_fds == 0;
    switch (given.operation) {
    case TL_HELPER_PERF_EVENT:
        request->event = given.event;
        is_allowed = is_event_allowed(&given.event, n_fds);
        break;
    case TL_HELPER_DIAGNOSTICS:
    case TL_HELPER_MAPS:
        request->pid = given.pid;
        is_allowed &= given.pid > 0;
        break;
    case TL_HELPER_FORMAT:
        is_allowed &= copy_name(request->system, given.system) && copy_name(request->name, given.name);
        break;
    case TL_HELPER_HELLO:
    case TL_HELPER_TRACEPOINT_LIST:
    case TL_HELPER_KALLSYMS:
        break;
    default:
        is_allowed = false;
    }
    return is_allowed && memcmp(request, &given, sizeof given) == 0 ? 0 : EINVAL;
}

int tl_helper_send(int channel, const void *message, size_t size, int fd)
{
    Control control = {.bytes = {0}};
    struct iovec part = {(void *)message, size};
    struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
    if (fd >= 0) {
        header.msg_control = control.bytes;
        header.msg_controllen = CMSG_SPACE(sizeof fd);
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        rights->cmsg_len = CMSG_LEN(sizeof fd);
        memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    }
    return TEMP_FAILURE_RETRY(sendmsg(channel, &header, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

long tl_helper_receive(int channel, void *message, size_t size, int *fd, unsigned *n_fds)
{
    Control control;
    struct iovec part = {message, size};
    struct msghdr header = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.bytes, .msg_controllen = sizeof control};
    *fd = -1;
    *n_fds = 0;
    long length = TEMP_FAILURE_RETRY(recvmsg(channel, &header, MSG_CMSG_CLOEXEC | MSG_TRUNC));
    if (length < 0)
        return -errno;
    for (struct cmsghdr *at = CMSG_FIRSTHDR(&header); at != NULL; at = CMSG_NXTHDR(&header, at)) {
        if (at->cmsg_level != SOL_SOCKET || at->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t i = 0; i < (at->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++) {
            int received;
            memcpy(&received, CMSG_DATA(at) + i * sizeof received, sizeof received);
            if ((*n_fds)++ == 0)
                *fd = received;
            else
                close(received);
        }
    }
    /* A descriptor that did not arrive still counts, or an event for a cgroup would become one for everything. */
    if (header.msg_flags & MSG_CTRUNC)
        *n_fds += MAX_FDS;
    return length;
}
