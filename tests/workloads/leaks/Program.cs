// A web app that leaks in several ways. It prints "ready PID PORT", and each request makes `n` objects of about 1 kB.
// Its argument is the port, which is otherwise any free one.
//
//   POST /cart       Orders, in a static list
//   POST /subscribe  Subscribers, on a static event
//   POST /poll       Pollers, each with a timer that is never disposed
//   POST /attach     Attachments, as the values of a ConditionalWeakTable whose keys a static array has held all along
//   POST /remember   Visits, a nested class, in a ConcurrentDictionary of an instance
//   POST /churn      Receipts, which replace those of a cache of fixed size
//   POST /fill       Thumbnails, in a cache of fixed size that starts out empty
//   POST /grow       Links of a chain, of 24 bytes each
//
// Nothing that allocates is inlined, so that stacks are the same however far the runtime has optimised the code.
using System.Collections.Concurrent;
using System.Runtime.CompilerServices;
using Shop;

var builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
builder.WebHost.UseUrls($"http://127.0.0.1:{args.FirstOrDefault("0")}");
var app = builder.Build();
app.MapPost("/cart", (int n) => Repeat(n, Cart.Add));
app.MapPost("/subscribe", (int n) => Repeat(n, Prices.Subscribe));
app.MapPost("/poll", (int n) => Repeat(n, Poller.Start));
app.MapPost("/attach", (int n) => Repeat(n, Sessions.Attach));
app.MapPost("/remember", (int n) => Repeat(n, History.Current.Remember));
app.MapPost("/churn", (int n) => Repeat(n, Till.Print));
app.MapPost("/fill", (int n) => Repeat(n, Thumbnails.Add));
app.MapPost("/grow", (int n) => Repeat(n, Link.Add));
Repeat(Till.Size, Till.Print);
Sessions.Attach();
app.Start();
Console.WriteLine($"ready {Environment.ProcessId} {new Uri(app.Urls.First()).Port}");
Console.In.ReadToEnd();

static void Repeat(int count, Action action)
{
    for (int i = 0; i < count; i++)
        action();
}

namespace Shop
{
    [InlineArray(125)]
    struct Kilobyte
    {
        long first;
    }

    class Order
    {
        public Kilobyte Lines;
        public readonly string Secret = string.Concat("card-", "4111".AsSpan(), "-of-a-customer");
    }

    static class Cart
    {
        static readonly List<Order> Entries = [];

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Add() => Entries.Add(new Order { Lines = default });
    }

    class Subscriber
    {
        readonly byte[] history;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public Subscriber() => history = new byte[1000];

        public void OnChanged(object? sender, EventArgs arguments) => history[0]++;
    }

    static class Prices
    {
        public static event EventHandler? Changed;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Subscribe() => Changed += new Subscriber().OnChanged;

        public static void Announce() => Changed?.Invoke(null, EventArgs.Empty);
    }

    class Poller
    {
        readonly byte[] reply;
        Timer? timer;

        [MethodImpl(MethodImplOptions.NoInlining)]
        Poller() => reply = new byte[1000];

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Start()
        {
            var poller = new Poller();
            poller.timer = new Timer(_ => poller.reply[0]++, null, TimeSpan.FromHours(1), TimeSpan.FromHours(1));
        }
    }

    class Session;

    class Attachment
    {
        public readonly byte[] Content;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public Attachment() => Content = new byte[1000];
    }

    static class Sessions
    {
        static readonly Session[] Open = Enumerable.Range(0, 10_000).Select(_ => new Session()).ToArray();
        static readonly ConditionalWeakTable<Session, Attachment> Attachments = new();
        static int next;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Attach() => Attachments.Add(Open[next++], new Attachment());
    }

    class History
    {
        public static History Current { get; } = new();
        readonly ConcurrentDictionary<int, Visit> visits = new();

        class Visit
        {
            public Kilobyte Pages;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public void Remember() => visits[visits.Count] = new Visit { Pages = default };
    }

    class Receipt
    {
        public readonly byte[] Text = new byte[1000];
    }

    static class Till
    {
        public const int Size = 2000;
        static readonly Receipt[] Recent = new Receipt[Size];
        static int next;

        public static void Print() => Recent[next++ % Size] = new Receipt();
    }

    class Thumbnail
    {
        public Kilobyte Pixels;
    }

    static class Thumbnails
    {
        static readonly Queue<Thumbnail> Recent = new();

        public static void Add()
        {
            Recent.Enqueue(new Thumbnail { Pixels = default });
            if (Recent.Count > 1000)
                Recent.Dequeue();
        }
    }

    class Link(Link? next)
    {
        static Link? Head;
        public readonly Link? Next = next;

        public static void Add() => Head = new Link(Head);
    }
}
