#include "collect/helper/operations.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>

#define TRACEFS "/sys/kernel/tracing"
#define FORMAT_LOST (1 << 4) /* newer than the oldest kernel headers that we build with */
#define WAKE_AT_BYTES (128 << 10)
#define WAIT_COPY_BYTES 8192

#if defined(__aarch64__)
#define COPIED_REGISTERS (0xfULL << 29) /* x29, lr, sp and pc */
#else
#define COPIED_REGISTERS 0xff01ff /* on x86: the general registers and ip */
#endif

static void add_stack_copy(struct perf_event_attr *attr, uint32_t size)
{
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = COPIED_REGISTERS;
    attr->sample_stack_user = size;
}

void tl_helper_describe_event(const TlPerfEventSpec *spec, struct perf_event_attr *attr)
{
    bool has_tasks = spec->flags & TL_PERF_EVENT_TASKS, is_user_only = spec->flags & TL_PERF_EVENT_USER_ONLY;
    *attr = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof *attr,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                       (spec->flags & TL_PERF_EVENT_STACKS ? PERF_SAMPLE_CALLCHAIN : 0),
        .read_format = FORMAT_LOST,
        .disabled = spec->kind == TL_PERF_EVENT_RING || spec->flags & TL_PERF_EVENT_ON_EXEC,
        .inherit = spec->tid != -1 && spec->kind != TL_PERF_EVENT_RING,
        .exclude_kernel = is_user_only,
        .exclude_hv = is_user_only,
        .exclude_callchain_kernel = is_user_only,
        .enable_on_exec = (spec->flags & TL_PERF_EVENT_ON_EXEC) != 0,
        .task = has_tasks,
        .comm = has_tasks,
        .comm_exec = has_tasks,
        .mmap = has_tasks,
        .mmap2 = has_tasks,
        .build_id = has_tasks,
        .context_switch = (spec->flags & TL_PERF_EVENT_SWITCHES) != 0,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = WAKE_AT_BYTES,
    };
    if (spec->kind == TL_PERF_EVENT_RING && spec->flags & TL_PERF_EVENT_STACKS) {
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
        attr->wakeup_watermark = 0; /* half of the ring */
    } else if (spec->kind == TL_PERF_EVENT_CPU) {
        attr->config = PERF_COUNT_SW_CPU_CLOCK;
        attr->sample_period = spec->config;
        attr->sample_type |= PERF_SAMPLE_IP;
        attr->exclude_idle = 1;
        if (spec->flags & TL_PERF_EVENT_COPY_SIZE)
            add_stack_copy(attr, spec->flags & TL_PERF_EVENT_COPY_SIZE);
    } else if (spec->kind == TL_PERF_EVENT_BLOCKING) {
        attr->config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    } else if (spec->kind == TL_PERF_EVENT_STACK_COPY) {
        attr->config = PERF_COUNT_SW_CONTEXT_SWITCHES;
        add_stack_copy(attr, WAIT_COPY_BYTES);
    } else if (spec->kind == TL_PERF_EVENT_TRACEPOINT) {
        /* Without the period, a tracepoint that counts (sched_stat_runtime) writes a sample for each unit. */
        attr->type = PERF_TYPE_TRACEPOINT;
        attr->config = spec->config;
        attr->sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
    }
}

static int open_perf_event(const TlPerfEventSpec *spec, int cgroup_fd)
{
    struct perf_event_attr attr;
    tl_helper_describe_event(spec, &attr);
    for (;;) {
        long fd = syscall(SYS_perf_event_open, &attr, cgroup_fd >= 0 ? cgroup_fd : spec->tid, spec->cpu, -1,
                          PERF_FLAG_FD_CLOEXEC | (cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0));
        if (fd >= 0)
            return (int)fd;
        /* Linux 6.0 brought the one, and 5.12 the other. */
        if (errno == EINVAL && attr.read_format != 0)
            attr.read_format = 0;
        else if (errno == EINVAL && attr.build_id)
            attr.build_id = 0;
        else
            return -errno;
    }
}

static int open_file(int folder, const char *path)
{
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    return fd >= 0 ? fd : -errno;
}

static int open_mounted_tracefs(const char *path)
{
    struct statfs info;
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || (fstatfs(fd, &info) == 0 && info.f_type == TRACEFS_MAGIC))
        return fd;
    close(fd);
    return -1;
}

/* The namespace ends with this thread, and the descriptor keeps the file system. */
static void *mount_tracefs(void *result)
{
    int *fd = result;
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("tracefs", TRACEFS, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) != 0)
        *fd = (errno == EPERM || errno == EACCES) && geteuid() != 0 ? -EACCES : -ENODEV;
    else if ((*fd = open_mounted_tracefs(TRACEFS)) < 0)
        *fd = -ENODEV;
    return NULL;
}

static int open_tracefs(void)
{
    int fd = open_mounted_tracefs(TRACEFS);
    if (fd < 0)
        fd = open_mounted_tracefs("/sys/kernel/debug/tracing");
    if (fd >= 0)
        return fd;
    if (access(TRACEFS, F_OK) != 0)
        return -ENODEV;
    pthread_t thread;
    int number = pthread_create(&thread, NULL, mount_tracefs, &fd);
    if (number != 0)
        return -number;
    pthread_join(thread, NULL);
    return fd;
}

static int open_in_tracefs(const char *path)
{
    TL_SCOPED_FD tracefs = open_tracefs();
    return tracefs >= 0 ? open_file(tracefs, path) : tracefs;
}

/* Whoever may not see the addresses gets zeros for them. A few symbols at the start are offsets, and may be zero. */
static int open_kallsyms(void)
{
    int fd = open_file(AT_FDCWD, "/proc/kallsyms");
    char text[4096];
    if (fd < 0)
        return fd;
    ssize_t length = read(fd, text, sizeof text - 1);
    text[length > 0 ? length : 0] = '\0';
    for (const char *line = text; line != NULL && line[0] != '\0'; line = strchr(line + 1, '\n')) {
        char after_zeros = line[strspn(line, "\n0")];
        if (after_zeros != ' ' && after_zeros != '\0' && lseek(fd, 0, SEEK_SET) == 0)
            return fd;
    }
    close(fd);
    return -EACCES;
}

int tl_helper_perform(const TlHelperRequest *request, int cgroup_fd)
{
    char path[2 * TL_HELPER_NAME_SIZE + 32];
    switch (request->operation) {
    case TL_HELPER_PERF_EVENT:
        return open_perf_event(&request->event, cgroup_fd);
    case TL_HELPER_DIAGNOSTICS:
        return tl_helper_connect_diagnostics(request->pid);
    case TL_HELPER_MAPS:
        snprintf(path, sizeof path, "/proc/%d/maps", request->pid);
        return open_file(AT_FDCWD, path);
    case TL_HELPER_FORMAT:
        snprintf(path, sizeof path, "events/%s/%s/format", request->system, request->name);
        return open_in_tracefs(path);
    case TL_HELPER_TRACEPOINT_LIST:
        return open_in_tracefs("available_events");
    case TL_HELPER_KALLSYMS:
        return open_kallsyms();
    default:
        return -EINVAL;
    }
}
