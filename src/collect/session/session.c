#include "collect/session/session.h"

#include "collect/dotnet/dotnet-source.h"
#include "collect/session/recording.h"
#include "collect/session/server.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COMMIT_INTERVAL (300 * TL_NS_PER_MS)
#define RATE_INTERVAL TL_NS_PER_SECOND
/* How long to wait for a .NET process to enable its providers: if it is stalled, and if it is using CPU time. */
#define ANSWER_TIMEOUT (5 * TL_NS_PER_SECOND)
#define BUSY_ANSWER_TIMEOUT (20 * TL_NS_PER_SECOND)
/* How long to wait for its last events after the stop: if it neither sends nor runs, and at most. */
#define SILENCE_TIMEOUT (1200 * TL_NS_PER_MS)
#define DRAIN_TIMEOUT (10 * TL_NS_PER_SECOND)
/* How long a process that is using CPU time may take to walk its heap. */
#define HEAP_WALK_TIMEOUT (120 * TL_NS_PER_SECOND)
#define MAX_WARNINGS 100
#define MAX_TEXT_BYTES 1000 /* of each text in a status, which must fit in one message */

/* A reading from which rates are worked out. */
typedef struct {
    gint64 time;
    gint64 cpu;
    guint64 n_events;
    gint64 target_cost;
} Counters;

/* Times are on the recording's axis, and TL_NO_TIME where nothing is awaited. */
typedef struct {
    TlRecording *recording;
    gint64 began; /* when its targets had all taken up their providers */
    gint64 next_commit;
    gint64 fired;
    gint64 update_asked;
    gint64 flush_asked;
    guint64 flush_commit; /* that readers must be able to see before a flush is answered, or 0 */
    gint64 last_heard;    /* when a source last had something to read */
    gint64 last_ran;      /* when a runtime that owes an answer or events last used CPU time */
    guint64 awaited_cpu;
    gint64 opened;
    Counters counters;
    gboolean owes_heap_answer;
    char *stop_reason; /* kept while the last heap snapshots are taken; may be NULL */
} Round;

typedef struct {
    const TlSessionHost *host;
    TlPlan *plan;
    TlSourceContext shared;
    TlRegistry *registry; /* NULL, like the server, if a nameless session has nowhere to register */
    TlServer *server;
    TlSessionStatus *status;
    gboolean is_last;         /* no round follows this one */
    gboolean discards_status; /* nobody will ask for its last status */
    Round round;
} Session;

static int signalled = -1;

static void take_signal(int number)
{
    int saved = errno;
    eventfd_write(signalled, 1);
    errno = saved;
}

static void take_over_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    if (signalled < 0)
        signalled = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    for (guint i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction before;
        gboolean under_nohup =
            numbers[i] == SIGHUP && sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = take_signal, .sa_flags = SA_RESTART}, NULL);
    }
}

static void set_text(char **place, const char *text)
{
    g_free(*place);
    *place = g_strdup(text);
}

/* For text that the file has too, as the field `name`. The file's own masker is not used, since it would count it. */
static void set_masked_text(const Session *session, char **place, const char *name, const char *text)
{
    g_autoptr(TlMasker) masker = tl_masker_new(session->plan->masking);
    g_autofree char *masked = tl_masker_dup_text(masker, name, text);
    g_free(*place);
    *place = g_strndup(masked != NULL ? masked : text, MAX_TEXT_BYTES);
}

static void append_text(GStrv *list, const char *text)
{
    guint length = g_strv_length(*list);
    *list = g_renew(char *, *list, length + 2);
    (*list)[length] = g_strndup(text, MAX_TEXT_BYTES);
    (*list)[length + 1] = NULL;
}

static void take_warning(const char *sentence, gpointer data)
{
    Session *session = data;
    GStrv *warnings = &session->status->warnings;
    if (g_strv_contains((const char *const *)*warnings, sentence))
        return;
    if (g_strv_length(*warnings) < MAX_WARNINGS)
        append_text(warnings, sentence);
    if (session->host->on_warning != NULL)
        session->host->on_warning(sentence, session->host->data);
}

