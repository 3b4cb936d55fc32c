// A small web service to trace. Listens on 127.0.0.1 only.
// Usage: dotnet webapp.dll [PORT]   (0 or nothing: any free port)
// Prints "ready PID PORT" once it serves. SIGINT or SIGTERM stops it cleanly.
using System.Collections.Concurrent;
using System.Diagnostics.Tracing;
using System.Net;
using System.Runtime.CompilerServices;
using System.Security.Cryptography;
using Microsoft.AspNetCore.Server.Kestrel.Core;

int port = args.Length > 0 ? int.Parse(args[0]) : 0;
// Routes that hold their threads must not make the others wait for the pool to grow.
ThreadPool.SetMinThreads(32, 32);
var builder = WebApplication.CreateBuilder();
// No console output; log messages stay available to a trace (Microsoft-Extensions-Logging).
builder.Logging.ClearProviders().AddEventSourceLogger();
builder.WebHost.ConfigureKestrel(k =>
{
    k.Listen(IPAddress.Loopback, port);
    k.Listen(IPAddress.Loopback, 0, second => second.Protocols = HttpProtocols.Http2);
});
var app = builder.Build();
var log = ShopEvents.Log;
var rich = new RichEvents();
string[] customers = ["Alice", "Zoë Müller", "Дмитрий", "山田太郎", "rocket 🚀"];
int orders = 0, lookups = 0, failures = 0;

// Every field is a function of the call number n (from 1), so a test can predict it.
app.MapGet("/fast", () =>
{
    int n = Interlocked.Increment(ref orders);
    log.OrderStart(n, customers[n % 5]);
    log.OrderPriced(n, n * 1.25, n % 2 == 0, new Guid(n, 0x1234, 0x5678, 1, 2, 3, 4, 5, 6, 7, 8),
        new DateTime(2024, 1, 2, 3, 4, 5, DateTimeKind.Utc).AddSeconds(n), (Tier)(n % 3), 5_000_000_000L + n);
    if (n % 10 == 0)
    {
        int[] quantities = [n, n + 1, n + 2];
        rich.Basket(n, quantities, new Address { City = "Zürich", Zip = 8000 + n % 100 }, "end");
        // Write<T> events. The runtime describes the last two badly.
        var info = new EventSourceOptions { Level = EventLevel.Informational };
        rich.Write("Parcel", info, new { OrderId = n, Size = new { Width = 30, Height = 1.5 }, Note = "end" });
        rich.Write("AnonymousBool", info, new { OrderId = n, Fragile = n % 20 == 0, Note = "end" });
        rich.Write("AnonymousArray", info, new { OrderId = n, Quantities = quantities });
    }
    log.OrderStop(n, "ok");
    return "ok";
});

// Every 50th call waits 2 s without holding a thread. With ?ms=N, this call waits that long.
// With ?misses=N, it writes that many of the smallest events between its Start and its Stop.
app.MapGet("/slow", async (int? ms, int misses = 0) =>
{
    int n = Interlocked.Increment(ref lookups);
    log.LookupStart(n, $"key-{n}");
    int wait = ms ?? (n % 50 == 0 ? 2000 : 0);
    if (wait > 0)
    {
        log.CacheMiss($"key-{n}");
        await Task.Delay(wait);
    }
    for (int i = 0; i < misses; i++) log.CacheMiss("");
    log.LookupStop(n);
    return "ok";
});

app.MapGet("/cpu", (int limit = 200_000) => Work.CountPrimes(limit).ToString());

app.MapGet("/fail", () =>
{
    int n = Interlocked.Increment(ref failures);
    try { Work.Charge(n); }
    catch (InvalidOperationException e) { log.PaymentFailed(n, e.Message); }
    return Results.StatusCode(500);
});

// Holds its thread for 1 s and uses no CPU: tells wall-clock samples from CPU samples.
app.MapGet("/block", (int ms = 1000) => { Work.Block(ms); return "ok"; });

// Waits for a lock that another thread holds.
app.MapGet("/lock", (int ms = 300) => { Work.TakeHeldLock(ms); return "ok"; });

// Forces full collections of a large heap until they have paused the process for that long.
app.MapGet("/gc", (int ms = 100) => Work.Collect(ms).ToString());

// Allocates that many MB of Parcel objects, and answers with the bytes that the runtime counted.
app.MapGet("/allocate", (int mb = 100) => Work.AllocateParcels(mb).ToString());

