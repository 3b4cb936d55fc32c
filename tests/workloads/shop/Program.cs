// A shop with planted production faults. Each action's comment is the right answer. All traffic is on 127.0.0.1.
// Prints "ready PID PORT" once it serves. ../faults/shop.py has its load and the expected verdicts.
using System.Diagnostics;
using System.Diagnostics.Metrics;
using System.Linq.Expressions;
using System.Net.Sockets;
using System.Text;
using System.Text.RegularExpressions;
using Microsoft.AspNetCore.Mvc;

var builder = WebApplication.CreateBuilder(args);
builder.Logging.AddFilter("Microsoft", LogLevel.Warning);
builder.Logging.AddFilter<Microsoft.Extensions.Logging.Console.ConsoleLoggerProvider>(l => l >= LogLevel.Error);
builder.Services.AddControllers();
builder.WebHost.ConfigureKestrel(k => k.Listen(System.Net.IPAddress.Loopback, 0));
var app = builder.Build();
app.UseMiddleware<AuthMiddleware>();
app.MapControllers();
app.Start();
Console.WriteLine($"ready {Environment.ProcessId} {new Uri(app.Urls.First()).Port}");
app.WaitForShutdown();

public class AuthMiddleware(RequestDelegate next)
{
    public async Task InvokeAsync(HttpContext c)
    {
        if (c.Request.Path.StartsWithSegments("/middleware")) await ValidateToken();
        await next(c);
    }
    static async Task ValidateToken() => await Redis.Async("BLPOP nokey 0.25");
}

public static class Env
{
    public static readonly int RedisPort = int.Parse(Environment.GetEnvironmentVariable("REDIS_PORT")!);
    public static readonly string Dep = "http://127.0.0.1:" + Environment.GetEnvironmentVariable("DEP_PORT");
    public static readonly HttpClient Http = new();
    public static readonly HttpClient Narrow = new(new SocketsHttpHandler { MaxConnectionsPerServer = 1 });
    public static readonly ActivitySource Spans = new("Shop.Orders");
    public static readonly Meter Meter = new("Shop.Orders");
    public static readonly Counter<long> Orders = Meter.CreateCounter<long>("shop.orders");
    public static readonly Histogram<double> Total = Meter.CreateHistogram<double>("shop.order.total");
}

public static class Redis
{
    public static async Task Async(string command, int times = 1)
    {
        using var s = new Socket(SocketType.Stream, ProtocolType.Tcp) { NoDelay = true };
        await s.ConnectAsync(System.Net.IPAddress.Loopback, Env.RedisPort);
        for (int i = 0; i < times; i++) await RoundTrip(s, command);
    }
    static async Task RoundTrip(Socket s, string command)
    {
        await s.SendAsync(Encoding.ASCII.GetBytes(command + "\r\n").AsMemory());
        await s.ReceiveAsync(new byte[256].AsMemory());
    }
    public static void Sync(string command)
    {
        using var s = new Socket(SocketType.Stream, ProtocolType.Tcp) { NoDelay = true };
        s.Connect(System.Net.IPAddress.Loopback, Env.RedisPort);
        s.Send(Encoding.ASCII.GetBytes(command + "\r\n"));
        s.Receive(new byte[256]);
    }
}

[ApiController]
public class OrdersController(ILogger<OrdersController> log) : ControllerBase
{
    [HttpGet("/ping")] public string Ping() => "pong";

    // Every 25th order is slow in the ActivitySource span ChargeCard.
    [HttpGet("/orders/{id:int}")]
    public async Task<object> Get(int id)
    {
        using (Env.Spans.StartActivity("LoadOrder")?.SetTag("order.id", id)) await Task.Yield();
        using (Env.Spans.StartActivity("ChargeCard"))
            if (id % 25 == 0) { log.LogWarning("Gateway slow for order {Id}, card {Card}", id, "4111-SECRETCARD"); await Task.Delay(400); }
        log.LogInformation("Order {Id} served", id);
        Env.Orders.Add(1); Env.Total.Record(id % 100);
        return new { id, lines = Enumerable.Range(0, 10).Select(i => new { sku = "S" + i, n = i }) };
    }

    // As above, but with no Task.Yield before the slow span.
    [HttpGet("/span")]
    public async Task<string> Span() { using (Env.Spans.StartActivity("ChargeCard")) await Task.Delay(300); return "ok"; }

    // For the overhead runs: five awaits, and some JSON.
    [HttpGet("/bench/{id:int}")]
    public async Task<object> Bench(int id)
    {
        for (int i = 0; i < 5; i++) await Task.Yield();
        return new { id, lines = Enumerable.Range(0, 10).Select(i => new { sku = "S" + i, n = i }) };
    }

    // Fails with a secret in the message.
    [HttpGet("/fail")] public string Fail() => throw new InvalidOperationException("Cannot open Host=db;Password=SECRETDBPW");
}