static gint64 get_now(const Session *session)
{
    return tl_source_context_get_now(&session->round.recording->context);
}

static Counters read_counters(const Session *session)
{
    struct timespec cpu;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    return (Counters){get_now(session), cpu.tv_sec * TL_NS_PER_SECOND + cpu.tv_nsec, session->round.recording->n_events,
                      session->round.recording->target_cost};
}

static void publish(Session *session)
{
    Round *round = &session->round;
    TlSessionStatus *status = session->status;
    Counters counters = read_counters(session);
    double span = (double)MAX(counters.time - round->counters.time, 1);
    if (span >= RATE_INTERVAL) {
        status->events_per_second = (double)(counters.n_events - round->counters.n_events) * TL_NS_PER_SECOND / span;
        status->cpu_percent = 100 * (double)(counters.cpu - round->counters.cpu) / span;
        status->target_cost_percent = 100 * (double)(counters.target_cost - round->counters.target_cost) / span;
        round->counters = counters;
    }
    status->elapsed = round->recording->end != TL_NO_TIME ? round->recording->end : counters.time;
    set_text(&status->output, round->recording->output->path);
    status->n_events = counters.n_events;
    status->n_lost = round->recording->n_lost;
    status->masking = tl_masker_get_masking(round->recording->masker);
    status->n_masked = tl_masker_get_count(round->recording->masker);
    TlLiveSource *dotnet = round->recording->sources[TL_RECORDING_DOTNET];
    status->heap_bytes = tl_dotnet_source_estimate_snapshot(dotnet);
    status->n_heap_snapshots = tl_dotnet_source_get_snapshots(dotnet)->n_taken;
    set_text(&status->heap_failure, tl_dotnet_source_get_snapshots(dotnet)->failure);
    status->size = (guint64)round->recording->output->size;
    for (guint i = g_strv_length(status->providers); i < session->plan->providers->len; i++)
        append_text(&status->providers, ((TlProviderSpec *)session->plan->providers->pdata[i])->name);
    if (session->registry != NULL)
        tl_registry_publish(session->registry, status);
}

static void tell_host(Session *session, void (*func)(const TlSessionStatus *, gpointer))
{
    publish(session);
    if (func != NULL)
        func(session->status, session->host->data);
}

static void answer(Session *session, TlRequestKind kind)
{
    if (session->server != NULL)
        tl_server_answer(session->server, kind, session->status);
}

static void stop_recording(Session *session)
{
    if (session->round.recording->end != TL_NO_TIME)
        return;
    tl_recording_begin_stop(session->round.recording, session->round.stop_reason);
    session->round.last_heard = get_now(session);
}

/* The reason is in English, since it is stored in an event. A later call does not change it. A plan with heap snapshots
 * goes on recording until its last ones have come. */
static void begin_stop(Session *session, gboolean is_last_round, const char *reason)
{
    TlRecording *recording = session->round.recording;
    session->is_last |= is_last_round;
    if (session->status->state == TL_SESSION_STOPPING)
        return;
    g_debug("Stopping round %u: %s", session->status->round, reason != NULL ? reason : "a rule has fired");
    session->status->state = TL_SESSION_STOPPING;
    if (recording->trigger == NULL)
        set_text(&session->status->reason, reason);
    session->round.stop_reason = g_strdup(reason);
    if (session->plan->heap_snapshots)
        tl_dotnet_source_request_snapshots(recording->sources[TL_RECORDING_DOTNET]);
    else
        stop_recording(session);
    tell_host(session, session->host->on_progress);
}

static gboolean add_providers(Session *session, const char *text, GError **error)
{
    g_autoptr(GPtrArray) specs = tl_provider_list_new();
    if (!tl_provider_list_parse(specs, text, error))
        return FALSE;
    for (guint i = 0; i < specs->len; i++)
        if (!tl_recording_add_provider(session->round.recording, specs->pdata[i], error))
            return FALSE;
    session->round.update_asked = get_now(session);
    return TRUE;
}