// Waits `count` times for one lock that another thread holds. Answers with the holder's thread id and the ms waited.
app.MapGet("/contend", (int count = 5, int ms = 100) => Work.Contend(count, ms));

// Calls /delay of this same process, and waits for the answer.
var client = new Lazy<HttpClient>(() => new HttpClient(new SocketsHttpHandler { UseProxy = false }));
app.MapGet("/call", (int ms = 300) => client.Value.GetStringAsync($"{app.Urls.First()}/delay?ms={ms}"));

// The first holds a lock through a blocking call to /delay. The second needs that lock.
object catalog = new();
app.MapGet("/catalog/refresh", (int ms = 300) =>
{
    lock (catalog) client.Value.Send(new(HttpMethod.Get, $"{app.Urls.First()}/delay?ms={ms}")).Dispose();
    return "ok";
});
app.MapGet("/catalog", () => { lock (catalog) return "ok"; });

// Waits without a thread and without an event of its own.
app.MapGet("/delay", async (int ms = 300) => { await Task.Delay(ms); return "ok"; });

// Writes many CacheMiss events with keys that do not compress, to fill a trace quickly.
string WriteNoise(int count)
{
    for (int i = 0; i < count; i++) log.CacheMiss(Convert.ToHexString(RandomNumberGenerator.GetBytes(128)));
    return "ok";
}
app.MapGet("/noise", (int count = 1000) => WriteNoise(count));

// The same, always on one thread. The runtime numbers events by thread, so a loss shows when that thread writes again.
var noiseJobs = new BlockingCollection<Task>();
int noiseCalls = 0;
app.MapGet("/noise/one-thread", (int count) =>
{
    if (Interlocked.Increment(ref noiseCalls) == 1)
        new Thread(() => { while (true) noiseJobs.Take().RunSynchronously(); }) { IsBackground = true }.UnsafeStart();
    var job = new Task<string>(() => WriteNoise(count), TaskCreationOptions.RunContinuationsAsynchronously);
    noiseJobs.Add(job);
    return job;
});

// /gate/wait awaits until /gate/open is called. /gate/arrived answers once a /gate/wait has begun.
TaskCompletionSource arrived = new(TaskCreationOptions.RunContinuationsAsynchronously);
TaskCompletionSource opened = new(TaskCreationOptions.RunContinuationsAsynchronously);
app.MapGet("/gate/wait", async () => { arrived.TrySetResult(); await opened.Task; return "ok"; });
app.MapGet("/gate/arrived", () => arrived.Task);
app.MapGet("/gate/open", () => opened.TrySetResult());

// Sends itself `count` requests over one HTTP/2 connection, so that they overlap there: each goes to /delay?ms=MS, and
// begins before the one before it has ended. Number `slow` goes to /slow, and never ends.
var http2 = new Lazy<HttpClient>(() => new HttpClient(new SocketsHttpHandler { UseProxy = false })
{
    DefaultRequestVersion = HttpVersion.Version20,
    DefaultVersionPolicy = HttpVersionPolicy.RequestVersionExact,
    Timeout = Timeout.InfiniteTimeSpan,
});
async Task Overlap(int count, int ms, int slow)
{
    for (int n = 1; n <= count; n++)
    {
        _ = http2.Value.GetAsync(app.Urls.Last() + (n == slow ? "/slow?ms=600000" : $"/delay?ms={ms}"));
        await Task.Delay(ms / 3);
    }
}
app.MapGet("/overlap", (int count, int ms, int slow = 0) => { _ = Overlap(count, ms, slow); return "ok"; });

// Passes its query on in a call, writes the text in an event, and then throws it as a message.
app.MapGet("/repeat", async (HttpContext context, string hex) =>
{
    string text = System.Text.Encoding.UTF8.GetString(Convert.FromHexString(hex));
    log.PaymentFailed(1, text);
    await client.Value.GetStringAsync($"{app.Urls.First()}/delay{context.Request.QueryString}");
    throw new InvalidOperationException(text);
});

// An unhandled exception, which also gives 500.
app.MapGet("/throw", () => Work.Charge(0));

app.Start();
Console.WriteLine($"ready {Environment.ProcessId} {new Uri(app.Urls.First()).Port}");
app.WaitForShutdown();

