/* Providers, profiles, stop rules and control messages. */
#include "collect/dotnet/ipc.h"
#include "collect/profile/plan.h"
#include "collect/rules/watch.h"
#include "collect/session/message.h"

#include <unistd.h>

#define MS TL_NS_PER_MS
#define HOSTING "provider Microsoft.AspNetCore.Hosting\n"
#define CLR "provider Microsoft-Windows-DotNETRuntime\n"

static void test_providers(void)
{
    static const struct {
        const char *text;
        TlProviderSpec spec;
    } cases[] = {
        {"Shop", {0, "Shop", G_MAXUINT64, 5}},
        {" *Shop:*:*:stacks ", {0, "Shop", G_MAXUINT64, 5, NULL, TRUE}},
        {"shop:ff", {0, "shop", 0xff, 5}},
        {"Shop:0x8000000000000001:warning", {0, "Shop", 0x8000000000000001, 3}},
        {"Shop::2:@StacksEnabled=true;a=b:c", {0, "Shop", G_MAXUINT64, 2, "a=b:c", TRUE}},
        {"Shop:a=\"x,y;z\";b=2", {0, "Shop", G_MAXUINT64, 5, "a=\"x,y;z\";b=2"}},
        {"Shop:1:2:a=1;b=2,Shop:4:1:stacks:a=3", {0, "Shop", 5, 2, "b=2;a=3", TRUE}},
        {"D:FilterAndPayloadSpecs=\"a;b\",D:FilterAndPayloadSpecs=c",
         {0, "D", G_MAXUINT64, 5, "FilterAndPayloadSpecs=\"a;b\nc\""}},
        {"{E13C0D23-CCBC-4E12-931B-D9CC2EEE27E4}:1:0xff", {0, "Microsoft-Windows-DotNETRuntime", 1, 5}},
        {"sched:sched_switch", {TL_PROVIDER_TRACEPOINT, "sched:sched_switch"}},
        {"xhci-hcd:xhci_urb:stacks", {TL_PROVIDER_TRACEPOINT, "xhci-hcd:xhci_urb", .stacks = TRUE}},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) list = tl_provider_list_new();
        g_autoptr(GError) error = NULL;
        tl_provider_list_parse(list, cases[i].text, &error);
        g_assert_no_error(error);
        g_assert_cmpuint(list->len, ==, 1);
        const TlProviderSpec *found = list->pdata[0], *wanted = &cases[i].spec;
        g_assert_cmpstr(found->name, ==, wanted->name);
        g_assert_cmpstr(found->arguments, ==, wanted->arguments);
        g_assert_true(found->kind == wanted->kind && found->keywords == wanted->keywords &&
                      found->level == wanted->level && found->stacks == wanted->stacks);
    }
}

static void test_plan(void)
{
    g_autoptr(TlCollectOptions) given = tl_collect_options_new();
    given->output = g_strdup("out\xff.tlark");
    given->providers = g_strsplit("Shop", " ", -1);
    for (const char *const *name = tl_profile_get_builtin_names(); *name != NULL; name++) {
        g_free(given->profile);
        given->profile = g_strdup(*name);
        g_autoptr(TlPlan) plan = tl_plan_new(given, NULL);
        g_assert_true(!plan->circular && plan->size_limit == TL_DEFAULT_MAX_MB * (gint64)1000000);
        g_assert_true(plan->expected->len == 1 && (plan->providers->len == 1) == g_str_equal(*name, "events"));
    }
    g_free(given->profile);
    given->profile = g_strdup("gc");
    given->limits.stop_on = g_strsplit("blocked>1s request>2.5", " ", -1);
    g_autoptr(GBytes) packed = tl_collect_options_pack(given);
    g_autoptr(TlCollectOptions) options = tl_collect_options_unpack(packed);
    g_assert_true(g_str_equal(options->output, given->output) && options->command == NULL && options->name == NULL);
    g_autoptr(TlPlan) plan = tl_plan_new(options, NULL);
    g_assert_true(plan->circular && plan->kernel.switches && plan->after == 5000 * MS);
    g_assert_cmpint(((TlRule *)plan->rules->pdata[1])->threshold, ==, 2500000);
    g_assert_cmpstr(((TlProviderSpec *)plan->providers->pdata[2])->name, ==, "Microsoft.AspNetCore.Hosting");
}