[ApiController]
public class FaultsController : ControllerBase
{
    static readonly SemaphoreSlim Pool = new(2);
    static readonly object Catalog = new();
    static readonly List<byte[]> Leaked = new();
    static readonly List<object> Live = new();

    // Task.Delay, called from WaitForWarehouse.
    [HttpGet("/delay")] public async Task<string> Delay() { await WaitForWarehouse(); return "ok"; }
    static async Task WaitForWarehouse() => await Task.Delay(300);

    // Sync-over-async: it holds a pool thread, and so starves the others.
    [HttpGet("/starve/culprit")] public string Culprit() => LoadPriceAsync().Result;
    static async Task<string> LoadPriceAsync() { await Task.Delay(300); return "ok"; }
    // One such wait with no starvation, in an action that the JIT cannot inline away.
    [HttpGet("/result"), System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
    public string Result() => LoadPriceAsync().Result + "!";
    // Innocent: they wait in the thread pool's queue. The dependency answers in 5 ms.
    [HttpGet("/starve/victim")] public async Task<string> Victim() { await Task.Delay(5); return await Task.Run(() => "ok"); }
    [HttpGet("/starve/victim-http")] public Task<string> VictimHttp() => Env.Http.GetStringAsync(Env.Dep + "/fast?ms=5");

    // Queueing for a pool of two; the work itself takes 50 ms.
    [HttpGet("/pool")]
    public async Task<string> Pooled()
    {
        await RentConnection();
        try { await Task.Delay(50); } finally { Pool.Release(); }
        return "ok";
    }
    static async Task RentConnection() => await Pool.WaitAsync();
    // Queueing for HttpClient's only connection; the dependency answers in 50 ms.
    [HttpGet("/httppool")] public Task<string> HttpPool() => Env.Narrow.GetStringAsync(Env.Dep + "/fast?ms=50");

    // The holder does a blocking Redis call under the lock; the waiters queue behind it.
    [HttpGet("/lock/holder")] public string Holder() { lock (Catalog) RefreshCatalog(); return "ok"; }
    static void RefreshCatalog() => Redis.Sync("BLPOP nokey 0.4");
    [HttpGet("/lock/waiter")] public string Waiter() { lock (Catalog) return "ok"; }

    // N+1: 40 HTTP calls of 5 ms, or 30 Redis round trips of 10 ms.
    [HttpGet("/nplus1/http")]
    public async Task<string> NHttp() { for (int i = 0; i < 40; i++) await Env.Http.GetStringAsync(Env.Dep + $"/item/{i}?ms=5"); return "ok"; }
    [HttpGet("/nplus1/redis")] public async Task<string> NRedis() { await Redis.Async("BLPOP nokey 0.01", 30); return "ok"; }

    // A slow dependency over a raw socket.
    [HttpGet("/redis/async")] public async Task<string> RAsync() { await Redis.Async("BLPOP nokey 0.3"); return "ok"; }
    [HttpGet("/redis/sync")] public string RSync() { Redis.Sync("BLPOP nokey 0.3"); return "ok"; }
    // The same, but in AuthMiddleware.
    [HttpGet("/middleware")] public string Middleware() => "ok";

    // The slow branch is /shipping (400 ms). The others take 150 ms.
    [HttpGet("/fanout/http")]
    public async Task<string> Fan()
    {
        await Task.WhenAll(new[] { "/stock?ms=150", "/shipping?ms=400", "/tax?ms=150", "/ads?ms=150", "/reviews?ms=150" }.Select(p => Env.Http.GetStringAsync(Env.Dep + p)));
        return "ok";
    }
    // The slow branch is Redis (400 ms). A faster HTTP call would change nothing.
    [HttpGet("/fanout/mixed")]
    public async Task<string> Mixed() { await Task.WhenAll(Env.Http.GetStringAsync(Env.Dep + "/stock?ms=250"), Redis.Async("BLPOP nokey 0.4")); return "ok"; }
    // CPU in RenderInvoice. The audit call is never awaited.
    [HttpGet("/fireforget")]
    public string Forget() { _ = Env.Http.GetStringAsync(Env.Dep + "/audit?ms=600"); return RenderInvoice(200).ToString(); }

    // CPU in RenderInvoice: inline, through Task.Run, and under a cgroup's quota.
    [HttpGet("/cpu")] public string Cpu() => RenderInvoice(200).ToString();
    [HttpGet("/cpu/taskrun")] public async Task<string> CpuRun() => (await Task.Run(() => RenderInvoice(200))).ToString();
    [HttpGet("/quota")] public string Quota() => RenderInvoice(100).ToString();
    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining | System.Runtime.CompilerServices.MethodImplOptions.AggressiveOptimization)]
    static ulong RenderInvoice(int ms) { ulong x = 1; for (long i = 0; i < ms * 700_000L; i++) x = x * 6364136223846793005 + (x >> 7); return x; }

    // A regression: once /deploy has been asked for, each checkout spends CPU in RepriceBasket.
    static bool deployed;
    [HttpGet("/deploy")] public string Deploy() { deployed = true; return "ok"; }
    [HttpGet("/checkout/{id:int}")] public string Checkout(int id) => deployed ? RepriceBasket(id).ToString() : "0";
    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining | System.Runtime.CompilerServices.MethodImplOptions.AggressiveOptimization)]
    static ulong RepriceBasket(int id) { ulong x = (ulong)id; for (long i = 0; i < 150_000_000; i++) x = x * 6364136223846793005 + (x >> 7); return x; }

    // CPU in RenderInvoice, between starting a call and awaiting it. The call ends long before.
    [HttpGet("/cpu/overlap")]
    public async Task<string> Overlap() { var t = Env.Http.GetStringAsync(Env.Dep + "/fast?ms=5"); var x = RenderInvoice(200); return await t + x; }
    // The same, with a 5 ms timer for the call.
    [HttpGet("/cpu/overlap-timer")]
    public async Task<string> OverlapTimer() { var t = Prefetch(); var x = RenderInvoice(200); await t; return x.ToString(); }
    static async Task Prefetch() => await Task.Delay(5);

    // Disk: 300 fsyncs.
    [HttpGet("/fsync")]
    public string Fsync()
    {
        using var f = new FileStream(Path.Combine(Path.GetTempPath(), "journal-" + Guid.NewGuid()), FileMode.Create, FileAccess.Write, FileShare.None, 0, FileOptions.DeleteOnClose);
        var b = new byte[65536];
        for (int i = 0; i < 300; i++) { f.Write(b); f.Flush(true); }
        return "ok";
    }

    // The client is slow: in sending, and in reading.
    [HttpPost("/upload")] public async Task<string> Upload() { await Request.Body.CopyToAsync(Stream.Null); return "ok"; }
    [HttpGet("/download")] public async Task Download() { var b = new byte[65536]; Response.ContentLength = 65536 * 200; for (int i = 0; i < 200; i++) await Response.Body.WriteAsync(b); }

    // 8,000 caught FormatExceptions.
    [HttpGet("/exceptions")]
    public string Exceptions() { int n = 0; for (int i = 0; i < 8000; i++) try { n += int.Parse("x" + i); } catch (FormatException) { } return "ok"; }

    // Backtracking, called from ValidateEmail.
    [HttpGet("/regex")] public string Rx() => ValidateEmail(new string('a', 21) + "!").ToString();
    static readonly Regex Email = new(@"^(\w+\s?)+@x$");
    static bool ValidateEmail(string s) => Email.IsMatch(s);

    // Large-object churn, with a live heap that makes gen 2 costly.
    [HttpGet("/loh/fill")] public string Fill() { for (int i = 0; i < 1_500_000; i++) Live.Add(new object[1]); return "ok"; }
    [HttpGet("/loh")] public string Loh() { long n = 0; for (int i = 0; i < 150; i++) n += ExportBuffer().Length; return "ok"; }
    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
    static byte[] ExportBuffer() => new byte[2_000_000];

    // The first call JIT-compiles serializers and expression trees.
    static readonly Lazy<int> Warm = new(() =>
    {
        new System.Xml.Serialization.XmlSerializer(typeof(List<DateTime>)).Serialize(Stream.Null, new List<DateTime> { DateTime.Now });
        int n = 0;
        for (int i = 0; i < 600; i++) { var p = Expression.Parameter(typeof(int)); Expression e = p; for (int k = 0; k < 30; k++) e = Expression.Add(Expression.Multiply(e, Expression.Constant(i + k)), p); n += Expression.Lambda<Func<int, int>>(e, p).Compile()(1); }
        return n;
    });
    [HttpGet("/jit")] public string Jit() => Warm.Value.ToString();

    // Leaks 1 MB of byte[] into a static list, from RememberSession.
    [HttpGet("/leak")] public string Leak() { RememberSession(); return "ok"; }
    static void RememberSession() { lock (Leaked) for (int i = 0; i < 100; i++) Leaked.Add(new byte[10_000]); }

    // The dependency answers 503 at once, three times; the time goes to the back-off.
    [HttpGet("/retry")]
    public async Task<string> Retry()
    {
        for (int i = 0; i < 4; i++)
        {
            using var r = await Env.Http.GetAsync(Env.Dep + (i < 3 ? "/pay?status=503&api_key=SECRETAPIKEY" : "/pay?api_key=SECRETAPIKEY"));
            if (r.IsSuccessStatusCode) break;
            await Task.Delay(50 << i);
        }
        return "ok";
    }
}
