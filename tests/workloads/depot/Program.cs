// A parcel depot with planted faults, written with minimal APIs and with other ways of waiting than the shop's.
// Prints "ready PID PORT" once it serves. ../faults/depot.py has its load and the expected verdicts.
// A second copy of it is the pricing service. All traffic is on 127.0.0.1.
using System.Collections.Concurrent;
using System.Diagnostics;
using System.IO.Pipelines;
using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Text;
using System.Threading.Channels;
using System.Threading.RateLimiting;

var builder = WebApplication.CreateBuilder();
builder.Logging.ClearProviders().AddEventSourceLogger();
builder.WebHost.ConfigureKestrel(k => k.Listen(IPAddress.Loopback, 0));
var app = builder.Build();
app.UseMiddleware<CorrelationMiddleware>();

app.MapGet("/health", () => "ok");
app.MapGet("/parcels/{id:int}/label", (int id) => Printer.RequestLabel(id));
app.MapGet("/shelve", Conveyor.ShelveParcels);
app.MapGet("/manifest", Desk.ReadManifest);
app.MapGet("/geocode", Partners.GeocodeStops);
app.MapGet("/poll", Desk.PollScanner);
app.MapGet("/tariff/{zone}", async (string zone) => await Devices.GetTariff(zone));
app.MapGet("/weigh", Devices.ReadScale);
app.MapGet("/scan", Devices.ReadBarcodes);
app.MapGet("/track", Partners.TrackHedged);
app.MapGet("/driver", Desk.WaitForDriver);
app.MapGet("/customs", Partners.AskCustoms);
app.MapGet("/photo", Partners.FetchPhoto);
app.MapGet("/quote", () => Partners.Pricing("/rates/7"));
app.MapGet("/dock", Desk.Unload);
app.MapGet("/restock", () => Task.Delay(300).ContinueWith(_ => "ok"));
app.MapGet("/licensed", () => "ok").AddEndpointFilter(async (context, next) =>
{
    await Desk.CheckLicence();
    return await next(context);
});
app.MapPost("/orders", async (HttpRequest request) => (await request.ReadFromJsonAsync<int[]>())!.Length);
app.MapGet("/export", Desk.ExportRows);
app.MapGet("/stock/recount", Stock.RecountStock);
app.MapGet("/stock/read", Stock.ReadStock);
app.MapGet("/gate", Stock.WaitForGate);
app.MapGet("/ledger/post", Stock.PostLedger);
app.MapGet("/ledger/view", Stock.ViewLedger);
app.MapGet("/plan", Work.PlanRoutes);
app.MapGet("/pack", Work.PackOnOwnThread);
app.MapGet("/report", Work.BuildReport);
app.MapGet("/import", Work.ImportFile);

// The pricing service's routes.
app.MapGet("/rates/{id:int}", Desk.LookUpRate);
app.MapGet("/traceparent", (HttpRequest request) => request.Headers.TraceParent.ToString());

// For tests of the recording: a span, a logged secret, and the traceparent that the next service is sent.
app.MapGet("/relay/{id:int}", async (int id, ILogger<Program> log) =>
{
    using var span = Partners.Spans.StartActivity("Relay")?.SetTag("parcel.id", id);
    log.LogWarning("Parcel {Id} was signed with {Password}", id, "hunter2secret");
    log.LogInformation("Parcel {Id} is on its way", id);
    return await Partners.Pricing("/traceparent");
});

_ = Task.Run(Printer.Run);
_ = Task.Run(Conveyor.Run);
app.Start();
Console.WriteLine($"ready {Environment.ProcessId} {new Uri(app.Urls.First()).Port}");
app.WaitForShutdown();

// It only awaits the next, so no verdict may blame it.
class CorrelationMiddleware(RequestDelegate next)
{
    public async Task InvokeAsync(HttpContext context)
    {
        context.Response.Headers["X-Correlation"] = context.TraceIdentifier;
        await next(context);
    }
}

// One background worker prints all labels, and answers through a completion source.
static class Printer
{
    static readonly Channel<TaskCompletionSource> Jobs = Channel.CreateUnbounded<TaskCompletionSource>();

    public static async Task<int> RequestLabel(int id)
    {
        var printed = new TaskCompletionSource(TaskCreationOptions.RunContinuationsAsynchronously);
        Jobs.Writer.TryWrite(printed);
        await printed.Task;
        return id;
    }

    public static async Task Run()
    {
        await foreach (var job in Jobs.Reader.ReadAllAsync())
        {
            await Task.Delay(120);
            job.SetResult();
        }
    }
}

// The channel is full, so its writer waits for the slow reader.
static class Conveyor
{
    static readonly Channel<int> Belt = Channel.CreateBounded<int>(1);

    public static async Task ShelveParcels()
    {
        for (int i = 0; i < 8; i++) await Belt.Writer.WriteAsync(i);
    }

    public static async Task Run()
    {
        while (true)
        {
            await Belt.Reader.ReadAsync();
            await Task.Delay(50);
        }
    }
}

static class Desk
{
    static readonly ConcurrencyLimiter Docks = new(new() { PermitLimit = 1, QueueLimit = 100 });

    public static async IAsyncEnumerable<int> ReadManifest()
    {
        for (int page = 0; page < 6; page++)
        {
            await Task.Delay(50);
            yield return page;
        }
    }

    public static async Task PollScanner()
    {
        using var timer = new PeriodicTimer(TimeSpan.FromMilliseconds(60));
        for (int i = 0; i < 5; i++) await timer.WaitForNextTickAsync();
    }

    // No driver comes, so the timeout ends the wait.
    public static async Task WaitForDriver()
    {
        try { await new TaskCompletionSource().Task.WaitAsync(TimeSpan.FromMilliseconds(300)); }
        catch (TimeoutException) { }
    }