static void test_many_arguments(void)
{
    static const char *const joints[] = {";", ",Shop:"};
    for (guint i = 0; i < G_N_ELEMENTS(joints); i++) {
        g_autoptr(GString) text = g_string_new("Shop:");
        for (guint count = 1; count <= 65; count++) {
            g_string_append_printf(text, "a%u=1%s", count, joints[i]);
            g_autoptr(GPtrArray) list = tl_provider_list_new();
            g_assert_cmpint(tl_provider_list_parse(list, text->str, NULL), ==, count <= 64);
        }
    }
}

static char *dup_providers_text(const GPtrArray *providers)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < providers->len; i++) {
        const TlProviderSpec *spec = providers->pdata[i];
        g_string_append_printf(text, "%s %x %u %d %s", spec->name, (guint)spec->keywords, spec->level, spec->stacks,
                               spec->arguments != NULL ? spec->arguments : "-");
        for (guint k = 0; k < TL_N_PROVIDER_FILTERS; k++)
            for (GStrv word = spec->filters[k]; word != NULL && *word != NULL; word++)
                g_string_append_printf(text, " %u=%s", k, *word);
        g_string_append_c(text, '|');
    }
    return g_string_free(text, FALSE);
}

/* Every key and form of the first release's profiles. Later releases must read this text as it is. */
static const char first_release_profile[] =
    "[Profile]\n"
    "Name=Shop: slow checkouts\n"
    "Name[de]=Shop: langsame Bestellungen\n"
    "Description=Leave this running.\\nThen send us the file.\n"
    "Description[de]=Bitte laufen lassen.\n"
    "Base=gc\n"
    "SampleMSec=0.5\n"
    "Switches=true\n"
    "ThreadTime=true\n"
    "Duration=1:00:00.5\n"
    "CircularMB=200\n"
    "After=0\n"
    "X-Shop-Ticket=4711\n"
    "[Providers]\n"
    "Orders=*Demo-Shop:0xff:Informational:stacks:mode=\"a;b\";@EventIDsToEnable=1 2;@EventIDStacksToEnable=1\n"
    "Others=Demo-Cart:@StacksEnabled=true;@EventIDsToDisable=3;@EventIDStacksToDisable=4,Demo-Till::2\n"
    "Chosen[1]=Demo-Till:@ProcessIDFilter=40;@ProcessNameFilter=shop till.exe\n"
    "Lines=Microsoft-Diagnostics-DiagnosticSource:FilterAndPayloadSpecs=\"A/One\\nA/Two\"\n"
    "Disk=block:block_rq_issue:stacks\n"
    "[StopOn]\n"
    "Slow=request>5s\n"
    "Pause=gc>200\n"
    "Stuck=blocked:^work\\d>1min\n"
    "Idle=blocked>1500ms\n"
    "Order=activity:Demo-Shop/Order>900us\n"
    "Thrown=exception~Timeout\\w+\n"
    "Dear=event:Order::total > 500\n"
    "Failed=event: PaymentFailed\n"
    "[X-Shop]\n"
    "Anything=goes\n";

static void test_stray_backslashes_stay(void)
{
    const char text[] = "[Profile]\nName=C:\\Logs\\\nDescription=a\\nb\\\\c\\;\n";
    g_autoptr(TlProfile) profile = tl_profile_parse(text, strlen(text), "a.tlprofile", NULL);
    g_assert_cmpstr(profile->name, ==, "C:\\Logs\\");
    g_assert_cmpstr(profile->description, ==, "a\nb\\c\\;");
}