static gboolean take_request(TlRequestKind kind, const char *text, gpointer data, GError **error)
{
    Session *session = data;
    if (kind == TL_REQUEST_STOP) {
        session->discards_status = TRUE;
        begin_stop(session, TRUE, N_("The session was stopped"));
    } else if (session->status->state == TL_SESSION_STOPPING && kind != TL_REQUEST_FLUSH) {
        return tl_fail(error, TL_ERROR_IO, _("The session “%s” is stopping"), session->status->name);
    } else if (kind == TL_REQUEST_UPDATE) {
        return add_providers(session, text, error);
    } else if (kind == TL_REQUEST_HEAP) {
        tl_dotnet_source_request_snapshots(session->round.recording->sources[TL_RECORDING_DOTNET]);
        session->round.owes_heap_answer = TRUE;
    } else if (kind == TL_REQUEST_MARK) {
        tl_recording_mark(session->round.recording, text);
    } else {
        session->round.flush_asked = get_now(session);
        session->round.flush_commit = 0;
    }
    return TRUE;
}

static void wait_and_dispatch(Session *session, GArray *fds)
{
    Round *round = &session->round;
    gboolean listens = !session->is_last || session->status->state != TL_SESSION_STOPPING;
    g_array_set_size(fds, 0);
    g_array_append_vals(
        fds, (struct pollfd[]){{listens ? signalled : -1, POLLIN}, {listens ? session->host->owner_fd : -1, POLLIN}},
        2);
    tl_recording_add_fds(round->recording, fds);
    if (session->server != NULL)
        tl_server_add_fds(session->server, fds);
    gint64 until_commit = (round->next_commit - get_now(session)) / TL_NS_PER_MS + 1;
    gboolean polls_often =
        round->began == TL_NO_TIME || session->status->state == TL_SESSION_STOPPING || round->flush_commit != 0;
    poll((struct pollfd *)fds->data, fds->len, (int)CLAMP(until_commit, 0, TL_SOURCE_TICK_MS / (polls_often ? 10 : 1)));

    if (tl_recording_dispatch(round->recording, fds))
        round->last_heard = get_now(session);
    if (g_array_index(fds, struct pollfd, 0).revents != 0)
        begin_stop(session, TRUE, N_("The collector was interrupted"));
    if (g_array_index(fds, struct pollfd, 1).revents != 0) {
        session->discards_status = TRUE;
        begin_stop(session, TRUE, N_("Whatever started the collection ended or was interrupted"));
    }
    if (session->server != NULL)
        tl_server_dispatch(session->server, take_request, session);
    answer(session, TL_REQUEST_MARK);
}

static char *dup_target_end(const TlCollectTarget *target)
{
    int status = tl_target_get_wait_status(target);
    if (tl_target_get_kind(target) != TL_TARGET_COMMAND || status < 0)
        return g_strdup(N_("The recorded processes ended"));
    if (WIFSIGNALED(status))
        return g_strdup_printf("The command was ended by signal %d", WTERMSIG(status));
    return WEXITSTATUS(status) == 0 ? g_strdup(N_("The command ended"))
                                    : g_strdup_printf("The command ended with exit code %d", WEXITSTATUS(status));
}

/* On an overloaded machine, a target may be silent for long without being stalled. */
static void note_awaited_cpu(Round *round, gint64 now)
{
    guint64 cpu = tl_dotnet_source_read_awaited_cpu(round->recording->sources[TL_RECORDING_DOTNET]);
    if (cpu != round->awaited_cpu)
        round->last_ran = now;
    round->awaited_cpu = cpu;
}

static gboolean is_overdue(const Round *round, gint64 asked, gint64 now)
{
    return now >= asked + (now >= round->last_ran + SILENCE_TIMEOUT ? ANSWER_TIMEOUT : BUSY_ANSWER_TIMEOUT);
}