    public static async Task Unload()
    {
        using var dock = await AcquireDock();
        await Task.Delay(40);
    }

    static async ValueTask<RateLimitLease> AcquireDock() => await Docks.AcquireAsync();

    public static async ValueTask CheckLicence() => await Task.Delay(250).ConfigureAwait(false);

    public static async Task<int> LookUpRate(int id)
    {
        await Task.Delay(300);
        return id;
    }

    public static async Task ExportRows(HttpResponse response)
    {
        for (int i = 0; i < 3000; i++)
        {
            response.BodyWriter.GetSpan(4000)[..4000].Fill((byte)'x');
            response.BodyWriter.Advance(4000);
            if (i % 16 == 0) await response.BodyWriter.FlushAsync();
        }
    }
}

static class Partners
{
    public static readonly ActivitySource Spans = new("Depot");
    static readonly HttpClient Http = new();

    static string Url(string variable, string path) => $"http://127.0.0.1:{Environment.GetEnvironmentVariable(variable)}{path}";
    static Task<string> Get(string path, CancellationToken token = default) => Http.GetStringAsync(Url("DEP_PORT", path), token);
    public static Task<string> Pricing(string path) => Http.GetStringAsync(Url("PRICING_PORT", path));

    public static Task GeocodeStops() => Parallel.ForEachAsync(Enumerable.Range(0, 12), new ParallelOptions { MaxDegreeOfParallelism = 2 },
        async (stop, token) => await Get($"/geocode/{stop}?ms=50", token));

    // The replica answers first. Nothing waits for the primary.
    public static async Task<string> TrackHedged()
    {
        var primary = Get("/primary?ms=900");
        await Task.WhenAny(primary, Task.Delay(30));
        return await await Task.WhenAny(primary, Get("/replica?ms=250"));
    }

    // The call is cancelled by a timer, but the time went to the call.
    public static async Task AskCustoms()
    {
        using var timeout = new CancellationTokenSource(300);
        try { await Get("/customs?ms=1500", timeout.Token); }
        catch (OperationCanceledException) { }
    }

    // The headers come at once, and the body late.
    public static async Task FetchPhoto()
    {
        using var response = await Http.GetAsync(Url("DEP_PORT", "/photo?body_ms=300"), HttpCompletionOption.ResponseHeadersRead);
        await using var body = await response.Content.ReadAsStreamAsync();
        await body.CopyToAsync(Stream.Null);
    }
}

// The device reads a line of delays in ms, and sends a line after each.
static class Devices
{
    static readonly ConcurrentDictionary<string, Lazy<Task<string?>>> Tariffs = new();

    static async Task<NetworkStream> Send(string delays)
    {
        var socket = new Socket(SocketType.Stream, ProtocolType.Tcp);
        await socket.ConnectAsync(IPAddress.Loopback, int.Parse(Environment.GetEnvironmentVariable("DEVICE_PORT")!));
        var stream = new NetworkStream(socket, ownsSocket: true);
        await stream.WriteAsync(Encoding.ASCII.GetBytes(delays + "\n"));
        return stream;
    }

    public static async Task<string?> ReadScale()
    {
        using var reader = new StreamReader(await Send("300"));
        return await reader.ReadLineAsync();
    }

    public static async Task ReadBarcodes()
    {
        var reader = PipeReader.Create(await Send("50 50 50 50 50 50"));
        for (ReadResult read; !(read = await reader.ReadAsync()).IsCompleted;) reader.AdvanceTo(read.Buffer.End);
        await reader.CompleteAsync();
    }

    // The first request for a zone loads its tariff, and the others wait for that same task.
    public static async Task<string?> GetTariff(string zone) => await Tariffs.GetOrAdd(zone, _ => new(LoadTariff)).Value;

    static async Task<string?> LoadTariff()
    {
        using var reader = new StreamReader(await Send("350"));
        return await reader.ReadLineAsync();
    }
}

static class Stock
{
    static readonly ReaderWriterLockSlim Shelves = new();
    static readonly object Ledger = new();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void RecountStock()
    {
        Shelves.EnterWriteLock();
        try { Thread.Sleep(400); } finally { Shelves.ExitWriteLock(); }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void ReadStock()
    {
        Shelves.EnterReadLock();
        Shelves.ExitReadLock();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void WaitForGate()
    {
        var open = new ManualResetEventSlim();
        using var timer = new Timer(_ => open.Set(), null, 300, Timeout.Infinite);
        open.Wait();
    }

    // It computes while it holds the lock.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static ulong PostLedger() { lock (Ledger) return Work.Compute(300); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string ViewLedger() { lock (Ledger) return "ok"; }
}

static class Work
{
    // About that many ms on a processor.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    public static ulong Compute(int ms)
    {
        ulong x = 1;
        for (long i = 0; i < ms * 700_000L; i++) x = x * 2862933555777941757 + (x >> 9);
        return x;
    }

    // Two steps on the thread pool, beside a timer that ends long before them.
    public static async Task PlanRoutes() =>
        await Task.WhenAll(Task.Delay(20), Task.Run(() => Compute(100)).ContinueWith(_ => Compute(100)));

    public static async Task<ulong> PackOnOwnThread() => await Task.Factory.StartNew(() => Compute(200), TaskCreationOptions.LongRunning);

    // Copies the whole text for each line.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int BuildReport()
    {
        string text = "";
        for (int line = 0; line < 7000; line++) text += "parcel " + line + " was delivered\n";
        return text.Length;
    }

    // Many of these at once take all the pool's threads.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void ImportFile() => Thread.Sleep(250);
}