static void test_first_release_profile(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(TlCollectOptions) options = tl_collect_options_new();
    options->output = g_strdup("out.tlark");
    close(g_file_open_tmp(NULL, &options->profile, NULL));
    g_assert_true(g_file_set_contents(options->profile, first_release_profile, -1, NULL));
    g_autoptr(TlPlan) plan = tl_plan_new(options, &error);
    unlink(options->profile);
    g_assert_no_error(error);
    g_assert_cmpstr(plan->profile, ==, "Shop: slow checkouts");
    g_assert_true(plan->kernel.sample_hz == 2000 && plan->kernel.switches && plan->kernel.switch_stacks);
    g_assert_true(plan->duration == 3600500 * MS && plan->after == 0);
    g_assert_true(plan->circular && plan->size_limit == 200000000);
    g_autofree char *providers = dup_providers_text(plan->providers);
    g_assert_cmpstr(providers, ==,
                    "Microsoft-Windows-DotNETRuntime 8001 4 0 -|Demo-Shop ff 4 1 mode=\"a;b\" 2=1 2=2 4=1|"
                    "Demo-Cart ffffffff 5 1 - 3=3 5=4|Demo-Till ffffffff 5 0 - 0=40 1=shop 1=till.exe|"
                    "Microsoft-Diagnostics-DiagnosticSource ffffffff 5 0 FilterAndPayloadSpecs=\"A/One\nA/Two\"|"
                    "block:block_rq_issue 0 0 1 -|Microsoft.AspNetCore.Hosting 0 4 0 -|");

    static const TlRule rules[] = {
        {TL_RULE_REQUEST, .threshold = 5000 * MS},
        {TL_RULE_GC, .threshold = 200 * MS},
        {TL_RULE_BLOCKED, .subject = "^work\\d", .threshold = 60000 * MS},
        {TL_RULE_BLOCKED, .threshold = 1500 * MS},
        {TL_RULE_ACTIVITY, .subject = "Demo-Shop/Order", .threshold = 900000},
        {TL_RULE_EXCEPTION, .subject = "Timeout\\w+"},
        {TL_RULE_EVENT, .subject = "Order::total > 500"},
        {TL_RULE_EVENT, .subject = "PaymentFailed::Provider Exists"},
    };
    g_assert_cmpuint(plan->rules->len, ==, G_N_ELEMENTS(rules));
    for (guint i = 0; i < G_N_ELEMENTS(rules); i++) {
        const TlRule *rule = plan->rules->pdata[i];
        g_assert_cmpstr(rule->subject, ==, rules[i].subject);
        g_assert_true(rule->kind == rules[i].kind && rule->threshold == rules[i].threshold);
    }

    g_autoptr(TlProfile) named = tl_profile_parse(first_release_profile, strlen(first_release_profile), "first", NULL);
    g_assert_cmpstr(named->description, ==, "Leave this running.\nThen send us the file.");

    /* The one key that cannot stand beside CircularMB, in a file as Notepad writes it. */
    const char *text = "\xef\xbb\xbf[Profile]\r\nBase=web \r\nMaxMB=30\r\nSwitches=false\r\nSampleMSec=0\r\n";
    g_autoptr(TlProfile) profile = tl_profile_parse(text, strlen(text), "other", &error);
    g_assert_no_error(error);
    g_assert_true(profile->limits.max_mb == 30 && profile->providers[0] != NULL);
    g_assert_true(!profile->switches && !profile->thread_time && profile->sample_interval == 0);
}

static gboolean asks_for_keywords(const char *provider, TlIpcCollectForm form, guint64 keywords)
{
    g_autoptr(GPtrArray) list = tl_provider_list_new();
    tl_provider_list_parse(list, provider, NULL);
    g_autoptr(GBytes) message = tl_ipc_build_collect(&(TlIpcSession){list}, form);
    guint64 stored = GUINT64_TO_LE(keywords);
    return memmem(g_bytes_get_data(message, NULL), g_bytes_get_size(message), &stored, sizeof stored) != NULL;
}