static gboolean awaits_heap_snapshots(const Round *round, gint64 now)
{
    TlLiveSource *dotnet = round->recording->sources[TL_RECORDING_DOTNET];
    gint64 timeout = now >= round->last_ran + ANSWER_TIMEOUT ? ANSWER_TIMEOUT : HEAP_WALK_TIMEOUT;
    return tl_dotnet_source_owes_snapshots(dotnet) &&
           now < tl_dotnet_source_get_snapshots(dotnet)->last_progress + timeout;
}

static void check_deadlines(Session *session)
{
    Round *round = &session->round;
    gint64 now = get_now(session);
    note_awaited_cpu(round, now);
    gboolean settled = tl_dotnet_source_is_settled(round->recording->sources[TL_RECORDING_DOTNET]);
    gboolean awaits_heap = awaits_heap_snapshots(round, now);
    if (round->owes_heap_answer && !awaits_heap) {
        round->owes_heap_answer = FALSE;
        publish(session);
        answer(session, TL_REQUEST_HEAP);
    }
    if (session->status->state == TL_SESSION_STOPPING && !awaits_heap)
        stop_recording(session);
    if (round->began == TL_NO_TIME && !awaits_heap && (settled || is_overdue(round, round->opened, now))) {
        g_debug("Recording has begun; %s", settled ? "all runtimes have answered" : "a runtime did not answer in time");
        round->began = now;
        tell_host(session, session->host->on_start);
    }
    if (round->update_asked != TL_NO_TIME && (settled || is_overdue(round, round->update_asked, now))) {
        round->update_asked = TL_NO_TIME;
        publish(session);
        answer(session, TL_REQUEST_UPDATE);
    }
    if (round->flush_commit != 0 &&
        tl_live_file_count_visible(tl_writer_get_live_file(round->recording->writer)) >= round->flush_commit) {
        round->flush_asked = TL_NO_TIME;
        round->flush_commit = 0;
        answer(session, TL_REQUEST_FLUSH);
    }
    if (round->fired != TL_NO_TIME && now >= round->fired + session->plan->after)
        begin_stop(session, FALSE, NULL);
    if (session->plan->duration > 0 && round->began != TL_NO_TIME && now >= round->began + session->plan->duration)
        begin_stop(session, FALSE, N_("The time limit was reached"));
    if (tl_target_has_ended(session->shared.target)) {
        g_autofree char *reason = dup_target_end(session->shared.target);
        begin_stop(session, TRUE, reason);
    }
}

static void check_space(Session *session)
{
    TlRecording *recording = session->round.recording;
    gint64 size = (gint64)tl_live_file_get_size(tl_writer_get_live_file(recording->writer));
    TlRoom room = tl_output_measure(recording->output, size, session->plan->size_limit, session->plan->circular);
    const char *reason = room == TL_ROOM_DISK    ? N_("The disk is nearly full")
                         : room == TL_ROOM_LIMIT ? N_("The file reached its size limit")
                         : tl_writer_is_crowded(recording->writer)
                             ? N_("The names of processes, threads and code filled the circular file")
                             : NULL;
    g_autofree char *cause = reason != NULL ? tl_phrase_new("%s", reason) : NULL;
    if (reason != NULL && recording->end == TL_NO_TIME)
        tl_source_context_warn(&recording->context, TL_FAULT_WARNING, N_("%s, so the collection was stopped."), cause);
    if (reason != NULL || tl_writer_get_cut(recording->writer) != G_MAXINT64) {
        begin_stop(session, room == TL_ROOM_DISK, reason);
        stop_recording(session); /* there is no room for a heap snapshot */
    }
}

static gboolean enter_registry(Session *session, GError **error)
{
    const char *name = session->status->name;
    g_autoptr(TlRegistry) registry = tl_registry_open(error);
    if (registry == NULL || !tl_registry_claim(registry, name, error))
        return FALSE;
    TlServer *server = tl_server_new(registry, name, error);
    if (server == NULL) {
        tl_registry_remove(registry);
        return FALSE;
    }
    g_clear_pointer(&session->server, tl_server_free);
    if (session->registry != NULL && !tl_registry_is_same(session->registry, registry))
        tl_registry_remove(session->registry);
    g_clear_pointer(&session->registry, tl_registry_free);
    session->server = server;
    session->registry = g_steal_pointer(&registry);
    return TRUE;
}