static class Work
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int CountPrimes(int limit)
    {
        int count = 0;
        for (int n = 2; n < limit; n++)
        {
            int d = 2;
            while (d * d <= n && n % d != 0) d++;
            if (d * d > n) count++;
        }
        return count;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Charge(int n) => throw new InvalidOperationException($"card declined: \"€{n}\"\nretry later");

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Block(int ms) => Thread.Sleep(ms);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void TakeHeldLock(int ms)
    {
        var gate = new object();
        var held = new ManualResetEventSlim();
        new Thread(() => { lock (gate) { held.Set(); Thread.Sleep(ms); } }).Start();
        held.Wait();
        lock (gate) { }
    }

    public static Parcel? LastParcel;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long AllocateParcels(int mb)
    {
        long before = GC.GetAllocatedBytesForCurrentThread();
        while (GC.GetAllocatedBytesForCurrentThread() - before < mb * 1_000_000L)
            for (int i = 0; i < 1000; i++) LastParcel = new Parcel();
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }

    static readonly object stock = new();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string Contend(int count, int ms)
    {
        using Barrier turn = new(2);
        string? holderId = null;
        Thread waiter = Thread.CurrentThread;
        bool isEntering = false;
        Thread holder = new(() =>
        {
            holderId = new DirectoryInfo("/proc/thread-self").ResolveLinkTarget(false)!.Name;
            for (int i = 0; i < count; i++)
            {
                lock (stock)
                {
                    turn.SignalAndWait();
                    // The time counts from when the other thread has stopped spinning and really waits.
                    while (!Volatile.Read(ref isEntering) || !waiter.ThreadState.HasFlag(ThreadState.WaitSleepJoin))
                        Thread.Sleep(1);
                    Thread.Sleep(ms);
                }
                turn.SignalAndWait();
            }
        });
        holder.Start();
        var waited = new System.Diagnostics.Stopwatch();
        for (int i = 0; i < count; i++)
        {
            turn.SignalAndWait();
            Volatile.Write(ref isEntering, true);
            waited.Start();
            lock (stock) waited.Stop();
            Volatile.Write(ref isEntering, false);
            turn.SignalAndWait();
        }
        holder.Join();
        return FormattableString.Invariant($"{holderId} {waited.Elapsed.TotalMilliseconds}");
    }

    static readonly Lazy<object[][]> heap = new(() => [.. Enumerable.Range(0, 500_000).Select(_ => new[] { new object() })]);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Collect(int ms)
    {
        GC.KeepAlive(heap.Value);
        int count = 0;
        for (TimeSpan before = GC.GetTotalPauseDuration(); (GC.GetTotalPauseDuration() - before).TotalMilliseconds < ms; count++)
            GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        return count;
    }
}

enum Tier { Basic, Silver, Gold }

[EventData]
sealed class Address
{
    public string City { get; set; } = "";
    public int Zip { get; set; }
}

[EventSource(Name = "Demo-Shop-Rich")]
sealed class RichEvents() : EventSource(EventSourceSettings.EtwSelfDescribingEventFormat)
{
    [Event(1)]
    public void Basket(int orderId, int[] quantities, Address address, string note) =>
        WriteEvent(1, new object[] { orderId, quantities, address, note });
}

[EventSource(Name = "Demo-Shop")]
sealed class ShopEvents : EventSource
{
    public static readonly ShopEvents Log = new();

    public static class Keywords
    {
        public const EventKeywords Orders = (EventKeywords)1, Cache = (EventKeywords)2;
    }

    [Event(1, Keywords = Keywords.Orders)]
    public void OrderStart(int orderId, string customer) => WriteEvent(1, orderId, customer);

    [Event(2, Keywords = Keywords.Orders)]
    public void OrderStop(int orderId, string outcome) => WriteEvent(2, orderId, outcome);

    [Event(3, Keywords = Keywords.Orders, Level = EventLevel.Verbose)]
    public void OrderPriced(int orderId, double total, bool express, Guid cart, DateTime placed, Tier tier, long points)
    {
        if (IsEnabled()) WriteEvent(3, new object[] { orderId, total, express, cart, placed, tier, points });
    }

    [Event(4, Keywords = Keywords.Cache)]
    public void LookupStart(int call, string key) => WriteEvent(4, call, key);

    [Event(5, Keywords = Keywords.Cache)]
    public void LookupStop(int call) => WriteEvent(5, call);

    [Event(6, Keywords = Keywords.Cache, Level = EventLevel.Warning, Message = "Cache miss for {0}")]
    public void CacheMiss(string key) => WriteEvent(6, key);

    [Event(7, Keywords = Keywords.Orders, Level = EventLevel.Error)]
    public void PaymentFailed(int attempt, string reason) => WriteEvent(7, attempt, reason);
}

sealed class Parcel
{
    public decimal Width, Height, Depth, Weight, Value, Postage;
}