static void test_keywords_of_old_runtimes(void)
{
    g_assert_true(asks_for_keywords("Shop:0x123", TL_IPC_COLLECT_RUNDOWN, 0xF00000000123));
    g_assert_true(asks_for_keywords("Shop:0x123", TL_IPC_COLLECT_STACKS, 0x123));
    g_assert_true(asks_for_keywords("Microsoft-Windows-DotNETRuntime:0x123", TL_IPC_COLLECT_RUNDOWN, 0x123));
}

static void test_requests(void)
{
    TlRequestKind kind;
    g_autofree char *text = tl_request_parse((const guint8 *)"mZo\xc3\xab", 5, &kind, NULL);
    g_assert_true(kind == TL_REQUEST_MARK && g_str_equal(text, "Zoë"));
    static const char *const refused[] = {"", "x", "s1", "m\xff"};
    for (guint i = 0; i < G_N_ELEMENTS(refused); i++)
        g_assert_null(tl_request_parse((const guint8 *)refused[i], strlen(refused[i]), &kind, NULL));
    g_assert_null(tl_request_parse((const guint8 *)"ma\0b", 4, &kind, NULL));
}

/* One process with threads 1 and 2, watched by one rule. */
typedef struct {
    TlCatalog *catalog;
    GPtrArray *rules;
    TlWatch *watch;
} Scene;

static Scene new_scene(const char *rule)
{
    Scene scene = {tl_catalog_new(), g_ptr_array_new_with_free_func((GDestroyNotify)tl_rule_free)};
    tl_catalog_add_source(scene.catalog, "test", "collection", 0);
    tl_catalog_get_process(scene.catalog, tl_catalog_add_process(scene.catalog, 0, 40))->name = "shop";
    tl_catalog_get_thread(scene.catalog, tl_catalog_add_thread(scene.catalog, 1, 41))->name = "worker";
    tl_catalog_get_thread(scene.catalog, tl_catalog_add_thread(scene.catalog, 1, 42))->name = "idler";
    g_ptr_array_add(scene.rules, tl_rule_parse(rule, NULL));
    scene.watch = tl_watch_new(scene.rules, scene.catalog);
    return scene;
}

static void clear_scene(Scene *scene)
{
    tl_watch_free(scene->watch);
    g_ptr_array_unref(scene->rules);
    tl_catalog_free(scene->catalog);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, clear_scene)

static guint32 add_type(Scene *scene, gint32 id, const char *layout)
{
    return tl_catalog_add_type(scene->catalog,
                               &(TlEventType){.id = id, .opcode = -1, .pointer_size = 8, .layout = layout});
}

/* In the payload, | stands for a zero byte. */
static void add(Scene *scene, gint64 ms, guint32 type, guint32 thread, guint8 activity, const char *text)
{
    g_autofree char *payload = g_strdelimit(g_strdup(text), "|", '\0');
    tl_watch_add_event(scene->watch, &(TlEvent){ms * MS, type, thread, .activity = &(TlGuid){{activity}},
                                                .payload = (guint8 *)payload, .size = (guint32)strlen(text)});
}

static void expect_quiet(Scene *scene, gint64 ms)
{
    g_assert_null(tl_watch_advance(scene->watch, ms * MS, FALSE));
}

static void expect_trigger(Scene *scene, gint64 ms, gint64 fired_ms, const char *words)
{
    const TlTrigger *trigger = tl_watch_advance(scene->watch, ms * MS, FALSE);
    g_assert_nonnull(trigger);
    g_assert_cmpint(trigger->time, ==, fired_ms * MS);
    g_test_message("%s", trigger->reason);
    g_assert_nonnull(strstr(trigger->reason, words));
}