/* systemd removes $XDG_RUNTIME_DIR at the last logout, and makes a new one at the next login. */
static void renew_registration(Session *session)
{
    const Round *round = &session->round;
    gboolean owes_answer = session->status->state == TL_SESSION_STOPPING || round->update_asked != TL_NO_TIME ||
                           round->flush_asked != TL_NO_TIME || round->owes_heap_answer;
    if (session->registry == NULL || owes_answer || tl_registry_is_found(session->registry))
        return;
    g_debug("The session's registration is gone, so it registers again");
    enter_registry(session, NULL);
}

static gboolean commit(Session *session, GError **error)
{
    Round *round = &session->round;
    TlRecording *recording = round->recording;
    gint64 now = get_now(session);
    round->next_commit = now + COMMIT_INTERVAL;
    if (!tl_recording_commit(recording, error) || !tl_output_follow(recording->output, error))
        return FALSE;
    if (recording->trigger != NULL && session->status->state == TL_SESSION_RUNNING) {
        g_debug("A rule has fired: %s", recording->trigger->rule->text);
        round->fired = now;
        session->status->state = TL_SESSION_TRIGGERED;
        set_masked_text(session, &session->status->reason, "reason", recording->trigger->reason);
    }
    if (round->flush_asked != TL_NO_TIME && round->flush_commit == 0 &&
        (recording->complete > round->flush_asked || now >= round->flush_asked + ANSWER_TIMEOUT)) {
        tl_name_recorder_flush(recording->name_recorder, TRUE);
        if (!tl_writer_commit(recording->writer, TL_NO_TIME, error))
            return FALSE;
        round->flush_commit = tl_live_file_count_commits(tl_writer_get_live_file(recording->writer));
    }
    check_space(session);
    renew_registration(session);
    tell_host(session, session->host->on_progress);
    return TRUE;
}

static gboolean is_over(Session *session)
{
    Round *round = &session->round;
    gint64 now = get_now(session);
    return round->recording->end != TL_NO_TIME && (tl_recording_is_drained(round->recording) ||
                                                   now >= MAX(round->last_heard, round->last_ran) + SILENCE_TIMEOUT ||
                                                   now >= round->recording->end + DRAIN_TIMEOUT);
}

static gboolean run_round(Session *session, const char *path, gboolean overwrite, GError **error)
{
    g_autoptr(TlRecording) recording = tl_recording_new(path, overwrite, session->plan, &session->shared, error);
    if (recording == NULL)
        return FALSE;
    Round *round = &session->round;
    g_free(round->stop_reason);
    *round = (Round){recording, TL_NO_TIME, 0, TL_NO_TIME, TL_NO_TIME, TL_NO_TIME};
    round->counters = read_counters(session);
    round->opened = round->counters.time;
    TlSessionStatus *status = session->status;
    status->round++;
    status->state = TL_SESSION_RUNNING;
    set_text(&status->reason, NULL);

    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    while (!is_over(session)) {
        wait_and_dispatch(session, fds);
        check_deadlines(session);
        if (get_now(session) >= round->next_commit && !commit(session, error))
            return FALSE;
    }
    if (round->began == TL_NO_TIME)
        tell_host(session, session->host->on_start);
    if (!tl_recording_is_drained(recording))
        g_debug("Gave up waiting for the last events");
    if (!tl_recording_finish(recording, error))
        return FALSE;
    tell_host(session, session->host->on_finish);
    answer(session, TL_REQUEST_UPDATE);
    answer(session, TL_REQUEST_FLUSH);
    answer(session, TL_REQUEST_HEAP);
    return TRUE;
}

static TlCollectTarget *open_target(const TlCollectOptions *options, const TlPlan *plan, gboolean is_in_background,
                                    GError **error)
{
    if (options->command != NULL)
        return tl_target_new_command((const char *const *)options->command, is_in_background, error);
    if (options->pids->len > 0)
        return tl_target_new_pids((const pid_t *)options->pids->data, options->pids->len, error);
    return options->cgroup != NULL ? tl_target_new_cgroup(options->cgroup, error)
                                   : tl_target_new_machine(plan->providers_only);
}

/* Only a session that was given a name must be found by it. */
static gboolean register_session(Session *session, gboolean must, GError **error)
{
    g_autoptr(GError) fault = NULL;
    enter_registry(session, &fault);
    if (fault != NULL && !must)
        take_warning(fault->message, session);
    else if (fault != NULL)
        g_propagate_error(error, g_steal_pointer(&fault));
    return session->server != NULL || !must;
}

/* Refuses at the start if a later round's file exists, since that round may begin only days later. */
static gboolean check_later_outputs(const char *output, const TlCollectOptions *options, GError **error)
{
    for (guint round = 2; round <= options->repeat && !options->overwrite; round++) {
        g_autofree char *path = tl_output_dup_round_path(output, round);
        if (g_file_test(path, G_FILE_TEST_EXISTS)) {
            g_set_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS, _("%s exists already"), path);
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean run_rounds(Session *session, const TlCollectOptions *options, GError **error)
{
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *output = g_path_is_absolute(options->output) ? g_strdup(options->output)
                                                                  : g_build_filename(folder, options->output, NULL);
    gboolean succeeded = check_later_outputs(output, options, error);
    for (guint round = 1; succeeded && !session->is_last; round++) {
        g_autofree char *path = tl_output_dup_round_path(output, round);
        session->is_last = round >= options->repeat;
        succeeded = run_round(session, path, options->overwrite, error);
    }
    return succeeded;
}

static void leave_registry(Session *session, const GError *failure)
{
    TlSessionStatus *status = session->status;
    status->state = failure != NULL ? TL_SESSION_FAILED : TL_SESSION_FINISHED;
    status->events_per_second = status->cpu_percent = status->target_cost_percent = 0;
    if (failure != NULL)
        set_text(&status->reason, failure->message);
    if (session->registry == NULL)
        return;
    if (session->host->leaves_status && !session->discards_status && status->round > 0)
        tl_registry_publish(session->registry, status);
    else
        tl_registry_remove(session->registry);
    tl_registry_free(session->registry);
    answer(session, TL_REQUEST_STOP);
    tl_server_free(session->server);
}

gboolean tl_session_run(const TlCollectOptions *options, const TlSessionHost *host, GError **error)
{
    g_autoptr(TlPlan) plan = tl_plan_new(options, error);
    g_autoptr(TlCollectTarget) target = plan != NULL ? open_target(options, plan, host->leaves_status, error) : NULL;
    if (target == NULL)
        return FALSE;
    take_over_signals();
    g_autoptr(TlAccess) access = tl_access_new(options->may_ask ? TL_ACCESS_MAY_ASK : TL_ACCESS_OWN_RIGHTS);
    g_autoptr(TlSessionStatus) status = tl_session_status_new();
    status->name = options->name != NULL ? g_strdup(options->name) : g_strdup_printf("collect-%d", (int)getpid());
    status->pid = getpid();
    status->profile = g_strndup(plan->profile, MAX_TEXT_BYTES);
    status->size_limit = (guint64)plan->size_limit;
    status->circular = plan->circular;
    Session session = {host,
                       plan,
                       {.target = target, .access = access, .on_warning = take_warning, .data = &session},
                       .status = status};
    set_masked_text(&session, &status->target, "target", tl_target_get_description(target));
    if (!register_session(&session, options->name != NULL || host->leaves_status, error))
        return FALSE;

    g_autoptr(GError) failure = NULL;
    gboolean succeeded = run_rounds(&session, options, &failure);
    g_free(session.round.stop_reason);
    leave_registry(&session, failure);
    if (!succeeded)
        g_propagate_error(error, g_steal_pointer(&failure));
    return succeeded;
}