static void test_request_rule(void)
{
    g_auto(Scene) scene = new_scene("request>100ms");
    guint32 start = add_type(&scene, 3, HOSTING "event 3 v0 Request/Start method:astr path:astr");
    guint32 stop = add_type(&scene, 4, HOSTING "event 4 v0 Request/Stop");
    add(&scene, 100, stop, 2, 1, "");
    add(&scene, 0, start, 1, 1, "GET|/just-in-time|");
    add(&scene, 5, start, 1, 0, "GET|/without-an-id|");
    add(&scene, 190, start, 1, 2, "GET|/its-stop-is-lost|");
    expect_quiet(&scene, 200);
    g_assert_null(tl_watch_advance(scene.watch, 250 * MS, TRUE));
    add(&scene, 300, start, 1, 3, "GET|/slow|");
    for (guint i = 0; i < 70000; i++)
        add(&scene, 310 + i / 1000, i % 2 == 0 ? start : stop, 2, 4, "GET|/|");
    expect_quiet(&scene, 400);
    expect_trigger(&scene, 401, 400, "GET /slow in shop (40)");
}

static void test_reused_activity_id(void)
{
    g_auto(Scene) scene = new_scene("request>100ms");
    guint32 start = add_type(&scene, 3, HOSTING "event 3 v0 Request/Start method:astr path:astr");
    guint32 stop = add_type(&scene, 4, HOSTING "event 4 v0 Request/Stop");
    add(&scene, 0, start, 1, 1, "GET|/slow|");
    add(&scene, 10, start, 2, 1, "GET|/fast|");
    add(&scene, 20, stop, 2, 1, "");
    expect_quiet(&scene, 100);
    expect_trigger(&scene, 101, 100, "GET /slow");
}

static gboolean get_given_delivery(gint64 pid, const char *provider, TlDelivery *delivery, gpointer given)
{
    *delivery = *(TlDelivery *)given;
    return pid == 40 && g_str_equal(provider, "Microsoft.AspNetCore.Hosting");
}

static void test_late_and_lost_stops(void)
{
    g_auto(Scene) scene = new_scene("request>100ms");
    TlDelivery delivery = {.complete = 10 * MS, .last_loss = G_MININT64};
    tl_watch_set_delivery_func(scene.watch, get_given_delivery, &delivery);
    guint32 start = add_type(&scene, 3, HOSTING "event 3 v0 Request/Start method:astr path:astr");
    guint32 stop = add_type(&scene, 4, HOSTING "event 4 v0 Request/Stop");
    add(&scene, 0, start, 1, 1, "GET|/its-stop-is-late|");
    expect_quiet(&scene, 500);
    add(&scene, 50, stop, 1, 1, "");
    add(&scene, 60, start, 1, 2, "GET|/its-stop-is-lost|");
    add(&scene, 70, start, 1, 3, "GET|/ends-after-the-loss|");
    delivery = (TlDelivery){.complete = G_MAXINT64, .last_loss = 900 * MS};
    expect_quiet(&scene, 2000);
    add(&scene, 2001, stop, 1, 3, "");
    expect_trigger(&scene, 2100, 170, "/ends-after-the-loss");
}

static void test_death_is_not_slowness(void)
{
    g_auto(Scene) scene = new_scene("request>100ms");
    add(&scene, 0, add_type(&scene, 3, HOSTING "event 3 v0 Request/Start"), 1, 1, "");
    tl_catalog_get_process(scene.catalog, 1)->end = 50 * MS;
    expect_quiet(&scene, 1000);
}

static void test_gc_rule(void)
{
    g_auto(Scene) scene = new_scene("gc > 20ms");
    guint32 start = add_type(&scene, 9, CLR "event 9 v0 GC/SuspendEEStart Reason:u8");
    guint32 stop = add_type(&scene, 3, CLR "event 3 v0 GC/RestartEEStop");
    add(&scene, 0, start, 1, 0, "|");
    add(&scene, 50, stop, 1, 0, "");
    expect_quiet(&scene, 60);
    add(&scene, 70, start, 1, 0, "\1");
    add(&scene, 95, stop, 2, 0, "");
    expect_trigger(&scene, 100, 90, "garbage collection");
}

static void test_blocked_rule(void)
{
    g_auto(Scene) scene = new_scene("blocked:^work>1s");
    guint32 out = add_type(&scene, 1, "provider perf\nevent 1 v0 Switch/Out preempted:bool8");
    guint32 in = add_type(&scene, 2, "provider perf\nevent 2 v0 Switch/In");
    add(&scene, 0, out, 2, 0, "|");
    add(&scene, 0, out, 1, 0, "\1");
    add(&scene, 2000, in, 1, 0, "");
    add(&scene, 2001, out, 1, 0, "|");
    expect_quiet(&scene, 3000);
    expect_trigger(&scene, 3500, 3001, "worker (41)");
}

static void test_activity_rule(void)
{
    g_auto(Scene) scene = new_scene("activity:shop/order>10ms");
    guint32 start = add_type(&scene, 1, "provider Shop\nevent 1 v0 Order/Start opcode=1 orderId:astr");
    guint32 stop = add_type(&scene, 2, "provider Shop\nevent 2 v0 Order/Stop opcode=2 orderId:astr");
    add(&scene, 0, add_type(&scene, 3, "provider Shop\nevent 3 v0 BackOrder/Start opcode=1"), 1, 0, "");
    add(&scene, 1, start, 1, 0, "a|");
    add(&scene, 2, start, 1, 0, "b|");
    add(&scene, 3, stop, 2, 0, "a|");
    expect_quiet(&scene, 12);
    expect_trigger(&scene, 13, 12, "orderId=\"b\"");
}

static void test_exception_rule(void)
{
    g_auto(Scene) scene = new_scene("exception~timeout.*: db");
    guint32 type = add_type(&scene, 80, CLR "event 80 v0 Exception/Start ExceptionType:astr ExceptionMessage:astr");
    add(&scene, 1, type, 1, 0, "System.TimeoutException|cache|");
    expect_quiet(&scene, 5);
    add(&scene, 6, type, 1, 0, "System.TimeoutException|DB is away|");
    expect_trigger(&scene, 10, 6, "DB is away");
}

static void test_event_rule(void)
{
    g_auto(Scene) scene = new_scene("event:unheardOf = 1 || Paid::total > 7");
    add(&scene, 1, add_type(&scene, 1, "provider Shop\nevent 1 v0 Priced total:u8"), 1, 0, "\x09");
    expect_quiet(&scene, 2);
    g_autoptr(GPtrArray) idle = g_ptr_array_new_with_free_func(g_free);
    tl_watch_list_idle(scene.watch, idle);
    g_assert_cmpuint(idle->len, ==, 1);
    guint32 paid = add_type(&scene, 2, "provider Shop\nevent 2 v0 Paid total:u8");
    add(&scene, 3, paid, 1, 0, "\x07");
    expect_quiet(&scene, 4);
    add(&scene, 6, paid, 1, 0, "\x09");
    add(&scene, 5, paid, 1, 0, "\x08");
    expect_trigger(&scene, 10, 5, "Shop/Paid total=\"8\"");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/collect/providers", test_providers);
    g_test_add_func("/collect/plan", test_plan);
    g_test_add_func("/collect/many-arguments", test_many_arguments);
    g_test_add_func("/collect/stray-backslashes-stay", test_stray_backslashes_stay);
    g_test_add_func("/collect/first-release-profile", test_first_release_profile);
    g_test_add_func("/collect/requests", test_requests);
    g_test_add_func("/collect/keywords-of-old-runtimes", test_keywords_of_old_runtimes);
    g_test_add_func("/collect/rules/request", test_request_rule);
    g_test_add_func("/collect/rules/reused-id", test_reused_activity_id);
    g_test_add_func("/collect/rules/late-and-lost", test_late_and_lost_stops);
    g_test_add_func("/collect/rules/death-is-not-slowness", test_death_is_not_slowness);
    g_test_add_func("/collect/rules/gc", test_gc_rule);
    g_test_add_func("/collect/rules/blocked", test_blocked_rule);
    g_test_add_func("/collect/rules/activity", test_activity_rule);
    g_test_add_func("/collect/rules/exception", test_exception_rule);
    g_test_add_func("/collect/rules/event", test_event_rule);
    return g_test_run();
}
